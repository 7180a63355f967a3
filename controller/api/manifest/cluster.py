"""AerospikeCluster, in both API groups. A field that only one group has says so."""
# ruff: noqa: RUF012 (msgspec gives each instance its own copy of an empty default)

from typing import Annotated, Any, Literal

from controller.api.manifest import kubernetes as k8s
from controller.api.manifest.fields import (
    REQUIRED,
    Cron,
    Duration,
    FreeMap,
    Image,
    LabelValue,
    Limits,
    Name,
    NumberOrPercent,
    Section,
    Zone,
    artefact,
    enterprise,
    warns,
    works,
)
from controller.api.manifest.monitoring import Monitoring
from controller.api.manifest.network import (
    AddressPolicy,
    AllowedClient,
    Bandwidth,
    HeadlessService,
    NetworkPolicy,
    PodService,
    SeedsFinder,
)
from controller.api.manifest.pods import PodSpec, Scheduling
from controller.api.manifest.security import AccessControl, ClientCert
from controller.api.manifest.storage import Storage
from controller.api.manifest.template import TemplateSpec
from controller.model.dialect import ACKO, ASDB
from controller.model.edition import ENTERPRISE

MAX_RACKS = 128
MAX_RACK_ID = 1_000_000

NodeId = Annotated[
    str, Limits(pattern="^[0-9A-Fa-f]{1,16}$", expected="a node id of up to 16 hex digits")
]


class Rack(Section, frozen=True):
    id: Annotated[
        int, Limits(least=0, most=MAX_RACK_ID), REQUIRED, works("Unique; part of the pods' names.")
    ] = -1
    revision: Annotated[
        LabelValue,
        works(
            "Part of the pods' names, in lower case and with '-' for '.' and '_'. Changing it "
            "moves the rack to new pods and volumes."
        ),
    ] = ""
    zone: Annotated[LabelValue, works("Pins it to this topology.kubernetes.io/zone.")] = ""
    region: Annotated[LabelValue, works("Pins it to this topology.kubernetes.io/region.")] = ""
    node_name: Annotated[LabelValue, works("Pins it to this kubernetes.io/hostname.")] = ""
    rack_label: Annotated[
        LabelValue,
        works(
            "Pins it to nodes whose label acko.io/rack (aerospike.com/rack-label in "
            "asdb.aerospike.com) has this value."
        ),
    ] = ""
    aerospike_config: Annotated[
        FreeMap,
        works(
            "Merged over the cluster's. In acko.io a list replaces the cluster's; in "
            "asdb.aerospike.com entries merge by name."
        ),
    ] = {}
    storage: Annotated[Storage | None, works("Replaces the cluster's storage.")] = None
    pod_spec: Annotated[Scheduling, works("Each field that is set replaces the cluster's.")] = (
        Scheduling()
    )
    max_unavailable: Annotated[
        NumberOrPercent | None,
        warns(
            "Has no effect: the cluster has one disruption budget, which follows the data and "
            "keeps a copy of each record up; to limit it further, set spec.maxUnavailable.",
            ACKO,
        ),
    ] = None
    force_block_from_roster: Annotated[
        bool, enterprise("Keep the whole rack off the strong-consistency roster.")
    ] = False
    effective_aerospike_config: Annotated[FreeMap, artefact(ASDB)] = {}
    effective_storage: Annotated[FreeMap, artefact(ASDB)] = {}
    effective_pod_spec: Annotated[FreeMap, artefact(ASDB)] = {}


class RackConfig(Section, frozen=True):
    racks: Annotated[
        list[Rack],
        Limits(most=MAX_RACKS),
        works(
            "One StatefulSet each. Pods spread evenly, the remainder in this order. Default: one "
            "rack with id 0."
        ),
    ] = []
    namespaces: Annotated[
        list[Name], works("Namespaces whose copies are kept on separate racks. Warns on Community.")
    ] = []
    rolling_update_batch_size: Annotated[
        NumberOrPercent | None,
        works("Pods of a rack restarted together, as far as is safe. Default: 1."),
    ] = None
    scale_down_batch_size: Annotated[
        NumberOrPercent | None,
        works("Pods of a rack removed together, as far as is safe. Default: 1."),
    ] = None
    max_ignorable_pods: Annotated[
        NumberOrPercent | None,
        works("Pending or failed pods per rack that do not hold up a change. Default: 0."),
    ] = None


class Operation(Section, frozen=True):
    kind: Annotated[
        Literal["WarmRestart", "PodRestart"],
        REQUIRED,
        works("WarmRestart keeps shared memory; on Community it warns and restarts the pod."),
    ] = "PodRestart"
    id: Annotated[str, Limits(least=1, most=20), REQUIRED, works("Each id runs once.")] = ""
    pod_list: Annotated[
        list[Name], Limits(most=ENTERPRISE.max_nodes), works("The pods to restart. Default: all.")
    ] = []


class MaintenanceWindow(Section, frozen=True):
    schedule: Annotated[Cron, REQUIRED, works("When it opens, as five-field cron.")] = ""
    duration: Annotated[Duration, REQUIRED, works("How long it stays open.")] = "1h"
    time_zone: Annotated[Zone, works("Such as Europe/Paris. Default: UTC.")] = ""


class ValidationPolicy(Section, frozen=True):
    skip_work_dir_validate: Annotated[
        bool, works("Do not warn of a work directory that is on no persistent volume.")
    ] = False
    skip_xdr_dlog_file_validate: Annotated[
        bool, warns("Has no effect: servers no longer keep an XDR digest log.", ASDB)
    ] = False


class TemplateReference(Section, frozen=True):
    name: Annotated[Name, REQUIRED, works("An AerospikeClusterTemplate's name.")] = ""


class ClusterSpec(Section, frozen=True):
    size: Annotated[
        int | None,
        Limits(least=0, most=ENTERPRISE.max_nodes),
        works(
            "The number of pods, at most 8 on Community. Leave it out to use a template's, or "
            "under an autoscaler. 0 is accepted only with a template, and means its size."
        ),
    ] = None
    image: Annotated[
        Image, works("The server's image. Its name tells the edition, its tag the version.")
    ] = ""
    aerospike_config: Annotated[
        FreeMap,
        works(
            "aerospike.conf as a map: a section is a map, and `namespaces` is a list of them, each "
            "with its `name`. Parameters keep the server's own names, such as replication-factor."
        ),
    ] = {}
    enable_dynamic_config_update: Annotated[
        bool, works("Apply config changes live where the server can, with no restart.")
    ] = False
    refill_on_cold_start: Annotated[
        bool,
        works(
            "Have a restarted pod start empty and refill from the others, where its own disk would "
            "bring deleted records back. Set it to false to prefer speed."
        ),
    ] = True
    storage: Annotated[Storage, works("The pods' volumes.")] = Storage()
    pod_spec: Annotated[PodSpec, works("The pods' scheduling, containers and metadata.")] = (
        PodSpec()
    )
    rack_config: Annotated[RackConfig, works("Racks, and the pace of changes.")] = RackConfig()
    enable_rack_id_override: Annotated[
        bool,
        works("Let a pod's annotation acko.io/override-rack-id set its rack. Warns on Community."),
    ] = False
    rolling_update_batch_size: Annotated[
        int | None,
        Limits(least=1, most=1_000_000),
        works("Pods restarted together. The rackConfig field wins, except for operations.", ACKO),
    ] = None
    max_unavailable: Annotated[
        NumberOrPercent | None,
        works("The most pods that evictions may take from a settled cluster. Default: 1."),
    ] = None
    disable_pdb: Annotated[bool, works("Keep no PodDisruptionBudget.")] = False
    paused: Annotated[
        bool, works("Roll out no edit and restart nothing. Status and refills go on.")
    ] = False
    hibernated: Annotated[
        bool, works("Stop every pod and keep the volumes. Set it to false to bring them back.")
    ] = False
    deletion_protection: Annotated[
        bool, works("Refuse to delete this cluster, or its Kubernetes namespace.")
    ] = False
    maintenance_windows: Annotated[
        list[MaintenanceWindow],
        Limits(most=32),
        works(
            "Restarts and removals start only inside one of these. Growth, live changes, repairs "
            "and drains do not wait. Default: any time."
        ),
    ] = []
    allowed_clients: Annotated[
        list[AllowedClient] | None,
        Limits(most=256),
        works("The only clients that a network policy lets connect. Default: all."),
    ] = None
    operations: Annotated[list[Operation], Limits(most=1), works("A one-off restart.")] = []
    k8s_node_block_list: Annotated[
        list[LabelValue], works("Kubernetes nodes to keep off. Pods on them are moved safely.")
    ] = []
    unschedulable_timeout: Annotated[
        Duration | None,
        works(
            "How long a pod may wait for a node before the cluster is Degraded. Default: the "
            "operator's --unschedulable-timeout."
        ),
    ] = None
    ignore_sidecar_failure: Annotated[
        bool, works("Carry on when only a sidecar is failing.", ASDB)
    ] = False
    validation_policy: Annotated[ValidationPolicy, works("Checks to leave out.")] = (
        ValidationPolicy()
    )
    aerospike_network_policy: Annotated[
        AddressPolicy | None, works("Which addresses the nodes advertise.")
    ] = None
    seeds_finder_services: Annotated[SeedsFinder, works("A seed address for outside clients.")] = (
        SeedsFinder()
    )
    headless_service: Annotated[HeadlessService, works("The Service <cluster>.")] = (
        HeadlessService()
    )
    pod_service: Annotated[
        PodService | None,
        works("The per-pod Services. In acko.io, its presence creates them."),
    ] = None
    network_policy_config: Annotated[
        NetworkPolicy, works("A network policy for the pods.", ACKO)
    ] = NetworkPolicy()
    bandwidth_config: Annotated[Bandwidth, works("Limits for the CNI bandwidth plugin.", ACKO)] = (
        Bandwidth()
    )
    monitoring: Annotated[Monitoring | None, works("The Prometheus exporter.", ACKO)] = None
    aerospike_access_control: Annotated[
        AccessControl | None, enterprise("Users and roles; needs aerospikeConfig.security.")
    ] = None
    operator_client_cert: Annotated[
        ClientCert | None, enterprise("How the operator connects over TLS.")
    ] = None
    roster_node_block_list: Annotated[
        list[NodeId], enterprise("Aerospike node ids to keep off the strong-consistency roster.")
    ] = []
    template_ref: Annotated[
        TemplateReference | None,
        works("A template that fills in what this spec leaves unset.", ACKO),
    ] = None
    overrides: Annotated[
        TemplateSpec | None, works("Changes to the template, for this cluster.", ACKO)
    ] = None


class ClusterDocument(Section, frozen=True):
    api_version: str = ""
    kind: str = ""
    metadata: Annotated[k8s.ObjectMeta, REQUIRED] = {}
    spec: Annotated[ClusterSpec, REQUIRED] = ClusterSpec()
    status: Any = None
