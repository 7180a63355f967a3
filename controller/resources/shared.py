"""The objects that belong to the whole cluster and can be applied at any time."""

from collections.abc import Sequence

from controller.model.cluster import Cluster
from controller.resources.labels import Object
from controller.resources.monitoring import monitoring_objects
from controller.resources.policies import cilium_policy, network_policy
from controller.resources.services import headless_service, load_balancer_service, pod_service


def build_shared(cluster: Cluster, *, pods: Sequence[str], operator_namespace: str) -> list[Object]:
    """The headless Service comes first. `operator_namespace` is empty outside Kubernetes."""
    network = cluster.network
    objects = [headless_service(cluster)]
    if network.pod_service_type:
        objects += [pod_service(cluster, pod) for pod in pods]
    if network.load_balancer:
        objects.append(load_balancer_service(cluster, network.load_balancer))
    if cluster.monitoring:
        objects += monitoring_objects(cluster, cluster.monitoring)
    if network.policy == "kubernetes":
        objects.append(network_policy(cluster, operator_namespace))
    elif network.policy == "cilium":
        objects.append(cilium_policy(cluster, operator_namespace))
    return objects
