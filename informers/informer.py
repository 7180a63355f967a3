"""A live, indexed cache of one resource, and notice of each change to it.

The cache is updated before any handler runs, and its objects must not be changed. It can lag
the server, except for writes reported through `observe` and `forget`. An object that was
deleted and recreated between two lists looks like an update, so compare UIDs.
"""

import asyncio
import builtins
import random
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Generic

import structlog

from informers.client import Client
from informers.errors import Unreachable
from informers.health import WatchHealth
from informers.reflector import Collection, Reflector, TimeSlice
from informers.resource import Key, Resource
from informers.store import Index, Store, T
from metrics import runtime

SYNC_DEADLINE = 120.0
RESYNC_PERIOD = 10 * 3600.0
# The server sends a bookmark about once a minute, though it does not promise to.
SILENCE = 70.0

log = structlog.get_logger(__name__)

Handler = Callable[[T | None, T | None, bool], None]


class Informer(Generic[T]):
    def __init__(
        self,
        client: Client,
        resource: Resource,
        decode: Callable[[bytes], T],
        *,
        namespaces: Sequence[str] = (),
        label_selector: str = "",
        field_selector: str = "",
        indexes: Mapping[str, Callable[[T], Iterable[Hashable]]] | None = None,
        same: Callable[[T, T], bool] | None = None,
        optional: bool = False,
        silence: float = SILENCE,
    ) -> None:
        """Watch the given namespaces, or all. A watch silent for `silence` is reopened.

        An update for which `same(old, new)` holds reaches the cache, and no handler.
        """
        self.resource = resource
        self._same = same
        self._index = Index(indexes or {})
        self._handlers: builtins.list[Handler[T]] = []
        if not resource.namespaced or not namespaces or "" in namespaces:
            namespaces = [""]
        self._reflectors = {
            namespace: Reflector(
                client,
                Collection(resource, namespace, label_selector, field_selector),
                Store(self._index),
                decode,
                self._notify,
                optional=optional,
                silence=silence,
            )
            for namespace in namespaces
        }

    def subscribe(self, handler: Handler[T]) -> None:
        """Call `handler(old, new, initial)` on each change. It should only enqueue keys.

        `old` is what the watch last reported, whatever `observe` has stored since; on a delete,
        it is the last known state. `initial` marks what is no news: the first list, the
        periodic resync, and the replay that a late subscriber gets at once.
        """
        self._handlers.append(handler)
        for obj in self._delivered():
            handler(None, obj, True)

    async def run(self) -> None:
        """Keep the cache current until cancelled."""
        with runtime.CACHES.tracking(self.resource.qualified_name, self._vitals):
            async with asyncio.TaskGroup() as tasks:
                for reflector in self._reflectors.values():
                    tasks.create_task(reflector.run())
                await self._resync_forever()

    async def wait_synced(self) -> None:
        """Wait until handlers have seen the first list, or raise why it failed.

        `run` keeps trying after a failure, so a later call may succeed.
        """
        try:
            async with asyncio.timeout(SYNC_DEADLINE):
                for reflector in self._reflectors.values():
                    await reflector.first_attempt_over.wait()
                    if reflector.first_error:
                        raise reflector.first_error
        except TimeoutError:
            raise Unreachable(
                f"listing {self.resource.qualified_name} took more than {SYNC_DEADLINE:g} s"
            ) from None

    @property
    def available(self) -> bool:
        """Whether every namespace has been listed. An optional resource may never be."""
        return all(reflector.listed for reflector in self._reflectors.values())

    @property
    def watches(self) -> builtins.list[WatchHealth]:
        return [reflector.health for reflector in self._reflectors.values()]

    def get(self, key: Key) -> T | None:
        return self._index.objects.get(key)

    def by_index(self, name: str, value: Hashable) -> builtins.list[T]:
        return self._index.find(name, value)

    def list(self) -> builtins.list[T]:
        return builtins.list(self._index.objects.values())

    def observe(self, obj: T) -> None:
        """Show the response to our own write at once, unless it is old news.

        No handler is called: the watch event for that write still follows.
        """
        if store := self._store_for(obj.metadata.namespace):
            store.observe(obj)

    def forget(self, key: Key, uid: str) -> None:
        """Hide an object that our own delete removed for good.

        One that is only terminating must go to `observe`, or it stays hidden until a relist.
        """
        if store := self._store_for(key[0]):
            store.forget(key, uid)

    def _store_for(self, namespace: str) -> Store[T] | None:
        reflector = self._reflectors.get("") or self._reflectors.get(namespace)
        return reflector.store if reflector and not reflector.refused else None

    def _delivered(self) -> builtins.list[T]:
        return [obj for each in self._reflectors.values() for obj in each.store.delivered.values()]

    def _notify(self, old: T | None, new: T | None, initial: bool) -> None:
        if old and new and not initial and self._same and self._same(old, new):
            return
        for handler in self._handlers:
            try:
                handler(old, new, initial)
            except Exception:
                log.exception("a handler crashed", resource=self.resource.qualified_name)

    async def _resync_forever(self) -> None:
        while True:
            await asyncio.sleep(RESYNC_PERIOD * random.uniform(0.9, 1.1))
            turn = TimeSlice()
            for key in builtins.list(self._index.objects):
                if (obj := self.get(key)) is not None:
                    self._notify(obj, obj, True)
                if turn.is_over():
                    await turn.give_way()

    def _vitals(self) -> runtime.CacheVitals:
        now = time.monotonic()
        ages = [now - each.heard_at for each in self._reflectors.values() if not each.refused]
        return runtime.CacheVitals(len(self._index.objects), max(ages, default=0.0))
