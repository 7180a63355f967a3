"""Events and counters that follow from a change of status. Each thing is said once."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from controller.model.annotations import RESYNC_TEMPLATE
from controller.model.clock import seconds_of
from controller.plan.ledger.entries import Revival, loss_in_words
from controller.plan.pods.rack_overrides import MAX_RACK_ID, override_text, parse_rack_id
from controller.plan.state.situation import Situation
from controller.plan.steps import Plan, Wait
from controller.reconcile.act.context import Reporter
from controller.reconcile.observe.memory import Memory
from controller.reconcile.status.build import Status, condition_of
from controller.reconcile.status.causes import causes_of
from controller.reconcile.status.text import printable_status
from metrics.clusters import ClusterSeries

Notice = tuple[str, str]  # an event's reason and message

_TROUBLE = (
    "PodFailing",
    "PodNotCreated",
    "NodeSilent",
    "NodeUnreachable",
    "DuplicateNodeId",
    "PartitionsUnavailable",
    "AddressMissing",
)
# Over in a moment, or announced by the act itself.
_UNANNOUNCED = (
    "Observing",
    "Finishing",
    "ClosingBudget",
    "UpdatingTemplate",
    "ScalingUp",
    "ScalingDown",
    "Restarting",
    "Quiescing",
    "Reconfiguring",
    "ReleasingClaims",
    "SettingRoster",
    "Paused",
    "RoomLow",
    "WritesRefused",
    "Resizing",
)
_RENAMED = {"SyncingAccess": "ACLSyncStarted"}
# Conditions that are bad news when true. Each has an event of its name.
_WARNINGS = (
    "Degraded",
    "AutoscalerConflict",
    "BatchLimited",
    "DynamicConfigDegraded",
    "RoomLow",
    "WritesRefused",
)


def announce_changes(
    event: Reporter, series: ClusterSeries, before: Status, after: Status, now: float
) -> None:
    after = printable_status(after)  # as it is stored, or it would differ from `before` for ever
    reason, wait = str(after.get("reason", "")), condition_of(after, "Progressing")
    held = condition_of(after, "Held").get("status") == "True"
    reworded = held and wait.get("message") != condition_of(before, "Progressing").get("message")
    if (reason != before.get("reason") or reworded) and reason not in _UNANNOUNCED:
        event(
            _RENAMED.get(reason, reason),
            wait.get("message", ""),
            warning=held or reason in _TROUBLE,
        )
    for kind in _WARNINGS:
        old, new = condition_of(before, kind), condition_of(after, kind)
        said = old.get("status") == "True" and old.get("reason") == new.get("reason")
        if new.get("status") == "True" and not said:
            event(kind, new["message"], warning=True)
    old, new = condition_of(before, "ACLSynced"), condition_of(after, "ACLSynced")
    if new.get("reason") == "ACLSyncFailed" and new["message"] != old.get("message"):
        event("ACLSyncError", new["message"], warning=True)
    if new.get("reason") == "PublicPassword" != old.get("reason"):
        event("PublicPassword", new["message"], warning=True)
    _announce_losses(event, before.get("progress", {}), after.get("progress", {}))
    _announce_restarts(event, before, after)
    _announce_pause(event, series, before, after, now)
    _announce_template(
        event, before.get("templateSnapshot") or {}, after.get("templateSnapshot") or {}
    )


def announce_deferral(
    event: Reporter, series: ClusterSeries, situation: Situation, plan: Plan, before: Status
) -> None:
    wait = plan.outcome
    shrinking = any(member.surplus and not member.departing for member in situation.members)
    reason = wait.reason if isinstance(wait, Wait) else ""
    if shrinking and reason in ("Migrating", *_TROUBLE) and reason != before.get("reason"):
        series.count("acko_scaledown_deferrals_total")
        event("ScaleDownDeferred", "The next pod is removed once the cluster has settled.")


def announce_notices(
    event: Reporter, memory: Memory, notices: Iterable[Notice], *, quiet: bool
) -> None:
    """Standing warnings, said when they arise. With `quiet`, an earlier process has said them."""
    standing = frozenset(notices)
    if not quiet:
        for reason, message in sorted(standing - (memory.announced or set())):
            event(reason, message, warning=True)
    memory.announced = standing


def standing_notices(situation: Situation) -> Iterator[Notice]:
    edition = situation.cluster.edition.name
    yield from causes_of(situation)
    for member in situation.members:
        text = override_text(situation, member)
        if text is not None and parse_rack_id(text) is None:
            message = (
                f"The rack override {text[:40]!r} of {member.name} is ignored: "
                f"it must be 0 to {MAX_RACK_ID}."
            )
            yield "InvalidRackOverride", message
        if member.facts and member.facts.edition not in ("", edition):
            message = (
                f"The image's name says {edition}, but the server says {member.facts.edition}. "
                "Put `enterprise` in the name of an Enterprise image, and of no other."
            )
            yield "EditionMismatch", message


def _announce_losses(event: Reporter, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """Say when the user's consent is used, and when records may be lost or back."""
    if new == old:
        return
    consent, before = new.get("consent", {}), old.get("consent", {})
    if consent.get("state") == "used" and "cause" in consent and consent != before:
        event("DataLossAccepted", f"Going ahead, although {consent['cause']}.", warning=True)
    for name, at in new.get("losses", {}).items():
        if at != old.get("losses", {}).get(name):
            words = loss_in_words(name)
            event("RecordsMayBeLost", words[0].upper() + words[1:], warning=True)
    for name, latest in new.get("revivals", {}).items():
        if latest != old.get("revivals", {}).get(name):
            message = msgspec.convert(latest, Revival).in_words(name)
            event("DeletedRecordsMayBeBack", message, warning=True)


def _announce_restarts(event: Reporter, before: Status, after: Status) -> None:
    was, now = before.get("pendingRestartPods"), after.get("pendingRestartPods")
    if now and not was:
        event("RollingRestartStarted", f"Pods to restart: {len(now)}.")
    change = condition_of(before, "Progressing")
    if after.get("phase") == "Completed" and change.get("status") == "True":
        restarts = after.get("progress", {}).get("restarts", {}).values()
        if any(last["at"] >= seconds_of(change["lastTransitionTime"]) for last in restarts):
            event("RollingRestartCompleted", "The restarted pods have joined and settled.")
    old, new = (status.get("operationStatus") or {} for status in (before, after))
    if new and (old.get("id"), old.get("phase")) != (new["id"], new["phase"]):
        event("Operation", f"The {new['kind']} {new['id']} is {new['phase']}.")


def _announce_pause(
    event: Reporter, series: ClusterSeries, before: Status, after: Status, now: float
) -> None:
    old, new = (condition_of(status, "ReconciliationPaused") for status in (before, after))
    if new.get("status") == "True" and old.get("status") != "True":
        event("ReconciliationPaused", "spec.paused is true, so the operator changes nothing.")
    elif new.get("status") == "False" and old.get("status") == "True":
        series.observe(
            "acko_cluster_paused_duration_seconds", now - seconds_of(old["lastTransitionTime"])
        )
        event("ReconciliationResumed", "The operator is at work again.")


def _announce_template(event: Reporter, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    if new and new.get("resourceVersion") != old.get("resourceVersion"):
        event("TemplateApplied", f"Took a copy of the template {new['name']}.")
    elif new and not new["synced"] and old.get("synced"):
        message = (
            f"The template {new['name']} has changed. To follow it, set the annotation "
            f'{RESYNC_TEMPLATE}: "true".'
        )
        event("TemplateDrifted", message, warning=True)
