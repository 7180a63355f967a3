"""Loopback ports and addresses that no other sandbox on this machine is given."""

import functools
import ipaddress
import itertools
import socket
from collections.abc import Iterator

from tests.sandbox.tools import SandboxError

# Below the kernel's ephemeral range, so no outgoing connection takes a restarting server's port.
_PORTS = range(20000, 30000)
_BLOCK_SIZE = 250
_RANGE_LOCK_PORT = 19999


def free_port() -> int:
    _, ports = _own_block()
    for port in itertools.islice(ports, _BLOCK_SIZE):
        with socket.socket() as probe:
            if _binds(probe, "127.0.0.1", port):
                return port
    raise SandboxError(f"all {_BLOCK_SIZE} ports that this process may use are taken")


@functools.cache
def _own_block() -> tuple[socket.socket, Iterator[int]]:
    """A port looks free until its server binds it, so each process holds a block of its own."""
    lock = socket.socket()
    for first in _PORTS[::_BLOCK_SIZE]:
        if _binds(lock, "127.0.0.1", first):
            return lock, itertools.cycle(range(first + 1, first + _BLOCK_SIZE))
    lock.close()
    raise SandboxError(f"no free ports between {_PORTS.start} and {_PORTS.stop}")


def _binds(candidate: socket.socket, address: str, port: int) -> bool:
    try:
        candidate.bind((address, port))
    except OSError:
        return False
    return True


class AddressRange:
    """One 127.N.0.0/16, held against other sandboxes by a bound socket."""

    def __init__(self) -> None:
        self._lock = socket.socket()
        for second in range(64, 255):
            if _binds(self._lock, f"127.{second}.0.1", _RANGE_LOCK_PORT):
                network = ipaddress.IPv4Network(f"127.{second}.0.0/16")
                self._addresses = itertools.cycle(network.hosts())
                return
        self._lock.close()
        raise SandboxError(
            "no loopback range is free: the sandbox needs all of 127.0.0.0/8, as Linux provides"
        )

    def take(self) -> str:
        return str(next(self._addresses))

    def release(self) -> None:
        self._lock.close()
