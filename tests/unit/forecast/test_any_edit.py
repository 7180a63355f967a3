"""Whatever the two manifests, the planner comes to an end, and at the right place."""

from collections import Counter
from unittest import mock

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from controller.api.parse import parse_cluster
from controller.forecast import rollout
from controller.forecast.edit import forecast_edit
from controller.model.dialect import ACKO, ASDB
from tests.unit.api.builders import (
    COMMUNITY,
    ENTERPRISE,
    claim,
    config,
    manifest,
    namespace,
    racks,
    volumes,
)

FIXED = {
    "dialect": [ACKO, ASDB],
    "image": [COMMUNITY, ENTERPRISE],
    "engine": ["memory", "file", "device"],
    "consistent": [False, True],
}
EDITABLE = {
    "size": [3, 1, 2, 4, 6, 8],
    "patch": ["1", "2"],
    "factor": [2, 1, 3],
    "gibibytes": [10, 20],
    "descriptors": [2000, 3000],
    "dynamic": [False, True],
    "rack_ids": [(1,), (2,), (1, 2), (2, 1), (1, 2, 3)],
    "revision": ["", "v2"],
    "batch": [1, 3],
    "cascade": [False, True],
    "rotate": [False, True],
    "second": [False, True],
    "operation": [None, "PodRestart", "WarmRestart"],
    "gate": [False, True],
}


def choices(table):
    return {name: st.sampled_from(values) for name, values in table.items()}


def build(c):
    size = c["gibibytes"]
    engine = {
        "memory": {},
        "file": {"files": ["/opt/aerospike/test.dat"], "filesize": size * 2**29},
        "device": {"devices": ["/dev/ns"]},
    }[c["engine"]]
    first = namespace(factor=c["factor"], **engine)
    enterprise = c["image"] == ENTERPRISE
    if c["consistent"] and enterprise and engine:
        first["strong-consistency"] = True
    policy = {"cascadeDelete": c["cascade"]}
    claims = [claim(size=f"{size}Gi", storageClass="local", volume=policy)]
    if c["engine"] == "device":
        claims.append(claim("ns", "/dev/ns", f"{size}Gi", volumeMode="Block", volume=policy))
    document = manifest(
        c["dialect"],
        size=c["size"],
        image=c["image"][:-1] + c["patch"],
        aerospikeConfig=config(
            first, *[namespace("b")] * c["second"], service={"proto-fd-max": c["descriptors"]}
        ),
        enableDynamicConfigUpdate=c["dynamic"],
        storage=volumes(
            *claims, localStorageClasses=["local"], deleteLocalStorageOnRestart=c["rotate"]
        ),
        rackConfig=racks(
            *({"id": rack, "revision": c["revision"]} for rack in c["rack_ids"]),
            rollingUpdateBatchSize=c["batch"],
            namespaces=["test"] * enterprise,
        ),
        operations=c["operation"] and [{"id": c["operation"], "kind": c["operation"]}],
        podSpec={"readinessGateEnabled": c["gate"]} if c["dialect"] is ACKO else None,
    )
    return parse_cluster(document).cluster


def pods_of(cluster):
    return {f"{rack.name}-{ordinal}" for rack in cluster.racks for ordinal in range(rack.size)}


def check(old, new):
    forecast = forecast_edit(old, new)
    assert forecast.verdict != "stalls", forecast.messages
    pods, restarts = pods_of(old), Counter()
    for change in forecast.changes:
        if change.action == "add":
            assert pods.isdisjoint(change.targets)
            pods.update(change.targets)
        elif change.action == "remove":
            pods.difference_update(change.targets)
        elif change.action in ("restart", "warm-restart"):
            restarts.update(change.targets)
        assert 0 < len(pods) <= new.edition.max_nodes
    assert restarts.keys() <= pods_of(old) & pods_of(new), "a restart that could be spared"
    assert max(restarts.values(), default=0) <= 1, "a pod restarts twice"
    if forecast.verdict == "completes":
        assert pods == pods_of(new)
    return forecast


@settings(deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    st.fixed_dictionaries(choices(FIXED | EDITABLE)),
    st.fixed_dictionaries({}, optional=choices(EDITABLE)),
)
def test_any_edit_ends_with_the_wanted_pods_and_no_needless_restart(before, edit):
    old, new = build(before), build(before | edit)
    assume(old and new)
    check(old, new)


IN_ONE_RACK = {
    "an image": ({}, {"patch": "2"}),
    "a cut batch": ({"batch": 3, "engine": "file"}, {"descriptors": 3000}),
    "larger devices": ({"engine": "device"}, {"gibibytes": 20, "patch": "2"}),
    "replaced claims": ({"engine": "file", "rotate": True}, {"patch": "2"}),
    "a namespace": ({"engine": "file"}, {"second": True}),
    "a live change": ({"dynamic": True}, {"descriptors": 3000}),
    "that and a restart": ({"dynamic": True}, {"descriptors": 3000, "operation": "PodRestart"}),
    "warm batches": ({"batch": 3, "factor": 3}, {"operation": "WarmRestart"}),
}


@pytest.mark.parametrize("image", [COMMUNITY, ENTERPRISE])
@pytest.mark.parametrize(("start", "edit"), IN_ONE_RACK.values(), ids=IN_ONE_RACK.keys())
def test_skipping_the_middle_of_a_rack_changes_no_forecast(start, edit, image):
    before = {name: values[0] for name, values in (FIXED | EDITABLE).items()}
    before |= {"size": 8, "image": image, **start}
    larger = {"size": 16} if before["image"] == ENTERPRISE and before["batch"] > 1 else {}
    old, new = build(before | larger), build(before | edit | larger)
    with mock.patch.object(rollout, "foreseen", return_value=()):
        in_full = forecast_edit(old, new)
    assert forecast_edit(old, new) == in_full


def test_a_larger_rack_takes_no_more_plans():
    def plans(size):
        first = {name: values[0] for name, values in (FIXED | EDITABLE).items()}
        before = first | {"image": ENTERPRISE, "engine": "file", "size": size}
        with mock.patch.object(rollout, "plan", wraps=rollout.plan) as plan:
            forecast = check(build(before), build(before | {"patch": "2"}))
        assert sum(change.action == "restart" for change in forecast.changes) == size
        return plan.call_count

    assert plans(20) == plans(6)
