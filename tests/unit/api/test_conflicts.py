"""Settings that are valid alone, and that another one overrules or defeats."""

import json

import pytest

from controller.api.parse import parse_cluster, parse_template
from controller.resources import contract
from controller.resources.addresses import NETWORKS_ANNOTATION
from controller.resources.stateful_set import build_stateful_set
from tests.unit.api.builders import (
    COMMUNITY,
    ENTERPRISE,
    asdb,
    claim,
    config,
    lowered,
    manifest,
    racks,
    template,
    volumes,
)

CERT = "spec.operatorClientCert"
POLICY = "spec.aerospikeNetworkPolicy"
MULTUS = f"spec.podSpec.metadata.annotations[{NETWORKS_ANNOTATION!r}]"
WORK = "spec.aerospikeConfig.service.work-directory"
AUTHORITY = {"secretName": "tls", "caCertsFilename": "ca.crt"}
PAIR = {"secretName": "tls", "clientCertFilename": "tls.crt", "clientKeyFilename": "tls.key"}
IN_SECRET = {"secretCertSource": AUTHORITY | PAIR}
IN_OPERATOR = {
    "certPathInOperator": {"caCertsPath": "/ca", "clientCertPath": "/c", "clientKeyPath": "/k"}
}
EXPORTER = {"enabled": True}
OWN_STORAGE = {"id": 1, "storage": volumes(claim("own"))}
REQUIRED_LEVEL = {"scheduling": {"podAntiAffinityLevel": "required"}}
LIMITED = {"storage": {"resources": {"limits": {"storage": "500Gi"}}}}


def tls(cert, service=None, **spec):
    pair = {"cert-file": "/etc/ssl/certs/db.crt", "key-file": "/etc/ssl/certs/db.key"}
    network = {
        "tls": [{"name": "db", "ca-path": "/etc/ssl/certs", **pair}],
        "service": {"tls-port": 4333, "tls-name": "db", **(service or {})},
    }
    return manifest(
        image=ENTERPRISE, aerospikeConfig=config(network=network), operatorClientCert=cert, **spec
    )


def clients(*names):
    return {"tls-authenticate-client": list(names)}


def templated(**spec):
    return manifest(templateRef={"name": "shared"}, **spec)


def working_in(directory):
    return manifest(aerospikeConfig=config(service={"work-directory": directory}))


def sidecar_mounting(volume):
    mounts = [{"name": volume, "mountPath": "/logs/"}]
    attached = {"sidecars": [{"containerName": "logs", "path": "/logs"}]}
    return manifest(
        podSpec={"sidecars": [{"name": "logs", "image": "busybox:1", "volumeMounts": mounts}]},
        storage=volumes(claim("a", "/a", volume=attached), claim("b", "/b")),
    )


def on_networks(annotation):
    return asdb(
        aerospikeNetworkPolicy={"fabric": "customInterface", "customFabricNetworkNames": ["fast"]},
        podSpec={"metadata": {"annotations": {NETWORKS_ANNOTATION: annotation}}},
    )


def exporter_with(name, value):
    return EXPORTER | {"env": [{"name": name, "value": value}]}


ERRORS = {
    "a Secret of another namespace": (
        tls({"secretCertSource": AUTHORITY | PAIR | {"secretNamespace": "other"}}),
        f"{CERT}.secretCertSource.secretNamespace",
        "'default'",
    ),
    "authorities of another namespace": (
        tls(
            {
                "secretCertSource": PAIR
                | {"caCertsSource": {"secretName": "ca", "secretNamespace": "other"}}
            }
        ),
        f"{CERT}.secretCertSource.caCertsSource.secretNamespace",
        "'default'",
    ),
    "no certificate for a server that asks for one": (
        tls({"secretCertSource": AUTHORITY}),
        CERT,
        "tls-authenticate-client",
    ),
    "an attachment over a sidecar's own mount": (
        sidecar_mounting("b"),
        "spec.storage.volumes[0].sidecars[0].path",
        "volume 'b' is already at /logs",
    ),
    "the root as the work directory": (working_in("/"), WORK, "root directory"),
    "our files as the work directory": (working_in("/etc/acko/config"), WORK, "operator's files"),
}

WARNINGS = {
    "a rack's storage with no volumes": (
        manifest(
            storage=volumes(claim()),
            rackConfig=racks({"id": 1, "storage": {"cleanupThreads": 2}}, {"id": 2}),
        ),
        "spec.rackConfig.racks[0].storage",
        "gets none",
    ),
    "storage that no rack uses": (
        manifest(storage={"localStorageClasses": ["local"]}, rackConfig=racks(OWN_STORAGE)),
        "spec.storage",
        "every rack has its own",
    ),
    "a client name that the server turns away": (
        tls(IN_SECRET | {"tlsClientName": "operator"}, clients("app")),
        f"{CERT}.tlsClientName",
        "add 'operator'",
    ),
    "an exporter with files in the operator's pod": (
        tls(IN_OPERATOR, monitoring=EXPORTER),
        "spec.monitoring",
        "AS_ROOT_CA, AS_CERT_FILE, AS_KEY_FILE",
    ),
    "an exporter with a whole Secret of authorities": (
        tls(
            {"secretCertSource": PAIR | {"caCertsSource": {"secretName": "ca"}}},
            monitoring=EXPORTER,
        ),
        "spec.monitoring",
        "set AS_ROOT_CA in",
    ),
    "a policy's type with no policy": (
        manifest(networkPolicyConfig={"type": "cilium"}),
        "spec.networkPolicyConfig.type",
        "enabled",
    ),
    "a TLS address with no TLS port": (
        asdb(aerospikeNetworkPolicy={"tlsAccess": "pod"}),
        f"{POLICY}.tlsAccess",
        "network.service.tls-port",
    ),
    "a TLS fabric with no TLS port": (
        asdb(
            aerospikeNetworkPolicy={
                "tlsFabric": "customInterface",
                "customTLSFabricNetworkNames": ["fast"],
            }
        ),
        f"{POLICY}.tlsFabric",
        "network.fabric.tls-port",
    ),
    "a Multus list that omits a network": (on_networks("slow, other/fast"), MULTUS, "'fast'"),
    "Multus JSON that omits a network": (on_networks('[{"name": "slow"}]'), MULTUS, "'fast'"),
    "Multus JSON that is malformed": (on_networks('[{"name": 5}'), MULTUS, "'fast'"),
    "a password in the exporter's environment": (
        manifest(monitoring=exporter_with("AS_AUTH_PASSWORD", "hunter2")),
        "spec.monitoring.env[0].value",
        "secretKeyRef",
    ),
    "a password in a sidecar's environment": (
        manifest(
            podSpec={
                "sidecars": [
                    {
                        "name": "own",
                        "image": "own:1",
                        "env": [{"name": "AS_AUTH_PASSWORD", "value": "hunter2"}],
                    }
                ]
            }
        ),
        "spec.podSpec.sidecars[0].env[0].value",
        "secretKeyRef",
    ),
}

TEMPLATE_WARNINGS = {
    "pods kept apart, and allowed together": (
        templated(podSpec={"multiPodPerHost": True}),
        REQUIRED_LEVEL,
        "spec.podSpec.multiPodPerHost",
    ),
    "two sizes": (templated(overrides={"size": 5}), {}, "spec.overrides.size"),
    "two images": (templated(overrides={"image": COMMUNITY}), {}, "spec.overrides.image"),
    "two exporters": (
        templated(monitoring=EXPORTER, overrides={"monitoring": EXPORTER}),
        {},
        "spec.overrides.monitoring",
    ),
    "a limit as a claim's size": (templated(), LIMITED, "template.spec.storage.resources.limits"),
    "the same in an override": (
        templated(overrides=LIMITED),
        {},
        "spec.overrides.storage.resources.limits",
    ),
}

CLEAN = {
    "the cluster's own namespace": tls(
        {"secretCertSource": AUTHORITY | PAIR | {"secretNamespace": "default"}}
    ),
    "no certificate, and none asked for": tls(
        {"secretCertSource": AUTHORITY}, {"tls-authenticate-client": False}
    ),
    "the same as a list": tls({"secretCertSource": AUTHORITY}, clients("false")),
    "a listed client name": tls(IN_SECRET | {"tlsClientName": "op"}, clients("app", "op")),
    "any client name": tls(IN_SECRET | {"tlsClientName": "op"}, clients("any")),
    "an exporter with mountable files": tls(IN_SECRET, monitoring=EXPORTER),
    "an exporter with a clear port": tls(IN_OPERATOR, {"port": 3000}, monitoring=EXPORTER),
    "an exporter with an authority of its own": tls(
        {"secretCertSource": PAIR | {"caCertsSource": {"secretName": "ca"}}},
        monitoring=exporter_with("AS_ROOT_CA", "/ca/ca.crt"),
    ),
    "an attachment that the sidecar repeats": sidecar_mounting("a"),
    "a work directory beside ours": working_in("/etc/acko-work"),
    "storage that one rack uses": manifest(
        storage=volumes(claim()), rackConfig=racks(OWN_STORAGE, {"id": 2})
    ),
    "TLS defaults, as another operator writes them": asdb(
        aerospikeNetworkPolicy={"tlsAccess": "hostInternal", "tlsAlternateAccess": "hostExternal"}
    ),
    "a Multus list": on_networks("slow, default/fast@net1"),
    "Multus JSON": on_networks(json.dumps([{"name": "fast", "namespace": "default"}])),
    "a password by file": manifest(monitoring=exporter_with("AS_AUTH_PASSWORD", "file:/pw")),
}


@pytest.mark.parametrize(("document", "path", "words"), ERRORS.values(), ids=ERRORS.keys())
def test_error(document, path, words):
    [finding] = parse_cluster(document).findings
    assert (finding.path, finding.warning) == (path, False)
    assert words in finding.message


@pytest.mark.parametrize(("document", "path", "words"), WARNINGS.values(), ids=WARNINGS.keys())
def test_warning(document, path, words):
    [finding] = parse_cluster(document).findings
    assert (finding.path, finding.warning) == (path, True)
    assert words in finding.message
    assert "hunter2" not in finding.message


@pytest.mark.parametrize(
    ("document", "shared", "path"), TEMPLATE_WARNINGS.values(), ids=TEMPLATE_WARNINGS.keys()
)
def test_warning_with_a_template(document, shared, path):
    [finding] = parse_cluster(document, template=shared).findings
    assert (finding.path, finding.warning) == (path, True)


@pytest.mark.parametrize("document", CLEAN.values(), ids=CLEAN.keys())
def test_no_finding(document):
    assert parse_cluster(document).findings == ()


@pytest.mark.parametrize(
    "key",
    [
        contract.BLOCKED_NODES_HASH,
        contract.SUPPLIED,
        contract.UNPREPARED,
        contract.VOLUME_ORDERS,
        contract.WARM_RESTART,
    ],
)
def test_an_order_pasted_from_a_live_pod_is_refused(key):
    [error] = parse_cluster(manifest(podSpec={"metadata": {"annotations": {key: "x"}}})).errors
    assert error.path == f"spec.podSpec.metadata.annotations[{key!r}]"


def test_seeds_resolve_on_the_host_network():
    cluster = lowered(manifest(podSpec={"hostNetwork": True}))
    built = build_stateful_set(cluster, cluster.racks[0], replicas=1)
    assert built["spec"]["template"]["spec"]["dnsPolicy"] == "ClusterFirstWithHostNet"


def test_a_templates_defaults_give_way_in_silence():
    shared = {"size": 5, "image": COMMUNITY, "storage": {"storageClassName": "ssd"}}
    document = templated(rackConfig=racks(OWN_STORAGE))
    assert parse_cluster(document, template=shared | REQUIRED_LEVEL).findings == ()


def test_a_template_alone_is_told_what_its_claim_ignores():
    resources = {"requests": {"storage": "5Gi", "cpu": "1"}}
    [finding] = parse_template(template(storage={"resources": resources}))
    assert (finding.path, finding.warning) == ("spec.storage.resources.requests['cpu']", True)
