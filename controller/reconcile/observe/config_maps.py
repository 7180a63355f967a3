"""Keeps a deleted ConfigMap in the picture until it has been made again as it was.

It is the only record of the configs that pods have started from, and so of where their records are.
"""

from controller.model.cluster import Cluster
from controller.observed.objects import ConfigMap
from controller.plan.state.members import split_pod_name
from controller.reconcile.observe.caches import Snapshot
from controller.reconcile.observe.memory import Memory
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
