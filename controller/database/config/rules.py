"""Rules that span several settings, each of which stops a server or keeps it out of the cluster.

They see a block whose values have been checked, with the bad ones left out. An error for a missing
key goes on that key's path, where it is not repeated if the key was there but bad.
"""

import ipaddress
from collections.abc import Callable

from controller.database.config.parameters import Section
from controller.database.config.review import Block, Review
from controller.database.config.tree import CONSOLE, LISTENERS, SYSLOG, namespaces_of
from controller.database.config.values import is_ip_address

_CGROUP_TRACKING_SINCE = (8, 1, 2)
_LONGEST_USEFUL_TIMEOUT_MS = 60_000
_MOST_BLOCKS = {"tls": 10, "dcs": 64, "sets": 4095}


def apply_rules(block: Block, section: Section, path: str, review: Review) -> None:
    for key, most in _MOST_BLOCKS.items():
        blocks = block.get(key)
        if isinstance(blocks, list) and len(blocks) > most:
            review.error(f"{path}.{key}", f"has {len(blocks)} entries, and the server takes {most}")
    if check := _BY_SECTION.get(section.name):
        check(block, path, review)


def _root(config: Block, path: str, review: Review) -> None:
    namespaces = namespaces_of(config)
    edition, here = review.edition, f"{path}.namespaces"
    if not namespaces and not review.failed(f"{here}[0]") and not review.failed(f"{here}[0].name"):
        review.error(here, "needs at least one namespace, such as [{name: test}]")
    if len(namespaces) > edition.max_namespaces:
        limit = f"{edition.name} Edition allows {edition.max_namespaces}"
        review.error(here, f"has {len(namespaces)} namespaces, and {limit}")
    users: dict[str, str] = {}
    for namespace in namespaces:
        for store in (*namespace.files, *namespace.devices):
            if store in users:
                both = " and ".join(dict.fromkeys((users[store], namespace.name)))
                review.error(here, f"{store} is used twice, by {both}; give each its own")
            users[store] = namespace.name

    tls_names = {entry["name"] for entry in config.get("network", {}).get("tls", ())}
    for index, datacenter in enumerate(config.get("xdr", {}).get("dcs", ())):
        here = f"{path}.xdr.dcs[{index}]"
        if "tls-name" in datacenter and datacenter["tls-name"] not in tls_names:
            review.error(f"{here}.tls-name", "must be the name of an entry of network.tls")
        for position, shipped in enumerate(datacenter.get("namespaces", ())):
            if shipped["name"] not in {namespace.name for namespace in namespaces}:
                message = f"{shipped['name']} is not one of this cluster's namespaces"
                review.error(f"{here}.namespaces[{position}].name", message)


def _service(service: Block, path: str, review: Review) -> None:
    if any(word in service.get("cluster-name", "") for word in ("MY_POD_", "MY_NODE_")):
        review.error(f"{path}.cluster-name", "must be the same on every pod")
    if review.version >= _CGROUP_TRACKING_SINCE and "cgroup-mem-tracking" not in service:
        review.warn(
            f"{path}.cgroup-mem-tracking",
            "is not set, so the server measures the node's memory, and is killed at its "
            "container's limit before it stops writes; set it to true",
        )


def _log_sink(sink: Block, path: str, review: Review) -> None:
    for key in ("facility", "path", "tag"):
        if key in sink and sink.get("name", CONSOLE) != SYSLOG:
            review.error(f"{path}.{key}", "applies only to the sink named syslog")


def _network(network: Block, path: str, review: Review) -> None:
    tls_names = {entry["name"] for entry in network.get("tls", ())}
    taken: dict[int, str] = {}
    for listener in (*LISTENERS, "info"):
        settings, here = network.get(listener, {}), f"{path}.{listener}"
        for key in ("port", "tls-port"):
            if key in settings:
                other = taken.setdefault(settings[key], f"{listener}.{key}")
                if other != f"{listener}.{key}":
                    review.error(f"{here}.{key}", f"{settings[key]} is also network.{other}")
        if "tls-port" in settings and settings.get("tls-name") not in tls_names:
            message = "must be the name of an entry of network.tls, since tls-port is set"
            review.error(f"{here}.tls-name", message)
        for key, addresses in settings.items():
            if key in ("addresses", "tls-addresses"):
                _bind_addresses(addresses, f"{here}.{key}", review)
            elif key.endswith("access-addresses") and isinstance(addresses, list):
                _access_addresses(addresses, f"{here}.{key}", review)


def _bind_addresses(addresses: list[str], path: str, review: Review) -> None:
    fix = "use `any`, MY_POD_IP or an interface's name"
    literal = [ipaddress.ip_address(one) for one in addresses if is_ip_address(one)]
    if any(not one.is_unspecified and not one.is_loopback for one in literal):
        review.error(path, f"a fixed address cannot belong to every pod; {fix}")
    loopback = sum(one.is_loopback for one in literal)
    if loopback + sum(one in ("lo", "local", "localhost") for one in addresses) == len(addresses):
        review.error(path, f"no other pod can reach a loopback address; {fix}")


def _access_addresses(addresses: list[str], path: str, review: Review) -> None:
    for address in addresses:
        if address.rstrip(".").endswith(".invalid"):
            review.error(path, f"{address} can never resolve, which stops the server at start")
        elif not is_ip_address(address) and address not in ("MY_POD_IP", "MY_NODE_IP"):
            review.warn(path, f"the server stops at start unless {address} resolves in its pod")


def _heartbeat(heartbeat: Block, path: str, review: Review) -> None:
    if heartbeat.get("mode", "mesh") != "mesh":
        review.error(f"{path}.mode", "must be mesh: pod networks do not carry multicast")
    for key in ("multicast-groups", "multicast-ttl"):
        if key in heartbeat:
            review.error(f"{path}.{key}", "does not apply to mesh heartbeats; remove it")
    if heartbeat.get("protocol") == "none":
        review.error(f"{path}.protocol", "must be v3: without heartbeats no cluster forms")
    silence = heartbeat.get("interval", 150) * heartbeat.get("timeout", 10)
    if silence > _LONGEST_USEFUL_TIMEOUT_MS:
        review.warn(
            f"{path}.timeout",
            f"counts missed heartbeats, so a lost node goes unnoticed for {silence // 1000} s; "
            "the default is 10, at an interval of 150 ms",
        )
    most = silence // 3
    if heartbeat.get("connect-timeout-ms", 500) > most:
        review.error(
            f"{path}.connect-timeout-ms",
            f"must be at most interval x timeout / 3, which is {most}, and is "
            f"{heartbeat.get('connect-timeout-ms', '500 by default')}; lower it or raise those",
        )


def _fabric(fabric: Block, path: str, review: Review) -> None:
    threads, pools = (
        fabric.get("channel-rw-recv-threads", 16),
        fabric.get("channel-rw-recv-pools", 1),
    )
    if threads % pools:
        message = f"must be a multiple of channel-rw-recv-pools ({pools}), and is {threads}"
        review.error(f"{path}.channel-rw-recv-threads", message)


def _tls(tls: Block, path: str, review: Review) -> None:
    for key, partner in (("cert-file", "key-file"), ("key-file", "cert-file")):
        if partner in tls and key not in tls:
            review.error(f"{path}.{key}", f"is required with {partner}")


def _namespace(namespace: Block, path: str, review: Review) -> None:
    expires = namespace.get("nsup-period") or namespace.get("allow-ttl-without-nsup")
    if namespace.get("default-ttl") and not expires:
        message = "must be above 0 when default-ttl is, or nothing would expire; try 120"
        review.error(f"{path}.nsup-period", message)
    flash = namespace.get("index-type", {}).get("type") == "flash"
    if flash and namespace.get("storage-engine", {}).get("type", "device") != "device":
        review.error(f"{path}.index-type.type", "flash needs a storage-engine of type device")


def _index(index: Block, path: str, review: Review) -> None:
    if index["type"] != "shmem":
        for key in ("mounts", "mounts-budget"):
            if key not in index:
                review.error(f"{path}.{key}", f"is required for an index of type {index['type']}")


def _storage_engine(engine: Block, path: str, review: Review) -> None:
    kind, files, devices = engine["type"], engine.get("files", []), engine.get("devices", [])
    stores, key = files or devices, "files" if files else "devices"
    if files and devices:
        review.error(f"{path}.devices", "cannot be combined with files in one namespace")
    if files and "filesize" not in engine:
        review.error(f"{path}.filesize", "is required with files, such as 4Gi")
    shadowed = sum(" " in store for store in stores)
    if shadowed and kind == "memory":
        review.error(f"{path}.{key}", "takes no shadows: they already back the data in memory")
    elif shadowed not in (0, len(stores)):
        review.error(f"{path}.{key}", "either all or none must have a shadow")

    if stores and "data-size" in engine:
        review.error(f"{path}.data-size", f"cannot be combined with {key}, which give the size")
    if not stores and not review.failed(f"{path}.devices") and not review.failed(f"{path}.files"):
        if kind != "memory":
            wanted = "files" if kind == "pmem" else "files or devices"
            review.error(f"{path}.files", f"an engine of type {kind} needs {wanted}")
        for needs_storage in ("flush-size", "encryption-key-file", "commit-to-device"):
            if kind == "memory" and engine.get(needs_storage):
                review.error(f"{path}.{needs_storage}", "applies only with files or devices")

    if engine.get("commit-to-device") and engine.get("disable-odsync"):
        review.error(f"{path}.disable-odsync", "cannot be combined with commit-to-device")
    for tuning, method in (("compression-level", "zstd"), ("compression-acceleration", "lz4")):
        if tuning in engine and engine.get("compression") != method:
            review.error(f"{path}.compression", f"must be {method} when {tuning} is set")


def _ldap(ldap: Block, path: str, review: Review) -> None:
    for key in ("server", "query-base-dn"):
        if key not in ldap:
            review.error(f"{path}.{key}", "is required for LDAP")


def _datacenter(datacenter: Block, path: str, review: Review) -> None:
    if datacenter.get("auth-mode") in ("internal", "external", "external-insecure"):
        for key in ("auth-user", "auth-password-file"):
            if key not in datacenter:
                review.error(f"{path}.{key}", f"is required for {datacenter['auth-mode']} logins")


def _shipped_namespace(shipped: Block, path: str, review: Review) -> None:
    if shipped.get("delay-ms", 0) > shipped.get("hot-key-ms", 100):
        review.error(f"{path}.hot-key-ms", "must be at least delay-ms; its default is 100")


_BY_SECTION: dict[str, Callable[[Block, str, Review], None]] = {
    "": _root,
    "service": _service,
    "logging": _log_sink,
    "network": _network,
    "network.heartbeat": _heartbeat,
    "network.fabric": _fabric,
    "network.tls": _tls,
    "namespaces": _namespace,
    "namespaces.index-type": _index,
    "namespaces.sindex-type": _index,
    "namespaces.storage-engine": _storage_engine,
    "security.ldap": _ldap,
    "xdr.dcs": _datacenter,
    "xdr.dcs.namespaces": _shipped_namespace,
}
