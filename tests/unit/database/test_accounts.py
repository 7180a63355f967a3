import pytest

from controller.database.users.accounts import Accounts, excluding_whitelists, plan_access
from controller.model.cluster import AccessControl, Role, User

ADMIN = User(name="ops", roles=("sys-admin", "user-admin"), secret_name="ops")
APP = User(name="app", roles=("reader",), secret_name="app")
READER = Role(name="reader", privileges=("read.test",))
CONTROL = AccessControl(users=(APP, ADMIN), admin=ADMIN, roles=(READER,))
USERS = {"ops": ADMIN.roles, "app": APP.roles}
BUILT_IN = {
    "read": Role(name="read", privileges=("read",)),
    "of-a-newer-server": Role(name="of-a-newer-server", privileges=("42",)),
}
ROLES = {**BUILT_IN, "reader": READER}

CASES = {
    "a new cluster drops its default account last": (
        Accounts({"admin": ("user-admin",)}, BUILT_IN),
        [],
        ["create role reader", "create user ops"],
        ["create user app", "drop user admin"],
    ),
    "in step, nothing is done": (Accounts(USERS, ROLES), ["ops", "app"], [], []),
    "the operator's password is the last thing that its old login does": (
        Accounts({**USERS, "ops": ("user-admin",)}, ROLES),
        [],
        ["grant roles to ops", "set the password of ops"],
        ["set the password of app"],
    ),
    "nothing is taken away before the new login works": (
        Accounts(
            {**USERS, "app": ("reader", "old")},
            {
                "old": Role(name="old", privileges=("write",)),
                "reader": Role(
                    name="reader", privileges=("write",), whitelist=("::1",), read_quota=5
                ),
            },
        ),
        ["ops", "app"],
        ["grant privileges to reader"],
        [
            "revoke privileges from reader",
            "set the whitelist of reader",
            "set the quotas of reader",
            "revoke roles from app",
            "drop role old",
        ],
    ),
}


@pytest.mark.parametrize(("existing", "right", "first", "then"), CASES.values(), ids=CASES)
def test_plan(existing, right, first, then):
    plan = plan_access(CONTROL, existing, right_passwords=right)
    assert ([*map(str, plan.first)], [*map(str, plan.then)]) == (first, then)


@pytest.mark.parametrize(("address", "expected"), [("10.1.2.3", ()), ("fd00::1", ("inside",))])
def test_whitelists_of_the_operators_own_roles(address, expected):
    admin = User(name="ops", roles=("inside",))
    roles = (
        Role(name="inside", privileges=("user-admin",), whitelist=("10.0.0.0/8",)),
        Role(name="others", privileges=("read",), whitelist=("fd00::/8",)),
    )
    control = AccessControl(users=(admin,), admin=admin, roles=roles)
    assert excluding_whitelists(control, address) == expected
