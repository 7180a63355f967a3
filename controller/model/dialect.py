"""What differs between the two API groups once a manifest is parsed. All of it is data."""

from collections.abc import Mapping

from msgspec import Struct

KIND = "AerospikeCluster"
PLURAL = "aerospikeclusters"
TEMPLATE_KIND = "AerospikeClusterTemplate"
TEMPLATE_PLURAL = "aerospikeclustertemplates"


class Dialect(Struct, frozen=True, kw_only=True):
    """Names are format strings over `cluster`, `set` (a StatefulSet's name) and `pod`."""

    group: str
    version: str

    selector_labels: Mapping[str, str]
    other_labels: Mapping[str, str]
    pod_labels: Mapping[str, str]
    rack_label: str
    revision_label: str
    rack_node_label: str
    rack_override_annotations: tuple[str, ...]

    config_map_name: str
    budget_name: str
    pod_service_name: str
    # The ports that the headless Service lists, by their names in `database.config.Ports`.
    headless_ports: tuple[str, ...]

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}"

    def selector(self, cluster: str) -> dict[str, str]:
        """The labels that select one cluster's pods, as users' scripts know them."""
        return {key: value.format(cluster=cluster) for key, value in self.selector_labels.items()}


ACKO = Dialect(
    group="acko.io",
    version="v1alpha1",
    selector_labels={
        "app.kubernetes.io/name": "aerospike-cluster",
        "app.kubernetes.io/instance": "{cluster}",
    },
    other_labels={
        "app.kubernetes.io/component": "database",
        "app.kubernetes.io/managed-by": "aerospike-ce-kubernetes-operator",
    },
    pod_labels={"app": "aerospike"},
    rack_label="acko.io/rack",
    revision_label="acko.io/rack-revision",
    rack_node_label="acko.io/rack",
    rack_override_annotations=("acko.io/override-rack-id",),
    config_map_name="{set}-config",
    budget_name="{cluster}-pdb",
    pod_service_name="{pod}-pod",
    headless_ports=("service", "tls-service", "fabric", "heartbeat", "info"),
)

ASDB = Dialect(
    group="asdb.aerospike.com",
    version="v1",
    selector_labels={"app": "aerospike-cluster", "aerospike.com/cr": "{cluster}"},
    other_labels={},
    pod_labels={},
    rack_label="aerospike.com/rack-id",
    revision_label="aerospike.com/rack-revision",
    rack_node_label="aerospike.com/rack-label",
    rack_override_annotations=("aerospike.com/override-rack-id", "acko.io/override-rack-id"),
    config_map_name="{set}",
    budget_name="{cluster}",
    pod_service_name="{pod}",
    headless_ports=("service", "tls-service", "admin", "tls-admin"),
)

DIALECTS: Mapping[str, Dialect] = {dialect.group: dialect for dialect in (ACKO, ASDB)}
