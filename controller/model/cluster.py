"""The one typed cluster that both API groups parse into, with every default and merge resolved.

Kubernetes' own types (affinity, containers, resources) stay plain JSON: we pass them on.
"""

import math
from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct

from controller.model.dialect import Dialect
from controller.model.edition import Edition, Version
from controller.model.schedule import Schedule

Json = Mapping[str, Any]

CleanMethod = Literal[
    "none", "deleteFiles", "dd", "blkdiscard", "headerCleanup", "blkdiscardWithHeaderCleanup"
]
AddressType = Literal["pod", "hostInternal", "hostExternal", "configuredIP", "customInterface"]
PodServiceType = Literal["", "ClusterIP", "NodePort", "LoadBalancer"]  # empty for none


class Value(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Defaults are left out when encoded, so a field added later changes no fingerprint."""


class Amount(Value, frozen=True, kw_only=True):
    """A number of pods, or a percentage of some total."""

    value: int
    percent: bool = False
    round_up: bool = True

    def of(self, total: int) -> int:
        if not self.percent:
            return self.value
        share = total * self.value / 100
        return math.ceil(share) if self.round_up else math.floor(share)


class Metadata(Value, frozen=True, kw_only=True):
    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}


class Mount(Value, frozen=True, kw_only=True):
    path: str
    container: str = ""  # empty for the server
    read_only: bool = False
    sub_path: str = ""
    sub_path_expr: str = ""
    mount_propagation: str = ""


class ClaimSpec(Value, frozen=True, kw_only=True):
    size: str
    size_bytes: int
    block: bool = False
    storage_class: str | None = None
    access_modes: tuple[str, ...] = ("ReadWriteOnce",)
    selector: Json | None = None
    metadata: Metadata = Metadata()


class Volume(Value, frozen=True, kw_only=True):
    """Exactly one of `claim` and `source` is set."""

    name: str
    claim: ClaimSpec | None = None
    source: Json | None = None  # a pod volume without its name, such as {"emptyDir": {}}
    server: Mount | None = None
    sidecars: tuple[Mount, ...] = ()
    init_containers: tuple[Mount, ...] = ()
    init_method: CleanMethod = "none"
    wipe_method: CleanMethod = "none"
    cascade_delete: bool = False


class Storage(Value, frozen=True, kw_only=True):
    volumes: tuple[Volume, ...] = ()
    cleanup_threads: int = 1
    local_classes: tuple[str, ...] = ()
    delete_local_on_restart: bool = False
    delete_local_on_recovery: bool = False


class ContainerSettings(Value, frozen=True, kw_only=True):
    resources: Json | None = None
    security_context: Json | None = None


class PodSettings(Value, frozen=True, kw_only=True):
    """One rack's pod spec: the cluster's, the template's and the rack's own, merged."""

    server: ContainerSettings = ContainerSettings()
    init: ContainerSettings = ContainerSettings()
    sidecars: tuple[Json, ...] = ()
    # An entry named `aerospike-init` marks where ours runs; without one it runs first.
    init_containers: tuple[Json, ...] = ()
    node_selector: Mapping[str, str] = {}
    tolerations: tuple[Json, ...] = ()
    affinity: Json | None = None
    topology_spread: tuple[Json, ...] = ()
    preference_policy: Literal["Respect", "Ignore", "Require"] = "Respect"
    one_per_host: bool = False
    host_ports: bool = False  # it takes them if it advertises an address that is not its own
    host_network: bool = False
    dns_policy: str = ""
    dns_config: Json | None = None
    security_context: Json | None = None
    service_account: str = ""
    image_pull_secrets: tuple[Json, ...] = ()
    priority_class: str = ""
    termination_grace_seconds: int = 60
    readiness_gate: bool = False
    metadata: Metadata = Metadata()  # bandwidth annotations included


class Rack(Value, frozen=True, kw_only=True):
    id: int
    revision: str = ""
    name: str  # of its StatefulSet
    size: int  # its share of the cluster's size
    zone: str = ""
    region: str = ""
    node_name: str = ""
    rack_label: str = ""
    config: Json  # canonical, as `database.config.tree` describes it
    storage: Storage = Storage()
    storage_path: str = "spec.storage"  # where the manifest states it, for messages
    pod: PodSettings = PodSettings()
    blocked_from_roster: bool = False
    node_id_prefix: str = ""  # set in a cluster that was taken over, and only there

    @property
    def pod_names(self) -> list[str]:
        return [f"{self.name}-{ordinal}" for ordinal in range(self.size)]


class Address(Value, frozen=True, kw_only=True):
    type: AddressType | Literal["loadBalancer"] = "pod"  # the latter is the pod's own
    networks: tuple[str, ...] = ()  # secondary networks, whose addresses are used if any are named


class LoadBalancer(Value, frozen=True, kw_only=True):
    port: int
    target_port: int
    port_name: str = ""
    external_traffic_policy: str = ""
    source_ranges: tuple[str, ...] = ()
    metadata: Metadata = Metadata()


class AllowedClient(Value, frozen=True, kw_only=True):
    """Pods, or else a range of addresses."""

    namespace: str = ""
    labels: Mapping[str, str] = {}
    cidr: str = ""


class Network(Value, frozen=True, kw_only=True):
    access: Address = Address()
    alternate_access: Address = Address()
    tls_access: Address = Address()
    tls_alternate_access: Address = Address()
    fabric: Address = Address()
    tls_fabric: Address = Address()
    pod_service_type: PodServiceType = ""
    pod_service_metadata: Metadata = Metadata()
    headless_metadata: Metadata = Metadata()
    load_balancer: LoadBalancer | None = None
    policy: Literal["", "kubernetes", "cilium"] = ""
    allowed_clients: tuple[AllowedClient, ...] | None = None  # None lets any connect


class ServiceMonitor(Value, frozen=True, kw_only=True):
    interval: str = "30s"
    labels: Mapping[str, str] = {}


class AlertRules(Value, frozen=True, kw_only=True):
    labels: Mapping[str, str] = {}
    custom_groups: tuple[Json, ...] = ()


class Monitoring(Value, frozen=True, kw_only=True):
    image: str  # empty for the default
    port: int = 9145
    resources: Json | None = None
    env: tuple[Json, ...] = ()
    metric_labels: Mapping[str, str] = {}
    service_monitor: ServiceMonitor | None = None
    alert_rules: AlertRules | None = None


class Role(Value, frozen=True, kw_only=True):
    name: str
    privileges: tuple[str, ...]  # `code[.namespace[.set]]`
    whitelist: tuple[str, ...] = ()
    read_quota: int = 0
    write_quota: int = 0


class User(Value, frozen=True, kw_only=True):
    name: str
    roles: tuple[str, ...] = ()
    secret_name: str = ""  # empty for a user who logs in by certificate only
    generated: str = ""  # its key among the generated passwords; if empty, the key is `password`


class AccessControl(Value, frozen=True, kw_only=True):
    users: tuple[User, ...]
    admin: User  # the one of `users` that the operator logs in as
    roles: tuple[Role, ...] = ()
    timeout_ms: int = 2000
    # False if the manifest lists none. `users` are then only ours, and all others are left alone.
    listed: bool = True


class SecretFile(Value, frozen=True, kw_only=True):
    namespace: str
    name: str
    key: str = ""  # empty for every key of the Secret


class ClientCert(Value, frozen=True, kw_only=True):
    """The operator's TLS identity. A string is a path in the operator's own file system."""

    authorities: SecretFile | str | None = None
    certificate: SecretFile | str | None = None
    key: SecretFile | str | None = None
    name: str = ""  # in the certificate, if the manifest tells


class Operation(Value, frozen=True, kw_only=True):
    id: str
    kind: Literal["WarmRestart", "PodRestart"]
    pods: tuple[str, ...] = ()  # empty for all


class Window(Value, frozen=True, kw_only=True):
    schedule: Schedule  # when it opens
    seconds: float


class SizeBounds(Value, frozen=True, kw_only=True):
    minimum: int
    maximum: int


class Cluster(Value, frozen=True, kw_only=True):
    dialect: Dialect
    namespace: str
    name: str
    uid: str = ""  # empty for a manifest that was read from a file
    generation: int = 0

    size: int
    image: str
    edition: Edition
    version: Version  # empty if the image's tag does not tell
    racks: tuple[Rack, ...]  # in the manifest's order, those with a share of 0 included
    rack_aware_namespaces: tuple[str, ...] = ()  # empty where the edition has no rack awareness
    rack_override: bool = False

    ordered_start: bool = True
    restart_batch: Amount = Amount(value=1)  # of a rack's size
    operation_batch: Amount = Amount(value=1)  # of a rack's size
    shrink_batch: Amount = Amount(value=1)  # of a rack's size, or of the pods still to remove
    shrink_batch_of_remaining: bool = False
    ignorable_pods: Amount = Amount(value=0)  # per rack, of its size
    ignore_sidecar_failure: bool = False
    max_unavailable: Amount | None = Amount(value=1)  # None: no PodDisruptionBudget

    dynamic_config: bool = False
    refills: bool = True  # a restarted pod gives up a disk that may hold deleted records
    paused: bool = False
    hibernated: bool = False
    deletion_protection: bool = False
    windows: tuple[Window, ...] = ()  # for maintenance; with none, any time will do
    open_until: float = 0  # until then a window counts as open
    backup_namespaces: tuple[str, ...] = ()  # the others whose Jobs may connect
    allow_data_loss: bool = False
    checked_until: float = 0  # the user has dealt with any loss or revival up to then
    operation: Operation | None = None
    blocked_nodes: tuple[str, ...] = ()
    roster_block_list: tuple[str, ...] = ()  # node ids, upper case, without leading zeros
    autoscaling: SizeBounds | None = None
    unschedulable_timeout: float | None = None  # seconds; None for the operator's default

    network: Network = Network()
    monitoring: Monitoring | None = None
    access_control: AccessControl | None = None
    client_cert: ClientCert | None = None
    # It runs on the default account's public password, and no other can be stored for it.
    on_public_password: bool = False


def rack_sizes(size: int, racks: int) -> tuple[int, ...]:
    """Spread pods evenly over racks, the remainder in rack order."""
    share, remainder = divmod(size, racks)
    return tuple(share + (index < remainder) for index in range(racks))
