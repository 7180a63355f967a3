"""When a pod may be ready before it has its partitions, and when a stop must wait for one to be.

`resources.contract` describes the pod's side.
"""

from collections.abc import Iterator, Sequence

from controller.plan.state.members import Member
from controller.plan.state.situation import Situation, names
from controller.plan.steps import Allowance, PatchPod, UpdateScripts, Wait, ref_of
from controller.resources.config_map import script_files
from controller.resources.contract import READY_PERMIT, SIZE_FILE


def permit_chores(situation: Situation, allowed: Allowance | None) -> Iterator[PatchPod]:
    """Let new servers be ready once they have joined, if no eviction can follow from that.

    The budget is then shut, and opens only once they have their partitions. Were pods to wait for
    their migrations instead, no Service would have an endpoint for hours after a full restart.
    """
    settled = allowed is not None and allowed.pods > 0
    if not (situation.cluster.max_unavailable is None or situation.budget_shut or settled):
        return
    for member in situation.running:
        pod = member.pod
        if pod is None or pod.server is None or pod.server.ready or pod.terminating:
            continue
        # A node's reboot may set the count back, and two starts may share a second.
        permit = f"{pod.server.restart_count}-{int(pod.server_started)}"
        if pod.metadata.annotations.ready_permit != permit:
            yield PatchPod(pod=member.ref, annotations={READY_PERMIT: permit})


def script_chores(situation: Situation) -> Iterator[UpdateScripts]:
    """Give this release's scripts to pods whose ConfigMap follows no manifest just now.

    The budget opens while a manifest is paused, held or refused too, and is only as safe as the
    readiness probe. A larger size than there are pods only makes that wait for the operator.
    """
    size = len(situation.members)
    data = script_files(size, budgeted=situation.picture.budget is not None)
    for config_map in situation.picture.config_maps.values():
        enough = config_map.size.isdecimal() and int(config_map.size) >= size
        current = config_map.has_scripts and (enough or not data[SIZE_FILE])
        if not current and not config_map.metadata.deletion_timestamp:
            yield UpdateScripts(config_map=ref_of(config_map), data=data)


def endpoint_wait(situation: Situation, stopping: Sequence[Member]) -> Wait | None:
    """Keep the last ready pod until another is ready, so that Services keep an endpoint.

    Servers settle a moment before the kubelet notices. A pod that needs a restart or a working
    sidecar before it can be ready is not waited for.
    """
    leaving = {member.name for member in stopping}
    ready = {member.name for member in situation.running if member.pod and member.pod.ready}
    coming = [
        member
        for member in situation.running
        if member.name not in leaving and member.current
        if member.pod and not member.pod.unready_sidecars
    ]
    if not (coming and ready and ready <= leaving):
        return None
    message = f"Waiting for {names(coming)} to be ready, before the last ready pod is stopped."
    return Wait(reason="PodNotReady", message=message, poll=1)
