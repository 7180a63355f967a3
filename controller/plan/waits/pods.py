"""Why a pod does not run."""

from controller.observed.pods import Condition
from controller.plan.safety.consent import how_to_accept
from controller.plan.safety.losses import left_in_pod
from controller.plan.state.local_volumes import stranded_volumes, vanished_volumes
from controller.plan.state.members import Member
from controller.plan.state.quorum import below_quorum
from controller.plan.state.situation import Situation, names
from controller.plan.steps import PATIENT, Wait

RESTORE = "restore its rack and revision in the manifest, without which no edit reaches it"
_CREATION_SECONDS = 30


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
            message = f"{member.name} cannot start, as {cause}; {RESTORE}."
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


def _failing_message(situation: Situation, first: Member, cause: str, down: list[Member]) -> str:
    others = [m for m in down if m is not first and m.pod and m.pod.failure]
    message = f"{first.name} cannot start ({cause})"
    message += f", nor can {names(others)}" if others else ""
    message += f". See `kubectl describe pod {first.name}` and its log"
    keepers = [member for member in down if member.pod and left_in_pod(situation, member)]
    if first.target is None:
        message += f"; {RESTORE}"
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
    remedy = "correct the spec" if member.target else RESTORE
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
