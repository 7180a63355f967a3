"""Whether a cluster is settled, and which pods it may do without."""

from collections import Counter
from collections.abc import Sequence

from controller.plan.safety.cut_off import cut_off_by_edit
from controller.plan.servers.quiescing import check_before_fills
from controller.plan.state.members import Member
from controller.plan.state.quorum import below_quorum
from controller.plan.state.situation import JOIN_GRACE_SECONDS, Situation, names
from controller.plan.steps import PATIENT, SafeCheck, Unsettled, Wait


def settled(
    situation: Situation, *, whole: bool = False, returning: Sequence[Member] = ()
) -> SafeCheck | Unsettled:
    """Return the check that a disruptive step must repeat, if the cluster is settled.

    With `whole`, no pod is excused: that is the bar for `Completed`, and for evictions. Members
    that are `returning` with their data need not wait for the fills that their own quiesce set off.
    """
    members = situation.members
    if stopping := tuple(m.name for m in members if m.departing and not situation.forced_off(m)):
        return Unsettled(stopping=stopping)
    excused = set() if whole else excused_pods(situation)
    if down := tuple(m.name for m in members if not m.running and m.name not in excused):
        return Unsettled(down=down)
    if _lacks_partitions(situation):
        return Unsettled()
    return situation.agreement or check_before_fills(situation, returning) or Unsettled()


def cannot_settle(situation: Situation) -> bool:
    """Whether the servers are too few, stay apart, or lack one for strong consistency."""
    since = situation.ledger.split
    apart = since is not None and situation.picture.now - since > JOIN_GRACE_SECONDS
    apart |= any(map(situation.stays_out, situation.voters)) or bool(cut_off_by_edit(situation))
    return _lacks_partitions(situation) or apart or not situation.running or below_quorum(situation)


def budget_wait(situation: Situation) -> Wait | None:
    """Wait until the budget is known to be shut, or an eviction could succeed beside our act."""
    budget = situation.picture.budget
    if situation.cluster.max_unavailable is None:
        return None
    if wait := eviction_wait(situation):
        return wait
    if (
        budget is None
        or not situation.budget_shut
        or budget.observed_generation < budget.metadata.generation
        or budget.disruptions_allowed
    ):
        return Wait(
            reason="ClosingBudget",
            message="Waiting for Kubernetes to stop granting evictions before the next step.",
        )
    return None


def eviction_wait(situation: Situation) -> Wait | None:
    """Wait while an eviction is granted, and Kubernetes has yet to see its pod deleted."""
    budget = situation.picture.budget
    if not (budget and budget.disrupted_pods):
        return None
    evicted = [member for member in situation.members if member.name in budget.disrupted_pods]
    return Wait(
        reason="EvictionInProgress",
        message=f"Waiting for the eviction of {names(evicted) or 'a pod'} to run its course.",
        poll=PATIENT,
    )


def excused_pods(situation: Situation) -> set[str]:
    """Name the pods without which work may go on, once the others agree among themselves."""
    excused = set()
    spent: Counter[str] = Counter()
    down = [member for member in situation.members if not member.running]
    # Unschedulable pods come first: they are the least likely to return by themselves.
    for member in sorted(down, key=lambda m: not (m.pod and m.pod.unschedulable)):
        if situation.forced_off(member) or (member.surplus and member.stuck):
            excused.add(member.name)
        elif member.target and member.stuck and not _broken_by_edit(situation, member):
            spent[member.set_name] += 1
            if spent[member.set_name] <= situation.cluster.ignorable_pods.of(
                member.target.rack.size
            ):
                excused.add(member.name)
    return excused


def _lacks_partitions(situation: Situation) -> bool:
    """Whether the servers form a cluster, in which strong consistency withholds partitions."""
    found = (facts for member in situation.running for facts in member.namespaces)
    return situation.formed and any(facts.withholds_partitions for facts in found)


def _broken_by_edit(situation: Situation, member: Member) -> bool:
    """Whether a member has made way for this spec, or is to, and no pod has come up on it."""
    assert member.target is not None
    outdated = any(
        other.target is None or (other.set_name == member.set_name and not other.current)
        for other in situation.running
    )
    # One that is only Pending may be waiting for the very host that a retired pod has.
    fails = member.pod is not None and bool(member.pod.failure)
    replaces = outdated and fails and member.name in situation.ledger.newcomers
    if not replaces and situation.ledger.tried.get(member.set_name) != member.target.fingerprint:
        return False
    return not any(other.joined and other.current for other in situation.of_set(member.set_name))
