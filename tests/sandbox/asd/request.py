"""The parameters of an info command, and its refusal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tests.sandbox.asd.recordings import fields_of

if TYPE_CHECKING:
    from tests.sandbox.asd.server import Server
    from tests.sandbox.asd.storage import Store


class Refusal(Exception):
    """An error reply. The server leaves the code out when it has none for the case."""

    def __init__(self, code: int | None, text: str) -> None:
        super().__init__(f"ERROR:{code or ''}:{text}")


class Request:
    def __init__(self, server: Server, name: str, text: str) -> None:
        self.server = server
        self.name = name
        self.text = text
        self.fields = fields_of(text) if text else {}

    def optional(self, key: str) -> str | None:
        if self.fields.get(key) == "":
            raise Refusal(4, f"missing '{key}' value")
        return self.fields.get(key)

    def required(self, key: str) -> str:
        value = self.optional(key)
        if value is None:
            raise Refusal(4, f"missing '{key}'")
        return value

    def store(self) -> Store:
        name = self.fields.get("namespace") or self.fields.get("id")
        if self.name.endswith("-config") and self.server.host.version < (7, 2):
            name = self.fields.get("id")
            if not name:
                raise Refusal(None, "invalid id")
        if not name:
            raise Refusal(20, "missing 'namespace'")
        if name not in self.server.stores:
            raise Refusal(20, "namespace not found on node")
        return self.server.stores[name]

    def stores(self) -> list[Store]:
        """The namespace that was named, or else all of them."""
        return [self.store()] if "namespace" in self.fields else list(self.server.stores.values())

    def need_enterprise(self) -> None:
        if not self.server.host.enterprise:
            raise Refusal(25, "enterprise only")


def joined(fields: dict[str, str], separator: str = ";") -> str:
    return separator.join(map("=".join, fields.items()))


def spelt(**fields: object) -> dict[str, str]:
    return {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in fields.items()}
