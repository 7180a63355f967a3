"""Brings the objects that we build in line with a plan, by server-side apply."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from controller.model.cluster import Cluster, Metadata
from controller.observed.objects import Built, StatefulSet
from controller.plan.rollout.racks import build_rack
from controller.plan.state.situation import Situation
from controller.plan.steps import Plan, RackObjects
from controller.reconcile.act.context import PassContext
from controller.reconcile.act.drift import is_subset
from controller.reconcile.observe.caches import DECODERS, Snapshot
from controller.reconcile.observe.memory import Memory
from controller.reconcile.observe.ownership import is_ours, name_conflict
from controller.resources.budget import build_budget
from controller.resources.config_map import config_map_name
from controller.resources.contract import POD_SERVICE
from controller.resources.labels import Object, object_labels, owned_metadata
from controller.resources.shared import build_shared
from informers import resource as kinds
from informers.client import ApiError
from informers.resource import Resource

# A digest of what was last applied. Comparing cannot tell that a field has left the manifest.
APPLIED = "acko.io/applied"

_BY_KIND = {resource.kind: resource for resource in DECODERS}
# These go when the manifest no longer asks for them. Racks' objects go by the plan's chores.
_PRUNED = tuple(
    DECODERS.keys() - {kinds.PODS, kinds.CLAIMS, kinds.STATEFUL_SETS, kinds.CONFIG_MAPS}
)
_EVENT_NOUNS = {"PodDisruptionBudget": "PDB"}
_ACTIVITIES = {
    "PodDisruptionBudget": "PDB",
    "ServiceMonitor": "Monitoring",
    "PrometheusRule": "Monitoring",
    "CiliumNetworkPolicy": "NetworkPolicy",
}


class Write(Struct, frozen=True):
    resource: Resource
    name: str
    live: Built | None
    wanted: Object | None  # None to delete it

    @property
    def concerns_pods(self) -> bool:
        """Whether a step depends on this write."""
        return self.resource in (kinds.BUDGETS, kinds.CONFIG_MAPS, kinds.STATEFUL_SETS)

    @property
    def activity(self) -> str:
        """The `reason` under which acko_reconcile_errors_total counts its failure."""
        return _ACTIVITIES.get(self.resource.kind, self.resource.kind)

    @property
    def subject(self) -> str:
        return f"{self.resource.kind} {self.name}"

    @property
    def digest(self) -> str:
        return _digest_in(self.wanted) if self.wanted else ""


class Convergence(Struct, frozen=True):
    writes: tuple[Write, ...] = ()
    # Of objects without which the servers run as well. None while the manifest stands still.
    optional: tuple[Write, ...] | None = ()
    unserved: tuple[str, ...] = ()  # wanted kinds whose CRD is missing
    # What was found to need no write, and need not be rendered again. None if that is no news.
    racks: dict[str, object] | None = None
    inputs: object = None

    def remember(self, memory: Memory) -> None:
        """Store what needs no write. `pending_writes` cannot, as its thread may outlive a pass."""
        if self.racks is not None:
            memory.racks = self.racks
        if self.inputs is not None:
            memory.converged_inputs = self.inputs


def pending_writes(
    owned: Snapshot, memory: Memory, situation: Situation, plan: Plan, operator_namespace: str
) -> Convergence:
    """The budget comes first, so that it closes before anything else changes."""
    cluster = situation.cluster
    cached = {
        resource: owned.objects[resource]
        for resource in (*_PRUNED, kinds.STATEFUL_SETS, kinds.CONFIG_MAPS)
    }
    writes = [
        *_budget_writes(memory, situation, plan),
        *_restorations(owned, memory, situation, plan),
    ]
    if plan.racks is None:
        return Convergence(tuple(writes), optional=None)

    pods = _pod_names(situation)
    states = [
        _state_of(obj)
        for kind, found in cached.items()
        if kind is not kinds.BUDGETS
        for obj in found.values()
    ]
    inputs = (cluster, plan.racks, pods, states)
    if inputs == memory.converged_inputs:
        return Convergence(tuple(writes))

    before, unserved, kept = len(writes), [], set()
    sources = _rack_sources(cluster, plan.racks, owned)
    changed = [r for r in plan.racks if sources[r.rack.name] != memory.racks.get(r.rack.name)]
    for wanted in _wanted(situation, changed, pods, operator_namespace):
        resource, object_name = _BY_KIND[wanted["kind"]], wanted["metadata"]["name"]
        kept.add((resource, object_name))
        if resource not in owned.served:
            unserved.append(resource.kind)
        elif write := _write_for(memory, resource, cached[resource].get(object_name), wanted):
            writes.append(write)
    written = {write.name for write in writes}
    racks = {
        rack.name: sources[rack.name]
        for rack in (objects.rack for objects in plan.racks)
        if written.isdisjoint((rack.name, config_map_name(cluster, rack)))
    }
    for resource in _PRUNED:
        for object_name, live in cached[resource].items():
            needed = (resource, object_name) in kept or (
                resource is kinds.BUDGETS and cluster.max_unavailable
            )
            if (
                not needed
                and is_ours(live.metadata, cluster)
                and not live.metadata.deletion_timestamp
            ):
                writes.append(Write(resource, object_name, live, None))
    return Convergence(
        tuple(write for write in writes if not _is_optional(write, cluster)),
        tuple(write for write in writes if _is_optional(write, cluster)),
        tuple(unserved),
        racks,
        inputs if len(writes) == before and not unserved else None,
    )


async def carry_out_write(context: PassContext, write: Write) -> None:
    cluster, resource, live = context.cluster, write.resource, write.live
    if write.wanted is None:
        assert live is not None
        await context.delete(resource, write.name, live.metadata.uid)
        return
    if live is None and await _exists_unseen(context, resource, write.name):
        return
    body = write.wanted
    if isinstance(live, StatefulSet):
        # It carries `replicas`, which must never be written back from an older view.
        metadata = {**body["metadata"], "resourceVersion": live.metadata.resource_version}
        body = {**body, "metadata": metadata}
    with context.writing(resource, write.name):
        response = await context.client.apply(resource, cluster.namespace, write.name, body)
    result = context.caches.keep(resource, response)
    if live is not None and not _matches(write.wanted, result):
        result = await _remove_intruders(context, write, result)
    context.memory.converged[resource.kind, write.name] = (
        hash(_digest_in(write.wanted)),
        _state_of(result),
    )
    if live is None or resource is not kinds.BUDGETS:  # the budget changes with every migration
        noun, verb = (
            _EVENT_NOUNS.get(resource.kind, resource.kind),
            "Updated" if live else "Created",
        )
        context.event(f"{noun}{verb}", f"{verb} the {resource.kind} {write.name}.")


def _budget_writes(memory: Memory, situation: Situation, plan: Plan) -> Iterator[Write]:
    cluster, live = situation.cluster, situation.picture.budget
    # A manifest that stands still creates nothing, but its budget goes on following the data.
    kept = live is not None if plan.racks is None else cluster.max_unavailable is not None
    if plan.allowance and kept:
        wanted = build_budget(cluster, min_available=plan.allowance.min_available)
        if write := _write_for(memory, kinds.BUDGETS, live, wanted):
            yield write


def _restorations(
    owned: Snapshot, memory: Memory, situation: Situation, plan: Plan
) -> Iterator[Write]:
    """Make deleted ConfigMaps again as they were, unless the plan builds them from the manifest."""
    cluster, live = situation.cluster, owned.objects[kinds.CONFIG_MAPS]
    built = {config_map_name(cluster, objects.rack) for objects in plan.racks or ()}
    for name in sorted(situation.picture.config_maps.keys() - live.keys() - built):
        old = situation.picture.config_maps[name]
        kept = Metadata(labels=old.metadata.labels, annotations=old.metadata.annotations)
        wanted = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": owned_metadata(cluster, name, extra=kept),
            "data": msgspec.json.decode(old.content),
        }
        yield from filter(None, [_write_for(memory, kinds.CONFIG_MAPS, None, wanted)])


def _is_optional(write: Write, cluster: Cluster) -> bool:
    """Servers find each other through the headless Service, and may advertise their own ones."""
    if write.resource is kinds.SERVICES and write.wanted:
        return write.name != cluster.name and POD_SERVICE not in write.wanted["metadata"]["labels"]
    return not write.concerns_pods


def _pod_names(situation: Situation) -> list[str]:
    return sorted({*situation.wanted_pods, *(member.name for member in situation.members)})


def _rack_sources(
    cluster: Cluster, racks: Sequence[RackObjects], owned: Snapshot
) -> dict[str, object]:
    """List all that decides each rack's writes, so that a change in one renders no other."""
    sets, config_maps = owned.objects[kinds.STATEFUL_SETS], owned.objects[kinds.CONFIG_MAPS]
    sources: dict[str, object] = {}
    for objects in racks:
        rack = objects.rack
        live = sets.get(rack.name), config_maps.get(config_map_name(cluster, rack))
        sources[rack.name] = cluster, objects, [each and _state_of(each) for each in live]
    return sources


def _wanted(
    situation: Situation, racks: Sequence[RackObjects], pods: list[str], operator_namespace: str
) -> Iterator[Object]:
    cluster = situation.cluster
    yield from build_shared(cluster, pods=pods, operator_namespace=operator_namespace)
    for objects in racks:
        yield from build_rack(cluster, objects, situation.picture.sets.get(objects.rack.name))


def _write_for(
    memory: Memory, resource: Resource, live: Built | None, wanted: Object
) -> Write | None:
    metadata = wanted["metadata"]
    metadata["annotations"] = {**metadata.get("annotations", {}), APPLIED: _digest(wanted)}
    if live is not None:
        if live.metadata.deletion_timestamp:
            return None
        # An admission webhook may keep the two apart. Applying again would change nothing.
        outcome = memory.converged.get((resource.kind, metadata["name"]))
        if outcome == (hash(_digest_in(wanted)), _state_of(live)) or _matches(wanted, live):
            return None
    return Write(resource, metadata["name"], live, wanted)


def _digest(wanted: Object) -> str:
    """Without claim templates, which the API server fills in and we then hand back."""
    spec = {k: v for k, v in wanted.get("spec", {}).items() if k != "volumeClaimTemplates"}
    text = msgspec.json.encode({**wanted, "spec": spec}, order="sorted")
    return hashlib.sha256(text).hexdigest()[:16]


def _digest_in(wanted: Object) -> str:
    return str(wanted["metadata"]["annotations"][APPLIED])


def _state_of(live: Built) -> int:
    """Changes with anything that we might have to repair, but not with the object's status."""
    meta = live.metadata
    return hash(
        (
            meta.uid,
            live.packed,
            *meta.labels.items(),
            *meta.annotations.items(),
            meta.owner_references,
        )
    )


def _content_of(wanted: Object) -> tuple[str, Any]:
    key = "data" if "data" in wanted else "spec"
    return key, wanted[key]


def _matches(wanted: Object, live: Built) -> bool:
    metadata, owners = wanted["metadata"], {owner.uid for owner in live.metadata.owner_references}
    return (
        is_subset(metadata["annotations"], live.metadata.annotations)
        and is_subset(metadata["labels"], live.metadata.labels)
        and all(owner["uid"] in owners for owner in metadata["ownerReferences"])
        and is_subset(_content_of(wanted)[1], msgspec.json.decode(live.content))
    )


async def _remove_intruders(context: PassContext, write: Write, result: Built) -> Built:
    """Apply leaves alone the list items that others added, such as an edited port's new self."""
    assert write.wanted is not None
    key, content = _content_of(write.wanted)
    found = msgspec.json.decode(result.content)
    patch = {k: v for k, v in content.items() if not is_subset(v, found.get(k))}
    if not patch:
        return result
    body = {"metadata": {"resourceVersion": result.metadata.resource_version}, key: patch}
    response = await context.client.patch(
        write.resource, context.cluster.namespace, write.name, body
    )
    return context.caches.keep(write.resource, response)  # type: ignore[no-any-return]


async def _exists_unseen(context: PassContext, resource: Resource, name: str) -> bool:
    """The caches hold only objects with our labels, so a name that looks free may be taken."""
    cluster: Cluster = context.cluster
    try:
        found = DECODERS[resource](await context.client.get(resource, cluster.namespace, name))
    except ApiError as error:
        if error.status == 404:
            return False
        raise
    if not is_ours(found.metadata, cluster) or APPLIED not in found.metadata.annotations:
        remedy = "Delete or rename it, or give the cluster another name"
        raise name_conflict(resource.kind, name, remedy)
    patch = {"metadata": {"labels": object_labels(cluster.dialect, cluster.name)}}
    context.caches.keep(
        resource, await context.client.patch(resource, cluster.namespace, name, patch)
    )
    return True
