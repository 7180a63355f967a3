"""The Services through which peers and clients find the servers."""

from collections.abc import Iterable, Mapping

from controller.database.config.tree import ports_of
from controller.model.cluster import Cluster, LoadBalancer
from controller.resources.addresses import ADMIN_PORTS, CLIENT_PORTS, WITH_NODE_PORTS
from controller.resources.contract import POD_SERVICE
from controller.resources.labels import Object, cluster_selector, owned_metadata

_POD_NAME_LABEL = "statefulset.kubernetes.io/pod-name"
_DEFAULT_INFO_PORT = 3003


def headless_service(cluster: Cluster) -> Object:
    """Names every pod, ready or not: a server becomes ready only after it has found its seeds."""
    ports = _server_ports(cluster)
    listed = _named_ports(ports, cluster.dialect.headless_ports)
    info = ports.get("admin", _DEFAULT_INFO_PORT)
    if "info" in cluster.dialect.headless_ports and all(port["port"] != info for port in listed):
        listed.append(service_port("info", info, info))
    return build_service(
        cluster,
        owned_metadata(cluster, cluster.name, extra=cluster.network.headless_metadata),
        {"clusterIP": "None", "publishNotReadyAddresses": True, "ports": listed},
    )


def pod_service_name(cluster: Cluster, pod: str) -> str:
    return cluster.dialect.pod_service_name.format(cluster=cluster.name, pod=pod)


def pod_service(cluster: Cluster, pod: str) -> Object:
    """Reaches the pod while it is unready too: a migrating server already owns partitions."""
    network = cluster.network
    # A load balancer may be open to the world, which is no place for the admin port.
    ports = CLIENT_PORTS + (() if network.pod_service_type == "LoadBalancer" else ADMIN_PORTS)
    spec: Object = {
        "type": network.pod_service_type,
        "publishNotReadyAddresses": True,
        "selector": cluster_selector(cluster.dialect, cluster.name) | {_POD_NAME_LABEL: pod},
        "ports": _named_ports(_server_ports(cluster), ports),
    }
    if network.pod_service_type in WITH_NODE_PORTS:
        # Clients come to the pod's own node, and keep the address that role whitelists check.
        spec["externalTrafficPolicy"] = "Local"
    metadata = owned_metadata(
        cluster,
        pod_service_name(cluster, pod),
        labels={POD_SERVICE: pod},
        extra=network.pod_service_metadata,
    )
    return build_service(cluster, metadata, spec)


def load_balancer_service(cluster: Cluster, balancer: LoadBalancer) -> Object:
    spec: Object = {
        "type": "LoadBalancer",
        "ports": [
            service_port(balancer.port_name or "service", balancer.port, balancer.target_port)
        ],
    }
    if balancer.external_traffic_policy:
        spec["externalTrafficPolicy"] = balancer.external_traffic_policy
    if balancer.source_ranges:
        spec["loadBalancerSourceRanges"] = list(balancer.source_ranges)
    metadata = owned_metadata(cluster, f"{cluster.name}-lb", extra=balancer.metadata)
    return build_service(cluster, metadata, spec)


def build_service(cluster: Cluster, metadata: Object, spec: Object) -> Object:
    """A Service for all of the cluster's pods, unless `spec` has a selector of its own."""
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": metadata,
        "spec": {"selector": cluster_selector(cluster.dialect, cluster.name), **spec},
    }


def service_port(name: str, port: int, target: int | str) -> Object:
    return {"name": name, "port": port, "targetPort": target, "protocol": "TCP"}


def _server_ports(cluster: Cluster) -> Mapping[str, int]:
    return ports_of(cluster.racks[0].config)


def _named_ports(ports: Mapping[str, int], names: Iterable[str]) -> list[Object]:
    """Targets go by name, so that they hold for every pod while a change of port rolls out."""
    return [service_port(name, ports[name], name) for name in names if name in ports]
