"""Keeps one cluster's replies fresh in the background. No pass ever waits for a node."""

import asyncio
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from controller.database.client.facts import NodeFacts, Silence
from controller.database.client.info import Endpoint
from controller.database.client.sweep import IN_FLIGHT, sweep
from controller.reconcile.observe.cadence import Cadence
from controller.reconcile.observe.pacer import Pacer
from metrics.clusters import INFO_LATENCY

# How long the answers of quick nodes wait for the slow ones.
PATIENCE = 0.1


class Server(NamedTuple):
    instance: str
    node_id: str  # empty if not known
    endpoint: Endpoint


class _Answer(NamedTuple):
    instance: str
    epoch: int
    reply: NodeFacts | Silence


class Probe:
    def __init__(self, on_news: Callable[[], None], pacer: Pacer) -> None:
        self._on_news = on_news
        self._pacer = pacer
        self._servers: Mapping[str, Server] = {}
        self._namespaces: Sequence[str] = ()
        self._shipments: Sequence[tuple[str, str]] = ()
        self._answers: dict[str, _Answer] = {}
        self._asking: set[tuple[str, str]] = set()
        self._rounds: set[asyncio.Task[None]] = set()
        self._epoch = 0
        self._last_round = -math.inf
        self._cadence = Cadence()
        self._timer: asyncio.TimerHandle | None = None
        self.limit = asyncio.Semaphore(IN_FLIGHT)

    def aim(
        self,
        servers: Mapping[str, Server],
        namespaces: Sequence[str],
        shipments: Sequence[tuple[str, str]] = (),
    ) -> None:
        """Follow these servers, and forget what their predecessors said."""
        self._servers, self._namespaces, self._shipments = servers, namespaces, shipments
        self._answers = {
            name: answer
            for name, answer in self._answers.items()
            if name in servers and servers[name].instance == answer.instance
        }

    def expire(self) -> None:
        """What the nodes said so far may no longer hold."""
        self._epoch += 1

    @property
    def replies(self) -> dict[str, NodeFacts | Silence]:
        return {name: answer.reply for name, answer in self._answers.items()}

    @property
    def current(self) -> bool:
        """Silence is the most cautious answer, so it stands until the node breaks it."""
        return all(
            (answer := self._answers.get(name)) is not None
            and (answer.epoch == self._epoch or isinstance(answer.reply, Silence))
            for name in self._servers
        )

    def endpoint(self, pod: str) -> Endpoint:
        return self._servers[pod].endpoint

    def answering(self) -> list[str]:
        return [
            name for name, answer in self._answers.items() if isinstance(answer.reply, NodeFacts)
        ]

    def ask_again_within(self, interval: float, *, routine: bool, migrating: bool) -> bool:
        """Counted from the last round. False if there is no server, and so no news to come.

        Nothing waits on a `routine` round, so it may be a little late. One that only waits for the
        end of `migrating` comes when that is near.
        """
        if self._timer is not None:
            self._timer.cancel()
        if not self._servers:
            return False
        loop = asyncio.get_running_loop()
        pause = self._cadence.shortest_pause(len(self._servers), migrating=migrating)
        interval = max(interval, pause)
        due = self._last_round + interval if self.current else -math.inf
        start = self._await_turn if routine else self._start_round
        self._timer = loop.call_at(max(due, loop.time()), start)
        return True

    async def ask_now(self, pods: Collection[str]) -> None:
        """For the last look before a step."""
        await self._ask(pods)

    def close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._pacer.withdraw(self._start_round)
        for task in self._rounds:
            task.cancel()

    def _await_turn(self) -> None:
        self._pacer.submit(self._start_round)

    def _start_round(self) -> None:
        # A node that is still being asked is left out, so a frozen one holds up no other.
        idle = {(name, server.instance) for name, server in self._servers.items()} - self._asking
        if not idle:
            return
        self._asking |= idle
        self._last_round = asyncio.get_running_loop().time()
        task = asyncio.create_task(self._round(idle))
        self._rounds.add(task)
        task.add_done_callback(self._rounds.discard)

    async def _round(self, asked: set[tuple[str, str]]) -> None:
        instances = dict(asked)
        early = asyncio.get_running_loop().call_later(PATIENCE, self._on_news)
        try:
            await self._ask(instances, lambda name: self._asking.discard((name, instances[name])))
        finally:
            early.cancel()
            facts = (reply for reply in self.replies.values() if isinstance(reply, NodeFacts))
            self._cadence.note(sum(node.migrations for node in facts), self._last_round)
            self._on_news()

    async def _ask(self, names: Collection[str], done: Callable[[str], None] | None = None) -> None:
        epoch = self._epoch
        servers = {name: self._servers[name] for name in names if name in self._servers}

        def record(name: str, reply: NodeFacts | Silence) -> None:
            server = servers[name]
            if isinstance(reply, NodeFacts) and server.node_id not in ("", reply.node_id):
                reply = Silence(f"its address is answered by another node, {reply.node_id}")
            if name in self._servers and self._servers[name].instance == server.instance:
                self._answers[name] = _Answer(server.instance, epoch, reply)
            if done:
                done(name)

        for name in names:
            if done and name not in servers:
                done(name)
        await sweep(
            {name: server.endpoint for name, server in servers.items()},
            namespaces=self._namespaces,
            shipments=self._shipments,
            versions={n: r.version for n, r in self.replies.items() if isinstance(r, NodeFacts)},
            limit=self.limit,
            on_reply=record,
            observe_latency=INFO_LATENCY.observe,
        )
