"""Network policies: clients and scrapes are open, and the mesh is for the cluster's own pods."""

from collections.abc import Iterable

from controller.database.config.tree import ports_of
from controller.model.cluster import Cluster
from controller.resources.addresses import ADMIN_PORTS, CLIENT_PORTS
from controller.resources.labels import Object, cluster_selector, owned_metadata


def network_policy(cluster: Cluster, operator_namespace: str) -> Object:
    own_pods = {"matchLabels": cluster_selector(cluster.dialect, cluster.name)}

    def ports(numbers: Iterable[int]) -> list[Object]:
        return [{"port": number, "protocol": "TCP"} for number in numbers]

    ingress: list[Object] = [
        {"from": [{"podSelector": own_pods}]},
        {"ports": ports(_open_ports(cluster))},
    ]
    if operator_namespace:
        operator = {"matchLabels": {"kubernetes.io/metadata.name": operator_namespace}}
        ingress.append(
            {"from": [{"namespaceSelector": operator}], "ports": ports(_operator_ports(cluster))}
        )
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": _metadata(cluster),
        "spec": {"podSelector": own_pods, "policyTypes": ["Ingress"], "ingress": ingress},
    }


def cilium_policy(cluster: Cluster, operator_namespace: str) -> Object:
    own_pods = {"matchLabels": cluster_selector(cluster.dialect, cluster.name)}

    def ports(numbers: Iterable[int]) -> list[Object]:
        return [{"ports": [{"port": str(number), "protocol": "TCP"} for number in numbers]}]

    ingress: list[Object] = [
        {"fromEndpoints": [own_pods]},
        {"fromEntities": ["all"], "toPorts": ports(_open_ports(cluster))},
    ]
    if operator_namespace:
        operator = {"matchLabels": {"k8s:io.kubernetes.pod.namespace": operator_namespace}}
        ingress.append({"fromEndpoints": [operator], "toPorts": ports(_operator_ports(cluster))})
    return {
        "apiVersion": "cilium.io/v2",
        "kind": "CiliumNetworkPolicy",
        "metadata": _metadata(cluster),
        "spec": {"endpointSelector": own_pods, "ingress": ingress},
    }


def _metadata(cluster: Cluster) -> Object:
    return owned_metadata(cluster, f"{cluster.name}-netpol")


def _open_ports(cluster: Cluster) -> list[int]:
    scraped = [cluster.monitoring.port] if cluster.monitoring else []
    return _numbers(cluster, CLIENT_PORTS) + scraped


def _operator_ports(cluster: Cluster) -> list[int]:
    return _numbers(cluster, CLIENT_PORTS + ADMIN_PORTS)


def _numbers(cluster: Cluster, names: tuple[str, ...]) -> list[int]:
    return sorted(
        {
            number
            for rack in cluster.racks
            for name, number in ports_of(rack.config).items()
            if name in names
        }
    )
