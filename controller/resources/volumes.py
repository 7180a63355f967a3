"""A pod's volumes, ours and the user's, and how each container gets them."""

from collections.abc import Iterable
from posixpath import normpath

from controller.database.config.tree import work_directory_of
from controller.model.cluster import Cluster, Mount, Rack, Volume
from controller.resources import contract
from controller.resources.canonical import canonical
from controller.resources.claims import is_block, volume_holding
from controller.resources.labels import Object
from controller.resources.logins import login_mounts

# The image's home for system metadata and Lua modules, whatever the work directory is.
_SERVER_HOME = "/opt/aerospike"

_CONFIG = "acko-config"
_POD = "acko-pod"
_RUN = "acko-run"

Attachment = tuple[Volume, Mount]


def pod_volumes(rack: Rack, config_map: str) -> list[Object]:
    """All but the claims, which the StatefulSet controller adds."""
    annotations = {
        "path": "annotations",
        "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.annotations"},
    }
    return [
        {"name": _CONFIG, "configMap": {"name": config_map}},
        {"name": _POD, "downwardAPI": {"items": [annotations]}},
        *({"name": name, "emptyDir": {}} for name in _scratch_directories(rack)),
        *(
            {"name": volume.name, **canonical(volume.source)}
            for volume in rack.storage.volumes
            if volume.source is not None
        ),
    ]


def server_mounts(cluster: Cluster, rack: Rack) -> Object:
    """The server container's volumeMounts and volumeDevices."""
    scratch = [
        {"name": name, "mountPath": path} for name, path in _scratch_directories(rack).items()
    ]
    attachments = [(volume, volume.server) for volume in rack.storage.volumes if volume.server]
    own = [*_script_mounts(), *login_mounts(cluster, rack), *scratch]
    return _attach({"volumeMounts": own}, attachments)


def init_mounts(rack: Rack) -> Object:
    """Every claim, needed or not, so that a change of cleaning method needs no new pod."""
    claims = [(volume, _cleaning_mount(volume)) for volume in rack.storage.volumes if volume.claim]
    attachments = [*claims, *_named_attachments(rack, contract.INIT_CONTAINER)]
    own = [*_script_mounts(), {"name": _RUN, "mountPath": contract.RUN_DIRECTORY}]
    return _attach({"volumeMounts": own}, attachments)


def with_attached_volumes(container: Object, rack: Rack) -> Object:
    """Add the volumes that name this container to those that it mounts itself."""
    return _attach(container, _named_attachments(rack, container.get("name", "")))


def _script_mounts() -> list[Object]:
    return [
        {"name": _CONFIG, "mountPath": contract.CONFIG_DIRECTORY, "readOnly": True},
        {"name": _POD, "mountPath": contract.POD_DIRECTORY, "readOnly": True},
    ]


def _scratch_directories(rack: Rack) -> dict[str, str]:
    """By volume name, the places that must be writable for any user on a read-only image."""
    directories = {_RUN: contract.RUN_DIRECTORY}
    if volume_holding(rack.storage, _SERVER_HOME) is None:
        directories["acko-home"] = _SERVER_HOME
    work = normpath(work_directory_of(rack.config))
    if volume_holding(rack.storage, work) is None and not f"{work}/".startswith(f"{_SERVER_HOME}/"):
        directories["acko-work"] = work
    return directories


def _cleaning_mount(volume: Volume) -> Mount:
    """Shows the init container the same part of the volume as the server sees."""
    path = f"{contract.CLAIMS_DIRECTORY}/{volume.name}"
    seen = volume.server or Mount(path=path)
    return Mount(path=path, sub_path=seen.sub_path, sub_path_expr=seen.sub_path_expr)


def _named_attachments(rack: Rack, container: str) -> list[Attachment]:
    return [
        (volume, mount)
        for volume in rack.storage.volumes
        for mount in (*volume.sidecars, *volume.init_containers)
        if mount.container == container
    ]


def _attach(container: Object, attachments: Iterable[Attachment]) -> Object:
    """Kubernetes refuses a path that is mounted twice, and a device that is attached twice."""
    mounts = list(container.get("volumeMounts", ()))
    devices = list(container.get("volumeDevices", ()))
    for volume, mount in attachments:
        if is_block(volume):
            if all(device.get("name") != volume.name for device in devices):
                devices.append({"name": volume.name, "devicePath": mount.path})
        elif all(normpath(other.get("mountPath", "")) != normpath(mount.path) for other in mounts):
            mounts.append(_volume_mount(volume, mount))
    attached = {"volumeMounts": mounts, "volumeDevices": devices}
    return container | {key: value for key, value in attached.items() if value}


def _volume_mount(volume: Volume, mount: Mount) -> Object:
    fields = {
        "name": volume.name,
        "mountPath": mount.path,
        "readOnly": mount.read_only,
        "subPath": mount.sub_path,
        "subPathExpr": mount.sub_path_expr,
        "mountPropagation": mount.mount_propagation,
    }
    return {key: value for key, value in fields.items() if value}
