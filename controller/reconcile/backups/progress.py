"""Asks a run's pod how far it has come."""

import asyncio

import aiohttp
import msgspec

from controller.model.orders import PROGRESS_PORT, Progress

_SECONDS = 1.0
_LONGEST_REPLY = 1024


async def progress_at(address: str) -> Progress | None:
    """Return nothing if the pod does not tell, as behind a network policy. Nothing rests on it."""
    url = f"http://{f'[{address}]' if ':' in address else address}:{PROGRESS_PORT}/"
    try:
        async with (
            asyncio.timeout(_SECONDS),
            aiohttp.request("GET", url, allow_redirects=False) as reply,
        ):
            return msgspec.json.decode(await reply.content.read(_LONGEST_REPLY), type=Progress)
    except (aiohttp.ClientError, TimeoutError, ValueError):
        return None
