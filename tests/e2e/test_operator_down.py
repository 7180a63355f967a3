"""With no option set, drains lose nothing while no operator runs, and Services keep an endpoint."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.drains import drain_in_turn, mark_for_drains, restart_one_and_drain_another
from tests.e2e.kubectl import uids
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
