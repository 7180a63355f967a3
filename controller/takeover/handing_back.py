"""The next writes of a rollback. They follow from what is there, so it can resume after any.

The peer must not run before the last of them: AKO deletes the pods of a rack with no StatefulSet.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import structs

from controller.api.size import dig
from controller.model.annotations import TAKE_OVER
from controller.model.cluster import Cluster, Json
from controller.observed.pods import EVICTION_HINTS
from controller.plan.state.members import split_pod_name
from controller.resources import contract
from controller.takeover.estate import (
    Estate,
    Move,
    Stage,
    annotations_of,
    finalizers_patch,
    is_leaving,
    is_of_our_make,
    is_ready,
    labels_of,
    metadata_patch,
    name_of,
    uid_of,
)
from controller.takeover.handing_over import record_move
from controller.takeover.obstacles import fingerprints
from controller.takeover.record import Record, record_name

_OUR_LABELS = (contract.CLUSTER, contract.GROUP, contract.BUDGETED)
_OUR_PREFIX = "acko.io/"
_BUDGET = "PodDisruptionBudget"


def pods_to_restart(estate: Estate) -> list[str]:
    """Name the pods that the peer will restart: those that this operator has made."""
    return sorted(name for name, pod in estate.pods.items() if is_of_our_make(pod))


def racks_without_a_set(estate: Estate) -> list[str]:
    """Name the peer's missing StatefulSets that have pods, or claims of pods that are away.

    AKO would make each anew with no replicas, and so delete those.
    """
    places = (split_pod_name(name) for name in estate.selected_pods)
    racks = {name for name, ordinal in places if ordinal >= 0}
    for pod in estate.status.get("pods") or ():
        if any(claim.endswith(f"-{pod}") for claim in estate.claims):
            racks.add(split_pod_name(pod)[0])
    live = {name for name, found in estate.peers_sets.items() if not is_leaving(found)}
    return sorted(name for name in racks - live if name.startswith(f"{estate.name}-"))


def rollback_obstacles(estate: Estate, record: Record, cluster: Cluster) -> Iterator[str]:
    """Say why the saved StatefulSets cannot take the pods back. `cluster` is today's spec."""
    if record.state != "taken":
        return  # no edit has reached the pods
    peer, saved = estate.peer.name, fingerprints(record.cluster())
    if fingerprints(cluster) != saved:
        yield (
            "Its racks, pod settings or config have changed since the takeover, so the saved "
            "StatefulSets no longer describe it. Revert that first, and let it roll out. The "
            f"ConfigMap {record_name(estate.name)} has the old spec. Only the size may differ."
        )
        return
    wanted = {name for rack in cluster.racks for name in rack.pod_names}
    if wanted != estate.pods.keys() or not estate.sets.keys() <= saved.keys():
        yield "Pods are still being added or removed. Wait for the phase Completed."
    for rack in cluster.racks:
        if rack.size and rack.name not in record.sets:
            yield f"Rack {rack.id} had no StatefulSet under {peer}. Shrink until it has no pods."
    for name in pods_to_restart(estate):
        notes = annotations_of(estate.pods[name])
        fingerprint = notes.get(contract.POD_HASH, "") + notes.get(contract.CONFIG_HASH, "")
        if fingerprint != saved.get(split_pod_name(name)[0]):
            yield f"The pod {name} still runs another spec. Wait for the phase Completed."
    unready = sorted(name for name, pod in estate.pods.items() if not is_ready(pod))
    if unready and pods_to_restart(estate):
        yield f"{peer} would restart pods while {unready[0]} is not ready. Wait, or repair it."


def next_stage(estate: Estate, record: Record, config_maps: Mapping[str, Json]) -> Stage:
    """Choose the next writes. `config_maps` are ours. The last stage deletes the record."""
    peer, kind = estate.peer, estate.manifest["kind"]
    if record.state != "returning":
        # Its sizes are today's, which cannot be read off a StatefulSet that is being replaced.
        sets = {name: _resized(estate, record, name) for name in record.sets}
        returning = structs.replace(record, state="returning", sets=sets)
        return Stage("Noting the rollback.", (record_move(record.cluster(), returning),))
    if peer.finalizer not in estate.finalizers:
        move = finalizers_patch(estate, [*estate.finalizers, peer.finalizer])
        return Stage(f"Putting {peer.name}'s finalizer back, which stops this operator.", (move,))
    # Before the StatefulSets, whose new pods go by it.
    if (status := _peers_status(estate, record)) != estate.status:
        patch = [{"op": "add", "path": "/status", "value": status}]
        move = Move("json-patch", kind, estate.name, patch, "status")
        return Stage(f"Restoring {peer.name}'s status.", (move,))
    if stage := _swap(estate, record):
        return stage
    if moves := (*_free_shared(estate, record), *_free_claims(estate, record)):
        return Stage("Restoring the Services, the disruption budget and the claims.", moves)
    if moves := tuple(_free_pods(estate)):
        return Stage("Taking our labels off the pods.", moves)
    mounted = {
        dig(volume, "configMap", "name")
        for pod in estate.pods.values()
        for volume in pod["spec"].get("volumes", ())
    }
    unused = (found for name, found in config_maps.items() if name not in mounted)
    moves = (
        *(Move("delete", "ConfigMap", name_of(found), uid_of(found)) for found in unused),
        metadata_patch(kind, estate.manifest, annotations={TAKE_OVER: None}),
        Move("delete", "ConfigMap", record_name(estate.name), estate.record_uid),
    )
    return Stage("Removing the annotation and the record of the takeover.", moves)


def _resized(estate: Estate, record: Record, name: str) -> Json:
    saved = record.sets[name]
    # Once it is taken, the cluster may have shrunk.
    basis = estate.sets.get(name) if record.state == "taken" else saved
    ordinals = (n for of_set, n in map(split_pod_name, estate.pods) if of_set == name)
    replicas = max(dig(basis, "spec", "replicas") or 0, max(ordinals, default=-1) + 1)
    return {**saved, "spec": {**saved["spec"], "replicas": replicas}}


def _swap(estate: Estate, record: Record) -> Stage | None:
    for name in sorted(record.sets):
        live = estate.sets.get(name)
        if live is None:
            saved = _resized(estate, record, name)
            words = f"Creating {estate.peer.name}'s StatefulSet {name}, which adopts the pods."
            return Stage(words, (Move("create", "StatefulSet", name, saved),))
        if is_leaving(live):
            return Stage(f"Waiting for Kubernetes to release the pods of {name}.")
        if is_of_our_make(live):
            move = Move("orphan", "StatefulSet", name, uid_of(live))
            return Stage(f"Deleting our StatefulSet {name}, without its pods.", (move,))
    return None


def _unlabelled(estate: Estate, found: Json) -> dict[str, str | None]:
    """Return the patch that takes our labels off. The peers have none for an empty revision."""
    revision = estate.peer.dialect.revision_label
    blank = [revision] if labels_of(found).get(revision) == "" else []
    return dict.fromkeys((*_OUR_LABELS, *blank))


def _free_shared(estate: Estate, record: Record) -> Iterator[Move]:
    """Have Services and the like select the peer's new pods too, which will lack our labels."""
    for kind, objects in estate.shared.items():
        for name, found in objects.items():
            if contract.CLUSTER not in labels_of(found):
                continue
            spec = record.budget if kind == _BUDGET else _without_our_labels(found["spec"])
            if spec is None:
                yield Move("delete", kind, name, uid_of(found))
                continue
            patch = [
                {"op": "test", "path": "/metadata/uid", "value": uid_of(found)},
                {"op": "replace", "path": "/spec", "value": spec},
                {
                    "op": "replace",
                    "path": "/metadata/labels",
                    "value": _without_our_labels(labels_of(found)),
                },
            ]
            yield Move("json-patch", kind, name, patch)


def _without_our_labels(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {k: _without_our_labels(v) for k, v in value.items() if k not in _OUR_LABELS}
    return [_without_our_labels(item) for item in value] if isinstance(value, list) else value


def _free_claims(estate: Estate, record: Record) -> Iterator[Move]:
    """Take our notes and our ownership off the claims, and give ours the peer's own marks."""
    templates = {
        f"{template['metadata']['name']}-{name}": template
        for name, saved in record.sets.items()
        for template in saved["spec"].get("volumeClaimTemplates", ())
    }
    # A claim gets its StatefulSet's selector as labels, and that may not name the rack.
    rack = estate.peer.dialect.rack_label
    selectors = (saved["spec"]["selector"]["matchLabels"] for saved in record.sets.values())
    added = {} if any(rack in selector for selector in selectors) else {rack: None}
    for name, claim in estate.claims.items():
        if contract.CLUSTER not in labels_of(claim):
            continue
        template = templates.get(name.rpartition("-")[0], {"metadata": {}})
        ours = (key for key in annotations_of(claim) if key.startswith(_OUR_PREFIX))
        owners = claim["metadata"].get("ownerReferences", ())
        yield metadata_patch(
            "PersistentVolumeClaim",
            claim,
            labels={**_unlabelled(estate, claim), **added, **labels_of(template)},
            annotations={**dict.fromkeys(ours), **annotations_of(template)},
            ownerReferences=[each for each in owners if each["uid"] != uid_of(estate.manifest)],
        )


def _peers_status(estate: Estate, record: Record) -> dict[str, Any]:
    """Return the saved status, with today's pods. None of their volumes may look new or dirty.

    That goes for a pod that is away too.
    """
    pods: dict[str, Any] = {}
    sizes = {name: saved["spec"]["replicas"] for name, saved in record.sets.items()}
    places = (f"{name}-{ordinal}" for name, size in sizes.items() for ordinal in range(size))
    for name in sorted({*estate.pods, *places}):
        found = estate.entry_of(name).items()
        pods[name] = entry = {k: v for k, v in found if k not in ("dirtyVolumes", "inherited")}
        if not estate.peer.reads_status:
            continue
        entry.setdefault("image", record.cluster().image)
        if marks := estate.volume_marks(name):
            entry["initializedVolumes"] = marks
        (set_name, ordinal), (section, key) = split_pod_name(name), estate.peer.node_id_field
        if prefix := record.node_id_prefixes.get(set_name):
            entry[section] = {**entry.get(section, {}), key: f"{prefix}{ordinal}"}
    return {**record.manifest["status"], "pods": pods, "phase": "InProgress", "reason": "GivenBack"}


def _free_pods(estate: Estate) -> Iterator[Move]:
    for pod in estate.pods.values():
        if contract.CLUSTER in labels_of(pod):
            notes = dict.fromkeys((contract.INHERITED, *_given_hints(pod)))
            yield metadata_patch("Pod", pod, labels=_unlabelled(estate, pod), annotations=notes)


def _given_hints(pod: Json) -> list[str]:
    """Name the hints for node autoscalers that we gave a pod, and that nobody would update."""
    notes = annotations_of(pod)
    given = zip(
        contract.DISRUPTION_ANNOTATIONS, notes.get(EVICTION_HINTS, "").split(","), strict=False
    )
    return [EVICTION_HINTS, *(key for key, value in given if value and notes.get(key) == value)]
