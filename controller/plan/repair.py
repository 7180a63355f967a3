"""Replacing pods that are no members. A broken pod never blocks its own repair."""

from collections.abc import Mapping

from msgspec import structs

from controller.database.config import namespaces_of
from controller.database.live import compare
from controller.plan.batches import below_quorum
from controller.plan.cleaning import cleaning_due
from controller.plan.disruption import JOIN_GRACE_SECONDS
from controller.plan.durability import lost_with_pod, volatile_namespaces
from controller.plan.holders import dispensable, left_in_pod
from controller.plan.holds import data_loss_hold
from controller.plan.local_volumes import stranded_volumes, vanished_volumes
from controller.plan.members import Member
from controller.plan.needs import Need, NeedsRestart
from controller.plan.objects import ref_of
from controller.plan.situation import Situation
from controller.plan.steps import Decision, Reconfigure, Restart
from controller.plan.stopping import remnant_wait
from controller.plan.templates import needs_initialising, template_wait


def is_no_member(member: Member) -> bool:
    """Its server is not running, or is in no cluster and has nothing that its pod would take along.

    A silent node is neither: it may hold the only copy.
    """
    if not member.running:
        return True
    if member.facts is None or member.joined:
        return False
    lasting = {n.name for n in namespaces_of(member.settings or {}) if not lost_with_pod(member, n)}
    return not any(facts.objects for facts in member.namespaces if facts.name not in lasting)


def repair(situation: Situation, needs: Mapping[str, Need]) -> Decision | None:
    """Outdated pods that are no members go at once, and keep their volumes."""
    held = None
    for member in situation.members:
        need = needs.get(member.name)
        if need is None or not is_no_member(member):
            continue
        if member.running and not isinstance(need, NeedsRestart):
            continue  # it answers, so it can be told
        if _about_to_take_records(situation, member) or _could_not_return(situation, member):
            continue
        if wait := template_wait(situation, [member]):
            return Decision(outcome=wait)
        reason = need.reason if isinstance(need, NeedsRestart) else "ConfigChanged"
        left = [] if situation.cluster.allow_data_loss else left_in_pod(situation, member)
        at_stake = left or (reason == "ConfigChanged" and _failed_warm_restart(member))
        if at_stake and (step := _mend_in_place(situation, member)):
            return Decision(outcome=step)
        if left:
            held = held or data_loss_hold(
                f"the server of {member.name} has stopped, and its pod may hold the only copy of "
                f"records in namespace {left[0]}",
                "Wait for it to start again, revert the edit",
            )
            continue
        restart = Restart(pods=(member.ref,), reason=reason, check=None)
        return Decision(outcome=remnant_wait(situation, member) or restart)
    return Decision(outcome=held) if held else None


def _about_to_take_records(situation: Situation, member: Member) -> bool:
    """A server that has just started would join while its pod terminates, and take records along.

    So it is left to join, and is then stopped as a member. That goes for a new pod too, since its
    server starts a moment before Kubernetes says so.
    """
    pod = member.pod
    if pod is None or not pod.spec.node_name or member.stuck or pod.awaits_orders:
        return False
    since = pod.server_started if pod.running else pod.created
    if situation.picture.now - since > JOIN_GRACE_SECONDS:
        return False
    volatile = {namespace.name for namespace in volatile_namespaces(member)}
    offered = (facts for other in situation.running if other.joined for facts in other.namespaces)
    return any(facts.name in volatile for facts in offered)


def _could_not_return(situation: Situation, member: Member) -> bool:
    """A new pod could not reach its local claims, and no cluster is left to do without them."""
    if not member.running or situation.cluster.allow_data_loss:
        return False
    none_joined = not any(other.joined for other in situation.running)
    return none_joined and bool(stranded_volumes(situation, member))


def _failed_warm_restart(member: Member) -> bool:
    told = member.pod is not None and member.pod.metadata.annotations.warm_restart
    return bool(told and volatile_namespaces(member))


def _mend_in_place(situation: Situation, member: Member) -> Reconfigure | None:
    """Records would go with the pod, so its container's next start gets the corrected config."""
    pod, target, cluster = member.pod, member.target, situation.cluster
    if not (pod and target and member.settings) or member.running or cluster.allow_data_loss:
        return None
    # A config that comes with another image or other mounts may not suit this pod.
    annotations = pod.metadata.annotations
    if annotations.config_hash == target.config_hash or annotations.pod_hash != target.pod_hash:
        return None
    difference = compare(
        member.settings, target.settings, edition=cluster.edition, version=cluster.version
    )
    if difference.cold or cleaning_due(member, target.settings):
        return None
    return Reconfigure(pod=member.ref, config_hash=target.config_hash, changes=(), while_down=True)


def unschedulable_too_long(situation: Situation, member: Member) -> bool:
    """Counted from the pod's own condition, so it survives a restart of the operator."""
    condition = member.pod.unschedulable if member.pod else None
    if member.pod is None or condition is None:
        return False
    timeout = situation.cluster.unschedulable_timeout
    if timeout is None:
        timeout = situation.picture.policy.unschedulable_timeout
    return situation.picture.now - (condition.since or member.pod.created) >= timeout


def replace_local_claims(situation: Situation) -> Decision | None:
    """Free a Pending pod from local claims that it can no longer reach, where the user allows it.

    This is the one case in which deleting an unschedulable pod can help.
    """
    cluster = situation.cluster
    for member in situation.members:
        if not (member.pod and member.pod.unschedulable and member.target):
            continue
        if member.surplus and dispensable(situation, member.name):
            continue  # it is about to be removed, and a new claim would only be left behind
        volumes, reason = stranded_volumes(situation, member), "NodeDrained"
        recovers = member.target.rack.storage.delete_local_on_recovery
        if not volumes and recovers and unschedulable_too_long(situation, member):
            volumes, reason = vanished_volumes(situation, member), "LocalVolumeLost"
        # The rest never settle if too few are left, or if strong consistency waits for this pod.
        at_rest = situation.formed or not situation.running or below_quorum(situation)
        given_up = cluster.allow_data_loss and at_rest
        if member.departing or not volumes or not (given_up or dispensable(situation, member.name)):
            continue
        unprepared = (member.name,) if needs_initialising(member, volumes) else ()
        decision = Decision(
            outcome=Restart(
                pods=(member.ref,),
                reason=reason,
                check=situation.agreement,
                claims=tuple(ref_of(member.claims[volume]) for volume in volumes),
            ),
            unprepared=unprepared,
        )
        wait = template_wait(situation, [member], unprepared)
        return structs.replace(decision, outcome=wait) if wait else decision
    return None
