"""Keeps control characters out of what status says, since kubectl prints it as it is."""

from collections.abc import Mapping
from typing import Any

import msgspec

from metrics.text import printable

# These quote users, pods and servers. The ledger and the copies of the spec are read back by the
# operator, and must stay exact.
_SHOWN = frozenset({"phaseReason", "conditions", "lastReconcileError", "operationStatus", "pods"})


def printable_status(status: Mapping[str, Any]) -> dict[str, Any]:
    shown = {key: status[key] for key in _SHOWN & status.keys()}
    return {**status} if _is_plain(shown) else {**status, **_printable(shown)}


def _is_plain(value: object) -> bool:
    """Whether it surely has no control character. Its JSON is far quicker to search than it is."""
    try:
        text = msgspec.json.encode(value).decode()
    except UnicodeEncodeError:
        return False
    return text.isprintable() and "\\" not in text


def _printable(value: Any) -> Any:
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    return [_printable(item) for item in value] if isinstance(value, list) else value
