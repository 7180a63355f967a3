"""Resizes, hibernation, maintenance windows and deletion protection."""

import subprocess
import time

import pytest

from controller.model.clock import seconds_of, timestamp
from controller.model.quantity import parse_quantity
from tests.e2e.kubectl import KubectlError, is_true, uids
from tests.e2e.plugin import run_plugin
from tests.e2e.records import Ledger
from tests.e2e.waiting import wait_until_none

pytestmark = pytest.mark.timeout(1200)

LIMIT = "cat /sys/fs/cgroup/memory.max 2>/dev/null || cat /sys/fs/cgroup/memory/*.limit_in_bytes"


def sized(cpu, memory):
    resources = {"requests": {"cpu": cpu, "memory": "256Mi"}, "limits": {"memory": memory}}
    return {"aerospikeContainer": {"resources": resources}, "podManagementPolicy": "Parallel"}


def test_a_resize_restarts_no_container_unless_it_has_to(example):
    cluster = example("plain")
    cluster.spec["podSpec"] = sized("50m", "1Gi")
    cluster.roll_out()
    ledger, processes = Ledger(cluster).load(), cluster.processes()
    key = cluster.reported("statistics", "cluster_key")
    for cpu, memory in (("80m", "2Gi"), ("60m", "1536Mi")):
        cluster.spec["podSpec"] = sized(cpu, memory)
        cluster.roll_out()
        for name, pod in cluster.pods().items():
            [server] = pod["status"]["containerStatuses"]
            assert server["resources"]["requests"]["cpu"] == cpu
            enforced = cluster.kubectl.run("exec", name, "--", "sh", "-c", LIMIT).split()
            assert str(int(parse_quantity(memory))) in enforced
    assert (cluster.processes(), cluster.reported("statistics", "cluster_key")) == (processes, key)

    # No node has so many, so the pod that is restarted instead stays Pending, and only that one.
    cluster.spec["podSpec"] = sized("4000", "1536Mi")
    cluster.kubectl.apply(cluster.manifest)
    cluster.wait_until_said("Insufficient cpu")
    cluster.spec["podSpec"] = sized("60m", "1536Mi")
    cluster.roll_out()
    assert len(cluster.processes() & processes) == 1
    ledger.audit()


def test_hibernation_loses_no_record(example):
    cluster = example("persistent")
    cluster.roll_out()
    ledger, claims = Ledger(cluster).load().delete_some(), uids(cluster.claims())
    cluster.spec["hibernated"] = True
    cluster.kubectl.apply(cluster.manifest)
    status = cluster.wait_until_said("No pod runs")
    assert (status["phase"], cluster.pods(), uids(cluster.claims())) == ("Hibernated", {}, claims)
    assert "deleted from namespace test may then come back" in status["phaseReason"]

    cluster.spec["hibernated"] = False
    cluster.kubectl.apply(cluster.manifest)
    cluster.wait_for_recovery()
    ledger.audit()
    assert (ledger.copies(), uids(cluster.claims())) == (2, claims)
    stored = cluster.kubectl.get(cluster.kind, cluster.name)
    assert is_true(stored, "DeletedRecordsMayBeBack") or not ledger.revived()


def test_a_restart_waits_for_its_window_or_for_the_word(example):
    cluster = example("plain")
    cluster.spec |= {"size": 1, "podSpec": {"podManagementPolicy": "Parallel"}}
    cluster.spec["maintenanceWindows"] = [{"schedule": "0 0 29 2 *", "duration": "1m"}]
    cluster.roll_out()
    cluster.scale(2)
    ledger, first = Ledger(cluster).load(1000), cluster.pods()["plain-0-0"]["metadata"]["uid"]

    opening = (int(time.time()) + 80) // 60 * 60
    window = {"schedule": f"{opening // 60 % 60} * * * *", "duration": "2s"}
    cluster.spec["maintenanceWindows"] = [window]
    cluster.spec["operations"] = [{"id": "timed", "kind": "PodRestart"}]
    cluster.kubectl.apply(cluster.manifest)
    status = cluster.wait_until_said(f"window opens, at {timestamp(opening)}")
    assert status["nextMaintenanceWindow"] == timestamp(opening)
    cluster.wait_until_said("Waiting to stop plain-0-0 until a maintenance window opens", 300)
    created = seconds_of(cluster.pods()["plain-0-1"]["metadata"]["creationTimestamp"])
    assert created >= opening
    assert cluster.pods()["plain-0-0"]["metadata"]["uid"] == first

    assert run_plugin(cluster.kubectl, "maintain", cluster.name).returncode == 0
    cluster.wait_until_said("Rolled out", 300)
    assert cluster.pods()["plain-0-0"]["metadata"]["uid"] != first
    ledger.audit()


@pytest.mark.alone
def test_deleting_is_refused_with_protection_and_warned_of_without(example, settings):
    if not (settings.operator_image or settings.operator_installed):
        pytest.skip("the warning comes with the chart: set E2E_OPERATOR_IMAGE")
    cluster = example("plain")
    cluster.spec |= {"size": 1, "deletionProtection": True}
    cluster.roll_out()
    Ledger(cluster).load(1000)
    kubectl = cluster.kubectl
    for doomed in (f"{cluster.kind}/{cluster.name}", f"namespace/{kubectl.namespace}"):
        with pytest.raises(KubectlError, match=r"spec\.deletionProtection"):
            kubectl.run("delete", doomed, "--wait=false")

    cluster.spec["deletionProtection"] = False
    cluster.roll_out()
    wait_until_none(lambda: None if "onDeletion" in cluster.status() else "no records seen", 90)
    command = ["kubectl", "--kubeconfig", kubectl.kubeconfig, "-n", kubectl.namespace, "delete"]
    deleted = subprocess.run([*command, cluster.kind, cluster.name], capture_output=True, text=True)
    assert deleted.returncode == 0
    assert "destroys about 1,000 records of its namespace test" in deleted.stderr
