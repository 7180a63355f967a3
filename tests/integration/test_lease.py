"""Leader election against a real API server."""

import asyncio
import contextlib
import time

import pytest

from informers.client import ApiError, Client
from informers.lease import LeadershipLost, Lease
from informers.resource import CONFIG_MAPS

SHORT = {"duration": 6, "renew_deadline": 4, "retry": 0.5}


@pytest.fixture
async def candidate(namespace):
    async with contextlib.AsyncExitStack() as stack:

        async def make(identity, kubeconfig, **timing):
            client = await Client.connect(str(kubeconfig))
            stack.push_async_callback(client.close)
            lease = Lease(client, namespace, "lock", identity, **timing)
            client.before_write = lease.check
            return lease, client

        yield make


async def test_one_of_two_rivals_wins_and_a_clean_stop_hands_over(sandbox, namespace, candidate):
    leases = {name: (await candidate(name, sandbox.kubeconfig))[0] for name in "ab"}
    async with asyncio.timeout(60), asyncio.TaskGroup() as tasks:
        races = {tasks.create_task(lease.acquire()): name for name, lease in leases.items()}
        [won], [lost] = await asyncio.wait(races, return_when=asyncio.FIRST_COMPLETED)
        winner, loser = leases[races[won]], leases[races[lost]]
        tasks.create_task(winner.hold())
        await asyncio.sleep(3)
        assert (winner.is_leader, loser.is_leader) == (True, False)
        spec = sandbox.api.get("Lease", "lock", namespace)["spec"]
        assert spec["renewTime"] > spec["acquireTime"]
        await winner.release()
        await asyncio.wait_for(lost, 8)  # long before the 15 s that it would take to expire
    assert (winner.is_leader, loser.is_leader) == (False, True)
    spec = sandbox.api.get("Lease", "lock", namespace)["spec"]
    assert (spec["holderIdentity"], spec["leaseTransitions"]) == (races[lost], 1)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["black_hole", "refuse"])
async def test_a_cut_off_leader_stops_before_the_next_starts(
    sandbox, proxy, namespace, candidate, fault
):
    first, first_client = await candidate("a", proxy.kubeconfig, **SHORT)
    second, _ = await candidate("b", sandbox.kubeconfig, **SHORT)
    await first.acquire()

    async def stops():
        with pytest.raises(LeadershipLost):
            await first.hold()
        return time.monotonic()

    async with asyncio.timeout(60), asyncio.TaskGroup() as tasks:
        stopped, waiting = tasks.create_task(stops()), tasks.create_task(second.acquire())
        await asyncio.sleep(1)
        getattr(proxy, fault)()
        await waiting
        assert not first.is_leader
        started = time.monotonic()
    assert stopped.result() < started

    proxy.restore()
    with pytest.raises(LeadershipLost):
        await first_client.create(CONFIG_MAPS, namespace, {"metadata": {"name": "late"}})
    assert sandbox.api.find("ConfigMap", "late", namespace) is None


async def test_a_missing_permission_is_raised(sandbox, namespace, candidate):
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "nobody"}}
    sandbox.api.apply(account, namespace)
    lease, _ = await candidate("a", sandbox.service_account_kubeconfig(namespace, "nobody"))
    with pytest.raises(ApiError, match='cannot get resource "leases"'):
        await lease.acquire()
