"""Kubernetes quantities, such as `500m`, `1.5Gi` and `1e9`."""

import functools
import re
from fractions import Fraction

_SUFFIXES = {
    **{
        suffix: Fraction(1024) ** (n + 1)
        for n, suffix in enumerate(("Ki", "Mi", "Gi", "Ti", "Pi", "Ei"))
    },
    **{
        suffix: Fraction(1000) ** (n - 3) for n, suffix in enumerate(("n", "u", "m", "", *"kMGTPE"))
    },
}
# The digits are bounded so that no input asks for an enormous number.
_QUANTITY = re.compile(
    r"([+-]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30}))"
    r"(?:[eE]([+-]?[0-9]{1,2})|([KMGTPE]i|[numkMGTPE]?))"
)


def parse_quantity(text: str | int | float) -> Fraction:
    quantity = _parse(str(text))
    if quantity is None:
        raise ValueError(f"{text!r:.60} is not a quantity; write one such as 10Gi or 2")
    return quantity


@functools.lru_cache(maxsize=128)  # every pass compares the same few sizes of claims
def _parse(text: str) -> Fraction | None:
    if not (match := _QUANTITY.fullmatch(text)):
        return None
    number, exponent, suffix = match.groups()
    return Fraction(number) * (Fraction(10) ** int(exponent) if exponent else _SUFFIXES[suffix])


def bytes_text(size: int) -> str:
    """Spell a size in the largest binary unit that it fills, to one decimal."""
    for suffix in ("Ti", "Gi", "Mi", "Ki"):
        if size >= _SUFFIXES[suffix]:
            return f"{size / int(_SUFFIXES[suffix]):.1f}".removesuffix(".0") + suffix
    return str(size)
