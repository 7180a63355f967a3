import pytest

from controller.model.cluster import (
    AlertRules,
    Amount,
    LoadBalancer,
    Metadata,
    Monitoring,
    Network,
    ServiceMonitor,
)
from controller.model.dialect import ASDB
from controller.resources.budget import build_budget
from controller.resources.contract import BUDGETED, CLUSTER
from controller.resources.render import render_cluster
from controller.resources.shared import build_shared
from tests.unit.resources.clusters import cluster, config, namespace, stateful_set

WITH_ADMIN = config(admin={"port": 3008})
MONITORING = Monitoring(
    image="exporter:1",
    service_monitor=ServiceMonitor(labels={"release": "main"}),
    alert_rules=AlertRules(),
)


def shared(operator_namespace="operators", **fields):
    objects = build_shared(
        cluster(**fields), pods=["db-1-0", "db-1-1"], operator_namespace=operator_namespace
    )
    return {item["metadata"]["name"]: item for item in objects}


def ports(service):
    return {port["name"]: port["port"] for port in service["spec"]["ports"]}


def selects(selector, item):
    return selector.items() <= item["metadata"]["labels"].items()


def test_every_object_has_the_name_that_scripts_know():
    network = Network(
        pod_service_type="ClusterIP",
        load_balancer=LoadBalancer(port=3000, target_port=3000),
        policy="kubernetes",
    )
    assert list(shared()) == ["db"]
    assert list(shared(network=network, monitoring=MONITORING)) == [
        "db",
        "db-1-0-pod",
        "db-1-1-pod",
        "db-lb",
        "db-metrics",
        "db-monitor",
        "db-alerts",
        "db-netpol",
    ]


MESH = {"fabric": 3001, "heartbeat": 3002}
HEADLESS = {
    "acko.io": ({}, {"service": 3000, **MESH, "info": 3003}),
    "info is the admin port": ({"settings": WITH_ADMIN}, {"service": 3000, **MESH, "info": 3008}),
    "3003 is taken": ({"settings": config(listener={"port": 3003})}, {"service": 3003, **MESH}),
    "asdb": ({"dialect": ASDB, "settings": WITH_ADMIN}, {"service": 3000, "admin": 3008}),
}


@pytest.mark.parametrize(("fields", "expected"), HEADLESS.values(), ids=HEADLESS.keys())
def test_the_headless_service_names_unready_pods(fields, expected):
    service = shared(**fields)["db"]
    assert ports(service) == expected
    assert service["spec"]["publishNotReadyAddresses"] is True
    assert selects(service["spec"]["selector"], stateful_set(cluster(**fields))["spec"]["template"])


def test_a_pod_service_reaches_one_pod_and_our_labels_win():
    metadata = Metadata(labels={"team": "a", CLUSTER: "other"}, annotations={"note": "b"})
    network = Network(pod_service_type="NodePort", pod_service_metadata=metadata)
    service = shared(dialect=ASDB, network=network)["db-1-1"]
    assert service["spec"]["selector"]["statefulset.kubernetes.io/pod-name"] == "db-1-1"
    assert service["spec"]["publishNotReadyAddresses"] is True
    assert ports(service) == {"service": 3000}
    assert selects({"team": "a", CLUSTER: "db"}, service)
    assert service["metadata"]["annotations"] == {"note": "b"}


def test_the_load_balancer_serves_only_ready_pods():
    balancer = LoadBalancer(port=4000, target_port=3000, source_ranges=("192.0.2.0/24",))
    spec = shared(network=Network(load_balancer=balancer))["db-lb"]["spec"]
    assert [(port["port"], port["targetPort"]) for port in spec["ports"]] == [(4000, 3000)]
    assert spec["loadBalancerSourceRanges"] == ["192.0.2.0/24"]
    assert "publishNotReadyAddresses" not in spec


def test_the_monitor_scrapes_the_metrics_service_alone():
    objects = shared(monitoring=MONITORING, network=Network(pod_service_type="ClusterIP"))
    selector = objects["db-monitor"]["spec"]["selector"]["matchLabels"]
    assert [name for name, item in objects.items() if selects(selector, item)] == ["db-metrics"]
    assert selects({"release": "main"}, objects["db-monitor"])


def test_custom_rules_replace_the_built_in_alerts():
    group = {"name": "mine", "rules": [{"alert": "Mine", "expr": "up == 0"}]}
    monitoring = Monitoring(image="exporter:1", alert_rules=AlertRules(custom_groups=(group,)))
    assert shared(monitoring=monitoring)["db-alerts"]["spec"]["groups"] == [group]


def policy(kind, **options):
    network = Network(policy=kind)
    objects = shared(network=network, settings=WITH_ADMIN, monitoring=MONITORING, **options)
    return objects["db-netpol"]["spec"]


def test_the_policy_keeps_the_mesh_private_and_lets_the_operator_in():
    spec = policy("kubernetes")
    mesh, anyone, operator = spec["ingress"]
    assert mesh == {"from": [{"podSelector": spec["podSelector"]}]}
    assert [port["port"] for port in anyone["ports"]] == [3000, 9145]
    assert [port["port"] for port in operator["ports"]] == [3000, 3008]
    assert list(operator["from"][0]["namespaceSelector"]["matchLabels"].values()) == ["operators"]


def test_the_cilium_policy_says_the_same():
    spec = policy("cilium")
    mesh, anyone, operator = spec["ingress"]
    assert mesh == {"fromEndpoints": [spec["endpointSelector"]]}
    assert [port["port"] for port in anyone["toPorts"][0]["ports"]] == ["3000", "9145"]
    assert [port["port"] for port in operator["toPorts"][0]["ports"]] == ["3000", "3008"]
    assert list(operator["fromEndpoints"][0]["matchLabels"].values()) == ["operators"]


@pytest.mark.parametrize("kind", ["kubernetes", "cilium"])
def test_an_operator_outside_kubernetes_gets_no_rule(kind):
    assert policy(kind, operator_namespace="")["ingress"] == policy(kind)["ingress"][:2]


def test_a_pod_leaves_the_budget_with_its_label():
    spec = build_budget(cluster(), min_available=2)["spec"]
    template = stateful_set(cluster())["spec"]["template"]
    assert "unhealthyPodEvictionPolicy" not in spec
    assert selects(spec["selector"]["matchLabels"], template)
    del template["metadata"]["labels"][BUDGETED]
    assert not selects(spec["selector"]["matchLabels"], template)


@pytest.mark.parametrize(
    ("factor", "max_unavailable", "expected"),
    [
        (2, Amount(value=2), [2]),
        (3, Amount(value=2), [1]),
        (3, Amount(value=1), [2]),
        (2, None, []),
    ],
)
def test_a_rendered_budget_keeps_a_copy_up(factor, max_unavailable, expected):
    settings = config(namespaces=[namespace("test", **{"replication-factor": factor})])
    objects = render_cluster(cluster(settings=settings, max_unavailable=max_unavailable))
    budgets = [item for item in objects if item["kind"] == "PodDisruptionBudget"]
    assert [budget["spec"]["minAvailable"] for budget in budgets] == expected
