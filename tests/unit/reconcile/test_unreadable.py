"""An owned object that cannot be decoded never counts as absent."""

import asyncio
import json

import pytest

from controller.reconcile.observe.caches import DECODERS, SERVICE_MONITORS, Caches
from controller.reconcile.observe.unreadable import UnreadableError
from controller.resources.contract import CLUSTER, GROUP
from informers.resource import NODES, PODS
from metrics.clusters import ClusterName

DB, OTHER = (ClusterName("acko.io", "ns", name) for name in ("db", "other"))
LABELS = {GROUP: DB.group, CLUSTER: DB.name}
METADATA = {"name": "x", "namespace": "ns", "uid": "u", "resourceVersion": "5", "labels": LABELS}
ODD = {"metadata": METADATA, "status": []}


class OneObject:
    def __init__(self, resource):
        self._resource = resource

    async def list(self, resource, *_, **__):
        items = [ODD] if resource is self._resource else []
        return json.dumps({"metadata": {"resourceVersion": "1"}, "items": items}).encode()

    async def watch(self, *_, **__):
        yield []
        await asyncio.Event().wait()


async def caches_with(resource):
    caches = Caches(OneObject(resource), [], [], "")
    running = asyncio.create_task(caches.run())
    await caches.wait_synced()
    running.cancel()
    await asyncio.wait([running])
    return caches


NEEDED = [r for r in DECODERS if r.group not in ("monitoring.coreos.com", "cilium.io")]


@pytest.mark.parametrize("resource", NEEDED, ids=lambda resource: resource.kind)
async def test_a_listed_one_stops_its_own_cluster_only(resource):
    caches = await caches_with(resource)
    assert f"the {resource.kind} x cannot be read" in caches.unreadable(DB).wait().message
    with pytest.raises(UnreadableError, match=r"\$\.status"):
        caches.of(resource, DB)
    assert (caches.unreadable(OTHER), caches.of(resource, OTHER)) == (None, {})


async def test_the_reply_to_our_own_write_counts_at_once():
    caches = await caches_with(None)
    with pytest.raises(UnreadableError):
        caches.keep(PODS, json.dumps(ODD).encode())
    assert caches.unreadable(DB)


async def test_an_optional_one_stops_nothing():
    caches = await caches_with(SERVICE_MONITORS)
    assert (caches.unreadable(DB), caches.of(SERVICE_MONITORS, DB)) == (None, {})


async def test_a_node_still_exists():
    assert (await caches_with(NODES)).nodes["x"].metadata.labels == LABELS
