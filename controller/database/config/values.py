"""One setting's value, from what a user may write to what the server takes.

aerospike.conf has no quoting, so text is made safe by refusing it.
"""

import ipaddress
import posixpath
import re
from collections.abc import Mapping
from difflib import get_close_matches
from fractions import Fraction
from typing import Any

from controller.database.config.parameters import Parameter
from controller.model.edition import Edition

LOG_LEVELS = ("critical", "warning", "info", "debug", "detail")

# The server reads 1,023 bytes at a time, and would take the rest for another line.
_MAX_TEXT = 900
_PLACEHOLDER_GROWTH = 64
_UNSAFE = re.compile(r"[\s#{};]")
_RESERVED = re.compile("SUPPLIED_|MY_NODE_ID")
_LDAP_VARIABLE = re.compile(r"\$\{\w+\}")
_PATH = re.compile(r"/[A-Za-z0-9_.@+:=/-]*")
_REFERENCE = re.compile(r"(file:/|env:|env-b64:|vault:|secrets:).+")
_SECRET_KEY = re.compile("password|passphrase|secret$|token$|credential")
_CREDENTIALS_IN_URL = re.compile("://[^/]*@")
_HOST_PORT = re.compile(r"(\[[^\]]+\]|[^:\s]+):([0-9]+)(?::(\S+))?")

_NUMBER = re.compile(r"(-?[0-9]{1,30}(?:\.[0-9]{1,30})?(?:[eE][+-]?[0-9]{1,2})?) ?([A-Za-z]{0,3})")
_SIZE_UNITS = {"b": 1} | {
    letter + ending: 1024**power
    for power, letter in enumerate("kmgtp", 1)
    for ending in ("", "i", "b", "ib")
}
_TIME_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_COUNT_UNITS = {"k": 2**10, "K": 2**10, "M": 2**20, "G": 2**30}  # no `m`: it may mean minutes
_SIZE_ENDINGS = ("size", "-budget", "-cache", "-threshold")
_TIME_ENDINGS = ("-ttl", "-period", "-delay", "-duration", "-age", "-interval")
_POWERS_OF_TWO = frozenset(
    {
        "flush-size",
        "index-stage-size",
        "partition-tree-sprigs",
        "sindex-stage-size",
        "transaction-queue-limit",
        "write-block-size",
    }
)
_AT_MOST_THE_NODES = frozenset({"replication-factor", "min-cluster-size"})
_PATH_KEYS = frozenset({"work-directory", "user-path", "pidfile", "mounts", "ca-path", "path"})
_MOST_ITEMS = {
    "files": 128,
    "devices": 128,
    "mounts": 32,
    "feature-key-files": 32,
    "role-query-patterns": 64,
}
_LONGEST = {
    "cluster-name": 63,
    "user-path": 255,
    "auth-user": 63,
    "remote-namespace": 31,
    "ignore-bins": 15,
    "ship-bins": 15,
    "ignore-sets": 63,
    "ship-sets": 63,
}


class BadValueError(ValueError):
    """The message says what is wrong and what to write instead. It never holds a secret."""


def convert(parameter: Parameter, value: object, edition: Edition) -> Any:
    key = parameter.key
    if key == "tls-authenticate-client":
        return _client_names(value)
    match parameter.kind:
        case "integer":
            return _in_range(parameter, integer(key, value), edition)
        case "boolean":
            return boolean(value)
        case "log level":
            return choice(value, LOG_LEVELS)
        case "list of string":
            return _texts(key, value)
    return choice(value, parameter.choices) if parameter.choices else _text(key, value)


def convert_unknown(key: str, value: object) -> Any:
    """A setting of a newer server, of which only the safety can be checked."""
    if _RESERVED.search(key) or not re.fullmatch("[a-z][a-z0-9_-]{0,63}", key):
        raise BadValueError("is not a possible name for a setting")
    if isinstance(value, bool):
        return value
    if isinstance(value, int | float) and not _SECRET_KEY.search(key):
        number = integer(key, value)
        if abs(number) >= 2**64:
            raise BadValueError("is too large")
        return number
    return _texts(key, value) if isinstance(value, list) else _text(key, value)


def integer(key: str, value: object) -> int:
    if isinstance(value, int) and not isinstance(value, bool):
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    found = _NUMBER.fullmatch(value) if isinstance(value, str) else None
    unit = found[2] if found else ""
    if key.endswith(_SIZE_ENDINGS):
        wanted, scale = "a size, such as 1073741824 or 1Gi", _SIZE_UNITS.get(unit.lower())
    elif key.endswith(_TIME_ENDINGS):
        wanted, scale = "a time, such as 3600 (seconds), 60m or 30d", _TIME_UNITS.get(unit.lower())
    else:
        wanted, scale = _whole_number(key), _COUNT_UNITS.get(unit)
    if found and (scale or not unit):
        number = Fraction(found[1]) * (scale or 1)
        if number.denominator == 1 or (unit and key.endswith(_SIZE_ENDINGS)):
            return int(number)
    raise BadValueError(f"must be {wanted}, not {show(value)}")


def unit_doubt(key: str, value: object, number: int) -> str:
    """Say why a valid number is unlikely to be what was meant; empty if it is plausible."""
    if key.endswith(("-budget", "stop-writes-size")) and 0 < number < 2**20:
        return f"is only {number} bytes, so writes stop at once; add a unit such as Gi"
    if key.endswith(_TIME_ENDINGS) and isinstance(value, str) and value.endswith("M"):
        return f"is {number // 60} minutes; write m if so, or else give months in days, as in 30d"
    return ""


def _whole_number(key: str) -> str:
    if key.endswith("-pct"):
        return "a whole number from 0 to 100, with no '%'"
    in_milliseconds = key.endswith("-ms") or key == "interval"
    return "a whole number" + " of milliseconds, with no unit" * in_milliseconds


def boolean(value: object) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    raise BadValueError(f"must be true or false, not {show(value)}")


def choice(value: object, choices: tuple[str, ...]) -> str:
    # YAML 1.1 reads a bare `off` as false.
    text = "off" if value is False else value.lower() if isinstance(value, str) else ""
    if text in choices:
        return text
    hint = did_you_mean(text, choices)
    raise BadValueError(f"must be one of {', '.join(choices)}, not {show(value)}{hint}")


def word(value: object, *, longest: int = _MAX_TEXT) -> str:
    text = _string(value)
    if not text or not text.isprintable() or _UNSAFE.search(text):
        raise BadValueError(
            "must be one word, with no space, line break, brace, '#' or ';': "
            "the server's config has no quoting"
        )
    if _RESERVED.search(text):
        raise BadValueError("must not contain SUPPLIED_ or MY_NODE_ID, which the operator replaces")
    if len(text.encode()) > longest or _length_in_file(text) > _MAX_TEXT:
        raise BadValueError(f"must be at most {longest} bytes long")
    return text


def absolute_path(value: object, *, longest: int = _MAX_TEXT // 2) -> str:
    text = word(value, longest=longest)
    if not _PATH.fullmatch(text) or ".." in text.split("/"):
        raise BadValueError(
            f"must be an absolute path of letters, digits and _.@+:=-, not {show(text)}"
        )
    return posixpath.normpath("/" + text.lstrip("/"))


def is_ip_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def did_you_mean(text: str, known: tuple[str, ...]) -> str:
    word = text[:64].lower().replace("_", "-")
    begun = [each for each in known if len(word) > 2 and each.startswith(word)]
    close = begun if len(begun) == 1 else get_close_matches(word, known, n=1, cutoff=0.7)
    return f"; did you mean {close[0]!r}?" if close else ""


def show(value: object) -> str:
    """A short rendering of any value, for a message."""
    if isinstance(value, Mapping | list):
        return "a list" if isinstance(value, list) else "a map"
    if isinstance(value, int) and abs(value) >= 10**30:
        return "a number of over 30 digits"
    if isinstance(value, bool) or value is None:
        return "null" if value is None else str(value).lower()
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def _in_range(parameter: Parameter, number: int, edition: Edition) -> int:
    key, minimum, maximum, where = parameter.key, parameter.minimum, parameter.maximum, ""
    if key in _AT_MOST_THE_NODES and edition.max_nodes < maximum:
        maximum, where = edition.max_nodes, f" on {edition.name} Edition"
    if not minimum <= number <= maximum:
        bounds = f"{_amount(key, minimum)} and {_amount(key, maximum)}"
        raise BadValueError(f"must be between {bounds}{where}, not {show(number)}")
    if key in _POWERS_OF_TWO and number & (number - 1):
        raise BadValueError(f"must be a power of 2, not {number}")
    if key == "max-throughput" and number % 100:
        raise BadValueError(f"must be a multiple of 100, not {number}")
    return number


def _amount(key: str, number: int) -> str:
    if number and key.endswith(_SIZE_ENDINGS):
        for unit, scale in (("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20)):
            if number % scale == 0:
                return f"{number} ({number // scale}{unit})"
    return str(number)


def _string(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int) and not isinstance(value, bool) and abs(value) < 10**30:
        return str(value)
    raise BadValueError(f"must be text, not {show(value)}")


def _length_in_file(text: str) -> int:
    return len(text.encode()) + _PLACEHOLDER_GROWTH * text.count("MY_")


def _texts(key: str, value: object) -> list[str]:
    items = [_text(key, item) for item in (value if isinstance(value, list) else [value])]
    if len(items) > _MOST_ITEMS.get(key, len(items)):
        raise BadValueError(f"has {len(items)} items, and the server takes {_MOST_ITEMS[key]}")
    if len(set(items)) < len(items):
        raise BadValueError("lists an item twice")
    return items


def _text(key: str, value: object) -> str:
    if key.endswith(("-file", "-files")) or _SECRET_KEY.search(key):
        return _source_of_secret(key, value)
    if key in ("files", "devices"):
        return _words(value, 2, "a path, or a path and its shadow", paths=True)
    if key in _PATH_KEYS:
        return absolute_path(value, longest=_LONGEST.get(key, _MAX_TEXT // 2))
    if key in ("node-address-ports", "secrets-address-port"):
        return _host_and_port(value)
    if key == "report-data-op":
        return _words(value, 2, "a namespace, or a namespace and a set")
    text = _string(value)
    if _CREDENTIALS_IN_URL.search(text):
        raise BadValueError("must not hold a login: the config is stored in a ConfigMap")
    if key.endswith(("-pattern", "-patterns")):
        word(_LDAP_VARIABLE.sub(lambda found: "-" * len(found[0].encode()), text))
        word(text.replace("{", "").replace("}", ""))
        return text
    return word(text, longest=_LONGEST.get(key, _MAX_TEXT))


def _source_of_secret(key: str, value: object) -> str:
    names_a_file = key.endswith(("-file", "-files"))
    if isinstance(value, str):
        if _REFERENCE.fullmatch(value) and not (names_a_file and value.startswith("file:")):
            return word(value)
        if names_a_file and _PATH.fullmatch(path := value.removeprefix("file:")):
            return absolute_path(path)
    wanted = "an absolute path" if names_a_file else "file:/path"
    raise BadValueError(
        f"must say where the server finds it ({wanted}, env:NAME, env-b64:NAME, vault:NAME or "
        "secrets:RESOURCE:KEY), never the secret itself: the config is stored in a ConfigMap"
    )


def _words(value: object, most: int, wanted: str, *, paths: bool = False) -> str:
    words = re.split("[ \t]+", _string(value).strip(" \t"))
    if len(words) > most:
        raise BadValueError(f"must be {wanted}, not {show(value)}")
    text = " ".join(absolute_path(each) if paths else word(each) for each in words)
    if _length_in_file(text) > _MAX_TEXT:
        raise BadValueError(f"must be at most {_MAX_TEXT} bytes long")
    return text


def _host_and_port(value: object) -> str:
    wanted = "'host port' or 'host port tls-name'"
    if found := _HOST_PORT.fullmatch(_string(value)):
        value = f"{found[1].strip('[]')} {found[2]} {found[3] or ''}"
    text = _words(value, 3, wanted)
    port = [*text.split(), ""][1]
    if not re.fullmatch("[0-9]{1,5}", port) or not 0 < int(port) < 2**16:
        raise BadValueError(f"must be {wanted}, not {show(text)}")
    return text


def _client_names(value: object) -> str | list[str]:
    """`any`, `false`, or the list of names that a client's certificate may have."""
    items = value if isinstance(value, list) else [value]
    names = [
        ("any" if item else "false") if isinstance(item, bool) else word(item) for item in items
    ]
    if not {"any", "false"}.intersection(names):
        return names
    if len(names) > 1:
        raise BadValueError("must be `any`, `false` or a list of names, not a mixture")
    return names[0]
