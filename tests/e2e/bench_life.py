"""Benchmarks on real servers: a cluster's life beside ACKO, and failed writes in a roll."""

import json
import re
import time
from contextlib import ExitStack, closing

import aerospike
import pytest

from controller.model.dialect import ACKO
from controller.takeover.peers import PEERS
from tests.e2e import servers
from tests.e2e.peer_operator import NAME, given_for, installed_peer
from tests.e2e.records import Ledger
from tests.e2e.waiting import wait_until_none

pytestmark = pytest.mark.timeout(1800)

IDLE_SECONDS = 60
RETRIES = {"max_retries": 20, "sleep_between_retries": 250, "total_timeout": 10_000}
CLIENTS = {
    "default": {},
    "tends every 250 ms": {"tend_interval": 250},
    "retries": {"policies": {"write": RETRIES}},
}


def cpu_seconds(kubectl, pod):
    """Read all that an operator's process has used since it started."""
    path = f"/api/v1/namespaces/{kubectl.namespace}/pods/{pod}:8080/proxy/metrics"
    metrics = kubectl.run("get", "--raw", path)
    return float(re.search(r"^process_cpu_seconds_total (\S+)", metrics, re.MULTILINE)[1])


def containers(pods):
    statuses = (
        each for pod in pods.values() for each in pod["status"].get("containerStatuses", ())
    )
    return {status.get("containerID") for status in statuses}


def live(operator, cluster, create):
    """Take a cluster through its life, and return the seconds that each stage took."""
    kubectl, took = cluster.kubectl, {}

    def stage(name, size, act, replaced=frozenset()):
        def unfinished():
            pods = cluster.pods()
            if len(pods) != size or len(cluster.addresses()) != size or containers(pods) & replaced:
                return f"the pods are {sorted(pods)}"
            phase = cluster.status().get("phase")
            return servers.why_unsettled(cluster.addresses()) if phase == "Completed" else phase

        began = time.monotonic()
        act()
        wait_until_none(unfinished, 150)
        took[name] = round(time.monotonic() - began)

    def edit(**spec):
        patch = json.dumps({"spec": spec})
        return lambda: kubectl.run("patch", cluster.kind, cluster.name, "--type=merge", "-p", patch)

    stage("create", 3, lambda: create(cluster.manifest))
    ledger = Ledger(cluster).load()
    time.sleep(IDLE_SECONDS)
    # ACKO restarts pods only for a change of config, and then only their containers.
    config = {"service": {"proto-fd-max": 14000}}
    stage("restart", 3, edit(aerospikeConfig=config), containers(cluster.pods()))
    stage("grow", 4, edit(size=4))
    stage("shrink", 3, edit(size=3))
    try:
        ledger.audit()
    except AssertionError as error:
        print(f"\nUnder {operator}, {error}")
    kubectl.run("delete", cluster.kind, cluster.name, "--cascade=foreground")
    return took


def test_a_life_beside_acko(settings, kubectl, example, chart, operator):
    def three():
        cluster = example("plain")
        cluster.spec |= {"size": 3, "podSpec": {"podManagementPolicy": "Parallel"}}
        return cluster

    peer = PEERS[ACKO.group]
    given = given_for(peer, settings.peers)
    chart.uninstall()
    try:
        with installed_peer(peer, kubectl, given) as old:
            their_times = live("ACKO", three(), old.create)
            theirs = cpu_seconds(kubectl, *kubectl.by_name("pods", f"app={NAME}"))
    finally:
        chart.install()
    started = max(cpu_seconds(operator.kubectl, pod) for pod in operator.pods())
    our_times = live("ours", three(), kubectl.apply)
    ours = max(cpu_seconds(operator.kubectl, pod) for pod in operator.pods())
    print(f"\nCPU: ours {ours:.2f} s ({started:.2f} s to start), ACKO's {theirs:.2f} s")
    print(f"That is {ours / theirs:.1f}x, and the target is 3x")
    print(f"Seconds: ours {our_times}, ACKO's {their_times}")


class Writer(Ledger):
    def __init__(self, cluster, config):
        super().__init__(cluster)
        self._config = config

    def connect(self):
        return closing(aerospike.client({"hosts": self._seeds(), **self._config}))


def roll_by_operation(cluster):
    cluster.spec["operations"] = [{"id": "once", "kind": "PodRestart"}]
    cluster.roll_out()


def roll_by_hand(cluster):
    for pod in cluster.pods():
        cluster.kubectl.run("delete", "pod", pod)
        cluster.wait_for_recovery()


def test_writes_that_fail_in_a_roll(example):
    cluster = example("plain")
    cluster.spec |= {"size": 3, "podSpec": {"podManagementPolicy": "Parallel"}}
    cluster.roll_out()
    for roll in (roll_by_operation, roll_by_hand):
        writers = {name: Writer(cluster, config).load() for name, config in CLIENTS.items()}
        with ExitStack() as stack:
            for writer in writers.values():
                stack.enter_context(writer.losing_nothing())
            roll(cluster)
        failed = {name: len(writer.failures) for name, writer in writers.items()}
        print(f"\nAttempts that failed in {roll.__name__}, by client: {failed}")
