"""Clusters that the last release made, one at rest and one in mid roll, pass to this operator."""

import pytest

from tests.e2e.drains import mark_for_drains, restart_one_and_drain_another
from tests.e2e.kubectl import uids
from tests.e2e.records import Ledger
from tests.e2e.waiting import wait_until_none

pytestmark = pytest.mark.timeout(2700)


@pytest.fixture
def run_image(settings, operator):
    """Switches the operator's image. This release's is back afterwards."""
    if not (settings.operator_image and settings.released_operator_image):
        pytest.skip("needs E2E_OPERATOR_IMAGE and E2E_RELEASED_OPERATOR_IMAGE")

    def run(image):
        operator.kubectl.run("set", "image", "deployment", "--all", f"operator={image}")
        operator.kubectl.run("rollout", "status", "deployment", "--timeout=180s", seconds=200)
        operator.wait_until_ready()

    yield run
    run(settings.operator_image)


def why_scripts_are_old(cluster):
    for pod in cluster.pods():
        if "cluster-size" not in cluster.kubectl.run("exec", pod, "--", "ls", "/etc/acko/config"):
            return f"{pod} has yet to see the new ConfigMap"
    return None


def test_an_upgrade_restarts_nothing_more_and_makes_drains_safe(
    settings, example, workers, operator, run_image, stopped_operator
):
    at_rest, rolling = example("plain"), example("persistent")
    at_rest.spec |= {"size": 3, "podSpec": {"multiPodPerHost": False}}
    rolling.spec["size"] = 2
    mark_for_drains(at_rest)
    run_image(settings.released_operator_image)
    for cluster in (at_rest, rolling):
        cluster.roll_out()
    resting_ledger, rolling_ledger = Ledger(at_rest).load(), Ledger(rolling).load()
    processes, before = at_rest.processes(), uids(rolling.pods())

    with rolling_ledger.losing_nothing():
        rolling.spec["operations"] = [{"kind": "PodRestart", "id": "roll"}]
        rolling.kubectl.apply(rolling.manifest)
        wait_until_none(lambda: None if uids(rolling.pods()) - before else "no pod is new", 120)
        with stopped_operator():
            [first] = uids(rolling.pods()) - before
            assert "format" not in rolling.status()["progress"]
            image = f"operator={settings.operator_image}"
            operator.kubectl.run("set", "image", "deployment", "--all", image)
        rolling.wait_for_recovery()
    assert first in uids(rolling.pods()) and before.isdisjoint(uids(rolling.pods()))
    assert rolling.status()["progress"]["format"] == 2

    wait_until_none(lambda: why_scripts_are_old(at_rest), 180)
    at_rest.wait_for_recovery()
    assert at_rest.processes() == processes
    with stopped_operator(), resting_ledger.losing_nothing():
        restart_one_and_drain_another(at_rest)
        at_rest.wait_for_recovery()
    assert resting_ledger.copies() >= 2
