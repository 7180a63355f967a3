import pytest

from controller.model.edition import COMMUNITY, ENTERPRISE, FEDERAL
from controller.model.image import edition_of, may_be_server, version_of

IMAGES = {
    "aerospike:ce-8.1.1.1": (COMMUNITY, (8, 1, 1, 1)),
    "aerospike:ee-7.2.0.4_2": (ENTERPRISE, (7, 2, 0, 4)),
    "aerospike/aerospike-server:8.0": (COMMUNITY, (8, 0)),
    "aerospike/aerospike-server-enterprise:8.1.2.0@sha256:1234": (ENTERPRISE, (8, 1, 2, 0)),
    "aerospike/aerospike-server-federal:8": (FEDERAL, (8,)),
    "enterprise.example.com:5000/db/aerospike": (COMMUNITY, ()),
    "aerospike:latest": (COMMUNITY, ()),
    "aerospike:build-1234": (COMMUNITY, ()),
    "aerospike@sha256:81": (COMMUNITY, ()),
}


@pytest.mark.parametrize(("image", "expected"), IMAGES.items(), ids=IMAGES)
def test_edition_and_version(image, expected):
    assert (edition_of(image), version_of(image)) == expected


@pytest.mark.parametrize("image", [*IMAGES, "mirror.example.com/db:8.1.1.1", "db:ee-8.1"])
def test_may_be_a_server(image):
    assert may_be_server(image)


@pytest.mark.parametrize(
    "image",
    [
        "redis:7.2.4",
        "nginx",
        "aerospike/aerospike-tools:11.2.0",
        "aerospike/aerospike-prometheus-exporter:1.24.0",
    ],
)
def test_is_plainly_no_server(image):
    assert not may_be_server(image)
