"""The commands' way to the terminal. No control character in a user's text gets through it."""

import json
import sys

import msgspec

from metrics.text import printable


def say(*lines: str) -> None:
    print("\n".join(map(printable, lines)), flush=True)


def complain(severity: str, message: str) -> None:
    print(printable(f"{severity}: {message}"), file=sys.stderr)


def print_json(value: object, *, one_line: bool = False) -> None:
    """Print it as ASCII, in which JSON's own escapes stand for everything else."""
    print(json.dumps(msgspec.to_builtins(value), indent=None if one_line else 2), flush=True)
