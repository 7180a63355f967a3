"""Whether a namespace's records on one node survive that node's restart."""

from collections.abc import Collection

from controller.database.config import Namespace, namespaces_of
from controller.plan.contents import DEVICE, recorded_contents
from controller.plan.members import Member
from controller.plan.objects import Claim
from controller.plan.situation import Situation
from controller.resources.claims import volume_holding


def lost_with_pod(member: Member, namespace: Namespace, replaced: Collection[str] = ()) -> bool:
    """Whether a new pod with the same settings starts it empty. `replaced` names volumes."""
    paths = (*namespace.files, *namespace.devices)
    return not paths or not all(_kept(member, namespace, path, replaced) for path in paths)


def volatile_namespaces(member: Member) -> list[Namespace]:
    return [n for n in namespaces_of(member.next_settings) if lost_with_pod(member, n)]


def lost_by_restart(member: Member, name: str, replaced: Collection[str] = ()) -> bool:
    """The same for a new pod with the wanted settings, which may no longer read the old data."""
    before = _named(namespaces_of(member.settings or {}), name)
    if before is None or lost_with_pod(member, before, replaced):
        return True
    if member.target is None:
        return False
    after = _named(member.target.namespaces, name)
    if after is None:
        return True
    return not {*before.files, *before.devices} <= {*after.files, *after.devices}


def only_copies_lost(
    situation: Situation, member: Member, replaced: Collection[str] = ()
) -> list[str]:
    """The namespaces of which some records exist nowhere else, and go with this pod."""
    only = situation.only_copies(member)
    return [name for name in only if lost_by_restart(member, name, replaced)]


def local_claims(member: Member) -> dict[str, Claim]:
    """By volume. Such a claim ties its pod to one Kubernetes node."""
    classes = member.target.rack.storage.local_classes if member.target else ()
    return {v: c for v, c in member.claims.items() if c.spec.storage_class_name in classes}


def _kept(member: Member, namespace: Namespace, path: str, replaced: Collection[str]) -> bool:
    lasting = {v: c for v, c in member.claims.items() if v not in replaced and not c.terminating}
    if member.target is not None:
        volume = volume_holding(member.target.rack.storage, path)
        return volume is not None and volume.name in lasting
    # The manifest no longer says where a retired rack mounts its volumes, but its claims do.
    key = DEVICE if path in namespace.devices else path
    return any(key in recorded_contents(claim) for claim in lasting.values())


def _named(namespaces: tuple[Namespace, ...], name: str) -> Namespace | None:
    return next((namespace for namespace in namespaces if namespace.name == name), None)
