"""The limits at which a server refuses writes or evicts records, from what it reports."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping

from controller.database.client.facts import Limit

# Gives a number of a reply by its name, or 0 if it has none.
Numbers = Callable[[str], int]

WRITE_BLOCKS = "free write blocks"

_FREE_BLOCKS = re.compile(r"\]\.free_wblocks=([0-9]{1,12})")
_BLOCK_BYTES = 8 * 2**20  # from server 7.1 on
_MEMORY_RESERVE, _DEVICE_RESERVE = 1, 8  # in blocks
_INDEXES = {"index-type": "index_used_bytes", "sindex-type": "sindex_used_bytes"}


def limits_of(
    namespaces: Mapping[str, Numbers], data_in_memory: Collection[str], system: Numbers
) -> dict[str, tuple[Limit, ...]]:
    """Return each namespace's limits that are switched on, but for `stop-writes-used-pct`."""
    # All of a node's namespaces share the system's memory.
    in_memory = bytes_in_memory(namespaces, data_in_memory)
    return {
        name: tuple(
            limit
            for limit in _thresholds(number, in_memory, system)
            # Without `nsup-period` nothing expires, and nothing is evicted.
            if limit.bytes > 0 and (not limit.evicts or number("nsup-period"))
        )
        for name, number in namespaces.items()
    }


def _indexes_in_memory(number: Numbers) -> int:
    """Add up a namespace's indexes, but for those on mounts, which have budgets of their own."""
    unmounted = (used for kind, used in _INDEXES.items() if not number(f"{kind}.mounts-budget"))
    return number("set_index_used_bytes") + sum(map(number, unmounted))


def _thresholds(number: Numbers, in_memory: int, system: Numbers) -> Iterator[Limit]:
    if percentage := number("storage-engine.evict-used-pct"):
        room = number("data_total_bytes") * percentage // 100
        yield Limit("evict-used-pct", number("data_used_bytes"), room, evicts=True)

    for kind in ("", *_INDEXES):
        budget = f"{kind}.mounts-budget" if kind else "indexes-memory-budget"
        evicts_at = f"{kind}.evict-mounts-pct" if kind else "evict-indexes-memory-pct"
        if room := number(budget):
            used = number(_INDEXES[kind]) if kind else _indexes_in_memory(number)
            yield Limit(budget, used, room)
            yield Limit(evicts_at, used, room * number(evicts_at) // 100, evicts=True)

    free, free_pct = system("system_free_mem_kbytes") * 1024, system("system_free_mem_pct")
    for setting in ("stop-writes-sys-memory-pct", "evict-sys-memory-pct"):
        if free_pct and (percentage := number(setting)):
            spare = free - free * (100 - percentage) // free_pct
            room, share = max(1, in_memory + spare), (100 - free_pct) / percentage
            yield Limit(setting, in_memory, room, setting.startswith("evict"), share)


def write_block_limit(reply: str, number: Numbers) -> Limit | None:
    """Return the point at which a device has no write block left for clients.

    Each device keeps some for defragmentation, and several are always partly filled. So a small
    one refuses writes long before `stop-writes-used-pct`, and does not report `stop_writes`.
    """
    found = _FREE_BLOCKS.findall(reply)
    if not found or not (total := number("data_total_bytes")):
        return None
    block = number("storage-engine.write-block-size") or _BLOCK_BYTES
    reserve = _MEMORY_RESERVE if ".stripe[" in reply else _DEVICE_RESERVE
    floor = total * number("storage-engine.stop-writes-avail-pct") // 100
    free = min(map(int, found)) * block * len(found)
    used = number("data_used_bytes")
    return Limit(WRITE_BLOCKS, used, max(1, used + free - max(floor, reserve * block * len(found))))


def bytes_in_memory(namespaces: Mapping[str, Numbers], data_in_memory: Collection[str]) -> int:
    """Add up the indexes and the data that a node's namespaces keep in memory."""
    indexes = sum(map(_indexes_in_memory, namespaces.values()))
    return indexes + sum(namespaces[name]("data_used_bytes") for name in data_in_memory)
