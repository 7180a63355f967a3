"""Bounds the nesting of JSON before any decoder sees it.

The API server stores objects that are nested 10,000 deep, and Python's decoders recurse, even to
skip a field. One such object would make a whole page of a list unreadable.
"""

import asyncio
import itertools
import re

# Lists and maps nested deeper than this become null. No field that we read lies so deep. A reader
# that needs the whole object must refuse a smaller depth, and so refuses every object that was cut.
DEEPEST = 128

_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NO_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_TOKEN = re.compile(rb'"[^"]*"|([\[{])|([\]}])')


def depth_of(text: bytes) -> int:
    """Return how many lists and maps the innermost value of a JSON text lies in."""
    # Dropping two adjacent quotes leaves each bracket inside or outside a string, as it was.
    marks = _without_escapes(text).translate(_STEPS, _NO_STRUCTURE).replace(b'""', b"")
    steps = b"".join(marks.split(b'"')[::2])
    return max(itertools.accumulate(memoryview(steps).cast("b")), default=0)


async def shallow(text: bytes) -> bytes:
    """Return the JSON text with null for each list or map that lies deeper than `DEEPEST`."""
    # A page of large objects, or anything to cut, takes too long for the event loop.
    if len(text) < 2**18 and depth_of(text) <= DEEPEST:
        return text
    return await asyncio.to_thread(_cut, text)


def _cut(text: bytes) -> bytes:
    if depth_of(text) <= DEEPEST:
        return text
    kept, resume_at, depth = [], 0, 0
    for token in _TOKEN.finditer(_without_escapes(text)):
        if token[1]:
            depth += 1
            if depth == DEEPEST + 1:
                kept += [text[resume_at : token.start()], b"null"]
                resume_at = len(text)  # in case it is never closed
        elif token[2]:
            depth -= 1
            if depth == DEEPEST:
                resume_at = token.end()
    return b"".join([*kept, text[resume_at:]])


def _without_escapes(text: bytes) -> bytes:
    """Blank out escaped quotes, so that each one left starts or ends a string. Nothing moves."""
    return text.replace(b"\\\\", b"  ").replace(b'\\"', b"  ") if b"\\" in text else text
