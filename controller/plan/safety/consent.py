"""The annotation with which a user accepts a loss. It answers one, and is then spent.

It is first used for the loss that status names, or for that of the edit that it came with. From
then on it covers only that loss, and only until the next edit. A completed rollout spends it too.
"""

from collections.abc import Sequence

from msgspec import Struct, structs

from controller.api.annotations import ALLOW_DATA_LOSS
from controller.plan.ledger.entries import Consent
from controller.plan.state.situation import Situation
from controller.plan.steps import PATIENT, Wait


class Objection(Struct, frozen=True):
    """Why an act or an edit must not go ahead, in the words that status shows."""

    cause: str
    remedy: str
    reason: str = "DataLossHeld"
    # What the user would accept, such as `namespace/pod`. With none, it cannot be accepted.
    stakes: frozenset[str] = frozenset()

    def hold(self, situation: Situation) -> Wait:
        way_out = f", or {how_to_accept(situation)}" if self.stakes else ""
        message = f"Held: {self.cause}. {self.remedy}{way_out}."
        return Wait(reason=self.reason, message=message, poll=PATIENT, held=True)


def as_one(objections: Sequence[Objection]) -> Objection | None:
    """Return the first objection with the stakes of all, so that one annotation answers them."""
    stakes = frozenset(stake for objection in objections for stake in objection.stakes)
    return structs.replace(objections[0], stakes=stakes) if objections else None


def consent_to(situation: Situation, objection: Objection) -> Consent | None:
    """Return the consent that overrules this objection, if the user has given it."""
    cluster, used = situation.cluster, situation.ledger.consent
    if not (cluster.allow_data_loss and objection.stakes):
        return None
    if used is None:
        stakes = tuple(sorted(objection.stakes))
        return Consent(generation=cluster.generation, stakes=stakes, cause=objection.cause)
    covered = used.generation == cluster.generation and objection.stakes.issubset(used.stakes)
    return used if covered else None


def track_consent(situation: Situation) -> Consent | None:
    """Forget a used annotation once it is removed. A refused manifest does not show that."""
    kept = situation.cluster.allow_data_loss or situation.picture.refusal
    return situation.ledger.consent if kept else None


def spent(situation: Situation) -> Consent | None:
    """Return what is left of the annotation once a rollout is complete: nothing."""
    return Consent() if situation.cluster.allow_data_loss else None


def how_to_accept(situation: Situation) -> str:
    if situation.ledger.consent is None:
        return f'go ahead with the annotation {ALLOW_DATA_LOSS}: "true"'
    return (
        f"go ahead by removing the annotation {ALLOW_DATA_LOSS}, which is spent, and setting it "
        "again once this message has changed"
    )
