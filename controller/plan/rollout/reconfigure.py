"""Config changes that a running node can take, one node at a time."""

from collections.abc import Mapping

from controller.plan.rollout.needs import Need, NeedsLiveChange, NeedsRestart, live_change_of
from controller.plan.rollout.templates import template_wait
from controller.plan.rollout.timing import is_open
from controller.plan.state.situation import Situation
from controller.plan.steps import Decision, Reconfigure


def reconfigure(situation: Situation, needs: Mapping[str, Need]) -> Decision | None:
    """It stops nothing, so it need not wait for a settled cluster."""
    restarts_wait = not is_open(situation.cluster, situation.picture.now)
    for member in situation.running:
        need = needs.get(member.name)
        if restarts_wait and isinstance(need, NeedsRestart):
            need = live_change_of(situation, member)
        if isinstance(need, NeedsLiveChange) and member.facts and member.target:
            step = Reconfigure(
                pod=member.ref, config_hash=member.target.config_hash, changes=need.changes
            )
            return Decision(outcome=template_wait(situation, [member]) or step)
    return None
