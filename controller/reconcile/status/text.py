"""Keeps control characters out of what status says, since kubectl prints it as it is."""

from collections.abc import Mapping
from typing import Any

from metrics.text import printable

# These quote users, pods and servers. The ledger and the copies of the spec are read back by the
# operator, and must stay exact.
_SHOWN = frozenset({"phaseReason", "conditions", "lastReconcileError", "operationStatus", "pods"})


def printable_status(status: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _printable(value) if key in _SHOWN else value for key, value in status.items()}


def _printable(value: Any) -> Any:
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    return [_printable(item) for item in value] if isinstance(value, list) else value
