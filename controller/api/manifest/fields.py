"""The vocabulary in which manifest fields are declared."""

from typing import Annotated, Any, Literal, TypeVar

from msgspec import Struct

from controller.api.units import Measure
from controller.model.dialect import Dialect
from controller.model.duration import DURATION

Handling = Literal["works", "enterprise", "warns", "refused", "artefact", "reported"]

_ACRONYMS = {"dns", "id", "ip", "pdb", "pv", "tls"}


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.upper() if word in _ACRONYMS else word.title() for word in rest)


class Section(Struct, frozen=True, rename=_camel_case):
    """Every field has a default, so that checking can go on past a missing or malformed one."""


class Declaration(Struct, frozen=True):
    handling: Handling
    description: str
    only: str = ""  # the one API group that has the field


class Measured(Struct, frozen=True):
    """Marks a Kubernetes quantity."""

    measure: Measure


class Limits(Struct, frozen=True, kw_only=True):
    """Bounds on a number's value, or on the length of a string or list."""

    least: int | None = None
    most: int | None = None
    pattern: str = ""
    expected: str = ""  # the pattern in words


def _declare(handling: Handling, description: str, only: Dialect | None) -> Declaration:
    return Declaration(handling, description, only.group if only else "")


def works(description: str, only: Dialect | None = None) -> Declaration:
    return _declare("works", description, only)


def enterprise(description: str, only: Dialect | None = None) -> Declaration:
    """Works with an Enterprise image, and is refused with a Community one."""
    return _declare("enterprise", description, only)


def warns(description: str, only: Dialect | None = None) -> Declaration:
    """Accepted with no effect. Setting it gives the description as a warning."""
    return _declare("warns", description, only)


def refused(description: str) -> Declaration:
    """A peer's field that we cannot honour. Setting it gives the description as an error."""
    return _declare("refused", description, None)


def artefact(only: Dialect) -> Declaration:
    return _declare("artefact", "Found in manifests exported from another operator.", only)


def reported(description: str, only: Dialect | None = None) -> Declaration:
    """A status field."""
    return _declare("reported", description, only)


REQUIRED = "required"
LABEL_KEYS = "label keys"

T = TypeVar("T")
Needed = Annotated[T, REQUIRED]

FreeMap = dict[str, Any]
Quantity = Annotated[int | float | str, Measured("count")]
Size = Annotated[int | float | str, Measured("bytes")]
Rate = Annotated[int | float | str, Measured("bits per second")]
Name = Annotated[str, Limits(least=1, most=253)]
Port = Annotated[int, Limits(least=1, most=65535)]
Count = Annotated[int, Limits(least=0, most=2**31 - 1)]

_DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_DNS_WORDS = "lower-case letters, digits and '-', with a letter or digit at each end"
DnsLabel = Annotated[str, Limits(most=63, pattern=f"^{_DNS_LABEL}$", expected=_DNS_WORDS)]
OptionalDnsLabel = Annotated[
    str, Limits(most=63, pattern=f"^({_DNS_LABEL})?$", expected=_DNS_WORDS)
]
ObjectName = Annotated[
    str,
    Limits(
        most=253,
        pattern=rf"^({_DNS_LABEL}(\.{_DNS_LABEL})*)?$",
        expected="an object's name: lower-case letters, digits, '-' and '.'",
    ),
]
LabelValue = Annotated[
    str,
    Limits(
        most=63,
        pattern="^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$",
        expected="letters, digits, '-', '_' and '.', with a letter or digit at each end",
    ),
]
Image = Annotated[
    str,
    Limits(
        most=512,
        pattern=r"^[-A-Za-z0-9_.:/@+\[\]]*$",
        expected="an image reference such as aerospike:ce-8.1.1.1",
    ),
]
NumberOrPercent = Annotated[
    int | str,
    Limits(
        least=0,
        most=1000000,
        pattern="^(100|[0-9]{1,2})%$",
        expected='a number without quotes, or a percentage up to "100%"',
    ),
]
Duration = Annotated[str, Limits(pattern=DURATION, expected="a duration such as 90s, 10m or 1h30m")]
Cron = Annotated[str, Limits(most=200)]
Zone = Annotated[str, Limits(most=64)]
Labels = Annotated[dict[str, LabelValue], LABEL_KEYS]
Annotations = Annotated[dict[str, str], LABEL_KEYS]


class Metadata(Section, frozen=True):
    labels: Annotated[Labels, works("Labels to add.")] = {}
    annotations: Annotated[Annotations, works("Annotations to add.")] = {}
