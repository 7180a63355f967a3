"""One look at one cluster: observe, plan, record, act. It never sleeps or waits for a pod."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from controller.database.config.tree import is_secured
from controller.model.annotations import RESYNC_TEMPLATE
from controller.model.cluster import Cluster
from controller.model.dialect import DIALECTS, Dialect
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
from controller.reconcile.act.chores import do_chore, due_chores, is_repeat
from controller.reconcile.act.confirm import confirmed_chores
from controller.reconcile.act.context import PassContext, Reporter, reread_unanswered
from controller.reconcile.act.converge import Convergence, carry_out_write, pending_writes
from controller.reconcile.act.optional_objects import due_writes, try_write
from controller.reconcile.act.shut_budget import shut_budget
from controller.reconcile.act.steps import take_step
from controller.reconcile.observe.acceptance import Acceptance, accept_manifest
from controller.reconcile.observe.backups import BackupCaches
from controller.reconcile.observe.caches import Caches
from controller.reconcile.observe.config_maps import give_up_if_retired
from controller.reconcile.observe.credentials import (
    NodeCredentials,
    load_credentials,
    needs_credentials,
)
from controller.reconcile.observe.manifest import Manifest, clusters_resource
from controller.reconcile.observe.memory import Memory
from controller.reconcile.observe.offload import compute, weight_of
from controller.reconcile.observe.ownership import namesake_wait, peer_wait
from controller.reconcile.observe.picture import (
    observe,
    predecessor_wait,
    read_ledger,
    runs_secured,
)
from controller.reconcile.observe.set_names import taken_set_names
from controller.reconcile.retries import is_refusal
from controller.reconcile.status.build import Status
from controller.reconcile.status.report import StatusReport
from informers.client import ApiError, Client
from informers.events import EventRecorder
from informers.resource import PODS, STATEFUL_SETS
from metrics.clusters import ClusterName, ClusterSeries

CREDENTIALS_LIFETIME = 5.0


@dataclass(frozen=True, slots=True)
class OperatorContext:
    client: Client
    caches: Caches
    recorder: EventRecorder
    policy: Policy
    resync: float  # seconds between looks at a settled cluster
    operator_namespace: str
    backups: BackupCaches | None = None
    job_image: str = ""  # for the Jobs of backups and restores
    protects: Callable[[], bool] = lambda: True  # whether the policies against deletion are stored


@dataclass(slots=True)
class Pass:
    operator: OperatorContext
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
        operator, memory, before = self.operator, self.memory, self.manifest.status
        memory.seen_version = self.manifest.metadata.resource_version
        ledger = read_ledger(self.name, before)
        if unreadable := operator.caches.unreadable(self.name):
            return await self._stand_by_blind(unreadable.wait())
        if isinstance(ledger, Wait):
            return await self._stand_by_blind(ledger)
        acceptance = await self._acceptance(before, ledger)
        cluster = acceptance.cluster
        if obstacle := namesake_wait(operator.caches, self.name, self.manifest):
            return await self._stand_by(obstacle)
        if cluster is None:
            assert acceptance.refusal is not None
            return await self._stand_by(acceptance.refusal)
        if acceptance.lacks_size:
            return await self._seed_size(cluster)

        if cluster.access_control and not self._asks_for_logins(cluster):
            cluster = structs.replace(cluster, access_control=None)
        await self._refresh_credentials(cluster)
        if memory.credentials.hold and self._never_had_passwords(cluster):
            cluster = structs.replace(cluster, on_public_password=True)
        await reread_unanswered(operator.client, operator.caches, memory, self.name.namespace)
        owned = operator.caches.snapshot(self.name)
        picture = observe(
            operator.caches,
            owned,
            memory,
            cluster,
            refusal=acceptance.refusal,
            ledger=ledger,
            status=before,
            policy=operator.policy,
            now=self.now,
            backup=operator.backups.holding(self.name, self.now) if operator.backups else None,
        )
        # First, as the pods of a StatefulSet that has lost its labels look like a predecessor's.
        unseen = (
            None if picture.sets else await peer_wait(operator.client, operator.caches, cluster)
        )
        if obstacle := unseen or predecessor_wait(picture):
            return await self._stand_by(obstacle)

        situation, delayed = await compute(memory.weight, assess, picture)
        plan = await compute(memory.weight, plan_for, situation, delayed)
        convergence = await compute(
            memory.weight,
            pending_writes,
            owned,
            memory,
            situation,
            plan,
            operator.operator_namespace,
        )
        convergence.remember(memory)
        chores = due_chores(memory, plan.chores, self.now)
        optional = due_writes(memory, convergence, self.now)
        has_work = bool(convergence.writes or chores or optional)
        # The step must rest on the picture, which a write may change and a live read refute.
        quiet = all(is_repeat(memory, chore) for chore in chores)
        quiet &= not any(write.concerns_pods for write in convergence.writes)
        outcome = plan.outcome
        if isinstance(outcome, Step | Cleared) and not (quiet or isinstance(outcome, Grow)):
            plan = structs.replace(plan, ledger=plan.ledger_without_step)
        context = PassContext(
            operator.client,
            operator.caches,
            memory,
            self.manifest,
            situation,
            self.series,
            self.event,
        )
        report = self._report()
        try:
            # Status goes first: it holds the ledger, and must not wait for anything.
            await report.plan(before, acceptance, situation, plan, convergence, has_work=has_work)
            memory.has_recorded, memory.runs_recorded = True, memory.runs_seen
            chores = await confirmed_chores(context, picture, chores)
            has_work = bool(convergence.writes or chores or optional)
            refused = await self._tidy(context, convergence, chores)
            harmless = isinstance(outcome, Grow) and not refused
            if isinstance(outcome, Step | Cleared) and (quiet or harmless):
                self.activity = "Restart"
                has_work = await take_step(context, picture, outcome) or has_work
            for write in optional:
                await try_write(context, write)
            if refused:
                self.activity, first = refused[0]
                raise first
            if acceptance.resync_asked and not isinstance(outcome, Undecided):
                await self._patch_manifest({"metadata": {"annotations": {RESYNC_TEMPLATE: None}}})
        finally:
            delay = self._schedule(plan, report.manifest)
        self.completed = plan.racks is not None or not isinstance(plan.outcome, Undecided)
        return 0 if has_work else delay

    def _report(self) -> StatusReport:
        self.activity, operator = "Status", self.operator
        return StatusReport(
            operator.client,
            operator.caches,
            self.name,
            self.manifest,
            self.memory,
            self.series,
            self.event,
            self.now,
            operator.protects(),
        )

    async def _stand_by(self, wait: Wait) -> float:
        await self._report().obstacle(wait)
        self.completed = True
        return self.operator.resync if wait.held else wait.poll

    async def _stand_by_blind(self, wait: Wait) -> float:
        """Stop evictions too, since nothing is known of the copies."""
        operator = self.operator
        self.memory.has_recorded = False  # servers may come and go meanwhile, as with no operator
        self.memory.probe.expire()
        await shut_budget(operator.client, operator.caches, self.name, self.manifest.metadata.uid)
        return await self._stand_by(wait)

    async def _acceptance(self, before: Status, ledger: Ledger) -> Acceptance:
        memory, templates = self.memory, self.operator.caches.templates
        template = templates.get(("", self.manifest.template_name)) if templates else None
        snapshot = before.get("templateSnapshot", {}).get("resourceVersion")
        source = (self.manifest.intent, template and template.intent, snapshot)
        sets, pods = (self.operator.caches.count(kind, self.name) for kind in (STATEFUL_SETS, PODS))
        memory.weight = weight_of(self.manifest, template, sets=sets, pods=pods)
        if memory.acceptance is None or source != memory.acceptance_source:
            memory.acceptance = await compute(
                memory.weight, accept_manifest, self.manifest, template, ledger, self.now
            )
            memory.acceptance_source, memory.credentials_read_at, memory.access_retry_at = (
                source,
                0,
                0,
            )
            memory.probe.expire()
        wanted = None if memory.acceptance.refusal else memory.acceptance.cluster
        # Asked on every pass, as the other cluster may come or go while the manifest stays.
        if wanted and (taken := taken_set_names(self.operator.caches, wanted)):
            refused = structs.replace(self.manifest, fault="; ".join(taken))
            return await compute(
                memory.weight, accept_manifest, refused, template, ledger, self.now
            )
        return memory.acceptance

    async def _refresh_credentials(self, cluster: Cluster) -> None:
        memory = self.memory
        if not needs_credentials(cluster) and not runs_secured(self.operator.caches, self.name):
            memory.credentials = NodeCredentials()
        elif self.now - memory.credentials_read_at >= min(
            CREDENTIALS_LIFETIME, self.operator.resync
        ):
            self.activity = "ACL"
            memory.credentials = await load_credentials(
                self.operator.client, cluster, memory.credentials
            )
            memory.credentials_read_at = self.now

    def _asks_for_logins(self, cluster: Cluster) -> bool:
        """Whether security is on, or is being switched off and so still needs the listed users."""
        return is_secured(cluster.racks[0].config) or runs_secured(self.operator.caches, self.name)

    def _never_had_passwords(self, cluster: Cluster) -> bool:
        """Whether it runs secured with no listed users, and none of its pods mounts our Secret.

        New pods that do not mount it either leave it no more open than it is.
        """
        caches, control = self.operator.caches, cluster.access_control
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
        await self.operator.client.replace(
            resource, meta.namespace, meta.name, scale, subresource="scale"
        )
        self.event(
            "SizeSeeded", f"Set the size to {cluster.size}, for the autoscaler to start from."
        )
        return self.operator.resync

    async def _tidy(
        self, context: PassContext, convergence: Convergence, chores: list[Chore | Cleared]
    ) -> list[tuple[str, ApiError]]:
        """Returns the refusals, since one must not keep gates, claims or a repair waiting."""
        refused: list[tuple[str, ApiError]] = []
        for write in convergence.writes:
            self.activity = write.activity
            # Pods cannot start without their ConfigMap, nor find each other without the Service.
            if write.resource.kind != "StatefulSet" or write.live or not refused:
                try:
                    await carry_out_write(context, write)
                except ApiError as error:
                    refused.append((self.activity, error))
                    if write.resource.kind == "ConfigMap":
                        if is_refusal(error):
                            give_up_if_retired(self.memory, context.cluster, write.name)
                        break
        self.activity = "Other"
        name_taken = False
        for chore in chores:
            # Whoever has the name of one claim is likely to want the next one too.
            if name_taken and isinstance(chore, CreateClaim):
                continue
            try:
                await do_chore(context, chore)
            except ApiError as error:
                refused.append((self.activity, error))
                name_taken |= error.reason == "NameConflict"
        return refused

    async def _patch_manifest(self, patch: dict[str, Any]) -> None:
        meta = self.manifest.metadata
        await self.operator.client.patch(
            clusters_resource(self.dialect), meta.namespace, meta.name, patch
        )

    def _schedule(self, plan: Plan, stored: Manifest) -> float | None:
        outcome, memory = plan.outcome, self.memory
        interval = min(outcome.poll, self.operator.resync) if isinstance(outcome, Wait) else EAGER
        if isinstance(outcome, Done):
            troubled = memory.credentials.problem or memory.access_error
            interval = (
                min(CREDENTIALS_LIFETIME, self.operator.resync)
                if troubled
                else self.operator.resync
            )
        if plan.racks is not None:
            interval = min([interval, *(setback.pause for setback in memory.setbacks.values())])
        if plan.gates_pending:
            interval = min(interval, EAGER)
        if not isinstance(outcome, Undecided):
            memory.idle = isinstance(outcome, Done)
        elif stored.status.get("phase") != "Completed":
            memory.idle = False
        migrating = isinstance(outcome, Wait) and outcome.reason == "Migrating"
        asked = memory.probe.ask_again_within(interval, routine=memory.idle, migrating=migrating)
        return None if asked else interval
