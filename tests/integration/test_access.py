"""Login, TLS and user administration on a simulated Enterprise node, with the real client."""

import asyncio
import secrets

import pytest
from msgspec.structs import replace

from controller.database.client.commands import set_fill_delay
from controller.database.client.facts import Silence
from controller.database.client.info import (
    DEFAULT_LOGIN,
    Endpoint,
    InfoError,
    Login,
    LoginError,
    ask,
)
from controller.database.client.sweep import sweep
from controller.database.client.tls import TlsError, TlsMaterial, client_context
from controller.database.users.access import AccessError, sync_access
from controller.database.users.admin_client import AdminClient
from controller.model.cluster import AccessControl, Role, User
from tests.sandbox.asd.certificates import Authority
from tests.sandbox.asd.examples import ENTERPRISE_IMAGE, example_config
from tests.sandbox.asd.host import Host
from tests.sandbox.asd.timings import Timings
from tests.sandbox.asd.wire import listen
from tests.sandbox.asd.world import World

OPS = User(name="ops", roles=("sys-admin", "user-admin"), secret_name="ops")
APP = User(name="app", roles=("reader",), secret_name="app")
READER = Role(
    name="reader", privileges=("read.test.users",), whitelist=("127.0.0.0/8",), read_quota=100
)
CONTROL = AccessControl(users=(OPS, APP), admin=OPS, roles=(READER,), timeout_ms=10_000)
PASSWORDS = {"ops": "ops-secret", "app": "app-secret"}
OPS_LOGIN = Login("ops", "ops-secret")
AUTHORITY = Authority()
OLD_IMAGE = "aerospike/aerospike-server-enterprise:8.0.0.2"
SECURITY = "security {\nenable-quotas true\n}"


class Node:
    def __init__(self, world, server):
        self.server = server
        self.cluster = world.cluster("demo")

    def endpoint(self, *logins):
        return Endpoint(self.server.address, 3000, logins=logins)

    def tls_endpoint(self, material, *logins, name="db"):
        context = client_context(material.authorities, material.certificate, material.key)
        return Endpoint(self.server.address, 4333, context, name, logins)

    async def sync(self, control=CONTROL, passwords=PASSWORDS, logins=()):
        await sync_access(self.endpoint(*logins), control, passwords, tls_files=None)


@pytest.fixture
async def start():
    listeners = []

    async def start(*, security=SECURITY, image=ENTERPRISE_IMAGE, issuer=AUTHORITY):
        certificate, key = issuer.issue("db")
        files = {"/ca": AUTHORITY.pem, "/cert": certificate, "/key": key}
        tls = {
            "network": "tls db {\nca-file /ca\ncert-file /cert\nkey-file /key\n}",
            "network_service": "tls-port 4333\ntls-name db\ntls-authenticate-client any",
        }
        config = example_config(extra=security, **(tls if ":ce-" not in image else {}))
        host = Host(
            address=f"127.0.{1 + secrets.randbelow(250)}.{1 + secrets.randbelow(250)}",
            image=image,
            read_file=lambda path: files.get(path, b"feature key"),
        )
        world = World(timings=Timings().scaled(0.1))
        server = world.start(config, host)
        listeners.append(await listen(server))
        while not server.joined:
            await asyncio.sleep(0.01)
        return Node(world, server)

    yield start
    for listener in listeners:
        await listener.close()


@pytest.fixture
def steps(monkeypatch):
    """Every change that a sync makes."""
    taken, take = [], AdminClient._take

    def record(self, client, step, passwords):
        take(self, client, step, passwords)
        taken.append(str(step))

    monkeypatch.setattr(AdminClient, "_take", record)
    return taken


def identity(name):
    return TlsMaterial(AUTHORITY.pem, *AUTHORITY.issue(name))


async def test_logins_are_tried_in_order(start):
    node = await start()
    assert await ask(node.endpoint(OPS_LOGIN, DEFAULT_LOGIN), ["node"]) == {"node": "A0"}
    with pytest.raises(LoginError, match="ops") as raised:
        await ask(node.endpoint(OPS_LOGIN), ["node"])
    assert "ops-secret" not in f"{raised.value} {node.endpoint(OPS_LOGIN)!r}"
    assert isinstance((await sweep({"a": node.endpoint()}))["a"], Silence)


async def test_a_blank_server_is_noticed_though_it_takes_our_own_login(start):
    node = await start()
    endpoint = node.endpoint(DEFAULT_LOGIN)
    assert (await sweep({"a": endpoint}))["a"].lacks_users
    admin = User(name="admin", roles=("sys-admin", "user-admin"), secret_name="generated")
    control = AccessControl(users=(admin,), admin=admin, listed=False)
    await sync_access(endpoint, control, {"admin": "admin"}, tls_files=None)
    assert not (await sweep({"a": endpoint}))["a"].lacks_users


@pytest.mark.parametrize("image", [ENTERPRISE_IMAGE, "aerospike:ce-8.1.1.1"])
async def test_a_server_without_security_ignores_logins(start, image):
    node = await start(security="", image=image)
    assert await ask(node.endpoint(OPS_LOGIN), ["node"]) == {"node": "A0"}


async def test_a_session_that_the_node_has_forgotten_is_replaced(start, monkeypatch):
    endpoint = (await start()).endpoint(DEFAULT_LOGIN)
    sessions = {(endpoint.host, endpoint.port, DEFAULT_LOGIN): b"from an earlier pod"}
    monkeypatch.setattr("controller.database.client.info._sessions", sessions)
    assert await ask(endpoint, ["node"]) == {"node": "A0"}
    (token,) = sessions.values()
    assert token != b"from an earlier pod"
    await ask(endpoint, ["node"])
    assert [*sessions.values()] == [token]


async def test_tls_checks_both_ends(start):
    node, material = await start(), identity("ops")
    facts = (await sweep({"a": node.tls_endpoint(material, DEFAULT_LOGIN)}))["a"]
    assert (facts.edition, facts.tls_endpoints) == ("Enterprise", (f"{node.server.address}:4333",))
    for impostor in (
        node.tls_endpoint(material, DEFAULT_LOGIN, name="another"),
        node.tls_endpoint(replace(material, authorities=Authority().pem), DEFAULT_LOGIN),
    ):
        with pytest.raises(InfoError, match=r"TLS with .* failed"):
            await ask(impostor, ["node"])
    with pytest.raises(InfoError):
        await ask(node.tls_endpoint(TlsMaterial(AUTHORITY.pem), DEFAULT_LOGIN), ["node"])


async def test_an_intermediate_authority_is_enough_to_trust(start):
    intermediate = Authority(AUTHORITY)
    node = await start(issuer=intermediate)
    material = replace(identity("ops"), authorities=intermediate.pem)
    assert await ask(node.tls_endpoint(material, DEFAULT_LOGIN), ["node"]) == {"node": "A0"}


def test_bad_tls_material_is_explained():
    with pytest.raises(TlsError, match="not valid PEM"):
        client_context(b"nonsense", None, None)
    with pytest.raises(TlsError, match="matching pair"):
        client_context(AUTHORITY.pem, identity("a").certificate, identity("b").key)


async def test_a_new_cluster_gets_its_accounts_once(start, steps):
    node = await start()
    await node.sync()
    assert node.cluster.users.keys() == {"ops", "app"}
    assert node.cluster.users["app"].has_password("app-secret")
    role = node.cluster.roles["reader"]
    assert role.privileges == {("read", "test", "users")}
    assert (role.whitelist, role.read_quota) == (("127.0.0.0/8",), 100)
    await set_fill_delay(node.endpoint(OPS_LOGIN), 5)
    steps.clear()
    await node.sync()
    assert steps == []


async def test_roles_are_edited_and_dropped(start):
    node = await start()
    await node.sync()
    await node.sync(replace(CONTROL, roles=(Role(name="reader", privileges=("write.test",)),)))
    role = node.cluster.roles["reader"]
    assert (role.privileges, role.whitelist, role.read_quota) == ({("write", "test", "")}, (), 0)
    await node.sync(replace(CONTROL, users=(OPS, replace(APP, roles=("read",))), roles=()))
    assert "reader" not in node.cluster.roles
    assert node.cluster.users["app"].roles == {"read"}


async def test_passwords_rotate(start):
    node = await start()
    await node.sync()
    rotated = {"ops": "new-ops", "app": "new-app"}
    with pytest.raises(AccessError, match="refused the login"):
        await node.sync(passwords=rotated)
    await node.sync(passwords=rotated, logins=(OPS_LOGIN,))
    assert all(node.cluster.users[name].has_password(rotated[name]) for name in rotated)


async def test_the_default_account_can_stay_as_the_admin(start):
    node, admin = await start(), replace(OPS, name="admin")
    await node.sync(AccessControl(users=(admin,), admin=admin), {"admin": "better"})
    assert node.cluster.users["admin"].has_password("better")
    assert node.cluster.users["admin"].roles == set(OPS.roles)


@pytest.mark.parametrize("name", ["new", "app"], ids=["renamed", "promoted"])
async def test_another_admin_takes_over(start, name):
    node, admin = await start(), replace(OPS, name=name)
    await node.sync()
    control = AccessControl(users=(admin,), admin=admin)
    await node.sync(control, {name: "app-secret"}, logins=(OPS_LOGIN,))
    assert {name: user.roles for name, user in node.cluster.users.items()} == {name: set(OPS.roles)}


@pytest.mark.parametrize("crash_after", range(1, 5))
async def test_a_sync_that_dies_is_finished_by_the_next(start, monkeypatch, crash_after):
    node, taken, take = await start(), [], AdminClient._take

    def dying(self, client, step, passwords):
        take(self, client, step, passwords)
        taken.append(step)
        if len(taken) == crash_after:
            raise AccessError("died")

    monkeypatch.setattr(AdminClient, "_take", dying)
    with pytest.raises(AccessError, match="died"):
        await node.sync()
    await node.sync()
    assert node.cluster.users.keys() == {"ops", "app"}
    assert len(taken) == 4


async def test_an_admin_moves_to_a_certificate_over_tls(start):
    node, material = await start(), identity("ops")
    await sync_access(node.tls_endpoint(material), CONTROL, PASSWORDS, tls_files=material)
    users = (replace(OPS, secret_name=""), User(name="device", roles=("read",)))
    control = replace(CONTROL, users=users, admin=users[0])
    for _ in range(2):
        await sync_access(node.tls_endpoint(material), control, {}, tls_files=material)
    forbidden = {name for name, user in node.cluster.users.items() if user.is_pki_only(node.server)}
    assert forbidden == {"ops", "device"}
    assert await ask(node.tls_endpoint(material, Login("ops")), ["node"]) == {"node": "A0"}


async def test_an_old_server_is_never_sent_the_word_that_forbids_passwords(start):
    node, material = await start(image=OLD_IMAGE), identity("admin")
    admin = User(name="admin", roles=OPS.roles)
    control = AccessControl(users=(admin,), admin=admin)
    with pytest.raises(AccessError, match=r"need server 8\.1 .* runs 8\.0\.0\.2"):
        endpoint = node.tls_endpoint(material, DEFAULT_LOGIN)
        await sync_access(endpoint, control, {}, tls_files=material)
    assert not node.cluster.users["admin"].has_password("nopassword")


@pytest.mark.parametrize("version", ["8.0.0.2", "8.1.1.0"])
async def test_a_federal_server_gets_its_users_with_no_password_step(start, version):
    node = await start(image=f"aerospike/aerospike-server-federal:{version}")
    material, admin = identity("admin"), User(name="admin", roles=OPS.roles)
    control = AccessControl(users=(admin, User(name="device", roles=("read",))), admin=admin)
    endpoint = node.tls_endpoint(material, Login("admin"))
    for _ in range(2):
        await sync_access(endpoint, control, {}, tls_files=material)
    assert node.cluster.users["admin"].roles == set(OPS.roles)
    assert not node.cluster.users["device"].has_password("nopassword")
    facts = (await sweep({"a": node.tls_endpoint(identity("device"), Login("device"))}))["a"]
    assert facts.edition == "Federal"


async def test_one_old_node_is_enough_to_hold_the_word_back(start):
    new, old = await start(), await start(image=OLD_IMAGE)
    control = replace(CONTROL, users=(OPS, User(name="device")))
    endpoint, peers = new.endpoint(DEFAULT_LOGIN), [old.endpoint(DEFAULT_LOGIN)]
    with pytest.raises(AccessError, match=old.server.address):
        await sync_access(endpoint, control, PASSWORDS, tls_files=None, peers=peers)
    assert "device" not in new.cluster.users


async def test_without_listed_users_those_made_by_hand_stay(start):
    node, admin = await start(), replace(OPS, name="admin")
    exporter = User(name="acko-exporter", secret_name="generated")
    passwords = {**PASSWORDS, "admin": "generated", exporter.name: "statistics"}
    by_hand = replace(admin, roles=(*admin.roles, "read"))
    await node.sync(replace(CONTROL, users=(by_hand, APP, exporter), admin=by_hand), passwords)
    await node.sync(AccessControl(users=(admin,), admin=admin, listed=False), passwords)
    assert {name: user.roles for name, user in node.cluster.users.items()} == {
        "admin": set(by_hand.roles),
        "app": {"reader"},
    }


async def test_what_would_lock_the_operator_out_is_refused(start):
    node = await start()
    far = Role(name="far", privileges=("user-admin",), whitelist=("192.0.2.0/24",))
    admin = replace(OPS, roles=("far",))
    with pytest.raises(AccessError, match="would lock out the operator"):
        await node.sync(AccessControl(users=(admin,), admin=admin, roles=(far,)))
    with pytest.raises(AccessError, match="Secret ops"):
        await node.sync(passwords={**PASSWORDS, "ops": ""})
    admin, material = replace(OPS, secret_name=""), identity("admin")
    with pytest.raises(AccessError, match="common name"):
        control = AccessControl(users=(admin,), admin=admin)
        await sync_access(node.tls_endpoint(material), control, {}, tls_files=material)
    assert node.cluster.users.keys() == {"admin"}


async def test_a_refused_step_is_named(start):
    node = await start(security="security {\n}")
    with pytest.raises(AccessError, match=r"cannot create role reader: .*code 74"):
        await node.sync()


async def test_the_admins_new_login_is_reported_even_if_a_later_step_fails(start):
    node, reported = await start(), []

    async def on_logins(logins):
        reported.append(logins)

    control = replace(CONTROL, users=(OPS, replace(APP, roles=("undefined",))))
    with pytest.raises(AccessError, match="create user app"):
        await sync_access(node.endpoint(), control, PASSWORDS, tls_files=None, on_logins=on_logins)
    assert reported == [(OPS_LOGIN, DEFAULT_LOGIN), (OPS_LOGIN,)]
