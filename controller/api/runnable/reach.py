"""The server must be able to listen, and clients to reach what it advertises."""

import ipaddress

from controller.api.runnable.server import POD_PATH, Server
from controller.database.config.tree import LISTENERS, ports_of, section_of
from controller.database.config.values import is_ip_address
from controller.resources.addresses import ACCESS_ROLES, Role
from controller.resources.contract import NODE_IP, POD_IP
from controller.resources.settings import server_settings


def check_reach(server: Server) -> None:
    if not server.report.intact(server.config_path) or not ports_of(server.config):
        return
    _check_binding(server)
    _check_sidecar_ports(server)
    ports = ports_of(server.config)
    if "service" not in server.config["network"]:
        return
    service = server_settings(server.cluster, server.rack)["network"]["service"]
    advertised = set()
    for role in ACCESS_ROLES:
        if role.port in ports:
            addresses = service[f"{role.key_prefix}addresses"]
            advertised.update(addresses)
            _check_advertised(server, role, addresses, service.get(f"{role.key_prefix}port"))
    cluster = server.cluster
    on_pod_network = advertised == {POD_IP} and not server.rack.pod.host_network
    as_meant = all(map(server.report.intact, ("spec.podService", "spec.aerospikeNetworkPolicy")))
    if cluster.network.load_balancer and on_pod_network and cluster.size > 1 and as_meant:
        server.report.warn(
            "spec.seedsFinderServices.loadBalancer",
            "only tells a client where the servers are, and they advertise only pod addresses; "
            "unless clients can route to pods, advertise others with spec.aerospikeNetworkPolicy",
        )


def _check_binding(server: Server) -> None:
    network = server.config["network"]
    for listener in LISTENERS:
        for key in ("addresses", "tls-addresses"):
            bound = section_of(network, listener).get(key, ())
            if NODE_IP in bound and not server.rack.pod.host_network:
                server.warn(
                    f"network.{listener}.{key}",
                    f"a pod cannot listen on its node's address without hostNetwork; use {POD_IP}",
                )
    service = section_of(network, "service")
    everywhere = {"any", "0.0.0.0", "127.0.0.1", "lo"} & set(service.get("addresses", ["any"]))
    if server.cluster.monitoring and service.get("disable-localhost") and not everywhere:
        server.warn(
            "network.service.disable-localhost",
            "shuts out the exporter, which connects to 127.0.0.1; remove it",
        )


def _check_sidecar_ports(server: Server) -> None:
    taken = dict.fromkeys(ports_of(server.config).values(), "the server")
    if monitoring := server.cluster.monitoring:
        taken.setdefault(monitoring.port, "the exporter")
    for index, sidecar in enumerate(server.rack.pod.sidecars):
        for number, port in enumerate(sidecar.get("ports", ())):
            owner = taken.get(port.get("containerPort"))
            if owner and port.get("protocol", "TCP") == "TCP":
                server.report.warn(
                    f"{POD_PATH}.sidecars[{index}].ports[{number}].containerPort",
                    f"is a port of {owner}, and only one container of a pod can listen on it; "
                    "choose another",
                )


def _check_advertised(server: Server, role: Role, addresses: list[str], port: object) -> None:
    pod, size = server.rack.pod, server.rack.size
    setting, listening = f"network.service.{role.key_prefix}", ports_of(server.config)[role.port]
    own = section_of(server.config, "network", "service").get(f"{role.key_prefix}addresses", ())
    fixed = [address for address in own if "MY_" not in address]
    if unexpanded := [address for address in own if "$" in address]:
        server.warn(
            f"{setting}addresses",
            f"{unexpanded[0]!r:.60} is not expanded; write {POD_IP} or {NODE_IP}, with no `$`",
        )
    elif any(map(_is_local, fixed)):
        server.warn(
            f"{setting}addresses",
            f"sends clients to their own host, where only a port-forward leads to a server; use "
            f"{POD_IP}, or remove it",
        )
    elif fixed and fixed == own and size > 1:
        server.warn(
            f"{setting}addresses",
            f"gives all {size} pods one address, and a client must reach each server by its own; "
            "put MY_POD_NAME in a name, or use spec.aerospikeNetworkPolicy",
        )
    elif NODE_IP in own and not (pod.host_ports or pod.host_network or port):
        server.warn(
            f"{setting}addresses",
            "is the node's address, where no port leads to the pod; remove it, and choose "
            "hostInternal in spec.aerospikeNetworkPolicy, which opens one",
        )
    if addresses == [POD_IP] and port not in (None, listening):
        server.warn(
            f"{setting}port",
            f"is advertised with the pod's address, where the server listens on {listening}; "
            "remove it",
        )


def _is_local(address: str) -> bool:
    if not is_ip_address(address):
        return address in ("localhost", "lo")
    parsed = ipaddress.ip_address(address)
    return parsed.is_loopback or parsed.is_unspecified
