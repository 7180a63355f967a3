import asyncio
import json
import socket

import pytest
from aiohttp import web
from prometheus_client import REGISTRY

from informers.client import CONNECTIONS, ApiError, Client, Unreachable
from informers.credentials import Credentials, CredentialSource
from informers.errors import LeadershipLost
from informers.resource import NODES, PODS, STATEFUL_SETS
from tests.unit.informers.loopback_api import refusal, scripted_server


@pytest.fixture
async def server():
    async with scripted_server() as server:
        yield server


def client_for(url, **options):
    async def load():
        return Credentials(url, authorization="Bearer secret")

    first = Credentials(url, authorization="Bearer secret")
    return Client(CredentialSource(first, load), **options)


@pytest.fixture
async def client(server):
    client = client_for(server.url)
    yield client
    await client.close()


async def hang(request):
    await asyncio.Event().wait()


def streaming(*chunks, then=None):
    async def handler(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for chunk in chunks:
            await response.write(chunk)
            await asyncio.sleep(0.01)
        if then:
            await then(request)
        return response

    return handler


async def watched(client, silence=30):
    batches = client.watch(PODS, "", version="7", seconds=300, silence=silence)
    return [line async for lines in batches for line in lines]


POD = "/api/v1/namespaces/ns/pods/p"
MANAGER = {"fieldManager": "aerospike-operator"}
CALLS = {
    "get": (lambda c: c.get(PODS, "ns", "p"), f"GET {POD}", {}, None),
    "cluster-scoped": (lambda c: c.get(NODES, "ns", "n?x"), "GET /api/v1/nodes/n%3Fx", {}, None),
    "list everywhere": (
        lambda c: c.list(STATEFUL_SETS, "", label_selector="a in (b+c,d)", field_selector="x=y"),
        "GET /apis/apps/v1/statefulsets",
        {"labelSelector": "a in (b+c,d)", "fieldSelector": "x=y"},
        None,
    ),
    "create a subresource": (
        lambda c: c.create(PODS, "ns", {}, name="p", subresource="eviction"),
        f"POST {POD}/eviction",
        MANAGER,
        "application/json",
    ),
    "replace": (
        lambda c: c.replace(PODS, "ns", "p", {}),
        f"PUT {POD}",
        MANAGER,
        "application/json",
    ),
    "apply": (
        lambda c: c.apply(PODS, "ns", "p", {}, field_manager="other"),
        f"PATCH {POD}",
        {"fieldManager": "other", "force": "true"},
        "application/apply-patch+yaml",
    ),
    "strategic patch": (
        lambda c: c.patch(PODS, "ns", "p", {}, kind="strategic", subresource="status"),
        f"PATCH {POD}/status",
        MANAGER,
        "application/strategic-merge-patch+json",
    ),
}


@pytest.mark.parametrize(("call", "line", "query", "sent_as"), CALLS.values(), ids=CALLS.keys())
async def test_requests(server, client, call, line, query, sent_as):
    assert await call(client) == b"{}"
    [request] = server.requests
    assert (request.line, request.query) == (line, query)
    assert request.headers.get("Content-Type") == sent_as
    assert request.headers["User-Agent"] == "aerospike-operator"
    assert request.headers["Authorization"] == "Bearer secret"


async def test_a_delete_carries_its_preconditions(server, client):
    await client.delete(PODS, "ns", "p", uid="u", resource_version="7")
    assert server.requests[0].body["preconditions"] == {"uid": "u", "resourceVersion": "7"}
    assert server.requests[0].body["propagationPolicy"] == "Background"


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "%2e%2e"])
async def test_a_name_cannot_address_something_else(server, client, name):
    with pytest.raises(ApiError, match="not a valid Kubernetes name"):
        await client.delete(PODS, "ns", name)
    assert server.requests == []


REFUSALS = {
    "a Status": (lambda: refusal(404, "NotFound", "no\npod"), "no pod (404 NotFound)"),
    "a proxy's page": (lambda: web.Response(status=502, text="oops"), "oops (502 BadGateway)"),
    "500 without Retry-After": (lambda: refusal(500, "Internal"), "no (500 Internal)"),
    "a wait beyond the deadline": (
        lambda: refusal(429, Retry_After="3600"),
        "no (429 TooManyRequests)",
    ),
    "401 with nothing else to try": (lambda: refusal(401), "no (401 Unauthorized)"),
    "a redirect": (lambda: refusal(302, Location="/elsewhere"), "no (302 Found)"),
}


@pytest.mark.parametrize(("response", "line"), REFUSALS.values(), ids=REFUSALS.keys())
async def test_a_refusal_is_one_line_and_is_not_retried(server, client, response, line):
    server.script = [response()]
    with pytest.raises(ApiError) as raised:
        await client.get(PODS, "ns", "p")
    assert str(raised.value) == line
    assert len(server.requests) == 1


async def test_retry_after_is_honoured_ten_times(server, client):
    server.script = [refusal(429, Retry_After="1"), refusal(503, Retry_After="0")]
    started = asyncio.get_running_loop().time()
    assert await client.get(PODS, "ns", "p") == b"{}"
    assert asyncio.get_running_loop().time() - started >= 1
    server.script = [refusal(429, Retry_After="0") for _ in range(20)]
    with pytest.raises(ApiError):
        await client.get(PODS, "ns", "p")
    labels = {"code": "429", "method": "GET", "host": server.url.removeprefix("http://")}
    assert REGISTRY.get_sample_value("rest_client_requests_total", labels) == 1 + 11


async def test_the_leader_check_runs_before_every_attempt_at_a_write(server, client):
    def check():
        if server.requests:
            raise LeadershipLost("lost")

    client.before_write = check
    server.script = [refusal(429, Retry_After="0")]
    with pytest.raises(LeadershipLost):
        await client.delete(PODS, "ns", "p")
    assert len(server.requests) == 1
    await client.get(PODS, "ns", "p")
    await client.side_channel().replace(PODS, "ns", "p", {})
    assert len(server.requests) == 3


@pytest.mark.parametrize("handler", [hang, streaming(b"{", then=hang)], ids=["head", "body"])
async def test_silence_meets_the_deadline(server, client, handler):
    server.script = [handler]
    with pytest.raises(Unreachable, match="did not answer in time"):
        await client.side_channel(deadline=0.2).get(PODS, "ns", "p")


async def test_a_refused_connection_is_one_line():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        client = client_for(url)
        with pytest.raises(Unreachable) as raised:
            await client.get(PODS, "ns", "p")
        await client.close()
    assert str(raised.value) == f"cannot reach the API server at {url}: connection refused"


async def test_stuck_calls_hold_up_neither_watches_nor_the_side_channel(server, client, spawn):
    server.script = [hang] * CONNECTIONS
    for _ in range(CONNECTIONS + 5):
        spawn(client.get(PODS, "ns", "p"))
    while server.script:
        await asyncio.sleep(0.01)
    server.script = [streaming(b"event\n")]
    assert await watched(client) == [b"event"]
    assert await client.side_channel().get(PODS, "ns", "p") == b"{}"
    assert len(server.requests) == CONNECTIONS + 2


async def test_a_watch_joins_long_lines_and_drops_a_partial_one(server, client):
    long = b"x" * 6_000_000
    server.script = [streaming(b"one\ntw", b"o\n" + long, b"\ncut of")]
    assert await watched(client) == [b"one", b"two", long]
    assert server.requests[0].query == {
        "watch": "true",
        "allowWatchBookmarks": "true",
        "resourceVersion": "7",
        "timeoutSeconds": "300",
    }


async def test_a_list_and_an_event_that_are_nested_too_deep_can_be_decoded(server, client):
    deep = b'{"a":' + b"[" * 1200 + b"]" * 1200 + b',"b":1}\n'
    server.script = [streaming(deep), streaming(deep)]
    for body in (await client.list(PODS, ""), *await watched(client)):
        assert json.loads(body)["b"] == 1


async def test_a_silent_watch_ends(server, client):
    server.script = [streaming(b"one\n", then=hang)]
    assert await watched(client, silence=0.5) == [b"one"]


async def test_a_watch_outlives_the_call_deadline(server, client):
    server.script = [streaming(*[b"tick\n"] * 70)]
    assert len(await watched(client.side_channel(deadline=0.5))) == 70


async def test_a_refused_or_severed_watch_raises(server, client):
    async def sever(request):
        request.transport.abort()

    server.script = [refusal(403), streaming(b"one\n", then=sever)]
    with pytest.raises(ApiError, match="403"):
        await watched(client)
    with pytest.raises(Unreachable):
        await watched(client)
