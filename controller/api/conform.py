"""Checks JSON against a shape. It reports every fault, and keeps what later checks can use."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import structs

from controller.api.manifest.fields import Limits
from controller.api.report import Report, closest, suggest
from controller.api.shape import Shape
from controller.api.units import EXAMPLES, measure_of, quantity_doubt, quantity_fault

MAX_DEPTH = 64

_LABEL_KEY = re.compile(
    r"([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
)
_EXPECTED = {
    "object": "a map of fields",
    "map": "a map",
    "list": "a list",
    "string": "a string",
    "integer": "a whole number",
    "boolean": "true or false",
    "int-or-string": "a whole number or a string",
}


def conform(value: Any, shape: Shape, path: str, report: Report) -> Any:
    """The value without its faulty parts, or None if none of it is usable.

    A null field counts as absent, as it does to the API server.
    """
    match shape.kind:
        case "object" if isinstance(value, Mapping):
            return _object(value, shape, path, report)
        case "map" if isinstance(value, Mapping):
            return _map(value, shape, path, report)
        case "list" if isinstance(value, list | tuple):
            return _list(value, shape, path, report)
        case "string" | "int-or-string" if isinstance(value, str):
            fault = _string_fault(value, shape)
        case "integer" | "int-or-string" if type(value) is int:
            fault = _bounds_fault(value, shape.limits, "must be {} {}, not {}")
            if fault and shape.kind == "integer" and shape.limits and shape.limits.expected:
                fault += f"; {shape.limits.expected}"
        case "quantity" if type(value) in (int, float, str):
            fault = quantity_fault(value, shape.measure)
            if not fault and (doubt := quantity_doubt(value, shape.measure)):
                report.warn(path, doubt)
        case "boolean" if isinstance(value, bool):
            return value
        case "any":
            return value
        case _:
            fault = _type_fault(value, shape)
    if fault:
        report.malformed(path, fault)
        return None
    return value


def _object(value: Mapping[Any, Any], shape: Shape, path: str, report: Report) -> dict[str, Any]:
    prefix = f"{path}." if path else ""
    kept = {}
    for key, item in value.items():
        field = shape.fields.get(key)
        if field is None:
            _unknown_field(str(key), value, shape, prefix, report)
        elif item is not None and (item := conform(item, field, prefix + key, report)) is not None:
            kept[key] = item
            stated = item is not False and item != ""
            handling = field.declaration.handling if field.declaration and stated else ""
            if field.declaration and (handling == "warns" or (handling == "refused" and item)):
                text = field.declaration.description
                tell = report.warn if handling == "warns" else report.error
                tell(prefix + key, text[0].lower() + text[1:].rstrip("."))
    for key, field in shape.fields.items():
        if field.required and key not in kept:
            report.malformed(prefix + key, f"is required; set it to {_expected(field)}")
    return kept


def _unknown_field(
    key: str, siblings: Mapping[Any, Any], shape: Shape, prefix: str, report: Report
) -> None:
    path = prefix + (key[:100] if key.isprintable() else ascii(key[:100]))
    if report.full:
        report.error(path, "unknown field")
        return
    meant = closest(key, shape.fields)
    homes = [name for name, field in shape.fields.items() if key in field.fields]
    if key in shape.foreign:
        fix = f"did you mean {meant!r}?" if meant else "remove it"
        report.error(path, f"this field exists only in {shape.foreign[key]}; {fix}")
    elif homes and not (meant and meant.lower().rstrip("s") == key.lower().rstrip("s")):
        report.error(path, f"unknown field here; did you mean {prefix}{homes[0]}.{key}?")
        return
    else:
        report.error(path, f"unknown field; {suggest(key, shape.fields)}")
    if meant and meant not in siblings:
        report.set_aside(prefix + meant)


def _map(value: Mapping[Any, Any], shape: Shape, path: str, report: Report) -> Any:
    assert shape.item
    if shape.item.kind == "any":
        if fault := _json_fault(value, MAX_DEPTH):
            report.malformed(path, fault)
            return None
        return value
    kept = {}
    for key, item in value.items():
        where = f"{path}[{key!r:.320}]"
        if not isinstance(key, str) or (shape.label_keys and not _LABEL_KEY.fullmatch(key)):
            report.error(
                where,
                "is not a valid key; write a name or example.com/name, with up to 63 letters, "
                "digits, '-', '_' and '.' in the name",
            )
        elif (
            item is not None
            and (item := conform(item, _item_of(shape.item, key), where, report)) is not None
        ):
            kept[key] = item
    return kept


def _item_of(item: Shape, key: str) -> Shape:
    """In a map of quantities, the key names the resource that is measured."""
    return structs.replace(item, measure=measure_of(key)) if item.kind == "quantity" else item


def _list(value: Any, shape: Shape, path: str, report: Report) -> list[Any] | None:
    assert shape.item
    if fault := _bounds_fault(len(value), shape.limits, "takes {} {} in the list, not {}"):
        report.malformed(path, fault)
        return None
    kept = []
    for index, item in enumerate(value):
        item = conform(item, shape.item, f"{path}[{index}]", report)
        if item is not None:
            kept.append(item)
        elif shape.item.kind in ("object", "map"):
            kept.append({})  # so that later findings name the right index
    return kept


def _json_fault(value: Any, depth: int) -> str:
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            return "has a key that is not a string; put it in quotes"
        value = value.values()
    elif not isinstance(value, list):
        return ""
    if depth == 0:
        return f"is nested more than {MAX_DEPTH} levels deep; flatten it"
    for item in value:
        if not isinstance(item, str | int) and (fault := _json_fault(item, depth - 1)):
            return fault
    return ""


def _string_fault(value: str, shape: Shape) -> str:
    if shape.choices and value not in shape.choices:
        return f"{value!r:.60} is not allowed; {suggest(value, filter(None, shape.choices))}"
    limits = shape.limits
    if limits is None:
        return ""
    if shape.kind == "string" and (
        fault := _bounds_fault(len(value), limits, "must be {} {} characters long, not {}")
    ):
        return fault
    if limits.pattern and not re.fullmatch(limits.pattern, value):
        return f"{value!r:.60} is not valid; use {limits.expected}"
    return ""


def _bounds_fault(number: int, limits: Limits | None, message: str) -> str:
    if abs(number) >= 2**63:
        return "is too large a number; use a smaller one"
    if limits and limits.least is not None and number < limits.least:
        return message.format("at least", limits.least, number)
    if limits and limits.most is not None and number > limits.most:
        return message.format("at most", limits.most, number)
    return ""


def _expected(shape: Shape) -> str:
    if shape.choices:
        return "one of " + ", ".join(filter(None, shape.choices))
    if shape.limits and shape.limits.expected and shape.kind == "int-or-string":
        return shape.limits.expected
    if shape.kind == "quantity":
        return f"a quantity such as {EXAMPLES[shape.measure]}"
    return _EXPECTED[shape.kind]


def _type_fault(value: Any, shape: Shape) -> str:
    fix = ""
    if isinstance(value, Mapping):
        found = "a map"
        fix = "; start each entry with '- '" if shape.kind == "list" else ""
    elif isinstance(value, list | tuple):
        found = "a list"
    elif isinstance(value, str):
        found = f"the string {value!r:.60}"
        if shape.kind in ("integer", "boolean") and re.fullmatch(r"(?i)-?\d+|true|false", value):
            fix = "; remove the quotes"
        elif shape.kind == "list":
            fix = "; put it in [brackets]"
    elif value is None:
        found = "empty"
    else:
        found = f"{value!s:.60}".lower()
        if shape.kind == "string" and not shape.choices:
            limits = shape.limits or Limits()
            mended = not limits.pattern or re.fullmatch(limits.pattern, found)
            fix = "; put it in quotes" if mended else f"; use {limits.expected}"
    return f"must be {_expected(shape)}, not {found}{fix}"
