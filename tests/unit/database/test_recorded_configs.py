"""Every file that the real server was given, written as a manifest."""

import pytest

from controller.database.config.render import render_config
from controller.database.config.tree import directories_of
from tests.sandbox.asd.host import Host
from tests.sandbox.asd.storage import Disk
from tests.sandbox.asd.world import World
from tests.unit.database.builders import FIXTURES, check, errors_of, manifest_of

ENGINE = "namespaces[0].storage-engine"
REFUSED = {
    "access-address-unresolvable": "network.service.access-address",
    "alternate-access-address-unresolvable": "network.service.alternate-access-address",
    "bind-address-not-local": "network.service.address",
    "bool-1": "namespaces[0].disallow-null-setname",
    "bool-yes": "namespaces[0].disallow-null-setname",
    "cluster-name-64": "service.cluster-name",
    "compression": f"{ENGINE}.compression",
    "data-size-256M": f"{ENGINE}.data-size",
    "data-size-511M": f"{ENGINE}.data-size",
    "data-size-with-file": f"{ENGINE}.data-size",
    "default-ttl-without-nsup": "namespaces[0].nsup-period",
    "device-file-no-filesize": f"{ENGINE}.filesize",
    "device-filesize-64M": f"{ENGINE}.filesize",
    "duplicate-namespace": "namespaces[1].name",
    "feature-key-file": "service.feature-key-file",
    "heartbeat-short-timeout": "network.heartbeat.connect-timeout-ms",
    "index-type-shmem": "namespaces[0].index-type",
    "migrate-fill-delay": "service.migrate-fill-delay",
    "namespace-name-32": "namespaces[0].name",
    "network-tls": "network.tls",
    "no-namespace": "namespaces",
    "one-line-block": "network.fabric",
    "prefer-uniform-balance": "namespaces[0].prefer-uniform-balance",
    "proto-fd-max-1000": "service.proto-fd-max",
    "rack-id": "namespaces[0].rack-id",
    "rack-id-zero": "namespaces[0].rack-id",
    "replication-factor-0": "namespaces[0].replication-factor",
    "replication-factor-9": "namespaces[0].replication-factor",
    "security-empty": "security",
    "service-tls-port": "network.service.tls-port",
    "sets-plural": "namespaces[0].sets",
    "strong-consistency": "namespaces[0].strong-consistency",
    "strong-consistency-false": "namespaces[0].strong-consistency",
    "three-namespaces": "namespaces",
    "unknown-key": "namespaces[0].bogus",
    "xdr": "xdr",
}
REJECTED = sorted((FIXTURES / "configs" / "rejected").glob("*.conf"))
ACCEPTED = sorted((FIXTURES / "configs" / "accepted").glob("*.conf"))


def start_in_a_pod(config):
    """The pod has made the config's directories, and raised its open-file limit."""
    directories = directories_of(config)
    host = Host(
        address="127.1.0.1",
        resolve=lambda name: "127.1.0.1",
        directory_exists=lambda path: path in directories or path == "/dev",
        disks=lambda path: Disk() if path.rpartition("/")[0] in directories else None,
    )
    text = render_config(config, seeds=["demo-0"]).replace("MY_NODE_ID", "a0")
    return World().start(text, host)


def test_every_expected_refusal_has_its_file():
    assert REFUSED.keys() <= {file.stem for file in REJECTED}


@pytest.mark.parametrize("file", REJECTED, ids=lambda file: file.stem)
def test_what_kills_the_server_is_refused_or_repaired(file):
    config, findings = check(manifest_of(file.read_text()))
    if file.stem in REFUSED:
        assert list(errors_of(findings)) == [REFUSED[file.stem]]
    else:
        assert not errors_of(findings)
        assert start_in_a_pod(config).running


@pytest.mark.parametrize("file", ACCEPTED, ids=lambda file: file.stem)
def test_what_the_server_accepts_comes_through(file):
    config, findings = check(manifest_of(file.read_text()))
    if file.stem == "cluster-name-quoted":  # the server reads `"my db"` as `"my`
        assert list(errors_of(findings)) == ["service.cluster-name"]
    else:
        assert not errors_of(findings)
        assert start_in_a_pod(config).running
