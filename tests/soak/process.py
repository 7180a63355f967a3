"""The real operator, from its informers to its acts, wired to a simulated site."""

import asyncio
import contextlib
import functools
import math
import traceback
from unittest import mock

import structlog

from controller.database.client import info, sweep
from controller.database.users.admin_client import AdminClient
from controller.model.dialect import DIALECTS
from controller.plan.state.picture import Policy
from controller.reconcile import reconciler
from controller.reconcile.observe.caches import Caches
from controller.reconcile.one_pass import OperatorContext
from informers import reflector
from informers.errors import KubernetesError
from informers.queue import WorkQueue
from informers.workers import run_workers
from metrics.clusters import ClusterCollector
from tests.soak import security
from tests.soak.clock import EPOCH, now
from tests.soak.dial import Dialler
from tests.soak.link import Link
from tests.soak.pod import VERDICT_SECONDS

# Like the simulated servers, these run several times faster than in real life.
POLICY = Policy(
    unschedulable_timeout=4, resize_grace=3, jam_grace=2, verdict_timeout=VERDICT_SECONDS
)
RESYNC = 6.0
POLLED = RESYNC + 3  # by then, what only a poll can show has reached the budget
LONGEST_BACKOFF = 2.0
MOST_PASSES = 8000
LONGEST_DOZE = 1.0
SLOW_REACTION = 0.7


def _drop(*_):
    raise structlog.DropEvent


class Operator:
    def __init__(self, site):
        self._site = site
        # Work takes no virtual time, so without this an operator that never rests stops the clock.
        self.reaction_seconds = SLOW_REACTION
        self.link = Link(site)
        self.downtime = 0.0  # after the next crash
        self.back_since = -math.inf  # after the last crash; infinite while it is down
        self.metrics = None  # those of the process that runs
        self.remembers_config_maps = True
        self._activity_at_last_pass = None

    @contextlib.contextmanager
    def wired(self):
        """Swap what is not passed in: connections, the date, real-time slices and the log."""
        one_pass, logging = reconciler.Pass, structlog.get_config()
        dialler = Dialler(self._site, self.link)
        facts_of = functools.partial(dialler.facts_of, sweep._facts_of)

        def connect(client, login):
            return security.connect(self._site, client._endpoint.host, login)

        def on_deleted(*told, remember=reconciler.Reconciler._on_deleted_config_map):
            if self.remembers_config_maps:
                remember(*told)

        with (
            mock.patch.object(reconciler.Reconciler, "_on_deleted_config_map", on_deleted),
            mock.patch.object(asyncio.get_running_loop(), "dial", dialler),
            mock.patch.object(sweep, "_facts_of", facts_of),
            mock.patch.object(info, "_hash", security.hashed),
            mock.patch.object(AdminClient, "_connect", connect),
            mock.patch.object(reconciler, "Pass", lambda *a: one_pass(*a, now=EPOCH + now())),
            mock.patch.object(reflector, "TIME_SLICE", math.inf),
        ):
            structlog.configure(processors=[_drop], cache_logger_on_first_use=False)
            try:
                yield
            finally:
                structlog.configure(**logging)

    async def keep_running(self):
        while True:
            async with asyncio.TaskGroup() as tasks:
                process = tasks.create_task(self._live())
                await self.link.crash.wait()
                process.cancel()
            self._site.trace.note("fault", "the operator crashes")
            self._site.trace.counts["operator crash"] += 1
            self.back_since = math.inf
            await asyncio.sleep(self.downtime)
            self.back_since = now()
            self.link.crash.clear()

    def emit(self, regarding, reason, message, *, warning=False):
        """As the event recorder."""
        self._site.trace.counts[f"event {reason}"] += 1

    async def _live(self):
        caches = Caches(self.link, [DIALECTS[self._site.intent.group]], [], "")
        operator = OperatorContext(self.link, caches, self, POLICY, RESYNC, "")
        self.metrics = ClusterCollector(now)
        queue = WorkQueue("soak", max_backoff=LONGEST_BACKOFF)
        passes = reconciler.Reconciler(operator, queue, self.metrics)
        with contextlib.closing(passes):
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(caches.run())
                await caches.wait_synced()
                caches.feed(queue, passes.has_seen)
                work = functools.partial(self._one_pass, passes)
                await run_workers(queue, work, workers=1, deadline=60, stop=asyncio.Event())

    async def _doze_if_idle(self):
        """Put off a pass that would see what the last one saw, until a watch brings news."""
        link = self.link
        if link.activity == self._activity_at_last_pass:
            link.delivered.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(LONGEST_DOZE):
                    await link.delivered.wait()
        self._activity_at_last_pass = link.activity

    async def _one_pass(self, passes, name):
        trace = self._site.trace
        await asyncio.sleep(self.reaction_seconds)
        if self._site.script.unhurried:
            await self._doze_if_idle()
        trace.counts["pass"] += 1
        if trace.counts["pass"] > MOST_PASSES:
            trace.fail("restless", f"the operator has made {MOST_PASSES} passes")
        try:
            return await passes.reconcile(name)
        except KubernetesError:
            raise
        except Exception:
            trace.fail("exception", traceback.format_exc())
            raise
