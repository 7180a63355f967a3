import asyncio
import socket

import pytest

from controller.database.client.facts import NodeFacts, Silence
from controller.database.client.info import Endpoint, InfoError, ask
from controller.database.client.sweep import stable_key, sweep
from tests.unit.database.builders import VERSION, recorded

STABLE = recorded("stable-3")


async def healthy(commands):
    return [STABLE.get(command, "ERROR:25:enterprise only") for command in commands]


async def frozen(commands):
    await asyncio.Event().wait()


def sending(data):
    async def answer(commands):
        return data

    return answer


def keyed(node, *keys):
    remaining = list(keys)

    async def answer(commands):
        assert commands == ["node", "cluster-stable:size=2;ignore-migrations=false"]
        return [node, remaining.pop(0)]

    return answer


FAULTS = {
    "another protocol": (sending(b"HTTP/1.1 400 Bad Request\r\n"), "not in Aerospike's protocol"),
    "an absurd length": (sending(b"\x02\x01" + b"\xff" * 6), "over the limit"),
    "a cut-off body": (sending(b"\x02\x01\0\0\0\0\x01\0node\t"), "closed the connection"),
    "no answer to a command": (sending(b"\x02\x01" + bytes(6)), "did not answer 'node'"),
    "a frozen node": (frozen, "did not answer within 0.5 s"),
}


@pytest.mark.parametrize(("answer", "cause"), FAULTS.values(), ids=FAULTS)
async def test_a_faulty_node_is_silent(serve, answer, cause):
    facts = await sweep({"a": await serve(answer)}, timeout=0.5)
    assert cause in facts["a"].cause


async def test_a_closed_port_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InfoError, match=r"127\.0\.0\.1:\d+ cannot be reached: .*refused"):
            await ask(Endpoint(*unused.getsockname()), ["node"])


async def test_a_command_cannot_hold_another(serve):
    with pytest.raises(InfoError, match="one line each"):
        await ask(await serve(healthy), ["node\nquiesce:"])


async def test_ipv6(serve):
    try:
        endpoint = await serve(healthy, "::1")
    except (OSError, IndexError):
        pytest.skip("this machine has no IPv6 loopback")
    assert await ask(endpoint, ["node"]) == {"node": "A0"}
    assert str(endpoint).startswith("[::1]:")


@pytest.mark.parametrize(("expected", "trips"), [(["test"], 1), (["test", "new"], 1), ([], 2)])
async def test_expected_namespaces_cost_no_second_trip(serve, expected, trips):
    requests = []

    async def answer(commands):
        requests.append(commands)
        return await healthy(commands)

    facts = await sweep({"a": await serve(answer)}, namespaces=expected, versions={"a": VERSION})
    assert [namespace.name for namespace in facts["a"].namespaces] == ["test"]
    assert len(requests) == trips


async def test_eight_nodes_are_in_flight(serve):
    in_flight, peaks, full = set(), [], asyncio.Event()

    async def answer(commands):
        in_flight.add(asyncio.current_task())
        peaks.append(len(in_flight))
        if len(in_flight) == 8:
            asyncio.get_running_loop().call_later(0.05, full.set)
        await full.wait()
        in_flight.remove(asyncio.current_task())
        return await healthy(commands)

    endpoints = dict.fromkeys(map(str, range(20)), await serve(answer))
    latencies = []
    facts = await sweep(endpoints, namespaces=["test"], observe_latency=latencies.append)
    assert max(peaks) == 8
    assert len(latencies) == 20
    assert all(isinstance(each, NodeFacts) for each in facts.values())


async def test_a_frozen_node_does_not_hold_back_the_others(serve):
    heard = asyncio.Queue()
    endpoints = {"frozen": await serve(frozen), "well": await serve(healthy)}
    task = asyncio.create_task(
        sweep(endpoints, timeout=60, on_reply=lambda name, facts: heard.put_nowait(name))
    )
    assert await heard.get() == "well"
    assert not task.done()
    task.cancel()
    await asyncio.wait([task])


CHECKS = {
    "one key twice": (("B", "F1", "F1"), ("A", "F1", "F1"), "F1"),
    "a split": (("B", "F1"), ("A", "F2"), Silence("the nodes disagree on who is in the cluster")),
    "a change in between": (
        ("B", "F1", "F2"),
        ("A", "F1", "F2"),
        Silence("the cluster changed between two checks"),
    ),
    "an error with a key glued on": (
        ("B", "F1", "F1"),
        ("A", "F1", "ERROR:7:unstable clusterF1"),
        Silence("b has not settled: 'ERROR:7:unstable clusterF1'"),
    ),
    "one node at two addresses": (
        ("A", "F1"),
        ("A", "F1"),
        Silence("two pods answer with the same node id"),
    ),
}


@pytest.mark.parametrize(("first", "second", "expected"), CHECKS.values(), ids=CHECKS)
async def test_safe_check(serve, first, second, expected):
    endpoints = {"a": await serve(keyed(*first)), "b": await serve(keyed(*second))}
    assert await stable_key(endpoints, size=2) == expected


async def test_the_safe_check_needs_every_node(serve):
    survivor = await serve(keyed("A", "F1", "F1"))
    assert "2 must answer" in (await stable_key({"a": survivor}, size=2)).cause
    dead = await serve(sending(b""))
    assert (await stable_key({"a": survivor, "b": dead}, size=2)).cause.startswith("b: ")
