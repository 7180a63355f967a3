"""The next writes of a takeover. They follow from what is there, so it can resume after any."""

from collections.abc import Iterator

from msgspec import structs

from controller.api.size import dig
from controller.model.cluster import Cluster, Json
from controller.plan.ledger.encoding import encode_ledger
from controller.plan.rollout.racks import build_rack, rack_objects
from controller.plan.state.claim_notes import ADOPTED
from controller.plan.state.situation import Situation
from controller.plan.steps import TakeOver
from controller.resources import contract
from controller.resources.labels import Object, rack_labels
from controller.resources.shared import build_shared
from controller.takeover.estate import (
    Estate,
    Move,
    Stage,
    finalizers_patch,
    is_leaving,
    labels_of,
    metadata_patch,
    name_of,
    uid_of,
)
from controller.takeover.obstacles import node_id_prefixes
from controller.takeover.record import Record, build_record, fit_to_create, record_name

EVERY_POD = "100%"
# The fields of status that we write before the record does, or that say only who wrote last.
_NOT_THE_PEERS = frozenset(
    {"phase", "phaseReason", "reason", "conditions", "observedGeneration", "progress", "pods"}
)


def first_stage(estate: Estate, cluster: Cluster) -> Stage:
    """Store the record. The peer's finalizer marks a takeover as unfinished, so it comes first."""
    if estate.peer.finalizer not in estate.finalizers:
        move = finalizers_patch(estate, [*estate.finalizers, estate.peer.finalizer])
    else:
        move = record_move(cluster, _record_of(estate, cluster))
    return Stage("Saving what a rollback needs.", (_judged(move, begins=True),))


def next_stage(estate: Estate, situation: Situation) -> Stage:
    """Choose the next writes of a takeover that has its record. `situation` is of that record.

    Pods are looked at each time, as the peer's StatefulSet may replace one until it has gone.
    """
    assert estate.record is not None
    cluster = situation.cluster
    if moves := (*_shut_budget(estate, cluster), *_mark_pods(estate, situation)):
        return Stage("Closing the disruption budget, and labelling the pods.", moves)
    if moves := (*_mark_claims(estate, situation), *_mark_shared(estate, situation)):
        return Stage("Labelling the claims and Services.", moves)
    if stage := _swap(estate, situation):
        return stage
    progress = encode_ledger(situation.ledger)
    if cluster.operation and estate.status.get("progress") != progress:
        body = {"status": {"progress": progress}}
        move = Move("patch", estate.manifest["kind"], estate.name, body, "status")
        return Stage(f"Noting that the operation {cluster.operation.id} is over.", (move,))
    taken = record_move(cluster, structs.replace(estate.record, state="taken"))
    return Stage("Finishing.", (_judged(taken, ends=True),))


def last_move(estate: Estate) -> Move:
    others = [each for each in estate.finalizers if each != estate.peer.finalizer]
    return _judged(finalizers_patch(estate, others), ends=True)


def lacks_a_set(estate: Estate) -> bool:
    """Whether a rack is between two StatefulSets, where a peer that returned might delete it."""
    saved = estate.record.sets if estate.record else {}
    return any(
        name not in estate.sets or is_leaving(estate.sets[name])
        for name, found in saved.items()
        if found["spec"]["replicas"]
    )


def record_move(cluster: Cluster, record: Record) -> Move:
    return Move("apply", "ConfigMap", record_name(cluster.name), build_record(cluster, record))


def _record_of(estate: Estate, cluster: Cluster) -> Record:
    metadata = {key: estate.manifest["metadata"][key] for key in ("name", "namespace", "uid")}
    status = {key: value for key, value in estate.status.items() if key not in _NOT_THE_PEERS}
    return Record(
        manifest={**estate.manifest, "metadata": metadata, "status": status},
        size=cluster.size,
        node_id_prefixes={name: min(found) for name, found in node_id_prefixes(estate).items()},
        sets={name: fit_to_create(found) for name, found in estate.sets.items()},
        budget=dig(estate.budget, "spec"),
    )


def _judged(move: Move, **facts: object) -> Move:
    return structs.replace(move, act=structs.replace(TakeOver(), **facts))


def _our_labels(cluster: Cluster) -> dict[str, str]:
    return {contract.CLUSTER: cluster.name, contract.GROUP: cluster.dialect.group}


def _is_labelled(found: Json) -> bool:
    return contract.CLUSTER in labels_of(found)


def _shut_budget(estate: Estate, cluster: Cluster) -> Iterator[Move]:
    """Stop evictions until the first plan. The selector stays, so no pod drops out meanwhile."""
    if (budget := estate.budget) and not _is_labelled(budget):
        move = metadata_patch("PodDisruptionBudget", budget, labels=_our_labels(cluster))
        spec = {"maxUnavailable": None, "minAvailable": EVERY_POD}
        yield structs.replace(move, body={**move.body, "spec": spec})


def _mark_pods(estate: Estate, situation: Situation) -> Iterator[Move]:
    cluster = situation.cluster
    for member in situation.members:
        if member.pod and member.target and not member.pod.metadata.labels.cluster:
            labels = {
                **_our_labels(cluster),
                **rack_labels(cluster.dialect, member.target.rack),
                contract.BUDGETED: "true",
            }
            notes = {contract.INHERITED: member.pod.metadata.annotations.inherited or None}
            yield metadata_patch("Pod", estate.pods[member.name], labels=labels, annotations=notes)


def _mark_claims(estate: Estate, situation: Situation) -> Iterator[Move]:
    """Label the claims. One whose pod was scaled away would bring deleted records back."""
    dialect, name = situation.cluster.dialect, situation.cluster.name
    for claim, rack, revision, ordinal in estate.placed_claims():
        if _is_labelled(claim):
            continue
        labels = _our_labels(situation.cluster)
        labels |= {dialect.rack_label: rack, dialect.revision_label: revision}
        pod = "-".join(filter(None, (name, rack, revision, str(ordinal))))
        stale = pod not in situation.wanted_pods
        notes = {ADOPTED: "true", contract.VOLUME_STATE: contract.STALE if stale else None}
        move = metadata_patch("PersistentVolumeClaim", claim, labels=labels, annotations=notes)
        yield _judged(move, outdates=name_of(claim) if stale else "")


def _mark_shared(estate: Estate, situation: Situation) -> Iterator[Move]:
    """Label the objects that we would build too, and no others: a plan would delete those."""
    cluster, pods = situation.cluster, sorted(situation.wanted_pods)
    for wanted in build_shared(cluster, pods=pods, operator_namespace=""):
        live = estate.shared.get(wanted["kind"], {}).get(wanted["metadata"]["name"])
        if live and not _is_labelled(live):
            yield metadata_patch(wanted["kind"], live, labels=_our_labels(cluster))


def _swap(estate: Estate, situation: Situation) -> Stage | None:
    """Replace the StatefulSets, whose selectors are immutable. One that is half done goes first."""
    cluster, sets = situation.cluster, estate.sets
    sizes = {rack.name: rack.size for rack in cluster.racks}
    built: dict[str, tuple[Object, Object]] = {
        objects.rack.name: build_rack(cluster, structs.replace(objects, replicas=size), None)
        for objects in rack_objects(situation, sizes, ())
        if (size := objects.rack.size)
    }
    for name, (config_map, ours) in built.items():
        if name not in sets:
            moves = (
                Move("apply", "ConfigMap", name_of(config_map), config_map),
                _judged(Move("apply", "StatefulSet", name, ours), swaps=name, replicas=sizes[name]),
            )
            return Stage(f"Creating our StatefulSet {name}, which adopts the pods.", moves)
    if leaving := [name for name, found in sets.items() if is_leaving(found)]:
        return Stage(f"Waiting for Kubernetes to release the pods of {min(leaving)}.")
    for name, theirs in sorted(estate.peers_sets.items()):
        move = Move("orphan", "StatefulSet", name, uid_of(theirs))
        words = f"Deleting the old StatefulSet {name}, without its pods."
        return Stage(words, (_judged(move, swaps=name, replicas=sizes.get(name, 0)),))
    return None
