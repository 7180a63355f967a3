"""AerospikeClusterTemplate. A cluster's `overrides` have the shape of its spec."""
# ruff: noqa: RUF012 (msgspec gives each instance its own copy of an empty default)

from typing import Annotated, Any, Literal

from controller.api.manifest import kubernetes as k8s
from controller.api.manifest.fields import (
    REQUIRED,
    Count,
    FreeMap,
    Image,
    Limits,
    ObjectName,
    Section,
    reported,
    warns,
    works,
)
from controller.api.manifest.monitoring import Monitoring
from controller.api.manifest.network import AddressPolicy
from controller.api.manifest.pods import ManagementPolicy
from controller.api.manifest.storage import AccessMode, VolumeMode
from controller.model.edition import ENTERPRISE


class Heartbeat(Section, frozen=True):
    mode: Annotated[Literal["mesh"] | None, works("Only mesh works on Kubernetes.")] = None
    interval: Annotated[Count | None, works("Milliseconds between heartbeats.")] = None
    timeout: Annotated[Count | None, works("Missed heartbeats after which a node is gone.")] = None


class TemplateNetwork(Section, frozen=True):
    heartbeat: Annotated[Heartbeat, works("Defaults for network.heartbeat.")] = Heartbeat()


class TemplateConfig(Section, frozen=True):
    service: Annotated[FreeMap, works("Defaults for the service section.")] = {}
    namespace_defaults: Annotated[FreeMap, works("Defaults for every namespace.")] = {}
    network: Annotated[TemplateNetwork, works("Defaults for the network section.")] = (
        TemplateNetwork()
    )


class TemplateScheduling(Section, frozen=True):
    pod_anti_affinity_level: Annotated[
        Literal["none", "preferred", "required"],
        works(
            "Keep pods on separate nodes, unless the cluster has an anti-affinity of its own. "
            "Default: none."
        ),
    ] = "none"
    node_affinity: Annotated[k8s.NodeAffinity | None, works("Default for the node affinity.")] = (
        None
    )
    tolerations: Annotated[list[k8s.Toleration], works("Default for podSpec.tolerations.")] = []
    topology_spread_constraints: Annotated[
        list[k8s.TopologySpreadConstraint], works("Default for podSpec.topologySpreadConstraints.")
    ] = []
    pod_management_policy: Annotated[
        ManagementPolicy | None, works("Default for podSpec.podManagementPolicy.")
    ] = None


class TemplateStorage(Section, frozen=True):
    storage_class_name: Annotated[ObjectName | None, works("The claims' storage class.")] = None
    volume_mode: Annotated[VolumeMode | None, works("Default: Filesystem.")] = None
    access_modes: Annotated[list[AccessMode], works("Default: ReadWriteOnce.")] = []
    resources: Annotated[
        k8s.ResourceRequirements | None, works("requests.storage is the size. Default: 1Gi.")
    ] = None
    local_pv_required: Annotated[
        bool,
        warns(
            "Is not enforced: check that the storage class is local and has volumeBindingMode "
            "WaitForFirstConsumer."
        ),
    ] = False


class TemplateRacks(Section, frozen=True):
    max_racks_per_node: Annotated[
        Count, works("Warns unless the pods are kept on separate nodes, which enforces it.")
    ] = 0


class TemplateSpec(Section, frozen=True):
    description: Annotated[str, Limits(most=500), works("What the template is for.")] = ""
    image: Annotated[Image, works("Default for spec.image.")] = ""
    size: Annotated[
        int | None,
        Limits(least=1, most=ENTERPRISE.max_nodes),
        works("Default for spec.size; the starting size under an autoscaler."),
    ] = None
    resources: Annotated[
        k8s.ResourceRequirements | None, works("Default for the server's requests and limits.")
    ] = None
    aerospike_config: Annotated[TemplateConfig, works("Defaults for spec.aerospikeConfig.")] = (
        TemplateConfig()
    )
    scheduling: Annotated[TemplateScheduling, works("Defaults for spec.podSpec.")] = (
        TemplateScheduling()
    )
    storage: Annotated[
        TemplateStorage | None,
        works("For a cluster with no volumes: a claim named data, at /opt/aerospike/data."),
    ] = None
    rack_config: Annotated[TemplateRacks, works("What the racks' placement should be.")] = (
        TemplateRacks()
    )
    monitoring: Annotated[Monitoring | None, works("Default for spec.monitoring.")] = None
    aerospike_network_policy: Annotated[
        AddressPolicy | None, works("Default for spec.aerospikeNetworkPolicy.")
    ] = None


class TemplateStatus(Section, frozen=True):
    used_by: Annotated[list[str], reported("The clusters that use it.")] = []


class TemplateDocument(Section, frozen=True):
    api_version: str = ""
    kind: str = ""
    metadata: Annotated[k8s.ObjectMeta, REQUIRED] = {}
    spec: Annotated[TemplateSpec, REQUIRED] = TemplateSpec()
    status: Any = None
