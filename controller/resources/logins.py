"""The Secret of passwords that the operator generates for a secured cluster, and its mount."""

from controller.database.config.tree import is_secured
from controller.model.cluster import Cluster, Rack
from controller.resources.labels import Object

# In place of the labels of a cluster's other objects, by which GitOps tools would prune these.
LOGINS_OF = "acko.io/logins-of"
# On a pod that mounts the generated passwords. The exporter of any other may use the public one.
GENERATED_LOGINS = "acko.io/generated-logins"

ADMIN_KEY = "admin"  # the password of a new server's default account
EXPORTER_KEY = "exporter"
SEAL_KEY = "seal"  # encrypts the operator's last working login

_VOLUME = "acko-login"
_DIRECTORY = "/etc/acko/login"  # the start script looks here


def generated_secret_name(cluster_name: str) -> str:
    return f"{cluster_name}-generated-passwords"


def login_annotations(cluster: Cluster, rack: Rack) -> dict[str, str]:
    return {GENERATED_LOGINS: "true"} if _is_mounted(cluster, rack) else {}


def login_volumes(cluster: Cluster, rack: Rack) -> list[Object]:
    """The volume is not optional, since a server without it would take the public password."""
    source = {
        "secretName": generated_secret_name(cluster.name),
        "items": [{"key": ADMIN_KEY, "path": "password"}],
    }
    return [{"name": _VOLUME, "secret": source}] if _is_mounted(cluster, rack) else []


def login_mounts(cluster: Cluster, rack: Rack) -> list[Object]:
    mount = {"name": _VOLUME, "mountPath": _DIRECTORY, "readOnly": True}
    return [mount] if _is_mounted(cluster, rack) else []


def _is_mounted(cluster: Cluster, rack: Rack) -> bool:
    return is_secured(rack.config) and not cluster.on_public_password
