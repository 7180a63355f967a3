"""What Kubernetes shows to be wrong beneath the pods. A wait for the servers does not tell it."""

from collections.abc import Iterator

from controller.plan.safety.effects import stores_on
from controller.plan.safety.losses import last_copies
from controller.plan.state.local_volumes import node_of
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation

_OOM_TOLD_FOR = 3600  # seconds; the server is most often back before anyone looks
_MOUNTED_WITHIN = 45  # seconds
_MOST = 4


def causes_of(situation: Situation) -> list[tuple[str, str]]:
    """Return each as an event's reason and a sentence."""
    return [cause for member in situation.members for cause in _causes(situation, member)][:_MOST]


def _causes(situation: Situation, member: Member) -> Iterator[tuple[str, str]]:
    pod, node, name = member.pod, member.node, member.name
    if pod is None:
        return
    if end := pod.out_of_memory:
        ago = situation.picture.now - end.finished_at.timestamp() if end.finished_at else 0
        if ago < _OOM_TOLD_FOR or not member.running:
            cause = "its node ran out of memory. Give it a memory request that fits its data"
            if pod.memory_limit:
                cause = "it reached its memory limit. Raise that, or make its namespaces smaller"
            yield "ServerOutOfMemory", f"The server of {name} was killed (OOMKilled), as {cause}."
    where = f"{name} is on the Kubernetes node {node.metadata.name}" if node else ""
    if node and node.unreachable:
        fix = "If that is gone for good, delete the Node object"
        yield "NodeDown", f"{where}, which is down (NotReady). {fix}."
    elif node and node.draining and not member.departing:
        yield "NodeCordoned", f"{where}, which is cordoned."
    elif local := _unmounted_local_claims(situation, member):
        message = f"The kubelet cannot set {name} up: `kubectl describe pod {name}` says why."
        if situation.agreement and not last_copies(situation, stores_on(situation, [name])):
            message += (
                " The others have all its records, so if that shows a disk to be lost, cordon the "
                f"node, and delete the claim {' or '.join(local)} and the pod."
            )
        yield "VolumeNotMounted", message
    for claim in member.claims.values():
        last = node_of(situation, claim) if pod.unschedulable else None
        if last and (last.draining or last.unreachable):
            was = f"The claim of {name} was last on the node {last.metadata.name}, which is"
            if last.unreachable:
                yield "NodeDown", f"{was} down. Bring it back, if the volume cannot move."
            else:
                yield "NodeCordoned", f"{was} cordoned. Uncordon it, if the volume cannot move."
            break
        if claim.terminating and member.running and not member.departing:
            message = (
                f"The claim {claim.metadata.name} is being deleted, and goes with its records as "
                f"soon as {name} stops. To keep them, set its volume's reclaim policy to Retain."
            )
            yield "ClaimBeingDeleted", message


def _unmounted_local_claims(situation: Situation, member: Member) -> list[str]:
    """Name the claims on the node's own disks, if the kubelet has long failed to set the pod up."""
    set_up = member.pod.condition("PodReadyToStartContainers") if member.pod else None
    if not set_up or set_up.status != "False" or member.departing:
        return []
    if situation.picture.now - set_up.since < _MOUNTED_WITHIN:
        return []
    volumes = situation.picture.volumes
    found = ((c.metadata.name, volumes.get(c.spec.volume_name)) for c in member.claims.values())
    return [name for name, volume in found if volume and volume.is_local]
