"""Bringing a cluster's users and roles in line with the manifest, without locking ourselves out.

Whatever step it dies after, the login that it began with or the manifest's admin still works, and
running it again finishes the job.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence

from msgspec.structs import replace

from controller.database.client.info import (
    DEFAULT_LOGIN,
    Endpoint,
    InfoError,
    Login,
    LoginError,
    ask,
    log_in,
)
from controller.database.client.replies import edition_command, read_edition, read_version
from controller.database.client.tls import TlsError, TlsMaterial, common_name_of
from controller.database.users.accounts import (
    CERTIFICATE_USERS_SINCE,
    Step,
    excluding_whitelists,
    for_federal,
    plan_access,
)
from controller.database.users.admin_client import NO_PASSWORD, AccessError, AdminClient
from controller.model.cluster import AccessControl, User
from controller.model.edition import FEDERAL, Version
from controller.model.image import version_text

__all__ = ["AccessError", "login_of", "replace_known_passwords", "sync_access"]

_LONGEST_PASSWORD = 63
# A new login works once the nodes have agreed on it. These pauses add up to about 3 s.
_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.6)


def login_of(user: User, passwords: Mapping[str, str]) -> Login:
    return Login(user.name, passwords[user.name] if user.secret_name else None)


async def sync_access(
    endpoint: Endpoint,
    control: AccessControl,
    passwords: Mapping[str, str],
    *,
    tls_files: TlsMaterial | None,
    on_logins: Callable[[Sequence[Login]], Awaitable[None]] | None = None,
    peers: Iterable[Endpoint] = (),
    keep_public_password: bool = False,
) -> None:
    """`passwords` are by user name. The node must have joined its cluster.

    It logs in as the manifest's admin, else with the endpoint's logins, else as a new server's
    default account. After a rotation or a renaming, the endpoint must carry the previous login.
    `on_logins` hears of the admin's new login and the old one before a change, and of the new
    one alone as soon as that works, even if a later step fails.
    `peers` are the cluster's other nodes, which share its users.
    """
    admin, client = control.admin, AdminClient(endpoint, control, tls_files)
    try:
        _check_credentials(control, passwords, tls_files if endpoint.tls else None)
        logins = _logins(endpoint, control, passwords)
        by_certificate = not all(user.secret_name for user in control.users)
        federal = by_certificate and await _is_federal(replace(endpoint, logins=logins), control)
        if by_certificate and not federal:
            await _check_builds((endpoint, *peers), logins, control)
        if keep_public_password and await _works(endpoint, DEFAULT_LOGIN, _seconds(control)):
            passwords = {**passwords, DEFAULT_LOGIN.user: str(DEFAULT_LOGIN.password)}
        rest = await _establish_admin(endpoint, control, passwords, client, on_logins)
        if federal:
            rest = for_federal(rest)
        if rest:
            await asyncio.to_thread(client.apply, login_of(admin, passwords), rest, passwords)
    except (InfoError, TlsError) as error:
        raise AccessError(str(error)) from None


async def replace_known_passwords(
    endpoint: Endpoint,
    control: AccessControl,
    *,
    default_password: str | None,
    tls_files: TlsMaterial | None,
) -> list[str]:
    """Replace the passwords that anyone knows, and return the users who had one.

    The default account gets `default_password`, if there is one. A certificate user who has the
    reserved word for a password gets one that is then forgotten, which is the nearest that an old
    server has to none.
    """
    client, timeout = AdminClient(endpoint, control, tls_files), _seconds(control)
    new = {}
    try:
        by_certificate = [user.name for user in control.users if not user.secret_name]
        if by_certificate and await _build_of(endpoint, timeout) < CERTIFICATE_USERS_SINCE:
            for name in by_certificate:
                if await _works(endpoint, Login(name, NO_PASSWORD), timeout):
                    new[name] = secrets.token_hex(20)
        if default_password and await _works(endpoint, DEFAULT_LOGIN, timeout):
            new[DEFAULT_LOGIN.user] = default_password
        if new:
            login, _ = await log_in(endpoint, timeout=timeout)
            assert login is not None
            steps = [Step("set the password of", name) for name in new]
            await asyncio.to_thread(client.apply, login, steps, new)
    except (InfoError, TlsError) as error:
        raise AccessError(str(error)) from None
    return list(new)


def _seconds(control: AccessControl) -> float:
    return control.timeout_ms / 1000


def _logins(
    endpoint: Endpoint, control: AccessControl, passwords: Mapping[str, str]
) -> tuple[Login, ...]:
    admin = login_of(control.admin, passwords)
    # With `default-password-file` the default account can be given the admin's password.
    defaults = DEFAULT_LOGIN, Login(DEFAULT_LOGIN.user, admin.password)
    return tuple(dict.fromkeys((admin, *endpoint.logins, *defaults)))


async def _check_builds(
    nodes: Iterable[Endpoint], logins: tuple[Login, ...], control: AccessControl
) -> None:
    """Ask each node for its version, as a tag may not tell, and an upgrade may be half done."""
    for node in dict.fromkeys(nodes):
        build = await _build_of(replace(node, logins=logins), _seconds(control))
        if build < CERTIFICATE_USERS_SINCE:
            raise AccessError(
                f"PKIOnly users need server {version_text(CERTIFICATE_USERS_SINCE)} or later on "
                f"every node, and {node} runs {version_text(build) or 'an unknown version'}"
            )


async def _build_of(node: Endpoint, timeout: float) -> Version:
    return read_version((await ask(node, ["build"], timeout=timeout))["build"])


async def _is_federal(node: Endpoint, control: AccessControl) -> bool:
    command = edition_command(await _build_of(node, _seconds(control)))
    reply = (await ask(node, [command], timeout=_seconds(control)))[command]
    return read_edition(reply) == FEDERAL.name


async def _establish_admin(
    endpoint: Endpoint,
    control: AccessControl,
    passwords: Mapping[str, str],
    client: AdminClient,
    on_logins: Callable[[Sequence[Login]], Awaitable[None]] | None,
) -> tuple[Step, ...]:
    """Returns the steps that are left for the admin to take."""
    timeout = _seconds(control)
    admin = login_of(control.admin, passwords)
    candidates = _logins(endpoint, control, passwords)
    current, address = await log_in(replace(endpoint, logins=candidates), timeout=timeout)
    assert current is not None
    _check_whitelists(control, address)

    try:
        existing = await asyncio.to_thread(client.read, current)
    except AccessError:
        # A user who has just been made the admin can log in, but may lack the roles as yet.
        if current != admin or len(candidates) == 1:
            raise
        current = await _other_login(endpoint, candidates[1:], timeout)
        if current is None:
            raise
        existing = await asyncio.to_thread(client.read, current)

    right_passwords = [
        user.name
        for user in control.users
        if user.secret_name
        and user.name in existing.users
        and await _works(endpoint, login_of(user, passwords), timeout)
    ]
    plan = plan_access(control, existing, right_passwords=right_passwords)
    if plan.first:
        if on_logins and current != admin:
            await on_logins((admin, current))
        await asyncio.to_thread(client.apply, current, plan.first, passwords)
        await _await_login(endpoint, admin, timeout)
    if on_logins:
        await on_logins((admin,))
    return plan.then


async def _other_login(
    endpoint: Endpoint, logins: tuple[Login, ...], timeout: float
) -> Login | None:
    try:
        return (await log_in(replace(endpoint, logins=logins), timeout=timeout))[0]
    except LoginError:
        return None


async def _works(endpoint: Endpoint, login: Login, timeout: float) -> bool:
    """A password cannot be read back, only tried."""
    return await _other_login(endpoint, (login,), timeout) is not None


async def _await_login(endpoint: Endpoint, login: Login, timeout: float) -> None:
    for pause in _PAUSES:
        if await _works(endpoint, login, timeout):
            return
        await asyncio.sleep(pause)
    await log_in(replace(endpoint, logins=(login,)), timeout=timeout)


def _check_credentials(
    control: AccessControl, passwords: Mapping[str, str], tls_files: TlsMaterial | None
) -> None:
    for user in control.users:
        password = passwords.get(user.name, "")
        usable = 0 < len(password.encode(errors="replace")) <= _LONGEST_PASSWORD
        if user.secret_name and (not usable or "\0" in password or password == NO_PASSWORD):
            raise AccessError(
                f"the key `password` of Secret {user.secret_name}, for user {user.name}, must hold "
                f"1 to {_LONGEST_PASSWORD} bytes of text, and not the server's reserved word"
            )
    if not control.admin.secret_name:
        # The server goes by the certificate alone, so another user's would seem to work until
        # that user is dropped.
        certificate = tls_files.certificate if tls_files else None
        if not certificate or common_name_of(certificate) != control.admin.name:
            raise AccessError(
                f"user {control.admin.name} has no password, so the operator needs TLS and a "
                "client certificate with that common name"
            )


def _check_whitelists(control: AccessControl, address: str) -> None:
    try:
        roles = excluding_whitelists(control, address)
    except ValueError as error:
        raise AccessError(f"a whitelist entry is not an address or a network: {error}") from None
    if roles:
        raise AccessError(
            f"the whitelist of role {', '.join(roles)} would lock out the operator, which is "
            f"{control.admin.name} at {address}; add its pod network to the whitelist"
        )
