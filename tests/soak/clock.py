"""An event loop whose time jumps to the next timer, so a history costs only its CPU time."""

import asyncio
import selectors
import time

EPOCH = 1_800_000_000


class _Jumping(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        if timeout is None:
            raise RuntimeError("every task waits, and no timer is set")
        self.now += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    """It never reaches the network: every connection is made by `dial`."""

    def __init__(self):
        self.dial = None
        self._clock = _Jumping()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now

    async def create_connection(self, protocol_factory, host=None, port=None, **_):
        protocol = protocol_factory()
        return await self.dial(protocol, host), protocol

    def run_in_executor(self, executor, function, *arguments):
        """Call it at once, since the clock would jump while a thread works."""
        done = self.create_future()
        done.set_result(function(*arguments))
        return done

    async def sock_connect(self, sock, address):
        raise RuntimeError(f"a history may not open a real connection, as to {address}")

    async def getaddrinfo(self, host, *_, **__):
        raise RuntimeError(f"a history may not look up a real name, such as {host}")


def now():
    """Seconds since the history began."""
    return asyncio.get_running_loop().time()


def timestamp():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(EPOCH + now()))
