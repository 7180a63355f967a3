"""Settings of older servers, which stop today's at start, turned into their successors.

Each function edits one block of the user's config before its keys are checked.
"""

from controller.database.config.parameters import Parameter, Section, schema_of
from controller.database.config.review import Block, Review
from controller.database.config.values import BadValueError, boolean, integer

_RENAMED_IN_INDEX = {
    "mounts-high-water-pct": "evict-mounts-pct",
    "mounts-size-limit": "mounts-budget",
}
_RENAMED = {
    "service": {"scan-max-done": "query-max-done", "scan-threads-limit": "query-threads-limit"},
    "network.service": {"external-address": "access-address"},
    "namespaces": {
        "background-scan-max-rps": "background-query-max-rps",
        "single-scan-threads": "single-query-threads",
    },
    "namespaces.storage-engine": {
        "max-used-pct": "stop-writes-used-pct",
        "min-avail-pct": "stop-writes-avail-pct",
    },
    "namespaces.index-type": _RENAMED_IN_INDEX,
    "namespaces.sindex-type": _RENAMED_IN_INDEX,
}
_THREAD_SETTINGS = "allow-inline-transactions transaction-queues transaction-threads-per-queue"
# Keys with no successor that means the same, and what to do instead.
ADVICE = {
    "data-in-index": "remove it",
    "disable-nsup": "set nsup-period to 0",
    "disable-odirect": "use read-page-cache",
    "enable-ldap": "remove it: an ldap section turns LDAP on",
    "enable-security": "remove it: a security section turns security on",
    "evict-sys-memory-pct": "use evict-indexes-memory-pct or storage-engine.evict-used-pct",
    "fsync-max-sec": "remove it",
    "mcast-ttl": "remove it",
    "object-size-hist-period": "use a namespace's nsup-hist-period",
    "respond-client-on-master-completion": "use a namespace's write-commit-level-override",
    "single-bin": "remove it",
    "transaction-repeatable-read": "use a namespace's read-consistency-level-override",
}
_DEFAULT_WRITE_BLOCK = 2**20
_SMALLEST_FLUSH = 4096


def translate_renamed(block: Block, section: Section, path: str, review: Review) -> None:
    for old, new in _RENAMED.get(section.name, {}).items():
        _move(block, old, path, review, to=new)
    if section.name == "service":
        for key in _THREAD_SETTINGS.split():
            _drop(block, key, path, review, "service-threads sizes the one thread pool")
    if section.name == "network" and "info" not in section.children:
        _move(block, "info", path, review, to="admin")


def translate_namespace(namespace: Block, path: str, review: Review) -> None:
    """The namespace's `storage-engine` is a map of our own, with a `type`."""
    engine = namespace["storage-engine"]
    _translate_data_in_memory(engine, f"{path}.storage-engine", review)
    in_memory = engine["type"] == "memory"
    backed = not in_memory or any(engine.get(key) for key in ("file", "files", "device", "devices"))
    has_index_budget = review.release >= (7, 1, 0)

    if backed:
        _drop(
            namespace, "data-size", path, review, "its files or devices give the namespace's size"
        )
    else:
        _move(namespace, "data-size", path, review, to="storage-engine.data-size")
        _translate_memory_size(namespace, path, review)
    if not in_memory and has_index_budget:
        _move(namespace, "memory-size", path, review, to="indexes-memory-budget")
    _drop(namespace, "memory-size", path, review, "its files or devices give the namespace's size")

    if backed:
        _move(namespace, "high-water-disk-pct", path, review, to="storage-engine.evict-used-pct")
    _drop(namespace, "high-water-disk-pct", path, review, "the namespace has no disk")
    if in_memory:
        evict, stop = "storage-engine.evict-used-pct", "storage-engine.stop-writes-used-pct"
    else:
        evict = "evict-indexes-memory-pct" if has_index_budget else "evict-sys-memory-pct"
        stop = "stop-writes-sys-memory-pct"
    _move(namespace, "high-water-memory-pct", path, review, to=evict)
    _move(namespace, "stop-writes-pct", path, review, to=stop)
    _translate_write_blocks(namespace, path, review, backed=backed)


def _translate_data_in_memory(engine: Block, path: str, review: Review) -> None:
    if "data-in-memory" not in engine:
        return
    try:
        wanted = boolean(engine["data-in-memory"])
    except BadValueError as error:
        review.error(f"{path}.data-in-memory", str(error))
        del engine["data-in-memory"]
        return
    if not wanted or engine["type"] != "device":
        _drop(engine, "data-in-memory", path, review, "the engine's type says where data is kept")
        return
    del engine["data-in-memory"]
    engine["type"] = "memory"
    review.warn(
        f"{path}.data-in-memory",
        "is obsolete: treated as `type: memory` backed by the same storage, "
        "which can take as much memory as that storage holds",
    )
    memory, device = _engine_keys("memory", review), _engine_keys("device", review)
    for key in [key for key in engine if key in device and key not in memory]:
        _drop(engine, key, path, review, "it does not apply to data in memory")


def _translate_memory_size(namespace: Block, path: str, review: Review) -> None:
    engine = namespace["storage-engine"]
    if _move(namespace, "memory-size", path, review, to="storage-engine.data-size"):
        parameter = _engine_keys("memory", review)["data-size"]
        assert isinstance(parameter, Parameter)
        size = _number_or_zero("data-size", engine["data-size"])
        if 0 < size < parameter.minimum:
            engine["data-size"] = parameter.minimum
            message = f"is raised to {parameter.minimum} bytes, the least that the server takes"
            review.warn(f"{path}.memory-size", message)


def _translate_write_blocks(namespace: Block, path: str, review: Review, *, backed: bool) -> None:
    engine, path = namespace["storage-engine"], f"{path}.storage-engine"
    known = _engine_keys(engine["type"], review)
    written = _number_or_zero("write-block-size", engine.get("write-block-size"))
    if "post-write-cache" in known and _move(
        engine, "post-write-queue", path, review, to="post-write-cache"
    ):
        blocks = _number_or_zero("post-write-queue", engine["post-write-cache"])
        if blocks:
            engine["post-write-cache"] = blocks * (written or _DEFAULT_WRITE_BLOCK)
    if "post-write-queue" not in known:
        _drop(engine, "post-write-queue", path, review, "it does not apply to this engine")
    if "write-block-size" in known:
        return
    if written > _DEFAULT_WRITE_BLOCK:
        # The block size also bounded a record, and larger ones must still fit.
        namespace.setdefault("max-record-size", written)
    flushes = backed and "flush-size" in known
    if flushes and _move(engine, "write-block-size", path, review, to="flush-size") and written:
        engine["flush-size"] = max(written, _SMALLEST_FLUSH)
    _drop(engine, "write-block-size", path, review, "it does not apply to this engine")


def _engine_keys(engine_type: str, review: Review) -> dict[str, Section | Parameter]:
    namespaces = schema_of(review.release).children["namespaces"]
    assert isinstance(namespaces, Section)
    engines = namespaces.children["storage-engine"]
    assert isinstance(engines, Section)
    return engines.variants[engine_type].children


def _number_or_zero(key: str, value: object) -> int:
    """A value that is no number is reported when its successor is checked."""
    try:
        return integer(key, value)
    except BadValueError:
        return 0


def _move(block: Block, key: str, path: str, review: Review, *, to: str) -> bool:
    """Give a key's value to its successor, unless that is set. `to` may be one block deeper."""
    if key not in block:
        return False
    parent, _, successor = to.rpartition(".")
    target = block[parent] if parent else block
    if successor in target:
        _drop(block, key, path, review, f"{to} is set")
        return False
    target[successor] = block.pop(key)
    review.warn(f"{path}.{key}", f"is not a setting of this server: treated as {to}; write that")
    review.moved(f"{path}.{key}", f"{path}.{to}")
    return True


def _drop(block: Block, key: str, path: str, review: Review, reason: str) -> None:
    if key in block:
        del block[key]
        review.warn(f"{path}.{key}", f"is ignored, as {reason}; remove it")
