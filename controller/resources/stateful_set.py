"""A rack's StatefulSet, which only creates pods: the operator decides when one comes or goes."""

from collections.abc import Sequence

from controller.database.config.tree import namespaces_of
from controller.model.cluster import Cluster, Json, Rack
from controller.resources import contract
from controller.resources.addresses import NETWORKS_ANNOTATION, secondary_networks
from controller.resources.canonical import canonical
from controller.resources.claims import claim_template
from controller.resources.config_map import config_map_name
from controller.resources.containers import containers, init_containers
from controller.resources.exporter import exporter_volumes
from controller.resources.fingerprint import blocked_nodes_hash, config_hash, pod_hash, shape_hash
from controller.resources.labels import (
    Object,
    cluster_selector,
    object_labels,
    owned_metadata,
    rack_annotations,
    rack_labels,
)
from controller.resources.logins import login_annotations, login_volumes
from controller.resources.scheduling import placement
from controller.resources.settings import server_settings
from controller.resources.volumes import pod_volumes


def build_stateful_set(
    cluster: Cluster,
    rack: Rack,
    *,
    replicas: int,
    unprepared: Sequence[str] = (),
    claim_templates: Sequence[Json] | None = None,
) -> Object:
    """Pass a live StatefulSet's own `claim_templates`: they are immutable."""
    of_rack = rack_labels(cluster.dialect, rack)
    metadata = owned_metadata(cluster, rack.name, labels=of_rack)
    metadata["annotations"] = {contract.FORMAT: contract.FORMAT_VERSION, **rack_annotations(rack)}
    spec: Object = {
        "replicas": replicas,
        "serviceName": cluster.name,
        # Under OrderedReady, one unready pod keeps a lost one from coming back.
        "podManagementPolicy": "Parallel",
        "updateStrategy": {"type": "OnDelete"},
        "selector": {"matchLabels": cluster_selector(cluster.dialect, cluster.name) | of_rack},
        "template": {
            "metadata": {
                "labels": pod_labels(cluster, rack),
                "annotations": _pod_annotations(cluster, rack, unprepared),
            },
            "spec": _pod_spec(cluster, rack),
        },
    }
    if claim_templates is None:
        claim_templates = [
            claim_template(cluster, rack, volume) for volume in rack.storage.volumes if volume.claim
        ]
    if claim_templates:
        spec["volumeClaimTemplates"] = list(claim_templates)
    return {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": metadata, "spec": spec}


def pod_labels(cluster: Cluster, rack: Rack) -> dict[str, str]:
    return {
        **cluster.dialect.pod_labels,  # nothing of ours selects on these, so the user's may win
        **rack.pod.metadata.labels,
        **object_labels(cluster.dialect, cluster.name),
        **rack_labels(cluster.dialect, rack),
        contract.BUDGETED: "true",
    }


def _pod_annotations(cluster: Cluster, rack: Rack, unprepared: Sequence[str]) -> dict[str, str]:
    annotations = dict(rack.pod.metadata.annotations)
    if networks := secondary_networks(cluster.network):
        names = dict.fromkeys(name for names in networks.values() for name in names)
        annotations.setdefault(NETWORKS_ANNOTATION, ",".join(names))
    ours = {
        contract.FORMAT: contract.FORMAT_VERSION,
        contract.CONFIG_HASH: config_hash(server_settings(cluster, rack)),
        contract.POD_HASH: pod_hash(cluster, rack),
        contract.SHAPE_HASH: shape_hash(cluster, rack) if rack.pod.server.resources else "",
        contract.BLOCKED_NODES_HASH: blocked_nodes_hash(cluster),
        contract.UNPREPARED: " ".join(sorted(unprepared)),
        contract.REFILL: contract.ASK if _may_refill(cluster, rack) else "",
        **login_annotations(cluster, rack),
    }
    return annotations | {key: value for key, value in ours.items() if value}


def _may_refill(cluster: Cluster, rack: Rack) -> bool:
    """Whether a new pod could be told to start empty. Others need not wait for the operator.

    A cluster of one counts too: it has two pods while its rack is replaced, and the template of a
    retired rack no longer changes.
    """
    has_claims = any(volume.claim for volume in rack.storage.volumes)
    copied = (n.revives and n.replication_factor > 1 for n in namespaces_of(rack.config))
    return cluster.refills and has_claims and any(copied)


def _pod_spec(cluster: Cluster, rack: Rack) -> Object:
    pod = rack.pod
    account = pod.service_account or "default"
    spec = canonical(
        {
            "hostNetwork": pod.host_network,
            "dnsPolicy": pod.dns_policy,
            "dnsConfig": pod.dns_config,
            "securityContext": pod.security_context,
            # The API server fills each of these from the other, so a name that is merely dropped
            # would come back from its alias.
            "serviceAccountName": account,
            "serviceAccount": account,
            "imagePullSecrets": pod.image_pull_secrets,
            "priorityClassName": pod.priority_class,
            "terminationGracePeriodSeconds": pod.termination_grace_seconds,
        }
    )
    if not pod.service_account:
        spec["automountServiceAccountToken"] = False
    if pod.readiness_gate:
        spec["readinessGates"] = [{"conditionType": contract.READINESS_GATE}]
    return {
        "initContainers": init_containers(cluster, rack),
        "containers": containers(cluster, rack),
        "volumes": [
            *pod_volumes(rack, config_map_name(cluster, rack)),
            *login_volumes(cluster, rack),
            *exporter_volumes(cluster, rack),
        ],
        **spec,
        **placement(cluster, rack),
    }
