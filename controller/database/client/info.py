"""An info client that talks to exactly one node, whether or not that has joined a cluster.

Each request has a connection of its own: nothing is held open to thousands of idle pods, and a
reply can never come from an earlier owner of the address.
"""

import asyncio
import os
import ssl
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any

import bcrypt
from msgspec import Struct, structs

from controller.database.client import wire

# Every Aerospike client hashes with this salt; the server stores and compares the result.
_SALT = b"$2a$10$7EqJtq98hPqEX7fNZaFWoO"
_BCRYPT_INPUT_SIZE = 72
_MOST_SESSIONS = 16384
_NO_SECURITY = (51, 52)  # not supported, not enabled
_REFUSALS = {
    60: "no such user",
    62: "wrong password",
    63: "the password has expired",
    64: "the user may not use a password",
    65: "wrong password or certificate",
    66: "the session has expired",
    82: "the operator's address is not on the role's whitelist",
}


class InfoError(Exception):
    """A node could not be asked, or refused. The message holds no secret."""


class LoginError(InfoError):
    """The node is up, and accepts none of the logins."""


class Login(Struct, frozen=True):
    user: str
    password: str | None = None  # None: the TLS client certificate names the user

    def __repr__(self) -> str:
        return f"Login({self.user!r}, {'certificate' if self.password is None else 'password'})"

    def __rich_repr__(self) -> list[tuple[str, Any]]:
        return [("user", self.user)]


DEFAULT_LOGIN = Login("admin", "admin")


class Endpoint(Struct, frozen=True):
    host: str
    port: int
    tls: ssl.SSLContext | None = None
    tls_name: str = ""
    logins: tuple[Login, ...] = ()  # tried in order
    defaults: tuple[Login, ...] = (DEFAULT_LOGIN,)  # those that a server without our users takes

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class _Connection(Struct, frozen=True):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    login: Login | None
    needed_login: bool = True

    async def exchange(self, request: bytes, reply_type: int) -> bytes:
        self.writer.write(request)
        header = await self.reader.readexactly(wire.FRAME_HEADER_SIZE)
        return await self.reader.readexactly(wire.body_size(header, reply_type))


_hashing = ThreadPoolExecutor(max_workers=1, thread_name_prefix="bcrypt")
_sessions: dict[tuple[str, int, Login], bytes] = {}


async def ask(
    endpoint: Endpoint, commands: Sequence[str], *, timeout: float = 2.0
) -> dict[str, str]:
    """Each command's reply. One that starts with `ERROR` is an ordinary value here."""
    return (await ask_as_someone(endpoint, commands, timeout=timeout))[1]


async def ask_as_someone(
    endpoint: Endpoint, commands: Sequence[str], *, timeout: float
) -> tuple[Login | None, dict[str, str]]:
    """Return the login that the node took, or None if it needs none, and its replies."""
    try:
        request = wire.info_request(commands)
    except ValueError as error:
        raise InfoError(str(error)) from None
    async with _session(endpoint, timeout, resume=True) as connection:
        replies = wire.info_replies(await connection.exchange(request, wire.INFO))
    for command in commands:
        if command not in replies:
            # A secured node answers a stranger with this one line, whatever was asked.
            if any(line.startswith("ERROR:80") for line in replies):
                raise LoginError(f"{endpoint} requires a login")
            raise InfoError(f"{endpoint} did not answer {command!r}")
    return connection.login if connection.needed_login else None, replies


async def log_in(endpoint: Endpoint, *, timeout: float = 2.0) -> tuple[Login | None, str]:
    """The first login that works now, and our own address as the node sees it.

    No cached session is used, since one can outlive its password.
    """
    async with _session(endpoint, timeout, resume=False) as connection:
        return connection.login, connection.writer.get_extra_info("sockname")[0]


async def own_roles(endpoint: Endpoint, *, timeout: float) -> list[str] | None:
    """Return the roles of the user whose login the node takes, or None if it does not tell."""
    async with _session(endpoint, timeout, resume=True) as connection:
        if connection.login is None:
            return None
        request = wire.admin_request(wire.QUERY_USERS, {wire.USER: connection.login.user.encode()})
        result, fields = wire.admin_reply(await connection.exchange(request, wire.ADMIN))
        return wire.names_in(fields.get(wire.ROLES, b"")) if result == 0 else None


@asynccontextmanager
async def _session(
    endpoint: Endpoint, timeout: float, *, resume: bool
) -> AsyncIterator[_Connection]:
    # Hashing is slow by design, and our own backlog must not make a node look silent.
    for login in endpoint.logins:
        if login.password is not None and not (hashed := _hash(login.password)).done():
            await asyncio.shield(asyncio.wrap_future(hashed))
    try:
        async with asyncio.timeout(timeout):
            connection = await _connect_as_someone(endpoint, resume)
            try:
                yield connection
            except BaseException:
                connection.writer.transport.abort()
                raise
            connection.writer.close()
    except TimeoutError:
        raise InfoError(f"{endpoint} did not answer within {timeout:g} s") from None
    except asyncio.IncompleteReadError:
        raise InfoError(f"{endpoint} closed the connection") from None
    except ssl.SSLError as error:
        reason = getattr(error, "verify_message", None) or error.reason or error
        raise InfoError(f"TLS with {endpoint} failed: {reason}") from None
    except OSError as error:
        # asyncio reports a handshake that the server breaks off as a reset with no number.
        if endpoint.tls and isinstance(error, ConnectionResetError) and not error.errno:
            raise InfoError(f"TLS with {endpoint} failed: it closed the connection") from None
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else repr(error)
        raise InfoError(f"{endpoint} cannot be reached: {reason}") from None
    except ValueError as error:  # a WireError, or a name that TLS or the resolver cannot encode
        raise InfoError(f"{endpoint}: {error}") from None


async def _connect_as_someone(endpoint: Endpoint, resume: bool) -> _Connection:
    """A server may close the connection after a refusal, so each attempt has a new one."""
    if not endpoint.logins:
        return await _connect(endpoint, None)
    refusals = []
    for login in endpoint.logins:
        key = (endpoint.host, endpoint.port, login)
        tokens = [_sessions[key], None] if resume and key in _sessions else [None]
        for token in tokens:
            connection = await _connect(endpoint, login)
            try:
                request = _login_request(login, token)
                result, fields = wire.admin_reply(await connection.exchange(request, wire.ADMIN))
            except BaseException:
                connection.writer.transport.abort()
                raise
            if result == 0 or result in _NO_SECURITY:
                # A certificate's session is not kept: the next certificate may name someone else.
                if wire.SESSION_TOKEN in fields and login.password is not None:
                    _remember(key, fields[wire.SESSION_TOKEN])
                return structs.replace(connection, needed_login=result == 0)
            connection.writer.close()
            _sessions.pop(key, None)
        refusals.append(f"{login.user} ({_REFUSALS.get(result, f'error {result}')})")
    raise LoginError(f"{endpoint} refused the login of {', '.join(dict.fromkeys(refusals))}")


async def _connect(endpoint: Endpoint, login: Login | None) -> _Connection:
    if endpoint.tls is None:
        reader, writer = await asyncio.open_connection(endpoint.host, endpoint.port)
    else:
        reader, writer = await asyncio.open_connection(
            endpoint.host,
            endpoint.port,
            ssl=endpoint.tls,
            server_hostname=endpoint.tls_name or endpoint.host,
            ssl_shutdown_timeout=1.0,
        )
    return _Connection(reader, writer, login)


def _login_request(login: Login, token: bytes | None) -> bytes:
    if login.password is None:
        return wire.admin_request(wire.LOGIN, {})
    user = {wire.USER: login.user.encode()}
    if token is not None:
        return wire.admin_request(wire.AUTHENTICATE, {**user, wire.SESSION_TOKEN: token})
    return wire.admin_request(wire.LOGIN, {**user, wire.CREDENTIAL: _hash(login.password).result()})


@lru_cache(maxsize=_MOST_SESSIONS)
def _hash(password: str) -> Future[bytes]:
    secret = password.encode(errors="replace")[:_BCRYPT_INPUT_SIZE]
    return _hashing.submit(bcrypt.hashpw, secret, _SALT)


def _remember(key: tuple[str, int, Login], token: bytes) -> None:
    if len(_sessions) >= _MOST_SESSIONS:
        del _sessions[next(iter(_sessions))]
    _sessions[key] = token
