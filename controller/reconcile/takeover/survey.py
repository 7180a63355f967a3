"""Live reads of what the caches lack: a peer's objects, which have none of our labels."""

import asyncio
from dataclasses import replace
from typing import Any

import msgspec

from controller.model.cluster import Json
from controller.reconcile.observe.caches import DECODERS
from controller.reconcile.observe.manifest import clusters_resource
from controller.resources.labels import selector_text
from controller.takeover.estate import Estate, Move, is_controlled_by, name_of, uid_of
from controller.takeover.peers import Peer
from controller.takeover.presence import webhooks_of
from controller.takeover.record import read_record, record_name
from informers import resource as kinds
from informers.client import ApiError, Client
from informers.resource import Resource

WEBHOOK_CONFIGURATIONS = tuple(
    Resource("admissionregistration.k8s.io", "v1", f"{kind.lower()}s", kind, namespaced=False)
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
)
_OF_RACKS = (kinds.PODS, kinds.CLAIMS, kinds.STATEFUL_SETS, kinds.CONFIG_MAPS)
_SHARED = tuple(resource for resource in DECODERS if resource not in _OF_RACKS)
_ALWAYS_SERVED = (kinds.SERVICES, kinds.BUDGETS)


async def documents(
    client: Client, resource: Resource, namespace: str = "", **selectors: Any
) -> list[Json]:
    """List whole objects, each with the kind that a listing leaves out."""
    listing = msgspec.json.decode(await client.list(resource, namespace, **selectors))
    head = {"apiVersion": resource.api_version, "kind": resource.kind}
    return [head | item for item in listing["items"]]


async def document(client: Client, resource: Resource, namespace: str, name: str) -> Json | None:
    try:
        return dict(msgspec.json.decode(await client.get(resource, namespace, name)))
    except ApiError as error:
        if error.status == 404:
            return None
        raise


async def glance(client: Client, peer: Peer, namespace: str, name: str) -> Estate:
    """Read just enough to tell whose a cluster is. Raises `UnreadableRecord`."""
    manifest = msgspec.json.decode(
        await client.get(clusters_resource(peer.dialect), namespace, name)
    )
    estate = Estate(peer, manifest, None)
    stored, sets = await asyncio.gather(
        document(client, kinds.CONFIG_MAPS, namespace, record_name(name)),
        _selected(client, estate, kinds.STATEFUL_SETS),
    )
    estate = replace(estate, sets=sets)
    # What has the record's name is of no account in a cluster that is ours without it.
    if stored is None or not (estate.peers_sets or is_controlled_by(stored, manifest)):
        return estate
    return replace(estate, record=read_record(stored, uid_of(manifest)), record_uid=uid_of(stored))


async def survey(client: Client, estate: Estate) -> Estate:
    """Add the rest of a cluster's objects. Pods come last, as they are the likeliest to change."""
    claims, *shared = await asyncio.gather(
        _selected(client, estate, kinds.CLAIMS),
        *(_controlled(client, estate, resource) for resource in _SHARED),
    )
    namespace = estate.manifest["metadata"]["namespace"]
    names = map(estate.config_map_name, estate.peers_sets)
    config_maps = [await document(client, kinds.CONFIG_MAPS, namespace, name) for name in names]
    return replace(
        estate,
        claims=claims,
        config_maps={name_of(found): found for found in config_maps if found},
        shared={resource.kind: found for resource, found in zip(_SHARED, shared, strict=True)},
        selected_pods=await _selected(client, estate, kinds.PODS),
    )


async def peers_webhooks(client: Client, peer: Peer) -> list[Json]:
    listings = [await documents(client, resource) for resource in WEBHOOK_CONFIGURATIONS]
    return webhooks_of(peer, (found for listing in listings for found in listing))


async def peers_leases(client: Client, peer: Peer) -> list[Json]:
    return await documents(client, kinds.LEASES, field_selector=f"metadata.name={peer.lease}")


def resource_of(estate: Estate, move: Move) -> Resource:
    served = (*DECODERS, clusters_resource(estate.peer.dialect))
    return next(resource for resource in served if resource.kind == move.kind)


async def make_move(client: Client, estate: Estate, move: Move) -> bytes:
    resource, namespace = resource_of(estate, move), estate.manifest["metadata"]["namespace"]
    match move.verb:
        case "apply":
            return await client.apply(resource, namespace, move.name, move.body)
        case "create":
            return await client.create(resource, namespace, move.body)
        case "delete" | "orphan":
            orphan = move.verb == "orphan"
            return await client.delete(resource, namespace, move.name, uid=move.body, orphan=orphan)
        case _:
            return await client.patch(
                resource,
                namespace,
                move.name,
                move.body,
                kind="json" if move.verb == "json-patch" else "merge",
                subresource=move.subresource,
            )


async def _selected(client: Client, estate: Estate, resource: Resource) -> dict[str, Json]:
    selector = selector_text(estate.peer.dialect.selector(estate.name))
    namespace = estate.manifest["metadata"]["namespace"]
    found = await documents(client, resource, namespace, label_selector=selector)
    return {name_of(each): each for each in found}


async def _controlled(client: Client, estate: Estate, resource: Resource) -> dict[str, Json]:
    """Find them by their owner, since a peer gives some of them no labels at all."""
    try:
        found = await documents(client, resource, estate.manifest["metadata"]["namespace"])
    except ApiError as error:
        if resource in _ALWAYS_SERVED or error.status not in (403, 404):
            raise
        return {}
    return {name_of(each): each for each in found if is_controlled_by(each, estate.manifest)}
