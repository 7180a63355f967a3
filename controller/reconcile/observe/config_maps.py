"""Keeps a deleted ConfigMap in the picture until it has been made again as it was.

It is the only record of the configs that pods have started from, and so of where their records are.
"""

from controller.model.cluster import Cluster
from controller.observed.objects import ConfigMap
from controller.plan.state.members import split_pod_name
from controller.reconcile.observe.caches import Snapshot
from controller.reconcile.observe.memory import Memory
from controller.resources.config_map import config_map_name
from informers import resource as kinds


def with_deleted(owned: Snapshot, memory: Memory, cluster: Cluster) -> dict[str, ConfigMap]:
    """Return the cluster's ConfigMaps, and the deleted ones that a pod or a StatefulSet mounts."""
    live, pods = owned.objects[kinds.CONFIG_MAPS], owned.objects[kinds.PODS]
    if not memory.deleted_config_maps:
        return dict(live)
    sets = {*owned.objects[kinds.STATEFUL_SETS], *(split_pod_name(pod)[0] for pod in pods)}
    missing = {cluster.dialect.config_map_name.format(set=name) for name in sets} - live.keys()
    memory.deleted_config_maps = {
        name: found
        for name, found in memory.deleted_config_maps.items()
        if name in missing
        if any(owner.uid == cluster.uid for owner in found.metadata.owner_references)
    }
    return {**live, **memory.deleted_config_maps}


def give_up_if_retired(memory: Memory, cluster: Cluster, name: str) -> None:
    """Forget one that may not be made again, if its rack has left the manifest.

    Every step waits for that write, even the removals that would end the need for it.
    """
    if all(config_map_name(cluster, rack) != name for rack in cluster.racks):
        memory.deleted_config_maps.pop(name, None)
