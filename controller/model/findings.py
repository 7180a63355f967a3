"""One thing that is wrong with a manifest, or worth telling its author."""

from msgspec import Struct


class Finding(Struct, frozen=True):
    path: str
    message: str
    warning: bool = False

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"
