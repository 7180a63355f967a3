"""`spec.podSpec`, and the part of it that a rack can replace."""
# ruff: noqa: RUF012 (msgspec gives each instance its own copy of an empty default)

from typing import Annotated, Literal

from controller.api.manifest import kubernetes as k8s
from controller.api.manifest.fields import (
    Count,
    Labels,
    Metadata,
    ObjectName,
    Section,
    artefact,
    warns,
    works,
)
from controller.model.dialect import ASDB

ManagementPolicy = Literal["OrderedReady", "Parallel"]
DnsPolicy = Literal["", "ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]

_NO_INIT_IMAGE = warns("Has no effect: the init container runs the server's image.", ASDB)


class ContainerSettings(Section, frozen=True):
    resources: Annotated[k8s.ResourceRequirements | None, works("Requests and limits.")] = None
    security_context: Annotated[
        k8s.SecurityContext | None, works("The container's security context.")
    ] = None


class InitContainerSettings(ContainerSettings, frozen=True):
    image_registry: Annotated[str, _NO_INIT_IMAGE] = ""
    image_registry_namespace: Annotated[str, _NO_INIT_IMAGE] = ""
    image_name_and_tag: Annotated[str, _NO_INIT_IMAGE] = ""


class Scheduling(Section, frozen=True):
    affinity: Annotated[
        k8s.Affinity | None, works("Affinity rules. A rack's zone and other pins are ANDed in.")
    ] = None
    tolerations: Annotated[list[k8s.Toleration], works("Taints that the pods tolerate.")] = []
    node_selector: Annotated[Labels, works("Labels that a node must have.")] = {}


class PodSpec(Scheduling, frozen=True):
    topology_spread_constraints: Annotated[
        list[k8s.TopologySpreadConstraint], works("How the pods spread over the topology.")
    ] = []
    preference_policy: Annotated[
        Literal["Respect", "Ignore", "Require"],
        works(
            "What becomes of soft scheduling rules: Respect (default) passes them on, Ignore "
            "strips them, Require makes pod affinity, anti-affinity and spread hard."
        ),
    ] = "Respect"
    multi_pod_per_host: Annotated[
        bool | None,
        works(
            "Whether pods may share a node. Unset, they may in acko.io without hostNetwork; in "
            "asdb.aerospike.com they may not, and use host ports."
        ),
    ] = None
    priority_class_name: Annotated[ObjectName, works("The pods' PriorityClass.")] = ""
    pod_management_policy: Annotated[
        ManagementPolicy | None,
        works(
            "Add pods one at a time, or all at once. Default: OrderedReady in acko.io, Parallel "
            "in asdb.aerospike.com."
        ),
    ] = None
    readiness_gate_enabled: Annotated[
        bool, works("Keep a pod unready until its node has joined and finished migrating.")
    ] = False
    termination_grace_period_seconds: Annotated[
        Count, works("Time to stop cleanly. Default: 60.")
    ] = 60
    aerospike_container: Annotated[ContainerSettings, works("The server's container.")] = (
        ContainerSettings()
    )
    aerospike_init_container: Annotated[
        InitContainerSettings, works("The container that prepares volumes.")
    ] = InitContainerSettings()
    sidecars: Annotated[list[k8s.Container], works("Containers to run beside the server.")] = []
    init_containers: Annotated[
        list[k8s.Container],
        works(
            "Init containers. They run after the operator's, unless an entry named aerospike-init "
            "marks its place."
        ),
    ] = []
    security_context: Annotated[
        k8s.PodSecurityContext | None,
        works("The pods' security context. In asdb.aerospike.com, fsGroup defaults to 0."),
    ] = None
    service_account_name: Annotated[
        ObjectName, works("The pods' account. They need no API access.")
    ] = ""
    image_pull_secrets: Annotated[list[k8s.PullSecret], works("Secrets for pulling images.")] = []
    host_network: Annotated[bool, works("Use the node's network.")] = False
    dns_policy: Annotated[
        DnsPolicy | None,
        works("Default: ClusterFirst, or ClusterFirstWithHostNet with hostNetwork."),
    ] = None
    dns_config: Annotated[
        k8s.PodDNSConfig | None, works("Resolver settings; needed with dnsPolicy None.")
    ] = None
    metadata: Annotated[Metadata, works("Added to the pods.")] = Metadata()
    effective_dns_policy: Annotated[str, artefact(ASDB)] = ""
