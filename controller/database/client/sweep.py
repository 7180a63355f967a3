"""Asking every node of a cluster at once. Whatever a node does, the result is a value."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence

import structlog
from msgspec import structs

from controller.database.client.facts import NodeFacts, Silence
from controller.database.client.info import (
    DEFAULT_LOGIN,
    Endpoint,
    InfoError,
    ask,
    ask_as_someone,
    own_roles,
)
from controller.database.client.replies import (
    excerpt,
    is_key,
    missing_commands,
    read_facts,
    sweep_commands,
)
from controller.model.edition import Version

log = structlog.get_logger(__name__)

IN_FLIGHT = 8


async def sweep(
    endpoints: Mapping[str, Endpoint],
    *,
    namespaces: Sequence[str] = (),
    shipments: Sequence[tuple[str, str]] = (),
    versions: Mapping[str, Version] | None = None,
    timeout: float = 2.0,
    limit: asyncio.Semaphore | None = None,
    on_reply: Callable[[str, NodeFacts | Silence], None] | None = None,
    observe_latency: Callable[[float], None] | None = None,
) -> dict[str, NodeFacts | Silence]:
    """Ask each node in one round trip, or two if its version or a namespace was not known.

    `limit` bounds the nodes in flight, and may be shared by a cluster's concurrent sweeps.
    `on_reply` hears of each node as it answers, without waiting for the slowest.
    """
    slots = limit or asyncio.Semaphore(IN_FLIGHT)
    clock = asyncio.get_running_loop().time

    async def visit(name: str) -> NodeFacts | Silence:
        commands = sweep_commands(namespaces, shipments, (versions or {}).get(name, ()))
        async with slots:
            started = clock()
            try:
                facts = await _facts_of(endpoints[name], commands, timeout)
            except Exception as error:  # or one odd reply would end the polls of every node
                log.exception("A node's reply could not be read", pod=name)
                facts = Silence(f"its reply could not be read ({type(error).__name__})")
        if observe_latency:
            observe_latency(clock() - started)
        if on_reply:
            on_reply(name, facts)
        return facts

    async with asyncio.TaskGroup() as group:
        tasks = {name: group.create_task(visit(name)) for name in endpoints}
    return {name: task.result() for name, task in tasks.items()}


async def stable_key(
    endpoints: Mapping[str, Endpoint],
    *,
    size: int,
    migrating: Collection[str] = (),
    timeout: float = 2.0,
    limit: asyncio.Semaphore | None = None,
) -> str | Silence:
    """The safe check: each of the `size` nodes, asked by its own address, gives one key twice.

    Migration counts read zero for seconds after a node comes or goes, and the survivors of a
    death keep their old key for a while. Only the node that is gone fails to give it. The nodes in
    `migrating` may have migrations left.
    """
    if not endpoints or len(endpoints) != size:
        return Silence(f"{len(endpoints)} nodes can be asked, and {size} must answer")
    slots = limit or asyncio.Semaphore(IN_FLIGHT)
    first = await _shared_key(endpoints, migrating, timeout, slots)
    if isinstance(first, Silence):
        return first
    second = await _shared_key(endpoints, migrating, timeout, slots)
    if isinstance(second, str) and second != first:
        return Silence("the cluster changed between two checks")
    return second


async def _facts_of(
    endpoint: Endpoint, commands: Sequence[str], timeout: float
) -> NodeFacts | Silence:
    try:
        login, replies = await ask_as_someone(endpoint, commands, timeout=timeout)
        if more := missing_commands(replies):
            replies |= await ask(endpoint, more, timeout=timeout)
    except InfoError as error:
        return Silence(str(error))
    facts = read_facts(replies)
    if not isinstance(facts, NodeFacts) or login is None:
        return facts
    facts = structs.replace(facts, secured=True, has_old_login=login != endpoint.logins[0])
    if login not in endpoint.defaults:
        return facts
    if facts.has_old_login or await _has_default_roles(endpoint, timeout):
        return structs.replace(facts, lacks_users=True, is_public=login == DEFAULT_LOGIN)
    return facts


async def _has_default_roles(endpoint: Endpoint, timeout: float) -> bool:
    """Whether our user lacks `sys-admin`, which every sync grants and a new server does not.

    That alone tells them apart where our own login is also a new server's default one.
    """
    try:
        roles = await own_roles(endpoint, timeout=timeout)
    except InfoError:
        return False  # the next sweep asks again
    return roles is not None and "sys-admin" not in roles


async def _shared_key(
    endpoints: Mapping[str, Endpoint],
    migrating: Collection[str],
    timeout: float,
    slots: asyncio.Semaphore,
) -> str | Silence:
    async def visit(name: str) -> tuple[str, str] | Silence:
        ignore = "true" if name in migrating else "false"
        command = f"cluster-stable:size={len(endpoints)};ignore-migrations={ignore}"
        async with slots:
            try:
                replies = await ask(endpoints[name], ["node", command], timeout=timeout)
            except InfoError as error:
                return Silence(f"{name}: {error}")
        if not is_key(replies[command]):
            return Silence(f"{name} has not settled: {excerpt(replies[command])}")
        return replies["node"], replies[command]

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(visit(name)) for name in endpoints]
    keys = {}
    for task in tasks:
        answer = task.result()
        if isinstance(answer, Silence):
            return answer
        keys[answer[0]] = answer[1]
    # A dead pod's address may already belong to another pod, which would answer for both.
    if len(keys) < len(endpoints):
        return Silence("two pods answer with the same node id")
    if len(set(keys.values())) > 1:
        return Silence("the nodes disagree on who is in the cluster")
    return keys.popitem()[1]
