"""The users and roles of an Enterprise cluster."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address, ip_network
from typing import TYPE_CHECKING, NamedTuple

import bcrypt

if TYPE_CHECKING:
    from tests.sandbox.asd.server import Server

# Every client hashes passwords with this salt, and sends only the hash.
_SALT = b"$2a$10$7EqJtq98hPqEX7fNZaFWoO"

PRIVILEGES = {
    0: "user-admin",
    1: "sys-admin",
    2: "data-admin",
    3: "udf-admin",
    4: "sindex-admin",
    10: "read",
    11: "read-write",
    12: "read-write-udf",
    13: "write",
    14: "truncate",
    15: "masking-admin",
    16: "read-masked",
    17: "write-masked",
}


class Privilege(NamedTuple):
    name: str
    namespace: str = ""
    set: str = ""


@dataclass(frozen=True)
class Role:
    privileges: frozenset[Privilege] = frozenset()
    whitelist: tuple[str, ...] = ()
    read_quota: int = 0
    write_quota: int = 0


@dataclass(frozen=True)
class User:
    credential: bytes
    roles: frozenset[str]

    def has_password(self, password: str) -> bool:
        return self.credential == credential_of(password)

    def is_pki_only(self, server: Server) -> bool:
        """The word is special from 8.1 on. To an earlier server it is a password like any other."""
        return server.host.version >= (8, 1) and self.has_password("nopassword")


PREDEFINED_ROLES = {name: Role(frozenset({Privilege(name)})) for name in PRIVILEGES.values()}


@cache
def credential_of(password: str) -> bytes:
    return bcrypt.hashpw(password.encode(), _SALT)


def create_default_user(server: Server) -> None:
    """It may manage users and nothing else, and is all that a new node knows until it joins."""
    path = server.config["security"].text("default-password-file")
    password = (server.host.read_file(path) or b"").decode().rstrip("\r\n") if path else ""
    admin = User(credential_of(password or "admin"), frozenset({"user-admin"}))
    server.metadata.set_default("user", "admin", admin)


def all_roles(server: Server) -> dict[str, Role]:
    return PREDEFINED_ROLES | server.metadata.all("role")


def roles_of(server: Server, user: User) -> list[Role]:
    return [role for name, role in all_roles(server).items() if name in user.roles]


def has_privilege(server: Server, user: User, name: str) -> bool:
    return any(Privilege(name) in role.privileges for role in roles_of(server, user))


def may_connect(server: Server, user: User, address: str) -> bool:
    networks = [entry for role in roles_of(server, user) for entry in role.whitelist]
    return not networks or any(ip_address(address) in ip_network(n, strict=False) for n in networks)
