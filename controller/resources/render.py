"""Every object of a settled cluster at its full size, for reading and for dry runs."""

from controller.database.config.tree import namespaces_of
from controller.model.cluster import Amount, Cluster
from controller.resources.budget import build_budget
from controller.resources.config_map import build_config_map, seed_hosts
from controller.resources.labels import Object
from controller.resources.shared import build_shared
from controller.resources.stateful_set import build_stateful_set


def render_cluster(cluster: Cluster, *, operator_namespace: str = "") -> list[Object]:
    racks = [rack for rack in cluster.racks if rack.size]
    pods_by_set = {rack.name: rack.pod_names for rack in racks}
    pods = [pod for names in pods_by_set.values() for pod in names]
    seeds = seed_hosts(cluster, pods_by_set)

    objects = build_shared(cluster, pods=pods, operator_namespace=operator_namespace)
    for rack in racks:
        objects.append(build_config_map(cluster, rack, seeds=seeds))
        objects.append(build_stateful_set(cluster, rack, replicas=rack.size))
    if cluster.max_unavailable is not None:
        spare = _spare_pods(cluster, cluster.max_unavailable)
        objects.append(build_budget(cluster, min_available=max(0, cluster.size - spare)))
    return objects


def _spare_pods(cluster: Cluster, max_unavailable: Amount) -> int:
    """What the manifest alone allows. A running operator also looks at the data."""
    factors = [
        namespace.replication_factor
        for rack in cluster.racks
        for namespace in namespaces_of(rack.config)
    ]
    copies = min([cluster.size, *factors])
    return min(max_unavailable.of(cluster.size), max(1, copies - 1))
