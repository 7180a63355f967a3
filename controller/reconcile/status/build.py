"""Builds a cluster's whole status. It is pure, and equal to the stored one if nothing happened."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from msgspec import structs

from controller.api.spelling import spelling_of
from controller.model.clock import timestamp
from controller.model.dialect import Dialect
from controller.model.image import version_text
from controller.plan.ledger.encoding import encode_ledger
from controller.plan.rollout.operation import operation_due
from controller.plan.rollout.timing import next_opening
from controller.plan.state.situation import Situation
from controller.plan.steps import Plan, Restart, Shrink, Wait, act_of
from controller.reconcile.observe.manifest import Manifest
from controller.reconcile.observe.memory import Failure, Memory
from controller.reconcile.status.causes import causes_of
from controller.reconcile.status.conditions import (
    ConditionValue,
    Rival,
    cluster_conditions,
    stamped,
)
from controller.reconcile.status.deletion import deletion_warning
from controller.reconcile.status.pace import rollout_status
from controller.reconcile.status.pods import pod_statuses
from controller.reconcile.status.progress import Progress
from controller.reconcile.status.room import room_status, shortages
from controller.resources.labels import selector_text
from metrics.text import printable

Status = dict[str, Any]

OPERATOR_VERSION = version("aerospike-operator")
LONGEST_ERROR = 256


def bare_status(
    before: Status, manifest: Manifest, dialect: Dialect, wait: Wait, now: float
) -> Status:
    """For a manifest from which nothing has been built. Whatever else is stored stays."""
    ours = list(_headline_conditions(wait, None))
    stored = before.get("conditions", [])
    others = [
        ConditionValue(c.get("type"), None)
        for c in stored
        if c.get("type") not in {f.type for f in ours}
    ]
    return {
        "selector": selector_text(dialect.selector(manifest.metadata.name)),
        **before,
        **_headline(dialect, wait),
        "summary": [f"{_headline(dialect, wait)['phase']}: {wait.message}"],
        "observedGeneration": manifest.metadata.generation,
        "conditions": stamped([*others, *ours], stored, manifest.metadata.generation, now),
    }


def full_status(
    before: Status,
    manifest: Manifest,
    situation: Situation,
    plan: Plan,
    progress: Progress | None,
    memory: Memory,
    rivals: Sequence[Rival],
    lacking: Sequence[str] | None,
) -> Status:
    """Build the whole status. `lacking` says what is wrong with the optional objects.

    With no `progress`, the stored phase and its reason stand. So does the condition on optional
    objects, if `lacking` is None.
    """
    cluster, generation = situation.cluster, manifest.metadata.generation
    size = plan.size or cluster.size
    ready = sum(1 for member in situation.members if member.pod and member.pod.ready)
    failure, now = memory.failure, situation.picture.now
    room = room_status(situation, before.get("room", {}))
    used = max((entry.get("usedPercent", 0) for entry in room.values()), default=None)
    opening = next_opening(cluster, now)
    status = {
        **before,
        **_from_nodes(situation, before),
        "observedGeneration": generation,
        "operatorVersion": before.get("operatorVersion", OPERATOR_VERSION),
        "selector": selector_text(cluster.dialect.selector(cluster.name)),
        "health": f"{ready}/{size}",
        "room": room or None,
        "fullest": None if used is None else f"{used}%",
        "nextMaintenanceWindow": timestamp(opening) if opening else None,
        "onDeletion": deletion_warning(situation, room) or None,
        "acceptedSize": plan.size or None,
        "isReadinessProbeEnabled": None,
        "pods": pod_statuses(situation, before.get("pods", {})),
        "pendingRestartPods": list(plan.to_restart) or None,
        "operationStatus": _operation(situation, plan, before),
        "progress": encode_ledger(plan.ledger),
        "failedReconcileCount": failure and failure.count,
        "lastReconcileError": failure
        and failure.message.encode()[:LONGEST_ERROR].decode(errors="ignore"),
    }
    if spelling_of(cluster.dialect).size_counts_ready_pods:
        status["size"] = ready
    else:
        status["isReadinessProbeEnabled"] = True
    findings = list(cluster_conditions(situation, plan, memory, rivals, size))
    short = {
        kind: " ".join(shortages(room, state))
        for kind, state in (("WritesRefused", "Full"), ("RoomLow", "Low"))
    }
    findings += (ConditionValue(kind, True, kind, said) for kind, said in short.items() if said)
    if lacking is None:
        findings.append(ConditionValue("OptionalObjectsApplied", None))
    elif lacking:
        findings.append(
            ConditionValue("OptionalObjectsApplied", False, "NotApplied", " ".join(lacking))
        )
    if progress is None:
        findings += (
            ConditionValue(kind, None)
            for kind in ("Progressing", "Held", "ReconcileHealthy", "BatchLimited")
        )
    else:
        note = _batch_note(plan, before)
        wait = _with_causes(progress.wait, situation, short)
        status |= _headline(cluster.dialect, wait, note)
        status["rollout"] = rollout_status(before.get("rollout", {}), progress, plan.remaining, now)
        findings += _headline_conditions(wait, failure)
        if note:
            findings.append(ConditionValue("BatchLimited", True, "CopyMustStayUp", note))
    status["conditions"] = stamped(
        findings, before.get("conditions", []), generation, situation.picture.now
    )
    status["summary"] = _summary(status)
    return {key: value for key, value in status.items() if value is not None}


def _summary(status: Status) -> list[str]:
    """Return the gist. `kubectl describe` sorts by name, so it stands at the end, by the events."""
    lines = [f"{status['phase']}: {status['phaseReason']}"] if "phase" in status else []
    lines.append(f"{status['health']} pods are ready.")
    for name, room in (status["room"] or {}).items():
        if room.get("limit"):
            lines.append(f"Namespace {name} is {room['usedPercent']}% full, by {room['limit']}.")
    return lines


def condition_of(status: Mapping[str, Any], kind: str) -> Mapping[str, Any]:
    return next((c for c in status.get("conditions", ()) if c.get("type") == kind), {})


def _with_causes(wait: Wait, situation: Situation, short: Mapping[str, str]) -> Wait:
    """Add what the wait itself does not tell. A settled cluster that lacks room says that first."""
    said = [*(sentence for _, sentence in causes_of(situation)), *filter(None, short.values())]
    reason = next((kind for kind in short if short[kind] and wait.reason == "Settled"), wait.reason)
    return (
        structs.replace(wait, reason=reason, message=" ".join([wait.message, *said]))
        if said
        else wait
    )


def _headline(dialect: Dialect, wait: Wait, note: str = "") -> Status:
    return {
        "phase": spelling_of(dialect).phases.get(wait.phase, wait.phase),
        "reason": wait.reason,
        "phaseReason": f"{wait.message} {note}".strip(),
    }


def _headline_conditions(wait: Wait, failure: Failure | None) -> Iterator[ConditionValue]:
    """`Held` has a condition of its own, whose time tells for how long."""
    moving = wait.phase not in ("Completed", "Paused", "Hibernated") and not wait.held
    yield ConditionValue("Progressing", moving, wait.reason, wait.message)
    yield ConditionValue(
        "Held", wait.held, wait.reason if wait.held else "NotHeld", wait.message * wait.held
    )
    if wait.phase == "Error":
        yield ConditionValue("ReconcileHealthy", False, "PermanentError", wait.message)
    elif failure:
        yield ConditionValue("ReconcileHealthy", False, "ReconcileError", failure.message)
    else:
        yield ConditionValue("ReconcileHealthy", True, "Recovered")


def _batch_note(plan: Plan, before: Status) -> str:
    """It comes with a step, and stays in view until the change is over."""
    step = act_of(plan.outcome)
    if isinstance(step, Restart | Shrink) and step.note:
        return step.note
    over = not isinstance(step, Restart | Shrink) and not plan.remaining
    return "" if over else str(condition_of(before, "BatchLimited").get("message", ""))


def _from_nodes(situation: Situation, before: Status) -> Status:
    if situation.running and all(member.reply is None for member in situation.running):
        return {}
    facts = [member.facts for member in situation.running if member.facts]
    remaining, earlier = sum(node.migrations for node in facts), before.get("migrationStatus", {})
    versions = sorted({node.version for node in facts if node.version})
    return {
        "version": ",".join(map(version_text, versions)) or before.get("version"),
        "aerospikeClusterSize": max((node.cluster_size for node in facts), default=0),
        "migrationStatus": {
            **earlier,
            "inProgress": remaining > 0,
            "remainingPartitions": remaining,
            "peakPartitions": remaining and max(remaining, earlier.get("peakPartitions", 0)),
        },
    }


def _operation(situation: Situation, plan: Plan, before: Status) -> Mapping[str, Any] | None:
    wanted, running = situation.cluster.operation, plan.ledger.operation
    earlier: Mapping[str, Any] | None = before.get("operationStatus")
    if wanted is None:
        return earlier if earlier and earlier.get("phase") == "Completed" else None
    head = {"id": wanted.id, "kind": wanted.kind}
    if running is not None and running.id == wanted.id:
        over = [
            m
            for m in situation.members
            if m.name in running.targets and not operation_due(situation, m)
        ]
        return {
            **head,
            "phase": "InProgress",
            "completedPods": [member.name for member in over if member.joined],
            "failedPods": [member.name for member in over if member.stuck],
        }
    if wanted.id not in plan.ledger.finished_operations:
        return earlier
    if (
        earlier
        and earlier.get("id") == printable(wanted.id)
        and earlier.get("phase") == "Completed"
    ):
        return earlier
    chosen = [m for m in situation.members if not wanted.pods or m.name in wanted.pods]
    failed = [member.name for member in chosen if member.stuck]
    done = [member.name for member in chosen if member.joined]
    return {**head, "phase": "Completed", "completedPods": done, "failedPods": failed}
