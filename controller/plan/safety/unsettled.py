"""Why a cluster is not settled, in words that say what the user can do."""

import errno
import math
import os

from controller.database.client.facts import Silence
from controller.observed.pods import Condition
from controller.plan.safety.batches import below_quorum
from controller.plan.safety.consent import how_to_accept
from controller.plan.safety.losses import left_in_pod
from controller.plan.safety.membership import cut_off_by_edit
from controller.plan.state.local_volumes import stranded_volumes, vanished_volumes
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation, names
from controller.plan.steps import EAGER, PATIENT, Wait

_REFUSED = os.strerror(errno.ECONNREFUSED)
_STARTING_SECONDS = 30
_CREATION_SECONDS = 30
_RESTORE = "restore its rack and revision in the manifest, without which no edit reaches it"


def track_absent(situation: Situation) -> dict[str, int]:
    """The ledger's `absent`."""
    since, now = situation.ledger.absent, int(situation.picture.now)
    return {m.name: since.get(m.name, now) for m in situation.members if m.pod is None}


def patience(situation: Situation) -> float:
    """Say how long any wait may go without asking, as a server may be about to join unseen."""
    outside = (member for member in situation.running if member.reply and not member.joined)
    return min((EAGER if _is_starting(situation, m) else 1 for m in outside), default=math.inf)


def _is_starting(situation: Situation, member: Member) -> bool:
    is_new = member.pod and situation.picture.now - member.pod.server_started <= _STARTING_SECONDS
    troubled = isinstance(member.reply, Silence) and _REFUSED not in member.reply.cause
    return bool(is_new) and not troubled


def terminating_wait(members: list[Member]) -> Wait:
    message = f"Waiting for {names(members)} to stop."
    if lost := [m for m in members if m.node and m.node.unreachable]:
        return Wait(
            reason="NodeUnreachable",
            message=f"{message} The Kubernetes node of {names(lost)} does not answer. "
            "If it is gone for good, delete the Node object.",
            poll=PATIENT,
        )
    return Wait(reason="PodTerminating", message=message)


def down_wait(situation: Situation, members: list[Member]) -> Wait:
    for member in members:
        if member.lacks_rack:
            cause = "its volumes are not cleaned" if member.settings else "its config is lost"
            message = f"{member.name} cannot start, as {cause}; {_RESTORE}."
            return Wait(reason="PodFailing", message=message, poll=PATIENT)
        if member.pod and member.pod.failure:
            message = _failing_message(situation, member, member.pod.failure, members)
            return Wait(reason="PodFailing", message=message, poll=PATIENT)
    # The scheduler reports this as a lack of capacity.
    for member in members:
        if held := [claim.metadata.name for claim in member.claims.values() if claim.terminating]:
            return Wait(
                reason="ClaimTerminating",
                message=f"{member.name} cannot start until the old claim {held[0]} is gone. "
                "If it stays, see which finalizer holds it.",
                poll=PATIENT,
            )
    for member in members:
        if member.pod and (condition := member.pod.unschedulable):
            return Wait(
                reason="WaitingForCapacity",
                message=_pending_message(situation, member, condition) + _outage(situation),
                poll=PATIENT,
            )
    absent, now = [member for member in members if member.pod is None], situation.picture.now
    since = situation.ledger.absent
    if overdue := [m for m in absent if now - since.get(m.name, now) > _CREATION_SECONDS]:
        return Wait(
            reason="PodNotCreated",
            message=f"Kubernetes has not created {names(overdue)} for over {_CREATION_SECONDS} s. "
            f"The events of `kubectl describe statefulset {overdue[0].set_name}` say why, such as "
            "a missing service account, a quota or a policy.",
            poll=PATIENT,
        )
    if absent:
        return Wait(
            reason="PodStarting",
            message=f"Waiting for {names(absent)} to be created.",
            poll=PATIENT if situation.agreement else 1,
        )
    return Wait(
        reason="PodStarting",
        message=f"Waiting for {names(members)} to start.",
        poll=PATIENT if situation.agreement else 1,
    )


def disagreement_wait(situation: Situation) -> Wait:
    running = situation.voters
    too_few = below_quorum(situation) or all(situation.stays_out(member) for member in running)
    if too_few and (missed := _missed_wait(situation)):
        return missed
    if not running:
        return Wait(reason="PodStarting", message="Waiting for the first pod.", poll=PATIENT)
    if silent := [member for member in running if member.facts is None]:
        return _silence(situation, silent)
    for member in running:
        if member.facts and member.facts.duplicate_nodes:
            return Wait(
                reason="DuplicateNodeId",
                message=f"Two servers have the node id {member.facts.duplicate_nodes[0]}. "
                "Stop the one that this cluster does not own.",
            )
    if retired := [member for member in cut_off_by_edit(situation) if member.target is None]:
        message = f"{retired[0].name} is cut off from the others by an earlier edit; {_RESTORE}."
        return Wait(reason="NodeJoining", message=message, poll=PATIENT)
    if outside := [member for member in running if not member.joined]:
        return Wait(reason="NodeJoining", message=f"Waiting for {names(outside)} to join.")
    views = {(m.facts.cluster_key, m.facts.cluster_size) for m in running if m.facts}
    if len(views) > 1 or views.pop()[1] != len(running):
        return Wait(
            reason="NodeJoining",
            message=f"Waiting for the {len(running)} running nodes to form one cluster. "
            "If they stay apart, check that they reach each other's heartbeat and fabric ports.",
        )
    return Wait(
        reason="Migrating",
        message="Waiting for migrations to finish, so that every partition has all its copies.",
        phase="WaitingForMigration",
    )


def partitions_wait(situation: Situation) -> Wait | None:
    for member in situation.running:
        for facts in member.namespaces:
            if facts.strong_consistency and not facts.roster:
                return _missed_wait(situation) or Wait(
                    reason="RosterPending",
                    message=f"Namespace {facts.name} gets its roster once all pods have joined, "
                    "and they are at least as many as its replication-factor.",
                )
            if facts.dead_partitions or facts.unavailable_partitions:
                remedy = (
                    "Bring the missing data back, or accept its loss with the server's `revive`."
                    if facts.dead_partitions
                    else "Bring the missing nodes back, or take them off the roster."
                )
                if not facts.dead_partitions and (missed := _missed_wait(situation)):
                    remedy += f" {missed.message}"
                state = "dead" if facts.dead_partitions else "unavailable"
                return Wait(
                    reason="PartitionsUnavailable",
                    message=f"Namespace {facts.name} has {state} partitions, so no step is taken. "
                    + remedy,
                    poll=1,
                )
    return None


def _missed_wait(situation: Situation) -> Wait | None:
    """Work could go on without an excused pod, but the rest may be too few without it."""
    missed = situation.away or [member for member in situation.members if member.stuck]
    return down_wait(situation, missed) if missed else None


def _failing_message(situation: Situation, first: Member, cause: str, down: list[Member]) -> str:
    others = [m for m in down if m is not first and m.pod and m.pod.failure]
    message = f"{first.name} cannot start ({cause})"
    message += f", nor can {names(others)}" if others else ""
    message += f". See `kubectl describe pod {first.name}` and its log"
    keepers = [member for member in down if member.pod and left_in_pod(situation, member)]
    if first.target is None:
        message += f"; {_RESTORE}"
    elif first not in keepers:
        message += "; a corrected spec replaces it"
    if keepers:
        message += f". Do not delete {names(keepers)}, which may hold the only copy of records in "
        message += left_in_pod(situation, keepers[0])[0]
    return f"{message}."


def _pending_message(situation: Situation, member: Member, condition: Condition) -> str:
    if member.target and (stranded := stranded_volumes(situation, member)):
        return (
            f"{member.name} is left Pending, as its claim "
            f"{member.claims[stranded[0]].metadata.name} is on a blocked or drained node. That is "
            "replaced once the other pods settle with all its records. If they cannot, let the "
            f"pod back on its node, or {how_to_accept(situation)}."
        )
    recovers = member.target and member.target.rack.storage.delete_local_on_recovery
    if recovers and (vanished := vanished_volumes(situation, member)):
        return (
            f"{member.name} is left Pending, as the node of its claim "
            f"{member.claims[vanished[0]].metadata.name} is gone. That is replaced after the "
            "unschedulable timeout, if the other pods settle with all its records. If they "
            f"cannot, {how_to_accept(situation)}."
        )
    cause = condition.message.rstrip(". ")
    if condition.reason == "SchedulerError":
        return f"{member.name} is left Pending until the scheduler tries again: {cause}."
    unbound = [claim for claim in member.claims.values() if not claim.bound]
    # Any other claim waits for its pod's node, and is not the cause.
    if unbound and "unbound immediate PersistentVolumeClaims" in cause:
        name, storage_class = unbound[0].metadata.name, unbound[0].spec.storage_class_name
        return (
            f"{member.name} is left Pending until its claim {name} is bound (storage class: "
            f"{storage_class or 'none'}). If that lasts, see `kubectl describe pvc {name}`, and "
            "check that the class exists."
        )
    remedy = "correct the spec" if member.target else _RESTORE
    if member.target and situation.cluster.blocked_nodes:
        remedy += ", whose k8sNodeBlockList rules some out and keeps Karpenter from adding any"
    return f"{member.name} is left Pending until a node fits it: {cause}. Add a node, or {remedy}."


def _outage(situation: Situation) -> str:
    if below_quorum(situation):
        return " Meanwhile the other pods are fewer than their min-cluster-size, and serve nothing."
    if len({m.facts.cluster_key for m in situation.voters if m.facts and m.joined}) > 1:
        return (
            " Meanwhile the other pods do not form one cluster: check that they reach each other."
        )
    return ""


def _silence(situation: Situation, members: list[Member]) -> Wait:
    for member in members:
        # A server refuses connections until it has loaded its storage, however long that takes.
        # And a refusal may be older than the news that it is ready.
        ready = member.pod.condition("ContainersReady") if member.pod else None
        was_up = ready and ready.status == "True" and situation.picture.now - ready.since > 3
        age = situation.picture.now - member.pod.server_started if member.pod else 0
        is_new = member.name not in situation.has_served and age <= _STARTING_SECONDS
        if not isinstance(member.reply, Silence):
            continue
        if was_up or not (is_new or _REFUSED in member.reply.cause):
            return Wait(
                reason="NodeSilent",
                message=f"{member.name} does not answer ({member.reply.cause}). It may hold the "
                "only copy of a record, so no pod is stopped until it does. Check its log, its "
                "Kubernetes node, and that the operator may reach its port.",
                poll=1,
            )
    newest = max(member.pod.server_started for member in members if member.pod)
    causes = {m.reply.cause for m in members if isinstance(m.reply, Silence)}
    if causes and situation.picture.now - newest > _STARTING_SECONDS:
        for member in members:
            if member.target is None and member.settings is None:
                return Wait(
                    reason="NodeLoading",
                    message=f"{member.name} does not answer, and its config is lost. If its log "
                    f"shows a wait and not a cold start, {_RESTORE}.",
                    poll=1,
                )
        return Wait(
            reason="NodeLoading",
            message=f"Waiting for {names(members)} to load and answer ({min(causes)}). "
            "A cold start takes longer the more data there is; the pod's log shows its progress.",
            poll=1,
        )
    return Wait(reason="NodeJoining", message=f"Waiting for {names(members)} to join.")
