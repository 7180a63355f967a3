"""The rules that every stop of a member passes, be it for a restart or for good."""

from collections.abc import Sequence

from msgspec import structs

from controller.plan.members import Member
from controller.plan.quiescing import quiesce
from controller.plan.readiness import endpoint_wait
from controller.plan.remnants import remnants
from controller.plan.settlement import settled
from controller.plan.situation import Situation, names
from controller.plan.steps import PATIENT, Quiesce, SafeCheck, Wait


def clear_to_stop(situation: Situation, members: Sequence[Member]) -> SafeCheck | Wait | Quiesce:
    """The check under which these members may be stopped, or what has to happen first."""
    check = settled(situation)
    if isinstance(check, Wait):
        return structs.replace(check, changing=True)
    if wait := budget_wait(situation) or endpoint_wait(situation, members):
        return structs.replace(wait, changing=True)
    return quiesce(situation, members) or check


def remnant_wait(situation: Situation, member: Member) -> Wait | None:
    """What a crashed pod still has is spare only if the other copy is not being evicted."""
    at_stake = remnants(situation, member) and not situation.cluster.allow_data_loss
    wait = budget_wait(situation) if at_stake else None
    return wait and structs.replace(wait, changing=True)


def budget_wait(situation: Situation) -> Wait | None:
    """An eviction and our own delete can both succeed, unless the budget is known to be shut."""
    budget = situation.picture.budget
    if situation.cluster.max_unavailable is None:
        return None
    if budget and budget.disrupted_pods:
        evicted = [member for member in situation.members if member.name in budget.disrupted_pods]
        return Wait(
            reason="EvictionInProgress",
            message=f"Waiting for the eviction of {names(evicted) or 'a pod'} to run its course.",
            poll=PATIENT,
        )
    if (
        budget is None
        or not situation.budget_shut
        or budget.observed_generation < budget.metadata.generation
        or budget.disruptions_allowed
    ):
        return Wait(
            reason="ClosingBudget",
            message="Waiting for Kubernetes to stop granting evictions before a pod is stopped.",
        )
    return None
