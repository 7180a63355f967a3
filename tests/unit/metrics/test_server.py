import asyncio
import threading

import aiohttp
import pytest
from prometheus_client import CollectorRegistry
from prometheus_client.parser import text_string_to_metric_families

from metrics import runtime
from metrics.server import serve


def fine():
    return ""


async def get(port, path):
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
        return response.status, await response.text()


async def test_each_probe_follows_its_callback_and_says_why():
    why = {"/readyz": "", "/healthz": ""}
    async with serve("127.0.0.1", 0, lambda: why["/readyz"], lambda: why["/healthz"]) as port:
        for path in why:
            assert await get(port, path) == (200, "ok\n")
            why[path] = f"{path} fails"
            assert await get(port, path) == (503, f"{path} fails\n")


async def test_caches_of_one_resource_are_summed_and_go_when_they_stop():
    async def samples(port):
        families = text_string_to_metric_families((await get(port, "/metrics"))[1])
        return {
            sample.name: sample.value
            for family in families
            for sample in family.samples
            if sample.labels == {"resource": "things"}
        }

    async with serve("127.0.0.1", 0, fine, fine) as port:
        with (
            runtime.CACHES.tracking("things", lambda: runtime.CacheVitals(2, 9.0)),
            runtime.CACHES.tracking("things", lambda: runtime.CacheVitals(3, 1.0)),
        ):
            expected = {"informer_cached_objects": 5, "informer_cache_age_seconds": 9}
            assert await samples(port) == expected
        assert await samples(port) == {}


async def test_a_slow_scrape_holds_up_no_probe():
    rendering, probed = threading.Event(), threading.Event()

    class Slow:
        def collect(self):
            rendering.set()
            assert probed.wait(10)
            return []

    registry = CollectorRegistry()
    registry.register(Slow())
    async with serve("127.0.0.1", 0, fine, fine, registry=registry) as port:
        scrape = asyncio.create_task(get(port, "/metrics"))
        await asyncio.to_thread(rendering.wait)
        await get(port, "/healthz")
        probed.set()
        assert await scrape == (200, "")


async def test_a_taken_port_is_an_os_error():
    async with serve("127.0.0.1", 0, fine, fine) as port:
        with pytest.raises(OSError, match="already in use"):
            async with serve("127.0.0.1", port, fine, fine):
                pass
