"""A real API server stores what the builders make as written, and Prometheus runs their alerts.

EXTRA_MANIFESTS may name a directory of further manifests to try.
"""

import json
import os
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml
from msgspec.structs import replace

from controller.model.cluster import AlertRules, ContainerSettings, Monitoring, Mount, Volume
from controller.resources.claims import build_claim
from controller.resources.render import render_cluster
from tests.sandbox.api import ApiError
from tests.sandbox.loopback import free_port
from tests.sandbox.processes import Child
from tests.sandbox.tools import program
from tests.sandbox.waiting import wait_until
from tests.unit.resources.clusters import QUANTITIES, claim, cluster, device
from tests.unit.resources.manifest_files import EXAMPLES, manifest_files, parse_file

EXTRA = os.environ.get("EXTRA_MANIFESTS")
FILES = manifest_files(EXAMPLES) + (manifest_files(EXTRA) if EXTRA else [])
# The API server alone does not know these.
CUSTOM_KINDS = {"ServiceMonitor", "PrometheusRule", "CiliumNetworkPolicy"}
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


def differences(wanted, live, path=""):
    """The places where `wanted` is no subset of `live`."""
    if isinstance(wanted, dict) and isinstance(live, dict):
        for key, value in wanted.items():
            yield from differences(value, live.get(key), f"{path}.{key}")
    elif isinstance(wanted, list) and isinstance(live, list) and len(wanted) == len(live):
        for index, pair in enumerate(zip(wanted, live, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif wanted != live:
        yield f"{path}: {wanted!r} became {live!r}"


def first_pod(stateful_set):
    """As the StatefulSet controller makes it. Containers are fully validated only in a pod."""
    template = stateful_set["spec"]["template"]
    name = f"{stateful_set['metadata']['name']}-0"
    claims = [
        {"name": volume, "persistentVolumeClaim": {"claimName": f"{volume}-{name}"}}
        for claim_template in stateful_set["spec"].get("volumeClaimTemplates", ())
        for volume in [claim_template["metadata"]["name"]]
    ]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": template["metadata"] | {"name": name},
        "spec": template["spec"] | {"volumes": claims + template["spec"]["volumes"]},
    }


def create_what_pods_name(api, of, cleanup):
    for name in {rack.pod.service_account for rack in of.racks} - {""}:
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}
        api.apply(account, of.namespace)
    for name in {rack.pod.priority_class for rack in of.racks} - {""}:
        if not api.find("PriorityClass", name):
            kind = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
            api.create(kind | {"metadata": {"name": name}, "value": 1})
            cleanup.callback(api.delete, "PriorityClass", name)


def assert_accepted(api, of, namespace):
    of = replace(of, namespace=namespace, uid="00000000-0000-0000-0000-000000000001")
    objects = render_cluster(of, operator_namespace="operators") + [
        build_claim(of, rack, volume, f"{rack.name}-0")
        for rack in of.racks
        for volume in rack.storage.volumes
        if volume.claim
    ]
    with ExitStack() as cleanup:
        create_what_pods_name(api, of, cleanup)
        for wanted in objects:
            if wanted["kind"] in CUSTOM_KINDS:
                continue
            assert list(differences(wanted, api.apply(wanted, namespace, dry_run=True))) == []
            if wanted["kind"] == "StatefulSet":
                api.create(first_pod(wanted), namespace, dry_run=True)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_manifests(sandbox, namespace, path):
    results = parse_file(path)
    errors = [str(error) for parsed in results for error in parsed.errors]
    if path.parent != EXAMPLES and (errors or not results):
        pytest.skip(errors[0] if errors else "it holds no cluster")
    assert errors == []
    for parsed in results:
        assert_accepted(sandbox.api, parsed.cluster, namespace)


def test_values_that_the_api_server_would_respell_cause_no_drift(sandbox, namespace):
    sidecars = tuple(
        {
            "name": f"sidecar-{index}",
            "image": "sidecar:1",
            "args": [],
            "tty": False,
            "env": [{"name": "EMPTY", "value": ""}],
            "resources": {"limits": {"memory": written}, "requests": {}},
            "volumeMounts": [{"name": "spool", "mountPath": "/spool", "readOnly": False}],
            "readinessProbe": {"tcpSocket": {"port": 80}, "initialDelaySeconds": 0},
        }
        for index, written in enumerate(QUANTITIES)
    )
    spool = Volume(
        name="spool",
        source={"emptyDir": {"medium": "", "sizeLimit": "0.5Gi"}},
        sidecars=(Mount(path="/spool", container="sidecar-0"),),
    )
    built = cluster(
        pod={
            "sidecars": sidecars,
            "server": ContainerSettings(resources={"requests": {"cpu": 2}}),
            "tolerations": ({"key": "", "operator": "Exists", "value": ""},),
        },
        volumes=[spool, claim(spec={"size": "1.5Gi"}), device()],
    )
    assert_accepted(sandbox.api, built, namespace)


def test_our_containers_keep_a_pod_within_the_restricted_standard(sandbox, namespace):
    sandbox.api.patch("Namespace", namespace, {"metadata": {"labels": RESTRICTED}})
    with pytest.raises(ApiError, match="PodSecurity"):
        assert_accepted(sandbox.api, cluster(), namespace)
    (parsed,) = parse_file(EXAMPLES / "persistent.yaml")
    monitored = replace(parsed.cluster, monitoring=Monitoring(image="exporter:1"))
    assert_accepted(sandbox.api, monitored, namespace)


SERVER = 'namespace="shop",job="db-metrics"'
OPERATOR = 'namespace="shop",name="db"'


def usage(engine, percent):
    labels = f'{SERVER},ns="test",storage_engine="{engine}"'
    return [
        ("aerospike_namespace_data_used_pct", labels, percent),
        ("aerospike_namespace_storage_engine_stop_writes_used_pct", labels, 70),
    ]


def sizes(servers, pods):
    return [
        ("acko_cluster_as_size", OPERATOR, servers),
        ("acko_cluster_ready_pods", OPERATOR, pods),
    ]


# The samples of each case, which is also their `instance` label, and the alert that they raise.
CASES = {
    "server down": ([("aerospike_node_up", SERVER, 0)], "AerospikeNodeDown"),
    "exporter down": ([("up", SERVER, 0)], "AerospikeNodeDown"),
    "full": ([("aerospike_namespace_stop_writes", SERVER, 1)], "AerospikeNamespaceStopWrites"),
    "disk filling": (usage("device", 57), "AerospikeHighDiskUsage"),
    "memory filling": (usage("memory", 57), "AerospikeHighMemoryUsage"),
    "stale": ([("acko_last_reconcile_timestamp_seconds", OPERATOR, 0)], "AerospikeReconcileStale"),
    "split": (sizes(2, 3), "AerospikeClusterSizeMismatch"),
    "failing": (
        [("acko_circuit_breaker_active", OPERATOR, 1)],
        "AerospikeOperatorCircuitBreakerActive",
    ),
    "healthy": ([*usage("device", 55), *sizes(3, 3), ("aerospike_node_up", SERVER, 1)], None),
    "another cluster": ([("up", 'namespace="shop",job="other-metrics"', 0)], None),
}


class Samples(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        for case, (samples, _) in CASES.items():
            for name, labels, value in samples:
                self.wfile.write(f'{name}{{{labels},instance="{case}"}} {value}\n'.encode())


@contextmanager
def prometheus_on(rules, directory):
    """Yields the URL of a real Prometheus that scrapes CASES and evaluates `rules`."""
    with ExitStack() as cleanup:
        target = cleanup.enter_context(HTTPServer(("127.0.0.1", 0), Samples))
        threading.Thread(target=target.serve_forever, daemon=True).start()
        cleanup.callback(target.shutdown)
        job = {
            "job_name": "cases",
            "honor_labels": True,
            "static_configs": [{"targets": [f"127.0.0.1:{target.server_port}"]}],
        }
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yaml"],
            "scrape_configs": [job],
        }
        (directory / "rules.yaml").write_text(yaml.safe_dump(rules))
        (directory / "prometheus.yaml").write_text(yaml.safe_dump(settings))
        address = f"127.0.0.1:{free_port()}"
        command = [
            program("prometheus"),
            f"--config.file={directory}/prometheus.yaml",
            f"--storage.tsdb.path={directory}/data",
            f"--web.listen-address={address}",
        ]
        cleanup.callback(Child(command, log=directory / "log").stop)
        yield f"http://{address}"


def active_alerts(url):
    """Pending ones too, so that no hold time has to pass."""
    try:
        with build_opener(ProxyHandler({})).open(f"{url}/api/v1/alerts", timeout=5) as reply:
            alerts = json.load(reply)["data"]["alerts"]
    except OSError:
        return set()
    return {(alert["labels"]["instance"], alert["labels"]["alertname"]) for alert in alerts}


@pytest.mark.slow
def test_prometheus_raises_each_built_in_alert_on_its_own_cause(tmp_path):
    monitored = cluster(monitoring=Monitoring(image="exporter:1", alert_rules=AlertRules()))
    (rule,) = (item for item in render_cluster(monitored) if item["kind"] == "PrometheusRule")
    expected = {(case, alert) for case, (_, alert) in CASES.items() if alert}
    with prometheus_on(rule["spec"], tmp_path) as url:
        wait_until(lambda: active_alerts(url) >= expected, timeout=60)
        assert active_alerts(url) == expected
