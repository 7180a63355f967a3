"""The server replaces two words in a `tls-name`, so its clients must expect what it makes."""

import pytest
from msgspec.structs import replace

from controller.reconcile.observe.credentials import NodeCredentials
from controller.reconcile.observe.picture import _endpoint
from controller.resources.exporter import exporter_container
from tests.unit.api.builders import lowered
from tests.unit.manifest import Manifest
from tests.unit.plan.driving import running

NAMES = {
    "a plain name": ("servers", False, "servers", None),
    "the cluster's": ("<cluster-name>", False, "db", None),
    "the pod's": ("<hostname>", False, "db-0-0", "metadata.name"),
    "the node's": ("<hostname>", True, "the node of db-0-0", "spec.nodeName"),
}


@pytest.mark.parametrize(("written", "on_host", "name", "field"), NAMES.values(), ids=NAMES.keys())
def test_the_operator_and_the_exporter_expect_the_servers_name(written, on_host, name, field):
    network = {
        "tls": [{"name": written, "cert-file": "env:CERT", "key-file": "env:KEY"}],
        "service": {"tls-port": 4333, "tls-name": written, "tls-authenticate-client": "false"},
    }
    spec = {
        "aerospikeConfig": {"network": network},
        "operatorClientCert": {"secretCertSource": {"secretName": "tls", "caCertsFilename": "ca"}},
        "podSpec": {"hostNetwork": on_host},
    }
    cluster = lowered(Manifest(enterprise=True, size=1, monitored=True, spec=spec).manifest())
    pod = running(cluster).kubernetes.pods["db-0-0"]
    pod = replace(pod, spec=replace(pod.spec, host_network=on_host))
    assert _endpoint(pod, cluster.racks[0].config, NodeCredentials()).tls_name == name

    env = exporter_container(cluster, cluster.racks[0], cluster.monitoring)["env"]
    source = {"valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": field}}}
    assert {"name": "AS_NODE_TLS_NAME", **(source if field else {"value": name})} in env
