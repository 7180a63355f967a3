"""One immutable picture of a cluster: its manifest, its objects and its nodes' replies."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec import Struct, field

from controller.database.client.facts import NodeFacts, Silence
from controller.model.cluster import Cluster
from controller.observed.objects import (
    Budget,
    Claim,
    ConfigMap,
    Node,
    PersistentVolume,
    Service,
    StatefulSet,
)
from controller.observed.pods import Pod
from controller.plan.ledger.entries import Ledger
from controller.plan.state.targets import TargetMemo
from controller.plan.steps import Wait
from controller.resources.contract import VERDICT_SECONDS


class Policy(Struct, frozen=True, kw_only=True):
    """The operator's own settings, in seconds."""

    unschedulable_timeout: float = 600
    scale_down_delay: float = 300
    # How long the kubelet gets to grow a file system under a running pod.
    resize_grace: float = 30
    # How long each attempt to free a jammed cluster gets.
    jam_grace: float = 4
    # How long a new pod waits to learn whether to start empty, before it keeps its disks.
    verdict_timeout: float = VERDICT_SECONDS


class RunningBackup(Struct, frozen=True):
    """A backup or restore that would fail if a pod were stopped."""

    name: str  # of its object, with the kind
    until: float  # when restarts stop waiting for it


class Picture(Struct, frozen=True, kw_only=True, dict=True):
    # The manifest; or, if `refusal` is set, the last one that was accepted.
    cluster: Cluster
    refusal: Wait | None = None
    ledger: Ledger = Ledger()
    accepted_size: int = 0
    loss_named: bool = False  # this generation's status offers the annotation that accepts a loss
    # Anything may have happened since the ledger was stored: it is an earlier operator's, or a
    # server has come and gone between two looks, or has come while the ledger was lost.
    resumed: bool = False
    recorded_at: float = 0  # when status was last written, if that is known
    hpa_aimed: bool = False  # an HPA writes the size, whether or not it was handed over
    backup: RunningBackup | None = None

    # Each by name.
    sets: Mapping[str, StatefulSet] = {}
    pods: Mapping[str, Pod] = {}
    claims: Mapping[str, Claim] = {}
    config_maps: Mapping[str, ConfigMap] = {}
    services: Mapping[str, Service] = {}
    budget: Budget | None = None
    volumes: Mapping[str, PersistentVolume] = {}  # those of the claims, as far as we may look
    # All Kubernetes nodes, or None if we may not look.
    nodes: Mapping[str, Node] | None = None

    # By pod, and only from the server instance that runs now.
    replies: Mapping[str, NodeFacts | Silence] = {}
    # Whether they were all asked after the last edit and after our last command to a node.
    replies_current: bool = True
    # A fingerprint of the wanted users, roles and Secret versions; empty without access control.
    access: str = ""
    may_set_passwords: bool = False  # we have the generated ones, and no attempt has just failed
    # On a server before 8.1, they may have the word that forbids passwords for a password.
    certificate_users_unchecked: bool = False

    now: float = 0
    policy: Policy = Policy()
    # Whoever plans a cluster again and again passes the same one. It changes no plan.
    target_memo: TargetMemo = field(default_factory=TargetMemo)

    @cached_property
    def claims_by_ordinal(self) -> Mapping[str, Sequence[Claim]]:
        """The claims by the end of their names, so that finding a pod's does not take them all."""
        found: dict[str, list[Claim]] = {}
        for name, claim in self.claims.items():
            found.setdefault(name.rpartition("-")[2], []).append(claim)
        return found
