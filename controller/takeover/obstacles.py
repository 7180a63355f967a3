"""Why a cluster cannot be taken over as it is. Each obstacle is a sentence with its way out.

Whether the servers have settled is not among them: the guard asks that, of the servers themselves.
"""

from collections.abc import Iterator

from controller.api.parse import parse_applied
from controller.api.size import dig
from controller.model.cluster import Cluster, Json
from controller.plan.rollout.needs import NeedsRestart, list_needs
from controller.plan.rollout.refusals import claim_templates_fit
from controller.plan.state.members import split_pod_name
from controller.plan.state.picture import Picture
from controller.plan.state.situation import Situation
from controller.resources.contract import INIT_CONTAINER
from controller.resources.shared import build_shared
from controller.takeover.estate import (
    Estate,
    annotations_of,
    is_controlled_by,
    is_leaving,
    is_ready,
    name_of,
)
from controller.takeover.outlook import given_node_id, picture_of


def list_obstacles(estate: Estate, cluster: Cluster) -> list[str]:
    situation = Situation(picture_of(estate, cluster, now=0))
    return [
        *_unfinished_work(estate, cluster),
        *_misfit_sets(estate, situation),
        *_misfit_pods(estate, situation),
        *_endangered_volumes(estate, cluster),
        *_moving_services(estate, cluster),
    ]


def node_id_prefixes(estate: Estate) -> dict[str, set[str]]:
    """Find, by StatefulSet, what its pods' node ids have before their ordinals."""
    found: dict[str, set[str]] = {}
    for pod in estate.pods if estate.peer.node_id_field else ():
        (set_name, ordinal), node_id = split_pod_name(pod), given_node_id(estate, pod)
        prefix = node_id.removesuffix(str(ordinal)) if node_id.endswith(str(ordinal)) else ""
        found.setdefault(set_name, set()).add(prefix.lower())
    return found


def fingerprints(cluster: Cluster) -> dict[str, str]:
    """Return, by StatefulSet, the fingerprint of all that its pods are made from."""
    targets = Situation(Picture(cluster=cluster)).targets
    return {name: target.fingerprint for name, target in targets.items()}


def _unfinished_work(estate: Estate, cluster: Cluster) -> Iterator[str]:
    peer, applied = estate.peer.name, _as_rolled_out(estate, cluster)
    if applied is None:
        yield f"Its status does not show that {peer} has ever rolled it out. Let {peer} finish."
        return
    if (applied.size, fingerprints(applied)) != (cluster.size, fingerprints(cluster)):
        yield f"The spec has an edit that {peer} has not rolled out. Let it finish, or revert that."
    elif estate.left_unfinished:
        yield f"{peer} had not finished its work. Let it bring the cluster to the phase Completed."
    running = dig(estate.status, "operationStatus", "phase") == "InProgress"
    if cluster.operation and (running or applied.operation != cluster.operation):
        yield (
            f"The operation {cluster.operation.id} has not finished. Let {peer} finish it, or "
            "remove it from spec.operations."
        )


def _as_rolled_out(estate: Estate, cluster: Cluster) -> Cluster | None:
    """Parse the peer's copy of the spec, which lacks the size where a template gives that."""
    status = estate.status
    if copy := status.get("appliedSpec"):
        status = {**status, "appliedSpec": {**copy, "size": copy.get("size") or cluster.size}}
    return parse_applied({**estate.manifest, "status": status})


def _misfit_sets(estate: Estate, situation: Situation) -> Iterator[str]:
    peer, targets = estate.peer.name, situation.targets
    for name in sorted(estate.sets.keys() - targets.keys()):
        yield (
            f"The StatefulSet {name} is not one of the spec's racks, which here are "
            f"{', '.join(targets)}. Let {peer} finish a change of racks or revisions, or remove a "
            f"`revision` that {peer} leaves out of its names."
        )
    for name, target in targets.items():
        live, size = situation.picture.sets.get(name), target.rack.size
        if live is None:
            if size:
                yield (
                    f"The StatefulSet {name} does not exist. If its pods do, restore it from a "
                    f"copy before {peer} runs. Otherwise let {peer} create it."
                )
        elif is_leaving(estate.sets[name]):
            yield f"The StatefulSet {name} is being deleted."
        elif name not in estate.peers_sets or not is_controlled_by(
            estate.sets[name], estate.manifest
        ):
            yield f"The StatefulSet {name} is not one that {peer} made for this cluster."
        elif live.replicas != size:
            yield (
                f"The StatefulSet {name} has {live.replicas} replicas, and the spec gives its rack "
                f"{size}. Let {peer} finish scaling."
            )
        elif (config_map := estate.config_map_name(name)) not in estate.config_maps:
            yield (
                f"The ConfigMap {config_map} is gone, which the pods need at each reboot of a "
                f"node. Let {peer} make it again."
            )
        elif not claim_templates_fit(live, target):
            yield (
                f"The claim templates of {name} differ from the spec's volumes in name, class or "
                "mode. Make the spec say what runs."
            )
    for name, prefixes in sorted(node_id_prefixes(estate).items()):
        if len(prefixes) > 1 or not all(prefixes):
            yield (
                f"status.pods lacks the node ids of {name}, or they follow no one pattern, so new "
                f"pods could not keep them. Let {peer} finish."
            )


def _misfit_pods(estate: Estate, situation: Situation) -> Iterator[str]:
    peer, needs = estate.peer.name, list_needs(situation)
    for member in situation.members:
        pod, need = estate.pods.get(member.name), needs.get(member.name)
        if pod is None or member.pod is None or not is_ready(pod):
            yield f"The pod {member.name} is not ready. Wait for it, or repair it under {peer}."
        elif member.pod.image != situation.cluster.image or _lags_template(estate, pod):
            yield (
                f"The pod {member.name} runs another spec. Let {peer} replace it, or delete it "
                "while the cluster is settled."
            )
        elif isinstance(need, NeedsRestart):
            yield (
                f"The pod {member.name} would be restarted ({need.reason}), for a part of the spec "
                f"that {peer} has not acted on. Remove that part for now."
            )


def _lags_template(estate: Estate, pod: Json) -> bool:
    set_name, entry = split_pod_name(name_of(pod))[0], estate.entry_of(name_of(pod))
    wanted = dig(estate.sets, set_name, "spec", "template", "metadata", "annotations") or {}
    data = dig(estate.config_maps, estate.config_map_name(set_name), "data") or {}
    marks = [(annotations_of(pod).get(key), wanted.get(key)) for key in estate.peer.template_marks]
    marks += ((entry.get(of), data[key]) for of, key in estate.peer.config_marks if key in data)
    return any(has != should_have for has, should_have in marks)


def _endangered_volumes(estate: Estate, cluster: Cluster) -> Iterator[str]:
    peer = estate.peer
    for pod in estate.pods:
        if dirty := estate.entry_of(pod).get("dirtyVolumes"):
            yield (
                f"{peer.name} has yet to wipe the volumes {', '.join(dirty)} of {pod}. Have it "
                "do so first, by giving them to a namespace."
            )
    emptied = {
        volume.name
        for rack in (cluster.racks if peer.cleans_at_every_start else ())
        for volume in rack.storage.volumes
        if volume.claim and volume.init_method != "none"
        if any(mount.container == INIT_CONTAINER for mount in volume.init_containers)
    }
    for name in sorted(emptied):
        yield (
            f"The init container mounts the volume {name}, and would empty it at each reboot of a "
            f"node. Set its initMethod to none, and let {peer.name} replace the pods."
        )


def _moving_services(estate: Estate, cluster: Cluster) -> Iterator[str]:
    pods = [name for rack in cluster.racks for name in rack.pod_names]
    for wanted in build_shared(cluster, pods=pods, operator_namespace=""):
        if wanted["kind"] != "Service":
            continue
        name, exposure = name_of(wanted), wanted["spec"].get("type", "ClusterIP")
        live = estate.shared.get("Service", {}).get(name)
        if live is None and exposure != "ClusterIP":
            yield (
                f"This operator would create the {exposure} Service {name}, which "
                f"{estate.peer.name} has not, and so open the cluster to the outside. Remove "
                "seedsFinderServices, or the access types that advertise a host, for now."
            )
        elif live and _address_changes(live["spec"], wanted["spec"]):
            yield (
                f"The Service {name} would get another type or lose a node port, and so its "
                "address. Make the spec say what runs."
            )


def _address_changes(live: Json, wanted: Json) -> bool:
    outside = {port["port"] for port in live.get("ports", ()) if port.get("nodePort")}
    same_type = live.get("type", "ClusterIP") == wanted.get("type", "ClusterIP")
    return not (same_type and outside <= {port["port"] for port in wanted["ports"]})
