"""The forecast for one cluster that is created, edited or deleted."""

from collections.abc import Iterator

from msgspec.structs import replace

from controller.api.parse import with_size
from controller.api.report import Report
from controller.api.size import check_size
from controller.api.update import check_update
from controller.database.config.tree import namespaces_of
from controller.forecast.assumptions import assumptions
from controller.forecast.changes import merged, object_changes
from controller.forecast.result import Change, Forecast, Verdict
from controller.forecast.rollout import Rollout, roll_out
from controller.forecast.world import World
from controller.model.annotations import ALLOW_DATA_LOSS
from controller.model.cluster import Cluster
from controller.model.findings import Finding
from controller.plan.steps import Wait

# Claims name their owner by UID, which a manifest in a file lacks.
_UID = "forecast"


class NeverSettles(Exception):
    """The old manifest gives no settled cluster to start from."""


def forecast_creation(new: Cluster) -> Forecast:
    new = _at_any_time(new)
    return replace(_forecast(None, new, roll_out(World(), new)), event="create")


def forecast_edit(old: Cluster, new: Cluster) -> Forecast:
    has_windows = bool(new.windows)
    old, new = _at_any_time(old), _at_any_time(new)
    if new.autoscaling:
        new = with_size(new, old.size)  # only the autoscaler changes the size, never an edit
    findings = _admission(old, new)
    if errors := tuple(str(finding) for finding in findings if not finding.warning):
        return Forecast(
            namespace=new.namespace,
            name=new.name,
            verdict="refused",
            reason="InvalidSpec",
            messages=errors,
            assumptions=(f"The autoscaler has the size at {old.size}.",) if old.autoscaling else (),
        )
    forecast = _forecast(old, new, roll_out(_settled(old), new))
    stands_still = forecast.verdict == "held" and not forecast.changes
    overridden = () if stands_still else _overridden_hold(old, new)
    warnings = *map(str, findings), *overridden, *forecast.warnings
    forecast = _stalled_by_move(old, new, replace(forecast, warnings=warnings))
    stops = any(
        change.action in ("restart", "warm-restart", "remove") for change in forecast.changes
    )
    timing = ("A maintenance window is open. Until one is, no pod is stopped.",) * (
        has_windows and stops
    )
    return replace(forecast, assumptions=forecast.assumptions + timing)


def forecast_deletion(old: Cluster) -> Forecast:
    """Kubernetes does all of it, by owner references."""
    kubernetes = _settled(replace(_at_any_time(old), hibernated=False)).kubernetes
    claims = (
        Change("delete-claim", (name,), "cascadeDelete is true.")
        if claim.metadata.owner_references
        else Change("keep-claim", (name,), "A new cluster of this name finds its data again.")
        for name, claim in kubernetes.claims.items()
    )
    removal = Change("remove", tuple(kubernetes.pods), "Records that are on no claim are lost.")
    return Forecast(
        namespace=old.namespace,
        name=old.name,
        event="delete",
        warnings=("spec.deletionProtection refuses this until it is false.",)
        * old.deletion_protection,
        changes=merged([removal, *sorted(claims, key=lambda change: change.action)]),
        assumptions=(
            "It is deleted. `kubectl apply` alone leaves a cluster that it is not given.",
        ),
    )


def _at_any_time(cluster: Cluster) -> Cluster:
    return replace(cluster, uid=_UID, windows=())


def _stalled_by_move(old: Cluster, new: Cluster, forecast: Forecast) -> Forecast:
    """End the forecast at the first pod that is pinned elsewhere while it keeps its claims."""
    before = {rack.name: rack for rack in old.racks}
    stuck: dict[str, str] = {}
    for rack in (rack for rack in new.racks if rack.name in before):
        storage, was = rack.storage, before[rack.name]
        replaced = storage.local_classes if storage.delete_local_on_restart else ()
        if any(v.claim and v.claim.storage_class not in replaced for v in storage.volumes):
            for field in ("zone", "region", "node_name"):
                if getattr(was, field) and getattr(rack, field) not in ("", getattr(was, field)):
                    stuck |= dict.fromkeys(rack.pod_names, getattr(was, field))
    for index, change in enumerate(forecast.changes):
        if change.action == "restart" and (pod := change.targets[0]) in stuck:
            message = (
                f"{pod} stays Pending, as its claims are bound in {stuck[pod]}, unless they can be "
                "reached from anywhere. Give the rack a new `revision` in the same edit."
            )
            return replace(
                forecast,
                verdict="stalls",
                reason="WaitingForCapacity",
                messages=(message,),
                changes=forecast.changes[: index + 1],
                warnings=(),
            )
    return forecast


def _admission(old: Cluster, new: Cluster) -> tuple[Finding, ...]:
    report = Report()
    if old.dialect != new.dialect:
        report.error(
            "apiVersion",
            f"a cluster cannot move from {old.dialect.group} to {new.dialect.group}, and two of "
            "one name would collide; keep the group, or give the new cluster another name",
        )
        return report.findings
    check_size(new.size, new.autoscaling, new.edition, "spec.size", report)
    return (*report.findings, *check_update(old, new))


def _settled(old: Cluster) -> World:
    """As the planner itself leaves it, so every note on a pod or a claim is in place."""
    world = World()
    awake = replace(old, paused=False, hibernated=False, ordered_start=False)
    if wait := roll_out(world, awake).wait:
        raise NeverSettles(wait.message)
    if old.hibernated:
        roll_out(world, replace(awake, hibernated=True))
    world.servers.filled = frozenset(n.name for r in old.racks for n in namespaces_of(r.config))
    return world


def _forecast(old: Cluster | None, new: Cluster, rollout: Rollout) -> Forecast:
    objects = object_changes(old, new) if rollout.accepted else ()
    changes, wait = merged([*objects, *rollout.changes]), rollout.wait
    if wait and wait.reason == "Hibernated":
        wait = None
    sleeping = any(change.action == "hibernate" for change in changes)
    reviving = {n.name for rack in new.racks for n in namespaces_of(rack.config) if n.revives}
    return Forecast(
        namespace=new.namespace,
        name=new.name,
        verdict=_verdict(wait),
        reason=wait.reason if wait else "",
        messages=(wait.message,) if wait else (),
        changes=changes,
        warnings=tuple(
            f"Records that were deleted from namespace {name} may come back: restarted pods read "
            f"their own disks, as {revival.why}."
            for name, revival in sorted(rollout.revivals.items())
        )
        + tuple(
            f"Records that were deleted from namespace {name} may come back when it wakes."
            for name in sorted(reviving if sleeping else ())
        ),
        assumptions=tuple(assumptions(old, new, changes)),
    )


def _verdict(wait: Wait | None) -> Verdict:
    if wait is None:
        return "completes"
    if wait.phase == "Paused":
        return "paused"
    if wait.phase == "Error":
        return "refused"
    return "held" if wait.held else "stalls"


def _overridden_hold(old: Cluster, new: Cluster) -> Iterator[str]:
    """With the annotation the steps look harmless, so say what they cost."""
    if new.allow_data_loss and not new.paused:
        wait = roll_out(_settled(old), replace(new, allow_data_loss=False)).wait
        if wait and ALLOW_DATA_LOSS in wait.message:
            cause = wait.message.removeprefix("Held: ").partition(". ")[0]
            yield f"{ALLOW_DATA_LOSS} lets this go ahead, although {cause}."
