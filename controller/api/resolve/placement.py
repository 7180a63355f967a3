"""Finds scheduling rules that will not do what their author expects."""

from collections.abc import Iterator, Mapping, Sequence

from controller.api.report import Report
from controller.model.cluster import Json, PodSettings
from controller.resources.scheduling import HOSTNAME, PREFERRED, REQUIRED

_SOFT_HOSTNAME = (
    "is a soft rule over hostnames. Karpenter treats it as a requirement by default, so it may "
    "buy a node per pod and then not consolidate them; Cluster Autoscaler ignores it, so pods may "
    "share a node. Say which you want with spec.podSpec.preferencePolicy: Require or Ignore"
)

PodLabels = Sequence[Mapping[str, str]]  # one entry per rack


def check_affinity(
    affinity: Json, policy: str, labels: PodLabels, path: str, report: Report
) -> None:
    for kind in ("podAffinity", "podAntiAffinity"):
        for where, term, soft in _pod_terms(affinity.get(kind, {}), f"{path}.{kind}"):
            if soft and policy == "Ignore":
                continue
            if soft and policy == "Respect" and term.get("topologyKey") == HOSTNAME:
                report.warn(where, _SOFT_HOSTNAME)
            # An affinity is usually for other pods; an anti-affinity is usually for these.
            _check_selector(term, labels, where, report, expect_own=kind == "podAntiAffinity")

    nodes = affinity.get("nodeAffinity", {})
    for index, term in enumerate(nodes.get(REQUIRED, {}).get("nodeSelectorTerms", ())):
        _check_expressions(
            term, f"{path}.nodeAffinity.{REQUIRED}.nodeSelectorTerms[{index}]", report
        )
    for index, entry in enumerate(nodes.get(PREFERRED, ())):
        _check_expressions(
            entry.get("preference", {}),
            f"{path}.nodeAffinity.{PREFERRED}[{index}].preference",
            report,
        )


def check_spread(pod: PodSettings, labels: PodLabels, path: str, report: Report) -> None:
    for index, constraint in enumerate(pod.topology_spread):
        where = f"{path}[{index}]"
        soft = constraint.get("whenUnsatisfiable") == "ScheduleAnyway"
        if soft and pod.preference_policy == "Ignore":
            continue
        if (
            soft
            and pod.preference_policy == "Respect"
            and constraint.get("topologyKey") == HOSTNAME
        ):
            report.warn(where, _SOFT_HOSTNAME)
        _check_selector(constraint, labels, where, report, expect_own=True)


def check_tolerations(tolerations: Sequence[Json], path: str, report: Report) -> None:
    for index, toleration in enumerate(tolerations):
        exists = toleration.get("operator") == "Exists"
        if exists and toleration.get("value"):
            report.error(
                f"{path}[{index}].value",
                "must be empty with operator Exists; remove it or use Equal",
            )
        if not exists and not toleration.get("key") and report.intact(f"{path}[{index}]"):
            report.error(
                f"{path}[{index}].key", "is required unless operator is Exists; name the taint"
            )


def _pod_terms(rules: Json, path: str) -> Iterator[tuple[str, Json, bool]]:
    for index, term in enumerate(rules.get(REQUIRED, ())):
        yield f"{path}.{REQUIRED}[{index}]", term, False
    for index, entry in enumerate(rules.get(PREFERRED, ())):
        yield (
            f"{path}.{PREFERRED}[{index}].podAffinityTerm",
            entry.get("podAffinityTerm", {}),
            True,
        )


def _check_selector(
    rule: Json, labels: PodLabels, path: str, report: Report, *, expect_own: bool
) -> None:
    selector = rule.get("labelSelector")
    _check_expressions(selector or {}, f"{path}.labelSelector", report)
    if not expect_own or not labels or not report.intact(path):
        return
    if selector is None or not any(_matches(selector, own) for own in labels):
        example = ", ".join(f"{key}: {value}" for key, value in list(labels[0].items())[:2])
        report.warn(
            f"{path}.labelSelector",
            "matches none of this cluster's pods, so it does not keep them apart; if it should, "
            f"use matchLabels: {{{example}}}",
        )


def _check_expressions(selector: Json, path: str, report: Report) -> None:
    for index, expression in enumerate(selector.get("matchExpressions", ())):
        operator = expression.get("operator")
        needs_values = operator not in ("Exists", "DoesNotExist")
        if operator and needs_values != bool(expression.get("values")):
            fix = "needs values; list them" if needs_values else "takes no values; remove them"
            where = f"{path}.matchExpressions[{index}]"
            if report.intact(where):
                report.error(f"{where}.values", f"operator {operator} {fix}")


def _matches(selector: Json, labels: Mapping[str, str]) -> bool:
    if any(labels.get(key) != value for key, value in selector.get("matchLabels", {}).items()):
        return False
    for expression in selector.get("matchExpressions", ()):
        key, operator = expression.get("key"), expression.get("operator")
        if operator in ("In", "NotIn"):
            holds = labels.get(key) in expression.get("values", ())
        else:
            holds = key in labels
        if holds != (operator in ("In", "Exists")):
            return False
    return True
