"""The cause and the remedy, where the guard holds an act that may take a last copy."""

from collections.abc import Collection

from controller.observed.pods import MENDED_AT
from controller.plan import steps
from controller.plan.holds.only_copy import SECOND_COPY, only_copy_in_words
from controller.plan.ledger.stores import Stores
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation, names


def loss_by(
    situation: Situation,
    act: steps.Risky,
    at_risk: Stores,
    *,
    for_good: bool,
    cut_off: Collection[str],
) -> tuple[str, str]:
    """Speak of the first pod at risk. `cut_off` names those that an edit keeps from the rest."""
    name = " and ".join(sorted(at_risk))
    pod = min(store for stores in at_risk.values() for store in stores).pod
    member = next((m for m in situation.members if m.name == pod), None)
    cause = f"{pod} has the only copy of its records in namespace {name}"
    if isinstance(act, steps.SetRoster):
        remedy = "Leave its node on the roster" if member and member.running else _recall(member)
    elif isinstance(act, steps.Hibernate):
        cause = (
            f"hibernating loses the records of namespace {name}, which do not outlive their pods"
        )
        remedy = "Set spec.hibernated to false, move the namespace to persistent volumes first"
    elif member and member.joined and pod in cut_off:
        cause = f"an edit has cut {pod} off from the others, and it may have taken writes in "
        cause += f"namespace {name} that they lack"
        remedy = "Copy those records out of it first"
    elif member and member.running and for_good:
        remedy = "Revert the edit, give the namespace a second copy first"
    elif member and member.pod and member.running:
        cause, remedy = only_copy_in_words([member], name), f"Give {SECOND_COPY}"
        if situation.away and all(situation.ledger.factors[each] > 1 for each in at_risk):
            remedy = f"Revert the edit, bring {names(situation.away)} back first"
        if member.pod.may_miss_mend:
            cause += ". Its server started just as its config was corrected, and may have the old"
            remedy = f"If its log shows the new one, remove the pod's annotation {MENDED_AT}. "
            remedy += f"Otherwise give {SECOND_COPY}"
    elif for_good:
        cause = f"{pod} is to be removed, but the running nodes may not have all the records, so "
        cause += f"it may hold the only copy of some in namespace {name}"
        remedy = _recall(member)
    else:
        cause = f"the server of {pod} has stopped, and its pod may hold the only copy of records "
        cause += f"in namespace {name}"
        remedy = "Wait for it to start again, revert the edit"
    return cause, remedy


def _recall(member: Member | None) -> str:
    """Say how to bring a pod back. A retired StatefulSet keeps its template, however broken."""
    retired = member is not None and member.target is None
    return "Restore its rack, so that it is repaired" if retired else "Bring it back first"
