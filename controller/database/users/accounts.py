"""Which commands turn a cluster's users and roles into the manifest's."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from ipaddress import ip_address, ip_network
from typing import Literal

from msgspec import Struct, structs

from controller.model.cluster import AccessControl, Role, User

# An earlier server takes the word that forbids passwords for the user's password.
CERTIFICATE_USERS_SINCE = (8, 1)
EXPORTER_USER = "acko-exporter"

# Each is also the name of a built-in role.
PRIVILEGE_CODES = {
    "user-admin": 0,
    "sys-admin": 1,
    "data-admin": 2,
    "udf-admin": 3,
    "sindex-admin": 4,
    "read": 10,
    "read-write": 11,
    "read-write-udf": 12,
    "write": 13,
    "truncate": 14,
    "masking-admin": 15,
    "read-masked": 16,
    "write-masked": 17,
}

Action = Literal[
    "create role",
    "grant privileges to",
    "revoke privileges from",
    "set the whitelist of",
    "set the quotas of",
    "drop role",
    "create user",
    "create certificate user",
    "create Federal user",
    "set the password of",
    "forbid passwords for",
    "grant roles to",
    "revoke roles from",
    "drop user",
]


class Accounts(Struct, frozen=True):
    """What the cluster has now."""

    users: Mapping[str, tuple[str, ...]]  # their roles
    roles: Mapping[str, Role]


class Step(Struct, frozen=True):
    action: Action
    name: str
    items: tuple[str, ...] = ()  # roles, privileges or networks

    def __str__(self) -> str:
        return f"{self.action} {self.name}"


class AccessPlan(Struct, frozen=True):
    """Nothing is taken away before the operator's login from the manifest is seen to work."""

    first: tuple[Step, ...]  # by whoever can log in now; it ends with that login's password
    then: tuple[Step, ...]  # by that login


def plan_access(
    control: AccessControl, existing: Accounts, *, right_passwords: Collection[str]
) -> AccessPlan:
    """`right_passwords` are the users who could log in with their Secret's password."""
    admin = control.admin
    first = [step for role in control.roles for step in _widen_role(role, existing)]
    first += _widen_user(admin, existing, right_passwords)
    then = [step for role in control.roles for step in _settle_role(role, existing)]
    for user in control.users:
        if user.name != admin.name:
            then += _widen_user(user, existing, right_passwords)
    users, roles = {user.name for user in control.users}, {role.name for role in control.roles}
    if not control.listed:  # what was made by hand stays
        users |= existing.users.keys() - {EXPORTER_USER}
        roles |= existing.roles.keys()
    for user in control.users:
        if control.listed or user.name == EXPORTER_USER:
            then += _narrow_user(user, existing)
    then += (Step("drop user", name) for name in sorted(existing.users.keys() - users))
    then += (
        Step("drop role", name)
        for name in sorted(existing.roles.keys() - roles)
        if not _is_built_in(existing.roles[name])
    )
    return AccessPlan(tuple(first), tuple(then))


def for_federal(steps: Iterable[Step]) -> tuple[Step, ...]:
    """Adapt steps to a Federal server, which has no passwords to forbid."""
    return tuple(
        structs.replace(step, action="create Federal user")
        if step.action == "create certificate user"
        else step
        for step in steps
        if step.action != "forbid passwords for"
    )


def excluding_whitelists(control: AccessControl, address: str) -> tuple[str, ...]:
    """The operator's own roles whose whitelists, taken together, would shut it out."""
    roles = [role for role in control.roles if role.name in control.admin.roles and role.whitelist]
    own = ip_address(address.partition("%")[0])
    if any(own in ip_network(entry, strict=False) for role in roles for entry in role.whitelist):
        return ()
    return tuple(role.name for role in roles)


def _widen_role(role: Role, existing: Accounts) -> Iterator[Step]:
    if role.name not in existing.roles:
        yield Step("create role", role.name)
    elif missing := _without(role.privileges, existing.roles[role.name].privileges):
        yield Step("grant privileges to", role.name, missing)


def _settle_role(role: Role, existing: Accounts) -> Iterator[Step]:
    current = existing.roles.get(role.name, role)
    if extra := _without(current.privileges, role.privileges):
        yield Step("revoke privileges from", role.name, extra)
    if set(current.whitelist) != set(role.whitelist):
        yield Step("set the whitelist of", role.name, role.whitelist)
    if (current.read_quota, current.write_quota) != (role.read_quota, role.write_quota):
        yield Step("set the quotas of", role.name)


def _widen_user(user: User, existing: Accounts, right_passwords: Collection[str]) -> Iterator[Step]:
    if user.name not in existing.users:
        action: Action = "create user" if user.secret_name else "create certificate user"
        yield Step(action, user.name, user.roles)
        return
    if missing := _without(user.roles, existing.users[user.name]):
        yield Step("grant roles to", user.name, missing)
    if user.secret_name and user.name not in right_passwords:
        yield Step("set the password of", user.name)


def _narrow_user(user: User, existing: Accounts) -> Iterator[Step]:
    if user.name not in existing.users:
        return
    if extra := _without(existing.users[user.name], user.roles):
        yield Step("revoke roles from", user.name, extra)
    if not user.secret_name:
        # The server does not tell whether this has been done. It refuses a repeat harmlessly.
        yield Step("forbid passwords for", user.name)


def _is_built_in(role: Role) -> bool:
    """A newer server's built-in role shows as one privilege whose code has no name here."""
    unnamed = len(role.privileges) == 1 and role.privileges[0].isdigit()
    return role.name in PRIVILEGE_CODES or unnamed


def _without(items: Collection[str], others: Collection[str]) -> tuple[str, ...]:
    return tuple(item for item in dict.fromkeys(items) if item not in others)
