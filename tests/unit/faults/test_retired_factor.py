"""A rack is retired just as the replication factor changes, so its files keep the old one."""

from controller.plan.rollout import replication
from tests.soak.events import AroundRefill, CrashLoop, Edit
from tests.soak.history import site_after
from tests.soak.intent import Intent
from tests.soak.script import Script

SCRIPT = Script(
    Intent(
        enterprise=True,
        rack_aware=True,
        fill_delay=600,
        size=4,
        factor=1,
        racks=((1, ""),),
        cache_in_file=True,
        dynamic=True,
        storage="block",
        storage_class="fixed",
        directory="/data",
        cascade=True,
        cleans=True,
        shrink_batch=4,
    ),
    [
        (2.82, Edit({"factor": 2})),
        (0.57, Edit({"volume_gib": 3})),
        (0.27, Edit({"racks": ((1, "v2"),)})),
        (1.17, AroundRefill(CrashLoop(pod=1, seconds=1.84), ordered=True)),
    ],
    migration_seconds=0.3,
    reaction_seconds=0.3,
    lingering_seconds=0.05,
    created_first=False,
    last_pause=6,
    deletes_after=0,
    final_roll=True,
    resizes="quick",
    seed=806225,
)


def test_a_factor_that_no_node_has_yet_waits_for_a_rack_that_is_retired_meanwhile():
    site = site_after(SCRIPT)
    assert (site.trace.violation, site.trace.counts["event ClusterUnjammed"]) == (None, 0)


def test_a_jam_is_freed_though_a_quiesce_cannot_be_undone_until_then(monkeypatch):
    monkeypatch.setattr(replication, "_fixed_factors", lambda _: {})
    site = site_after(SCRIPT)
    assert (site.trace.violation, site.trace.counts["event ClusterUnjammed"]) == (None, 1)
