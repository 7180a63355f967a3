"""An indexed cache that shows our own writes before the watch reports them.

Readers see, for each key, the newest of what the watch delivered and what we wrote. A watch
delivers versions in order, so one number, its position, tells whether a write is news: at or
below it, the watch has already delivered that version and anything since, a delete included.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Generic, NamedTuple, Protocol, TypeVar

import structlog

from informers.resource import Key

# A deleted UID matters only until the watch catches up, which is far fewer deletes later.
REMEMBERED_DELETES = 4096

log = structlog.get_logger(__name__)


class Metadata(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def namespace(self) -> str: ...
    @property
    def uid(self) -> str: ...
    @property
    def resource_version(self) -> str: ...


class Object(Protocol):
    @property
    def metadata(self) -> Metadata: ...


T = TypeVar("T", bound=Object)

Change = tuple[T | None, T | None]
"""Old and new. None stands for absent."""


def key_of(obj: Object) -> Key:
    return obj.metadata.namespace or "", obj.metadata.name


class Index(Generic[T]):
    """The objects that readers see, by key and by each index."""

    def __init__(self, functions: Mapping[str, Callable[[T], Iterable[Hashable]]]) -> None:
        self.objects: dict[Key, T] = {}
        self._functions = dict(functions)
        self._buckets: dict[str, dict[Hashable, dict[Key, T]]] = {name: {} for name in functions}

    def find(self, name: str, value: Hashable) -> list[T]:
        return list(self._buckets[name].get(value, {}).values())

    def set(self, key: Key, new: T | None) -> None:
        old = self.objects.get(key)
        if new is old:
            return
        if new is None:
            del self.objects[key]
        else:
            self.objects[key] = new
        for name, buckets in self._buckets.items():
            values = self._values(name, new)
            for value in self._values(name, old) - values:
                del buckets[value][key]
                if not buckets[value]:
                    del buckets[value]
            if new is not None:
                for value in values:
                    buckets.setdefault(value, {})[key] = new

    def _values(self, name: str, obj: T | None) -> frozenset[Hashable]:
        if obj is None:
            return frozenset()
        try:
            return frozenset(self._functions[name](obj))
        except Exception:
            log.exception("cannot index an object", index=name, key=key_of(obj))
            return frozenset()


class _Write(NamedTuple, Generic[T]):
    version: int
    obj: T
    lists_begun: int


class Store(Generic[T]):
    """What one watch knows. The watches of several namespaces share an `Index`."""

    def __init__(self, index: Index[T]) -> None:
        self.delivered: dict[Key, T] = {}
        self.version = ""
        self._index = index
        self._written: dict[Key, _Write[T]] = {}  # only versions beyond the position
        self._deleted: OrderedDict[str, int] = OrderedDict()  # UID -> lists begun by then
        self._lists_begun = 0

    def observe(self, obj: T) -> None:
        key, version = key_of(obj), _number(obj.metadata.resource_version)
        position = _number(self.version or "0")
        if version is None or position is None or version <= position:
            return
        if key not in self._written or version > self._written[key].version:
            self._written[key] = _Write(version, obj, self._lists_begun)
            self._publish(key)

    @property
    def awaits_writes(self) -> bool:
        """Whether the watch has yet to report a write of ours."""
        return bool(self._written)

    def written(self, key: Key, version: str) -> T | None:
        """Return the object that our own write made, if it has just this version."""
        write = self._written.get(key)
        return write.obj if write and write.version == _number(version) else None

    def forget(self, key: Key, uid: str) -> None:
        self._deleted[uid] = self._lists_begun
        if len(self._deleted) > REMEMBERED_DELETES:
            self._deleted.popitem(last=False)
        self._publish(key)

    def put(self, obj: T) -> list[Change[T]]:
        key = key_of(obj)
        old = self.delivered.get(key)
        self.delivered[key] = obj
        return [(old, obj), *self._advance_past(key, obj.metadata.resource_version)]

    def remove(self, key: Key, last: T | None, version: str) -> list[Change[T]]:
        cached = self.delivered.pop(key, None)
        old = cached if last is None else last
        changes: list[Change[T]] = [] if old is None else [(old, None)]
        return changes + self._advance_past(key, version)

    def advance(self, version: str) -> list[Change[T]]:
        """Move the position, and drop the writes that it passed.

        The watch never reported those (they left its selector, or came and went between two
        lists). Somebody may have read them, so their going is a change too.
        """
        self.version = version
        if not self._written or (position := _number(version)) is None:
            return []
        return self._drop_writes([k for k, w in self._written.items() if w.version <= position])

    def begin_list(self) -> None:
        """Call before asking for a list, which then reflects every write made so far."""
        self._lists_begun += 1

    def replace(self, listed: dict[Key, T], version: str) -> list[Change[T]]:
        """Take a complete list. An object that is unchanged must be the one already cached."""
        before, self.delivered = self.delivered, listed
        changes: list[Change[T]] = [(old, None) for k, old in before.items() if k not in listed]
        changes += [(before.get(k), new) for k, new in listed.items() if before.get(k) is not new]
        # The list outranks whatever preceded it, even if a restored etcd turned versions back.
        current = self._lists_begun
        self._deleted = OrderedDict((u, n) for u, n in self._deleted.items() if n == current)
        missed = self._drop_writes([k for k, w in self._written.items() if w.lists_begun < current])
        missed += self.advance(version)
        for key in before.keys() - listed.keys():
            self._publish(key)
        for key in listed:
            self._publish(key)
        reported = {key_of(obj) for change in changes for obj in change if obj} if missed else ()
        return changes + [(old, new) for old, new in missed if old and key_of(old) not in reported]

    def _advance_past(self, key: Key, version: str) -> list[Change[T]]:
        write = self._written.get(key)
        if write and write.version <= (_number(version) or write.version):
            del self._written[key]
        self._publish(key)
        return self.advance(version)

    def _drop_writes(self, keys: list[Key]) -> list[Change[T]]:
        changes: list[Change[T]] = []
        for key in keys:
            changes.append((self._written.pop(key).obj, self.delivered.get(key)))
            self._publish(key)
        return changes

    def _publish(self, key: Key) -> None:
        write = self._written.get(key)
        obj = write.obj if write else self.delivered.get(key)
        if obj is not None and obj.metadata.uid in self._deleted:
            obj = None
        self._index.set(key, obj)


def _number(version: str) -> int | None:
    return int(version) if version.isdecimal() else None
