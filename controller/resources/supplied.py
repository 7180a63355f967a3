"""The values that only the API knows, for the SUPPLIED_* placeholders in one pod's config."""

import re
from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec import Struct

from controller.database.config.tree import Config
from controller.model.cluster import Cluster
from controller.resources.addresses import (
    ACCESS_ROLES,
    LOAD_BALANCER_PLACEHOLDER,
    NETWORK_STATUS_ANNOTATION,
    NODE_PORT_PLACEHOLDERS,
    ROLES,
)
from controller.resources.contract import SUPPLIED_EXTERNAL_IP, SUPPLIED_PREFIX, SUPPLIED_RACK_ID

# The start script accepts the same characters, and commas between values.
_SAFE_VALUE = re.compile(r"[A-Za-z0-9.:_-]+")


class Supplied(Struct, frozen=True):
    annotation: str  # the values known so far
    missing: tuple[str, ...] = ()  # a sentence for each of the rest


class _Source(Struct, frozen=True):
    values: Sequence[str]
    if_missing: str


class _Attachment(Struct, frozen=True):
    name: str = ""
    ips: tuple[str, ...] | None = None


def supplied_values(
    settings: Config,
    cluster: Cluster,
    *,
    host_ip: str,
    node_external_ip: str,
    node_labels: Mapping[str, str],
    node_ports: Mapping[str, int],
    network_status: str,
    rack_id: int,
    load_balancer: str = "",
) -> Supplied:
    wanted = placeholders_of(settings)
    if not wanted:
        return Supplied("")

    sources = {
        SUPPLIED_RACK_ID: _Source([str(rack_id)], "the pod has no rack id"),
        SUPPLIED_EXTERNAL_IP: _Source(
            [node_external_ip or host_ip], "the address of the pod's node is not known yet"
        ),
        LOAD_BALANCER_PLACEHOLDER: _Source(
            [load_balancer],
            "the pod's Service has no load balancer yet; check that a controller provides them",
        ),
    }
    for port, placeholder in NODE_PORT_PLACEHOLDERS.items():
        sources[placeholder] = _Source(
            [str(node_ports.get(port) or "")], f"the pod's Service has no node port for {port} yet"
        )
    for role in ACCESS_ROLES:
        sources[role.label_placeholder] = _Source(
            [node_labels.get(role.node_label, "")],
            f"the pod's node needs the label {role.node_label}, with the address to advertise",
        )
    for role in ROLES:
        if role.network_placeholder in wanted:
            networks = role.address(cluster.network).networks
            sources[role.network_placeholder] = _on_networks(cluster, networks, network_status)

    words, missing = [], []
    for placeholder in wanted:
        source = sources.get(placeholder) or _Source([], f"the operator has no {placeholder}")
        if source.values and all(_SAFE_VALUE.fullmatch(value) for value in source.values):
            words.append(f"{placeholder}={','.join(source.values)}")
        else:
            missing.append(source.if_missing)
    return Supplied(" ".join(words), tuple(dict.fromkeys(missing)))


def placeholders_of(settings: Config) -> tuple[str, ...]:
    """The SUPPLIED_* words that a server waits for before it starts on these settings."""
    found = {
        value
        for value in _values_that_may_be_supplied(settings)
        if isinstance(value, str) and value.startswith(SUPPLIED_PREFIX)
    }
    return tuple(sorted(found))


def _values_that_may_be_supplied(settings: Config) -> Iterator[object]:
    for stanza in ("service", "fabric"):
        for key, value in settings["network"].get(stanza, {}).items():
            if key.endswith("addresses"):
                yield from value
            elif key.endswith("port"):
                yield value
    for namespace in settings["namespaces"]:
        yield namespace.get("rack-id")


def _on_networks(cluster: Cluster, networks: Sequence[str], network_status: str) -> _Source:
    try:
        attachments = msgspec.json.decode(network_status, type=list[_Attachment])
    except (msgspec.DecodeError, RecursionError):
        attachments = []

    def qualified(name: str) -> str:
        return name if "/" in name else f"{cluster.namespace}/{name}"

    addresses: list[str] = []
    for network in networks:
        found = [
            address
            for attachment in attachments
            if qualified(attachment.name) == qualified(network)
            for address in attachment.ips or ()
            if ":" not in address or cluster.edition.enterprise_settings  # IPv6 is one of them
        ]
        if not found:
            return _Source(
                [],
                f"the pod has no address on the network {network} in {NETWORK_STATUS_ANNOTATION}; "
                "check that Multus runs and that the NetworkAttachmentDefinition exists",
            )
        addresses += found
    return _Source(addresses, f"{NETWORK_STATUS_ANNOTATION} holds no usable address for the pod")
