"""Puts what the planner does in the user's terms, and leaves out its bookkeeping."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from controller.database.client.facts import NodeFacts
from controller.database.config.live import LiveChange, compare
from controller.database.config.tree import namespaces_of
from controller.forecast.result import Change, Setting
from controller.model.cluster import Cluster
from controller.model.quantity import parse_quantity
from controller.plan import steps
from controller.plan.rollout.needs import relies_on_cgroup
from controller.plan.safety.effects import effect_of
from controller.plan.state.picture import Picture
from controller.plan.state.situation import Situation
from controller.plan.steps import Doable, Ref
from controller.resources import contract
from controller.resources.budget import budget_name
from controller.resources.claims import claim_name, volume_holding
from controller.resources.shared import build_shared

# For these, which pods go together is the point.
_BATCHED = ("add", "remove", "restart", "warm-restart")
_PATHS_NAMED = 8
_RESTART_CAUSES = {
    "ImageChanged": "The image changed.",
    "PodSpecChanged": "The pod spec changed.",
    "ConfigChanged": "The config changed.",
    "VolumeExpanded": "The server reads a device's size when it starts.",
    "ManualRestart": "spec.operations asks for it.",
    "WarmRestart": "spec.operations asks for it.",
}


def changes_of(act: Doable, picture: Picture) -> Iterator[Change]:
    """`picture` is the one that the act was planned on."""
    match act:
        case steps.Grow():
            yield Change("add", act.pods)
        case steps.Shrink():
            yield Change("remove", act.pods, act.note)
        case steps.Restart():
            detail = " ".join(filter(None, (*_about_restart(act, Situation(picture)), act.note)))
            yield Change("warm-restart" if act.warm else "restart", _names(act.pods), detail)
            if act.claims:
                yield Change("delete-claim", _names(act.claims), "Local; replaced by empty ones.")
        case steps.Reconfigure() if act.changes:
            yield Change("set-live", (act.pod.name,), settings=_settings(act.changes))
        case steps.Resize():
            yield Change("resize", (act.pod.name,), "In place, with no restart.")
        case steps.Hibernate():
            yield Change("hibernate", act.pods, "They stop together, and their claims stay.")
        case steps.Wake():
            pods = (f"{ref.name}-{n}" for ref, had in act.sets.items() for n in range(had))
            yield Change("wake", tuple(pods), "They start from their claims.")
        case steps.SetFactors():
            for pod, changes in act.changes.items():
                yield Change("set-live", (pod,), settings=_settings(changes))
        case steps.SetRoster():
            for namespace, nodes in act.rosters.items():
                yield Change("set-roster", (namespace,), f"To {','.join(nodes)}.")
        case steps.SyncAccess():
            yield Change("sync-access", (), "Users and roles are made to match the manifest.")
        case steps.ReleaseClaims():
            if act.delete:
                yield Change("delete-claim", _names(act.delete), "cascadeDelete is true.")
            if act.keep:
                yield Change("keep-claim", _names(act.keep), "Wiped if a pod takes it again.")
        case steps.CreateClaim() if act.volume.claim:
            name = claim_name(act.volume.name, act.pod)
            yield Change("create-claim", (name,), f"Of {act.volume.claim.size}.")
        case steps.PatchClaim() if act.labels is not None:
            name = f"PersistentVolumeClaim/{act.claim.name}"
            yield Change("update", (name,), "It gets the manifest's labels and annotations.")
        case steps.ExpandClaim():
            before = picture.claims[act.claim.name].spec.resources.requests.storage
            yield Change("expand-claim", (act.claim.name,), f"From {before} to {act.size}.")
        case steps.Refill():
            yield Change("refill", (act.pod.name,), _copied(act, picture))
        case steps.OrderCleaning():
            yield from _wipes(act, picture)


def merged(changes: Iterable[Change]) -> tuple[Change, ...]:
    """One entry for the same change to several targets, unless another kind came between."""
    found: list[Change] = []
    for change in changes:
        index = _like(change, found)
        if index is None:
            found.append(change)
        else:
            found[index] = replace(found[index], targets=found[index].targets + change.targets)
    return tuple(found)


def object_changes(old: Cluster | None, new: Cluster) -> Iterator[Change]:
    """Of Services, policies, monitors and the budget, none of which disturbs a server."""
    before, after = _other_objects(old) if old else {}, _other_objects(new)
    yield from (Change("create", (name,)) for name in after if name not in before)
    yield from (Change("update", (n,)) for n in after if before.get(n, after[n]) != after[n])
    yield from (Change("delete", (name,)) for name in before if name not in after)


def _other_objects(cluster: Cluster) -> dict[str, object]:
    pods = [name for rack in cluster.racks for name in rack.pod_names]
    built = build_shared(cluster, pods=pods, operator_namespace="operator")
    found: dict[str, object] = {f"{o['kind']}/{o['metadata']['name']}": o for o in built}
    if cluster.max_unavailable is not None:
        found[f"PodDisruptionBudget/{budget_name(cluster)}"] = cluster.max_unavailable
    return found


def _about_restart(act: steps.Restart, situation: Situation) -> Iterator[str]:
    """Say why pods restart, and what that makes the cluster copy."""
    cluster, [member] = situation.cluster, situation.named([act.pods[0].name])
    if act.reason == "ConfigChanged" and member.settings and member.target:
        changed = compare(
            member.settings, member.target.settings, edition=cluster.edition, version=member.version
        )
        paths = [*changed.static, *(change.path for change in changed.live)]
        rest = f" and {len(paths) - _PATHS_NAMED} more" * (len(paths) > _PATHS_NAMED)
        yield (
            f"The config changed: {', '.join(paths[:_PATHS_NAMED])}{rest}."
            if paths
            else "The config changed."
        )
        if (
            cluster.edition.warm_restart
            and not (act.warm or changed.cold)
            and relies_on_cgroup(member.target)
        ):
            yield "It would be warm with an indexes-memory-budget, or without cgroup-mem-tracking."
    else:
        yield _RESTART_CAUSES.get(act.reason, act.reason)
    if lost := sorted(effect_of(situation, act).destroyed):
        yield f"It starts empty in namespace {', '.join(lost)}."
    if member.name in situation.ledger.quiesced and not effect_of(situation, act).keeps_data:
        yield "First its whole share is copied to the others."


def _like(change: Change, earlier: list[Change]) -> int | None:
    for index in reversed(range(len(earlier))):
        if change.action in _BATCHED or earlier[index].action != change.action:
            break
        if replace(earlier[index], targets=change.targets) == change:
            return index
    return None


def _wipes(chore: steps.OrderCleaning, picture: Picture) -> Iterator[Change]:
    """Initialising a new claim destroys nothing, and is not listed."""
    for order in chore.orders:
        method, volume, *file = order.split(":", 2)
        name = claim_name(volume, chore.pod.name)
        if picture.claims[name].state != contract.NEW:
            yield Change("wipe-claim", (name,), f"Only {file[0]}." if file else f"By {method}.")


def _copied(act: steps.Refill, picture: Picture) -> str:
    """Say how much moves to the pod: its share of each namespace, and the most that this can be."""
    rack = next(rack for rack in picture.cluster.racks if act.pod.name in rack.pod_names)
    shares = []
    for namespace in (n for n in namespaces_of(rack.config) if n.name in act.namespaces):
        holders = sum(
            any(facts.name == namespace.name for facts in reply.namespaces)
            for reply in picture.replies.values()
            if isinstance(reply, NodeFacts)
        )
        share = min(1, picture.ledger.factors[namespace.name] / (holders + 1))
        volumes = (volume_holding(rack.storage, path) for path in namespace.devices)
        devices = sum(int(parse_quantity(v.claim.size)) for v in volumes if v and v.claim)
        size = devices + namespace.file_size * len(namespace.files)
        most = size * (namespace.stop_writes_used_pct or 100) / 100 / 2**30
        shares.append(
            f"its share of namespace {namespace.name} ({share:.0%}, at most {most:.1f} GiB)"
        )
    copied = "; and ".join(shares)
    return f"It starts empty, so that no deleted record returns, and copies back {copied}."


def _names(refs: Iterable[Ref]) -> tuple[str, ...]:
    return tuple(ref.name for ref in refs)


def _settings(changes: Iterable[LiveChange]) -> tuple[Setting, ...]:
    return tuple(Setting(change.path, change.old, change.new) for change in changes)
