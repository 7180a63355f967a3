"""Backups and restores with the real absctl."""

import time

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.e2e.backups import S3_KEYS, Runs, assert_equal, contents, fill
from tests.e2e.cluster import Cluster
from tests.e2e.records import NAMESPACE, Ledger
from tests.e2e.waiting import wait_until_none

pytestmark = pytest.mark.timeout(1800)

CHECKSUMS = "cd /backups; find . -type f | sort | xargs sha256sum"


@pytest.fixture
def runs(settings, kubectl):
    if not settings.absctl_image:
        pytest.skip("set E2E_ABSCTL_IMAGE to an image that has absctl")
    if not (settings.operator_image or settings.operator_installed or settings.job_image):
        pytest.skip("set E2E_OPERATOR_IMAGE or E2E_JOB_IMAGE: a Job runs the operator's image")
    return Runs(kubectl, settings.absctl_image)


@pytest.fixture
def clusters(example, kubectl):
    """Start clusters side by side, each from its name, its size and its nsup-period."""

    def start(*shapes):
        started = []
        for name, size, period in shapes:
            manifest = example("plain").manifest
            manifest["metadata"]["name"] = name
            manifest["spec"] |= {"size": size, "podSpec": {"podManagementPolicy": "Parallel"}}
            manifest["spec"]["aerospikeConfig"]["namespaces"][0]["nsup-period"] = period
            kubectl.apply(manifest)
            started.append(Cluster(kubectl, manifest))
        for cluster in started:
            cluster.roll_out()
        return started

    return start


def assert_clone(original, cluster):
    assert_equal(original, contents(cluster))
    assert all("indexname=by_number" in reply for reply in cluster.ask("sindex-list").values())
    with Ledger(cluster).connect() as client:
        assert client.apply((NAMESPACE, "odd", 21), "module", "twice", []) == 42


def test_a_claim_and_a_bucket_each_clone_a_cluster(
    runs, clusters, settings, storage_class, tmp_path
):
    if not settings.s3_image:
        pytest.skip("set E2E_S3_IMAGE to an image that has SeaweedFS")
    source, larger, smaller = clusters(("source", 2, 120), ("larger", 3, 120), ("smaller", 1, 120))
    fill(source, 100_000, tmp_path)
    original, claim = contents(source), runs.claim(storage_class)
    assert len(original) == 100_000

    status = runs.run("Backup", "near", cluster="source", storage=claim)
    assert (status["phase"], status["lastSuccess"]["records"]) == ("Completed", 100_000), status
    restored = runs.plugin("restore", "larger", "--backup", "near")
    assert "Restored 100,000 records" in restored.stdout, restored
    assert_clone(original, larger)
    again = runs.plugin("restore", "larger", "--backup", "near")
    assert (again.returncode, "has 100,000 records" in again.stderr) == (1, True), again
    status = runs.run("Restore", "gaps", cluster="larger", backup="near", merge="KeepExisting")
    assert (status["phase"], status["records"].get("existed")) == ("Completed", 100_000), status

    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    pem = rsa.generate_private_key(65537, 2048).private_bytes(*form, serialization.NoEncryption())
    runs.kubectl.run("create", "secret", "generic", "key", f"--from-literal=key.pem={pem.decode()}")
    far = {"storage": runs.bucket(settings.s3_image), "encryption": {"secretName": "key"}}
    status = runs.run("Backup", "far", cluster="source", compression="zstd", parallel=2, **far)
    assert status["phase"] == "Completed", status
    told = runs.kubectl.run("get", "asb,jobs,configmaps,events", "--output=json")
    told += runs.kubectl.run("logs", f"job/{status['lastRun']['job']}")
    assert S3_KEYS["AWS_SECRET_ACCESS_KEY"] not in told

    # Nothing is left but the bucket.
    runs.kubectl.run("delete", "asb", "--all")
    runs.kubectl.run("delete", source.kind, source.name)
    status = runs.run("Restore", "rescue", cluster="smaller", backup="far", **far)
    assert status["phase"] == "Completed", status
    assert_clone(original, smaller)


def test_each_failure_names_its_cause_and_spares_the_good_backup(
    runs, clusters, storage_class, tmp_path
):
    source, no_nsup = clusters(("source", 2, 120), ("no-nsup", 1, 0))
    fill(source, 10_000, tmp_path)
    claim = runs.claim(storage_class)
    good = runs.run("Backup", "b", cluster="source", storage=claim, keep=1)["lastSuccess"]
    files = runs.shell(CHECKSUMS)

    def start_slowly(request):
        runs.apply("Backup", "b", cluster="source", storage=claim, keep=1, recordsPerSecond=300)
        runs.kubectl.run("annotate", "--overwrite", "asb/b", f"acko.io/run-now={request}")
        return runs.wait("Backup", "b", lambda s: s.get("progress", {}).get("percent"))["run"][
            "job"
        ]

    def assert_fails(status, reason, cause):
        assert (status["phase"], status["reason"]) == ("Failed", reason), status
        assert cause in status["phaseReason"]
        assert set(files.splitlines()) <= set(runs.shell(CHECKSUMS).splitlines())

    # No signal from inside its namespace kills process 1, but a limit on its CPU time does.
    job = start_slowly("to-be-killed")
    limit = "import resource; resource.prlimit(1, resource.RLIMIT_CPU, (0, 0))"
    runs.kubectl.run("exec", f"job/{job}", "-c", "run", "--", "sh", "-c", f"python -c '{limit}' &")
    assert_fails(runs.ended("Backup", "b"), "Interrupted", "killed")
    assert "unfinished" in runs.shell(CHECKSUMS)

    start_slowly("while-a-pod-dies")
    processes = source.processes()
    source.spec["operations"] = [{"id": "later", "kind": "PodRestart", "podList": ["source-0-0"]}]
    source.kubectl.apply(source.manifest)
    wait_until_none(lambda: None if source.status()["reason"] == "BackupRunning" else "no wait", 20)
    assert source.processes() == processes
    runs.kubectl.run("delete", "pod", "source-0-1")
    status = runs.ended("Backup", "b")
    assert_fails(status, "CopiesLost", "lost a node")
    assert (status["lastSuccess"], runs.shell(CHECKSUMS)) == (good, files)

    status = runs.run("Restore", "drops", cluster="no-nsup", backup="b", recordsPerSecond=0)
    assert_fails(status, "TargetUnfit", "no nsup-period")
    assert contents(no_nsup) == {}
    status = runs.run("Restore", "drops-some", cluster="no-nsup", backup="b", sets=["odd"])
    assert_fails(status, "RecordsDropped", "refused 2,500 records")

    runs.shell(
        "cp -r /backups/b /backups/spoilt; "
        "printf X | dd of=$(ls /backups/spoilt/backup/*/data/test/*) bs=1 seek=9999 conv=notrunc"
    )
    spoilt = {"backup": "spoilt", "storage": claim, "merge": "Overwrite"}
    assert_fails(
        runs.run("Restore", "spoilt", cluster="source", **spoilt), "BackupDamaged", "checksum"
    )


def test_a_schedule_prunes_and_outlives_the_operator(
    runs, clusters, storage_class, stopped_operator, tmp_path
):
    source, copy = clusters(("source", 1, 120), ("copy", 1, 120))
    fill(source, 1000, tmp_path)
    spec = {"cluster": "source", "storage": runs.claim(storage_class), "keep": 2}
    runs.apply("Backup", "often", schedule="* * * * *", **spec)
    assert runs.plugin("backup", "source").returncode == 0
    first = runs.status("Backup", "often")["lastSuccess"]["id"]
    with stopped_operator():
        before = runs.status("Backup", "often").get("scheduledUntil")
        time.sleep(61 - time.time() % 60)
    runs.wait("Backup", "often", lambda s: s.get("scheduledUntil") != before and "run" not in s)

    runs.apply("Backup", "often", schedule="* * * * *", suspend=True, **spec)
    assert runs.plugin("backup", "often").returncode == 0
    status = runs.status("Backup", "often")
    kept = [each["id"] for each in status["backups"]]
    assert (len(kept), first in kept, "lastFailure" in status) == (2, False, False)
    assert runs.shell("ls /backups/often/backup").split() == kept[::-1]

    with Ledger(source).connect() as client:
        client.remove_bin((NAMESPACE, "odd", 1), ["text"])
        client.put((NAMESPACE, "new", 1), {"number": 1})
    assert runs.plugin("backup", "often", "--incremental").returncode == 0
    assert "Incremental" in runs.plugin("backups").stdout
    assert runs.plugin("restore", "copy", "--backup", "often").returncode == 0
    assert_clone(contents(source), copy)

    files = runs.shell(CHECKSUMS)
    runs.kubectl.run("delete", "asb/often", "--cascade=foreground")
    assert runs.shell(CHECKSUMS) == files
