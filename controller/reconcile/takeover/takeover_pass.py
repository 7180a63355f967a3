"""One look at a cluster that may be another operator's. One that is ours gets an ordinary pass."""

from controller.model.annotations import TAKE_OVER
from controller.model.cluster import Cluster
from controller.plan.ledger.entries import Ledger
from controller.plan.safety.guard import guard
from controller.plan.state.situation import Situation
from controller.plan.steps import EAGER, PATIENT, Cleared, Wait
from controller.plan.waits.explain import explained
from controller.reconcile.act.confirm import passes
from controller.reconcile.act.context import PassContext
from controller.reconcile.observe.caches import DECODERS
from controller.reconcile.observe.manifest import Manifest, decode_manifest
from controller.reconcile.observe.picture import with_replies
from controller.reconcile.one_pass import Pass
from controller.reconcile.takeover.survey import (
    glance,
    make_move,
    peers_leases,
    peers_webhooks,
    resource_of,
    survey,
)
from controller.resources.contract import TAKEN_OVER
from controller.takeover.estate import Estate, Move, Stage, name_of
from controller.takeover.handing_over import first_stage, lacks_a_set, last_move, next_stage
from controller.takeover.obstacles import list_obstacles
from controller.takeover.outlook import picture_of
from controller.takeover.peers import PEERS, Peer
from controller.takeover.presence import is_renewed
from controller.takeover.record import UnreadableRecord, record_name
from informers.client import ApiError
from informers.resource import STATEFUL_SETS
from metrics.clusters import ClusterName

MOST_OBSTACLES_NAMED = 5
_UNDER_WAY = Wait(
    reason="TakingOver", message="Taking the cluster over. No pod restarts.", poll=EAGER
)


def may_be_a_peers(name: ClusterName, manifest: Manifest) -> bool:
    return manifest.asks_takeover or PEERS[name.group].finalizer in manifest.metadata.finalizers


class TakeoverPass(Pass):
    """It reads all that it needs live, and plans anew after each stage of writes."""

    @property
    def peer(self) -> Peer:
        return PEERS[self.name.group]

    async def run(self) -> float | None:
        if self._is_plainly_ours():
            return await super().run()
        self.memory.seen_version = self.manifest.metadata.resource_version
        try:
            estate = await glance(
                self.operator.client, self.peer, self.name.namespace, self.name.name
            )
            if estate.state == "ours" and not (estate.record and self._has_finalizer):
                return await super().run()
            return await self._go_on(estate)
        except UnreadableRecord as error:
            if not self.manifest.asks_takeover:
                return self._leave_alone()
            return await self._refuse(
                f"The ConfigMap {record_name(self.name.name)} cannot be its record, as {error}. "
                "Restore it, or delete it if no takeover has begun."
            )

    @property
    def _has_finalizer(self) -> bool:
        return self.peer.finalizer in self.manifest.metadata.finalizers

    def _is_plainly_ours(self) -> bool:
        """Whether it has StatefulSets of ours, and no takeover or rollback can be under way."""
        sets = self.operator.caches.owned[STATEFUL_SETS].by_index("owner", self.name)
        taken = (TAKEN_OVER in getattr(live.metadata, "annotations", ()) for live in sets)
        return bool(sets) and not (self._has_finalizer and any(taken))

    async def _go_on(self, estate: Estate) -> float:
        # A rack must not be left without a StatefulSet, whatever has happened since.
        urgent = estate.state == "taking" and lacks_a_set(estate)
        if estate.state == "returning" or not (estate.asked or urgent or estate.state == "ours"):
            return self._leave_alone()
        if estate.state == "theirs" and "reason" not in estate.status:
            return await self._try_the_crd(estate)
        if not urgent and (cause := await self._why_peer_may_act()):
            return await self._refuse(cause, estate)
        estate = await survey(self.operator.client, estate)
        if estate.state == "theirs":
            return await self._begin(estate)
        assert estate.record is not None
        situation = Situation(picture_of(estate, estate.record.cluster(), self.now))
        if estate.state == "ours":
            return await self._finish(estate, situation)
        return await self._carry_out(estate, situation, next_stage(estate, situation))

    async def _finish(self, estate: Estate, situation: Situation) -> float:
        move = last_move(estate)
        if isinstance(verdict := guard(situation, move.act), Wait):
            return await self._stand_by(verdict)
        await self._write(estate, move)
        self.event("TakenOver", f"Took the cluster over from {self.peer.name}.")
        return 0

    async def _begin(self, estate: Estate) -> float:
        if not estate.paused:
            return await self._refuse("It is not paused. Set spec.paused to true.", estate)
        if estate.manifest["metadata"]["generation"] != self.manifest.metadata.generation:
            return EAGER  # the cache lags
        acceptance = await self._acceptance(self.manifest.status, Ledger())
        if acceptance.refusal or acceptance.cluster is None:
            cause = acceptance.refusal.message if acceptance.refusal else ""
            return await self._refuse(cause, estate)
        cluster = acceptance.cluster
        if obstacles := list_obstacles(estate, cluster):
            more = len(obstacles) - MOST_OBSTACLES_NAMED
            rest = [f"`kubectl aerospike takeover --check` lists {more} more."] * (more > 0)
            return await self._refuse(" ".join([*obstacles[:MOST_OBSTACLES_NAMED], *rest]), estate)
        situation = await self._with_fresh_replies(estate, cluster)
        return await self._carry_out(estate, situation, first_stage(estate, cluster))

    async def _with_fresh_replies(self, estate: Estate, cluster: Cluster) -> Situation:
        await self._refresh_credentials(cluster)
        picture = with_replies(picture_of(estate, cluster, self.now), self.memory)
        await self.memory.probe.ask_now(picture.pods)
        return Situation(with_replies(picture, self.memory))

    async def _carry_out(self, estate: Estate, situation: Situation, stage: Stage) -> float:
        verdicts = [guard(situation, move.act) for move in stage.moves]
        for verdict in verdicts:
            if isinstance(verdict, Wait):
                return await self._stand_by(
                    verdict if verdict.held else _unsettled(situation, verdict)
                )
        if estate.status.get("reason") != _UNDER_WAY.reason:
            await self._stand_by(_UNDER_WAY)
            return 0
        operator = self.operator
        context = PassContext(
            operator.client,
            operator.caches,
            self.memory,
            self.manifest,
            situation,
            self.series,
            self.event,
        )
        for move, verdict in zip(stage.moves, verdicts, strict=True):
            if not isinstance(verdict, Cleared) or not await passes(context, verdict.check):
                return EAGER
            await self._write(estate, move)
        if stage.moves:
            self.event("TakingOver", stage.words)
        self.completed = True
        return 0 if stage.moves else EAGER

    async def _try_the_crd(self, estate: Estate) -> float:
        """Write a `reason` before any phase of ours. A CRD that drops it would drop the ledger."""
        status = {"reason": "Observing"}
        if estate.left_unfinished:
            status = {"phase": "InProgress", "reason": "TakeoverRefused"}
        kind = estate.manifest["kind"]
        await self._write(estate, Move("patch", kind, estate.name, {"status": status}, "status"))
        stored = self.operator.caches.manifest(self.name) or self.manifest
        if "reason" in stored.status:
            return 0
        self._tell_once(
            "TakeoverRefused",
            f"The cluster is not taken over, as the CRD is still {self.peer.name}'s, which would "
            "drop this operator's notes from status. Replace it in place.",
        )
        return PATIENT

    async def _why_peer_may_act(self) -> str:
        peer, client = self.peer, self.operator.client
        try:
            webhooks, leases = await peers_webhooks(client, peer), await peers_leases(client, peer)
        except ApiError as error:
            if error.status != 403:
                raise
            return (
                f"The operator cannot tell whether {peer.name} still runs: {error.message}. Let it "
                "list webhook configurations and Leases, as rbac.readClusterScoped does."
            )
        causes = [
            f"{peer.name} still renews its Lease in namespace {lease['metadata']['namespace']}. "
            "Scale it to zero."
            for lease in leases
            if is_renewed(lease, self.now)
        ]
        causes += (
            f"{peer.name}'s {found['kind']} {name_of(found)} still exists. Delete it."
            for found in webhooks
        )
        return " ".join(causes)

    async def _write(self, estate: Estate, move: Move) -> None:
        """Make a write, and show it in the caches, which the first ordinary pass relies on."""
        caches, resource = self.operator.caches, resource_of(estate, move)
        response = await make_move(self.operator.client, estate, move)
        if resource not in DECODERS:
            caches.clusters[self.name.group].observe(decode_manifest(response))
        elif move.verb != "orphan" and move.name != record_name(estate.name):
            caches.keep(resource, response)

    async def _refuse(self, cause: str, estate: Estate | None = None) -> float:
        """Hold the takeover. No plan follows the data meanwhile, so a budget of ours is shut."""
        message = f"The cluster is not taken over. {cause}"
        wait = Wait(reason="TakeoverRefused", message=message, phase="Error", held=True)
        if estate and estate.left_unfinished:
            wait = Wait(reason=wait.reason, message=message, poll=PATIENT)
        await self._stand_by_blind(wait)
        return PATIENT

    def _leave_alone(self) -> float:
        """Write nothing but an event, not even status: the peer may be started on it again."""
        self._tell_once(
            "ManagedByAnotherOperator",
            f"The cluster is {self.peer.name}'s, and is left exactly as it is. To take it over, "
            f"run `kubectl aerospike takeover`, which sets the annotation {TAKE_OVER}.",
        )
        self.completed = True
        return self.operator.resync

    def _tell_once(self, reason: str, message: str) -> None:
        if (reason, message) not in (self.memory.announced or ()):
            self.event(reason, message, warning=True)
            self.memory.announced = frozenset([(reason, message)])


def _unsettled(situation: Situation, wait: Wait) -> Wait:
    cause = explained(situation, wait)
    message = f"The cluster is not taken over before it has settled. {cause.message}"
    return Wait(reason="TakeoverUnsettled", message=message, poll=1)
