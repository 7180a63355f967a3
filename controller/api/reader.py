"""Reads YAML and JSON manifests as kubectl does, within limits that no real manifest comes near."""

import itertools
import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from controller.api import yaml_scalars
from controller.api.limits import MAX_NESTING, TOO_DEEP, nested_beyond

MAX_BYTES = 32 * 2**20
MAX_VALUES = 2_000_000  # in a file, keys included. Each takes far more memory than text
MAX_ALIASED_VALUES = 200_000  # in a file, counting each value every time an alias repeats it
MAX_ALIASED_BYTES = MAX_BYTES

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TOO_DEEP = f"{TOO_DEEP}; flatten it"
_TOO_MANY = f"has more than {MAX_VALUES:,} keys and values; split it"
_JSON_VALUE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[{]|[^\s"\[\]{},:]++')
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}

Warn = Callable[[str], None]


class ManifestError(Exception):
    """A file that cannot be read. The message names the file, the place and the fix."""


def read_documents(
    data: bytes, source: str, *, warn: Warn = lambda _: None
) -> list[dict[str, Any]]:
    """Every object in the file, with lists of objects unpacked."""
    if len(data) > MAX_BYTES:
        raise ManifestError(f"{source}: is larger than {MAX_BYTES // 2**20} MiB; split it")
    text = _decode(data, source)
    documents = _read_json(text, source, warn) if text.lstrip().startswith("{") else None
    if documents is None:
        documents = _read_yaml(text, source, warn)
    return [
        found
        for number, document in enumerate(documents, 1)
        if document is not None
        for found in _objects(document, f"{source}: document {number}")
    ]


def _decode(data: bytes, source: str) -> str:
    encoding = json.detect_encoding(data)
    if encoding not in ("utf-16", "utf-32"):  # kubectl takes these only with a byte order mark
        encoding = "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ManifestError(
            f"{source}: line {line} is not valid {encoding.upper()}; save the file as UTF-8"
        ) from None
    if "\0" in text:
        raise ManifestError(
            f"{source}: is not a text file, or is UTF-16 with no byte order mark; save it as UTF-8"
        )
    # Files that were joined with `cat` keep their marks.
    return re.sub("(?m)^\ufeff", "", text) if "\ufeff" in text else text


def _objects(document: Any, where: str) -> Iterator[dict[str, Any]]:
    if not isinstance(document, dict):
        found = "a list" if isinstance(document, list) else f"{document!r:.40}"
        raise ManifestError(
            f"{where} is {found}, not a Kubernetes object; each needs apiVersion and kind, with "
            "`---` between them"
        )
    kind = document.get("kind")
    if not (isinstance(kind, str) and kind.endswith("List") and "items" in document):
        yield document
        return
    if not isinstance(document["items"], list | None):
        raise ManifestError(f"{where}: items must be a list; start each object with '- '")
    for index, item in enumerate(document["items"] or ()):
        if isinstance(item, dict) and kind != "List":  # the API server's own lists omit these
            item = {"apiVersion": document.get("apiVersion"), "kind": kind[:-4], **item}
        yield from _objects(item, f"{where}, items[{index}]")


def _read_json(text: str, source: str, warn: Warn) -> list[Any] | None:
    """None unless it is JSON: YAML too can start with a brace."""
    if next(itertools.islice(_JSON_VALUE.finditer(text), MAX_VALUES, None), None):
        raise ManifestError(f"{source}: {_TOO_MANY}")
    repeated = []

    def build(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        built: dict[str, Any] = {}
        for key, value in pairs:
            if key in built:
                repeated.append(key)
            built[key] = value
        return built

    def number(digits: str) -> int | float:
        if not math.isfinite(value := float(digits)):
            raise ManifestError(
                f"{source}: {digits:.40} is not a number that Kubernetes can store; put it in "
                "quotes"
            )
        return yaml_scalars.whole(value)

    decoder = json.JSONDecoder(object_pairs_hook=build, parse_float=number, parse_constant=number)
    documents, position = [], 0
    try:
        while start := re.compile(r"\S").search(text, position):
            document, position = decoder.raw_decode(text, start.start())
            documents.append(document)
    except RecursionError:
        raise ManifestError(f"{source}: {_TOO_DEEP}") from None
    except ValueError:
        return None
    if nested_beyond(documents, MAX_NESTING + 1):
        raise ManifestError(f"{source}: {_TOO_DEEP}")
    try:
        if re.search(r"\\u[dD]", text):
            json.dumps(documents, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise ManifestError(
            f"{source}: has half of a \\u surrogate pair; complete or remove it"
        ) from None
    for key in dict.fromkeys(repeated):
        warn(
            f"{source}: the key {key!r:.80} is repeated, and the last value wins; remove the others"
        )
    return documents


def _read_yaml(text: str, source: str, warn: Warn) -> list[Any]:
    try:
        return _Builder(yaml.parse(text, Loader=_LOADER), source, warn).documents()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        if "nesting depth" in str(error.problem):  # libyaml reads ahead, and has its own limit
            raise ManifestError(f"{source}: line {line + 1}: {_TOO_DEEP}") from None
        fix = _likely_fix(re.split("\r\n?|\n", text, maxsplit=line + 1)[: line + 1])
        problem = " ".join(filter(None, (error.problem, error.context)))
        raise ManifestError(
            f"{source}: line {line + 1}: not valid YAML ({problem}); {fix}"
        ) from None
    except (yaml.YAMLError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise ManifestError(f"{source}: not valid YAML ({reason}); remove that character") from None


def _likely_fix(lines: list[str]) -> str:
    """`lines` end with the one at which the parser gave up."""
    if re.match(r" *\t", lines[-1]):
        return "indent with spaces, not tabs"
    if lines[-1].lstrip().startswith("```"):
        return "remove the Markdown code fence, ```"
    # The parser takes one for part of a word, and stumbles only at a later key.
    for number in range(len(lines), 0, -1):
        if re.match(r"[ -]*(?:[^\s#:]+:)?\xa0", lines[number - 1]):
            return f"replace the non-breaking spaces on line {number} with plain ones"
    return "check the indentation, quotes and brackets on and before this line"


class _Builder:
    """Builds JSON from parser events, so that the limits hold before anything large exists.

    PyYAML's loaders first make a tree of nodes, which takes four times the memory and the time.
    """

    def __init__(self, events: Iterator[Any], source: str, warn: Warn) -> None:
        self._events = events
        self._source = source
        self._warn = warn
        self._anchors: dict[str, Any] = {}
        self._values = 0
        self._aliased_values = 0
        self._aliased_bytes = 0

    def documents(self) -> list[Any]:
        return [
            self._value(next(self._events), 0)
            for event in self._events
            if isinstance(event, yaml.DocumentStartEvent)
        ]

    def _where(self, event: Any) -> str:
        return f"{self._source}: line {event.start_mark.line + 1}"

    def _value(self, event: Any, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise ManifestError(f"{self._where(event)}: {_TOO_DEEP}")
        self._values += 1
        if self._values > MAX_VALUES:
            raise ManifestError(f"{self._source}: {_TOO_MANY}")
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ManifestError(
                    f"{self._where(event)}: no complete anchor &{event.anchor} comes before this "
                    "alias; define it, or put the value in quotes"
                )
            return self._copy(self._anchors[event.anchor], event, depth)
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(self._value(item, depth + 1))
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _scalar(self, event: Any) -> Any:
        if event.tag not in _TYPED_TAGS and (event.style or event.tag):
            return event.value
        try:
            return yaml_scalars.resolve(event.value)
        except ValueError as error:
            raise ManifestError(f"{self._where(event)}: {error}") from None

    def _mapping(self, depth: int) -> dict[str, Any]:
        built: dict[str, Any] = {}
        written = set()
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._value(event, depth)
            if isinstance(key, dict | list):
                raise ManifestError(
                    f"{self._where(event)}: a key must be a plain word; if this is a "
                    f"{{{{ template }}}}, render it first"
                )
            value = self._value(next(self._events), depth)
            if key == "<<" and not getattr(event, "style", None):
                built.update(self._merged(value, event))
                continue
            key = yaml_scalars.key_text(key)
            if key in written:
                self._warn(
                    f"{self._where(event)}: the key {key!r:.80} is repeated, and the last value "
                    "wins; remove the others"
                )
            written.add(key)
            built[key] = value
        return built

    def _merged(self, value: Any, event: Any) -> dict[str, Any]:
        """For kubectl a merge also replaces the keys above it. Of several maps the first wins."""
        merged: dict[str, Any] = {}
        for part in reversed(value) if isinstance(value, list) else [value]:
            if not isinstance(part, dict):
                raise ManifestError(f"{self._where(event)}: `<<` merges only maps; point it at one")
            merged.update(part)
        return merged

    def _copy(self, value: Any, event: Any, depth: int) -> Any:
        self._aliased_values += 1
        self._aliased_bytes += len(value) if isinstance(value, str) else 0
        if self._aliased_values > MAX_ALIASED_VALUES or self._aliased_bytes > MAX_ALIASED_BYTES:
            raise ManifestError(
                f"{self._where(event)}: its aliases expand to more than {MAX_ALIASED_VALUES:,} "
                f"values or {MAX_ALIASED_BYTES // 2**20} MiB; use fewer aliases within anchors"
            )
        if depth > MAX_NESTING:
            raise ManifestError(f"{self._where(event)}: {_TOO_DEEP}")
        if isinstance(value, dict):
            self._aliased_bytes += sum(map(len, value))
            return {key: self._copy(item, event, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self._copy(item, event, depth + 1) for item in value]
        return value
