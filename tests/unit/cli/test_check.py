"""`check` with the real client, against simulated servers on loopback."""

import asyncio
import io
import secrets

import pytest
from msgspec.structs import replace

from controller.cli.check import conclusions
from controller.cli.main import main
from controller.cli.reachability import Application, examine
from controller.database.client.info import DEFAULT_LOGIN, Login
from controller.database.client.peers import Route, Server, servers_in_replies
from controller.database.client.tls import client_context
from tests.sandbox.asd.certificates import Authority
from tests.sandbox.asd.examples import ENTERPRISE_IMAGE, example_config
from tests.sandbox.asd.host import Host
from tests.sandbox.asd.timings import Timings
from tests.sandbox.asd.wire import listen
from tests.sandbox.asd.world import World

APP = Application(timeout=20)


@pytest.fixture
def hosts():
    subnet = f"127.{1 + secrets.randbelow(60)}.{secrets.randbelow(250)}"
    return [f"{subnet}.{n}" for n in (1, 2, 3)]


@pytest.fixture
async def start(hosts):
    """Starts a server for each set of config arguments, and returns what status would list."""
    world, listeners = World(timings=Timings().scaled(0.1)), []

    async def start(*configs, **host):
        for n, config in enumerate(configs):
            text = example_config(node_id=f"a{n}", seeds=hosts[:1], **config)
            listeners.append(await listen(world.start(text, Host(address=hosts[n], **host))))
        while not world.cluster("demo").settled:
            await asyncio.sleep(0.01)
        return [
            Server(node_id=f"A{n}", pod=f"db-{n}", cluster_name="demo") for n in range(len(configs))
        ]

    yield start
    for listener in listeners:
        await listener.close()


def errors(verdict):
    return {a.address: a.error for server in verdict.servers for a in server.addresses if a.error}


async def test_only_the_server_at_fault_is_named(start, hosts):
    known = await start({}, {"network_service": f"access-address {hosts[2]}"})
    verdict = await examine(replace(APP, timeout=2), [(hosts[0], 3000)], known)
    assert not verdict.ok
    assert errors(verdict) == {f"{hosts[2]}:3000": "cannot be reached: Connection refused"}
    assert f"Advertised, but not usable from here: {hosts[2]}:3000" in conclusions(verdict)


async def test_an_address_that_leads_to_another_server_is_a_fault(start, hosts):
    known = await start({}, {"network_service": f"access-address {hosts[0]}"})
    verdict = await examine(APP, [(hosts[0], 3000)], known)
    assert not verdict.ok
    assert errors(verdict) == {f"{hosts[0]}:3000": "leads to another server, 'A0'"}


async def test_a_seed_in_another_cluster_is_a_fault(start, hosts):
    [known] = await start({})
    verdict = await examine(APP, [(hosts[0], 3000)], [replace(known, cluster_name="shop")])
    assert not verdict.ok
    assert verdict.seeds[0].error == "leads to another cluster, 'demo'"


@pytest.mark.parametrize(
    ("listed", "size"), [([Server(node_id="", pod="db-1")], 0), ([], 2)], ids=["stopped", "absent"]
)
async def test_a_pod_that_is_down_is_a_fault(start, hosts, listed, size):
    verdict = await examine(APP, [(hosts[0], 3000)], [*await start({}), *listed], size=size)
    assert not verdict.ok
    assert conclusions(verdict) == [
        "The aerospike client connected, and sees 1 of 2 servers.",
        "No server runs in 1 of 2 pods; `status` says why.",
    ]


async def test_a_dead_seed_and_a_status_that_lags_fail_nothing(start, hosts):
    first, second = await start({}, {})
    known = [first, replace(second, node_id="")]
    verdict = await examine(APP, [(hosts[2], 3000), (hosts[1], 3000)], known, size=2)
    assert verdict.ok
    assert conclusions(verdict) == ["The aerospike client connected, and sees 2 of 2 servers."]


async def test_a_running_server_outside_the_cluster_is_a_fault(start, hosts):
    known = [*await start({}), Server(node_id="A7", pod="db-7")]
    verdict = await examine(APP, [(hosts[0], 3000)], known)
    assert not verdict.ok
    assert conclusions(verdict)[-1] == "The seed gives no address for db-7."


async def test_tls_and_a_login(start, hosts, tmp_path):
    authority = Authority()
    certificate, key = authority.issue("db")
    files = {"/ca": authority.pem, "/cert": certificate, "/key": key}
    secured = {
        "extra": "security {\n}",
        "network": "tls db {\nca-file /ca\ncert-file /cert\nkey-file /key\n}",
        "network_service": "tls-port 4333\ntls-name db\ntls-authenticate-client false",
    }
    known = await start(
        secured, secured, image=ENTERPRISE_IMAGE, read_file=lambda path: files.get(path, b"key")
    )
    (tmp_path / "ca").write_bytes(authority.pem)
    app = replace(
        APP,
        route=Route(tls=True),
        tls=client_context(authority.pem, None, None),
        tls_name="db",
        tls_files={"cafile": str(tmp_path / "ca")},
        login=DEFAULT_LOGIN,
    )
    seeds = [(hosts[0], 4333)]
    verdict = await examine(app, seeds, known)
    assert verdict.ok, verdict
    assert [s.addresses[0].address for s in verdict.servers] == [f"{h}:4333" for h in hosts[:2]]

    for login in (None, Login("admin", "not-this-one")):
        refused = await examine(replace(app, login=login), seeds, known)
        assert not refused.ok
        assert "--user" in conclusions(refused)[-1]
        assert "not-this-one" not in repr(refused)
    misnamed = await examine(replace(app, tls_name="other"), seeds, known)
    assert not misnamed.ok
    assert "mismatch" in misnamed.seeds[0].error


def test_peers_with_ipv6_names_and_ports_of_their_own():
    replies = {
        "node": "A0",
        "service-tls-alt": "[fd00::1]:4333,db.example:99999",
        "peers-tls-alt": "7,4333,[[A1,db,[[fd00::2],[fd00::3]:31000]],[A2,,[b.example:31001]]]",
    }
    assert servers_in_replies(replies, Route(tls=True, alternate=True)) == [
        Server(node_id="A0", addresses=(("fd00::1", 4333),)),
        Server(node_id="A1", tls_name="db", addresses=(("fd00::2", 4333), ("fd00::3", 31000))),
        Server(node_id="A2", addresses=(("b.example", 31001),)),
    ]


BAD_FLAGS = {
    "--tls-cafile=missing.pem": "cannot read missing.pem: No such file",
    "--tls-cafile=junk.pem": "not valid PEM",
    "--tls-certfile=junk.pem": "must be given together",
    "--pki": "--pki needs --tls-certfile",
    "--user=app": "set AEROSPIKE_PASSWORD",
}


@pytest.mark.parametrize(("flag", "cause"), BAD_FLAGS.items(), ids=BAD_FLAGS.keys())
def test_bad_flags_are_explained(flag, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("AEROSPIKE_PASSWORD", raising=False)
    monkeypatch.setattr("sys.stdin", io.StringIO())
    (tmp_path / "junk.pem").write_text("junk")
    assert main(["check", "db", "--kubeconfig=none", flag]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("seed", ["db", ":3000", "db:0", "db:70000"])
def test_a_seed_needs_a_host_and_a_port(seed, capsys):
    with pytest.raises(SystemExit):
        main(["check", "db", "--kubeconfig=none", f"--seed={seed}"])
    assert "is not HOST:PORT" in capsys.readouterr().err
