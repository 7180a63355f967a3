"""Fields and edits that the other two operators accept."""

import pytest

from controller.admission.rules import judge_cluster
from controller.api.parse import applied_status, parse_cluster
from controller.api.update import check_new, check_update
from controller.resources.fingerprint import pod_hash
from controller.resources.render import render_cluster
from controller.resources.settings import server_settings
from tests.unit.api.builders import (
    ENTERPRISE,
    asdb,
    claim,
    config,
    lowered,
    manifest,
    namespace,
    racks,
    secured,
)

POD_ONLY = {"access": "pod", "alternateAccess": "pod"}


def pod_spec(document):
    objects = render_cluster(lowered(document))
    return next(each for each in objects if each["kind"] == "StatefulSet")["spec"]["template"][
        "spec"
    ]


@pytest.mark.parametrize(
    ("kind", "policy", "made", "address", "port", "warns"),
    [
        ("ClusterIP", {}, "ClusterIP", "MY_POD_IP", None, False),
        ("NodePort", {}, "NodePort", "SUPPLIED_EXTERNAL_IP", "SUPPLIED_NODE_PORT", False),
        ("LoadBalancer", {}, "LoadBalancer", "SUPPLIED_LOAD_BALANCER", None, False),
        ("LoadBalancer", "pod", "LoadBalancer", "SUPPLIED_LOAD_BALANCER", None, False),
        ("LoadBalancer", "hostInternal", "LoadBalancer", "MY_NODE_IP", "SUPPLIED_NODE_PORT", True),
        ("ClusterIP", "hostInternal", "NodePort", "MY_NODE_IP", "SUPPLIED_NODE_PORT", True),
    ],
)
def test_a_pods_service_is_its_alternate_address(kind, policy, made, address, port, warns):
    policy = {"alternateAccessType": policy} if policy else None
    parsed = parse_cluster(
        manifest(podService={"serviceType": kind}, aerospikeNetworkPolicy=policy)
    )
    service = server_settings(parsed.cluster, parsed.cluster.racks[0])["network"]["service"]
    assert parsed.cluster.network.pod_service_type == made
    assert service["alternate-access-addresses"] == [address]
    assert service.get("alternate-access-port") == port
    assert [f.path for f in parsed.findings] == ["spec.podService.serviceType"] * warns


def test_a_load_balancer_does_not_publish_the_admin_port():
    document = manifest(
        podService={"serviceType": "LoadBalancer"},
        aerospikeConfig=config(network={"admin": {"port": 3003}}),
    )
    service = render_cluster(lowered(document))[1]
    assert [port["port"] for port in service["spec"]["ports"]] == [3000]


@pytest.mark.parametrize(
    ("document", "path"),
    [
        (
            manifest(rackConfig=racks({"id": 1, "maxUnavailable": 0})),
            "spec.rackConfig.racks[0].maxUnavailable",
        ),
        (manifest(headlessService={"serviceType": "NodePort"}), "spec.headlessService.serviceType"),
    ],
)
def test_a_field_with_no_effect_says_so(document, path):
    assert [(f.path, f.warning) for f in parse_cluster(document).findings] == [(path, True)]


def test_zero_means_the_default():
    assert lowered(asdb(storage={"cleanupThreads": 0})).racks[0].storage.cleanup_threads == 1
    document = secured()
    for given, used in ((0, 2000), (50, 50), (60_000, 60_000)):
        document["spec"]["aerospikeAccessControl"]["adminPolicy"] = {"timeout": given}
        assert lowered(document).access_control.timeout_ms == used


def test_a_role_may_be_only_a_whitelist():
    role = {"name": "office", "privileges": [], "whitelist": ["10.0.0.0/8"]}
    assert parse_cluster(secured(roles=[role])).findings == ()
    (error,) = parse_cluster(secured(roles=[role | {"whitelist": []}])).errors
    assert error.path == "spec.aerospikeAccessControl.roles[0].privileges"


@pytest.mark.parametrize(
    ("spec", "on_host"),
    [
        ({}, True),
        ({"aerospikeNetworkPolicy": {"access": "pod"}}, True),
        ({"aerospikeNetworkPolicy": POD_ONLY}, False),
        (
            {
                "aerospikeNetworkPolicy": POD_ONLY,
                "aerospikeConfig": config(network={"service": {"access-address": "MY_NODE_IP"}}),
            },
            True,
        ),
    ],
)
def test_a_host_port_is_taken_only_for_an_address_that_is_not_the_pods(spec, on_host):
    assert ("hostPort" in pod_spec(asdb(**spec))["containers"][0]["ports"][0]) == on_host


@pytest.mark.parametrize(
    ("document", "released"),
    [
        (asdb(aerospikeNetworkPolicy=POD_ONLY), "4b8932f32648b178"),
        (manifest(monitoring={"enabled": True}), "f975be63d5121982"),
    ],
)
def test_new_defaults_restart_no_pod(document, released):
    cluster = lowered(document)
    assert pod_hash(cluster, cluster.racks[0]) == released


def test_the_default_exporter_can_do_one_way_tls_and_an_old_one_warns():
    def one_way(**monitoring):
        service = {"tls-port": 4333, "tls-name": "db", "tls-authenticate-client": "false"}
        tls = [{"name": "db", "cert-file": "/tls/crt", "key-file": "/tls/key"}]
        secret = {"name": "tls", "path": "/tls", "source": {"secret": {"secretName": "t"}}}
        return manifest(
            image=ENTERPRISE,
            aerospikeConfig=config(network={"tls": tls, "service": service}),
            storage={"volumes": [secret]},
            operatorClientCert={"secretCertSource": {"secretName": "t", "caCertsFilename": "ca"}},
            monitoring={"enabled": True, **monitoring},
        )

    assert pod_spec(one_way())["containers"][1]["image"].endswith(":1.34.0")
    assert parse_cluster(one_way()).findings == ()
    assert parse_cluster(one_way(exporterImage="exporter:1.23.0")).findings == ()
    (finding,) = parse_cluster(one_way(exporterImage="exporter:v1.22.0")).findings
    assert (finding.path, finding.warning) == ("spec.monitoring.exporterImage", True)


def test_users_without_security_are_only_for_switching_it_off():
    on, off = lowered(secured()), lowered(secured(aerospikeConfig=config()))
    plain = lowered(manifest(image=ENTERPRISE))

    def verdict(findings):
        return [finding.warning for finding in findings]

    assert verdict(check_update(on, off)) == [True]
    assert verdict(check_update(off, off)) == verdict(check_update(off, plain)) == []
    assert verdict(check_update(off, on)) == verdict(check_new(on)) == []
    assert verdict(check_new(off)) == verdict(check_update(plain, off)) == [False]
    (refusal,) = check_update(on, plain)
    assert "later edit" in refusal.message


@pytest.mark.parametrize(
    ("version", "settings", "verdict"),
    [
        ("8.1.2.0", {"tomb-raider-unmark-threads": 4}, None),
        ("8.1.2.0", {"tomb-raider-unmark-thread": 4}, "did you mean"),
        ("8.1.1.0", {"tomb-raider-unmark-threads": 4}, "not of server 8.1.1"),
        ("7.0.0.18", {"migrate-skip-unreadable": True}, None),
        ("7.0.0.16", {"migrate-skip-unreadable": True}, "7.0.0.18"),
        ("7.1.0.7", {"migrate-skip-unreadable": True}, "7.1.0.9"),
        ("7.2", {"migrate-skip-unreadable": True}, None),
        ("7.0.0.11", {"evict-sys-memory-pct": 50}, None),
        ("7.0.0.26", {"evict-sys-memory-pct": 50}, "is ignored"),
    ],
)
def test_settings_follow_the_servers_patch(version, settings, verdict):
    service = {"cgroup-mem-tracking": True} if version == "8.1.2.0" else {}
    document = manifest(
        image=f"aerospike:ee-{version}",
        aerospikeConfig=config(namespace() | settings, service=service),
    )
    messages = [finding.message for finding in parse_cluster(document).findings]
    assert [verdict in message for message in messages] == [True] * bool(verdict)


def test_admission_refuses_a_new_open_cluster_and_tells_of_the_evaluation_key_once():
    refusals = [f for f in judge_cluster(secured(aerospikeConfig=config()), None) if not f.warning]
    assert [finding.path for finding in refusals] == ["spec.aerospikeAccessControl"]
    document = manifest(image=ENTERPRISE)
    (note,) = judge_cluster(document, None)
    assert note.warning
    assert "one node" in note.message
    assert judge_cluster(document | {"status": applied_status(document, 3)}, None) == ()


def test_what_a_chart_leaves_empty_is_absent():
    pod = {"dnsPolicy": "", "imagePullSecrets": [{"name": ""}, {}]}
    blank = claim(volume={"initMethod": "", "wipeMethod": ""})
    written = lowered(manifest(podSpec=pod, storage={"volumes": [blank]}))
    assert written == lowered(manifest(storage={"volumes": [claim()]}))


def test_a_misspelt_service_type_is_the_only_finding():
    document = manifest(
        podService={"serviceType": "loadbalancer"}, seedsFinderServices={"loadBalancer": {}}
    )
    assert [f.path for f in parse_cluster(document).findings] == ["spec.podService.serviceType"]
