"""Whether an edit may go ahead. One that may not reaches no template and no ConfigMap."""

from collections.abc import Mapping

from controller.database.config.tree import namespaces_of
from controller.plan.ledger.entries import Consent
from controller.plan.rollout.needs import Need, NeedsRestart
from controller.plan.rollout.refusals import refusals
from controller.plan.rollout.resize import memory_hold
from controller.plan.rollout.restart import restart_of
from controller.plan.safety.consent import consent_to
from controller.plan.safety.whole_edit import objection_to_edit
from controller.plan.state.situation import Situation
from controller.plan.steps import Wait
from controller.plan.volumes.expansion import expansion_wait


def judge_edit(situation: Situation, needs: Mapping[str, Need]) -> Wait | Consent | None:
    """Return why the edit stands still, or else the consent that it goes ahead under, if any."""
    if refused := next(refusals(situation), None) or memory_hold(situation):
        return refused
    edited = {
        n: need for n, need in needs.items() if isinstance(need, NeedsRestart) and need.edited
    }
    batches = (
        [m for m in situation.running if m.name in edited and edited[m.name].warm == warm]
        for warm in (False, True)
    )
    restarts = [restart_of(batch, edited) for batch in batches if batch]
    verdict = consent_to(situation, objection_to_edit(situation, restarts))
    return verdict if isinstance(verdict, Wait) else _files_outgrow_claims(situation) or verdict


def _files_outgrow_claims(situation: Situation) -> Wait | None:
    """Wait for larger claims, as a server fails once a `filesize` beyond its volume fills up."""
    for member in situation.members:
        target, settings = member.target, member.settings
        if target and settings and settings is not target.settings:
            sizes = {n.name: n.file_size * len(n.files) for n in namespaces_of(settings)}
            if any(n.file_size * len(n.files) > sizes.get(n.name, 0) for n in target.namespaces):
                return expansion_wait(situation, storage_only=True)
    return None
