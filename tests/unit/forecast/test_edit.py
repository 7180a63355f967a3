import msgspec
import pytest

from controller.forecast import rollout
from controller.forecast.edit import forecast_creation, forecast_deletion, forecast_edit
from controller.forecast.result import Setting
from controller.model.dialect import ACKO, ASDB
from controller.plan import steps
from tests.unit.api.builders import (
    BOUNDS,
    ENTERPRISE,
    claim,
    config,
    lowered,
    manifest,
    namespace,
    racks,
    rich,
    secured,
    volumes,
)

NEWER = "aerospike:ce-8.1.1.2"
ALLOW = {"acko.io/allow-data-loss": "true"}
ROLLING = ["restart db-0-2", "restart db-0-1", "restart db-0-0"]
REFILLING = [f"{action} db-0-{n}" for n in (2, 1, 0) for action in ("restart", "refill")]
TWO_NAMESPACES = config(namespace(), namespace("b"))


def copies(factor, **spec):
    return manifest(aerospikeConfig=config(namespace(factor=factor)), **spec)


def tuned(descriptors, **spec):
    return manifest(aerospikeConfig=config(service={"proto-fd-max": descriptors}), **spec)


def quorum(nodes, factor=2, **spec):
    settings = config(namespace(factor=factor), service={"min-cluster-size": nodes})
    return manifest(aerospikeConfig=settings, **spec)


def on_file(capacity="10Gi", *, factor=2, cascade=False, storage=None, **spec):
    engine = namespace(factor=factor, files=["/opt/aerospike/test.dat"], filesize=2**30)
    data = claim(size=capacity, storageClass="local", volume={"cascadeDelete": cascade})
    return manifest(aerospikeConfig=config(engine), storage=volumes(data, **storage or {}), **spec)


def on_device(capacity="10Gi", settings=None, **spec):
    engine = namespace(devices=["/dev/ns"]) | (settings or {})
    device = claim("ns", "/dev/ns", capacity, volumeMode="Block")
    return manifest(aerospikeConfig=config(engine), storage=volumes(device), **spec)


def consistent(**spec):
    return on_device(settings={"strong-consistency": True}, image=ENTERPRISE, **spec)


def revision(name):
    return racks({"id": 1, "revision": name})


def forecast(old, new):
    return forecast_edit(lowered(old), lowered(new))


def summary(found):
    """Without the objects that disturb no server."""
    return [
        " ".join((change.action, *change.targets))
        for change in found.changes
        if change.action not in ("create", "update", "delete")
    ]


ROTATING = {"localStorageClasses": ["local"], "deleteLocalStorageOnRestart": True}
AWARE = racks({"id": 1}, {"id": 2}, namespaces=["test"], rollingUpdateBatchSize="100%")
COMPLETED = {
    "no edit": (rich(), rich(), []),
    "growing restarts nothing": (manifest(), manifest(size=5), ["add db-0-3", "add db-0-4"]),
    "Parallel adds all at once": (
        manifest(),
        manifest(size=5, podSpec={"podManagementPolicy": "Parallel"}),
        ["add db-0-3 db-0-4"],
    ),
    "a shrink goes in batches that leave a copy": (
        copies(3, size=6, rackConfig=racks({"id": 1})),
        copies(3, size=3, rackConfig=racks({"id": 1}, scaleDownBatchSize=3)),
        ["remove db-1-5 db-1-4", "remove db-1-3"],
    ),
    "growing comes before restarting": (
        manifest(),
        manifest(size=4, image=NEWER),
        ["add db-0-3", *ROLLING],
    ),
    "a pod that leaves is not restarted first": (
        manifest(),
        manifest(size=2, image=NEWER),
        ["remove db-0-2", *ROLLING[1:]],
    ),
    "only the edited rack restarts": (
        manifest(rackConfig=racks({"id": 1}, {"id": 2})),
        manifest(rackConfig=racks({"id": 1}, {"id": 2, "zone": "b"})),
        ["restart db-2-0"],
    ),
    "live config": (
        tuned(2000),
        tuned(3000, enableDynamicConfigUpdate=True),
        ["set-live db-0-0 db-0-1 db-0-2"],
    ),
    "the same config, not live": (tuned(2000), tuned(3000), ROLLING),
    "Enterprise takes it by warm restarts": (
        tuned(2000, image=ENTERPRISE),
        tuned(3000, image=ENTERPRISE),
        [f"warm-{line}" for line in ROLLING],
    ),
    "a second copy is made before the restart": (
        copies(1),
        copies(2, image=NEWER),
        ["set-live db-0-0 db-0-1 db-0-2", *ROLLING],
    ),
    "one copy on disk may restart": (on_file(factor=1), on_file(factor=1, image=NEWER), ROLLING),
    "a file system grows with no restart": (
        on_file(),
        on_file("20Gi"),
        ["expand-claim data-db-0-0 data-db-0-1 data-db-0-2"],
    ),
    "security is switched off": (secured(), secured(aerospikeConfig=config()), ROLLING),
    "a device needs one": (
        on_device(),
        on_device("20Gi"),
        ["expand-claim ns-db-0-0 ns-db-0-1 ns-db-0-2", *REFILLING],
    ),
    "a claim is kept by default": (
        on_file(),
        on_file(size=2),
        ["remove db-0-2", "keep-claim data-db-0-2"],
    ),
    "cascadeDelete counts in the edit that shrinks": (
        on_file(),
        on_file(size=2, cascade=True),
        ["remove db-0-2", "delete-claim data-db-0-2"],
    ),
    "local claims are given up": (
        on_file(size=2, storage=ROTATING),
        on_file(size=2, storage=ROTATING, image=NEWER),
        [ROLLING[1], "delete-claim data-db-0-1", ROLLING[2], "delete-claim data-db-0-0"],
    ),
    "a lone pod's revision adds first": (
        on_file(size=1, rackConfig=revision("a")),
        on_file(size=1, rackConfig=revision("b")),
        [
            "create-claim data-db-1-b-0",
            "add db-1-b-0",
            "remove db-1-a-0",
            "keep-claim data-db-1-a-0",
        ],
    ),
    "min-cluster-size is lowered before the shrink that needs it": (
        quorum(3),
        quorum(2, size=2),
        [*ROLLING, "remove db-0-2"],
    ),
    "a revision adds first to keep min-cluster-size": (
        quorum(2, size=2, rackConfig=revision("a")),
        quorum(2, size=2, rackConfig=revision("b")),
        ["add db-1-b-0", "remove db-1-a-1", "add db-1-b-1", "remove db-1-a-0"],
    ),
    "a batch leaves min-cluster-size": (
        quorum(2, factor=3),
        quorum(2, factor=3, image=NEWER, rollingUpdateBatchSize=2),
        ROLLING,
    ),
    "an operation restarts the pods it names": (
        manifest(),
        manifest(operations=[{"id": "a", "kind": "PodRestart", "podList": ["db-0-1"]}]),
        ["restart db-0-1"],
    ),
    "rack awareness allows whole racks": (
        tuned(2000, size=4, image=ENTERPRISE, rackConfig=AWARE),
        tuned(3000, size=4, image=ENTERPRISE, rackConfig=AWARE),
        ["warm-restart db-1-1 db-1-0", "warm-restart db-2-1 db-2-0"],
    ),
    "the roster follows a shrink": (
        consistent(),
        consistent(size=2),
        ["remove db-0-2", "keep-claim ns-db-0-2", "set-roster test"],
    ),
    "users come once security is on": (
        manifest(image=ENTERPRISE),
        secured(),
        [*ROLLING, "sync-access"],
    ),
    "handing over to an autoscaler keeps the size": (
        manifest(size=4),
        manifest(size=None, annotations=BOUNDS),
        [],
    ),
    "resuming": (manifest(paused=True), manifest(size=4), ["add db-0-3"]),
}


@pytest.mark.parametrize(("old", "new", "expected"), COMPLETED.values(), ids=COMPLETED.keys())
def test_completed(old, new, expected):
    found = forecast(old, new)
    assert (found.verdict, summary(found)) == ("completes", expected)


STOPPED = {
    "shrinking at one copy": (copies(1), copies(1, size=2), "held", "replication-factor 1"),
    "restarting the only copy": (copies(1), copies(1, image=NEWER), "held", "only copy"),
    "dropping a namespace": (
        manifest(aerospikeConfig=TWO_NAMESPACES),
        manifest(monitoring={"enabled": True}),
        "held",
        "drops namespace b",
    ),
    "paused": (manifest(), manifest(size=4, paused=True), "paused", "spec.paused"),
    "a smaller claim": (on_file(), on_file("5Gi"), "refused", "`revision`"),
    "another edition": (manifest(), manifest(image=ENTERPRISE), "refused", "spec.image"),
    "another API group": (manifest(ACKO), manifest(ASDB), "refused", "apiVersion"),
    "bounds that exclude the size": (
        manifest(size=7),
        manifest(size=None, annotations=BOUNDS),
        "refused",
        "7 is outside the range",
    ),
}


@pytest.mark.parametrize(("old", "new", "verdict", "words"), STOPPED.values(), ids=STOPPED.keys())
def test_stopped_before_any_change(old, new, verdict, words):
    found = forecast(old, new)
    assert (found.verdict, found.changes) == (verdict, ())
    assert words in found.messages[0]


@pytest.mark.parametrize("dialect", [ACKO, ASDB], ids=lambda dialect: dialect.group)
def test_a_revision_goes_pod_by_pod(dialect):
    old, new = (manifest(dialect, size=2, rackConfig=revision(name)) for name in "ab")
    expected = ["remove db-1-a-1", "add db-1-b-0", "remove db-1-a-0", "add db-1-b-1"]
    assert summary(forecast(old, new)) == expected


def test_a_live_change_shows_both_values():
    (change,) = forecast(copies(2), copies(3)).changes
    assert change.settings == (Setting("namespaces[test].replication-factor", 2, 3),)


def test_a_batch_that_is_cut_says_why():
    first = forecast(manifest(), manifest(image=NEWER, rollingUpdateBatchSize=2)).changes[0]
    assert first.targets == ("db-0-2",)
    assert "cut from 2 to 1" in first.detail


def test_allowing_data_loss_says_what_is_lost():
    found = forecast(manifest(aerospikeConfig=TWO_NAMESPACES), manifest(annotations=ALLOW))
    assert (found.verdict, summary(found)) == ("completes", ROLLING)
    assert ["drops namespace b" in warning for warning in found.warnings] == [True]
    assert forecast(manifest(), manifest(image=NEWER, annotations=ALLOW)).warnings == ()


def test_a_restart_of_the_only_copy_tells_an_outage_from_a_loss():
    in_memory = forecast(copies(1), copies(1, image=NEWER, annotations=ALLOW))
    on_disk = forecast(on_file(factor=1), on_file(factor=1, image=NEWER))
    assert in_memory.changes[0].detail.endswith("records are lost.")
    assert on_disk.changes[0].detail.endswith("records are unavailable meanwhile.")


def test_other_objects_are_listed():
    found = forecast(manifest(), manifest(monitoring={"enabled": True}, disablePDB=True))
    assert [(change.action, *change.targets) for change in found.changes[:2]] == [
        ("create", "Service/db-metrics"),
        ("delete", "PodDisruptionBudget/db-pdb"),
    ]


def test_pods_on_a_blocked_node_are_said_to_be_unknown():
    found = forecast(manifest(), manifest(k8sNodeBlockList=["worker-1"]))
    assert found.changes == ()
    assert any("No pod runs on worker-1" in assumption for assumption in found.assumptions)


def test_creation():
    found = forecast_creation(lowered(on_file(size=1)))
    assert (found.event, summary(found)) == ("create", ["create-claim data-db-0-0", "add db-0-0"])


@pytest.mark.parametrize(("cascade", "fate"), [(True, "delete-claim"), (False, "keep-claim")])
def test_deletion(cascade, fate):
    found = forecast_deletion(lowered(on_file(size=2, cascade=cascade)))
    assert summary(found) == ["remove db-0-0 db-0-1", f"{fate} data-db-0-0 data-db-0-1"]


def test_a_planner_that_goes_in_circles_is_reported(monkeypatch):
    real = rollout.plan

    def restless(picture):
        planned = real(picture)
        if picture.cluster.image != NEWER or not isinstance(planned.outcome, steps.Done):
            return planned
        again = steps.Cleared(
            act=steps.Restart(pods=(steps.Ref(name="db-0-0", uid=""),), reason=""),
            check=None,
            needs_live_read=True,
            custody={},
            consent=None,
        )
        return msgspec.structs.replace(
            planned, allowance=None, racks=None, chores=(), outcome=again
        )

    monkeypatch.setattr(rollout, "plan", restless)
    found = forecast(manifest(), manifest(image=NEWER))
    assert (found.verdict, found.reason) == ("stalls", "Endless")


def test_a_refill_says_how_much_it_copies():
    found = forecast(on_file(), on_file(image=NEWER))
    assert (summary(found), found.warnings) == (REFILLING, ())
    assert "namespace test (67%, at most 0.7 GiB)" in found.changes[1].detail


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"size": 1}, "no second copy"), ({"refillOnColdStart": False}, "refillOnColdStart is false")],
)
def test_a_restart_that_cannot_refill_warns_of_deleted_records(fields, cause):
    found = forecast(on_file(**fields), on_file(image=NEWER, **fields))
    [warning] = found.warnings
    assert "deleted from namespace test may come back" in warning
    assert cause in warning
    assert "refill" not in {change.action for change in found.changes}


def test_existing_claims_get_new_labels():
    labelled = volumes(claim(metadata={"labels": {"team": "ads"}}))
    found = forecast(manifest(size=2, storage=volumes(claim())), manifest(size=2, storage=labelled))
    (change,) = found.changes
    assert change.action == "update"
    assert change.targets == tuple(f"PersistentVolumeClaim/data-db-0-{n}" for n in (0, 1))
