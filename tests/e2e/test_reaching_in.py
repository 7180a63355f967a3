"""The plugin's ways into a cluster, and the database's dashboard on the real exporter."""

import json
import subprocess
import tarfile

import pytest

from deploy.grafana.queries import database_queries
from tests.e2e.plugin import command_of, run_plugin
from tests.e2e.records import LOADED, NAMESPACE, Ledger
from tests.e2e.waiting import wait_until_none
from tests.sandbox.prometheus import Prometheus

pytestmark = pytest.mark.timeout(900)

SECRETS = "hunter2-in-the-manifest", "swordfish-in-a-secret"


def test_logs_info_shell_and_bundle(example, settings, tmp_path):
    cluster = example("plain")
    kubectl = cluster.kubectl
    kubectl.run("create", "secret", "generic", "key", f"--from-literal=key={SECRETS[1]}")
    variables = [
        {"name": "API_TOKEN", "value": SECRETS[0]},
        {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "key", "key": "key"}}},
    ]
    command = ["sh", "-c", f"echo $KEY {SECRETS[0]}; exec sleep 9999"]
    sidecar = {"name": "leaky", "image": settings.image, "command": command, "env": variables}
    cluster.spec["podSpec"] = {"sidecars": [sidecar], "podManagementPolicy": "Parallel"}
    cluster.spec["podSpec"]["terminationGracePeriodSeconds"] = 30
    cluster.spec["allowedClients"] = [{"cidr": "0.0.0.0/0"}]
    cluster.roll_out()
    assert len(kubectl.by_name("networkpolicies")) == 1

    answer = run_plugin(kubectl, "info", "plain", "node", "-o", "json")
    assert json.loads(answer.stdout) == {"replies": cluster.ask("node"), "errors": {}}
    assert run_plugin(kubectl, "info", "plain", "no-such-command").returncode == 1

    lines = run_plugin(kubectl, "logs", "plain", "-o", "json").stdout.splitlines()
    entries = [json.loads(line) for line in lines]
    assert {entry["pod"] for entry in entries} == cluster.pods().keys()
    assert [entry["time"] for entry in entries] == sorted(entry["time"] for entry in entries)
    follow = command_of(kubectl, "logs", "plain", "--follow", "--tail=1")
    with subprocess.Popen(follow, stdout=subprocess.PIPE, text=True) as following:
        try:
            following.stdout.readline()
            for secret in SECRETS:
                cluster.ask(f"log-message:message=MARK {secret}")
            marked = (line.split()[0] for line in following.stdout if SECRETS[1] in line)
            assert {next(marked), next(marked)} == cluster.pods().keys()
        finally:
            following.terminate()

    script = "h=$(sed -n 's/^host = \"\\(.*\\):.*/\\1/p' /etc/aerospike/astools.conf); "
    script += "asinfo -h $h -v cluster-name; exit 7"
    shell = run_plugin(
        kubectl, "shell", "plain", "--image", settings.image, "--", "sh", "-c", script
    )
    assert (shell.returncode, shell.stdout.strip()) == (7, "plain"), shell.stderr
    wait_until_none(lambda: ", ".join(kubectl.by_name("pods", "acko.io/client-of")) or None, 30)

    bundle = run_plugin(kubectl, "bundle", "plain", "--file", str(tmp_path / "b.tar.gz"))
    assert bundle.returncode == 0, bundle.stderr
    with tarfile.open(tmp_path / "b.tar.gz") as archive:
        files = {m.name.partition("/")[2]: archive.extractfile(m).read().decode() for m in archive}
    assert "MARK REDACTED" in files["logs/plain-0-0/aerospike-server.log"]
    assert "cluster_size=2" in files["info/plain-0-1.txt"]
    assert "namespace test" in files["configmaps.yaml"]
    assert "Completed" in files["cluster.yaml"]
    assert [name for name, text in files.items() if any(s in text for s in SECRETS)] == []


def test_every_query_of_the_database_dashboard_returns_data(example, settings, tmp_path):
    if not settings.exporter_image:
        pytest.skip("set E2E_EXPORTER_IMAGE to an image of Aerospike's Prometheus exporter")
    cluster = example("plain")
    cluster.spec["podSpec"] = {"podManagementPolicy": "Parallel"}
    cluster.spec["monitoring"] = {"enabled": True, "exporterImage": settings.exporter_image}
    cluster.roll_out()
    ledger, namespace = Ledger(cluster).load(1000), cluster.kubectl.namespace
    # With the labels that a ServiceMonitor's targets get.
    exporters = {
        f"{address}:9145": {"namespace": namespace, "pod": pod, "job": "plain-metrics"}
        for pod, address in cluster.addresses().items()
    }
    queries = list(database_queries(namespace=namespace, job="plain-metrics", window="1m"))
    with Prometheus(tmp_path, [], "2s", exporters) as prometheus, ledger.connect() as client:

        def lacking():
            for number in range(200):
                client.put((NAMESPACE, "traffic", number), {"value": number})
                client.get((NAMESPACE, LOADED, number))
            empty = [
                query.expression for query in queries if not prometheus.query(query.expression)
            ]
            return "\n".join(empty) or None

        wait_until_none(lacking, 90)
        shown = {(q.panel, q.legend): prometheus.query(q.expression) for q in queries}
    assert [value for _, value in shown["Records", "{{ns}}"]] == [1200]
    assert [value for _, value in shown["Cluster size", "{{pod}}"]] == [2, 2]
    assert all(value > 0 for _, value in shown["Operations", "{{ns}} writes"])
    assert all(0 <= value < 0.5 for _, value in shown["Slow reads", "{{ns}} over 64 ms"])
