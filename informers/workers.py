"""A pool of workers that reconcile the keys of a queue."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from informers.errors import ApiError, KubernetesError
from informers.queue import K, ShutDown, WorkQueue
from metrics.runtime import ReconcileMetrics

SHUTDOWN_GRACE = 30.0

log = structlog.get_logger(__name__)

Reconcile = Callable[[K], Awaitable[float | None]]


class TerminalError(Exception):
    """A failure that no retry can cure. The key runs again when something changes."""


async def run_workers(
    queue: WorkQueue[K],
    reconcile: Reconcile[K],
    *,
    workers: int,
    deadline: float,
    stop: asyncio.Event,
    grace: float = SHUTDOWN_GRACE,
) -> None:
    """Reconcile keys, each pass within `deadline`, until `stop` is set.

    A pass returns None when it is done, or the delay before the next look; if it raises, it
    is retried with backoff. After `stop`, running passes get `grace` seconds to finish.
    Cancelling this call ends them at once, as a lost lease demands.
    """
    metrics = ReconcileMetrics(queue.name, workers)
    turn = asyncio.Lock()

    async def next_key() -> K:
        # A pass that reads only caches never waits. With a backlog of those, each worker would
        # run one between two polls of the network, so they start one at a time.
        async with turn:
            await asyncio.sleep(0)
            return await queue.get()

    async def work() -> None:
        while True:
            try:
                key = await next_key()
            except ShutDown:
                return
            try:
                with metrics.active.track_inprogress(), metrics.duration.time():
                    result = await _run_pass(queue, reconcile, key, deadline, metrics)
                metrics.results[result].inc()
            finally:
                queue.done(key)

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(work(), name=f"{queue.name}-{n}") for n in range(workers)]
        try:
            await stop.wait()
        finally:
            queue.shut_down()
        _, unfinished = await asyncio.wait(tasks, timeout=grace)
        for task in unfinished:
            task.cancel()


async def _run_pass(
    queue: WorkQueue[K], reconcile: Reconcile[K], key: K, deadline: float, metrics: ReconcileMetrics
) -> str:
    """Run one pass, schedule the next, and return the result's name for the metrics."""
    timeout = asyncio.timeout(deadline)
    try:
        async with timeout:
            delay = await reconcile(key)
    except TerminalError as error:
        log.error("reconcile failed for good", key=_printable(key), error=str(error))
        metrics.errors.inc()
        metrics.terminal_errors.inc()
        queue.forget(key)
        return "error"
    except (Exception, asyncio.CancelledError) as error:
        # Only our own cancellation ends the worker; awaiting a cancelled task raises it too.
        worker = asyncio.current_task()
        if worker and worker.cancelling():
            raise asyncio.CancelledError from error
        report = log.bind(key=_printable(key), failures=queue.failures(key) + 1)
        if timeout.expired():
            report.warning("reconcile ran out of time", deadline=deadline)
            metrics.timeouts.inc()
        elif isinstance(error, ApiError) and error.status == 409:
            report.info("reconcile met a newer version", error=str(error))
        elif isinstance(error, KubernetesError):
            report.warning("reconcile failed", error=str(error))
        else:
            report.exception("reconcile crashed")
            metrics.panics.inc()
        metrics.errors.inc()
        queue.add_rate_limited(key)
        return "error"
    queue.forget(key)
    if delay is None:
        return "success"
    queue.add_after(key, delay)
    return "requeue_after" if delay > 0 else "requeue"


def _printable(key: object) -> str:
    return "/".join(map(str, key)) if isinstance(key, tuple) else str(key)
