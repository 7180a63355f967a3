"""Scenarios run the real operator on the soak's simulated site, in virtual time."""

import contextlib
import random

import pytest

from tests.soak.clock import VirtualLoop
from tests.soak.history import open_site
from tests.soak.script import Script
from tests.unit.manifest import Manifest
from tests.unit.scenarios.virtual_cluster import RECORDS, VirtualCluster


def pytest_asyncio_loop_factories():
    return {"virtual": VirtualLoop}


@pytest.fixture
async def create():
    """Creates a cluster from the fields of `Manifest`. The soak's oracle judges every act."""
    async with contextlib.AsyncExitStack() as stack:
        # The operator jitters its retries with the shared generator.
        stack.callback(random.setstate, random.getstate())
        random.seed(0)

        async def create(**fields):
            site = await stack.enter_async_context(open_site(Script(Manifest(**fields), [])))
            cluster = VirtualCluster(site)
            stack.callback(cluster.assert_no_violation)
            # Pytest shows it if the test fails.
            stack.callback(lambda: print("\n".join(site.trace.lines)))
            return cluster

        yield create


@pytest.fixture
def loaded(create):
    """Creates a cluster, waits for it, and gives it records to lose."""

    async def loaded(**fields):
        cluster = await create(**fields)
        await cluster.wait_completed()
        assert cluster.data.write("test", RECORDS) == RECORDS
        return cluster

    return loaded
