"""The vendor's parameter table, and how the server reads a value."""

import csv
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TABLE = Path(__file__).parents[3] / "controller" / "database/config/parameters.tsv"

_SIZES = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40, "p": 2**50}
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATIONS = {
    "default-ttl",
    "migrate-fill-delay",
    "mrt-duration",
    "nsup-hist-period",
    "nsup-period",
    "polling-period",
    "privilege-refresh-period",
    "session-ttl",
    "ship-versions-interval",
    "tls-refresh-period",
    "tomb-raider-eligible-age",
    "tomb-raider-period",
    "xdr-bin-tombstone-ttl",
    "xdr-tomb-raider-period",
}
# Where the server differs from its own schema.
_RANGES = {"proto-fd-max": (1024, 2097152), "flush-max-ms": (0, 2**32 - 1)}
_COMMUNITY_RANGES = {"replication-factor": (1, 8), "min-cluster-size": (0, 8)}


@dataclass(frozen=True)
class Parameter:
    name: str  # as the config file spells it: lists are singular
    kind: str
    limits: tuple[int, int] | None
    default: str
    choices: tuple[str, ...]
    dynamic: bool
    enterprise_only: bool

    @property
    def repeats(self) -> bool:
        return self.kind.startswith("list") or self.name == "tls-authenticate-client"

    def read(self, text: str, *, enterprise: bool) -> str:
        """The value as `get-config` shows it. Raises ValueError in the server's words."""
        if self.kind == "boolean":
            if text.lower() not in ("true", "false"):
                but = f", not {text}" if text else ""
                raise ValueError(f"{self.name} must be true or false or yes or no{but}")
            return text.lower()
        if self.kind == "integer":
            return str(self._read_number(text, enterprise))
        if not text:
            raise ValueError(f"{self.name} must have a value specified")
        if self.choices and text not in self.choices:
            raise ValueError(f"{self.name} has unknown value '{text}'")
        return text

    def _read_number(self, text: str, enterprise: bool) -> int:
        if not text:
            raise ValueError(f"{self.name} must specify an unsigned integer value")
        units = _SECONDS if self.name in _DURATIONS else _SIZES
        found = re.fullmatch(r"(-?[0-9]+)([a-z]?)", text.lower())
        if not found or found[2] not in units:
            raise ValueError(f"{self.name} must be an unsigned number, not {text}")
        number = int(found[1]) * units[found[2]]
        limits = _RANGES.get(self.name, self.limits)
        if not enterprise:
            limits = _COMMUNITY_RANGES.get(self.name, limits)
        if limits and not limits[0] <= number <= limits[1]:
            low, high = limits
            raise ValueError(f"{self.name} must be >= {low} and <= {high}, not {number}")
        return number


Table = dict[str, dict[str, Parameter]]


@cache
def table_for(build: str) -> Table:
    """Parameters by section and name, from the newest schema that is no newer than the build."""
    with TABLE.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    schemas = sorted({v for row in rows for v in row["versions"].split()}, key=_numbers)
    schema = [schemas[0], *(v for v in schemas if _numbers(v) <= _numbers(build))][-1]
    table: Table = {}
    for row in rows:
        section, _, name = row["parameter"].rpartition(".")
        if schema in row["versions"].split():
            parameters = table.setdefault(section, {})
            # These two stand in a section's header, not inside it.
            if name not in ("name", "type"):
                parameter = _parameter(name, row)
                parameters[parameter.name] = parameter
    return table


def _parameter(name: str, row: dict[str, str]) -> Parameter:
    if row["type"].startswith("list"):
        name = re.sub(r"(?<=address)es$|s$", "", name)
    default = json.loads(row["default"] or '""')
    return Parameter(
        name=name,
        kind=row["type"],
        limits=(int(row["min"]), int(row["max"])) if row["min"] and row["max"] else None,
        default=default if isinstance(default, str) else json.dumps(default),
        choices=tuple(row["values"].split("|")) if row["values"] else (),
        dynamic=row["dynamic"] == "yes",
        enterprise_only=row["enterprise_only"] == "yes",
    )


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split("."))
