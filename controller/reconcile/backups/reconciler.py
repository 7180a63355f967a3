"""One look at a backup or a restore: observe, plan, record, act."""

import asyncio
import contextlib
import time
from dataclasses import dataclass, field
from typing import Any

import msgspec
import structlog
from msgspec import Struct, structs

from controller.api.backups.document import ParsedRuns
from controller.api.backups.kinds import BACKUP_KINDS
from controller.api.manifest import backup_status as reported
from controller.api.parse import parse_applied
from controller.model.backup import BACKUP, RESTORE, Restore, Routine
from controller.observed.runs import RunObject
from controller.plan.backups import spelling
from controller.plan.backups.clusters import Named, Obstacle, Way, way_to
from controller.plan.backups.jobs import Underway, follow
from controller.plan.backups.orders import job_for
from controller.plan.backups.restore import plan_restore
from controller.plan.backups.routine import plan_routine
from controller.plan.backups.runs import RunPlan, Seen
from controller.reconcile.act.drift import merge_patch
from controller.reconcile.backups.progress import progress_at
from controller.reconcile.backups.series import restore_samples, routine_samples
from controller.reconcile.observe.backups import (
    BackupCaches,
    RunKey,
    decode_job,
    decode_object,
    resource_of,
)
from controller.reconcile.one_pass import OperatorContext
from controller.reconcile.status.text import printable_status
from controller.resources.job import series_of
from informers.client import ApiError
from informers.resource import CLAIMS, JOBS
from metrics.backups import BACKUPS
from metrics.clusters import ClusterName

LONGEST_REFUSAL = 4000
_PEER_FINALIZERS = {"asdb.aerospike.com/backup-finalizer", "asdb.aerospike.com/restore-finalizer"}
_NO_JOBS = Obstacle(
    "JobsForbidden", "The operator may not list Jobs and pods. Upgrade its permissions.", "Error"
)

log = structlog.get_logger(__name__)


class _Planned(Struct, frozen=True):
    wanted: Routine | Restore | None
    seen: Seen
    plan: RunPlan[Any]


@dataclass(slots=True)
class BackupReconciler:
    operator: OperatorContext
    backups: BackupCaches
    # By Job, why the API server refused it. The next pass fails the run with that.
    refusals: dict[str, str] = field(default_factory=dict)
    # Two runs must not both find a cluster free of restores.
    starting: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def reconcile(self, key: RunKey) -> float | None:
        obj = self.backups.get(key)
        if obj is None or obj.metadata.deletion_timestamp:  # its Job goes by its owner reference
            BACKUPS.by_object.pop(key, None)
            return None
        with structlog.contextvars.bound_contextvars(object="/".join(key[1:])):
            return await _Pass(self, key, obj).run()

    def close(self) -> None:
        BACKUPS.by_object.clear()


@dataclass(slots=True)
class _Pass:
    shared: BackupReconciler
    key: RunKey
    obj: RunObject

    @property
    def operator(self) -> OperatorContext:
        return self.shared.operator

    async def run(self) -> float | None:
        key, obj = self.key, self.obj
        if finalizers := _PEER_FINALIZERS.intersection(obj.metadata.finalizers):
            message = f"It is left alone while it has AKO's finalizer {min(finalizers)}."
            self._event("ManagedByAnotherOperator", message, warning=True)
            return None
        kind, related = BACKUP_KINDS[key.group, key.kind], self.shared.backups.beside
        others = {k: related(key, k) for group, k in BACKUP_KINDS if group == key.group}
        parsed = await asyncio.to_thread(kind.parse, obj.document(), others.__getitem__)
        before = msgspec.convert(obj.status or {}, kind.status)
        if before.observed_generation != obj.metadata.generation:
            for finding in (finding for finding in parsed.findings if finding.warning):
                self._event("ValidationWarning", str(finding), warning=True)
        if key.kind == BACKUP:
            return await self._backup(parsed, before)
        if key.kind == RESTORE:
            async with contextlib.nullcontext() if before.started_at else self.shared.starting:
                return await self._restore(parsed, before)
        fault = _fault_of(parsed)
        said = fault.message if fault else "Its settings are valid. No service is deployed."
        await self._store(
            reported.ServiceStatus(phase="Error" if fault else "Completed", phase_reason=said)
        )
        return None

    async def _backup(self, parsed: ParsedRuns, before: reported.BackupStatus) -> float | None:
        key = self.key
        earlier = spelling.routines_in(before, key.group, key.name)
        wanted = {routine.name: routine for routine in parsed.routines}
        # A routine that has left the spec stays until its run has ended.
        names = [*wanted, *(n for n, was in earlier.items() if was.run or not wanted)] or [""]
        planned = {}
        for name in dict.fromkeys(names):
            status = earlier.get(name, reported.RoutineStatus())
            seen = await self._seen(name, wanted.get(name), parsed, status.run)
            planned[name] = _Planned(
                wanted.get(name), seen, plan_routine(wanted.get(name), status, seen)
            )
        statuses = {name: each.plan.status for name, each in planned.items()}
        await self._store(spelling.backup_status(statuses, key.group))
        BACKUPS.by_object[key] = [
            routine_samples(key, name, wanted.get(name), status, self._created)
            for name, status in statuses.items()
        ]
        return await self._act(list(planned.values()))

    async def _restore(self, parsed: ParsedRuns, before: reported.RestoreStatus) -> float | None:
        seen = await self._seen("", parsed.restore, parsed, before.run)
        plan = plan_restore(before, seen)
        await self._store(spelling.restore_status(plan.status, self.key.group))
        BACKUPS.by_object[self.key] = [restore_samples(self.key, plan.status)]
        return await self._act([_Planned(parsed.restore, seen, plan)])

    @property
    def _created(self) -> float:
        created = self.obj.metadata.creation_timestamp
        return created.timestamp() if created else 0

    async def _seen(
        self,
        routine: str,
        wanted: Routine | Restore | None,
        parsed: ParsedRuns,
        run: reported.Run | None,
    ) -> Seen:
        backups, series = self.shared.backups, series_of(self.obj.metadata.uid, routine)
        way = await self._way(wanted, parsed)
        if run is None and isinstance(way, Way):
            way = await self._missing_claim(way.means.claim) or way
        progress = None
        state = run and follow(run, backups.jobs_of(self.key.namespace, series), time.time())
        if isinstance(state, Underway) and state.address:
            progress = await progress_at(state.address)
        return Seen(
            name=self.key.name,
            series=series,
            created=self._created,
            now=time.time(),
            way=way,
            jobs=backups.jobs_of(self.key.namespace, series),
            progress=progress,
            refusal=self.shared.refusals.pop(run.job, "") if run else "",
        )

    async def _way(self, wanted: Routine | Restore | None, parsed: ParsedRuns) -> Way | Obstacle:
        backups, caches = self.shared.backups, self.operator.caches
        if wanted is None:
            return _fault_of(parsed) or Obstacle("Removed", "The routine has left the spec.")
        if wanted.problem:
            return Obstacle("InvalidSpec", wanted.problem, "Error")
        if not (backups.jobs.available and backups.pods.available):
            return _NO_JOBS
        database, named = wanted.means.database, None
        found = (
            caches.manifest(ClusterName(g, database.namespace, database.name))
            for g in caches.clusters
        )
        # Of two with one name, the one that has pods.
        if manifest := max(filter(None, found), key=lambda m: len(m.status_json), default=None):
            document = manifest.document()
            applied = await asyncio.to_thread(parse_applied, document)
            runs = backups.runs_on(database.namespace, database.name)
            restoring = (obj.metadata.name for obj, _ in runs if obj.kind == RESTORE)
            named = Named(document, applied, next(restoring, ""))
        return way_to(named, wanted.means, wanted.options, self.key.namespace)

    async def _missing_claim(self, name: str) -> Obstacle | None:
        """Look before a run begins, as a Job that can never start would hold restarts up."""
        try:
            if name:
                await self.operator.client.get(CLAIMS, self.key.namespace, name)
        except ApiError as error:
            if error.status != 404:
                raise
            return Obstacle("ObjectMissing", f"There is no claim {name}. Create it, or correct it.")
        return None

    async def _store(self, status: Any) -> None:
        key, meta = self.key, self.obj.metadata
        status = structs.replace(status, observed_generation=meta.generation)
        after = printable_status(msgspec.json.decode(msgspec.json.encode(status)))
        if patch := merge_patch(self.obj.status or {}, after):
            # The version makes sure that no run was recorded since the plan's status was read.
            body = {"metadata": {"resourceVersion": meta.resource_version}, "status": patch}
            resource = resource_of(BACKUP_KINDS[key.group, key.kind])
            stored = await self.operator.client.patch(
                resource, key.namespace, key.name, body, subresource="status"
            )
            self.shared.backups.objects[key.group, key.kind].observe(decode_object(stored))

    async def _act(self, planned: list[_Planned]) -> float | None:
        client, jobs, what = self.operator.client, self.shared.backups.jobs, self.key.kind[9:]
        for each in planned:
            if ended := each.plan.ended:
                reason = f"{what}Failed" if ended.failure else f"{what}Completed"
                self._event(reason, ended.message, warning=bool(ended.failure))
            for meta in (job.metadata for job in each.plan.spent):
                try:
                    await client.delete(JOBS, meta.namespace, meta.name, uid=meta.uid)
                except ApiError as error:
                    if error.status != 404:
                        raise
                jobs.forget((meta.namespace, meta.name), meta.uid)
            if each.plan.create:
                await self._create(each, f"{what}Started")
        pauses = [each.plan.again_in for each in planned if each.plan.again_in is not None]
        return min(pauses, default=None)

    async def _create(self, planned: _Planned, reason: str) -> None:
        wanted, seen, run = planned.wanted, planned.seen, planned.plan.status.run
        assert wanted is not None and isinstance(seen.way, Way)
        image = self.operator.job_image
        job = job_for(self.obj.document(), wanted, run, seen.series, seen.way, image)
        try:
            created = await self.operator.client.create(JOBS, self.key.namespace, job)
        except ApiError as error:
            if error.status in (400, 403, 422):
                message = error.message
                for secret in wanted.means.stated_secrets.values():
                    message = message.replace(secret, "***")
                self.shared.refusals[run.job] = message[:LONGEST_REFUSAL]
            elif error.status != 409:  # else we made it before, and the watch is about to say so
                raise
        else:
            self.shared.backups.jobs.observe(decode_job(created))
            self._event(reason, f"Created the Job {run.job}.")

    def _event(self, reason: str, message: str, *, warning: bool = False) -> None:
        obj, meta = self.obj, self.obj.metadata
        regarding = {"apiVersion": obj.api_version, "kind": obj.kind}
        regarding |= {"namespace": meta.namespace, "name": meta.name, "uid": meta.uid}
        self.operator.recorder.emit(regarding, reason, message, warning=warning)
        (log.warning if warning else log.info)(message, reason=reason)


def _fault_of(parsed: ParsedRuns) -> Obstacle | None:
    if parsed.errors:
        message = f"The manifest is refused: {'; '.join(parsed.errors)}"
        return Obstacle("InvalidSpec", message[:LONGEST_REFUSAL], "Error")
    return Obstacle("ObjectMissing", parsed.missing) if parsed.missing else None
