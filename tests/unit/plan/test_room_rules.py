"""Every limit of the server counts before a node's share moves to the rest."""

import json
from pathlib import Path

import pytest

from controller.database.client.replies import read_facts
from tests.unit.plan.faults import GIB, namespaces_saying
from tests.unit.plan.tables import Case, table

RECORDED = json.loads((Path(__file__).parents[2] / "fixtures/replies/stable-3.json").read_text())
EXPIRES = {"nsup-period": 120}
SHRINK = ["remove db-0-2", "Done"]
ROLL = ["restart db-0-2", "restart db-0-1", "restart db-0-0", "Done"]


def reporting(fields, statistics=(), pods=()):
    """Every server, or those of `pods`, gives a real one's replies, with these fields changed."""

    def changed(reply, changes):
        return ";".join(f"{k}={v}" for k, v in dict(changes).items()) + f";{reply}"

    replies = RECORDED | {
        "namespace/test": changed(RECORDED["namespace/test"], fields),
        "statistics": changed(RECORDED["statistics"], statistics),
    }
    [facts] = read_facts(replies).namespaces
    return namespaces_saying(*pods, limits=facts.limits)


def percent(number):
    return GIB * number // 100


INDEX = {"indexes-memory-budget": GIB}
FLASH = {"index-type": "flash", "index-type.mounts-budget": GIB}
EVICTS_DATA = {"data_total_bytes": GIB, "storage-engine.evict-used-pct": 50}
# Three nodes with two copies: without one, each of the rest holds half as much again.
NEAR = {
    "indexes-memory-budget": reporting(INDEX | {"index_used_bytes": percent(70)}),
    "evict-indexes-memory-pct": reporting(
        INDEX | EXPIRES | {"evict-indexes-memory-pct": 50, "sindex_used_bytes": percent(40)}
    ),
    "evict-used-pct": reporting(EVICTS_DATA | EXPIRES | {"data_used_bytes": percent(40)}),
    "index-type.mounts-budget": reporting(FLASH | {"index_used_bytes": percent(70)}),
    "index-type.evict-mounts-pct": reporting(
        FLASH | EXPIRES | {"index-type.evict-mounts-pct": 50, "index_used_bytes": percent(40)}
    ),
    "stop-writes-sys-memory-pct": reporting(
        {"index_used_bytes": 6 * GIB},
        {"system_free_mem_kbytes": 3 * 2**20, "system_free_mem_pct": 30},
    ),
}


@pytest.mark.parametrize("setting", NEAR)
def test_a_shrink_past_a_limit_is_held(setting):
    hold = Case().then(NEAR[setting], size=2).last_plan().outcome
    assert (hold.reason, hold.held) == ("StopWritesHeld", True)
    assert setting in hold.message
    assert ("delete records" in hold.message) == ("evict" in setting)


CASES = {
    "a shrink within every limit": (Case().then(reporting({}), size=2), SHRINK),
    "a server that never expires records evicts none": (
        Case().then(reporting(EVICTS_DATA | {"data_used_bytes": percent(40)}), size=2),
        SHRINK,
    ),
    "a restart that would make the rest evict": (
        Case().then(NEAR["evict-used-pct"], cpu=2),
        ["StopWritesHeld"],
    ),
    "the same, once it is accepted": (
        Case().then(NEAR["evict-used-pct"], cpu=2, allow_loss=True),
        ROLL,
    ),
    "a restart of a cache that evicts already": (
        Case().then(reporting(EVICTS_DATA | EXPIRES | {"data_used_bytes": percent(50)}), cpu=2),
        ROLL,
    ),
    "a restart that at worst pauses writes": (
        Case().then(NEAR["indexes-memory-budget"], cpu=2),
        ROLL,
    ),
    "Enterprise hands over no more than fits": (
        Case(enterprise=True).then(NEAR["indexes-memory-budget"], cpu=2),
        ROLL,
    ),
    "a third copy that the index has no room for": (
        Case().then(NEAR["indexes-memory-budget"], factor=3),
        ["StopWritesHeld"],
    ),
}


@table(CASES)
def test_room(case, expected):
    assert case.story() == expected


@pytest.mark.parametrize(
    ("setting", "reason"), [("evict-used-pct", "NoRoom"), ("indexes-memory-budget", "Settled")]
)
def test_no_drain_makes_the_rest_delete_records(setting, reason):
    assert Case().then(NEAR[setting]).last_plan().allowance.reason == reason


@pytest.mark.parametrize("smallest", ["db-0-0", "db-0-1", "db-0-2"])
def test_no_drain_makes_the_one_node_with_less_room_delete_records(smallest):
    used = EVICTS_DATA | EXPIRES | {"data_used_bytes": percent(40)}
    roomy = reporting(used | {"data_total_bytes": 2 * GIB})
    case = Case().then(roomy, reporting(used, pods=[smallest]))
    assert case.last_plan().allowance.reason == "NoRoom"


def test_a_node_that_was_quiesced_by_hand_hides_no_lack_of_room():
    used = EVICTS_DATA | EXPIRES | {"data_used_bytes": percent(40)}
    case = Case(size=4, enterprise=True).then(
        reporting(used | {"data_total_bytes": 2 * GIB}),
        reporting(used, pods=["db-0-3"]),
        namespaces_saying("db-0-0", quiesced=True),
        paused=True,
    )
    assert case.last_plan().allowance.reason == "NoRoom"


@pytest.mark.parametrize(("others", "reason"), [(36, "NoRoom"), (30, "Settled")])
def test_a_node_that_was_quiesced_by_hand_takes_no_share_and_adds_none(others, reason):
    case = Case(size=4, enterprise=True).then(
        reporting(EVICTS_DATA | EXPIRES | {"data_used_bytes": percent(others)}),
        namespaces_saying("db-0-1", quiesced=True),
        paused=True,
    )
    assert case.last_plan().allowance.reason == reason


@pytest.mark.parametrize(("others", "held"), [(76, True), (60, False)])
def test_a_node_that_was_quiesced_by_hand_is_no_room_for_a_third_copy(others, held):
    case = Case(size=4, enterprise=True).then(
        reporting(INDEX | {"index_used_bytes": percent(others)}),
        namespaces_saying("db-0-0", quiesced=True),
        factor=3,
    )
    assert case.story()[-1] == ("StopWritesHeld" if held else "Done")
