"""Replacing pods that are no members. A broken pod never blocks its own repair."""

from collections.abc import Mapping

from controller.database.config.live import compare
from controller.database.config.tree import namespaces_of
from controller.plan.rollout.needs import Need, NeedsResize, NeedsRestart
from controller.plan.rollout.templates import needs_initialising, template_wait
from controller.plan.safety.cut_off import is_cut_off
from controller.plan.safety.guard import guard, objection_to
from controller.plan.safety.membership import is_member
from controller.plan.safety.settlement import cannot_settle
from controller.plan.state.local_volumes import stranded_volumes, vanished_volumes
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.steps import Cleared, Decision, Reconfigure, Restart, Wait, ref_of
from controller.plan.volumes.cleaning import cleaning_due


def repair(situation: Situation, needs: Mapping[str, Need]) -> Decision | None:
    """Replace an outdated pod that is no member. It goes at once, and keeps its volumes."""
    held = None
    for member in situation.members:
        need = needs.get(member.name)
        if need is None or is_member(situation, member) or _could_not_return(situation, member):
            continue
        if isinstance(need, NeedsResize) or (member.facts and not isinstance(need, NeedsRestart)):
            continue  # it answers, so it can be told
        reason = need.reason if isinstance(need, NeedsRestart) else "ConfigChanged"
        restart = Restart(pods=(member.ref,), reason=reason)
        verdict = guard(situation, restart)
        if isinstance(verdict, Wait) and not verdict.held and not _is_mendable(situation, member):
            continue
        if wait := template_wait(situation, [member]):
            return Decision(outcome=wait)
        at_stake = reason == "ConfigChanged" and _failed_warm_restart(situation, member)
        if (at_stake or objection_to(situation, restart)) and _is_mendable(situation, member):
            assert member.target is not None
            wanted = member.target.config_hash
            mend = Reconfigure(pod=member.ref, config_hash=wanted, changes=(), while_down=True)
            return Decision(outcome=mend)
        if isinstance(verdict, Cleared):
            return Decision(outcome=verdict)
        if isinstance(verdict, Wait) and verdict.held:
            held = held or Decision(outcome=verdict)
    return held


def _could_not_return(situation: Situation, member: Member) -> bool:
    """Whether a new pod could not reach its local claims, and no cluster can do without them."""
    if is_cut_off(situation, member):
        return False  # no cluster can form with it, so keeping it gains nothing
    none_joined = not any(other.joined for other in situation.running)
    return member.running and none_joined and bool(stranded_volumes(situation, member))


def _failed_warm_restart(situation: Situation, member: Member) -> bool:
    told = member.pod is not None and member.pod.metadata.annotations.warm_restart
    return bool(told) and any(s.dies_with == "pod" for s in situation.stores_of(member).values())


def _is_mendable(situation: Situation, member: Member) -> bool:
    """Whether its container's next start can get the corrected config, so that the pod can stay."""
    pod, target, cluster = member.pod, member.target, situation.cluster
    if not (pod and target and member.settings) or member.running or pod.inherited:
        return False
    # A config that comes with another image or other mounts may not suit this pod.
    annotations = pod.metadata.annotations
    if annotations.config_hash == target.config_hash or annotations.pod_hash != target.pod_hash:
        return False
    ignored = {n.name for n in namespaces_of(member.settings) if n.cold_start_empty}
    if any(n.cold_start_empty and n.name not in ignored for n in target.namespaces):
        return False  # that start would ignore the very records for which the pod is to stay
    difference = compare(
        member.settings, target.settings, edition=cluster.edition, version=cluster.version
    )
    return not (difference.cold or cleaning_due(member, target.settings))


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
    for member in situation.members:
        if not (member.pod and member.pod.unschedulable and member.target):
            continue
        if member.surplus and not _blocks_its_own_removal(situation, member):
            continue  # a new claim would only be left behind
        volumes, reason = stranded_volumes(situation, member), "NodeDrained"
        recovers = member.target.rack.storage.delete_local_on_recovery
        if not volumes and recovers and unschedulable_too_long(situation, member):
            volumes, reason = vanished_volumes(situation, member), "LocalVolumeLost"
        if member.departing or not volumes:
            continue
        claims = tuple(ref_of(member.claims[volume]) for volume in volumes)
        verdict = guard(situation, Restart(pods=(member.ref,), reason=reason, claims=claims))
        if isinstance(verdict, Cleared):  # or else the wait for the Pending pod names the way out
            unprepared = (member.name,) if needs_initialising(member, volumes) else ()
            wait = template_wait(situation, [member], unprepared)
            return Decision(outcome=wait or verdict, unprepared=unprepared)
    return None


def _blocks_its_own_removal(situation: Situation, member: Member) -> bool:
    """Whether a running pod must be removed before it, and the nodes cannot settle for that."""
    above = (m for m in situation.of_set(member.set_name) if m.ordinal > member.ordinal)
    return any(other.running for other in above) and cannot_settle(situation)
