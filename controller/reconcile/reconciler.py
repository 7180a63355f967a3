"""Runs the passes: one cluster's memory from one to the next, and what becomes of a failure."""

import asyncio
import functools
import time

import structlog

from controller.database.client.info import InfoError
from controller.model.dialect import DIALECTS
from controller.reconcile.act.context import Reporter
from controller.reconcile.observe.manifest import Manifest
from controller.reconcile.observe.memory import Failure, Memory
from controller.reconcile.observe.pacer import Pacer
from controller.reconcile.observe.probe import Probe
from controller.reconcile.one_pass import OperatorContext, Pass
from informers.client import ApiError
from informers.errors import LeadershipLost
from informers.queue import LOW_PRIORITY, WorkQueue
from metrics.clusters import ClusterCollector, ClusterName

# The pause after one failed pass, which has most often just lost a race. It doubles from there.
RACE_RETRY = 0.25
# Readiness gates wait for the nodes' news too, so this is short.
LONGEST_PAUSE = 4.0


class Reconciler:
    def __init__(
        self, operator: OperatorContext, queue: WorkQueue[ClusterName], collector: ClusterCollector
    ) -> None:
        self._operator, self._queue, self._collector = operator, queue, collector
        self._memories: dict[ClusterName, Memory] = {}
        self._pacer = Pacer()

    def has_seen(self, name: ClusterName, manifest: Manifest) -> bool:
        memory = self._memories.get(name)
        return memory is not None and memory.seen_version == manifest.metadata.resource_version

    def close(self) -> None:
        for name in list(self._memories):
            self._forget(name)

    async def reconcile(self, name: ClusterName) -> float | None:
        manifest = self._operator.caches.manifest(name)
        # Owner references do the deleting, so there is nothing to do but to stop.
        if manifest is None or manifest.metadata.deletion_timestamp:
            self._forget(name)
            return None
        memory, series = self._memory_of(name, manifest), self._collector.of(name)
        event = Reporter(self._operator.recorder, DIALECTS[name.group], manifest)
        one_pass = Pass(self._operator, name, manifest, memory, series, event)
        started = time.monotonic()
        with structlog.contextvars.bound_contextvars(cluster=f"{name.namespace}/{name.name}"):
            try:
                delay = await one_pass.run()
            except LeadershipLost:
                raise
            except Exception as error:
                memory.retry_pause = min(2 * memory.retry_pause or RACE_RETRY, LONGEST_PAUSE)
                memory.retry_at = asyncio.get_running_loop().time() + memory.retry_pause
                if _lost_a_race(error):
                    if memory.retry_pause == LONGEST_PAUSE:  # too often in a row to be a race
                        self._note_failure(one_pass, error)
                    return memory.retry_pause  # a fallback, as its watch event is on its way
                if _namespace_is_going(error):
                    return self._operator.resync
                self._note_failure(one_pass, error)
                if isinstance(error, InfoError):
                    return min(
                        0.25 * 2 ** min(memory.failure.count if memory.failure else 0, 7), 30.0
                    )
                raise
            finally:
                series.observe("acko_reconcile_duration_seconds", time.monotonic() - started)
        if one_pass.completed:
            memory.retry_pause = memory.retry_at = 0
        if memory.failure and one_pass.completed:
            memory.failure = None
            return 0
        return delay

    def _note_failure(self, one_pass: Pass, error: Exception) -> None:
        """The next pass writes it to status before it tries again."""
        memory, message = one_pass.memory, str(error) or type(error).__name__
        refused = isinstance(error, ApiError) and error.status in (400, 403, 413, 422)
        reason = ""
        if isinstance(error, ApiError) and refused:
            message, reason = (
                error.message,
                "NameConflict" if error.reason == "NameConflict" else "ApiRefused",
            )
        before = memory.failure
        memory.failure = Failure(message, before.count + 1 if before else 1, reason)
        one_pass.series.count("acko_reconcile_errors_total", one_pass.activity)
        if not refused and (before is None or before.message != message):
            one_pass.event("ReconcileError", message, warning=True)

    def _memory_of(self, name: ClusterName, manifest: Manifest) -> Memory:
        memory = self._memories.get(name)
        if memory is None or memory.uid != manifest.metadata.uid:
            self._forget(name)
            probe = Probe(functools.partial(self._on_news, name), self._pacer)
            memory = self._memories[name] = Memory(manifest.metadata.uid, probe)
        return memory

    def _on_news(self, name: ClusterName) -> None:
        memory = self._memories.get(name)
        if memory is None:
            return
        # Even a pass that fails has the nodes asked. Their replies must not retry it at once.
        pause = memory.retry_at - asyncio.get_running_loop().time()
        self._queue.add_after(name, pause, LOW_PRIORITY if memory.idle else 0)

    def _forget(self, name: ClusterName) -> None:
        if memory := self._memories.pop(name, None):
            memory.probe.close()
        self._collector.drop(name)


def _lost_a_race(error: Exception) -> bool:
    if not isinstance(error, ApiError):
        return False
    replaced = error.status == 422 and "metadata.uid" in error.message
    return error.status in (404, 409) or replaced


def _namespace_is_going(error: Exception) -> bool:
    """Its objects are deleted in any order, so ours can go missing before the cluster does."""
    forbidden = isinstance(error, ApiError) and error.status == 403
    return forbidden and "because it is being terminated" in str(error)
