"""A ledger of every write that the database acknowledged, and the audit of it."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Self

import aerospike
from aerospike.exception import AerospikeError
from aerospike_helpers.batch.records import BatchRecords, Write
from aerospike_helpers.operations import operations

from tests.e2e import servers
from tests.e2e.cluster import Cluster
from tests.e2e.waiting import wait_until_none

NAMESPACE = "test"
LOADED, STREAMED, DELETED = "loaded", "streamed", "deleted"
BATCH = 1000
PATIENT = {"total_timeout": 60_000, "socket_timeout": 30_000}
NOT_FOUND = 2
FLUSH_SECONDS = 1  # the longest that a write waits for the disk

Seeds = list[tuple[str, int]]
Deletion = Callable[[aerospike.Client, list[tuple]], object]


def payload(number: int) -> str:
    return f"{number:010d}" * 10


def _batches(count: int) -> Iterator[range]:
    return (range(start, min(start + BATCH, count)) for start in range(0, count, BATCH))


def _write(client: aerospike.Client, set_name: str, count: int) -> None:
    for numbers in _batches(count):
        writes = (
            Write((NAMESPACE, set_name, n), [operations.write("value", payload(n))])
            for n in numbers
        )
        batch = BatchRecords(list(writes))
        client.batch_write(batch, PATIENT)
        assert {record.result for record in batch.batch_records} == {0}


def _remove(client: aerospike.Client, keys: list[tuple]) -> None:
    client.batch_remove(keys, PATIENT)


class Ledger:
    """Each key is written with one value only, so a missing or different one is a lost record."""

    def __init__(self, cluster: Cluster, seeds: Callable[[], Seeds] | None = None) -> None:
        self._cluster = cluster
        self._seeds = seeds or self._pod_seeds
        self._loaded = 0
        self._streamed = 0
        self._deleted = 0
        self.failures: list[str] = []  # of the streamed writes, each of which is then retried

    def load(self, count: int = 20_000) -> Self:
        with self.connect() as client:
            _write(client, LOADED, count)
        self._loaded = count
        return self

    def delete_some(self, count: int = 3000, how: Deletion = _remove) -> Self:
        """Write more records, and delete them once they are on the disks."""
        with self.connect() as client:
            _write(client, DELETED, count)
            time.sleep(2 * FLUSH_SECONDS)
            how(client, [(NAMESPACE, DELETED, number) for number in range(count)])
        self._deleted = count
        wait_until_none(lambda: f"{left} are left" if (left := self.revived()) else None, 30)
        return self

    def revived(self) -> int:
        """Count the deleted records that can be read."""
        with self.connect() as client:
            missing = sum(len(_lost(client, DELETED, n)) for n in _batches(self._deleted))
        return self._deleted - missing

    def audit(self) -> None:
        """Read back everything acknowledged so far."""
        assert self._loaded, "nothing was loaded"
        with self.connect() as client:
            for set_name, count in ((LOADED, self._loaded), (STREAMED, self._streamed)):
                lost = [n for numbers in _batches(count) for n in _lost(client, set_name, numbers)]
                assert not lost, f"{len(lost)} of {count} {set_name} records lost: {lost[:10]}..."

    def copies(self) -> float:
        """How many times over the servers hold the loaded records."""
        replies = self._cluster.ask(f"sets/{NAMESPACE}/{LOADED}").values()
        return sum(int(servers.field(reply, "objects", ":")) for reply in replies) / self._loaded

    @contextmanager
    def losing_nothing(self) -> Iterator[None]:
        """Write from before the block until after it, then audit."""
        stop = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            writer = pool.submit(self._stream, stop)

            def wait_for_a_write() -> None:
                mark = self._streamed
                wait_until_none(
                    lambda: None if self._streamed > mark or writer.done() else "writes fail", 60
                )

            try:
                wait_for_a_write()
                yield
                wait_for_a_write()
            finally:
                stop.set()
            writer.result()
        self.audit()

    def connect(self) -> closing:
        seeds = self._seeds()
        if not seeds:
            raise ConnectionError("no pod has an address")
        return closing(aerospike.client({"hosts": seeds, "connect_timeout": 5000}))

    def _pod_seeds(self) -> Seeds:
        return [(address, servers.SERVICE_PORT) for address in self._cluster.addresses().values()]

    def _stream(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                with self.connect() as client:
                    self._stream_through(client, stop)
            except (AerospikeError, ConnectionError) as error:
                self.failures.append(repr(error))
                stop.wait(0.5)

    def _stream_through(self, client: aerospike.Client, stop: threading.Event) -> None:
        """Retry each key until it is acknowledged; give up on a client that stays cut off."""
        last_success = time.monotonic()
        while not stop.wait(0.02):
            number = self._streamed
            try:
                client.put((NAMESPACE, STREAMED, number), {"value": payload(number)})
            except AerospikeError as error:
                self.failures.append(repr(error))
                if time.monotonic() - last_success > 10:
                    raise
            else:
                self._streamed += 1
                last_success = time.monotonic()


def _lost(client: aerospike.Client, set_name: str, numbers: range) -> list[int]:
    batch = client.batch_read([(NAMESPACE, set_name, n) for n in numbers], policy=PATIENT)
    lost = []
    for number, read in zip(numbers, batch.batch_records, strict=True):
        assert read.result in (0, NOT_FOUND), f"reading {set_name} {number}: error {read.result}"
        if read.result == NOT_FOUND or read.record[2] != {"value": payload(number)}:
            lost.append(number)
    return lost
