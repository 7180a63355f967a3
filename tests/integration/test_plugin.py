"""`kubectl aerospike` on a real API server, with the real client against simulated servers."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from controller.cli.main import main
from controller.model.dialect import ACKO, ASDB
from tests.sandbox.loopback import free_port
from tests.sandbox.manifests import cluster_manifest
from tests.sandbox.processes import Child
from tests.sandbox.sandbox import OPERATOR_COMMAND, REPOSITORY
from tests.sandbox.tools import program
from tests.sandbox.waiting import wait_until

pytestmark = pytest.mark.slow


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


@pytest.fixture
def plugin(sandbox, namespace, capsys):
    def run(*arguments, kubeconfig=sandbox.kubeconfig):
        code = main([*arguments, "-n", namespace, "--kubeconfig", str(kubeconfig)])
        return Result(code, *capsys.readouterr())

    return run


def manifest_in(dialect, size=3):
    if dialect is ACKO:
        return cluster_manifest(size=size)
    manifest = cluster_manifest(size=size, aerospikeNetworkPolicy={"access": "pod"})
    ports = {"service": {"port": 3000}, "fabric": {"port": 3001}, "heartbeat": {"port": 3002}}
    manifest["spec"]["aerospikeConfig"]["network"] = ports
    work = {"name": "work", "source": {"emptyDir": {}}, "aerospike": {"path": "/opt/aerospike"}}
    manifest["spec"]["storage"] = {"volumes": [work]}
    manifest["spec"]["validationPolicy"] = {"skipWorkDirValidate": True}
    return manifest | {"apiVersion": ASDB.api_version}


@pytest.fixture
def unserved(sandbox, crds, namespace):
    """Makes a cluster that no operator looks at."""

    def create(dialect):
        manifest = manifest_in(dialect)
        manifest["metadata"]["labels"] = {"own-operator": "true"}
        sandbox.api.create(manifest, namespace)

    return create


@pytest.mark.parametrize("dialect", [ACKO, ASDB], ids=lambda dialect: dialect.group)
def test_status_check_and_restart(clusters, plugin, dialect):
    db = clusters.create(manifest_in(dialect))
    db.wait_completed()
    db.data.write("test", 1000)
    before, pods = db.pod_uids(), db.pods()

    shown = plugin("status", "db", "-o", "json").json()
    assert (shown["apiGroup"], shown["phase"]) == (dialect.group, "Completed")
    assert [
        (pod["name"], pod["node"], pod["nodeId"], pod["ready"]) for pod in shown["racks"][0]["pods"]
    ] == [
        (name, pod["spec"]["nodeName"], db.pod(name).server.node_id, True)
        for name, pod in zip(before, pods, strict=True)
    ]
    checked = plugin("check", "db", "--timeout", "20s")
    assert checked.code == 0, checked.out
    assert "sees 3 of 3 servers" in checked.out
    assert all(f"{pod['status']['podIP']}:3000" in checked.out for pod in pods)

    done = plugin("restart", "db", "db-0-0", "pod/db-0-2", "--timeout", "2m", "-o", "json")
    assert done.code == 0, done.err
    assert done.json()["operation"]["completedPods"] == ["db-0-0", "db-0-2"]
    assert db.deletions() == ["db-0-2", "db-0-0"]
    assert db.most_down_at_once() == 1
    assert db.data.records("test") == 1000


def test_a_restart_waits_while_the_cluster_is_paused(clusters, plugin):
    db = clusters.create(cluster_manifest(size=2))
    db.wait_completed()
    before = db.pod_uids()

    assert plugin("pause", "db").out.endswith("/db paused\n")
    assert "already paused" in plugin("pause", "db").out
    db.wait_reason("Paused")
    assert "spec.paused is true" in plugin("status", "db").out
    assert "no pod 'db-0-7'" in plugin("restart", "db", "db-0-7").err
    asked = plugin("restart", "db")
    assert (asked.code, "the cluster is paused" in asked.err) == (0, True)
    assert "has not finished" in plugin("restart", "db").err
    assert plugin("restart", "db", "db-0-1", "--replace").code == 0
    db.holds(lambda: db.pod_uids() == before, 0.5)

    assert plugin("resume", "db", "-o", "json").json()["changed"]
    assert "paused" not in db.get()["spec"]
    db.wait_for(lambda cluster: cluster["status"]["operationStatus"]["phase"] == "Completed")
    assert db.deletions() == ["db-0-1"]


def test_a_restart_that_would_lose_records_is_held(clusters, plugin):
    db = clusters.create(cluster_manifest(size=1, replication_factor=1))
    db.wait_completed()
    db.data.write("test", 100)
    result = plugin("restart", "db", "--timeout", "1m")
    assert (result.code, "loses the only copy" in result.err) == (1, True)
    assert "DataLossHeld" in plugin("status", "db").out
    assert (db.deletions(), db.data.records("test")) == ([], 100)


def test_check_names_the_advertised_addresses_that_lead_nowhere(clusters, plugin):
    manifest, closed = cluster_manifest(size=2), free_port()
    manifest["spec"]["aerospikeConfig"]["network"] = {"service": {"access-port": closed}}
    db = clusters.create(manifest)
    db.wait_completed()
    first, second = (pod["status"]["podIP"] for pod in db.pods())

    result = plugin("check", "db", "--seed", f"{first}:3000")
    assert result.code == 1
    assert f"not usable from here: {first}:{closed}, {second}:{closed}" in result.out
    assert "Connection refused" in result.out
    assert plugin("check", "db", "-o", "json").json()["clientError"]
    through_alternates = plugin(
        "check", "db", "--seed", f"{first}:3000", "--alternate", "--timeout", "20s"
    )
    assert through_alternates.code == 0, through_alternates.out


def test_watch_follows_a_scale_and_ends_with_the_cluster(
    sandbox, clusters, plugin, namespace, tmp_path
):
    db = clusters.create(cluster_manifest(size=2))
    command = [*OPERATOR_COMMAND, "status", "db", "-n", namespace, "--watch", "-o", "json"]
    watch = Child(command, log=tmp_path / "out", env=sandbox.environment, cwd=REPOSITORY)

    def seen():
        lines = watch.log.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.endswith("}\n")]

    def shows_settled(size):
        return (seen()[-1]["phase"], seen()[-1]["readyPods"]) == ("Completed", size)

    try:
        db.wait_until(lambda: shows_settled(2))
        db.data.write("test", 1000)
        db.data.hold_migrations()
        db.scale(3)
        db.wait_until(lambda: seen()[-1]["migration"])
        assert re.search(r"Migrations +\[[#-]{30}\] \d+%", plugin("status", "db").out)
        db.data.release_migrations()
        db.wait_until(lambda: shows_settled(3))
        db.delete()
        assert watch.wait(30) == 1
    finally:
        watch.kill()
    growing = [each for each in seen() if each["desiredPods"] == 3 and each["phase"] != "Completed"]
    assert growing
    assert [request.verb for request in sandbox.requests(namespace)].count("watch") == 1
    assert all(each["message"] for each in growing)
    assert watch.tail(1) == f"error: {namespace}/db was deleted"


def test_kubectl_finds_the_plugin(sandbox, namespace, unserved):
    unserved(ACKO)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [program("kubectl"), "aerospike", "status", "db", "-n", namespace],
        env=sandbox.environment | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert "Is an operator running" in result.stdout, result.stderr


def test_a_name_must_lead_to_one_cluster(plugin, unserved):
    unserved(ACKO)
    assert "did you mean 'db'?" in plugin("status", "dbb").err
    assert "not a valid Kubernetes name" in plugin("status", "a/b").err
    assert "nowhere" in plugin("status", "db", "--context", "nowhere").err
    assert "no running server" in plugin("check", "db").err
    assert "no pods to restart" in plugin("restart", "db").err
    unserved(ASDB)
    assert "choose with --api-group" in plugin("pause", "db").err
    assert ASDB.group in plugin("status", "db", "--api-group", ASDB.group).out


def test_a_role_for_one_group_is_enough(sandbox, namespace, plugin, unserved):
    unserved(ASDB)
    kubeconfig = sandbox.service_account_kubeconfig(namespace, "default")
    assert "403 Forbidden" in plugin("status", "db", kubeconfig=kubeconfig).err

    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "viewer"}}
    rule = {"apiGroups": [ASDB.group], "resources": ["aerospikeclusters"], "verbs": ["get"]}
    binding = {
        "roleRef": {"kind": "Role", "name": "viewer"},
        "subjects": [{"kind": "ServiceAccount", "name": "default"}],
    }
    sandbox.api.create({**rbac, "kind": "Role", "rules": [rule]}, namespace)
    sandbox.api.create({**rbac, "kind": "RoleBinding", **binding}, namespace)
    wait_until(lambda: plugin("status", "db", kubeconfig=kubeconfig).code == 0)
    assert "cannot patch" in plugin("pause", "db", kubeconfig=kubeconfig).err
