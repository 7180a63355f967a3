"""Checks that a rack's volumes, containers and server config fit together."""

from collections.abc import Sequence

from msgspec import structs

from controller.api.report import Report, suggest
from controller.api.resolve.storage import clean_path
from controller.database.config.tree import Config, files_needed, namespaces_of, work_directory_of
from controller.model import cluster as model
from controller.resources.contract import EXPORTER_CONTAINER, INIT_CONTAINER

RESERVED_DIRECTORY = "/etc/acko"
# What the server's images hold: Enterprise's evaluation key, and the system's authorities.
_IN_THE_IMAGE = ("/etc/aerospike/features.conf", "/etc/ssl/certs")


def attach(
    storage: model.Storage, pod: model.PodSettings, path: str, report: Report, *, exporter: bool
) -> model.Storage:
    """The storage, without attachments to an exporter that is switched off."""
    sidecars = [container.get("name", "") for container in pod.sidecars]
    sidecars += [EXPORTER_CONTAINER] * exporter
    inits = [INIT_CONTAINER, *(container.get("name", "") for container in pod.init_containers)]
    mounted_by_containers = _check_container_mounts(storage, pod, path, report)
    taken = _own_paths(pod)
    volumes = []
    for index, volume in enumerate(storage.volumes):
        where = f"{path}.volumes[{index}]"
        if volume.server:
            _check_path(volume.server, volume.name, taken, f"{where}.aerospike.path", report)
        for field, mounts, names in (
            ("sidecars", volume.sidecars, sidecars),
            ("initContainers", volume.init_containers, inits),
        ):
            for number, mount in enumerate(mounts):
                _check_path(mount, volume.name, taken, f"{where}.{field}[{number}].path", report)
                _check_container(
                    mount, names, field, f"{where}.{field}[{number}].containerName", report
                )
        attached = volume.server or volume.sidecars or volume.init_containers
        if not attached and volume.name not in mounted_by_containers and report.intact(where):
            report.warn(where, "is attached to no container; set aerospike.path, or remove it")
        kept = tuple(mount for mount in volume.sidecars if mount.container in sidecars)
        volumes.append(structs.replace(volume, sidecars=kept))
    return structs.replace(storage, volumes=tuple(volumes))


def _own_paths(pod: model.PodSettings) -> dict[tuple[str, str], str]:
    """By container and path, the volumes that containers mount for themselves."""
    return {
        (container.get("name", ""), clean_path(mount[field])): mount["name"]
        for container in (*pod.sidecars, *pod.init_containers)
        if container.get("name", "") not in ("", INIT_CONTAINER)
        for key, field in (("volumeMounts", "mountPath"), ("volumeDevices", "devicePath"))
        for mount in container.get(key, ())
        if field in mount and "name" in mount
    }


def _check_path(
    mount: model.Mount, volume: str, taken: dict[tuple[str, str], str], path: str, report: Report
) -> None:
    if fault := _unmountable(mount.path, ours=mount.container in ("", INIT_CONTAINER)):
        report.error(path, fault)
    if (other := taken.setdefault((mount.container, mount.path), volume)) != volume:
        report.error(path, f"volume {other!r} is already at {mount.path}; choose another path")


def _unmountable(path: str, *, ours: bool) -> str:
    if ours and _under(path, RESERVED_DIRECTORY):
        return f"{RESERVED_DIRECTORY} holds the operator's files; choose another path"
    if path == "/":
        return "a volume cannot replace the root directory; choose a path below it"
    return ""


def _check_container(
    mount: model.Mount, names: Sequence[str], field: str, path: str, report: Report
) -> None:
    if mount.container in names or not report.intact(f"spec.podSpec.{field}"):
        return
    if mount.container == EXPORTER_CONTAINER and field == "sidecars":
        report.warn(path, "has no effect while spec.monitoring.enabled is false")
    else:
        fix = suggest(mount.container, names, "add it there")
        report.error(path, f"spec.podSpec.{field} has no container {mount.container!r}; {fix}")


def _check_container_mounts(
    storage: model.Storage, pod: model.PodSettings, path: str, report: Report
) -> set[str]:
    """Returns the volumes that containers mount for themselves."""
    block = {volume.name: bool(volume.claim and volume.claim.block) for volume in storage.volumes}
    used = set()
    for field, containers in (("sidecars", pod.sidecars), ("initContainers", pod.init_containers)):
        for index, container in enumerate(containers):
            for key, other in (
                ("volumeMounts", "volumeDevices"),
                ("volumeDevices", "volumeMounts"),
            ):
                for number, mount in enumerate(container.get(key, ())):
                    name = mount.get("name", "")
                    used.add(name)
                    where = f"spec.podSpec.{field}[{index}].{key}[{number}].name"
                    if not report.intact(path):
                        continue
                    if name not in block:
                        fix = suggest(name, block, "add it there")
                        report.error(where, f"{path} has no volume {name!r}; {fix}")
                    elif block[name] != (key == "volumeDevices"):
                        report.error(
                            where,
                            f"the mode of volume {name!r} calls for {other}; move this entry there",
                        )
    return used


def check_server_paths(
    config: Config,
    storage: model.Storage,
    config_path: str,
    storage_path: str,
    report: Report,
    *,
    check_work_directory: bool,
) -> None:
    """Every path in the config must lead somewhere that can serve its purpose."""
    work = work_directory_of(config)
    holder = _holder(storage, work)
    # Where no volume holds it, the work directory gets an emptyDir.
    if fault := _unmountable(clean_path(work), ours=True):
        report.error(f"{config_path}.service.work-directory", fault)
    elif fault := _unwritable(holder):
        report.error(f"{config_path}.service.work-directory", f"{work} {fault}")
    elif check_work_directory and not (holder and holder.claim):
        report.warn(
            storage_path,
            f"the work directory {work} is on no persistent volume, so a pod that is replaced "
            "forgets its indexes, UDFs and truncations until another node tells it; mount a "
            "persistentVolume there, or set spec.validationPolicy.skipWorkDirValidate",
        )

    for index, namespace in enumerate(namespaces_of(config)):
        where = f"{config_path}.namespaces[{index}]"
        for device in namespace.devices:
            if not _is_device(_holder(storage, device), device):
                report.error(
                    f"{where}.storage-engine.devices",
                    f"{device} is no Block volume of {storage_path}; add a persistentVolume with "
                    "volumeMode Block and that aerospike.path, or list a file under files",
                )
        for file in namespace.files:
            _check_data_path(
                file,
                namespace.file_size,
                storage,
                f"{where}.storage-engine.files",
                storage_path,
                report,
            )
        for directory in namespace.index_mounts:
            _check_data_path(directory, 0, storage, where, storage_path, report)

    for setting, file in files_needed(config):
        if not _holder(storage, file) and not any(_under(file, known) for known in _IN_THE_IMAGE):
            report.error(
                f"{config_path}.{setting}",
                f"{file} is on no volume of {storage_path}; mount a secret volume that holds it",
            )


def _check_data_path(
    file: str, size: int, storage: model.Storage, path: str, storage_path: str, report: Report
) -> None:
    holder = _holder(storage, file)
    if fault := _unwritable(holder):
        report.error(path, f"{file} {fault}")
    elif not holder or "emptyDir" in (holder.source or {}):
        report.warn(
            path,
            f"{file} is on no persistent volume of {storage_path}, so its data does not survive "
            "the pod; mount a persistentVolume over it",
        )
    elif holder.claim and size > holder.claim.size_bytes:
        report.warn(
            path,
            f"{file} may grow to {size} bytes, more than the {holder.claim.size} of volume "
            f"{holder.name!r}; lower filesize or raise the volume's size",
        )


def _unwritable(holder: model.Volume | None) -> str:
    if not holder or not holder.server:
        return ""
    if holder.claim and holder.claim.block:
        return (
            f"is on the Block volume {holder.name!r}, which holds no files; use a Filesystem volume"
        )
    if holder.server.read_only or {"secret", "configMap"} & set(holder.source or ()):
        return f"is on the read-only volume {holder.name!r}; use a writable one"
    return ""


def _is_device(holder: model.Volume | None, device: str) -> bool:
    if holder and holder.server and holder.claim:
        return holder.claim.block and holder.server.path == clean_path(device)
    return bool(holder and "hostPath" in (holder.source or {}))


def _holder(storage: model.Storage, path: str) -> model.Volume | None:
    path = clean_path(path)
    holders = {
        volume.server.path: volume
        for volume in storage.volumes
        if volume.server and _under(path, volume.server.path)
    }
    return holders[max(holders, key=len)] if holders else None


def _under(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory + "/")
