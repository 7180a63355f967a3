"""An optional object blocks nothing, and no lasting refusal stays out of status."""

import asyncio

import pytest

from informers.resource import PODS
from tests.soak.events import Edit, Event
from tests.soak.history import play, report
from tests.soak.intent import Intent
from tests.soak.script import Script


class Refuse(Event, frozen=True):
    """For a while. The state at its end goes in `seen`."""

    kind: str
    status: int
    seen: dict

    async def happen(self, site):
        link = site.operator.link
        link.forbidden, link.refusal_status = ("apply", self.kind), self.status
        await asyncio.sleep(30)
        self.seen.update(during=site.status, pods=len(site.api.all(PODS)), tries=link.refusals)
        link.forbidden = None
        await asyncio.sleep(15)
        self.seen.update(after=site.status)


def refuse(kind, status, *steps):
    seen = {}
    steps = [(0, Refuse(kind, status, seen)), *steps]
    script = Script(Intent(monitored=True), steps, created_first=False)
    trace = play(script)
    assert trace.violation is None, report(script, trace)
    return seen


def condition(status, kind):
    return next((each for each in status["conditions"] if each["type"] == kind), None)


@pytest.mark.parametrize("status", [403, 404, 409, 422, 500])
def test_a_refused_service_monitor_blocks_nothing_and_shows_in_status(status):
    seen = refuse("ServiceMonitor", status, (10, Edit({"size": 4})))
    assert (seen["during"]["phase"], seen["pods"]) == ("Completed", 4)
    assert "ServiceMonitor db-monitor" in seen["during"]["phaseReason"]
    assert condition(seen["during"], "OptionalObjectsApplied")["status"] == "False"
    assert 1 < seen["tries"] < 10
    assert condition(seen["after"], "OptionalObjectsApplied") is None
    assert "ServiceMonitor" not in seen["after"]["phaseReason"]


@pytest.mark.parametrize("status", [404, 409])
def test_what_looks_like_a_lost_race_shows_in_status_once_it_lasts(status):
    seen = refuse("ConfigMap", status)
    assert str(status) in seen["during"]["lastReconcileError"]
    assert condition(seen["during"], "ReconcileHealthy")["status"] == "False"
    assert seen["after"]["phase"] == "Completed"
    assert "lastReconcileError" not in seen["after"]
