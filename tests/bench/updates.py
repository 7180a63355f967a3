"""The cost of a pod update that changes nothing an operator reads."""

import itertools
import time

from controller.model.clock import timestamp
from tests.bench.figure import Figure
from tests.bench.fleet import PODS_EACH, Fleet
from tests.bench.idle import Idle
from tests.bench.kopf_baseline import synced_kopf, wait_for_events
from tests.bench.usage import cpu_seconds

PER_SECOND = 50


def cpu_per_update(fleet: Fleet, idle: Idle, seconds: float) -> Figure:
    """Both get the same updates at the same time. What the operator uses anyway is taken off."""
    count = round(seconds * PER_SECOND)
    with synced_kopf(fleet) as kopf:
        pids = fleet.subject.pid, kopf.pid
        began, before = time.monotonic(), [cpu_seconds(pid) for pid in pids]
        _touch_pods(fleet, count)
        wait_for_events(kopf, len(fleet) * PODS_EACH + count)
        gross, theirs = ((cpu_seconds(p) - b) / count for p, b in zip(pids, before, strict=True))
        ours = gross - idle.cpu_share * (time.monotonic() - began) / count
    return Figure(
        name=f"CPU per pod update that changes nothing, of {count:,} among {len(fleet)} clusters",
        measured=f"{ours * 1e6:.0f} µs ({ours / theirs:.3f}x); "
        f"{gross * 1e6:.0f} µs with its idle work",
        baseline=f"kopf with an empty handler: {theirs * 1e6:.0f} µs",
        target="at most 0.25x",
        met=ours <= theirs / 4,
    )


def _touch_pods(fleet: Fleet, count: int) -> None:
    pods = [(m.namespace, m.pod(n)) for n in range(PODS_EACH) for m in fleet.members]
    began = time.time()
    for number, (namespace, pod) in zip(range(count), itertools.cycle(pods), strict=False):
        time.sleep(max(0, began + number / PER_SECOND - time.time()))
        probed = {"type": "Ready", "lastProbeTime": timestamp(began - number)}
        patch = {"status": {"conditions": [probed]}}
        fleet.sandbox.api.patch("Pod", pod, patch, namespace, "status", "strategic")
