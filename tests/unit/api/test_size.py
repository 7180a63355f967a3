import json

import pytest

from controller.api.parse import parse_cluster
from controller.api.size import LAST_APPLIED, check_scale, size_managers
from controller.model.annotations import AUTOSCALER_MAX, AUTOSCALER_MIN
from controller.model.cluster import SizeBounds
from tests.unit.api.builders import BOUNDS, ENTERPRISE, lowered, manifest

CLIENT_SIDE = "kubectl-client-side-apply"


def entry(manager, field="size", **more):
    return {"manager": manager, "fieldsV1": {"f:spec": {f"f:{field}": {}}}, **more}


def stored(*entries, size=3, applied=None, accepted=None, bounds=BOUNDS, **spec):
    annotations = bounds | (
        {} if applied is None else {LAST_APPLIED: json.dumps({"spec": applied})}
    )
    document = manifest(size=size, annotations=annotations, **spec)
    document["metadata"]["managedFields"] = list(entries)
    return document | {"status": {"acceptedSize": accepted}}


SCALED = entry("hpa", subresource="scale")
ACCEPTED = {
    "a new cluster starts at the minimum": (stored(size=None), 2),
    "handing over keeps the accepted size": (
        stored(entry("flux", "image"), size=None, accepted=5),
        5,
    ),
    "a size written through scale is not the user's": (
        stored(SCALED, size=4, applied={}, accepted=3),
        4,
    ),
    "kubectl's move to server-side apply": (stored(entry(CLIENT_SIDE), applied={"image": "x"}), 3),
    "taking control back": (stored(entry("flux"), size=7, bounds={}), 7),
}
REFUSED = {
    "a file that states a size": (stored(), "spec.size", "set by this manifest"),
    "a manager that owns it": (stored(entry("helm")), "spec.size", "set by helm"),
    "shared with the autoscaler": (stored(SCALED, entry("flux")), "spec.size", "set by flux,"),
    "the next apply would bring it back": (
        stored(SCALED, applied={"size": 3}),
        "spec.size",
        CLIENT_SIDE,
    ),
    "one annotation alone": (
        stored(size=None, bounds={AUTOSCALER_MIN: "2"}),
        AUTOSCALER_MAX,
        "is missing",
    ),
    "no number": (
        stored(size=None, bounds=BOUNDS | {AUTOSCALER_MIN: "two"}),
        AUTOSCALER_MIN,
        "not a number",
    ),
    "zero": (stored(size=None, bounds=BOUNDS | {AUTOSCALER_MIN: "0"}), AUTOSCALER_MIN, "from 1 up"),
    "crossed": (
        stored(size=None, bounds=BOUNDS | {AUTOSCALER_MIN: "7"}),
        AUTOSCALER_MIN,
        "above the maximum",
    ),
    "past the edition": (
        stored(size=None, bounds=BOUNDS | {AUTOSCALER_MAX: "9"}),
        AUTOSCALER_MAX,
        "limit of 8",
    ),
    "the accepted size is excluded": (
        stored(size=None, accepted=7),
        "spec.size",
        "outside the range 2 to 6",
    ),
    "a scaled size is excluded": (stored(SCALED, size=1), "spec.size", "outside the range"),
}


@pytest.mark.parametrize(("document", "size"), ACCEPTED.values(), ids=ACCEPTED.keys())
def test_accepted(document, size):
    assert lowered(document).size == size


@pytest.mark.parametrize(("document", "path", "words"), REFUSED.values(), ids=REFUSED.keys())
def test_refused(document, path, words):
    (error,) = parse_cluster(document).errors
    assert path in error.path
    assert words in error.message


@pytest.mark.parametrize(("stated", "start"), [(1, 2), (4, 4), (8, 6)])
def test_a_templates_size_is_only_the_start(stated, start):
    document = stored(size=None, templateRef={"name": "t"})
    cluster = lowered(document, template={"size": stated})
    assert (cluster.size, cluster.autoscaling) == (start, SizeBounds(minimum=2, maximum=6))
    document["status"]["acceptedSize"] = 5
    assert lowered(document, template={"size": stated}).size == 5


def test_a_size_in_overrides_is_the_users():
    document = stored(size=None, templateRef={"name": "t"}, overrides={"size": 3})
    assert [e.path for e in parse_cluster(document, template={}).errors] == ["spec.overrides.size"]


def test_the_callers_size_replaces_one_that_is_out_of_range():
    assert lowered(stored(SCALED, size=8), size=3).size == 3


def test_size_managers():
    assert size_managers(stored(entry("a"), SCALED, entry("b", "image"), entry("c"))) == ("a", "c")


def test_scale_writes():
    def allowed(document):
        return [n for n in range(11) if not check_scale(document, n)]

    assert allowed(stored(SCALED)) == [2, 3, 4, 5, 6]
    assert allowed(manifest()) == list(range(1, 9))
    assert allowed(manifest(image=ENTERPRISE)) == list(range(1, 11))
    snapshot = {"templateSnapshot": {"spec": {"image": "aerospike:ce-8.1.1.1"}}}
    assert allowed(manifest(image=None) | {"status": snapshot}) == list(range(1, 9))
