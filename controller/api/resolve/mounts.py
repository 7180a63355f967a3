"""Checks that a rack's volumes and containers fit together."""

from collections.abc import Sequence

from msgspec import structs

from controller.api.report import Report, suggest
from controller.api.resolve.storage import clean_path
from controller.model import cluster as model
from controller.resources.contract import EXPORTER_CONTAINER, INIT_CONTAINER

RESERVED_DIRECTORY = "/etc/acko"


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
    if fault := unmountable(mount.path, ours=mount.container in ("", INIT_CONTAINER)):
        report.error(path, fault)
    if (other := taken.setdefault((mount.container, mount.path), volume)) != volume:
        report.error(path, f"volume {other!r} is already at {mount.path}; choose another path")


def unmountable(path: str, *, ours: bool) -> str:
    if ours and is_under(path, RESERVED_DIRECTORY):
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


def is_under(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory + "/")
