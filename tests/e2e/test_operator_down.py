"""With no option set, drains lose nothing while no operator runs, and Services keep an endpoint."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.drains import drain, drain_in_turn, mark_for_drains
from tests.e2e.kubectl import is_true, uids
from tests.e2e.records import Ledger
from tests.e2e.waiting import wait_until_none

pytestmark = pytest.mark.timeout(2700)


@pytest.fixture
def cluster(example, workers):
    """Three pods with two copies in memory, each on its own node. It is not applied yet."""
    cluster = example("plain")
    cluster.spec |= {"size": 3, "podSpec": {"multiPodPerHost": False}}
    mark_for_drains(cluster)
    return cluster


def restart_one_and_drain_another(cluster):
    """The drain begins once Kubernetes counts the restarted server as ready."""
    kubectl = cluster.kubectl
    restarted, other, _ = sorted(cluster.pods())
    kubectl.run("exec", restarted, "-c", "aerospike-server", "--", "bash", "-c", "kill 1")

    def why_not_back():
        pod = kubectl.get("pod", restarted)
        [server] = pod["status"]["containerStatuses"]
        return None if server["restartCount"] and is_true(pod, "Ready") else "it is not back"

    wait_until_none(why_not_back, 600)
    drain(kubectl, cluster.pods()[other]["spec"]["nodeName"])


def test_a_container_restart_and_drains_lose_nothing(cluster, stopped_operator):
    cluster.roll_out()
    ledger, before = Ledger(cluster).load(), uids(cluster.pods())
    with stopped_operator(), ledger.losing_nothing():
        restart_one_and_drain_another(cluster)
        wait_until_none(lambda: None if len(cluster.hosts()) == 3 else "a pod has no node", 120)
        drain_in_turn(cluster)
        cluster.wait_for_recovery()
    assert uids(cluster.pods()).isdisjoint(before)
    assert ledger.copies() >= 2


def test_a_cluster_of_the_last_release_is_safe_without_a_restart(
    settings, operator, cluster, stopped_operator
):
    released = settings.released_operator_image
    if not (settings.operator_image and released):
        pytest.skip("needs E2E_OPERATOR_IMAGE and E2E_RELEASED_OPERATOR_IMAGE")

    def run_operator(image):
        operator.kubectl.run("set", "image", "deployment", "--all", f"operator={image}")
        operator.kubectl.run("rollout", "status", "deployment", "--timeout=180s", seconds=200)
        operator.wait_until_ready()

    run_operator(released)
    try:
        cluster.roll_out()
    finally:
        run_operator(settings.operator_image)
    ledger, processes = Ledger(cluster).load(), cluster.processes()

    def why_scripts_are_old():
        for pod in cluster.pods():
            if "cluster-size" not in cluster.kubectl.run(
                "exec", pod, "--", "ls", "/etc/acko/config"
            ):
                return f"{pod} has yet to see the new ConfigMap"
        return None

    wait_until_none(why_scripts_are_old, 180)
    cluster.wait_for_recovery()
    assert cluster.processes() == processes
    with stopped_operator(), ledger.losing_nothing():
        restart_one_and_drain_another(cluster)
        cluster.wait_for_recovery()
    assert ledger.copies() >= 2


def test_a_service_keeps_an_endpoint_through_a_roll_of_two_pods(example, kubectl):
    cluster = example("plain")
    cluster.roll_out()
    label, _, value = cluster.selector.partition("=")
    spec = {"selector": {label: value}, "ports": [{"port": 3000}]}
    kubectl.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}, "spec": spec})

    def ready_endpoints():
        slices = kubectl.by_name("endpointslices", "kubernetes.io/service-name=s").values()
        found = (endpoint for each in slices for endpoint in each["endpoints"] or ())
        return sum(endpoint["conditions"]["ready"] for endpoint in found)

    def count_until(done):
        counts = set()
        while not done.wait(0.1):
            counts.add(ready_endpoints())
        return counts

    wait_until_none(lambda: None if ready_endpoints() == 2 else "it has no endpoints yet", 30)
    done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        counting = pool.submit(count_until, done)
        try:
            cluster.spec["operations"] = [{"kind": "PodRestart", "id": "roll"}]
            cluster.roll_out()
        finally:
            done.set()
    assert counting.result() == {1, 2}
