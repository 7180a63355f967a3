"""Resolves the advertised addresses and the Services."""

import ipaddress
from collections.abc import Sequence

from controller.api.manifest.cluster import ClusterSpec
from controller.api.manifest.fields import Metadata
from controller.api.manifest.network import AddressPolicy, LoadBalancer
from controller.api.resolve.context import Context
from controller.api.resolve.pods import resolve_metadata
from controller.database.config.tree import Ports
from controller.model import cluster as model
from controller.model.cluster import Address, AddressType
from controller.resources.addresses import is_of_host

_PATH = "spec.aerospikeNetworkPolicy"
_ADDRESS_OF_SERVICE = {
    "NodePort": Address(type="hostExternal"),
    "LoadBalancer": Address(type="loadBalancer"),
}


def resolve_network(
    spec: ClusterSpec, pod: model.PodSettings, ports: Ports, context: Context
) -> model.Network:
    policy = spec.aerospike_network_policy or AddressPolicy()
    asked: model.PodServiceType = (spec.pod_service and spec.pod_service.service_type) or ""
    secondary: AddressType = "customInterface" if context.asdb else "configuredIP"

    def address(field: str, kind: AddressType, names_field: str, names: Sequence[str]) -> Address:
        where = f"{_PATH}.custom{names_field}NetworkNames"
        if kind != secondary:
            if names:
                context.report.warn(where, f"has no effect unless {field} is {secondary}")
            return Address(type=kind)
        if not names and (context.asdb or field == "fabricType"):
            context.report.error(where, f"is required when {field} is {kind}; name the network")
        return Address(type=kind, networks=tuple(names))

    access_names = "Access", policy.custom_access_network_names
    alternate_names = "AlternateAccess", policy.custom_alternate_access_network_names
    fabric_names = "Fabric", policy.custom_fabric_network_names
    if context.asdb:
        access = address("access", policy.access or "hostInternal", *access_names)
        alternate = address(
            "alternateAccess", policy.alternate_access or "hostExternal", *alternate_names
        )
        fabric = address("fabric", policy.fabric or "pod", *fabric_names)
        tls_access = address(
            "tlsAccess",
            policy.tls_access or "hostInternal",
            "TLSAccess",
            policy.custom_tls_access_network_names,
        )
        tls_alternate = address(
            "tlsAlternateAccess",
            policy.tls_alternate_access or "hostExternal",
            "TLSAlternateAccess",
            policy.custom_tls_alternate_access_network_names,
        )
        tls_fabric = address(
            "tlsFabric",
            policy.tls_fabric or "pod",
            "TLSFabric",
            policy.custom_tls_fabric_network_names,
        )
        _check_tls_ports(policy, ports, context)
    else:
        access = tls_access = address("accessType", policy.access_type or "pod", *access_names)
        alternate = tls_alternate = address(
            "alternateAccessType", policy.alternate_access_type or "pod", *alternate_names
        )
        if alternate.type == "pod" and asked in _ADDRESS_OF_SERVICE:
            alternate = tls_alternate = _ADDRESS_OF_SERVICE[asked]
        fabric = tls_fabric = address(
            "fabricType", _fabric_type(policy, pod, context), *fabric_names
        )

    advertised = [access, alternate] if "service" in ports else []
    advertised += [tls_access, tls_alternate] if "tls-service" in ports else []
    through_host = any(map(is_of_host, advertised))
    node_ports = through_host and not pod.host_ports and not pod.host_network
    service_type: model.PodServiceType = asked
    if node_ports and asked != "LoadBalancer":
        service_type = "NodePort"
    elif spec.pod_service is not None and not context.asdb:
        service_type = asked or "ClusterIP"
    _check_service_type(asked, service_type, alternate, context)
    pod_service = spec.pod_service.metadata if spec.pod_service else Metadata()
    if pod_service != Metadata() and not service_type:
        context.report.warn(
            "spec.podService",
            "has no effect: per-pod Services exist only with multiPodPerHost and a host address",
        )

    has_policy = spec.network_policy_config.enabled or spec.allowed_clients is not None
    if spec.network_policy_config.type == "cilium" and not has_policy:
        context.report.warn(
            "spec.networkPolicyConfig.type",
            "has no effect until spec.networkPolicyConfig.enabled is true",
        )

    balancer = spec.seeds_finder_services.load_balancer
    return model.Network(
        access=access,
        alternate_access=alternate,
        tls_access=tls_access,
        tls_alternate_access=tls_alternate,
        fabric=fabric,
        tls_fabric=tls_fabric,
        pod_service_type=service_type,
        pod_service_metadata=resolve_metadata(pod_service, "spec.podService.metadata", context),
        headless_metadata=resolve_metadata(
            spec.headless_service.metadata, "spec.headlessService.metadata", context
        ),
        load_balancer=_load_balancer(balancer, ports, context) if balancer else None,
        policy=spec.network_policy_config.type if has_policy else "",
        allowed_clients=_allowed_clients(spec, pod, context),
    )


def _allowed_clients(
    spec: ClusterSpec, pod: model.PodSettings, context: Context
) -> tuple[model.AllowedClient, ...] | None:
    if spec.allowed_clients is None:
        return None
    report, clients = context.report, []
    if pod.host_network:
        report.error("spec.allowedClients", "cannot be enforced with hostNetwork; remove one")
    for index, client in enumerate(spec.allowed_clients):
        path = f"spec.allowedClients[{index}]"
        if not client.cidr and (client.namespace or client.labels):
            namespace = client.namespace or context.namespace
            clients.append(model.AllowedClient(namespace=namespace, labels=client.labels))
        elif client.namespace or client.labels or not client.cidr:
            if report.intact(path):
                report.error(path, "needs either `cidr`, or `namespace` and/or `labels`")
        elif is_address_range(client.cidr):
            clients.append(model.AllowedClient(cidr=str(ipaddress.ip_network(client.cidr, False))))
        else:
            report.error(
                f"{path}.cidr", f"{client.cidr!r:.60} is no range; write one such as 10.0.0.0/8"
            )
    return tuple(clients)


def is_address_range(text: str) -> bool:
    try:
        ipaddress.ip_network(text, strict=False)
    except ValueError:
        return False
    return True


def _check_service_type(asked: str, made: str, alternate: Address, context: Context) -> None:
    path = "spec.podService.serviceType"
    if asked and asked != made:
        context.report.warn(
            path, f"is raised to {made}, which the host addresses of {_PATH} need; write that"
        )
    elif asked == "LoadBalancer" and alternate.type != "loadBalancer":
        context.report.warn(
            path,
            f"the load balancers are not advertised, as {_PATH}.alternateAccessType wins; remove "
            "one of the two",
        )


def _check_tls_ports(policy: AddressPolicy, ports: Ports, context: Context) -> None:
    """A default is let pass, since exported manifests have it written in."""
    for field, kind, default, listener in (
        ("tlsAccess", policy.tls_access, "hostInternal", "service"),
        ("tlsAlternateAccess", policy.tls_alternate_access, "hostExternal", "service"),
        ("tlsFabric", policy.tls_fabric, None, "fabric"),
    ):
        if kind not in (None, default) and f"tls-{listener}" not in ports:
            context.report.warn(
                f"{_PATH}.{field}",
                f"has no effect without network.{listener}.tls-port in spec.aerospikeConfig",
            )


def _fabric_type(policy: AddressPolicy, pod: model.PodSettings, context: Context) -> AddressType:
    if policy.fabric_type in ("hostInternal", "hostExternal") and not pod.host_network:
        context.report.warn(
            f"{_PATH}.fabricType",
            "has no effect: a node can only use an address of its own pod between nodes; "
            "set spec.podSpec.hostNetwork to use the host's",
        )
    return "configuredIP" if policy.fabric_type == "configuredIP" else "pod"


def _load_balancer(balancer: LoadBalancer, ports: Ports, context: Context) -> model.LoadBalancer:
    path = "spec.seedsFinderServices.loadBalancer"
    target = balancer.target_port or ports.get("tls-service") or ports.get("service", 3000)
    if target in (port for name, port in ports.items() if name.endswith(("fabric", "heartbeat"))):
        context.report.warn(
            f"{path}.targetPort",
            f"port {target} is for the other servers, and serves no clients; remove it to use the "
            "service port",
        )
    elif target not in ports.values():
        context.report.warn(
            f"{path}.targetPort",
            f"the server does not listen on port {target}; remove it to use the service port",
        )
    for index, text in enumerate(balancer.load_balancer_source_ranges):
        if "/" not in text or not is_address_range(text.strip()):
            context.report.error(
                f"{path}.loadBalancerSourceRanges[{index}]",
                f"{text!r:.60} is not a CIDR range; write one such as 10.0.0.0/8",
            )
    return model.LoadBalancer(
        port=balancer.port or (target if context.asdb else 3000),
        target_port=target,
        port_name=balancer.port_name,
        external_traffic_policy=balancer.external_traffic_policy or "",
        source_ranges=tuple(balancer.load_balancer_source_ranges),
        metadata=resolve_metadata(Metadata(balancer.labels, balancer.annotations), path, context),
    )
