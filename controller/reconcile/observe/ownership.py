"""Whether a name is ours to use. Objects that we do not own are never touched."""

import msgspec
from msgspec import Raw, Struct

from controller.model.cluster import Cluster
from controller.model.dialect import DIALECTS
from controller.observed.objects import Meta, decode_stateful_set
from controller.plan.steps import Wait
from controller.reconcile.observe.caches import Caches
from controller.reconcile.observe.manifest import Manifest
from controller.resources.contract import CLUSTER, FORMAT, GROUP
from controller.resources.labels import object_labels, selector_text
from informers.client import ApiError, Client
from informers.resource import STATEFUL_SETS
from metrics.clusters import ClusterName


class _Items(Struct):
    items: list[Raw]


def items_of(listing: bytes) -> list[bytes]:
    return [bytes(item) for item in msgspec.json.decode(listing, type=_Items).items]


def is_ours(metadata: Meta, cluster: Cluster) -> bool:
    """One with our labels and no controller was orphaned by `--cascade=orphan`, and is adopted."""
    if controller := metadata.controller:
        return controller.uid == cluster.uid
    labels = metadata.labels
    return (labels.get(GROUP), labels.get(CLUSTER)) == (cluster.dialect.group, cluster.name)


def is_meant_for(claim: Meta, cluster: Cluster) -> bool:
    """Whether a claim that has the name of one of the cluster's has labels that say so too.

    A name proves nothing: `data-prod-db-0-0` suits both `prod-db` and `db`, and any StatefulSet
    may have made it. Ours, and the user's for us, have our label. A peer's have its selector.
    """
    if CLUSTER in claim.labels:
        return claim.labels[CLUSTER] == cluster.name
    selectors = (dialect.selector(cluster.name) for dialect in DIALECTS.values())
    return any(selector.items() <= claim.labels.items() for selector in selectors)


def name_conflict(kind: str, name: str, remedy: str) -> ApiError:
    """The error for a name that is taken. Status shows it as it does a refused write."""
    message = f"the {kind} {name} exists and is not this cluster's, so it is left alone. {remedy}"
    return ApiError(422, "NameConflict", message)


def namesake_wait(caches: Caches, name: ClusterName, manifest: Manifest) -> Wait | None:
    """Both API groups would give their pods the same names. The older cluster keeps them."""
    for group in caches.clusters:
        other = caches.manifest(name._replace(group=group))
        if group == name.group or other is None:
            continue
        rival = name._replace(group=group)
        if _seniority(caches, rival, other) < _seniority(caches, name, manifest):
            return Wait(
                reason="NameConflict",
                message=f"An AerospikeCluster named {name.name} already exists in this namespace, "
                f"in the API group {group}. Delete this one, and give it another name.",
                phase="Error",
                poll=60,
                held=True,
            )
    return None


async def peer_wait(client: Client, caches: Caches, cluster: Cluster) -> Wait | None:
    """Before the first write: the caches hold only objects with our label, so look for others."""
    selector = selector_text(cluster.dialect.selector(cluster.name))
    listing = await client.list(STATEFUL_SETS, cluster.namespace, label_selector=selector)
    for live in map(decode_stateful_set, items_of(listing)):
        meta = live.metadata
        if FORMAT not in meta.annotations:
            return Wait(
                reason="ManagedByAnotherOperator",
                message=f"The StatefulSet {meta.name} was made by another operator, so this one "
                "leaves the cluster and its volumes exactly as they are. Keep running that "
                "operator for it, or move over with `kubectl aerospike takeover`.",
                phase="Error",
                poll=60,
                held=True,
            )
        if is_ours(meta, cluster):
            # Ours after all, and unseen: it lost its labels, or the cache lags.
            patch = {"metadata": {"labels": object_labels(cluster.dialect, cluster.name)}}
            caches.keep(
                STATEFUL_SETS, await client.patch(STATEFUL_SETS, meta.namespace, meta.name, patch)
            )
            return Wait(reason="Observing", message="Catching up with the cluster.", poll=0)
    return None


def _seniority(caches: Caches, name: ClusterName, manifest: Manifest) -> tuple[bool, str, str]:
    """The lower goes first."""
    return not caches.of(STATEFUL_SETS, name), str(manifest.metadata.creation_timestamp), name.group
