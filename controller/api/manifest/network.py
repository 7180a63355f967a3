"""The fields that say how a cluster is reached."""
# ruff: noqa: RUF012 (msgspec gives each instance its own copy of an empty default)

from typing import Annotated, Literal

from controller.api.manifest.fields import (
    Annotations,
    DnsLabel,
    Labels,
    Metadata,
    Name,
    OptionalDnsLabel,
    Port,
    Rate,
    Section,
    warns,
    works,
)
from controller.model.cluster import AddressType
from controller.model.dialect import ACKO, ASDB

AckoAddressType = Literal["pod", "hostInternal", "hostExternal", "configuredIP"]
ServiceType = Literal["ClusterIP", "NodePort", "LoadBalancer"]
FabricType = Literal["customInterface"]


class AddressPolicy(Section, frozen=True):
    access_type: Annotated[
        AckoAddressType | None, works("The address advertised to clients. Default: pod.", ACKO)
    ] = None
    alternate_access_type: Annotated[
        AckoAddressType | None,
        works("The alternate address advertised to clients. Default: pod.", ACKO),
    ] = None
    fabric_type: Annotated[
        AckoAddressType | None,
        works(
            "The address used between nodes: pod (default), or configuredIP for a secondary "
            "network.",
            ACKO,
        ),
    ] = None
    access: Annotated[
        AddressType | None, works("The address advertised to clients. Default: hostInternal.", ASDB)
    ] = None
    alternate_access: Annotated[
        AddressType | None,
        works("The alternate address advertised to clients. Default: hostExternal.", ASDB),
    ] = None
    tls_access: Annotated[
        AddressType | None, works("As access, where TLS is on. Default: hostInternal.", ASDB)
    ] = None
    tls_alternate_access: Annotated[
        AddressType | None,
        works("As alternateAccess, where TLS is on. Default: hostExternal.", ASDB),
    ] = None
    fabric: Annotated[FabricType | None, works("Use a secondary network between nodes.", ASDB)] = (
        None
    )
    tls_fabric: Annotated[FabricType | None, works("As fabric, where TLS is on.", ASDB)] = None
    custom_access_network_names: Annotated[
        list[Name], works("Secondary networks for the access address.")
    ] = []
    custom_alternate_access_network_names: Annotated[
        list[Name], works("Secondary networks for the alternate address.")
    ] = []
    custom_fabric_network_names: Annotated[
        list[Name], works("Secondary networks for the fabric.")
    ] = []
    custom_tls_access_network_names: Annotated[
        list[Name], works("Secondary networks for tlsAccess.", ASDB)
    ] = []
    custom_tls_alternate_access_network_names: Annotated[
        list[Name], works("Secondary networks for tlsAlternateAccess.", ASDB)
    ] = []
    custom_tls_fabric_network_names: Annotated[
        list[Name], works("Secondary networks for tlsFabric.", ASDB)
    ] = []


class LoadBalancer(Section, frozen=True):
    port: Annotated[
        Port | None, works("Default: 3000 in acko.io, targetPort in asdb.aerospike.com.")
    ] = None
    target_port: Annotated[
        Port | None, works("Default: the server's TLS service port if any, else its service port.")
    ] = None
    port_name: Annotated[OptionalDnsLabel, works("The name of the Service's port.", ASDB)] = ""
    external_traffic_policy: Annotated[
        Literal["Cluster", "Local"] | None, works("As in a Service.")
    ] = None
    load_balancer_source_ranges: Annotated[
        list[str], works("The CIDR ranges that may connect.")
    ] = []
    annotations: Annotated[Annotations, works("Annotations to add.")] = {}
    labels: Annotated[Labels, works("Labels to add.", ACKO)] = {}


class SeedsFinder(Section, frozen=True):
    load_balancer: Annotated[
        LoadBalancer | None, works("Create the LoadBalancer Service <cluster>-lb.")
    ] = None


class ServiceSettings(Section, frozen=True):
    metadata: Annotated[Metadata, works("Added to the Service.")] = Metadata()


class HeadlessService(ServiceSettings, frozen=True):
    service_type: Annotated[
        ServiceType | None,
        warns("Has no effect: this Service is headless; set spec.podService.serviceType.", ACKO),
    ] = None


class PodService(ServiceSettings, frozen=True):
    service_type: Annotated[
        ServiceType | None,
        works(
            "Default: ClusterIP. A NodePort or a LoadBalancer is advertised as the pod's "
            "alternate address.",
            ACKO,
        ),
    ] = None


class NetworkPolicy(Section, frozen=True):
    enabled: Annotated[bool, works("Create a policy that admits only the cluster's ports.")] = False
    type: Annotated[
        Literal["kubernetes", "cilium"],
        works("A NetworkPolicy (default) or a CiliumNetworkPolicy."),
    ] = "kubernetes"


class Bandwidth(Section, frozen=True):
    ingress: Annotated[Rate | None, works("Incoming bits per second, such as 100M.")] = None
    egress: Annotated[Rate | None, works("Outgoing bits per second, such as 100M.")] = None


class AllowedClient(Section, frozen=True):
    namespace: Annotated[
        DnsLabel, works("Its pods. With `labels`, the default is the cluster's.")
    ] = ""
    labels: Annotated[Labels, works("Only the pods that have these.")] = {}
    cidr: Annotated[str, works("A range of addresses, in place of pods.")] = ""
