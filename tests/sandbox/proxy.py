"""An unreliable network between a client and the API server. TLS passes through untouched."""

import asyncio
import contextlib
from dataclasses import dataclass

from tests.sandbox.loopback import free_port
from tests.sandbox.sandbox import Sandbox


@dataclass(eq=False)
class _Connection:
    writers: list[asyncio.StreamWriter]
    silent: bool


class Proxy:
    def __init__(self, sandbox: Sandbox) -> None:
        self._call = sandbox.background.call
        self._target = sandbox.port
        self._port = free_port()
        self._connections: set[_Connection] = set()
        self._swallowing = False
        self._listener: asyncio.Server | None = None
        self.url = f"https://127.0.0.1:{self._port}"
        self.kubeconfig = sandbox.write_kubeconfig(url=self.url)
        self.restore()

    def silence_open(self) -> None:
        """The connections open now never carry another byte, and neither end is told."""
        self._call(self._silence)

    def black_hole(self) -> None:
        """The same for new connections too, until `restore`."""
        self._swallowing = True
        self.silence_open()

    def drop(self) -> None:
        self._call(self._abort)

    def refuse(self) -> None:
        """Drop the open connections, and accept none until `restore`."""
        self._call(self._stop_listening)
        self.drop()

    def restore(self) -> None:
        """New connections work again. Silenced ones stay silent."""
        self._swallowing = False
        self._call(self._listen)

    async def _listen(self) -> None:
        if self._listener is None:
            self._listener = await asyncio.start_server(self._relay, "127.0.0.1", self._port)

    def _stop_listening(self) -> None:
        if self._listener is not None:
            self._listener.close()
            self._listener = None

    def _silence(self) -> None:
        for connection in self._connections:
            connection.silent = True

    def _abort(self) -> None:
        for connection in self._connections:
            for writer in connection.writers:
                writer.transport.abort()

    async def _relay(self, client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        connection = _Connection([to_client], self._swallowing)
        self._connections.add(connection)
        with contextlib.suppress(OSError):
            server, to_server = await asyncio.open_connection("127.0.0.1", self._target)
            connection.writers.append(to_server)
            await asyncio.gather(
                _pump(client, to_server, connection), _pump(server, to_client, connection)
            )
        self._connections.discard(connection)
        for writer in connection.writers:
            writer.close()


async def _pump(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, connection: _Connection
) -> None:
    with contextlib.suppress(OSError):
        while data := await reader.read(1 << 16):
            if not connection.silent:
                writer.write(data)
                await writer.drain()
    if not connection.silent:
        writer.close()
