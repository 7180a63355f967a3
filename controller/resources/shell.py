"""The pod of `kubectl aerospike shell`: Aerospike's tools, set up to reach one cluster."""

import json

from controller.model.cluster import Cluster
from controller.model.orders import Connection
from controller.resources.client_access import Access
from controller.resources.contract import CLIENT_OF
from controller.resources.job import CONTAINER_SECURITY, POD_SECURITY
from controller.resources.labels import Object

TOOLS_IMAGE = "aerospike/aerospike-tools:12.0.2"
_SETTINGS = "acko.io/astools-conf"
_LIFETIME = 12 * 3600  # seconds; it ends by itself if its user's machine drops off


def shell_pod(cluster: Cluster, access: Access, image: str) -> Object:
    """Build it. The password stays in its Secret, to which the tools' settings point."""
    settings = {
        "path": "astools.conf",
        "fieldRef": {"fieldPath": f"metadata.annotations['{_SETTINGS}']"},
    }
    volumes: dict[str, Object] = {
        "/etc/aerospike": {"downwardAPI": {"items": [settings]}},
        "/tmp": {"emptyDir": {}},
        **{mount.path: {"secret": {"secretName": mount.secret}} for mount in access.mounts},
    }
    names = {path: f"files-{number}" for number, path in enumerate(volumes)}
    container = {
        "name": "tools",
        "image": image,
        "command": ["sleep", str(_LIFETIME)],
        "workingDir": "/tmp",
        "env": [{"name": "HOME", "value": "/tmp"}],
        "securityContext": CONTAINER_SECURITY,
        "volumeMounts": [{"name": name, "mountPath": path} for path, name in names.items()],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "generateName": f"{cluster.name[:48]}-shell-",
            "labels": {CLIENT_OF: cluster.name},
            "annotations": {_SETTINGS: tools_settings(access.connection)},
        },
        "spec": {
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 0,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": POD_SECURITY,
            "containers": [container],
            "volumes": [{"name": names[path], **source} for path, source in volumes.items()],
        },
    }


def tools_settings(connection: Connection) -> str:
    """Return an astools.conf. It is TOML, whose strings and booleans are written as in JSON."""
    seed, tls = connection.seeds[0], connection.tls
    settings: dict[str, str | bool] = {
        "host": ":".join(filter(None, (seed.host, seed.tls_name, str(seed.port)))),
        "services-alternate": connection.alternate,
        "user": "" if connection.by_certificate else connection.user,
        "password": connection.password_file and f"file:{connection.password_file}",
        "auth": "PKI" if connection.by_certificate else "",
    }
    if tls:
        is_directory = tls.authorities.endswith("/authorities")
        settings |= {
            "tls-enable": True,
            "tls-capath" if is_directory else "tls-cafile": tls.authorities,
            "tls-certfile": tls.certificate,
            "tls-keyfile": tls.key,
        }
    lines = (f"{key} = {json.dumps(v, ensure_ascii=False)}" for key, v in settings.items() if v)
    return "\n".join(("[cluster]", *lines, ""))
