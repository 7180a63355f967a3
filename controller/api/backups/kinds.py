"""The five backup kinds: their types, and the parser of each."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from controller.api.backups import acko, asdb
from controller.api.backups.document import ParsedRuns, Related
from controller.api.backups.service import parse_service
from controller.api.manifest import backup, backup_service, backup_status
from controller.model.backup import BACKUP, RESTORE, SERVICE
from controller.model.cluster import Json
from controller.model.dialect import ACKO, ASDB


class BackupKind(NamedTuple):
    group: str
    version: str
    kind: str
    spec: Any
    status: Any
    parse: Callable[[Json, Related], ParsedRuns]  # it never raises

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}"

    @property
    def plural(self) -> str:
        return f"{self.kind.lower()}s"


_STATUS = {
    BACKUP: backup_status.BackupStatus,
    RESTORE: backup_status.RestoreStatus,
    SERVICE: backup_status.ServiceStatus,
}
BACKUP_KINDS: Mapping[tuple[str, str], BackupKind] = {
    (group, kind): BackupKind(group, version, kind, spec, _STATUS[kind], parse)
    for group, version, kind, spec, parse in (
        (ACKO.group, ACKO.version, BACKUP, backup.BackupSpec, acko.parse_backup),
        (ACKO.group, ACKO.version, RESTORE, backup.RestoreSpec, acko.parse_restore),
        (ASDB.group, "v1beta1", BACKUP, backup_service.ServiceBackupSpec, asdb.parse_backup),
        (ASDB.group, "v1beta1", RESTORE, backup_service.ServiceRestoreSpec, asdb.parse_restore),
        (ASDB.group, "v1beta1", SERVICE, backup_service.ServiceSpec, parse_service),
    )
}
