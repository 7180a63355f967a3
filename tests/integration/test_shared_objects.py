"""Services, monitoring objects and network policies come and go with the manifest."""

import pytest

from tests.integration.enterprise import asdb_manifest, messages
from tests.sandbox.manifests import cluster_manifest

MONITORING = {
    "enabled": True,
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
    "prometheusRule": {"enabled": True},
}
OPTIONAL_KINDS = {
    "ServiceMonitor": ("monitoring.coreos.com", "v1", "servicemonitors"),
    "PrometheusRule": ("monitoring.coreos.com", "v1", "prometheusrules"),
    "CiliumNetworkPolicy": ("cilium.io", "v2", "ciliumnetworkpolicies"),
}
ADDRESS_LABEL = "aerospike.com/configured-access-address"


@pytest.fixture
def listed(sandbox, namespace):
    return lambda kind: {i["metadata"]["name"]: i for i in sandbox.api.list(kind, namespace)}


@pytest.fixture
def optional_crds(sandbox):
    """Stand-ins that accept any content."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definitions = [
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{group}"},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
            },
        }
        for kind, (group, version, plural) in OPTIONAL_KINDS.items()
    ]
    sandbox.install_crds(definitions)
    yield
    for definition in definitions:
        sandbox.api.delete(definition["kind"], definition["metadata"]["name"])


def one_pod(**spec):
    return cluster_manifest(size=1, replication_factor=1, **spec)


def advertised(cluster, pod):
    server = cluster.pod(pod).server
    return server.info("service-clear-std"), server.info("service-clear-alt")


def test_a_missing_prometheus_crd_is_a_warning(clusters, listed):
    manifest = one_pod(
        monitoring=MONITORING,
        networkPolicyConfig={"enabled": True},
        podService={"metadata": {"labels": {"team": "a"}}},
        headlessService={"metadata": {"annotations": {"example.com/owner": "b"}}},
        seedsFinderServices={"loadBalancer": {"port": 4000}},
        bandwidthConfig={"ingress": "10M"},
    )
    cluster = clusters.create(manifest)
    cluster.wait_completed()
    for kind in ("ServiceMonitor", "PrometheusRule"):
        cluster.wait_until(lambda k=kind: k in " ".join(messages(cluster, "ValidationWarning")))

    [pod], services = cluster.pods(), listed("Service")
    assert sorted(services) == ["db", "db-0-0-pod", "db-lb", "db-metrics"]
    assert services["db"]["metadata"]["annotations"]["example.com/owner"] == "b"
    assert services["db-0-0-pod"]["metadata"]["labels"]["team"] == "a"
    assert pod["metadata"]["annotations"]["kubernetes.io/ingress-bandwidth"] == "10M"
    ports = [port for container in pod["spec"]["containers"] for port in container["ports"]]
    open_ports = {port[key] for port in ports for key in ("name", "containerPort")}
    for name in ("db-0-0-pod", "db-lb", "db-metrics"):
        spec = services[name]["spec"]
        assert spec["selector"].items() <= pod["metadata"]["labels"].items()
        assert {port["targetPort"] for port in spec["ports"]} <= open_ports
    policy = listed("NetworkPolicy")["db-netpol"]["spec"]
    assert policy["podSelector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    [from_anywhere] = (rule for rule in policy["ingress"] if "from" not in rule)
    assert [port["port"] for port in from_anywhere["ports"]] == [3000, 9145]

    gone = dict.fromkeys(("networkPolicyConfig", "podService", "headlessService"))
    cluster.edit({"spec": gone | {"seedsFinderServices": None}})
    cluster.wait_completed()
    cluster.wait_until(lambda: sorted(listed("Service")) == ["db", "db-metrics"])
    assert "example.com/owner" not in listed("Service")["db"]["metadata"]["annotations"]
    assert listed("NetworkPolicy") == {}
    assert cluster.pod_uids() == {"db-0-0": pod["metadata"]["uid"]}


def test_installed_crds_get_their_objects(
    sandbox, namespace, optional_crds, start_operator, clusters, listed
):
    start_operator()
    policy = {"enabled": True, "type": "cilium"}
    cluster = clusters.create(one_pod(monitoring=MONITORING, networkPolicyConfig=policy))
    cluster.wait_completed()
    pods = cluster.pod_uids()
    assert [list(listed(kind)) for kind in OPTIONAL_KINDS] == [
        ["db-monitor"],
        ["db-alerts"],
        ["db-netpol"],
    ]
    selector = listed("ServiceMonitor")["db-monitor"]["spec"]["selector"]["matchLabels"]
    scraped = sandbox.api.list("Service", namespace, ",".join(map("=".join, selector.items())))
    assert [service["metadata"]["name"] for service in scraped] == ["db-metrics"]

    sandbox.api.delete("PrometheusRule", "db-alerts", namespace)
    cluster.wait_until(lambda: listed("PrometheusRule"))

    monitoring = {"serviceMonitor": None, "prometheusRule": None}
    cluster.edit(
        {"spec": {"monitoring": monitoring, "networkPolicyConfig": {"type": "kubernetes"}}}
    )
    cluster.wait_completed()
    assert [listed(kind) for kind in OPTIONAL_KINDS] == [{}, {}, {}]
    assert list(listed("NetworkPolicy")) == ["db-netpol"]
    assert cluster.pod_uids() == pods


def test_servers_advertise_their_node_ports_and_configured_addresses(
    sandbox, namespace, clusters, nodes, listed
):
    node = nodes.add()
    addresses = {
        a["type"]: a["address"] for a in sandbox.api.get("Node", node)["status"]["addresses"]
    }
    manifest = asdb_manifest(
        persistent=False,
        podSpec={"multiPodPerHost": True, "nodeSelector": {"kubernetes.io/hostname": node}},
        aerospikeNetworkPolicy={"access": "configuredIP", "alternateAccess": "hostExternal"},
    )
    manifest["spec"]["aerospikeConfig"]["namespaces"][0]["replication-factor"] = 1
    cluster = clusters.create(manifest)
    assert ADDRESS_LABEL in cluster.wait_reason("AddressMissing")["status"]["phaseReason"]

    nodes.label(node, {ADDRESS_LABEL: "127.0.0.9"})
    status = cluster.wait_completed()["status"]
    for pod in ("db-0-0", "db-0-1"):
        [port] = (entry["nodePort"] for entry in listed("Service")[pod]["spec"]["ports"])
        assert advertised(cluster, pod) == (
            f"127.0.0.9:{port}",
            f"{addresses['ExternalIP']}:{port}",
        )
        assert status["pods"][pod]["servicePort"] == port

    # A new Service gets another port, and clients must not be sent to the old one for ever.
    old = sandbox.api.delete("Service", "db-0-0", namespace)
    cluster.wait_until(
        lambda: listed("Service")["db-0-0"]["metadata"]["uid"] != old["metadata"]["uid"]
    )
    port = listed("Service")["db-0-0"]["spec"]["ports"][0]["nodePort"]
    cluster.wait_until(
        lambda: (
            cluster.status()["pods"]["db-0-0"]["aerospike"]["accessEndpoints"]
            == [f"127.0.0.9:{port}"]
        ),
        30,
    )

    cluster.scale(1)
    cluster.wait_completed()
    cluster.wait_until(lambda: sorted(listed("Service")) == ["db", "db-0-0"])


@pytest.mark.slow
def test_a_server_advertises_its_own_load_balancer(sandbox, namespace, clusters, listed):
    cluster = clusters.create(one_pod(podService={"serviceType": "LoadBalancer"}))
    assert "no load balancer" in cluster.wait_reason("AddressMissing")["status"]["phaseReason"]

    status = {"status": {"loadBalancer": {"ingress": [{"ip": "127.0.0.9"}]}}}
    sandbox.api.patch("Service", "db-0-0-pod", status, namespace, subresource="status")
    cluster.wait_completed()
    assert advertised(cluster, "db-0-0")[1] == "127.0.0.9:3000"

    cluster.edit({"spec": {"podService": {"serviceType": "ClusterIP"}}})
    cluster.wait_completed()
    assert listed("Service")["db-0-0-pod"]["spec"]["type"] == "ClusterIP"
    assert "127.0.0.9" not in advertised(cluster, "db-0-0")[1]


def test_on_the_hosts_network_a_server_has_its_nodes_address(clusters):
    policy = {"accessType": "hostInternal"}
    cluster = clusters.create(one_pod(podSpec={"hostNetwork": True}, aerospikeNetworkPolicy=policy))
    reported = cluster.wait_completed()["status"]["pods"]["db-0-0"]
    assert advertised(cluster, "db-0-0") == (f"{reported['hostIP']}:3000",) * 2


def test_a_server_waits_for_its_address_on_a_secondary_network(sandbox, namespace, clusters):
    policy = {"access": "customInterface", "customAccessNetworkNames": ["fast"]}
    manifest = asdb_manifest(size=1, persistent=False, aerospikeNetworkPolicy=policy)
    manifest["spec"]["aerospikeConfig"]["namespaces"][0]["replication-factor"] = 1
    cluster = clusters.create(manifest)
    assert "Multus" in cluster.wait_reason("AddressMissing")["status"]["phaseReason"]
    assert "fast" in cluster.pods()[0]["metadata"]["annotations"]["k8s.v1.cni.cncf.io/networks"]

    attached = f'[{{"name": "{namespace}/fast", "ips": ["127.0.0.8"]}}]'
    annotations = {"k8s.v1.cni.cncf.io/network-status": attached}
    sandbox.api.patch("Pod", "db-0-0", {"metadata": {"annotations": annotations}}, namespace)
    cluster.wait_completed()
    assert advertised(cluster, "db-0-0")[0] == "127.0.0.8:3000"
