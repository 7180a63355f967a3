"""Who may connect, and the pod of `kubectl aerospike shell`."""

import tomllib

import pytest

from controller.api.parse import parse_cluster
from controller.model.backup import Database
from controller.resources.client_access import NoAccess, access_as
from controller.resources.contract import CLIENT_OF
from controller.resources.policies import network_policy
from controller.resources.shell import shell_pod
from tests.unit.api.builders import lowered, manifest, secured


def sources_of(port, **spec):
    """Return the peers that may reach a port. None stands for everyone."""
    rules = network_policy(lowered(manifest(**spec)), "operators")["spec"]["ingress"]
    reaching = (r for r in rules if "ports" not in r or port in [p["port"] for p in r["ports"]])
    return [peer for rule in reaching for peer in rule.get("from", [None])]


def in_namespace(name, **labels):
    peer = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}
    return peer | ({"podSelector": {"matchLabels": labels}} if labels else {})


def test_only_the_listed_clients_and_our_own_reach_the_service():
    cluster = lowered(manifest())
    listed = [{"labels": {"app": "web"}}, {"namespace": "jobs"}, {"cidr": "10.1.2.3/16"}]
    spec = {"allowedClients": listed, "monitoring": {"enabled": True}}
    [own_pods] = sources_of(3002, **spec)
    assert sources_of(3000, **spec) == [
        own_pods,
        in_namespace(cluster.namespace, app="web"),
        in_namespace("jobs"),
        {"ipBlock": {"cidr": "10.1.0.0/16"}},
        in_namespace(cluster.namespace, **{CLIENT_OF: cluster.name}),
        in_namespace("operators"),
    ]
    assert None in sources_of(9145, **spec)
    assert None not in sources_of(3000, allowedClients=[])


@pytest.mark.parametrize("client", [{}, {"cidr": "web"}, {"cidr": "::/0", "namespace": "a"}])
def test_a_client_that_is_unclear_is_refused(client):
    [error] = parse_cluster(manifest(allowedClients=[client])).errors
    assert error.path.startswith("spec.allowedClients[0]")


def test_the_shell_logs_in_from_the_mounted_secret():
    cluster = lowered(secured())
    database = Database(namespace=cluster.namespace, name=cluster.name)
    pod = shell_pod(cluster, access_as(cluster, database), "tools")
    [text] = pod["metadata"]["annotations"].values()
    settings, admin = tomllib.loads(text)["cluster"], cluster.access_control.admin
    assert (settings["user"], settings["password"]) == (admin.name, "file:/acko/login/password")
    assert {"secretName": admin.secret_name} in [v.get("secret") for v in pod["spec"]["volumes"]]
    with pytest.raises(NoAccess, match=admin.name):
        access_as(cluster, Database(namespace="a", name="b", user="stranger"))
