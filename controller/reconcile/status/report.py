"""What a pass tells the world before it acts: status, and the events and metrics that follow."""

from dataclasses import dataclass
from typing import Any

from msgspec import structs

from controller.model.dialect import DIALECTS, Dialect
from controller.plan.state.situation import Situation
from controller.plan.steps import Done, Plan, Undecided, Wait
from controller.reconcile.act.context import Reporter
from controller.reconcile.act.converge import Convergence
from controller.reconcile.act.optional_objects import shortcomings, unserved_notes
from controller.reconcile.observe.acceptance import Acceptance, as_applied
from controller.reconcile.observe.caches import Caches
from controller.reconcile.observe.manifest import Manifest
from controller.reconcile.observe.memory import Memory
from controller.reconcile.observe.offload import compute
from controller.reconcile.status import announce
from controller.reconcile.status.build import Status, bare_status, full_status
from controller.reconcile.status.conditions import Rival, spec_writers
from controller.reconcile.status.progress import OBSERVING, Progress, carried_over, describe
from controller.reconcile.status.series import record_series
from controller.reconcile.status.writer import write_status
from informers.client import Client
from metrics.clusters import ClusterName, ClusterSeries

_UNPROTECTED = (
    "spec.deletionProtection may not be in force, as the operator cannot store or read its "
    "admission policies. Have an administrator apply deploy/manifests/keep.yaml."
)


@dataclass(slots=True)
class StatusReport:
    client: Client
    caches: Caches
    name: ClusterName
    manifest: Manifest  # as last stored
    memory: Memory
    series: ClusterSeries
    event: Reporter
    now: float
    protects: bool  # the policies against deletion are stored

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.name.group]

    async def obstacle(self, wait: Wait) -> None:
        """For a manifest from which nothing can be built."""
        before = self.manifest.status
        if wait.reason != OBSERVING.reason:
            await self._store(
                before, bare_status(before, self.manifest, self.dialect, wait, self.now)
            )
        record_series(self.series, self.manifest.status, None, None, self.memory, self.now)

    async def plan(
        self,
        before: Status,
        acceptance: Acceptance,
        situation: Situation,
        plan: Plan,
        convergence: Convergence,
        *,
        has_work: bool,
    ) -> None:
        progress = self._progress(before, situation, plan, has_work=has_work)
        lacking = shortcomings(self.memory, convergence)
        if situation.cluster.deletion_protection and not self.protects:
            lacking = [*(lacking or ()), _UNPROTECTED]
        applied: dict[str, Any] = {}
        if progress and progress.wait.phase == "Completed":
            message = " ".join([progress.wait.message, *(lacking or ())])
            progress = Progress(structs.replace(progress.wait, message=message))
            plan = structs.replace(plan, ledger=structs.replace(plan.ledger, accepted_spec=None))
            applied = as_applied(self.manifest, acceptance, plan.size)
        elif plan.racks is not None:
            pending = as_applied(self.manifest, acceptance, plan.size)
            is_new = any(before.get(key) != value for key, value in pending.items())
            accepted = {key: value for key, value in pending.items() if value is not None}
            ledger = structs.replace(plan.ledger, accepted_spec=accepted if is_new else None)
            plan = structs.replace(plan, ledger=ledger)
        base = {**before, **applied, "templateSnapshot": acceptance.snapshot}
        after = await compute(
            self.memory.weight,
            full_status,
            base,
            self.manifest,
            situation,
            plan,
            progress,
            self.memory,
            self._rivals(situation),
            lacking,
        )
        if await self._store(before, after):
            announce.announce_deferral(self.event, self.series, situation, plan, before)
        record_series(self.series, after, situation, plan, self.memory, self.now)

        if not isinstance(plan.outcome, Undecided):
            notices = [("ValidationWarning", warning) for warning in acceptance.warnings]
            notices += (("ValidationWarning", note) for note in unserved_notes(convergence))
            notices += announce.standing_notices(situation)
            quiet = (
                self.memory.announced is None
                and before.get("phase") == after.get("phase") == "Completed"
            )
            announce.announce_notices(self.event, self.memory, notices, quiet=quiet)

    def _progress(
        self, before: Status, situation: Situation, plan: Plan, *, has_work: bool
    ) -> Progress | None:
        memory, failure = self.memory, self.memory.failure
        progress = describe(situation, plan, before.get("phase", ""))
        if failure and failure.reason and not progress.wait.held:
            message = f"Kubernetes refused a write, which is being retried: {failure.message}"
            if failure.reason == "NameConflict":
                message = f"A name is taken: {failure.message}"
            return Progress(Wait(reason=failure.reason, message=message, phase="Error", held=True))
        problem = memory.credentials.problem or memory.access_error
        if problem and (
            isinstance(plan.outcome, Done) or progress.wait.reason in ("NodeSilent", "NodeLoading")
        ):
            message = f"The operator cannot manage access: {problem}. It tries again by itself."
            return Progress(
                Wait(reason="AccessFailed", message=message, phase="ACLSync", held=True)
            )
        if isinstance(plan.outcome, Undecided) or (isinstance(plan.outcome, Done) and has_work):
            return None if carried_over(situation, before) else Progress(OBSERVING)
        return progress

    def _rivals(self, situation: Situation) -> list[Rival]:
        caches, namespace = self.caches, self.name.namespace
        rivals = [
            Rival(hpa.metadata.name, appliers=spec_writers(self.manifest.document()))
            for hpa in caches.autoscalers_aimed_at(self.name)
        ]
        for set_name in situation.picture.sets:
            found = caches.autoscalers_of(namespace, "StatefulSet", set_name)
            rivals += (Rival(hpa.metadata.name, set_name) for hpa in found)
        return rivals

    async def _store(self, before: Status, after: Status) -> bool:
        written = await write_status(
            self.client,
            self.caches,
            self.memory,
            self.dialect,
            self.manifest,
            before,
            after,
            self.now,
        )
        if written:
            self.manifest = self.caches.manifest(self.name) or self.manifest
            announce.announce_changes(self.event, self.series, before, after, self.now)
        return written
