"""Image references as registries and build systems spell them."""

import re

import pytest

from controller.api.parse import parse_cluster, parse_template
from controller.api.schema.cel import ENTERPRISE_WORDS
from controller.model.image import edition_of, version_of
from tests.unit.api.builders import manifest, template

DIGEST = "@sha256:" + "0123456789abcdef" * 4
VERSIONS = {
    "ubuntu-22.04-7.0.0.5": (7, 0, 0, 5),
    "7.0.0.5-ubuntu22.04": (7, 0, 0, 5),
    "ubuntu-24.04-8.1": (8, 1),
    "debian-12.5-7.2": (7, 2),
    "el9.4-8.0": (8, 0),
    "rhel-9.4.1-8.0": (8, 0),
    "8-ubi9": (8,),
    "1.4.2-8.0.0.2": (8, 0, 0, 2),
    "1.0.0.17-8.0.0.2": (8, 0, 0, 2),
    "2026.01.15-7.1.0.3": (7, 1, 0, 3),
    "26.1.15-7.1": (7, 1),
    "7.1.0.3.20260115": (7, 1, 0, 3),
    "7.1.0.3_tools-11.2.0": (7, 1, 0, 3),
    "ee7.2.0.4": (7, 2, 0, 4),
    "release.7.2.0.4": (7, 2, 0, 4),
    "V7.2.0.4-rc1": (7, 2, 0, 4),
    "7_2_0_4": (7, 2, 0, 4),
    "ce-7-2-0-4": (7, 2, 0, 4),
    "6.4.0.26": (6, 4, 0, 26),
    "7.2.0.4" + DIGEST: (7, 2, 0, 4),
    "ubuntu-22.04": (),
    "ubi9.4": (),
    "v1.2.3": (),
    "42": (),
    "7f3a9c1": (),
}
ENTERPRISE = [
    "registry.example.com/aerospike-enterprise/server:8.0.0.2",
    "registry.example.com/aerospike/enterprise/server:8.0.0.2",
    "registry.example.com/aerospike-ee/server:8.0.0.2",
    "registry.example.com:5000/aerospike-server-ee:8.0.0.2",
    "registry.example.com/aerospike_ee:8.0.0.2",
    "registry.example.com/aerospike:8.0.0.2-ee",
    "registry.example.com/aerospike:8.0.0.2_EE_ubi9",
    "registry.example.com/aerospike:ee8.0.0.2",
    "registry.example.com/aerospike:ubuntu-ent-8.0.0.2",
    "registry.example.com/community/aerospike-server-enterprise:8.0.0.2",
]
COMMUNITY = [
    "registry.example.com/aerospike-enterprise/server:8.0.0.2-ce",
    "registry.example.com/enterprise/aerospike-server-community:8.0.0.2",
    "enterprise.example.com/aerospike:ce-8.0.0.2",
    "registry.example.com/aerospike:8.0.0.2-ee12ab3",
    "registry.example.com/coffee/aerospike-server:8.0.0.2",
]
NO_REFERENCES = {
    "aerospike:": "tag",
    "aerospike::8.1.1.1": "tag",
    "aerospike:ce-8.1.1.1:latest": "tag",
    "aerospike:-8.1.1.1": "tag",
    "aerospike:8.1.1.1+build5": "'_' for '+'",
    "aerospike:" + "8" * 129: "128",
    "Aerospike/aerospike-server:8.1.1.1x/": "name",
    "aerospike/Aerospike-Server:8.1.1.1": "lower case",
    "aerospike//aerospike-server:8.1.1.1": "name",
    "/aerospike:ce-8.1.1.1": "name",
    ":8.1.1.1": "name",
    "https://registry.example.com/aerospike:ce-8.1.1.1": "remove https://",
    "registry.example.com:port/aerospike:ce-8.1.1.1": "registry",
    "aerospike@8.1.1.1": "digest",
    "aerospike@sha256:1234": "digest",
    "aerospike:ce-8.1.1.1@": "digest",
    "aerospike:sha256:" + "a" * 64: "'@'",
}


@pytest.mark.parametrize(("tag", "version"), VERSIONS.items(), ids=VERSIONS)
def test_the_version_is_the_number_that_may_be_a_servers(tag, version):
    assert version_of(f"registry.example.com:5000/aerospike:{tag}") == version


def test_a_version_in_the_name_counts_where_the_tag_has_none():
    assert version_of("10.0.0.5:5000/aerospike-7.0.0.5:prod") == (7, 0, 0, 5)
    assert version_of("10.0.0.5:5000/aerospike-7.0.0.5:7.1.0.1") == (7, 1, 0, 1)
    assert version_of("10.0.0.5:5000/aerospike:prod") == ()


@pytest.mark.parametrize("image", ENTERPRISE)
def test_enterprise_for_us_and_for_the_api_server(image):
    assert edition_of(image).name == "Enterprise"
    assert re.search(ENTERPRISE_WORDS, image)


@pytest.mark.parametrize("image", COMMUNITY)
def test_plainly_community(image):
    parsed = parse_cluster(manifest(image=image))
    assert (parsed.cluster.edition.name, parsed.findings) == ("Community", ())


@pytest.mark.parametrize(
    ("image", "words"),
    [
        ("enterprise.example.com/aerospike:8.0.0.2", "ee-"),
        ("registry.example.com/acme-enterprise/aerospike-server:8.0.0.2", "ee-"),
        ("registry.example.com/aerospike/enterprise-apps/aerospike-server:8.0.0.2", "ee-"),
        ("aerospike" + DIGEST, "checked as for"),
        ("aerospike:prod", "checked as for"),
        ("aerospike:latest", "pods may run different ones"),
    ],
)
def test_what_is_only_guessed_is_said(image, words):
    (finding,) = parse_cluster(manifest(image=image)).findings
    assert (finding.path, finding.warning) == ("spec.image", True)
    assert words in finding.message


@pytest.mark.parametrize(("image", "words"), NO_REFERENCES.items(), ids=range(len(NO_REFERENCES)))
def test_what_is_no_reference_is_refused(image, words):
    (finding,) = parse_cluster(manifest(image=image)).findings
    assert (finding.path, finding.warning) == ("spec.image", False)
    assert words in finding.message


def test_every_other_image_is_checked_too():
    document = manifest(
        podSpec={"sidecars": [{"name": "logs", "image": "busybox:{{ .Values.tag }}"}]},
        monitoring={"enabled": True, "exporterImage": "exporter:"},
    )
    assert {error.path for error in parse_cluster(document).errors} == {
        "spec.podSpec.sidecars[0].image",
        "spec.monitoring.exporterImage",
    }
    assert [finding.path for finding in parse_template(template(image="db:"))] == ["spec.image"]


@pytest.mark.parametrize(
    "image",
    [
        "localhost:5000/aerospike:ce-8.1.1.1",
        "[fd00::1]:5000/aerospike:ce-8.1.1.1",
        "Registry.Example.com/a.b/c__d/e--f/aerospike:CE-8.1.1.1" + DIGEST,
    ],
)
def test_unusual_references_are_valid(image):
    assert parse_cluster(manifest(image=image)).findings == ()
