"""A pod as the API serves it, cut down to what we read, so other changes compare as equal."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct, field, structs

from controller.model.dialect import ACKO, ASDB
from controller.resources import contract
from controller.resources.logins import GENERATED_LOGINS

DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
# The values that we last gave the two above. Any other value is the user's.
EVICTION_HINTS = "acko.io/eviction-hints"
LIVE_CONFIG = "acko.io/live-config"
# The unix time at which a pod was given another config while its server was down.
MENDED_AT = "acko.io/config-mended-at"
# Any patch makes the kubelet look at the pod's volumes now, and not at its next round.
RESIZE_NUDGE = "acko.io/resize-nudge"
# The pod hash that a resize in place aims at, and the unix time at which it was asked for.
RESIZING = "acko.io/resizing"
# Set once a pod has its rack override, so that a removal differs from a pod that is just new.
RACK_RESTORED = "acko.io/override-rack-id-seen"
# Until a patch of a pod has reached the annotations that its start script reads.
_MOUNT_SECONDS = 3


class Slim(Struct, frozen=True, kw_only=True, rename="camel", gc=False):
    pass


class Owner(Slim, frozen=True, kw_only=True):
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Condition(Slim, frozen=True, kw_only=True):
    type: str
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None

    @property
    def since(self) -> float:
        return self.last_transition_time.timestamp() if self.last_transition_time else 0.0


class PodLabels(Slim, frozen=True, kw_only=True):
    cluster: str = field(name=contract.CLUSTER, default="")
    group: str = field(name=contract.GROUP, default="")
    budgeted: str | None = field(name=contract.BUDGETED, default=None)


class Inheritance(Slim, frozen=True, kw_only=True):
    """What a takeover notes on a pod that another operator made."""

    # Those of the manifest as it then stood.
    pod_hash: str = ""
    config_hash: str = ""
    node_id: str = ""  # empty if its server chooses one at each start
    restarts: int = -1  # of its server, by then
    status: Mapping[str, Any] = {}  # what its init container must find in `status.pods`


class PodAnnotations(Slim, frozen=True, kw_only=True):
    config_hash: str = field(name=contract.CONFIG_HASH, default="")
    pod_hash: str = field(name=contract.POD_HASH, default="")
    shape_hash: str = field(name=contract.SHAPE_HASH, default="")
    resizing: str = field(name=RESIZING, default="")
    blocked_nodes_hash: str = field(name=contract.BLOCKED_NODES_HASH, default="")
    unprepared: str = field(name=contract.UNPREPARED, default="")
    volume_orders: str = field(name=contract.VOLUME_ORDERS, default="")
    refill: str = field(name=contract.REFILL, default="")
    supplied: str = field(name=contract.SUPPLIED, default="")
    warm_restart: str = field(name=contract.WARM_RESTART, default="")
    ready_permit: str = field(name=contract.READY_PERMIT, default="")
    generated_logins: str = field(name=GENERATED_LOGINS, default="")
    live_config: str = field(name=LIVE_CONFIG, default="")
    mended_at: str = field(name=MENDED_AT, default="")
    resize_nudge: str = field(name=RESIZE_NUDGE, default="")
    eviction_hints: str | None = field(name=EVICTION_HINTS, default=None)
    do_not_disrupt: str = field(name=DO_NOT_DISRUPT, default="")
    safe_to_evict: str = field(name=SAFE_TO_EVICT, default="")
    rack_restored: str = field(name=RACK_RESTORED, default="")
    network_status: str = field(name="k8s.v1.cni.cncf.io/network-status", default="")
    acko_rack: str | None = field(name=ACKO.rack_override_annotations[0], default=None)
    asdb_rack: str | None = field(name=ASDB.rack_override_annotations[0], default=None)
    inherited: str = field(name=contract.INHERITED, default="")

    def __post_init__(self) -> None:
        """Read an inherited pod's hashes from our note, as the usual keys may hold its maker's."""
        if inheritance := self.inheritance:
            structs.force_setattr(self, "pod_hash", inheritance.pod_hash)
            structs.force_setattr(self, "config_hash", inheritance.config_hash)

    @property
    def inheritance(self) -> Inheritance | None:
        if not self.inherited:
            return None
        try:
            return msgspec.json.decode(self.inherited, type=Inheritance)
        except (msgspec.DecodeError, RecursionError):
            return Inheritance()  # it matches no manifest, so the pod is replaced when that is safe

    @property
    def fingerprint(self) -> str:
        return self.pod_hash + self.config_hash

    def rack_override(self, annotation: str) -> str | None:
        return self.acko_rack if annotation in ACKO.rack_override_annotations else self.asdb_rack


class PodMeta(Slim, frozen=True, kw_only=True):
    name: str
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: PodLabels = PodLabels()
    annotations: PodAnnotations = PodAnnotations()
    owner_references: tuple[Owner, ...] = ()


class VolumeMount(Slim, frozen=True, kw_only=True):
    name: str
    mount_path: str
    sub_path: str = ""
    sub_path_expr: str = ""


class VolumeDevice(Slim, frozen=True, kw_only=True):
    name: str
    device_path: str


class Resources(Slim, frozen=True, kw_only=True):
    requests: Mapping[str, str] = {}
    limits: Mapping[str, str] = {}


class Container(Slim, frozen=True, kw_only=True):
    name: str
    image: str = ""
    resources: Resources = Resources()
    volume_mounts: tuple[VolumeMount, ...] = ()
    volume_devices: tuple[VolumeDevice, ...] = ()


class InitContainer(Slim, frozen=True, kw_only=True):
    name: str
    restart_policy: str = ""  # with Always it is a sidecar


class Gate(Slim, frozen=True, kw_only=True):
    condition_type: str


class PodSpec(Slim, frozen=True, kw_only=True):
    node_name: str = ""
    host_network: bool = False
    containers: tuple[Container, ...] = ()
    init_containers: tuple[InitContainer, ...] = ()
    readiness_gates: tuple[Gate, ...] = ()

    @property
    def server(self) -> Container | None:
        return next((c for c in self.containers if c.name == contract.SERVER_CONTAINER), None)


class Running(Slim, frozen=True, kw_only=True):
    started_at: datetime | None = None


class Halted(Slim, frozen=True, kw_only=True):
    reason: str = ""
    message: str = ""
    exit_code: int = 0
    finished_at: datetime | None = None


class ContainerState(Slim, frozen=True, kw_only=True):
    running: Running | None = None
    waiting: Halted | None = None
    terminated: Halted | None = None


class ContainerStatus(Slim, frozen=True, kw_only=True):
    name: str
    ready: bool = False
    restart_count: int = 0
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()
    resources: Resources | None = None  # those in force; only a kubelet that can resize tells

    @property
    def failure(self) -> str:
        """Why the container cannot run, or nothing if it runs or is merely starting."""
        waiting, terminated = self.state.waiting, self.state.terminated
        if waiting and any(word in waiting.reason for word in ("Err", "BackOff", "Invalid")):
            return waiting.reason
        if terminated and terminated.exit_code:
            return (
                "OOMKilled"
                if terminated.reason == "OOMKilled"
                else f"exit code {terminated.exit_code}"
            )
        return ""


class PodIP(Slim, frozen=True, kw_only=True):
    ip: str = ""


class PodStatus(Slim, frozen=True, kw_only=True):
    phase: str = "Pending"
    pod_ip: str = field(name="podIP", default="")
    pod_ips: tuple[PodIP, ...] = field(name="podIPs", default=())
    host_ip: str = field(name="hostIP", default="")
    conditions: tuple[Condition, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()


class Pod(Slim, frozen=True, kw_only=True):
    metadata: PodMeta
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()

    def condition(self, kind: str) -> Condition | None:
        for condition in self.status.conditions:
            if condition.type == kind:
                return condition
        return None

    def is_true(self, kind: str) -> bool:
        condition = self.condition(kind)
        return condition is not None and condition.status == "True"

    @property
    def server(self) -> ContainerStatus | None:
        for status in self.status.container_statuses:
            if status.name == contract.SERVER_CONTAINER:
                return status
        return None

    @property
    def server_spec(self) -> Container | None:
        return self.spec.server

    @property
    def image(self) -> str:
        return server.image if (server := self.server_spec) else ""

    @property
    def address(self) -> str:
        """IPv4 on a dual-stack pod, since Community listens on nothing else."""
        return next((p.ip for p in self.status.pod_ips if "." in p.ip), self.status.pod_ip)

    @property
    def inherited(self) -> bool:
        """Whether another operator made it."""
        return bool(self.metadata.annotations.inherited)

    @property
    def terminating(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def ready(self) -> bool:
        return self.is_true("Ready") and not self.terminating

    @property
    def ready_but_for_sidecars(self) -> bool:
        """Whether the pod is ready, or would be if its sidecars were."""
        if self.terminating or not self.unready_sidecars:
            return self.ready
        passes = self.server is not None and self.server.ready
        return passes and (not self.gated or self.is_true(contract.READINESS_GATE))

    @property
    def initialised(self) -> bool:
        """Whether the kubelet runs the pod's containers, and restarts those that stop.

        The phase stays Pending for as long as one sidecar has never started.
        """
        if self.status.phase == "Pending":
            return self.is_true("Initialized") and bool(self.unready_sidecars)
        return self.status.phase == "Running"

    @property
    def running(self) -> bool:
        """Whether Kubernetes shows the server's process alive."""
        server = self.server
        return (
            server is not None
            and server.state.running is not None
            and self.status.phase not in ("Failed", "Succeeded")
        )

    @property
    def created(self) -> float:
        created = self.metadata.creation_timestamp
        return created.timestamp() if created else 0.0

    @property
    def server_started(self) -> float:
        running = self.server.state.running if self.server else None
        return running.started_at.timestamp() if running and running.started_at else 0.0

    @property
    def restarts(self) -> int:
        return server.restart_count if (server := self.server) else 0

    @property
    def memory_limit(self) -> str:
        return server.resources.limits.get("memory", "") if (server := self.server_spec) else ""

    @property
    def out_of_memory(self) -> Halted | None:
        """How its server last ended, if it was killed for lack of memory."""
        server = self.server
        end = server and (server.state.terminated or server.last_state.terminated)
        return end if end and end.reason == "OOMKilled" else None

    @property
    def has_started(self) -> bool:
        """Whether the server's container has ever run."""
        server = self.server
        if server is None:
            return False
        state, backing_off = server.state, server.failure.endswith("CrashLoopBackOff")
        return bool(server.restart_count or state.running or state.terminated or backing_off)

    @property
    def instance(self) -> str:
        """Names one run of the server's process."""
        return f"{self.metadata.uid}/{self.restarts}"

    @property
    def may_miss_mend(self) -> bool:
        """Whether its server started just as its config was corrected, and may have the old one."""
        at = self.metadata.annotations.mended_at
        return self.running and at.isdecimal() and self.server_started < int(at) + _MOUNT_SECONDS

    @property
    def told_to_restart(self) -> bool:
        """A warm restart is under way: the old server still serves, or the new one is yet to start.

        The kubelet starts it whatever the exit code, and backs off after clean exits too. Any
        other failure leaves the pod to repair.
        """
        if self.instance not in self.metadata.annotations.warm_restart.split():
            return False
        exited = self.server and self.server.state.terminated and self.initialised
        return bool(exited) or not self.failure or self.failure.endswith("CrashLoopBackOff")

    @property
    def restarted_warm(self) -> bool:
        """Whether its server took over the shared memory of one that was told to restart.

        That takes a clean exit, and no reboot since, after which the init container runs again.
        """
        told = self.metadata.annotations.warm_restart.split()
        if self.server is None or f"{self.metadata.uid}/{self.restarts - 1}" not in told:
            return False
        end, init = self.server.last_state.terminated or Halted(), self.init_state.terminated
        rebooted = (
            init and init.finished_at and end.finished_at and init.finished_at >= end.finished_at
        )
        return not (end.exit_code or rebooted)

    @property
    def hostname(self) -> str:
        return self.spec.node_name if self.spec.host_network else self.metadata.name

    @property
    def gated(self) -> bool:
        return any(g.condition_type == contract.READINESS_GATE for g in self.spec.readiness_gates)

    @property
    def unschedulable(self) -> Condition | None:
        condition = self.condition("PodScheduled")
        if condition and condition.status == "False" and not self.spec.node_name:
            return condition
        return None

    @property
    def awaits_orders(self) -> bool:
        """Its server does not start until we say that its volumes are clean."""
        annotations = self.metadata.annotations
        named = self.metadata.name in annotations.unprepared.split()
        return named and annotations.volume_orders != contract.DONE

    @property
    def init_state(self) -> ContainerState:
        """Return the state of our own init container."""
        ours = (s for s in self.status.init_container_statuses if s.name == contract.INIT_CONTAINER)
        return next((status.state for status in ours), ContainerState())

    @property
    def cleaned(self) -> bool:
        """Whether our init container has carried out its orders."""
        ending = self.init_state.terminated
        return ending is not None and ending.exit_code == 0

    @property
    def awaits_verdict(self) -> bool:
        """Whether it has yet to learn if its first server is to start empty."""
        asks = self.metadata.annotations.refill == contract.ASK
        return asks and not (self.has_started or self.init_state.terminated)

    @property
    def emptied_by(self) -> list[str]:
        """Return the orders by which it was emptied for a refill, if it was."""
        ending = self.init_state.terminated
        done = ending is not None and ending.message == contract.EMPTIED
        return self.metadata.annotations.refill.split()[1:] if done else []

    @property
    def failure(self) -> str:
        """Why the server cannot start, or nothing if it runs or is on its way."""
        if self.status.phase == "Failed":
            return "the pod has failed"
        for status in (*self.status.init_container_statuses, self.server):
            if status and status.failure:
                return f"{status.name}: {status.failure}"
        return ""

    @property
    def unready_sidecars(self) -> tuple[str, ...]:
        native = {c.name for c in self.spec.init_containers if c.restart_policy == "Always"}
        statuses = (
            *(status for status in self.status.init_container_statuses if status.name in native),
            *self.status.container_statuses,
        )
        return tuple(
            s.name for s in statuses if s.name != contract.SERVER_CONTAINER and not s.ready
        )
