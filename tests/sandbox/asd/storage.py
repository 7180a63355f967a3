"""Where records live: in a process, on disks, and in shared memory.

A copy of a partition is an integer with one bit for each record ever written to that partition.
Migration is then a bitwise or, and a lost record is a bit that no copy has.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from tests.sandbox.asd.config import Section
from tests.sandbox.asd.host import ABORTED, Fatal, Host
from tests.sandbox.asd.metadata import Metadata
from tests.sandbox.asd.placement import PARTITIONS

RECORD_BYTES = 160
_BLOCK = 8 * 2**20
_STRIPES = 8


@dataclass(eq=False)
class Ledger:
    """The truth about a namespace: what clients were told had been written and deleted."""

    written: list[int] = field(default_factory=lambda: [0] * PARTITIONS)
    deleted: list[int] = field(default_factory=lambda: [0] * PARTITIONS)
    ballast: int = 0  # bytes in one copy of the namespace, beyond its records
    cursor: int = 0  # the partition that the next write goes to
    disks: set[Disk] = field(default_factory=set)

    def expected(self, partition: int) -> int:
        return self.written[partition] & ~self.deleted[partition]


class Disk:
    """A data file or a block device, which outlives servers. Only a device's size is read."""

    def __init__(self, size: int = 0) -> None:
        self.size = size
        self.wipe()

    def wipe(self) -> None:
        self.namespace: str | None = None
        self.ledger: Ledger | None = None
        # Deleted records stay here until they are defragmented away.
        self.records: dict[int, int] = {}
        self.complete: set[int] = set()
        self.buried: dict[int, int] = {}
        self.closed_cleanly = True
        self.corrupted = False
        self.metadata = Metadata()

    def destroy(self) -> None:
        self.wipe()

    def zero_header(self) -> None:
        """This is no wipe: the next start finds nothing, and the one after it the old records."""
        ledger, records = self.ledger, self.buried | self.records
        self.wipe()
        self.ledger, self.buried = ledger, records

    def corrupt(self) -> None:
        """Zero too little of the header, which leaves the disk neither valid nor blank."""
        self.corrupted = self.namespace is not None

    def resize(self, size: int) -> None:
        self.size = size


class SharedMemory:
    """A pod's shared memory, where an Enterprise server leaves its stores."""

    def __init__(self) -> None:
        self.stores: dict[str, Store] = {}
        self.trusted = False

    def keep(self, stores: dict[str, Store], *, cleanly: bool) -> None:
        """A crash spoils the indexes. In-memory records stay, and a cold start reads them."""
        self.stores = {name: store for name, store in stores.items() if cleanly or not store.disks}
        self.trusted = cleanly

    def destroy(self) -> None:
        self.stores = {}


class Store:
    """One namespace in one process."""

    def __init__(self, config: Section, host: Host, ledger: Ledger) -> None:
        self.config = config
        self.name = config.name
        self.engine = config["storage-engine"]
        self.ledger = ledger
        self.strong = config.flag("strong-consistency")
        self.records = [0] * PARTITIONS
        # Partitions of which this was a whole copy at some time; those of which it is one now; and
        # those that a crash may have cost their last writes.
        self.complete: set[int] = set()
        self.current: set[int] = set()
        self.suspect: set[int] = set()
        # The part of the ballast that one partition stands for here. Unlike a count of so few
        # partitions, it fills the nodes as evenly as the real 4096 do.
        self.weight = 1 / PARTITIONS
        self.revived = False
        self.deletes = 0  # those that this process was the master of
        # A drive is a disk and its shadow, if it has one.
        self.drives: list[tuple[Disk, ...]] = []
        self.total_bytes = (
            self.engine.number("data-size") // (_STRIPES * _BLOCK) * _STRIPES * _BLOCK
        )
        for kind in ("file", "device"):
            for paths in self.engine.lists.get(kind, ()):
                drive = tuple(self._open(kind, path, host) for path in paths)
                size = self.engine.number("filesize") if kind == "file" else drive[0].size
                self.total_bytes += size // _BLOCK * _BLOCK
                self.drives.append(drive)
        self.disks = [disk for drive in self.drives for disk in drive]
        self._previous = self._left_in(host.shared_memory) if host.enterprise else None
        self.warm = bool(self._previous and host.shared_memory and host.shared_memory.trusted)

    def _open(self, kind: str, path: str, host: Host) -> Disk:
        disk = host.disks(path) if host.disks else Disk(4 * 2**30 if kind == "device" else 0)
        if disk is None:
            raise Fatal(f"unable to open {kind} {path}: No such file or directory", ABORTED)
        advice = "check config or erase device"
        if disk.corrupted:
            raise Fatal(f"{path}: not an Aerospike device but not erased - {advice}", ABORTED)
        if disk.namespace not in (None, self.name):
            was = f"previous namespace {disk.namespace} now {self.name}"
            raise Fatal(f"{path}: {was} - {advice}", ABORTED)
        return disk

    def _left_in(self, memory: SharedMemory | None) -> Store | None:
        previous = memory.stores.get(self.name) if memory else None
        if previous is None or previous.engine.name != self.engine.name:
            return None
        if not self.disks:
            return previous if previous.total_bytes == self.total_bytes else None
        if all(disk.namespace is None for disk in self.disks):
            fresh = f"found all {len(self.drives)} devices fresh during warm restart"
            raise Fatal(f"{{{self.name}}} {fresh}", ABORTED)
        return previous if all(disk.namespace for disk in previous.disks) else None

    def load(self) -> None:
        """Take the disks over. Nothing is changed before this, so a refused start is harmless."""
        starts_empty = self.engine.flag("cold-start-empty") and not self._previous
        for disk in self.disks:
            if disk.ledger is not self.ledger or starts_empty:
                disk.records, disk.complete, disk.buried = {}, set(), {}
            for partition, records in disk.records.items():
                self.records[partition] |= records
            disk.records, disk.buried = disk.records | disk.buried, {}
            self.complete |= disk.complete
            if not disk.closed_cleanly and not self.engine.flag("commit-to-device"):
                self.suspect |= disk.complete
            disk.namespace, disk.ledger, disk.closed_cleanly = self.name, self.ledger, False
            self.ledger.disks.add(disk)
        if self._previous:
            self.records, self.complete = self._previous.records, self._previous.complete
            self._previous = None
        if self.strong:  # Its deletes leave tombstones.
            self.records = [r & ~d for r, d in zip(self.records, self.ledger.deleted, strict=True)]

    def add(self, partition: int, records: int) -> None:
        self.records[partition] |= records
        for disk in self._drive_of(partition) if records else ():
            disk.records[partition] = disk.records.get(partition, 0) | records

    def mark_current(self, partition: int) -> None:
        self.current.add(partition)
        self.complete.add(partition)
        self.suspect.discard(partition)
        for disk in self._drive_of(partition):
            disk.complete.add(partition)

    def drop(self, partition: int) -> None:
        self.records[partition] = 0
        self.current.discard(partition)
        self.complete.discard(partition)
        for disk in self.disks:
            disk.records.pop(partition, None)
            disk.complete.discard(partition)

    def _drive_of(self, partition: int) -> list[Disk]:
        drive = self.drives[partition % len(self.drives)] if self.drives else ()
        # A disk that was wiped under a running server stays blank.
        return [disk for disk in drive if disk.namespace]

    def holds(self, partition: int) -> bool:
        return partition in self.complete or bool(self.records[partition])

    @property
    def objects(self) -> int:
        return sum(map(int.bit_count, self.records))

    @property
    def used_bytes(self) -> int:
        ballast = self.ledger.ballast * self.weight * len(self.complete)
        return self.objects * RECORD_BYTES + round(ballast)

    @property
    def stop_writes(self) -> bool:
        limit = self.engine.number("stop-writes-used-pct")
        return bool(limit) and self.used_bytes * 100 > limit * self.total_bytes
