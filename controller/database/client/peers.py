"""The addresses that a server gives to clients, for itself and for its peers."""

import re
from collections.abc import Mapping

from msgspec import Struct

# `[node id, TLS name, [address, ...]]`, where an IPv6 address has brackets of its own.
_PEER = re.compile(r"\[([0-9A-Fa-f]+),([^,\[\]]*),\[((?:\[[^\[\]]*\]|[^\[\]])*)\]\]")
_ADDRESS = re.compile(r"(?:\[(?P<six>[^\[\]]+)\]|(?P<host>[^:\[\]]+))(?::(?P<port>[0-9]{1,5}))?")

Address = tuple[str, int]


class Route(Struct, frozen=True):
    """Which of a server's four lists of addresses a client uses."""

    tls: bool = False
    alternate: bool = False

    @property
    def commands(self) -> tuple[str, str]:
        """Those that ask a server for its own addresses, and for its peers'."""
        suffix = f"{'tls' if self.tls else 'clear'}-{'alt' if self.alternate else 'std'}"
        return f"service-{suffix}", f"peers-{suffix}"

    @property
    def status_field(self) -> str:
        name = f"{'Tls' * self.tls}{'Alternate' * self.alternate}AccessEndpoints"
        return name[0].lower() + name[1:]


class Server(Struct, frozen=True, kw_only=True):
    node_id: str  # empty for a pod whose server is not running
    pod: str = ""  # empty for a server that status does not list
    cluster_name: str = ""
    tls_name: str = ""
    addresses: tuple[Address, ...] = ()


def servers_in_replies(replies: Mapping[str, str], route: Route) -> list[Server]:
    """The seed that gave these replies, and its peers."""
    own, peers = (replies[command] for command in route.commands)
    head = re.match(r"[0-9]+,([0-9]{1,5}),", peers)
    default_port = int(head[1]) if head else 0
    return [
        Server(node_id=replies["node"], addresses=read_addresses(own)),
        *(
            Server(
                node_id=node_id, tls_name=tls_name, addresses=read_addresses(listed, default_port)
            )
            for node_id, tls_name, listed in _PEER.findall(peers)
        ),
    ]


def read_addresses(listed: str, default_port: int = 0) -> tuple[Address, ...]:
    matches = filter(None, map(_ADDRESS.fullmatch, re.split("[,;]", listed)))
    found = ((m["six"] or m["host"], int(m["port"] or default_port)) for m in matches)
    return tuple((host, port) for host, port in found if 0 < port < 65536)
