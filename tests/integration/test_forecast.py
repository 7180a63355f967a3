"""The running operator does what `plan` foretold."""

import copy

import pytest

from controller.forecast.edit import forecast_edit
from tests.integration.loaded import NEW_IMAGE, claim_uids, loaded, quick_manifest, racks, roll_out
from tests.unit.api.builders import lowered


def targets(forecast, *actions):
    return [name for each in forecast.changes if each.action in actions for name in each.targets]


@pytest.mark.slow
def test_an_edit_of_racks_image_and_volumes(clusters):
    old = quick_manifest(size=3, persistent=True, rackConfig=racks(1, 2))
    new = copy.deepcopy(old)
    new["spec"] |= {"image": NEW_IMAGE, "rackConfig": racks(1, {"id": 2, "revision": "b"})}
    new["spec"]["storage"]["volumes"][0]["cascadeDelete"] = True
    forecast = forecast_edit(lowered(old), lowered(new))
    assert targets(forecast, "restart")
    assert targets(forecast, "remove")

    cluster = loaded(clusters, old)
    before = claim_uids(cluster).keys()
    roll_out(cluster, **new["spec"])

    created = [each.pod for each in cluster.history() if each.what == "created"]
    assert created == targets(forecast, "add", "restart")
    assert cluster.deletions() == targets(forecast, "remove", "restart")
    expected = {*before, *targets(forecast, "create-claim")} - {*targets(forecast, "delete-claim")}
    cluster.wait_until(lambda: claim_uids(cluster).keys() == expected)
