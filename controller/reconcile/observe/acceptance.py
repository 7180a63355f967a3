"""From a stored manifest to the cluster that a pass works on, or the reason why there is none."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from controller.api.doors import check_template_doors
from controller.api.parse import applied_status, parse_applied, parse_cluster
from controller.api.report import Report
from controller.api.update import check_new, check_update
from controller.model.annotations import RESYNC_TEMPLATE
from controller.model.clock import timestamp
from controller.model.cluster import Cluster
from controller.plan.ledger.entries import Ledger
from controller.plan.rollout.refusals import refusal
from controller.plan.steps import PATIENT, Wait
from controller.reconcile.observe.manifest import Manifest

LONGEST_REFUSAL = 4000


class Acceptance(Struct, frozen=True, kw_only=True):
    # If the manifest is refused: the last one that was not, so that status and gates stay live.
    cluster: Cluster | None
    refusal: Wait | None = None
    warnings: tuple[str, ...] = ()
    snapshot: Mapping[str, Any] | None = None  # status.templateSnapshot
    resync_asked: bool = False
    lacks_size: bool = False  # an autoscaler owns the size, and cannot read it while it is absent


def accept_manifest(
    manifest: Manifest, template: Manifest | None, ledger: Ledger, now: float
) -> Acceptance:
    document = manifest.document()
    resync = document["metadata"]["annotations"].get(RESYNC_TEMPLATE) == "true"
    stored = document["status"].get("templateSnapshot")

    def refused(errors: str, warnings: tuple[str, ...] = ()) -> Acceptance:
        message = f"The manifest is refused, and its pods are left alone: {errors}"
        return Acceptance(
            cluster=_last_accepted(document, ledger),
            refusal=refusal(message[:LONGEST_REFUSAL]),
            warnings=warnings,
            snapshot=stored,
        )

    if manifest.fault:
        return refused(manifest.fault)
    if template and (fault := template.fault or _open_doors(template)):
        if resync or not stored or stored.get("name") != manifest.template_name:
            return refused(f"in the template {manifest.template_name}, {fault}")
        template = None  # the cluster goes on with its copy
    snapshot = _snapshot(manifest.template_name, stored, template, resync=resync, now=now)
    if manifest.template_name and snapshot is None:
        missing = Wait(
            reason="TemplateResolutionError",
            message=f"The AerospikeClusterTemplate {manifest.template_name} does not exist, or the "
            "operator may not read it. Create it, or correct spec.templateRef.name.",
            phase="Error",
            poll=PATIENT,
            held=True,
        )
        return Acceptance(
            cluster=_last_accepted(document, ledger), refusal=missing, snapshot=stored
        )

    parsed = parse_cluster(document, template=snapshot["spec"] if snapshot else None)
    findings = list(parsed.findings)
    if parsed.cluster and _was_edited(document, resync):
        applied = parse_applied(document)
        findings += check_update(applied, parsed.cluster) if applied else check_new(parsed.cluster)
    warnings = tuple(str(finding) for finding in findings if finding.warning)
    if errors := [str(finding) for finding in findings if not finding.warning]:
        return refused("; ".join(errors), warnings)
    assert parsed.cluster is not None
    return Acceptance(
        cluster=parsed.cluster,
        warnings=warnings,
        snapshot=snapshot,
        resync_asked=resync,
        lacks_size=parsed.cluster.autoscaling is not None and "size" not in document["spec"],
    )


def as_applied(manifest: Manifest, acceptance: Acceptance, size: int) -> dict[str, Any]:
    """The status fields that record this manifest as rolled out."""
    return applied_status(manifest.with_status({"templateSnapshot": acceptance.snapshot}), size)


def _open_doors(template: Manifest) -> str:
    """Check the template as a whole, since the copy of its spec lacks what kubectl dropped."""
    report = Report()
    check_template_doors(template.document(), report)
    return "; ".join(map(str, report.findings))


def _was_edited(document: Mapping[str, Any], resync: bool) -> bool:
    status = document["status"]
    rolled_out = status.get("phase") == "Completed"
    return (
        resync
        or not rolled_out
        or status.get("observedGeneration") != document["metadata"]["generation"]
    )


def _snapshot(
    name: str,
    stored: Mapping[str, Any] | None,
    template: Manifest | None,
    *,
    resync: bool,
    now: float,
) -> Mapping[str, Any] | None:
    """A template is copied at first use, so that editing it does not restart a whole fleet."""
    if not name:
        return None
    spec = template.document()["spec"] if template else None
    kept = stored if stored and stored.get("name") == name else None
    if template and (kept is None or (resync and kept.get("spec", {}) != spec)):
        return {
            "name": name,
            "resourceVersion": template.metadata.resource_version,
            "snapshotTimestamp": timestamp(now),
            "synced": True,
            "spec": spec,
        }
    return kept and {"spec": {}, **kept, "synced": kept.get("spec", {}) == spec}


def _last_accepted(document: Mapping[str, Any], ledger: Ledger) -> Cluster | None:
    if ledger.accepted_spec is not None:
        status = {**document["status"], **ledger.accepted_spec}
        if accepted := parse_applied({**document, "status": status}):
            return accepted
    return parse_applied(document)
