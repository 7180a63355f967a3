"""The annotation with which a user accepts one loss, which is recorded as namespaces and pods.

Set once status has named a loss, it answers the first that is met. Set before that, it answers only
what the edit itself must cost, and never a loss that a failure or the order of the steps brings
about. It covers later acts on the same pods, until the next edit or a completed rollout spends it.
"""

from msgspec import structs

from controller.model.annotations import ALLOW_DATA_LOSS
from controller.plan.holds.objection import Objection
from controller.plan.ledger.entries import Consent
from controller.plan.state.situation import Situation
from controller.plan.steps import Wait

_SPENT = Consent(state="used")


def consent_to(situation: Situation, objection: Objection | None) -> Consent | Wait | None:
    """Return the consent that overrules an objection, or its hold if the user has given none."""
    if objection is None:
        return None
    consent = _in_force(situation)
    if consent is None or not objection.stakes:
        return hold_for(situation, objection)
    if objection.stakes.issubset(consent.stakes):
        return consent
    if consent.state != "unused" and not (objection.of_edit and consent.state == "early"):
        return hold_for(situation, objection)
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


def hold_for(situation: Situation, objection: Objection) -> Wait:
    """Return the hold for an objection, which offers the annotation if that can answer it."""
    return objection.hold(how_to_accept(situation) if objection.stakes else "")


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
