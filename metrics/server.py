"""The HTTP server for /metrics, /healthz and /readyz."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from aiohttp import web
from prometheus_client import REGISTRY, CollectorRegistry, generate_latest

from metrics.text import printable

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


@contextlib.asynccontextmanager
async def serve(
    host: str,
    port: int,
    why_unready: Callable[[], str],
    why_unhealthy: Callable[[], str],
    *,
    registry: CollectorRegistry = REGISTRY,
) -> AsyncIterator[int]:
    """Listen while the block runs, and give it the port. Raises OSError if that is taken.

    A probe fails while its callback names a cause, and answers with that.

    The registry is rendered in a thread, so a custom collector must copy a dict before it
    iterates over it.
    """
    one_at_a_time = asyncio.Lock()

    async def metrics(_: web.Request) -> web.Response:
        async with one_at_a_time:
            body = await asyncio.to_thread(generate_latest, registry)
        return web.Response(body=body, headers={"Content-Type": _TEXT_FORMAT})

    async def health(_: web.Request) -> web.Response:
        return _probe(why_unhealthy())

    async def readiness(_: web.Request) -> web.Response:
        return _probe(why_unready())

    app = web.Application()
    app.router.add_get("/metrics", metrics)
    app.router.add_get("/healthz", health)
    app.router.add_get("/readyz", readiness)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def _probe(problem: str) -> web.Response:
    return web.Response(status=503 if problem else 200, text=f"{printable(problem) or 'ok'}\n")
