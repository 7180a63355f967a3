"""The operator's life: sync the caches, lead, work, and stop cleanly."""

import asyncio
import contextlib
import gc

import structlog

from controller.reconcile.backups.reconciler import BackupReconciler
from controller.reconcile.observe.backups import RunKey
from controller.reconcile.one_pass import OperatorContext
from controller.reconcile.reconciler import Reconciler
from controller.reconcile.retries import LONGEST_BACKOFF
from controller.reconcile.templates import TemplateReconciler
from informers.lease import Lease
from informers.queue import WorkQueue
from informers.workers import run_workers
from metrics.clusters import CLUSTERS, ClusterName

PASS_DEADLINE = 60.0
BACKUP_WORKERS = 8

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
    """Reconcile each kind from a queue of its own, so that none can hold up another."""
    events = asyncio.create_task(operator.recorder.run())
    log.info("reconciling", workers=workers)
    try:
        async with asyncio.TaskGroup() as kinds:
            kinds.create_task(_serve_clusters(operator, workers, stop))
            kinds.create_task(_serve_templates(operator, stop))
            kinds.create_task(_serve_backups(operator, stop))
        await operator.recorder.flush()
    finally:
        events.cancel()


async def _serve_clusters(operator: OperatorContext, workers: int, stop: asyncio.Event) -> None:
    queue: WorkQueue[ClusterName] = WorkQueue("aerospikecluster", max_backoff=LONGEST_BACKOFF)
    with contextlib.closing(Reconciler(operator, queue, CLUSTERS)) as reconciler:
        operator.caches.feed(queue, reconciler.has_seen)
        await run_workers(
            queue, reconciler.reconcile, workers=workers, deadline=PASS_DEADLINE, stop=stop
        )


async def _serve_templates(operator: OperatorContext, stop: asyncio.Event) -> None:
    if operator.caches.templates is None:
        return
    queue: WorkQueue[str] = WorkQueue("aerospikeclustertemplate", max_backoff=LONGEST_BACKOFF)
    reconciler = TemplateReconciler(operator.client, operator.caches, operator.caches.templates)
    reconciler.feed(queue)
    await run_workers(queue, reconciler.reconcile, workers=1, deadline=PASS_DEADLINE, stop=stop)


async def _serve_backups(operator: OperatorContext, stop: asyncio.Event) -> None:
    if operator.backups is None:
        return
    queue: WorkQueue[RunKey] = WorkQueue("aerospikebackup", max_backoff=LONGEST_BACKOFF)
    with contextlib.closing(BackupReconciler(operator, operator.backups)) as reconciler:
        operator.backups.feed(queue)
        await run_workers(
            queue, reconciler.reconcile, workers=BACKUP_WORKERS, deadline=PASS_DEADLINE, stop=stop
        )
