"""The downgrades for which Aerospike's notes say to erase a namespace's files and devices."""

from collections.abc import Iterator

from msgspec import Struct

from controller.database.config.tree import Config, namespaces_of, section_of
from controller.model.edition import Version
from controller.model.image import is_downgrade

_WRITE_BLOCK_BYTES = 8 * 2**20  # on every device that 7.1 or later has opened


class Erasure(Struct, frozen=True):
    namespace: str
    paths: tuple[str, ...]
    cause: str
    remedy: str


def erasures(old: Version, new: Version, config: Config) -> Iterator[Erasure]:
    """List the namespaces that `new` cannot start from with this config, once `old` has run."""
    revise = "give each rack a new `revision`, which moves the records to new volumes"
    for entry, namespace in zip(config.get("namespaces", ()), namespaces_of(config), strict=True):
        paths, engine = (*namespace.files, *namespace.devices), section_of(entry, "storage-engine")
        if paths and namespace.strong_consistency and _goes_below((8, 0), old, new):
            yield Erasure(
                namespace.name,
                paths,
                "transactions may have left records that a server before 8.0 cannot read",
                "set disable-mrt-writes and wait until no transaction is open, as Aerospike's "
                f"notes on this downgrade describe, and then {revise}",
            )
        elif (
            engine.get("type") == "device"
            and engine.get("write-block-size") != _WRITE_BLOCK_BYTES
            and _goes_below((7, 1), old, new)
        ):
            yield Erasure(
                namespace.name,
                paths,
                "server 7.0 does not start on write blocks that are larger than its own",
                f"set `write-block-size: 8M` in its storage-engine, or {revise}",
            )


def _goes_below(release: Version, old: Version, new: Version) -> bool:
    """A lone `7` is the latest 7, and no version at all is taken to be none that matters."""
    return bool(old) and not is_downgrade(release, old) and is_downgrade(release, new)
