"""The canonical server config, and what the rest of the operator reads from it.

The tree is plain JSON in the official schema's spelling: plural keys hold lists, `namespaces` and
`logging` are lists of maps with a `name`, and `storage-engine` has a `type`. Sizes are bytes and
durations seconds. A file or device with a shadow is one string: the two paths and a space.
It holds no node id and no seeds, which are added when it is rendered.
"""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

Config = Mapping[str, Any]
Ports = Mapping[str, int]

DEFAULT_WORK_DIRECTORY = "/opt/aerospike"
DEFAULT_LUA_DIRECTORY = "/opt/aerospike/usr/udf/lua"
LISTENERS = ("service", "heartbeat", "fabric", "admin")
HOSTNAME = "<hostname>"  # as a `tls-name`
# Log sinks that are not files.
CONSOLE = "console"
SYSLOG = "syslog"


class Namespace(Struct, frozen=True):
    name: str
    replication_factor: int = 2
    strong_consistency: bool = False
    files: tuple[str, ...] = ()  # shadows included, as paths of their own
    devices: tuple[str, ...] = ()
    file_size: int = 0
    data_size: int = 0
    index_mounts: tuple[str, ...] = ()
    stop_writes_used_pct: int = 70
    cold_start_empty: bool = False
    rack_id: int = 0  # also 0 while it is a placeholder

    @property
    def revives(self) -> bool:
        """Whether a cold start reads disks that have no record of deletes."""
        on_disks = bool(self.files or self.devices)
        return on_disks and not (self.cold_start_empty or self.strong_consistency)


def section_of(config: Config, *keys: str) -> Config:
    """A nested section, empty if absent."""
    for key in keys:
        config = config.get(key) or {}
    return config


def namespaces_of(config: Config) -> tuple[Namespace, ...]:
    return tuple(_namespace(entry) for entry in config.get("namespaces", ()))


def factors_of(config: Config) -> dict[str, int]:
    """Return each namespace's replication factor."""
    return {n["name"]: n.get("replication-factor", 2) for n in config.get("namespaces", ())}


def ports_of(config: Config) -> Ports:
    ports = {}
    for listener in LISTENERS:
        settings = section_of(config, "network", listener)
        if "port" in settings:
            ports[listener] = settings["port"]
        if "tls-port" in settings:
            ports[f"tls-{listener}"] = settings["tls-port"]
    return ports


def is_secured(config: Config) -> bool:
    return "security" in config


def tls_name_of(config: Config, listener: str = "service") -> str:
    return str(section_of(config, "network", listener).get("tls-name", ""))


def certificate_name_of(config: Config, hostname: str) -> str:
    """Return the name that clients must expect: the server replaces two words in a `tls-name`."""
    name = tls_name_of(config)
    cluster_name = section_of(config, "service").get("cluster-name", "")
    return str({HOSTNAME: hostname, "<cluster-name>": cluster_name}.get(name, name))


def shipments_of(config: Config) -> tuple[tuple[str, str], ...]:
    """List XDR's datacenters, each with a namespace that is shipped to it."""
    datacenters = section_of(config, "xdr").get("dcs", ())
    return tuple(
        (dc["name"], one["name"]) for dc in datacenters for one in dc.get("namespaces", ())
    )


def wants_client_certificate(config: Config) -> bool:
    """The server's default on a TLS port is to ask for one."""
    service = section_of(config, "network", "service")
    return "tls-port" in service and service.get("tls-authenticate-client") != "false"


def work_directory_of(config: Config) -> str:
    return str(section_of(config, "service").get("work-directory", DEFAULT_WORK_DIRECTORY))


def min_cluster_size_of(config: Config) -> int:
    return int(section_of(config, "service").get("min-cluster-size", 1))


def fill_delay_of(config: Config) -> int:
    return int(section_of(config, "service").get("migrate-fill-delay", 0))


def directories_of(config: Config) -> tuple[str, ...]:
    """The directories without which the server aborts. An empty volume can hide the image's."""
    work = work_directory_of(config)
    found = [work, posixpath.join(work, "smd")]
    found.append(section_of(config, "mod-lua").get("user-path", DEFAULT_LUA_DIRECTORY))
    files = [sink["name"] for sink in config.get("logging", ())]
    files.append(section_of(config, "service").get("pidfile", ""))
    for namespace in namespaces_of(config):
        files += namespace.files
        found += namespace.index_mounts
    found += (posixpath.dirname(file) for file in files if _is_plain_file(file))
    return tuple(dict.fromkeys(found))


def secret_sources(config: Config) -> Iterator[tuple[str, str]]:
    """Yield each setting that names a key, a certificate or a password, and where that is."""
    service = section_of(config, "service")
    for index, file in enumerate(service.get("feature-key-files", ())):
        yield f"service.feature-key-files[{index}]", file
    yield from _present(service, "service", "vault-ca", "vault-token-file")
    for index, tls in enumerate(section_of(config, "network").get("tls", ())):
        keys = "ca-file", "ca-path", "cert-file", "cert-blacklist", "key-file", "key-file-password"
        yield from _present(tls, f"network.tls[{index}]", *keys)
    yield from _present(section_of(config, "security"), "security", "default-password-file")
    ldap = section_of(config, "security", "ldap")
    yield from _present(ldap, "security.ldap", "query-user-password-file", "tls-ca-file")
    for index, namespace in enumerate(config.get("namespaces", ())):
        engine = section_of(namespace, "storage-engine")
        path = f"namespaces[{index}].storage-engine"
        yield from _present(engine, path, "encryption-key-file", "encryption-old-key-file")
    for index, datacenter in enumerate(section_of(config, "xdr").get("dcs", ())):
        yield from _present(datacenter, f"xdr.dcs[{index}]", "auth-password-file")


def _present(section: Config, path: str, *keys: str) -> Iterator[tuple[str, str]]:
    return ((f"{path}.{key}", section[key]) for key in keys if key in section)


def _is_plain_file(path: str) -> bool:
    return path.startswith("/") and not path.startswith(("/dev/", "/proc/"))


def _namespace(entry: Config) -> Namespace:
    engine = section_of(entry, "storage-engine")
    rack_id = entry.get("rack-id", 0)
    return Namespace(
        name=entry["name"],
        replication_factor=entry.get("replication-factor", 2),
        strong_consistency=entry.get("strong-consistency", False),
        files=tuple(" ".join(engine.get("files", ())).split()),
        devices=tuple(" ".join(engine.get("devices", ())).split()),
        file_size=engine.get("filesize", 0),
        data_size=engine.get("data-size", 0),
        index_mounts=(
            *section_of(entry, "index-type").get("mounts", ()),
            *section_of(entry, "sindex-type").get("mounts", ()),
        ),
        stop_writes_used_pct=engine.get("stop-writes-used-pct", 70),
        cold_start_empty=engine.get("cold-start-empty", False),
        rack_id=rack_id if isinstance(rack_id, int) else 0,
    )
