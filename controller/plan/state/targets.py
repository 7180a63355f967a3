"""What the manifest wants of each rack, with the fingerprints that its pods should carry."""

from collections.abc import Mapping

from msgspec import Struct, structs

from controller.database.config.live import with_replication_factors
from controller.database.config.tree import Config, Namespace, factors_of, namespaces_of
from controller.model.cluster import Cluster, Rack
from controller.resources.fingerprint import blocked_nodes_hash, config_hash, pod_hash, shape_hash
from controller.resources.settings import server_settings


class Target(Struct, frozen=True, kw_only=True):
    rack: Rack
    settings: Config
    namespaces: tuple[Namespace, ...]
    config_hash: str
    pod_hash: str
    shape_hash: str  # empty if the server has no resources to resize
    blocked_nodes_hash: str

    @property
    def fingerprint(self) -> str:
        return self.pod_hash + self.config_hash


class TargetMemo:
    """Keeps one cluster's last targets, as fingerprints are costly and most passes need no new."""

    def __init__(self) -> None:
        # One value, since a thread that has outlived its pass may still store its own.
        self._last: tuple[object, Mapping[str, Target]] = None, {}

    def targets_of(self, cluster: Cluster, factors: Mapping[str, int]) -> Mapping[str, Target]:
        """Return them by StatefulSet, in rack order, with the replication factors in force."""
        source, targets = self._last
        if source != (cluster, factors):
            targets = _targets(cluster, factors)
            self._last = (cluster, dict(factors)), targets
        return targets


def wanted_factors(cluster: Cluster) -> dict[str, int]:
    return {name: n for rack in cluster.racks for name, n in factors_of(rack.config).items()}


def _targets(cluster: Cluster, in_force: Mapping[str, int]) -> Mapping[str, Target]:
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
            shape_hash=shape_hash(cluster, rack) if rack.pod.server.resources else "",
            blocked_nodes_hash=blocked_nodes_hash(cluster),
        )
    return targets


def differs_in_factors(config: Config, factors: Mapping[str, int]) -> bool:
    return any(factors.get(name, own) != own for name, own in factors_of(config).items())
