"""Resolves the cluster's pod spec."""

from collections.abc import Collection, Mapping, Sequence

from controller.api.manifest import kubernetes as k8s
from controller.api.manifest.cluster import ClusterSpec
from controller.api.manifest.fields import Metadata
from controller.api.manifest.pods import ContainerSettings, PodSpec
from controller.api.report import Report, suggest
from controller.api.resolve.context import Context
from controller.api.resolve.images import check_reference
from controller.api.units import quantity_fault
from controller.model import cluster as model
from controller.model.dialect import Dialect
from controller.model.quantity import parse_quantity
from controller.resources import contract

_PATH = "spec.podSpec"
_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_STATEFUL_SET_LABELS = (
    "controller-revision-hash",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
)
# Pods act on these. Pasted from a live pod into a manifest, they could clean a volume again.
_OPERATOR_ANNOTATIONS = (
    contract.FORMAT,
    contract.CONFIG_HASH,
    contract.POD_HASH,
    contract.BLOCKED_NODES_HASH,
    contract.UNPREPARED,
    contract.SUPPLIED,
    contract.VOLUME_ORDERS,
    contract.WARM_RESTART,
)


def resolve_pod(spec: ClusterSpec, context: Context) -> model.PodSettings:
    pod, report = spec.pod_spec, context.report
    _check_containers(pod, report, exporter=bool(spec.monitoring and spec.monitoring.enabled))

    share_hosts = pod.multi_pod_per_host
    if share_hosts is None:
        share_hosts = not (context.asdb or pod.host_network)
    elif share_hosts and pod.host_network:
        report.warn(
            f"{_PATH}.multiPodPerHost",
            "has no effect with hostNetwork, where two pods would need the same ports; remove it",
        )

    security_context = pod.security_context or None
    if context.asdb:
        security_context = {"fsGroup": 0, **(security_context or {})}

    return model.PodSettings(
        server=_settings(pod.aerospike_container, f"{_PATH}.aerospikeContainer", report),
        init=_settings(pod.aerospike_init_container, f"{_PATH}.aerospikeInitContainer", report),
        sidecars=tuple(pod.sidecars),
        init_containers=tuple(pod.init_containers),
        node_selector=pod.node_selector,
        tolerations=tuple(pod.tolerations),
        affinity=pod.affinity or None,
        topology_spread=tuple(pod.topology_spread_constraints),
        preference_policy=pod.preference_policy,
        one_per_host=not share_hosts,
        host_ports=not share_hosts
        and not pod.host_network
        and (context.asdb or _advertises_host(spec)),
        host_network=pod.host_network,
        dns_policy=_dns_policy(pod, report),
        dns_config=pod.dns_config or None,
        security_context=security_context,
        service_account=pod.service_account_name,
        image_pull_secrets=tuple(each for each in pod.image_pull_secrets if each.get("name")),
        priority_class=pod.priority_class_name,
        termination_grace_seconds=pod.termination_grace_period_seconds,
        readiness_gate=pod.readiness_gate_enabled,
        metadata=_pod_metadata(spec, context),
    )


def operator_labels(dialect: Dialect) -> Collection[str]:
    return {
        *dialect.selector_labels,
        *dialect.other_labels,
        dialect.rack_label,
        dialect.revision_label,
        contract.CLUSTER,
        contract.GROUP,
        contract.BUDGETED,
        *_STATEFUL_SET_LABELS,
    }


def resolve_metadata(metadata: Metadata, path: str, context: Context) -> model.Metadata:
    """For an object other than a pod, where the operator's own labels simply win."""
    labels = dict(metadata.labels)
    for key in metadata.labels:
        if key in operator_labels(context.dialect):
            context.report.warn(
                f"{path}.labels[{key!r}]", "is set by the operator, whose value wins; remove it"
            )
            del labels[key]
    return model.Metadata(labels=labels, annotations=metadata.annotations)


def check_resources(resources: k8s.ResourceRequirements | None, path: str, report: Report) -> None:
    limits = (resources or {}).get("limits", {})
    for field, named in (("limits", limits), ("requests", (resources or {}).get("requests", {}))):
        for name in named:
            if name not in _RESOURCES and "/" not in name and not name.startswith("hugepages-"):
                report.error(
                    f"{path}.{field}[{name!r}]",
                    f"is no resource of a container; {suggest(name, _RESOURCES)}",
                )
    for name, request in (resources or {}).get("requests", {}).items():
        if name in limits and parse_quantity(request) > parse_quantity(limits[name]):
            report.error(
                f"{path}.requests[{name!r}]",
                f"{request} is above the limit of {limits[name]}; lower it or raise the limit",
            )


def check_no_password(env: Sequence[model.Json], path: str, report: Report) -> None:
    """The exporter's password, unless its value only says where to find it."""
    for index, variable in enumerate(env):
        value = variable.get("value", "")
        is_reference = value.startswith(("file:", "env:", "env-b64:", "$("))
        if variable.get("name") == "AS_AUTH_PASSWORD" and value and not is_reference:
            report.warn(
                f"{path}[{index}].value",
                "shows the password to whoever may read the cluster, its status or its pods; use "
                "valueFrom.secretKeyRef",
            )


def _advertises_host(spec: ClusterSpec) -> bool:
    policy = spec.aerospike_network_policy
    if not policy:
        return False
    return any(
        kind in ("hostInternal", "hostExternal") or (kind == "configuredIP" and not networks)
        for kind, networks in (
            (policy.access_type, policy.custom_access_network_names),
            (policy.alternate_access_type, policy.custom_alternate_access_network_names),
        )
    )


def _settings(settings: ContainerSettings, path: str, report: Report) -> model.ContainerSettings:
    check_resources(settings.resources, f"{path}.resources", report)
    return model.ContainerSettings(
        resources=settings.resources or None, security_context=settings.security_context or None
    )


def _check_containers(pod: PodSpec, report: Report, *, exporter: bool) -> None:
    # Without monitoring, a hand-written exporter may take the name.
    reserved = {
        contract.SERVER_CONTAINER,
        contract.INIT_CONTAINER,
        *[contract.EXPORTER_CONTAINER] * exporter,
    }
    seen = set()
    for field, containers in (("initContainers", pod.init_containers), ("sidecars", pod.sidecars)):
        for index, container in enumerate(containers):
            path = f"{_PATH}.{field}[{index}]"
            name = container.get("name", "")
            if name in seen:
                report.error(f"{path}.name", f"another container is named {name!r}; rename one")
            seen.add(name)
            if field == "initContainers" and name == contract.INIT_CONTAINER:
                if any(value for key, value in container.items() if key != "name"):
                    report.warn(
                        path,
                        "only marks the place of the operator's init container; move its settings "
                        f"to {_PATH}.aerospikeInitContainer",
                    )
                continue
            if name in reserved:
                report.error(f"{path}.name", f"{name!r} is the operator's; choose another name")
            if not container.get("image"):
                report.error(f"{path}.image", "is required; name the container's image")
            else:
                check_reference(container["image"], f"{path}.image", report)
            check_resources(container.get("resources"), f"{path}.resources", report)
            check_no_password(container.get("env", ()), f"{path}.env", report)


def _dns_policy(pod: PodSpec, report: Report) -> str:
    path = f"{_PATH}.dnsPolicy"
    if not pod.dns_policy:
        # Seeds are names in the cluster's DNS, which the default skips on the host's network.
        return "ClusterFirstWithHostNet" if pod.host_network else ""
    if pod.dns_policy == "None" and not (pod.dns_config or {}).get("nameservers"):
        report.error(f"{_PATH}.dnsConfig", "dnsPolicy None needs dnsConfig.nameservers; add them")
    if pod.dns_policy == "Default" or (pod.dns_policy == "ClusterFirst" and pod.host_network):
        better = "ClusterFirstWithHostNet" if pod.host_network else "ClusterFirst"
        report.warn(
            path,
            "nodes find each other by Service names, which the host's resolver may not know; use "
            f"{better}",
        )
    return pod.dns_policy


def _pod_metadata(spec: ClusterSpec, context: Context) -> model.Metadata:
    metadata = spec.pod_spec.metadata
    checks: tuple[tuple[str, Mapping[str, str], Collection[str]], ...] = (
        ("labels", metadata.labels, operator_labels(context.dialect)),
        ("annotations", metadata.annotations, _OPERATOR_ANNOTATIONS),
    )
    for field, given, reserved in checks:
        for key in given:
            if key in reserved:
                context.report.error(
                    f"{_PATH}.metadata.{field}[{key!r}]", "is set by the operator; remove it"
                )
    bandwidth = {"ingress": spec.bandwidth_config.ingress, "egress": spec.bandwidth_config.egress}
    annotations = dict(metadata.annotations)
    for direction, rate in bandwidth.items():
        key = f"kubernetes.io/{direction}-bandwidth"
        if rate is not None:
            annotations[key] = str(rate)
        elif key in annotations and (fault := quantity_fault(annotations[key], "bits per second")):
            context.report.warn(f"{_PATH}.metadata.annotations[{key!r}]", fault)
    return model.Metadata(labels=metadata.labels, annotations=annotations)
