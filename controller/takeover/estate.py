"""A cluster's live objects as whole documents, whichever operator made them, and writes to them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct

from controller.api.size import dig
from controller.api.spelling import spelling_of
from controller.model.annotations import TAKE_OVER
from controller.model.cluster import Json
from controller.plan.state.members import split_pod_name
from controller.plan.steps import TakeOver
from controller.resources.claims import claim_name
from controller.resources.contract import FORMAT
from controller.takeover.peers import Peer
from controller.takeover.record import Record

Objects = Mapping[str, Json]  # by name


class Move(Struct, frozen=True):
    """One write. A deletion that is an `orphan` leaves the object's pods running."""

    verb: Literal["apply", "create", "patch", "json-patch", "delete", "orphan"]
    kind: str
    name: str
    body: Any = None  # for a deletion, the UID
    subresource: str = ""
    act: TakeOver = TakeOver()  # what the guard is to judge


class Stage(Struct, frozen=True):
    """The writes that can follow from one look at the cluster. With none, it is a wait."""

    words: str
    moves: tuple[Move, ...] = ()


@dataclass(frozen=True)
class Estate:
    peer: Peer
    manifest: Json
    record: Record | None
    record_uid: str = ""
    # These three are all that have the labels by which the peer selects a cluster's objects.
    sets: Objects = field(default_factory=dict)
    selected_pods: Objects = field(default_factory=dict)
    claims: Objects = field(default_factory=dict)
    config_maps: Objects = field(default_factory=dict)  # those of the peer's StatefulSets
    # By kind: the Services, the budget and the like that the cluster controls.
    shared: Mapping[str, Objects] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(self.manifest["metadata"]["name"])

    @property
    def status(self) -> Json:
        return self.manifest.get("status") or {}

    @property
    def finalizers(self) -> list[str]:
        return list(self.manifest["metadata"].get("finalizers", ()))

    @property
    def asked(self) -> bool:
        return bool(annotations_of(self.manifest).get(TAKE_OVER) == "true")

    @property
    def paused(self) -> bool:
        return dig(self.manifest, "spec", "paused") is True

    @cached_property
    def peers_sets(self) -> Objects:
        return {name: found for name, found in self.sets.items() if not is_of_our_make(found)}

    @property
    def state(self) -> Literal["theirs", "taking", "ours", "returning"]:
        """Say whose the cluster is. One that has no objects yet is ours to create."""
        if self.record is None and not self.sets:
            # The peer's pods may have outlived their StatefulSets, and rely on its status.
            return "theirs" if self.status.get("pods") and "progress" not in self.status else "ours"
        if self.record is None or self.record.state == "taken":
            return "theirs" if self.peers_sets else "ours"
        return self.record.state

    @cached_property
    def pods(self) -> Objects:
        """The servers' pods. Others may have the same labels."""
        sets = {*self.sets, *(self.record.sets if self.record else ())}
        return {
            name: pod
            for name, pod in self.selected_pods.items()
            if split_pod_name(name)[0] in sets and split_pod_name(name)[1] >= 0
        }

    @property
    def left_unfinished(self) -> bool:
        """Whether the peer stopped in mid work. A refusal of ours keeps the phase that says so."""
        phase, reason = self.status.get("phase"), self.status.get("reason")
        if reason is None:
            return phase in self.peer.unfinished_phases
        return (phase, reason) == ("InProgress", "TakeoverRefused")

    def config_map_name(self, set_name: str) -> str:
        return self.peer.dialect.config_map_name.format(set=set_name)

    @property
    def budget(self) -> Json | None:
        name = self.peer.dialect.budget_name.format(cluster=self.name)
        return self.shared.get("PodDisruptionBudget", {}).get(name)

    def entry_of(self, pod: str) -> Json:
        """Return a pod's entry of `status.pods`."""
        return dig(self.status, "pods", pod) or {}

    def claims_of(self, pod: str) -> Objects:
        """Return a pod's claims by volume, whether or not the pod exists now."""
        set_name, saved = split_pod_name(pod)[0], self.record.sets if self.record else {}
        found = self.sets.get(set_name) or saved.get(set_name)
        volumes = map(name_of, dig(found, "spec", "volumeClaimTemplates") or ())
        return {v: claim for v in volumes if (claim := self.claims.get(claim_name(v, pod)))}

    def volume_marks(self, pod: str) -> list[str]:
        """Return the `initializedVolumes` that keep an init container from emptying a volume."""
        form = spelling_of(self.peer.dialect).initialised_volume
        return [
            form.format(volume=volume, claim=uid_of(claim))
            for volume, claim in self.claims_of(pod).items()
        ]

    def placed_claims(self) -> Iterator[tuple[Json, str, str, int]]:
        """Yield each claim that is named after a pod, with that pod's rack, revision and ordinal.

        The pod, and even its rack, may be long gone.
        """
        pattern = re.compile(rf".+-{re.escape(self.name)}-(\d+)(?:-(.+))?-(\d+)")
        for name, claim in self.claims.items():
            if (found := pattern.fullmatch(name)) and not is_leaving(claim):
                yield claim, found[1], found[2] or "", int(found[3])


def name_of(found: Json) -> str:
    return str(found["metadata"]["name"])


def uid_of(found: Json) -> str:
    return str(found["metadata"]["uid"])


def labels_of(found: Json) -> Mapping[str, str]:
    return found["metadata"].get("labels") or {}


def annotations_of(found: Json) -> Mapping[str, str]:
    return found["metadata"].get("annotations") or {}


def is_leaving(found: Json) -> bool:
    return "deletionTimestamp" in found["metadata"]


def is_ready(pod: Json) -> bool:
    conditions = dig(pod, "status", "conditions") or ()
    ready = any((c["type"], c["status"]) == ("Ready", "True") for c in conditions)
    return ready and not is_leaving(pod)


def is_of_our_make(found: Json) -> bool:
    """Whether this operator made a StatefulSet, or the template of a pod."""
    return FORMAT in annotations_of(found)


def is_controlled_by(found: Json, owner: Json) -> bool:
    references = found["metadata"].get("ownerReferences", ())
    return any(each.get("controller") and each["uid"] == uid_of(owner) for each in references)


def metadata_patch(kind: str, found: Json, **metadata: object) -> Move:
    """Build a patch of an object's metadata, which fails on a namesake that has replaced it."""
    return Move("patch", kind, name_of(found), {"metadata": {"uid": uid_of(found), **metadata}})


def finalizers_patch(estate: Estate, finalizers: list[str]) -> Move:
    """Build the patch of the cluster's whole list, which fails if someone has changed it since."""
    version = estate.manifest["metadata"]["resourceVersion"]
    return metadata_patch(
        estate.manifest["kind"], estate.manifest, resourceVersion=version, finalizers=finalizers
    )
