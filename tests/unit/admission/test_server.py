import asyncio
import json

import aiohttp
import pytest

from controller.admission import server
from controller.admission.reviewer import Reviewer
from controller.model.findings import Finding
from controller.reconcile.observe.caches import Caches
from informers.errors import Unreachable
from tests.unit.api.builders import manifest


def review(**fields):
    request = {
        "uid": "u-1",
        "operation": "UPDATE",
        "resource": {"group": "acko.io", "version": "v1alpha1", "resource": "aerospikeclusters"},
        "namespace": "default",
        "name": "db",
        "object": manifest(),
        **fields,
    }
    whole = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    return json.dumps(whole).encode()


async def post(body, decide=None, content_type="application/json"):
    # An update of a cluster with no template calls no API server.
    decide = decide or Reviewer(None, Caches(None, [], [], "")).findings
    async with server.serve("127.0.0.1", 0, None, decide) as port, aiohttp.ClientSession() as http:
        url, headers = f"http://127.0.0.1:{port}{server.PATH}", {"Content-Type": content_type}
        async with http.post(url, data=body, headers=headers) as response:
            return response.status, await response.text()


async def answer(body, decide=None):
    status, text = await post(body, decide)
    assert status == 200, text
    response = json.loads(text)["response"]
    assert response["uid"] == "u-1"
    return response


async def reply_to_headers(length):
    async with server.serve("127.0.0.1", 0, None, None) as port:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        head = f"POST {server.PATH} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
        writer.write(f"{head}Content-Length: {length}\r\n\r\n{{".encode())
        status_line = await reader.readline()
        writer.close()
        return int(status_line.split()[1])


MALFORMED = {
    "empty": (b"", "truncated"),
    "not JSON": (b"spec: {}", "malformed"),
    "not UTF-8": (review(name="x").replace(b'"x"', b'"\xff"'), "UTF-8"),
    "no object": (b"[]", "Expected `object`"),
    "no request": (b'{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}', "request"),
    "an old version": (review().replace(b"k8s.io/v1", b"k8s.io/v1beta1"), "v1beta1"),
    "no uid": (review(uid=""), "uid"),
    "an update of nothing": (review(object=None), "needs an object"),
}


@pytest.mark.parametrize(("body", "cause"), MALFORMED.values(), ids=MALFORMED.keys())
async def test_a_malformed_request_is_refused_with_its_cause(body, cause):
    status, text = await post(body)
    assert status == 400
    assert cause in text


def deepened(body):
    return body.replace(b'"DEEP"', b"[" * 1200 + b"]" * 1200)


async def test_a_deep_object_is_refused_by_name_and_may_be_mended():
    deep = manifest(odd="DEEP")
    status = (await answer(deepened(review(object=deep))))["status"]
    assert status["code"] == 422
    assert (
        status["message"] == "spec.odd: is nested more than 100 levels deep; flatten or remove it"
    )
    assert (await answer(deepened(review(oldObject=deep))))["allowed"]


async def test_another_content_type_is_refused():
    assert (await post(review(), content_type="text/plain"))[0] == 415


async def test_an_oversized_request_is_refused_before_its_body_is_sent():
    assert await reply_to_headers(server.MAX_BYTES + 1) == 413


async def test_an_oversized_request_of_undeclared_length_is_refused():
    async def chunks():
        for _ in range(8):
            yield b" " * 2**20

    assert await post(chunks()) == (413, "the request is larger than 7 MiB\n")


async def test_a_body_that_stalls_is_given_up(monkeypatch):
    monkeypatch.setattr(server, "READ_DEADLINE", 0.05)
    assert await reply_to_headers(100) == 408


@pytest.mark.parametrize("document", [{}, {"spec": 5}, manifest(templateRef=[]), {"metadata": []}])
async def test_a_shapeless_object_is_invalid(document):
    assert (await answer(review(object=document)))["status"]["code"] == 422


async def test_a_cluster_that_is_being_deleted_is_never_refused():
    document = manifest(sise=3)
    assert not (await answer(review(object=document)))["allowed"]
    assert (await answer(review(operation="DELETE", object=None)))["allowed"]
    document["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    assert (await answer(review(object=document)))["allowed"]


async def test_a_foreign_resource_is_admitted_with_a_warning():
    response = await answer(review(resource={"group": "", "resource": "pods"}))
    assert response["allowed"]
    assert response["warnings"][0].startswith("pods: is not checked")


async def test_a_warning_is_one_line():
    async def decide(_):
        return [Finding("spec.a", "two\nlines", warning=True)]

    assert (await answer(review(), decide))["warnings"] == ["spec.a: two lines"]


@pytest.mark.parametrize(
    ("error", "told"), [(Unreachable("no answer"), "no answer; try again"), (KeyError(), "a bug")]
)
async def test_a_write_that_cannot_be_judged_is_refused(error, told):
    async def decide(_):
        raise error

    response = await answer(review(), decide)
    assert not response["allowed"]
    assert told in response["status"]["message"]


BROKEN = manifest(sise=3)
PAUSED = manifest(sise=3, paused=True)
SWITCHES = {
    "pause": (BROKEN, PAUSED, True),
    "resume": (PAUSED, BROKEN, True),
    "a pause that brings the fault": (manifest(), PAUSED, False),
    "a pause with another edit": (BROKEN, manifest(sise=3, paused=True, size=4), False),
    "a pause with an annotation of ours": (
        BROKEN,
        manifest(sise=3, paused=True, annotations={"acko.io/allow-data-loss": "true"}),
        False,
    ),
    "a pause that is no boolean": (BROKEN, manifest(sise=3, paused="yes"), False),
    "a creation": (None, PAUSED, False),
}


@pytest.mark.parametrize(("old", "new", "allowed"), SWITCHES.values(), ids=SWITCHES.keys())
async def test_a_stored_fault_does_not_block_a_pause(old, new, allowed):
    response = await answer(review(object=new, oldObject=old))
    assert response["allowed"] == allowed
    assert "spec.sise" in (response["warnings"][0] if allowed else response["status"]["message"])
