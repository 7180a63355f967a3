"""Backups and restores on the sandbox, where a test plays the part of the Job's pod."""

import json

from tests.sandbox.waiting import wait_until


def create_claim(sandbox, namespace, name):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    body = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}}
    sandbox.api.create(body | {"spec": spec}, namespace)


class Run:
    def __init__(self, sandbox, cluster, kind, spec, api_version="acko.io/v1alpha1"):
        self.sandbox, self.namespace = sandbox, cluster.namespace
        self.resource = f"{api_version}/{kind}"
        metadata = {"name": "it", "labels": cluster.get()["metadata"].get("labels", {})}
        manifest = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}
        sandbox.api.create(manifest, self.namespace)

    def status(self):
        return self.sandbox.api.get(self.resource, "it", self.namespace).get("status", {})

    def wait(self, **fields):
        wait_until(lambda: fields.items() <= self.status().items(), 30, lambda: str(self.status()))
        return self.status()

    def jobs(self):
        return self.sandbox.api.list("Job", self.namespace)

    def end_with(self, result):
        [job] = wait_until(self.jobs, 30)
        template, meta = job["spec"]["template"], job["metadata"]
        owner = {"apiVersion": "batch/v1", "kind": "Job", "controller": True}
        owner |= {"name": meta["name"], "uid": meta["uid"]}
        metadata = template["metadata"] | {"name": meta["name"], "ownerReferences": [owner]}
        spec = template["spec"] | {"schedulerName": "nobody"}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
        self.sandbox.api.create(pod, self.namespace)
        state = {"terminated": {"exitCode": 0, "message": json.dumps(result)}}
        container = {"name": "run", "image": "", "imageID": "", "ready": False, "restartCount": 0}
        patch = {"status": {"containerStatuses": [container | {"state": state}]}}
        self.sandbox.api.patch("Pod", meta["name"], patch, self.namespace, subresource="status")
