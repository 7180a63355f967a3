"""One pool of HTTP connections to the API server, with deadlines and retries.

Nothing that it returns is nested too deep to decode.
"""

import asyncio
import contextlib
import os
import socket
import ssl
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp

from informers.credentials import Credentials, CredentialSource
from informers.errors import ApiError, Unreachable
from informers.lines import LineSplitter
from informers.nesting import shallow
from metrics import runtime

CONNECT_DEADLINE = 10.0
MOST_RETRIES = 10

# The kernel reports a peer that vanished after 30 s, whether or not data is in flight.
_TCP_OPTIONS = {
    "TCP_KEEPIDLE": 15,
    "TCP_KEEPINTVL": 5,
    "TCP_KEEPCNT": 3,
    "TCP_USER_TIMEOUT": 30_000,
}


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    path: str
    query: Mapping[str, str]
    resource: str  # for metrics
    body: bytes | None = None
    content_type: str = "application/json"
    guard: Callable[[], None] | None = None  # runs before each attempt, and vetoes by raising


class Transport:
    def __init__(
        self, source: CredentialSource, user_agent: str, *, connections: int, deadline: float
    ) -> None:
        self._source = source
        self._deadline = deadline
        self._server = source.current().server
        self._host = self._server.partition("://")[2].partition("/")[0]
        # Calls queue here and not in aiohttp's pool, so that the guard runs after the wait.
        self._slots = asyncio.Semaphore(connections)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=_keepalive_socket),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={
                "User-Agent": user_agent,
                "Accept": "application/json",
                "Accept-Encoding": "identity",
            },
            # Warning headers, which are ignored, can be many and long.
            max_field_size=2**16,
        )

    async def close(self) -> None:
        await self._session.close()

    async def call(self, request: Request) -> bytes:
        """Return the body of a successful response. The deadline covers every attempt."""
        loop = asyncio.get_running_loop()
        started = loop.time()
        try:
            with self._failures_as_unreachable(request):
                async with (
                    asyncio.timeout(self._deadline),
                    self._slots,
                    await self._open(request, started + self._deadline) as response,
                ):
                    body = await response.read()
            return await shallow(body)
        finally:
            latency = runtime.REST_LATENCY.labels(request.method, request.resource)
            latency.observe(loop.time() - started)

    async def stream(self, request: Request, silence: float) -> AsyncGenerator[list[bytes], None]:
        """Yield lines as they come, until the response ends or is silent for too long."""
        give_up_at = asyncio.get_running_loop().time() + self._deadline
        with self._failures_as_unreachable(request):
            async with asyncio.timeout_at(give_up_at):
                response = await self._open(request, give_up_at, silence)
            async with response:
                yield []  # tells the reader that the server has accepted
                splitter = LineSplitter()
                with contextlib.suppress(aiohttp.SocketTimeoutError):
                    async for chunk in response.content.iter_any():
                        if lines := splitter.feed(chunk):
                            yield [await shallow(line) for line in lines]

    async def _open(
        self, request: Request, give_up_at: float, silence: float | None = None
    ) -> aiohttp.ClientResponse:
        retries = 0
        reauthenticated = False
        while True:
            credentials = self._source.current()
            response = await self._send(request, credentials, silence)
            if 200 <= response.status < 300:
                return response
            async with response:
                error = ApiError.from_body(await response.read(), response.status)
            if response.status == 401 and not reauthenticated:
                reauthenticated = True
                if await self._source.replace(credentials):
                    continue
            pause = _retry_after(response)
            now = asyncio.get_running_loop().time()
            if pause is None or retries == MOST_RETRIES or now + pause >= give_up_at:
                raise error
            retries += 1
            await asyncio.sleep(pause)

    async def _send(
        self, request: Request, credentials: Credentials, silence: float | None
    ) -> aiohttp.ClientResponse:
        if request.guard:
            request.guard()
        headers = list(credentials.impersonation)
        if credentials.authorization:
            headers.append(("Authorization", credentials.authorization))
        if request.body is not None:
            headers.append(("Content-Type", request.content_type))
        response = await self._session.request(
            request.method,
            self._server + request.path,
            params=request.query,
            data=request.body,
            headers=headers,
            ssl=credentials.tls,
            server_hostname=credentials.server_name,
            proxy=credentials.proxy,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(connect=CONNECT_DEADLINE, sock_read=silence),
        )
        runtime.REST_REQUESTS.labels(str(response.status), request.method, self._host).inc()
        return response

    @contextlib.contextmanager
    def _failures_as_unreachable(self, request: Request) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, OSError) as error:
            runtime.REST_REQUESTS.labels("<error>", request.method, self._host).inc()
            raise Unreachable(
                f"cannot reach the API server at {self._server}: {_cause(error)}"
            ) from error


def _cause(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"its certificate is not trusted ({error.certificate_error})"
    if isinstance(error, aiohttp.ClientConnectorError):
        cause = error.os_error
        if cause.errno and not isinstance(cause, ssl.SSLError | socket.gaierror):
            return os.strerror(cause.errno).lower()
        return str(cause) or "the connection was closed"
    if isinstance(error, aiohttp.InvalidURL):
        return "that is not a valid URL"
    return str(error) or type(error).__name__


def _retry_after(response: aiohttp.ClientResponse) -> int | None:
    seconds = response.headers.get("Retry-After", "")
    if (response.status == 429 or response.status >= 500) and seconds.isdecimal():
        return int(seconds[:9])
    return None


def _keepalive_socket(address: tuple[Any, ...]) -> socket.socket:
    sock = socket.socket(*address[:3])
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _TCP_OPTIONS.items():
        # Not every system has every option; the deadlines hold without them.
        with contextlib.suppress(AttributeError, OSError):
            sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return sock
