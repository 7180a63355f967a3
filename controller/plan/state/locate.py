"""Finds the store that a pod has for a namespace, or that its successor would have."""

import functools
import zlib
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from controller.database.config.tree import Namespace, namespaces_of
from controller.model.cluster import Storage
from controller.observed.objects import Claim
from controller.observed.pods import Container
from controller.plan.ledger.stores import DiesWith, Store, short_uid
from controller.plan.state.members import Member, template_settings
from controller.plan.state.picture import Picture


class _Mount(NamedTuple):
    path: str
    volume: str
    sub_path: str = ""


def stores_of(picture: Picture, member: Member) -> dict[str, Store]:
    """Return, by namespace, the stores of a member that has a pod."""
    reported = (Namespace(facts.name) for facts in member.namespaces)
    namespaces = {n.name: n for n in (*reported, *namespaces_of(member.next_settings))}
    found = {name: _present_store(picture, member, n) for name, n in namespaces.items()}
    if member.settings is None:  # its config is lost, but its claims and server have what they had
        for name, held in picture.ledger.custody.items():
            own = [s for s in held.stores if s.pod == member.name and exists(picture, s)]
            in_process = [s for s in own if s.dies_with == "process" and not member.next_settings]
            if known := [store for store in own if store.dies_with == "claims"] or in_process:
                found[name] = max(known)
    return found


def _present_store(picture: Picture, member: Member, namespace: Namespace) -> Store:
    """Return the store that the member's pod has now, by that pod's own mounts."""
    pod = member.pod
    assert pod is not None
    on_claims = on_disks(member, namespace)
    if on_claims and not namespace.cold_start_empty:
        return on_claims
    # Files in the pod outlive their server even with `cold-start-empty`, until the next one starts.
    # Where nothing tells what its config was, it may have such files.
    in_pod = (
        bool(namespace.files or namespace.devices or not member.next_settings) and not on_claims
    )
    dies_with: DiesWith = "pod" if in_pod or picture.cluster.edition.warm_restart else "process"
    return Store(member.name, dies_with, (short_uid(pod),), (str(pod.restarts),))


def on_disks(member: Member, namespace: Namespace) -> Store | None:
    """Return what the member's pod keeps on claims, whether or not a cold start would read it."""
    return _on_claims(member.name, namespace, _own_mounts(member), member.claims)


def ignored_disks(member: Member, name: str) -> Store | None:
    """Return the store on claims that a member's server overwrites, for `cold-start-empty`."""
    found = namespaces_of(member.settings or {}) if member.claims else ()
    return next((on_disks(member, n) for n in found if n.name == name and n.cold_start_empty), None)


def volume_of(member: Member, path: str) -> tuple[str, str]:
    """Return the volume on which the member's pod has a path, and the path below that mount."""
    mount, below = _innermost(PurePosixPath(path), _own_mounts(member))
    return mount.volume, str(below)


def _own_mounts(member: Member) -> tuple[_Mount, ...]:
    return _mounts_of(member.pod.server_spec if member.pod else None)


def _mounts_of(server: Container | None) -> tuple[_Mount, ...]:
    if server is None:
        return ()
    return (
        *(
            _Mount(m.mount_path, m.name, m.sub_path or m.sub_path_expr)
            for m in server.volume_mounts
        ),
        *(_Mount(device.device_path, device.name) for device in server.volume_devices),
    )


def next_store(member: Member, name: str, replaced: Collection[str] = ()) -> Store | None:
    """Return the store that a new pod would start from, or None if it would start empty.

    That pod has the manifest's mounts and settings, and new claims for the `replaced` volumes.
    """
    target = member.target
    namespace = next((n for n in target.namespaces if n.name == name), None) if target else None
    if target is None or namespace is None or namespace.cold_start_empty:
        return None
    kept = {v: c for v, c in member.claims.items() if v not in replaced and not c.terminating}
    return _on_claims(member.name, namespace, _wanted_mounts(target.rack.storage), kept)


def template_store(picture: Picture, member: Member, name: str) -> Store | None:
    """Return the store that a pod from today's template would start from, or None if from none."""
    found = namespaces_of(template_settings(picture, member.set_name))
    namespace = next((n for n in found if n.name == name and not n.cold_start_empty), None)
    if namespace is None or member.set is None:
        return None
    return _on_claims(member.name, namespace, _mounts_of(member.set.server_spec), member.claims)


def exists(picture: Picture, store: Store) -> bool:
    """Whether a server might still find records in this store."""
    pod = picture.pods.get(store.pod)
    if store.dies_with == "claims":
        # Kubernetes keeps a deleted claim for as long as its pod stays.
        in_use = pod is not None and bool(pod.spec.node_name) and not pod.terminating
        claims = claims_of(picture, store.pod)
        filled = (c for c in claims if not c.state and (in_use or not c.terminating))
        return any(short_uid(claim) in store.carriers for claim in filled)
    if pod is None or store.carriers != (short_uid(pod),):
        return False
    if store.dies_with == "process":
        return pod.running and store.places == (str(pod.restarts),)
    return pod.running or (pod.initialised and not pod.terminating)


def claims_of(picture: Picture, pod: str) -> list[Claim]:
    """Return the claims that are named after a pod, which need not exist."""
    alike = picture.claims_by_ordinal.get(pod.rpartition("-")[2], ())
    return [claim for claim in alike if claim.metadata.name.endswith(f"-{pod}")]


def _wanted_mounts(storage: Storage) -> list[_Mount]:
    return [
        _Mount(mount.path, volume.name, mount.sub_path or mount.sub_path_expr)
        for volume in storage.volumes
        if (mount := volume.server)
    ]


def _on_claims(
    pod: str, namespace: Namespace, mounts: Iterable[_Mount], claims: Mapping[str, Claim]
) -> Store | None:
    """Return None unless every file and device is on one of these claims."""
    paths = (*namespace.files, *namespace.devices)
    if not paths:
        return None
    located = _locate(paths, tuple(mounts))
    if any(volume not in claims for volume, _ in located):
        return None
    parts = sorted((short_uid(claims[volume]), place) for volume, place in located)
    carriers, places = zip(*parts, strict=True)
    return Store(pod, "claims", carriers, places)


@functools.lru_cache(maxsize=256)
def _locate(paths: tuple[str, ...], mounts: tuple[_Mount, ...]) -> list[tuple[str, str]]:
    """Give each path's innermost volume, if it is on one, and a digest of its place in that."""
    found = (_innermost(PurePosixPath(path), mounts) for path in paths)
    return [
        (mount.volume, f"{zlib.crc32(bytes(mount.sub_path / below)):x}") for mount, below in found
    ]


def _innermost(path: PurePosixPath, mounts: Iterable[_Mount]) -> tuple[_Mount, PurePosixPath]:
    by_path = {PurePosixPath(mount.path): mount for mount in mounts}
    root = next((each for each in (path, *path.parents) if each in by_path), None)
    return by_path[root] if root else _Mount("", ""), path.relative_to(root or path)
