"""What the operator and a backup's or restore's Job tell each other. None of it is a credential.

The order travels in a variable of the Job's container, and the result in its termination message.
"""

from collections.abc import Mapping
from typing import Literal

from controller.model.cluster import Value

ORDER_VARIABLE = "ACKO_ORDER"
PASSWORD_VARIABLE = "ACKO_PASSWORD"  # where a manifest itself states the password
ABSCTL = "/acko/bin/absctl"
PROGRESS_PORT = 9146

Kind = Literal["Full", "Incremental"]
Merge = Literal["", "overwrite", "overwrite bins", "newer", "keep existing"]


class Seed(Value, frozen=True, kw_only=True):
    host: str
    port: int
    tls_name: str = ""


class Tls(Value, frozen=True, kw_only=True):
    """Paths in the Job's pod."""

    authorities: str = ""  # a file or a directory; empty for the system's
    certificate: str = ""
    key: str = ""


class Connection(Value, frozen=True, kw_only=True):
    seeds: tuple[Seed, ...]
    size: int = 0  # the nodes of the whole cluster, if that is known
    alternate: bool = False
    tls: Tls | None = None
    user: str = ""
    password_file: str = ""
    by_certificate: bool = False


class Location(Value, frozen=True, kw_only=True):
    """Where the backups of one routine are."""

    kind: Literal["directory", "s3", "gcs", "azure"]
    bucket: str = ""  # or a container, or the directory in the pod
    folder: str = ""
    options: Mapping[str, str] = {}  # as obstore names them
    secret: str = ""  # the directory where the Secret with the credentials is mounted
    profile: tuple[str, str] | None = None  # an AWS credentials file, and a profile in it


class Settings(Value, frozen=True, kw_only=True):
    """What backups and restores have in common. An empty list means all, and 0 no limit."""

    namespaces: tuple[str, ...] = ()
    sets: tuple[str, ...] = ()
    bins: tuple[str, ...] = ()
    without: tuple[Literal["records", "indexes", "udfs"], ...] = ()
    key_file: str = ""
    parallel: int = 1
    records_per_second: int = 0
    bandwidth: int = 0  # in MiB/s
    flags: tuple[str, ...] = ()  # for absctl, as they are


class BackupOptions(Settings, frozen=True, kw_only=True):
    compression: int | None = None  # zstd's level
    encryption: str = ""  # as absctl spells it
    sealed: bool = False  # leave out what is changed after the start
    keep: int = 0  # full backups; 0 keeps all
    keep_incrementals: int | None = None  # of so many full backups


class RestoreOptions(Settings, frozen=True, kw_only=True):
    id: str = ""
    until: float | None = None
    alone: bool = False  # an incremental without the backups before it
    rename: Mapping[str, str] = {}
    # What becomes of records that the target has. With none, it must have no records.
    merge: Merge = ""


class BackupOrder(Value, frozen=True, kw_only=True, tag="backup"):
    id: str  # its start, in milliseconds since 1970
    kind: Kind
    source: str  # names the cluster, so that the backups of two are never mixed
    connection: Connection
    location: Location
    options: BackupOptions


class RestoreOrder(Value, frozen=True, kw_only=True, tag="restore"):
    connection: Connection
    location: Location
    options: RestoreOptions


class Summary(Value, frozen=True, kw_only=True):
    """One backup."""

    id: str
    kind: Kind
    finished: int
    records: int
    bytes: int


class Counts(Value, frozen=True, kw_only=True):
    """What became of the records of a restore."""

    read: int = 0
    inserted: int = 0
    existed: int = 0
    fresher: int = 0
    expired: int = 0
    skipped: int = 0
    ignored: int = 0
    indexes: int = 0
    udfs: int = 0


class Progress(Value, frozen=True, kw_only=True):
    step: str = ""
    percent: int = 0


class Result(Value, frozen=True, kw_only=True):
    failure: str = ""  # a reason code; empty on success
    message: str
    backup: Summary | None = None  # the one that was made or restored
    kept: tuple[Summary, ...] = ()  # the newest, newest first
    kept_count: int = 0
    counts: Counts | None = None
