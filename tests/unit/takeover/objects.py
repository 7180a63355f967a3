"""A peer's recorded objects in memory, on which the writes of a takeover can be played."""

import copy

from controller.api.parse import parse_cluster
from controller.model.dialect import ACKO, ASDB, KIND
from controller.plan.safety.guard import guard
from controller.plan.state.situation import Situation
from controller.plan.steps import Cleared
from controller.resources.contract import CLUSTER
from controller.takeover import handing_back, handing_over
from controller.takeover.estate import Estate, labels_of, name_of, uid_of
from controller.takeover.outlook import picture_of
from controller.takeover.peers import PEERS
from controller.takeover.record import read_record
from tests.sandbox.peer_clusters import recorded_objects
from tests.soak.api import merged

AKO_PEER, ACKO_PEER = PEERS[ASDB.group], PEERS[ACKO.group]
CLAIM = "PersistentVolumeClaim"


class Objects:
    def __init__(self, peer):
        self.peer = peer
        self.all = {(found["kind"], name_of(found)): found for found in recorded_objects(peer)}

    def of(self, kind):
        return {name: found for (of_kind, name), found in self.all.items() if of_kind == kind}

    def patch(self, kind, name, patch):
        self.all[kind, name] = merged(self.all[kind, name], patch, strategic=False)

    def copy_of(self, kind, name, new_name):
        metadata = {"name": new_name, "uid": f"uid of {new_name}"}
        self.all[kind, new_name] = merged(
            self.all[kind, name], {"metadata": metadata}, strategic=False
        )

    @property
    def cluster(self):
        parsed = parse_cluster(self.all[KIND, "db"])
        assert parsed.cluster, parsed.errors
        return parsed.cluster

    @property
    def estate(self):
        manifest, stored = self.all[KIND, "db"], self.all.get(("ConfigMap", "db-takeover"))
        return Estate(
            self.peer,
            manifest,
            stored and read_record(stored, uid_of(manifest)),
            uid_of(stored) if stored else "",
            sets=self.of("StatefulSet"),
            selected_pods=self.of("Pod"),
            claims=self.of(CLAIM),
            config_maps=self.of("ConfigMap"),
            shared={kind: self.of(kind) for kind in ("Service", "PodDisruptionBudget")},
        )

    @property
    def situation(self):
        estate = self.estate
        return Situation(
            picture_of(estate, estate.record.cluster() if estate.record else self.cluster, 0)
        )

    def write(self, move):
        key = move.kind, move.name
        if move.verb in ("delete", "orphan"):
            assert uid_of(self.all.pop(key)) == move.body
        elif move.verb == "patch":
            self.patch(*key, move.body)
        elif move.verb == "json-patch":
            self.all[key] = copy.deepcopy(self.all[key])
            for step in (step for step in move.body if step["op"] != "test"):
                _, *path, leaf = step["path"].split("/")
                (self.all[key][path[0]] if path else self.all[key])[leaf] = step["value"]
        else:
            self.all[key] = merged(move.body, {"metadata": {"uid": f"new {key}"}}, strategic=False)

    def take_over(self):
        """Make one write after another, each from a new look, and yield each when it is made."""
        while self.peer.finalizer in (estate := self.estate).finalizers or estate.state != "ours":
            if estate.state == "theirs":
                move = handing_over.first_stage(estate, self.cluster).moves[0]
            elif estate.state == "ours":
                move = handing_over.last_move(estate)
            else:
                moves = handing_over.next_stage(estate, self.situation).moves
                # A rack's ConfigMap is applied again with its StatefulSet.
                move = next((m for m in moves if (m.kind, m.name) not in self.all), moves[0])
                assert isinstance(guard(self.situation, move.act), Cleared)
            self.write(move)
            yield move

    def give_back(self):
        while (estate := self.estate).record:
            ours = {n: c for n, c in self.of("ConfigMap").items() if CLUSTER in labels_of(c)}
            for move in handing_back.next_stage(estate, estate.record, ours).moves:
                self.write(move)


def taken_over(peer):
    objects = Objects(peer)
    list(objects.take_over())
    return objects
