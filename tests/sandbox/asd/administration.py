"""Security commands that list and change users and roles."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from ipaddress import ip_network
from typing import TYPE_CHECKING

from tests.sandbox.asd import admin_messages as messages
from tests.sandbox.asd.accounts import (
    PREDEFINED_ROLES,
    Privilege,
    Role,
    User,
    all_roles,
    has_privilege,
)
from tests.sandbox.asd.admin_messages import Denied, Field, Fields, Result

if TYPE_CHECKING:
    from tests.sandbox.asd.server import Server


class Administration:
    """One command from a user who has logged in."""

    def __init__(self, server: Server, caller: str, fields: Fields) -> None:
        self.server = server
        self.caller = caller
        self.fields = fields
        self.user_name = fields.get(Field.USER, b"").decode(errors="replace")
        self.role_name = fields.get(Field.ROLE, b"").decode(errors="replace")

    def run(self, code: int) -> bytes:
        if code not in _COMMANDS:
            raise Denied(Result.INVALID_COMMAND)
        command = _COMMANDS[code]
        own_affair = command in _SELF_SERVICE and self.user_name == self.caller
        caller = self.server.metadata.get("user", self.caller)
        if not own_affair and not has_privilege(self.server, caller, "user-admin"):
            raise Denied(Result.ROLE_VIOLATION)
        if command not in _QUERIES:
            name = command.__name__.replace("_", "-")
            self.server.commands.append(f"{name}:{self.user_name or self.role_name}")
            if self.server.cluster is None:  # Metadata changes go through the principal.
                raise Denied(Result.TIMEOUT)
        return command(self) or messages.encode(Result.OK)

    def create_user(self) -> None:
        if not 0 < len(self.user_name) < 64:
            raise Denied(Result.INVALID_USER)
        if self.server.metadata.get("user", self.user_name):
            raise Denied(Result.USER_EXISTS)
        self._save_user(User(self._password(), self._role_names()))

    def drop_user(self) -> None:
        self._user()
        self._save_user(None)

    def set_password(self) -> None:
        if self.server.host.edition == "Federal":  # Its code is not known, so it is an unkind one.
            raise Denied(Result.INVALID_COMMAND)
        if self._user().is_pki_only(self.server):
            raise Denied(Result.FORBIDDEN_PASSWORD)
        self._save_user(replace(self._user(), credential=self._password()))

    def change_password(self) -> None:
        if self.fields.get(Field.OLD_PASSWORD) != self._user().credential:
            raise Denied(Result.INVALID_PASSWORD)
        self.set_password()

    def grant_roles(self) -> None:
        self._save_user(replace(self._user(), roles=self._user().roles | self._some_role_names()))

    def revoke_roles(self) -> None:
        self._save_user(replace(self._user(), roles=self._user().roles - self._some_role_names()))

    def query_users(self) -> bytes:
        users = (
            {self.user_name: self._user()} if self.user_name else self.server.metadata.all("user")
        )
        return _listing(
            [
                {Field.USER: name.encode(), Field.ROLES: messages.encode_names(user.roles)}
                for name, user in users.items()
            ]
        )

    def create_role(self) -> None:
        if not 0 < len(self.role_name) < 64:
            raise Denied(Result.INVALID_ROLE)
        if self.role_name in all_roles(self.server):
            raise Denied(Result.ROLE_EXISTS)
        privileges = messages.decode_privileges(self.fields.get(Field.PRIVILEGES, b""))
        self._save_role(self._with_quotas(Role(privileges, self._whitelist())))

    def drop_role(self) -> None:
        self._role()
        self._save_role(None)
        for name, user in self.server.metadata.all("user").items():
            if self.role_name in user.roles:
                self.server.publish(
                    "user", name, replace(user, roles=user.roles - {self.role_name})
                )

    def grant_privileges(self) -> None:
        privileges = self._role().privileges | self._some_privileges()
        self._save_role(replace(self._role(), privileges=privileges))

    def revoke_privileges(self) -> None:
        privileges = self._role().privileges - self._some_privileges()
        self._save_role(replace(self._role(), privileges=privileges))

    def set_whitelist(self) -> None:
        self._save_role(replace(self._role(), whitelist=self._whitelist()))

    def set_quotas(self) -> None:
        if not self.server.config["security"].flag("enable-quotas"):
            raise Denied(Result.QUOTAS_NOT_ENABLED)
        self._save_role(self._with_quotas(self._role()))

    def query_roles(self) -> bytes:
        roles = all_roles(self.server)
        if self.role_name and self.role_name not in roles:
            raise Denied(Result.INVALID_ROLE)
        wanted = [self.role_name] if self.role_name else roles
        return _listing([_describe_role(name, roles[name]) for name in wanted])

    def _user(self) -> User:
        user: User | None = self.server.metadata.get("user", self.user_name)
        if user is None:
            raise Denied(Result.INVALID_USER)
        return user

    def _role(self) -> Role:
        """A role that may be changed, which no predefined one is."""
        role: Role | None = self.server.metadata.get("role", self.role_name)
        if role is None or self.role_name in PREDEFINED_ROLES:
            raise Denied(Result.INVALID_ROLE)
        return role

    def _save_user(self, user: User | None) -> None:
        self.server.publish("user", self.user_name, user)

    def _save_role(self, role: Role | None) -> None:
        self.server.publish("role", self.role_name, role)

    def _password(self) -> bytes:
        if len(self.fields.get(Field.PASSWORD, b"")) != 60:
            raise Denied(Result.INVALID_PASSWORD)
        return self.fields[Field.PASSWORD]

    def _role_names(self) -> frozenset[str]:
        names = messages.decode_names(self.fields.get(Field.ROLES, b""))
        if not names <= all_roles(self.server).keys():
            raise Denied(Result.INVALID_ROLE)
        return names

    def _some_role_names(self) -> frozenset[str]:
        if names := self._role_names():
            return names
        raise Denied(Result.INVALID_ROLE)

    def _some_privileges(self) -> frozenset[Privilege]:
        if privileges := messages.decode_privileges(self.fields.get(Field.PRIVILEGES, b"")):
            return privileges
        raise Denied(Result.INVALID_PRIVILEGE)

    def _whitelist(self) -> tuple[str, ...]:
        text = self.fields.get(Field.WHITELIST, b"").decode(errors="replace")
        entries = tuple(text.split(",")) if text else ()
        try:
            for entry in entries:
                ip_network(entry, strict=False)
        except ValueError:
            raise Denied(Result.INVALID_WHITELIST) from None
        return entries

    def _with_quotas(self, role: Role) -> Role:
        return replace(
            role,
            read_quota=self._quota(Field.READ_QUOTA, role.read_quota),
            write_quota=self._quota(Field.WRITE_QUOTA, role.write_quota),
        )

    def _quota(self, field: Field, before: int) -> int:
        quota = int.from_bytes(self.fields.get(field, b"\xff"), signed=True)
        if quota > 0 and not self.server.config["security"].flag("enable-quotas"):
            raise Denied(Result.QUOTAS_NOT_ENABLED)
        return quota if quota >= 0 else before  # A client sends -1 to leave it as it is.


def _describe_role(name: str, role: Role) -> Fields:
    fields: Fields = {
        Field.ROLE: name.encode(),
        Field.PRIVILEGES: messages.encode_privileges(role.privileges),
    }
    if role.whitelist:
        fields[Field.WHITELIST] = ",".join(role.whitelist).encode()
    if role.read_quota:
        fields[Field.READ_QUOTA] = role.read_quota.to_bytes(4)
    if role.write_quota:
        fields[Field.WRITE_QUOTA] = role.write_quota.to_bytes(4)
    return fields


def _listing(entries: list[Fields]) -> bytes:
    found = b"".join(messages.encode(Result.OK, fields) for fields in entries)
    return found + messages.encode(Result.QUERY_END)


_COMMANDS: dict[int, Callable[[Administration], bytes | None]] = {
    1: Administration.create_user,
    2: Administration.drop_user,
    3: Administration.set_password,
    4: Administration.change_password,
    5: Administration.grant_roles,
    6: Administration.revoke_roles,
    9: Administration.query_users,
    10: Administration.create_role,
    11: Administration.drop_role,
    12: Administration.grant_privileges,
    13: Administration.revoke_privileges,
    14: Administration.set_whitelist,
    15: Administration.set_quotas,
    16: Administration.query_roles,
}
_QUERIES = (Administration.query_users, Administration.query_roles)
_SELF_SERVICE = (Administration.change_password, Administration.query_users)
