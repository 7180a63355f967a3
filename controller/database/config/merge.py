"""One user config laid over another: a rack's over its cluster's, a cluster's over its template."""

from collections.abc import Mapping
from typing import Any

from controller.database.config.parameters import singular

# Every way to give a memory namespace's size beside its engine.
_SIZE_KEYS = ("data-size", "memory-size")
_DEEPEST = 16


def merge_config(
    base: Mapping[str, Any], override: Mapping[str, Any], *, lists_by_name: bool
) -> dict[str, Any]:
    """Maps merge key by key. Lists are replaced, or if asked merged by their entries' names.

    The two may be in different dialects: the override wins however either spells a setting.
    Neither is changed, and neither needs to be valid.
    """
    return _merge_maps(base, override, lists_by_name, _DEEPEST)


def _merge_maps(
    base: Mapping[str, Any], override: Mapping[str, Any], by_name: bool, depth: int
) -> dict[str, Any]:
    given = {singular(str(key)) for key in override}
    merged = {
        key: value
        for key, value in base.items()
        if key in override or singular(str(key)) not in given
    }
    if _gives_size(override):
        merged = _without_size(merged)
    for key, value in override.items():
        if value is not None:
            merged[key] = _merge_values(merged.get(key), value, by_name, depth - 1)
    return merged


def _merge_values(base: Any, override: Any, by_name: bool, depth: int) -> Any:
    if depth <= 0:
        return override
    if isinstance(base, Mapping) and isinstance(override, Mapping):
        if _is_another_kind(base, override):
            kept = {"type": base["type"]} if "type" in base else {}
            return {**kept, **override}
        return _merge_maps(base, override, by_name, depth)
    if by_name and _is_named_list(base) and _is_named_list(override):
        merged, positions = list(base), {entry["name"]: at for at, entry in enumerate(base)}
        for entry in override:
            # A name that is given twice stays twice, to be reported.
            position = positions.pop(entry["name"], None)
            if position is None:
                merged.append(entry)
            else:
                merged[position] = _merge_maps(merged[position], entry, by_name, depth)
        return merged
    return override


def _is_named_list(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(entry, Mapping) and isinstance(entry.get("name"), str) for entry in value
    )


def _is_another_kind(base: Mapping[str, Any], override: Mapping[str, Any]) -> bool:
    """An engine or index of another type, or on other storage, shares no settings with the base."""
    if "type" in base and "type" in override and base["type"] != override["type"]:
        return True
    old, new = _storage_of(base), _storage_of(override)
    return bool(old and new and old != new)


def _storage_of(engine: Mapping[str, Any]) -> str:
    keys = ("file", "files", "device", "devices", "data-size")
    if "storage-engine" in engine or "name" in engine:
        return ""
    return next((singular(key) for key in keys if engine.get(key)), "")


def _gives_size(namespace: Mapping[str, Any]) -> bool:
    engine = namespace.get("storage-engine")
    in_engine = isinstance(engine, Mapping) and "data-size" in engine
    return in_engine or any(key in namespace for key in _SIZE_KEYS)


def _without_size(namespace: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in namespace.items() if key not in _SIZE_KEYS}
    if isinstance(engine := kept.get("storage-engine"), Mapping):
        kept["storage-engine"] = {key: engine[key] for key in engine if key != "data-size"}
    return kept
