"""Info commands that change a node. Each is safe to repeat, and raises InfoError if refused."""

import asyncio
from collections.abc import Iterable, Sequence

from controller.database.client.info import Endpoint, InfoError, ask
from controller.database.client.replies import excerpt, field_of, is_error
from controller.database.client.sweep import IN_FLIGHT
from controller.database.config.render import spell
from controller.database.config.set_config import LiveChange, reported_settings


class LiveChangeError(InfoError):
    def __init__(self, message: str, *, path: str = "", undone: bool) -> None:
        super().__init__(message)
        self.path = path  # of the change that failed
        self.undone = undone  # the node is known to have the settings that it had before


async def set_live(endpoint: Endpoint, changes: Sequence[LiveChange]) -> None:
    """All of the changes, or if possible none.

    They go one at a time and are read back, because the server says `ok` to commands that it
    carries out only in part. One that is already in place is skipped.
    """
    undo: list[tuple[LiveChange, list[str]]] = []
    for change in changes:
        try:
            before = await _read(endpoint, change)
            if _holds(change, before):
                continue
            # Noted first: a command whose reply is lost may still have been carried out.
            undo.append((change, _commands_to_restore(change, before)))
            reply = await _reply(endpoint, f"{change.setter}={spell(change.new)}")
            if reply != "ok":
                undo.pop()
                raise InfoError(f"{endpoint} refused it: {excerpt(reply)}")
            after = await _read(endpoint, change)
            if not _holds(change, after):
                raise InfoError(f"it reads back as {excerpt(after.get(change.field, ''))}")
        except InfoError as error:
            message = f"setting {change.path} to {spell(change.new)} failed: {error}"
            stuck = await _undo(endpoint, undo)
            if stuck:
                message += f"; {', '.join(stuck)} could not be set back"
            raise LiveChangeError(message, path=change.path, undone=not stuck) from None


async def recluster(endpoints: Iterable[Endpoint]) -> None:
    """Only the principal acts on it, and it may be any of them."""
    slots = asyncio.Semaphore(IN_FLIGHT)

    async def offer(endpoint: Endpoint) -> str:
        async with slots:
            try:
                reply = await _reply(endpoint, "recluster:")
            except InfoError as error:
                return str(error)
        if reply in ("ok", "ignored-by-non-principal"):
            return reply
        return f"{endpoint} answered {excerpt(reply)}"

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(offer(endpoint)) for endpoint in endpoints]
    outcomes = [task.result() for task in tasks]
    if "ok" not in outcomes:
        faults = (outcome for outcome in outcomes if outcome != "ignored-by-non-principal")
        raise InfoError(f"recluster failed: {next(faults, 'none of the nodes is the principal')}")


async def reset_heartbeats(endpoint: Endpoint) -> None:
    """Have a node join anew, so that the cluster forms again. The node keeps its data.

    On any node but the principal, that frees a jam once the replication factors are equal again.
    """
    await _order(endpoint, "set-config:context=network;heartbeat.protocol=reset")


async def tip(endpoint: Endpoint, host: str, port: int, tls_name: str = "") -> None:
    """`port` is a heartbeat port. The server checks a TLS one against its own `tls-name`."""
    command = f"tip:host={host};port={port}{';tls=true' if tls_name else ''}"
    # These say that it has the seed already, from 7.2 on and before.
    await _order(endpoint, command, also_fine=("ERROR::unknown", "error"))


async def forget_departed(endpoint: Endpoint, seeds: Sequence[str]) -> None:
    """`seeds` are `host:port`, as in the node's facts."""
    for seed in seeds:
        host, _, port = seed.rpartition(":")
        spelt = f"[{host.strip('[]')}]:{port}" if ":" in host else seed
        await _order(endpoint, f"tip-clear:host-port-list={spelt}", also_fine=("1 not found",))
    await _order(endpoint, "services-alumni-reset")


async def quiesce(endpoint: Endpoint) -> None:
    """Takes effect at the next recluster, as does undoing it."""
    await _order(endpoint, "quiesce:")


async def undo_quiesce(endpoint: Endpoint) -> None:
    await _order(endpoint, "quiesce-undo:")


async def set_fill_delay(endpoint: Endpoint, seconds: int) -> None:
    await _order(endpoint, f"set-config:context=service;migrate-fill-delay={seconds}")


async def set_roster(endpoint: Endpoint, namespace: str, nodes: Sequence[str]) -> None:
    """Pending until the next recluster. The active rack, if the nodes have one, goes with it."""
    current = await _reply(endpoint, f"roster:namespace={namespace}")
    rack, mark, _ = (field_of(current, "observed_nodes", ":") or "").rpartition("|")
    await _order(endpoint, f"roster-set:namespace={namespace};nodes={rack}{mark}{','.join(nodes)}")


async def _reply(endpoint: Endpoint, command: str) -> str:
    return (await ask(endpoint, [command]))[command]


async def _order(endpoint: Endpoint, command: str, *, also_fine: tuple[str, ...] = ()) -> None:
    reply = await _reply(endpoint, command)
    if reply != "ok" and not reply.endswith(also_fine):
        raise InfoError(f"{endpoint} refused {command!r}: {excerpt(reply)}")


async def _read(endpoint: Endpoint, change: LiveChange) -> dict[str, str]:
    reply = await _reply(endpoint, change.getter)
    # A set does not exist before its first record or setting.
    if is_error(reply) and not change.getter.startswith("sets/"):
        raise InfoError(f"{endpoint} answered {change.getter!r} with {excerpt(reply)}")
    return reported_settings(change, reply)


def _holds(change: LiveChange, settings: dict[str, str]) -> bool:
    if change.field == "any":
        return set(settings.values()) == {change.new}
    return settings.get(change.field) == spell(change.new)


def _commands_to_restore(change: LiveChange, before: dict[str, str]) -> list[str]:
    if change.field == "any":
        sink = change.setter.removesuffix("any")
        return [f"{sink}{context}={level}" for context, level in before.items()]
    return [f"{change.setter}={before.get(change.field, spell(change.old))}"]


async def _undo(endpoint: Endpoint, made: Sequence[tuple[LiveChange, list[str]]]) -> list[str]:
    """Backwards, through states that the server has accepted. Returns the paths left changed."""
    stuck: list[str] = []
    for position in reversed(range(len(made))):
        change, commands = made[position]
        try:
            replies = await ask(endpoint, commands)
        except InfoError:
            # Each further try at a silent node would cost another timeout.
            return stuck + [earlier.path for earlier, _ in made[: position + 1]]
        if any(reply != "ok" for reply in replies.values()):
            stuck.append(change.path)
    return stuck
