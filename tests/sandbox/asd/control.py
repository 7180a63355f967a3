"""Info commands that steer the cluster."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tests.sandbox.asd.heartbeat import Seed
from tests.sandbox.asd.request import Refusal, Request

if TYPE_CHECKING:
    from tests.sandbox.asd.server import Server


def recluster(request: Request) -> str:
    server = request.server
    cluster = server.forming or server.cluster
    if cluster is None or cluster.members[0] is not server:
        return "ignored-by-non-principal"
    mesh = server.mesh
    if server.forming or (server.notices_at > mesh.now and server.heard - set(cluster.members)):
        raise Refusal(None, "unknown")
    # For a moment the other nodes still give the old key.
    for node in cluster.members[1:]:
        node.told_at = mesh.now + mesh.timings.exchange / 2
    mesh.reform(cluster.members, mesh.now)
    return "ok"


def set_heartbeat_protocol(server: Server, protocol: str) -> None:
    """Restarting a node's heartbeats ends a jam, unless the node is the jammed principal."""
    was_muted, server.muted = server.muted, protocol == "none"
    leads_attempt = server.forming is not None and server.forming.members[0] is server
    if (protocol == "reset" and not leads_attempt) or (was_muted and not server.muted):
        server.leave_cluster()
        server.heard = frozenset()


def tip(request: Request) -> str:
    server = request.server
    host, port = request.required("host"), request.required("port")
    tls = request.optional("tls") or "false"
    if not port.isdecimal():
        raise Refusal(4, "'port' must be an integer")
    if tls not in ("true", "false"):
        raise Refusal(4, "'tls' must be either 'true' or 'false'")
    known = any((seed.host, seed.port) == (host, int(port)) for seed in server.seeds)
    if known or server.config["network"]["heartbeat"].text("mode") != "mesh":
        if server.host.version < (7, 2):
            return "error"
        raise Refusal(None, "unknown")
    server.seeds.append(Seed(host, int(port), tls == "true"))
    return "ok"


def tip_clear(request: Request) -> str:
    server, cleared, absent, malformed = request.server, 0, 0, False
    for entry in request.required("host-port-list").split(","):
        host, _, port = entry.rpartition(":")
        if not host or not port.isdecimal():
            malformed = True
            break
        kept = [s for s in server.seeds if (s.host, s.port) != (host.strip("[]"), int(port))]
        cleared += len(kept) < len(server.seeds)
        absent += len(kept) == len(server.seeds)
        server.seeds = kept
    if absent or malformed:
        raise Refusal(None, f"{cleared} cleared, {absent} not found")
    return "ok"


def reset_alumni(request: Request) -> str:
    request.server.alumni = {node.node_id: node for node in request.server.peers}
    return "ok"


def quiesce(request: Request) -> str:
    """Like its undoing and a new roster, this does nothing until the cluster re-forms."""
    if request.server.config["service"].flag("stay-quiesced"):
        raise Refusal(22, "permanently quiesced")
    request.server.pending_quiesce = True
    return "ok"


def undo_quiesce(request: Request) -> str:
    if request.server.config["service"].flag("stay-quiesced"):
        return "ignored-permanently-quiesced"
    request.server.pending_quiesce = False
    return "ok"


def set_roster(request: Request) -> str:
    name, nodes = request.required("namespace"), request.required("nodes")
    if not request.store().strong:
        raise Refusal(4, "namespace is not strong-consistency")
    active_rack = re.match(r"M([0-9]+)\|", nodes)
    entries = nodes[active_rack.end() if active_rack else 0 :].split(",")
    found = [re.fullmatch(r"([0-9A-Fa-f]{1,16})(?:@([0-9]+))?", entry) for entry in entries]
    racks = {int(match[1], 16): int(match[2] or 0) for match in found if match}
    if len(racks) < len(entries):
        raise Refusal(4, "invalid node list")
    if request.server.cluster is None:
        raise Refusal(9, "timeout")
    roster = tuple((f"{node:X}", racks[node]) for node in sorted(racks, reverse=True))
    request.server.publish("roster", name, roster)
    request.server.publish("active-rack", name, int(active_rack[1]) if active_rack else 0)
    return "ok"


def revive(request: Request) -> str:
    if not request.server.migrate_allowed:
        raise Refusal(7, "failed revive")
    for store in request.stores():
        store.revived = True
    return "ok"
