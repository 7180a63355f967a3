"""Which pods an edit restarts, in what order, how many at once, and what makes that wait."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from controller.plan import steps
from tests.unit.manifest import NEW_IMAGE, racks
from tests.unit.plan.faults import (
    MIGRATING,
    NEW_PODS_CRASH,
    NEW_PODS_PEND,
    Fault,
    budget_saying,
    cordoned,
    crashing,
    namespaces_saying,
    pending,
    saying,
    seeing,
    silent,
)
from tests.unit.plan.tables import NOW, Case, table

RACK_1_PENDS = Fault(lambda pod, is_new: pending("db-1-0").on_pod(pod, is_new=False))

ROLL = ["restart db-0-2", "restart db-0-1", "restart db-0-0", "Done"]
ONLY_FIRST = {"operations": [{"id": "a", "kind": "PodRestart", "podList": ["db-0-0"]}]}
TWO_RACKS = {"size": 4, "racks": racks(1, 2)}

CAUSES = {
    "nothing outdated, nothing to do": (Case(), ["Done"]),
    "an image": (Case().then(image=NEW_IMAGE), ROLL),
    "resources": (Case().then(cpu=2), ROLL),
    "a static setting, even with live updates on": (Case(dynamic=True).then(sprigs=512), ROLL),
    "a live setting, with live updates off": (Case().then(fd_max=9000), ROLL),
    "a live setting, with live updates on": (
        Case(dynamic=True).then(fd_max=9000),
        ["reconfigure db-0-0", "reconfigure db-0-1", "reconfigure db-0-2", "Done"],
    ),
    "batch sizes and the budget restart nothing": (
        Case().then(restart_batch=2, shrink_batch=2, max_unavailable=2, ignorable=1),
        ["Done"],
    ),
    "an operation restarts the pods that it lists": (
        Case().then(spec=ONLY_FIRST),
        ["restart db-0-0", "Done"],
    ),
    "an operation's id is not run twice": (
        Case().then(spec=ONLY_FIRST).then(spec={}).then(spec=ONLY_FIRST),
        ["Done"],
    ),
    "Community has no warm restart": (Case().then(operation=("a", "WarmRestart")), ROLL),
    "Enterprise takes a setting by warm restarts": (
        Case(enterprise=True, size=2).then(fd_max=9000),
        ["quiesce db-0-1", "warm db-0-1", "quiesce db-0-0", "warm db-0-0", "Done"],
    ),
    "a paused edit waits": (Case().then(image=NEW_IMAGE, paused=True), ["Paused"]),
}

ORDER = {
    "racks go in the manifest's order, highest ordinal first": (
        Case(size=4, racks=racks(2, 1)).then(cpu=2),
        ["restart db-2-1", "restart db-2-0", "restart db-1-1", "restart db-1-0", "Done"],
    ),
    "a pod on a node that is being drained goes first": (
        Case().then(cordoned("db-0-0"), cpu=2),
        ["restart db-0-0", "restart db-0-2", "restart db-0-1", "Done"],
    ),
    "growth comes first, and its pods are not restarted": (
        Case(size=2).then(size=3, cpu=2),
        ["add db-0-2", "restart db-0-1", "restart db-0-0", "Done"],
    ),
    "a removal comes first, and its pods are not restarted": (
        Case().then(size=2, cpu=2),
        ["remove db-0-2", "restart db-0-1", "restart db-0-0", "Done"],
    ),
}

WAITS = {
    "migrations": (Case().then(MIGRATING, cpu=2), ["Migrating"]),
    "one node that still migrates": (
        Case().then(saying("db-0-0", stable_key=""), cpu=2),
        ["Migrating"],
    ),
    "silence is not health": (Case().then(silent("db-0-0"), cpu=2), ["NodeSilent"]),
    "a node with another key": (
        Case().then(saying("db-0-0", cluster_key="2", stable_key="2"), cpu=2),
        ["NodeJoining"],
    ),
    "nodes that still count one that has left": (
        Case().then(saying(cluster_size=4), cpu=2),
        ["NodeJoining"],
    ),
    "replies from before the edit": (
        Case().then(seeing(replies_current=False), cpu=2),
        ["Undecided"],
    ),
    "dead partitions": (
        Case(enterprise=True, strong=True, storage="file").then(
            namespaces_saying(dead_partitions=1), cpu=2
        ),
        ["PartitionsUnavailable"],
    ),
    "a granted eviction": (
        Case().then(budget_saying(disrupted_pods=("db-0-0",)), cpu=2),
        ["EvictionInProgress"],
    ),
    "a budget that still grants evictions": (
        Case().then(budget_saying(disruptions_allowed=1), cpu=2),
        ["ClosingBudget"],
    ),
    "a budget whose status is out of date": (
        Case().then(budget_saying(observed_generation=-1), cpu=2),
        ["ClosingBudget"],
    ),
    "a failed pod": (Case().then(crashing("db-0-2"), spec=ONLY_FIRST), ["PodFailing"]),
    "but not an ignorable one": (
        Case(ignorable=1).then(crashing("db-0-2"), spec=ONLY_FIRST),
        ["restart db-0-0", "PodFailing"],
    ),
    "more failed pods than are ignorable": (
        Case(size=4, ignorable=1).then(crashing("db-0-2", "db-0-3"), spec=ONLY_FIRST),
        ["PodFailing"],
    ),
    "an edit that breaks its first pod, however many are ignorable": (
        Case(ignorable=2).then(NEW_PODS_CRASH, cpu=2),
        ["restart db-0-2", "PodFailing"],
    ),
    "and a second edit, which does not mend it": (
        Case(ignorable=2)
        .then(NEW_PODS_CRASH, cpu=2)
        .then(NEW_PODS_CRASH, crashing("db-0-2"), cpu=3),
        ["restart db-0-2", "PodFailing"],
    ),
    "an operation whose first pod, alone in its rack, fits no node": (
        Case(racks=racks(1, 2, 3), ignorable=1).then(NEW_PODS_PEND, operation=("a", "PodRestart")),
        ["restart db-1-0", "WaitingForCapacity"],
    ),
    "but not a rack that has come up on one edit, and is down at the next": (
        Case(racks=racks(1, 2, 3), ignorable=1).then(cpu=2).then(RACK_1_PENDS, cpu=3),
        ["restart db-1-0", "restart db-2-0", "restart db-3-0", "WaitingForCapacity"],
    ),
    "nor one that is down at a shrink, long after its own restart": (
        Case(size=4, racks=racks(2, 3, 1), ignorable=1).then(cpu=2).then(RACK_1_PENDS, size=3),
        ["remove db-2-1", "WaitingForCapacity"],
    ),
    "an edit whose first pod fits no node": (
        Case(ignorable=2).then(NEW_PODS_PEND, cpu=2),
        ["restart db-0-2", "WaitingForCapacity"],
    ),
}

REPAIRS = {
    "a crashing pod on the current spec is left alone": (
        Case().then(crashing("db-0-1")),
        ["PodFailing"],
    ),
    "so is a pending one, past any timeout": (
        Case().then(pending("db-0-1")),
        ["WaitingForCapacity"],
    ),
    "an outdated one that crashes goes first": (
        Case().then(crashing("db-0-0"), cpu=2),
        ["restart db-0-0", "restart db-0-2", "restart db-0-1", "Done"],
    ),
    "it does not wait for migrations, and keeps its claim": (
        Case(storage="file").then(crashing("db-0-0"), MIGRATING, cpu=2),
        ["restart db-0-0", "Migrating"],
    ),
    "nor does a pending one": (
        Case().then(pending("db-0-0"), MIGRATING, cpu=2),
        ["restart db-0-0", "Migrating"],
    ),
    "a revert replaces only the pod that the edit broke": (
        Case().then(NEW_PODS_CRASH, cpu=2).then(crashing("db-0-2"), cpu=1),
        ["restart db-0-2", "Done"],
    ),
    "a server outside the cluster is replaced if it is empty": (
        Case().then(
            saying("db-0-0", cluster_size=0), namespaces_saying("db-0-0", objects=0), cpu=2
        ),
        ["restart db-0-0", "NodeJoining"],
    ),
    "but not if it has records in memory": (
        Case().then(saying("db-0-0", cluster_size=0), cpu=2),
        ["NodeJoining"],
    ),
    "crashed pods with every copy in shared memory stay": (
        Case(enterprise=True, size=4).then(crashing("db-0-2", "db-0-3"), cpu=2),
        ["DataLossHeld"],
    ),
}


@table(CAUSES | ORDER | WAITS | REPAIRS)
def test_restarts(case, expected):
    assert case.story() == expected


BATCHES = {
    "one at a time by default": (Case(size=4, factor=3), [1, 1, 1, 1]),
    "two copies let one go": (Case(size=4, restart_batch=4), [1, 1, 1, 1]),
    "on disks too": (Case(size=4, restart_batch=4, storage="file"), [1, 1, 1, 1]),
    "three copies let two go": (Case(size=5, factor=3, restart_batch=4), [2, 2, 1]),
    "one copy on disk lets one go": (Case(factor=1, restart_batch=3, storage="file"), [1, 1, 1]),
    "a percentage": (Case(size=4, factor=4, restart_batch="50%"), [2, 2]),
    "copies count, not the factor": (Case(size=2, factor=3, restart_batch=2), [1, 1]),
    "the namespace with the fewest copies decides": (
        Case(size=4, factor=3, cache=True, restart_batch=2),
        [1, 1, 1, 1],
    ),
    "the rest must reach min-cluster-size": (
        Case(size=4, factor=3, quorum=3, restart_batch=2),
        [1, 1, 1, 1],
    ),
    "a batch stays within its rack": (Case(**TWO_RACKS, factor=4, restart_batch=3), [2, 2]),
    "Community's racks keep no copies apart": (Case(**TWO_RACKS, restart_batch=2), [1, 1, 1, 1]),
    "Enterprise's racks do": (
        Case(**TWO_RACKS, enterprise=True, rack_aware=True, restart_batch=2),
        [2, 2],
    ),
    "but only for a namespace that is told of them": (
        Case(**TWO_RACKS, enterprise=True, rack_aware=True, cache=True, restart_batch=2),
        [1, 1, 1, 1],
    ),
    "strong consistency keeps most nodes up": (
        Case(
            **TWO_RACKS,
            enterprise=True,
            rack_aware=True,
            strong=True,
            storage="file",
            restart_batch=2,
        ),
        [1, 1, 1, 1],
    ),
}


@table(BATCHES)
def test_the_size_of_each_batch(case, expected):
    assert [len(step.pods) for step in case.then(cpu=2).acts(steps.Restart)] == expected


NOTES = {
    "a cut batch": (Case(restart_batch=3), "cut from 3 to 1, as each partition has 2 copies"),
    "a quorum": (Case(factor=3, quorum=2, restart_batch=2), "min-cluster-size"),
    "an outage": (Case(factor=1, storage="file"), "unavailable meanwhile"),
    "an allowed loss": (Case(factor=1), "some of its records are lost"),
}


@table(NOTES)
def test_a_restart_says_what_it_costs(case, expected):
    assert expected in case.then(cpu=2, allow_loss=True).acts(steps.Restart)[0].note


def test_a_member_is_stopped_only_under_a_check_of_every_node():
    stops = Case(size=4).then(size=3, cpu=2).clearances()
    assert [len(cleared.check.pods) for cleared in stops] == [4, 3, 3, 3]


def _with_oldest(picture, oldest):
    def dated(pod):
        made = datetime.fromtimestamp(10 if pod.metadata.name == oldest else 20, UTC)
        return replace(pod, metadata=replace(pod.metadata, creation_timestamp=made))

    return replace(picture, pods={name: dated(pod) for name, pod in picture.pods.items()})


def _oldest_is_slow_to_rejoin(picture):
    """Make db-0-2 the oldest pod, and keep its server outside once it has restarted warm."""
    picture = _with_oldest(picture, "db-0-2")
    if not picture.pods["db-0-2"].restarts:
        return picture
    picture = saying(cluster_size=2, stable_key="").on_picture(picture)
    return saying("db-0-2", cluster_size=0, cluster_key="0").on_picture(picture)


def test_a_slow_warm_restart_of_the_oldest_pod_makes_no_other_count_as_cut_off():
    case = Case(enterprise=True, storage="file", quorum=2)
    slow = Fault(on_picture=_oldest_is_slow_to_rejoin)
    assert case.then(slow, fd_max=9000).story() == ["quiesce db-0-2", "warm db-0-2", "NodeJoining"]


def test_a_server_that_was_slow_to_load_has_its_time_to_join_from_its_first_answer():
    loaded = Case(storage="file").then(silent("db-0-0"), seeing(now=NOW - 1))
    outside = saying("db-0-0", cluster_size=0)
    joining = loaded.then(outside, cpu=2)
    assert joining.story() == ["NodeJoining"]
    assert joining.then(outside, seeing(now=NOW + 31)).story()[0] == "restart db-0-0"


def _oldest_is_split_off(picture):
    """Keep db-0-0 outside, once the others have been replaced and have met it."""
    first, second, third = (
        picture.pods[f"db-0-{n}"].metadata.annotations.pod_hash for n in range(3)
    )
    if not first != second == third:
        return picture
    picture = saying(cluster_size=2, departed=("A0",)).on_picture(_with_oldest(picture, "db-0-0"))
    return saying("db-0-0", cluster_size=0, cluster_key="0", departed=()).on_picture(picture)


def test_pods_that_have_met_the_oldest_are_not_cut_off_when_the_network_parts_them_from_it():
    split = Fault(on_picture=_oldest_is_split_off)
    case = Case(quorum=2).then(split, image=NEW_IMAGE)
    assert case.story() == ["restart db-0-2", "restart db-0-1", "NodeJoining"]
    assert case.then(split, cpu=2).story() == ["NodeJoining"]


def test_a_loss_can_be_accepted_once_the_rest_have_stayed_apart():
    faults = crashing("db-0-2"), saying("db-0-0", cluster_size=1, cluster_key="B", stable_key="B")
    apart = Case(storage="file").then(*faults, size=2)
    assert apart.story() == ["PodFailing"]
    assert apart.then(*faults, seeing(now=NOW + 31)).story() == ["DataLossHeld"]


def _racks_are_parted(picture):
    first = saying("db-1-0", "db-1-1", cluster_size=2, departed=("2A0", "2A1"))
    others = {"cluster_key": "BEEF", "stable_key": "BEEF", "departed": ("1A0", "1A1")}
    second = saying("db-2-0", "db-2-1", cluster_size=2, **others)
    return second.on_picture(first.on_picture(picture))


@pytest.mark.parametrize("edited", [1, 2])
def test_an_edit_to_one_rack_restarts_nothing_while_the_network_parts_the_racks(edited):
    tolerant = {"podSpec": {"tolerations": [{"operator": "Exists"}]}}
    zoned = [{"id": n, "zone": f"zone-{n}"} for n in (1, 2)]
    wanted = [rack | (tolerant if rack["id"] == edited else {}) for rack in zoned]
    case = Case(**TWO_RACKS, spec={"rackConfig": {"racks": zoned}})
    split = Fault(on_picture=_racks_are_parted)
    assert case.then(split, spec={"rackConfig": {"racks": wanted}}).story() == ["NodeJoining"]
