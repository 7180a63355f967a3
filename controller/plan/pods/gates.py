"""The readiness gate: open once the node has joined and migrated, until that server restarts."""

from collections.abc import Iterator

from controller.observed.pods import Pod
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.steps import SetGate
from controller.resources.contract import READINESS_GATE


def gate_is_open(pod: Pod) -> bool:
    """For the server that runs now. The condition's message names the one it was opened for."""
    condition, inheritance = pod.condition(READINESS_GATE), pod.metadata.annotations.inheritance
    as_taken_over = inheritance is not None and inheritance.restarts == pod.restarts
    return (
        condition is not None
        and condition.status == "True"
        and (as_taken_over or condition.message == _opened_for(pod))
    )


def gate_chores(situation: Situation) -> Iterator[SetGate]:
    for member in situation.members:
        pod = member.pod
        if pod is None or not pod.gated or pod.terminating or gate_is_open(pod):
            continue
        if _has_caught_up(situation, member):
            yield SetGate(pod=member.ref, open=True, message=_opened_for(pod))
        elif pod.is_true(READINESS_GATE):
            message = "The server has restarted, and must join and migrate again."
            yield SetGate(pod=member.ref, open=False, message=message)


def gates_pending(situation: Situation) -> bool:
    return any(m.pod and m.pod.gated and not gate_is_open(m.pod) for m in situation.running)


def _opened_for(pod: Pod) -> str:
    run = pod.server.restart_count + 1 if pod.server else 1
    return f"The node has joined the others and finished migrating (run {run} of its server)."


def _has_caught_up(situation: Situation, member: Member) -> bool:
    """With all that have joined, which must be most that run: alone, any node is stable."""
    if member.facts is None or not member.facts.stable_key:
        return False
    joined = [other.facts for other in situation.running if other.facts and other.joined]
    absent = [
        other
        for other in situation.running
        if not other.joined and not (other.node and other.node.unreachable)
    ]
    key = member.facts.stable_key
    together = all(f.stable_key == key and f.cluster_size == len(joined) for f in joined)
    return together and len(joined) > len(absent)
