"""What each rack's ConfigMap and StatefulSet should hold now, and which have had their day."""

from collections.abc import Collection, Iterator, Mapping

import msgspec

from controller.database.client.facts import Silence
from controller.database.config.tree import Config
from controller.model.cluster import Cluster
from controller.observed.objects import StatefulSet
from controller.plan.rollout.refusals import claim_templates_fit
from controller.plan.rollout.replication import settings_in_force
from controller.plan.state.members import Member, config_map_of, member_at
from controller.plan.state.situation import Situation
from controller.plan.state.targets import Target
from controller.plan.steps import Chore, DeleteConfigMap, DeleteSet, PatchPod, RackObjects, ref_of
from controller.plan.volumes.cleaning import cleaning_due
from controller.resources.config_map import build_config_map, seed_hosts
from controller.resources.contract import CONFIG_HASH, LOST_CONFIG
from controller.resources.fingerprint import config_hash
from controller.resources.labels import Object
from controller.resources.stateful_set import build_stateful_set


def rack_objects(
    situation: Situation, raised: Mapping[str, int], unprepared: Collection[str]
) -> tuple[RackObjects, ...]:
    """`replicas` is never lowered here: that is a step, with its own checks."""
    seeds = _seeds(situation)
    objects = []
    for name, target in situation.targets.items():
        live = situation.picture.sets.get(name)
        replicas = max(situation.replicas(name), raised.get(name, 0))
        if live and (live.metadata.deletion_timestamp or not claim_templates_fit(live, target)):
            continue
        if replicas or (live and target.rack.size):
            objects.append(
                RackObjects(
                    rack=target.rack,
                    replicas=replicas,
                    unprepared=_unprepared(situation, target, replicas, unprepared),
                    seeds=seeds,
                    older=_older_settings(situation, target),
                    stand_in=any(map(_on_stand_in, situation.of_set(name))),
                    members=max(len(situation.members), situation.cluster.size),
                )
            )
    return tuple(objects)


def build_rack(
    cluster: Cluster, objects: RackObjects, live: StatefulSet | None
) -> tuple[Object, Object]:
    """Its ConfigMap and its StatefulSet."""
    rack = objects.rack
    config_map = build_config_map(
        cluster,
        rack,
        seeds=objects.seeds,
        older=objects.older,
        stand_in=objects.stand_in,
        members=objects.members,
    )
    kept = msgspec.json.decode(live.content).get("volumeClaimTemplates", []) if live else None
    stateful_set = build_stateful_set(
        cluster,
        rack,
        replicas=objects.replicas,
        unprepared=objects.unprepared,
        claim_templates=kept,
    )
    return config_map, stateful_set


def retirement_chores(situation: Situation) -> Iterator[Chore]:
    picture, dialect = situation.picture, situation.cluster.dialect
    for name, live in picture.sets.items():
        target = situation.targets.get(name)
        spent = not situation.of_set(name) and not (target and target.rack.size)
        # Only one that never started gets here with claims that do not fit; see `refusals`.
        misfit = target is not None and not claim_templates_fit(live, target)
        if (spent or misfit) and not live.metadata.deletion_timestamp:
            yield DeleteSet(set=ref_of(live), resource_version=live.metadata.resource_version)
    in_use = {*picture.sets, *(member.set_name for member in situation.members)}
    in_use.update(name for name, target in situation.targets.items() if target.rack.size)
    kept = {dialect.config_map_name.format(set=name) for name in in_use}
    for name, config_map in picture.config_maps.items():
        if name not in kept and not config_map.metadata.deletion_timestamp:
            yield DeleteConfigMap(config_map=ref_of(config_map))


def factor_chores(situation: Situation) -> Iterator[PatchPod]:
    """Point each pod at a file with the replication factors in force, for its next start."""
    for member in situation.members:
        fixed = member.departing or member.inherited
        settings = None if fixed else settings_in_force(situation, member)
        config_map = config_map_of(situation.picture, member.set_name)
        if settings and config_map and config_hash(settings) in config_map.settings:
            yield PatchPod(pod=member.ref, annotations={CONFIG_HASH: config_hash(settings)})


def stand_in_chores(situation: Situation) -> Iterator[PatchPod]:
    """A silent server may be waiting for a config that is no longer in the ConfigMap."""
    for member in situation.members:
        target, silent = member.target, isinstance(member.reply, Silence)
        lost = silent and member.settings is None and not (_on_stand_in(member) or member.inherited)
        if lost and target and not member.departing and not cleaning_due(member, target.settings):
            yield PatchPod(pod=member.ref, annotations={CONFIG_HASH: LOST_CONFIG})


def _on_stand_in(member: Member) -> bool:
    return member.pod is not None and member.pod.metadata.annotations.config_hash == LOST_CONFIG


def _seeds(situation: Situation) -> tuple[str, ...]:
    """Pods that exist come first, so that a new rack finds the one that it replaces."""
    names: dict[str, list[str]] = {name: [] for name in situation.picture.sets}
    for member in situation.members:
        if not member.departing:
            names.setdefault(member.set_name, []).append(member.name)
    for name, target in situation.targets.items():
        names[name] = list(dict.fromkeys((*names.get(name, ()), *target.rack.pod_names)))
    return seed_hosts(situation.cluster, dict(sorted(names.items())))


def _unprepared(
    situation: Situation, target: Target, replicas: int, also: Collection[str]
) -> tuple[str, ...]:
    if not any(volume.claim for volume in target.rack.storage.volumes):
        return ()
    known = {member.name: member for member in situation.of_set(target.rack.name)}
    names = (f"{target.rack.name}-{ordinal}" for ordinal in range(replicas))
    return tuple(
        name
        for name in names
        if name in also
        or cleaning_due(
            known.get(name) or member_at(situation.picture, name, target), target.settings
        )
    )


def _older_settings(situation: Situation, target: Target) -> tuple[Config, ...]:
    """Those that a pod starts from, or that a pod made from the present template would."""
    found: dict[str, Config] = {}
    live = situation.picture.sets.get(target.rack.name)
    config_map = config_map_of(situation.picture, target.rack.name)
    if live and config_map:
        lagging = live.observed_generation < live.metadata.generation
        unseen = any(m.pod is None or m.departing for m in situation.of_set(target.rack.name))
        for version, settings in config_map.settings.items():
            if lagging or unseen or version == live.template.config_hash:
                found[version] = settings
    for member in situation.of_set(target.rack.name):
        if member.pod and member.settings:
            found[member.pod.metadata.annotations.config_hash] = member.settings
        if settings_next := settings_in_force(situation, member):
            found[config_hash(settings_next)] = settings_next
    found.pop(target.config_hash, None)
    return tuple(found[version] for version in sorted(found))
