"""What a container offers the server, and how the server refuses to start in it."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tests.sandbox.asd.storage import Disk, SharedMemory

RECORDED_BUILD = "8.1.1.1"
ABORTED = 134


class Fatal(Exception):
    """The server logged this as CRITICAL and exited."""

    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(message)
        self.message = message
        self.exit_code = exit_code


@dataclass(frozen=True, kw_only=True)
class Host:
    address: str
    image: str = f"aerospike:ce-{RECORDED_BUILD}"
    # Whose records these are; the cluster name if empty. Scopes never hear each other.
    scope: str = ""
    segment: str = ""  # it reaches only servers with the same one, as under a NetworkPolicy
    resolve: Callable[[str], str | None] = lambda name: None
    # The disk behind a `file` or `device` path. Without this, disks last as long as the process.
    disks: Callable[[str], Disk | None] | None = None
    directory_exists: Callable[[str], bool] = lambda path: True
    read_file: Callable[[str], bytes | None] = lambda path: b""
    shared_memory: SharedMemory | None = None
    metadata: Disk | None = None
    open_files: int = 1048576
    other_addresses: tuple[str, ...] = ()  # of secondary interfaces

    @cached_property
    def edition(self) -> str:
        name = self.image.rpartition("/")[2]
        if "federal" in name:
            return "Federal"
        return "Enterprise" if "enterprise" in name or ":ee-" in name else "Community"

    @property
    def enterprise(self) -> bool:
        return self.edition != "Community"

    @property
    def max_nodes(self) -> int:
        return 256 if self.enterprise else 8

    @cached_property
    def build(self) -> str:
        tag = self.image.partition("@")[0].rpartition("/")[2].partition(":")[2]
        found = re.search(r"\d+(\.\d+){1,3}", tag)
        if not found or f"{RECORDED_BUILD}.".startswith(f"{found[0]}."):
            return RECORDED_BUILD
        return ".".join([*found[0].split("."), "0", "0"][:4])

    @cached_property
    def version(self) -> tuple[int, ...]:
        return tuple(map(int, self.build.split(".")))

    def look_up(self, name: str) -> str | None:
        address = name if is_address(name) else self.resolve(name)
        # The Community build has no IPv6.
        return None if address and ":" in address and not self.enterprise else address


@lru_cache(maxsize=16384)
def is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True
