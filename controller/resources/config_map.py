"""A rack's ConfigMap: its configs, the settings behind them, and the scripts that pods run."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from itertools import chain, islice, zip_longest

import msgspec

from controller.database.config.render import render_config
from controller.database.config.tree import Config, directories_of
from controller.model.cluster import Cluster, Metadata, Rack
from controller.resources import contract
from controller.resources.fingerprint import config_hash
from controller.resources.labels import Object, owned_metadata, rack_annotations, rack_labels
from controller.resources.settings import server_settings

MAX_SEEDS = 8  # a Community server refuses to start on more

SCRIPTS = {
    name: (files("controller.resources") / "scripts" / name).read_text(encoding="utf-8")
    for name in (contract.START_SCRIPT, contract.INIT_SCRIPT, contract.READY_SCRIPT)
}


def config_map_name(cluster: Cluster, rack: Rack) -> str:
    return cluster.dialect.config_map_name.format(cluster=cluster.name, set=rack.name)


def build_config_map(
    cluster: Cluster,
    rack: Rack,
    *,
    seeds: Sequence[str],
    older: Iterable[Config] = (),
    stand_in: bool = False,
    members: int = 0,
) -> Object:
    """Build a rack's ConfigMap.

    `older` are the settings that some pod still runs, and would restart its container on. With
    `stand_in`, the wanted config is also there for pods whose own is lost. `members` counts the
    cluster's pods, which are more than its size until a shrink has ended.
    """
    wanted = server_settings(cluster, rack)
    wanted_hash = config_hash(wanted)
    versions = {config_hash(settings): settings for settings in older} | {wanted_hash: wanted}

    data = script_files(max(members, cluster.size), budgeted=cluster.max_unavailable is not None)
    if stand_in:
        version = contract.LOST_CONFIG
        data[contract.older_config_file(version)] = _config_text(wanted, version, seeds)
    for version, settings in versions.items():
        is_wanted = version == wanted_hash
        name = contract.CONFIG_FILE if is_wanted else contract.older_config_file(version)
        data[name] = _config_text(settings, version, seeds)
        data[contract.settings_file(version)] = _settings_text(settings)
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": owned_metadata(
            cluster,
            config_map_name(cluster, rack),
            labels=rack_labels(cluster.dialect, rack),
            extra=Metadata(annotations=rack_annotations(rack)),
        ),
        "data": data,
    }


def script_files(size: int, *, budgeted: bool) -> dict[str, str]:
    """Return the part of a ConfigMap that holds no edit of the user's.

    With no disruption budget, a pod's readiness guards nothing, and the size is left blank.
    """
    return {**SCRIPTS, contract.SIZE_FILE: str(size) if budgeted else ""}


def seed_hosts(cluster: Cluster, pods_by_set: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """Taken from each StatefulSet in turn, so that losing one rack leaves seeds in the others."""
    in_turn = filter(None, chain.from_iterable(zip_longest(*pods_by_set.values())))
    return tuple(
        f"{pod}.{cluster.name}.{cluster.namespace}.svc" for pod in islice(in_turn, MAX_SEEDS)
    )


def _config_text(settings: Config, version: str, seeds: Sequence[str]) -> str:
    return (
        f"{contract.CONFIG_HEADER}{version}\n"
        f"{contract.DIRECTORIES_HEADER}{' '.join(directories_of(settings))}\n"
        f"{render_config(settings, seeds=seeds)}"
    )


def _settings_text(settings: Config) -> str:
    return msgspec.json.encode(settings, order="sorted").decode()
