"""Deleted records stay deleted, and no live record is traded for that."""

import time
from contextlib import contextmanager

import pytest
from aerospike_helpers.operations import operations

from tests.e2e import servers
from tests.e2e.drains import drain, mark_for_drains
from tests.e2e.power import do_to
from tests.e2e.records import DELETED, FLUSH_SECONDS, NAMESPACE, Ledger
from tests.e2e.waiting import wait_until_none

pytestmark = pytest.mark.timeout(2700)

BACK = "DeletedRecordsMayBeBack"


def warning(cluster):
    found = (c for c in cluster.status()["conditions"] if c["type"] == BACK)
    return next((condition["message"] for condition in found), "")


def emptied(cluster):
    """Name the pods that started empty."""
    return {
        name
        for name, pod in cluster.pods().items()
        for init in pod["status"].get("initContainerStatuses", ())
        if init["state"].get("terminated", {}).get("message") == "emptied"
    }


def restart(cluster, name="again"):
    cluster.spec["operations"] = [{"id": name, "kind": "PodRestart"}]
    cluster.roll_out()


@contextmanager
def exact(cluster, ledger):
    with ledger.losing_nothing():
        yield
    assert (ledger.revived(), warning(cluster)) == (0, "")


@pytest.mark.alone
def test_a_restart_an_image_change_a_drain_and_a_regrowth_revive_nothing(example, settings):
    if not settings.second_image:
        pytest.skip("set E2E_SECOND_IMAGE to another Aerospike server image")
    cluster = example("persistent")
    mark_for_drains(cluster)
    cluster.roll_out()
    ledger = Ledger(cluster).load().delete_some()

    with exact(cluster, ledger):
        restart(cluster)
    assert emptied(cluster) == set(cluster.pods())

    with exact(cluster, ledger.delete_some()):
        cluster.spec["image"] = settings.second_image
        cluster.roll_out()

    processes = cluster.processes()
    with exact(cluster, ledger.delete_some()):
        drain(cluster.kubectl, min(cluster.hosts()))
        cluster.wait_for_recovery()
    assert cluster.processes() != processes

    cluster.spec["storage"]["filesystemVolumePolicy"]["cascadeDelete"] = False
    cluster.roll_out()
    with exact(cluster, ledger.delete_some()):
        cluster.scale(2)
        cluster.scale(3)


def test_a_cluster_that_is_orphaned_in_mid_shrink_and_applied_again_revives_nothing(example):
    cluster = example("persistent")
    cluster.roll_out()
    ledger = Ledger(cluster).load().delete_some()

    with exact(cluster, ledger):
        set_migrate_threads(cluster, 0)
        cluster.kubectl.run("scale", f"{cluster.kind}/{cluster.name}", "--replicas=2")
        wait_until_none(lambda: "three pods" if len(cluster.pods()) > 2 else None, 120)
        cluster.kubectl.run("delete", cluster.kind, cluster.name, "--cascade=orphan")
        cluster.kubectl.apply(cluster.manifest)
        wait_until_none(lambda: None if emptied(cluster) else "no pod has started empty", 120)
        resume_migrations(cluster)


def test_pods_that_are_deleted_in_turn_during_a_pause_revive_nothing(example):
    cluster = example("persistent")
    cluster.roll_out()
    ledger = Ledger(cluster).load().delete_some()

    def why_not_back():
        addresses = cluster.addresses()
        return servers.why_unsettled(addresses) if len(addresses) == 3 else "a pod is away"

    with exact(cluster, ledger):
        cluster.spec["paused"] = True
        cluster.kubectl.apply(cluster.manifest)
        cluster.wait_until_said("spec.paused is true")
        for pod in sorted(cluster.pods())[:2]:
            cluster.kubectl.run("delete", "pod", pod)
            wait_until_none(why_not_back, 300)
            time.sleep(2)
        cluster.spec["paused"] = False
        cluster.roll_out()
    assert len(emptied(cluster)) == 2


def test_block_volumes_revive_nothing(example, storage_class):
    if storage_class["provisioner"] == "rancher.io/local-path":
        pytest.skip("the storage class has no Block volumes: set E2E_STORAGE_CLASS")
    cluster = example("block-volumes")
    cluster.roll_out()
    ledger = Ledger(cluster).load().delete_some()
    for name in ("once", "twice"):  # the second start must not find what the first left behind
        with exact(cluster, ledger):
            restart(cluster, name)


def by_operation(client, keys):
    for key in keys:
        client.operate(key, [operations.delete()])


def by_a_shorter_ttl(client, keys):
    for key in keys:
        client.touch(key, 1)


def by_truncating(client, keys):
    client.truncate(NAMESPACE, DELETED, 0)


@pytest.mark.parametrize("how", [by_operation, by_a_shorter_ttl, by_truncating])
def test_every_way_to_delete_counts(example, how):
    cluster = example("persistent")
    cluster.spec["size"] = 2
    cluster.spec["aerospikeConfig"]["namespaces"][0]["nsup-period"] = 120
    cluster.roll_out()
    ledger = Ledger(cluster).load(2000).delete_some(300, how)
    with exact(cluster, ledger):
        restart(cluster)


def test_a_pod_refills_from_a_server_that_min_cluster_size_has_left_outside_any_cluster(example):
    cluster = example("persistent")
    cluster.spec["size"] = 2
    cluster.spec["aerospikeConfig"].setdefault("service", {})["min-cluster-size"] = 2
    cluster.roll_out()
    ledger = Ledger(cluster).load(2000).delete_some(300)
    with exact(cluster, ledger):
        restart(cluster)
    assert emptied(cluster) == set(cluster.pods())


def test_a_disk_is_kept_where_nothing_was_deleted_or_the_user_prefers_speed(example):
    cluster = example("persistent")
    cluster.spec["size"] = 2
    cluster.roll_out()
    ledger = Ledger(cluster).load()
    with exact(cluster, ledger):
        restart(cluster, "nothing deleted")
    assert emptied(cluster) == set()

    cluster.spec["refillOnColdStart"] = False
    with ledger.delete_some().losing_nothing():
        restart(cluster, "for speed")
    assert ledger.revived() > 0
    assert "refillOnColdStart" in warning(cluster)


def set_migrate_threads(cluster, count):
    replies = cluster.ask(f"set-config:context=service;migrate-threads={count}")
    assert set(replies.values()) == {"ok"}


def stall_a_refill(cluster):
    """Delete a pod, and return it and the others once it has joined empty and gets no records."""
    set_migrate_threads(cluster, 0)
    *others, refilling = sorted(cluster.pods())
    cluster.kubectl.run("delete", "pod", refilling)
    wait_until_none(lambda: None if emptied(cluster) else "no pod has started empty", 120)
    address = cluster.addresses()[others[0]]

    def why_apart():
        size = servers.field(servers.ask(address, "statistics"), "cluster_size")
        return None if size == "3" else f"the cluster has {size} nodes"

    wait_until_none(why_apart, 120)
    assert servers.why_unsettled(cluster.addresses())
    time.sleep(2 * FLUSH_SECONDS)
    return refilling, others


def resume_migrations(cluster):
    def why_not():
        try:
            set_migrate_threads(cluster, 1)
        except OSError as error:
            return str(error)
        return None if len(cluster.addresses()) == 3 else "a pod has no address"

    wait_until_none(why_not, 300)
    cluster.wait_for_recovery()


@pytest.mark.parametrize("death", ["crash", "forced deletion"])
def test_killing_a_second_node_in_mid_refill_loses_nothing(example, death):
    cluster = example("persistent")
    cluster.roll_out()
    ledger = Ledger(cluster).load().delete_some()
    refilling, (victim, _) = stall_a_refill(cluster)

    if death == "crash":
        cluster.kubectl.run(
            "exec", victim, "-c", "aerospike-server", "--", "bash", "-c", "kill -USR1 1"
        )
    else:
        cluster.kubectl.run("delete", "pod", victim, "--grace-period=1")
    wait_until_none(lambda: None if victim in warning(cluster) else "status says nothing", 300)
    resume_migrations(cluster)
    ledger.audit()
    assert ledger.copies() >= 2
    assert emptied(cluster) == {refilling}


def test_a_reboot_does_not_empty_a_refilled_pod_again(example, settings, workers):
    if not (settings.stop_node and settings.start_node):
        pytest.skip("set E2E_STOP_NODE and E2E_START_NODE to commands that power a node off and on")
    cluster = example("persistent")
    cluster.spec["size"] = 2
    cluster.roll_out()
    ledger = Ledger(cluster).load().delete_some()
    restart(cluster)
    assert emptied(cluster) == set(cluster.pods())
    hosts, processes = cluster.hosts(), cluster.processes()
    time.sleep(2 * FLUSH_SECONDS)

    for command in (settings.stop_node, settings.start_node):
        for host in hosts:
            do_to(host, command)
    wait_until_none(lambda: None if warning(cluster) else "status says nothing", 600)
    cluster.wait_for_recovery()
    assert cluster.processes().isdisjoint(processes)
    ledger.audit()
