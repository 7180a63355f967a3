"""Backups and restores as their user sees them, with storage to put them in."""

import json
import time

import aerospike
from aerospike_helpers.batch.records import BatchRecords, Write
from aerospike_helpers.operations import operations

from tests.e2e.kubectl import is_true
from tests.e2e.plugin import run_plugin
from tests.e2e.records import BATCH, NAMESPACE, PATIENT, Ledger
from tests.e2e.waiting import wait_until_none

S3_PORT, S3_KEYS = 8333, {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "not-in-logs"}
UDF = "function twice(record) return 2 * record['number'] end\n"
FOR_EVER, A_DAY = -1, 86400


class Runs:
    def __init__(self, kubectl, image):
        self.kubectl, self.image = kubectl, image

    def apply(self, kind, name, **spec):
        manifest = {"apiVersion": "acko.io/v1alpha1", "kind": f"Aerospike{kind}"}
        spec = {"image": self.image, **spec}
        self.kubectl.apply({**manifest, "metadata": {"name": name}, "spec": spec})

    def status(self, kind, name):
        return self.kubectl.get(f"aerospike{kind.lower()}s.acko.io", name).get("status", {})

    def wait(self, kind, name, holds, seconds=300):
        found = {}

        def why_not():
            found.clear()
            found.update(self.status(kind, name))
            return None if holds(found) else f"the status is {found}"

        wait_until_none(why_not, seconds)
        return found

    def ended(self, kind, name):
        return self.wait(kind, name, lambda s: s.get("phase") in ("Completed", "Failed", "Error"))

    def run(self, kind, name, **spec):
        self.apply(kind, name, **spec)
        return self.ended(kind, name)

    def plugin(self, *arguments):
        return run_plugin(self.kubectl, *arguments)

    def claim(self, storage_class):
        """Make the claim `backups`, and a pod `shell` that has it at /backups, and absctl."""
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        spec["storageClassName"] = storage_class["metadata"]["name"]
        self._create("PersistentVolumeClaim", "backups", spec=spec)
        self._pod_on_claim("shell", "sleep 9999")
        return {"claim": "backups"}

    def in_new_pod(self, name, script, unwatched_seconds):
        """Run a script as a pod's first act, as a Job would, and return what it prints."""
        self._pod_on_claim(name, f"{script}; echo over; sleep 9999", unwatched_seconds)
        wait_until_none(lambda: None if "over\n" in self.kubectl.run("logs", name) else name, 60)
        said = self.kubectl.run("logs", name)
        self.kubectl.run("delete", "pod", name)
        return said

    def shell(self, script):
        return self.kubectl.run("exec", "shell", "--", "sh", "-ec", script)

    def bucket(self, image):
        """Start an S3 server that asks for a login, and return the `storage` for a bucket there."""
        self._create("Secret", "s3", stringData=S3_KEYS)
        command = ["weed", "server", "-s3", "-dir=/tmp", "-master.telemetry=false"]
        command += ["-master.volumeSizeLimitMB=64", "-volume.max=20", "-ip.bind=0.0.0.0"]
        container = {"name": "s3", "image": image, "command": command}
        container["envFrom"] = [{"secretRef": {"name": "s3"}}]
        container["readinessProbe"] = {"tcpSocket": {"port": S3_PORT}, "periodSeconds": 1}
        address = self._pod("s3", container)["status"]["podIP"]
        shell = ["exec", "-i", "s3", "--", "weed", "shell"]
        self.kubectl.run(*shell, stdin="s3.bucket.create -name backups\n")
        s3 = {"bucket": "backups", "endpoint": f"http://{address}:{S3_PORT}", "secretName": "s3"}
        return {"s3": s3, "path": "team/db"}

    def _pod_on_claim(self, name, script, unwatched_seconds=0):
        container = {"name": "shell", "image": self.image, "command": ["sh", "-c", script]}
        container["volumeMounts"] = [{"name": "backups", "mountPath": "/backups"}]
        volume = {"name": "backups", "persistentVolumeClaim": {"claimName": "backups"}}
        identity = {"runAsUser": 65532, "fsGroup": 65532}
        self._pod(name, container, unwatched_seconds, volumes=[volume], securityContext=identity)

    def _create(self, kind, name, **fields):
        self.kubectl.apply({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields})

    def _pod(self, name, container, unwatched_seconds=0, **spec):
        spec |= {"containers": [container], "terminationGracePeriodSeconds": 0}
        self._create("Pod", name, spec=spec)
        time.sleep(unwatched_seconds)
        wait_until_none(
            lambda: None if is_true(self.kubectl.get("pod", name), "Ready") else name, 120
        )
        return self.kubectl.get("pod", name)


def fill(cluster, count, directory):
    """Write records of several types in two sets, half with a TTL, an index and a UDF."""
    with Ledger(cluster).connect() as client:
        for start in range(0, count, BATCH):
            batch = BatchRecords([_write(number) for number in range(start, start + BATCH)])
            client.batch_write(batch, PATIENT)
            assert {record.result for record in batch.batch_records} == {0}
        client.index_single_value_create(
            NAMESPACE, "even", "number", aerospike.INDEX_NUMERIC, "by_number"
        )
        (directory / "module.lua").write_text(UDF)
        client.udf_put(str(directory / "module.lua"))


def contents(cluster):
    """Return each record's bins and its time of expiry, by its set and digest."""
    found = {}

    def keep(record):
        (_, set_name, _, digest), meta, bins = record
        ends = time.time() + meta["ttl"] if meta["ttl"] <= A_DAY else None
        found[set_name, bytes(digest)] = json.dumps(bins, sort_keys=True, default=repr), ends

    with Ledger(cluster).connect() as client:
        client.query(NAMESPACE).foreach(keep, PATIENT)
    return found


def assert_equal(original, copy):
    assert copy.keys() == original.keys()
    for key, (bins, ends) in original.items():
        assert copy[key][0] == bins
        assert copy[key][1] == ends or abs(copy[key][1] - ends) < 30


def _write(number):
    bins = {"number": number, "text": f"é\n{number}" * 10, "blob": number.to_bytes(8)}
    bins |= {"list": [number, 0.5], "map": {"of": number}}
    key = NAMESPACE, "odd" if number % 2 else "even", number
    ttl = A_DAY if number % 4 < 2 else FOR_EVER
    return Write(key, [operations.write(*each) for each in bins.items()], policy={"ttl": ttl})
