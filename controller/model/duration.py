"""Durations as Kubernetes writes them, such as `90s` and `1h30m`."""

import re

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,9})?)(ms|s|m|h)"
DURATION = f"^(0|({_PART}){{1,4}})$"


def parse_duration(text: str) -> float:
    """The duration in seconds."""
    if not re.fullmatch(DURATION, text):
        raise ValueError(f"{text!r:.60} is not a duration; write one such as 90s, 10m or 1h30m")
    return float(sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text)))
