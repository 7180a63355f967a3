"""One look at one cluster: observe, plan, record, act. It never sleeps or waits for a pod."""

import time
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from controller.api.annotations import RESYNC_TEMPLATE
from controller.api.dialect import DIALECTS, Dialect
from controller.api.model import Cluster
from controller.plan.ledger.entries import Ledger
from controller.plan.planner import assess, plan_for
from controller.plan.state.picture import Policy
from controller.plan.steps import (
    EAGER,
    Chore,
    Cleared,
    CreateClaim,
    Done,
    Grow,
    Plan,
    Step,
    Undecided,
    Wait,
)
from controller.reconcile.act import take_step
from controller.reconcile.caches import Caches
from controller.reconcile.chores import do_chore, due_chores
from controller.reconcile.confirm import confirmed_chores
from controller.reconcile.converge import Convergence, carry_out_write, pending_writes
from controller.reconcile.credentials import Credentials, load_credentials, needs_credentials
from controller.reconcile.intake import Intake, take_in
from controller.reconcile.manifest import Manifest, clusters_resource
from controller.reconcile.memory import Memory
from controller.reconcile.observe import observe, predecessor_wait, read_ledger, runs_secured
from controller.reconcile.offload import compute, weight_of
from controller.reconcile.optional_objects import due_writes, try_write
from controller.reconcile.ownership import namesake_wait, peer_wait
from controller.reconcile.report import Report
from controller.reconcile.set_names import taken_set_names
from controller.reconcile.shut_budget import shut_budget
from controller.reconcile.status import Status
from controller.reconcile.work import Reporter, Work
from informers.client import ApiError, Client
from informers.events import EventRecorder
from informers.resource import PODS, STATEFUL_SETS
from metrics.clusters import ClusterName, ClusterSeries

CREDENTIALS_LIFETIME = 5.0


@dataclass(frozen=True, slots=True)
class Surroundings:
    client: Client
    caches: Caches
    recorder: EventRecorder
    policy: Policy
    resync: float  # seconds between looks at a settled cluster
    operator_namespace: str


@dataclass(slots=True)
class Pass:
    around: Surroundings
    name: ClusterName
    manifest: Manifest
    memory: Memory
    series: ClusterSeries
    event: Reporter
    now: float = field(default_factory=time.time)
    activity: str = "Other"
    completed: bool = False  # it tried everything that was due

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.name.group]

    async def run(self) -> float | None:
        """Returns the delay before the next pass, unless news from the nodes will bring it."""
        around, memory, before = self.around, self.memory, self.manifest.status
        memory.seen_version = self.manifest.metadata.resource_version
        ledger = read_ledger(before)
        if unreadable := around.caches.unreadable(self.name):
            return await self._stand_by_blind(unreadable.wait())
        if isinstance(ledger, Wait):
            return await self._stand_by_blind(ledger)
        intake = await self._intake(before, ledger)
        cluster = intake.cluster
        if obstacle := namesake_wait(around.caches, self.name, self.manifest):
            return await self._stand_by(obstacle)
        if cluster is None:
            assert intake.refusal is not None
            return await self._stand_by(intake.refusal)
        if intake.lacks_size:
            return await self._seed_size(cluster)

        await self._refresh_credentials(cluster)
        if memory.credentials.hold and self._never_had_passwords(cluster):
            cluster = structs.replace(cluster, on_public_password=True)
        picture = observe(
            around.caches,
            memory,
            cluster,
            refusal=intake.refusal,
            ledger=ledger,
            accepted_size=before.get("acceptedSize", 0),
            policy=around.policy,
            now=self.now,
        )
        owned = around.caches.snapshot(self.name)
        # First, as the pods of a StatefulSet that has lost its labels look like a predecessor's.
        unseen = None if picture.sets else await peer_wait(around.client, around.caches, cluster)
        if obstacle := unseen or predecessor_wait(picture):
            return await self._stand_by(obstacle)

        situation, delayed = await compute(memory.weight, assess, picture)
        plan = await compute(memory.weight, plan_for, situation, delayed)
        convergence = await compute(
            memory.weight, pending_writes, owned, memory, situation, plan, around.operator_namespace
        )
        convergence.remember(memory)
        chores = due_chores(memory, plan.chores, self.now)
        optional = due_writes(memory, convergence, self.now)
        has_work = bool(convergence.writes or chores or optional)
        work = Work(
            around.client, around.caches, memory, self.manifest, situation, self.series, self.event
        )
        report = self._report()
        try:
            # Status goes first: it holds the ledger, and must not wait for anything.
            await report.plan(before, intake, situation, plan, convergence, has_work=has_work)
            # The step must rest on the picture, which a write may change and a live read refute.
            quiet = not chores and not any(write.concerns_pods for write in convergence.writes)
            chores = await confirmed_chores(work, picture, chores)
            has_work = bool(convergence.writes or chores or optional)
            refused = await self._tidy(work, convergence, chores)
            outcome = plan.outcome
            if isinstance(outcome, Step | Cleared) and (
                quiet or (isinstance(outcome, Grow) and not refused)
            ):
                self.activity = "Restart"
                has_work = await take_step(work, picture, outcome) or has_work
            for write in optional:
                await try_write(work, write)
            if refused:
                self.activity, first = refused[0]
                raise first
            if intake.resync_asked and not isinstance(outcome, Undecided):
                await self._patch_manifest({"metadata": {"annotations": {RESYNC_TEMPLATE: None}}})
        finally:
            delay = self._schedule(plan, report.manifest)
        self.completed = plan.racks is not None or not isinstance(plan.outcome, Undecided)
        return 0 if has_work else delay

    def _report(self) -> Report:
        self.activity, around = "Status", self.around
        return Report(
            around.client,
            around.caches,
            self.name,
            self.manifest,
            self.memory,
            self.series,
            self.event,
            self.now,
        )

    async def _stand_by(self, wait: Wait) -> float:
        await self._report().obstacle(wait)
        self.completed = True
        return self.around.resync if wait.held else wait.poll

    async def _stand_by_blind(self, wait: Wait) -> float:
        """Stop evictions too, since nothing is known of the copies."""
        around = self.around
        await shut_budget(around.client, around.caches, self.name, self.manifest.metadata.uid)
        return await self._stand_by(wait)

    async def _intake(self, before: Status, ledger: Ledger) -> Intake:
        memory, templates = self.memory, self.around.caches.templates
        template = templates.get(("", self.manifest.template_name)) if templates else None
        snapshot = before.get("templateSnapshot", {}).get("resourceVersion")
        source = (self.manifest.intent, template and template.intent, snapshot)
        sets, pods = (self.around.caches.count(kind, self.name) for kind in (STATEFUL_SETS, PODS))
        memory.weight = weight_of(self.manifest, template, sets=sets, pods=pods)
        if memory.intake is None or source != memory.intake_source:
            memory.intake = await compute(
                memory.weight, take_in, self.manifest, template, ledger, self.now
            )
            memory.intake_source, memory.credentials_read_at, memory.access_retry_at = source, 0, 0
            memory.probe.expire()
        wanted = None if memory.intake.refusal else memory.intake.cluster
        # Asked on every pass, as the other cluster may come or go while the manifest stays.
        if wanted and (taken := taken_set_names(self.around.caches, wanted)):
            refused = structs.replace(self.manifest, fault="; ".join(taken))
            return await compute(memory.weight, take_in, refused, template, ledger, self.now)
        return memory.intake

    async def _refresh_credentials(self, cluster: Cluster) -> None:
        memory = self.memory
        if not needs_credentials(cluster) and not runs_secured(self.around.caches, self.name):
            memory.credentials = Credentials()
        elif self.now - memory.credentials_read_at >= min(CREDENTIALS_LIFETIME, self.around.resync):
            self.activity = "ACL"
            memory.credentials = await load_credentials(
                self.around.client, cluster, memory.credentials
            )
            memory.credentials_read_at = self.now

    def _never_had_passwords(self, cluster: Cluster) -> bool:
        """Whether it runs secured with no listed users, and none of its pods mounts our Secret.

        New pods that do not mount it either leave it no more open than it is.
        """
        caches, control = self.around.caches, cluster.access_control
        if control is None or control.listed or not runs_secured(caches, self.name):
            return False
        marks = [live.template for live in caches.of(STATEFUL_SETS, self.name).values()]
        marks += (pod.metadata.annotations for pod in caches.of(PODS, self.name).values())
        return bool(marks) and not any(mark.generated_logins for mark in marks)

    async def _seed_size(self, cluster: Cluster) -> float | None:
        """Through /scale, so that the size counts as the autoscaler's and not as the user's."""
        meta = self.manifest.metadata
        scale = {
            "apiVersion": "autoscaling/v1",
            "kind": "Scale",
            "metadata": {
                "name": meta.name,
                "namespace": meta.namespace,
                "resourceVersion": meta.resource_version,
            },
            "spec": {"replicas": cluster.size},
        }
        resource = clusters_resource(self.dialect)
        await self.around.client.replace(
            resource, meta.namespace, meta.name, scale, subresource="scale"
        )
        self.event(
            "SizeSeeded", f"Set the size to {cluster.size}, for the autoscaler to start from."
        )
        return self.around.resync

    async def _tidy(
        self, work: Work, convergence: Convergence, chores: list[Chore | Cleared]
    ) -> list[tuple[str, ApiError]]:
        """Returns the refusals, since one must not keep gates, claims or a repair waiting."""
        refused: list[tuple[str, ApiError]] = []
        for write in convergence.writes:
            self.activity = write.activity
            # Pods cannot start without their ConfigMap, nor find each other without the Service.
            if write.resource.kind != "StatefulSet" or write.live or not refused:
                try:
                    await carry_out_write(work, write)
                except ApiError as error:
                    refused.append((self.activity, error))
                    if write.resource.kind == "ConfigMap":
                        break
        self.activity = "Other"
        name_taken = False
        for chore in chores:
            # Whoever has the name of one claim is likely to want the next one too.
            if name_taken and isinstance(chore, CreateClaim):
                continue
            try:
                await do_chore(work, chore)
            except ApiError as error:
                refused.append((self.activity, error))
                name_taken |= error.reason == "NameConflict"
        return refused

    async def _patch_manifest(self, patch: dict[str, Any]) -> None:
        meta = self.manifest.metadata
        await self.around.client.patch(
            clusters_resource(self.dialect), meta.namespace, meta.name, patch
        )

    def _schedule(self, plan: Plan, stored: Manifest) -> float | None:
        outcome, memory = plan.outcome, self.memory
        interval = min(outcome.poll, self.around.resync) if isinstance(outcome, Wait) else EAGER
        if isinstance(outcome, Done):
            troubled = memory.credentials.problem or memory.access_error
            interval = (
                min(CREDENTIALS_LIFETIME, self.around.resync) if troubled else self.around.resync
            )
        if plan.racks is not None:
            interval = min([interval, *(setback.pause for setback in memory.setbacks.values())])
        if plan.gates_pending:
            interval = min(interval, EAGER)
        if not isinstance(outcome, Undecided):
            memory.idle = isinstance(outcome, Done)
        elif stored.status.get("phase") != "Completed":
            memory.idle = False
        return None if memory.probe.ask_again_within(interval, routine=memory.idle) else interval
