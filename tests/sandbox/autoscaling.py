"""What autoscalers, drains and their tests do to a cluster, and what they look at."""

from collections.abc import Mapping

from controller.model.annotations import AUTOSCALER_MAX, AUTOSCALER_MIN
from controller.model.dialect import ACKO, KIND
from tests.sandbox.api import Json
from tests.sandbox.clusters import ClusterHandle, is_completed
from tests.sandbox.manifests import cluster_manifest
from tests.sandbox.sandbox import Sandbox

RECORDS = 20_000


def parallel_manifest(size: int = 3, pod: Json | None = None, **options: object) -> Json:
    """A cluster whose pods all start at once. `pod` goes into its podSpec."""
    pod_spec = {"podManagementPolicy": "Parallel", **(pod or {})}
    return cluster_manifest(size=size, podSpec=pod_spec, **options)  # type: ignore[arg-type]


def local_manifest(
    size: int = 3, pod: Json | None = None, name: str = "db", **storage: object
) -> Json:
    """One pod per node, each with its records on that node's own disk."""
    pod = {"multiPodPerHost": False, **(pod or {})}
    manifest = parallel_manifest(size, pod, name=name, persistent=True, storage_class="local")
    manifest["spec"]["storage"] |= {"localStorageClasses": ["local"], **storage}
    return manifest


def bounds(minimum: object, maximum: object) -> dict[str, str]:
    return {AUTOSCALER_MIN: str(minimum), AUTOSCALER_MAX: str(maximum)}


def autoscaled(manifest: Json, annotations: Mapping[str, str]) -> Json:
    """The same manifest with these annotations, and without a size."""
    spec = {key: value for key, value in manifest["spec"].items() if key != "size"}
    metadata = manifest["metadata"] | {"annotations": dict(annotations)}
    return manifest | {"metadata": metadata, "spec": spec}


def hpa(name: str, minimum: int, maximum: int, kind: str = KIND, target: str = "db") -> Json:
    """With no metrics API, the real controller acts on the bounds alone."""
    api_version = ACKO.api_version if kind == KIND else "apps/v1"
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name},
        "spec": {
            "scaleTargetRef": {"apiVersion": api_version, "kind": kind, "name": target},
            "minReplicas": minimum,
            "maxReplicas": maximum,
        },
    }


def fill(cluster: ClusterHandle, migration_seconds: float = 0.3) -> ClusterHandle:
    """Wait for the cluster, then give it records to lose."""
    cluster.wait_completed()
    cluster.data.migration_seconds = migration_seconds
    assert cluster.data.write("test", RECORDS) == RECORDS
    return cluster


def wait_condition(cluster: ClusterHandle, kind: str, status: bool, reason: str = "") -> Json:
    __tracebackhide__ = True

    def reached() -> Json:
        found = cluster.condition(kind) or {}
        matches = found.get("status") == str(status) and reason in ("", found.get("reason"))
        return found if matches else {}

    return cluster.wait_until(reached)


def wait_event(cluster: ClusterHandle, reason: str, saying: str = "") -> Json:
    __tracebackhide__ = True
    return cluster.wait_until(
        lambda: next(
            (e for e in cluster.events() if e["reason"] == reason and saying in e["message"]), {}
        )
    )


def wait_replaced(cluster: ClusterHandle, uids: Mapping[str, str]) -> None:
    """Until each of these pods has a ready successor, and the cluster has settled with them."""
    __tracebackhide__ = True

    def done() -> bool:
        ready = {p["metadata"]["name"]: p["metadata"]["uid"] for p in cluster.pods() if is_ready(p)}
        replaced = all(ready[name] != uid for name, uid in uids.items())
        return replaced and cluster.data.settled and is_completed(cluster.get())

    cluster.wait_until(done)


def is_ready(pod: Json) -> bool:
    conditions = pod["status"].get("conditions", [])
    return any(c["type"] == "Ready" and c["status"] == "True" for c in conditions)


def pods_by_name(cluster: ClusterHandle) -> dict[str, Json]:
    return {pod["metadata"]["name"]: pod for pod in cluster.pods()}


def hosts(cluster: ClusterHandle) -> dict[str, str]:
    """Each pod's node, or "" while it has none."""
    return {name: pod["spec"].get("nodeName", "") for name, pod in pods_by_name(cluster).items()}


def claim_uids(cluster: ClusterHandle) -> dict[str, str]:
    return {claim["metadata"]["name"]: claim["metadata"]["uid"] for claim in cluster.claims()}


def budget(sandbox: Sandbox, cluster: ClusterHandle) -> Json:
    name = ACKO.budget_name.format(cluster=cluster.name)
    return dict(sandbox.api.find("PodDisruptionBudget", name, cluster.namespace) or {})


def wait_allowed(sandbox: Sandbox, cluster: ClusterHandle, evictions: int) -> None:
    """Until Kubernetes' own disruption controller grants this many."""
    __tracebackhide__ = True

    def reached() -> bool:
        found = budget(sandbox, cluster)
        current = found["status"]["observedGeneration"] == found["metadata"]["generation"]
        return bool(current and found["status"]["disruptionsAllowed"] == evictions)

    cluster.wait_until(reached)
