"""The canonical tree as the text of aerospike.conf. Equal trees give equal text."""

from collections.abc import Iterator, Mapping, Sequence

from controller.database.config.parameters import singular
from controller.database.config.tree import CONSOLE, SYSLOG, Config, section_of

_ORDER = ("service", "logging", "network", "mod-lua", "security", "namespaces", "xdr")
_TYPED = ("storage-engine", "index-type", "sindex-type")
_SINK_SETTINGS = ("facility", "path", "tag")


def render_config(config: Config, *, seeds: Sequence[str]) -> str:
    """The start script replaces MY_NODE_ID and the other placeholders."""
    heartbeat = dict(section_of(config, "network", "heartbeat"))
    # Both kinds if there are both ports: while TLS is rolled in or out, a peer may have either.
    for prefix in ("", "tls-"):
        if port := heartbeat.get(f"{prefix}port"):
            heartbeat[f"{prefix}mesh-seed-address-ports"] = [f"{host} {port}" for host in seeds]
    whole = {
        **config,
        "service": {**section_of(config, "service"), "node-id": "MY_NODE_ID"},
        "network": {**section_of(config, "network"), "heartbeat": heartbeat},
    }
    lines: list[str] = []
    for key in _ORDER:
        if key == "logging":
            lines += _braces(key, [line for sink in whole.get(key, ()) for line in _sink(sink)])
        elif key in whole:
            lines += _statements(key, whole[key])
    return "\n".join(lines) + "\n"


def spell(value: object) -> str:
    """A scalar as the server reads and reports it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _statements(key: str, value: object) -> Iterator[str]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _statements(key if key == "tls" else singular(key), item)
    elif not isinstance(value, Mapping):
        yield f"{key} {spell(value)}"
    elif value.get("type") == "shmem":
        yield f"{key} shmem"  # the one type that opens no block
    else:
        label = "type" if key in _TYPED else "name"
        keys = sorted(value.keys() - {label}, key=lambda each: (_is_block(value[each]), each))
        body = [line for each in keys for line in _statements(each, value[each])]
        yield from _braces(f"{key} {value[label]}" if label in value else key, body)


def _is_block(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(isinstance(item, Mapping) for item in value)
    return isinstance(value, Mapping)


def _sink(sink: Config) -> list[str]:
    # `any` sets every context, so it comes before the exceptions.
    keys = sorted(sink.keys() - {"name"}, key=lambda key: (key != "any", key))
    body = [
        f"{key} {sink[key]}" if key in _SINK_SETTINGS else f"context {key} {sink[key]}"
        for key in keys
    ]
    name = sink["name"]
    return _braces(name if name in (CONSOLE, SYSLOG) else f"file {name}", body)


def _braces(header: str, body: list[str]) -> list[str]:
    return [f"{header} {{", *(f"    {line}" for line in body), "}"]
