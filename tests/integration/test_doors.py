"""No cluster is left open, or on a password that anyone knows, by the running operator."""

import base64
import subprocess
from dataclasses import replace

import pytest
import yaml

from controller.model.dialect import ACKO
from tests.integration.conftest import OWN_OPERATOR
from tests.integration.enterprise import (
    ADMIN,
    enterprise_manifest,
    messages,
    new_pods,
    put_secret,
    secured_manifest,
)
from tests.sandbox.asd.accounts import User, credential_of
from tests.sandbox.tools import program

pytestmark = pytest.mark.slow

GENERATED = "db-generated-passwords"
SECURITY = {"security": {}}


def on(version, manifest):
    manifest["spec"]["image"] = f"aerospike/aerospike-server-enterprise:{version}"
    return manifest


def monitored(manifest):
    manifest["spec"]["monitoring"] = {"enabled": True}
    return manifest | {"apiVersion": ACKO.api_version}


def generated(sandbox, cluster, key):
    secret = sandbox.api.get("Secret", GENERATED, cluster.namespace)
    return base64.b64decode(secret["data"][key]).decode()


def has_password(cluster, user, password):
    return cluster.data.users[user].has_password(password)


def give_password(cluster, name, password):
    """As an earlier release would have left it."""
    user = cluster.data.users.get(name, User(b"", frozenset()))
    cluster.data.servers[0].publish("user", name, replace(user, credential=credential_of(password)))


def exporter_login(sandbox, cluster, pod):
    """The user and the password that the exporter's container finds."""
    [spec] = [each["spec"] for each in cluster.pods() if each["metadata"]["name"] == pod]
    container = spec["containers"][1]
    variables = {variable["name"]: variable["value"] for variable in container["env"]}
    directory, _, file = variables["AS_AUTH_PASSWORD"].removeprefix("file:").rpartition("/")
    [name] = [m["name"] for m in container["volumeMounts"] if m["mountPath"] == directory]
    [source] = [volume["secret"] for volume in spec["volumes"] if volume["name"] == name]
    secret = sandbox.api.get("Secret", source["secretName"], cluster.namespace)
    return variables["AS_AUTH_USER"], base64.b64decode(secret["data"][file]).decode()


@pytest.mark.parametrize(("version", "replaced"), [("7.1.0.0", False), ("7.0.0.26", True)])
def test_the_public_password_does_not_wait_for_users(sandbox, clusters, version, replaced):
    """The admin's Secret is missing, so there is no sync. Only 7.0 ever takes that password."""
    cluster = clusters.create(on(version, secured_manifest()))
    cluster.wait_reason("AccessFailed")
    cluster.wait_until(
        lambda: cluster.data.users and not has_password(cluster, "admin", "admin"), 9
    )
    assert has_password(cluster, "admin", generated(sandbox, cluster, "admin"))
    sent = [command for server in cluster.data.servers for command in server.commands]
    assert ("set-password:admin" in sent) == replaced

    put_secret(sandbox, cluster.namespace, "admin-login", {"password": "listed"})
    cluster.wait_completed()
    assert has_password(cluster, "admin", "listed")


def test_with_no_users_the_password_is_generated_and_outlives_the_cluster(sandbox, clusters):
    manifest = enterprise_manifest(config=SECURITY)
    cluster = clusters.create(manifest)
    cluster.wait_completed()
    assert not has_password(cluster, "admin", "admin")
    password = generated(sandbox, cluster, "admin")
    assert has_password(cluster, "admin", password)
    assert any(GENERATED in text for text in messages(cluster, "ValidationWarning"))

    cluster.delete()
    cluster.wait_until(lambda: not cluster.pods())
    cluster = clusters.create(manifest)  # on the kept volumes, whose users are the old ones
    cluster.wait_completed()
    assert has_password(cluster, "admin", password)

    # The operator must still get into the pods that have yet to be restarted.
    cluster.edit({"spec": {"aerospikeConfig": {"security": None}}})
    cluster.wait_completed(90)
    assert any("ask for no login" in text for text in messages(cluster, "ValidationWarning"))


def test_older_pods_keep_the_public_password_until_they_are_replaced(
    sandbox, start_operator, clusters
):
    operator = start_operator()
    cluster = clusters.create(monitored(enterprise_manifest(config=SECURITY)))
    cluster.wait_completed()
    operator.kill()
    pods = cluster.pod_uids()
    for pod in pods:
        older = {"metadata": {"annotations": {"acko.io/generated-logins": None}}}
        sandbox.api.patch("Pod", pod, older, cluster.namespace)
    give_password(cluster, "admin", "admin")
    give_password(cluster, "by-hand", "mine")
    operator.start()

    cluster.wait_until(lambda: messages(cluster, "PublicPassword"), 20)
    cluster.wait_until(lambda: cluster.status()["progress"]["access"].endswith("-public"))
    cluster.wait_completed()
    assert cluster.condition("ACLSynced")["status"] == "False"
    assert (has_password(cluster, "admin", "admin"), cluster.pod_uids()) == (True, pods)

    cluster.edit(new_pods("1"))
    cluster.wait_completed(90)
    assert has_password(cluster, "admin", generated(sandbox, cluster, "admin"))
    assert has_password(cluster, "by-hand", "mine")
    assert cluster.condition("ACLSynced")["status"] == "True"


def test_the_exporter_logs_in_as_a_user_with_no_role(sandbox, namespace, clusters):
    put_secret(sandbox, namespace, "admin-login", {"password": "the operator's"})
    cluster = clusters.create(monitored(secured_manifest()))
    cluster.wait_completed()
    user, password = exporter_login(sandbox, cluster, "db-0-0")
    assert cluster.data.users[user].roles == set()
    assert has_password(cluster, user, password)


def test_a_secret_of_our_name_that_is_not_ours_reaches_no_pod(sandbox, namespace, clusters):
    put_secret(sandbox, namespace, GENERATED, dict.fromkeys(("admin", "exporter", "seal"), "known"))
    before = sandbox.api.get("Secret", GENERATED, namespace)
    cluster = clusters.create(enterprise_manifest(config=SECURITY))
    assert GENERATED in cluster.wait_reason("NameConflict", 20)["status"]["phaseReason"]
    cluster.holds(lambda: not cluster.stateful_sets())
    assert sandbox.api.get("Secret", GENERATED, namespace) == before


def test_the_word_that_an_old_server_took_for_a_password_is_replaced(
    sandbox, namespace, start_operator, clusters
):
    operator = start_operator()
    put_secret(sandbox, namespace, "admin-login", {"password": "the operator's"})
    cluster = clusters.create(on("8.0.0.2", secured_manifest()))
    cluster.wait_completed()
    operator.kill()
    pods = cluster.pod_uids()
    give_password(cluster, "device", "nopassword")
    users = {"users": [ADMIN, {"name": "device", "authMode": "PKIOnly"}]}
    cluster.edit({"spec": {"aerospikeAccessControl": users}})
    applied = {"status": {"aerospikeAccessControl": users}}
    sandbox.api.patch(cluster.kind, "db", applied, namespace, subresource="status")
    operator.start()

    cluster.wait_until(lambda: messages(cluster, "KnownPasswordReplaced"), 20)
    assert not has_password(cluster, "device", "nopassword")
    assert "PKIOnly needs server 8.1" in cluster.wait_reason("InvalidSpec")["status"]["phaseReason"]
    assert cluster.pod_uids() == pods

    cluster.edit({"spec": {"image": on("8.1.1.0", secured_manifest())["spec"]["image"]}})
    cluster.wait_completed(90)
    assert cluster.data.users["device"].is_pki_only(cluster.data.servers[0])


@pytest.mark.parametrize("verb", ["create", "apply", "apply --server-side"])
def test_security_with_no_value_makes_no_pod(sandbox, namespace, clusters, verb):
    manifest = enterprise_manifest(config={"security": None})
    kubectl(sandbox, namespace, verb, manifest)
    cluster = clusters.handle("db", manifest["apiVersion"])
    assert "`security: {}`" in cluster.wait_reason("InvalidSpec", 20)["status"]["phaseReason"]
    assert not cluster.stateful_sets()


def test_a_running_cluster_with_that_null_is_reported_and_left_running(
    sandbox, namespace, start_operator, clusters
):
    start_operator()
    manifest = enterprise_manifest()
    manifest["metadata"]["labels"] = {OWN_OPERATOR: "true"}
    kubectl(sandbox, namespace, "apply", manifest)
    cluster = clusters.handle("db", manifest["apiVersion"])
    cluster.wait_completed()
    pods = cluster.pod_uids()
    manifest["spec"]["aerospikeConfig"]["security"] = None
    kubectl(sandbox, namespace, "apply", manifest)  # which changes only its own annotation
    assert "`security: {}`" in cluster.wait_reason("InvalidSpec", 20)["status"]["phaseReason"]
    cluster.holds(lambda: cluster.pod_uids() == pods)
    assert cluster.condition("Ready")["status"] == "True"


def kubectl(sandbox, namespace, verb, manifest):
    subprocess.run(
        [program("kubectl"), "--namespace", namespace, *verb.split(), "--filename=-"],
        input=yaml.safe_dump(manifest),
        env=sandbox.environment,
        text=True,
        check=True,
    )


def test_a_cluster_that_never_had_the_generated_secret_goes_on_without_it(
    sandbox, namespace, start_operator, clusters
):
    operator = start_operator()
    cluster = clusters.create(monitored(enterprise_manifest(config=SECURITY)))
    cluster.wait_completed()
    operator.kill()
    older = {"metadata": {"annotations": {"acko.io/generated-logins": None}}}
    for pod in cluster.pod_uids():
        sandbox.api.patch("Pod", pod, older, namespace)
    sandbox.api.patch("StatefulSet", "db-0", {"spec": {"template": older}}, namespace)
    give_password(cluster, "admin", "admin")
    sandbox.api.delete("Secret", GENERATED, namespace)
    sandbox.kubectl("create", "quota", "none", "--hard=secrets=0", "--namespace", namespace)
    operator.start()

    size = len(cluster.pods()) + 1
    cluster.edit({"spec": {"size": size}})
    cluster.wait_until(lambda: len(cluster.data.servers) == size, 25)
    assert "quota" in cluster.wait_reason("AccessFailed")["status"]["phaseReason"]
    [added] = [pod for pod in cluster.pods() if pod["metadata"]["name"] == f"db-0-{size - 1}"]
    assert GENERATED not in str(added["spec"])
    assert {"name": "AS_AUTH_PASSWORD", "value": "admin"} in added["spec"]["containers"][1]["env"]
