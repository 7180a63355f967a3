"""Resolves the racks: each gets its name, its share of the size, and its merged settings."""

import re
from collections.abc import Sequence

from msgspec import structs

from controller.api.manifest.cluster import ClusterSpec, Rack
from controller.api.manifest.template import TemplateConfig
from controller.api.resolve.context import Context
from controller.api.resolve.mounts import attach
from controller.api.resolve.placement import check_affinity, check_spread, check_tolerations
from controller.api.resolve.storage import resolve_storage
from controller.api.resolve.template import with_config_defaults
from controller.database.config.merge import merge_config
from controller.database.config.normalise import normalise
from controller.database.config.review import Checked
from controller.database.config.tree import Config, is_secured, namespaces_of, ports_of, section_of
from controller.model import cluster as model
from controller.model.findings import Finding
from controller.resources import contract
from controller.resources.scheduling import HOSTNAME, REGION, ZONE

CONFIG_PATH = "spec.aerospikeConfig"
# A pod's label controller-revision-hash is its StatefulSet's name, '-' and up to ten characters.
MAX_SET_NAME = 63 - 11


def rack_path(index: int) -> str:
    return f"spec.rackConfig.racks[{index}]"


def resolve_racks(
    spec: ClusterSpec,
    pod: model.PodSettings,
    size: int,
    defaults: TemplateConfig | None,
    context: Context,
) -> tuple[model.Rack, ...]:
    report = context.report
    declared = [_with_plain_revision(rack) for rack in spec.rack_config.racks] or [Rack(id=0)]
    _check_identities(declared, context)
    exporter = bool(spec.monitoring and spec.monitoring.enabled)

    def storage_at(path: str, rack: Rack) -> model.Storage:
        resolved = resolve_storage(rack.storage or spec.storage, path, context)
        return attach(resolved, pod, path, report, exporter=exporter)

    parts: Checked = {}
    shared_config, shared_findings = _config(spec.aerospike_config, defaults, context, parts)
    shared_storage = None
    checked = set()
    racks = []
    for index, (rack, share) in enumerate(
        zip(declared, model.rack_sizes(size, len(declared)), strict=True)
    ):
        config, findings, config_path = shared_config, shared_findings, CONFIG_PATH
        if rack.aerospike_config:
            config_path = f"{rack_path(index)}.aerospikeConfig"
            merged = merge_config(
                spec.aerospike_config, rack.aerospike_config, lists_by_name=context.asdb
            )
            config, findings = _config(merged, defaults, context, parts)
            # What the cluster's own config causes is reported there, and so only once.
            findings = tuple(
                f if f in shared_findings else _moved(f, config_path) for f in findings
            )

        if rack.storage:
            storage_path = f"{rack_path(index)}.storage"
            storage = storage_at(storage_path, rack)
            if spec.storage.volumes and not storage.volumes and report.intact(storage_path):
                report.warn(
                    storage_path,
                    "has no volumes and replaces all of spec.storage, so the rack gets none; list "
                    "them here too, or remove this",
                )
        else:
            storage_path = "spec.storage"
            storage = shared_storage = shared_storage or storage_at(storage_path, rack)

        if config_path not in checked:
            checked.add(config_path)
            for finding in findings:
                report.add(finding)

        own = rack.pod_spec
        racks.append(
            model.Rack(
                id=rack.id,
                revision=rack.revision,
                name=_set_name(context.name, rack),
                size=share,
                zone=rack.zone,
                region=rack.region,
                node_name=rack.node_name,
                rack_label=rack.rack_label,
                config=config,
                storage=storage,
                storage_path=storage_path,
                pod=structs.replace(
                    pod,
                    affinity=own.affinity or pod.affinity,
                    tolerations=tuple(own.tolerations) or pod.tolerations,
                    node_selector=own.node_selector or pod.node_selector,
                ),
                blocked_from_roster=rack.force_block_from_roster,
            )
        )
    _check_agreement(racks, context)
    _check_placement(spec, declared, pod, context)
    return tuple(racks)


def _with_plain_revision(rack: Rack) -> Rack:
    """A revision becomes part of host names, which have no capitals, '.' or '_'."""
    return structs.replace(rack, revision=re.sub("[._]", "-", rack.revision.lower()))


def _set_name(cluster: str, rack: Rack) -> str:
    return f"{cluster}-{rack.id}-{rack.revision}" if rack.revision else f"{cluster}-{rack.id}"


def _config(
    raw: model.Json, defaults: TemplateConfig | None, context: Context, parts: Checked
) -> tuple[Config, tuple[Finding, ...]]:
    return normalise(
        with_config_defaults(raw, defaults) if defaults else raw,
        path=CONFIG_PATH,
        cluster_name=context.name,
        edition=context.edition,
        version=context.version,
        checked=parts,
    )


def _moved(finding: Finding, path: str) -> Finding:
    return structs.replace(finding, path=path + finding.path.removeprefix(CONFIG_PATH))


def _check_identities(racks: Sequence[Rack], context: Context) -> None:
    report = context.report
    ids, labels = set(), set()
    for index, rack in enumerate(racks):
        path = rack_path(index)
        if rack.id in ids:
            report.error(f"{path}.id", f"another rack has id {rack.id}; give each its own")
        if rack.rack_label and rack.rack_label in labels:
            report.error(
                f"{path}.rackLabel",
                f"another rack has the label {rack.rack_label!r}; give each its own, or share a "
                "nodeName",
            )
        ids.add(rack.id)
        labels.add(rack.rack_label)

    index, longest = max(enumerate(racks), key=lambda entry: len(_set_name("", entry[1])))
    name = _set_name(context.name, longest)
    if (excess := len(name) - MAX_SET_NAME) > 0:
        report.error(
            f"{rack_path(index)}.revision" if len(longest.revision) > excess else "metadata.name",
            f"makes the StatefulSet name {name!r} longer than the {MAX_SET_NAME} characters with "
            f"which Kubernetes can create its pods; shorten it by {excess}",
        )


def _check_agreement(racks: Sequence[model.Rack], context: Context) -> None:
    """The settings that nodes must share to form one cluster."""
    first = racks[0]
    seen = {namespace.name: (first, namespace) for namespace in namespaces_of(first.config)}
    for index, rack in enumerate(racks[1:], 1):
        if rack.config is first.config:
            continue
        path = f"{rack_path(index)}.aerospikeConfig"
        for what, read in (
            ("the ports", ports_of),
            ("whether security is on", is_secured),
            ("cluster-name", lambda config: section_of(config, "service").get("cluster-name")),
        ):
            if read(rack.config) != read(first.config):
                context.report.error(
                    path,
                    f"racks {first.id} and {rack.id} disagree on {what}; set it once, in "
                    f"{CONFIG_PATH}",
                )
        for namespace in namespaces_of(rack.config):
            other_rack, other = seen.setdefault(namespace.name, (rack, namespace))
            for setting, ours, theirs in (
                ("replication-factor", namespace.replication_factor, other.replication_factor),
                ("strong-consistency", namespace.strong_consistency, other.strong_consistency),
            ):
                if ours != theirs:
                    context.report.error(
                        path,
                        f"namespace {namespace.name!r} has {setting} {str(ours).lower()} in rack "
                        f"{rack.id} and "
                        f"{str(theirs).lower()} in rack {other_rack.id}, and nodes that disagree "
                        "on it never "
                        "settle; use one value",
                    )


def _check_placement(
    spec: ClusterSpec, racks: Sequence[Rack], pod: model.PodSettings, context: Context
) -> None:
    report, dialect = context.report, context.dialect
    shared = {
        **dialect.selector(context.name),
        **dialect.other_labels,
        **dialect.pod_labels,
        **pod.metadata.labels,
        contract.CLUSTER: context.name,
        contract.GROUP: dialect.group,
    }
    labels = [
        shared | {dialect.rack_label: str(rack.id), dialect.revision_label: rack.revision}
        for rack in racks
    ]
    check_spread(pod, labels, "spec.podSpec.topologySpreadConstraints", report)
    sections = [(f"{rack_path(index)}.podSpec", rack.pod_spec) for index, rack in enumerate(racks)]
    for path, section in [("spec.podSpec", spec.pod_spec), *sections]:
        if section.affinity:
            check_affinity(
                section.affinity, pod.preference_policy, labels, f"{path}.affinity", report
            )
        check_tolerations(section.tolerations, f"{path}.tolerations", report)
    for index, rack in enumerate(racks):
        selector = rack.pod_spec.node_selector or pod.node_selector
        for field, label, pin in (
            ("zone", ZONE, rack.zone),
            ("region", REGION, rack.region),
            ("nodeName", HOSTNAME, rack.node_name),
            ("rackLabel", dialect.rack_node_label, rack.rack_label),
        ):
            if pin and selector.get(label, pin) != pin:
                report.warn(
                    f"{rack_path(index)}.{field}",
                    f"the nodeSelector asks for {label} {selector[label]!r}, so no node suits the "
                    "rack; remove one of the two",
                )
        if rack.node_name and rack.node_name in spec.k8s_node_block_list:
            report.error(
                f"{rack_path(index)}.nodeName",
                f"{rack.node_name!r} is in spec.k8sNodeBlockList, so the rack could run nowhere; "
                "remove one of them",
            )
