"""Restores one backup, with those that it follows. Nothing is written until all is checked."""

import hashlib
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec import structs

from controller.job import absctl
from controller.job.catalogue import Catalogue, File, Manifest, read_catalogue, records_in
from controller.job.database import Database
from controller.job.failure import RunFailed, all_of
from controller.job.meter import Meter
from controller.job.storage import Storage
from controller.model.clock import timestamp
from controller.model.counting import counted
from controller.model.orders import Counts, RestoreOptions, RestoreOrder, Result

_MERGE_FLAGS = {
    "": ("--replace", "--no-generation"),
    "overwrite": ("--replace", "--no-generation"),
    "overwrite bins": ("--no-generation",),
    "newer": ("--replace",),
    "keep existing": ("--unique",),
}
_REPORTED = {"read": "records-read", "indexes": "s-index-read", "udfs": "udf-read"}
_CHECKS_AT_ONCE = 4
_LISTED = 5


async def restore(order: RestoreOrder, program: str, meter: Meter) -> Result:
    storage, options = Storage(order.location), order.options
    found = await read_catalogue(storage)
    last = choose(found, options, str(storage))
    chain = [last] if options.alone else found.chain_to(last)
    if unknown := {*options.namespaces, *options.rename} - last.namespaces.keys():
        message = f"Backup {last.id} has no namespace {min(unknown)}."
        raise RunFailed("BackupNotFound", f"{message} It has {', '.join(last.namespaces)}.")
    names = list(options.namespaces or last.namespaces)
    _check_request(chain, names, options)

    meter.begin("Checking the cluster")
    _check_target(await Database.once_whole(order.connection), chain, names, options)
    work = _Restore(order, program, storage, meter, chain, names)
    await work.verify()
    # That may have taken hours, in which clients may have begun to write.
    database = await Database.once_whole(order.connection)
    _check_target(database, chain, names, options)
    try:
        await database.while_whole(work.write())
        _check_evictions(database, await database.asked_again(), work.targets)
    except RunFailed as error:
        message = f"{str(error).rstrip('.')}. The cluster may have part of the backup: truncate it "
        message += "or set `merge` before you restore again."
        raise RunFailed(error.reason, message, work.counts) from None
    message = " ".join([_in_words(work.counts, last), *_caveats(found, chain, names, options)])
    return Result(message=message, backup=last.summary, counts=work.counts)


def choose(found: Catalogue, options: RestoreOptions, where: str) -> Manifest:
    """Return the backup that is asked for. An older one never stands in for it unasked."""
    fitting = [
        backup
        for backup in found.backups
        if options.id in ("", backup.id)
        if options.until is None or backup.finished <= options.until
    ]
    for backup_id, cause in found.damaged.items():
        is_newer = not fitting or int(backup_id) > int(fitting[-1].id)
        in_time = options.until is None or int(backup_id) <= 1000 * options.until
        if backup_id == options.id or (not options.id and is_newer and in_time):
            message = f"Backup {backup_id} is damaged: {cause}. {_listed(found.backups)}"
            raise RunFailed("BackupDamaged", message)
    if not fitting:
        which = f" {options.id}" if options.id else ""
        when = f" that was finished by {timestamp(options.until)}" if options.until else ""
        message = f"The folder {where} has no backup{which}{when}. {_listed(found.backups)}"
        raise RunFailed("BackupNotFound", message.strip())
    names = options.namespaces or fitting[-1].namespaces.keys()
    filled = [backup for backup in fitting if records_in([backup], names)]
    if not options.id and filled and not records_in(found.chain_to(fitting[-1]), names):
        message = f"The newest backup, {fitting[-1].id}, is empty, and an earlier one is not."
        raise RunFailed("BackupEmpty", f"{message} {_listed(filled)}")
    return fitting[-1]


def _listed(backups: Sequence[Manifest]) -> str:
    newest = (f"{b.id} ({timestamp(b.finished)})" for b in backups[::-1][:_LISTED])
    return f"Choose one with `backupID`, such as {', '.join(newest)}." if backups else ""


def _check_request(
    chain: Sequence[Manifest], names: Sequence[str], options: RestoreOptions
) -> None:
    for backup in chain:
        _check_key(backup, options)
    if len(chain) > 1 and options.merge in ("newer", "overwrite bins"):
        raise _unfit(
            f"Backup {chain[-1].id} is incremental, and this policy would leave older versions of "
            "its records. Set both replace and no-generation, or unique."
        )
    listed = [b.namespaces[name].sets for b in chain for name in names if name in b.namespaces]
    known = {name for sets in listed for name in sets or ()}
    if None not in listed and (unknown := set(options.sets) - known):
        message = f"Backup {chain[-1].id} has no set {min(unknown)}."
        raise RunFailed("BackupNotFound", f"{message} It has: {', '.join(sorted(known)[:20])}.")


def _caveats(
    found: Catalogue, chain: Sequence[Manifest], names: Sequence[str], options: RestoreOptions
) -> Iterator[str]:
    for name in names:
        indexes = chain[-1].namespaces[name].indexes
        if indexes and _is_renamed(name, options) and "indexes" not in options.without:
            yield f"Create the {indexes} indexes of {name} yourself: absctl cannot rename them."
        if not records_in(chain, [name]) and records_in(found.backups, [name]):
            yield f"It has no records of {name}, but another backup has."


def _is_renamed(name: str, options: RestoreOptions) -> bool:
    """Whether absctl would rebuild its indexes in another namespace than its records go to."""
    return options.rename.get(name, name) != name


def _check_key(backup: Manifest, options: RestoreOptions) -> None:
    if backup.encryption and not options.key_file:
        message = f"Backup {backup.id} is encrypted. Name its key in `encryption`."
        raise RunFailed("SecretUnusable", message)
    if backup.key_digest and backup.key_digest != absctl.key_digest(options.key_file):
        raise RunFailed("SecretUnusable", f"Backup {backup.id} is encrypted with another key.")


def _check_target(
    database: Database, chain: Sequence[Manifest], names: Sequence[str], options: RestoreOptions
) -> None:
    targets = [options.rename.get(name, name) for name in names]
    for name, target in zip(names, targets, strict=True):
        if targets.count(target) > 1:
            raise _unfit(f"Two namespaces of the backup would go to {target}. Correct `rename`.")
        if target not in database.namespaces:
            raise _unfit(
                f"The cluster has no namespace {target}. Add it, or use `namespaces` or `rename`."
            )
        if "records" in options.without:
            continue
        if not options.merge and (records := _records_in(database, target, options.sets)):
            message = (
                f"Namespace {target} has {counted(records, 'record')}. Truncate it, or set `merge`."
            )
            raise RunFailed("TargetNotEmpty", message)
        if options.sets or options.bins:
            continue  # the manifest does not tell what that part of the backup is like
        contents = [backup.namespaces[name] for backup in chain if name in backup.namespaces]
        periods = database.values(target, "nsup-period")
        allowed = database.values(target, "allow-ttl-without-nsup")
        if any(each.has_ttls for each in contents) and "0" in periods and "true" not in allowed:
            raise _unfit(
                f"Namespace {target} has no nsup-period, so it would drop every record that has a "
                "TTL. Set nsup-period in the cluster's config."
            )
        needed = contents[-1].stored_bytes * database.copies(target)
        limits = database.values(target, "storage-engine.stop-writes-used-pct")
        limit = min(map(int, limits), default=0)
        room = database.total(target, "data_total_bytes") * limit // 100
        if room and needed > room and chain[0].kind == "Full":
            raise _unfit(
                f"Namespace {target} would need {needed // 2**20:,} MiB, and refuses writes at "
                f"{room // 2**20:,} MiB. Add pods or room."
            )


def _records_in(database: Database, namespace: str, sets: Sequence[str]) -> int:
    if sets:
        return sum(database.objects_in_set(namespace, name) for name in sets)
    return database.total(namespace, "master_objects")


def _unfit(message: str) -> RunFailed:
    return RunFailed("TargetUnfit", message)


def _check_evictions(before: Database, after: Database, targets: Sequence[str]) -> None:
    for name in targets:
        if evicted := after.total(name, "evicted_objects") - before.total(name, "evicted_objects"):
            message = (
                f"Namespace {name} is too small, and evicted {counted(evicted, 'record')} meanwhile"
            )
            raise RunFailed("RecordsDropped", message)


def _in_words(counts: Counts, last: Manifest) -> str:
    rest = {
        "had expired": counts.expired,
        "were there already": counts.existed + counts.fresher,
        "were not asked for": counts.skipped,
    }
    notes = "".join(f" {count:,} {what}." for what, count in rest.items() if count)
    taken = timestamp(last.finished)
    return f"Restored {counted(counts.inserted, 'record')} from the backup of {taken}.{notes}"


@dataclass
class _Restore:
    order: RestoreOrder
    program: str
    storage: Storage
    meter: Meter
    chain: Sequence[Manifest]
    names: Sequence[str]
    counts: Counts = field(default_factory=Counts)

    @property
    def targets(self) -> list[str]:
        return [self.order.options.rename.get(name, name) for name in self.names]

    async def verify(self) -> None:
        async def read(backup: Manifest, name: str, file: File) -> None:
            async for _ in self._checked(backup, name, file):
                pass

        self._begin("Checking the files")
        await all_of((read(*each) for each in self._files() if each[2].sha256), _CHECKS_AT_ONCE)

    async def write(self) -> None:
        """Write the oldest backup first, so that the newest version of a record wins.

        Where existing records stay, the first version wins, and so the newest backup goes first.
        """
        options = self.order.options
        self._begin("Restoring")
        for backup in self.chain[:: -1 if options.merge == "keep existing" else 1]:
            for name in (name for name in self.names if name in backup.namespaces):
                before, contents = self.counts, backup.namespaces[name]
                writes = (self._write(backup, name, file) for file in contents.files)
                await all_of(writes, absctl.workers_for(options))
                for what, count in self._expected(backup, name).items():
                    field = "read" if what == "records" else what
                    if (got := getattr(self.counts, field) - getattr(before, field)) != count:
                        message = f"Backup {backup.id} gave {got:,} of its {count:,} {what}"
                        raise RunFailed("BackupDamaged", f"{message} in {name}")

    def _expected(self, backup: Manifest, name: str) -> dict[str, int]:
        """Return how many of each kind of thing are to come from one namespace of a backup."""
        options, contents = self.order.options, backup.namespaces[name]
        counts = {"records": contents.records}
        if backup is self.chain[-1]:
            counts["udfs"] = contents.udfs
            counts |= {} if _is_renamed(name, options) else {"indexes": contents.indexes}
        return {what: count for what, count in counts.items() if what not in options.without}

    def _files(self) -> Iterator[tuple[Manifest, str, File]]:
        for backup in self.chain:
            for name in (name for name in self.names if name in backup.namespaces):
                yield from ((backup, name, file) for file in backup.namespaces[name].files)

    def _begin(self, step: str) -> None:
        self.meter.begin(step, sum(file.bytes for _, _, file in self._files()))

    async def _checked(self, backup: Manifest, name: str, file: File) -> AsyncIterator[bytes]:
        path, digest, size = backup.path_of(name, file), hashlib.sha256(), 0
        try:
            async for chunk in self.storage.read(path):
                digest.update(chunk)
                self.meter.note(path, size := size + len(chunk))
                yield chunk
        except FileNotFoundError:
            raise RunFailed("BackupDamaged", f"The file {path} is missing.") from None
        if size != file.bytes or file.sha256 not in ("", digest.hexdigest()):
            message = f"The file {path} is damaged: its checksum is not the manifest's."
            raise RunFailed("BackupDamaged", message)

    async def _write(self, backup: Manifest, name: str, file: File) -> None:
        command = [self.program, "restore", "--input-file=-", *self._flags(backup, name)]
        async with absctl.running(command, self.order.connection) as process:
            await process.feed(self._checked(backup, name, file))
            await process.finished()
        report = {
            key: process.report.get(_REPORTED.get(key, f"{key}-records"), 0)
            for key in Counts.__struct_fields__
        }
        self.counts = Counts(**{k: v + report[k] for k, v in structs.asdict(self.counts).items()})
        accounted = sum(report[k] for k in ("inserted", "existed", "fresher", "expired", "skipped"))
        if dropped := max(report["ignored"], report["read"] - accounted):
            raise RunFailed(
                "RecordsDropped",
                f"The cluster refused {counted(dropped, 'record')} of {name}. It does so with "
                "those that have a TTL where there is no nsup-period, and those above "
                "max-record-size",
            )

    def _flags(self, backup: Manifest, name: str) -> Iterator[str]:
        options = self.order.options
        yield f"--namespace={name},{options.rename.get(name, name)}"
        yield from _MERGE_FLAGS[options.merge]
        if _is_renamed(name, options):
            yield "--no-indexes"
        workers, is_last = absctl.workers_for(options), backup is self.chain[-1]
        yield from absctl.shared_flags(options, workers, with_metadata=is_last)
        if backup.compressed:
            yield "--compress=zstd"
        if backup.encryption:
            yield from (
                f"--encrypt={backup.encryption}",
                f"--encryption-key-file={options.key_file}",
            )
