"""What an unready sidecar holds up: only a rollout that may have broken it."""

from collections.abc import Iterable, Iterator, Sequence

from controller.observed.pods import Pod
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.steps import PATIENT, Wait


def broken_by_rollout(situation: Situation, awaiting: Sequence[Member]) -> Wait | None:
    """Stop a rollout whose pods have an unready sidecar, unless it was unready before as well.

    `awaiting` are the pods that the rollout has yet to replace. It has made the others, if their
    servers started later.
    """
    pods = {member.name: member.pod for member in awaiting if member.pod and member.running}
    if situation.cluster.ignore_sidecar_failure or not pods:
        return None
    began = min(pod.server_started for pod in pods.values())
    everywhere = set.intersection(*(set(pod.unready_sidecars) for pod in pods.values()))

    def unready_before(member: Member) -> set[str]:
        last = situation.ledger.restarts.get(member.name)
        return everywhere.union(last.unready if last else ())

    return sidecar_wait(
        member
        for member in situation.running
        if member.current and member.name not in pods
        if member.pod and member.pod.server_started >= began
        if not unready_before(member).issuperset(member.pod.unready_sidecars)
    )


def sidecar_wait(members: Iterable[Member]) -> Wait | None:
    """Name the first of these pods that has an unready sidecar."""
    for member in members:
        if member.pod and member.pod.unready_sidecars:
            return Wait(
                reason="SidecarNotReady",
                message=f"Waiting for {', '.join(_unready(member.pod))} in {member.name} to be "
                f"ready. If that lasts, see `kubectl describe pod {member.name}`, and correct it.",
                poll=PATIENT,
            )
    return None


def _unready(pod: Pod) -> Iterator[str]:
    """Name each unready sidecar. One whose image cannot be pulled has no log to say so."""
    for status in (*pod.status.init_container_statuses, *pod.status.container_statuses):
        if status.name in pod.unready_sidecars:
            reason = status.state.waiting.reason if status.state.waiting else ""
            yield (
                f"{status.name} (its image cannot be pulled)" if "Image" in reason else status.name
            )
