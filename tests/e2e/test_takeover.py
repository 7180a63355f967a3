"""Clusters that the real ACKO and AKO have made are taken over, and given back."""

import json
import subprocess
import sys
import time

import pytest

from controller.model.dialect import ACKO, ASDB
from controller.takeover.peers import PEERS
from tests.e2e import servers
from tests.e2e.kubectl import is_true, uids
from tests.e2e.peer_operator import given_for, installed_peer
from tests.e2e.records import Ledger
from tests.e2e.waiting import wait_until_none

pytestmark = [pytest.mark.timeout(900), pytest.mark.alone]

SERVER, INIT = "aerospike-server", "aerospike-init"


class Move:
    """A peer's cluster, and the command that moves it between the two operators."""

    def __init__(self, cluster, old, install_ours, folder):
        self.cluster, self.kubectl, self.old = cluster, cluster.kubectl, old
        self._install_ours, self._folder = install_ours, folder

    def command(self, *flags):
        """Run it, and install our operator when it says so."""
        where = ("--namespace", self.kubectl.namespace, "--kubeconfig", self.kubectl.kubeconfig)
        program = (sys.executable, "-m", "controller.cli.main", "takeover", self.cluster.name)
        options = ("--yes", "--timeout=90s", f"--save={self._folder / 'saved.json'}")
        lines = []
        with subprocess.Popen(
            [*program, *where, *options, *flags],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            for line in process.stdout:
                print(line, end="")
                lines.append(line)
                if "helm install" in line:
                    self._install_ours()
        assert process.returncode == 0, "".join(lines)
        return "".join(lines)

    def edit(self, **spec):
        patch = json.dumps({"spec": spec})
        self.kubectl.run("patch", self.cluster.kind, "db", "--type=merge", "--patch", patch)
        self.cluster.spec.update(spec)
        self.cluster.wait_for_recovery()

    def wait_for_peer(self, seconds=120):
        """Wait until the peer has finished, and the servers have settled."""

        def unfinished():
            status, pods = self.cluster.status(), self.cluster.pods()
            ready = [name for name, pod in pods.items() if is_true(pod, "Ready")]
            if status.get("phase") == "Completed" and len(ready) < len(pods):
                # ACKO may stop looking before it has opened the gate of a pod that it restarted.
                nudge = f"example.com/look-again={time.time() // 5:.0f}"
                self.kubectl.run("annotate", "--overwrite", self.cluster.kind, "db", nudge)
            ours = [n for n, p in pods.items() if "acko.io/format" in p["metadata"]["annotations"]]
            if (
                status.get("phase") != "Completed"
                or len(ready) != self.cluster.spec["size"]
                or ours
            ):
                return f"phase {status.get('phase')}, ready {ready}, ours {ours}\n{self.old.log()}"
            return servers.why_unsettled(self.cluster.addresses())

        wait_until_none(lambda: self._why_podless() or unfinished(), seconds)

    def identity(self):
        """All that neither a takeover nor a rollback may change."""
        cluster, services = self.cluster, self.kubectl.by_name("services").values()
        return {
            "pods": uids(cluster.pods()),
            "containers": cluster.processes(),
            "claims": uids(cluster.claims()),
            "node ids": cluster.ask("node"),
            "cluster key": cluster.reported("statistics", "cluster_key"),
            "services": {
                s["metadata"]["uid"]: (
                    s["spec"]["clusterIP"],
                    {port["port"]: port.get("nodePort") for port in s["spec"]["ports"]},
                )
                for s in services
            },
            "ready since": {
                name: [c["lastTransitionTime"] for c in conditions if c["type"] == "Ready"]
                for name, pod in cluster.pods().items()
                if (conditions := pod["status"]["conditions"])
            },
        }

    def endpoints(self):
        slices = self.kubectl.by_name("endpointslices", "kubernetes.io/service-name!=old-operator")
        return {
            (each["metadata"]["labels"]["kubernetes.io/service-name"], *endpoint["addresses"], port)
            for each in slices.values()
            for endpoint in each["endpoints"] or ()
            for port in (listed.get("port") for listed in each["ports"] or ())
        }

    def start_again(self, name):
        """Do to a pod what its node's reboot would: run its init container, then its server.

        An ephemeral copy stands in for the init container, so that no node has to be stopped.
        """
        pod = self.kubectl.get("pod", name)
        init = next(each for each in pod["spec"]["initContainers"] if each["name"] == INIT)
        fields = {
            key: init[key] for key in ("image", "command", "env", "volumeMounts") if key in init
        }
        patch = json.dumps({"spec": {"ephemeralContainers": [{"name": "again", **fields}]}})
        self.kubectl.run("patch", "pod", name, "--subresource=ephemeralcontainers", "-p", patch)

        def ending():
            statuses = self.kubectl.get("pod", name)["status"].get("ephemeralContainerStatuses", ())
            return next((each["state"].get("terminated") for each in statuses), None)

        wait_until_none(lambda: None if ending() else "the init container still runs", 60)
        assert ending()["exitCode"] == 0, self.kubectl.run("logs", name, "-c", "again")
        # The running server would not notice that its file had been deleted.
        assert self.kubectl.run("exec", name, "-c", SERVER, "--", "find", "/opt", "-name", "*.dat")
        before = self.cluster.processes()
        self.kubectl.run("exec", name, "-c", SERVER, "--", "sh", "-c", "kill 1")
        wait_until_none(lambda: "no restart" if self.cluster.processes() == before else None, 60)
        self.cluster.wait_for_recovery()
        assert self.kubectl.get("pod", name)["metadata"]["uid"] == pod["metadata"]["uid"]

    def _why_podless(self):
        pods = self.cluster.pods().values()
        started = pods and all("annotations" in pod["metadata"] for pod in pods)
        return None if started else f"the pods have not started\n{self.old.log()}"


@pytest.fixture
def install_ours(request, settings, operator):
    """Take our operator away, and give the function that installs it. Afterwards it is back."""
    if settings.operator_installed:
        pytest.skip("replaces the operator: unset E2E_OPERATOR")
    if settings.operator_image:
        chart = request.getfixturevalue("chart")
        remove, install = chart.uninstall, chart.install
    else:
        remove, install = operator.stop, lambda: operator.why_down() and operator.start()
    remove()
    yield install
    remove()
    install()


@pytest.fixture
def move(request, settings, kubectl, example, tmp_path):
    peer = PEERS[request.param.group]
    given = given_for(peer, settings.peers)
    install_ours = request.getfixturevalue("install_ours")
    with installed_peer(peer, kubectl, given) as old:
        cluster = example(f"from-{peer.name.lower()}")
        cluster.spec["image"] = given.get("SERVER_IMAGE", settings.image)
        old.create(cluster.manifest)
        moving = Move(cluster, old, install_ours, tmp_path)
        moving.wait_for_peer()
        yield moving


@pytest.mark.parametrize("move", [ACKO, ASDB], ids=["ACKO", "AKO"], indirect=True)
def test_a_takeover_and_its_rollback_restart_nothing_and_fail_no_write(move):
    cluster, ledger = move.cluster, Ledger(move.cluster).load(5000)
    before, endpoints = move.identity(), move.endpoints()

    with ledger.losing_nothing():
        move.command()
        stored = move.kubectl.get(cluster.kind, "db")
        assert (stored["status"]["reason"], stored["metadata"].get("finalizers")) == (
            "Settled",
            None,
        )
        assert (move.identity(), move.endpoints()) == (before, endpoints)

        assert "will restart no pod" in move.command("--rollback")
        move.wait_for_peer()
        assert (move.identity(), move.endpoints()) == (before, endpoints)
        assert "progress" not in cluster.status()

        move.command()
        assert move.identity() == before
    assert ledger.failures == []

    with ledger.losing_nothing():
        move.start_again(max(cluster.pods()))
    assert ledger.copies() == 2


@pytest.mark.parametrize("move", [ACKO], ids=["ACKO"], indirect=True)
def test_a_taken_over_cluster_rolls_and_shrinks_and_can_still_be_given_back(move):
    cluster, ledger = move.cluster, Ledger(move.cluster).load(5000)
    inherited, claims = uids(cluster.pods()), uids(cluster.claims())

    with ledger.losing_nothing():
        move.command()
        move.edit(operations=[{"id": "once", "kind": "PodRestart"}])
        assert uids(cluster.pods()).isdisjoint(inherited)
        assert uids(cluster.claims()) == claims
        move.edit(size=2, operations=None)
    assert ledger.copies() == 2

    with ledger.losing_nothing():
        assert "has made: db-1-0, db-2-0." in move.command("--rollback")
        move.wait_for_peer(150)
    assert uids(cluster.claims()) < claims
