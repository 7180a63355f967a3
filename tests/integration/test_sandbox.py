"""The sandbox itself, with no operator: other tests are worth only as much as it is faithful."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from controller.resources import contract
from tests.sandbox.api import Api, ApiError
from tests.sandbox.clusters import Clusters
from tests.sandbox.history import Happening, most_down_at_once
from tests.sandbox.loopback import AddressRange, free_port
from tests.sandbox.manifests import cluster_manifest
from tests.sandbox.rendered import apply_rendered
from tests.sandbox.sandbox import REPOSITORY
from tests.sandbox.waiting import holds, wait_until

pytestmark = pytest.mark.slow

POD = "db-0-0"
CLAIM = f"data-{POD}"


class Pods:
    """Rendered clusters, and the reads and patches that an operator would make of their pods."""

    def __init__(self, sandbox, namespace):
        self.sandbox = sandbox
        self.api = sandbox.api
        self.namespace = namespace

    def apply(self, **options):
        return apply_rendered(self.sandbox, self.namespace, cluster_manifest(**options))

    def run(self, **options):
        cluster = self.apply(**options)
        self.settle(cluster, options.get("size", 3))
        return cluster

    def settle(self, cluster, size=3):
        def all_ready():
            return sum(self.is_true("ContainersReady", n) for n in cluster.pod_names()) == size

        cluster.wait_until(lambda: all_ready() and cluster.data.settled)

    def get(self, name=POD):
        return self.api.find("Pod", name, self.namespace) or {}

    def is_true(self, kind, name=POD):
        conditions = self.get(name)["status"]["conditions"]
        return any(c["type"] == kind and c["status"] == "True" for c in conditions)

    def container(self, name=contract.SERVER_CONTAINER):
        status = self.get()["status"]
        statuses = status["initContainerStatuses"] + status["containerStatuses"]
        return {container["name"]: container for container in statuses}[name]

    def annotate(self, key, value):
        self.api.patch("Pod", POD, {"metadata": {"annotations": {key: value}}}, self.namespace)

    def annotate_template(self, key, value):
        patch = {"spec": {"template": {"metadata": {"annotations": {key: value}}}}}
        self.api.patch("StatefulSet", "db-0", patch, self.namespace)

        def is_observed():
            found = self.api.get("StatefulSet", "db-0", self.namespace)
            return found["status"]["observedGeneration"] == found["metadata"]["generation"]

        wait_until(is_observed)

    def recreate(self, name=POD):
        uid = self.api.delete("Pod", name, self.namespace)["metadata"]["uid"]
        wait_until(lambda: self.get(name)["metadata"]["uid"] != uid)

    def edit_config(self, edit):
        data = self.api.get("ConfigMap", "db-0-config", self.namespace)["data"]
        patch = {"data": {contract.CONFIG_FILE: edit(data[contract.CONFIG_FILE])}}
        self.api.patch("ConfigMap", "db-0-config", patch, self.namespace)

    def claim(self):
        return self.api.get("PersistentVolumeClaim", CLAIM, self.namespace)

    def expand(self):
        patch = {"spec": {"resources": {"requests": {"storage": "4Gi"}}}}
        self.api.patch("PersistentVolumeClaim", CLAIM, patch, self.namespace)


@pytest.fixture
def pods(sandbox, namespace):
    return Pods(sandbox, namespace)


def test_rendered_pods_find_each_other_by_name_and_answer_on_their_own_addresses(pods):
    cluster = pods.run()
    addresses = {pod["status"]["podIP"] for pod in cluster.pods()}
    assert len(addresses) == 3
    for address in addresses:
        socket.create_connection((address, 3000), timeout=5).close()
    assert [cluster.pod(name).server.node_id for name in cluster.pod_names()] == ["A0", "A1", "A2"]
    assert "cluster_size=3;" in cluster.pod(POD).server.info("statistics")


def test_a_pod_is_ready_only_once_its_gate_is_true_and_keeps_that_condition(pods):
    cluster = pods.run(size=1, podSpec={"readinessGateEnabled": True})
    assert not pods.is_true("Ready")
    gate = {"status": {"conditions": [{"type": contract.READINESS_GATE, "status": "True"}]}}
    pods.api.patch("Pod", POD, gate, pods.namespace, "status", style="strategic")
    cluster.wait_until(lambda: pods.is_true("Ready"))

    cluster.pod(POD).set(unready=True)
    cluster.wait_until(lambda: not pods.is_true("Ready"))
    assert pods.is_true(contract.READINESS_GATE)


def test_a_frozen_server_fails_its_probe_until_it_thaws(pods):
    cluster = pods.run(size=1)
    cluster.pod(POD).freeze()
    cluster.wait_until(lambda: not pods.is_true("Ready"))
    cluster.pod(POD).thaw()
    cluster.wait_until(lambda: pods.is_true("Ready"))
    assert pods.container()["restartCount"] == 0


def test_a_terminating_server_still_answers_and_its_successor_has_a_new_address(pods):
    cluster = pods.run()
    address = pods.get()["status"]["podIP"]
    cluster.pod(POD).set(hold_termination=True)
    pods.api.delete("Pod", POD, pods.namespace)
    holds(lambda: cluster.pod(POD).server.listening and pods.get()["status"]["podIP"] == address)

    cluster.pod(POD).set(hold_termination=False)
    cluster.wait_until(lambda: pods.get()["status"]["podIP"] != address)
    pods.settle(cluster)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((address, 3000), timeout=5)
    assert (cluster.deletions(), cluster.most_down_at_once()) == ([POD], 1)


@pytest.mark.parametrize("persistent", [False, True], ids=["memory", "volumes"])
def test_deleting_two_of_three_pods_loses_records_unless_they_are_on_volumes(pods, persistent):
    cluster = pods.run(persistent=persistent)
    cluster.data.write("test", 1000)
    cluster.data.hold_migrations()
    for name in ("db-0-1", "db-0-2"):
        pods.api.delete("Pod", name, pods.namespace)
    cluster.wait_until(lambda: [h.what for h in cluster.history()].count("gone") == 2)
    assert cluster.most_down_at_once() == 2
    assert bool(cluster.data.lost_partitions()) != persistent


def test_a_killed_server_restarts_in_the_same_pod(pods):
    cluster = pods.run(size=1)
    before = pods.container()
    cluster.pod(POD).kill()
    cluster.wait_until(lambda: pods.container()["restartCount"] == 1 and pods.is_true("Ready"))
    assert pods.container()["containerID"] != before["containerID"]
    assert pods.container()["lastState"]["terminated"]["exitCode"] == 137


@pytest.mark.parametrize(
    ("image", "reason"), [("missing:1", "ImagePullBackOff"), ("crashing:1", "CrashLoopBackOff")]
)
def test_a_broken_sidecar_keeps_the_pod_unready_while_its_server_runs(pods, image, reason):
    cluster = pods.apply(size=1, podSpec={"sidecars": [{"name": "side", "image": image}]})
    cluster.wait_until(lambda: pods.container("side")["state"]["waiting"]["reason"] == reason)
    cluster.wait_until(lambda: pods.container()["ready"])
    assert not pods.is_true("Ready")


def test_a_mounted_config_lags_until_the_pod_is_patched(pods):
    cluster = pods.run(size=1)
    pods.edit_config(lambda text: text.replace("service {", "service {\n\tno-such-key 1", 1))
    cluster.pod(POD).kill()
    cluster.wait_until(lambda: pods.container()["restartCount"] == 1 and pods.is_true("Ready"))

    pods.annotate("touched", "yes")
    cluster.pod(POD).kill()
    cluster.wait_until(
        lambda: "no-such-key" in pods.container()["lastState"]["terminated"]["message"]
    )
    cluster.wait_until(lambda: pods.container()["state"]["waiting"]["reason"] == "CrashLoopBackOff")


def test_a_server_waits_for_the_config_that_its_pod_names_and_for_supplied_values(pods):
    cluster = pods.run(size=1)
    line = "\n\t\talternate-access-address SUPPLIED_EXTERNAL_IP"
    pods.annotate(contract.CONFIG_HASH, "abc")
    cluster.pod(POD).kill()
    cluster.wait_until(lambda: pods.container()["restartCount"] == 1)
    holds(lambda: cluster.pod(POD).server is None, 0.5)

    def add_placeholder(text):
        lines = [
            old + line * ("port 3000" in old and "access" not in old)
            for old in text.splitlines()[1:]
            if "alternate-access-address" not in old
        ]
        return "\n".join([f"{contract.CONFIG_HEADER}abc", *lines, ""])

    pods.edit_config(add_placeholder)
    pods.annotate("touched", "yes")
    cluster.wait_until(lambda: "waits for SUPPLIED_EXTERNAL_IP" in cluster.describe())
    pods.annotate(contract.SUPPLIED, "SUPPLIED_EXTERNAL_IP=127.0.0.8,127.0.0.9")
    cluster.wait_until(lambda: cluster.pod(POD).server)
    for address in ("127.0.0.8", "127.0.0.9"):
        assert f"alternate-access-address {address}\n" in cluster.pod(POD).config


def test_an_unprepared_pod_cleans_once_and_starts_only_when_told(pods, sandbox):
    cluster = pods.run(size=1, persistent=True)
    cluster.data.write("test", 1000)
    pods.annotate_template(contract.UNPREPARED, POD)
    pods.recreate()
    cluster.wait_until(lambda: pods.container(contract.INIT_CONTAINER)["state"]["running"])
    assert not cluster.data.lost_partitions()

    pods.annotate(contract.VOLUME_ORDERS, "deleteFiles:data")
    cluster.wait_until(lambda: pods.is_true("Initialized"))
    assert cluster.data.lost_records() == 1000
    holds(lambda: cluster.pod(POD).server is None, 0.5)
    pods.annotate(contract.VOLUME_ORDERS, contract.DONE)
    cluster.wait_until(lambda: pods.is_true("Ready"))
    assert sandbox.storage.cleanings(pods.namespace) == {CLAIM: ["deleteFiles:data"]}


def test_slow_starts_can_be_held_at_each_stage(pods, sandbox):
    control = sandbox.pod(pods.namespace, POD)
    control.set(hold_init=True, hold_loading=True)
    cluster = pods.apply(size=1, persistent=True)
    cluster.wait_until(lambda: pods.container(contract.INIT_CONTAINER)["state"]["running"])
    holds(lambda: pods.get()["status"]["phase"] == "Pending", 0.5)
    control.set(hold_init=False)
    cluster.wait_until(lambda: control.server)
    holds(lambda: not control.server.listening and not pods.is_true("Ready"))
    control.set(hold_loading=False)
    cluster.wait_until(lambda: pods.is_true("Ready"))


def test_a_warm_restart_keeps_the_pod_and_its_shared_memory(pods):
    cluster = pods.run(size=1, image="aerospike/aerospike-server-enterprise:8.1.1.1")
    cluster.data.write("test", 1000)
    pods.annotate(contract.WARM_RESTART, "1")
    cluster.wait_until(lambda: pods.container()["restartCount"] == 1 and pods.is_true("Ready"))
    assert cluster.pod(POD).server.warm_started
    assert cluster.data.records("test") == 1000
    pods.recreate()
    assert cluster.data.lost_records() == 1000


def test_deleting_a_claim_destroys_its_records(pods):
    cluster = pods.run(size=1, persistent=True)
    cluster.data.write("test", 1000)
    pods.api.delete("StatefulSet", "db-0", pods.namespace)
    cluster.wait_until(lambda: not cluster.pods())
    assert cluster.data.lost_records() == 0
    pods.api.delete("PersistentVolumeClaim", CLAIM, pods.namespace)
    cluster.wait_until(lambda: cluster.data.lost_records() == 1000)


@pytest.mark.parametrize(
    ("behaviour", "condition"),
    [
        ("held", "Resizing"),
        ("infeasible", "ControllerResizeError"),
        ("on-restart", "FileSystemResizePending"),
    ],
)
def test_a_resize_stays_unfinished_until_what_it_waits_for(pods, sandbox, behaviour, condition):
    cluster = pods.run(size=1, persistent=True)
    sandbox.storage.set_resize(pods.namespace, behaviour)
    pods.expand()
    cluster.wait_until(lambda: pods.claim()["status"]["conditions"][0]["type"] == condition)
    assert pods.claim()["status"]["capacity"] == {"storage": "2Gi"}

    if behaviour == "on-restart":
        pods.recreate()
    else:
        sandbox.storage.set_resize(pods.namespace, "immediate", CLAIM)
    cluster.wait_until(lambda: pods.claim()["status"]["capacity"] == {"storage": "4Gi"})
    assert "conditions" not in pods.claim()["status"]


def test_the_fixed_class_refuses_expansion(pods):
    pods.run(size=1, persistent=True, storage_class="fixed")
    with pytest.raises(ApiError, match="must support resize"):
        pods.expand()


def test_a_removed_node_takes_its_local_volume_and_strands_the_pod(pods, nodes):
    cluster = pods.run(size=1, persistent=True, storage_class="local")
    cluster.data.write("test", 1000)
    nodes.remove(pods.get()["spec"]["nodeName"])
    assert cluster.data.lost_records() == 1000
    cluster.wait_until(lambda: pods.get()["status"]["conditions"][0]["reason"] == "Unschedulable")
    nodes.restore()
    assert sorted(nodes.names()) == [f"node-{number}" for number in range(9)]


def test_a_dead_node_finishes_no_deletion_until_it_returns(pods, nodes):
    cluster = pods.run(size=1)
    pod = pods.get()
    nodes.kill(pod["spec"]["nodeName"])
    assert not pods.is_true("Ready")
    assert "running" in pods.container()["state"]
    assert cluster.pod(POD).server is None

    pods.api.delete("Pod", POD, pods.namespace)
    holds(lambda: pods.get()["metadata"]["uid"] == pod["metadata"]["uid"])
    nodes.revive(pod["spec"]["nodeName"])
    cluster.wait_until(lambda: pods.get()["metadata"]["uid"] != pod["metadata"]["uid"])


def test_servers_and_kubelets_outlast_a_restart_of_the_api_server(pods, sandbox):
    cluster = pods.run(size=1)
    server = cluster.pod(POD).server
    sandbox.restart_api_server()
    assert cluster.pod(POD).server == server
    pods.recreate()
    cluster.wait_until(lambda: pods.is_true("Ready"))


def test_the_garbage_collector_knows_a_cluster_as_soon_as_its_kind_is_installed(
    sandbox, crds, namespace
):
    cluster = Clusters(sandbox, namespace, {"own-operator": "true"}).create(cluster_manifest())
    owner = {key: cluster.get()[key] for key in ("apiVersion", "kind")}
    owner |= {"name": cluster.name, "uid": cluster.get()["metadata"]["uid"]}
    metadata = {"name": "owned", "ownerReferences": [owner]}
    sandbox.api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}, namespace)
    cluster.delete()
    wait_until(lambda: sandbox.api.find("ConfigMap", "owned", namespace) is None, timeout=15)


def test_service_accounts_are_held_to_their_roles_and_audited(sandbox, namespace):
    flag = f"--kubeconfig={sandbox.service_account_kubeconfig(namespace, 'default')}"
    refusal = sandbox.kubectl(flag, "-n", namespace, "create", "configmap", "a", check=False)
    assert "forbidden" in refusal.stderr
    sandbox.kubectl("-n", namespace, "create", "configmap", "b")
    wait_until(lambda: len(sandbox.writes(namespace, agent="kubectl")) == 2)
    assert [write.code for write in sandbox.writes(namespace, agent="kubectl")] == [403, 201]
    assert sandbox.writes(namespace) == []


def test_the_proxy_relays_refuses_and_swallows(sandbox, proxy):
    api = Api(proxy.url, sandbox.ca_file, sandbox.token)
    assert api.request("GET", "/readyz") == "ok"
    proxy.refuse()
    with pytest.raises(OSError):
        api.request("GET", "/readyz")
    proxy.restore()
    assert api.request("GET", "/readyz") == "ok"
    api.close()

    proxy.black_hole()
    with socket.create_connection(("127.0.0.1", int(proxy.url.rpartition(":")[2])), 0.5) as silent:
        silent.sendall(b"GET / HTTP/1.0\r\n\r\n")
        with pytest.raises(TimeoutError):
            silent.recv(1)


def test_two_sandboxes_never_share_pod_addresses():
    first, second = AddressRange(), AddressRange()
    assert first.take().split(".")[1] != second.take().split(".")[1]
    first.release()
    second.release()


def test_two_processes_are_never_given_one_port():
    ours = {free_port() for _ in range(200)}
    script = "from tests.sandbox.loopback import free_port as p; print(*(p() for _ in range(200)))"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=REPOSITORY)
    theirs = set(map(int, printed.split()))
    assert len(theirs) > 100
    assert not ours & theirs


def test_children_and_directories_go_when_their_owner_is_killed():
    script = (
        "import time; from tests.sandbox.processes import Child, scratch_directory;"
        "directory = scratch_directory(); child = Child(['sleep', '60'], log=directory / 'log');"
        "print(child.pid, directory, flush=True); time.sleep(60)"
    )
    argv = [sys.executable, "-c", script]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, cwd=REPOSITORY) as owner:
        pid, directory = owner.stdout.readline().split()
        assert os.path.exists(f"/proc/{pid}/exe")
        owner.send_signal(signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{pid}/exe") and not Path(directory).exists())


HISTORIES = {
    "one at a time": ("a:deleting a:gone a:created a:serving b:deleting b:gone", 1),
    "the next goes before the first is back": ("a:deleting a:gone a:created b:deleting", 2),
    "a removed pod stops counting": ("a:deleting a:gone b:deleting b:gone", 1),
    "a crash counts": ("a:stopped b:deleting a:serving", 2),
}


@pytest.mark.parametrize(("words", "expected"), HISTORIES.values(), ids=HISTORIES.keys())
def test_most_down_at_once(words, expected):
    history = [Happening(time.time(), *word.split(":"), settled=True) for word in words.split()]
    assert most_down_at_once(history) == expected
