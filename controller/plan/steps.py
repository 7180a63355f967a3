"""What a plan can ask for. These are plain values: `reconcile` carries them out."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec import Struct

from controller.database.config.live import LiveChange
from controller.database.config.tree import Config
from controller.model.cluster import Rack, Volume
from controller.observed.objects import Built, Claim
from controller.plan.ledger.entries import Consent, Ledger
from controller.plan.ledger.stores import Custody

# Seconds between looks at the nodes. Migrations send no event, so waits on them poll.
EAGER = 0.25
PATIENT = 5.0


class Act(Struct, frozen=True, kw_only=True):
    pass


class Ref(Act, frozen=True, kw_only=True):
    name: str
    uid: str


def ref_of(found: Claim | Built) -> Ref:
    return Ref(name=found.metadata.name, uid=found.metadata.uid)


class SafeCheck(Act, frozen=True, kw_only=True):
    """Every one of these pods must give this key, twice, just before the act."""

    pods: tuple[str, ...]
    key: str
    migrating: tuple[str, ...] = ()  # those of them that may have migrations left


# Chores disturb no server, so a pass may do many.


class PatchPod(Act, frozen=True, kw_only=True):
    pod: Ref
    labels: Mapping[str, str | None] = {}
    annotations: Mapping[str, str | None] = {}


class SetGate(Act, frozen=True, kw_only=True):
    pod: Ref
    open: bool
    message: str


class CreateClaim(Act, frozen=True, kw_only=True):
    rack: Rack
    volume: Volume
    pod: str


class PatchClaim(Act, frozen=True, kw_only=True):
    claim: Ref
    annotations: Mapping[str, str | None] = {}
    labels: Mapping[str, str] | None = None  # not None if the patch is the manifest's `metadata`
    owned: bool | None = None  # whether deleting the cluster deletes it; None leaves that as it is


class ExpandClaim(Act, frozen=True, kw_only=True):
    claim: Ref
    size: str


class DeleteUnboundClaim(Act, frozen=True, kw_only=True):
    claim: Ref
    resource_version: str


class DeleteSet(Act, frozen=True, kw_only=True):
    """Of a StatefulSet that runs no server."""

    set: Ref
    resource_version: str


class DeleteConfigMap(Act, frozen=True, kw_only=True):
    config_map: Ref


class UpdateScripts(Act, frozen=True, kw_only=True):
    config_map: Ref
    data: Mapping[str, str]


class Tip(Act, frozen=True, kw_only=True):
    pod: str
    host: str


class ForgetDeparted(Act, frozen=True, kw_only=True):
    pod: str
    seeds: tuple[str, ...]
    cluster_key: str = ""  # so that the same order after a later departure is no mere repeat


class SetFillDelay(Act, frozen=True, kw_only=True):
    pod: str
    seconds: int


class UndoQuiesce(Act, frozen=True, kw_only=True):
    pods: tuple[str, ...]


Chore = (
    PatchPod
    | SetGate
    | CreateClaim
    | PatchClaim
    | ExpandClaim
    | DeleteUnboundClaim
    | DeleteSet
    | DeleteConfigMap
    | UpdateScripts
    | Tip
    | ForgetDeparted
    | SetFillDelay
    | UndoQuiesce
)


# A pass takes at most one step.


class Grow(Act, frozen=True, kw_only=True):
    replicas: Mapping[str, int]  # by StatefulSet
    pods: tuple[str, ...]


class Reconfigure(Act, frozen=True, kw_only=True):
    pod: Ref
    config_hash: str
    changes: tuple[LiveChange, ...]
    while_down: bool = False


class SetFactors(Act, frozen=True, kw_only=True):
    changes: Mapping[str, tuple[LiveChange, ...]]  # by pod


class Recluster(Act, frozen=True, kw_only=True):
    pass


class ResetHeartbeat(Act, frozen=True, kw_only=True):
    pod: str


class Quiesce(Act, frozen=True, kw_only=True):
    pods: tuple[str, ...]


class SyncAccess(Act, frozen=True, kw_only=True):
    pod: str
    known_passwords_only: bool = False  # replace those that anyone knows, and change nothing else


class Resize(Act, frozen=True, kw_only=True):
    """Changes a running server's CPU and memory."""

    pod: Ref
    pod_hash: str  # what the pod amounts to afterwards
    resources: Mapping[str, Mapping[str, str]]
    again: bool = False  # the time of the first attempt stands, so that they come to an end


class Wake(Act, frozen=True, kw_only=True):
    sets: Mapping[Ref, int]  # with the replicas that each gets back, or 0 once they have started


Step = (
    Grow
    | Resize
    | Wake
    | Reconfigure
    | SetFactors
    | Recluster
    | ResetHeartbeat
    | Quiesce
    | SyncAccess
)


# These can cost records. They are no chores and no steps, so a plan takes them only as `Cleared`.


class Shrink(Act, frozen=True, kw_only=True):
    set: Ref
    resource_version: str
    replicas: int
    pods: tuple[str, ...]
    note: str = ""


class Restart(Act, frozen=True, kw_only=True):
    pods: tuple[Ref, ...]
    reason: str  # as `lastRestartReason` spells it
    claims: tuple[Ref, ...] = ()  # local claims to replace
    warm: Mapping[str, str] | None = None  # annotations that restart the server inside its pod
    note: str = ""


class Hibernate(Act, frozen=True, kw_only=True):
    """Stops all pods at once. Their claims stay theirs."""

    sets: Mapping[Ref, int]  # with the replicas that each has
    pods: tuple[str, ...]
    resumed: bool  # some have been stopped already, so the cluster cannot settle


class ReleaseClaims(Act, frozen=True, kw_only=True):
    """Gives up the claims of pods that have left for good."""

    delete: tuple[Ref, ...]
    keep: tuple[Ref, ...]  # marked as stale


class SetRoster(Act, frozen=True, kw_only=True):
    rosters: Mapping[str, tuple[str, ...]]  # these two by namespace
    dropped: Mapping[str, tuple[str, ...]]  # the pods that come off, unless the user forces it
    urgent: bool  # the cluster cannot settle before it
    told: tuple[str, ...]  # the pods that get the order
    rejoins: str = ""  # a pod that brings the roster into force, if the principal takes no order


class OrderCleaning(Act, frozen=True, kw_only=True):
    """Has a pod initialise or wipe volumes. The claims must still have these resource versions."""

    pod: Ref
    orders: tuple[str, ...]
    namespaces: tuple[str, ...]  # whose records are wiped
    claim_versions: Mapping[str, str]


class LeaveBudget(Act, frozen=True, kw_only=True):
    """Takes a pod out of the disruption budget, so that it can be evicted at any time."""

    pod: Ref


class SeeOff(Act, frozen=True, kw_only=True):
    """Notes on the claims of pods that others are stopping that the rest have their records."""

    pods: tuple[str, ...]


class Refill(Act, frozen=True, kw_only=True):
    """Has a new pod empty these namespaces' files and devices before its server starts."""

    pod: Ref
    namespaces: tuple[str, ...]
    orders: tuple[str, ...]


class TakeOver(Act, frozen=True, kw_only=True):
    """One write by which a cluster passes from another operator to this one."""

    begins: bool = False
    outdates: str = ""  # a claim that is marked as stale
    # A StatefulSet that is deleted without its pods, or made anew, and the new one's replicas.
    swaps: str = ""
    replicas: int = 0
    ends: bool = False


Risky = (
    TakeOver
    | Shrink
    | Restart
    | Hibernate
    | ReleaseClaims
    | SetRoster
    | OrderCleaning
    | LeaveBudget
    | SeeOff
    | Refill
)


class Cleared(Act, frozen=True, kw_only=True):
    """An act that the guard has let through. Only `safety.guard` makes one."""

    act: Risky
    check: SafeCheck | None  # None if it does not rest on the nodes having settled
    needs_live_read: bool
    # For the ledger, which is stored before the act.
    custody: Mapping[str, Custody]  # of the namespaces for which it changes
    consent: Consent | None  # if the act goes ahead only by that
    notes: tuple[PatchClaim, ...] = ()  # written after the last look, and before the act


Doable = Chore | Step | Risky
_Unguarded = TypeVar("_Unguarded")


def act_of(planned: Cleared | _Unguarded) -> Risky | _Unguarded:
    """Return what is planned, without its clearance."""
    return planned.act if isinstance(planned, Cleared) else planned


def stopped_by(act: Restart | Shrink | Hibernate) -> tuple[str, ...]:
    return tuple(pod.name for pod in act.pods) if isinstance(act, Restart) else act.pods


class Wait(Act, frozen=True, kw_only=True):
    reason: str  # a CamelCase code, which the troubleshooting page lists
    message: str  # what is awaited, and what the user can do; no counters, as it is an event too
    phase: str = "InProgress"
    poll: float = EAGER
    held: bool = False  # only the user can end it
    changing: bool = False  # a step is due, so evictions must stay out of its way
    awaits_claims: bool = False  # to grow, so their expansion must go on meanwhile


class Unsettled(Wait, frozen=True, kw_only=True):
    """The cluster is not settled. `plan.waits` finds out why, and words that for status."""

    reason: str = "NotSettled"
    message: str = "Waiting for the cluster to settle."
    stopping: tuple[str, ...] = ()  # the pods that are awaited; with none, the servers disagree
    down: tuple[str, ...] = ()


class Undecided(Act, frozen=True, kw_only=True):
    """The nodes have not been asked since the last edit or act."""


class Done(Act, frozen=True, kw_only=True):
    pass


Outcome = Step | Cleared | Wait | Undecided | Done


class RackObjects(Act, frozen=True, kw_only=True):
    """The arguments from which a rack's ConfigMap and StatefulSet are built."""

    rack: Rack
    replicas: int
    unprepared: tuple[str, ...]
    seeds: tuple[str, ...]
    older: tuple[Config, ...]
    stand_in: bool = False
    members: int = 0


class Allowance(Act, frozen=True, kw_only=True):
    """How many pods others may evict now."""

    pods: int
    min_available: int
    reason: str
    message: str
    lacks_copies: bool = False  # none may be, as some partition may not have all its copies


class Plan(Act, frozen=True, kw_only=True):
    """Carried out in the order of its fields."""

    ledger: Ledger
    ledger_without_step: Ledger  # stored in its place if the step is put off to the next pass
    allowance: Allowance | None  # None leaves the budget as it is
    # None while the manifest is paused, refused or held: it then reaches no object.
    racks: tuple[RackObjects, ...] | None
    chores: tuple[Chore | Cleared, ...]
    outcome: Outcome
    size: int  # the size that is being worked towards
    gates_pending: bool = False  # a gate waits on the nodes, whatever the outcome does
    to_restart: tuple[str, ...] = ()
    remaining: int = 0  # pods still to add, remove, restart or reconfigure


class Decision(Act, frozen=True, kw_only=True):
    """One rule's answer, with what must be in place before its step."""

    outcome: Outcome
    chores: tuple[Chore, ...] = ()
    # The members that are stopped next, even if the outcome is still a wait.
    stopping: tuple[str, ...] = ()
    keep_data: bool = False  # they come back with it
    spare_rest: bool = False  # their share is not to be copied to the rest
    # Pods that will have volumes to clean when they next start.
    unprepared: tuple[str, ...] = ()
    ledger: Ledger | None = None  # None if the rule has nothing to record

    @property
    def held(self) -> bool:
        """Whether only the user can get the rule any further."""
        return isinstance(self.outcome, Wait) and self.outcome.held
