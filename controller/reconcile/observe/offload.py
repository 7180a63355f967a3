"""Keeps a large cluster's parsing, planning and rendering off the event loop.

The loop also renews the Lease, answers the webhook and serves every other cluster. The work is
pure, so a thread can do it, and the interpreter then cuts it into slices.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from controller.reconcile.observe.manifest import Manifest

P = ParamSpec("P")
R = TypeVar("R")

# Below this weight a stage takes some tens of milliseconds at most, and mostly less than the
# handover to a thread would add.
HEAVY = 2**18
# Three racks of eight pods can be heavy. They must not queue behind stages that take seconds.
GIANT = 2**20
_PODS_PER_RACK = 8  # so many pods cost about as much as one more rack

# A cluster has one pass at a time, so it cannot take both. More would leave the loop fewer turns.
_FOR_GIANTS = ThreadPoolExecutor(max_workers=2, thread_name_prefix="giant-cluster")
_FOR_THE_REST = ThreadPoolExecutor(max_workers=1, thread_name_prefix="large-cluster")


def weight_of(manifest: Manifest, template: Manifest | None, *, sets: int, pods: int) -> int:
    """Estimate a pass's work without parsing: each rack may repeat all of the manifest."""
    specs = [each.intent for each in (manifest, template) if each]
    racks = max(sets, 1, *(spec.count(b'"id":') for spec in specs))
    return (racks + pods // _PODS_PER_RACK) * sum(map(len, (*specs, manifest.status_json)))


async def compute(weight: int, context: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Call `work`, in a thread if the cluster is heavy. It must read nothing that others change."""
    if weight < HEAVY:
        return context(*args, **kwargs)
    threads = _FOR_THE_REST if weight < GIANT else _FOR_GIANTS
    return await asyncio.wrap_future(threads.submit(context, *args, **kwargs))
