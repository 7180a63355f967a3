"""One client connection: who has logged in on it, and the reply to each message."""

import secrets

from tests.sandbox.asd import info
from tests.sandbox.asd.accounts import User, has_privilege, may_connect
from tests.sandbox.asd.admin_messages import Denied, Field, Fields, Result, decode, encode
from tests.sandbox.asd.administration import Administration
from tests.sandbox.asd.server import Server

_AUTHENTICATE = 0
_LOGIN = 20


class Session:
    def __init__(self, server: Server, client_address: str, certificate_name: str = "") -> None:
        self.server = server
        self.client_address = client_address
        self.certificate_name = certificate_name
        self.secured = server.config.find("security") is not None
        self.user_name = ""

    @property
    def user(self) -> User | None:
        user: User | None = self.server.metadata.get("user", self.user_name)
        return user

    def answer_info(self, body: bytes) -> bytes:
        self.server.mesh.advance()
        may_control = True
        if self.secured:
            if self.user is None:
                # One bare line for the whole request, with no command echoed.
                return b"ERROR:80:not authenticated\n"
            may_control = has_privilege(self.server, self.user, "sys-admin")
        # A last command with no newline is dropped.
        commands = body.decode(errors="replace").split("\n")[:-1] if body else info.SUMMARY
        lines = []
        for command in commands:
            reply = info.answer(self.server, command, may_control=may_control)
            lines.append("logs\n" if (command, reply) == ("logs", "") else f"{command}\t{reply}\n")
        return "".join(lines).encode()

    def answer_security(self, body: bytes) -> bytes:
        self.server.mesh.advance()
        if not self.secured:
            enterprise = self.server.host.enterprise
            return encode(Result.NOT_ENABLED if enterprise else Result.NOT_SUPPORTED)
        try:
            command, fields = decode(body)
            if command == _LOGIN:
                return self._log_in(fields)
            if command == _AUTHENTICATE:
                return self._authenticate(fields)
            if self.user is None:
                raise Denied(Result.NOT_AUTHENTICATED)
            return Administration(self.server, self.user_name, fields).run(command)
        except Denied as denied:
            return encode(denied.result)

    def _log_in(self, fields: Fields) -> bytes:
        name, user = self._claimed_user(fields)
        # A login that names no user relies on the client's certificate alone.
        if Field.USER in fields and (
            fields.get(Field.CREDENTIAL) != user.credential
            or user.is_pki_only(self.server)
            or self.server.host.edition == "Federal"
        ):
            raise Denied(Result.INVALID_CREDENTIAL)
        self._admit(name, user)
        token, seconds = (
            secrets.token_bytes(32),
            self.server.config["security"].number("session-ttl"),
        )
        self.server.sessions[token] = (name, self.server.mesh.now + seconds)
        return encode(
            Result.OK, {Field.SESSION_TOKEN: token, Field.SESSION_TTL: seconds.to_bytes(4)}
        )

    def _authenticate(self, fields: Fields) -> bytes:
        """A token is good only on the process that issued it."""
        name, user = self._claimed_user(fields)
        owner, expiry = self.server.sessions.get(fields.get(Field.SESSION_TOKEN, b""), ("", 0.0))
        if owner != name:
            raise Denied(Result.INVALID_CREDENTIAL)
        if expiry <= self.server.mesh.now:
            raise Denied(Result.EXPIRED_SESSION)
        self._admit(name, user)
        return encode(Result.OK)

    def _claimed_user(self, fields: Fields) -> tuple[str, User]:
        name = fields.get(Field.USER, self.certificate_name.encode()).decode(errors="replace")
        user = self.server.metadata.get("user", name)
        if user is None:
            raise Denied(Result.INVALID_USER)
        return name, user

    def _admit(self, name: str, user: User) -> None:
        if not may_connect(self.server, user, self.client_address):
            raise Denied(Result.NOT_WHITELISTED)
        self.user_name = name
