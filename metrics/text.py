"""Makes other people's text safe to show."""

import re

# C0, DEL and C1, the line and paragraph separators, the bidi controls, and half surrogate pairs.
_CONTROLS = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """Return the text on one line, with each control character spelt as a Python escape.

    Raw, these could move a terminal's cursor, forge a line of a log or reverse what follows.
    Backslashes stay as they are, so text may pass through here more than once.
    """
    return text if text.isprintable() else _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_lines(text: str) -> str:
    """Do the same for text whose line breaks are our own, such as a traceback."""
    return "\n".join(map(printable, text.split("\n")))
