"""The limits on a whole manifest. They are checked first, since all other work grows with them."""

import json
from collections.abc import Mapping
from typing import Any

from controller.api.size import dig
from controller.model.findings import Finding

MAX_NESTING = 100
# etcd stores 1.5 MiB an object, and status holds up to four more copies of a spec or its config.
MAX_SPEC_BYTES = 256 * 2**10

TOO_DEEP = f"is nested more than {MAX_NESTING} levels deep"
_RESET_MANAGERS = """kubectl patch --type=merge -p '{"metadata":{"managedFields":[{}]}}'"""


def beyond_limits(document: Any) -> tuple[Finding, ...]:
    """Check all but the status, which no edit of the manifest can mend."""
    if isinstance(document, Mapping):
        document = {key: value for key, value in document.items() if key != "status"}
    return nesting_faults(document) or size_faults(dig(document, "spec"), "spec")


def nesting_faults(document: Any) -> tuple[Finding, ...]:
    """Name the field that is nested too deep. The managed fields mirror it, so they come last."""
    parts = document.items() if isinstance(document, Mapping) else ()
    for key, part in sorted(parts, key=lambda item: item[0] == "metadata"):
        if nested_beyond(part, MAX_NESTING - 1):
            fields = part.items() if isinstance(part, Mapping) else ()
            deep = (name for name, value in fields if nested_beyond(value, MAX_NESTING - 2))
            path = ".".join(f"{name!s:.100}" for name in (key, *list(deep)[:1]))
            fix = "flatten or remove it"
            if path == "metadata.managedFields":
                fix = f"reset it with {_RESET_MANAGERS}"
            elif key == "status":
                fix = "remove it with kubectl patch --subresource=status"
            return (Finding(path, f"{TOO_DEEP}; {fix}"),)
    return ()


def nested_beyond(value: Any, levels: int) -> bool:
    """Tell whether the value has more levels of lists and maps than this, without recursing."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(levels):
        level = [
            item
            for each in level
            for item in (each.values() if isinstance(each, dict) else each)
            if isinstance(item, dict | list)
        ]
        if not level:
            break
    return bool(level)


def size_faults(spec: Any, path: str) -> tuple[Finding, ...]:
    try:
        size = len(json.dumps(spec, separators=(",", ":")))
    except (RecursionError, TypeError, ValueError):
        return ()  # it is no JSON or too deep, and `conform` says where
    if size <= MAX_SPEC_BYTES:
        return ()
    message = (
        f"is {size:,} bytes as JSON, above the limit of {MAX_SPEC_BYTES // 2**10} KiB; move large "
        "values to a ConfigMap or a Secret, and state what racks share only once"
    )
    return (Finding(path, message),)
