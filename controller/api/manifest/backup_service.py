"""The three backup kinds of asdb.aerospike.com, and the Backup Service config inside them."""
# ruff: noqa: RUF012 (msgspec gives each instance its own copy of an empty default)

from typing import Annotated, Any, Literal

from msgspec import Struct

from controller.api.manifest import kubernetes as k8s
from controller.api.manifest.backup import (
    Bucket,
    DatabaseName,
    DatabaseNames,
    Folder,
    NeededName,
    Url,
    Word,
)
from controller.api.manifest.fields import (
    Count,
    Cron,
    DnsLabel,
    Duration,
    FreeMap,
    Image,
    Limits,
    Metadata,
    Name,
    Needed,
    ObjectName,
    Port,
    Section,
    refused,
    warns,
    works,
)
from controller.api.manifest.pods import ContainerSettings, Scheduling

MAX_ROUTINES = 32

_Agent = Annotated[Any, refused("No Secret Agent is used; mount a Secret, and name its file.")]
_Part = Annotated[Any, refused("A backup is of all partitions; remove it.")]
_Fixed = Annotated[Any, refused("The Jobs that run absctl have no such setting; remove it.")]
_NO_SERVICE = "Has no effect: Jobs run absctl, and no service is deployed."
_Path = Annotated[str, Limits(most=512, pattern="^(/[^\\x00]*)?$", expected="an absolute path")]
_Host = Annotated[
    str, Limits(most=253, pattern="^[-A-Za-z0-9_.:]*$", expected="a host's name or address")
]
_Text = Annotated[str, Limits(most=8192)]


class _Keys(Struct, frozen=True, rename="kebab"):
    """Every key has a default, as in a `Section`."""


class SeedNode(_Keys, frozen=True):
    host_name: Needed[Annotated[_Host, Limits(least=1)]] = ""
    port: Needed[Port] = 3000
    tls_name: _Host = ""


class Credentials(_Keys, frozen=True):
    user: _Text = ""
    password: Annotated[
        _Text, warns("Can be read in this object and in its Jobs; use password-path.")
    ] = ""
    password_path: _Path = ""
    auth_mode: Literal["", "INTERNAL", "PKI"] = ""
    secret_agent: _Agent = None
    secret_agent_name: _Agent = None


class TlsFiles(_Keys, frozen=True):
    ca_file: _Path = ""
    ca_path: _Path = ""
    cert_file: _Path = ""
    key_file: _Path = ""
    name: _Host = ""
    key_file_password: _Fixed = None
    protocols: _Fixed = None
    cipher_suite: _Fixed = None


class ClusterAccess(_Keys, frozen=True):
    seed_nodes: Needed[Annotated[list[SeedNode], Limits(least=1, most=256)]] = []
    credentials: Credentials = Credentials()
    tls: TlsFiles | None = None
    label: _Text = ""  # for the reader
    conn_timeout: Count = 0
    use_services_alternate: bool = False
    max_parallel_scans: Count = 0
    prefer_racks: _Fixed = None


class BackupRoutine(_Keys, frozen=True):
    source_cluster: Needed[Name] = ""
    storage: Needed[Name] = ""
    backup_policy: _Text = ""
    interval_cron: Needed[Annotated[Cron, Limits(least=1)]] = ""
    incr_interval_cron: Cron = ""
    namespaces: DatabaseNames = []
    set_list: DatabaseNames = []
    bin_list: DatabaseNames = []
    disabled: bool = False
    node_list: _Part = None
    rack_list: _Part = None
    partition_list: _Part = None
    secret_agent: _Agent = None


class Compression(_Keys, frozen=True):
    mode: Literal["NONE", "ZSTD"] = "NONE"
    level: Annotated[int, Limits(least=-1, most=22)] = 3


class Encrypting(_Keys, frozen=True):
    mode: Literal["NONE", "AES128", "AES256"] = "NONE"
    key_file: _Path = ""
    key_env: Annotated[Any, refused("The pod has no such variable; use key-file.")] = None
    key_secret: _Agent = None


class Retention(_Keys, frozen=True):
    full: Annotated[Count, Limits(least=1)] = 0
    incremental: Count | None = None


class Policy(_Keys, frozen=True):
    parallel: Annotated[int, Limits(least=1, most=1024)] = 1
    bandwidth: Count = 0
    compression: Compression = Compression()
    encryption: Encrypting = Encrypting()
    no_records: bool = False
    no_indexes: bool = False
    no_udfs: bool = False
    socket_timeout: Count = 0
    total_timeout: Count = 0
    retry_policy: _Fixed = None


class BackupPolicy(Policy, frozen=True):
    no_records: Annotated[bool, refused("absctl streams no file without records; remove it.")] = (
        False
    )
    records_per_second: Count = 0
    compact: bool = False
    sealed: bool = False
    retention: Retention = Retention()
    parallel_write: _Fixed = None
    file_limit: _Fixed = None
    concurrent_incremental: _Fixed = None
    max_concurrent_nodes: _Fixed = None
    use_scan_compression: _Fixed = None
    with_cluster_configuration: _Fixed = None


class Renaming(_Keys, frozen=True):
    source: Needed[DatabaseName] = ""
    destination: Needed[DatabaseName] = ""


class RestorePolicy(Policy, frozen=True):
    namespace: Renaming | None = None
    unique: bool = False
    replace: bool = False
    no_generation: bool = False
    extra_ttl: Count = 0
    tps: Count = 0
    batch_size: Count = 0
    max_async_batches: Count = 0
    disable_batch_writes: bool = False
    set_list: DatabaseNames = []
    bin_list: DatabaseNames = []


class _AnyStorage(_Keys, frozen=True):
    path: Folder = ""
    min_part_size: _Fixed = None
    storage_class: _Fixed = None
    secret_agent: _Agent = None
    secret_agent_name: _Agent = None


_Stated = Annotated[_Text, warns("Can be read in this object and in its Jobs; use an identity.")]


class LocalStorage(_AnyStorage, frozen=True):
    claim: ObjectName = ""  # ours: Backup Service writes into its own pod


class S3Keys(_AnyStorage, frozen=True):
    bucket: Needed[Bucket] = ""
    s3_region: Word = ""
    s3_profile: Word = ""
    s3_endpoint_override: Url = ""
    access_key_id: _Text = ""
    secret_access_key: _Stated = ""
    s3_log_level: _Fixed = None
    max_async_connections: _Fixed = None


class GcpKeys(_AnyStorage, frozen=True):
    bucket_name: Needed[Bucket] = ""
    key_file_path: _Path = ""
    key: _Stated = ""
    endpoint: Url = ""


class AzureKeys(_AnyStorage, frozen=True):
    endpoint: Needed[Annotated[Url, Limits(least=1)]] = ""
    container_name: Needed[Bucket] = ""
    account_name: Word = ""
    account_key: _Stated = ""
    tenant_id: Word = ""
    client_id: Word = ""
    client_secret: _Stated = ""


class StorageKeys(_Keys, frozen=True):
    local_storage: LocalStorage | None = None
    s3_storage: S3Keys | None = None
    gcp_storage: GcpKeys | None = None
    azure_storage: AzureKeys | None = None


class ServiceConfig(_Keys, frozen=True):
    service: Annotated[Any, warns(_NO_SERVICE)] = None
    backup_policies: dict[str, BackupPolicy] = {}
    storage: dict[str, StorageKeys] = {}
    secret_agents: _Agent = None


class BackupConfig(_Keys, frozen=True):
    aerospike_cluster: Needed[dict[str, ClusterAccess]] = {}
    backup_routines: Needed[dict[str, BackupRoutine]] = {}


class RestoreConfig(_Keys, frozen=True):
    destination: ClusterAccess | None = None
    destination_name: _Text = ""
    policy: RestorePolicy = RestorePolicy()
    source: StorageKeys | None = None
    source_name: _Text = ""
    backup_data_path: Folder = ""
    routine: Word = ""
    time: Annotated[int, Limits(least=0, most=10**14)] = 0
    disable_reordering: bool = False  # they are never reordered in a way that shows
    secret_agent: _Agent = None
    secret_agent_name: _Agent = None


class ServiceSecret(Section, frozen=True):
    secret_name: Annotated[NeededName, works("A Secret of this namespace.")] = ""
    volume_mount: Annotated[Needed[k8s.VolumeMount], works("Where the Jobs have it.")] = {}


class ServicePodSpec(Scheduling, frozen=True):
    service_container: Annotated[ContainerSettings, works("The Jobs' container.")] = (
        ContainerSettings()
    )
    metadata: Annotated[Metadata, works("Added to the pods.")] = Metadata()
    service_account_name: Annotated[
        ObjectName, works("The pods' account. Default: aerospike-backup-service.")
    ] = "aerospike-backup-service"
    image_pull_secrets: Annotated[list[k8s.PullSecret], works("Secrets for pulling images.")] = []


class ServiceSpec(Section, frozen=True):
    image: Annotated[Image, warns(_NO_SERVICE)] = ""
    absctl_image: Annotated[Image, works("Has absctl and sh.")] = ""
    config: Annotated[Needed[FreeMap], works("`backup-policies` and `storage`.")] = {}
    secrets: Annotated[list[ServiceSecret], works("Secrets that the config names files of.")] = []
    service: Annotated[FreeMap, warns(_NO_SERVICE)] = {}
    resources: Annotated[k8s.ResourceRequirements | None, works("Requests and limits.")] = None
    pod_spec: Annotated[ServicePodSpec, works("The Jobs' pods.")] = ServicePodSpec()


class ServiceReference(Section, frozen=True):
    name: Annotated[NeededName, works("An AerospikeBackupService.")] = ""
    namespace: Annotated[Needed[DnsLabel], works("This object's own namespace.")] = ""


class OnDemandBackup(Section, frozen=True):
    id: Annotated[Needed[Name], works("Each id runs once.")] = ""
    routine_name: Annotated[Needed[Name], works("One of this object's routines.")] = ""
    type: Annotated[Literal["Full", "Incremental"], works("Default: Full.")] = "Full"
    delay: Annotated[Duration, works("How long to wait first.")] = "0"


class ServiceBackupSpec(Section, frozen=True):
    backup_service: Annotated[Needed[ServiceReference], works("Has the storage and policies.")] = (
        ServiceReference()
    )
    config: Annotated[Needed[FreeMap], works("`aerospike-cluster` and `backup-routines`.")] = {}
    on_demand_backups: Annotated[list[OnDemandBackup], Limits(most=1), works("A run, now.")] = []


class ServiceRestoreSpec(Section, frozen=True):
    backup_service: Annotated[Needed[ServiceReference], works("Has the Secrets.")] = (
        ServiceReference()
    )
    type: Annotated[
        Needed[Literal["Full", "Incremental", "Timestamp"]], works("How the backup is chosen.")
    ] = "Full"
    config: Annotated[Needed[FreeMap], works("The destination, the policy and the backup.")] = {}
    polling_period: Annotated[Duration, warns("Has no effect: status follows the Job.")] = ""
