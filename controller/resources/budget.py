"""The PodDisruptionBudget, which makes evictions follow the state of the data."""

from controller.model.cluster import Cluster
from controller.resources.contract import BUDGETED
from controller.resources.labels import Object, cluster_selector, owned_metadata


def budget_name(cluster: Cluster) -> str:
    return cluster.dialect.budget_name.format(cluster=cluster.name)


def build_budget(cluster: Cluster, *, min_available: int) -> Object:
    """It keeps the default eviction policy: `AlwaysAllow` would evict a pod that is migrating."""
    selector = cluster_selector(cluster.dialect, cluster.name) | {BUDGETED: "true"}
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": owned_metadata(cluster, budget_name(cluster)),
        "spec": {"minAvailable": min_available, "selector": {"matchLabels": selector}},
    }
