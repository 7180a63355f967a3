"""Backups and restores, as both API groups parse into them."""

from collections.abc import Mapping

from controller.model.cluster import Json, Metadata, Value
from controller.model.orders import BackupOptions, Connection, Kind, Location, RestoreOptions
from controller.model.schedule import Schedule

BACKUP, RESTORE, SERVICE = "AerospikeBackup", "AerospikeRestore", "AerospikeBackupService"

DEFAULT_IMAGE = "aerospike/absctl:1.3.0"
# Where a Job's pod has these.
CLAIM_DIRECTORY = "/acko/backups"
STORAGE_SECRET_DIRECTORY = "/acko/storage"
KEY_DIRECTORY = "/acko/encryption"


class Database(Value, frozen=True, kw_only=True):
    """The cluster that is read or written."""

    namespace: str
    name: str
    user: str = ""
    password_secret: str = ""
    tls_secret: str = ""
    # If the manifest states it, the name is only what its seed suggests, and may be no cluster's.
    connection: Connection | None = None

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class SecretMount(Value, frozen=True, kw_only=True):
    secret: str
    path: str
    sub_path: str = ""


class JobPod(Value, frozen=True, kw_only=True):
    image: str = DEFAULT_IMAGE
    scheduling: Mapping[str, object] = {}  # fields of a pod's spec, passed on as they are
    security_context: Json | None = None
    container_security_context: Json | None = None
    resources: Json | None = None
    env: tuple[Json, ...] = ()
    metadata: Metadata = Metadata()


class Means(Value, frozen=True, kw_only=True):
    """What a run needs apart from its options."""

    database: Database
    location: Location
    claim: str = ""
    mounts: tuple[SecretMount, ...] = ()
    stated_secrets: Mapping[str, str] = {}  # credentials in the manifest itself, by variable
    pod: JobPod = JobPod()
    timeout: float = 24 * 3600
    delays_restarts_for: float = 3600


class Request(Value, frozen=True, kw_only=True):
    """A run that the user asks for. Each id runs once."""

    id: str
    kind: Kind = "Full"
    delay: float = 0


class Routine(Value, frozen=True, kw_only=True):
    """One series of backups. With no schedule for full ones, it runs once."""

    name: str
    source: str
    means: Means
    options: BackupOptions
    schedules: Mapping[Kind, Schedule] = {}
    suspended: bool = False
    request: Request | None = None
    problem: str = ""  # why it cannot run, though its manifest is valid


class Restore(Value, frozen=True, kw_only=True):
    means: Means
    options: RestoreOptions
    problem: str = ""
