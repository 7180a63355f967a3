"""Backups against a real API server. No Job controller runs, so the tests play the pod's part."""

import json

import pytest

from tests.integration.loaded import NEW_IMAGE, loaded
from tests.integration.runs import Run, create_claim
from tests.sandbox.api import ApiError
from tests.sandbox.waiting import wait_until

MADE = {"id": "1000", "kind": "Full", "finished": 1_800_000_000, "records": 3, "bytes": 9}
SUCCESS = {"message": "Backed up.", "backup": MADE, "kept": [MADE], "kept_count": 1}


@pytest.fixture(autouse=True)
def claim(sandbox, namespace):
    create_claim(sandbox, namespace, "c")


def test_a_mistyped_claim_starts_no_job_until_it_is_corrected(sandbox, clusters):
    cluster = loaded(clusters, size=1)
    backup = Run(sandbox, cluster, "AerospikeBackup", {"cluster": "db", "storage": {"claim": "d"}})
    assert "no claim d" in backup.wait(phase="Pending", reason="ObjectMissing")["phaseReason"]
    assert backup.jobs() == []
    correction = {"spec": {"storage": {"claim": "c"}}}
    sandbox.api.patch(backup.resource, "it", correction, cluster.namespace)
    backup.wait(phase="Running")


def test_a_restart_waits_for_a_backup_that_outlives_the_operator(sandbox, clusters, start_operator):
    operator = start_operator()
    cluster = loaded(clusters, size=2)
    backup = Run(sandbox, cluster, "AerospikeBackup", {"cluster": "db", "storage": {"claim": "c"}})
    job = backup.wait(phase="Running")["run"]["job"]
    cluster.edit({"spec": {"image": NEW_IMAGE}})
    cluster.wait_reason("BackupRunning")
    operator.restart()
    assert cluster.deletions() == []

    backup.end_with(SUCCESS)
    assert backup.wait(phase="Completed")["lastSuccess"]["time"] == "2027-01-15T08:00:00Z"
    wait_until(lambda: operator.metric("acko_backup_last_records", name="it") == 3, 10)
    cluster.wait_completed()
    assert [each["metadata"]["name"] for each in backup.jobs()] == [job]


def test_a_restart_waits_no_longer_than_the_backup_says(sandbox, clusters):
    cluster = loaded(clusters, size=2)
    spec = {"cluster": "db", "storage": {"claim": "c"}, "delayRestartsFor": "2s"}
    backup = Run(sandbox, cluster, "AerospikeBackup", spec)
    backup.wait(phase="Running")
    cluster.edit({"spec": {"image": NEW_IMAGE}})
    cluster.wait_completed()
    assert backup.status()["phase"] == "Running"


def test_a_restore_can_be_corrected_until_it_starts(sandbox, clusters):
    cluster = loaded(clusters, size=1)
    spec = {"cluster": "bd", "backup": "gone", "storage": {"claim": "c"}}
    restore = Run(sandbox, cluster, "AerospikeRestore", spec)

    def edit(**fields):
        sandbox.api.patch(restore.resource, "it", {"spec": fields}, cluster.namespace)

    restore.wait(phase="Pending", reason="ClusterNotFound")
    edit(cluster="db")
    restore.end_with({"failure": "RecordsDropped", "message": "x", "counts": {"ignored": 2}})
    restore.wait(phase="Failed", reason="RecordsDropped", records={"ignored": 2})
    with pytest.raises(ApiError, match="a restore runs once"):
        edit(merge="Overwrite")


def test_akos_kinds_run_as_jobs_and_keep_passwords_out_of_status(sandbox, clusters, operator):
    cluster, version = loaded(clusters, size=1), "asdb.aerospike.com/v1beta1"
    access = {"seed-nodes": [{"host-name": "db", "port": 3000}]}
    access["credentials"] = {"user": "u", "password": "hunter2"}
    routine = {"source-cluster": "c", "storage": "s", "interval-cron": "@yearly"}
    spec = {
        "backupService": {"name": "it", "namespace": cluster.namespace},
        "config": {"aerospike-cluster": {"c": access}, "backup-routines": {"r": routine}},
        "onDemandBackups": [{"id": "now", "routineName": "r"}],
    }
    sandbox.kubectl("create", "serviceaccount", "aerospike-backup-service", "-n", cluster.namespace)
    backup = Run(sandbox, cluster, "AerospikeBackup", spec, version)
    backup.wait(phase="Pending", reason="ObjectMissing")
    config = {"storage": {"s": {"s3-storage": {"bucket": "b"}}}}
    Run(sandbox, cluster, "AerospikeBackupService", {"config": config}, version).wait(
        phase="Completed"
    )
    backup.end_with(SUCCESS)
    status = backup.wait(phase="Completed", backupCount=1)
    assert status["routines"]["r"]["lastRun"]["cluster"] == f"{cluster.namespace}/db"
    assert "hunter2" not in json.dumps(status) + operator.log()
