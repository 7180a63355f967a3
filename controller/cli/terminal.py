"""How the `kubectl aerospike` commands draw. Control characters in the text are spelt out."""

import sys
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from metrics.text import printable

# In a pipe no line is wrapped, so that grep finds whole messages.
_UNLIMITED = 10_000


class _Console(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


def coloured(text: str, colour: str) -> Text:
    return Text(printable(text), colour)


def open_console() -> Console:
    """Markup is off: brackets come in IPv6 addresses and in field paths."""
    width = None if sys.stdout.isatty() else _UNLIMITED
    return _Console(markup=False, emoji=False, highlight=False, width=width)


def plain_table(*headings: str) -> Table:
    """In kubectl's manner. On a narrow terminal a cell wraps, and is never cut short."""
    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def print_trimmed(console: Console, picture: object) -> None:
    """Without the spaces that fill each table row to the same length."""
    with console.capture() as captured:
        console.print(picture)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), flush=True)
