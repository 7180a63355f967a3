"""Who hears whom: seeds, tips, name lookups and the addresses that nodes learn from each other."""

from __future__ import annotations

from dataclasses import dataclass
from math import floor, inf
from typing import TYPE_CHECKING

from tests.sandbox.asd.host import is_address
from tests.sandbox.asd.timings import Timings

if TYPE_CHECKING:
    from tests.sandbox.asd.server import Server


@dataclass(slots=True)
class Seed:
    host: str
    port: int
    tls: bool
    address: str | None = None
    next_lookup: float = -inf


def look_up_seeds(nodes: list[Server], at: float, horizon: float, timings: Timings) -> float:
    """Resolve the seeds that are due, and return when the next one is.

    A seed that answers is never looked up again. Names are only known as they are at `horizon`,
    the present, so one lookup stands for all that were due before then.
    """
    by_address = {node.address: node for node in nodes}
    upcoming = inf
    for node in nodes:
        for seed in node.seeds:
            if _dial(node, seed, by_address):
                continue
            if seed.next_lookup <= at:
                seed.address = node.host.look_up(seed.host)
                period = timings.lookup_refresh if seed.address else timings.lookup_retry
                seed.next_lookup = at + period
                if is_address(seed.host):
                    seed.next_lookup = inf
                elif not _dial(node, seed, by_address):
                    seed.next_lookup += period * floor((horizon - at) / period)
            upcoming = min(upcoming, seed.next_lookup)
    return upcoming


def find_groups(nodes: list[Server], at: float, timings: Timings) -> list[list[Server]]:
    """The sets of nodes that hear each other. One link, in either direction, joins two sets."""
    by_address = {node.address: node for node in nodes}
    group_of = {node: [node] for node in nodes}
    for node in nodes:
        heard = [_dial(node, seed, by_address) for seed in node.seeds]
        heard += [by_address.get(address) for address, until in node.learnt.items() if at < until]
        if _multicast_of(node):
            heard += [other for other in nodes if _multicast_of(other) == _multicast_of(node)]
        for other in heard:
            if other and group_of[other] is not group_of[node] and _accepts(node, other):
                merged = group_of[node] + group_of[other]
                group_of.update(dict.fromkeys(merged, merged))
    for node, group in group_of.items():
        fading = {a: min(until, at + timings.forget) for a, until in node.learnt.items()}
        node.learnt = {address: until for address, until in fading.items() if at < until}
        node.learnt.update((other.address, inf) for other in group)
    return list({id(group): group for group in group_of.values()}.values())


def _dial(node: Server, seed: Seed, by_address: dict[str, Server]) -> Server | None:
    other = by_address.get(seed.address or "")
    if other is None or not _accepts(node, other):
        return None
    port = other.heartbeat.number("tls-port" if seed.tls else "port")
    return other if port == seed.port else None


def _accepts(node: Server, other: Server) -> bool:
    return node.cluster_name == other.cluster_name and node.reaches(other)


def _multicast_of(node: Server) -> list[str]:
    return [] if node.heartbeat.text("mode") == "mesh" else node.heartbeat.words("multicast-group")
