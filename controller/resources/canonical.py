"""Spell users' Kubernetes values the way the API server stores them.

Drift means that a wanted object is no subset of the live one. A value that the server drops
(`readOnly: false`) or respells (`cpu: 0.5`) would look like drift for ever.
"""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any

from controller.model.quantity import parse_quantity

_BINARY_SUFFIXES = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_DECIMAL_SUFFIXES = ("m", "", "k", "M", "G", "T", "P", "E")
_EXPONENT = re.compile(r"[eE][-+]?\d+$")

_QUANTITIES = frozenset({"sizeLimit", "divisor"})
_QUANTITY_MAPS = frozenset({"limits", "requests"})
# An empty string is a value in these.
_STRING_MAPS = frozenset({"labels", "annotations", "matchLabels", "nodeSelector"})
# Elsewhere false and 0 differ from unset, as in `allowPrivilegeEscalation` and `runAsUser`.
_UNSET_WHEN_ZERO = frozenset(
    {
        "failureThreshold",
        "hostNetwork",
        "hostPort",
        "initialDelaySeconds",
        "periodSeconds",
        "readOnly",
        "stdin",
        "stdinOnce",
        "successThreshold",
        "timeoutSeconds",
        "tty",
    }
)


def canonical(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A deep copy without unset fields. An empty object stays: `emptyDir: {}` says something."""
    result: dict[str, Any] = {}
    for key, value in fields.items():
        if _is_unset(key, value):
            continue
        if key in _QUANTITIES:
            result[key] = canonical_quantity(str(value))
        elif key in _QUANTITY_MAPS and isinstance(value, Mapping):
            result[key] = {name: canonical_quantity(str(size)) for name, size in value.items()}
        elif key in _STRING_MAPS and isinstance(value, Mapping):
            result[key] = dict(value)
        else:
            result[key] = _canonical_value(value)
    return result


def _canonical_value(value: object) -> object:
    if isinstance(value, str | int):
        return value
    if isinstance(value, list | tuple):
        return [_canonical_value(item) for item in value]
    return canonical(value) if isinstance(value, Mapping) else value


def _is_unset(key: str, value: object) -> bool:
    if value:
        return False
    if value is None or isinstance(value, str | list | tuple):
        return True
    return key in _UNSET_WHEN_ZERO or key in _STRING_MAPS or key in _QUANTITY_MAPS


@lru_cache(maxsize=1024)
def canonical_quantity(text: str) -> str:
    """`0.5` is `500m` and `1.5Gi` is `1536Mi`: a whole number with the largest suffix that fits."""
    try:
        millis = math.ceil(Fraction(parse_quantity(text)) * 1000)
    except ValueError:
        return text  # the API server's refusal names the field
    if millis == 0:
        return "0"
    if text.endswith("i") and millis % 1000 == 0 and millis >= 1024_000:
        number, steps = _reduce(millis // 1000, 1024, len(_BINARY_SUFFIXES) - 1)
        if steps:
            return f"{number}{_BINARY_SUFFIXES[steps]}"
    number, steps = _reduce(millis, 1000, len(_DECIMAL_SUFFIXES) - 1)
    if _EXPONENT.search(text) and steps != 1:
        return f"{number}e{3 * (steps - 1)}"
    return f"{number}{_DECIMAL_SUFFIXES[steps]}"


def _reduce(number: int, base: int, most_steps: int) -> tuple[int, int]:
    steps = 0
    while number % base == 0 and steps < most_steps:
        number //= base
        steps += 1
    return number, steps
