"""Who owns a cluster's size: its user, or an autoscaler that writes through /scale. Never both."""

import json
import re
from collections.abc import Mapping
from typing import Any

from controller.api.report import Report
from controller.model.annotations import AUTOSCALER_MAX, AUTOSCALER_MIN
from controller.model.cluster import Json, SizeBounds
from controller.model.edition import ENTERPRISE, Edition
from controller.model.findings import Finding
from controller.model.image import edition_of

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_CLIENT_SIDE_APPLY = "kubectl-client-side-apply"
_BOTH = f"{AUTOSCALER_MIN} and {AUTOSCALER_MAX}"


def dig(value: Any, *keys: str) -> Any:
    """A nested value of JSON that has not been checked, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def annotation_path(key: str) -> str:
    return f"metadata.annotations[{key!r}]"


def size_managers(document: Json) -> tuple[str, ...]:
    """Those, other than /scale, who state spec.size. Empty if the size is not the user's."""
    last_applied = dig(document, "metadata", "annotations", LAST_APPLIED)
    managers = [_CLIENT_SIDE_APPLY] if _applied_size(last_applied) else []
    if not dig(document, "spec", "size"):
        return tuple(managers)
    entries = dig(document, "metadata", "managedFields")
    if not entries or not isinstance(entries, list):
        return tuple(managers) or ("this manifest",)
    for entry in entries:
        manager = str(dig(entry, "manager"))
        # When kubectl moves an object to server-side apply, its old entry lingers for one request,
        # while the annotation already follows the new manifest.
        superseded = manager == _CLIENT_SIDE_APPLY and last_applied
        owns = dig(entry, "fieldsV1", "f:spec", "f:size") is not None
        if owns and not superseded and dig(entry, "subresource") != "scale":
            managers.append(manager)
    return tuple(dict.fromkeys(managers))


def read_bounds(document: Json, edition: Edition, report: Report) -> SizeBounds | None:
    """The autoscaler's range, or None if the annotations are absent or unusable."""
    given = {
        key: dig(document, "metadata", "annotations", key)
        for key in (AUTOSCALER_MIN, AUTOSCALER_MAX)
    }
    if all(text is None for text in given.values()):
        return None
    numbers = []
    for key, text in given.items():
        path = annotation_path(key)
        if text is None:
            report.error(path, f"is missing; set both {_BOTH}, or neither")
        elif not isinstance(text, str) or not re.fullmatch("[0-9]{1,9}", text) or not int(text):
            report.error(
                path, f'{text!r:.60} is not a number of pods; write one from 1 up, such as "3"'
            )
        elif int(text) > edition.max_nodes:
            report.error(path, _above_limit(int(text), edition))
        else:
            numbers.append(int(text))
    if len(numbers) < 2:
        return None
    if numbers[0] > numbers[1]:
        report.error(
            annotation_path(AUTOSCALER_MIN),
            f"{numbers[0]} is above the maximum of {numbers[1]}; swap or correct them",
        )
        return None
    return SizeBounds(minimum=numbers[0], maximum=numbers[1])


def is_autoscaled(document: Json) -> bool:
    annotations = dig(document, "metadata", "annotations")
    return any(dig(annotations, key) is not None for key in (AUTOSCALER_MIN, AUTOSCALER_MAX))


def check_ownership(document: Json, report: Report) -> None:
    if not is_autoscaled(document):
        return
    fix = "remove it to let the autoscaler decide, or remove both annotations to decide yourself"
    if managers := size_managers(document):
        report.error(
            "spec.size",
            f"is set by {', '.join(managers)}, while {_BOTH} give the size to an autoscaler; {fix}",
        )
    if dig(document, "spec", "overrides", "size") is not None:
        report.error(
            "spec.overrides.size", f"is set, while {_BOTH} give the size to an autoscaler; {fix}"
        )


def resolve_size(
    document: Json, stated: int | None, from_template: int | None, bounds: SizeBounds | None
) -> int | None:
    if stated:
        return stated
    if bounds is None:
        return from_template
    # Handing over deletes spec.size, and must not change the number of pods.
    accepted = dig(document, "status", "acceptedSize")
    if type(accepted) is int and accepted > 0:
        return accepted
    return min(max(from_template or bounds.minimum, bounds.minimum), bounds.maximum)


def check_size(
    size: int, bounds: SizeBounds | None, edition: Edition, path: str, report: Report
) -> None:
    if size < 1:
        report.error(
            path, "a cluster needs at least 1 pod; to stop them all, set spec.hibernated to true"
        )
    elif size > edition.max_nodes:
        report.error(path, _above_limit(size, edition))
    elif bounds and not bounds.minimum <= size <= bounds.maximum:
        report.error(
            path,
            f"{size} is outside the range {bounds.minimum} to {bounds.maximum} that {_BOTH} allow; "
            "widen the range, or scale to a size within it",
        )


def check_scale(document: Json, replicas: int) -> tuple[Finding, ...]:
    """Judges a write to /scale, which carries neither the annotations nor the image."""
    images = (
        dig(document, "spec", "image"),
        dig(document, "spec", "overrides", "image"),
        dig(document, "status", "templateSnapshot", "spec", "image"),
    )
    image = next((image for image in images if image and isinstance(image, str)), None)
    edition = edition_of(image) if image else ENTERPRISE
    report = Report()
    check_size(replicas, read_bounds(document, edition, report), edition, "spec.replicas", report)
    return report.findings


def _above_limit(size: int, edition: Edition) -> str:
    return (
        f"{size} is above the {edition.name} server's limit of {edition.max_nodes} nodes; lower it"
    )


def _applied_size(last_applied: Any) -> Any:
    if not isinstance(last_applied, str):
        return None
    try:
        return dig(json.loads(last_applied), "spec", "size")
    except (ValueError, RecursionError):
        return None
