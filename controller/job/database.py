"""The cluster as a Job sees it. absctl would scan whatever part of it answers."""

import asyncio
import itertools
import math
import os
import re
from collections.abc import Coroutine, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from msgspec import structs

from controller.database.client.facts import Silence
from controller.database.client.info import Endpoint, InfoError, Login, LoginError, ask
from controller.database.client.peers import Route, servers_in_replies
from controller.database.client.replies import field_of
from controller.database.client.sweep import IN_FLIGHT, stable_key
from controller.database.client.tls import TlsError, client_context
from controller.job.failure import RunFailed, all_of
from controller.model.orders import PASSWORD_VARIABLE, Connection

WHOLE_WITHIN = 300.0
# A node is dropped after 1.5 s of silence, and takes longer than this to be taken back.
_POLL = 1.0
_TIMEOUT = 10.0
_SET = re.compile(r"ns=([^:;]+):set=([^:;]+):")

T = TypeVar("T")


def password_of(connection: Connection) -> str:
    if connection.password_file:
        return read_mounted(connection.password_file).decode()
    return os.environ.get(PASSWORD_VARIABLE, "")


def read_mounted(path: str) -> bytes:
    """Read a key of a Secret, or all of them if the path is its directory."""
    try:
        files = sorted(Path(path).glob("[!.]*")) if Path(path).is_dir() else [Path(path)]
        return b"\n".join(file.read_bytes() for file in files)
    except OSError as error:
        message = f"Cannot read {path}: {error.strerror}. Check that its Secret has that key."
        raise RunFailed("SecretUnusable", message) from None


class Database:
    """The nodes of a cluster that was whole, and what each said of its namespaces then."""

    def __init__(self, nodes: Sequence[Endpoint], replies: Sequence[Mapping[str, str]]) -> None:
        self._nodes, self._replies = nodes, replies
        self._opened = asyncio.get_running_loop().time()
        self._size = len(nodes)
        self.namespaces = _namespaces(replies)

    @classmethod
    async def once_whole(cls, connection: Connection) -> Self:
        deadline = asyncio.get_running_loop().time() + WHOLE_WITHIN
        while True:
            try:
                return cls(*await _whole(connection))
            except (LoginError, TlsError) as error:
                raise RunFailed("LoginFailed", f"Cannot connect: {error}.") from None
            except InfoError as error:
                if asyncio.get_running_loop().time() > deadline:
                    message = f"The cluster was not whole within {WHOLE_WITHIN:.0f} s: {error}."
                    raise RunFailed("ClusterNotWhole", message) from None
            await asyncio.sleep(_POLL)

    @property
    def size(self) -> int:
        return len(self._nodes)

    @property
    def sets(self) -> set[tuple[str, str]]:
        """Its sets, each with its namespace."""
        return {found for each in self._replies for found in _SET.findall(each["sets"])}

    def objects_in_set(self, namespace: str, name: str) -> int:
        """Count a set's records, without their further copies."""
        head = f"ns={namespace}:set={name}:"
        entries = (
            e for each in self._replies for e in each["sets"].split(";") if e.startswith(head)
        )
        objects = sum(int(field_of(entry, "objects", ":") or 0) for entry in entries)
        return math.ceil(objects / self.copies(namespace))

    def values(self, namespace: str, name: str) -> list[str]:
        """Return a statistic or setting of a namespace, from each node that has it."""
        return _values(self._replies, namespace, name)

    def total(self, namespace: str, name: str) -> int:
        return sum(map(int, self.values(namespace, name)))

    def copies(self, namespace: str) -> int:
        return max([1, *map(int, self.values(namespace, "effective_replication_factor"))])

    async def asked_again(self) -> Self:
        """Return how the same nodes are now, or fail if one has left or restarted."""
        try:
            replies = await _ask_about_namespaces(self._nodes)
        except InfoError as error:
            raise _changed(str(error)) from None
        elapsed = asyncio.get_running_loop().time() - self._opened
        for node, before, now in zip(self._nodes, self._replies, replies, strict=True):
            self._note_size(now["statistics"])
            earlier, later = (int(field_of(r["statistics"], "uptime") or 0) for r in (before, now))
            if later < max(earlier, elapsed - _TIMEOUT) or now["node"] != before["node"]:
                raise _changed(f"{node} has restarted")
        return type(self)(self._nodes, replies)

    async def while_whole(self, work: Coroutine[Any, Any, T]) -> T:
        """Do the work, and fail as soon as a node leaves. One that joins does no harm."""

        async def watch() -> None:
            for node in itertools.cycle(self._nodes):
                await asyncio.sleep(_POLL)
                try:
                    self._note_size((await ask(node, ["statistics"]))["statistics"])
                except InfoError:
                    continue  # if it is gone, the next one says so

        watching, working = asyncio.create_task(watch()), asyncio.create_task(work)
        try:
            done, _ = await asyncio.wait((watching, working), return_when="FIRST_COMPLETED")
            if watching in done:
                watching.result()
            if isinstance(working.exception(), RunFailed):
                await self.asked_again()  # a lost node is the better explanation
            return working.result()
        finally:
            watching.cancel()
            working.cancel()
            await asyncio.gather(watching, working, return_exceptions=True)

    def _note_size(self, statistics: str) -> None:
        size = int(field_of(statistics, "cluster_size") or 0)
        if size < self._size:
            raise _changed(f"it went from {self._size} nodes to {size}")
        self._size = size


def _changed(cause: str) -> RunFailed:
    message = f"The cluster lost a node meanwhile, so records may be missing: {cause}."
    return RunFailed("CopiesLost", message)


async def _whole(connection: Connection) -> tuple[list[Endpoint], list[dict[str, str]]]:
    nodes = await _discover(connection)
    if len(nodes) < connection.size:
        raise InfoError(f"it has {len(nodes)} of {connection.size} nodes")
    key = await stable_key({str(node): node for node in nodes}, size=len(nodes), timeout=_TIMEOUT)
    if isinstance(key, Silence):
        raise InfoError(key.cause)
    replies = await _ask_about_namespaces(nodes)
    for namespace in _namespaces(replies):
        for state in ("unavailable", "dead"):
            if any(map(int, _values(replies, namespace, f"{state}_partitions"))):
                raise InfoError(f"namespace {namespace} has {state} partitions")
    return nodes, replies


async def _discover(connection: Connection) -> list[Endpoint]:
    route = Route(tls=connection.tls is not None, alternate=connection.alternate)
    context, logins = None, tuple[Login, ...]()
    if connection.tls:
        pems = (read_mounted(path) if path else None for path in structs.astuple(connection.tls))
        context = client_context(next(pems) or b"", *pems)
    if connection.user or connection.by_certificate:
        password = None if connection.by_certificate else password_of(connection)
        logins = (Login(connection.user, password),)
    for seed in connection.seeds:
        endpoint = Endpoint(seed.host, seed.port, context, seed.tls_name, logins)
        try:
            replies = await ask(endpoint, ["node", *route.commands], timeout=_TIMEOUT)
            break
        except InfoError:
            if seed is connection.seeds[-1]:
                raise
    servers = servers_in_replies(replies, route)
    if lacking := [server.node_id for server in servers if not server.addresses]:
        raise InfoError(f"node {lacking[0]} advertises no address of this kind")
    return [
        Endpoint(*server.addresses[0], context, server.tls_name or endpoint.tls_name, logins)
        for server in servers
    ]


async def _ask_about_namespaces(nodes: Sequence[Endpoint]) -> list[dict[str, str]]:
    async def one(node: Endpoint) -> dict[str, str]:
        replies = await ask(node, ["node", "namespaces", "statistics", "sets"], timeout=_TIMEOUT)
        commands = [f"namespace/{name}" for name in _namespaces([replies])]
        return replies | await ask(node, commands, timeout=_TIMEOUT)

    return await all_of(map(one, nodes), IN_FLIGHT)


def _namespaces(replies: Sequence[Mapping[str, str]]) -> list[str]:
    return sorted({name for each in replies for name in each["namespaces"].split(";") if name})


def _values(replies: Sequence[Mapping[str, str]], namespace: str, name: str) -> list[str]:
    found = (field_of(each.get(f"namespace/{namespace}", ""), name) for each in replies)
    return [value for value in found if value is not None]
