"""What the parsers of both groups do with a whole object."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from msgspec import Struct, convert, structs

from controller.api.conform import conform
from controller.api.limits import beyond_limits
from controller.api.manifest import kubernetes as k8s
from controller.api.manifest.fields import ObjectName
from controller.api.manifest.pods import Scheduling
from controller.api.report import Report
from controller.api.shape import Shape, shape_of
from controller.api.size import dig
from controller.model.backup import Restore, Routine
from controller.model.cluster import Json
from controller.model.findings import Finding

# Gives the objects of a kind in the same API group and namespace, by name.
Related = Callable[[str], Mapping[str, Json]]
T = TypeVar("T")


class ParsedRuns(Struct, frozen=True, kw_only=True):
    """With an error, or while something is `missing`, there is nothing to run."""

    findings: tuple[Finding, ...] = ()
    missing: str = ""  # an object that it needs, which may yet be applied
    routines: tuple[Routine, ...] = ()
    restore: Restore | None = None

    @property
    def errors(self) -> list[str]:
        return [str(finding) for finding in self.findings if not finding.warning]


def read_spec(document: Json, form: type[T], report: Report) -> T:
    """Check a whole object, and return what is usable of its spec."""
    for finding in (excess := beyond_limits(document)):
        report.add(finding)
    if excess:
        return form()
    fields = {
        **dict.fromkeys(("apiVersion", "kind", "status"), Shape("any")),
        "metadata": structs.replace(shape_of(k8s.ObjectMeta, ""), required=True),
        "spec": structs.replace(shape_of(form, ""), required=True),
    }
    usable = conform(document, Shape("object", fields=fields), "", report)
    if name := dig(usable, "metadata", "name"):
        conform(name, shape_of(ObjectName, ""), "metadata.name", report)
    return convert(usable.get("spec", {}), form)


def read_part(value: Any, form: type[T], path: str, report: Report) -> T:
    return convert(conform(value, shape_of(form, ""), path, report) or {}, form)


def name_of(document: Json) -> str:
    return str(dig(document, "metadata", "name"))


def namespace_of(document: Json) -> str:
    return str(dig(document, "metadata", "namespace") or "default")


def folder_in(*parts: str, path: str, report: Report) -> str:
    """Join parts of a path. Slashes at the ends, and doubled ones, make no difference."""
    steps = [step for part in parts for step in part.split("/") if step not in ("", ".")]
    if ".." in steps:
        report.error(path, "must not have `..` in it")
    return "/".join(steps)


def scheduling_of(spec: Scheduling, **others: object) -> Json:
    fields = {"affinity": spec.affinity, "tolerations": spec.tolerations, **others}
    fields["nodeSelector"] = spec.node_selector
    return {name: value for name, value in fields.items() if value}
