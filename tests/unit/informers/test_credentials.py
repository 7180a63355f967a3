import asyncio
import base64
import contextlib
import datetime
import ipaddress
import json
import os
import ssl
import sys

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from informers import credentials
from informers.client import ApiError, Client, CredentialsError, Unreachable
from informers.resource import PODS
from tests.unit.informers.loopback_api import refusal, scripted_server, write_kubeconfig


@pytest.fixture(autouse=True)
def no_ambient_credentials(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", tmp_path)


@pytest.fixture
def tls(tmp_path):
    """A server context. Its certificate, in ca.crt and tls.key, also serves as a client's."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    start, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, start - day, start + day)
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (tmp_path / "ca.crt").write_bytes(certificate.public_bytes(pem))
    (tmp_path / "tls.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.crt", tmp_path / "tls.key")
    context.load_verify_locations(tmp_path / "ca.crt")
    return context


@contextlib.asynccontextmanager
async def connected(*arguments):
    client = await Client.connect(*arguments)
    try:
        yield client
    finally:
        await client.close()


def tokens(server):
    return [request.headers["Authorization"].removeprefix("Bearer ") for request in server.requests]


def plugin_printing(path):
    code = f"print(open({str(path)!r}).read())"
    return {"exec": {"apiVersion": "v1", "command": sys.executable, "args": ["-c", code]}}


def issue(path, **status):
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "ExecCredential", "status": status}))


async def test_a_service_account_token_is_reread_on_a_401(tmp_path, tls, monkeypatch):
    (tmp_path / "namespace").write_text("operators\n")
    (tmp_path / "token").write_text("old\n")
    async with scripted_server(tls) as server:
        monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        monkeypatch.setenv("KUBERNETES_SERVICE_PORT", server.url.rpartition(":")[2])
        async with connected() as client:
            assert (client.server, client.default_namespace) == (server.url, "operators")
            (tmp_path / "token").write_text("new\n")
            server.script = [refusal(401)]
            await client.get(PODS, "ns", "p")
    assert tokens(server) == ["old", "new"]


async def test_a_client_certificate_by_relative_path_and_by_value(tmp_path, tls):
    tls.verify_mode = ssl.CERT_REQUIRED
    key = base64.b64encode((tmp_path / "tls.key").read_bytes()).decode()
    user = {"client-certificate": "ca.crt", "client-key-data": key}
    async with scripted_server(tls) as server:
        cluster = {"certificate-authority": "ca.crt"}
        path = write_kubeconfig(tmp_path / "config", server.url, user=user, cluster=cluster)
        async with connected(path) as client:
            assert await client.get(PODS, "ns", "p") == b"{}"


async def test_an_unknown_authority_gets_no_token(tmp_path, tls):
    async with (
        scripted_server(tls) as server,
        connected(write_kubeconfig(tmp_path / "config", server.url)) as client,
    ):
        with pytest.raises(Unreachable, match="certificate is not trusted"):
            await client.get(PODS, "ns", "p")
    assert server.requests == []


async def test_a_plugin_runs_again_before_its_token_expires(tmp_path):
    soon = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=30)
    issue(tmp_path / "issued", token="old", expirationTimestamp=f"{soon:%Y-%m-%dT%H:%M:%SZ}")
    async with scripted_server() as server:
        user = plugin_printing(tmp_path / "issued")
        async with connected(write_kubeconfig(tmp_path / "c", server.url, user=user)) as client:
            issue(tmp_path / "issued", token="new")
            async with asyncio.timeout(60):
                while "new" not in tokens(server):
                    await client.get(PODS, "ns", "p")
                    await asyncio.sleep(0.05)
    assert tokens(server)[0] == "old"


async def test_a_token_for_another_server_is_never_sent(tmp_path):
    async with (
        scripted_server() as server,
        connected(write_kubeconfig(tmp_path / "config", server.url)) as client,
    ):
        write_kubeconfig(tmp_path / "config", f"{server.url}/other", user={"token": "other"})
        server.script = [refusal(401)]
        with pytest.raises(ApiError, match="401"):
            await client.get(PODS, "ns", "p")
    assert tokens(server) == ["secret"]


async def test_a_storm_of_401s_shares_one_reload():
    first = credentials.Credentials("http://127.0.0.1")
    loads = []

    async def load():
        loads.append(1)
        return first

    source = credentials.CredentialSource(first, load)
    for _ in range(3):
        assert not any(await asyncio.gather(*(source.replace(first) for _ in range(10))))
    assert loads == [1]


async def test_the_first_file_chooses_the_context_as_in_kubectl(tmp_path, monkeypatch):
    paths = [write_kubeconfig(tmp_path / n, f"http://127.0.0.1/{n}", name=n) for n in ("a", "b")]
    monkeypatch.setenv("KUBECONFIG", ":".join([str(tmp_path / "absent"), *paths]))
    async with connected() as first, connected(None, "b") as second:
        assert (first.server, first.default_namespace) == ("http://127.0.0.1/a", "a-space")
        assert (second.server, second.default_namespace) == ("http://127.0.0.1/b", "b-space")


URL = "https://127.0.0.1"
BROKEN = {
    "absent": (lambda path: None, "is missing or empty"),
    "not YAML": (lambda path: path.write_text("token: [secret\n}"), "not valid YAML (line 2)"),
    "not a kubeconfig": (lambda path: path.write_text("secret"), "not laid out as a kubeconfig"),
    "no such context": (
        lambda path: write_kubeconfig(path, URL, name="other"),
        "no context 'test'; its contexts are: other",
    ),
    "no scheme": (lambda path: write_kubeconfig(path, "127.0.0.1"), "must start with https://"),
    "bad authority": (
        lambda path: write_kubeconfig(path, URL, cluster={"certificate-authority-data": "YWJj"}),
        "not valid PEM",
    ),
    "missing plugin": (
        lambda path: write_kubeconfig(
            path, URL, user={"exec": {"apiVersion": "v1", "command": f"{path}-plugin"}}
        ),
        "config-plugin",
    ),
    "malformed plugin": (
        lambda path: write_kubeconfig(
            path, URL, user={"token": "secret", "exec": {"apiVersion": None, "command": "x"}}
        ),
        "Expected key apiVersion",
    ),
}


@pytest.mark.parametrize(("write", "cause"), BROKEN.values(), ids=BROKEN.keys())
async def test_a_broken_kubeconfig_gets_one_line_without_secrets(tmp_path, capfd, write, cause):
    write(tmp_path / "config")
    with pytest.raises(CredentialsError) as raised:
        await Client.connect(str(tmp_path / "config"), "test")
    assert cause in str(raised.value)
    assert "secret" not in str(raised.value)
    assert capfd.readouterr().err == ""


async def test_no_credentials_at_all(monkeypatch):
    with pytest.raises(CredentialsError, match="set KUBECONFIG"):
        await Client.connect()
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    with pytest.raises(CredentialsError, match="automountServiceAccountToken"):
        await Client.connect()


PROXY = "http://127.0.0.1:3128"
PROXIES = {
    "by name": ("https://api.example", {"HTTPS_PROXY": PROXY}, PROXY),
    "with no scheme": ("https://api.example", {"https_proxy": "127.0.0.1:3128"}, PROXY),
    "for another scheme": ("https://api.example", {"HTTP_PROXY": PROXY}, None),
    "not for a domain": (
        "https://api.example",
        {"HTTPS_PROXY": PROXY, "NO_PROXY": ".example"},
        None,
    ),
    "not for a range": (
        "https://192.0.2.1:6443",
        {"HTTPS_PROXY": PROXY, "NO_PROXY": "a, 192.0.2.0/24"},
        None,
    ),
    "never for loopback": (URL, {"HTTPS_PROXY": PROXY}, None),
}


@pytest.mark.parametrize(("server", "variables", "proxy"), PROXIES.values(), ids=PROXIES.keys())
async def test_the_environment_names_a_proxy(tmp_path, monkeypatch, server, variables, proxy):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    path = write_kubeconfig(tmp_path / "config", server)
    assert (await credentials.CredentialSource.find(path, None)).current().proxy == proxy


async def test_calls_are_made_as_the_user_that_the_kubeconfig_impersonates(tmp_path):
    extra = {"acme.io/team": ["a"]}
    user = {"token": "secret", "as": "viewer", "as-groups": ["x", "y"], "as-user-extra": extra}
    async with (
        scripted_server() as server,
        connected(write_kubeconfig(tmp_path / "config", server.url, user=user)) as client,
    ):
        await client.get(PODS, "ns", "p")
    headers = server.requests[0].headers
    assert headers["Impersonate-User"] == "viewer"
    assert headers.getall("Impersonate-Group") == ["x", "y"]
    assert headers["Impersonate-Extra-acme.io%2Fteam"] == "a"


async def test_a_plugin_is_told_of_the_cluster_and_its_prompt_is_shown(tmp_path, capfd):
    issue(tmp_path / "issued", token="secret")
    user = plugin_printing(tmp_path / "issued")
    user["exec"]["provideClusterInfo"] = True
    user["exec"]["args"][1] += (
        "; import os, sys; sys.stderr.write(os.environ['KUBERNETES_EXEC_INFO'])"
    )
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]
    path = write_kubeconfig(tmp_path / "config", URL, user=user, cluster={"extensions": extensions})
    await credentials.CredentialSource.find(path, None)
    told = json.loads(capfd.readouterr().err)["spec"]["cluster"]
    assert told == {"server": URL, "config": {"audience": "a"}}
