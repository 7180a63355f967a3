"""Disks of the real local static provisioner. A node stays gone, so this file's name sorts last."""

from string import Template

import pytest

from tests.e2e.cluster import MANIFESTS, Cluster
from tests.e2e.drains import drain, mark_for_drains
from tests.e2e.kubectl import uids
from tests.e2e.power import do_to
from tests.e2e.records import Ledger
from tests.e2e.waiting import wait_until_none

pytestmark = pytest.mark.timeout(2700)


@pytest.fixture
def provisioner(settings, kubectl, workers, storage_class):
    if not all((settings.provisioner_image, settings.stop_node, settings.remove_node)):
        pytest.skip("set E2E_PROVISIONER_IMAGE, and the commands that stop, start and remove nodes")
    run = kubectl.namespace
    objects = Template((MANIFESTS / "static-provisioner.yaml").read_text()).substitute(
        RUN=run,
        NODES=len(workers),
        IMAGE=settings.provisioner_image,
        CLASS=storage_class["metadata"]["name"],
    )
    kubectl.run("create", "--filename=-", stdin=objects)
    yield
    kinds = "persistentvolumes,storageclasses,clusterrolebindings"
    kubectl.run("delete", kinds, f"--selector=e2e-run={run}", "--wait=false")


def on_disks(example, kind, size):
    cluster = example("local-volumes")
    cluster = Cluster(cluster.kubectl, cluster.manifest | {"metadata": {"name": kind}})
    storage, name = cluster.spec["storage"], f"{cluster.kubectl.namespace}-{kind}"
    [volume], [namespace] = storage["volumes"], cluster.spec["aerospikeConfig"]["namespaces"]
    storage["localStorageClasses"] = [name]
    volume["source"]["persistentVolume"]["storageClass"] = name
    volume["initMethod"] = "deleteFiles"
    if kind == "raw":
        volume["source"]["persistentVolume"]["volumeMode"] = "Block"
        volume |= {"initMethod": "dd", "aerospike": {"path": "/dev/records"}}
        namespace["storage-engine"] = {"type": "device", "devices": ["/dev/records"]}
        cluster.spec["validationPolicy"] = {"skipWorkDirValidate": True}
    cluster.spec["size"] = size
    cluster.spec["podSpec"]["multiPodPerHost"] = False
    mark_for_drains(cluster)
    cluster.kubectl.apply(cluster.manifest)
    return cluster


def pod_on(pods, node):
    return next((name for name, pod in pods.items() if pod["spec"].get("nodeName") == node), None)


@pytest.mark.usefixtures("provisioner")
def test_both_modes_outlast_a_drain_a_reboot_without_the_disk_and_a_lost_node(
    example, settings, kubectl, workers
):
    size = min(len(workers) - 1, 3)
    clusters = files, raw = on_disks(example, "files", size), on_disks(example, "raw", size)
    for cluster in clusters:
        cluster.roll_out()
    ledgers = [Ledger(cluster).load().delete_some(500) for cluster in clusters]

    def recover_from(node=None):
        wait_until_none(lambda: node if node in files.hosts() | raw.hosts() else None, 600)
        for cluster, ledger in zip(clusters, ledgers, strict=True):
            cluster.wait_for_recovery()
            # A server drops the partitions that it has handed over a moment after it settles.
            wait_until_none(lambda of=ledger: None if of.copies() == 2 else str(of.copies()), 60)
            assert ledger.revived() == 0

    with ledgers[0].losing_nothing(), ledgers[1].losing_nothing():
        # The second drain sends a pod to a disk that the provisioner has cleaned after the first.
        for _ in range(2):
            node, claims = min(files.hosts() & raw.hosts()), uids(raw.claims())
            kubectl.run("cordon", node)
            try:
                recover_from(node)
            finally:
                drain(kubectl, node)
            assert len(claims - uids(raw.claims())) == 1

        node = min(files.hosts() & raw.hosts())
        disks, stuck = pod_on(kubectl.by_name("pods", "app=disks"), node), pod_on(raw.pods(), node)
        kubectl.run("exec", disks, "--", "sh", "-c", "touch /disks/detached; rm /disks/raw/one")
        processes = files.processes()
        do_to(node, settings.stop_node)
        do_to(node, settings.start_node)
        wait_until_none(lambda: "no restart" if files.processes() == processes else None, 300)
        raw.wait_until_said(f"delete the claim data-{stuck}", 300)
        kubectl.run("cordon", node)
        try:
            kubectl.run("delete", f"persistentvolumeclaim/data-{stuck}", f"pod/{stuck}")
            recover_from(node)
        finally:
            kubectl.run("uncordon", node)
        kubectl.run("exec", disks, "--", "rm", "/disks/detached")
        kubectl.run("delete", "pod", disks)

        node = max(files.hosts() & raw.hosts())
        do_to(node, settings.remove_node)
        recover_from(node)
