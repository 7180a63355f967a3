"""How a hold offers the annotation that accepts a loss."""

from controller.model.annotations import ALLOW_DATA_LOSS
from controller.plan.holds.objection import Objection
from controller.plan.state.situation import Situation
from controller.plan.steps import Wait


def hold_for(situation: Situation, objection: Objection) -> Wait:
    """Return the hold for an objection, which offers the annotation if that can answer it."""
    return objection.hold(how_to_accept(situation) if objection.stakes else "")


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
