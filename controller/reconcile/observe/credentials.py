"""The passwords and certificates with which the operator talks to a secured cluster.

Secrets are read by name at each resync, not watched: that needs no permission to list them.
"""

import asyncio
import hashlib
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from controller.database.client.info import DEFAULT_LOGIN, Login
from controller.database.client.tls import TlsError, TlsMaterial, client_context
from controller.database.config.tree import is_secured
from controller.database.users.access import login_of
from controller.model.cluster import AccessControl, Cluster, SecretFile
from controller.plan.steps import PATIENT, Wait
from controller.reconcile.observe.kept_logins import (
    Secret,
    Unusable,
    generated_passwords,
    last_logins,
)
from controller.resources.logins import ADMIN_KEY, SEAL_KEY
from informers.client import ApiError, Client
from informers.resource import SECRETS


class NodeCredentials(Struct, frozen=True, kw_only=True):
    logins: tuple[Login, ...] = (DEFAULT_LOGIN,)  # in the order to try them
    defaults: tuple[Login, ...] = (DEFAULT_LOGIN,)  # those of them that a new server may take
    passwords: Mapping[str, str] = {}  # by user
    generated: Mapping[str, str] = {}  # by key
    tls: TlsMaterial | None = None
    fingerprint: str = ""  # of the wanted users and roles; empty unless all can be synced
    problem: str = ""
    hold: Wait | None = None  # no pod may be made, as it would mount a Secret that is not fit

    def __repr__(self) -> str:
        return "Credentials(...)"


class _Missing(Exception):
    pass


def needs_credentials(cluster: Cluster) -> bool:
    return (
        cluster.access_control is not None
        or is_secured(cluster.racks[0].config)
        or cluster.client_cert is not None
    )


async def load_credentials(
    client: Client, cluster: Cluster, before: NodeCredentials
) -> NodeCredentials:
    """Whatever can be had. The first thing that cannot is named in `problem`."""
    problems, passwords, versions, logins = [], {}, [], []
    control, tls, generated, hold = cluster.access_control, None, before.generated, None
    try:
        wanted = control is not None and not cluster.paused
        generated = await generated_passwords(client, cluster, create=wanted, known=generated)
    except Unusable as error:
        if control:
            problems.append(str(error))
            message = f"No pod is made or changed, as {error}."
            hold = Wait(
                reason=error.reason, message=message, phase="Error", poll=PATIENT, held=True
            )
    try:
        tls = await _tls_material(client, cluster)
    except (_Missing, TlsError) as error:
        problems.append(f"spec.operatorClientCert: {error}")
    for user in control.users if control else ():
        try:
            if user.generated and generated:
                passwords[user.name] = generated[user.generated]
                versions.append(_digest([generated[SEAL_KEY], passwords[user.name]]))
            elif user.secret_name and not user.generated:
                secret = await _secret(client, cluster.namespace, user.secret_name)
                passwords[user.name] = _text(secret, user.secret_name, "password")
                versions.append(secret.metadata.resource_version)
        except _Missing as error:
            problems.append(f"the password of user {user.name}: {error}")
    if control and (control.admin.name in passwords or not control.admin.secret_name):
        logins.append(login_of(control.admin, passwords))
    # Even without access control: the edit that added it may have been reverted halfway.
    logins += await last_logins(client, cluster, generated.get(SEAL_KEY, ""))
    # The manifest's own `default-password-file` may hold the admin's password.
    initial = generated.get(ADMIN_KEY), passwords.get(control.admin.name) if control else None
    defaults = *(Login(DEFAULT_LOGIN.user, one) for one in initial if one), DEFAULT_LOGIN
    complete = control and generated and not problems
    return NodeCredentials(
        logins=tuple(dict.fromkeys((*logins, *defaults))),
        defaults=defaults,
        passwords=passwords,
        generated=generated,
        tls=tls,
        fingerprint=_fingerprint(cluster, control, versions) if control and complete else "",
        problem=problems[0] if problems else "",
        hold=hold,
    )


def _fingerprint(cluster: Cluster, control: AccessControl, versions: list[str]) -> str:
    """Versions stand in for passwords, since the fingerprint goes into status.

    What becomes of a certificate user depends on the server's version too.
    """
    by_certificate = not all(user.secret_name for user in control.users)
    return _digest([control, [*versions, cluster.image] if by_certificate else versions])


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:16]


async def _tls_material(client: Client, cluster: Cluster) -> TlsMaterial | None:
    cert = cluster.client_cert
    if cert is None:
        return None
    authorities, certificate, key = [
        await _pem(client, source) for source in (cert.authorities, cert.certificate, cert.key)
    ]
    client_context(authorities or b"", certificate, key)  # raises if they cannot be used
    return TlsMaterial(authorities or b"", certificate, key)


async def _pem(client: Client, source: SecretFile | str | None) -> bytes | None:
    if source is None:
        return None
    if isinstance(source, str):
        return await asyncio.to_thread(_read_path, Path(source))
    secret = await _secret(client, source.namespace, source.name)
    if not source.key:
        return b"\n".join(value for _, value in sorted(secret.data.items()))
    return _text(secret, source.name, source.key).encode()


def _read_path(path: Path) -> bytes:
    """Read a file, or all in a directory, each by its real name.

    Other clusters' keys are open under /proc/self/fd while they are in use, and have no such name.
    """
    try:
        files = sorted(p for p in path.iterdir() if p.is_file()) if path.is_dir() else [path]
        named = [file.resolve(strict=True) for file in files]
        return b"\n".join(file.read_bytes() for file in named if _is_small_file(file))
    except (OSError, RuntimeError, ValueError) as error:  # also a loop of links, or a NUL
        cause = getattr(error, "strerror", error)
        raise _Missing(f"cannot read {path} in the operator's pod: {cause}") from None


def _is_small_file(path: Path) -> bool:
    """The path comes from a manifest, and may name a device or a pipe."""
    return 0 < path.stat().st_size < 1 << 20


async def _secret(client: Client, namespace: str, name: str) -> Secret:
    try:
        return msgspec.json.decode(await client.get(SECRETS, namespace, name), type=Secret)
    except ApiError as error:
        if error.status == 404:
            raise _Missing(f"the Secret {namespace}/{name} does not exist") from None
        if error.status == 403:
            raise _Missing(f"the operator may not read the Secret {namespace}/{name}") from None
        raise


def _text(secret: Secret, name: str, key: str) -> str:
    try:
        return secret.data[key].decode()
    except KeyError:
        raise _Missing(f"the Secret {name} has no key {key}") from None
    except UnicodeDecodeError:
        raise _Missing(f"the key {key} of the Secret {name} is not UTF-8 text") from None
