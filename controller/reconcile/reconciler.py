"""Runs the passes: one cluster's memory from one to the next, and what becomes of a failure."""

import asyncio
import functools
import time

import structlog

from controller.model.dialect import DIALECTS
from controller.observed.objects import ConfigMap
from controller.reconcile.act.context import Reporter
from controller.reconcile.observe.manifest import Manifest
from controller.reconcile.observe.memory import Failure, Memory
from controller.reconcile.observe.pacer import Pacer
from controller.reconcile.observe.probe import Probe
from controller.reconcile.one_pass import OperatorContext, Pass
from controller.reconcile.retries import NEWS, is_refusal, retry_after
from controller.reconcile.takeover.takeover_pass import TakeoverPass, may_be_a_peers
from informers.client import ApiError
from informers.errors import LeadershipLost
from informers.queue import LOW_PRIORITY, WorkQueue
from metrics.clusters import ClusterCollector, ClusterName


class Reconciler:
    def __init__(
        self, operator: OperatorContext, queue: WorkQueue[ClusterName], collector: ClusterCollector
    ) -> None:
        self._operator, self._queue, self._collector = operator, queue, collector
        self._memories: dict[ClusterName, Memory] = {}
        self._pacer = Pacer()
        operator.caches.report_runs(self._on_run)
        operator.caches.report_deleted_config_maps(self._on_deleted_config_map)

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
        kind = TakeoverPass if may_be_a_peers(name, manifest) else Pass
        one_pass = kind(self._operator, name, manifest, memory, series, event)
        started = time.monotonic()
        with structlog.contextvars.bound_contextvars(cluster=f"{name.namespace}/{name.name}"):
            try:
                delay = await one_pass.run()
            except LeadershipLost:
                raise
            except Exception as error:
                memory.failed_passes += 1
                memory.news_at = asyncio.get_running_loop().time() + NEWS.after(
                    memory.failed_passes
                )
                retry = retry_after(error, memory.failed_passes, self._operator.resync)
                if retry.is_reported:
                    self._note_failure(one_pass, error)
                if retry.delay is None:
                    raise
                return retry.delay
            finally:
                series.observe("acko_reconcile_duration_seconds", time.monotonic() - started)
        if one_pass.completed:
            memory.failed_passes = memory.news_at = 0
        if memory.failure and one_pass.completed:
            memory.failure = None
            return 0
        return delay

    def _note_failure(self, one_pass: Pass, error: Exception) -> None:
        """The next pass writes it to status before it tries again."""
        memory, message = one_pass.memory, str(error) or type(error).__name__
        refused = is_refusal(error)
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
        pause = memory.news_at - asyncio.get_running_loop().time()
        self._queue.add_after(name, pause, LOW_PRIORITY if memory.idle else 0)

    def _on_run(self, name: ClusterName, instance: str) -> None:
        if memory := self._memories.get(name):
            memory.runs_reported.add(instance)

    def _on_deleted_config_map(self, name: ClusterName, config_map: ConfigMap) -> None:
        if memory := self._memories.get(name):
            memory.deleted_config_maps[config_map.metadata.name] = config_map

    def _forget(self, name: ClusterName) -> None:
        if memory := self._memories.pop(name, None):
            memory.probe.close()
        self._collector.drop(name)
