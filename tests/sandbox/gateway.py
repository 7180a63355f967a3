"""An API server in a bad mood: the real one, behind a door that throttles and expires tokens."""

import contextlib
import random
import ssl
from collections import Counter

import aiohttp
from aiohttp import web

from tests.sandbox.loopback import free_port
from tests.sandbox.sandbox import Sandbox


class Gateway:
    def __init__(self, sandbox: Sandbox) -> None:
        self.throttled_share = 0.0
        self.refusals: Counter[int] = Counter()
        self._sandbox = sandbox
        self._random = random.Random(0)
        self._port = free_port()
        self._token = "first"
        self.kubeconfig = self._write_kubeconfig()
        sandbox.background.call(self._open)

    def expire_token(self) -> None:
        """A new one replaces it in the kubeconfig, as a kubelet or a login helper would do."""
        self._token += "-renewed"
        self._write_kubeconfig().replace(self.kubeconfig)

    def close(self) -> None:
        self._sandbox.background.call(self._runner.cleanup)
        self._sandbox.background.call(self._session.close)

    def _write_kubeconfig(self):
        return self._sandbox.write_kubeconfig(self._token, f"http://127.0.0.1:{self._port}")

    async def _open(self) -> None:
        tls = ssl.create_default_context(cafile=self._sandbox.ca_file)
        self._session = aiohttp.ClientSession(
            self._sandbox.url, connector=aiohttp.TCPConnector(ssl=tls, limit=0)
        )
        server = web.Server(self._handle, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.headers.get("Authorization") != f"Bearer {self._token}":
            return self._refuse(401)
        if self._random.random() < self.throttled_share:
            return self._refuse(429)
        headers = {k: v for k, v in request.headers.items() if k in ("Content-Type", "User-Agent")}
        headers["Authorization"] = f"Bearer {self._sandbox.token}"
        async with self._session.request(
            request.method, request.rel_url, headers=headers, data=await request.read()
        ) as answer:
            response = web.StreamResponse(status=answer.status)
            with contextlib.suppress(aiohttp.ClientError, OSError):
                await response.prepare(request)
                async for chunk in answer.content.iter_any():
                    await response.write(chunk)
            return response

    def _refuse(self, code: int) -> web.Response:
        self.refusals[code] += 1
        status = {"kind": "Status", "code": code, "message": "refused by the gateway"}
        return web.json_response(status, status=code, headers={"Retry-After": "1"})
