"""An objection to an act or an edit, and the hold that status shows for it."""

from collections.abc import Sequence

from msgspec import Struct, structs

from controller.model.annotations import ALLOW_DATA_LOSS
from controller.plan.state.situation import Situation
from controller.plan.steps import PATIENT, Wait

_CAUSES_NAMED = 8


class Objection(Struct, frozen=True):
    """Why an act or an edit must not go ahead, in the words that status shows."""

    cause: str
    remedy: str
    reason: str = "DataLossHeld"
    # What the user would accept, such as `namespace/pod`. With none, it cannot be accepted.
    stakes: frozenset[str] = frozenset()
    of_edit: bool = False  # the manifest must cost this, with no failure and in any order

    def hold(self, situation: Situation) -> Wait:
        way_out = f", or {how_to_accept(situation)}" if self.stakes else ""
        message = f"Held: {self.cause}. {self.remedy}{way_out}."
        return Wait(reason=self.reason, message=message, poll=PATIENT, held=True)


def as_one(objections: Sequence[Objection]) -> Objection | None:
    """Join objections, so that one annotation answers all, and status names each namespace."""
    causes: dict[frozenset[str], str] = {}  # one for each namespace
    for objection in objections:
        subjects = frozenset(stake.partition("/")[0] for stake in objection.stakes)
        causes.setdefault(subjects, objection.cause)
    if not causes:
        return None
    rest = [f"{len(causes) - _CAUSES_NAMED} more losses"] * (len(causes) > _CAUSES_NAMED)
    return structs.replace(
        objections[0],
        cause="; and ".join([*causes.values()][:_CAUSES_NAMED] + rest),
        stakes=frozenset(stake for objection in objections for stake in objection.stakes),
        of_edit=all(objection.of_edit for objection in objections),
    )


def how_to_accept(situation: Situation) -> str:
    """Tell the user how to accept a loss, as the end of a sentence."""
    consent = situation.consent
    if not situation.cluster.allow_data_loss or (consent and consent.state == "unused"):
        return f'go ahead with the annotation {ALLOW_DATA_LOSS}: "true"'
    flaw = "came before this loss" if consent and consent.state == "early" else "is spent"
    return (
        f"go ahead by removing the annotation {ALLOW_DATA_LOSS}, which {flaw}, and setting it "
        "again once this message asks for it"
    )
