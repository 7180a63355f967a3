import copy

from controller.model.dialect import ASDB
from controller.resources.scheduling import HOSTNAME, PREFERRED, REQUIRED, ZONE, placement
from tests.unit.resources.clusters import cluster

SSD = {"key": "disk", "operator": "In", "values": ["ssd"]}
ARM = {"key": "arch", "operator": "In", "values": ["arm64"]}
APART = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": "aerospike"}}}
NODE_PREFERENCE = {PREFERRED: [{"weight": 5, "preference": {"matchExpressions": [SSD]}}]}
SOFT_AFFINITY = {
    "nodeAffinity": NODE_PREFERENCE,
    "podAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": {"topologyKey": ZONE}}]},
    "podAntiAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": APART}]},
}


def spread(key, when, skew=1):
    return {"topologyKey": key, "whenUnsatisfiable": when, "maxSkew": skew}


SPREAD = (spread(ZONE, "DoNotSchedule", 2), spread(HOSTNAME, "ScheduleAnyway"))


def placed(**fields):
    built = cluster(**fields)
    return placement(built, built.racks[0])


def under(policy, constraints=SPREAD):
    pod = {"affinity": SOFT_AFFINITY, "topology_spread": constraints, "preference_policy": policy}
    before = copy.deepcopy(pod)
    result = placed(pod=pod)
    assert pod == before
    return result


def test_we_add_no_rule_of_our_own():
    assert placed() == {}


def test_rack_pins_and_blocked_nodes_hold_in_every_term():
    terms = [{"matchExpressions": [SSD]}, {"matchExpressions": [ARM]}]
    affinity = placed(
        pod={"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}},
        rack={"zone": "a"},
        blocked_nodes=("n2", "n1"),
    )["affinity"]
    ours = [
        {"key": ZONE, "operator": "In", "values": ["a"]},
        {"key": HOSTNAME, "operator": "NotIn", "values": ["n1", "n2"]},
    ]
    assert affinity["nodeAffinity"][REQUIRED]["nodeSelectorTerms"] == [
        {"matchExpressions": [SSD, *ours]},
        {"matchExpressions": [ARM, *ours]},
    ]


def test_rack_pins_need_no_affinity_of_the_users():
    rack = {"region": "r", "node_name": "n", "rack_label": "l"}
    affinity = placed(dialect=ASDB, rack=rack)["affinity"]
    (term,) = affinity["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    assert {rule["key"]: rule["values"] for rule in term["matchExpressions"]} == {
        "topology.kubernetes.io/region": ["r"],
        HOSTNAME: ["n"],
        "aerospike.com/rack-label": ["l"],
    }


def test_one_per_host_adds_to_the_users_rules_and_spans_racks():
    pod = {"one_per_host": True, "affinity": {"podAntiAffinity": {REQUIRED: [APART]}}}
    theirs, ours = placed(pod=pod)["affinity"]["podAntiAffinity"][REQUIRED]
    assert (theirs, ours["topologyKey"]) == (APART, HOSTNAME)
    assert ours["labelSelector"]["matchLabels"]["acko.io/cluster"] == "db"
    assert "acko.io/rack" not in ours["labelSelector"]["matchLabels"]


def test_respect_passes_preferences_on():
    assert under("Respect") == {"affinity": SOFT_AFFINITY, "topologySpreadConstraints": [*SPREAD]}


def test_ignore_keeps_only_hard_rules():
    assert under("Ignore") == {"topologySpreadConstraints": [SPREAD[0]]}


def test_require_hardens_all_but_weighted_node_affinity():
    assert under("Require") == {
        "affinity": {
            "nodeAffinity": NODE_PREFERENCE,
            "podAffinity": {REQUIRED: [{"topologyKey": ZONE}]},
            "podAntiAffinity": {REQUIRED: [APART]},
        },
        "topologySpreadConstraints": [SPREAD[0], spread(HOSTNAME, "DoNotSchedule")],
    }


def test_require_merges_two_spreads_over_one_key():
    twins = (spread(ZONE, "ScheduleAnyway", 1), spread(ZONE, "DoNotSchedule", 3))
    assert under("Require", twins)["topologySpreadConstraints"] == [spread(ZONE, "DoNotSchedule")]
