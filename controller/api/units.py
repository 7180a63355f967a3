"""What a quantity measures, and what its author probably meant where the unit is off."""

import re
from fractions import Fraction
from typing import Literal

from controller.model.quantity import parse_quantity

Measure = Literal["bytes", "cores", "bits per second", "count"]

EXAMPLES: dict[Measure, str] = {
    "bytes": "10Gi or 512Mi",
    "cores": "2 or 500m",
    "bits per second": "1G or 500M",
    "count": "1 or 4",
}
# A comma before three digits may group thousands, so only a shorter tail is read as decimals.
_WRITTEN = re.compile(r"\s*([0-9]{1,20}(?:\.[0-9]{1,9}|,[0-9]{1,2})?)\s*([A-Za-z/]{0,12})\s*")
_BYTES = re.compile("([kmgtp])i?(?:b|bytes?)?", re.IGNORECASE)
_RATE = re.compile("([kmgt])i?(b|bits?|bytes?)?(?:ps|/s)?", re.IGNORECASE)
_MORE_CORES_THAN_MOST_NODES = 100


def measure_of(resource: str) -> Measure:
    """Return what a key of `requests` or `limits` measures."""
    if resource in ("memory", "storage", "ephemeral-storage") or resource.startswith("hugepages-"):
        return "bytes"
    return "cores" if resource == "cpu" else "count"


def quantity_fault(value: str | int | float, measure: Measure) -> str:
    """Say why Kubernetes would refuse the quantity; empty if it would not."""
    try:
        amount = parse_quantity(value)
    except ValueError:
        return f"{value!r:.60} is not a quantity; write {_meant(value, measure)}"
    if amount < 0:
        return "must not be negative"
    if measure == "bits per second" and not 10**3 <= amount <= 10**15:
        return f"must be between 1k and 1P bits per second; write {_meant(value, measure)}"
    return ""


def quantity_doubt(value: str | int | float, measure: Measure) -> str:
    """Say why a valid quantity is unlikely to be what was meant; empty if it is plausible."""
    amount = parse_quantity(value)
    number, unit = _split(value)
    if measure == "bytes" and 0 < amount < 2**20:
        if unit == "m":
            return f"{value} is {max(1, round(amount))} bytes; you may mean {number}Mi"
        return f"is only {max(1, round(amount))} bytes; add a unit such as Mi or Gi"
    if measure == "bits per second" and not unit and amount < 10**6:
        return f"is only {amount} bits per second; add a unit such as M or G"
    if measure == "cores" and amount >= _MORE_CORES_THAN_MOST_NODES:
        milli = number and unit in ("", "M", "Mi")
        fix = f"you may mean {number}m" if milli else f"write a number such as {EXAMPLES[measure]}"
        return f"{value} is {round(amount)} cores; {fix}"
    if measure == "cores" and unit == "m" and 0 < amount < Fraction(1, 1000):
        return f"{value} is less than a thousandth of a core; you may mean {number}"
    return ""


def _split(value: object) -> tuple[str, str]:
    found = _WRITTEN.fullmatch(str(value))
    return (found[1].replace(",", "."), found[2]) if found else ("", "")


def _meant(value: object, measure: Measure) -> str:
    """Spell the same amount as Kubernetes does, or else give examples."""
    number, unit = _split(value)
    if measure == "bytes" and (size := _BYTES.fullmatch(unit)):
        return f"{number}{size[1].upper()}i"
    if measure == "cores" and number:
        if re.fullmatch("(v?cpus?|cores?)?", unit, re.IGNORECASE):
            return number
        if re.fullmatch("m|milli[a-z]*|mcores?|mcpus?", unit):
            return f"{number}m"
    if measure == "bits per second" and (rate := _RATE.fullmatch(unit)):
        in_bytes = rate[2] == "B" or "byte" in unit.lower()
        prefix = rate[1].upper().replace("K", "k")
        meant = f"{float(number) * (8 if in_bytes else 1):g}{prefix}"
        if meant != value and "e" not in meant:
            return meant
    return f"one such as {EXAMPLES[measure]}"
