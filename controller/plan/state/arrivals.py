"""The pods' way into one cluster, and the times on it that only the ledger has."""

from controller.database.client.facts import Silence
from controller.plan.state.members import Member
from controller.plan.state.situation import JOIN_GRACE_SECONDS, Situation

RETURN_SECONDS = 120  # time enough to attach a volume and pull an image


def is_returning(situation: Situation, member: Member) -> bool:
    """Whether its pod is being replaced, and that has not taken so long that it may never end."""
    now, pod = situation.picture.now, member.pod
    if pod is None:
        return now - situation.ledger.absent.get(member.name, now) <= RETURN_SECONDS
    if member.departing:
        return not (member.node and member.node.unreachable)
    return not (member.running or member.stuck) and now - pod.created <= RETURN_SECONDS


def track_absent(situation: Situation) -> dict[str, int]:
    """Return since when each missing pod has been missing."""
    since, now = situation.ledger.absent, int(situation.picture.now)
    return {m.name: since.get(m.name, now) for m in situation.members if m.pod is None}


def track_loaded(situation: Situation) -> dict[str, int]:
    """Return when each server that was slow to load first answered, or 0 if it has yet to.

    Its time to join counts from then, as a cold start can take hours. A quick one costs no write.
    """
    before, now, found = situation.ledger.loaded, situation.picture.now, {}
    for member in () if situation.formed else situation.running:
        slow = now - situation.up_since(member) > JOIN_GRACE_SECONDS / 2
        if before and member.run in before:
            found[member.run] = before[member.run] or (int(now) if member.facts else 0)
        elif slow and isinstance(member.reply, Silence):
            found[member.run] = 0
    return found


def track_split(situation: Situation) -> int | None:
    """Return since when the servers have been apart, though all have had their time to join."""
    voters, since = situation.voters, situation.ledger.split
    if situation.formed or not voters or any(map(situation.just_started, voters)):
        return None
    if any(isinstance(member.reply, Silence) for member in voters):
        return None
    asked = all(member.facts for member in voters)
    return int(situation.picture.now) if since is None and asked else since
