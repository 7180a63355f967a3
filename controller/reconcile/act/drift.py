"""Comparing what we want with what the API server holds."""

from collections.abc import Mapping
from typing import Any


def is_subset(wanted: object, live: object) -> bool:
    """Defaults and other people's keys are no drift. An extra item in one of our lists is."""
    if isinstance(wanted, Mapping):
        if live is None:
            live = {}
        return isinstance(live, Mapping) and all(
            is_subset(v, live.get(k)) for k, v in wanted.items()
        )
    if isinstance(wanted, list | tuple):
        found = live if isinstance(live, list) else []
        return len(wanted) == len(found) and all(map(is_subset, wanted, found))
    return wanted == live


def merge_patch(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON merge patch that turns one into the other; empty if they are equal."""
    patch: dict[str, Any] = {key: None for key in old if key not in new}
    for key, value in new.items():
        before = old.get(key)
        if value == before:
            continue
        if isinstance(value, Mapping) and isinstance(before, Mapping):
            if inner := merge_patch(before, value):
                patch[key] = inner
        else:
            patch[key] = value
    return patch
