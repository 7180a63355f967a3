"""What is done to each block of a user's config before its keys are checked.

The looser dialect's forms become the canonical ones, keys that the operator owns are taken out,
and defaults are filled in. Nothing here may assume that a value has the right type.
"""

import re
from collections.abc import Callable, Mapping

from controller.database.config.obsolete import translate_namespace, translate_renamed
from controller.database.config.parameters import Section
from controller.database.config.review import Block, Review
from controller.database.config.tree import CONSOLE

DEFAULT_DATA_SIZE = 2**30

_DEFAULT_PORTS = {"service": 3000, "fabric": 3001, "heartbeat": 3002}
_ACCESS_KINDS = ("access", "alternate-access", "tls-access", "tls-alternate-access")
_EXPORTED_PLACEHOLDER = re.compile(r"<[a-z-]+>")
_DATA_FILE = re.compile(r"(?!/dev/)\S+\.(dat|data)")


def respell(block: Block, section: Section, path: str, review: Review) -> None:
    translate_renamed(block, section, path, review)
    for one, many in section.plurals.items():
        if one in block:
            if many in block:
                block[many] = _as_list(block[many]) + _as_list(block.pop(one))
            else:
                block[many] = block.pop(one)
                review.moved(f"{path}.{one}", f"{path}.{many}")
    if prepare := _BY_SECTION.get(section.name):
        prepare(block, path, review)


def present(raw: Mapping[object, object]) -> Block:
    """A copy to edit. A null or an empty string means the default, as does an absent key."""
    return {str(key): value for key, value in raw.items() if value is not None and value != ""}


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _root(config: Block, path: str, review: Review) -> None:
    config.setdefault("service", {})
    config.setdefault("network", {})


def _service(service: Block, path: str, review: Review) -> None:
    service.setdefault("cluster-name", review.cluster_name)
    service.setdefault("proto-fd-max", 15000)
    for key in ("node-id", "node-id-interface"):
        if service.pop(key, "ENV_NODE_ID") != "ENV_NODE_ID":
            review.warn(f"{path}.{key}", "is ignored: the operator gives each pod a node id")


def _network(network: Block, path: str, review: Review) -> None:
    for listener, port in _DEFAULT_PORTS.items():
        settings = network.get(listener, {})
        if isinstance(settings, Mapping):
            settings = network[listener] = present(settings)
            if "tls-port" not in settings:
                settings.setdefault("port", port)


def _client_listener(service: Block, path: str, review: Review) -> None:
    """The official operator stores `<access-address>` in the spec, with a stand-in port."""
    for kind in _ACCESS_KINDS:
        addresses = _as_list(service.get(f"{kind}-addresses"))
        if any(isinstance(one, str) and _EXPORTED_PLACEHOLDER.fullmatch(one) for one in addresses):
            del service[f"{kind}-addresses"]
            service.pop(f"{kind}-port", None)


def _heartbeat(heartbeat: Block, path: str, review: Review) -> None:
    heartbeat.setdefault("mode", "mesh")
    for key in ("mesh-seed-address-ports", "tls-mesh-seed-address-ports"):
        if heartbeat.pop(key, None):
            review.warn(f"{path}.{key}", "is ignored: the operator lists the cluster's own pods")


def _log_sink(sink: Block, path: str, review: Review) -> None:
    if sink.get("name") in ("stderr", "/dev/stderr"):
        sink["name"] = CONSOLE
    contexts = sink.pop("context", [])
    if isinstance(contexts, Mapping):
        pairs = [[key, level] for key, level in present(contexts).items()]
    else:
        pairs = [line.split() if isinstance(line, str) else [] for line in _as_list(contexts)]
    for pair in pairs:
        if len(pair) == 2 and pair[0] not in ("name", "facility", "path", "tag"):
            sink[pair[0]] = pair[1]
        else:
            review.error(f"{path}.context", "must be a context and a level, such as 'any info'")
    if sink.keys() <= {"name", "facility", "path", "tag"}:
        sink["any"] = "info"


def _namespace(namespace: Block, path: str, review: Review) -> None:
    namespace.setdefault("replication-factor", 2)
    if "rack-id" in namespace:
        del namespace["rack-id"]
        if review.edition.rack_aware:
            message = "is ignored: list the namespace in rackConfig.namespaces to get its rack's id"
            review.warn(f"{path}.rack-id", message)
        else:
            message = "needs Enterprise Edition: on Community, racks only place pods; remove it"
            review.error(f"{path}.rack-id", message)
    for key in ("storage-engine", "index-type", "sindex-type"):
        if isinstance(namespace.get(key), str):
            namespace[key] = {"type": namespace[key]}
    engine = namespace.setdefault("storage-engine", {})
    if not isinstance(engine, Mapping):
        return
    engine = namespace["storage-engine"] = present(engine)
    stores = any(engine.get(key) for key in ("file", "files", "device", "devices"))
    engine.setdefault("type", "device" if stores else "memory")
    if engine["type"] in ("memory", "device", "pmem"):
        translate_namespace(namespace, path, review)


def _storage_engine(engine: Block, path: str, review: Review) -> None:
    devices = _as_list(engine.get("devices") or [])
    named_as_files = all(isinstance(one, str) and _DATA_FILE.fullmatch(one) for one in devices)
    if devices and named_as_files and "filesize" in engine and "files" not in engine:
        engine["files"] = engine.pop("devices")
        review.warn(f"{path}.devices", "names data files and has a filesize: treated as `files`")
        review.moved(f"{path}.devices", f"{path}.files")
    sized = "data-size" in engine or engine.get("files") or engine.get("devices")
    if engine["type"] == "memory" and not sized:
        engine["data-size"] = DEFAULT_DATA_SIZE
        review.warn(f"{path}.data-size", "is not set, so each node holds up to 1Gi; set it")


_BY_SECTION: dict[str, Callable[[Block, str, Review], None]] = {
    "": _root,
    "service": _service,
    "network": _network,
    "network.service": _client_listener,
    "network.heartbeat": _heartbeat,
    "logging": _log_sink,
    "namespaces": _namespace,
    "namespaces.storage-engine": _storage_engine,
}
