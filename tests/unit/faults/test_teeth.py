"""Each safety rule, switched off in turn: a history that passes with it must fail without it."""

import sys
from typing import NamedTuple

import pytest
from msgspec import structs

from controller.plan.ledger.stores import Cohort
from controller.plan.rollout import repair, replication
from controller.plan.safety import (
    batches,
    effects,
    evictions,
    evidence,
    handover,
    losses,
    membership,
    settlement,
    whole_edit,
)
from controller.plan.state import local_volumes
from controller.plan.state.members import Member
from controller.plan.state.situation import JOIN_GRACE_SECONDS, Situation
from controller.plan.steps import Allowance, Cleared, SafeCheck
from controller.plan.volumes import claims, cleaning
from controller.reconcile.act import confirm
from tests.soak.events import (
    Crash,
    CrashLoop,
    DeletePod,
    Drain,
    Edit,
    EvictAll,
    Freeze,
    KillNode,
    Split,
    StaleCache,
    StopOperator,
)
from tests.soak.history import play, report
from tests.soak.intent import Intent
from tests.soak.process import POLLED
from tests.soak.script import Script

NEW_IMAGE = Edit({"image": "8.1.1.2"})
SHRINK = Edit({"size": 2})
TWO_CRASH = [(0.1, CrashLoop(2, 6)), (0, CrashLoop(3, 6))]


class Rule(NamedTuple):
    off: dict  # functions and properties, and what stands in for each
    script: Script
    violation: str = "lost"


def always(value):
    return lambda *_, **__: value


async def approves(*_):
    return True


async def all_chores(work, picture, chores):
    return chores


async def any_key(*_, **__):
    return "FORMED"


def once_formed(situation):
    pods = tuple(member.name for member in situation.running)
    return SafeCheck(pods=pods, key="FORMED") if situation.formed else None


def whole_batch(situation, wanted, *, leaving):
    return len(wanted), ""


def one_eviction(situation, **_):
    return Allowance(pods=1, min_available=situation.cluster.size - 1, reason="Any", message="")


def deletes_all(situation, release=claims.release_claims):
    decision = release(situation)
    if decision is None or not isinstance(cleared := decision.outcome, Cleared):
        return decision
    act = structs.replace(cleared.act, delete=cleared.act.delete + cleared.act.keep, keep=())
    return structs.replace(decision, outcome=structs.replace(cleared, act=act))


def initialises(volume, claim, wanted):
    return (f"deleteFiles:{volume.name}",)


NO_LOSS_SEEN = {whole_edit._losses_on_servers: always(()), losses.last_copies: always({})}
RULES = {
    "a restarted pod does not read its deleted records back": Rule(
        {handover.to_refill: always([])},
        Script(Intent(storage="file"), [(1, NEW_IMAGE)], deletes_after=0),
        "revived",
    ),
    "a disk is not emptied while a second server is down": Rule(
        {handover.handed_over: always(["test"]), losses.last_copies: always({})},
        Script(
            Intent(storage="file"),
            [(1, CrashLoop(0, 9)), (0, DeletePod(1))],
            deletes_after=0,
        ),
    ),
    "a disk is emptied only if its server was seen to leave with the rest": Rule(
        {handover.handed_over: always(["test"])},
        Script(
            Intent(size=2, storage="file"),
            [(1, StopOperator(7)), (0, Split((0,), 6)), (5, DeletePod(0))],
            deletes_after=0,
        ),
    ),
    "a member stops only after migrations": Rule(
        {Situation.agreement: property(once_formed), confirm.stable_key: any_key},
        Script(Intent(), [(0.1, NEW_IMAGE)], migration_seconds=3),
    ),
    "a pod that is leaving does not count, though it still answers": Rule(
        {Member.departing: property(always(False))},
        Script(Intent(size=4), [(0.1, SHRINK)], lingering_seconds=2),
    ),
    "a batch leaves a copy": Rule(
        {batches.safe_batch: whole_batch, losses.last_copies: always({})},
        Script(Intent(size=4, shrink_batch=2), [(0.1, SHRINK)]),
    ),
    "a batch leaves a copy up, even if the others are on disks": Rule(
        {batches.safe_batch: whole_batch},
        Script(Intent(storage="file", restart_batch=2), [(0.1, NEW_IMAGE)]),
        "unavailable",
    ),
    "a whole rack goes only where the server keeps copies apart": Rule(
        {batches.copies_are_on_other_racks: always(True)},
        Script(Intent(size=4, racks=((1, ""), (2, "")), restart_batch=2), [(0.1, NEW_IMAGE)]),
    ),
    "a shrink at factor 1 is held": Rule(
        NO_LOSS_SEEN,
        Script(Intent(factor=1, storage="file"), [(0.1, SHRINK)]),
    ),
    "restarting the only copy in memory is held": Rule(
        {effects.lost_in_restart: always({})},
        Script(Intent(size=2, factor=1), [(0.1, NEW_IMAGE)]),
    ),
    "dropping a namespace with records is held": Rule(
        NO_LOSS_SEEN,
        Script(Intent(cache=True), [(0.1, Edit({"cache": False}))]),
    ),
    "a silent node may hold the only copy": Rule(
        {
            membership.is_member: lambda _, member, **__: member.joined,
            losses.last_copies: always({}),
        },
        Script(
            Intent(),
            [(JOIN_GRACE_SECONDS, Freeze(0, 9)), (0, Freeze(1, 9)), (0.1, NEW_IMAGE)],
        ),
    ),
    "a step rests on a live read, not on the caches": Rule(
        {confirm.confirmed: approves},
        Script(
            Intent(),
            [
                (0.1, Edit({"size": 4, "image": "8.1.1.2"})),
                (2.5, StaleCache("Pod", 8)),
                (0.1, DeletePod(0)),
            ],
            migration_seconds=5,
            lingering_seconds=8,
        ),
    ),
    "a granted eviction is awaited": Rule(
        {settlement.budget_wait: always(None)},
        Script(Intent(), [(1, Drain(0, 0.05)), (0.1, NEW_IMAGE)], lingering_seconds=2),
    ),
    "the budget is shut during migrations": Rule(
        {evictions.allowance: one_eviction},
        Script(Intent(), [(1, Drain(0, 0.05)), (0.1, Drain(1, 5))], migration_seconds=4),
    ),
    "the budget protects the only copy in memory": Rule(
        {evictions._sole_volatile_copy: always("")},
        Script(Intent(size=2, factor=1), [(POLLED + 1, EvictAll(1))]),
    ),
    "a pod that is down may have the only copy on its volume": Rule(
        {Cohort.survives_on: always(True)},
        Script(
            Intent(size=4, storage="file"),
            [*TWO_CRASH, (2, SHRINK)],
        ),
    ),
    "a crashed pod may have the only copy in shared memory": Rule(
        {effects.lost_in_restart: always({})},
        Script(Intent(enterprise=True, size=4), [*TWO_CRASH, (3, NEW_IMAGE)]),
    ),
    "the budget protects such a pod": Rule(
        {effects.lost_in_eviction: always({})},
        Script(Intent(enterprise=True, size=4), [*TWO_CRASH, (3, Drain(2, 2)), (0, Drain(3, 2))]),
    ),
    "it stops protecting one only on a live read": Rule(
        {confirm.confirmed_chores: all_chores},
        Script(
            Intent(enterprise=True, size=4, gates=True),
            [
                (0.1, Drain(0, 0.05)),
                (0.05, CrashLoop(1, 6)),
                (0.5, StaleCache("Pod", 5)),
                (0.1, Drain(1, 4)),
            ],
            migration_seconds=4,
            lingering_seconds=2,
        ),
    ),
    "a new pod may have joined and crashed unseen": Rule(
        {evidence.came_and_went: always(set())},
        Script(
            Intent(enterprise=True, size=2),
            [
                (0.1, Crash(7, 14)),
                (0, Edit({"size": 4})),
                (7, CrashLoop(2, 20)),
                (0, CrashLoop(3, 20)),
                (5, NEW_IMAGE),
            ],
            last_pause=6,
        ),
    ),
    "a pod that ran alone has the only copy of its writes": Rule(
        {evidence.served_apart: always(())},
        Script(
            Intent(factor=3, storage="file", cascade=True),
            [
                (0.1, Crash(1, 2.5)),
                (0, SHRINK),
                (0.5, CrashLoop(0, 4)),
                (0, CrashLoop(1, 4)),
                (1.5, CrashLoop(2, 25)),
            ],
            load_seconds=2,
            last_pause=6,
        ),
    ),
    "a claim goes only with cascadeDelete": Rule(
        {claims.release_claims: deletes_all},
        Script(Intent(storage="file"), [(0.1, SHRINK)]),
        "claim",
    ),
    "a local claim is replaced only where the manifest allows it": Rule(
        {local_volumes.stranded_volumes: lambda situation, member: tuple(member.claims)},
        Script(
            Intent(size=2, storage="file", storage_class="local"),
            [(0.1, KillNode(0, 1, returns=False))],
        ),
        "claim",
    ),
    "a removed pod's volume is wiped before it rejoins": Rule(
        {cleaning._orders: always(())},
        Script(Intent(storage="file", cleans=True), [(0.1, SHRINK), (5, Edit({"size": 3}))]),
        "stale",
    ),
    "a volume is initialised once": Rule(
        {cleaning._orders: initialises},
        Script(Intent(size=2, factor=1, storage="file", cleans=True), [(0.1, NEW_IMAGE)]),
    ),
    "a broken pod does not block its own repair": Rule(
        {repair.repair: always(None)},
        Script(Intent(size=2), [(0.1, Edit({"image": "8.1.1.1-missing"}))], last_pause=4),
        "stuck",
    ),
    "the replication factor changes live": Rule(
        {replication.enforce_factors: always(None)},
        Script(Intent(size=2), [(0.1, Edit({"factor": 1}))]),
        "stuck",
    ),
}


def switch_off(monkeypatch, original, substitute):
    """Under every name that the operator knows it by."""
    modules = [module for name, module in sys.modules.items() if name.startswith("controller.")]
    for owner in (*modules, Situation, Member, Cohort):
        for name, value in list(vars(owner).items()):
            if value is original:
                monkeypatch.setattr(owner, name, substitute)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES.keys())
def test_a_history_fails_without_the_rule(rule, monkeypatch):
    trace = play(rule.script)
    assert trace.violation is None, report(rule.script, trace)

    for original, substitute in rule.off.items():
        switch_off(monkeypatch, original, substitute)
    trace = play(rule.script)
    assert trace.violation, report(rule.script, trace)
    assert trace.violation.kind == rule.violation, report(rule.script, trace)
