"""The backups in a folder. docs/backup.md describes the layout.

A backup exists only while its manifest does. A folder that is being written or deleted has a
marker, and only such a folder is ever cleared away.
"""

import contextlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime

import msgspec
import yaml
from msgspec import Struct

from controller.job.failure import RunFailed, all_of
from controller.job.storage import Storage
from controller.model.orders import Kind, Summary

FORMAT = 1
MANIFEST = "manifest.json"
UNFINISHED = "unfinished"
_FOLDERS: Mapping[Kind, str] = {"Full": "backup", "Incremental": "incremental"}
_AT_ONCE = 16


class File(Struct, frozen=True, kw_only=True):
    name: str
    bytes: int
    sha256: str = ""  # empty in a backup of Aerospike Backup Service


class Contents(Struct, frozen=True, kw_only=True, rename="camel"):
    """What a backup has of one namespace. The first file has its indexes and UDFs."""

    records: int
    indexes: int = 0
    udfs: int = 0
    files: tuple[File, ...] = ()
    sets: tuple[str, ...] | None = None  # None if they are not known
    has_ttls: bool = False  # never known of files that are compressed or encrypted
    stored_bytes: int = 0  # what one copy took on the servers; 0 if that is not known


class Manifest(Struct, frozen=True, kw_only=True, rename="camel"):
    format: int = FORMAT
    id: str
    kind: Kind
    source: str  # empty in a backup of Aerospike Backup Service
    started: int
    finished: int
    base: str = ""  # the backup that an incremental follows
    scope: tuple[tuple[str, ...], ...] = ()  # the sets, the bins, and what is left out
    compressed: bool = False
    encryption: str = ""
    key_digest: str = ""  # of the public half
    namespaces: Mapping[str, Contents]

    @property
    def folder(self) -> str:
        return folder_of(self.kind, self.id)

    @property
    def summary(self) -> Summary:
        contents = self.namespaces.values()
        return Summary(
            id=self.id,
            kind=self.kind,
            finished=self.finished,
            records=sum(each.records for each in contents),
            bytes=sum(file.bytes for each in contents for file in each.files),
        )

    def path_of(self, namespace: str, file: File) -> str:
        return f"{self.folder}/data/{namespace}/{file.name}"


class Catalogue(Struct, frozen=True):
    backups: list[Manifest]  # oldest first
    unfinished: dict[str, str]  # by folder, the source that began it
    damaged: dict[str, str]  # by id, why its manifest cannot be read

    def chain_to(self, last: Manifest) -> list[Manifest]:
        """Return the full backup and the incrementals that lead to this one, oldest first."""
        chain, by_id = [last], {backup.id: backup for backup in self.backups}
        while (first := chain[0]).kind == "Incremental":
            earlier = [b.id for b in self.backups if int(b.id) < int(first.id)]
            base = first.base or "".join(earlier[-1:])
            if base not in earlier:
                message = f"The incremental backup {first.id} follows {base or 'another'}, which "
                raise RunFailed("BackupDamaged", f"{message}is gone or damaged.")
            chain.insert(0, by_id[base])
        return chain


class _ServiceMetadata(Struct, frozen=True, kw_only=True, rename="kebab"):
    """What Aerospike Backup Service writes beside each namespace's files."""

    created: datetime
    finished: datetime | None = None
    record_count: int
    secondary_index_count: int = 0
    udf_count: int = 0
    compression: str = ""
    encryption: str = ""


def folder_of(kind: Kind, backup_id: str) -> str:
    return f"{_FOLDERS[kind]}/{backup_id}"


async def read_catalogue(storage: Storage) -> Catalogue:
    catalogue = Catalogue([], {}, {})

    async def read(kind: Kind, backup_id: str) -> None:
        folder = folder_of(kind, backup_id)
        try:
            with contextlib.suppress(FileNotFoundError):
                raw = await storage.read_all(f"{folder}/{MANIFEST}")
                return catalogue.backups.append(_decode(raw, folder))
            files = await storage.files(folder)
            if UNFINISHED in files:
                marker = await storage.read_all(f"{folder}/{UNFINISHED}")
                catalogue.unfinished[folder] = marker.decode()
            elif found := await _of_backup_service(storage, kind, backup_id, files):
                catalogue.backups.append(found)
            elif files:
                catalogue.damaged[backup_id] = f"it has no {MANIFEST}"
        except (ValueError, yaml.YAMLError) as error:
            catalogue.damaged[backup_id] = f"its manifest cannot be read ({error!s:.200})"

    ids = [(kind, name) for kind, top in _FOLDERS.items() for name in await storage.folders(top)]
    await all_of((read(kind, name) for kind, name in ids if name.isdecimal()), _AT_ONCE)
    catalogue.backups.sort(key=lambda backup: int(backup.id))
    return catalogue


async def begin(storage: Storage, folder: str, source: str) -> None:
    await storage.write(f"{folder}/{UNFINISHED}", source.encode())


async def commit(storage: Storage, manifest: Manifest) -> None:
    """Write the manifest, unless the storage lacks some of what it lists."""
    stored = await storage.files(manifest.folder)
    for name, contents in manifest.namespaces.items():
        for file in contents.files:
            if stored.get(path := f"data/{name}/{file.name}") != file.bytes:
                raise RunFailed("StorageFailed", f"{path} has been removed or changed meanwhile.")
    text = msgspec.json.format(msgspec.json.encode(manifest))
    await storage.write(f"{manifest.folder}/{MANIFEST}", text)


async def end(storage: Storage, folder: str) -> None:
    await storage.delete(f"{folder}/{UNFINISHED}")


async def remove(storage: Storage, folder: str, source: str) -> None:
    """Delete a folder, in an order that a later run can finish."""
    await begin(storage, folder, source)
    await storage.delete(f"{folder}/{MANIFEST}")
    await storage.drop_partial_files(folder)
    files = [name for name in await storage.files(folder) if name != UNFINISHED]
    await all_of((storage.delete(f"{folder}/{name}") for name in files), _AT_ONCE)
    await end(storage, folder)


def surplus(
    backups: Sequence[Manifest], keep: int, keep_incrementals: int | None
) -> list[Manifest]:
    """Return our backups that may go, newest first, so that none outlives its base.

    For each namespace the newest chain that has records of it stays: a cluster that has lost its
    data goes on making empty backups.
    """
    chains: list[list[Manifest]] = []
    for backup in (backup for backup in backups if backup.source):
        if backup.kind == "Full" or not chains:
            chains.append([])
        chains[-1].append(backup)
    chains.reverse()
    last_with_records = {
        next((n for n, chain in enumerate(chains) if records_in(chain, [name])), None)
        for name in (chains[0][0].namespaces if chains else ())
    }
    going = []
    for number, (full, *incrementals) in enumerate(chains):
        is_old = 0 < keep <= number and number not in last_with_records
        is_thinned = keep_incrementals is not None and number >= keep_incrementals
        going += incrementals[::-1] if is_old or is_thinned else []
        going += [full] if is_old else []
    return going


def records_in(backups: Iterable[Manifest], namespaces: Collection[str]) -> int:
    return sum(b.namespaces[n].records for b in backups for n in namespaces if n in b.namespaces)


def _decode(raw: bytes, folder: str) -> Manifest:
    manifest = msgspec.json.decode(raw, type=Manifest)
    if manifest.format != FORMAT:
        raise ValueError(f"it has format {manifest.format}, and this operator knows {FORMAT}")
    if manifest.folder != folder:
        raise ValueError(f"it is that of {manifest.folder}")
    return manifest


async def _of_backup_service(
    storage: Storage, kind: Kind, backup_id: str, files: Mapping[str, int]
) -> Manifest | None:
    namespaces, notes = {}, None
    for below in {path.rpartition("/")[0] for path in files if path.endswith("/metadata.yaml")}:
        raw = await storage.read_all(f"{folder_of(kind, backup_id)}/{below}/metadata.yaml")
        notes = msgspec.convert(yaml.safe_load(raw), _ServiceMetadata)
        found = [
            File(name=path.removeprefix(f"{below}/"), bytes=size)
            for path, size in sorted(files.items())
            if path.startswith(f"{below}/") and path.endswith(".asb")
        ]
        namespaces[below.removeprefix("data/")] = Contents(
            records=notes.record_count,
            indexes=notes.secondary_index_count,
            udfs=notes.udf_count,
            files=tuple(found),
        )
    listed = {f"data/{name}/{file.name}" for name, c in namespaces.items() for file in c.files}
    if notes is None or any(path.endswith(".asb") and path not in listed for path in files):
        return None
    return Manifest(
        id=backup_id,
        kind=kind,
        source="",
        started=int(notes.created.timestamp()),
        finished=int((notes.finished or notes.created).timestamp()),
        compressed=notes.compression.upper() == "ZSTD",
        encryption=notes.encryption.upper().removeprefix("NONE"),
        namespaces=namespaces,
    )
