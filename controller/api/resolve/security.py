"""Resolves access control and the operator's TLS identity."""

from msgspec import structs

from controller.api.manifest import security as manifest
from controller.api.manifest.cluster import ClusterSpec
from controller.api.report import Report, suggest
from controller.api.resolve.context import Context
from controller.api.resolve.network import is_address_range
from controller.database.config.tree import (
    Config,
    is_secured,
    namespaces_of,
    ports_of,
    section_of,
    wants_client_certificate,
)
from controller.database.users.accounts import EXPORTER_USER, PRIVILEGE_CODES
from controller.model import cluster as model
from controller.resources.exporter import has_own_login
from controller.resources.logins import ADMIN_KEY, EXPORTER_KEY, generated_secret_name

_ACCESS = "spec.aerospikeAccessControl"
_CERT = "spec.operatorClientCert"
_ADMIN_ROLES = {"sys-admin", "user-admin"}
_BUILT_IN = tuple(PRIVILEGE_CODES)  # each privilege is also a role
_GLOBAL = {name for name in _BUILT_IN if name.endswith("-admin")}


def resolve_access_control(
    spec: ClusterSpec, config: Config, context: Context
) -> model.AccessControl | None:
    """Lower the manifest's users and roles, and add the users whose passwords we generate."""
    if spec.aerospike_access_control is not None:
        control = _listed_control(spec.aerospike_access_control, config, context)
    elif is_secured(config) and context.edition.security:
        control = _default_control(config, context)
    else:
        return None
    monitoring = spec.monitoring
    exported = monitoring and monitoring.enabled and not has_own_login(monitoring.env)
    if control is None or not exported or not (is_secured(config) and context.edition.passwords):
        return control
    # Statistics need a login, but no privilege.
    exporter = model.User(
        name=EXPORTER_USER, secret_name=generated_secret_name(context.name), generated=EXPORTER_KEY
    )
    return structs.replace(control, users=(*control.users, exporter))


def _default_control(config: Config, context: Context) -> model.AccessControl:
    secret = generated_secret_name(context.name)
    if "default-password-file" in section_of(config, "security"):
        effect = "the operator cannot know the password in security.default-password-file"
    else:
        effect = (
            f"there is only the default account, admin, whose password is the key {ADMIN_KEY} of "
            f"the Secret {secret}"
        )
    context.report.warn(_ACCESS, f"is absent while security is on, so {effect}; add users")
    admin = model.User(
        name="admin", roles=tuple(sorted(_ADMIN_ROLES)), secret_name=secret, generated=ADMIN_KEY
    )
    return model.AccessControl(users=(admin,), admin=admin, listed=False)


def _listed_control(
    control: manifest.AccessControl, config: Config, context: Context
) -> model.AccessControl | None:
    report = context.report
    if not context.edition.security:
        context.refuse_on_community(_ACCESS, "access control")
        return None
    if not is_secured(config) and report.intact("spec.aerospikeConfig"):
        report.warn(
            _ACCESS,
            "has no effect, and the cluster asks for no login, which is accepted only to switch "
            "security off in a running cluster; otherwise add `security: {}` to "
            "spec.aerospikeConfig",
        )

    for field, names in (
        ("roles", [role.name for role in control.roles]),
        ("users", [user.name for user in control.users]),
    ):
        for index, name in enumerate(names):
            if name in names[:index]:
                report.error(
                    f"{_ACCESS}.{field}[{index}].name",
                    f"{name!r} is defined twice; remove one",
                )
    roles = tuple(
        _role(role, config, f"{_ACCESS}.roles[{index}]", report)
        for index, role in enumerate(control.roles)
    )
    known = [*_BUILT_IN, *(role.name for role in roles)]
    users = tuple(
        _user(user, known, f"{_ACCESS}.users[{index}]", report)
        for index, user in enumerate(control.users)
    )

    admins = [user for user in users if set(user.roles) >= _ADMIN_ROLES]
    if not admins:
        if report.intact(f"{_ACCESS}.users"):
            report.error(
                f"{_ACCESS}.users",
                "the operator needs a user to log in as; give one the roles sys-admin and "
                "user-admin",
            )
        return None
    admin = next((user for user in admins if user.name == "admin"), admins[0])
    return model.AccessControl(
        users=users,
        admin=admin,
        roles=roles,
        timeout_ms=control.admin_policy.timeout or manifest.AdminPolicy().timeout,
    )


def _role(role: manifest.Role, config: Config, path: str, report: Report) -> model.Role:
    if role.name in _BUILT_IN:
        report.error(f"{path}.name", f"{role.name!r} is a built-in role; choose another name")
    grants = role.privileges or role.whitelist or role.read_quota or role.write_quota
    if not grants and report.intact(path):
        report.error(f"{path}.privileges", "is required in a role with no whitelist or quota")
    namespaces = [namespace.name for namespace in namespaces_of(config)]
    for index, privilege in enumerate(role.privileges):
        where = f"{path}.privileges[{index}]"
        code, *scope = privilege.split(".")
        if code not in _BUILT_IN:
            report.error(where, f"{code!r:.60} is not a privilege; {suggest(code, _BUILT_IN)}")
        elif scope and code in _GLOBAL:
            report.error(where, f"{code} cannot be limited to a namespace; write just {code!r}")
        elif len(scope) > 2 or any(not part or part != part.strip() for part in scope):
            report.error(where, "is malformed; write code, code.namespace or code.namespace.set")
        elif scope and scope[0] not in namespaces:
            report.error(
                where,
                f"there is no namespace {scope[0]!r:.60}; "
                f"{suggest(scope[0], namespaces, 'add it')}",
            )
    for index, address in enumerate(role.whitelist):
        if not is_address_range(address):
            report.error(
                f"{path}.whitelist[{index}]",
                f"{address!r:.60} is not an address or range; write one such as 10.0.0.0/8",
            )
    quotas_off = is_secured(config) and not section_of(config, "security").get("enable-quotas")
    if (role.read_quota or role.write_quota) and quotas_off:
        report.error(
            path,
            "has a quota, which needs `enable-quotas: true` in spec.aerospikeConfig.security; add "
            "it",
        )
    return model.Role(
        name=role.name,
        privileges=tuple(role.privileges),
        whitelist=tuple(role.whitelist),
        read_quota=role.read_quota,
        write_quota=role.write_quota,
    )


def _user(user: manifest.User, roles: list[str], path: str, report: Report) -> model.User:
    if user.auth_mode == "PKIOnly" and user.secret_name:
        report.error(f"{path}.secretName", "a PKIOnly user has no password; remove it")
    if user.auth_mode == "Internal" and not user.secret_name and report.intact(path):
        report.malformed(f"{path}.secretName", "is required; name a Secret with the key `password`")
    for index, role in enumerate(user.roles):
        if role not in roles and report.intact(f"{_ACCESS}.roles"):
            fix = "define it" if report.full else suggest(role, roles[:50])
            report.error(f"{path}.roles[{index}]", f"there is no role {role!r:.60}; {fix}")
    return model.User(name=user.name, roles=tuple(user.roles), secret_name=user.secret_name)


def resolve_client_cert(
    cert: manifest.ClientCert | None,
    config: Config,
    control: model.AccessControl | None,
    context: Context,
) -> model.ClientCert | None:
    report, ports = context.report, ports_of(config)
    if not context.edition.security:
        if cert:
            context.refuse_on_community(_CERT, "TLS")
        return None
    resolved = _client_cert(cert, context) if cert else None
    if not report.intact(_CERT):
        return resolved
    if not cert and "tls-service" in ports and "service" not in ports:
        report.error(
            _CERT,
            "is required, as the server listens on TLS only; name the Secret that holds its "
            "authority",
        )
    elif cert and "tls-service" not in ports and "tls-admin" not in ports:
        report.warn(_CERT, "has no effect without network.service.tls-port in spec.aerospikeConfig")
    elif (
        control
        and not control.admin.secret_name
        and report.intact(_ACCESS)
        and not (resolved and resolved.certificate)
    ):
        report.error(
            _CERT,
            f"needs a certificate and key, as user {control.admin.name!r} is PKIOnly; add them",
        )
    elif (
        resolved and not (resolved.certificate or resolved.key) and wants_client_certificate(config)
    ):
        report.error(
            _CERT,
            "needs a certificate and key, as the server asks every TLS client for one; add them, "
            "or set network.service.tls-authenticate-client to false",
        )
    elif cert:
        _check_client_name(cert.tls_client_name, config, report)
    return resolved


def _check_client_name(name: str, config: Config, report: Report) -> None:
    admitted = section_of(config, "network", "service").get("tls-authenticate-client")
    if name and isinstance(admitted, list) and name not in admitted:
        report.warn(
            f"{_CERT}.tlsClientName",
            "is not among the clients that the server admits, so it would turn the operator away; "
            f"add {name!r:.60} to network.service.tls-authenticate-client",
        )


def _client_cert(cert: manifest.ClientCert, context: Context) -> model.ClientCert | None:
    report = context.report
    secret, paths = cert.secret_cert_source, cert.cert_path_in_operator
    if secret and not paths:
        path = f"{_CERT}.secretCertSource"
        if secret.ca_certs_filename and secret.ca_certs_source:
            report.error(path, "has both caCertsFilename and caCertsSource; keep one")
        namespace = _namespace_of(secret, path, context)
        authorities, certificate, key = (
            model.SecretFile(namespace=namespace, name=secret.secret_name, key=key) if key else None
            for key in (
                secret.ca_certs_filename,
                secret.client_cert_filename,
                secret.client_key_filename,
            )
        )
        if source := secret.ca_certs_source:
            namespace = _namespace_of(source, f"{path}.caCertsSource", context)
            authorities = model.SecretFile(namespace=namespace, name=source.secret_name)
        resolved = model.ClientCert(authorities=authorities, certificate=certificate, key=key)
    elif paths and not secret:
        path = f"{_CERT}.certPathInOperator"
        resolved = model.ClientCert(
            authorities=paths.ca_certs_path or None,
            certificate=paths.client_cert_path or None,
            key=paths.client_key_path or None,
        )
    else:
        if report.intact(_CERT):
            report.error(_CERT, "needs exactly one of secretCertSource and certPathInOperator")
        return None
    if (resolved.certificate is None) != (resolved.key is None) and report.intact(path):
        report.error(path, "the client's certificate and key come as a pair; name both or neither")
    return structs.replace(resolved, name=cert.tls_client_name)


def _namespace_of(source: manifest.SecretSource, path: str, context: Context) -> str:
    """Whoever may edit a cluster must not get the use of another namespace's keys."""
    if source.secret_namespace not in ("", context.namespace):
        context.report.error(
            f"{path}.secretNamespace",
            f"the operator reads Secrets only in the cluster's namespace, {context.namespace!r}; "
            "copy the Secret there, and remove this field",
        )
    return context.namespace
