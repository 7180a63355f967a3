"""Kubernetes events, written in the background. They are a courtesy: none may hold up work."""

import asyncio
import contextlib
import math
import time
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import structlog

from informers.client import Client
from informers.errors import ApiError, KubernetesError, Unreachable
from informers.resource import EVENTS
from metrics import runtime
from metrics.text import printable

BUFFER = 4096
REMEMBERED = 1024  # written events whose repeats still raise their count
REPEAT_INTERVAL = 10.0  # between two writes of one event, be they repeats or retries
MOST_ATTEMPTS = 6
FLUSH_DEADLINE = 5.0
LONGEST_MESSAGE = 1024
_TIMER_SLACK = 0.001  # a timer may fire a little early

log = structlog.get_logger(__name__)


class _Topic(NamedTuple):
    """What makes two events the same."""

    regarding: tuple[tuple[str, str], ...]
    reason: str
    message: str
    warning: bool


@dataclass(slots=True)
class _Series:
    name: str
    first_seen: str
    last_seen: str = ""
    count: int = 0
    exists: bool = False
    failures: int = 0
    next_write_at: float = -math.inf


class EventRecorder:
    def __init__(self, client: Client, component: str) -> None:
        self._client = client
        self._component = component
        self._pending: dict[_Topic, _Series] = {}
        self._written: OrderedDict[_Topic, _Series] = OrderedDict()
        self._news = asyncio.Event()
        self._writing = asyncio.Lock()
        self._serial = 0

    def emit(
        self, regarding: Mapping[str, str], reason: str, message: str, *, warning: bool = False
    ) -> None:
        """Queue an event about the object with this apiVersion, kind, namespace, name and uid."""
        message = printable(message)
        if len(message) > LONGEST_MESSAGE:
            message = message[: LONGEST_MESSAGE - 3] + "..."
        topic = _Topic(tuple(sorted(regarding.items())), reason, message, warning)
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        series = self._pending.get(topic)
        if series is None:
            if len(self._pending) >= BUFFER:
                runtime.EVENTS_DROPPED.inc()
                return
            series = self._written.pop(topic, None) or _Series(self._new_name(regarding), now)
            self._pending[topic] = series
            self._news.set()
        series.count += 1
        series.last_seen = now

    async def run(self) -> None:
        """Write events until cancelled."""
        loop = asyncio.get_running_loop()
        while True:
            self._news.clear()
            due = min((series.next_write_at for series in self._pending.values()), default=None)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(None if due is None else max(0, due - loop.time())):
                    await self._news.wait()
            await self._write_due(loop.time() + _TIMER_SLACK)

    async def flush(self) -> None:
        """Try once to write everything that waits, for a few seconds at most."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_DEADLINE):
                await self._write_due(math.inf)

    def _new_name(self, regarding: Mapping[str, str]) -> str:
        self._serial = max(time.time_ns(), self._serial + 1)
        return f"{regarding['name'][:230].rstrip('.-')}.{self._serial:x}"

    async def _write_due(self, now: float) -> None:
        async with self._writing:
            for topic in [t for t, series in self._pending.items() if series.next_write_at <= now]:
                await self._attempt(topic, self._pending[topic])

    async def _attempt(self, topic: _Topic, series: _Series) -> None:
        count = series.count
        try:
            await self._write(topic, series)
        except KubernetesError as error:
            series.failures += 1
            if not _may_pass(error) or series.failures >= MOST_ATTEMPTS:
                log.warning("dropping an event", reason=topic.reason, error=str(error))
                runtime.EVENTS_DROPPED.inc()
                del self._pending[topic]
        else:
            series.exists, series.failures = True, 0
            if series.count == count:  # else it was repeated meanwhile, and stays pending
                self._written[topic] = self._pending.pop(topic)
                if len(self._written) > REMEMBERED:
                    self._written.popitem(last=False)
        series.next_write_at = asyncio.get_running_loop().time() + REPEAT_INTERVAL

    async def _write(self, topic: _Topic, series: _Series) -> None:
        regarding = dict(topic.regarding)
        namespace = regarding.get("namespace") or "default"
        tally = {"count": series.count, "lastTimestamp": series.last_seen}
        if series.exists:
            try:
                await self._client.patch(EVENTS, namespace, series.name, tally)
                return
            except ApiError as error:
                if error.status != 404:  # events expire after an hour
                    raise
        event = {
            "apiVersion": EVENTS.api_version,
            "kind": EVENTS.kind,
            "metadata": {"name": series.name, "namespace": namespace},
            "involvedObject": regarding,
            "reason": topic.reason,
            "message": topic.message,
            "type": "Warning" if topic.warning else "Normal",
            "source": {"component": self._component},
            "reportingComponent": self._component,
            "firstTimestamp": series.first_seen,
            **tally,
        }
        try:
            await self._client.create(EVENTS, namespace, event)
        except ApiError as error:
            if error.status != 409:  # an earlier attempt got through, and its answer was lost
                raise
            await self._client.patch(EVENTS, namespace, series.name, tally)


def _may_pass(error: KubernetesError) -> bool:
    if isinstance(error, ApiError):
        return error.status in (401, 429) or error.status >= 500
    return isinstance(error, Unreachable)
