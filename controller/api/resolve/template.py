"""Fills in a cluster's spec from its template: the spec wins, then overrides, then the template."""

from typing import Any

from msgspec import convert, structs

from controller.api.manifest import kubernetes as k8s
from controller.api.manifest.cluster import ClusterSpec
from controller.api.manifest.pods import PodSpec
from controller.api.manifest.storage import Attachment, PersistentVolume, Volume, VolumeSource
from controller.api.manifest.template import TemplateConfig, TemplateSpec, TemplateStorage
from controller.api.report import Report
from controller.api.resolve.context import Context
from controller.database.config.merge import merge_config
from controller.model.cluster import Json
from controller.resources.scheduling import HOSTNAME, REQUIRED


def overridden(template: Json, overrides: Json) -> TemplateSpec:
    """Both are well shaped. Config merges deeply, scheduling by key, and the rest is replaced."""
    merged = {**template, **overrides}
    merged["scheduling"] = {**template.get("scheduling", {}), **overrides.get("scheduling", {})}
    merged["aerospikeConfig"] = merge_config(
        template.get("aerospikeConfig", {}),
        overrides.get("aerospikeConfig", {}),
        lists_by_name=False,
    )
    return convert(merged, TemplateSpec)


def apply_template(spec: ClusterSpec, template: TemplateSpec, context: Context) -> ClusterSpec:
    """All but the size, which may be an autoscaler's, and the config, which is merged per rack."""
    storage = spec.storage
    if template.storage and not storage.volumes:
        storage = structs.replace(storage, volumes=[_data_volume(template.storage)])
    pod = _pod_spec(spec.pod_spec, template, context)
    racks_per_node = template.rack_config.max_racks_per_node
    anti_affinity = (pod.affinity or {}).get("podAntiAffinity", {})
    separated = pod.multi_pod_per_host is False or anti_affinity.get(REQUIRED)
    if racks_per_node and not separated:
        context.report.warn(
            "spec.templateRef",
            f"the template asks for at most {racks_per_node} rack(s) per node, which nothing "
            "enforces; set its scheduling.podAntiAffinityLevel to required",
        )
    return structs.replace(
        spec,
        image=spec.image or template.image,
        monitoring=spec.monitoring or template.monitoring,
        aerospike_network_policy=spec.aerospike_network_policy or template.aerospike_network_policy,
        storage=storage,
        pod_spec=pod,
    )


def with_config_defaults(config: Json, defaults: TemplateConfig) -> Json:
    under: dict[str, Any] = {}
    if defaults.service:
        under["service"] = defaults.service
    heartbeat = structs.asdict(defaults.network.heartbeat)
    if heartbeat := {key: value for key, value in heartbeat.items() if value is not None}:
        under["network"] = {"heartbeat": heartbeat}
    merged = merge_config(under, config, lists_by_name=False)
    if defaults.namespace_defaults and isinstance(merged.get("namespaces"), list):
        merged["namespaces"] = [
            merge_config(defaults.namespace_defaults, namespace, lists_by_name=False)
            if isinstance(namespace, dict)
            else namespace
            for namespace in merged["namespaces"]
        ]
    return merged


def check_claim_resources(storage: TemplateStorage | None, path: str, report: Report) -> None:
    resources: Json = (storage.resources if storage else None) or {}
    unused = [key for key, value in resources.items() if value and key != "requests"]
    unused += (f"requests[{name!r}]" for name in resources.get("requests", ()) if name != "storage")
    for key in unused:
        report.warn(
            f"{path}.resources.{key}", "has no effect; the claim's size is requests.storage"
        )


def _data_volume(storage: TemplateStorage) -> Volume:
    claim = PersistentVolume(
        size=(storage.resources or {}).get("requests", {}).get("storage", "1Gi"),
        storage_class=storage.storage_class_name or None,
        volume_mode=storage.volume_mode,
        access_modes=storage.access_modes,
    )
    return Volume(
        name="data",
        source=VolumeSource(persistent_volume=claim),
        aerospike=Attachment(path="/opt/aerospike/data"),
    )


def _pod_spec(pod: PodSpec, template: TemplateSpec, context: Context) -> PodSpec:
    scheduling = template.scheduling
    affinity: k8s.Affinity = {**(pod.affinity or {})}
    if scheduling.node_affinity and "nodeAffinity" not in affinity:
        affinity["nodeAffinity"] = scheduling.node_affinity

    level = "none" if "podAntiAffinity" in affinity else scheduling.pod_anti_affinity_level
    share_hosts = pod.multi_pod_per_host
    if level == "required" and share_hosts is None:
        share_hosts = False  # which, unlike an affinity, a rack's own affinity does not replace
    elif level == "required" and share_hosts:
        context.report.warn(
            "spec.podSpec.multiPodPerHost",
            "wins over the template's podAntiAffinityLevel of required, so pods may share a node; "
            "remove it to keep them apart",
        )
    elif level == "preferred":
        term: k8s.PodTerm = {
            "labelSelector": {"matchLabels": context.dialect.selector(context.name)},
            "topologyKey": HOSTNAME,
        }
        affinity["podAntiAffinity"] = {
            "preferredDuringSchedulingIgnoredDuringExecution": [
                {"weight": 100, "podAffinityTerm": term}
            ]
        }

    server = pod.aerospike_container
    return structs.replace(
        pod,
        affinity=affinity or None,
        multi_pod_per_host=share_hosts,
        tolerations=pod.tolerations or scheduling.tolerations,
        topology_spread_constraints=pod.topology_spread_constraints
        or scheduling.topology_spread_constraints,
        pod_management_policy=pod.pod_management_policy or scheduling.pod_management_policy,
        aerospike_container=structs.replace(
            server, resources=server.resources or template.resources
        ),
    )
