"""Ideal Aerospike nodes: they take every command, and join and migrate in no time."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from controller.database.client.facts import NamespaceFacts, NodeFacts
from controller.database.config.tree import (
    Config,
    Namespace,
    fill_delay_of,
    is_secured,
    min_cluster_size_of,
    namespaces_of,
)
from controller.forecast.kubernetes import Kubernetes
from controller.model.dialect import Dialect
from controller.plan.state.members import split_pod_name
from controller.resources.contract import SUPPLIED_RACK_ID, node_id

_CLUSTER_KEY = "1"


@dataclass
class Server:
    instance: str
    node_id: str
    namespaces: tuple[Namespace, ...]
    rack_ids: Mapping[str, int]  # these two by namespace
    factors: dict[str, int]
    min_cluster_size: int
    fill_delay: int
    secured: bool
    quiesced: bool = False

    def take(self, settings: Config) -> None:
        """Those of the live settings that show in a node's reply."""
        self.min_cluster_size = min_cluster_size_of(settings)
        self.fill_delay = fill_delay_of(settings)


class Servers:
    def __init__(self) -> None:
        self.running: dict[str, Server] = {}  # by pod
        self.rosters: dict[str, tuple[str, ...]] = {}
        self.filled: frozenset[str] = frozenset()  # the namespaces that hold records

    def follow_pods(self, kubernetes: Kubernetes, dialect: Dialect) -> None:
        before, self.running = self.running, {}
        for name, pod in kubernetes.pods.items():
            if pod.running:
                same = name in before and before[name].instance == pod.instance
                self.running[name] = before[name] if same else _start(kubernetes, dialect, name)

    def update_like(self, example: str, pod: str) -> None:
        model, own = self.running[example], self.running[pod]
        self.running[pod] = replace(
            model, instance=own.instance, node_id=own.node_id, factors=dict(model.factors)
        )

    def replies(self) -> dict[str, NodeFacts]:
        servers = self.running.values()
        serving = Counter(n.name for s in servers if not s.quiesced for n in s.namespaces)
        consistent = {n.name for s in servers for n in s.namespaces if n.strong_consistency}
        observed = {name: _roster_entries(servers, name) for name in consistent}
        formed = all(len(servers) >= server.min_cluster_size for server in servers)

        def namespace_facts(server: Server, namespace: Namespace) -> NamespaceFacts:
            name = namespace.name
            return NamespaceFacts(
                name=name,
                replication_factor=server.factors[name],
                effective_replication_factor=min(server.factors[name], serving[name]),
                objects=int(name in self.filled),
                has_deleted=name in self.filled,
                rack_id=server.rack_ids[name],
                pending_quiesce=server.quiesced,
                quiesced=server.quiesced,
                strong_consistency=namespace.strong_consistency,
                roster=self.rosters.get(name, ()),
                pending_roster=self.rosters.get(name, ()),
                observed_nodes=observed.get(name, ()),
            )

        return {
            pod: NodeFacts(
                node_id=server.node_id,
                cluster_size=len(servers) if formed else 0,
                cluster_key=_CLUSTER_KEY if formed else "",
                stable_key=_CLUSTER_KEY if formed else "",
                migrate_allowed=formed,
                migrate_fill_delay=server.fill_delay,
                secured=server.secured,
                namespaces=tuple(namespace_facts(server, n) for n in server.namespaces),
            )
            for pod, server in self.running.items()
        }


def settings_of(kubernetes: Kubernetes, dialect: Dialect, pod: str) -> Config:
    """The config file that the pod's annotation names."""
    config_map = kubernetes.config_maps[dialect.config_map_name.format(set=split_pod_name(pod)[0])]
    return config_map.settings[kubernetes.pods[pod].metadata.annotations.config_hash]


def _start(kubernetes: Kubernetes, dialect: Dialect, pod: str) -> Server:
    labels, settings = kubernetes.set_of(pod).metadata.labels, settings_of(kubernetes, dialect, pod)
    rack_id, namespaces = int(labels[dialect.rack_label]), namespaces_of(settings)
    supplied = {n["name"] for n in settings["namespaces"] if n.get("rack-id") == SUPPLIED_RACK_ID}
    return Server(
        instance=kubernetes.pods[pod].instance,
        node_id=node_id(rack_id, labels[dialect.revision_label], split_pod_name(pod)[1]),
        namespaces=namespaces,
        rack_ids={n.name: rack_id if n.name in supplied else n.rack_id for n in namespaces},
        factors={n.name: n.replication_factor for n in namespaces},
        min_cluster_size=min_cluster_size_of(settings),
        fill_delay=fill_delay_of(settings),
        secured=is_secured(settings),
    )


def _roster_entries(servers: Iterable[Server], namespace: str) -> tuple[str, ...]:
    return tuple(
        f"{server.node_id}@{rack_id}" if rack_id else server.node_id
        for server in servers
        if (rack_id := server.rack_ids.get(namespace)) is not None
    )
