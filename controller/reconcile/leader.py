"""The operator's life: sync the caches, lead, work, and stop cleanly."""

import asyncio
import contextlib
import gc

import structlog

from controller.reconcile.one_pass import OperatorContext
from controller.reconcile.reconciler import Reconciler
from informers.lease import Lease
from informers.queue import WorkQueue
from informers.workers import run_workers
from metrics.clusters import CLUSTERS, ClusterName

PASS_DEADLINE = 60.0
LONGEST_BACKOFF = 30.0

log = structlog.get_logger(__name__)


async def lead(
    operator: OperatorContext, lease: Lease | None, workers: int, stop: asyncio.Event
) -> None:
    """Return after `stop`, or raise LeadershipLost. Until it leads, it writes nothing."""
    # What exists by now stays for good, and the collector's pauses grow with what it must visit.
    gc.freeze()
    if lease is None:
        await _work(operator, workers, stop)
        return
    operator.client.before_write = lease.check
    try:
        if await _acquired(lease, stop):
            async with asyncio.TaskGroup() as tasks:
                renewing = tasks.create_task(lease.hold())
                await _work(operator, workers, stop)
                renewing.cancel()
    finally:
        await lease.release()


async def _acquired(lease: Lease, stop: asyncio.Event) -> bool:
    acquiring, stopping = asyncio.create_task(lease.acquire()), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait((acquiring, stopping), return_when=asyncio.FIRST_COMPLETED)
    finally:
        acquiring.cancel()
        stopping.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await acquiring
    return not stop.is_set()


async def _work(operator: OperatorContext, workers: int, stop: asyncio.Event) -> None:
    queue: WorkQueue[ClusterName] = WorkQueue("aerospikecluster", max_backoff=LONGEST_BACKOFF)
    reconciler = Reconciler(operator, queue, CLUSTERS)
    operator.caches.feed(queue, reconciler.has_seen)
    events = asyncio.create_task(operator.recorder.run())
    log.info("reconciling", workers=workers)
    try:
        await run_workers(
            queue, reconciler.reconcile, workers=workers, deadline=PASS_DEADLINE, stop=stop
        )
        await operator.recorder.flush()
    finally:
        events.cancel()
        reconciler.close()
