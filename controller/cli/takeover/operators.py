"""The two operators' own objects: their Deployments, their webhooks and the CRDs they share."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from controller.api.schema.crd import KEEP, build_crds
from controller.api.size import dig
from controller.cli.target import FIELD_MANAGER
from controller.model.cluster import Json
from controller.model.dialect import PLURAL
from controller.reconcile.takeover.survey import (
    WEBHOOK_CONFIGURATIONS,
    document,
    documents,
    peers_leases,
    peers_webhooks,
)
from controller.takeover.estate import annotations_of, labels_of, name_of, uid_of
from controller.takeover.peers import Peer
from controller.takeover.presence import is_renewed
from controller.takeover.record import fit_to_create
from informers.client import Client
from informers.resource import SERVICES, Resource

DEPLOYMENTS = Resource("apps", "v1", "deployments", "Deployment")
CRDS = Resource(
    "apiextensions.k8s.io",
    "v1",
    "customresourcedefinitions",
    "CustomResourceDefinition",
    namespaced=False,
)
OURS = "app.kubernetes.io/name=aerospike-operator"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# If we stayed the schema's owner, Helm's next change of it would fail as a conflict. So would it
# with no owner at all, since the API server then makes one up.
_OWNS_NO_SPEC = {
    "manager": FIELD_MANAGER,
    "operation": "Update",
    "apiVersion": CRDS.api_version,
    "fieldsType": "FieldsV1",
    "fieldsV1": {"f:metadata": {"f:labels": {f"f:{KEEP}": {}}}},
}
# Labels, annotations and owners by which a tool says that it puts an object back as it was.
_KEEPERS = {
    "ClusterServiceVersion": "OLM",
    "argocd.argoproj.io/instance": "Argo CD",
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "helm.toolkit.fluxcd.io/name": "Flux",
    "meta.helm.sh/release-name": "Helm",
}


@dataclass(frozen=True, slots=True)
class OldOperator:
    deployments: list[Json]
    webhooks: list[Json]
    renews_lease: bool
    crds: list[Json]  # those that are still its own

    @property
    def runs(self) -> bool:
        counts = (dig(d, part, "replicas") for d in self.deployments for part in ("spec", "status"))
        return self.renews_lease or any(counts)


async def find_old_operator(client: Client, peer: Peer) -> OldOperator:
    """Find it by its Lease's holder and by its webhooks' Service, whatever it has been named."""
    webhooks, leases = await peers_webhooks(client, peer), await peers_leases(client, peer)
    found: dict[str, Json] = {}
    for lease in leases:
        holder = dig(lease, "spec", "holderIdentity") or ""
        beside = await documents(client, DEPLOYMENTS, lease["metadata"]["namespace"])
        # A holder is `<Deployment>-<ReplicaSet's hash>-<pod's suffix>_<UUID>`.
        named = holder.partition("_")[0].rsplit("-", 2)[0]
        found |= {uid_of(each): each for each in beside if name_of(each) == named}
    called = (dig(hook, "clientConfig", "service") for w in webhooks for hook in w["webhooks"])
    for namespace, name in {(each["namespace"], each["name"]) for each in called if each}:
        selector = dig(await document(client, SERVICES, namespace, name), "spec", "selector")
        for each in await documents(client, DEPLOYMENTS, namespace) if selector else ():
            if selector.items() <= labels_of(each["spec"]["template"]).items():
                found[uid_of(each)] = each
    crds = [await document(client, CRDS, "", name_of(crd)) for crd in our_crds(peer)]
    return OldOperator(
        deployments=list(found.values()),
        webhooks=webhooks,
        renews_lease=any(is_renewed(lease, time.time()) for lease in leases),
        crds=[crd for crd in crds if crd and not _is_our_crd(crd)],
    )


def our_crds(peer: Peer) -> list[Json]:
    return list(build_crds([peer.dialect.group]))


def keepers_of(objects: Iterable[Json]) -> set[str]:
    """Name the tools that manage any of these objects."""
    return {_KEEPERS[mark] for found in objects for mark in _marks(found) if mark in _KEEPERS}


async def scale(client: Client, key: str, replicas: int) -> None:
    namespace, _, name = key.partition("/")
    await client.patch(DEPLOYMENTS, namespace, name, {"spec": {"replicas": replicas}})


async def install_crd(client: Client, wanted: Json, *, keeping_metadata: bool) -> None:
    """Create a CRD, or replace it in place. Deleting one would delete every cluster."""
    name = name_of(wanted)
    if live := await document(client, CRDS, "", name):
        kept = live if keeping_metadata else {"metadata": {}}
        annotations = {k: v for k, v in annotations_of(kept).items() if k != _LAST_APPLIED}
        metadata = {
            **live["metadata"],
            "labels": {**labels_of(kept), **labels_of(wanted)},
            "annotations": {**annotations, **annotations_of(wanted)},
        }
        await client.replace(CRDS, "", name, {**wanted, "metadata": metadata})
    else:
        await client.create(CRDS, "", wanted)
    await client.patch(CRDS, "", name, {"metadata": {"managedFields": [_OWNS_NO_SPEC]}})


def _webhook_resource(configuration: Json) -> Resource:
    return next(each for each in WEBHOOK_CONFIGURATIONS if each.kind == configuration["kind"])


def saved_webhooks(configurations: Iterable[Json]) -> dict[str, Json]:
    return {f"{each['kind']}/{name_of(each)}": fit_to_create(each) for each in configurations}


async def restore_webhooks(client: Client, saved: Mapping[str, Json]) -> None:
    for wanted in saved.values():
        if await document(client, _webhook_resource(wanted), "", name_of(wanted)) is None:
            await client.create(_webhook_resource(wanted), "", wanted)


async def delete_webhooks(client: Client, configurations: Iterable[Json]) -> None:
    for found in configurations:
        await client.delete(_webhook_resource(found), "", name_of(found), uid=uid_of(found))


def _marks(found: Json) -> Iterator[str]:
    yield from (*labels_of(found), *annotations_of(found))
    yield from (owner["kind"] for owner in found["metadata"].get("ownerReferences", ()))


def _is_our_crd(crd: Json) -> bool:
    if crd["spec"]["names"]["plural"] != PLURAL:
        return KEEP in labels_of(crd)
    path = ("schema", "openAPIV3Schema", "properties", "status", "properties", "progress")
    return any(dig(version, *path) for version in crd["spec"]["versions"])
