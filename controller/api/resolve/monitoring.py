"""Resolves `spec.monitoring`."""

import re

from controller.api.manifest.monitoring import Monitoring
from controller.api.report import Report
from controller.api.resolve.images import check_image_is_pinned, check_reference
from controller.api.resolve.pods import check_no_password, check_resources
from controller.database.config.tree import Ports
from controller.model import cluster as model

_PATH = "spec.monitoring"


def resolve_monitoring(
    monitoring: Monitoring | None, ports: Ports, report: Report
) -> model.Monitoring | None:
    if monitoring is None:
        return None
    monitor, rule = monitoring.service_monitor, monitoring.prometheus_rule
    if not monitoring.enabled:
        for field, enabled in (
            ("serviceMonitor", monitor.enabled),
            ("prometheusRule", rule.enabled),
        ):
            if enabled:
                report.warn(f"{_PATH}.{field}", f"has no effect until {_PATH}.enabled is true")
        return None

    image = monitoring.exporter_image
    if image and check_reference(image, f"{_PATH}.exporterImage", report):
        check_image_is_pinned(image, f"{_PATH}.exporterImage", report)
    check_resources(monitoring.resources, f"{_PATH}.resources", report)
    check_no_password(monitoring.env, f"{_PATH}.env", report)
    if monitoring.port in ports.values():
        report.error(
            f"{_PATH}.port", f"the server uses port {monitoring.port}; choose another, such as 9145"
        )
    for key, value in monitoring.metric_labels.items():
        where = f"{_PATH}.metricLabels[{key!r}]"
        if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", key):
            report.error(where, "is not a Prometheus label name; use letters, digits and '_'")
        if "=" in value or "," in value:
            report.error(where, "the exporter splits its labels at '=' and ','; remove them")
    for index, group in enumerate(rule.custom_rules):
        if not (isinstance(group.get("name"), str) and isinstance(group.get("rules"), list)):
            report.error(
                f"{_PATH}.prometheusRule.customRules[{index}]",
                "is not a rule group; give it a name and a list of rules",
            )

    return model.Monitoring(
        image=image,
        port=monitoring.port,
        resources=monitoring.resources or None,
        env=tuple(monitoring.env),
        metric_labels=monitoring.metric_labels,
        service_monitor=model.ServiceMonitor(
            interval=monitor.interval or "30s", labels=monitor.labels
        )
        if monitor.enabled
        else None,
        alert_rules=model.AlertRules(labels=rule.labels, custom_groups=tuple(rule.custom_rules))
        if rule.enabled
        else None,
    )
