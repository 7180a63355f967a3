"""Enterprise's `migrate-fill-delay`, which keeps the rest from copying an absent node's share.

It is in force while a pod is on its way back, and lifted when the operator waits for just those
copies. Where the user has set none, the operator sets its own for the length of a restart.
"""

from collections.abc import Iterator, Sequence

from controller.database.config.tree import fill_delay_of, section_of
from controller.plan.servers.quiescing import may_quiesce
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.steps import SetFillDelay, Wait

# About an hour. The odd number tells it from one that was set by hand, with no record kept.
OWN_DELAY = 3607
_GRACE_SECONDS = 30


def fill_delays(situation: Situation, returning: Sequence[Member] = ()) -> Iterator[SetFillDelay]:
    """Give each node the delay that is due. The `returning` stop next, and keep their data."""
    settled, absence = situation.agreement is not None, _awaits_return(situation)
    # A quiesced node that has partitions to send must not be kept from it.
    spared = bool(returning) and (
        settled
        or (
            any(member.name in situation.ledger.quiesced for member in returning)
            and not any(member.facts and member.facts.migrations for member in returning)
        )
    )
    lifted = not (spared or absence) and _only_fills_remain(situation)
    under_way = any(m.facts and m.facts.migrate_fill_delay == OWN_DELAY for m in situation.running)
    restarting = (spared and may_quiesce(situation)) or (under_way and (absence or not settled))
    for member in situation.running:
        if member.facts is None or member.facts.lacks_users:
            continue  # it takes no order
        settings, present = member.next_settings, member.facts.migrate_fill_delay
        if "migrate-fill-delay" in section_of(settings, "service"):
            wanted = fill_delay_of(settings)
        elif present in (0, OWN_DELAY) or member.settings is None:
            wanted = OWN_DELAY if restarting else 0
        else:
            continue  # it was set by hand
        if present != (seconds := 0 if lifted else wanted):
            yield SetFillDelay(pod=member.name, seconds=seconds)


def fill_delay_wait(situation: Situation, returning: Sequence[Member]) -> Wait | None:
    """Wait until the delay is in force, as the copying starts with the quiesce or the stop."""
    if may_quiesce(situation) and any(chore.seconds for chore in fill_delays(situation, returning)):
        message = "Waiting for the nodes to take a migrate-fill-delay, before one is restarted."
        return Wait(reason="Observing", message=message)
    return None


def _awaits_return(situation: Situation) -> bool:
    return any(_is_on_its_way(situation, m) for m in situation.members if not m.surplus)


def _is_on_its_way(situation: Situation, member: Member) -> bool:
    """A restart may look like a failure: the kubelet backs off, or no node is free just yet."""
    pod, now = member.pod, situation.picture.now
    if pod is None or pod.told_to_restart:
        return True
    if member.stuck:
        last = situation.ledger.restarts.get(member.name)
        return last is not None and now - last.at < _GRACE_SECONDS
    # A new server may be a cluster of its own before it joins the real one.
    apart = not situation.formed and all(
        map(situation.just_started, _cluster_of(situation, member))
    )
    return member.departing or not (member.joined or situation.stays_out(member)) or apart


def _cluster_of(situation: Situation, member: Member) -> Iterator[Member]:
    key = member.facts and member.facts.cluster_key
    return (m for m in situation.running if m.facts and m.facts.cluster_key == key)


def _only_fills_remain(situation: Situation) -> bool:
    """Whether migrations are due, and all of the kind that a delay holds back."""
    balanced = [m.facts for m in situation.running if m.facts and m.facts.migrate_allowed]
    return any(facts.migrations for facts in balanced) and not any(
        namespace.lead_migrations for facts in balanced for namespace in facts.namespaces
    )
