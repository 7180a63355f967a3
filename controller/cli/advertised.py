"""The addresses that a cluster's servers give to clients, from status and from a seed."""

from collections.abc import Mapping
from typing import Any

from msgspec import structs

from controller.cli.overview import pod_field, pods_in_order
from controller.database.client.peers import Route, Server, read_addresses
from controller.model.dialect import Dialect


def servers_in_status(status: Mapping[str, Any], dialect: Dialect, route: Route) -> list[Server]:
    return [
        Server(
            node_id=pod_field(pod, dialect, "nodeID"),
            pod=name,
            cluster_name=pod_field(pod, dialect, "clusterName"),
            tls_name=pod_field(pod, dialect, "tlsName"),
            addresses=read_addresses(",".join(pod_field(pod, dialect, route.status_field, ()))),
        )
        for name, pod in pods_in_order(status)
    ]


def merged(in_status: list[Server], live: list[Server]) -> list[Server]:
    """A seed's word is newer than status, which adds the pods' names and any that it left out."""
    unmatched = {server.node_id: server for server in live}
    servers = []
    for server in in_status:
        if told := unmatched.pop(server.node_id, None):
            tls_name = told.tls_name or server.tls_name
            server = structs.replace(server, addresses=told.addresses, tls_name=tls_name)
        servers.append(server)
    return [*servers, *unmatched.values()]
