"""A manifest type as one API group sees it: the source of the checks, the CRDs and the docs."""

import types
import typing
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal

from msgspec import Struct, structs

from controller.api.manifest.fields import LABEL_KEYS, REQUIRED, Declaration, Limits, Measured
from controller.api.units import Measure

Kind = Literal[
    "object", "map", "list", "string", "integer", "boolean", "int-or-string", "quantity", "any"
]
_SCALARS: Mapping[Any, Kind] = {str: "string", int: "integer", bool: "boolean", Any: "any"}


class Shape(Struct, frozen=True):
    kind: Kind
    name: str = ""  # of an object's type
    embedded: bool = False  # one of Kubernetes' own types
    fields: Mapping[str, "Shape"] = {}
    foreign: Mapping[str, str] = {}  # fields that only the other API group has, and that group
    item: "Shape | None" = None  # of a list or a map
    choices: tuple[str, ...] = ()
    limits: Limits | None = None
    measure: Measure = "count"  # of a quantity
    label_keys: bool = False
    required: bool = False
    declaration: Declaration | None = None


def shape_of(annotation: Any, group: str) -> Shape:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        shape = shape_of(arguments[0], group)
        for marker in arguments[1:]:
            shape = _marked(shape, marker)
        return shape
    if origin in (typing.Union, types.UnionType):
        members = [member for member in arguments if member is not type(None)]
        return shape_of(members[0], group) if len(members) == 1 else Shape("int-or-string")
    if origin is Literal:
        return Shape("string", choices=arguments)
    if origin is list:
        return Shape("list", item=shape_of(arguments[0], group))
    if origin is dict:
        return Shape("map", item=shape_of(arguments[1], group))
    if annotation in _SCALARS:
        return Shape(_SCALARS[annotation])
    return _object_shape(annotation, group)


@cache
def _object_shape(cls: Any, group: str) -> Shape:
    embedded = typing.is_typeddict(cls)
    if embedded:
        annotations = typing.get_type_hints(cls, include_extras=True)
    else:
        annotations = {field.encode_name: field.type for field in structs.fields(cls)}
    fields, foreign = {}, {}
    for name, annotation in annotations.items():
        shape = shape_of(annotation, group)
        if shape.declaration and shape.declaration.only not in ("", group):
            foreign[name] = shape.declaration.only
        else:
            fields[name] = shape
    return Shape("object", cls.__name__, embedded, fields, foreign)


def _marked(shape: Shape, marker: object) -> Shape:
    if isinstance(marker, Declaration):
        return structs.replace(shape, declaration=marker)
    if isinstance(marker, Limits):
        given = {k: v for k, v in structs.asdict(marker).items() if v not in (None, "")}
        return structs.replace(shape, limits=structs.replace(shape.limits or marker, **given))
    if marker == REQUIRED:
        return structs.replace(shape, required=True)
    if marker == LABEL_KEYS:
        return structs.replace(shape, label_keys=True)
    if isinstance(marker, Measured):
        return structs.replace(shape, kind="quantity", measure=marker.measure)
    raise TypeError(f"unknown marker {marker!r}")
