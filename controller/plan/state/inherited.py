"""What stays different in a cluster that was taken over, whichever operator made it.

`resources.contract` describes the annotations.
"""

from collections.abc import Mapping
from typing import Any

from msgspec import structs

from controller.model.cluster import Cluster
from controller.observed.objects import Built
from controller.observed.pods import Inheritance
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.resources.contract import TAKEN_OVER, TAKEN_OVER_CONFIG_MAP, node_id_prefix

# Seconds for which an inherited pod may stay down on a live node before a new one is tried.
PATIENCE = 600


def as_taken_over(
    cluster: Cluster, sets: Mapping[str, Built], config_maps: Mapping[str, Built]
) -> Cluster:
    """Return the cluster with the names and node ids of its takeover, if its objects tell of one.

    Both kinds of object do, so that either can be deleted and made again.
    """
    suffix = TAKEN_OVER_CONFIG_MAP.format(set="")
    prefixes = {
        name.removesuffix(cut): prefix
        for found, cut in ((config_maps, suffix), (sets, ""))
        for name, built in found.items()
        if (prefix := built.metadata.annotations.get(TAKEN_OVER))
    }
    return with_prefixes(cluster, prefixes) if prefixes else cluster


def with_prefixes(cluster: Cluster, prefixes: Mapping[str, str]) -> Cluster:
    """Return the cluster as a taken-over one, with these node id prefixes by StatefulSet."""
    racks = tuple(
        structs.replace(
            rack, node_id_prefix=prefixes.get(rack.name) or node_id_prefix(rack.id, rack.revision)
        )
        for rack in cluster.racks
    )
    dialect = structs.replace(cluster.dialect, config_map_name=TAKEN_OVER_CONFIG_MAP)
    return structs.replace(cluster, dialect=dialect, racks=racks)


def cannot_start_again(situation: Situation, member: Member) -> bool:
    """Whether an inherited pod is down, and may lack something that only its maker provided.

    Its init container may have lost its permissions, its account or fields of the spec, and its
    liveness probe may end every cold start. A pod of ours needs none of that.
    """
    pod = member.pod
    if pod is None or not pod.inherited or pod.running or (member.node and member.node.unreachable):
        return False
    if any(status.failure for status in pod.status.init_container_statuses):
        return True
    ready = pod.condition("Ready")
    unready = ready is not None and ready.status != "True" and situation.picture.now - ready.since
    return bool(pod.spec.node_name) and unready > PATIENCE


def with_kept_fields(entry: Mapping[str, Any], inheritance: Inheritance) -> dict[str, Any]:
    """Return a pod's entry of `status.pods`, with the fields that its init container relies on.

    A field that is kept as empty is left out.
    """
    result = dict(entry)
    for key, value in inheritance.status.items():
        if isinstance(value, Mapping) and isinstance(entry.get(key), Mapping):
            result[key] = {**entry[key], **value}
        elif value:
            result[key] = value
        else:
            result.pop(key, None)
    return result
