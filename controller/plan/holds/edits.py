"""The cause and the remedy, where a whole edit or the return of a pod is held."""

from collections.abc import Sequence

from controller.observed.objects import Claim
from controller.plan.holds.only_copy import SECOND_COPY, only_copy_in_words
from controller.plan.ledger.stores import Stores
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation, names

_CLAIMS_NAMED = 8


def loss_on_servers(
    situation: Situation, members: Sequence[Member], name: str, *, dropped: bool
) -> tuple[str, str]:
    """Name all the running pods whose records would go, as one consent covers them all."""
    having = f"{names(members)} {'has' if len(members) == 1 else 'have'} records in it"
    if silent := [member for member in members if member.facts is None]:
        having = f"{silent[0].name}, which does not answer, may have records in it"
    if dropped:
        cause = f"the edit drops namespace {name}, and {having}"
        return cause, "Restore the namespace, truncate it first"
    causes, undo = [], "Revert the edit"
    remedy = "raise replication-factor first"
    if removed := [member for member in members if member.surplus]:
        cause = f"removing {names(removed)} loses records, as namespace {name} has "
        causes.append(f"{cause}replication-factor 1 and {having}")
    if restarted := [member for member in members if not member.surplus]:
        causes.append(only_copy_in_words(restarted, name))
        undo += " or remove spec.operations" if situation.ledger.operation else ""
        remedy = f"give {SECOND_COPY}"
    return "; and ".join(causes), f"{undo}, {remedy}"


def claims_left_out(claims: Sequence[str]) -> tuple[str, str]:
    rest = f" and {len(claims) - _CLAIMS_NAMED} more" if len(claims) > _CLAIMS_NAMED else ""
    return (
        "an earlier cluster of this name left its data on claims that no pod would mount: "
        f"{', '.join(claims[:_CLAIMS_NAMED])}{rest}",
        "Restore its size, racks, revision and volume names, delete those claims",
    )


def hidden_in_absence(at_risk: Stores) -> tuple[str, str]:
    name = min(at_risk)
    return (
        f"the edit drops namespace {name}, moves its files or sets cold-start-empty, and the "
        f"volume of {min(at_risk[name]).pod} may have the only copy of some of its records",
        "Revert the edit",
    )


def unread_on_return(at_risk: Stores) -> tuple[str, str]:
    name = min(at_risk)
    return (
        f"the volume of {min(at_risk[name]).pod} may have the only copy of some records in "
        f"namespace {name}, and a new pod would not read them",
        "Give the namespace the files and mounts that it had, without cold-start-empty",
    )


def wiped_for_another(claim: Claim, name: str, taker: str) -> tuple[str, str]:
    return (
        f"the claim {claim.metadata.name} has records of namespace {name}, and would be wiped "
        f"for {taker}",
        "Correct the namespace's name, use another file or claim",
    )


def cut_short(claim: Claim, name: str, size: int) -> tuple[str, str]:
    return (
        f"the files of namespace {name} on the claim {claim.metadata.name} would shrink, and lose "
        "the records past their new end",
        f"Set its filesize to at least {size}",
    )


def unread_in_new_cluster(claim: Claim, name: str, pod: str) -> tuple[str, str]:
    return (
        f"an earlier cluster of this name left records of namespace {name} on the "
        f"claim {claim.metadata.name}, and {pod} would not read them",
        "Give the namespace the files, mounts and cold-start-empty that it had",
    )
