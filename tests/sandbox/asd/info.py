"""Finds the handler of an info command."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from tests.sandbox.asd import control, endpoints, reports, settings
from tests.sandbox.asd.recordings import CONSTANTS
from tests.sandbox.asd.request import Refusal, Request

if TYPE_CHECKING:
    from tests.sandbox.asd.server import Server

# What an empty request is answered with.
SUMMARY = ("features", "node", "edition", "build", "version", "statistics", "partition-generation")


@dataclass(frozen=True)
class Command:
    run: Callable[[Request], object]
    permission: str = ""  # needed by exactly those commands that change something
    enterprise_only: bool = False
    since: tuple[int, ...] = ()
    deprecated: bool = False  # from the release that has `release`
    cached_until: str = ""  # the counter of the mesh that moves whenever the reply might change


_ANY_CHANGE = "revision"
_A_MEMBER_CHANGES = "reviews"
_A_SETTING_CHANGES = "settings_revision"


def _edition(request: Request) -> str:
    return f"Aerospike {request.server.host.edition} Edition"


def _release(request: Request) -> str:
    rest = CONSTANTS["release"].split(";", 2)[2]
    return f"edition={_edition(request)};version={request.server.host.build};{rest}"


_COMMANDS: dict[str, Command] = {
    "node": Command(lambda request: request.server.node_id),
    "build": Command(lambda request: request.server.host.build),
    "edition": Command(_edition, deprecated=True),
    "version": Command(lambda request: f"{_edition(request)} build {request.server.host.build}"),
    "release": Command(_release, since=(8, 1, 1)),
    "cluster-name": Command(lambda request: request.server.cluster_name),
    "status": Command(lambda request: "ok"),
    "user-agent-set": Command(lambda request: "ok"),
    "partitions": Command(lambda request: 4096),
    "features": Command(lambda request: CONSTANTS["features"]),
    "best-practices": Command(lambda request: CONSTANTS["best-practices"]),
    "compatibility-id": Command(lambda request: CONSTANTS["compatibility-id"]),
    "feature-key": Command(lambda request: "feature-key-version=2", enterprise_only=True),
    "namespaces": Command(lambda request: ";".join(request.server.stores)),
    "statistics": Command(reports.statistics),
    "namespace": Command(reports.namespace, cached_until=_ANY_CHANGE),
    "get-stats": Command(reports.xdr_statistics),
    "sets": Command(reports.sets),
    "cluster-stable": Command(reports.cluster_stable),
    "partition-generation": Command(reports.partition_generation),
    "rebalance-generation": Command(lambda request: request.server.rebalances),
    "replicas": Command(reports.replicas, cached_until=_ANY_CHANGE),
    "racks": Command(reports.racks, enterprise_only=True),
    "rack-ids": Command(reports.rack_ids, enterprise_only=True),
    "roster": Command(reports.roster, enterprise_only=True, cached_until=_ANY_CHANGE),
    "peers-generation": Command(lambda request: request.server.generation),
    "service": Command(endpoints.own),
    "services": Command(endpoints.legacy_peers),
    "services-alumni": Command(endpoints.legacy_peers),
    "admin-clear-std": Command(endpoints.admin),
    "endpoints": Command(endpoints.summary),
    **{
        f"{subject}-{transport}-{kind}": Command(
            run, enterprise_only=transport == "tls", cached_until=until
        )
        for subject, run, until in (
            ("service", endpoints.own, _A_SETTING_CHANGES),
            ("peers", endpoints.peers, _A_MEMBER_CHANGES),
            ("alumni", endpoints.peers, _A_MEMBER_CHANGES),
        )
        for transport in ("clear", "tls")
        for kind in ("std", "alt")
    },
    "get-config": Command(settings.get_config, cached_until=_A_SETTING_CHANGES),
    "set-config": Command(settings.set_config, "set-config"),
    "logs": Command(settings.logs),
    "log": Command(settings.log),
    "log-set": Command(settings.log_set, "logging-ctrl"),
    "recluster": Command(control.recluster, "service-ctrl"),
    "tip": Command(control.tip, "service-ctrl"),
    "tip-clear": Command(control.tip_clear, "service-ctrl"),
    "services-alumni-reset": Command(control.reset_alumni, "service-ctrl"),
    "quiesce": Command(control.quiesce, "service-ctrl", enterprise_only=True),
    "quiesce-undo": Command(control.undo_quiesce, "service-ctrl", enterprise_only=True),
    "roster-set": Command(control.set_roster, "service-ctrl", enterprise_only=True),
    "revive": Command(control.revive, "service-ctrl", enterprise_only=True),
}


@lru_cache(maxsize=1024)
def _split(line: str) -> tuple[str, str]:
    name, *rest = re.split("[:/]", line, maxsplit=1)
    return name, "".join(rest)


def answer(server: Server, line: str, *, may_control: bool = True) -> str:
    name, text = _split(line)
    command = _COMMANDS.get(name)
    if command is None or server.host.version < command.since:
        return "ERROR:4:unrecognized command"
    server.deprecated_requests += command.deprecated and server.host.version >= (8, 1, 1)
    if command.cached_until:
        revision = getattr(server.mesh, command.cached_until)
        cached_at, reply = server.replies.get(line, (None, ""))
        if cached_at == revision:
            return reply
    request = Request(server, name, text)
    if command.permission:
        server.commands.append(line)
    try:
        if command.enterprise_only:
            request.need_enterprise()
        if command.permission and not may_control:
            raise Refusal(81, f"role violation - requires permission '{command.permission}'")
        reply = str(command.run(request))
    except Refusal as refusal:
        reply = str(refusal)
    if command.permission:
        server.mesh.settings_revision += 1
        server.mesh.changed()
    elif command.cached_until:
        server.replies[line] = (revision, reply)
    return reply
