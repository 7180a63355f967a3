"""The informers of backups and restores, with their Jobs and those Jobs' pods."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from controller.api.backups.kinds import BACKUP_KINDS, BackupKind
from controller.api.manifest.backup_status import BackupStatus, Run
from controller.model.backup import BACKUP, RESTORE, SERVICE
from controller.model.clock import seconds_of
from controller.model.cluster import Json
from controller.observed.runs import Job, RunObject, RunPod
from controller.plan.backups.jobs import Jobs
from controller.plan.state.picture import RunningBackup
from controller.resources.job import SERIES
from informers.client import Client
from informers.informer import Informer
from informers.queue import WorkQueue
from informers.resource import JOBS, PODS, Resource
from metrics.clusters import ClusterName

decode_object = msgspec.json.Decoder(RunObject).decode
decode_job = msgspec.json.Decoder(Job).decode


class RunKey(NamedTuple):
    group: str
    kind: str
    namespace: str
    name: str


def resource_of(kind: BackupKind) -> Resource:
    return Resource(kind.group, kind.version, kind.plural, kind.kind)


class BackupCaches:
    """All are optional, so that clusters are served where these CRDs or rights are missing."""

    def __init__(
        self, client: Client, groups: Sequence[str], namespaces: Sequence[str], selector: str
    ) -> None:
        watch = functools.partial(Informer, client, namespaces=namespaces, optional=True)
        self.objects: dict[tuple[str, str], Informer[RunObject]] = {
            key: watch(
                resource_of(kind),
                decode_object,
                label_selector=selector,
                indexes={
                    "namespace": lambda obj: [obj.metadata.namespace],
                    "uid": lambda obj: [obj.metadata.uid],
                    "cluster": lambda obj: {run.cluster for run in _runs_of(obj)},
                },
            )
            for key, kind in BACKUP_KINDS.items()
            if kind.group in groups
        }
        indexes = {"series": lambda obj: [(obj.metadata.namespace, obj.metadata.labels[SERIES])]}
        self.jobs: Informer[Job] = watch(JOBS, decode_job, label_selector=SERIES, indexes=indexes)
        self.pods: Informer[RunPod] = watch(
            PODS, msgspec.json.Decoder(RunPod).decode, label_selector=SERIES, indexes=indexes
        )

    @property
    def informers(self) -> list[Informer[Any]]:
        return [*self.objects.values(), self.jobs, self.pods]

    def get(self, key: RunKey) -> RunObject | None:
        return self.objects[key.group, key.kind].get((key.namespace, key.name))

    def beside(self, key: RunKey, kind: str) -> dict[str, Json]:
        """Return the objects of a kind in the same API group and namespace, by name."""
        found = self.objects[key.group, kind].by_index("namespace", key.namespace)
        return {obj.metadata.name: obj.document() for obj in found}

    def jobs_of(self, namespace: str, series: str) -> Jobs:
        key = namespace, series
        return Jobs(self.jobs.by_index("series", key), self.pods.by_index("series", key))

    def runs_on(self, namespace: str, name: str) -> Iterator[tuple[RunObject, Run]]:
        """Yield the runs that are under way on a cluster."""
        cluster = f"{namespace}/{name}"
        for informer in self.objects.values():
            for obj in informer.by_index("cluster", cluster):
                yield from ((obj, run) for run in _runs_of(obj) if run.cluster == cluster)

    def holding(self, cluster: ClusterName, now: float) -> RunningBackup | None:
        """Return the run that the cluster's restarts must wait for longest, if any."""
        found = (
            RunningBackup(f"{obj.kind} {obj.metadata.name}", seconds_of(run.delays_restarts_until))
            for obj, run in self.runs_on(cluster.namespace, cluster.name)
        )
        return max(
            (run for run in found if run.until > now), key=lambda run: run.until, default=None
        )

    def feed(self, queue: WorkQueue[RunKey]) -> None:
        """From now on, enqueue each object that a change concerns."""

        def on_object(group: str, old: RunObject | None, new: RunObject | None, _: bool) -> None:
            obj = new or old
            assert obj is not None
            queue.add(RunKey(group, obj.kind, obj.metadata.namespace, obj.metadata.name))
            if obj.kind == SERVICE and not (old and new and old.spec == new.spec):
                for kind in (BACKUP, RESTORE):
                    key = RunKey(group, kind, obj.metadata.namespace, "")
                    for name in self.beside(key, kind):
                        queue.add(key._replace(name=name))

        def on_job(old: Job | None, new: Job | None, _: bool) -> None:
            job = new or old
            if job and (owner := job.metadata.controller):
                for (group, kind), informer in self.objects.items():
                    for obj in informer.by_index("uid", owner.uid):
                        queue.add(RunKey(group, kind, obj.metadata.namespace, obj.metadata.name))

        def on_pod(old: RunPod | None, new: RunPod | None, initial: bool) -> None:
            pod = new or old
            if pod and (owner := pod.metadata.controller):
                on_job(None, self.jobs.get((pod.metadata.namespace, owner.name)), initial)

        for (group, _), informer in self.objects.items():
            informer.subscribe(functools.partial(on_object, group))
        self.jobs.subscribe(on_job)
        self.pods.subscribe(on_pod)


def _runs_of(obj: RunObject) -> list[Run]:
    with contextlib.suppress(ValueError):
        status = msgspec.convert(obj.status or {}, BackupStatus)  # a restore's `run` reads the same
        runs = [each.run for each in (status, *status.routines.values()) if each.run]
        return [run for run in runs if seconds_of(run.delays_restarts_until)]
    return []
