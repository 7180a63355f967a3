"""Takes one backup, and then prunes."""

import asyncio
import contextlib
import hashlib
import math
import re
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass

from msgspec import structs

from controller.job import absctl, catalogue
from controller.job.catalogue import Catalogue, Contents, File, Manifest
from controller.job.database import Database
from controller.job.failure import RunFailed, all_of
from controller.job.meter import Meter
from controller.job.storage import Storage
from controller.model.counting import counted
from controller.model.orders import BackupOptions, BackupOrder, Result

PARTITIONS = 4096
# Of data on the servers, for each file. As text it may be several times as large.
FILE_BYTES = 4 * 2**30
# An incremental starts this long before its base did, as the servers' clocks may be behind ours.
OVERLAP_SECONDS = 60
LISTED = 25  # a termination message holds 4 KiB
# The head of a record that has a TTL. The server's own count of those is 0 until its nsup has run.
_EXPIRING = re.compile(rb"\n\+ g \d+\n\+ t [1-9]\d*\n\+ b \d")
_CLEANUP_SECONDS = 20


async def back_up(
    order: BackupOrder, program: str, meter: Meter, record: Callable[[Result], None]
) -> Result:
    """`record` hears of the success before pruning, which cannot undo it."""
    storage = Storage(order.location)
    found = await catalogue.read_catalogue(storage)
    if others := {*found.unfinished.values(), *(b.source for b in found.backups)} - {
        "",
        order.source,
    }:
        raise RunFailed(
            "StorageTaken",
            f"The folder {storage} has backups of {min(others)}, which must not be mixed with "
            f"those of {order.source}. Give this object another name or storage.path.",
        )
    manifest = next((backup for backup in found.backups if backup.id == order.id), None)
    if manifest is None:
        # First, as they may be what fills the volume. Whoever may not delete can still back up.
        with contextlib.suppress(RunFailed):
            await _clear(storage, found.unfinished, order.source, meter)
        meter.begin("Checking the cluster")
        database = await Database.once_whole(order.connection)
        manifest = await _Backup(order, program, storage, database, meter).take(found)
        found.backups.append(manifest)
    record(_result(manifest, found))

    going = catalogue.surplus(found.backups, order.options.keep, order.options.keep_incrementals)
    try:
        await catalogue.end(storage, manifest.folder)
        for old in going:
            await _clear(storage, [old.folder], order.source, meter)
            found.backups.remove(old)
    except RunFailed as error:
        return _result(manifest, found, f" Older backups were not pruned. {error}")
    return _result(manifest, found)


async def _clear(storage: Storage, folders: Iterable[str], source: str, meter: Meter) -> None:
    for folder in folders:
        meter.begin(f"Deleting {folder}")
        await catalogue.remove(storage, folder, source)


def _result(manifest: Manifest, found: Catalogue, note: str = "") -> Result:
    made = manifest.summary
    for backup_id, cause in sorted(found.damaged.items())[-1:]:
        note += f" Backup {backup_id} is damaged: {cause}."
    return Result(
        message=f"Backed up {counted(made.records, 'record')} of "
        f"{', '.join(manifest.namespaces)}.{note}",
        backup=made,
        kept=tuple(backup.summary for backup in found.backups[::-1][:LISTED]),
        kept_count=len(found.backups),
    )


@dataclass
class _Backup:
    order: BackupOrder
    program: str
    storage: Storage
    database: Database
    meter: Meter

    @property
    def options(self) -> BackupOptions:
        return self.order.options

    async def take(self, found: Catalogue) -> Manifest:
        options, names = self.options, self._namespaces()
        draft = Manifest(
            id=self.order.id,
            kind="Full",
            source=self.order.source,
            started=int(time.time()),
            finished=0,
            scope=(options.sets, options.bins, options.without),
            compressed=options.compression is not None,
            encryption=options.encryption,
            key_digest=absctl.key_digest(options.key_file) if options.encryption else "",
            namespaces={name: Contents(records=0) for name in names},
        )
        flags = []
        if self.order.kind == "Incremental" and (base := _base_for(draft, found)):
            draft = structs.replace(draft, kind="Incremental", base=base.id)
            flags.append(f"--modified-after={_spelt(base.started - OVERLAP_SECONDS)}")
        if options.sealed:
            flags.append(f"--modified-before={_spelt(draft.started)}")

        await catalogue.begin(self.storage, draft.folder, draft.source)
        try:
            self.meter.begin("Backing up", sum(map(self._weight, names)))
            contents = await self.database.while_whole(self._copy_all(draft, flags))
            await self.database.asked_again()
        except BaseException:
            with contextlib.suppress(RunFailed, TimeoutError):  # else the next run does it
                await asyncio.wait_for(
                    catalogue.remove(self.storage, draft.folder, draft.source), _CLEANUP_SECONDS
                )
            raise
        manifest = structs.replace(draft, finished=int(time.time()), namespaces=contents)
        await catalogue.commit(self.storage, manifest)
        return manifest

    def _namespaces(self) -> list[str]:
        """Return those to back up. absctl takes a misspelt set for an empty one."""
        present = self.database.namespaces
        names = list(self.options.namespaces or present)
        if unknown := [name for name in names if name not in present]:
            message = f"The cluster has no namespace {unknown[0]}. It has {', '.join(present)}."
            raise RunFailed("NothingToBackUp", message)
        sets = sorted({name for namespace, name in self.database.sets if namespace in names})
        if unknown := [name for name in self.options.sets if name not in sets]:
            message = f"There is no set {unknown[0]}. There are: {', '.join(sets[:20]) or 'none'}."
            raise RunFailed("NothingToBackUp", message)
        return names

    def _weight(self, namespace: str) -> int:
        return 1 + self.database.total(namespace, "objects")

    async def _copy_all(self, draft: Manifest, flags: list[str]) -> dict[str, Contents]:
        return {name: await self._copy(draft, name, flags) for name in draft.namespaces}

    async def _copy(self, draft: Manifest, namespace: str, flags: list[str]) -> Contents:
        database, workers = self.database, absctl.workers_for(self.options)
        stored = database.total(namespace, "data_used_bytes") // database.copies(namespace)
        count = min(PARTITIONS, max(workers, math.ceil(stored / FILE_BYTES)))
        files = (self._file(draft, namespace, number, count, flags) for number in range(count))
        parts = await all_of(files, workers)
        whole = not (self.options.sets or self.options.bins)
        return Contents(
            records=sum(part.records for part in parts),
            indexes=parts[0].indexes,
            udfs=parts[0].udfs,
            files=tuple(part.files[0] for part in parts),
            sets=self.options.sets or tuple(sorted(s for n, s in database.sets if n == namespace)),
            has_ttls=any(part.has_ttls for part in parts),
            stored_bytes=stored if whole else 0,
        )

    async def _file(
        self, draft: Manifest, namespace: str, number: int, count: int, flags: list[str]
    ) -> Contents:
        """Stream a range of partitions into one file, which absctl can also restore by hand."""
        command = [self.program, "backup", f"--namespace={namespace}", "--output-file=-", *flags]
        command += self._flags(number, count)
        digest, size, has_ttls = hashlib.sha256(), 0, False

        def told(share: float) -> None:
            self.meter.note((namespace, number), share * self._weight(namespace) / count)

        async def measured(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
            nonlocal size, has_ttls
            async for chunk in chunks:
                digest.update(chunk)
                size += len(chunk)
                has_ttls = has_ttls or _EXPIRING.search(chunk) is not None
                yield chunk

        file = File(name=f"{number:04}.asb", bytes=0)
        record_bytes = self.database.total(namespace, "data_used_bytes") / self._weight(namespace)
        async with absctl.running(command, self.order.connection, told, record_bytes) as process:
            await self.storage.write(draft.path_of(namespace, file), measured(process.output()))
            await process.finished()
        told(1)
        return Contents(
            records=process.report["records-read"],
            indexes=process.report["s-index-read"],
            udfs=process.report["udf-read"],
            has_ttls=has_ttls,
            files=(structs.replace(file, bytes=size, sha256=digest.hexdigest()),),
        )

    def _flags(self, number: int, count: int) -> Iterator[str]:
        options = self.options
        yield absctl.BUFFER_THAT_FITS_THE_PIPE
        yield from absctl.shared_flags(
            options, absctl.workers_for(options), with_metadata=not number
        )
        if count > 1:
            first, end = (PARTITIONS * each // count for each in (number, number + 1))
            yield f"--partition-list={first}-{end - first}"
        if options.compression is not None:
            yield from ("--compress=zstd", f"--compression-level={options.compression}")
        if options.encryption:
            yield f"--encrypt={options.encryption}"
            yield f"--encryption-key-file={options.key_file}"


def _base_for(draft: Manifest, found: Catalogue) -> Manifest | None:
    """Return the backup that an incremental can follow. With none, a full one is taken."""
    for last in found.backups[-1:]:
        with contextlib.suppress(RunFailed):
            found.chain_to(last)
            wanted = draft.source, draft.scope, draft.key_digest, draft.namespaces.keys()
            if (last.source, last.scope, last.key_digest, last.namespaces.keys()) == wanted:
                return last
    return None


def _spelt(moment: int) -> str:
    return time.strftime("%Y-%m-%d_%H:%M:%S", time.gmtime(moment))
