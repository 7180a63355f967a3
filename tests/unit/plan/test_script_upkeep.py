"""The scripts that keep drains safe reach pods whose manifest stands still."""

import pytest
from msgspec.structs import replace

from controller.plan import steps
from controller.resources import config_map, contract
from tests.unit.api.builders import config, namespace
from tests.unit.plan.driving import cluster, drive, running

STANDING_STILL = {
    "paused": cluster(paused=True, size=5),
    "held": cluster(aerospikeConfig=config(namespace("other"))),
}


@pytest.mark.parametrize("wanted", STANDING_STILL.values(), ids=STANDING_STILL.keys())
def test_an_earlier_releases_scripts_are_replaced_once(wanted):
    world = running(cluster())
    [(name, found)] = world.kubernetes.config_maps.items()
    world.kubernetes.config_maps[name] = replace(found, has_scripts=False, size="")
    [update] = drive(world, wanted, passes=5).did(steps.UpdateScripts)
    assert update.data == config_map.SCRIPTS | {contract.SIZE_FILE: "3"}


def test_a_cluster_that_follows_its_manifest_needs_no_such_chore():
    assert drive(running(cluster()), cluster(size=5)).did(steps.UpdateScripts) == []
