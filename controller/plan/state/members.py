"""Joins each pod's name to its StatefulSet, claims, settings and reply."""

import hashlib
from collections.abc import Iterator, Mapping

from msgspec import Struct

from controller.database.client.facts import NamespaceFacts, NodeFacts, Silence
from controller.database.config.tree import Config, is_secured, min_cluster_size_of
from controller.model.cluster import Cluster
from controller.model.edition import Version
from controller.model.image import version_of
from controller.observed.objects import Claim, ConfigMap, Node, StatefulSet
from controller.observed.pods import Pod
from controller.plan.state.claim_notes import recorded_contents
from controller.plan.state.picture import Picture
from controller.plan.state.targets import Target
from controller.plan.steps import Ref
from controller.resources.claims import claim_name
from controller.resources.contract import TAKEN_OVER, node_id


class Member(Struct, frozen=True, kw_only=True):
    """A pod, or the place of one that its StatefulSet is about to create."""

    name: str
    set_name: str
    ordinal: int
    set: StatefulSet | None
    target: Target | None  # None if its rack or revision has left the manifest
    pod: Pod | None
    claims: Mapping[str, Claim]  # by volume
    settings: Config | None  # what its server starts from; None if that is not known
    reply: NodeFacts | Silence | None
    node: Node | None
    # These follow from the rest. Nearly every rule asks for them, so they are worked out once.
    running: bool
    facts: NodeFacts | None
    namespaces: tuple[NamespaceFacts, ...]
    joined: bool
    departing: bool  # its server is about to stop

    @property
    def next_settings(self) -> Config:
        """What a new server in this pod would start from. The wanted stand in for lost ones."""
        return self.settings or (self.target.settings if self.target else {})

    @property
    def min_cluster_size(self) -> int:
        """The quorum that its server awaits. With its config lost, the server itself tells."""
        told = self.facts.min_cluster_size if self.facts and not self.settings else 0
        return told or min_cluster_size_of(self.next_settings)

    @property
    def version(self) -> Version:
        """The version that its server reports, or else the one in its pod's image, if any."""
        return (self.facts.version if self.facts else ()) or version_of(
            self.pod.image if self.pod else ""
        )

    @property
    def ref(self) -> Ref:
        return Ref(name=self.name, uid=self.pod.metadata.uid if self.pod else "")

    @property
    def run(self) -> str:
        """Name its server's process, briefly enough to store one for each pod."""
        assert self.pod is not None
        # A node's reboot may set the count of restarts back.
        run = f"{self.pod.instance} {self.pod.server_started}"
        return hashlib.sha256(run.encode()).hexdigest()[:8]

    @property
    def current(self) -> bool:
        """Its pod has the spec and the config that the manifest asks for."""
        if self.pod is None or self.target is None:
            return False
        return self.pod.metadata.annotations.fingerprint == self.target.fingerprint

    @property
    def on_template(self) -> bool:
        """Whether a pod that took its place now would have the spec and the config of this one."""
        if self.pod is None or self.set is None:
            return True
        return self.pod.metadata.annotations.fingerprint == self.set.template.fingerprint

    @property
    def secured(self) -> bool:
        """Whether its server asks for logins. What that says counts, as its config may be lost."""
        return self.facts.secured if self.facts else is_secured(self.next_settings)

    @property
    def quiesced(self) -> bool:
        """Whether its server has handed its share to the others, and takes no more writes."""
        return any(facts.quiesced for facts in self.namespaces)

    @property
    def rank(self) -> int:
        """Its server's node id as a number. In a cluster, the highest is the principal."""
        return int(self.facts.node_id, 16) if self.facts else 0

    @property
    def inherited(self) -> bool:
        """Another operator made its pod, whose config no patch can change."""
        return self.pod is not None and self.pod.inherited

    @property
    def surplus(self) -> bool:
        """The manifest has no place for it."""
        return self.target is None or self.ordinal >= self.target.rack.size

    @property
    def stuck(self) -> bool:
        """Its server does not run, and will not until something changes."""
        pod = self.pod
        broken = pod is not None and not pod.running and bool(pod.unschedulable or pod.failure)
        return broken or self.lacks_rack

    @property
    def lacks_rack(self) -> bool:
        """Its rack has left the manifest, and it cannot start without a config or a cleaning."""
        pod = self.pod
        if self.target or pod is None or pod.running:
            return False
        if self.settings is None:
            return True
        unordered = pod.awaits_orders and not pod.metadata.annotations.volume_orders
        return unordered and any(
            claim.state or any(content.dirty for content in recorded_contents(claim).values())
            for claim in self.claims.values()
        )


def split_pod_name(name: str) -> tuple[str, int]:
    """The StatefulSet's name and the ordinal."""
    set_name, _, ordinal = name.rpartition("-")
    return set_name, int(ordinal) if ordinal.isdecimal() else -1


def pod_name_of(cluster: Cluster, claim: Claim) -> str:
    """The pod that a claim is for, whether or not it exists."""
    labels, dialect = claim.metadata.labels, cluster.dialect
    rack = labels.get(dialect.rack_label), labels.get(dialect.revision_label)
    return "-".join([cluster.name, *filter(None, rack), claim.metadata.name.rpartition("-")[2]])


def config_map_of(picture: Picture, set_name: str) -> ConfigMap | None:
    return picture.config_maps.get(picture.cluster.dialect.config_map_name.format(set=set_name))


def template_settings(picture: Picture, set_name: str) -> Config:
    """Return what a new pod of this StatefulSet would start from, as far as that is known."""
    live, config_map = picture.sets.get(set_name), config_map_of(picture, set_name)
    return config_map.settings.get(live.template.config_hash, {}) if live and config_map else {}


def rack_id_of(cluster: Cluster, stateful_set: StatefulSet) -> int:
    label = stateful_set.metadata.labels.get(cluster.dialect.rack_label, "")
    return int(label) if label.isdecimal() else 0


def node_id_of(cluster: Cluster, stateful_set: StatefulSet, ordinal: int) -> str:
    revision = stateful_set.metadata.labels.get(cluster.dialect.revision_label, "")
    prefix = stateful_set.metadata.annotations.get(TAKEN_OVER, "")
    return node_id(rack_id_of(cluster, stateful_set), revision, ordinal, prefix)


def volumes_of(stateful_set: StatefulSet | None, target: Target | None) -> list[str]:
    """The names of the volumes that have claims."""
    if stateful_set is not None:
        return [template.metadata.name for template in stateful_set.claim_templates]
    return [v.name for v in target.rack.storage.volumes if v.claim] if target else []


def member_at(picture: Picture, name: str, target: Target | None) -> Member:
    set_name, ordinal = split_pod_name(name)
    stateful_set, pod = picture.sets.get(set_name), picture.pods.get(name)
    claims = {
        volume: claim
        for volume in volumes_of(stateful_set, target)
        if (claim := picture.claims.get(claim_name(volume, name)))
    }
    running = pod is not None and pod.running
    reply = picture.replies.get(name) if running else None
    facts = reply if isinstance(reply, NodeFacts) else None
    scaled_away = stateful_set is not None and ordinal >= stateful_set.replicas
    return Member(
        name=name,
        set_name=set_name,
        ordinal=ordinal,
        set=stateful_set,
        target=target,
        pod=pod,
        claims=claims,
        settings=_settings_of(picture, set_name, pod, target) if pod else None,
        reply=reply,
        node=picture.nodes.get(pod.spec.node_name) if pod and picture.nodes else None,
        running=running,
        facts=facts,
        namespaces=facts.namespaces if facts else (),
        joined=facts is not None and facts.cluster_size > 0,
        departing=pod is not None and (pod.terminating or pod.told_to_restart or scaled_away),
    )


def list_members(picture: Picture, targets: Mapping[str, Target]) -> tuple[Member, ...]:
    """In the manifest's rack order, retired StatefulSets last, each by ordinal."""
    rank = {name: index for index, name in enumerate(targets)}
    places = sorted(
        {split_pod_name(name) for name in _names(picture)},
        key=lambda place: (rank.get(place[0], len(rank)), place),
    )
    return tuple(
        member_at(picture, f"{set_name}-{ordinal}", targets.get(set_name))
        for set_name, ordinal in places
        if ordinal >= 0
    )


def _names(picture: Picture) -> Iterator[str]:
    yield from picture.pods
    for name, stateful_set in picture.sets.items():
        yield from (f"{name}-{ordinal}" for ordinal in range(stateful_set.replicas))


def _settings_of(picture: Picture, set_name: str, pod: Pod, target: Target | None) -> Config | None:
    config_hash = pod.metadata.annotations.config_hash
    if target and target.config_hash == config_hash:
        return target.settings
    config_map = config_map_of(picture, set_name)
    return config_map.settings.get(config_hash) if config_map else None
