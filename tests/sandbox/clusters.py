"""Handles on AerospikeClusters, whose waits explain their timeouts."""

from collections.abc import Callable
from typing import Any, TypeVar

import yaml

from controller.model.dialect import ACKO, KIND
from controller.resources import contract
from tests.sandbox import waiting
from tests.sandbox.api import Json
from tests.sandbox.audit import Request
from tests.sandbox.history import Happening, most_down_at_once
from tests.sandbox.sandbox import Sandbox

T = TypeVar("T")


class ClusterHandle:
    def __init__(
        self, sandbox: Sandbox, namespace: str, name: str, api_version: str = ACKO.api_version
    ) -> None:
        self.name = name
        self.namespace = namespace
        self.kind = f"{api_version}/{KIND}"
        self.data = sandbox.world.cluster(f"{namespace}/{name}")
        self._sandbox = sandbox
        self._api = sandbox.api
        self._forgotten = 0

    def get(self) -> Any:
        return self._api.get(self.kind, self.name, self.namespace)

    def find(self) -> Any:
        """None if the cluster does not exist."""
        return self._api.find(self.kind, self.name, self.namespace)

    def status(self) -> Json:
        return dict(self.get().get("status", {}))

    def condition(self, kind: str) -> Json | None:
        return next((c for c in self.status().get("conditions", []) if c["type"] == kind), None)

    def edit(self, merge_patch: Json) -> Any:
        return self._api.patch(self.kind, self.name, merge_patch, self.namespace)

    def scale(self, size: int) -> None:
        self._api.patch(self.kind, self.name, {"spec": {"replicas": size}}, self.namespace, "scale")

    def delete(self) -> None:
        self._api.delete(self.kind, self.name, self.namespace)

    def delete_pod(self, name: str) -> None:
        self._api.delete("Pod", name, self.namespace)

    def pods(self) -> list[Json]:
        return self._own("Pod")

    def claims(self) -> list[Json]:
        return self._own("PersistentVolumeClaim")

    def stateful_sets(self) -> list[Json]:
        return self._own("StatefulSet")

    def pod_names(self) -> list[str]:
        return list(self.pod_uids())

    def pod_uids(self) -> dict[str, str]:
        return {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in self.pods()}

    def pod(self, name: str) -> Any:
        """A `PodControl`."""
        return self._sandbox.pod(self.namespace, name)

    def events(self) -> list[Json]:
        """The events about the cluster itself, oldest first."""
        about = f"involvedObject.kind={KIND},involvedObject.name={self.name}"
        events = self._api.list("Event", self.namespace, fields=about)
        return sorted(events, key=lambda event: int(event["metadata"]["resourceVersion"]))

    def writes(self) -> list[Request]:
        """The operator's writes to this cluster's namespace."""
        return self._sandbox.writes(self.namespace)

    def history(self) -> list[Happening]:
        return self._sandbox.history(self.namespace, self.name)[self._forgotten :]

    def forget_history(self) -> None:
        self._forgotten += len(self.history())

    def deletions(self) -> list[str]:
        return [happening.pod for happening in self.history() if happening.what == "deleting"]

    def most_down_at_once(self) -> int:
        return most_down_at_once(self.history())

    def wait_until(self, check: Callable[[], T], timeout: float = 60) -> T:
        __tracebackhide__ = True
        return waiting.wait_until(check, timeout, self.describe)

    def wait_for(self, predicate: Callable[[Any], object], timeout: float = 60) -> Any:
        """Return the cluster object that first satisfies the predicate."""
        __tracebackhide__ = True
        return self.wait_until(lambda: predicate(found := self.get()) and found, timeout)

    def wait_completed(self, timeout: float = 60) -> Any:
        __tracebackhide__ = True
        return self.wait_for(is_completed, timeout)

    def wait_reason(self, reason: str, timeout: float = 60) -> Any:
        __tracebackhide__ = True
        return self.wait_for(lambda cluster: cluster["status"]["reason"] == reason, timeout)

    def holds(self, check: Callable[[], object], seconds: float = 1) -> None:
        __tracebackhide__ = True
        waiting.holds(check, seconds, self.describe)

    def describe(self) -> str:
        awaited = {name: self.pod(name).awaited for name in self.pod_names()}
        lines = [
            f"{self.namespace}/{self.name}: {_describe_cluster(self.find())}",
            "pods:",
            *(
                f"  {_describe_pod(pod, awaited.get(pod['metadata']['name']))}"
                for pod in self.pods()
            ),
            "events:",
            *(f"  {e['type']} {e['reason']}: {e.get('message')}" for e in self.events()[-15:]),
        ]
        return "\n".join(lines)

    def _own(self, kind: str) -> list[Json]:
        items = self._api.list(kind, self.namespace, labels=f"{contract.CLUSTER}={self.name}")
        return sorted(items, key=lambda item: item["metadata"]["name"])


class Clusters:
    """Makes clusters in one namespace, each with these labels added."""

    def __init__(
        self, sandbox: Sandbox, namespace: str, labels: dict[str, str] | None = None
    ) -> None:
        self._sandbox = sandbox
        self._namespace = namespace
        self._labels = labels or {}

    def create(self, manifest: Json | str) -> ClusterHandle:
        document = yaml.safe_load(manifest) if isinstance(manifest, str) else manifest
        metadata = document["metadata"]
        metadata = metadata | {"labels": self._labels | metadata.get("labels", {})}
        self._sandbox.api.create(document | {"metadata": metadata}, self._namespace)
        return self.handle(metadata["name"], document["apiVersion"])

    def elsewhere(self, namespace: str) -> "Clusters":
        return Clusters(self._sandbox, namespace, self._labels)

    def handle(self, name: str, api_version: str = ACKO.api_version) -> ClusterHandle:
        return ClusterHandle(self._sandbox, self._namespace, name, api_version)


def is_completed(cluster: Json) -> bool:
    status = cluster.get("status", {})
    current = status.get("observedGeneration") == cluster["metadata"]["generation"]
    return bool(current and status.get("phase") == "Completed")


def _describe_cluster(cluster: Json | None) -> str:
    if cluster is None:
        return "no such AerospikeCluster"
    status = cluster.get("status", {})
    # Without the copies of the spec, which are long and which the test already knows.
    copies = {"appliedSpec", "aerospikeConfig", "conditions", *cluster["spec"]}
    brief = {key: value for key, value in status.items() if key not in copies}
    lines = [
        f"generation {cluster['metadata']['generation']}",
        yaml.safe_dump({"status": brief}, default_flow_style=None, width=200).rstrip(),
        "conditions:",
        *(f"  {_describe_condition(condition)}" for condition in status.get("conditions", [])),
    ]
    return "\n".join(lines)


def _describe_condition(condition: Json) -> str:
    words = [condition.get(field) for field in ("reason", "message")]
    return " ".join([f"{condition['type']}={condition['status']}", *filter(None, words)])


def _describe_pod(pod: Json, awaited: str | None) -> str:
    status = pod["status"]
    parts = [pod["metadata"]["name"], status["phase"], f"on {pod['spec'].get('nodeName')}"]
    if "deletionTimestamp" in pod["metadata"]:
        parts.append("terminating")
    if awaited:
        parts.append(f"its start script waits for {awaited}")
    parts += [_describe_condition(c) for c in status.get("conditions", []) if c["status"] != "True"]
    for container in status.get("initContainerStatuses", []) + status.get("containerStatuses", []):
        [(state, detail)] = container["state"].items()
        ending = container["lastState"].get("terminated", {}).get("message", "")
        restarts = f"restarts={container['restartCount']}"
        parts.append(f"{container['name']}: {detail.get('reason', state)} {restarts} {ending}")
    return "; ".join(part.strip() for part in parts)
