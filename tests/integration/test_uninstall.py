"""Undoing a documented install deletes no database. These tests have a sandbox of their own."""

import shlex
import subprocess
import time

import pytest

from controller.admission import deletion_guard
from controller.api.schema.crd import KEEP, build_crds
from controller.model.dialect import ACKO, ASDB, DIALECTS
from deploy.generate import DEPLOY, KEEP_FILE, NAME
from tests.integration.release import Release
from tests.sandbox.clusters import Clusters
from tests.sandbox.manifests import cluster_manifest
from tests.sandbox.operator import Operator
from tests.sandbox.sandbox import OPERATOR_COMMAND, Sandbox
from tests.sandbox.waiting import wait_until

pytestmark = pytest.mark.slow

CRD = "CustomResourceDefinition"


@pytest.fixture(scope="module")
def own_sandbox():
    with Sandbox(nodes=3) as sandbox:
        yield sandbox


@pytest.fixture
def sandbox(own_sandbox):
    """It has the CRDs, and nothing guards them."""
    own_sandbox.install_crds()
    own_sandbox.kubectl("delete", "--ignore-not-found", "-f", KEEP_FILE)
    wait_until(lambda: not is_guarded(own_sandbox))
    return own_sandbox


def is_guarded(sandbox):
    command = ("delete", "crd/aerospikeclusters.acko.io", "--dry-run=server")
    return "It is kept" in sandbox.kubectl(*command, check=False).stderr


def databases(sandbox, namespace):
    return [
        Clusters(sandbox, namespace).create(
            cluster_manifest(name, persistent=True) | {"apiVersion": dialect.api_version}
        )
        for name, dialect in {"first": ACKO, "second": ASDB}.items()
    ]


def assert_kept(sandbox, clusters):
    definitions = sandbox.api.list(CRD)
    assert len(definitions) == len(build_crds(list(DIALECTS)))
    namespaces = [sandbox.api.get("Namespace", cluster.namespace) for cluster in clusters]
    for kept in (*definitions, *namespaces, *(cluster.get() for cluster in clusters)):
        assert "deletionTimestamp" not in kept["metadata"]


def run_until_guarded(sandbox, **options):
    """It watches a namespace with no cluster, and is gone before anything is undone."""
    operator = Operator(sandbox, "--namespace=kube-public", **options).start()
    try:
        wait_until(lambda: is_guarded(sandbox), describe=operator.log)
    finally:
        operator.kill()


def test_deleting_the_kustomization_even_twice(sandbox):
    sandbox.kubectl("apply", "-k", DEPLOY)
    run_until_guarded(sandbox, kubeconfig=sandbox.service_account_kubeconfig(NAME, NAME))
    clusters = databases(sandbox, NAME) + databases(sandbox, sandbox.create_namespace())
    for _ in range(2):
        result = sandbox.kubectl("delete", "-k", DEPLOY, "--timeout=20s", check=False)
        assert_kept(sandbox, clusters)
        assert f"`kubectl label namespaces {NAME} {KEEP}-`" in result.stderr
    assert sandbox.api.find("Deployment", NAME, NAME) is None
    policies = sandbox.api.list("ValidatingAdmissionPolicy")
    guards = {body["metadata"]["name"] for _, body in deletion_guard.build_deletion_guard()}
    assert {policy["metadata"]["name"] for policy in policies} == guards

    sandbox.kubectl("label", "namespaces", NAME, f"{KEEP}-")
    sandbox.kubectl("delete", "namespace", NAME, "--dry-run=server")


def test_deleting_what_the_crds_command_prints(sandbox):
    run_until_guarded(sandbox)
    clusters = databases(sandbox, sandbox.create_namespace())
    printed = subprocess.check_output([*OPERATOR_COMMAND, "crds"], text=True)
    sandbox.kubectl("delete", "-f", "-", input=printed, check=False)
    sandbox.kubectl("delete", "--raw", sandbox.api.path(CRD), check=False)
    assert_kept(sandbox, clusters)


@pytest.mark.parametrize("install", ["apply -f deploy/chart/files/crds", "apply -k deploy"])
def test_undoing_the_documented_lines_twice_though_no_operator_ever_ran(
    sandbox, monkeypatch, install
):
    monkeypatch.chdir(DEPLOY.parent)
    blocks = (DEPLOY.parent / "docs/install.md").read_text().split("```")[1::2]
    [block] = [each for each in blocks if f"kubectl {install}" in each]
    lines = [line for line in block.splitlines() if line.startswith("kubectl apply")]
    for line in lines:
        sandbox.kubectl(*shlex.split(line, comments=True)[1:])
    wait_until(lambda: is_guarded(sandbox), timeout=10)
    clusters = databases(sandbox, sandbox.create_namespace())
    for line in 2 * [line for line in lines if "never undo" not in line]:
        sandbox.kubectl("delete", *shlex.split(line)[2:], "--timeout=20s", check=False)
        assert_kept(sandbox, clusters)
        time.sleep(2)  # a deleted policy goes on working for a moment


def test_dropping_an_api_group_and_uninstalling_the_chart(sandbox):
    values = {"crds": {"install": True}, "webhook": {"enabled": False}}
    with Release(sandbox, values, "--take-ownership", "--force-conflicts") as release:
        clusters = databases(sandbox, release.namespace)
        release.deploy("upgrade", "--set=apiGroups={acko.io}")
        assert_kept(sandbox, clusters)
        release.uninstall()
        assert_kept(sandbox, clusters)


def test_an_operator_that_cannot_start_guards_them_all_the_same(sandbox):
    sandbox.kubectl("apply", "-k", DEPLOY)
    rule = {"apiGroups": ["admissionregistration.k8s.io"], "resources": ["*"], "verbs": ["*"]}
    sandbox.api.patch("ClusterRole", NAME, {"rules": [rule]})
    account = sandbox.service_account_kubeconfig(NAME, NAME)
    command = [*OPERATOR_COMMAND, "run", f"--kubeconfig={account}"]
    command.append("--metrics-bind-address=127.0.0.1:0")
    assert "forbidden" in subprocess.run(command, capture_output=True, text=True, timeout=30).stderr
    wait_until(lambda: is_guarded(sandbox), timeout=10)


def test_a_restart_writes_the_policy_only_if_it_was_changed(sandbox):
    sandbox.kubectl("apply", "-k", DEPLOY)
    kubeconfig = sandbox.service_account_kubeconfig(NAME, NAME)
    run_until_guarded(sandbox, kubeconfig=kubeconfig)

    def written_by_a_restart():
        began = time.time()
        Operator(sandbox, "--namespace=kube-public", kubeconfig=kubeconfig).start().kill()
        writes = (write for write in sandbox.writes() if write.time >= began)
        return [write.resource for write in writes if write.name == deletion_guard.NAME]

    assert written_by_a_restart() == []

    narrowed = '{"spec": {"matchConstraints": {"objectSelector": {"matchLabels": {"a": "b"}}}}}'
    sandbox.kubectl("patch", "validatingadmissionpolicy", deletion_guard.NAME, "-p", narrowed)
    wait_until(lambda: not is_guarded(sandbox))
    assert written_by_a_restart() == ["validatingadmissionpolicies"]
    wait_until(lambda: is_guarded(sandbox))
