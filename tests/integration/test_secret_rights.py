"""What the chart's defaults let the operator's service account do with Secrets."""

import subprocess

import pytest
import yaml

from tests.integration.conftest import OWN_OPERATOR
from tests.integration.enterprise import encoded, put_secret, secured_manifest
from tests.integration.release import NAME, Release
from tests.sandbox.clusters import Clusters
from tests.sandbox.tools import program
from tests.sandbox.waiting import wait_until

pytestmark = pytest.mark.slow

OURS = {"name": "db-generated-passwords", "labels": {"acko.io/logins-of": "db"}}
PASSWORDS = {
    "apiVersion": "v1",
    "kind": "Secret",
    "metadata": OURS,
    "data": encoded({"admin": "a"}),
}
OF_ACCOUNT = {"annotations": {"kubernetes.io/service-account.name": "default"}}
NOT_OURS = {
    "a token": {"type": "kubernetes.io/service-account-token", "metadata": OURS | OF_ACCOUNT},
    "another type": {"type": "helm.sh/release.v1"},
    "another name": {"metadata": OURS | {"name": "admin-login"}},
    "no label": {"metadata": {"name": OURS["name"]}},
    "another key": {"data": encoded({"password": "a"})},
}


@pytest.fixture(scope="module")
def release(sandbox, crds):
    selector = {"matchExpressions": [{"key": OWN_OPERATOR, "operator": "Exists"}]}
    with Release(sandbox, {"watch": {"selector": selector}}) as release:
        yield release


def as_operator(release, *arguments, body=None):
    account = f"--as=system:serviceaccount:{release.namespace}:{NAME}"
    return subprocess.run(
        [program("kubectl"), account, *arguments],
        input=yaml.safe_dump(body),
        env=release.sandbox.environment,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("verb", ["patch", "update", "delete", "deletecollection", "list", "watch"])
def test_it_can_neither_change_nor_list_secrets(release, verb):
    answer = as_operator(release, "auth", "can-i", verb, "secrets", "--namespace=kube-system")
    assert answer.stdout.strip() == "no"


def test_it_can_create_only_its_own(release, namespace):
    def refusal(changes):
        command = "create", "--namespace", namespace, "--dry-run=server", "--filename=-"
        return as_operator(release, *command, body=PASSWORDS | changes).stderr

    wait_until(lambda: refusal(NOT_OURS["no label"]), timeout=15)  # a policy takes a moment
    certificate = {"metadata": {"name": release.secret}}  # in a namespace that is not its own
    for name, changes in {**NOT_OURS, "its certificate's name": certificate}.items():
        assert "may create no Secret but" in refusal(changes), name
    assert refusal({}) == ""
    # Policies see the object as mutating webhooks have left it.
    added = {
        "labels": OURS["labels"] | {"team": "data"},
        "annotations": {"policies.example.com/patched": "true"},
        "finalizers": ["example.com/backup"],
    }
    assert refusal({"metadata": OURS | added}) == ""


def test_that_is_enough_to_rotate_a_password(sandbox, release, namespace):
    replica = release.start_replica("--resync-period=1s")
    release.route_to(replica, namespace)
    put_secret(sandbox, namespace, "admin-login", {"password": "first"})
    cluster = Clusters(sandbox, namespace, {OWN_OPERATOR: "true"}).create(secured_manifest())
    cluster.wait_completed()
    put_secret(sandbox, namespace, "admin-login", {"password": "second"})
    cluster.wait_until(lambda: cluster.data.users["admin"].has_password("second"))
