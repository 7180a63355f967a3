"""The file with what a rollback needs of the old operator itself. One serves a whole API group."""

import os
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
from msgspec import Struct, field

from controller.cli.errors import CommandError


class Kit(Struct, kw_only=True, rename="camel"):
    """Namespaced objects go by `namespace/name`."""

    format: Literal[1] = 1
    server: str
    group: str
    crds: dict[str, Any] = field(default_factory=dict)
    webhooks: dict[str, Any] = field(default_factory=dict)  # by `kind/name`
    replicas: dict[str, int] = field(default_factory=dict)  # of the old operator's Deployments
    # The same two of this operator, from before a rollback stopped it.
    our_webhooks: dict[str, Any] = field(default_factory=dict)
    our_replicas: dict[str, int] = field(default_factory=dict)
    paused: list[str] = field(default_factory=list)  # the clusters that this command has paused
    # Each cluster with its StatefulSets, for a repair by hand. A rollback uses the record instead.
    clusters: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path, server: str, group: str) -> Self:
        try:
            kit = msgspec.json.decode(path.read_bytes(), type=cls)
        except FileNotFoundError:
            return cls(server=server, group=group)
        except (OSError, msgspec.DecodeError) as error:
            raise CommandError(f"cannot read {path}: {error}; name another with --save") from None
        if (kit.server, kit.group) != (server, group):
            raise CommandError(
                f"{path} was saved for {kit.group} at {kit.server}, and this is {group} at "
                f"{server}; name another with --save, or correct its `server` if that has moved"
            )
        return kit

    def save(self, path: Path) -> None:
        """Replace the file in one step, for its owner's eyes only: a spec may hold secrets."""
        draft = path.with_name(f".{path.name}.new")
        try:
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(msgspec.json.format(msgspec.json.encode(self)))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        except OSError as error:
            raise CommandError(f"cannot write {path}: {error}; name another with --save") from None
