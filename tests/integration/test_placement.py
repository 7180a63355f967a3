"""Soft scheduling rules, as the real scheduler sees them."""

import json

import pytest

from controller.model.dialect import ACKO, TEMPLATE_KIND
from controller.resources.scheduling import HOSTNAME, PREFERRED, ZONE
from tests.sandbox.autoscaling import (
    hosts,
    parallel_manifest,
    wait_condition,
    wait_event,
)

POOL = {"pool": "databases"}


def own_pods(name):
    return {"matchLabels": {"app.kubernetes.io/instance": name}}


def prefer_pods(kind, name, key=HOSTNAME):
    term = {"topologyKey": key, "labelSelector": own_pods(name)}
    return {kind: {PREFERRED: [{"weight": 100, "podAffinityTerm": term}]}}


def prefer_nodes(key, *values):
    """The first value is the first choice."""
    choices = [
        {"weight": 100 - rank, "preference": {"matchExpressions": [is_in(key, value)]}}
        for rank, value in enumerate(values)
    ]
    return {"nodeAffinity": {PREFERRED: choices}}


def is_in(key, value):
    return {"key": key, "operator": "In", "values": [value]}


def soft_spread(name, key):
    rule = {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "ScheduleAnyway"}
    return [rule | {"labelSelector": own_pods(name)}]


def on_pool(name, size=2, pod=None, **spec):
    return parallel_manifest(size, {"nodeSelector": POOL, **(pod or {})}, name=name, **spec)


def soft_rules(cluster):
    specs = json.dumps([pod["spec"] for pod in cluster.pods()])
    return {word for word in (PREFERRED, "ScheduleAnyway") if word in specs}


def warnings(cluster):
    return [e["message"] for e in cluster.events() if e["reason"] == "ValidationWarning"]


def shortfall(cluster, reason):
    __tracebackhide__ = True
    cluster.wait_completed()
    return wait_condition(cluster, "PlacementSatisfied", False, reason)["message"]


def test_the_preference_policy_decides_what_two_pods_do_with_one_node(clusters, nodes):
    only = nodes.add(labels=POOL)

    def create(name, **policy):
        affinity = prefer_pods("podAntiAffinity", name) | prefer_nodes("disk", "nvme", "ssd")
        pod = {"affinity": affinity, "topologySpreadConstraints": soft_spread(name, HOSTNAME)}
        return clusters.create(on_pool(name, pod=pod | policy))

    respected = create("respected")
    ignored = create("ignored", preferencePolicy="Ignore")
    required = create("required", preferencePolicy="Require")

    message = shortfall(respected, "PreferenceUnmet")
    assert f"respected-0-0, respected-0-1 share {HOSTNAME}={only}" in message
    assert "does not match its preferred node affinity" in message
    assert soft_rules(respected) == {PREFERRED, "ScheduleAnyway"}
    warning = wait_event(respected, "ValidationWarning", "soft rule over hostnames")["message"]
    assert "Karpenter" in warning
    assert "Cluster Autoscaler" in warning

    ignored.wait_completed()
    assert soft_rules(ignored) == set()
    assert ignored.condition("PlacementSatisfied")["status"] == "True"
    assert not any("soft rule" in warning for warning in warnings(ignored))

    wait_condition(required, "WaitingForCapacity", True)
    required.wait_until(lambda: sorted(hosts(required).values()) == ["", only])
    fallback = nodes.add(labels=POOL | {"disk": "ssd"})
    required.wait_completed()
    assert set(hosts(required).values()) == {only, fallback}
    assert soft_rules(required) == {PREFERRED}  # the node affinity, which no node meets in full


def test_the_policy_covers_racks_and_templates_and_the_operator_adds_no_soft_rule(
    sandbox, clusters, namespace, nodes
):
    nodes.add(labels=POOL)
    scheduling = {"podAntiAffinityLevel": "preferred"}
    head = {"apiVersion": ACKO.api_version, "kind": TEMPLATE_KIND, "metadata": {"name": namespace}}
    sandbox.api.create(head | {"spec": {"scheduling": scheduling}})
    rack = {"id": 1, "podSpec": {"affinity": prefer_pods("podAntiAffinity", "racked")}}
    plain = clusters.create(parallel_manifest(1, name="plain"))
    racked = clusters.create(
        on_pool("racked", 1, {"preferencePolicy": "Ignore"}, rackConfig={"racks": [rack]})
    )
    templated = clusters.create(
        on_pool("templated", 2, {"preferencePolicy": "Require"}, templateRef={"name": namespace})
    )
    assert "anti-affinity" in wait_condition(templated, "WaitingForCapacity", True)["message"]
    sandbox.api.delete(TEMPLATE_KIND, namespace)
    for cluster in (plain, racked, templated):
        cluster.wait_until(cluster.pods)
        assert soft_rules(cluster) == set()


def test_a_selector_that_misses_the_clusters_own_pods_is_warned_about(clusters):
    pod = {"affinity": prefer_pods("podAntiAffinity", "another", ZONE)}
    cluster = clusters.create(parallel_manifest(1, pod))
    warning = wait_event(cluster, "ValidationWarning", "matches none of this cluster's pods")
    assert "app.kubernetes.io/instance: db" in warning["message"]


@pytest.mark.slow
def test_a_condition_says_where_placement_fell_short(clusters, nodes):
    host = nodes.add(labels=POOL, zone="zone-a")
    full = nodes.add(labels=POOL, zone="zone-b")
    nodes.cordon(full)
    two_racks = {"racks": [{"id": 1}, {"id": 2}]}
    pinned = {"racks": [{"id": 1, "zone": "zone-a"}, {"id": 2, "zone": "zone-b"}]}
    tolerant = {"tolerations": [{"key": "reserved", "operator": "Exists"}]}
    racked = clusters.create(on_pool("racked", rackConfig=two_racks))
    spread = clusters.create(
        on_pool("spread", pod={"topologySpreadConstraints": soft_spread("spread", ZONE)})
    )
    together = {"affinity": prefer_pods("podAffinity", "apart", ZONE)}
    apart = clusters.create(parallel_manifest(2, together, name="apart", rackConfig=pinned))
    guest = clusters.create(on_pool("guest", 1))
    invited = clusters.create(on_pool("invited", 1, tolerant))

    assert f"Racks 1 and 2 share the host {host}" in shortfall(racked, "RacksShareHost")
    assert f"spread over {ZONE} less evenly" in shortfall(spread, "PreferenceUnmet")
    assert "preferred affinity" in shortfall(apart, "PreferenceUnmet")

    for cluster in (guest, invited):
        cluster.wait_completed()
        assert cluster.condition("PlacementSatisfied")["status"] == "True"
    nodes.taint(host, "reserved", "PreferNoSchedule")
    assert f"guest-0-0 is on {host}" in shortfall(guest, "PreferNoScheduleNode")
    assert invited.condition("PlacementSatisfied")["status"] == "True"
    nodes.untaint(host, "reserved")
    wait_condition(guest, "PlacementSatisfied", True)
