"""A node vanishes with no drain. It stays gone, so this file's name sorts last."""

import pytest

from tests.e2e.kubectl import only_on, uids
from tests.e2e.power import do_to
from tests.e2e.records import Ledger
from tests.e2e.waiting import wait_until_none


@pytest.mark.timeout(2700)
def test_a_node_removed_without_warning_loses_nothing(example, settings, workers):
    if settings.remove_node is None:
        pytest.skip("set E2E_REMOVE_NODE to a command that destroys a node")
    # With one node to spare, both clusters can recover, and some node holds a pod of each.
    hosts = min(len(workers), 4)
    in_memory, on_disk = example("gated"), example("local-volumes")
    for cluster in (in_memory, on_disk):
        cluster.spec["size"] = hosts - 1
        cluster.spec["podSpec"].update(multiPodPerHost=False, affinity=only_on(workers, hosts))
        cluster.roll_out()
    memory_ledger, disk_ledger = Ledger(in_memory).load(), Ledger(on_disk).load()
    victim = max(in_memory.hosts() & on_disk.hosts())
    claims = uids(on_disk.claims())

    with memory_ledger.losing_nothing(), disk_ledger.losing_nothing():
        do_to(victim, settings.remove_node)
        wait_until_none(
            lambda: f"pods on {victim}" if victim in in_memory.hosts() | on_disk.hosts() else None,
            600,
        )
        in_memory.wait_for_recovery()
        on_disk.wait_for_recovery()
    assert memory_ledger.copies() >= 2
    assert disk_ledger.copies() >= 2
    assert len(claims - uids(on_disk.claims())) <= 1, "a survivor lost its claim"
