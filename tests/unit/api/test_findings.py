"""Each fault gives exactly one finding, at its field, with its fix."""

import pytest

from controller.api.parse import parse_cluster
from controller.model.dialect import ACKO, ASDB
from tests.unit.api.builders import (
    ENTERPRISE,
    admin,
    asdb,
    claim,
    config,
    manifest,
    namespace,
    racks,
    rich,
    secured,
    volumes,
)

V0 = "spec.storage.volumes[0]"
R1 = "spec.rackConfig.racks[1]"
ENGINE = "spec.aerospikeConfig.namespaces[0].storage-engine"
HOST = "kubernetes.io/hostname"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
SIDECAR = {"name": "logs", "image": "busybox:1"}
FILE = config(namespace(files=["/data/test.dat"], filesize=2**31))


def pod(**fields):
    return manifest(podSpec=fields)


def stored(*entries, **storage):
    return manifest(storage=volumes(*entries, **storage))


def spread(app="aerospike", when="ScheduleAnyway", key=HOST):
    selector = {"matchLabels": {"app": app}}
    return [
        {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": when, "labelSelector": selector}
    ]


def soft_anti_affinity():
    term = {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "aerospike"}}}
    return {"podAntiAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": term}]}}


ERRORS = {
    "oversized spec": (pod(metadata={"annotations": {"a": "x" * 2**18}}), "spec", "256 KiB"),
    "fewer pods than min-cluster-size": (
        manifest(aerospikeConfig=config(service={"min-cluster-size": 4})),
        "spec.aerospikeConfig.service.min-cluster-size",
        "no cluster would form",
    ),
    "fewer pods than copies, with strong consistency": (
        manifest(
            size=1,
            image=ENTERPRISE,
            aerospikeConfig=config(namespace(devices=["/dev/a"]) | {"strong-consistency": True}),
            storage=volumes(claim("a", "/dev/a", volumeMode="Block")),
        ),
        "spec.size",
        "unavailable",
    ),
    "misspelt field": (manifest(storge={}), "spec.storge", "did you mean 'storage'?"),
    "a misspelt required field is not also missing": (
        manifest(size=None, sise=3),
        "spec.sise",
        "did you mean 'size'?",
    ),
    "field one level too high": (
        manifest(tolerations=[]),
        "spec.tolerations",
        "spec.podSpec.tolerations",
    ),
    "section indented as far as spec": (
        manifest() | {"storage": {}},
        "storage",
        "did you mean spec.storage?",
    ),
    "the other group's field": (
        asdb(aerospikeNetworkPolicy={"accessType": "pod"}),
        "spec.aerospikeNetworkPolicy.accessType",
        "only in acko.io; did you mean 'access'?",
    ),
    "misspelt key in a container": (
        pod(sidecars=[SIDECAR | {"comand": []}]),
        "spec.podSpec.sidecars[0].comand",
        "'command'",
    ),
    "wrong type in an affinity": (
        pod(affinity={"podAffinity": {PREFERRED: {}}}),
        f"spec.podSpec.affinity.podAffinity.{PREFERRED}",
        "must be a list",
    ),
    "quoted number": (manifest(size="3"), "spec.size", "remove the quotes"),
    "a boolean is no number": (manifest(size=True), "spec.size", "whole number"),
    "unquoted label value": (
        pod(metadata={"labels": {"cost": 12}}),
        "spec.podSpec.metadata.labels['cost']",
        "put it in quotes",
    ),
    "bad label key": (
        pod(nodeSelector={"a b": "c"}),
        "spec.podSpec.nodeSelector['a b']",
        "not a valid key",
    ),
    "misspelt choice": (
        pod(preferencePolicy="ignore"),
        "spec.podSpec.preferencePolicy",
        "did you mean 'Ignore'?",
    ),
    "no size": (manifest(size=None), "spec.size", "is required"),
    "size zero": (manifest(size=0), "spec.size", "at least 1 pod"),
    "size above Community's limit": (manifest(size=9), "spec.size", "limit of 8"),
    "no image": (manifest(image=None), "spec.image", "is required"),
    "image with a space": (manifest(image="aerospike: 8"), "spec.image", "image reference"),
    "unserved version": (
        manifest() | {"apiVersion": "acko.io/v1"},
        "apiVersion",
        "'acko.io/v1alpha1'",
    ),
    "name that no Service can have": (
        manifest(name="1db"),
        "metadata.name",
        "starting with a letter",
    ),
    "name too long for the revision hash": (
        manifest(name="a" * 51),
        "metadata.name",
        "shorten it by 1",
    ),
    "revision too long": (
        manifest(rackConfig=racks({"id": 1}, {"id": 2, "revision": "v" * 50})),
        f"{R1}.revision",
        "shorten it by 3",
    ),
    "bad duration": (
        manifest(unschedulableTimeout="10 minutes"),
        "spec.unschedulableTimeout",
        "such as 90s",
    ),
    "repeated rack id": (
        manifest(rackConfig=racks({"id": 1}, {"id": 1, "revision": "b"})),
        f"{R1}.id",
        "another rack",
    ),
    "rack id too large": (
        manifest(rackConfig=racks({"id": 1}, {"id": 1000001})),
        f"{R1}.id",
        "at most 1000000",
    ),
    "too many racks": (
        manifest(rackConfig=racks(*({"id": n} for n in range(129)))),
        "spec.rackConfig.racks",
        "at most 128",
    ),
    "repeated rack label": (
        manifest(rackConfig=racks({"id": 1, "rackLabel": "a"}, {"id": 2, "rackLabel": "a"})),
        f"{R1}.rackLabel",
        "nodeName",
    ),
    "racks disagree on replication": (
        manifest(
            rackConfig=racks({"id": 1}, {"id": 2, "aerospikeConfig": config(namespace(factor=3))})
        ),
        f"{R1}.aerospikeConfig",
        "replication-factor 3 in rack 2 and 2 in rack 1",
    ),
    "racks disagree on ports": (
        manifest(
            rackConfig=racks(
                {"id": 1}, {"id": 2, "aerospikeConfig": {"network": {"fabric": {"port": 4001}}}}
            )
        ),
        f"{R1}.aerospikeConfig",
        "the ports",
    ),
    "a shared config fault is reported once": (
        manifest(
            aerospikeConfig=config(service={"proto-fd-mx": 1}),
            rackConfig=racks(
                {"id": 1}, {"id": 2, "aerospikeConfig": {"service": {"ticker-interval": 5}}}
            ),
        ),
        "spec.aerospikeConfig.service.proto-fd-mx",
        "proto-fd-max",
    ),
    "a rack's config fault is the rack's": (
        manifest(
            rackConfig=racks(
                {"id": 1}, {"id": 2, "aerospikeConfig": {"service": {"proto-fd-mx": 1}}}
            )
        ),
        f"{R1}.aerospikeConfig.service.proto-fd-mx",
        "proto-fd-max",
    ),
    "rack pinned to a blocked node": (
        manifest(k8sNodeBlockList=["n"], rackConfig=racks({"id": 1}, {"id": 2, "nodeName": "n"})),
        f"{R1}.nodeName",
        "nowhere",
    ),
    "batch of zero": (
        manifest(rackConfig={"scaleDownBatchSize": 0}),
        "spec.rackConfig.scaleDownBatchSize",
        "at least 1",
    ),
    "batch above 100%": (
        manifest(rackConfig={"scaleDownBatchSize": "101%"}),
        "spec.rackConfig.scaleDownBatchSize",
        "percentage",
    ),
    "two operations": (
        manifest(operations=[{"id": n, "kind": "PodRestart"} for n in "ab"]),
        "spec.operations",
        "at most 1",
    ),
    "overrides with no template": (
        manifest(overrides={"size": 1}),
        "spec.overrides",
        "templateRef",
    ),
    "a missing template hides what it would fill in": (
        manifest(size=None, image=None, templateRef={"name": "x"}),
        "spec.templateRef.name",
        "no AerospikeClusterTemplate 'x'",
    ),
    "reserved volume name": (stored(claim("acko-data")), f"{V0}.name", "operator's"),
    "reserved mount": (stored(claim(path="/etc//acko/x")), f"{V0}.aerospike.path", "/etc/acko"),
    "relative mount": (stored(claim(path="data")), f"{V0}.aerospike.path", "absolute"),
    "two volumes at one path": (
        stored(claim("a"), claim("b", "/opt/aerospike/")),
        "spec.storage.volumes[1].aerospike.path",
        "'a' is already at",
    ),
    "two volumes of one name": (
        stored(claim(), claim(path="/b")),
        "spec.storage.volumes[1].name",
        "another volume",
    ),
    "volume with no source": (
        stored({"name": "a", "aerospike": {"path": "/a"}}),
        f"{V0}.source",
        "exactly one",
    ),
    "short and long form together": (stored(claim(volume={"size": "1Gi"})), V0, "short for"),
    "bad quantity": (stored(claim(size="10GB")), f"{V0}.source.persistentVolume.size", "10Gi"),
    "empty claim": (stored(claim(size=0)), f"{V0}.source.persistentVolume.size", "above zero"),
    "local deletion with no local class": (
        stored(deleteLocalStorageOnPodRecovery=True),
        "spec.storage.deleteLocalStorageOnPodRecovery",
        "localStorageClasses",
    ),
    "device on no volume": (
        manifest(aerospikeConfig=config(namespace(devices=["/dev/x"]))),
        f"{ENGINE}.devices",
        "Block",
    ),
    "device on a Filesystem volume": (
        manifest(
            aerospikeConfig=config(namespace(devices=["/dev/x"])),
            storage=volumes(claim(path="/dev/x")),
        ),
        f"{ENGINE}.devices",
        "Block",
    ),
    "file on a Block volume": (
        manifest(aerospikeConfig=FILE, storage=volumes(claim(path="/data", volumeMode="Block"))),
        f"{ENGINE}.files",
        "holds no files",
    ),
    "key file on no volume": (
        manifest(
            image=ENTERPRISE, aerospikeConfig=config(service={"feature-key-file": "/k/f.conf"})
        ),
        "spec.aerospikeConfig.service.feature-key-files[0]",
        "secret volume",
    ),
    "attachment to a missing sidecar": (
        manifest(
            podSpec={"sidecars": [SIDECAR]},
            storage=volumes(claim(volume={"sidecars": [{"containerName": "log", "path": "/l"}]})),
        ),
        f"{V0}.sidecars[0].containerName",
        "did you mean 'logs'?",
    ),
    "sidecar mounts a missing volume": (
        pod(sidecars=[SIDECAR | {"volumeMounts": [{"name": "x", "mountPath": "/x"}]}]),
        "spec.podSpec.sidecars[0].volumeMounts[0].name",
        "no volume 'x'",
    ),
    "reserved container name": (
        pod(sidecars=[SIDECAR | {"name": "aerospike-server"}]),
        "spec.podSpec.sidecars[0].name",
        "operator's",
    ),
    "container with no image": (
        pod(initContainers=[{"name": "a"}]),
        "spec.podSpec.initContainers[0].image",
        "required",
    ),
    "operator's label": (
        pod(metadata={"labels": {"acko.io/rack": "1"}}),
        "spec.podSpec.metadata.labels['acko.io/rack']",
        "operator",
    ),
    "app selects the pods in asdb": (
        asdb(podSpec={"metadata": {"labels": {"app": "x"}}}),
        "spec.podSpec.metadata.labels['app']",
        "operator",
    ),
    "operator's annotation": (
        pod(metadata={"annotations": {"acko.io/volume-orders": "dd:a"}}),
        "spec.podSpec.metadata.annotations['acko.io/volume-orders']",
        "operator",
    ),
    "request above limit": (
        pod(
            aerospikeContainer={
                "resources": {"requests": {"memory": "2Gi"}, "limits": {"memory": "2G"}}
            }
        ),
        "spec.podSpec.aerospikeContainer.resources.requests['memory']",
        "above the limit",
    ),
    "no resolver": (pod(dnsPolicy="None"), "spec.podSpec.dnsConfig", "nameservers"),
    "secondary network with no name": (
        asdb(aerospikeNetworkPolicy={"access": "customInterface"}),
        "spec.aerospikeNetworkPolicy.customAccessNetworkNames",
        "required",
    ),
    "bad source range": (
        manifest(seedsFinderServices={"loadBalancer": {"loadBalancerSourceRanges": ["10.0.0.0"]}}),
        "spec.seedsFinderServices.loadBalancer.loadBalancerSourceRanges[0]",
        "CIDR",
    ),
    "exporter on the server's port": (
        manifest(monitoring={"enabled": True, "port": 3001}),
        "spec.monitoring.port",
        "choose another",
    ),
    "comma in a metric label": (
        manifest(monitoring={"enabled": True, "metricLabels": {"a": "b,c"}}),
        "spec.monitoring.metricLabels['a']",
        "','",
    ),
    "access control on Community": (
        manifest(aerospikeAccessControl={"users": [admin()]}),
        "spec.aerospikeAccessControl",
        "Enterprise",
    ),
    "client certificate on Community": (
        asdb(operatorClientCert={"certPathInOperator": {}}),
        "spec.operatorClientCert",
        "Enterprise",
    ),
    "roster on Community": (
        manifest(rosterNodeBlockList=["1A0"]),
        "spec.rosterNodeBlockList",
        "Enterprise",
    ),
    "blocked rack on Community": (
        manifest(rackConfig=racks({"id": 1}, {"id": 2, "forceBlockFromRoster": True})),
        f"{R1}.forceBlockFromRoster",
        "Enterprise",
    ),
    "no administrator": (
        secured(admin(roles=["read"])),
        "spec.aerospikeAccessControl.users",
        "sys-admin and user-admin",
    ),
    "undefined role": (
        secured(admin(), admin("b", roles=["raed"])),
        "spec.aerospikeAccessControl.users[1].roles[0]",
        "'read'",
    ),
    "user with no password": (
        secured(admin(secretName=None)),
        "spec.aerospikeAccessControl.users[0].secretName",
        "required",
    ),
    "scoped admin privilege": (
        secured(roles=[{"name": "r", "privileges": ["sys-admin.test"]}]),
        "spec.aerospikeAccessControl.roles[0].privileges[0]",
        "cannot be limited",
    ),
    "quota with quotas off": (
        secured(roles=[{"name": "r", "privileges": ["read"], "readQuota": 5}]),
        "spec.aerospikeAccessControl.roles[0]",
        "enable-quotas",
    ),
    "certificate login with no certificate": (
        secured(admin(secretName=None, authMode="PKIOnly")),
        "spec.operatorClientCert",
        "PKIOnly",
    ),
}

WARNINGS = {
    "access control with security off": (
        secured(aerospikeConfig=config()),
        "spec.aerospikeAccessControl",
        "security: {}",
    ),
    "size below the replication factor": (
        manifest(size=1),
        "spec.size",
        "below the replication-factor 2",
    ),
    "rack with no pod": (
        manifest(size=2, rackConfig=racks({"id": 1}, {"id": 2}, {"id": 7})),
        "spec.size",
        "rack 7",
    ),
    "rack awareness on Community": (
        manifest(rackConfig={"namespaces": ["test"]}),
        "spec.rackConfig.namespaces",
        "Community",
    ),
    "rack override on Community": (
        manifest(enableRackIDOverride=True),
        "spec.enableRackIDOverride",
        "only where pods run",
    ),
    "warm restart on Community": (
        manifest(operations=[{"id": "a", "kind": "WarmRestart"}]),
        "spec.operations[0].kind",
        "cold",
    ),
    "operation on an unknown pod": (
        manifest(operations=[{"id": "a", "kind": "PodRestart", "podList": ["db-1-2"]}]),
        "spec.operations[0].podList[0]",
        "'db-0-2'",
    ),
    "work directory that is not persistent": (
        manifest(validationPolicy=None),
        "spec.storage",
        "skipWorkDirValidate",
    ),
    "memory limit within data-size": (
        pod(aerospikeContainer={"resources": {"limits": {"memory": "1Gi"}}}),
        "spec.podSpec.aerospikeContainer.resources.limits.memory",
        "killed as the data grows",
    ),
    "data file on no volume": (
        manifest(aerospikeConfig=FILE),
        f"{ENGINE}.files",
        "does not survive the pod",
    ),
    "data file larger than its volume": (
        manifest(aerospikeConfig=FILE, storage=volumes(claim(path="/data", size="1Gi"))),
        f"{ENGINE}.files",
        "more than the 1Gi",
    ),
    "block method on a file system": (
        stored(claim(volume={"initMethod": "dd"})),
        f"{V0}.initMethod",
        "deleteFiles is used",
    ),
    "policy on an emptyDir": (
        stored({"name": "a", "source": {"emptyDir": {}}, "path": "/a", "cascadeDelete": True}),
        f"{V0}.cascadeDelete",
        "no effect",
    ),
    "min-cluster-size that spares no pod": (
        manifest(aerospikeConfig=config(service={"min-cluster-size": 3})),
        "spec.aerospikeConfig.service.min-cluster-size",
        "whenever one pod is down",
    ),
    "soft spread over hosts": (
        pod(topologySpreadConstraints=spread()),
        "spec.podSpec.topologySpreadConstraints[0]",
        "Cluster Autoscaler ignores",
    ),
    "soft anti-affinity of a rack": (
        manifest(
            rackConfig=racks({"id": 1}, {"id": 2, "podSpec": {"affinity": soft_anti_affinity()}})
        ),
        f"{R1}.podSpec.affinity.podAntiAffinity.{PREFERRED}[0].podAffinityTerm",
        "Karpenter",
    ),
    "selector for other pods": (
        pod(topologySpreadConstraints=spread("web", "DoNotSchedule")),
        "spec.podSpec.topologySpreadConstraints[0].labelSelector",
        "app.kubernetes.io/instance: db",
    ),
    "security with no users": (
        asdb(image=ENTERPRISE, aerospikeConfig=config(security={})),
        "spec.aerospikeAccessControl",
        "default account",
    ),
    "init image": (
        asdb(podSpec={"aerospikeInitContainer": {"imageRegistry": "r"}}),
        "spec.podSpec.aerospikeInitContainer.imageRegistry",
        "server's image",
    ),
    "fabric on the host's address": (
        manifest(aerospikeNetworkPolicy={"fabricType": "hostInternal"}),
        "spec.aerospikeNetworkPolicy.fabricType",
        "hostNetwork",
    ),
    "ServiceMonitor with no exporter": (
        manifest(monitoring={"serviceMonitor": {"enabled": True}}),
        "spec.monitoring.serviceMonitor",
        "no effect",
    ),
    "image of something else": (manifest(image="redis:7.2.4"), "spec.image", "not look like"),
    "budget that allows nothing": (manifest(maxUnavailable=0), "spec.maxUnavailable", "drain"),
    "misspelt annotation": (
        manifest(annotations={"acko.io/allow-dataloss": "true"}),
        "metadata.annotations['acko.io/allow-dataloss']",
        "acko.io/allow-data-loss",
    ),
}

CLEAN = {
    "most sections, acko": rich(ACKO),
    "most sections, asdb": rich(ASDB),
    "longest name": manifest(name="a" * 50),
    "nine Enterprise nodes": manifest(size=9, image=ENTERPRISE),
    "null is absent": manifest(podSpec={"affinity": None, "sidecars": None}),
    "persistent work directory": manifest(validationPolicy=None, storage=volumes(claim())),
    "app may be overridden in acko": pod(
        metadata={"labels": {"app": "web"}},
        topologySpreadConstraints=spread("web", "DoNotSchedule"),
    ),
    "a policy settles a soft rule": pod(affinity=soft_anti_affinity(), preferencePolicy="Require"),
    "soft spread over zones": pod(
        topologySpreadConstraints=spread(key="topology.kubernetes.io/zone")
    ),
    "marker for the operator's init container": pod(
        initContainers=[SIDECAR, {"name": "aerospike-init", "resources": {}}]
    ),
    "export artefacts": asdb(
        podSpec={"effectiveDNSPolicy": "ClusterFirst"},
        storage=volumes(claim(volume={"effectiveInitMethod": "none"})),
        rackConfig=racks({"id": 0, "effectiveStorage": {"volumes": []}, "effectivePodSpec": {}}),
    )
    | {"status": {"phase": "Completed"}},
}


@pytest.mark.parametrize(("document", "path", "words"), ERRORS.values(), ids=ERRORS.keys())
def test_error(document, path, words):
    parsed = parse_cluster(document)
    assert parsed.cluster is None
    assert [error.path for error in parsed.errors] == [path]
    assert words in parsed.errors[0].message


@pytest.mark.parametrize(("document", "path", "words"), WARNINGS.values(), ids=WARNINGS.keys())
def test_warning(document, path, words):
    parsed = parse_cluster(document)
    assert parsed.cluster is not None
    assert [warning.path for warning in parsed.findings] == [path]
    assert words in parsed.warnings[0].message


@pytest.mark.parametrize("document", CLEAN.values(), ids=CLEAN.keys())
def test_no_finding(document):
    assert parse_cluster(document).findings == ()


def test_faults_of_shape_meaning_and_config_come_together():
    document = manifest(
        size=9,
        pasued=True,
        aerospikeConfig=config(service={"proto-fd-max": "many"}),
        storage=volumes("junk", claim("acko-x")),
    )
    assert {error.path for error in parse_cluster(document).errors} == {
        "spec.size",
        "spec.pasued",
        "spec.aerospikeConfig.service.proto-fd-max",
        "spec.storage.volumes[0]",
        "spec.storage.volumes[1].name",
    }


def test_a_flood_of_faults_is_cut_short():
    errors = parse_cluster(manifest(**{f"field{n}": 1 for n in range(5000)})).errors
    assert len(errors) == 101
    assert "4900 more" in errors[-1].message


def test_an_error_is_listed_even_after_a_flood_of_warnings():
    document = manifest(
        podSpec={"topologySpreadConstraints": spread() * 150}, rosterNodeBlockList=["1"]
    )
    assert parse_cluster(document).errors[0].path == "spec.rosterNodeBlockList"


def test_a_config_that_is_nested_too_deep_is_refused():
    deep = {}
    for _ in range(5000):
        deep = {"a": deep}
    assert "levels deep" in parse_cluster(manifest(aerospikeConfig=deep)).errors[0].message
