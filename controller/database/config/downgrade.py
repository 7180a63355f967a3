"""The downgrades and edits after which a server cannot read its own files and devices."""

from collections.abc import Iterator

from msgspec import Struct

from controller.database.config.tree import Config, namespaces_of, section_of
from controller.model.edition import Version
from controller.model.image import is_downgrade

_WRITE_BLOCK_BYTES = 8 * 2**20  # on every device that 7.1 or later has opened
_DEFAULT_BLOCK_BYTES = 2**20
_REVISE = "give each rack a new `revision`, which moves the records to new volumes"


class Erasure(Struct, frozen=True):
    namespace: str
    paths: tuple[str, ...]
    cause: str
    remedy: str


def erasures(old: Version, new: Version, config: Config) -> Iterator[Erasure]:
    """List the namespaces that `new` cannot start from with this config, once `old` has run."""
    if not is_downgrade(old, new):
        return
    for entry, namespace in zip(config.get("namespaces", ()), namespaces_of(config), strict=True):
        paths, engine = (*namespace.files, *namespace.devices), section_of(entry, "storage-engine")
        if paths and namespace.strong_consistency and _goes_below((8, 0), old, new):
            yield Erasure(
                namespace.name,
                paths,
                "transactions may have left records that a server before 8.0 cannot read",
                "set disable-mrt-writes and wait until no transaction is open, as Aerospike's "
                f"notes on this downgrade describe, and then {_REVISE}",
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
                f"set `write-block-size: 8M` in its storage-engine, or {_REVISE}",
            )


def reformats(old: Config, new: Config) -> Iterator[Erasure]:
    """List the namespaces whose new settings do not fit what the old ones have written."""
    engines = {entry["name"]: section_of(entry, "storage-engine") for entry in old["namespaces"]}
    for entry, namespace in zip(new["namespaces"], namespaces_of(new), strict=True):
        after, paths = section_of(entry, "storage-engine"), (*namespace.files, *namespace.devices)
        before = engines.get(namespace.name, after)
        blocks = [each.get("write-block-size", _DEFAULT_BLOCK_BYTES) for each in (before, after)]
        if ("encryption-key-file" in before) != ("encryption-key-file" in after):
            cause = "a server neither encrypts nor decrypts what is stored already"
            yield Erasure(namespace.name, paths, cause, _REVISE)
        elif "write-block-size" in after and blocks[1] < blocks[0]:
            cause = "a server does not start on write blocks that are larger than its own"
            yield Erasure(namespace.name, paths, cause, _REVISE)


def _goes_below(release: Version, old: Version, new: Version) -> bool:
    """A lone `7` is the latest 7, and no version at all is taken to be none that matters."""
    return bool(old) and not is_downgrade(release, old) and is_downgrade(release, new)
