"""How a pod beside a cluster gets into it: the seed, the TLS files and a login."""

from collections.abc import Collection

from msgspec import Struct

from controller.database.config.tree import (
    HOSTNAME,
    certificate_name_of,
    is_secured,
    ports_of,
    tls_name_of,
)
from controller.model.backup import Database, SecretMount
from controller.model.cluster import AccessControl, ClientCert, Cluster, SecretFile, User
from controller.model.orders import Connection, Seed, Tls

# Each entry lists privileges of which any will do.
TO_READ = (("read", "read-write", "read-write-udf"),)
TO_RESTORE = (
    ("read-write", "read-write-udf"),
    ("sindex-admin", "data-admin", "sys-admin"),
    ("udf-admin", "data-admin", "sys-admin"),
)

_LOGIN_DIRECTORY = "/acko/login"
_TLS_DIRECTORY = "/acko/tls"


class Access(Struct, frozen=True):
    connection: Connection
    mounts: tuple[SecretMount, ...] = ()


class NoAccess(Exception):
    """The message says what to add."""


def access_to(
    cluster: Cluster,
    database: Database,
    needs: Collection[Collection[str]],
    *,
    from_namespace: str,
    namespaces: Collection[str] = (),
) -> Access:
    """Return the way in. Nothing of the cluster's own is mounted in another namespace."""
    config, is_near = cluster.racks[0].config, from_namespace == cluster.namespace
    user, secret, key = database.user, database.password_secret, "password"
    if not is_secured(config):
        user = secret = ""  # a server without security turns away whoever gives a name
    elif not user:
        listed = _user_for(cluster.access_control, needs, namespaces) if is_near else None
        if listed is None:
            roles = " and ".join(next(iter(any_of)) for any_of in needs)
            add = "Add one to the cluster's aerospikeAccessControl, or name" if is_near else "Name"
            raise NoAccess(f"It takes a user with {roles}. {add} one in `login`.")
        user, secret, key = listed.name, listed.secret_name, listed.generated or key
    return _access(cluster, database, is_near, user, secret, key)


def access_as(cluster: Cluster, database: Database) -> Access:
    """Return the way in for a person: as the listed user that is named, or as the operator's."""
    control = cluster.access_control
    if not is_secured(cluster.racks[0].config):
        return _access(cluster, database, True, "", "", "")
    listed = {user.name: user for user in control.users} if control else {}
    user = listed.get(database.user or control.admin.name) if control else None
    if user is None:
        raise NoAccess(f"The manifest lists only these users: {', '.join(listed) or 'none'}.")
    key = user.generated or "password"
    return _access(cluster, database, True, user.name, user.secret_name, key)


def _access(
    cluster: Cluster, database: Database, is_near: bool, user: str, secret: str, key: str
) -> Access:
    config = cluster.racks[0].config
    ports, mounts = ports_of(config), list[SecretMount]()
    if secret:
        mounts.append(SecretMount(secret=secret, path=_LOGIN_DIRECTORY))

    by_certificate, tls = bool(user) and not secret, None
    if "tls-service" in ports:
        tls, files = _tls(cluster.client_cert if is_near else None, database.tls_secret)
        mounts += files
    if tls is None and (by_certificate or "service" not in ports):
        raise NoAccess(
            "The cluster takes only TLS, and its operatorClientCert is in no Secret of this "
            "namespace. Name one in `tlsSecretName`."
        )
    host, pod = f"{cluster.name}.{cluster.namespace}.svc", f"{cluster.racks[0].name}-0"
    if tls and tls_name_of(config) == HOSTNAME:
        host = f"{pod}.{host}"
    network = cluster.network
    first, second = (
        (network.tls_access, network.tls_alternate_access)
        if tls
        else (network.access, network.alternate_access)
    )
    seed = Seed(
        host=host,
        port=ports["tls-service" if tls else "service"],
        tls_name=certificate_name_of(config, pod) if tls else "",
    )
    connection = Connection(
        seeds=(seed,),
        size=cluster.size,
        alternate=first.type != "pod" and second.type == "pod",
        tls=tls,
        user=user,
        password_file=f"{_LOGIN_DIRECTORY}/{key}" if secret else "",
        by_certificate=by_certificate,
    )
    return Access(connection, tuple(mounts))


def _user_for(
    control: AccessControl | None, needs: Collection[Collection[str]], namespaces: Collection[str]
) -> User | None:
    """Return the listed user with the fewest privileges that suffice.

    One that has no password will do only if it is the operator's, whose certificate we have.
    """
    if control is None:
        return None
    granted = {role.name: role.privileges for role in control.roles}

    def privileges(user: User) -> set[str]:
        return {privilege for role in user.roles for privilege in granted.get(role, (role,))}

    def suffices(user: User) -> bool:
        has = privileges(user)
        scopes = [("", f".{name}") for name in namespaces] or [("", "")]
        return all(
            any(code + suffix in has for code in any_of for suffix in scope)
            for any_of in needs
            for scope in scopes
        )

    def power(user: User) -> tuple[int, int]:
        has = privileges(user)
        return sum(code.endswith("-admin") for code in has), sum(map(len, has))

    usable = (user for user in control.users if user.secret_name or user == control.admin)
    return min(filter(suffices, usable), key=power, default=None)


def _tls(cert: ClientCert | None, secret: str) -> tuple[Tls | None, list[SecretMount]]:
    if secret:
        ca, certificate, key = (f"{_TLS_DIRECTORY}/{f}" for f in ("ca.crt", "tls.crt", "tls.key"))
        tls = Tls(authorities=ca, certificate=certificate, key=key)
        return tls, [SecretMount(secret=secret, path=_TLS_DIRECTORY)]
    if cert is None:
        return None, []
    sources = {"authorities": cert.authorities, "certificate": cert.certificate, "key": cert.key}
    if any(isinstance(source, str) for source in sources.values()):
        return None, []
    files = {use: source for use, source in sources.items() if isinstance(source, SecretFile)}
    paths = {use: f"{_TLS_DIRECTORY}/{use}/{file.key}".rstrip("/") for use, file in files.items()}
    mounts = [
        SecretMount(secret=f.name, path=f"{_TLS_DIRECTORY}/{use}") for use, f in files.items()
    ]
    return Tls(**paths), mounts
