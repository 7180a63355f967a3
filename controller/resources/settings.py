"""What a rack's servers run: the user's config, plus the addresses and rack ids that we own."""

from typing import Any

from controller.database.config.tree import Config, ports_of
from controller.model.cluster import Address, Cluster, Rack
from controller.resources.addresses import (
    ACCESS_ROLES,
    FABRIC_ROLES,
    LOAD_BALANCER_PLACEHOLDER,
    NODE_PORT_PLACEHOLDERS,
    WITH_NODE_PORTS,
    Role,
    is_of_host,
)
from controller.resources.contract import NODE_IP, POD_IP, SUPPLIED_EXTERNAL_IP, SUPPLIED_RACK_ID

_MESH_BINDINGS = (
    ("heartbeat", "heartbeat", "addresses"),
    ("tls-heartbeat", "heartbeat", "tls-addresses"),
    ("fabric", "fabric", "addresses"),
    ("tls-fabric", "fabric", "tls-addresses"),
)


def server_settings(cluster: Cluster, rack: Rack) -> Config:
    """The same for every pod of the rack: what differs between them is a placeholder.

    This is fingerprinted, so a change to what it adds restarts users' servers.
    """
    settings = {**rack.config, "network": _network_section(cluster, rack)}
    if cluster.rack_aware_namespaces:
        rack_id = SUPPLIED_RACK_ID if cluster.rack_override else rack.id
        settings["namespaces"] = [
            {**namespace, "rack-id": rack_id}
            if namespace["name"] in cluster.rack_aware_namespaces
            else namespace
            for namespace in rack.config["namespaces"]
        ]
    return settings


def _network_section(cluster: Cluster, rack: Rack) -> dict[str, Any]:
    ports = ports_of(rack.config)
    section = dict(rack.config["network"])

    def fill(stanza: str, key: str, value: object) -> None:
        if not section[stanza].get(key):  # the user's own value wins
            section[stanza] = {**section[stanza], key: value}

    for role in ACCESS_ROLES:
        if role.port not in ports:
            continue
        address = role.address(cluster.network)
        fill("service", f"{role.key_prefix}addresses", [_placeholder(role, address)])
        if cluster.network.pod_service_type in WITH_NODE_PORTS and is_of_host(address):
            fill("service", f"{role.key_prefix}port", NODE_PORT_PLACEHOLDERS[role.port])
    for role in FABRIC_ROLES:
        if role.port in ports and role.address(cluster.network).networks:
            fill("fabric", f"{role.key_prefix}addresses", [role.network_placeholder])
    if rack.pod.host_network:
        # Unbound, a server offers its peers every address of the host, bridges included.
        for port, stanza, key in _MESH_BINDINGS:
            if port in ports:
                fill(stanza, key, [POD_IP])
    return section


def _placeholder(role: Role, address: Address) -> str:
    if address.networks:
        return role.network_placeholder
    match address.type:
        case "hostInternal":
            return NODE_IP
        case "hostExternal":
            return SUPPLIED_EXTERNAL_IP
        case "configuredIP":
            return role.label_placeholder
        case "loadBalancer":
            return LOAD_BALANCER_PLACEHOLDER
        case _:
            return POD_IP
