"""The health check, run as Argo CD runs it: in Lua 5.1, without the string library."""

import pytest
import yaml
from lupa.lua51 import LuaRuntime

from controller.model.dialect import DIALECTS, KIND
from controller.plan.steps import Wait
from controller.reconcile.observe.manifest import Manifest, ManifestMeta
from controller.reconcile.status.build import bare_status
from deploy.generate import DEPLOY

SCRIPTS = yaml.safe_load((DEPLOY / "argocd" / "argocd-cm.yaml").read_text())["data"]


def health(group, status, generation=2):
    lua = LuaRuntime()
    document = {"metadata": {"generation": generation}} | ({"status": status} if status else {})
    lua.globals().obj = lua.table_from(document, recursive=True)
    lua.globals().string = None
    result = lua.execute(SCRIPTS[f"resource.customizations.health.{group}_{KIND}"])
    return result.status, result.message


def status_of(group, phase, *true_conditions, held=False):
    manifest = Manifest(metadata=ManifestMeta(name="db", generation=2), intent=b"", status_json=b"")
    wait = Wait(reason="Some", message="why", phase=phase, held=held)
    status = bare_status({}, manifest, DIALECTS[group], wait, 0)
    status["conditions"] += [
        {"type": t, "status": "True", "message": "why"} for t in true_conditions
    ]
    return status


CASES = {
    "settled": (("Completed",), False, "Healthy"),
    "rolling": (("RollingRestart",), False, "Progressing"),
    "waiting for an autoscaler's node": (("ScalingUp", "WaitingForCapacity"), False, "Progressing"),
    "unschedulable for too long": (("ScalingUp", "Degraded"), False, "Degraded"),
    "held": (("InProgress",), True, "Degraded"),
    "paused": (("Paused", "ReconciliationPaused"), True, "Suspended"),
    "refused": (("Error",), True, "Degraded"),
}


@pytest.mark.parametrize("group", DIALECTS)
@pytest.mark.parametrize(("state", "held", "expected"), CASES.values(), ids=CASES.keys())
def test_health(group, state, held, expected):
    assert health(group, status_of(group, *state, held=held)) == (expected, "why")


def test_a_status_of_an_older_spec_or_none_is_progressing():
    assert health("acko.io", status_of("acko.io", "Completed"), generation=3)[0] == "Progressing"
    assert health("acko.io", None)[0] == "Progressing"
