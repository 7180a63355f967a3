"""Tries a cluster as an application would, then each address alone to tell which is at fault.

The `aerospike` client says only that some peer is unreachable, so the addresses are tried with
our own info client.
"""

import asyncio
import ssl
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from controller.cli.advertised import merged
from controller.cli.overview import Part
from controller.database.client.info import Endpoint, InfoError, Login, ask
from controller.database.client.peers import Address, Route, Server, servers_in_replies


class Application(Struct, frozen=True, kw_only=True):
    """How the application that we stand in for connects."""

    route: Route = Route()
    timeout: float
    login: Login | None = None
    tls: ssl.SSLContext | None = None
    tls_name: str = ""
    tls_files: Mapping[str, str] = {}  # by the `aerospike` package's names for them

    def endpoint(self, address: Address, tls_name: str = "") -> Endpoint:
        logins = (self.login,) if self.login else ()
        return Endpoint(*address, self.tls, tls_name or self.tls_name, logins)


class Attempt(Part, frozen=True, kw_only=True):
    address: str
    reachable: bool
    error: str = ""


class ServerResult(Part, frozen=True, kw_only=True):
    pod: str
    node_id: str
    addresses: tuple[Attempt, ...]
    seen_by_client: bool

    @property
    def usable(self) -> bool:
        return self.seen_by_client and any(attempt.reachable for attempt in self.addresses)


class Verdict(Part, frozen=True, kw_only=True):
    ok: bool  # every pod has a running server, and the client reaches each
    expected_servers: int
    client_error: str
    seeds: tuple[Attempt, ...]
    servers: tuple[ServerResult, ...]


async def examine(
    app: Application, seeds: Sequence[Address], known: list[Server], *, size: int = 0
) -> Verdict:
    """`size` is how many pods there should be: one that does not exist is not among `known`."""
    cluster_name = next((server.cluster_name for server in known if server.cluster_name), "")
    asked = await asyncio.gather(
        *(_try(app, app.endpoint(seed), cluster_name, "", app.route.commands) for seed in seeds)
    )
    answers = [replies for attempt, replies in asked if attempt.reachable]
    servers = merged(known, servers_in_replies(answers[0], app.route) if answers else [])

    async def try_each(server: Server) -> tuple[Attempt, ...]:
        endpoints = (app.endpoint(address, server.tls_name) for address in server.addresses)
        tried = await asyncio.gather(
            *(_try(app, each, cluster_name, server.node_id) for each in endpoints)
        )
        return tuple(attempt for attempt, _ in tried)

    # The client would wait for each silent seed in turn.
    live = [seed for seed, (attempt, _) in zip(seeds, asked, strict=True) if attempt.reachable]
    attempts, (seen, client_error) = await asyncio.gather(
        asyncio.gather(*map(try_each, servers)),
        asyncio.to_thread(_connect, app, live or seeds[:1], cluster_name),
    )
    results = tuple(
        ServerResult(
            pod=server.pod,
            node_id=server.node_id,
            addresses=tried,
            seen_by_client=server.node_id in seen,
        )
        for server, tried in zip(servers, attempts, strict=True)
    )
    # Counted, not matched by pod: a seed may list a server that status has no node id for yet.
    running, expected = [result for result in results if result.node_id], max(size, len(known))
    return Verdict(
        ok=not client_error and len(running) >= expected and all(each.usable for each in running),
        expected_servers=expected,
        client_error=client_error,
        seeds=tuple(attempt for attempt, _ in asked),
        servers=results,
    )


async def _try(
    app: Application,
    endpoint: Endpoint,
    cluster_name: str,
    node_id: str,
    commands: Sequence[str] = (),
) -> tuple[Attempt, dict[str, str]]:
    """An answer is not enough: a load balancer or a reused address may lead to another server."""
    replies, problem = {}, ""
    try:
        replies = await ask(endpoint, ["node", "cluster-name", *commands], timeout=app.timeout)
    except InfoError as error:
        problem = str(error).removeprefix(f"{endpoint} ")
    else:
        if cluster_name and replies["cluster-name"] != cluster_name:
            problem = f"leads to another cluster, {replies['cluster-name']!r:.80}"
        elif node_id and replies["node"] != node_id:
            problem = f"leads to another server, {replies['node']!r:.80}"
    return Attempt(address=str(endpoint), reachable=not problem, error=problem), replies


def _connect(app: Application, seeds: Sequence[Address], cluster_name: str) -> tuple[set[str], str]:
    """The ids of the servers that the real client finds, or its error. It blocks."""
    import aerospike
    from aerospike.exception import AerospikeError

    aerospike.set_log_level(aerospike.LOG_LEVEL_OFF)
    milliseconds = max(1, round(app.timeout * 1000))
    settings: dict[str, Any] = {
        "hosts": [(*seed, app.tls_name or seed[0]) if app.tls else seed for seed in seeds],
        "use_services_alternate": app.route.alternate,
        "connect_timeout": milliseconds,
        "thread_pool_size": 0,
        "policies": {"login_timeout_ms": milliseconds},
    }
    if cluster_name:
        settings["cluster_name"] = cluster_name
    if app.tls:
        settings["tls"] = {"enable": True, **app.tls_files}
    if app.login and app.login.password is None:
        settings["policies"]["auth_mode"] = aerospike.AUTH_PKI
    elif app.login:
        settings |= {"user": app.login.user, "password": app.login.password}
    try:
        client = aerospike.client(settings)
        try:
            return {node["node_name"] for node in client.get_node_names()}, ""
        finally:
            client.close()
    except AerospikeError as error:
        code, message = [*error.args, None, None][:2]
        return set(), f"{message} (code {code})"
