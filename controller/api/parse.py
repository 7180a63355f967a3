"""From a manifest of either API group to the one `Cluster`, with every fault found on the way."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct, convert, structs

from controller.api.conform import conform
from controller.api.doors import check_doors, check_template_doors
from controller.api.limits import beyond_limits, size_faults
from controller.api.manifest.cluster import ClusterDocument, ClusterSpec
from controller.api.manifest.status import mirrored_name
from controller.api.manifest.template import TemplateDocument, TemplateSpec
from controller.api.report import Report, closest, suggest
from controller.api.resolve.cluster import resolve_cluster
from controller.api.resolve.context import Context
from controller.api.resolve.images import check_reference
from controller.api.resolve.monitoring import resolve_monitoring
from controller.api.resolve.pods import check_resources
from controller.api.resolve.shadowed import check_shadowed
from controller.api.resolve.template import apply_template, check_claim_resources, overridden
from controller.api.runnable.checks import check_runnable
from controller.api.schedules import read_time
from controller.api.shape import shape_of
from controller.api.size import (
    annotation_path,
    check_ownership,
    check_size,
    dig,
    is_autoscaled,
    read_bounds,
    resolve_size,
)
from controller.model import annotations
from controller.model.cluster import Cluster, Json, rack_sizes
from controller.model.dialect import ACKO, ASDB, DIALECTS, Dialect
from controller.model.edition import ENTERPRISE
from controller.model.findings import Finding
from controller.model.image import edition_of, version_of

_BY_API_VERSION = {dialect.api_version: dialect for dialect in DIALECTS.values()}
_DNS_LABEL = re.compile("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


class Parsed(Struct, frozen=True):
    cluster: Cluster | None  # None if and only if there are errors
    findings: tuple[Finding, ...] = ()
    notes: tuple[Finding, ...] = ()  # as `Report.note` describes them

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if not finding.warning)

    @property
    def warnings(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.warning)


def parse_cluster(
    document: Json, *, template: Json | None = None, size: int | None = None, running: bool = False
) -> Parsed:
    """Never raises. `template` is the spec of the template it names; `size` overrides its own.

    With `running`, it is the record of a rollout, and not a request for one.
    """
    report = Report()
    api_version = str(dig(document, "apiVersion"))
    dialect = _BY_API_VERSION.get(api_version)
    if dialect is None:
        report.error(
            "apiVersion",
            f"{api_version!r:.60} is not served; {suggest(api_version, _BY_API_VERSION)}",
        )
        return Parsed(None, report.findings)
    if excess := beyond_limits(document) or size_faults(template, "template.spec"):
        return Parsed(None, excess)
    usable = conform(document, shape_of(ClusterDocument, dialect.group), "", report)
    metadata = usable.get("metadata", {})
    _check_metadata(metadata, report)
    cluster = _lower(document, usable, dialect, template, size, report)
    if not running:
        check_doors(document, cluster, report)
    noted = metadata.get("annotations", {})
    until = noted.get(annotations.MAINTENANCE_UNTIL)
    open_until = until and read_time(until, annotation_path(annotations.MAINTENANCE_UNTIL), report)
    checked_until = _checked_until(noted.get(annotations.RECORDS_CHECKED), report)
    if report.failed:
        return Parsed(None, report.findings)
    cluster = structs.replace(
        cluster,
        open_until=open_until or 0,
        checked_until=checked_until,
        backup_namespaces=tuple(backup_namespaces(document)),
        uid=metadata.get("uid", ""),
        generation=metadata.get("generation", 0),
        allow_data_loss=dig(metadata, "annotations", annotations.ALLOW_DATA_LOSS) == "true",
    )
    return Parsed(cluster, report.findings, tuple(report.notes))


def _checked_until(text: str | None, report: Report) -> float:
    """Read the time, and only warn of a bad one, which must not stop repairs after an incident."""
    path = annotation_path(annotations.RECORDS_CHECKED)
    moment = read_time(text, path, Report()) if text else 0
    if moment is None:
        report.warn(
            path, f"{text!r:.60} clears nothing; copy the time from the condition's message"
        )
    return moment or 0


def parse_template(document: Json) -> tuple[Finding, ...]:
    """Its config is checked with each cluster that uses it, whose image says what is valid."""
    if excess := beyond_limits(document):
        return excess
    report = Report()
    usable = conform(document, shape_of(TemplateDocument, ACKO.group), "", report) or {}
    spec = convert(usable.get("spec", {}), TemplateSpec)
    check_resources(spec.resources, "spec.resources", report)
    check_claim_resources(spec.storage, "spec.storage", report)
    resolve_monitoring(spec.monitoring, {}, report)
    check_template_doors(document, report)
    if spec.image and check_reference(spec.image, "spec.image", report) and spec.size:
        check_size(spec.size, None, edition_of(spec.image), "spec.size", report)
    return report.findings


def parse_applied(document: Json) -> Cluster | None:
    """The cluster as it was last rolled out in full, from what `applied_status` recorded."""
    status = dig(document, "status")
    if dig(document, "apiVersion") == ASDB.api_version:
        fields = shape_of(ClusterSpec, ASDB.group).fields
        spec = {name: dig(status, mirrored_name(name)) for name in fields}
    else:
        spec = dig(status, "appliedSpec")
    if not dig(spec, "size") or not (dig(spec, "image") or dig(spec, "templateRef")):
        return None
    # The snapshot runs ahead of the pods after a resync.
    template = dig(status, "appliedTemplate") or dig(status, "templateSnapshot", "spec")
    metadata = {key: dig(document, "metadata", key) for key in ("name", "namespace", "uid")}
    applied = {"apiVersion": document["apiVersion"], "metadata": metadata, "spec": spec}
    return parse_cluster(applied, template=template, running=True).cluster


def applied_status(document: Json, size: int, *, template: Json | None = None) -> dict[str, Any]:
    """The status fields that record this spec as rolled out; None for those to remove.

    Secrets appear only by name, as in the spec. `template` defaults to the document's snapshot.
    """
    spec = {**document["spec"], "size": size}
    if document["apiVersion"] == ASDB.api_version:
        fields = shape_of(ClusterSpec, ASDB.group).fields
        return {mirrored_name(name): spec.get(name) for name in fields}
    template = template or dig(document, "status", "templateSnapshot", "spec")
    return {
        "appliedSpec": spec,
        "aerospikeConfig": spec.get("aerospikeConfig"),
        "appliedTemplate": template if spec.get("templateRef") else None,
    }


def backup_namespaces(document: Json) -> list[str]:
    """Return the other Kubernetes namespaces whose backups and restores may name a cluster."""
    listed = dig(document, "metadata", "annotations", annotations.BACKUP_NAMESPACES) or ""
    return [name for name in listed.replace(",", " ").split() if _DNS_LABEL.fullmatch(name)]


def with_size(cluster: Cluster, size: int) -> Cluster:
    shares = zip(cluster.racks, rack_sizes(size, len(cluster.racks)), strict=True)
    racks = tuple(structs.replace(rack, size=share) for rack, share in shares)
    return structs.replace(cluster, size=size, racks=racks)


def _lower(
    document: Json,
    usable: Json,
    dialect: Dialect,
    template: Json | None,
    size: int | None,
    report: Report,
) -> Cluster:
    metadata, raw_spec = usable.get("metadata", {}), usable.get("spec", {})
    spec = convert(raw_spec, ClusterSpec)
    resolved = _resolve_template(spec, raw_spec, template, report)
    image = spec.image or (resolved.image if resolved else "")
    if not image:
        report.malformed(
            "spec.image", "is required; name a server image such as aerospike:ce-8.1.1.1"
        )
    context = Context(
        dialect=dialect,
        namespace=metadata.get("namespace") or "default",
        name=metadata.get("name", "unnamed"),
        # With no image to tell, nothing is refused for the edition's sake.
        edition=edition_of(image) if image else ENTERPRISE,
        version=version_of(image),
        report=report,
    )
    check_shadowed(spec, report)
    if resolved:
        spec = apply_template(spec, resolved, context)

    bounds = read_bounds(document, context.edition, report)
    if size is None:
        size = resolve_size(document, spec.size, resolved.size if resolved else None, bounds)
    check_ownership(document, report)
    if spec.size == 0 and not spec.template_ref:
        size = 0
    if size is not None:
        check_size(size, bounds, context.edition, "spec.size", report)
    elif not is_autoscaled(document):
        report.error("spec.size", "is required; set the number of pods")
    if not size or size > context.edition.max_nodes:
        report.set_aside("spec.size")
        size = 1
    cluster = resolve_cluster(spec, size, resolved.aerospike_config if resolved else None, context)
    check_runnable(spec, cluster, report)
    return structs.replace(cluster, autoscaling=bounds)


def _resolve_template(
    spec: ClusterSpec, raw_spec: Json, template: Json | None, report: Report
) -> TemplateSpec | None:
    if spec.template_ref is None:
        if spec.overrides and report.intact("spec.templateRef"):
            report.error(
                "spec.overrides",
                "changes a template, and there is none; set spec.templateRef or remove it",
            )
        return None
    if template is None:
        if report.intact("spec.templateRef"):
            report.error(
                "spec.templateRef.name",
                f"there is no AerospikeClusterTemplate {spec.template_ref.name!r}; create it, or "
                "correct the name",
            )
        for path in ("spec.image", "spec.size", "spec.storage", "spec.aerospikeConfig"):
            report.set_aside(path)  # the template might have completed them
        return None
    usable = conform(template, shape_of(TemplateSpec, ACKO.group), "template.spec", report)
    resolved = overridden(usable or {}, raw_spec.get("overrides", {}))
    source = "spec.overrides" if spec.overrides and spec.overrides.storage else "template.spec"
    check_claim_resources(resolved.storage, f"{source}.storage", report)
    return resolved


def _check_metadata(metadata: Json, report: Report) -> None:
    name = metadata.get("name", "")
    if not re.fullmatch("[a-z]([-a-z0-9]*[a-z0-9])?", name):
        report.error(
            "metadata.name",
            f"{name!r} cannot name a Service; use lower-case letters, digits and '-', "
            "starting with a letter and not ending with '-'",
        )
    if (namespace := metadata.get("namespace")) and not _DNS_LABEL.fullmatch(namespace):
        report.error(
            "metadata.namespace",
            f"{namespace!r:.80} cannot name a namespace; use up to 63 lower-case letters, digits "
            "and '-'",
        )
    given: Mapping[str, str] = metadata.get("annotations", {})
    for key, value in given.items():
        if key in (annotations.ALLOW_DATA_LOSS, annotations.RESYNC_TEMPLATE, annotations.TAKE_OVER):
            if value not in ("true", "false"):
                report.warn(annotation_path(key), f'{value!r:.60} has no effect; write "true"')
        elif key.startswith("acko.io/") and key not in annotations.ALL and not report.full:
            meant = closest(key, annotations.ALL, cutoff=0.8)
            if meant:
                report.warn(annotation_path(key), f"has no effect; did you mean {meant!r}?")
