import pytest

from controller.cli.overview import overview_of
from controller.cli.status import draw
from controller.cli.terminal import open_console, print_trimmed
from controller.model.dialect import ACKO, ASDB


def document(generation=2, **status):
    return {
        "metadata": {"namespace": "shop", "name": "db", "generation": generation},
        "spec": {"size": 3},
        "status": {"observedGeneration": 2, "phase": "Completed", **status},
    }


def migrating(remaining, **more):
    return document(migrationStatus={"remainingPartitions": remaining, **more})


@pytest.fixture
def text(capsys):
    def text(document, dialect=ACKO, earlier=None):
        print_trimmed(open_console(), draw(overview_of(document, dialect, earlier)))
        return capsys.readouterr().out

    return text


def test_a_rollout_in_full(text):
    ready = {"isRunningAndReady": True, "image": "ce-8.1"}
    pods = {
        "db-2-0": {"rack": 2, "image": "ce-8.2"},
        "db-1-10": {"rack": 1, "nodeName": "b", "podIP": "fd00::2", "nodeID": "1A10", **ready},
        "db-1-9": {"rack": 1, "nodeName": "a", "podIP": "fd00::1", "nodeID": "1A9", **ready},
    }
    pods["db-1-9"]["migratingPartitions"] = 1024
    degraded = {"type": "Degraded", "status": "True", "reason": "Timeout", "message": "No node."}
    shown = text(
        document(
            phase="RollingRestart",
            reason="Migrating",
            phaseReason="See [bold]racks[0].",
            pods=pods,
            aerospikeClusterSize=2,
            pendingRestartPods=["db-1-9"],
            migrationStatus={"remainingPartitions": 1024, "peakPartitions": 2048},
            conditions=[degraded, {"type": "AutoscalerConflict", "status": "False"}],
        )
    )
    assert shown.splitlines() == [
        "Cluster     shop/db (acko.io)",
        "Phase       RollingRestart (Migrating)",
        "Now         See [bold]racks[0].",
        "Pods        2 of 3 ready; the servers report a cluster of 2",
        "Migrations  [###############---------------] 50%, 1,024 of 2,048 partitions remain",
        "Problem     Timeout: No node.",
        "",
        "RACK  POD      READY  NODE  IP       NODE ID  MIGRATING  NOTE",
        "1     db-1-9   yes    a     fd00::1  1A9      1024       awaits restart, ce-8.1",
        "1     db-1-10  yes    b     fd00::2  1A10     0          ce-8.1",
        "2     db-2-0   no     -     -        -        -          unscheduled, ce-8.2",
    ]


HELD = {"conditions": [{"type": "Held", "status": "True"}]}
HEADLINES = {
    "a message that starts with its reason": (
        {"phase": "RollingRestart", "reason": "Restarting", "phaseReason": "Restarting db-0-1."},
        ["Phase       RollingRestart (Restarting)", "Now         Restarting db-0-1."],
    ),
    "a reason that is the phase": (
        {"phase": "ScalingUp", "reason": "ScalingUp", "phaseReason": "Adding db-0-3."},
        ["Phase       ScalingUp", "Now         Adding db-0-3."],
    ),
    "a hold": (
        {"phase": "ScalingDown", "reason": "NoRoomHeld", "phaseReason": "Held: no room.", **HELD},
        ["Phase       ScalingDown (NoRoomHeld)", "Held        no room."],
    ),
}


@pytest.mark.parametrize(("status", "lines"), HEADLINES.values(), ids=HEADLINES.keys())
def test_the_headline_does_not_stutter(text, status, lines):
    assert text(document(**status)).splitlines()[1:3] == lines


def test_a_template_that_has_changed_is_a_problem(text):
    for synced in (True, False):
        shown = text(document(templateSnapshot={"name": "shared", "synced": synced}))
        assert ("TemplateDrifted: The template shared" in shown) is not synced


def test_the_schedulers_message_is_shown_once(text):
    pending = {"type": "WaitingForCapacity", "status": "True", "message": "db-0-0: No cpu."}
    for reason, message in (("WaitingForCapacity", "Pending: No cpu."), ("Migrating", "Wait.")):
        headline = {"phase": "ScalingUp", "reason": reason, "phaseReason": message}
        shown = text(document(**headline, conditions=[pending]))
        assert shown.count("No cpu.") == 1


def test_both_groups_give_the_same_racks():
    flat, nested = {"rack": 4, "nodeID": "4A0"}, {"aerospike": {"rackID": 4, "nodeID": "4A0"}}
    racks = overview_of(document(pods={"db-4-0": nested}), ASDB).racks
    assert racks == overview_of(document(pods={"db-4-0": flat}), ACKO).racks
    assert (racks[0].id, racks[0].pods[0].node_id) == (4, "4A0")


def test_an_old_status_does_not_pass_for_the_present_one(text):
    assert "has not seen the last edit" in text(document(generation=3))
    assert "has not seen the last edit" not in text(document())


def test_no_bar_is_drawn_without_a_total(text):
    assert "Migrations  800 partitions remain" in text(migrating(800))


def test_a_watch_measures_progress_from_the_most_that_it_saw(text):
    earlier = None
    for remaining in (600, 800, 400):
        earlier = overview_of(migrating(remaining), ACKO, earlier)
    assert "75%, 200 of 800" in text(migrating(200), earlier=earlier)
    over = overview_of(migrating(0), ACKO, earlier)
    assert "Migrations  50 partitions remain" in text(migrating(50), earlier=over)


@pytest.mark.parametrize(
    ("until", "words"),
    [("2999-01-01T00:00:00Z", "opened by hand"), ("2001-01-01T00:00:00Z", "next"), ("x", "next")],
)
def test_a_window_that_was_opened_by_hand_is_shown(text, until, words):
    stored = document(nextMaintenanceWindow="2999-02-01T00:00:00Z")
    stored["metadata"]["annotations"] = {"acko.io/maintenance-until": until}
    assert words in text(stored)


def test_an_inherited_pod_is_marked(text):
    assert "inherited" in text(document(pods={"db-0-0": {"nodeName": "a", "inherited": True}}))


@pytest.mark.parametrize("kind", ["DeletedRecordsMayBeBack", "RecordsMayBeLost"])
def test_a_complete_cluster_shows_what_may_have_befallen_its_records(text, kind):
    warning = {"type": kind, "status": "True", "reason": "Why", "message": "Check them."}
    assert "Why: Check them." in text(document(conditions=[warning]))
