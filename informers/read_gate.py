"""Has the kernel hold back a socket's data for a moment. A paused TLS transport would wake us."""

import asyncio
import contextlib
import socket
import sys

# So much is let through at once, so that no backlog builds up behind the gate.
MOST_GATHERED = 2**16


class ReadGate:
    def __init__(self, sock: socket.socket | None) -> None:
        # Linux reports what has gathered as soon as the mark is lowered. Others may not.
        self._socket = sock if sys.platform == "linux" else None
        self._opening: asyncio.TimerHandle | None = None

    def hold(self, seconds: float) -> None:
        """From now, in place of any earlier hold. With 0, data flows at once."""
        if self._opening is not None:
            self._opening.cancel()
            self._opening = None
            self._wake_at(1)
        if seconds:
            self._wake_at(MOST_GATHERED)
            self._opening = asyncio.get_running_loop().call_later(seconds, self.close)

    def close(self) -> None:
        """Leave the socket as it was found, since it may go back to the pool."""
        self.hold(0)

    def _wake_at(self, size: int) -> None:
        if self._socket is not None:
            with contextlib.suppress(OSError):  # it has closed
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)
