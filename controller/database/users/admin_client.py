"""Users and roles through the `aerospike` package. Every call here blocks: run it in a thread."""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from controller.database.client.info import Endpoint, Login
from controller.database.client.tls import TlsMaterial, as_file
from controller.database.users.accounts import PRIVILEGE_CODES, Accounts, Step
from controller.model.cluster import AccessControl, Role

# The server takes this password to mean that the user has none, from then on.
NO_PASSWORD = "nopassword"
_FORBIDDEN_PASSWORD = 64
_PRIVILEGE_NAMES = {code: name for name, code in PRIVILEGE_CODES.items()}


class AccessError(Exception):
    """Users and roles are not as the manifest says. The message holds no secret."""


class AdminClient:
    def __init__(
        self, endpoint: Endpoint, control: AccessControl, tls_files: TlsMaterial | None
    ) -> None:
        self._endpoint = endpoint
        self._roles = {role.name: role for role in control.roles}
        self._policy = {"timeout": control.timeout_ms}
        self._tls_files = tls_files

    def read(self, login: Login) -> Accounts:
        with self._connect(login) as client, _explained("list users and roles"):
            users = client.admin_query_users_info(self._policy)
            roles = client.admin_get_roles(self._policy)
        return Accounts(
            users={name: tuple(user["roles"]) for name, user in users.items()},
            roles={name: _role(name, role) for name, role in roles.items()},
        )

    def apply(self, login: Login, steps: Sequence[Step], passwords: Mapping[str, str]) -> None:
        with self._connect(login) as client:
            for step in steps:
                repeat = _FORBIDDEN_PASSWORD if step.action == "forbid passwords for" else None
                with _explained(str(step), tolerated=repeat):
                    self._take(client, step, passwords)

    def _take(self, client: Any, step: Step, passwords: Mapping[str, str]) -> None:
        name, items, policy = step.name, list(step.items), self._policy
        match step.action:
            case "create role":
                role = self._roles[name]
                privileges, whitelist = _privileges(role.privileges), list(role.whitelist)
                client.admin_create_role(
                    name, privileges, policy, whitelist, role.read_quota, role.write_quota
                )
            case "grant privileges to":
                client.admin_grant_privileges(name, _privileges(items), policy)
            case "revoke privileges from":
                client.admin_revoke_privileges(name, _privileges(items), policy)
            case "set the whitelist of":
                client.admin_set_whitelist(name, items or None, policy)
            case "set the quotas of":
                role = self._roles[name]
                client.admin_set_quotas(name, role.read_quota, role.write_quota, policy)
            case "drop role":
                client.admin_drop_role(name, policy)
            case "create user":
                client.admin_create_user(name, passwords[name], items, policy)
            case "create certificate user":
                client.admin_create_pki_user(name, items, policy)
            case "create Federal user":  # the call above refuses servers before 8.1
                client.admin_create_user(name, secrets.token_hex(20), items, policy)
            case "set the password of":
                client.admin_set_password(name, passwords[name], policy)
            case "forbid passwords for":
                client.admin_set_password(name, NO_PASSWORD, policy)
            case "grant roles to":
                client.admin_grant_roles(name, items, policy)
            case "revoke roles from":
                client.admin_revoke_roles(name, items, policy)
            case "drop user":
                client.admin_drop_user(name, policy)

    @contextmanager
    def _connect(self, login: Login) -> Iterator[Any]:
        import aerospike  # 6 MB that an operator of unsecured clusters never needs

        aerospike.set_log_level(aerospike.LOG_LEVEL_OFF)  # it would print into our own log
        endpoint, timeout = self._endpoint, self._policy["timeout"]
        policies = {"login_timeout_ms": timeout}
        settings: dict[str, Any] = {
            "hosts": [(endpoint.host, endpoint.port)],
            # Peers may advertise addresses that only clients outside Kubernetes can reach.
            "force_single_node": True,
            "connect_timeout": timeout,
            "thread_pool_size": 0,
            "policies": policies,
        }
        if login.password is None:
            policies["auth_mode"] = aerospike.AUTH_PKI
        else:
            settings |= {"user": login.user, "password": login.password}
        with ExitStack() as stack:
            if endpoint.tls is not None:
                material = self._tls_files or TlsMaterial(b"")
                contents = {
                    "cafile": material.authorities,
                    "certfile": material.certificate,
                    "keyfile": material.key,
                }
                files = {
                    key: stack.enter_context(as_file(pem)) for key, pem in contents.items() if pem
                }
                settings["tls"] = {"enable": True, **files}
                settings["hosts"] = [(endpoint.host, endpoint.port, endpoint.tls_name)]
            with _explained(f"connect to {endpoint} as {login.user}"):
                client = aerospike.client(settings)
            stack.callback(client.close)
            yield client


@contextmanager
def _explained(task: str, *, tolerated: int | None = None) -> Iterator[None]:
    from aerospike.exception import AerospikeError

    try:
        yield
    except AerospikeError as error:
        code, message = [*error.args, None, None][:2]
        if tolerated is None or code != tolerated:
            raise AccessError(f"cannot {task}: {message} (code {code})") from None


def _privileges(texts: Iterable[str]) -> list[dict[str, Any]]:
    privileges = []
    for text in texts:
        name, namespace, set_name = [*text.split(".", 2), "", ""][:3]
        if name not in PRIVILEGE_CODES and not name.isdigit():
            raise AccessError(f"{name} is not a privilege")
        code = PRIVILEGE_CODES[name] if name in PRIVILEGE_CODES else int(name)
        privileges.append({"code": code, "ns": namespace, "set": set_name})
    return privileges


def _role(name: str, found: Mapping[str, Any]) -> Role:
    privileges = (
        (_PRIVILEGE_NAMES.get(each["code"], str(each["code"])), each["ns"], each["set"])
        for each in found["privileges"]
    )
    return Role(
        name=name,
        privileges=tuple(".".join(filter(None, parts)) for parts in privileges),
        whitelist=tuple(found["whitelist"]),
        read_quota=found["read_quota"],
        write_quota=found["write_quota"],
    )
