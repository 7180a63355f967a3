"""What the manifest wants of each rack, with the fingerprints that its pods should carry."""

import functools
from collections.abc import Mapping

from msgspec import Struct, structs

from controller.database.config.live import with_replication_factors
from controller.database.config.tree import Config, Namespace, namespaces_of
from controller.model.cluster import Cluster, Rack
from controller.resources.fingerprint import blocked_nodes_hash, config_hash, pod_hash
from controller.resources.settings import server_settings


class Target(Struct, frozen=True, kw_only=True):
    rack: Rack
    settings: Config
    namespaces: tuple[Namespace, ...]
    config_hash: str
    pod_hash: str
    blocked_nodes_hash: str

    @property
    def fingerprint(self) -> str:
        return self.pod_hash + self.config_hash


def wanted_factors(cluster: Cluster) -> dict[str, int]:
    return {
        namespace.name: namespace.replication_factor
        for rack in cluster.racks
        for namespace in namespaces_of(rack.config)
    }


def targets_of(cluster: Cluster, factors: Mapping[str, int]) -> Mapping[str, Target]:
    """By StatefulSet, in rack order, with the replication factors that are in force."""
    return _targets(_Same(cluster), tuple(factors.items()))


class _Same:
    """Lets the cache know a cluster by identity: its JSON parts cannot be hashed."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def __hash__(self) -> int:
        return id(self.cluster)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.cluster is self.cluster


@functools.lru_cache(maxsize=4096)
def _targets(same: _Same, factors: tuple[tuple[str, int], ...]) -> Mapping[str, Target]:
    cluster, in_force = same.cluster, dict(factors)
    targets = {}
    for rack in cluster.racks:
        if differs_in_factors(rack.config, in_force):
            rack = structs.replace(rack, config=with_replication_factors(rack.config, in_force))
        settings = server_settings(cluster, rack)
        targets[rack.name] = Target(
            rack=rack,
            settings=settings,
            namespaces=namespaces_of(settings),
            config_hash=config_hash(settings),
            pod_hash=pod_hash(cluster, rack),
            blocked_nodes_hash=blocked_nodes_hash(cluster),
        )
    return targets


def differs_in_factors(config: Config, factors: Mapping[str, int]) -> bool:
    return any(
        factors.get(namespace.name, namespace.replication_factor) != namespace.replication_factor
        for namespace in namespaces_of(config)
    )
