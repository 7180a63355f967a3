"""Keep one store equal to one collection: list, watch, and recover from whatever breaks."""

import asyncio
import contextlib
import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

import msgspec
import structlog

from informers.client import Client
from informers.errors import ApiError, KubernetesError, Unreachable
from informers.health import WatchHealth
from informers.resource import Key, Resource
from informers.store import Change, Store, T, key_of
from metrics import runtime

PAGE_SIZE = 100  # every informer holds a page at start-up, which sets the peak of memory
WATCH_SECONDS = (300, 600)  # random, so that watches do not all end together
SHORTEST_WATCH = 1.0  # one that ends sooner with nothing new is a failure, not a clean end
UNAVAILABLE_RETRY = 60.0
TIME_SLICE = 0.002

log = structlog.get_logger(__name__)


@dataclass(frozen=True, slots=True)
class Collection:
    resource: Resource
    namespace: str
    label_selector: str
    field_selector: str


class _Metadata(msgspec.Struct, rename="camel"):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    continue_from: str = msgspec.field(name="continue", default="")


class _Identity(msgspec.Struct):
    metadata: _Metadata


class _Page(msgspec.Struct):
    metadata: _Metadata
    items: list[msgspec.Raw] | None = None


class _Event(msgspec.Struct):
    type: str
    object: msgspec.Raw


_decode_identity = msgspec.json.Decoder(_Identity).decode
_decode_page = msgspec.json.Decoder(_Page).decode
_decode_event = msgspec.json.Decoder(_Event).decode


class Backoff:
    """0.8 s, doubling to 30 s, plus up to as much again; two quiet minutes reset it."""

    FIRST, LONGEST, RESET = 0.8, 30.0, 120.0

    def __init__(self) -> None:
        self._delay = self.FIRST
        self._quiet_since = -math.inf

    async def wait(self) -> None:
        loop = asyncio.get_running_loop()
        if loop.time() - self._quiet_since >= self.RESET:
            self._delay = self.FIRST
        await asyncio.sleep(self._delay * random.uniform(1, 2))
        self._delay = min(2 * self._delay, self.LONGEST)
        self._quiet_since = loop.time()


class TimeSlice:
    """Lets a long loop give way to other tasks: `if turn.is_over(): await turn.give_way()`."""

    def __init__(self) -> None:
        self._ends = time.perf_counter() + TIME_SLICE

    def is_over(self) -> bool:
        return time.perf_counter() >= self._ends

    async def give_way(self) -> None:
        await asyncio.sleep(0)
        self._ends = time.perf_counter() + TIME_SLICE


class Reflector(Generic[T]):
    def __init__(
        self,
        client: Client,
        collection: Collection,
        store: Store[T],
        decode: Callable[[bytes], T],
        notify: Callable[[T | None, T | None, bool], None],
        *,
        optional: bool,
        silence: float,
    ) -> None:
        self.store = store
        self.listed = False
        self.refused = False  # optional, and the server has so far only said 403 or 404
        self.first_attempt_over = asyncio.Event()
        self.first_error: KubernetesError | None = None
        self.heard_at = time.monotonic()
        self._client = client
        self._collection = collection
        self._decode = decode
        self._notify = notify
        self._optional = optional
        self._silence = silence
        self._backoff = Backoff()
        self._name = collection.resource.qualified_name
        self.health = WatchHealth(self._name, optional=optional)
        self._log = log.bind(resource=self._name, namespace=collection.namespace or "*")

    async def run(self) -> None:
        while True:
            try:
                await self._list()
            except KubernetesError as error:
                await self._after_failed_list(error)
                continue
            self.health.listed()
            self.listed, self.refused, self.first_error = True, False, None
            self.first_attempt_over.set()
            while await self._watch_can_resume():
                pass

    async def _after_failed_list(self, error: KubernetesError) -> None:
        if isinstance(error, ApiError) and error.status == 404:
            # The server's own message is "404 page not found", which names nothing.
            missing = f"{self._name} {self._collection.resource.version}"
            error = ApiError(404, "", f"the API server does not serve {missing}: install its CRD")
        self.health.failed(error)
        # Once listed, a refusal does not empty the cache: a restarting server says 403 and 404.
        refusal = isinstance(error, ApiError) and error.status in (403, 404)
        if refusal and self._optional and not self.listed:
            if not self.refused:
                self._log.info("an optional resource is not available", error=str(error))
            self.refused, self.first_error = True, None
            self.first_attempt_over.set()
            await asyncio.sleep(UNAVAILABLE_RETRY)
            return
        if self.first_attempt_over.is_set():
            self._log.warning("cannot list", error=str(error))
        else:
            self.first_error = error  # reported by whoever waits for the sync
            self.first_attempt_over.set()
        await self._backoff.wait()

    async def _list(self) -> None:
        self.store.begin_list()
        listed: dict[Key, T] = {}
        metadata = await self._list_page("", listed)
        while metadata.continue_from:
            metadata = await self._list_page(metadata.continue_from, listed)
        await asyncio.sleep(0)
        changes = self.store.replace(listed, metadata.resource_version)
        self.heard_at = time.monotonic()
        turn = TimeSlice()
        # Objects of an optional resource that appears later are news, not a backlog.
        initial = not self.listed and not self.refused
        for old, new in changes:
            if turn.is_over():
                await turn.give_way()
            self._notify(old, new, initial)

    async def _list_page(self, continue_from: str, listed: dict[Key, T]) -> _Metadata:
        where = self._collection
        body = await self._client.list(
            where.resource,
            where.namespace,
            label_selector=where.label_selector,
            field_selector=where.field_selector,
            limit=PAGE_SIZE,
            continue_from=continue_from,
        )
        turn = TimeSlice()
        try:
            page = _decode_page(body)
            if not page.metadata.resource_version:
                raise ValueError("it has no resourceVersion")
            for item in page.items or ():
                if turn.is_over():
                    await turn.give_way()
                if (obj := self._listed_object(item)) is not None:
                    listed[key_of(obj)] = obj
        except (ValueError, RecursionError) as error:
            raise Unreachable(f"the answer is not a list of {self._name}: {error}") from None
        return page.metadata

    def _listed_object(self, item: msgspec.Raw) -> T | None:
        """Decode an item, unless the cached object is as good or is all there is."""
        if not self.store.delivered:
            return self._try_decode(item)
        identity = _decode_identity(item).metadata
        cached = self.store.delivered.get((identity.namespace, identity.name))
        if cached is None or cached.metadata.uid != identity.uid:
            return self._try_decode(item)
        if cached.metadata.resource_version == identity.resource_version:
            return cached
        return self._try_decode(item) or cached

    async def _watch_can_resume(self) -> bool:
        """Run one watch to its end. False means that only a new list can be trusted."""
        loop = asyncio.get_running_loop()
        started, version = loop.time(), self.store.version
        failure: Exception
        try:
            await self._watch()
        except Unreachable as error:
            reason, failure = "unreachable", error
        except ApiError as error:
            reason, failure = {410: "expired", 429: "throttled"}.get(error.status, "error"), error
        except (ValueError, RecursionError) as error:
            reason, failure = "error", Unreachable(f"unreadable event: {error}")
        else:
            if self.store.version != version or loop.time() - started >= SHORTEST_WATCH:
                runtime.WATCH_RESTARTS.labels(self._name, "ended").inc()
                return True
            reason, failure = "error", Unreachable("it ended at once")
        finally:
            self.health.closed()
        self.health.failed(failure)
        runtime.WATCH_RESTARTS.labels(self._name, reason).inc()
        report = self._log.info if reason == "expired" else self._log.warning
        report("a watch broke", error=str(failure))
        await self._backoff.wait()
        return reason in ("unreachable", "throttled")

    async def _watch(self) -> None:
        where = self._collection
        batches = self._client.watch(
            where.resource,
            where.namespace,
            version=self.store.version,
            seconds=random.randint(*WATCH_SECONDS),
            silence=self._silence,
            label_selector=where.label_selector,
            field_selector=where.field_selector,
        )
        async with contextlib.aclosing(batches):
            async for lines in batches:
                if not lines:
                    self.health.opened()
                self.heard_at, turn = time.monotonic(), TimeSlice()
                for line in lines:
                    if turn.is_over():
                        await turn.give_way()
                    for old, new in self._apply(_decode_event(line)):
                        self._notify(old, new, False)

    def _apply(self, event: _Event) -> list[Change[T]]:
        if event.type == "ERROR":
            raise ApiError.from_body(bytes(event.object))
        if event.type not in ("ADDED", "MODIFIED", "DELETED", "BOOKMARK"):
            raise ValueError(f"unknown type {event.type!r}")
        obj = None
        if event.type != "BOOKMARK":
            obj = self._own_write(event) or self._try_decode(event.object)
        metadata = _decode_identity(event.object).metadata if obj is None else obj.metadata
        if not metadata.resource_version:
            raise ValueError("it has no resourceVersion")
        if event.type == "DELETED":
            key = (metadata.namespace or "", metadata.name)
            return self.store.remove(key, obj, metadata.resource_version)
        if obj is None:
            # An unreadable object keeps its last readable state. Absent would mean deleted.
            return self.store.advance(metadata.resource_version)
        return self.store.put(obj)

    def _own_write(self, event: _Event) -> T | None:
        """Return the object if the event reports our own write, whose answer we have decoded."""
        if event.type == "DELETED" or not self.store.awaits_writes:
            return None
        identity = _decode_identity(event.object).metadata
        return self.store.written((identity.namespace, identity.name), identity.resource_version)

    def _try_decode(self, raw: msgspec.Raw) -> T | None:
        try:
            # A copy, so that a Raw field in the result cannot keep a whole page in memory.
            return self._decode(bytes(raw))
        except Exception as error:
            identity = _decode_identity(raw).metadata
            self._log.warning(
                "skipping an object that cannot be decoded",
                namespace=identity.namespace,
                name=identity.name,
                error=str(error),
            )
            return None
