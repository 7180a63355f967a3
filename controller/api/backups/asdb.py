"""Parses the AerospikeBackup and AerospikeRestore of asdb.aerospike.com."""

import re
from collections.abc import Iterator

from controller.api.backups.document import (
    ParsedRuns,
    Related,
    folder_in,
    namespace_of,
    read_part,
    read_spec,
)
from controller.api.backups.service import Service, check_storage, read_service, settings_of
from controller.api.manifest import backup_service as keys
from controller.api.report import Report, suggest
from controller.api.schedules import read_quartz
from controller.model import backup as model
from controller.model.cluster import Json
from controller.model.duration import parse_duration
from controller.model.orders import BackupOptions, Kind, Merge, RestoreOptions
from controller.model.schedule import Schedule

_ROUTINES = "spec.config.backup-routines"
_ROUTINE_NAME = re.compile("[A-Za-z0-9][-A-Za-z0-9_.]{0,252}")
_DATA_PATH = re.compile(r"(.+)/(?:backup|incremental)/([0-9]{1,16})/data/([^/]+)")


class _Missing(Exception):
    """Another object lacks what this one names."""


def parse_backup(document: Json, related: Related) -> ParsedRuns:
    report = Report()
    spec, config = _read_backup(document, report)
    schedules = {name: _schedules(name, r, report) for name, r in config.backup_routines.items()}
    if report.failed:
        return ParsedRuns(findings=report.findings)
    requests = {
        each.routine_name: model.Request(
            id=each.id, kind=each.type, delay=parse_duration(each.delay)
        )
        for each in spec.on_demand_backups
    }
    try:
        service, routines = _service(spec.backup_service, related), []
        for name, routine in config.backup_routines.items():
            access = config.aerospike_cluster[routine.source_cluster]
            storage = _storage(service, routine.storage)
            means, problem = service.means(access, storage, name, namespace_of(document))
            routines.append(
                model.Routine(
                    name=name,
                    source=f"{namespace_of(document)}/{routine.source_cluster}",
                    means=means,
                    options=_backup_options(routine, access, service),
                    schedules=schedules[name],
                    suspended=routine.disabled,
                    request=requests.get(name),
                    problem=problem,
                )
            )
    except _Missing as missing:
        return ParsedRuns(findings=report.findings, missing=str(missing))
    return ParsedRuns(findings=report.findings, routines=tuple(routines))


def parse_restore(document: Json, related: Related) -> ParsedRuns:
    report = Report()
    spec = read_spec(document, keys.ServiceRestoreSpec, report)
    config = read_part(spec.config, keys.RestoreConfig, "spec.config", report)
    _check_reference(spec.backup_service, document, report)
    if not report.failed:
        _check_restore(spec, config, report)
    if report.failed:
        return ParsedRuns(findings=report.findings)
    path = _DATA_PATH.fullmatch(_data_path(config, report))
    try:
        service = _service(spec.backup_service, related)
        others = list(_configs_of_backups(related))
        access = config.destination or _destination(config.destination_name, others)
        storage = config.source or _storage(
            service, config.source_name or _storage_of_routine(config.routine, others)
        )
    except _Missing as missing:
        return ParsedRuns(findings=report.findings, missing=str(missing))
    folder = path[1] if path else config.routine
    means, problem = service.means(access, storage, folder, namespace_of(document))
    policy = config.policy
    flags = ("extra_ttl", "batch_size", "max_async_batches", "disable_batch_writes")
    options = RestoreOptions(
        **settings_of(policy, access, **{flag: getattr(policy, flag) for flag in flags}),
        namespaces=(path[3],) if path else (policy.namespace.source,) if policy.namespace else (),
        sets=tuple(policy.set_list),
        bins=tuple(policy.bin_list),
        records_per_second=policy.tps,
        id=path[2] if path else "",
        until=None if path else config.time / 1000,
        alone=bool(path),
        rename={policy.namespace.source: policy.namespace.destination} if policy.namespace else {},
        merge=_merge(policy),
    )
    restore = model.Restore(means=means, options=options, problem=problem)
    return ParsedRuns(findings=report.findings, restore=restore)


def _read_backup(
    document: Json, report: Report
) -> tuple[keys.ServiceBackupSpec, keys.BackupConfig]:
    spec = read_spec(document, keys.ServiceBackupSpec, report)
    config = read_part(spec.config, keys.BackupConfig, "spec.config", report)
    _check_reference(spec.backup_service, document, report)
    if report.failed:
        return spec, config
    if len(config.aerospike_cluster) != 1:
        report.error("spec.config.aerospike-cluster", "needs exactly one cluster")
    if not 1 <= len(config.backup_routines) <= keys.MAX_ROUTINES:
        report.error(_ROUTINES, f"needs from 1 to {keys.MAX_ROUTINES} routines")
    for name, routine in config.backup_routines.items():
        path = f"{_ROUTINES}[{name!r:.320}]"
        if not _ROUTINE_NAME.fullmatch(name):
            report.error(path, "names a folder; use letters, digits, '-', '_' and '.'")
        if routine.source_cluster not in config.aerospike_cluster:
            fix = suggest(routine.source_cluster, config.aerospike_cluster)
            report.error(f"{path}.source-cluster", f"is not in aerospike-cluster; {fix}")
    for each in spec.on_demand_backups:
        if each.routine_name not in config.backup_routines:
            fix = suggest(each.routine_name, config.backup_routines)
            report.error("spec.onDemandBackups[0].routineName", f"is no routine here; {fix}")
    return spec, config


def _check_reference(reference: keys.ServiceReference, document: Json, report: Report) -> None:
    if reference.namespace not in ("", own := namespace_of(document)):
        report.error(
            "spec.backupService.namespace",
            f"must be this object's own, {own!r}, as its Jobs mount the service's Secrets; copy "
            "the service here",
        )


def _schedules(name: str, routine: keys.BackupRoutine, report: Report) -> dict[Kind, Schedule]:
    stated: dict[Kind, tuple[str, str]] = {
        "Full": ("interval-cron", routine.interval_cron),
        "Incremental": ("incr-interval-cron", routine.incr_interval_cron),
    }
    found = {
        kind: read_quartz(text, f"{_ROUTINES}[{name!r:.320}].{key}", report)
        for kind, (key, text) in stated.items()
        if text
    }
    return {kind: schedule for kind, schedule in found.items() if schedule}


def _service(reference: keys.ServiceReference, related: Related) -> Service:
    if (document := related(model.SERVICE).get(reference.name)) is None:
        raise _Missing(f"There is no {model.SERVICE} {reference.name}.")
    service = read_service(document, report := Report())
    if report.failed:
        raise _Missing(f"The {model.SERVICE} {reference.name} is invalid: {report.findings[0]}.")
    return service


def _storage(service: Service, name: str) -> keys.StorageKeys:
    if name not in service.config.storage:
        fix = suggest(name, service.config.storage, "add it")
        raise _Missing(f"The {model.SERVICE} has no storage {name!r}; {fix}")
    return service.config.storage[name]


def _backup_options(
    routine: keys.BackupRoutine, access: keys.ClusterAccess, service: Service
) -> BackupOptions:
    policies = {"": keys.BackupPolicy(), **service.config.backup_policies}
    if (policy := policies.get(routine.backup_policy)) is None:
        fix = suggest(routine.backup_policy, service.config.backup_policies, "add it")
        raise _Missing(f"The {model.SERVICE} has no policy {routine.backup_policy!r}; {fix}")
    return BackupOptions(
        **settings_of(policy, access, compact=policy.compact),
        namespaces=tuple(dict.fromkeys(routine.namespaces)),
        sets=tuple(routine.set_list),
        bins=tuple(routine.bin_list),
        records_per_second=policy.records_per_second,
        compression=policy.compression.level if policy.compression.mode == "ZSTD" else None,
        encryption=policy.encryption.mode.removeprefix("NONE"),
        sealed=policy.sealed,
        keep=policy.retention.full,
        keep_incrementals=policy.retention.incremental,
    )


def _check_restore(
    spec: keys.ServiceRestoreSpec, config: keys.RestoreConfig, report: Report
) -> None:
    by_time = spec.type == "Timestamp"
    if bool(config.destination) == bool(config.destination_name):
        report.error("spec.config", "needs exactly one of destination and destination-name")
    if bool(config.source) + bool(config.source_name) not in ((0, 1) if by_time else (1,)):
        report.error("spec.config", "needs exactly one of source and source-name")
    if config.source:
        check_storage(config.source, "spec.config.source", report)
    for key, value, is_needed in (
        ("routine", config.routine, by_time),
        ("time", config.time, by_time),
        ("backup-data-path", config.backup_data_path, not by_time),
    ):
        if bool(value) != is_needed:
            fault = "is required" if is_needed else "has no place"
            report.error(f"spec.config.{key}", f"{fault} in a restore of the type {spec.type}")
    folder_in(config.routine, path="spec.config.routine", report=report)
    if config.backup_data_path and not _DATA_PATH.fullmatch(_data_path(config, report)):
        report.error(
            "spec.config.backup-data-path",
            "must be <routine>/backup/<id>/data/<namespace>, or the same with `incremental`",
        )
    if config.policy.unique and (config.policy.replace or config.policy.no_generation):
        report.error("spec.config.policy.unique", "excludes replace and no-generation; keep one")


def _data_path(config: keys.RestoreConfig, report: Report) -> str:
    return folder_in(config.backup_data_path, path="spec.config.backup-data-path", report=report)


def _configs_of_backups(related: Related) -> Iterator[keys.BackupConfig]:
    for document in related(model.BACKUP).values():
        _, config = _read_backup(document, report := Report())
        if not report.failed:
            yield config


def _destination(name: str, backups: list[keys.BackupConfig]) -> keys.ClusterAccess:
    for config in backups:
        if name in config.aerospike_cluster:
            return config.aerospike_cluster[name]
    raise _Missing(f"No {model.BACKUP} here has the cluster {name!r}. State `destination`.")


def _storage_of_routine(name: str, backups: list[keys.BackupConfig]) -> str:
    for config in backups:
        if name in config.backup_routines:
            return config.backup_routines[name].storage
    raise _Missing(f"No {model.BACKUP} here has the routine {name!r}. State `source`.")


def _merge(policy: keys.RestorePolicy) -> Merge:
    if policy.unique:
        return "keep existing"
    if policy.no_generation:
        return "overwrite" if policy.replace else "overwrite bins"
    return "newer" if policy.replace else ""
