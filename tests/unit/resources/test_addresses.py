"""From an access type to a placeholder in the settings, and on to the value that fills it."""

import copy
import json

import pytest

from controller.model.cluster import Address, Network
from controller.resources.settings import server_settings
from controller.resources.supplied import supplied_values
from tests.unit.resources.clusters import ON_ENTERPRISE, TLS_ONLY, cluster, config, namespace

LABEL = "aerospike.com/configured-access-address"
KNOWN = {
    "host_ip": "10.0.0.1",
    "node_external_ip": "198.51.100.1",
    "node_labels": {LABEL: "db.test"},
    "node_ports": {"service": 30001, "tls-service": 30002},
    "network_status": json.dumps(
        [
            {"name": "default-network", "ips": ["10.1.0.1"], "default": True},
            {"name": "shop/fast", "ips": ["10.2.0.1", "fd00::1"]},
            {"name": "infra/wide", "ips": ["10.3.0.1"]},
        ]
    ),
    "rack_id": 7,
}


def settings_of(built):
    return server_settings(built, built.racks[0])


def supplied(built, **known):
    return supplied_values(settings_of(built), built, **KNOWN | known)


def advertised(built, **known):
    """The service stanza, as the start script would finish it."""
    values = dict(word.split("=") for word in supplied(built, **known).annotation.split())
    return {
        key: ",".join(values.get(item, item) for item in value)
        if isinstance(value, list)
        else values.get(value, value)
        for key, value in settings_of(built)["network"]["service"].items()
    }


def with_access(kind, *networks, service="", **fields):
    address = Address(type=kind, networks=networks)
    network = Network(access=address, tls_access=address, pod_service_type=service)
    return cluster(network=network, **fields)


@pytest.mark.parametrize(
    ("kind", "networks", "address", "port"),
    [
        ("pod", (), "MY_POD_IP", None),
        ("hostInternal", (), "MY_NODE_IP", "30001"),
        ("hostExternal", (), "198.51.100.1", "30001"),
        ("configuredIP", (), "db.test", "30001"),
        ("configuredIP", ("fast",), "10.2.0.1", None),
        ("customInterface", ("fast", "infra/wide"), "10.2.0.1,10.3.0.1", None),
    ],
)
def test_access_types(kind, networks, address, port):
    service = advertised(with_access(kind, *networks, service="NodePort"))
    assert (service["access-addresses"], service.get("access-port")) == (address, port)
    assert "access-port" not in advertised(with_access(kind, *networks))


def test_a_tls_only_server_advertises_only_tls():
    built = with_access("hostInternal", service="NodePort", settings=config(listener=TLS_ONLY))
    assert advertised(built) == TLS_ONLY | {
        "tls-access-addresses": "MY_NODE_IP",
        "tls-access-port": "30002",
        "tls-alternate-access-addresses": "MY_POD_IP",
    }


def test_the_users_own_address_wins_and_their_config_is_not_modified():
    settings = config(listener={"port": 3000, "access-addresses": ["db.example"]})
    before = copy.deepcopy(settings)
    built = with_access("hostExternal", settings=settings)
    assert advertised(built)["access-addresses"] == "db.example"
    assert supplied(built).annotation == ""
    assert settings == before


def test_a_node_without_an_external_address_advertises_its_internal_one():
    service = advertised(with_access("hostExternal"), node_external_ip="")
    assert service["access-addresses"] == "10.0.0.1"


def test_only_enterprise_gets_ipv6_addresses():
    built = with_access("customInterface", "fast", **ON_ENTERPRISE)
    assert advertised(built)["access-addresses"] == "10.2.0.1,fd00::1"


MISSING = {
    "unscheduled": (with_access("hostExternal"), {"host_ip": "", "node_external_ip": ""}, "node"),
    "no label": (with_access("configuredIP"), {"node_labels": {}}, LABEL),
    "a label that is no address": (
        with_access("configuredIP"),
        {"node_labels": {LABEL: "a b"}},
        LABEL,
    ),
    "no node port": (with_access("hostInternal", service="NodePort"), {"node_ports": {}}, "port"),
    "no Multus": (with_access("customInterface", "fast"), {"network_status": ""}, "fast"),
    "unreadable status": (
        with_access("customInterface", "fast"),
        {"network_status": "[1]"},
        "fast",
    ),
    "one network of two": (with_access("customInterface", "fast", "slow"), {}, "slow"),
}


@pytest.mark.parametrize(("built", "known", "named"), MISSING.values(), ids=MISSING.keys())
def test_what_is_missing_is_named(built, known, named):
    result = supplied(built, **known)
    (sentence,) = result.missing
    assert named in sentence
    assert result.annotation == ""


def test_the_mesh_binds_to_the_pod_address_on_the_host_network_unless_it_has_its_own():
    built = cluster(pod={"host_network": True}, network=Network(fabric=Address(networks=("fast",))))
    network = settings_of(built)["network"]
    assert network["heartbeat"]["addresses"] == ["MY_POD_IP"]
    assert supplied(built).annotation == f"{network['fabric']['addresses'][0]}=10.2.0.1"
    assert "addresses" not in settings_of(cluster())["network"]["heartbeat"]


@pytest.mark.parametrize(
    ("override", "rack_id", "annotation"),
    [(False, 1, ""), (True, "SUPPLIED_RACK_ID", "SUPPLIED_RACK_ID=7")],
)
def test_only_rack_aware_namespaces_get_a_rack_id(override, rack_id, annotation):
    built = cluster(
        settings=config(namespaces=[namespace("aware"), namespace("plain")]),
        rack_aware_namespaces=("aware",),
        rack_override=override,
    )
    assert [each.get("rack-id") for each in settings_of(built)["namespaces"]] == [rack_id, None]
    assert supplied(built).annotation == annotation
