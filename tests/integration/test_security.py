"""Logins, TLS and their rotation, with the running operator and simulated Enterprise servers."""

import base64
import json

import pytest

from tests.integration.enterprise import (
    ADMIN,
    assert_nothing_lost,
    enterprise_manifest,
    messages,
    new_pods,
    put_secret,
    secured_manifest,
    start_with_records,
)
from tests.sandbox.asd.accounts import credential_of
from tests.sandbox.asd.certificates import Authority

pytestmark = pytest.mark.slow

APP = {"name": "app", "secretName": "app-login", "roles": ["writer"]}
WRITER = {"name": "writer", "privileges": ["read-write.test"]}
TLS_DIRECTORY = "/etc/aerospike/tls"


class Secrets:
    """Sets Secrets, and remembers what must never be seen anywhere else."""

    def __init__(self, sandbox, namespace):
        self._sandbox, self._namespace = sandbox, namespace
        self._hidden = []

    def password(self, name, password):
        self._hidden += [password, credential_of(password).decode()]
        put_secret(self._sandbox, self._namespace, name, {"password": password})

    def certificate(self, name, issuer, trusted):
        certificate, key = issuer.issue(name)
        self._hidden.append(key.decode().splitlines()[2])
        authorities = b"".join(authority.pem for authority in trusted)
        files = {"ca.crt": authorities, "tls.crt": certificate, "tls.key": key}
        put_secret(self._sandbox, self._namespace, f"{name}-tls", files)

    def assert_unseen(self, operator, cluster):
        __tracebackhide__ = True
        places = {"the log": operator.log(), "the metrics": operator.metrics()}
        for kind in (cluster.kind, "Event", "ConfigMap", "StatefulSet", "Pod"):
            places[kind] = json.dumps(self._sandbox.api.list(kind, self._namespace))
        assert self._hidden
        for secret in self._hidden:
            forms = secret, base64.b64encode(secret.encode()).decode()
            assert not [place for place, text in places.items() if any(f in text for f in forms)]


@pytest.fixture
def secrets(sandbox, namespace):
    return Secrets(sandbox, namespace)


@pytest.fixture
def own_operator(start_operator):
    """Secrets are read at each resync, and this one says all that it can."""
    return start_operator("--resync-period", "1s", "--log-level", "debug")


def mount_secret(manifest, name, path):
    volume = {"name": name, "source": {"secret": {"secretName": name}}, "aerospike": {"path": path}}
    manifest["spec"]["storage"]["volumes"].append(volume)


def has_password(cluster, user, password):
    return cluster.data.users[user].has_password(password)


def test_users_follow_the_manifest_and_passwords_their_secrets(own_operator, clusters, secrets):
    secrets.password("admin-login", "first-of-admin")
    cluster = clusters.create(secured_manifest(users=[ADMIN, APP], roles=[WRITER]))
    assert (
        "app-login does not exist" in cluster.wait_reason("AccessFailed")["status"]["phaseReason"]
    )
    secrets.password("app-login", "first-of-app")
    cluster.wait_completed()
    pods = cluster.pod_uids()
    assert has_password(cluster, "admin", "first-of-admin")
    assert cluster.data.users["app"].roles == {"writer"}
    assert cluster.condition("ACLSynced")["status"] == "True"

    secrets.password("admin-login", "second-of-admin")
    secrets.password("app-login", "second-of-app")
    cluster.wait_until(lambda: has_password(cluster, "app", "second-of-app"))
    cluster.wait_until(lambda: has_password(cluster, "admin", "second-of-admin"))

    # Nothing but the cluster's own objects tells a new process the password that still works.
    own_operator.kill()
    secrets.password("admin-login", "third-of-admin")
    own_operator.start()
    cluster.wait_until(lambda: has_password(cluster, "admin", "third-of-admin"))

    secrets.password("admin-login", "too-long" * 8)
    assert "1 to 63 bytes" in cluster.wait_reason("AccessFailed")["status"]["phaseReason"]
    assert has_password(cluster, "admin", "third-of-admin")

    secrets.password("ops-login", "first-of-ops")
    ops = ADMIN | {"name": "ops", "secretName": "ops-login"}
    cluster.edit({"spec": {"aerospikeAccessControl": {"users": [ops], "roles": None}}})
    cluster.wait_completed()
    assert (list(cluster.data.users), cluster.data.roles) == (["ops"], {})
    assert cluster.pod_uids() == pods
    secrets.assert_unseen(own_operator, cluster)


def test_users_come_back_after_the_servers_have_forgotten_them(
    sandbox, own_operator, clusters, secrets
):
    secrets.password("admin-login", "kept-in-a-secret")
    manifest = secured_manifest(
        1,
        persistent=False,
        namespace={"replication-factor": 1},
        aerospikeNetworkPolicy={"alternateAccess": "pod"},  # which needs no operator to start
    )
    cluster = clusters.create(manifest)
    cluster.wait_completed()

    # While no operator watches, the only copy of the work directory goes with its container.
    for operator_is_up in (True, False):
        [old] = cluster.data.servers
        if not operator_is_up:
            own_operator.kill()
        sandbox.api.delete("Pod", "db-0-0", cluster.namespace)
        cluster.wait_until(lambda old=old: cluster.data.servers[0] != old)
        if not operator_is_up:
            own_operator.start()
        cluster.wait_until(lambda: has_password(cluster, "admin", "kept-in-a-secret"), 20)
        cluster.wait_completed()


def test_the_default_account_may_start_with_the_admins_password(clusters, secrets):
    secrets.password("admin-login", "never-the-public-one")
    security = {"security": {"default-password-file": "/etc/aerospike/login/password"}}
    manifest = secured_manifest(users=[ADMIN | {"name": "ops"}], config=security)
    mount_secret(manifest, "admin-login", "/etc/aerospike/login")
    cluster = clusters.create(manifest)
    cluster.wait_completed()
    assert list(cluster.data.users) == ["ops"]


def test_security_is_switched_on_in_a_running_cluster(clusters, secrets):
    secrets.password("admin-login", "added-later")
    strong = {"strong-consistency": True}
    cluster = start_with_records(clusters, enterprise_manifest(namespace=strong))
    # The new pod is secured at once, and has no user who may put it on the roster.
    cluster.edit({"spec": secured_manifest(3, namespace=strong)["spec"]})
    cluster.wait_completed(90)
    assert all(server.stores["test"].objects for server in cluster.data.servers)
    assert has_password(cluster, "admin", "added-later")
    assert_nothing_lost(cluster)


def test_security_is_switched_off_in_a_running_cluster(clusters, secrets):
    secrets.password("admin-login", "no-longer-needed")
    cluster = start_with_records(clusters, secured_manifest())
    cluster.edit({"spec": {"aerospikeConfig": {"security": None}}})
    cluster.wait_completed(90)
    assert [server.config.find("security") for server in cluster.data.servers] == [None] * 2
    assert_nothing_lost(cluster)


def tls_manifest(admin):
    """No port is in clear text, and the servers take no client but the operator."""
    files = {"ca-file": "ca.crt", "cert-file": "tls.crt", "key-file": "tls.key"}
    network = {
        "tls": [{"name": "db", **{key: f"{TLS_DIRECTORY}/{file}" for key, file in files.items()}}],
        "service": {"tls-port": 4333, "tls-name": "db", "tls-authenticate-client": ["operator"]},
        "heartbeat": {"tls-port": 3012, "tls-name": "db"},
        "fabric": {"tls-port": 3011, "tls-name": "db"},
    }
    source = {
        "secretName": "operator-tls",
        "caCertsFilename": "ca.crt",
        "clientCertFilename": "tls.crt",
        "clientKeyFilename": "tls.key",
    }
    manifest = secured_manifest(
        users=[admin],
        config={"network": network},
        operatorClientCert={"tlsClientName": "operator", "secretCertSource": source},
    )
    mount_secret(manifest, "db-tls", TLS_DIRECTORY)
    return manifest


def test_certificates_and_their_authority_rotate_with_no_edit(
    sandbox, namespace, own_operator, clusters, secrets
):
    old, new = Authority(), Authority()
    secrets.password("admin-login", "over-tls-only")
    secrets.certificate("db", old, [old])
    secrets.certificate("operator", old, [old])
    cluster = start_with_records(clusters, tls_manifest(ADMIN))
    pods, status = cluster.pod_uids(), cluster.status()
    assert status["operatorClientCertSpec"]["tlsClientName"] == "operator"
    assert status["pods"]["db-0-0"]["aerospike"]["tlsName"] == "db"
    assert status["pods"]["db-0-0"]["aerospike"]["tlsAccessEndpoints"][0].endswith(":4333")

    secrets.certificate("operator", new, [new])
    silent = cluster.wait_reason("NodeSilent")["status"]["phaseReason"]
    assert "TLS with" in silent
    secrets.certificate("db", new, [new])
    for pod in pods:  # a kubelet refreshes a pod's mounts at once when the pod changes
        sandbox.api.patch("Pod", pod, {"metadata": {"labels": {"refresh": "now"}}}, namespace)
    cluster.wait_completed()
    assert cluster.pod_uids() == pods

    # From a password to the certificate alone, which must then be enough for every step.
    by_certificate = {"name": "operator", "authMode": "PKIOnly", "roles": ADMIN["roles"]}
    cluster.edit({"spec": tls_manifest(by_certificate)["spec"]})
    cluster.wait_completed()
    assert list(cluster.data.users) == ["operator"]
    assert cluster.data.users["operator"].is_pki_only(cluster.data.servers[0])
    cluster.edit(new_pods("1"))
    cluster.wait_completed(90)
    cluster.wait_until(lambda: len(messages(cluster, "NodeQuiesced")) == 2)
    assert_nothing_lost(cluster)
    secrets.assert_unseen(own_operator, cluster)
