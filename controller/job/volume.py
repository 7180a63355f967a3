"""Writes files to a volume so that they outlive a loss of power, which obstore does not."""

import asyncio
import os
from collections.abc import AsyncIterator
from pathlib import Path


async def write_durably(root: Path, path: str, content: bytes | AsyncIterator[bytes]) -> None:
    """Store a file below `root`, whole or not at all."""
    target = root / path
    partial = target.with_name(f"{target.name}#1")  # obstore lists no such name
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        if isinstance(content, bytes):
            partial.write_bytes(content)
        else:
            await _stream(partial, content)
        await asyncio.to_thread(_flush, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    await asyncio.to_thread(_flush, *(root / folder for folder in Path(path).parents))


async def _stream(path: Path, chunks: AsyncIterator[bytes]) -> None:
    """Flush beside the writes, or the last flush would wait for the whole file."""
    with path.open("wb") as file:
        flush = asyncio.create_task(asyncio.to_thread(_flush, path))
        try:
            async for chunk in chunks:
                await asyncio.to_thread(file.write, chunk)
                if flush.done():
                    flush.result()
                    flush = asyncio.create_task(asyncio.to_thread(_flush, path))
        finally:
            await flush


def _flush(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
