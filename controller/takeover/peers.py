"""What is particular to each of the operators whose clusters can be taken over."""

from collections.abc import Mapping

from msgspec import Struct

from controller.model.dialect import ACKO, ASDB, Dialect


class Peer(Struct, frozen=True, kw_only=True):
    name: str
    dialect: Dialect
    finalizer: str
    lease: str
    webhook_suffix: str = ".kb.io"  # the two share their names, so the API group tells them apart

    # Annotations that a pod has in common with its StatefulSet's template once it is up to date.
    template_marks: tuple[str, ...] = ()
    # Likewise the fields of its entry in `status.pods`, each with its key in the rack's ConfigMap.
    config_marks: tuple[tuple[str, str], ...] = ()
    # The phases in which it has work left. Empty if a pause overwrites them.
    unfinished_phases: tuple[str, ...] = ()
    # Whether its init container applies `initMethod` each time that it runs.
    cleans_at_every_start: bool = False

    # Where an entry of `status.pods` has the node id that it gave the pod. Empty if it gives none.
    node_id_field: tuple[str, ...] = ()
    # Whether its init container goes by that entry, and which of its other fields must last.
    reads_status: bool = False
    kept_fields: tuple[str, ...] = ()

    # What its pods need until they are replaced, and what else the user should know.
    notes: tuple[str, ...] = ()


_PEERS = (
    Peer(
        name="ACKO",
        dialect=ACKO,
        finalizer="acko.io/storage-finalizer",
        lease="ed3f4371.aerospike.com",
        template_marks=("acko.io/config-hash", "acko.io/podspec-hash"),
        cleans_at_every_start=True,
        notes=("Node ids follow the pod's name, and no longer its MAC address.",),
    ),
    Peer(
        name="AKO",
        dialect=ASDB,
        finalizer="asdb.aerospike.com/storage-finalizer",
        lease="96242fdf.aerospike.com",
        config_marks=(
            ("aerospikeConfigHash", "aerospikeConfHash"),
            ("networkPolicyHash", "networkPolicyHash"),
            ("podSpecHash", "podSpecHash"),
        ),
        unfinished_phases=("InProgress", "Error"),
        node_id_field=("aerospike", "nodeID"),
        reads_status=True,
        kept_fields=("aerospikeConfigHash", "networkPolicyHash", "podSpecHash", "initImage"),
        notes=(
            "They need no API access. Until the last inherited pod is replaced, keep AKO's service "
            "account, its ClusterRole aerospike-cluster and the spec's `effective*` fields.",
        ),
    ),
)

PEERS: Mapping[str, Peer] = {peer.dialect.group: peer for peer in _PEERS}
