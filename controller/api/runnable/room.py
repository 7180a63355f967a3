"""What the config lets the server take must fit on its volumes and in its memory limit."""

from collections.abc import Iterator
from typing import NamedTuple

from controller.api.runnable.server import CONTAINER_PATH, Server, source_of
from controller.database.config.tree import Config, Namespace, namespaces_of, section_of
from controller.model.cluster import Volume
from controller.model.edition import IDLE_SERVER
from controller.model.quantity import bytes_text, parse_quantity

_LEFT_BY_A_FILE_SYSTEM = 0.98  # of its volume, after the journal and the inode tables
_LEAST_CORES = 0.05
_PARTITIONS = 4096
_SPRIG_BYTES = 5
_DEFAULT_SPRIGS = 256  # which an idle server's memory includes
_CACHES = ("max-write-cache", "post-write-cache")  # each is for one file or device
_RESOURCES = f"{CONTAINER_PATH}.resources"


class _Use(NamedTuple):
    field: str
    path: str
    size: int


def check_room(server: Server) -> None:
    by_volume: dict[str, list[_Use]] = {}
    for use in _uses(server):
        holder = server.holder(use.path)
        by_volume.setdefault(holder.name if holder else "", []).append(use)

    on_node, in_memory = _total(by_volume.get("", [])), 0
    for volume in server.rack.storage.volumes:
        if uses := by_volume.get(volume.name):
            _check_volume(server, volume, uses)
            if (scratch := source_of(volume, "emptyDir")) is None:
                continue
            if scratch.get("medium") == "Memory":
                in_memory += _total(uses)
            else:
                on_node += _total(uses)
    if not server.report.intact(_RESOURCES):
        return
    resources = server.rack.pod.server.resources or {}
    limits = resources.get("limits", {})
    if 0 < parse_quantity(limits.get("ephemeral-storage", 0)) < on_node:
        server.report.warn(
            f"{_RESOURCES}.limits.ephemeral-storage",
            f"is below the {bytes_text(on_node)} of files that are on no persistent volume, so the "
            "pod is evicted as they grow; raise it, or mount a persistentVolume over them",
        )
    if 0 < parse_quantity(limits.get("cpu", 0)) < _LEAST_CORES:
        server.report.warn(
            f"{_RESOURCES}.limits.cpu",
            f"{limits['cpu']} throttles the server until it may miss heartbeats, and drop out of "
            "its cluster; raise it to at least 500m",
        )
    needed = in_memory + sum(_memory_of(server, *each) for each in _namespaces(server))
    if "memory" in limits:
        _check_memory_limit(server, limits["memory"], needed)
    elif (
        2**20 <= parse_quantity(request := resources.get("requests", {}).get("memory", 0)) < needed
    ):
        server.report.warn(
            f"{_RESOURCES}.requests.memory",
            f"{request} is below the {bytes_text(needed)} that the namespaces may keep in memory, "
            "so the pod is among the first to be evicted from a full node; raise it",
        )


def _namespaces(server: Server) -> Iterator[tuple[Config, Namespace]]:
    return zip(server.config["namespaces"], namespaces_of(server.config), strict=True)


def _uses(server: Server) -> Iterator[_Use]:
    for index, (entry, namespace) in enumerate(_namespaces(server)):
        where = server.namespace_path(index)
        for file in namespace.files:
            yield _Use(f"{where}.storage-engine.files", file, namespace.file_size)
        for key in ("index-type", "sindex-type"):
            settings = section_of(entry, key)
            mounts = settings.get("mounts", ())
            for mount in mounts:
                yield _Use(f"{where}.{key}", mount, settings.get("mounts-budget", 0) // len(mounts))


def _total(uses: list[_Use]) -> int:
    return sum(use.size for use in uses)


def _check_volume(server: Server, volume: Volume, uses: list[_Use]) -> None:
    total, first = _total(uses), uses[0]
    others = f" and {len(uses) - 1} more" if len(uses) > 1 else ""
    growth = f"{first.path}{others} may grow to {bytes_text(total)}"
    limit = (source_of(volume, "emptyDir") or {}).get("sizeLimit", 0)
    if 0 < parse_quantity(limit) < total:
        server.report.warn(
            first.field,
            f"{growth}, more than the sizeLimit of {limit} of volume {volume.name!r}, so the pod "
            "is evicted; raise that",
        )
    claim = volume.claim
    if claim and not claim.block and total > claim.size_bytes * _LEFT_BY_A_FILE_SYSTEM:
        less = "" if total > claim.size_bytes else "a file system leaves of "
        server.report.warn(
            first.field,
            f"{growth}, more than {less}the {claim.size} of volume {volume.name!r}, and the server "
            "stops when that is full; make them smaller, or raise the volume's size",
        )


def _check_memory_limit(server: Server, limit: str | int, needed: int) -> None:
    """The server takes its memory as records arrive, and by default knows nothing of a limit."""
    allowed, path = parse_quantity(limit), f"{_RESOURCES}.limits.memory"
    if allowed < 2**20:
        return  # there is none, or its unit has been doubted already
    if allowed < IDLE_SERVER:
        server.report.warn(
            path,
            f"{limit} is less than a server takes with no records, so it may be killed as it "
            f"starts; raise it to at least {bytes_text(needed + 2 * IDLE_SERVER)}",
        )
    elif allowed < needed + IDLE_SERVER:
        tracked = server.service.get("cgroup-mem-tracking")
        server.report.warn(
            path,
            f"{limit} leaves the server no room beside the {bytes_text(needed)} that its "
            f"namespaces may keep in memory, so it {'stops writes' if tracked else 'is killed'} as "
            "the data grows; raise the limit, or make the namespaces smaller",
        )


def _memory_of(server: Server, entry: Config, namespace: Namespace) -> int:
    """Add up what the settings let one node's namespace take. An unbounded index is left out."""
    engine, size = section_of(entry, "storage-engine"), server.cluster.size
    sprigs = entry.get("partition-tree-sprigs", _DEFAULT_SPRIGS) - _DEFAULT_SPRIGS
    partitions = _PARTITIONS * min(namespace.replication_factor, size) // size
    total: int = entry.get("indexes-memory-budget", 0) + partitions * sprigs * _SPRIG_BYTES
    if engine.get("type") != "memory":
        stores = len(engine.get("files", engine.get("devices", ())))
        return total + stores * sum(int(engine.get(cache, 0)) for cache in _CACHES)
    # Data in memory is as large as the storage that backs it, if any does.
    holders = map(server.holder, namespace.devices)
    devices = sum(holder.claim.size_bytes for holder in holders if holder and holder.claim)
    return total + namespace.data_size + namespace.file_size * len(namespace.files) + devices
