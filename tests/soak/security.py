"""Stands in for the `aerospike` package, which needs a real socket, and for the hashing thread."""

import contextlib
from concurrent.futures import Future
from dataclasses import replace

from controller.database.users.admin_client import AccessError
from tests.sandbox.asd.accounts import User, credential_of, has_privilege


def hashed(password):
    done = Future()
    done.set_result(credential_of(password))
    return done


@contextlib.contextmanager
def connect(site, host, login):
    server = site.kubelets.server_at(host)
    if server is None or server.frozen or not server.listening:
        raise AccessError(f"cannot connect to {host}")
    server.mesh.advance()
    user = server.metadata.get("user", login.user)
    if not (user and user.has_password(login.password)):
        raise AccessError(f"{host} refuses the login of {login.user}")
    if not has_privilege(server, user, "user-admin"):
        raise AccessError(f"{login.user} may not manage users")
    yield _Client(site, server)


class _Client:
    """The calls for users with passwords and predefined roles, which are all that an intent has."""

    def __init__(self, site, server):
        self._site, self._server = site, server

    def admin_query_users_info(self, policy):
        users = self._server.metadata.all("user")
        return {name: {"roles": sorted(user.roles)} for name, user in users.items()}

    def admin_get_roles(self, policy):
        return {}

    def admin_create_user(self, name, password, roles, policy):
        self._store(name, User(credential_of(password), frozenset(roles)))

    def admin_set_password(self, name, password, policy):
        self._store(name, replace(self._user(name), credential=credential_of(password)))

    def admin_grant_roles(self, name, roles, policy):
        self._store(name, replace(self._user(name), roles=self._user(name).roles | set(roles)))

    def admin_revoke_roles(self, name, roles, policy):
        self._store(name, replace(self._user(name), roles=self._user(name).roles - set(roles)))

    def admin_drop_user(self, name, policy):
        self._store(name, None)

    def _user(self, name):
        return self._server.metadata.get("user", name)

    def _store(self, name, user):
        link = self._site.operator.link
        if (fate := link.fate_of_write()) == "refused":
            raise AccessError(f"cannot change user {name}")
        self._server.publish("user", name, user)
        self._site.trace.note("operator", f"{self._server.node_id}: changes user {name}")
        if not link.wrote(fate):
            raise AccessError(f"no answer came about user {name}")
