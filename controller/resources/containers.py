"""The containers of a server pod. Ours run the scripts of the ConfigMap in the server's image."""

from controller.database.config.tree import is_secured, ports_of
from controller.model.cluster import Cluster, ContainerSettings, Rack
from controller.resources import contract
from controller.resources.addresses import ADMIN_PORTS, CLIENT_PORTS, advertises_only_its_pod
from controller.resources.canonical import canonical
from controller.resources.exporter import exporter_container
from controller.resources.labels import Object
from controller.resources.settings import server_settings
from controller.resources.volumes import init_mounts, server_mounts, with_attached_volumes

# Long enough for a terminating pod to leave its Services' endpoints before the server stops.
_PRE_STOP_SECONDS = 5

_POD_FIELDS = {
    "MY_POD_NAME": "metadata.name",
    "MY_POD_NAMESPACE": "metadata.namespace",
    "MY_POD_IP": "status.podIP",
    "MY_POD_IPS": "status.podIPs",
    "MY_NODE_IP": "status.hostIP",
    "MY_NODE_IPS": "status.hostIPs",
}


def containers(cluster: Cluster, rack: Rack) -> list[Object]:
    sidecars = [canonical(sidecar) for sidecar in rack.pod.sidecars]
    if cluster.monitoring:
        sidecars.insert(0, exporter_container(cluster, rack, cluster.monitoring))
    return [_server(cluster, rack), *(with_attached_volumes(each, rack) for each in sidecars)]


def init_containers(cluster: Cluster, rack: Rack) -> list[Object]:
    names = [container.get("name") for container in rack.pod.init_containers]
    result = [
        with_attached_volumes(canonical(container), rack)
        for container in rack.pod.init_containers
        if container.get("name") != contract.INIT_CONTAINER
    ]
    position = names.index(contract.INIT_CONTAINER) if contract.INIT_CONTAINER in names else 0
    result.insert(position, _volume_cleaner(cluster, rack))
    return result


def _server(cluster: Cluster, rack: Rack) -> Object:
    """It has no liveness probe: a server refuses connections for as long as a cold start takes."""
    prefix = rack.node_id_prefix or contract.node_id_prefix(rack.id, rack.revision)
    variables = {"NODE_ID_PREFIX": prefix}
    if cluster.edition.warm_restart:
        variables["ACKO_WARM_RESTART"] = "true"
    if cluster.edition.enterprise_settings:
        variables["ACKO_IPV6"] = "true"
    container = {
        "name": contract.SERVER_CONTAINER,
        "image": cluster.image,
        "command": _script(contract.START_SCRIPT),
        "env": _environment(variables),
        "ports": _ports(cluster, rack),
        "readinessProbe": {**_readiness_check(rack), "periodSeconds": 2, "timeoutSeconds": 2},
        "terminationMessagePolicy": "FallbackToLogsOnError",
        **_settings(rack.pod.server),
        **server_mounts(cluster, rack),
    }
    if pause := min(_PRE_STOP_SECONDS, rack.pod.termination_grace_seconds // 2):
        container["lifecycle"] = {"preStop": {"exec": {"command": ["sleep", str(pause)]}}}
    return container


def _volume_cleaner(cluster: Cluster, rack: Rack) -> Object:
    """Borrows the server's settings, to keep the pod's QoS class and its Pod Security level."""
    return {
        "name": contract.INIT_CONTAINER,
        "image": cluster.image,
        "command": _script(contract.INIT_SCRIPT),
        "env": _environment({"ACKO_CLEANUP_THREADS": str(rack.storage.cleanup_threads)}),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        **_settings(rack.pod.server),
        **_settings(rack.pod.init),
        **init_mounts(rack),
    }


def _script(name: str, *arguments: str) -> list[str]:
    return ["bash", f"{contract.CONFIG_DIRECTORY}/{name}", *arguments]


def _environment(variables: dict[str, str]) -> list[Object]:
    from_pod: list[Object] = [
        {"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}}
        for name, path in _POD_FIELDS.items()
    ]
    return from_pod + [{"name": name, "value": value} for name, value in variables.items()]


def _settings(settings: ContainerSettings) -> Object:
    fields = {"resources": settings.resources, "securityContext": settings.security_context}
    return {name: canonical(value) for name, value in fields.items() if value}


def _ports(cluster: Cluster, rack: Rack) -> list[Object]:
    wanted = rack.pod.host_ports and not advertises_only_its_pod(server_settings(cluster, rack))
    on_host = CLIENT_PORTS + ADMIN_PORTS if wanted else ()
    return [
        {"name": name, "containerPort": port, "protocol": "TCP"}
        | ({"hostPort": port} if name in on_host else {})
        for name, port in ports_of(rack.config).items()
    ]


def _readiness_check(rack: Rack) -> Object:
    ports = ports_of(rack.config)
    port = ports.get("service") or ports["tls-service"]
    # The script has neither TLS nor a login.
    awaited = "joined" if "service" in ports and not is_secured(rack.config) else "listening"
    return {"exec": {"command": _script(contract.READY_SCRIPT, str(port), awaited)}}
