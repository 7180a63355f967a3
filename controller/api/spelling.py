"""How each API group spells status and events. The operator thinks in acko.io's names."""

from collections.abc import Mapping

from msgspec import Struct

from controller.model.dialect import ACKO, ASDB, Dialect


class Spelling(Struct, frozen=True, kw_only=True):
    # A pod's status fields, where they differ. A dot nests; None leaves the field out.
    pod_fields: Mapping[str, str | None]
    live_config_states: Mapping[str, str]
    phases: Mapping[str, str] = {}
    events: Mapping[str, str] = {}
    size_counts_ready_pods: bool
    # An entry of `initializedVolumes`, from the volume's name and its claim's UID.
    initialised_volume: str = "{volume}"


_SPELLINGS = {
    ACKO.group: Spelling(
        pod_fields=dict.fromkeys(
            (
                "alternateAccessEndpoints",
                "hostExternalIP",
                "initImage",
                "networkPolicyHash",
                "podAdminPort",
                "rackIDOverridden",
                "serviceAdminPort",
                "tlsAccessEndpoints",
                "tlsAlternateAccessEndpoints",
                "tlsName",
            )
        ),
        live_config_states={
            "Pending": "Pending",
            "Applied": "Applied",
            "Failed": "Failed",
            "Degraded": "Failed",
        },
        events={"RackScaleUp": "RackScaled", "RackScaleDown": "RackScaled"},
        size_counts_ready_pods=True,
    ),
    ASDB.group: Spelling(
        pod_fields={
            "accessEndpoints": "aerospike.accessEndpoints",
            "alternateAccessEndpoints": "aerospike.alternateAccessEndpoints",
            "clusterName": "aerospike.clusterName",
            "configHash": "aerospikeConfigHash",
            "dynamicConfigStatus": "dynamicConfigUpdateStatus",
            "hostIP": "hostInternalIP",
            "nodeID": "aerospike.nodeID",
            "rack": "aerospike.rackID",
            "tlsAccessEndpoints": "aerospike.tlsAccessEndpoints",
            "tlsAlternateAccessEndpoints": "aerospike.tlsAlternateAccessEndpoints",
            "tlsName": "aerospike.tlsName",
        },
        live_config_states={"Failed": "Failed", "Degraded": "PartiallyFailed"},
        phases=dict.fromkeys(
            (
                "ScalingUp",
                "ScalingDown",
                "WaitingForMigration",
                "RollingRestart",
                "ACLSync",
                "Paused",
            ),
            "InProgress",
        ),
        events={
            "ACLSyncCompleted": "ACLUpdated",
            "ACLSyncError": "ACLUpdateFailed",
            "DynamicConfigApplied": "DynamicConfigUpdated",
            "DynamicConfigStatusFailed": "RackDynamicConfigUpdateFailed",
            "Migrating": "WaitMigration",
            "PodColdRestarted": "PodRestarted",
            "ReconcileError": "UpdateFailed",
            "RollingRestartCompleted": "RackRollingRestarted",
            "RollingRestartStarted": "RackRollingRestart",
            "StatefulSetCreated": "RackCreated",
            "StatefulSetDeleted": "RackDeleted",
        },
        size_counts_ready_pods=False,
        # Without the UID, AKO's init container takes a volume for new, and empties it.
        initialised_volume="{volume}@{claim}",
    ),
}


def spelling_of(dialect: Dialect) -> Spelling:
    return _SPELLINGS[dialect.group]
