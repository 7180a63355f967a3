"""`status.conditions`. Those about pods follow the caches at once; none waits for a node."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from controller.api.size import dig, size_managers
from controller.model.annotations import AUTOSCALER_MAX, AUTOSCALER_MIN, RECORDS_CHECKED
from controller.model.clock import timestamp
from controller.model.cluster import Json
from controller.plan.ledger.entries import Ledger, loss_in_words
from controller.plan.pods.placement import placement_shortfalls
from controller.plan.rollout.needs import live_attempt_of
from controller.plan.rollout.repair import unschedulable_too_long
from controller.plan.safety.consent import how_to_accept
from controller.plan.safety.losses import is_spare
from controller.plan.safety.settlement import cannot_settle
from controller.plan.servers.access import pods_on_public_password
from controller.plan.state.local_volumes import vanished_volumes
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation, names
from controller.plan.steps import Plan
from controller.reconcile.observe.memory import Memory
from controller.resources.logins import generated_secret_name

LONGEST_LIST = 5


class ConditionValue(NamedTuple):
    type: str
    holds: bool | None  # None keeps what is stored
    reason: str = ""
    message: str = ""


class Rival(NamedTuple):
    """A HorizontalPodAutoscaler, and the StatefulSet that it is aimed at, if not the cluster."""

    name: str
    stateful_set: str = ""
    appliers: tuple[str, ...] = ()  # the field managers that it competes with


def spec_writers(document: Json) -> tuple[str, ...]:
    """Who states the size. A write to /scale wipes that record, so then: who writes the spec."""
    entries = dig(document, "metadata", "managedFields") or ()
    return size_managers(document) or tuple(
        dict.fromkeys(
            entry.get("manager", "")
            for entry in entries
            if dig(entry, "fieldsV1", "f:spec") and not entry.get("subresource")
        )
    )


def cluster_conditions(
    situation: Situation, plan: Plan, memory: Memory, rivals: Sequence[Rival], size: int
) -> Iterator[ConditionValue]:
    ready = sum(1 for member in situation.members if member.pod and member.pod.ready)
    counted = f"{ready} of {size} pods are ready."
    # A server takes requests as soon as it has joined, long before it is ready.
    serves = ready > 0 or any(m.joined and not m.departing for m in situation.running)
    yield ConditionValue("Available", serves, "ClusterAvailable", counted)
    yield ConditionValue("Ready", ready == size, "AllPodsReady", counted)
    yield from _config(situation)
    yield _migration(situation)
    yield ConditionValue("ReconciliationPaused", situation.cluster.paused, "ReconciliationPaused")
    yield from _access(situation, memory)
    yield from _capacity(situation)
    yield _autoscalers(situation, rivals)
    yield _placement(situation)
    yield from _incidents(plan.ledger)
    if plan.allowance is None:
        yield ConditionValue("DisruptionAllowed", None)
    elif situation.cluster.max_unavailable is not None:
        allowed = plan.allowance
        yield ConditionValue("DisruptionAllowed", allowed.pods > 0, allowed.reason, allowed.message)


def stamped(
    findings: Sequence[ConditionValue],
    before: Sequence[Mapping[str, Any]],
    generation: int,
    now: float,
) -> list[Mapping[str, Any]]:
    """As stored: a condition's time moves only when its status does."""
    earlier = {condition.get("type"): condition for condition in before}
    conditions = []
    for finding in findings:
        old = earlier.get(finding.type)
        if finding.holds is None:
            conditions += [old] if old else []
            continue
        unchanged = (
            old and old.get("status") == str(finding.holds) and old.get("lastTransitionTime")
        )
        conditions.append(
            {
                "type": finding.type,
                "status": str(finding.holds),
                "reason": finding.reason,
                "message": finding.message,
                "observedGeneration": generation,
                "lastTransitionTime": unchanged or timestamp(now),
            }
        )
    return conditions


def _config(situation: Situation) -> Iterator[ConditionValue]:
    pending = [
        member
        for member in situation.members
        if member.target and not member.surplus
        if not member.pod
        or member.pod.metadata.annotations.config_hash != member.target.config_hash
    ]
    if situation.picture.refusal:
        yield ConditionValue("ConfigApplied", False, "ConfigPending", "The manifest is refused.")
    elif pending or not situation.members:
        yield ConditionValue(
            "ConfigApplied", False, "ConfigPending", f"Pending on {names(pending) or 'all pods'}."
        )
    else:
        yield ConditionValue(
            "ConfigApplied", True, "ConfigApplied", "Every pod has the wanted config."
        )
    attempts = ((m, live_attempt_of(m.pod)) for m in situation.members if m.pod)
    if stuck := [member for member, attempt in attempts if attempt and attempt.state == "Degraded"]:
        message = f"A live change on {names(stuck)} could not be undone. A restart will."
        yield ConditionValue("DynamicConfigDegraded", True, "RollbackFailed", message)


def _migration(situation: Situation) -> ConditionValue:
    if situation.running and all(member.reply is None for member in situation.running):
        return ConditionValue("MigrationComplete", None)
    if situation.agreement is not None:
        return ConditionValue(
            "MigrationComplete", True, "MigrationComplete", "No partitions remain."
        )
    return ConditionValue(
        "MigrationComplete", False, "MigrationComplete", "The nodes have not settled."
    )


def _access(situation: Situation, memory: Memory) -> Iterator[ConditionValue]:
    if situation.cluster.access_control is None:
        return
    if problem := memory.credentials.problem or memory.access_error:
        yield ConditionValue("ACLSynced", False, "ACLSyncFailed", problem)
    elif pods := pods_on_public_password(situation.picture):
        message = (
            f"The default account keeps its public password until {len(pods)} older pod(s), such "
            f"as {pods[0]}, have been replaced. Restart them, or list users in "
            "spec.aerospikeAccessControl. The password is then the key admin of the Secret "
            f"{generated_secret_name(situation.cluster.name)}, or the one that you list."
        )
        yield ConditionValue("ACLSynced", False, "PublicPassword", message)
    elif situation.ledger.access == memory.credentials.fingerprint:
        yield ConditionValue(
            "ACLSynced", True, "ACLSyncSucceeded", "Users and roles match the manifest."
        )
    else:
        yield ConditionValue(
            "ACLSynced", False, "ACLSyncPending", "Waiting for the cluster to form."
        )


def _capacity(situation: Situation) -> Iterator[ConditionValue]:
    pending = [(m, m.pod.unschedulable) for m in situation.members if m.pod and m.pod.unschedulable]
    if not pending:
        yield ConditionValue("WaitingForCapacity", False, "Scheduled")
        yield ConditionValue("Degraded", False, "Scheduled")
        return
    message = f"{names(member for member, _ in pending)}: {pending[0][1].message}"
    yield ConditionValue("WaitingForCapacity", True, "Unschedulable", message)
    late = [member for member, _ in pending if unschedulable_too_long(situation, member)]
    if lost := [member for member in late if vanished_volumes(situation, member)]:
        message = (
            f"The local volume of {names(lost)} is on a node that no longer exists. "
            + _recovery_advice(situation, lost)
        )
        yield ConditionValue("Degraded", True, "LocalVolumeLost", message)
    elif late:
        message = (
            f"No node has fitted {names(late)} for longer than the timeout. The pod stays Pending, "
            "so that an autoscaler can see it. Add a node, or correct the spec."
        )
        yield ConditionValue("Degraded", True, "UnschedulableTimeout", message)
    else:
        yield ConditionValue("Degraded", False, "WithinTimeout")


def _recovery_advice(situation: Situation, lost: Sequence[Member]) -> str:
    if not situation.running:
        return (
            "No server is left to refill it. Bring the node back, or delete the claim and its pod."
        )
    final = situation.agreement or cannot_settle(situation)
    if final and not all(is_spare(situation, member.name) for member in lost):
        return (
            "It may have held the only copy of some records, so its claim is kept. Bring the node "
            f"back, or set storage.deleteLocalStorageOnPodRecovery and {how_to_accept(situation)}."
        )
    return (
        "With storage.deleteLocalStorageOnPodRecovery it is replaced, once the other nodes hold "
        "every partition."
    )


def _autoscalers(situation: Situation, rivals: Sequence[Rival]) -> ConditionValue:
    for rival in sorted(rivals, key=lambda rival: (not rival.stateful_set, rival)):
        subject = f"The HorizontalPodAutoscaler {rival.name}"
        if rival.stateful_set:
            message = (
                f"{subject} is aimed at the StatefulSet {rival.stateful_set}, where its writes "
                "are refused, or else bypass every safety check. Aim it at the AerospikeCluster."
            )
            return ConditionValue("AutoscalerConflict", True, "TargetsStatefulSet", message)
        if situation.picture.refusal:
            # The last accepted manifest, which stands in for a refused one, has no annotations.
            return ConditionValue("AutoscalerConflict", None)
        if situation.cluster.autoscaling is None:
            by = f" (applied by {', '.join(rival.appliers)})" if rival.appliers else ""
            message = (
                f"{subject} and the manifest{by} both set the size. Remove spec.size and add the "
                f"annotations {AUTOSCALER_MIN} and {AUTOSCALER_MAX}, or delete the autoscaler."
            )
            return ConditionValue("AutoscalerConflict", True, "SizeNotHandedOver", message)
    return ConditionValue("AutoscalerConflict", False, "NoConflict")


def _placement(situation: Situation) -> ConditionValue:
    shortfalls = placement_shortfalls(situation)
    if not shortfalls:
        return ConditionValue("PlacementSatisfied", True, "AsPreferred")
    message = " ".join(sentence for _, sentence in shortfalls[:LONGEST_LIST])
    return ConditionValue("PlacementSatisfied", False, shortfalls[0][0], message)


def _incidents(ledger: Ledger) -> Iterator[ConditionValue]:
    """Records that have gone or come back stay so, so these stand until the user has checked."""
    revivals = {name: (r.at, r.in_words(name)) for name, r in ledger.revivals.items()}
    losses = {name: (at, loss_in_words(name)) for name, at in ledger.losses.items()}
    for kind, reason, found in (
        ("DeletedRecordsMayBeBack", "StartedFromOwnDisk", revivals),
        ("RecordsMayBeLost", "TooManyCopiesLost", losses),
    ):
        if listed := sorted(found.values())[:LONGEST_LIST]:
            said = " ".join(f"At {timestamp(at)}, {words}" for at, words in listed)
            if more := len(found) - len(listed):
                said += f" The events name {more} more namespace{'s' * (more != 1)}."
            way_out = "To clear the warnings of loss and of revival up to then, set the annotation "
            way_out += f"{RECORDS_CHECKED} to {timestamp(listed[-1][0])}."
            yield ConditionValue(kind, True, reason, f"{said} {way_out}")
