"""What is wrong with a write. The rules are `validate`'s; only their inputs are chosen here."""

from collections.abc import Callable, Iterable

from msgspec import structs

from controller.api.parse import Parsed, parse_applied, parse_cluster
from controller.api.report import Report
from controller.api.size import check_ownership, check_scale, dig
from controller.api.update import check_new, check_update
from controller.model import annotations
from controller.model.cluster import Cluster, Json
from controller.model.findings import Finding

_TEMPLATE_NAME = "spec.templateRef.name"


def template_to_read(document: Json) -> str:
    """The template that the reconciler would copy for this manifest, or "" if it needs none."""
    name = dig(document, "spec", "templateRef", "name")
    resync = dig(document, "metadata", "annotations", annotations.RESYNC_TEMPLATE) == "true"
    return name if isinstance(name, str) and (resync or _snapshot(document) is None) else ""


def judge_cluster(
    document: Json,
    template: Json | None,
    clashes: Callable[[Cluster], Iterable[str]] = lambda _: (),
) -> tuple[Finding, ...]:
    """`template` is the spec of `template_to_read`, if that exists. `clashes` tells of the names
    that a cluster would share with another.

    An edit is compared with what was last rolled out, not with the stored spec. So a mistake
    that never reached the pods can be taken back, and two edits cannot add up to a forbidden one.
    """
    template = _snapshot(document) if template is None else template
    parsed = parse_cluster(document, template=template)
    if template is None and dig(document, "spec", "templateRef", "name"):
        return _awaiting_template(document, parsed)
    if (cluster := parsed.cluster) is None:
        return parsed.findings
    findings = list(parsed.findings)
    if applied := parse_applied(document):
        findings += check_update(applied, cluster)
    else:
        findings += check_new(cluster)
    if applied is None or applied.size == 1:
        findings += parsed.notes
    findings += (Finding("metadata.name", message) for message in clashes(cluster))
    return tuple(findings)


def judge_scale(document: Json, replicas: int) -> tuple[Finding, ...]:
    """Only what the new size brings about: an autoscaler can fix nothing else."""
    if findings := check_scale(document, replicas):
        return findings
    template = _snapshot(document)
    before = set(parse_cluster(document, template=template).findings)
    after = parse_cluster(document, template=template, size=replicas).findings
    return tuple(finding for finding in after if finding not in before)


def excuse_pause(findings: tuple[Finding, ...], old: Json | None, new: Json) -> tuple[Finding, ...]:
    """Pausing or resuming is never refused for a fault that is stored already."""
    was, now = (dig(document, "spec", "paused") for document in (old, new))
    switched = old is not None and was != now and isinstance(now, bool | None)
    if switched and _apart_from_paused(old) == _apart_from_paused(new):
        return tuple(structs.replace(finding, warning=True) for finding in findings)
    return findings


def _apart_from_paused(document: Json | None) -> object:
    spec = dig(document, "spec")
    ours = [dig(document, "metadata", "annotations", key) for key in annotations.ALL]
    return spec | {"paused": None} if isinstance(spec, dict) else spec, ours


def _snapshot(document: Json) -> Json | None:
    snapshot = dig(document, "status", "templateSnapshot")
    name = dig(document, "spec", "templateRef", "name")
    return dig(snapshot, "spec") or {} if name and dig(snapshot, "name") == name else None


def _awaiting_template(document: Json, parsed: Parsed) -> tuple[Finding, ...]:
    """GitOps tools apply files in any order, so the template may be a moment behind."""
    report = Report()
    for finding in parsed.findings:
        is_absence = finding.path == _TEMPLATE_NAME and finding.message.startswith("there is no")
        report.add(structs.replace(finding, warning=True) if is_absence else finding)
    # Parsing leaves the size alone while the template is missing, but who owns it is known.
    check_ownership(document, report)
    return report.findings
