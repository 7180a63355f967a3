"""The operator as a process: what drives it, what it rides out, and how it starts and stops."""

import subprocess
import sys

import pytest

from tests.integration.loaded import NEW_IMAGE, loaded, quick_manifest, roll_out
from tests.sandbox.sandbox import REPOSITORY

pytestmark = pytest.mark.slow

NEVER = ("--resync-period", "1h")


def is_ready(cluster):
    return cluster.condition("Ready")["status"] == "True"


def test_readiness_needs_no_poll_and_waits_for_no_frozen_node(start_operator, clusters):
    # With one worker, a pass that waited for the frozen node would hold up all others.
    start_operator(*NEVER, "--workers", "1")
    frozen, other = loaded(clusters, name="frozen", size=2), loaded(clusters, size=2)
    frozen.pod("frozen-0-0").freeze()
    frozen.edit({"spec": {"image": NEW_IMAGE}})
    frozen.wait_reason("NodeSilent")

    for cluster, pod in ((other, "db-0-1"), (frozen, "frozen-0-1")):
        cluster.pod(pod).set(unready=True)
        cluster.wait_until(lambda cluster=cluster, pod=pod: not ready_in_status(cluster, pod))
        assert not is_ready(cluster)
    other.pod("db-0-1").set(unready=False)
    other.wait_until(lambda: is_ready(other))
    assert frozen.deletions() == []


def ready_in_status(cluster, pod):
    return cluster.status()["pods"][pod]["isRunningAndReady"]


def test_a_settled_cluster_causes_no_write_even_across_a_restart(start_operator, clusters):
    operator = start_operator("--resync-period", "200ms")
    cluster = loaded(clusters, persistent=True, podSpec={"readinessGateEnabled": True})
    # This key has no default, so status has no old value for it.
    live = {"service": {"service-threads": 8}}
    roll_out(cluster, enableDynamicConfigUpdate=True, aerospikeConfig=live)
    operator.stop()  # which sends the last events
    writes = len(cluster.writes())

    operator.start()
    cluster.wait_until(lambda: operator.metric("acko_info_request_duration_seconds_count") >= 30)
    assert cluster.writes()[writes:] == []


def test_a_settled_cluster_is_watched_with_one_pass_a_look(start_operator, clusters):
    operator = start_operator("--resync-period", "100ms")
    cluster = loaded(clusters, size=2)

    def metric(name):
        return operator.metric(name, name=cluster.name)

    def looks():
        return operator.metric("acko_info_request_duration_seconds_count") / 2

    used, first_look = metric("acko_cluster_data_used_ratio"), looks()
    passes = metric("acko_reconcile_duration_seconds_count")
    cluster.data.write("test", 1000)
    cluster.wait_until(lambda: looks() >= first_look + 20)
    passes = metric("acko_reconcile_duration_seconds_count") - passes
    assert 0 < passes <= looks() - first_look + 1
    assert metric("acko_cluster_data_used_ratio") > used


def test_objects_of_another_operator_version_restart_nothing(start_operator, clusters, sandbox):
    operator = start_operator()
    cluster = loaded(clusters, size=2)
    pods = cluster.pod_uids()
    operator.stop()
    # What an older builder might have rendered for the same manifest.
    server = {"name": "aerospike-server", "env": [{"name": "RETIRED", "value": "1"}]}
    older = {
        "metadata": {"annotations": {"acko.io/applied": "older"}},
        "spec": {"template": {"spec": {"containers": [server]}}},
    }
    sandbox.api.patch("StatefulSet", "db-0", older, cluster.namespace, style="strategic")
    operator.start()
    cluster.wait_until(lambda: "RETIRED" not in str(cluster.stateful_sets()[0]["spec"]))
    cluster.wait_completed()
    cluster.holds(lambda: cluster.pod_uids() == pods)


def test_an_edit_is_served_after_the_api_server_restarts(start_operator, clusters, sandbox):
    operator = start_operator(*NEVER)
    cluster = loaded(clusters, size=2)
    # It forgets its watch history too, so the operator's next watches get a 410.
    sandbox.restart_api_server()
    cluster.scale(3)
    assert cluster.wait_completed(timeout=120)["status"]["health"] == "3/3"
    assert operator.running


def test_an_edit_is_served_after_a_410(start_operator, clusters, sandbox, proxy):
    operator = start_operator(*NEVER, kubeconfig=proxy.kubeconfig)
    cluster = loaded(clusters, size=2)
    proxy.refuse()
    cluster.scale(3)
    sandbox.restart_api_server()
    proxy.restore()
    assert cluster.wait_completed(timeout=120)["status"]["health"] == "3/3"
    assert operator.metric("informer_watch_restarts_total", reason="expired") > 0


@pytest.mark.timeout(300)
def test_an_edit_is_served_after_connections_go_silent(start_operator, clusters, proxy):
    start_operator(*NEVER, kubeconfig=proxy.kubeconfig)
    cluster = loaded(clusters, size=1, replication_factor=1)
    proxy.silence_open()
    cluster.edit({"spec": {"paused": True}})
    cluster.wait_reason("Paused", timeout=200)


def test_sigterm_stops_it_cleanly(start_operator, clusters):
    operator = start_operator()
    clusters.create(quick_manifest())
    assert operator.stop() == 0
    assert "Traceback" not in operator.log()


def test_an_unreachable_server_and_a_refused_permission_get_one_line(
    start_operator, sandbox, namespace, proxy
):
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "nobody"}}
    sandbox.api.create(account, namespace)
    powerless = sandbox.service_account_kubeconfig(namespace, "nobody")
    proxy.refuse()
    for kubeconfig, cause in ((proxy.kubeconfig, proxy.url), (powerless, "aerospikeclusters")):
        operator = start_operator("--log-level", "error", kubeconfig=kubeconfig, wait=False)
        assert operator.wait() == 1
        [line] = operator.log().splitlines()
        assert line.startswith("error: ")
        assert cause in line


def test_the_wheel_runs_the_operator_outside_the_checkout(start_operator, clusters, tmp_path):
    pip = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
    subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, REPOSITORY], check=True)
    [wheel] = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    subprocess.run([*pip, "install", "--no-deps", "--target", site, wheel], check=True)
    environment = {"PYTHONPATH": str(site)}
    where = "import controller, informers, metrics as m; print(controller, informers, m)"
    found = subprocess.check_output([sys.executable, "-P", "-c", where], env=environment, text=True)
    assert found.count(str(site)) == 3

    command = (str(site / "bin" / "aerospike-operator"), "run")
    start_operator(command=command, env=environment)
    clusters.create(quick_manifest(size=2, persistent=True)).wait_completed()
