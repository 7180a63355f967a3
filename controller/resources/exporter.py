"""The Prometheus exporter sidecar, which its image configures from environment variables."""

import json
import re
from collections.abc import Iterable

from controller.database.config.tree import HOSTNAME, certificate_name_of, ports_of
from controller.database.users.accounts import EXPORTER_USER
from controller.model.cluster import ClientCert, Cluster, Json, Monitoring, Rack, SecretFile, Value
from controller.model.reference import split_reference
from controller.resources.canonical import canonical
from controller.resources.contract import EXPORTER_CONTAINER
from controller.resources.labels import Object
from controller.resources.logins import EXPORTER_KEY

DEFAULT_EXPORTER = "aerospike/aerospike-prometheus-exporter:1.34.0"
METRICS_PORT_NAME = "metrics"

_SECRETS_DIRECTORY = "/etc/acko/exporter"
_ONE_WAY_TLS_SINCE = 23  # the minor version
_DEFAULT_ACCOUNT = "admin"  # both the name and the public password
# What Pod Security asks of every container. The exporter writes its config file as it starts, so
# it cannot take the server's `readOnlyRootFilesystem`.
_INHERITED_SECURITY = (
    "allowPrivilegeEscalation",
    "runAsGroup",
    "runAsNonRoot",
    "runAsUser",
    "seccompProfile",
)


class ExporterLogin(Value, frozen=True, kw_only=True):
    """How the exporter gets into its server."""

    tls_name: str = ""  # empty for clear text
    password: SecretFile | None = None  # of the user that the operator makes for it
    public: bool = False  # it uses the default account, as there can be no such user
    authorities: SecretFile | None = None
    certificate: SecretFile | None = None
    key: SecretFile | None = None


def has_own_login(variables: Iterable[Json]) -> bool:
    """Whether the manifest's variables say who the exporter is, so it needs no user of ours."""
    return any(
        variable.get("name") == "AS_AUTH_USER" or _is_pki_mode(variable) for variable in variables
    )


def lacks_one_way_tls(monitoring: Monitoring) -> bool:
    """Whether the exporter's tag names a release that uses TLS only with a client certificate."""
    release = re.match(r"v?1\.([0-9]{1,3})", split_reference(monitoring.image).tag or "")
    return release is not None and int(release[1]) < _ONE_WAY_TLS_SINCE


def certificate_may_be_a_login(cluster: Cluster) -> bool:
    """Whether the operator's certificate may name a user, as whom its holder could log in."""
    control, cert = cluster.access_control, cluster.client_cert
    if control is None or cert is None:
        return False
    users = {_DEFAULT_ACCOUNT, *(user.name for user in control.users)}
    return not control.admin.secret_name or not cert.name or cert.name in users


def exporter_login(cluster: Cluster, rack: Rack) -> ExporterLogin:
    """Loopback needs TLS only where the server, or a login by certificate, leaves no choice.

    The exporter then borrows the operator's files, but never a key that would make it a user.
    """
    ports, control = ports_of(rack.config), cluster.access_control
    variables = cluster.monitoring.env if cluster.monitoring else ()
    by_certificate = "tls-service" in ports and any(map(_is_pki_mode, variables))
    over_tls = by_certificate or "service" not in ports
    identity = cluster.client_cert if over_tls and cluster.client_cert else ClientCert()
    if certificate_may_be_a_login(cluster):
        identity = ClientCert(authorities=identity.authorities)
    passwords = (
        SecretFile(namespace=cluster.namespace, name=user.secret_name, key=user.generated)
        for user in (control.users if control else ())
        if user.generated == EXPORTER_KEY and not cluster.on_public_password
    )
    return ExporterLogin(
        tls_name=certificate_name_of(rack.config, HOSTNAME) if over_tls else "",
        password=next(passwords, None),
        public=cluster.on_public_password and not has_own_login(variables),
        authorities=mountable(cluster, identity.authorities),
        certificate=mountable(cluster, identity.certificate),
        key=mountable(cluster, identity.key),
    )


def mountable(cluster: Cluster, source: SecretFile | str | None) -> SecretFile | None:
    if isinstance(source, SecretFile) and source.namespace == cluster.namespace:
        return source
    return None


def _is_pki_mode(variable: Json) -> bool:
    return variable.get("name") == "AS_AUTH_MODE" and str(variable.get("value")).lower() == "pki"


def exporter_container(cluster: Cluster, rack: Rack, monitoring: Monitoring) -> Object:
    """It has no probe, so that a slow scrape cannot make the server's pod unready."""
    login = exporter_login(cluster, rack)
    own = [
        {"name": name, **(_hostname(rack) if value == HOSTNAME else {"value": value})}
        for name, value in _variables(rack, monitoring, login).items()
        if all(name != variable.get("name") for variable in monitoring.env)
    ]
    return canonical(
        {
            "name": EXPORTER_CONTAINER,
            "image": monitoring.image or DEFAULT_EXPORTER,
            "ports": [
                {"name": METRICS_PORT_NAME, "containerPort": monitoring.port, "protocol": "TCP"}
            ],
            "env": [*own, *monitoring.env],
            "resources": monitoring.resources,
            "securityContext": _security_context(rack.pod.server.security_context or {}) or None,
            "volumeMounts": [
                {
                    "name": f"acko-exporter-{use}",
                    "mountPath": f"{_SECRETS_DIRECTORY}/{use}",
                    "readOnly": True,
                }
                for use in _secrets(login)
            ],
        }
    )


def exporter_volumes(cluster: Cluster, rack: Rack) -> list[Object]:
    """Optional, so that a missing Secret stops the exporter and not the server."""
    if cluster.monitoring is None:
        return []
    return [
        {
            "name": f"acko-exporter-{use}",
            "secret": {"secretName": secret.name, "optional": True}
            | ({"items": [{"key": secret.key, "path": secret.key}]} if secret.key else {}),
        }
        for use, secret in _secrets(exporter_login(cluster, rack)).items()
    ]


def _secrets(login: ExporterLogin) -> dict[str, SecretFile]:
    uses = {
        "login": login.password,
        "ca": login.authorities,
        "cert": login.certificate,
        "key": login.key,
    }
    return {use: secret for use, secret in uses.items() if secret}


def _variables(rack: Rack, monitoring: Monitoring, login: ExporterLogin) -> dict[str, str]:
    ports = ports_of(rack.config)
    paths = {
        use: f"{_SECRETS_DIRECTORY}/{use}/{secret.key}".rstrip("/")
        for use, secret in _secrets(login).items()
    }
    variables = {
        "AS_HOST": "127.0.0.1",
        "AS_PORT": str(ports["tls-service" if login.tls_name else "service"]),
        "AGENT_BIND_PORT": str(monitoring.port),
        # This becomes the inside of a TOML table, where a bare value does not parse.
        "METRIC_LABELS": ",".join(
            f"{name}={json.dumps(value, ensure_ascii=False)}"
            for name, value in sorted(monitoring.metric_labels.items())
        ),
        "AS_NODE_TLS_NAME": login.tls_name,
        "AS_ROOT_CA": paths.get("ca", ""),
        "AS_CERT_FILE": paths.get("cert", ""),
        "AS_KEY_FILE": paths.get("key", ""),
    }
    if login.password:
        variables["AS_AUTH_USER"] = EXPORTER_USER
        variables["AS_AUTH_MODE"] = "internal"
        variables["AS_AUTH_PASSWORD"] = f"file:{paths['login']}"
    elif login.public:
        variables["AS_AUTH_USER"] = variables["AS_AUTH_PASSWORD"] = _DEFAULT_ACCOUNT
        variables["AS_AUTH_MODE"] = "internal"
    return {name: value for name, value in variables.items() if value}


def _hostname(rack: Rack) -> Object:
    path = "spec.nodeName" if rack.pod.host_network else "metadata.name"
    return {"valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}}


def _security_context(of_server: Json) -> Object:
    context = {key: of_server[key] for key in _INHERITED_SECURITY if key in of_server}
    if dropped := (of_server.get("capabilities") or {}).get("drop"):
        context["capabilities"] = {"drop": dropped}
    return context
