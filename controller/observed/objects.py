"""The other Kubernetes objects that plans depend on, cut down to what we read."""

import zlib
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, field

from controller.database.config.tree import Config
from controller.model.cluster import Json
from controller.model.quantity import parse_quantity
from controller.observed.pods import Condition, Container, Owner, PodAnnotations, PodSpec, Slim
from controller.resources import contract
from controller.resources.config_map import SCRIPTS
from controller.resources.contract import HIBERNATED, WOKEN

REMOVAL_TAINTS = frozenset(
    {"karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"}
)


class BareMeta(Slim, frozen=True, kw_only=True):
    name: str
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""


class Identity(BareMeta, frozen=True, kw_only=True):
    """The fields whose form the API server guarantees for every kind."""

    labels: Mapping[str, str] = {}


class Meta(Slim, frozen=True, kw_only=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    deletion_timestamp: datetime | None = None
    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}
    owner_references: tuple[Owner, ...] = ()

    @property
    def controller(self) -> Owner | None:
        return next((owner for owner in self.owner_references if owner.controller), None)


def _pack(content: bytes | Raw) -> bytes:
    """It is seldom read, and as it comes it would be a quarter of a cluster's memory."""
    return zlib.compress(content, level=1)


class Built(Slim, frozen=True, kw_only=True):
    """An object that we build. Its `spec` or `data` is kept, to detect drift."""

    metadata: Meta
    packed: bytes = _pack(b"{}")

    @property
    def content(self) -> bytes:
        """As JSON."""
        return zlib.decompress(self.packed)


class Requests(Slim, frozen=True, kw_only=True):
    storage: str = "0"

    @property
    def size(self) -> int:
        return int(parse_quantity(self.storage))


class ClaimResources(Slim, frozen=True, kw_only=True):
    requests: Requests = Requests()


class ClaimRequest(Slim, frozen=True, kw_only=True):
    storage_class_name: str | None = None
    volume_mode: str = "Filesystem"
    volume_name: str = ""
    access_modes: tuple[str, ...] = ()
    resources: ClaimResources = ClaimResources()


class ClaimStatus(Slim, frozen=True, kw_only=True):
    phase: str = "Pending"
    capacity: Requests = Requests()
    conditions: tuple[Condition, ...] = ()
    allocated_resource_statuses: Mapping[str, str] = {}


class Claim(Slim, frozen=True, kw_only=True):
    metadata: Meta
    spec: ClaimRequest = ClaimRequest()
    status: ClaimStatus = ClaimStatus()

    @property
    def state(self) -> str:
        return self.metadata.annotations.get(contract.VOLUME_STATE, "")

    @property
    def terminating(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def bound(self) -> bool:
        return bool(self.spec.volume_name) or self.status.phase != "Pending"


class StatefulSet(Built, frozen=True, kw_only=True):
    replicas: int = 0
    template: PodAnnotations = PodAnnotations()
    server_spec: Container | None = None  # in the template
    claim_templates: tuple[Claim, ...] = ()
    observed_generation: int = 0

    @property
    def hibernated_replicas(self) -> int:
        """How many pods it had, if it hibernates."""
        text = self.metadata.annotations.get(HIBERNATED, "")
        return int(text) if text.isascii() and text.isdecimal() and len(text) < 4 else 0

    @property
    def woken_at(self) -> int:
        text = self.metadata.annotations.get(WOKEN, "")
        return int(text) if text.isascii() and text.isdecimal() and len(text) < 12 else 0


class ConfigMap(Built, frozen=True, kw_only=True):
    settings: Mapping[str, Config] = {}  # by config hash
    has_scripts: bool = False  # those of this release
    size: str = ""  # as its pods' readiness probes read it


class Budget(Built, frozen=True, kw_only=True):
    min_available: int | str | None = None
    observed_generation: int = 0
    disruptions_allowed: int = 0
    disrupted_pods: tuple[str, ...] = ()


class Service(Built, frozen=True, kw_only=True):
    node_ports: Mapping[str, int] = {}
    load_balancer: str = ""  # its address or host name, once it has one


class Taint(Slim, frozen=True, kw_only=True):
    key: str
    value: str = ""
    effect: str = ""

    def tolerated_by(self, tolerations: Sequence[Json]) -> bool:
        return any(
            rule.get("key") in (None, "", self.key)
            if rule.get("operator") == "Exists"
            else (rule.get("key"), rule.get("value", "")) == (self.key, self.value)
            for rule in tolerations
            if rule.get("effect") in (None, "", self.effect)
        )


_CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")


class NodeSpec(Slim, frozen=True, kw_only=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class NodeAddress(Slim, frozen=True, kw_only=True):
    type: str
    address: str


class NodeCondition(Slim, frozen=True, kw_only=True):
    type: str
    status: str = ""


class NodeStatus(Slim, frozen=True, kw_only=True):
    addresses: tuple[NodeAddress, ...] = ()
    conditions: tuple[NodeCondition, ...] = ()


class Node(Slim, frozen=True, kw_only=True):
    metadata: Identity
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()

    @property
    def drain_taints(self) -> list[Taint]:
        cordon = [_CORDON] if self.spec.unschedulable else []
        return cordon + [taint for taint in self.spec.taints if taint.key in REMOVAL_TAINTS]

    @property
    def draining(self) -> bool:
        return bool(self.drain_taints)

    @property
    def unreachable(self) -> bool:
        return any(c.type == "Ready" and c.status == "Unknown" for c in self.status.conditions)

    @property
    def external_ip(self) -> str:
        return next((a.address for a in self.status.addresses if a.type == "ExternalIP"), "")


class ScaleTarget(Slim, frozen=True, kw_only=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""


class AutoscalerSpec(Slim, frozen=True, kw_only=True):
    scale_target_ref: ScaleTarget = ScaleTarget()


class Autoscaler(Slim, frozen=True, kw_only=True):
    metadata: BareMeta
    spec: AutoscalerSpec = AutoscalerSpec()


class _Ingress(Slim, frozen=True, kw_only=True):
    ip: str = ""
    hostname: str = ""


class _Balancer(Slim, frozen=True, kw_only=True):
    ingress: tuple[_Ingress, ...] | None = None


class _ControllerStatus(Slim, frozen=True, kw_only=True):
    observed_generation: int = 0
    disruptions_allowed: int = 0
    disrupted_pods: Mapping[str, Any] | None = None
    load_balancer: _Balancer = _Balancer()


class _Envelope(Slim, frozen=True, kw_only=True):
    metadata: Meta
    spec: Raw = Raw(b"{}")
    data: Raw = Raw(b"{}")
    status: _ControllerStatus = _ControllerStatus()


class _TemplateMeta(Slim, frozen=True, kw_only=True):
    annotations: PodAnnotations = PodAnnotations()


class _Template(Slim, frozen=True, kw_only=True):
    metadata: _TemplateMeta = _TemplateMeta()
    spec: PodSpec = PodSpec()


class _ServicePort(Slim, frozen=True, kw_only=True):
    name: str = ""
    node_port: int = 0


class _Spec(Slim, frozen=True, kw_only=True):
    replicas: int = 0
    template: _Template = _Template()
    claim_templates: tuple[Claim, ...] = field(name="volumeClaimTemplates", default=())
    min_available: int | str | None = None
    ports: tuple[_ServicePort, ...] = ()


_envelope = msgspec.json.Decoder(_Envelope).decode
_spec = msgspec.json.Decoder(_Spec).decode


def decode_built(raw: bytes | Raw) -> Built:
    found = _envelope(raw)
    return Built(metadata=found.metadata, packed=_pack(found.spec))


def decode_stateful_set(raw: bytes | Raw) -> StatefulSet:
    found = _envelope(raw)
    spec = _spec(found.spec)
    return StatefulSet(
        metadata=found.metadata,
        packed=_pack(found.spec),
        replicas=spec.replicas,
        template=spec.template.metadata.annotations,
        server_spec=spec.template.spec.server,
        claim_templates=spec.claim_templates,
        observed_generation=found.status.observed_generation,
    )


def decode_budget(raw: bytes | Raw) -> Budget:
    found = _envelope(raw)
    return Budget(
        metadata=found.metadata,
        packed=_pack(found.spec),
        min_available=_spec(found.spec).min_available,
        observed_generation=found.status.observed_generation,
        disruptions_allowed=found.status.disruptions_allowed,
        disrupted_pods=tuple(found.status.disrupted_pods or ()),
    )


def decode_service(raw: bytes | Raw) -> Service:
    found = _envelope(raw)
    ports = {port.name: port.node_port for port in _spec(found.spec).ports if port.node_port}
    addresses = (each.ip or each.hostname for each in found.status.load_balancer.ingress or ())
    # Of a dual-stack one, take the address that every edition can advertise.
    balancer = min(filter(None, addresses), key=lambda each: (":" in each, each), default="")
    return Service(
        metadata=found.metadata, packed=_pack(found.spec), node_ports=ports, load_balancer=balancer
    )


def decode_config_map(raw: bytes | Raw) -> ConfigMap:
    found = _envelope(raw)
    prefix, _, suffix = contract.settings_file("*").partition("*")
    settings = {}
    data = msgspec.json.decode(found.data, type=dict[str, str])
    for name, text in data.items():
        if name.startswith(prefix) and name.endswith(suffix):
            try:
                settings[name[len(prefix) : -len(suffix)]] = msgspec.json.decode(text, type=dict)
            except (msgspec.DecodeError, RecursionError):
                continue  # edited by hand: the pods that use it count as unknown, and restart
    return ConfigMap(
        metadata=found.metadata,
        packed=_pack(found.data),
        settings=settings,
        has_scripts=SCRIPTS.items() <= data.items(),
        size=data.get(contract.SIZE_FILE, ""),
    )


class _Requirement(Slim, frozen=True, kw_only=True):
    key: str = ""


class _Term(Slim, frozen=True, kw_only=True):
    match_expressions: tuple[_Requirement, ...] = ()
    match_fields: tuple[_Requirement, ...] = ()


class _Terms(Slim, frozen=True, kw_only=True):
    node_selector_terms: tuple[_Term, ...] = ()


class _VolumeAffinity(Slim, frozen=True, kw_only=True):
    required: _Terms = _Terms()


class _VolumeSpec(Slim, frozen=True, kw_only=True):
    local: Slim | None = None
    host_path: Slim | None = None
    node_affinity: _VolumeAffinity = _VolumeAffinity()


class PersistentVolume(Slim, frozen=True, kw_only=True):
    metadata: BareMeta
    spec: _VolumeSpec = _VolumeSpec()

    @property
    def is_local(self) -> bool:
        """Whether it is on one node's own disk. Drivers name that node by a label of their own."""
        keys = (
            requirement.key.rpartition("/")[2].lower()
            for term in self.spec.node_affinity.required.node_selector_terms
            for requirement in (*term.match_expressions, *term.match_fields)
        )
        on_host = self.spec.local is not None or self.spec.host_path is not None
        return on_host or any(key.startswith(("host", "node", "metadata.name")) for key in keys)
