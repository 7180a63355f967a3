"""The webhook's HTTP server. Whatever arrives gets a quick answer that says why."""

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

import structlog
from aiohttp import web

from controller.admission.review import (
    API_VERSION,
    MalformedReview,
    Request,
    no_verdict,
    read_request,
    verdict,
)
from controller.model.findings import Finding
from informers.errors import KubernetesError
from metrics import runtime

PATH = "/validate"
# The API server takes objects of up to 3 MiB, and an update carries two.
MAX_BYTES = 7 * 2**20
READ_DEADLINE = 5.0

Decide = Callable[[Request], Awaitable[Sequence[Finding]]]

log = structlog.get_logger(__name__)


@contextlib.asynccontextmanager
async def serve(
    host: str, port: int, tls: ssl.SSLContext | None, decide: Decide
) -> AsyncIterator[int]:
    """Listen while the block runs, and give it the port. Raises OSError if that is taken."""
    latency = runtime.WEBHOOK_LATENCY.labels(PATH)
    in_flight = runtime.WEBHOOK_IN_FLIGHT.labels(PATH)
    for code in ("200", "500"):  # present from the start, so that `rate` sees a first 1
        runtime.WEBHOOK_REQUESTS.labels(PATH, code)

    async def handle(http: web.Request) -> web.Response:
        with latency.time(), in_flight.track_inprogress():
            response, code = await _respond(http, decide)
        runtime.WEBHOOK_REQUESTS.labels(PATH, str(code)).inc()
        return response

    app = web.Application(client_max_size=MAX_BYTES)
    app.router.add_post(PATH, handle)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2, auto_decompress=False)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port, ssl_context=tls).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


async def _respond(http: web.Request, decide: Decide) -> tuple[web.Response, int]:
    """The response and the code to count: a failure to judge travels inside an HTTP 200."""
    too_large = f"the request is larger than {MAX_BYTES // 2**20} MiB"
    if http.content_type != "application/json":
        return _refusal(415, "the Content-Type must be application/json")
    if (http.content_length or 0) > MAX_BYTES:
        return _refusal(413, too_large)
    try:
        async with asyncio.timeout(READ_DEADLINE):
            body = await http.read()
        request = await read_request(body)
    except web.HTTPRequestEntityTooLarge:
        return _refusal(413, too_large)
    except TimeoutError:
        return _refusal(408, f"the body did not arrive within {READ_DEADLINE:g} s")
    except (ConnectionError, web.RequestPayloadError):
        return _refusal(400, "the body was cut short")
    except MalformedReview as error:
        return _refusal(400, f"the body is not an AdmissionReview of {API_VERSION}: {error}")

    subject = f"{request.namespace}/{request.name}"[:400]
    try:
        body, code = verdict(request, await decide(request)), 200
    except KubernetesError as error:
        log.warning("cannot check a write", cluster=subject, error=str(error))
        body, code = no_verdict(request, f"{error}; try again"), 500
    except Exception:
        log.exception("checking a write crashed", cluster=subject)
        body, code = no_verdict(request, "it hit a bug, which its log describes"), 500
    return web.Response(body=body, content_type="application/json"), code


def _refusal(status: int, message: str) -> tuple[web.Response, int]:
    response = web.Response(status=status, text=f"{message}\n")
    response.force_close()
    return response, status
