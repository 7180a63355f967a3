"""Finds what a manifest states twice, where one statement replaces the other whole."""

from controller.api.manifest.cluster import ClusterSpec
from controller.api.manifest.storage import Storage
from controller.api.report import Report


def check_shadowed(spec: ClusterSpec, report: Report) -> None:
    """Takes the spec before its template is applied: a template's defaults may well go unused."""
    racks = spec.rack_config.racks
    if racks and all(rack.storage for rack in racks) and spec.storage != Storage():
        report.warn(
            "spec.storage",
            "has no effect: every rack has its own storage, which replaces all of this, policies "
            "and localStorageClasses included; repeat there what you need, and remove this",
        )
    if spec.overrides is None or spec.template_ref is None:
        return
    overrides = spec.overrides
    for field, override, winner, stated in (
        ("size", overrides.size, "size", spec.size),
        ("image", overrides.image, "image", spec.image),
        ("monitoring", overrides.monitoring, "monitoring", spec.monitoring),
        ("storage", overrides.storage, "storage.volumes", spec.storage.volumes),
        (
            "resources",
            overrides.resources,
            "podSpec.aerospikeContainer.resources",
            spec.pod_spec.aerospike_container.resources,
        ),
        (
            "aerospikeNetworkPolicy",
            overrides.aerospike_network_policy,
            "aerospikeNetworkPolicy",
            spec.aerospike_network_policy,
        ),
    ):
        if override and stated:
            report.warn(f"spec.overrides.{field}", f"has no effect: spec.{winner} wins; keep one")
