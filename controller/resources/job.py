"""The Job of one backup or restore.

Its pod runs the operator's image, which does the checking and the storing, with the absctl that an
init container has copied from the user's image. It has none of a cluster's labels, so no Service,
budget or informer takes it for a server.
"""

import hashlib
import posixpath
from importlib.metadata import version

import msgspec

from controller.model.backup import CLAIM_DIRECTORY, Means
from controller.model.cluster import Json
from controller.model.orders import ABSCTL, ORDER_VARIABLE, PROGRESS_PORT, BackupOrder, RestoreOrder
from controller.resources.canonical import canonical
from controller.resources.contract import CLIENT_OF
from controller.resources.labels import Object

# On a Job and its pod: a digest of the object and the routine that they are for.
SERIES = "acko.io/run-series"
CONTAINER = "run"

_USER = 65532
POD_SECURITY = {
    "runAsNonRoot": True,
    "runAsUser": _USER,
    "runAsGroup": _USER,
    "fsGroup": _USER,
    "fsGroupChangePolicy": "OnRootMismatch",
    "seccompProfile": {"type": "RuntimeDefault"},
}
CONTAINER_SECURITY = {
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"]},
}
_UNDISTURBED = {
    "karpenter.sh/do-not-disrupt": "true",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
}
_COPY = f'cp "$(command -v absctl || echo no absctl is on the PATH >&2)" {ABSCTL}'


def released_image() -> str:
    """Name the operator's image as the chart does by default."""
    return f"aerospike-operator:{version('aerospike-operator')}"


def series_of(owner_uid: str, routine: str) -> str:
    return hashlib.sha256(f"{owner_uid} {routine}".encode()).hexdigest()[:16]


def job_name(owner_name: str, series: str, run_id: str) -> str:
    """Name a run's Job. A second attempt to create it then meets the first."""
    stem = owner_name[:36].replace(".", "-").rstrip("-")
    return f"{stem}-{series[:6]}-{run_id.removesuffix('000')}"


def build_job(
    owner: Json,
    name: str,
    series: str,
    means: Means,
    order: BackupOrder | RestoreOrder,
    operator_image: str,
) -> Object:
    """`owner` is the AerospikeBackup or AerospikeRestore."""
    meta, pod = owner["metadata"], means.pod
    metadata: Object = {"name": name, "namespace": meta["namespace"], "labels": {SERIES: series}}
    if meta.get("uid"):
        identity = {key: owner[key] for key in ("apiVersion", "kind")}
        metadata["ownerReferences"] = [
            {**identity, "name": meta["name"], "uid": meta["uid"], "controller": True}
        ]
    labels = {**pod.metadata.labels, SERIES: series}
    if order.connection.size:
        labels[CLIENT_OF] = means.database.name
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata,
        "spec": {
            "backoffLimit": 0,
            "podReplacementPolicy": "Failed",
            "activeDeadlineSeconds": int(means.timeout),
            "template": {
                "metadata": {
                    "labels": labels,
                    "annotations": {**_UNDISTURBED, **pod.metadata.annotations},
                },
                "spec": _pod_spec(means, order, operator_image),
            },
        },
    }


def _pod_spec(means: Means, order: BackupOrder | RestoreOrder, operator_image: str) -> Object:
    pod, tools = means.pod, {"name": "absctl", "mountPath": posixpath.dirname(ABSCTL)}
    volumes: list[Object] = [{"name": "absctl", "emptyDir": {}}]
    mounts: list[Object] = [tools]
    if means.claim:
        volumes.append({"name": "backups", "persistentVolumeClaim": {"claimName": means.claim}})
        reads = isinstance(order, RestoreOrder)
        mounts.append({"name": "backups", "mountPath": CLAIM_DIRECTORY, "readOnly": reads})
    for number, mount in enumerate(means.mounts):
        name = f"secret-{number}"
        volumes.append({"name": name, "secret": {"secretName": mount.secret}})
        mounts.append(
            {"name": name, "mountPath": mount.path, "subPath": mount.sub_path, "readOnly": True}
        )
    ours = {ORDER_VARIABLE: msgspec.json.encode(order).decode(), **means.stated_secrets}
    security = pod.container_security_context
    shared = {
        "resources": pod.resources,
        "securityContext": CONTAINER_SECURITY if security is None else security,
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    copy = {"name": "absctl", "image": pod.image, "command": ["sh", "-c", _literal(_COPY)]}
    run = {
        "name": CONTAINER,
        "image": operator_image,
        "command": ["aerospike-operator", "job"],
        "env": [*pod.env, *({"name": k, "value": _literal(v)} for k, v in ours.items())],
        "ports": [{"name": "progress", "containerPort": PROGRESS_PORT}],
    }
    return {
        **pod.scheduling,
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": POD_SECURITY if pod.security_context is None else pod.security_context,
        "initContainers": [canonical({**copy, **shared, "volumeMounts": [tools]})],
        "containers": [canonical({**run, **shared, "volumeMounts": mounts})],
        "volumes": volumes,
    }


def _literal(text: str) -> str:
    """Keep Kubernetes from taking `$(NAME)` for a variable."""
    return text.replace("$", "$$")
