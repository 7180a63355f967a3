"""Which settings each server release has, as a tree shaped like the config.

`parameters.tsv` is derived from the JSON schemas in github.com/aerospike/schemas, copyright
Aerospike, Inc., under the Apache License 2.0. Where the server's own parser is stricter than
its schema, the corrections are here. What 8.1.2 adds, and what patches change, is read from the
server's source.
"""

import csv
import json
from functools import cache
from importlib.resources import files
from typing import Any

from msgspec import Struct

from controller.model.edition import Version
from controller.model.image import version_text

RELEASES: tuple[Version, ...] = (
    (7, 0, 0),
    (7, 1, 0),
    (7, 2, 0),
    (8, 0, 0),
    (8, 1, 0),
    (8, 1, 1),
    (8, 1, 2),
)

_REAL_RANGES = {
    "proto-fd-max": (1024, 2**21),
    "info-threads": (1, 256),
    "max-write-cache": (2**26, 2**64 - 1),
    "src-id": (1, 255),
}
# For a key that came with a patch of each of these releases, the first version that has it.
_ADDED_IN_PATCHES = {"migrate-skip-unreadable": ((7, 0, 0, 18), (7, 1, 0, 9), (7, 2, 0, 3))}
_IGNORED_SINCE = {"evict-sys-memory-pct": (7, 0, 0, 12)}
# The server takes this key any number of times, so it is the singular of `feature-key-files`.
_SINGULAR_TWIN = "service.feature-key-file"


class Parameter(Struct, frozen=True, kw_only=True):
    key: str
    kind: str  # "integer", "boolean", "string", "list of string" or "log level"
    minimum: int = 0
    maximum: int = 0
    default: Any = None
    choices: tuple[str, ...] = ()
    dynamic: bool = False
    enterprise: bool = False


class Section(Struct, kw_only=True):
    """A block of the config. One with `variants` has other keys for each value of its `type`."""

    name: str  # such as `namespaces.sets`; empty for the root
    repeated: bool = False  # a list of blocks, each with a `name`
    enterprise: bool = True  # nothing in it works on Community
    children: dict[str, "Section | Parameter"] = {}
    variants: dict[str, "Section"] = {}
    plurals: dict[str, str] = {}  # the key in this tree for each key that the file repeats


def singular(key: str) -> str:
    """The key that the file repeats for each item of a list."""
    if key.endswith(("address", "addresses")):
        return key.removesuffix("es")
    return key.removesuffix("s")


def release_for(version: Version) -> Version:
    """The known release that is nearest to a version, and not after it if there is one."""
    return max((known for known in RELEASES if known <= _latest_of(version)), default=RELEASES[0])


def is_too_old(version: Version) -> bool:
    return _latest_of(version) < RELEASES[0]


def may_be_newer(version: Version) -> bool:
    """Whether the server may have settings that the table lacks."""
    return _latest_of(version) > RELEASES[-1]


def added_after(key: str, version: Version) -> Version:
    """Return the later patch of this version's release that brought the key; empty if none did."""
    patches = _ADDED_IN_PATCHES.get(key, ()) if len(version) == 4 else ()
    return next((first for first in patches if first[:3] == version[:3] and version < first), ())


def is_ignored(key: str, version: Version) -> bool:
    """Whether the server reads the key, and does nothing with it."""
    return key in _IGNORED_SINCE and (*version, 999, 999) >= _IGNORED_SINCE[key]


def _latest_of(version: Version) -> Version:
    """A tag such as `8.1`, or none at all, follows the newest release that it matches."""
    return (*version, 999, 999, 999)[:3]


@cache
def schema_of(release: Version) -> Section:
    label = version_text(release)
    # The oldest schema forgets to mark some settings that have always needed Enterprise.
    enterprise = {row["parameter"] for row in _rows() if row["enterprise_only"] == "yes"}
    root = Section(name="")
    for row in _rows():
        if label in row["versions"].split() and row["parameter"] != _SINGULAR_TWIN:
            *steps, key = row["parameter"].split(".")
            _insert(root, steps, _parameter(key, row, row["parameter"] in enterprise))
    return root


@cache
def homes_of_keys() -> dict[str, tuple[str, ...]]:
    """For each key of any release, the blocks that have it, spelt as in the table."""
    homes: dict[str, dict[str, None]] = {}
    for row in _rows():
        home, _, key = row["parameter"].rpartition(".")
        if row["type"] != "log level":
            homes.setdefault(key, {})[home] = None
    return {key: tuple(found) for key, found in homes.items()}


@cache
def _rows() -> tuple[dict[str, str], ...]:
    lines = files(__package__).joinpath("parameters.tsv").read_text("utf-8").splitlines()
    return tuple(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def _parameter(key: str, row: dict[str, str], enterprise: bool) -> Parameter:
    minimum, maximum = _REAL_RANGES.get(key) or (int(row["min"] or 0), int(row["max"] or 0))
    default = json.loads(row["default"]) if row["default"] else None
    return Parameter(
        key=key,
        kind=row["type"],
        minimum=minimum,
        maximum=maximum,
        default=str(default).lower() if row["type"] == "log level" else default,
        choices=tuple(row["values"].split("|")) if row["values"] else (),
        dynamic=row["dynamic"] == "yes",
        enterprise=enterprise,
    )


def _insert(section: Section, steps: list[str], parameter: Parameter) -> None:
    section.enterprise &= parameter.enterprise
    if not steps:
        section.children[parameter.key] = parameter
        if parameter.kind == "list of string":
            _note_plural(section, parameter.key)
        return
    key, _, variant = steps[0].removesuffix("[]").removesuffix(")").partition("(")
    name = f"{section.name}.{key}".lstrip(".")
    child = section.children.setdefault(key, Section(name=name, repeated=steps[0].endswith("[]")))
    assert isinstance(child, Section)
    if child.repeated and key != "tls":
        _note_plural(section, key)
    if variant:
        child.enterprise &= parameter.enterprise
        child = child.variants.setdefault(variant, Section(name=name))
    _insert(child, steps[1:], parameter)


def _note_plural(section: Section, key: str) -> None:
    if singular(key) != key:
        section.plurals[singular(key)] = key
