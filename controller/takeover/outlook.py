"""The cluster as the planner will see it once it is taken over, so that its rules can be asked."""

from collections.abc import Callable
from typing import TypeVar

import msgspec
from msgspec import structs

from controller.api.size import dig
from controller.model.cluster import Cluster, Json
from controller.observed.objects import Claim, decode_stateful_set
from controller.observed.pods import Inheritance, Pod
from controller.plan.ledger.entries import Ledger
from controller.plan.state.members import split_pod_name
from controller.plan.state.picture import Picture
from controller.plan.state.situation import Situation
from controller.plan.state.targets import Target
from controller.resources.contract import INHERITED
from controller.takeover.estate import Estate, Objects, annotations_of, is_of_our_make

_Slim = TypeVar("_Slim")


def picture_of(estate: Estate, cluster: Cluster, now: float) -> Picture:
    """Build the picture, with no replies. Each pod of the peer's has the note that it will get."""
    blank = Picture(cluster=cluster, ledger=first_ledger(cluster), now=now)
    targets, pods = Situation(blank).targets, {}
    for name, pod in estate.pods.items():
        target = targets.get(split_pod_name(name)[0])
        if target and not is_of_our_make(pod) and INHERITED not in annotations_of(pod):
            notes = {**annotations_of(pod), INHERITED: _note(estate, pod, target)}
            pod = {**pod, "metadata": {**pod["metadata"], "annotations": notes}}
        pods[name] = pod
    return structs.replace(
        blank,
        sets=_decoded(estate.sets, decode_stateful_set),
        pods=_decoded(pods, msgspec.json.Decoder(Pod).decode),
        claims=_decoded(estate.claims, msgspec.json.Decoder(Claim).decode),
    )


def first_ledger(cluster: Cluster) -> Ledger:
    """Return a ledger by which the operation in the spec, which the peer has run, is over."""
    return Ledger(finished_operations=(cluster.operation.id,) if cluster.operation else ())


def given_node_id(estate: Estate, pod: str) -> str:
    """Return the node id that the peer gave a pod, as the peer spells it, if it gave one."""
    path = estate.peer.node_id_field
    return str(dig(estate.entry_of(pod), *path) or "") if path else ""


def _note(estate: Estate, pod: Json, target: Target) -> str:
    name, peer, kept = pod["metadata"]["name"], estate.peer, {}
    node_id = given_node_id(estate, name)
    if peer.reads_status:
        section, key = peer.node_id_field
        kept = {field: estate.entry_of(name).get(field) for field in peer.kept_fields}
        # A name in `dirtyVolumes` is an order to wipe, and ours means no such thing.
        kept |= {"initializedVolumes": estate.volume_marks(name), "dirtyVolumes": []}
        kept |= {section: {key: node_id}} if node_id else {}
    inheritance = Inheritance(
        pod_hash=target.pod_hash,
        config_hash=target.config_hash,
        node_id=node_id.upper().lstrip("0"),
        restarts=msgspec.convert(pod, Pod).restarts,
        status=kept,
    )
    return msgspec.json.encode(inheritance, order="sorted").decode()


def _decoded(objects: Objects, decode: Callable[[bytes], _Slim]) -> dict[str, _Slim]:
    return {name: decode(msgspec.json.encode(found)) for name, found in objects.items()}
