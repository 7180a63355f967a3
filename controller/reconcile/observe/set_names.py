"""StatefulSet names that two clusters would share, as `a` with rack 1-2 and `a-1` with rack 2."""

from controller.model.cluster import Cluster
from controller.reconcile.observe.caches import Caches
from controller.resources.contract import CLUSTER
from informers.resource import STATEFUL_SETS


def taken_set_names(caches: Caches, cluster: Cluster) -> list[str]:
    """Give a message for each rack whose StatefulSet's name is in use by another cluster."""
    messages = []
    for rack in cluster.racks:
        found = caches.owned[STATEFUL_SETS].get((cluster.namespace, rack.name))
        if found and (owner := found.metadata.labels.get(CLUSTER)) != cluster.name:
            messages.append(f"cluster {owner!r} also has a StatefulSet {rack.name!r}; rename one")
    return messages
