"""The addresses that a server advertises or binds to, and the placeholder that stands for each."""

from msgspec import Struct

from controller.database.config.tree import Config, section_of
from controller.model.cluster import Address, Network
from controller.resources.contract import POD_IP, SUPPLIED_PREFIX

# Multus reads the first annotation, and reports the addresses that it gave out in the second.
NETWORKS_ANNOTATION = "k8s.v1.cni.cncf.io/networks"
NETWORK_STATUS_ANNOTATION = "k8s.v1.cni.cncf.io/network-status"

# The ports that clients use, by their names in `database.config.Ports`.
CLIENT_PORTS = ("service", "tls-service")
ADMIN_PORTS = ("admin", "tls-admin")

WITH_NODE_PORTS = ("NodePort", "LoadBalancer")  # types of Service
NODE_PORT_PLACEHOLDERS = {
    "service": "SUPPLIED_NODE_PORT",
    "tls-service": "SUPPLIED_TLS_NODE_PORT",
}
LOAD_BALANCER_PLACEHOLDER = "SUPPLIED_LOAD_BALANCER"


class Role(Struct, frozen=True):
    """One use of an address."""

    field: str  # of `Network`
    port: str  # the role is in use only if the server has this port
    key_prefix: str  # before `addresses` and `port` in the config
    node_label: str = ""  # where `configuredIP` finds the address

    def address(self, network: Network) -> Address:
        address: Address = getattr(network, self.field)
        return address

    @property
    def label_placeholder(self) -> str:
        return f"{SUPPLIED_PREFIX}{self.field.upper()}_LABEL"

    @property
    def network_placeholder(self) -> str:
        return f"{SUPPLIED_PREFIX}{self.field.upper()}_NETWORK"


_ACCESS_LABEL = "aerospike.com/configured-access-address"
_ALTERNATE_LABEL = "aerospike.com/configured-alternate-access-address"

ACCESS_ROLES = (
    Role("access", "service", "access-", _ACCESS_LABEL),
    Role("alternate_access", "service", "alternate-access-", _ALTERNATE_LABEL),
    Role("tls_access", "tls-service", "tls-access-", _ACCESS_LABEL),
    Role("tls_alternate_access", "tls-service", "tls-alternate-access-", _ALTERNATE_LABEL),
)
FABRIC_ROLES = (Role("fabric", "fabric", ""), Role("tls_fabric", "tls-fabric", "tls-"))
ROLES = ACCESS_ROLES + FABRIC_ROLES


def is_of_host(address: Address) -> bool:
    """Whether the address is the Kubernetes node's, so that a port there must lead to the pod."""
    return not address.networks and address.type in ("hostInternal", "hostExternal", "configuredIP")


def advertises_only_its_pod(settings: Config) -> bool:
    """Whether a server on these settings gives clients no address but its pod's."""
    service = section_of(settings, "network", "service")
    return all(
        list(service.get(f"{role.key_prefix}addresses", [POD_IP])) == [POD_IP]
        for role in ACCESS_ROLES
    )


def secondary_networks(network: Network) -> dict[str, tuple[str, ...]]:
    """The networks that each role names, for the roles that name any."""
    return {role.field: names for role in ROLES if (names := role.address(network).networks)}
