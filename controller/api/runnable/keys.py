"""The keys, certificates and passwords that the server reads must be where it looks for them."""

from controller.api.resolve.mounts import is_under
from controller.api.resolve.storage import clean_path
from controller.api.runnable.server import POD_PATH, Server, source_of
from controller.database.config.tree import LISTENERS, secret_sources, section_of
from controller.model.cluster import Json, Volume

_EVALUATION_KEY = "/etc/aerospike/features.conf"
# What the server's images hold: Enterprise's evaluation key, and the system's authorities.
_IN_THE_IMAGE = (_EVALUATION_KEY, "/etc/ssl/certs")
# By a reference's scheme, the settings of which one must say where the server asks for it.
_STORES = {"vault": ("vault-url",), "secrets": ("secrets-address-port", "secrets-uds-path")}
_READABLE_BY_ALL = 0o004


def check_keys(server: Server) -> None:
    for setting, source in secret_sources(server.config):
        scheme, _, name = source.partition(":")
        if scheme == "file" or source.startswith("/"):
            _check_file(server, setting, clean_path(source.removeprefix("file:")))
        elif scheme.startswith("env"):
            server.warn(
                setting,
                f"the server's container has no variable {name} unless its image sets one; mount "
                "a secret volume, and name the file",
            )
        elif (addresses := _STORES.get(scheme)) and not any(a in server.service for a in addresses):
            server.warn(
                setting,
                f"the server cannot fetch it without service.{' or '.join(addresses)}; set that",
            )
    _check_certificates(server)
    _check_evaluation_key(server)


def _check_file(server: Server, setting: str, file: str) -> None:
    holder = server.holder(file)
    if holder is None:
        if not any(is_under(file, known) for known in _IN_THE_IMAGE):
            server.report.error(
                f"{server.config_path}.{setting}",
                f"{file} is on no volume of {server.rack.storage_path}; mount a secret volume that "
                "holds it",
            )
    elif projection := source_of(holder, "secret") or source_of(holder, "configMap"):
        if fault := _projection_fault(server, holder, projection, file):
            server.warn(setting, f"{file} {fault}")
    elif source_of(holder, "emptyDir") is not None and not _is_shared(server, holder):
        server.warn(
            setting,
            f"{file} is on volume {holder.name!r}, which starts empty and which no other container "
            "has; use a secret volume",
        )


def _projection_fault(server: Server, volume: Volume, projection: Json, file: str) -> str:
    """Say why a Secret or ConfigMap would not show the server this file, if it would not."""
    mount = volume.server
    if mount is None or mount.sub_path_expr:
        return ""
    name = clean_path(mount.sub_path + file.removeprefix(mount.path)).lstrip("/")
    items = {clean_path(item["path"]).lstrip("/"): item for item in projection.get("items", ())}
    if name and items and not any(is_under(path, name) for path in items):
        listed = ", ".join(list(items)[:5])
        return f"is not among the items of volume {volume.name!r}, which are {listed}; add it"
    if "/" in name and not items:
        return f"cannot be on volume {volume.name!r}, which has no folders; name a key at its top"
    mode = items.get(name, {}).get("mode", projection.get("defaultMode", 0o644))
    if server.user and "fsGroup" not in server.security and not mode & _READABLE_BY_ALL:
        return (
            f"has mode {mode:04o} and belongs to root, so user {server.user} cannot read it; set "
            f"{POD_PATH}.securityContext.fsGroup"
        )
    return ""


def _is_shared(server: Server, volume: Volume) -> bool:
    others = (*server.rack.pod.sidecars, *server.rack.pod.init_containers)
    return bool(volume.sidecars or volume.init_containers) or any(
        mount.get("name") == volume.name
        for container in others
        for mount in container.get("volumeMounts", ())
    )


def _check_certificates(server: Server) -> None:
    network = section_of(server.config, "network")
    bare = {tls["name"] for tls in network.get("tls", ()) if not {"cert-file", "key-file"} & {*tls}}
    for listener in LISTENERS:
        settings = section_of(network, listener)
        if "tls-port" in settings and settings.get("tls-name") in bare:
            server.warn(
                f"network.{listener}.tls-name",
                "names an entry of network.tls with no certificate, so no handshake on this port "
                "can succeed; give it a cert-file and a key-file",
            )


def _check_evaluation_key(server: Server) -> None:
    cluster = server.cluster
    keys = server.service.get("feature-key-files", [_EVALUATION_KEY])
    shipped = keys == [_EVALUATION_KEY] and server.holder(_EVALUATION_KEY) is None
    if cluster.edition.enterprise_settings and cluster.size > 1 and shipped:
        server.report.note(
            f"{server.config_path}.service.feature-key-file",
            f"the key in Aerospike's own images is for one node, so {cluster.size} pods form no "
            "cluster with it; unless your image has another, mount yours from a Secret and name "
            "it here",
        )
