"""Which servers may have taken writes that have no second copy, whether or not we saw it."""

from controller.database.config import min_cluster_size_of
from controller.plan.members import Member
from controller.plan.remnants import run_name
from controller.plan.situation import Situation


def track_runs(situation: Situation) -> tuple[str, ...]:
    """The ledger's `runs`. None are kept if no server could work alone."""
    if not any(map(_could_work_alone, situation.running)):
        return ()
    known = situation.ledger.runs
    return tuple(run_name(m) for m in situation.running if m.joined or run_name(m) in known)


def serving_alone(situation: Situation) -> set[str]:
    """The rest were away, cut off from it or quiesced at some time since the last look."""
    if situation.ledger.copies < 2:
        return set()
    unable = {member.name for member in situation.members if not _could_work_alone(member)}
    return (_outlasted_the_rest(situation) - unable) | {
        member.name
        for member in situation.running
        if member.joined
        if any(n.effective_replication_factor == 1 and not n.quiesced for n in member.namespaces)
    }


def _outlasted_the_rest(situation: Situation) -> set[str]:
    """A server may stop before a reply shows it alone, or while the operator is down too."""
    ledger, running = situation.ledger, situation.running
    throughout = [member for member in running if run_name(member) in ledger.runs]
    if ledger.runs and not throughout:
        return set(ledger.holders)  # all have stopped, and any may have been the last
    return {servers[0].name for servers in (running, throughout) if len(servers) == 1}


def _could_work_alone(member: Member) -> bool:
    return min_cluster_size_of(member.settings or {}) < 2
