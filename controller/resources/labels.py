"""The labels, owner and metadata that mark an object as one cluster's."""

from collections.abc import Mapping
from typing import Any

from controller.model.cluster import Cluster, Metadata, Rack
from controller.model.dialect import KIND, Dialect
from controller.resources.contract import CLUSTER, GROUP, TAKEN_OVER

Object = dict[str, Any]

_NO_METADATA = Metadata()


def cluster_selector(dialect: Dialect, name: str) -> dict[str, str]:
    """Selects one cluster's pods, and never those that a peer operator made under its name."""
    return {**dialect.selector(name), CLUSTER: name, GROUP: dialect.group}


def object_labels(dialect: Dialect, name: str) -> dict[str, str]:
    return {**dialect.other_labels, **cluster_selector(dialect, name)}


def rack_labels(dialect: Dialect, rack: Rack) -> dict[str, str]:
    """The revision is there even when empty, or a rack would select its next revision's pods."""
    return {dialect.rack_label: str(rack.id), dialect.revision_label: rack.revision}


def rack_annotations(rack: Rack) -> dict[str, str]:
    """Return what a rack's StatefulSet and ConfigMap must remember of a takeover, if anything."""
    return {TAKEN_OVER: rack.node_id_prefix} if rack.node_id_prefix else {}


def owner_reference(cluster: Cluster, *, controller: bool = True) -> Object:
    reference: Object = {
        "apiVersion": cluster.dialect.api_version,
        "kind": KIND,
        "name": cluster.name,
        "uid": cluster.uid,
    }
    if controller:
        reference["controller"] = True
    return reference


def owned_metadata(
    cluster: Cluster,
    name: str,
    *,
    labels: Mapping[str, str] | None = None,
    extra: Metadata = _NO_METADATA,
) -> Object:
    """Metadata for an object that the cluster controls. Our labels win over those in `extra`."""
    metadata: Object = {
        "name": name,
        "namespace": cluster.namespace,
        "labels": {
            **extra.labels,
            **object_labels(cluster.dialect, cluster.name),
            **(labels or {}),
        },
    }
    if extra.annotations:
        metadata["annotations"] = dict(extra.annotations)
    if cluster.uid:
        metadata["ownerReferences"] = [owner_reference(cluster)]
    return metadata


def selector_text(labels: Mapping[str, str]) -> str:
    """As a list request or the scale subresource spells it."""
    return ",".join(f"{key}={value}" for key, value in sorted(labels.items()))
