"""Fingerprints of what the user asked for. A pod restarts when its own differ from the wanted ones.

They are stored on running pods, so the same manifest must give the same value in every release.
That is why they cover the model and not the rendered objects, and leave out every default: a new
field, a new script or a new probe restarts nothing.
"""

import hashlib
from collections.abc import Mapping
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import fields, replace

from controller.database.config.tree import (
    Config,
    is_secured,
    ports_of,
    tls_name_of,
    work_directory_of,
)
from controller.model.cluster import ClientCert, Cluster, PodSettings, Rack, SecretFile, Volume
from controller.resources.addresses import secondary_networks
from controller.resources.contract import DISRUPTION_ANNOTATIONS
from controller.resources.exporter import mountable

# Stands for the default exporter of every release, so that a newer default restarts nothing.
_ANY_DEFAULT_EXPORTER = "aerospike/aerospike-prometheus-exporter:1.16.1"
RESIZABLE = ("cpu", "memory")


def config_hash(settings: Config) -> str:
    return _digest(settings)


def pod_hash(cluster: Cluster, rack: Rack) -> str:
    """Covers what only a new pod can change, and nothing else."""
    intent = {
        "image": cluster.image,
        "pod": _stated(_without_live_annotations(rack.pod)),
        "zone": rack.zone,
        "region": rack.region,
        "node": rack.node_name,
        "rack-label": rack.rack_label,
        "volumes": {volume.name: _attachment(volume) for volume in rack.storage.volumes},
        "networks": secondary_networks(cluster.network),
        # Of the config, these decide the container's ports, its probe and one of its volumes.
        "ports": dict(ports_of(rack.config)),
        "secured": is_secured(rack.config),
        "work-directory": work_directory_of(rack.config),
    }
    if cluster.monitoring:
        image = cluster.monitoring.image or _ANY_DEFAULT_EXPORTER
        exporter = replace(cluster.monitoring, image=image, service_monitor=None, alert_rules=None)
        intent["exporter"] = _stated(exporter)
        intent["exporter-login"] = _operator_identity(cluster, rack)
    return _digest({key: value for key, value in intent.items() if value})


def shape_hash(cluster: Cluster, rack: Rack) -> str:
    """Covers what `pod_hash` does, but for the amounts of the server's CPU and memory."""
    resources = {
        field: {name: "" if name in RESIZABLE else amount for name, amount in amounts.items()}
        if field in ("requests", "limits")
        else amounts
        for field, amounts in (rack.pod.server.resources or {}).items()
    }
    server = replace(rack.pod.server, resources=resources)
    return pod_hash(cluster, replace(rack, pod=replace(rack.pod, server=server)))


def blocked_nodes_hash(cluster: Cluster) -> str:
    """Apart from `pod_hash`, because blocking a node moves only the pods that it concerns."""
    return _digest(sorted(set(cluster.blocked_nodes))) if cluster.blocked_nodes else ""


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]


def _operator_identity(cluster: Cluster, rack: Rack) -> dict[str, object]:
    """Describe the operator's login and TLS files, from which an exporter's own follow.

    Pods of earlier releases gave the exporter this very login, so its form is fixed.
    """
    secured, control = is_secured(rack.config), cluster.access_control
    admin = control.admin if secured and control and control.listed else None
    by_certificate = admin is not None and not admin.secret_name
    over_tls = by_certificate or "service" not in ports_of(rack.config)
    cert = cluster.client_cert if over_tls and cluster.client_cert else ClientCert()
    identity = {
        "tls_name": tls_name_of(rack.config) if over_tls else "",
        "user": admin.name if admin else "admin" if secured else "",
        "by_certificate": by_certificate,
        "password": SecretFile(namespace=cluster.namespace, name=admin.secret_name, key="password")
        if admin and admin.secret_name
        else None,
        "authorities": mountable(cluster, cert.authorities),
        "certificate": mountable(cluster, cert.certificate),
        "key": mountable(cluster, cert.key),
    }
    return {name: _stated(value) for name, value in identity.items() if value}


def _without_live_annotations(pod: PodSettings) -> PodSettings:
    annotations = {
        key: value
        for key, value in pod.metadata.annotations.items()
        if key not in DISRUPTION_ANNOTATIONS
    }
    return replace(pod, metadata=replace(pod.metadata, annotations=annotations))


def _attachment(volume: Volume) -> object:
    """How a volume appears in the pod. A claim's size, class and policies are not the pod's."""
    mounts = {
        "server": _stated(volume.server),
        "sidecars": _stated(volume.sidecars),
        "init": _stated(volume.init_containers),
    }
    backing = {"block": volume.claim.block} if volume.claim else {"source": volume.source}
    return backing | {key: value for key, value in mounts.items() if value}


def _stated(value: object) -> object:
    """Leave out fields that equal their default. msgspec's `omit_defaults` goes by identity."""
    if isinstance(value, Struct):
        return {
            name: _stated(field)
            for name, default in _defaults(type(value)).items()
            if (field := getattr(value, name)) != default
        }
    if isinstance(value, tuple):
        return [_stated(item) for item in value]
    return value


@cache
def _defaults(kind: type[Struct]) -> Mapping[str, Any]:
    return {
        field.name: field.default
        if field.default_factory is msgspec.NODEFAULT
        else field.default_factory()
        for field in fields(kind)
    }
