"""The objects of backups and restores, cut down to what we read."""

from datetime import datetime
from typing import Any

from controller.observed.objects import Meta
from controller.observed.pods import Condition, PodStatus, Slim


class RunMeta(Meta, frozen=True, kw_only=True):
    creation_timestamp: datetime | None = None
    finalizers: tuple[str, ...] = ()


class RunObject(Slim, frozen=True, kw_only=True):
    """An AerospikeBackup, AerospikeRestore or AerospikeBackupService."""

    api_version: str
    kind: str
    metadata: RunMeta
    spec: Any = None
    status: Any = None

    def document(self) -> dict[str, Any]:
        meta = self.metadata
        metadata = {"name": meta.name, "namespace": meta.namespace, "uid": meta.uid}
        return {
            "apiVersion": self.api_version,
            "kind": self.kind,
            "metadata": {**metadata, "annotations": meta.annotations},
            "spec": self.spec,
        }


class JobStatus(Slim, frozen=True, kw_only=True):
    conditions: tuple[Condition, ...] = ()


class Job(Slim, frozen=True, kw_only=True):
    metadata: RunMeta
    status: JobStatus = JobStatus()

    @property
    def end(self) -> Condition | None:
        """The condition that says that it has ended, or is being ended."""
        ends = ("Complete", "Failed", "FailureTarget")
        return next(
            (c for c in self.status.conditions if c.type in ends and c.status == "True"), None
        )


class RunPodStatus(PodStatus, frozen=True, kw_only=True):
    message: str = ""  # such as why the kubelet has evicted it


class RunPod(Slim, frozen=True, kw_only=True):
    metadata: Meta
    status: RunPodStatus = RunPodStatus()
