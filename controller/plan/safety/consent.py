"""The annotation with which a user accepts a loss. It answers one, and is then spent.

Set once status has named a loss, it answers the first that is met. Set before that, it answers only
what the edit itself must cost, and never a loss that a failure or the order of the steps brings
about. The next edit or a completed rollout spends it.
"""

from collections.abc import Sequence

from msgspec import Struct, structs

from controller.model.annotations import ALLOW_DATA_LOSS
from controller.plan.ledger.entries import Consent
from controller.plan.state.situation import Situation
from controller.plan.steps import PATIENT, Wait

_SPENT = Consent(state="used")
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


def consent_to(situation: Situation, objection: Objection) -> Consent | None:
    """Return the consent that overrules this objection, if the user has given it."""
    consent = _in_force(situation)
    if consent is None or not objection.stakes:
        return None
    if objection.stakes.issubset(consent.stakes):
        return consent
    if consent.state != "unused" and not (objection.of_edit and consent.state == "early"):
        return None
    stakes = tuple(sorted(objection.stakes.union(consent.stakes)))
    return structs.replace(consent, state="used", stakes=stakes, cause=objection.cause)


def track_consent(situation: Situation) -> Consent | None:
    """Note that the annotation has appeared or gone. A refused manifest shows neither.

    What was accepted is remembered for the generation, so that a second annotation adds to it.
    """
    cluster, ledger = situation.cluster, situation.ledger
    before = ledger.consent
    if situation.picture.refusal:
        return before
    earlier = before if before and before.generation == cluster.generation else None
    if not cluster.allow_data_loss:
        return structs.replace(earlier, state="removed") if earlier and earlier.stakes else None
    if before is not None and before.state != "removed":
        return before
    if situation.picture.sets and (ledger.format_1 or not ledger.factors):
        return _SPENT  # nothing says what it has answered already
    fresh = earlier or Consent(generation=cluster.generation)
    return structs.replace(fresh, state="unused" if situation.picture.loss_named else "early")


def after_rollout(situation: Situation) -> Consent | None:
    """Return what is left of the annotation once a rollout is complete."""
    return _SPENT if situation.cluster.allow_data_loss else None


def how_to_accept(situation: Situation) -> str:
    """Tell the user how to accept a loss, as the end of a sentence."""
    consent = _in_force(situation)
    if not situation.cluster.allow_data_loss or (consent and consent.state == "unused"):
        return f'go ahead with the annotation {ALLOW_DATA_LOSS}: "true"'
    flaw = "came before this loss" if consent and consent.state == "early" else "is spent"
    return (
        f"go ahead by removing the annotation {ALLOW_DATA_LOSS}, which {flaw}, and setting it "
        "again once this message asks for it"
    )


def _in_force(situation: Situation) -> Consent | None:
    cluster, consent = situation.cluster, situation.ledger.consent
    valid = cluster.allow_data_loss and consent and consent.generation == cluster.generation
    return consent if valid else None
