"""Resolves a storage section: resolves the short form and the policies, and checks the volumes."""

import math
import posixpath
from collections.abc import Sequence

from controller.api.manifest import storage as manifest
from controller.api.report import Report
from controller.api.resolve.context import Context
from controller.api.resolve.pods import resolve_metadata
from controller.model import cluster as model
from controller.model.cluster import CleanMethod
from controller.model.quantity import parse_quantity

RESERVED_PREFIX = "acko-"


def resolve_storage(storage: manifest.Storage, path: str, context: Context) -> model.Storage:
    """Faulty volumes keep their places, so that later findings can name them by index."""
    report = context.report
    names: set[str] = set()
    volumes = []
    for index, volume in enumerate(storage.volumes):
        where = f"{path}.volumes[{index}]"
        if volume.name in names:
            report.error(f"{where}.name", f"another volume is named {volume.name!r}; rename one")
        if volume.name.startswith(RESERVED_PREFIX):
            report.error(
                f"{where}.name",
                f"names that start with {RESERVED_PREFIX!r} are the operator's; choose another",
            )
        names.add(volume.name)
        volumes.append(_volume(volume, storage, where, context))

    for field, wanted in (
        ("deleteLocalStorageOnRestart", storage.delete_local_storage_on_restart),
        ("deleteLocalStorageOnPodRecovery", storage.delete_local_storage_on_pod_recovery),
    ):
        if (
            wanted
            and not storage.local_storage_classes
            and report.intact(f"{path}.localStorageClasses")
        ):
            report.error(
                f"{path}.{field}", "needs localStorageClasses; list the classes that are local"
            )
    return model.Storage(
        volumes=tuple(volumes),
        cleanup_threads=storage.cleanup_threads or 1,
        local_classes=tuple(storage.local_storage_classes),
        delete_local_on_restart=storage.delete_local_storage_on_restart,
        delete_local_on_recovery=storage.delete_local_storage_on_pod_recovery,
    )


def _volume(
    volume: manifest.Volume, storage: manifest.Storage, path: str, context: Context
) -> model.Volume:
    report = context.report
    claim, source = _backing(volume, path, context)
    block = bool(claim and claim.block)
    if volume.path and volume.aerospike:
        report.error(f"{path}.path", "is short for aerospike.path, which is set too; keep one")
    attachment = volume.aerospike or (
        manifest.Attachment(path=volume.path) if volume.path else None
    )

    init: CleanMethod = "none"
    wipe: CleanMethod = "none"
    cascade = False
    if claim:
        policy = storage.block_volume_policy if block else storage.filesystem_volume_policy
        default_wipe: CleanMethod = ("dd" if block else "deleteFiles") if context.asdb else "none"
        init = _suited(
            volume.init_method or policy.init_method or "none", block, f"{path}.initMethod", report
        )
        wipe = _suited(
            volume.wipe_method or policy.wipe_method or default_wipe,
            block,
            f"{path}.wipeMethod",
            report,
        )
        cascade = bool(
            policy.cascade_delete if volume.cascade_delete is None else volume.cascade_delete
        )
    elif source:
        for field, value in (
            ("initMethod", volume.init_method),
            ("wipeMethod", volume.wipe_method),
            ("cascadeDelete", volume.cascade_delete),
        ):
            if value and value != "none":
                report.warn(
                    f"{path}.{field}",
                    "has no effect on a volume that is not a persistentVolume; remove it",
                )

    def mounts(
        field: str, attachments: Sequence[manifest.ContainerAttachment]
    ) -> tuple[model.Mount, ...]:
        return tuple(
            _mount(each, each.container_name, block, f"{path}.{field}[{index}]", report)
            for index, each in enumerate(attachments)
        )

    return model.Volume(
        name=volume.name,
        claim=claim,
        source=source,
        server=_mount(attachment, "", block, f"{path}.aerospike", report) if attachment else None,
        sidecars=mounts("sidecars", volume.sidecars),
        init_containers=mounts("initContainers", volume.init_containers),
        init_method=init,
        wipe_method=wipe,
        cascade_delete=cascade,
    )


def _backing(
    volume: manifest.Volume, path: str, context: Context
) -> tuple[model.ClaimSpec | None, model.Json | None]:
    given, report = volume.source, context.report
    short = (volume.size, volume.storage_class, volume.volume_mode) != (None, None, None)
    if short and given is None:
        if volume.size is None:
            report.malformed(f"{path}.size", "is required; set it to a quantity such as 10Gi")
        short_form = manifest.PersistentVolume(
            volume.size, volume.storage_class, volume.volume_mode
        )
        return _claim(short_form, path, context), None
    if short:
        report.error(
            path,
            "size, storageClass and volumeMode are short for source.persistentVolume; move them "
            "there or remove source",
        )

    given = given or manifest.VolumeSource()
    others = {
        "emptyDir": given.empty_dir,
        "secret": given.secret,
        "configMap": given.config_map,
        "hostPath": given.host_path,
    }
    source = {kind: value for kind, value in others.items() if value is not None}
    count = len(source) + (given.persistent_volume is not None)
    if count > 1 or (count == 0 and report.intact(path)):
        report.malformed(
            f"{path}.source",
            f"needs exactly one of persistentVolume, {', '.join(others)}; it has {count}",
        )
    if given.host_path is not None:
        report.warn(
            f"{path}.source.hostPath",
            "its data stays on the node when a pod moves, and pods on one node share it; "
            "prefer a persistentVolume of a local storage class",
        )
    if given.persistent_volume:
        return _claim(given.persistent_volume, f"{path}.source.persistentVolume", context), None
    return None, source or None


def _claim(claim: manifest.PersistentVolume, path: str, context: Context) -> model.ClaimSpec:
    report = context.report
    size = math.ceil(parse_quantity(claim.size or 0))
    if not 0 < size < 2**63:
        report.error(f"{path}.size", "must be above zero and below 8Ei; write a size such as 10Gi")
    return model.ClaimSpec(
        size=str(claim.size),
        size_bytes=size,
        block=claim.volume_mode == "Block",
        storage_class=claim.storage_class,
        access_modes=tuple(claim.access_modes) or ("ReadWriteOnce",),
        selector=claim.selector or None,
        metadata=resolve_metadata(claim.metadata, f"{path}.metadata", context),
    )


def _suited(method: CleanMethod, block: bool, path: str, report: Report) -> CleanMethod:
    """Manifests in use mix the two kinds of method up, so the intent to clean is what counts."""
    if method == "none" or (method != "deleteFiles") == block:
        return method
    instead: CleanMethod = "dd" if block else "deleteFiles"
    mode = "Block" if block else "Filesystem"
    report.warn(path, f"{method} cannot clean a {mode} volume, so {instead} is used; write that")
    return instead


def _mount(
    attachment: manifest.Attachment, container: str, block: bool, path: str, report: Report
) -> model.Mount:
    options = attachment.mount_options or attachment
    if options.sub_path and options.sub_path_expr:
        report.error(path, "has both subPath and subPathExpr; keep one")
    sub_path = options.sub_path or options.sub_path_expr
    if sub_path.startswith("/") or ".." in sub_path.split("/"):
        report.error(
            path, "a subPath must stay inside its volume; remove the leading '/' or the '..'"
        )
    if block and (sub_path or options.read_only or options.mount_propagation):
        report.warn(path, "mount options have no effect on a Block volume; remove them")
    return model.Mount(
        path=clean_path(attachment.path),
        container=container,
        read_only=options.read_only,
        sub_path=options.sub_path,
        sub_path_expr=options.sub_path_expr,
        mount_propagation=options.mount_propagation or "",
    )


def clean_path(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/")) if path else ""
