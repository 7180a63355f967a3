"""What it takes to bring a running node from one config to another."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from controller.database.config.parameters import Parameter, Section, release_for, schema_of
from controller.database.config.set_config import (
    LiveChange,
    Place,
    level_change,
    path_of,
    setting_change,
)
from controller.database.config.tree import Config, namespaces_of, section_of
from controller.model.edition import Edition, Version
from controller.model.findings import Finding

__all__ = ["Difference", "LiveChange", "compare", "forbidden_changes", "with_replication_factors"]

# Dynamic by the table, but idle until a recluster, or refused while a datacenter is connected.
_BY_RESTART = frozenset(
    {
        "active-rack",
        "auth-mode",
        "auth-password-file",
        "auth-user",
        "bin-policy",
        "cluster-name",
        "connector",
        "prefer-uniform-balance",
        "rack-id",
        "remote-namespace",
        "ship-bin-luts",
        "tls-name",
        "use-alternate-access-address",
        "vault-token-file",
    }
)
# The server works their defaults out at start, or set-config does not take them.
_NO_USABLE_DEFAULT = frozenset(
    {"batch-index-threads", "mrt-duration", "mtu", "service-threads", "tls-refresh-period"}
)
# Shared memory is laid out by these, so what a stopped server left there no longer fits.
_LAYOUT = frozenset(
    {
        "data-size",
        "devices",
        "encryption",
        "encryption-key-file",
        "files",
        "filesize",
        "index-stage-size",
        "index-type",
        "mounts",
        "partition-tree-sprigs",
        "sindex-stage-size",
        "sindex-type",
        "storage-engine",
    }
)
# The server checks each command against the settings of that moment. Raising one of these makes
# room for other changes, so it goes first, and lowering it goes last.
_MAKES_ROOM = frozenset(
    {"allow-ttl-without-nsup", "hot-key-ms", "interval", "nsup-period", "timeout"}
)
_FIRST, _MIDDLE, _LATE, _LAST = range(4)


class Difference(Struct, frozen=True):
    """All empty if the two configs mean the same, as when one spells out a default."""

    live: tuple[LiveChange, ...] = ()  # in an order that the server accepts
    replication_factors: tuple[LiveChange, ...] = ()  # for all nodes at once, then a recluster
    static: tuple[str, ...] = ()  # the paths that need a restart
    cold: bool = False  # shared memory must not be kept over that restart


class _Change(Struct, frozen=True):
    place: Place
    old: Any
    new: Any
    parameter: Parameter | None = None  # None for a whole block or an unknown key


def compare(old: Config, new: Config, *, edition: Edition, version: Version) -> Difference:
    release = release_for(version)
    live: list[tuple[int, LiveChange]] = []
    factors, static, cold = [], [], False
    consistent = {("namespaces", one.name) for one in namespaces_of(old) if one.strong_consistency}
    for change in _changes({**old, "logging": []}, {**new, "logging": []}, schema_of(release), ()):
        place, key = change.place, change.place[-1]
        if key == "replication-factor" and place[0] not in consistent:
            factors.append(setting_change(place, change.old, change.new, release))
        elif _is_live(change, edition):
            live.append((_turn(change), setting_change(place, change.old, change.new, release)))
        else:
            static.append(path_of(place))
            cold |= key in _LAYOUT or (
                len(place) == 1 and isinstance(key, tuple) and not change.new
            )
    ordered = [change for _, change in sorted(live, key=lambda pair: pair[0])]
    if _sinks(old) == _sinks(new):
        ordered += _level_changes(old, new)
    else:
        static.append("logging")
    return Difference(tuple(ordered), tuple(factors), tuple(static), cold)


def with_replication_factors(config: Config, factors: Mapping[str, int]) -> Config:
    namespaces = [
        {**entry, "replication-factor": factors[entry["name"]]}
        if entry["name"] in factors
        else entry
        for entry in config.get("namespaces", ())
    ]
    return {**config, "namespaces": namespaces}


def forbidden_changes(old: Config, new: Config, *, path: str) -> tuple[Finding, ...]:
    """The edits that no rolling restart can carry out."""
    return tuple(
        Finding(f"{path}.{where}", message)
        for where, message in (*_splitting_changes(old, new), *_destructive_changes(old, new))
    )


def _changes(old: Config, new: Config, section: Section, place: Place) -> Iterator[_Change]:
    for key in sorted(old.keys() | new.keys()):
        before, after, known = old.get(key), new.get(key), section.children.get(key)
        if before == after:
            continue
        if not isinstance(known, Section):
            default = _default_of(known)
            before, after = old.get(key, default), new.get(key, default)
            if before != after:
                yield _Change((*place, key), before, after, known)
        elif known.repeated:
            olds = {entry["name"]: entry for entry in before or ()}
            news = {entry["name"]: entry for entry in after or ()}
            for name in {**olds, **news}:
                here = (*place, (key, name))
                # Setting anything on a set creates it.
                if key == "sets" or (name in olds and name in news):
                    named = {"name": name}
                    yield from _changes(olds.get(name, named), news.get(name, named), known, here)
                else:
                    yield _Change(here, olds.get(name), news.get(name))
        elif known.variants:
            if before and after and before["type"] == after["type"]:
                yield from _changes(before, after, known.variants[after["type"]], (*place, key))
            else:
                yield _Change((*place, key), before, after)
        elif key in ("security", "ldap", "xdr") and None in (before, after):
            yield _Change((*place, key), before, after)  # its presence is the switch
        else:
            yield from _changes(before or {}, after or {}, known, (*place, key))


def _default_of(parameter: Parameter | None) -> Any:
    """None unless an absent key is sure to mean this value."""
    if parameter is None or parameter.key in _NO_USABLE_DEFAULT:
        return None
    if parameter.kind == "integer":
        in_range = parameter.minimum <= parameter.default <= parameter.maximum
        return parameter.default if in_range else None
    return parameter.default if parameter.kind == "boolean" or parameter.choices else None


def _is_live(change: _Change, edition: Edition) -> bool:
    parameter = change.parameter
    if parameter is None or not parameter.dynamic or parameter.key in _BY_RESTART:
        return False
    if parameter.enterprise and not edition.enterprise_settings:
        return False
    return change.new is not None and parameter.kind != "list of string"


def _turn(change: _Change) -> int:
    key = str(change.place[-1])
    if key == "compression":
        return _FIRST
    if key in _MAKES_ROOM:
        return _FIRST if change.new > change.old else _LATE
    if key == "connect-timeout-ms":
        return _LAST if change.new > change.old else _FIRST
    if key.startswith(("enable-benchmarks-", "enable-hist-")):
        return _LATE if change.new else _FIRST  # their unit can change only while all are off
    return _MIDDLE


def _sinks(config: Config) -> list[list[object]]:
    keys = ("name", "facility", "path", "tag")
    return [[sink.get(key) for key in keys] for sink in config.get("logging", ())]


def _level_changes(old: Config, new: Config) -> Iterator[LiveChange]:
    pairs = zip(old.get("logging", ()), new.get("logging", ()), strict=True)
    for sink_id, (before, after) in enumerate(pairs):
        old_base, new_base = before.get("any", "critical"), after.get("any", "critical")
        if old_base != new_base:
            yield level_change(sink_id, after["name"], "any", old_base, new_base)
        contexts = (before.keys() | after.keys()) - {"name", "facility", "path", "tag", "any"}
        for context in sorted(contexts):
            was, wanted = before.get(context, old_base), after.get(context, new_base)
            # Setting `any` has overwritten every exception.
            if wanted != (was if old_base == new_base else new_base):
                yield level_change(sink_id, after["name"], context, was, wanted)


def _splitting_changes(old: Config, new: Config) -> Iterator[tuple[str, str]]:
    apart = "a restarted node could not join the others"
    name = section_of(old, "service").get("cluster-name")
    if name != section_of(new, "service").get("cluster-name"):
        yield "service.cluster-name", f"cannot change from {name}: {apart}"
    for listener in ("heartbeat", "fabric"):
        before, after = section_of(old, "network", listener), section_of(new, "network", listener)
        kept = [key for key in ("port", "tls-port") if key in before and key in after]
        for key in (*kept, *(["tls-name"] if "tls-port" in kept else [])):
            if before.get(key) != after.get(key):
                yield f"network.{listener}.{key}", f"cannot change from {before.get(key)}: {apart}"
        if not kept and before and after:
            steps = "add the new port first, and remove the old one in a later edit"
            yield f"network.{listener}", f"cannot switch TLS on or off at once: {apart}; {steps}"


def _destructive_changes(old: Config, new: Config) -> Iterator[tuple[str, str]]:
    before = {namespace.name: namespace for namespace in namespaces_of(old)}
    owners = {store: one.name for one in before.values() for store in (*one.files, *one.devices)}
    for index, after in enumerate(namespaces_of(new)):
        path = f"namespaces[{index}]"
        for store in (*after.files, *after.devices):
            if owners.get(store, after.name) != after.name:
                yield (
                    f"{path}.storage-engine",
                    f"{store} holds namespace {owners[store]}, which would stop the server; "
                    "take it out in one edit and reuse it in a later one, or use another path",
                )
        was = before.get(after.name)
        if was is None:
            continue
        if was.strong_consistency != after.strong_consistency:
            yield f"{path}.strong-consistency", "cannot change; add a new namespace instead"
        elif was.strong_consistency and was.replication_factor != after.replication_factor:
            message = "cannot change with strong consistency: that needs the whole cluster stopped"
            yield f"{path}.replication-factor", message
        if set(was.files) & set(after.files) and after.file_size < was.file_size:
            yield (
                f"{path}.storage-engine.filesize",
                f"cannot shrink from {was.file_size}: records past the new end would be lost; "
                "move to new files or a new rack revision",
            )
