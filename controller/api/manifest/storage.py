"""`spec.storage`, which a rack can replace."""
# ruff: noqa: RUF012 (msgspec gives each instance its own copy of an empty default)

from typing import Annotated, Literal

from controller.api.manifest import kubernetes as k8s
from controller.api.manifest.fields import (
    REQUIRED,
    DnsLabel,
    Limits,
    Metadata,
    ObjectName,
    Section,
    Size,
    artefact,
    works,
)
from controller.model.cluster import CleanMethod
from controller.model.dialect import ACKO, ASDB

MAX_VOLUMES = 48

VolumeMode = Literal["Filesystem", "Block"]
AccessMode = Literal["ReadWriteOnce", "ReadWriteOncePod", "ReadOnlyMany", "ReadWriteMany"]
MountPath = Annotated[
    str, Limits(most=1024, pattern="^/[^:]*$", expected="an absolute path without ':'")
]


class VolumePolicy(Section, frozen=True):
    init_method: Annotated[
        Literal[CleanMethod, ""] | None,
        works("How a new volume is cleaned, once, before its first use. Default: none."),
    ] = None
    wipe_method: Annotated[
        Literal[CleanMethod, ""] | None,
        works(
            "How a volume with stale data is cleaned before reuse. Default in asdb.aerospike.com: "
            "deleteFiles, or dd for a Block volume."
        ),
    ] = None
    cascade_delete: Annotated[
        bool | None,
        works("Delete the claim when its pod or the cluster is gone for good. Default: false."),
    ] = None
    effective_init_method: Annotated[str, artefact(ASDB)] = ""
    effective_wipe_method: Annotated[str, artefact(ASDB)] = ""
    effective_cascade_delete: Annotated[bool, artefact(ASDB)] = False


class MountOptions(Section, frozen=True):
    read_only: Annotated[bool, works("Mount read-only.")] = False
    sub_path: Annotated[str, works("Mount this path within the volume, not its root.")] = ""
    sub_path_expr: Annotated[str, works("Like subPath, with $(VARIABLES) expanded.")] = ""
    mount_propagation: Annotated[k8s.MountPropagation | None, works("As in a volumeMount.")] = None


class Attachment(Section, frozen=True):
    path: Annotated[MountPath, REQUIRED, works("Where the directory or device appears.")] = ""
    mount_options: Annotated[MountOptions | None, works("How it is mounted.", ASDB)] = None
    read_only: Annotated[bool, works("Mount read-only.", ACKO)] = False
    sub_path: Annotated[str, works("Mount this path within the volume, not its root.", ACKO)] = ""
    sub_path_expr: Annotated[str, works("Like subPath, with $(VARIABLES) expanded.", ACKO)] = ""
    mount_propagation: Annotated[
        k8s.MountPropagation | None, works("As in a volumeMount.", ACKO)
    ] = None


class ContainerAttachment(Attachment, frozen=True):
    container_name: Annotated[DnsLabel, REQUIRED, works("The container to attach it to.")] = ""


class PersistentVolume(Section, frozen=True):
    size: Annotated[
        Size | None,
        REQUIRED,
        works("Size of each claim. Raising it expands the claims in place."),
    ] = None
    storage_class: Annotated[ObjectName | None, works("Default: the cluster's default class.")] = (
        None
    )
    volume_mode: Annotated[VolumeMode | None, works("Default: Filesystem.")] = None
    access_modes: Annotated[list[AccessMode], works("Default: ReadWriteOnce.")] = []
    selector: Annotated[k8s.LabelSelector | None, works("Which PersistentVolumes may bind.")] = None
    metadata: Annotated[
        Metadata, works("Added to the claims, existing ones too. An entry that you remove stays.")
    ] = Metadata()


class VolumeSource(Section, frozen=True):
    persistent_volume: Annotated[PersistentVolume | None, works("A claim for each pod.")] = None
    empty_dir: Annotated[k8s.EmptyDirVolumeSource | None, works("Lives as long as the pod.")] = None
    secret: Annotated[k8s.SecretVolumeSource | None, works("A Secret's keys as files.")] = None
    config_map: Annotated[
        k8s.ConfigMapVolumeSource | None, works("A ConfigMap's keys as files.")
    ] = None
    host_path: Annotated[k8s.HostPathVolumeSource | None, works("A path on the node.")] = None


class Volume(VolumePolicy, frozen=True):
    name: Annotated[DnsLabel, REQUIRED, works("Claims are named <name>-<pod>.")] = ""
    source: Annotated[VolumeSource | None, works("What backs it: exactly one source.")] = None
    aerospike: Annotated[Attachment | None, works("Attach it to the server.")] = None
    sidecars: Annotated[list[ContainerAttachment], works("Attach it to sidecars.")] = []
    init_containers: Annotated[
        list[ContainerAttachment], works("Attach it to init containers.")
    ] = []
    size: Annotated[Size | None, works("Short for source.persistentVolume.size.", ACKO)] = None
    storage_class: Annotated[
        ObjectName | None, works("Short for source.persistentVolume.storageClass.", ACKO)
    ] = None
    volume_mode: Annotated[
        VolumeMode | None, works("Short for source.persistentVolume.volumeMode.", ACKO)
    ] = None
    path: Annotated[MountPath, works("Short for aerospike.path.", ACKO)] = ""


class Storage(Section, frozen=True):
    volumes: Annotated[
        list[Volume],
        Limits(most=MAX_VOLUMES),
        works(
            "The pods' volumes. A claim may grow; any other change to one needs a new rack "
            "revision."
        ),
    ] = []
    filesystem_volume_policy: Annotated[VolumePolicy, works("Defaults for Filesystem claims.")] = (
        VolumePolicy()
    )
    block_volume_policy: Annotated[VolumePolicy, works("Defaults for Block claims.")] = (
        VolumePolicy()
    )
    cleanup_threads: Annotated[
        int, Limits(least=0, most=1024), works("Volumes cleaned at once. Default: 1.")
    ] = 1
    local_storage_classes: Annotated[
        list[ObjectName], works("The storage classes whose volumes are tied to one node.")
    ] = []
    delete_local_storage_on_restart: Annotated[
        bool, works("Replace a pod's local claims at each planned restart, so it can move.")
    ] = False
    delete_local_storage_on_pod_recovery: Annotated[
        bool,
        works(
            "Replace the local claims of a pod whose node is gone, once the other nodes hold "
            "every partition."
        ),
    ] = False
