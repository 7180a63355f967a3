"""AerospikeBackup and AerospikeRestore in acko.io."""
# ruff: noqa: RUF012 (msgspec gives each instance its own copy of an empty default)

from typing import Annotated, Literal

from controller.api.manifest import kubernetes as k8s
from controller.api.manifest.fields import (
    REQUIRED,
    Count,
    Cron,
    Duration,
    Image,
    Limits,
    Metadata,
    Name,
    ObjectName,
    Section,
    Zone,
    works,
)
from controller.api.manifest.pods import Scheduling
from controller.model.backup import DEFAULT_IMAGE

MAX_PARALLEL = 64

# A namespace's, set's or bin's. absctl takes them in lists that commas separate.
DatabaseName = Annotated[
    str,
    Limits(
        least=1,
        most=63,
        pattern=r"^[^,;:\x00-\x1f\x7f]*$",
        expected="one name, with no comma, colon or semicolon",
    ),
]
DatabaseNames = Annotated[list[DatabaseName], Limits(most=1024)]
Bucket = Annotated[
    str,
    Limits(
        least=1,
        most=222,
        pattern="^[A-Za-z0-9][-A-Za-z0-9_.]*$",
        expected="its name alone, with no scheme; a folder goes in `path`",
    ),
]
Url = Annotated[
    str,
    Limits(
        most=512,
        pattern=r"^(https?://[^\s@?#/]+(/[^\s@?#]*)?)?$",
        expected="a URL such as https://s3.example.com, with no credential in it",
    ),
]
Word = Annotated[
    str, Limits(most=64, pattern="^[-A-Za-z0-9_.]*$", expected="letters, digits, '-', '_' and '.'")
]
Folder = Annotated[
    str,
    Limits(
        most=512,
        pattern="^[-A-Za-z0-9_./=+ ]*$",
        expected="a path of letters, digits, spaces and - _ . = + /",
    ),
]
Parallel = Annotated[int, Limits(least=1, most=MAX_PARALLEL)]
NeededName = Annotated[ObjectName, Limits(least=1), REQUIRED]
ClusterReference = Annotated[
    str,
    Limits(
        most=127,
        pattern="^([a-z0-9][-a-z0-9]*/)?[a-z0-9][-a-z0-9]*$",
        expected="an AerospikeCluster's name, or namespace/name",
    ),
    REQUIRED,
]

_OWN_IDENTITY = "Without it, the pod's own identity is used."


class S3Storage(Section, frozen=True):
    bucket: Annotated[Bucket, REQUIRED, works("It must exist.")] = ""
    region: Annotated[Word, works("Default: the pod's AWS_REGION, or us-east-1.")] = ""
    endpoint: Annotated[Url, works("For a server other than Amazon's.")] = ""
    secret_name: Annotated[
        ObjectName, works(f"Has AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. {_OWN_IDENTITY}")
    ] = ""


class GcsStorage(Section, frozen=True):
    bucket: Annotated[Bucket, REQUIRED, works("It must exist.")] = ""
    secret_name: Annotated[
        ObjectName, works(f"Has a service account's key as key.json. {_OWN_IDENTITY}")
    ] = ""


class AzureStorage(Section, frozen=True):
    account: Annotated[Word, Limits(least=1), REQUIRED, works("The storage account.")] = ""
    container: Annotated[Bucket, REQUIRED, works("It must exist.")] = ""
    endpoint: Annotated[Url, works("Default: the account's, in the public cloud.")] = ""
    secret_name: Annotated[
        ObjectName,
        works(
            "Has AZURE_STORAGE_ACCOUNT_KEY; AZURE_STORAGE_SAS_TOKEN; or AZURE_TENANT_ID, "
            f"AZURE_CLIENT_ID and AZURE_CLIENT_SECRET. {_OWN_IDENTITY}"
        ),
    ] = ""


class BackupStorage(Section, frozen=True):
    claim: Annotated[ObjectName, works("A PersistentVolumeClaim of this namespace.")] = ""
    s3: Annotated[S3Storage | None, works("An S3 bucket.")] = None
    gcs: Annotated[GcsStorage | None, works("A Google Cloud Storage bucket.")] = None
    azure: Annotated[AzureStorage | None, works("An Azure Blob container.")] = None
    path: Annotated[
        Folder, works("The backups go in <path>/<the AerospikeBackup's name>. Default: the top.")
    ] = ""


class Encryption(Section, frozen=True):
    secret_name: Annotated[NeededName, works("Has an RSA private key in PEM.")] = ""
    key: Annotated[Word, Limits(least=1), works("Its key there. Default: key.pem.")] = "key.pem"


class Login(Section, frozen=True):
    user: Annotated[Name, REQUIRED, works("A user of the database.")] = ""
    secret_name: Annotated[NeededName, works("Has the key `password`.")] = ""


class JobPodSpec(Scheduling, frozen=True):
    resources: Annotated[k8s.ResourceRequirements | None, works("Requests and limits.")] = None
    service_account_name: Annotated[
        ObjectName, works("The account whose cloud identity is used. It needs no API access.")
    ] = ""
    priority_class_name: Annotated[ObjectName, works("The pod's PriorityClass.")] = ""
    image_pull_secrets: Annotated[
        list[k8s.PullSecret], works("For `image`, and for the operator's, which the pod runs too.")
    ] = []
    security_context: Annotated[
        k8s.PodSecurityContext | None,
        works("Replaces the default, in which the user and the volume's group are 65532."),
    ] = None
    container_security_context: Annotated[
        k8s.SecurityContext | None,
        works("Replaces the default, which is Pod Security's strictest."),
    ] = None
    env: Annotated[list[k8s.EnvVar], works("Variables, such as a proxy's.")] = []
    metadata: Annotated[Metadata, works("Added to the pod.")] = Metadata()


class RunSpec(Section, frozen=True):
    cluster: Annotated[
        ClusterReference,
        works(
            "An AerospikeCluster of either group. One in another namespace must list this one in "
            "its annotation acko.io/allow-backups-from."
        ),
    ] = ""
    namespaces: Annotated[DatabaseNames, works("Default: all.")] = []
    sets: Annotated[DatabaseNames, works("Default: all.")] = []
    encryption: Annotated[Encryption | None, works("The key for AES-256.")] = None
    parallel: Annotated[Parallel, works("How many absctl processes run. Default: 1.")] = 1
    records_per_second: Annotated[Count, works("A limit for all of them. Default: none.")] = 0
    bandwidth: Annotated[Count, works("A limit for all of them, in MiB/s. Default: none.")] = 0
    timeout: Annotated[Duration, works("A run fails after this long. Default: 24h.")] = "24h"
    delay_restarts_for: Annotated[
        Duration, works("The longest that a run holds up the cluster's restarts. Default: 1h.")
    ] = "1h"
    login: Annotated[
        Login | None, works("Default: the cluster's user with the fewest privileges that suffice.")
    ] = None
    tls_secret_name: Annotated[
        ObjectName, works("Has ca.crt, tls.crt and tls.key. Default: operatorClientCert's files.")
    ] = ""
    image: Annotated[Image, works(f"Has absctl and sh. Default: {DEFAULT_IMAGE}.")] = ""
    pod_spec: Annotated[JobPodSpec | None, works("The Job's pod.")] = None


class BackupSpec(RunSpec, frozen=True):
    storage: Annotated[BackupStorage, REQUIRED, works("One of claim, s3, gcs and azure.")] = (
        BackupStorage()
    )
    schedule: Annotated[Cron, works("Five-field cron. Without it, the backup runs once.")] = ""
    incremental_schedule: Annotated[
        Cron, works("For backups of what has changed. These miss deletes.")
    ] = ""
    time_zone: Annotated[Zone, works("Of the schedules, such as Europe/Paris. Default: UTC.")] = ""
    suspend: Annotated[bool, works("Start no run unless it is asked for.")] = False
    keep: Annotated[
        Count,
        Limits(least=1, expected="leave it out to keep all"),
        works("How many full backups stay, each with its incrementals. Default: all."),
    ] = 0
    compression: Annotated[Literal["none", "zstd"], works("Default: none.")] = "none"


class RestoreSpec(RunSpec, frozen=True):
    backup: Annotated[
        NeededName,
        works(
            "An AerospikeBackup's name. It lends its storage, encryption, image and podSpec where "
            "those are not stated. With `storage`, the object need not exist."
        ),
    ] = ""
    storage: Annotated[BackupStorage | None, works("As the backup stated it.")] = None
    time: Annotated[
        str,
        Limits(most=40),
        works("Take the newest backup that was finished by then. Default: the newest of all."),
    ] = ""
    backup_id: Annotated[
        Annotated[str, Limits(pattern="^[0-9]{0,16}$", expected="an id from status.backups")],
        works("Take this backup."),
    ] = ""
    rename: Annotated[
        dict[str, DatabaseName], works("By a namespace of the backup, the one that it goes to.")
    ] = {}
    merge: Annotated[
        Literal["", "Overwrite", "KeepExisting"],
        works("Which version of a record wins. Without it, a namespace with records is refused."),
    ] = ""
