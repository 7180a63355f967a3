"""An AerospikeCluster's status. Nothing is required or enumerated, so no write can be refused."""
# ruff: noqa: RUF012 (msgspec gives each instance its own copy of an empty default)

from typing import Annotated, Any

from controller.api.manifest.fields import FreeMap, Section, reported
from controller.model.dialect import ACKO, ASDB


class Condition(Section, frozen=True):
    type: Annotated[str, reported("What it is about.")] = ""
    status: Annotated[str, reported("True, False or Unknown.")] = ""
    reason: Annotated[str, reported("The cause, as a code.")] = ""
    message: Annotated[str, reported("The cause, in words.")] = ""
    last_transition_time: Annotated[str, reported("When the status last changed.")] = ""
    observed_generation: Annotated[int, reported("The generation that it describes.")] = 0


class ConfigChange(Section, frozen=True):
    path: Annotated[str, reported("The setting.")] = ""
    old_value: Annotated[Any, reported("Its value before.")] = None
    new_value: Annotated[Any, reported("The value asked for.")] = None
    result: Annotated[str, reported("How it went.")] = ""


class ServerStatus(Section, frozen=True):
    cluster_name: Annotated[str, reported("As the server reports it.")] = ""
    node_id: Annotated[str, reported("As the server reports it.")] = ""
    rack_id: Annotated[int, reported("The pod's rack.")] = 0
    tls_name: Annotated[str, reported("The service's TLS name.")] = ""
    access_endpoints: Annotated[list[str], reported("Advertised to clients.")] = []
    alternate_access_endpoints: Annotated[list[str], reported("Advertised as alternates.")] = []
    tls_access_endpoints: Annotated[list[str], reported("Advertised to TLS clients.")] = []
    tls_alternate_access_endpoints: Annotated[
        list[str], reported("Advertised as TLS alternates.")
    ] = []


class PodStatus(Section, frozen=True):
    image: Annotated[str, reported("The server's image.")] = ""
    node_name: Annotated[str, reported("The Kubernetes node that it is on.")] = ""
    pod_ip: Annotated[str, reported("The pod's address.")] = ""
    pod_port: Annotated[int, reported("The server's port in the pod.")] = 0
    service_port: Annotated[int, reported("The port that clients connect to.")] = 0
    is_running_and_ready: Annotated[bool, reported("Whether the pod is ready.")] = False
    readiness_gate_satisfied: Annotated[bool, reported("Whether its readiness gate is True.")] = (
        False
    )
    unstable_since: Annotated[str, reported("When it stopped being ready.")] = ""
    migrating_partitions: Annotated[int, reported("Partitions that it has yet to migrate.")] = 0
    pod_spec_hash: Annotated[str, reported("Fingerprint of the pod spec that it runs.")] = ""
    initialized_volumes: Annotated[list[str], reported("Volumes that are prepared.")] = []
    dirty_volumes: Annotated[list[str], reported("Volumes that await a wipe.")] = []
    dynamic_config_changes: Annotated[list[ConfigChange], reported("The last live changes.")] = []
    inherited: Annotated[bool, reported("Whether another operator made it.")] = False
    last_restart_reason: Annotated[str, reported("Why the operator last restarted it.")] = ""
    last_restart_time: Annotated[str, reported("When the operator last restarted it.")] = ""

    host_ip: Annotated[str, reported("Its Kubernetes node's address.", ACKO)] = ""
    rack: Annotated[int, reported("The pod's rack.", ACKO)] = 0
    node_id: Annotated[str, reported("As the server reports it.", ACKO)] = ""
    cluster_name: Annotated[str, reported("As the server reports it.", ACKO)] = ""
    access_endpoints: Annotated[list[str], reported("Advertised to clients.", ACKO)] = []
    config_hash: Annotated[str, reported("Fingerprint of the config that it runs.", ACKO)] = ""
    dynamic_config_status: Annotated[str, reported("How the last live change went.", ACKO)] = ""

    init_image: Annotated[str, reported("The init container's image.", ASDB)] = ""
    host_internal_ip: Annotated[str, reported("Its Kubernetes node's address.", ASDB)] = ""
    host_external_ip: Annotated[str, reported("That node's external address.", ASDB)] = ""
    pod_admin_port: Annotated[int, reported("The admin port in the pod.", ASDB)] = 0
    service_admin_port: Annotated[int, reported("The admin port from outside.", ASDB)] = 0
    aerospike: Annotated[ServerStatus | None, reported("What the server reports.", ASDB)] = None
    aerospike_config_hash: Annotated[
        str, reported("Fingerprint of the config that it runs.", ASDB)
    ] = ""
    network_policy_hash: Annotated[str, reported("Fingerprint of its address settings.", ASDB)] = ""
    dynamic_config_update_status: Annotated[str, reported("Set if a live change failed.", ASDB)] = (
        ""
    )
    rack_id_overridden: Annotated[bool, reported("Whether an annotation sets its rack.", ASDB)] = (
        False
    )


class OperationStatus(Section, frozen=True):
    id: Annotated[str, reported("The operation's id.")] = ""
    kind: Annotated[str, reported("The operation's kind.")] = ""
    phase: Annotated[str, reported("InProgress or Completed.")] = ""
    completed_pods: Annotated[list[str], reported("Pods that are done.")] = []
    failed_pods: Annotated[list[str], reported("Pods that failed.")] = []


class MigrationStatus(Section, frozen=True):
    in_progress: Annotated[bool, reported("Whether partitions are moving.")] = False
    remaining_partitions: Annotated[int, reported("Summed over the nodes.")] = 0
    peak_partitions: Annotated[int, reported("The most that remained in this migration.")] = 0
    last_checked: Annotated[str, reported("When these figures were read.")] = ""


class Rollout(Section, frozen=True):
    pods: Annotated[list[str], reported("The pods being worked on.")] = []
    pods_remaining: Annotated[int, reported("How many are still to do.")] = 0
    started_at: Annotated[str, reported("When the change began.")] = ""
    estimated_end: Annotated[str, reported("When it will end, at its pace so far.")] = ""
    last_step_at: Annotated[str, reported("When podsRemaining last fell.")] = ""
    seconds_per_pod: Annotated[int, reported("Its pace so far.")] = 0


class Room(Section, frozen=True):
    used_percent: Annotated[int, reported("Of the limit, on the fullest pod.")] = 0
    limit: Annotated[str, reported("The one that the namespace will meet first.")] = ""
    pod: Annotated[str, reported("The fullest.")] = ""
    state: Annotated[str, reported("OK, Low, Full or Evicting.")] = ""
    records: Annotated[int, reported("Roughly how many it has.")] = 0


class TemplateSnapshot(Section, frozen=True):
    name: Annotated[str, reported("The template's name.")] = ""
    resource_version: Annotated[str, reported("The version that was copied.")] = ""
    snapshot_timestamp: Annotated[str, reported("When it was copied.")] = ""
    synced: Annotated[bool, reported("False once the template has changed.")] = False
    spec: Annotated[FreeMap, reported("The copy.")] = {}


class ClusterStatus(Section, frozen=True):
    phase: Annotated[str, reported("Completed once this generation is rolled out and settled.")] = (
        ""
    )
    phase_reason: Annotated[str, reported("What is awaited, and what you can do.")] = ""
    reason: Annotated[str, reported("The current wait, as a code.")] = ""
    conditions: Annotated[list[Condition], reported("Standard conditions.")] = []
    observed_generation: Annotated[int, reported("The generation that status describes.")] = 0
    size: Annotated[
        int, reported("Ready pods in acko.io; the applied size in asdb.aerospike.com.")
    ] = 0
    accepted_size: Annotated[int, reported("The last size that was accepted.")] = 0
    health: Annotated[str, reported("Ready pods out of those wanted, such as 2/3.")] = ""
    summary: Annotated[list[str], reported("The gist, for people.")] = []
    version: Annotated[str, reported("The servers' version, or versions.")] = ""
    room: Annotated[dict[str, Room], reported("Each namespace's room, by name.")] = {}
    fullest: Annotated[str, reported("The highest usedPercent in `room`, such as 42%.")] = ""
    next_maintenance_window: Annotated[str, reported("When the next one opens.")] = ""
    on_deletion: Annotated[str, reported("What deleting the cluster would destroy.")] = ""
    selector: Annotated[str, reported("The pods' label selector, for autoscalers.")] = ""
    aerospike_cluster_size: Annotated[int, reported("The size that the servers report.")] = 0
    pods: Annotated[dict[str, PodStatus], reported("Each pod, by name.")] = {}
    migration_status: Annotated[MigrationStatus | None, reported("Data on the move.")] = None
    rollout: Annotated[Rollout | None, reported("Progress of the current change.")] = None
    pending_restart_pods: Annotated[list[str], reported("Pods that await a restart.")] = []
    operation_status: Annotated[
        OperationStatus | None, reported("Progress of spec.operations.")
    ] = None
    progress: Annotated[FreeMap, reported("The operator's own notes. Their form may change.")] = {}
    failed_reconcile_count: Annotated[int, reported("Passes that failed in a row.")] = 0
    last_reconcile_error: Annotated[str, reported("The last failure.")] = ""
    last_reconcile_time: Annotated[str, reported("When a pass last changed something.")] = ""
    operator_version: Annotated[str, reported("The operator that wrote this.")] = ""
    aerospike_config: Annotated[FreeMap, reported("The config that was last rolled out.")] = {}
    applied_spec: Annotated[FreeMap, reported("The spec that was last rolled out.", ACKO)] = {}
    applied_template: Annotated[FreeMap, reported("The template's spec at that time.", ACKO)] = {}
    template_snapshot: Annotated[
        TemplateSnapshot | None, reported("The copy of the template that is in use.", ACKO)
    ] = None
    is_readiness_probe_enabled: Annotated[
        bool, reported("Whether the pods have a readiness probe.", ASDB)
    ] = False


def mirrored_name(spec_field: str) -> str:
    """Where an asdb.aerospike.com status keeps its copy of a spec field."""
    return "operatorClientCertSpec" if spec_field == "operatorClientCert" else spec_field
