"""The informers, and the wiring from each watch event to the clusters that it concerns."""

import asyncio
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import structs

from controller.model.dialect import ACKO, KIND, Dialect
from controller.observed.objects import (
    Autoscaler,
    Claim,
    ConfigMap,
    Node,
    PersistentVolume,
    decode_budget,
    decode_built,
    decode_config_map,
    decode_service,
    decode_stateful_set,
)
from controller.observed.pods import Pod
from controller.reconcile.observe.manifest import (
    TEMPLATES,
    Manifest,
    clusters_resource,
    decode_manifest,
)
from controller.reconcile.observe.unreadable import Unreadable, or_stand_in, readable
from controller.resources.contract import CLUSTER, GROUP
from informers import resource as kinds
from informers.client import Client
from informers.health import WatchHealth
from informers.informer import Informer
from informers.queue import LOW_PRIORITY, WorkQueue
from informers.resource import Resource
from metrics.clusters import ClusterName

SERVICE_MONITORS = Resource("monitoring.coreos.com", "v1", "servicemonitors", "ServiceMonitor")
PROMETHEUS_RULES = Resource("monitoring.coreos.com", "v1", "prometheusrules", "PrometheusRule")
CILIUM_POLICIES = Resource("cilium.io", "v2", "ciliumnetworkpolicies", "CiliumNetworkPolicy")

_STRICT: Mapping[Resource, Callable[[bytes], Any]] = {
    kinds.PODS: msgspec.json.Decoder(Pod).decode,
    kinds.CLAIMS: msgspec.json.Decoder(Claim).decode,
    kinds.STATEFUL_SETS: decode_stateful_set,
    kinds.CONFIG_MAPS: decode_config_map,
    kinds.SERVICES: decode_service,
    kinds.BUDGETS: decode_budget,
    kinds.NETWORK_POLICIES: decode_built,
    SERVICE_MONITORS: decode_built,
    PROMETHEUS_RULES: decode_built,
    CILIUM_POLICIES: decode_built,
}
_OPTIONAL = (SERVICE_MONITORS, PROMETHEUS_RULES, CILIUM_POLICIES)
_TOLERANT = {resource: or_stand_in(resource.kind, decode) for resource, decode in _STRICT.items()}
_node_or_stand_in = or_stand_in(kinds.NODES.kind, msgspec.json.Decoder(Node).decode)


def _decode(resource: Resource, raw: bytes) -> Any:
    return readable(_TOLERANT[resource](raw))


# For live reads. Each raises `UnreadableError` for an object that it cannot decode.
DECODERS: Mapping[Resource, Callable[[bytes], Any]] = {
    resource: functools.partial(_decode, resource) for resource in _STRICT
}
decode_pod = DECODERS[kinds.PODS]
decode_claim = DECODERS[kinds.CLAIMS]


class Snapshot(msgspec.Struct, frozen=True):
    """One cluster's objects at one moment, for work that outlasts it."""

    objects: Mapping[Resource, Mapping[str, Any]]  # by name
    served: frozenset[Resource]


class Caches:
    def __init__(
        self, client: Client, dialects: Sequence[Dialect], namespaces: Sequence[str], selector: str
    ) -> None:
        self.clusters = {
            dialect.group: Informer(
                client,
                clusters_resource(dialect),
                decode_manifest,
                namespaces=namespaces,
                label_selector=selector,
                indexes={"template": lambda manifest: filter(None, [manifest.template_name])},
            )
            for dialect in dialects
        }
        self.owned: Mapping[Resource, Informer[Any]] = {
            resource: Informer(
                client,
                resource,
                decode,
                namespaces=namespaces,
                label_selector=CLUSTER,
                indexes={
                    "owner": _owners,
                    **({"node": _node_of} if resource is kinds.PODS else {}),
                },
                same=_same,
                optional=resource in _OPTIONAL,
            )
            for resource, decode in _TOLERANT.items()
        }
        # An operator that is confined to some namespaces may not be allowed to read these three.
        self._nodes = Informer(client, kinds.NODES, _decode_node, same=_same, optional=True)
        decode_volume = or_stand_in(
            kinds.VOLUMES.kind, msgspec.json.Decoder(PersistentVolume).decode
        )
        self._volumes = Informer(client, kinds.VOLUMES, decode_volume, same=_same, optional=True)
        self.templates = None
        if ACKO in dialects:
            self.templates = Informer(client, TEMPLATES, decode_manifest, optional=True)
        self.autoscalers = Informer(
            client,
            kinds.AUTOSCALERS,
            msgspec.json.Decoder(Autoscaler).decode,
            namespaces=namespaces,
            indexes={"target": lambda hpa: [_target_of(hpa)]},
            same=_same,
            optional=True,
        )
        self._nodes_by_name: dict[str, Node] = {}
        self._nodes.subscribe(self._track_node)

    @property
    def nodes(self) -> Mapping[str, Node] | None:
        return self._nodes_by_name if self._nodes.available else None

    @property
    def watches(self) -> list[WatchHealth]:
        return [watch for informer in self._all() for watch in informer.watches]

    def manifest(self, cluster: ClusterName) -> Manifest | None:
        informer = self.clusters.get(cluster.group)
        return informer.get((cluster.namespace, cluster.name)) if informer else None

    def of(self, resource: Resource, cluster: ClusterName) -> dict[str, Any]:
        """Return the cluster's objects of one kind by name, or raise `UnreadableError`.

        An unreadable optional object is left out: no step rests on it, and writing it fails.
        """
        found = self.owned[resource].by_index("owner", cluster)
        if resource in _OPTIONAL:
            found = [obj for obj in found if not isinstance(obj, Unreadable)]
        return {obj.metadata.name: readable(obj) for obj in found}

    def snapshot(self, cluster: ClusterName) -> Snapshot:
        return Snapshot(
            {resource: self.of(resource, cluster) for resource in self.owned},
            frozenset(resource for resource, each in self.owned.items() if each.available),
        )

    def count(self, resource: Resource, cluster: ClusterName) -> int:
        return len(self.owned[resource].by_index("owner", cluster))

    def unreadable(self, cluster: ClusterName) -> Unreadable | None:
        """Return an object of the cluster for which `of` would raise, if there is one."""
        needed = (each for resource, each in self.owned.items() if resource not in _OPTIONAL)
        found = (obj for informer in needed for obj in informer.by_index("owner", cluster))
        return next((obj for obj in found if isinstance(obj, Unreadable)), None)

    def volumes_of(self, claims: Iterable[Claim]) -> dict[str, PersistentVolume]:
        """Return the volumes that these claims are bound to, but for any that cannot be read."""
        found = (self._volumes.get(("", claim.spec.volume_name)) for claim in claims)
        return {v.metadata.name: v for v in found if isinstance(v, PersistentVolume)}

    def keep(self, resource: Resource, response: bytes) -> Any:
        """Decode the answer to our own write, and show it in the cache at once."""
        obj = _TOLERANT[resource](response)
        self.owned[resource].observe(obj)
        return readable(obj)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for informer in self._all():
                tasks.create_task(informer.run())

    async def wait_synced(self) -> None:
        for informer in self._all():
            await informer.wait_synced()

    def feed(
        self, queue: WorkQueue[ClusterName], is_seen: Callable[[ClusterName, Manifest], bool]
    ) -> None:
        """From now on, enqueue each cluster that a change concerns. `is_seen` knows our writes."""

        def wake(clusters: Iterable[ClusterName], initial: bool) -> None:
            for cluster in clusters:
                if self.manifest(cluster):
                    queue.add(cluster, LOW_PRIORITY if initial else 0)

        def on_owned(old: Any, new: Any, initial: bool) -> None:
            # The manifests' own initial events cover every cluster.
            if not initial:
                wake({owner for obj in (old, new) if obj for owner in _owners(obj)}, initial)

        def on_cluster(
            group: str, old: Manifest | None, new: Manifest | None, initial: bool
        ) -> None:
            manifest = new or old
            assert manifest is not None
            namespace, name = manifest.metadata.namespace, manifest.metadata.name
            if new is None or initial or not is_seen(ClusterName(group, namespace, name), new):
                # What was edited or under way while no operator ran must not wait for the rest.
                routine = initial and manifest.rolled_out
                queue.add(ClusterName(group, namespace, name), LOW_PRIORITY if routine else 0)
            if new is None:  # its namesake in the other group may have been waiting for that
                wake((ClusterName(other, namespace, name) for other in self.clusters), False)

        def on_template(old: Manifest | None, new: Manifest | None, initial: bool) -> None:
            name = next(template.metadata.name for template in (new, old) if template)
            if not (old and new and old.intent == new.intent):
                wake(self.users_of(name), initial)

        def on_node(old: Node | None, new: Node | None, initial: bool) -> None:
            if not initial:
                name = next(node.metadata.name for node in (new, old) if node)
                pods = self.owned[kinds.PODS].by_index("node", name)
                wake({owner for pod in pods for owner in _owners(pod)}, initial)

        def on_autoscaler(old: Autoscaler | None, new: Autoscaler | None, initial: bool) -> None:
            if not initial:
                wake((c for hpa in (old, new) if hpa for c in self._scaled_by(hpa)), initial)

        for group, informer in self.clusters.items():
            informer.subscribe(functools.partial(on_cluster, group))
        for informer in self.owned.values():
            informer.subscribe(on_owned)
        if self.templates:
            self.templates.subscribe(on_template)
        self._nodes.subscribe(on_node)
        self.autoscalers.subscribe(on_autoscaler)

    def report_runs(self, handler: Callable[[ClusterName, str], None]) -> None:
        """From now on, pass on each server instance that is ready, or is deleted with its pod.

        A pass sees only the newest state, so a watch that lags can hide a whole run from it.
        """

        def on_pod(old: Any, new: Any, initial: bool) -> None:
            pods = [new] if isinstance(new, Pod) and new.server and new.server.ready else []
            gone = isinstance(old, Pod) and (new is None or new.metadata.uid != old.metadata.uid)
            for pod in [*pods, old] if gone and old.has_started else pods:
                for owner in _owners(pod):
                    handler(owner, pod.instance)

        self.owned[kinds.PODS].subscribe(on_pod)

    def report_deleted_config_maps(self, handler: Callable[[ClusterName, ConfigMap], None]) -> None:
        """From now on, pass on the last state of each ConfigMap that is deleted."""

        def on_config_map(old: Any, new: Any, initial: bool) -> None:
            for owner in _owners(old) if new is None and isinstance(old, ConfigMap) else ():
                handler(owner, old)

        self.owned[kinds.CONFIG_MAPS].subscribe(on_config_map)

    def users_of(self, template: str) -> list[ClusterName]:
        return [
            ClusterName(group, manifest.metadata.namespace, manifest.metadata.name)
            for group, informer in self.clusters.items()
            for manifest in informer.by_index("template", template)
        ]

    def autoscalers_of(self, namespace: str, kind: str, name: str) -> list[Autoscaler]:
        return self.autoscalers.by_index("target", (namespace, kind, name))

    def autoscalers_aimed_at(self, cluster: ClusterName) -> list[Autoscaler]:
        return [
            autoscaler
            for autoscaler in self.autoscalers_of(cluster.namespace, KIND, cluster.name)
            if autoscaler.spec.scale_target_ref.api_version.partition("/")[0] == cluster.group
        ]

    def _scaled_by(self, autoscaler: Autoscaler) -> Iterable[ClusterName]:
        namespace, kind, name = _target_of(autoscaler)
        if kind == KIND:
            return [ClusterName(group, namespace, name) for group in self.clusters]
        found = self.owned[kinds.STATEFUL_SETS].get((namespace, name))
        return _owners(found) if found else ()

    def _track_node(self, old: Node | None, new: Node | None, _initial: bool) -> None:
        nodes = dict(self._nodes_by_name)  # a plan in another thread may be reading the old one
        if new is not None:
            nodes[new.metadata.name] = new
        elif old is not None:
            nodes.pop(old.metadata.name, None)
        self._nodes_by_name = nodes

    def _all(self) -> list[Informer[Any]]:
        rest = (self._nodes, self._volumes, self.autoscalers, *filter(None, [self.templates]))
        return [*self.clusters.values(), *self.owned.values(), *rest]


def _owners(obj: Any) -> list[ClusterName]:
    meta = obj.metadata
    if isinstance(obj, Pod):
        return [ClusterName(meta.labels.group, meta.namespace, meta.labels.cluster)]
    return [ClusterName(meta.labels.get(GROUP, ""), meta.namespace, meta.labels.get(CLUSTER, ""))]


def _node_of(pod: Pod | Unreadable) -> list[str]:
    return [pod.spec.node_name] if isinstance(pod, Pod) else []


def _decode_node(raw: bytes) -> Node:
    """Keep an unreadable node's name and labels: the volumes of an absent one count as lost."""
    node: Node | Unreadable = _node_or_stand_in(raw)
    if isinstance(node, Unreadable):
        return Node(metadata=node.metadata)
    return node


def _target_of(autoscaler: Autoscaler) -> tuple[str, str, str]:
    target = autoscaler.spec.scale_target_ref
    return autoscaler.metadata.namespace, target.kind, target.name


def _same(old: Any, new: Any) -> bool:
    """Whether an update changed nothing that we read."""
    metadata = structs.replace(old.metadata, resource_version=new.metadata.resource_version)
    return bool(structs.replace(old, metadata=metadata) == new)
