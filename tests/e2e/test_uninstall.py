"""Undoing an install deletes no database, not even one in the operator's own namespace."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest
import yaml

from tests.e2e.chart import DEPLOY, NAMESPACE
from tests.e2e.cluster import Cluster
from tests.e2e.kubectl import KubectlError, remove_deletion_guard, uids
from tests.e2e.records import Ledger
from tests.e2e.waiting import wait_until_none

pytestmark = pytest.mark.timeout(1200)

POD_SECURITY = "pod-security.kubernetes.io/enforce"


@pytest.fixture
def databases(chart, example, kubectl):
    """One in the test's namespace and one in the operator's. The chart is put back afterwards."""
    own = replace(kubectl, namespace=NAMESPACE)
    clusters = [example("plain"), Cluster(own, example("plain").manifest)]
    try:
        for cluster in clusters:
            cluster.roll_out()
        yield clusters
    finally:
        own.run("delete", clusters[1].kind, clusters[1].name, "--ignore-not-found")
        wait_until_none(lambda: ", ".join(clusters[1].pods()) or None, 300)
        chart.uninstall()
        chart.install()


@pytest.fixture
def kustomization(chart, tmp_path):
    """A copy of `deploy`, with the image set as docs/install.md says."""
    directory = shutil.copytree(DEPLOY, tmp_path / "deploy")
    file = directory / "kustomization.yaml"
    settings = yaml.safe_load(file.read_text())
    settings["images"][0] |= {"newName": chart.repository, "newTag": chart.tag}
    file.write_text(yaml.safe_dump(settings))
    return str(directory)


@contextmanager
def untouched(clusters):
    ledgers = [Ledger(cluster).load() for cluster in clusters]
    pods = [uids(cluster.pods()) for cluster in clusters]
    yield
    for cluster, ledger in zip(clusters, ledgers, strict=True):
        kubectl = cluster.kubectl
        needed = {"crd": cluster.kind, "namespace": kubectl.namespace, cluster.kind: cluster.name}
        for kind, name in needed.items():
            assert "deletionTimestamp" not in kubectl.get(kind, name)["metadata"]
        ledger.audit()
    assert [uids(cluster.pods()) for cluster in clusters] == pods


def test_helm_uninstall(chart, databases):
    with untouched(databases):
        chart.uninstall()
        assert not databases[1].kubectl.by_name("deployments")


def test_kubectl_delete_of_the_kustomization(chart, admin, operator, databases, kustomization):
    own = databases[1].kubectl

    def why_unguarded():
        try:
            admin.run("delete", "namespace", NAMESPACE, "--dry-run=server")
        except KubectlError as error:
            return None if "It is kept" in str(error) else str(error)
        return "the namespace can be deleted"

    chart.uninstall()
    remove_deletion_guard(admin)
    try:
        with untouched(databases):
            own.run("apply", "--kustomize", kustomization)
            operator.wait_until_ready()
            wait_until_none(why_unguarded, 30)
            for _ in range(2):
                with pytest.raises(KubectlError):
                    own.run("delete", "--kustomize", kustomization, "--ignore-not-found")
            assert not own.by_name("deployments")
    finally:
        manifests = DEPLOY / "manifests" / "operator.yaml"
        own.run("delete", f"--filename={manifests}", "--ignore-not-found")
        admin.run("label", "namespace", NAMESPACE, "acko.io/keep-", f"{POD_SECURITY}-")
