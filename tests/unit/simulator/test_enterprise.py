"""Racks, quiesce, fill delay, warm restart and strong consistency, as documented."""

import pytest

from tests.sandbox.asd.examples import ON_FILE
from tests.sandbox.asd.host import Fatal
from tests.sandbox.asd.recordings import fields_of
from tests.sandbox.asd.storage import Disk, SharedMemory
from tests.unit.simulator.lab import UNSTABLE, Lab


def test_more_than_eight_nodes_cluster():
    assert Lab(enterprise=True).grow(10).sizes() == [10] * 10


@pytest.mark.parametrize("racks", [True, False])
def test_a_whole_rack_may_go_only_if_the_server_knows_of_racks(racks):
    lab = Lab(enterprise=True)
    for n in range(4):
        lab.start(n, namespace=f"rack-id {n // 2 + 1}" if racks else "")
    lab.settle()
    lab.data.write("test", 640)
    if racks:
        assert lab.nodes[0].info("racks:") == "ns=test:rack_1=A1,A0:rack_2=A3,A2"
    lab.stop(2), lab.stop(3)
    assert bool(lab.data.lost_partitions()) != racks


def test_quiesce_drains_a_node_once_the_cluster_re_forms():
    lab = Lab(enterprise=True, replication_factor=1).grow(3, records=640)

    def state():
        return [lab.namespace_stat(2, key) for key in ("pending_quiesce", "effective_is_quiesced")]

    lab.nodes[2].info("quiesce:")
    lab.sleep(30)
    assert state() == ["true", "false"]
    lab.recluster()
    lab.settle()
    assert state() == ["true", "true"]
    assert lab.namespace_stat(2, "master_objects") == "0"
    lab.stop(2)
    assert not lab.data.lost_partitions()


def test_quiesce_can_be_undone():
    lab = Lab(enterprise=True).grow(3, records=640)
    masters = lab.namespace_stat(2, "master_objects")
    for command in ("quiesce:", "quiesce-undo:"):
        lab.nodes[2].info(command)
        lab.recluster()
        lab.settle()
    assert lab.namespace_stat(2, "master_objects") == masters != "0"


def test_the_fill_delay_holds_new_copies_back_until_it_is_lowered():
    lab = Lab(enterprise=True, storage=ON_FILE).grow(3, records=640)
    lab.ask_all("set-config:context=service;migrate-fill-delay=300")
    lab.restart(2)
    lab.settle()  # A node that returns with its data needs no fill.
    lab.stop(2)
    lab.sleep(200)
    assert UNSTABLE in lab.ask_all("cluster-stable:")
    assert min(lab.data.live_copies("test")) == 1
    lab.ask_all("set-config:context=service;migrate-fill-delay=0")
    assert lab.settle() < 20


@pytest.mark.parametrize(
    ("enterprise", "kill", "warm"),
    [(True, False, True), (True, True, False), (False, False, False)],
)
def test_shared_memory_keeps_enterprise_records_but_no_index_after_a_crash(enterprise, kill, warm):
    lab, pod = Lab(enterprise=enterprise), {"shared_memory": SharedMemory()}
    lab.start(0, host=pod)
    lab.settle()
    lab.data.write("test", 640)
    lab.stop(0, kill=kill)
    assert lab.data.lost_records() == (0 if enterprise else 640)
    assert lab.start(0, host=pod).warm_started == warm
    lab.settle()
    assert lab.data.records("test") == (640 if enterprise else 0)


def test_a_warm_restart_revives_nothing_and_needs_its_disks():
    lab, pod = Lab(enterprise=True, storage=ON_FILE), {"shared_memory": SharedMemory()}
    lab.start(0, host=pod)
    lab.settle()
    lab.data.write("test", 640), lab.data.delete("test", 140)
    lab.restart(0, host=pod)
    lab.settle()
    assert lab.data.records("test") == 500
    lab.disks[0].wipe()
    with pytest.raises(Fatal, match="fresh during warm restart"):
        lab.restart(0, host=pod)


def roster_of(lab):
    return fields_of(next(iter(lab.nodes.values())).info("roster:namespace=test"), ":")


def set_roster(lab, nodes):
    assert lab.nodes[0].info(f"roster-set:namespace=test;nodes={nodes}") == "ok"
    lab.recluster()
    lab.sleep(30)


def strong(size, *, rostered=True):
    lab = Lab(enterprise=True, storage=ON_FILE, namespace="strong-consistency true\nrack-id 1")
    for n in range(size):
        lab.start(n)
    lab.sleep(10)
    if rostered:
        set_roster(lab, roster_of(lab)["observed_nodes"])
        assert lab.data.write("test", 640) == 640
    return lab


def out_of_service(lab):
    return [
        int(lab.namespace_stat(0, f"{kind}_partitions")) > 0 for kind in ("unavailable", "dead")
    ]


def test_nothing_is_served_until_a_roster_is_set_and_applied():
    lab, nodes = strong(2, rostered=False), "A1@1,A0@1"
    assert roster_of(lab) == {"roster": "null", "pending_roster": "null", "observed_nodes": nodes}
    lab.nodes[1].info(f"roster-set:namespace=test;nodes={nodes}")
    assert roster_of(lab) == {"roster": "null", "pending_roster": nodes, "observed_nodes": nodes}
    assert lab.data.write("test", 10) == 0
    assert not lab.safe()
    lab.recluster()
    lab.settle()
    assert roster_of(lab)["roster"] == nodes
    assert lab.data.write("test", 10) == 10


def test_a_node_off_the_roster_holds_nothing():
    lab = strong(2)
    lab.start(2)
    lab.until(lab.safe)
    assert lab.namespace_stat(2, "objects") == "0"
    set_roster(lab, roster_of(lab)["observed_nodes"])
    assert int(lab.namespace_stat(2, "objects")) > 0


def test_as_many_absent_roster_nodes_as_copies_make_partitions_unavailable():
    lab = strong(5)
    lab.stop(4)
    lab.until(lab.safe)
    lab.stop(3)
    lab.sleep(30)
    assert out_of_service(lab) == [True, False]
    assert lab.data.unavailable_partitions()
    assert not lab.safe()
    set_roster(lab, "A0@1,A1@1,A2@1")
    assert lab.safe()
    assert lab.data.records("test") == 640


@pytest.mark.parametrize("wiped", [True, False], ids=["disks wiped", "crashed"])
def test_losing_every_copy_at_once_leaves_dead_partitions_until_revived(wiped):
    lab = strong(3)
    for n in (1, 2):
        lab.stop(n, kill=not wiped)
        if wiped:
            lab.disks[n].wipe()
    lab.start(1), lab.start(2)
    lab.sleep(30)
    assert out_of_service(lab) == [False, True]
    lab.ask_all("revive:namespace=test")
    lab.recluster()
    lab.settle()
    assert bool(lab.data.lost_partitions()) == wiped


@pytest.mark.parametrize(("kept", "roster"), [(True, "A0"), (False, "null")])
def test_the_roster_lasts_as_long_as_the_metadata_directory(kept, roster):
    lab = Lab(enterprise=True, storage=ON_FILE, namespace="strong-consistency true")
    pod = {"metadata": Disk() if kept else None}
    lab.start(0, host=pod)
    lab.sleep(10)
    set_roster(lab, "a0")
    lab.restart(0, host=pod)
    lab.sleep(10)
    assert roster_of(lab)["roster"] == roster


def test_the_replication_factor_of_a_strong_namespace_is_static():
    node = strong(2).nodes[0]
    reply = node.info("set-config:context=namespace;namespace=test;replication-factor=1")
    assert reply.startswith("ERROR:4:")
