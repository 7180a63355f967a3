"""The ConfigMap `<cluster>-takeover`, which is written before a takeover changes anything.

It has none of our labels, so no plan sees it. It goes with the cluster, or at a rollback.
"""

from collections.abc import Mapping
from typing import Literal

import msgspec
from msgspec import Struct

from controller.api.parse import parse_cluster
from controller.api.size import dig
from controller.model.cluster import Cluster, Json
from controller.plan.state.inherited import with_prefixes
from controller.resources.labels import Object, owner_reference

KEY = "takeover.json"


class UnreadableRecord(Exception):
    """The ConfigMap has the record's name, and cannot serve as one. The message says why."""


class Record(Struct, frozen=True, kw_only=True, rename="camel"):
    format: Literal[1] = 1
    state: Literal["taking", "taken", "returning"] = "taking"
    manifest: Json  # the cluster with its status, as the peer left it
    size: int
    node_id_prefixes: Mapping[str, str]  # by StatefulSet, where the peer gave node ids
    sets: Mapping[str, Json]  # by name, fit to be created again
    budget: Json | None = None  # its spec

    def cluster(self) -> Cluster:
        """Return the cluster that the inherited pods are taken to match, whatever the spec is."""
        template = dig(self.manifest, "status", "templateSnapshot", "spec")
        parsed = parse_cluster(self.manifest, template=template, size=self.size, running=True)
        if parsed.cluster is None:
            raise UnreadableRecord(f"its manifest is refused: {parsed.errors[0]}")
        return with_prefixes(parsed.cluster, self.node_id_prefixes)


def record_name(cluster: str) -> str:
    return f"{cluster}-takeover"


def build_record(cluster: Cluster, record: Record) -> Object:
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "name": record_name(cluster.name),
            "namespace": cluster.namespace,
            "ownerReferences": [owner_reference(cluster)],
        },
        "data": {KEY: msgspec.json.encode(record, order="sorted").decode()},
    }


def read_record(config_map: Json, cluster_uid: str) -> Record:
    try:
        record = msgspec.json.decode(dig(config_map, "data", KEY) or "", type=Record)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UnreadableRecord(f"its key {KEY} is missing or damaged ({error})") from None
    if dig(record.manifest, "metadata", "uid") != cluster_uid:
        raise UnreadableRecord("it is of an earlier cluster of this name")
    return record


def fit_to_create(found: Json) -> Object:
    """Return an object without what the API server adds, so that it can be created again."""
    kept = ("name", "namespace", "labels", "annotations", "ownerReferences")
    metadata = {key: found["metadata"][key] for key in kept if key in found["metadata"]}
    return {key: value for key, value in found.items() if key != "status"} | {"metadata": metadata}
