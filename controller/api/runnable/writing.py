"""Whatever the server writes must be somewhere that it may write."""

import posixpath
from collections.abc import Iterator

from controller.api.resolve.mounts import is_under, unmountable
from controller.api.resolve.storage import clean_path
from controller.api.runnable.server import POD_PATH, Server, source_of
from controller.database.config.tree import (
    DEFAULT_LUA_DIRECTORY,
    DEFAULT_WORK_DIRECTORY,
    SYSLOG,
    directories_of,
    namespaces_of,
    section_of,
    work_directory_of,
)
from controller.model.cluster import Volume

_SYSLOG_SOCKET = "/dev/log"
# What the start script and the server are loaded from.
_SYSTEM_DIRECTORIES = ("/bin", "/etc", "/lib", "/lib64", "/proc", "/usr", "/usr/bin", "/usr/lib")


def check_writing(server: Server, *, persistent_work: bool) -> None:
    _check_work_directory(server, persistent=persistent_work)
    _check_syslog(server)
    directories = set(directories_of(server.config))
    directories.update(each.server.path for each in server.rack.storage.volumes if each.server)
    for where, path, is_file in _data_paths(server):
        holder = server.holder(path)
        if fault := _unwritable(holder):
            server.report.error(where, f"{path} {fault}")
        elif _check_place(server, where, path, directories if is_file else set()) and (
            holder is None or source_of(holder, "emptyDir") is not None
        ):
            server.report.warn(
                where,
                f"{path} is on no persistent volume of {server.rack.storage_path}, so its data "
                "does not survive the pod; mount a persistentVolume over it",
            )
    for setting, file in _other_files(server):
        where = f"{server.config_path}.{setting}"
        if fault := _unwritable(server.holder(file)):
            server.report.warn(where, f"{file} {fault}, or the server stops at start")
        else:
            _check_place(server, where, file, directories)
    modules = section_of(server.config, "mod-lua").get("user-path")
    if modules and server.holder(modules) is None:
        _check_place(server, f"{server.config_path}.mod-lua.user-path", modules, set())
    _check_own_directories(server, modules or DEFAULT_LUA_DIRECTORY)

    for volume in server.rack.storage.volumes:
        if volume.server and volume.server.path in _SYSTEM_DIRECTORIES:
            server.report.warn(
                f"{server.volume_path(volume)}.aerospike.path",
                f"hides the image's own {volume.server.path}, which the server needs to start; "
                "choose another path",
            )


def _check_work_directory(server: Server, *, persistent: bool) -> None:
    """Where no volume holds it, the work directory gets an emptyDir."""
    work, where = work_directory_of(server.config), f"{server.config_path}.service.work-directory"
    holder = server.holder(work)
    if fault := unmountable(clean_path(work), ours=True):
        server.report.error(where, fault)
    elif fault := _unwritable(holder):
        server.report.error(where, f"{work} {fault}")
    elif holder and holder.claim:
        _check_place(server, where, work, set())
    elif persistent:
        server.report.warn(
            server.rack.storage_path,
            f"the work directory {work} is on no persistent volume, so a pod that is replaced "
            "forgets its indexes, UDFs and truncations until another node tells it; mount a "
            "persistentVolume there, or set spec.validationPolicy.skipWorkDirValidate",
        )


def _check_own_directories(server: Server, modules: str) -> None:
    """Check the homes of metadata and Lua modules. The latter may be a read-only volume."""
    work = work_directory_of(server.config)
    for directory in (posixpath.join(work, "smd"), modules):
        holder = server.holder(directory)
        if holder is None or holder.server is None or holder is server.holder(work):
            continue
        where = f"{server.volume_path(holder)}.aerospike.path"
        if directory == modules == holder.server.path:
            continue
        if fault := _unwritable(holder):
            server.report.warn(where, f"the server's own {directory} {fault}")
        else:
            _check_place(server, where, directory, set())


def _check_syslog(server: Server) -> None:
    for sink in server.config.get("logging", ()):
        socket = sink.get("path", _SYSLOG_SOCKET)
        if sink["name"] == SYSLOG and server.holder(socket) is None:
            server.warn(
                "logging",
                f"nothing listens on {socket} in the container, so the syslog sink stops the "
                "server at start; mount a volume that has the socket, or log to the console",
            )


def _data_paths(server: Server) -> Iterator[tuple[str, str, bool]]:
    """Yield the field and the path of each place with records or an index, and if it is a file."""
    for index, namespace in enumerate(namespaces_of(server.config)):
        where = server.namespace_path(index)
        yield from ((f"{where}.storage-engine.files", file, True) for file in namespace.files)
        yield from ((where, directory, False) for directory in namespace.index_mounts)


def _other_files(server: Server) -> Iterator[tuple[str, str]]:
    files = [("logging", sink["name"]) for sink in server.config.get("logging", ())]
    files.append(("service.pidfile", server.service.get("pidfile", "")))
    return ((setting, file) for setting, file in files if file.startswith("/"))


def _check_place(server: Server, where: str, path: str, directories: set[str]) -> bool:
    """Warn if the server's user cannot create `path`, and return whether it can."""
    holder, report = server.holder(path), server.report
    if path in directories and source_of(holder, "hostPath") is None:
        inside = posixpath.join(path, "name")
        report.warn(where, f"{path} is a directory, and the server needs a file; write {inside}")
    elif holder is None and (fault := _closed_image(server, path)):
        report.warn(
            where,
            f"{path} is on no writable volume, and {fault}, so the server stops at start; mount "
            f"a volume there, or use a path under {DEFAULT_WORK_DIRECTORY}",
        )
    elif holder and holder.claim and set(holder.claim.access_modes) == {"ReadOnlyMany"}:
        report.warn(
            where,
            f"{path} is on volume {holder.name!r}, whose only access mode is ReadOnlyMany; use "
            "ReadWriteOnce",
        )
    elif holder and holder.claim and server.user and "fsGroup" not in server.security:
        report.warn(
            f"{POD_PATH}.securityContext.fsGroup",
            f"is not set, so user {server.user} cannot write to volume {holder.name!r} if that "
            f"belongs to root, as most new ones do; set it to {server.user}",
        )
    else:
        return True
    return False


def _closed_image(server: Server, path: str) -> str:
    """Say why a path that is on none of the manifest's volumes cannot be written, if it cannot."""
    scratch = (DEFAULT_WORK_DIRECTORY, work_directory_of(server.config), "/dev", "/proc")
    if any(is_under(path, directory) for directory in scratch):
        return ""
    if server.security.get("readOnlyRootFilesystem"):
        return "the root file system is read-only"
    if server.user and not any(is_under(path, directory) for directory in ("/tmp", "/var/tmp")):
        return f"user {server.user} may not own that part of the image"
    return ""


def _unwritable(holder: Volume | None) -> str:
    if not holder or not holder.server:
        return ""
    if holder.claim and holder.claim.block:
        return (
            f"is on the Block volume {holder.name!r}, which holds no files; use a Filesystem volume"
        )
    if holder.server.read_only or {"secret", "configMap"} & set(holder.source or ()):
        return f"is on the read-only volume {holder.name!r}; use a writable one"
    return ""
