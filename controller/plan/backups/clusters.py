"""Whether a run may use the cluster that it names, and may start on it now."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, structs

from controller.api.parse import backup_namespaces
from controller.api.size import dig
from controller.database.config.tree import factors_of
from controller.model.annotations import BACKUP_NAMESPACES
from controller.model.backup import Means
from controller.model.cluster import Cluster, Json
from controller.model.orders import Connection, RestoreOptions, Settings
from controller.resources.client_access import TO_READ, TO_RESTORE, NoAccess, access_to

# Any other change of a cluster goes before a new run, or a busy schedule could put it off for ever.
_IDLE_REASONS = ("ScaleDownDelayed", "SidecarNotReady", "OutsideMaintenanceWindow")


class Obstacle(Struct, frozen=True):
    reason: str
    message: str
    phase: str = "Pending"


class Named(Struct, frozen=True):
    """An AerospikeCluster as stored, and as it was last rolled out in full, if it ever was."""

    document: Json
    applied: Cluster | None
    restoring: str = ""  # the restore that is writing to it


class Way(Struct, frozen=True):
    """All that a Job needs. `obstacle` keeps a new run from starting, but not a recorded one."""

    means: Means
    connection: Connection
    obstacle: Obstacle | None = None


def way_to(named: Named | None, means: Means, options: Settings, namespace: str) -> Way | Obstacle:
    database = means.database
    if named is None and database.connection:
        return Way(means, database.connection)  # it is not ours, so only the Job can check it
    if named is None or not _admits(named.document, namespace):
        message = f"There is no AerospikeCluster {database}"
        if database.namespace != namespace:
            message += f" whose annotation {BACKUP_NAMESPACES} lists {namespace}"
        return Obstacle("ClusterNotFound", f"{message}.")
    status = named.document.get("status") or {}
    if named.applied is None:
        return _not_whole(str(database), status)
    obstacle = None if _is_whole(named.document) else _not_whole(str(database), status)
    if named.restoring:
        obstacle = Obstacle("RestoreRunning", f"Waiting for the restore {named.restoring} to end.")
    size = status.get("aerospikeClusterSize") or named.applied.size
    if database.connection:
        return Way(means, structs.replace(database.connection, size=size), obstacle)
    try:
        access = access_for(named.applied, means, options, namespace)
    except NoAccess as error:
        return Obstacle("NoAccess", str(error), "Error")
    return Way(access.means, structs.replace(access.connection, size=size), obstacle)


def access_for(cluster: Cluster, means: Means, options: Settings, namespace: str) -> Way:
    """Return the way into a cluster, whatever state it is in, or raise `NoAccess`."""
    restores = isinstance(options, RestoreOptions)
    rename = options.rename if isinstance(options, RestoreOptions) else {}
    names = [rename.get(name, name) for name in options.namespaces]
    access = access_to(
        cluster,
        means.database,
        TO_RESTORE if restores else TO_READ,
        from_namespace=namespace,
        namespaces=names or list(factors_of(cluster.racks[0].config)),
    )
    return Way(structs.replace(means, mounts=(*means.mounts, *access.mounts)), access.connection)


def _admits(document: Json, namespace: str) -> bool:
    return namespace in (dig(document, "metadata", "namespace"), *backup_namespaces(document))


def _is_whole(document: Json) -> bool:
    """Whether all its pods have settled, with no step due. A paused or held cluster may be."""
    status = document["status"]
    holds = {c.get("type"): c.get("status") == "True" for c in status.get("conditions", ())}
    size, reason = status.get("aerospikeClusterSize", 0), status.get("reason")
    pods = max(len(status.get("pods", ())), status.get("acceptedSize", 0))
    due = reason not in _IDLE_REASONS and holds.get("Progressing")
    is_current = status.get("observedGeneration") == document["metadata"]["generation"]
    return is_current and bool(holds.get("MigrationComplete")) and size >= pods and not due


def _not_whole(name: str, status: Mapping[str, Any]) -> Obstacle:
    said = "" if status.get("phase") in (None, "Completed") else f" {status.get('phaseReason', '')}"
    return Obstacle("ClusterNotWhole", f"Waiting for {name} to be whole and at rest.{said}")
