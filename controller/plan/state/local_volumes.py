"""The Kubernetes node that a local claim ties its pod to, and whether the pod can stay on it."""

from controller.observed.objects import Claim, Node
from controller.plan.state.claim_notes import DRAINED, node_name_of
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.resources.claims import volume_holding


def local_claims(member: Member) -> dict[str, Claim]:
    """Return, by volume, the claims that the manifest calls local, and so lets us replace."""
    classes = member.target.rack.storage.local_classes if member.target else ()
    return {v: c for v, c in member.claims.items() if c.spec.storage_class_name in classes}


def is_tied_to_node(situation: Situation, member: Member) -> bool:
    """Whether a volume that we may not replace is on the pod's node. An unknown one may be."""
    listed = local_claims(member)
    if listed and member.target and not member.target.rack.storage.delete_local_on_restart:
        return True
    names = (claim.spec.volume_name for v, claim in member.claims.items() if v not in listed)
    volumes = (situation.picture.volumes.get(name) for name in names if name)
    return any(volume is None or volume.is_local for volume in volumes)


def node_of(situation: Situation, claim: Claim) -> Node | None:
    return (situation.picture.nodes or {}).get(node_name_of(claim))


def is_driven_off(member: Member, node: Node) -> bool:
    """The node is being drained, and the scheduler would not put the pod back on it."""
    tolerations = member.target.rack.pod.tolerations if member.target else ()
    return any(not taint.tolerated_by(tolerations) for taint in node.drain_taints)


def is_blocked(situation: Situation, name: str, node: Node | None) -> bool:
    hostname = node.metadata.labels.get("kubernetes.io/hostname", name) if node else name
    return bool(name) and hostname in situation.cluster.blocked_nodes


def stranded_volumes(situation: Situation, member: Member) -> tuple[str, ...]:
    """The volumes whose local claims sit on a node that the pod is to leave."""
    assert member.target is not None
    rotates = member.target.rack.storage.delete_local_on_restart
    stranded = []
    for volume, claim in local_claims(member).items():
        notes, node = claim.metadata.annotations, node_of(situation, claim)
        # An autoscaler deletes a drained node long before the other pods have settled.
        drained = is_driven_off(member, node) if node else DRAINED in notes
        if is_blocked(situation, node_name_of(claim), node) or (rotates and drained):
            stranded.append(volume)
    return tuple(stranded)


def must_leave_node(situation: Situation, member: Member) -> bool:
    """Whether only we can move its pod off a node that is blocked or drained."""
    if member.pod is None or member.target is None:
        return False
    blocked = is_blocked(situation, member.pod.spec.node_name, member.node)
    return blocked or bool(stranded_volumes(situation, member))


def vanished_volumes(situation: Situation, member: Member) -> tuple[str, ...]:
    """The volumes whose local claims are on a Kubernetes node that no longer exists."""
    nodes = situation.picture.nodes
    return tuple(
        volume
        for volume, claim in local_claims(member).items()
        if nodes is not None and (node := node_name_of(claim)) and node not in nodes
    )


def has_records_on_host(member: Member) -> bool:
    """Whether the manifest puts one of its files on a hostPath, which no claim stands for."""
    if member.target is None:
        return False
    paths = (path for n in member.target.namespaces for path in (*n.files, *n.devices))
    volumes = (volume_holding(member.target.rack.storage, path) for path in paths)
    return any(volume and "hostPath" in (volume.source or {}) for volume in volumes)
