"""A cluster of many racks repeats no work, and does what remains off the event loop."""

import asyncio
import copy
import json
import threading
from unittest import mock

import msgspec
import pytest

from controller.api.parse import parse_cluster
from controller.database.config import normalise
from controller.plan.planner import assess, plan_for
from controller.plan.state.picture import Picture
from controller.plan.state.situation import Situation
from controller.reconcile import one_pass
from controller.reconcile.act import converge
from controller.reconcile.observe import offload
from controller.reconcile.observe.caches import DECODERS, Caches, Snapshot
from controller.reconcile.observe.manifest import decode_manifest
from controller.reconcile.observe.memory import Memory
from controller.reconcile.status import report
from informers.resource import CONFIG_MAPS
from metrics.clusters import ClusterName, ClusterSeries
from tests.unit.api.builders import ENTERPRISE, config, manifest, namespace, racks


def with_racks(count, **spec):
    """Each rack has a config of its own, which differs in one setting."""
    own = [
        {"id": n, "aerospikeConfig": {"service": {"proto-fd-max": 15000 + n}}}
        for n in range(1, count + 1)
    ]
    pods = {"podManagementPolicy": "Parallel"}
    document = manifest(size=count, image=ENTERPRISE, rackConfig=racks(*own), podSpec=pods, **spec)
    document["metadata"]["uid"] = "u"
    return document


def test_what_racks_share_is_checked_once():
    shared = config(namespace() | {"sets": [{"name": "shared"}]})
    with mock.patch.object(normalise, "_name", wraps=normalise._name) as name:
        cluster = parse_cluster(with_racks(8, aerospikeConfig=shared)).cluster
    assert [call.args[0] for call in name.call_args_list].count("shared") == 1
    for rack in cluster.racks:
        assert rack.config["service"]["proto-fd-max"] == 15000 + rack.id
        assert rack.config["namespaces"][0]["sets"] == [{"name": "shared"}]


def test_a_change_in_one_rack_renders_no_other():
    situation, delayed = assess(Picture(cluster=parse_cluster(with_racks(4)).cluster))
    plan, memory = plan_for(situation, delayed), Memory("u", None)
    owned = Snapshot({resource: {} for resource in DECODERS}, frozenset(DECODERS))

    def converged():
        before = copy.copy(memory)
        found = converge.pending_writes(owned, memory, Situation(situation.picture), plan, "")
        assert memory == before  # its thread may outlive the pass
        found.remember(memory)
        writes = [write for write in found.writes if write.resource.kind != "PodDisruptionBudget"]
        for write in writes:
            stored = DECODERS[write.resource](msgspec.json.encode(write.wanted))
            owned.objects[write.resource][write.name] = stored
        return [write.name for write in writes]

    assert "db-4" in converged()
    assert converged() == []
    del owned.objects[CONFIG_MAPS]["db-2-config"]
    with mock.patch.object(converge, "build_rack", wraps=converge.build_rack) as build:
        assert converged() == ["db-2-config"]
    assert [call.args[1].rack.id for call in build.call_args_list] == [2]


STAGES = [
    (one_pass, "accept_manifest"),
    (one_pass, "assess"),
    (one_pass, "plan_for"),
    (one_pass, "pending_writes"),
    (report, "full_status"),
]


class Enough(Exception):
    pass


@pytest.mark.parametrize(("count", "on_the_loop"), [(3, True), (128, False)])
async def test_where_each_stage_of_a_pass_runs(monkeypatch, count, on_the_loop):
    found = {}

    def noting(name, stage):
        def noted(*arguments):
            found[name] = threading.current_thread() is threading.main_thread()
            return stage(*arguments)

        return noted

    for module, name in STAGES:
        monkeypatch.setattr(module, name, noting(name, getattr(module, name)))
    client = mock.AsyncMock(**{"list.return_value": b'{"items":[]}', "patch.side_effect": Enough})
    caches = Caches(client, [], [], "")
    operator = one_pass.OperatorContext(client, caches, None, Picture(cluster=None).policy, 60, "")
    stored = decode_manifest(json.dumps(with_racks(count)).encode())
    memory = Memory("u", mock.Mock(replies={}, current=True))
    name = ClusterName("acko.io", "default", "db")
    with pytest.raises(Enough):  # at the status write
        await one_pass.Pass(operator, name, stored, memory, ClusterSeries(), mock.Mock()).run()
    assert found == {name: on_the_loop for _, name in STAGES}


async def test_an_ordinary_cluster_does_not_wait_for_giants():
    def weight(document, pods):
        stored = decode_manifest(json.dumps(document).encode())
        return offload.weight_of(stored, None, sets=0, pods=pods)

    ordinary = with_racks(3) | {"status": {"phaseReason": "x" * 60_000}}  # 24 pods fill as much
    released = threading.Event()
    giant = weight(with_racks(128), 128)
    giants = [asyncio.create_task(offload.compute(giant, released.wait)) for _ in range(4)]
    await asyncio.sleep(0)
    try:
        assert await asyncio.wait_for(offload.compute(weight(ordinary, 24), str, "done"), 5)
    finally:
        released.set()
        await asyncio.gather(*giants)
