"""Network policies. The mesh is for the cluster's own pods, and scrapes are open. So is the
service, unless the manifest lists its clients.
"""

from collections.abc import Iterable

from controller.database.config.tree import ports_of
from controller.model.cluster import AllowedClient, Cluster
from controller.resources.addresses import ADMIN_PORTS, CLIENT_PORTS
from controller.resources.contract import CLIENT_OF
from controller.resources.labels import Object, cluster_selector, owned_metadata

_NAMESPACE_LABEL = "kubernetes.io/metadata.name"
_CILIUM_NAMESPACE = "k8s:io.kubernetes.pod.namespace"


def network_policy(cluster: Cluster, operator_namespace: str) -> Object:
    own_pods = {"matchLabels": cluster_selector(cluster.dialect, cluster.name)}

    def ports(numbers: Iterable[int]) -> list[Object]:
        return [{"port": number, "protocol": "TCP"} for number in numbers]

    def peer(client: AllowedClient) -> Object:
        if client.cidr:
            return {"ipBlock": {"cidr": client.cidr}}
        namespace = {"namespaceSelector": {"matchLabels": {_NAMESPACE_LABEL: client.namespace}}}
        return namespace | (
            {"podSelector": {"matchLabels": client.labels}} if client.labels else {}
        )

    ingress: list[Object] = [{"from": [{"podSelector": own_pods}]}]
    if open_ports := _open_ports(cluster):
        ingress.append({"ports": ports(open_ports)})
    if clients := _clients(cluster):
        service = ports(_numbers(cluster, CLIENT_PORTS))
        ingress.append({"from": [peer(client) for client in clients], "ports": service})
    if operator_namespace:
        operator = {"matchLabels": {_NAMESPACE_LABEL: operator_namespace}}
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

    ingress: list[Object] = [{"fromEndpoints": [own_pods]}]
    if open_ports := _open_ports(cluster):
        ingress.append({"fromEntities": ["all"], "toPorts": ports(open_ports)})
    for client in _clients(cluster):
        pods = {"matchLabels": {**client.labels, _CILIUM_NAMESPACE: client.namespace}}
        source = {"fromCIDR": [client.cidr]} if client.cidr else {"fromEndpoints": [pods]}
        ingress.append({**source, "toPorts": ports(_numbers(cluster, CLIENT_PORTS))})
    if operator_namespace:
        operator = {"matchLabels": {_CILIUM_NAMESPACE: operator_namespace}}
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
    is_open = cluster.network.allowed_clients is None
    return (_numbers(cluster, CLIENT_PORTS) if is_open else []) + scraped


def _clients(cluster: Cluster) -> list[AllowedClient]:
    """Return the listed clients, and the pods of backups, restores and shells."""
    if (listed := cluster.network.allowed_clients) is None:
        return []
    namespaces = dict.fromkeys((cluster.namespace, *cluster.backup_namespaces))
    return [
        *listed,
        *(AllowedClient(namespace=n, labels={CLIENT_OF: cluster.name}) for n in namespaces),
    ]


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
