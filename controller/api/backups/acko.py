"""Parses the AerospikeBackup and AerospikeRestore of acko.io."""

from typing import Any

from msgspec import structs

from controller.api.backups.document import (
    ParsedRuns,
    Related,
    folder_in,
    name_of,
    namespace_of,
    read_spec,
    scheduling_of,
)
from controller.api.manifest.backup import (
    BackupSpec,
    BackupStorage,
    JobPodSpec,
    RestoreSpec,
    RunSpec,
)
from controller.api.report import Report
from controller.api.resolve.images import check_reference
from controller.api.resolve.pods import check_resources
from controller.api.schedules import read_cron, read_time, read_zone
from controller.api.size import dig
from controller.model import backup as model
from controller.model.annotations import RUN_NOW
from controller.model.cluster import Json, Metadata
from controller.model.duration import parse_duration
from controller.model.orders import BackupOptions, Kind, Location, RestoreOptions
from controller.model.schedule import Schedule

_ZSTD_LEVEL = 3
_LENT = ("storage", "encryption", "image", "pod_spec")


def parse_backup(document: Json, _: Related) -> ParsedRuns:
    report = Report()
    spec = read_spec(document, BackupSpec, report)
    means = _means(spec, spec.storage, name_of(document), namespace_of(document), report)
    request = dig(document, "metadata", "annotations", RUN_NOW)
    routine = model.Routine(
        name=name_of(document),
        source=str(means.database),
        means=means,
        options=BackupOptions(
            **_settings(spec),
            compression=_ZSTD_LEVEL if spec.compression == "zstd" else None,
            encryption="AES256" if spec.encryption else "",
            keep=spec.keep,
        ),
        schedules=_schedules(spec, report),
        suspended=spec.suspend,
        request=_request(request) if request and isinstance(request, str) else None,
    )
    return ParsedRuns(findings=report.findings, routines=() if report.failed else (routine,))


def parse_restore(document: Json, related: Related) -> ParsedRuns:
    report = Report()
    spec = read_spec(document, RestoreSpec, report)
    if lender := related(model.BACKUP).get(spec.backup):
        lent = read_spec(lender, BackupSpec, of_lender := Report())
        if of_lender.failed and not report.failed:
            missing = f"The AerospikeBackup {spec.backup} is invalid: {of_lender.findings[0]}."
            return ParsedRuns(findings=report.findings, missing=missing)
        spec = structs.replace(spec, **{f: getattr(spec, f) or getattr(lent, f) for f in _LENT})
    if spec.time and spec.backup_id:
        report.error("spec.time", "chooses the backup, and so does backupID; keep one")
    options = RestoreOptions(
        **_settings(spec),
        id=spec.backup_id,
        until=read_time(spec.time, "spec.time", report) if spec.time else None,
        rename=spec.rename,
        merge="keep existing"
        if spec.merge == "KeepExisting"
        else "overwrite"
        if spec.merge
        else "",
    )
    storage = spec.storage or BackupStorage(claim="unknown")  # so that the rest is checked
    means = _means(spec, storage, spec.backup, namespace_of(document), report)
    if report.failed:
        return ParsedRuns(findings=report.findings)
    if spec.storage is None:
        missing = (
            f"There is no AerospikeBackup {spec.backup}. Correct the name, or state `storage`."
        )
        return ParsedRuns(findings=report.findings, missing=missing)
    return ParsedRuns(findings=report.findings, restore=model.Restore(means=means, options=options))


def _request(value: str) -> model.Request:
    kind: Kind = "Incremental" if value.startswith("incremental") else "Full"
    return model.Request(id=value[:253], kind=kind)


def _schedules(spec: BackupSpec, report: Report) -> dict[Kind, Schedule]:
    zone = read_zone(spec.time_zone, "spec.timeZone", report)
    stated: dict[Kind, tuple[str, str]] = {
        "Full": ("spec.schedule", spec.schedule),
        "Incremental": ("spec.incrementalSchedule", spec.incremental_schedule),
    }
    if not spec.schedule and report.intact("spec.schedule"):
        if spec.incremental_schedule:
            report.error("spec.incrementalSchedule", "needs full backups too; add `schedule`")
        elif spec.time_zone:
            report.warn("spec.timeZone", "has no effect without `schedule`")
    found = {k: read_cron(text, zone, path, report) for k, (path, text) in stated.items() if text}
    return {kind: schedule for kind, schedule in found.items() if schedule}


def _settings(spec: RunSpec) -> dict[str, Any]:
    return {
        "namespaces": tuple(dict.fromkeys(spec.namespaces)),
        "sets": tuple(dict.fromkeys(spec.sets)),
        "key_file": f"{model.KEY_DIRECTORY}/{spec.encryption.key}" if spec.encryption else "",
        "parallel": spec.parallel,
        "records_per_second": spec.records_per_second,
        "bandwidth": spec.bandwidth,
    }


def _means(
    spec: RunSpec, storage: BackupStorage, name: str, namespace: str, report: Report
) -> model.Means:
    location, secret = _location(storage, name, report)
    secrets = {
        model.STORAGE_SECRET_DIRECTORY: secret,
        model.KEY_DIRECTORY: spec.encryption.secret_name if spec.encryption else "",
    }
    if not (timeout := parse_duration(spec.timeout)) >= 1:
        report.error("spec.timeout", "must be at least 1s")
    cluster_namespace, _, cluster = spec.cluster.rpartition("/")
    return model.Means(
        database=model.Database(
            namespace=cluster_namespace or namespace,
            name=cluster,
            user=spec.login.user if spec.login else "",
            password_secret=spec.login.secret_name if spec.login else "",
            tls_secret=spec.tls_secret_name,
        ),
        location=location,
        claim=storage.claim,
        mounts=tuple(model.SecretMount(secret=s, path=path) for path, s in secrets.items() if s),
        pod=_pod(spec.image, spec.pod_spec or JobPodSpec(), report),
        timeout=timeout,
        delays_restarts_for=parse_duration(spec.delay_restarts_for),
    )


def _location(storage: BackupStorage, name: str, report: Report) -> tuple[Location, str]:
    """Return where the backups are, and the name of the Secret that opens it, if any."""
    stated = [kind for kind in ("claim", "s3", "gcs", "azure") if getattr(storage, kind)]
    if len(stated) != 1 and report.intact("spec.storage"):
        found = f", and has {' and '.join(stated)}" if stated else ""
        report.error("spec.storage", f"needs exactly one of claim, s3, gcs and azure{found}")
    if s3 := storage.s3:
        options = {"region": s3.region, "endpoint": s3.endpoint.rstrip("/")}
        location, secret = Location(kind="s3", bucket=s3.bucket), s3.secret_name
    elif gcs := storage.gcs:
        location, secret, options = Location(kind="gcs", bucket=gcs.bucket), gcs.secret_name, {}
    elif azure := storage.azure:
        options = {"account_name": azure.account, "endpoint": azure.endpoint.rstrip("/")}
        location, secret = Location(kind="azure", bucket=azure.container), azure.secret_name
    else:
        location, secret, options = Location(kind="directory", bucket=model.CLAIM_DIRECTORY), "", {}
    return structs.replace(
        location,
        folder=folder_in(storage.path, name, path="spec.storage.path", report=report),
        options={key: value for key, value in options.items() if value},
        secret=model.STORAGE_SECRET_DIRECTORY if secret else "",
    ), secret


def _pod(image: str, spec: JobPodSpec, report: Report) -> model.JobPod:
    if image:
        check_reference(image, "spec.image", report)
    check_resources(spec.resources, "spec.podSpec.resources", report)
    return model.JobPod(
        image=image or model.DEFAULT_IMAGE,
        scheduling=scheduling_of(
            spec,
            serviceAccountName=spec.service_account_name,
            priorityClassName=spec.priority_class_name,
            imagePullSecrets=spec.image_pull_secrets,
        ),
        security_context=spec.security_context,
        container_security_context=spec.container_security_context,
        resources=spec.resources,
        env=tuple(spec.env),
        metadata=Metadata(labels=spec.metadata.labels, annotations=spec.metadata.annotations),
    )
