"""`spec.monitoring`."""
# ruff: noqa: RUF012 (msgspec gives each instance its own copy of an empty default)

from typing import Annotated

from controller.api.manifest import kubernetes as k8s
from controller.api.manifest.fields import FreeMap, Image, Labels, Limits, Port, Section, works
from controller.resources.exporter import DEFAULT_EXPORTER

Interval = Annotated[
    str,
    Limits(
        most=32,
        pattern="^([0-9]+h)?([0-9]+m)?([0-9]+s)?([0-9]+ms)?$",
        expected="a duration such as 30s or 1m",
    ),
]


class ServiceMonitor(Section, frozen=True):
    enabled: Annotated[bool, works("Create a ServiceMonitor.")] = False
    interval: Annotated[Interval, works("Time between scrapes. Default: 30s.")] = ""
    labels: Annotated[Labels, works("Labels by which Prometheus selects it.")] = {}


class PrometheusRule(Section, frozen=True):
    enabled: Annotated[bool, works("Create a PrometheusRule.")] = False
    labels: Annotated[Labels, works("Labels by which Prometheus selects it.")] = {}
    custom_rules: Annotated[
        list[FreeMap], works("Rule groups that replace the built-in alerts.")
    ] = []


class Monitoring(Section, frozen=True):
    enabled: Annotated[bool, works("Add the exporter sidecar and a metrics Service.")] = False
    exporter_image: Annotated[Image, works(f"Default: {DEFAULT_EXPORTER}.")] = ""
    port: Annotated[Port, works("The exporter's port. Default: 9145.")] = 9145
    resources: Annotated[
        k8s.ResourceRequirements | None, works("The exporter's requests and limits.")
    ] = None
    env: Annotated[list[k8s.EnvVar], works("Variables for the exporter; these win over ours.")] = []
    metric_labels: Annotated[dict[str, str], works("Labels added to every metric.")] = {}
    service_monitor: Annotated[ServiceMonitor, works("Scraping by the Prometheus operator.")] = (
        ServiceMonitor()
    )
    prometheus_rule: Annotated[PrometheusRule, works("Alerts for the Prometheus operator.")] = (
        PrometheusRule()
    )
