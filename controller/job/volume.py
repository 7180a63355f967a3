"""Writes files to a volume so that they outlive a loss of power, which obstore does not."""

import asyncio
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import BinaryIO


async def write_durably(root: Path, path: str, content: bytes | AsyncIterator[bytes]) -> None:
    """Store a file below `root`, whole or not at all."""
    target = root / path
    partial = target.with_name(f"{target.name}#1")  # obstore lists no such name
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            if isinstance(content, bytes):
                file.write(content)
            else:
                async for chunk in content:
                    await asyncio.to_thread(_append, file, chunk)
        await asyncio.to_thread(_flush, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    await asyncio.to_thread(_flush, *(root / folder for folder in Path(path).parents))


def _append(file: BinaryIO, chunk: bytes) -> None:
    """Have the kernel write the chunk out now, or the last flush would wait for the whole file."""
    start = file.tell()
    file.write(chunk)
    os.posix_fadvise(file.fileno(), start, len(chunk), os.POSIX_FADV_DONTNEED)


def _flush(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
