"""Resolves a whole spec. The differences between the two API groups end here."""

from collections.abc import Iterator
from typing import Any

from controller.api.manifest.cluster import ClusterSpec
from controller.api.manifest.template import TemplateConfig
from controller.api.report import Report
from controller.api.resolve.advice import (
    check_exporter_identity,
    check_racks_and_size,
    check_roster,
)
from controller.api.resolve.context import Context
from controller.api.resolve.images import check_server_image
from controller.api.resolve.monitoring import resolve_monitoring
from controller.api.resolve.multus import check_attached_networks
from controller.api.resolve.network import resolve_network
from controller.api.resolve.pods import resolve_pod
from controller.api.resolve.racks import resolve_racks
from controller.api.resolve.security import resolve_access_control, resolve_client_cert
from controller.api.schedules import read_cron, read_zone
from controller.database.config.tree import ports_of
from controller.model import cluster as model
from controller.model.cluster import Amount
from controller.model.duration import parse_duration

_LONGEST_WINDOW = 10 * 366 * 86400  # any longer one is always open too


def resolve_cluster(
    spec: ClusterSpec, size: int, defaults: TemplateConfig | None, context: Context
) -> model.Cluster:
    """A cluster, whatever the faults. It is fit for use only if the report has no error."""
    report = context.report
    if spec.image:
        check_server_image(spec.image, report)
    pod = resolve_pod(spec, context)
    racks = resolve_racks(spec, pod, size, defaults, context)
    config = racks[0].config
    ports = ports_of(config)
    access_control = resolve_access_control(spec, config, context)
    policy = spec.pod_spec.pod_management_policy or ("Parallel" if context.asdb else "OrderedReady")
    timeout = spec.unschedulable_timeout

    cluster = model.Cluster(
        dialect=context.dialect,
        namespace=context.namespace,
        name=context.name,
        size=size,
        image=spec.image,
        edition=context.edition,
        version=context.version,
        racks=racks,
        rack_aware_namespaces=tuple(spec.rack_config.namespaces)
        if context.edition.rack_aware
        else (),
        rack_override=spec.enable_rack_id_override,
        ordered_start=policy == "OrderedReady",
        **_pacing(spec, context),
        ignore_sidecar_failure=spec.ignore_sidecar_failure,
        dynamic_config=spec.enable_dynamic_config_update,
        refills=spec.refill_on_cold_start,
        paused=spec.paused,
        hibernated=spec.hibernated,
        deletion_protection=spec.deletion_protection,
        windows=tuple(_windows(spec, report)),
        operation=next(
            (
                model.Operation(id=op.id, kind=op.kind, pods=tuple(op.pod_list))
                for op in spec.operations
            ),
            None,
        ),
        blocked_nodes=tuple(sorted(set(spec.k8s_node_block_list) - {""})),
        roster_block_list=tuple(
            node.upper().lstrip("0") or "0" for node in spec.roster_node_block_list
        ),
        unschedulable_timeout=None if timeout is None else parse_duration(timeout),
        network=resolve_network(spec, pod, ports, context),
        monitoring=resolve_monitoring(spec.monitoring, ports, report),
        access_control=access_control,
        client_cert=resolve_client_cert(spec.operator_client_cert, config, access_control, context),
    )
    check_racks_and_size(spec, cluster, context)
    check_roster(cluster, context)
    check_exporter_identity(cluster, report)
    check_attached_networks(cluster.network, pod, context)
    return cluster


def _windows(spec: ClusterSpec, report: Report) -> Iterator[model.Window]:
    for index, window in enumerate(spec.maintenance_windows):
        path = f"spec.maintenanceWindows[{index}]"
        zone = read_zone(window.time_zone, f"{path}.timeZone", report)
        if not (seconds := parse_duration(window.duration)) >= 1:
            report.error(f"{path}.duration", "never opens the window; write one such as 2h")
        if schedule := read_cron(window.schedule, zone, f"{path}.schedule", report):
            yield model.Window(schedule=schedule, seconds=min(seconds, _LONGEST_WINDOW))


def _pacing(spec: ClusterSpec, context: Context) -> dict[str, Any]:
    racks = spec.rack_config

    def amount(value: int | str, *, round_up: bool = not context.asdb) -> Amount:
        if isinstance(value, int):
            return Amount(value=value)
        return Amount(value=int(value.removesuffix("%")), percent=True, round_up=round_up)

    def batch(field: str, value: int | str | None, default: int = 1) -> Amount:
        if value is None:
            return amount(default)
        if amount(value).value:
            return amount(value)
        if not context.asdb:  # whose manifests write 0 for the default
            context.report.error(
                f"spec.rackConfig.{field}", "must be at least 1 or 1%; raise or remove it"
            )
        return amount(1)

    cluster_wide = spec.rolling_update_batch_size or 1
    restart = batch("rollingUpdateBatchSize", racks.rolling_update_batch_size, cluster_wide)
    budget = amount(1 if spec.max_unavailable is None else spec.max_unavailable, round_up=True)
    return {
        "restart_batch": restart,
        "operation_batch": restart if context.asdb else amount(cluster_wide),
        "shrink_batch": batch("scaleDownBatchSize", racks.scale_down_batch_size),
        "shrink_batch_of_remaining": not context.asdb,
        "ignorable_pods": amount(racks.max_ignorable_pods or 0),
        "max_unavailable": None if spec.disable_pdb else budget,
    }
