import pytest

from controller.model.cluster import Metadata, Storage
from controller.resources.claims import build_claim, claim_template, cleaning_orders, volume_holding
from controller.resources.contract import NEW, STALE, VOLUME_STATE
from tests.unit.resources.clusters import claim, cluster, device, stateful_set

DB = cluster()
RACK = DB.racks[0]
DATA = "/opt/aerospike/data"

KEPT = {"argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}


def metadata_of(volume):
    return build_claim(DB, RACK, volume, "db-1-0")["metadata"]


def test_a_claim_has_the_name_and_labels_that_its_set_would_give_it():
    metadata = metadata_of(claim())
    assert metadata["name"] == "data-db-1-0"
    assert stateful_set(DB)["spec"]["selector"]["matchLabels"].items() <= metadata["labels"].items()


def test_a_claim_is_new_only_if_there_is_something_to_do():
    new = KEPT | {VOLUME_STATE: NEW}
    assert metadata_of(claim(init_method="deleteFiles"))["annotations"] == new
    assert metadata_of(claim())["annotations"] == KEPT
    assert claim_template(DB, RACK, claim())["metadata"]["annotations"] == new


def test_a_manifest_cannot_mark_a_claim_for_wiping():
    extra = Metadata(annotations={VOLUME_STATE: STALE, "backup": "daily"})
    assert metadata_of(claim(spec={"metadata": extra}))["annotations"] == KEPT | {"backup": "daily"}


def test_only_a_cascading_claim_goes_with_its_cluster():
    assert "ownerReferences" not in metadata_of(claim())
    (owner,) = metadata_of(claim(cascade_delete=True))["ownerReferences"]
    assert (owner["uid"], owner.get("controller")) == ("uid-1", None)


@pytest.mark.parametrize("name", [None, "", "ssd"])
def test_no_storage_class_differs_from_the_default_one(name):
    spec = claim_template(DB, RACK, claim(spec={"storage_class": name}))["spec"]
    assert spec.get("storageClassName") == name


ORDERS = {
    "nothing to do": (claim(), "none", [], ()),
    "a whole filesystem": (claim(), "deleteFiles", [], ("deleteFiles:data",)),
    "named files, whatever the method": (
        claim(),
        "none",
        [f"{DATA}/a.dat", f"{DATA}/b/c.dat"],
        ("deleteFiles:data:a.dat", "deleteFiles:data:b/c.dat"),
    ),
    "files elsewhere spare it": (claim(), "deleteFiles", [f"{DATA}2/a", f"{DATA}/../a"], ()),
    "a device": (device(), "blkdiscard", [], ("blkdiscard:disk",)),
    "a named device is zeroed whole": (device(), "none", ["/dev/disk"], ("dd:disk",)),
    "another device spares it": (device(), "dd", ["/dev/disk2"], ()),
    "a block method on a filesystem": (claim(), "dd", [], ("deleteFiles:data",)),
}


@pytest.mark.parametrize(("volume", "method", "files", "words"), ORDERS.values(), ids=ORDERS.keys())
def test_cleaning_orders(volume, method, files, words):
    assert cleaning_orders(volume, method, files) == words


@pytest.mark.parametrize(
    ("path", "holder"),
    [
        (f"{DATA}/a.dat", "data"),
        (f"{DATA}base", "work"),
        ("/opt/aerospike", "work"),
        ("/dev/disk", "disk"),
        ("/dev/disk/a", None),
        ("/opt", None),
    ],
)
def test_the_innermost_volume_holds_a_path(path, holder):
    storage = Storage(volumes=(claim(), claim("work", "/opt/aerospike/"), device()))
    volume = volume_holding(storage, path)
    assert (volume and volume.name) == holder
