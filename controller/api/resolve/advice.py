"""Checks that need the whole cluster: settings that its size, racks or edition cannot honour."""

from controller.api.manifest.cluster import ClusterSpec
from controller.api.report import Report, closest, suggest
from controller.api.resolve.context import Context
from controller.api.resolve.racks import CONFIG_PATH, rack_path
from controller.database.config.tree import Namespace, min_cluster_size_of, namespaces_of
from controller.model.cluster import Cluster
from controller.resources.exporter import (
    certificate_may_be_a_login,
    exporter_login,
    has_own_login,
    lacks_one_way_tls,
)


def check_racks_and_size(spec: ClusterSpec, cluster: Cluster, context: Context) -> None:
    namespaces = _namespaces(cluster)
    _check_rack_awareness(spec, cluster, namespaces, context.report)
    if context.report.intact("spec.size") and context.report.intact("spec.rackConfig.racks"):
        _check_size(spec, cluster, namespaces, context.report)
        _check_operation(cluster, context.report)


def check_roster(cluster: Cluster, context: Context) -> None:
    paths = ["spec.rosterNodeBlockList"] if cluster.roster_block_list else []
    blocked = [index for index, rack in enumerate(cluster.racks) if rack.blocked_from_roster]
    paths += (f"{rack_path(index)}.forceBlockFromRoster" for index in blocked)
    for path in paths:
        if not context.edition.enterprise_settings:
            context.refuse_on_community(path, "a roster")
        elif not any(namespace.strong_consistency for namespace in _namespaces(cluster).values()):
            context.report.warn(path, "has no effect: no namespace has strong-consistency")
    if context.edition.enterprise_settings and len(blocked) == len(cluster.racks):
        context.report.error(
            paths[-1], "would leave the roster empty; keep at least one rack on it"
        )


def check_exporter_identity(cluster: Cluster, report: Report) -> None:
    """Warn of what the exporter needs in order to get into its server, and we cannot give it."""
    cert, monitoring = cluster.client_cert, cluster.monitoring
    if monitoring is None:
        return
    login = exporter_login(cluster, cluster.racks[0])
    if cluster.access_control and not (login.password or has_own_login(monitoring.env)):
        report.warn(
            "spec.monitoring",
            "the exporter has no login, as a Federal server takes no password; list a PKIOnly "
            "user with no roles, attach a volume with its certificate, and set AS_AUTH_MODE to "
            "pki, AS_CERT_FILE and AS_KEY_FILE in spec.monitoring.env",
        )
    if not (cert and login.tls_name):
        return
    given = {variable.get("name") for variable in monitoring.env}
    if not (login.certificate or "AS_CERT_FILE" in given) and lacks_one_way_tls(monitoring):
        report.warn(
            "spec.monitoring.exporterImage",
            "before 1.23, an exporter with no client certificate does not use TLS, so it cannot "
            "connect; use a newer one, or remove this field",
        )
    missing = [
        variable
        for variable, source, lent in (
            ("AS_ROOT_CA", cert.authorities, login.authorities),
            ("AS_CERT_FILE", cert.certificate, login.certificate),
            ("AS_KEY_FILE", cert.key, login.key),
        )
        if source and not (lent and lent.key) and variable not in given
    ]
    if not missing:
        return
    if certificate_may_be_a_login(cluster) and "AS_KEY_FILE" in missing:
        cause = "is not given the operator's certificate, which " + (
            "would log it in as a user;"
            if cert.name
            or not (cluster.access_control and cluster.access_control.admin.secret_name)
            else "might name a user; state its name in spec.operatorClientCert.tlsClientName, or"
        )
    else:
        cause = (
            "cannot use the certPathInOperator or caCertsSource of spec.operatorClientCert; name "
            "each file in secretCertSource, or"
        )
    report.warn(
        "spec.monitoring",
        f"the exporter needs TLS here, and {cause} attach a volume and set {', '.join(missing)} "
        "in spec.monitoring.env",
    )


def _namespaces(cluster: Cluster) -> dict[str, Namespace]:
    configs = {id(rack.config): rack.config for rack in cluster.racks}.values()
    return {namespace.name: namespace for config in configs for namespace in namespaces_of(config)}


def _check_rack_awareness(
    spec: ClusterSpec, cluster: Cluster, namespaces: dict[str, Namespace], report: Report
) -> None:
    path = "spec.rackConfig.namespaces"
    if not cluster.edition.rack_aware:
        placement_only = (
            "on Community, racks affect only where pods run, and one rack may hold every copy of "
            "a record"
        )
        if spec.rack_config.namespaces:
            report.warn(
                path,
                f"has no effect: {placement_only}; use an Enterprise image for rack-aware copies",
            )
        if spec.enable_rack_id_override:
            report.warn(
                "spec.enableRackIDOverride",
                f"changes only the rack shown in status: {placement_only}",
            )
        return
    for index, name in enumerate(spec.rack_config.namespaces):
        if name not in namespaces:
            report.warn(
                f"{path}[{index}]",
                f"there is no namespace {name!r}; {suggest(name, namespaces, 'add it')}",
            )
    if spec.enable_rack_id_override and not spec.rack_config.namespaces:
        report.warn(
            "spec.enableRackIDOverride",
            f"does not reach the server while {path} is empty; list the rack-aware namespaces",
        )


def _check_size(
    spec: ClusterSpec, cluster: Cluster, namespaces: dict[str, Namespace], report: Report
) -> None:
    size = cluster.size
    if len(namespaces) > cluster.edition.max_namespaces and not report.failed:
        report.error(
            "spec.rackConfig.racks",
            f"the racks have {len(namespaces)} namespaces between them, and the "
            f"{cluster.edition.name} "
            f"server allows {cluster.edition.max_namespaces} in a cluster; remove some",
        )
    for namespace in namespaces.values():
        if namespace.replication_factor > size:
            effect = (
                "would be unavailable" if namespace.strong_consistency else f"keeps only {size}"
            )
            (report.error if namespace.strong_consistency else report.warn)(
                "spec.size",
                f"{size} is below the replication-factor {namespace.replication_factor} of "
                "namespace "
                f"{namespace.name!r}, which {effect}; raise the size or lower the factor",
            )
    if (
        least := max(min_cluster_size_of(rack.config) for rack in cluster.racks if rack.size)
    ) > size:
        report.error(
            f"{CONFIG_PATH}.service.min-cluster-size",
            f"no cluster would form, as {least} is above the size of {size}; lower it, or raise "
            "spec.size",
        )
    elif least == size > 1:
        report.warn(
            f"{CONFIG_PATH}.service.min-cluster-size",
            "equals the size, so the cluster stops serving whenever one pod is down, as in any "
            f"restart; lower it to {size - 1}",
        )
    if empty := [str(rack.id) for rack in cluster.racks if not rack.size]:
        edition, fix = cluster.edition, f"raise it to {len(cluster.racks)} to use every rack"
        if len(cluster.racks) > edition.max_nodes:
            fix = f"remove racks, as {edition.name} allows {edition.max_nodes} pods"
        report.warn("spec.size", f"{size} leaves rack {', '.join(empty)} with no pod; {fix}")
    for index, rack in enumerate(cluster.racks):
        if rack.node_name and rack.pod.one_per_host and rack.size > 1:
            report.warn(
                f"{rack_path(index)}.nodeName",
                f"only one of the rack's {rack.size} pods can run on this node; set "
                "spec.podSpec.multiPodPerHost to true",
            )

    for path, value in (
        ("spec.rollingUpdateBatchSize", spec.rolling_update_batch_size),
        ("spec.rackConfig.rollingUpdateBatchSize", spec.rack_config.rolling_update_batch_size),
        ("spec.rackConfig.scaleDownBatchSize", spec.rack_config.scale_down_batch_size),
    ):
        if isinstance(value, int) and value > size:
            report.warn(path, f"is above the size of {size}; batches are cut down to what is safe")
    budget = cluster.max_unavailable
    if spec.max_unavailable not in (None, 1):
        if budget is None:
            report.warn("spec.maxUnavailable", "has no effect while spec.disablePDB is true")
        elif budget.of(size) >= size:
            report.warn(
                "spec.maxUnavailable",
                "covers every pod; evictions are still limited to what keeps a copy of each "
                "record up",
            )
        elif budget.of(size) == 0:
            report.warn(
                "spec.maxUnavailable", "allows no eviction, so a drain never ends; raise it to 1"
            )


def _check_operation(cluster: Cluster, report: Report) -> None:
    operation = cluster.operation
    if operation is None:
        return
    if operation.kind == "WarmRestart" and not cluster.edition.warm_restart:
        report.warn(
            "spec.operations[0].kind",
            "the Community server always starts cold, so the pods are restarted as by PodRestart",
        )
    pods = [name for rack in cluster.racks for name in rack.pod_names]
    for index, name in enumerate(operation.pods):
        if name not in pods and not report.full:
            meant = closest(name, pods)
            fix = f"did you mean {meant!r}?" if meant else f"its pods have names like {pods[0]!r}"
            report.warn(
                f"spec.operations[0].podList[{index}]",
                f"the cluster has no pod {name!r}, so it is skipped; {fix}",
            )
