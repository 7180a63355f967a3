"""A deleted ConfigMap is made again as it was, whatever has become of the manifest."""

import pytest

from informers.resource import CONFIG_MAPS
from tests.soak.api import name_of
from tests.soak.events import DeleteConfigMaps, DeletePod, Edit, Event, Refuse
from tests.soak.history import report, site_after
from tests.soak.intent import Intent
from tests.soak.script import Script

EDITS = {
    "paused": {"paused": True, "sprigs": 512},
    "held": {"size": 1, "sub_path": "db"},
    "retired": {"racks": ((1, "v2"),)},
}


def played(*steps):
    script = Script(Intent(storage="file"), list(steps), last_pause=6, deletes_after=0)
    site = site_after(script)
    assert site.trace.violation is None, report(script, site.trace)
    return site


def around_deletion(site, name):
    """Return the ConfigMap's data as it was first deleted, and as it was next made."""
    events = [(k, o["data"]) for _, k, o in site.api.events[CONFIG_MAPS] if name == name_of(o)]
    at = [kind for kind, _ in events].index("DELETED")
    return events[at][1], next((data for _, data in events[at + 1 :]), None)


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS.keys())
def test_it_returns_as_it_was_though_the_manifest_cannot_build_it(edit):
    site = played((0.1, Edit(edit)), (1.5, DeleteConfigMaps(retired_too=True)), (0.5, DeletePod(0)))
    before, after = around_deletion(site, "db-1-config")
    assert after == before


def test_it_returns_with_the_older_config_of_a_rollout():
    site = played((0.1, Edit({"sprigs": 512})), (1.5, DeleteConfigMaps()))
    before, after = around_deletion(site, "db-1-config")
    assert sum(name.endswith(".json") for name in before) == 2
    assert after == before


def test_one_that_the_operator_has_deleted_stays_away():
    site = played((0.1, Edit(EDITS["retired"])))
    assert around_deletion(site, "db-1-config")[1] is None


class MakeByHand(Event, frozen=True):
    """The user replaces the ConfigMap by a copy that lacks our labels, and so takes its name."""

    async def happen(self, site):
        old = site.api.find(CONFIG_MAPS, "db-1-config")
        site.api.delete(CONFIG_MAPS, "db-1-config")
        metadata = {"name": "db-1-config", "namespace": old["metadata"]["namespace"], "labels": {}}
        site.api.create(CONFIG_MAPS, {**old, "metadata": metadata})


def test_a_rack_retires_though_its_config_map_cannot_be_made_again():
    site = played((0.1, Edit(EDITS["retired"])), (1.5, MakeByHand()))
    assert sorted(site.kubelets.pods) == ["db-1-v2-0", "db-1-v2-1", "db-1-v2-2"]


def test_it_returns_to_a_paused_cluster_once_a_refusal_has_ended():
    steps = (1.5, Refuse("apply", "ConfigMap", 30)), (0.1, DeleteConfigMaps())
    site = played((0.1, Edit(EDITS["paused"])), *steps)
    before, after = around_deletion(site, "db-1-config")
    assert after == before
