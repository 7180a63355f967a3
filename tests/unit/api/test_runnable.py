"""Manifests whose server would not start, be killed or be out of reach, each beside its mend."""

import pytest

from controller.api.parse import parse_cluster
from tests.unit.api.builders import (
    ENTERPRISE,
    asdb,
    claim,
    config,
    manifest,
    namespace,
    racks,
    volumes,
)

CONFIG = "spec.aerospikeConfig"
ENGINE = f"{CONFIG}.namespaces[0].storage-engine"
SERVER = "spec.podSpec.aerospikeContainer"
LIMIT = f"{SERVER}.resources.limits.memory"
LISTENER = f"{CONFIG}.network.service"
V0 = "spec.storage.volumes[0]"
KEY = f"{CONFIG}.service.feature-key-files[0]"
USER = {"runAsUser": 1001}
READ_ONLY = {"readOnlyRootFilesystem": True}
PRIVILEGED = {"privileged": True}


def db(*namespaces, on=(), context=None, limits=None, pod=None, spec=None, **sections):
    server = {"securityContext": context, "resources": limits and {"limits": limits}}
    return manifest(
        image=ENTERPRISE,
        aerospikeConfig=config(*namespaces, **sections),
        storage=volumes(*on),
        podSpec={"aerospikeContainer": server, **(pod or {})},
        **(spec or {}),
    )


def volume(path, name="v", **source):
    return {"name": name, "path": path, "source": source}


def on_file(size="4G", name="test", **engine):
    return namespace(name, files=[f"/data/{name}.dat"], filesize=size, **engine)


def data(size="10Gi", **fields):
    return claim(path="/data", size=size, **fields)


def device(size="10Gi", **fields):
    return claim("ssd", "/dev/ssd", size, volumeMode="Block", **fields)


def flash(budget="4G"):
    return on_file() | {
        "index-type": {"type": "flash", "mounts": ["/data/i"], "mounts-budget": budget}
    }


def log(path):
    return [{"name": path, "any": "info"}]


def keyed(file="/keys/f.conf", *, context=None, pod=None, **secret):
    keys = volume("/keys", secret={"secretName": "k", **secret})
    return db(on=[keys], context=context, pod=pod, service={"feature-key-file": file})


def listener(spec=None, pod=None, **settings):
    return db(network={"service": settings}, spec=spec, pod=pod)


def sidecar(port):
    return {"sidecars": [{"name": "a", "image": "a:1", "ports": [{"containerPort": port}]}]}


def tls(**files):
    network = {"tls": [{"name": "db", **files}], "fabric": {"tls-port": 3011, "tls-name": "db"}}
    return db(on=[volume("/tls", secret={"secretName": "t"})], network=network)


ON_DEVICE = namespace(devices=["/dev/ssd"])
SHADOWED = namespace(devices=["/dev/ssd /dev/shadow"])
SOMAXCONN = {"sysctls": [{"name": "net.core.somaxconn", "value": "4096"}]}
BOTH_WAYS = {"path": "/a", "mountPropagation": "Bidirectional"}
HOST_DEVICE = volume("/dev/ssd", hostPath={"path": "/dev/nvme0n1"})
# The faulty manifest, the field, words of the finding, and a manifest that mends it.
WARNINGS = {
    "two namespaces' files on one volume": (
        db(on_file("6G"), on_file("6G", "other"), on=[data()]),
        f"{ENGINE}.files",
        "12Gi",
        db(on_file("4G"), on_file("4G", "other"), on=[data()]),
    ),
    "a file as large as its volume": (
        db(on_file("10G"), on=[data()]),
        f"{ENGINE}.files",
        "file system",
        db(on_file("9G"), on=[data()]),
    ),
    "the server's G is larger than Kubernetes'": (
        db(on_file("19G"), on=[data("20G")]),
        f"{ENGINE}.files",
        "more than the 20G",
        db(on_file("19G"), on=[data("20Gi")]),
    ),
    "an index beside the data": (
        db(flash("8G"), on=[data()], context=PRIVILEGED),
        f"{ENGINE}.files",
        "12Gi",
        db(flash(), on=[data()], context=PRIVILEGED),
    ),
    "an emptyDir's limit": (
        db(on_file(), on=[volume("/data", emptyDir={"sizeLimit": "1Gi"})]),
        f"{ENGINE}.files",
        "evicted",
        db(on_file(), on=[volume("/data", emptyDir={"sizeLimit": "5Gi"})]),
    ),
    "the limit on ephemeral storage": (
        db(on_file(), limits={"ephemeral-storage": "1Gi"}),
        f"{SERVER}.resources.limits.ephemeral-storage",
        "evicted",
        db(on_file(), limits={"ephemeral-storage": "5Gi"}),
    ),
    "a device too small to write to": (
        db(ON_DEVICE, on=[device("8Mi")]),
        f"{ENGINE}.devices",
        "128Mi",
        db(ON_DEVICE, on=[device()]),
    ),
    "a device larger than the server uses": (
        db(ON_DEVICE, on=[device("4Ti")]),
        f"{ENGINE}.devices",
        "2Ti",
        db(ON_DEVICE, on=[device("2Ti")]),
    ),
    "a local device, by its class's name": (
        db(ON_DEVICE, on=[device(storageClass="local-nvme")]),
        f"{V0}.initMethod",
        "not erased",
        db(ON_DEVICE, on=[device(storageClass="local-nvme", volume={"initMethod": "dd"})]),
    ),
    "a local device with no shadow to be read instead": (
        db(ON_DEVICE, on=[device(storageClass="local")]),
        f"{V0}.initMethod",
        "not erased",
        db(
            SHADOWED,
            on=[device(storageClass="local"), claim("shadow", "/dev/shadow", volumeMode="Block")],
        ),
    ),
    "data in memory that files back": (
        db(on_file(type="memory"), on=[data()], limits={"memory": "4Gi"}),
        LIMIT,
        "as the data grows",
        db(on_file(), on=[data()], limits={"memory": "4Gi"}),
    ),
    "data in memory that a device backs": (
        db(namespace(type="memory", devices=["/dev/ssd"]), on=[device()], limits={"memory": "8Gi"}),
        LIMIT,
        "10Gi",
        db(ON_DEVICE, on=[device()], limits={"memory": "8Gi"}),
    ),
    "an index budget": (
        db(namespace() | {"indexes-memory-budget": "2G"}, limits={"memory": "3Gi"}),
        LIMIT,
        "3Gi",
        db(namespace() | {"indexes-memory-budget": "1G"}, limits={"memory": "3Gi"}),
    ),
    "files in a RAM disk": (
        db(
            on_file(), on=[volume("/data", emptyDir={"medium": "Memory"})], limits={"memory": "2Gi"}
        ),
        LIMIT,
        "4Gi",
        db(on_file(), on=[volume("/data", emptyDir={})], limits={"memory": "2Gi"}),
    ),
    "less memory than an idle server takes": (
        db(on_file(), on=[data()], limits={"memory": "128Mi"}),
        LIMIT,
        "as it starts",
        db(on_file(), on=[data()], limits={"memory": "1Gi"}),
    ),
    "caches": (
        db(on_file(**{"post-write-cache": "4G"}), on=[data()], limits={"memory": "2Gi"}),
        LIMIT,
        "4Gi",
        db(on_file(**{"post-write-cache": "1G"}), on=[data()], limits={"memory": "2Gi"}),
    ),
    "sprigs": (
        db(namespace() | {"partition-tree-sprigs": "1M"}, limits={"memory": "4Gi"}),
        LIMIT,
        "14.3Gi",
        db(namespace() | {"partition-tree-sprigs": "8K"}, limits={"memory": "4Gi"}),
    ),
    "a request below the data, and no limit": (
        db(pod={"aerospikeContainer": {"resources": {"requests": {"memory": "512Mi"}}}}),
        f"{SERVER}.resources.requests.memory",
        "evicted",
        db(pod={"aerospikeContainer": {"resources": {"requests": {"memory": "2Gi"}}}}),
    ),
    "a sliver of a core": (
        db(limits={"cpu": "2m"}),
        f"{SERVER}.resources.limits.cpu",
        "heartbeats",
        db(limits={"cpu": "500m"}),
    ),
    "a shadow smaller than its device": (
        db(SHADOWED, on=[device("20Gi"), claim("shadow", "/dev/shadow", volumeMode="Block")]),
        f"{ENGINE}.devices",
        "smaller",
        db(SHADOWED, on=[device(), claim("shadow", "/dev/shadow", volumeMode="Block")]),
    ),
    "metadata on a read-only volume": (
        db(on=[volume("/opt/aerospike/smd", configMap={"name": "c"})]),
        f"{V0}.aerospike.path",
        "/opt/aerospike/smd",
        db(on=[volume("/opt/aerospike/smd", emptyDir={})]),
    ),
    "a read-only volume above the Lua modules": (
        db(on=[volume("/opt/aerospike/usr", configMap={"name": "c"})]),
        f"{V0}.aerospike.path",
        "/opt/aerospike/usr/udf/lua",
        db(on=[volume("/opt/aerospike/usr/udf/lua", configMap={"name": "c"})]),
    ),
    "a network setting of a pod on the node's network": (
        db(pod={"securityContext": SOMAXCONN, "hostNetwork": True}),
        "spec.podSpec.securityContext.sysctls[0].name",
        "on the node",
        db(pod={"securityContext": SOMAXCONN}),
    ),
    "a log on a read-only volume": (
        db(on=[volume("/logs", configMap={"name": "c"})], logging=log("/logs/a.log")),
        f"{CONFIG}.logging",
        "read-only",
        db(on=[volume("/logs", emptyDir={})], logging=log("/logs/a.log"), context=READ_ONLY),
    ),
    "a log in the image, for another user than root": (
        db(logging=log("/var/log/aerospike/a.log"), pod={"securityContext": USER}),
        f"{CONFIG}.logging",
        "user 1001",
        db(logging=log("/opt/aerospike/a.log"), pod={"securityContext": USER}),
    ),
    "a pid file on a read-only root": (
        db(service={"pidfile": "/var/run/aerospike/asd.pid"}, context=READ_ONLY),
        f"{CONFIG}.service.pidfile",
        "no writable volume",
        db(service={"pidfile": "/var/run/aerospike/asd.pid"}),
    ),
    "Lua modules on a read-only root": (
        db(context=READ_ONLY, **{"mod-lua": {"user-path": "/udf"}}),
        f"{CONFIG}.mod-lua.user-path",
        "no writable volume",
        db(context=READ_ONLY, logging=log("/dev/stdout")),
    ),
    "a data file on a read-only root": (
        db(on_file(), context=READ_ONLY),
        f"{ENGINE}.files",
        "no writable volume",
        db(on_file(), on=[data()], context=READ_ONLY),
    ),
    "a claim that can only be read": (
        db(on_file(), on=[data(accessModes=["ReadOnlyMany"])]),
        f"{ENGINE}.files",
        "ReadOnlyMany",
        db(on_file(), on=[data(accessModes=["ReadWriteOncePod"])]),
    ),
    "a file where a volume is mounted": (
        db(namespace(files=["/data"], filesize="4G"), on=[data()]),
        f"{ENGINE}.files",
        "is a directory",
        db(on_file(), on=[data()]),
    ),
    "syslog with no socket": (
        db(logging=log("syslog")),
        f"{CONFIG}.logging",
        "/dev/log",
        db(logging=log("syslog"), on=[volume("/dev/log", hostPath={"path": "/dev/log"})]),
    ),
    "a volume over the server's program": (
        db(on=[volume("/usr/bin", emptyDir={})]),
        f"{V0}.aerospike.path",
        "hides",
        db(on=[volume("/usr/share/extra", emptyDir={})]),
    ),
    "a key that the Secret's items leave out": (
        keyed(items=[{"key": "a", "path": "features.conf"}]),
        KEY,
        "features.conf",
        keyed(items=[{"key": "a", "path": "f.conf"}]),
    ),
    "a key in a folder of a Secret": (keyed("/keys/a/f.conf"), KEY, "no folders", keyed("/keys")),
    "a key that only root may read": (
        keyed(defaultMode=0o400, context=USER),
        KEY,
        "fsGroup",
        keyed(defaultMode=0o400, context=USER, pod={"securityContext": {"fsGroup": 1001}}),
    ),
    "a key on a volume that nothing fills": (
        db(on=[volume("/keys", emptyDir={})], service={"feature-key-file": "/keys/f.conf"}),
        KEY,
        "empty",
        keyed(),
    ),
    "a key in a variable": (
        db(service={"feature-key-file": "env-b64:FEATURES"}),
        KEY,
        "FEATURES",
        keyed(),
    ),
    "a key in a vault with no address": (
        db(service={"feature-key-file": "vault:features"}),
        KEY,
        "vault-url",
        db(service={"feature-key-file": "vault:features", "vault-url": "https://vault:8200"}),
    ),
    "a key with an agent that has no address": (
        db(service={"feature-key-file": "secrets:db:features"}),
        KEY,
        "secrets-address-port",
        db(service={"feature-key-file": "secrets:db:features", "secrets-address-port": "a 3005"}),
    ),
    "a TLS port with no certificate": (
        tls(**{"ca-file": "/tls/ca"}),
        f"{CONFIG}.network.fabric.tls-name",
        "cert-file",
        tls(**{"ca-file": "/tls/ca", "cert-file": "/tls/crt", "key-file": "/tls/key"}),
    ),
    "runAsNonRoot with no user": (
        db(pod={"securityContext": {"runAsNonRoot": True}}),
        "spec.podSpec.securityContext.runAsNonRoot",
        "runAsUser",
        db(pod={"securityContext": {"runAsNonRoot": True}}, context=USER),
    ),
    "an init container that loses the server's user": (
        db(
            context=USER,
            pod={"aerospikeInitContainer": {"securityContext": {"runAsNonRoot": True}}},
        ),
        "spec.podSpec.aerospikeInitContainer.securityContext.runAsNonRoot",
        "runAsUser",
        db(context=USER | {"runAsNonRoot": True}),
    ),
    "a claim that belongs to root": (
        db(on_file(), on=[data()], context=USER),
        "spec.podSpec.securityContext.fsGroup",
        "'data'",
        db(on_file(), on=[data()], context=USER, pod={"securityContext": {"fsGroup": 1001}}),
    ),
    "a device that belongs to root": (
        db(ON_DEVICE, on=[device()], context=USER),
        f"{ENGINE}.devices",
        "supplementalGroups",
        db(
            ON_DEVICE,
            on=[device()],
            context=USER,
            pod={"securityContext": {"supplementalGroups": [6]}},
        ),
    ),
    "a device of the host": (
        db(ON_DEVICE, on=[HOST_DEVICE]),
        f"{ENGINE}.devices",
        "privileged",
        db(ON_DEVICE, on=[HOST_DEVICE], context=PRIVILEGED),
    ),
    "a user for the server to become": (
        db(service={"user": "aerospike"}),
        f"{CONFIG}.service.user",
        "runAsUser",
        db(service={"user": "root", "group": "root"}),
    ),
    "root for a server that is not": (
        db(service={"group": "root"}, context=USER | {"runAsGroup": 1001}),
        f"{CONFIG}.service.group",
        "insufficient privileges",
        db(context=USER),
    ),
    "pinning": (
        db(service={"auto-pin": "cpu"}),
        f"{CONFIG}.service.auto-pin",
        "hostNetwork",
        db(service={"auto-pin": "none"}),
    ),
    "best practices": (
        db(service={"enforce-best-practices": True}),
        f"{CONFIG}.service.enforce-best-practices",
        "stops",
        db(service={"enforce-best-practices": False}),
    ),
    "more files than a container may open": (
        db(service={"proto-fd-max": 2_000_000}),
        f"{CONFIG}.service.proto-fd-max",
        "open-file limit",
        db(service={"proto-fd-max": 100_000}),
    ),
    "a kernel setting of the whole node": (
        db(pod={"securityContext": {"sysctls": [{"name": "vm.dirty_bytes", "value": "1"}]}}),
        "spec.podSpec.securityContext.sysctls[0].name",
        "on the node",
        db(pod={"securityContext": {"sysctls": [{"name": "kernel.shmmax", "value": "1"}]}}),
    ),
    "no time to stop": (
        db(pod={"terminationGracePeriodSeconds": 0}),
        "spec.podSpec.terminationGracePeriodSeconds",
        "killed",
        db(pod={"terminationGracePeriodSeconds": 30}),
    ),
    "a sidecar on the server's port": (
        db(pod=sidecar(3000)),
        "spec.podSpec.sidecars[0].ports[0].containerPort",
        "the server",
        db(pod=sidecar(8080)),
    ),
    "a sidecar on the exporter's port": (
        db(pod=sidecar(9145), spec={"monitoring": {"enabled": True}}),
        "spec.podSpec.sidecars[0].ports[0].containerPort",
        "the exporter",
        db(pod=sidecar(9145)),
    ),
    "a zone that the node selector excludes": (
        db(
            pod={"nodeSelector": {"topology.kubernetes.io/zone": "a"}},
            spec={"rackConfig": racks({"id": 1, "zone": "b"})},
        ),
        "spec.rackConfig.racks[0].zone",
        "no node",
        db(spec={"rackConfig": racks({"id": 1, "zone": "b"})}),
    ),
    "loopback advertised": (
        listener(**{"access-address": "127.0.0.1"}),
        f"{LISTENER}.access-addresses",
        "their own",
        listener(**{"access-address": "MY_POD_IP"}),
    ),
    "one address for every node": (
        listener(**{"alternate-access-address": "203.0.113.7"}),
        f"{LISTENER}.alternate-access-addresses",
        "all 3",
        listener({"size": 1}, **{"alternate-access-address": "203.0.113.7"}),
    ),
    "the node's address with no port on it": (
        listener(**{"access-address": "MY_NODE_IP"}),
        f"{LISTENER}.access-addresses",
        "hostInternal",
        listener(pod={"hostNetwork": True}, **{"access-address": "MY_NODE_IP"}),
    ),
    "a port that the pod does not listen on": (
        listener(**{"access-port": 4000}),
        f"{LISTENER}.access-port",
        "listens on 3000",
        listener(**{"access-port": 3000}),
    ),
    "binding to the node's address": (
        listener(address="MY_NODE_IP"),
        f"{LISTENER}.addresses",
        "hostNetwork",
        listener(address="MY_NODE_IP", pod={"hostNetwork": True}),
    ),
    "no loopback for the exporter": (
        listener(
            {"monitoring": {"enabled": True}}, address="MY_POD_IP", **{"disable-localhost": True}
        ),
        f"{LISTENER}.disable-localhost",
        "exporter",
        listener({"monitoring": {"enabled": True}}, address="MY_POD_IP"),
    ),
    "a load balancer in front of pod addresses": (
        manifest(seedsFinderServices={"loadBalancer": {}}),
        "spec.seedsFinderServices.loadBalancer",
        "only pod addresses",
        asdb(seedsFinderServices={"loadBalancer": {}}),
    ),
    "a load balancer in front of the fabric": (
        asdb(seedsFinderServices={"loadBalancer": {"targetPort": 3001}}),
        "spec.seedsFinderServices.loadBalancer.targetPort",
        "no clients",
        asdb(seedsFinderServices={"loadBalancer": {"targetPort": 3000}}),
    ),
}
# Kubernetes would make no pod of these.
ERRORS = {
    "root that may not be root": (
        db(context={"runAsUser": 0}, pod={"securityContext": {"runAsNonRoot": True}}),
        "spec.podSpec.securityContext.runAsNonRoot",
    ),
    "privileges that may not be gained": (
        db(context=PRIVILEGED | {"allowPrivilegeEscalation": False}),
        f"{SERVER}.securityContext.allowPrivilegeEscalation",
    ),
    "mounts that reach the host without privileges": (
        db(on=[{"name": "a", "source": {"emptyDir": {}}, "aerospike": BOTH_WAYS}]),
        f"{V0}.aerospike",
    ),
    "an octal mode written in decimal": (keyed(defaultMode=644), f"{V0}.source.secret.defaultMode"),
}


def about(document):
    """Leave out the advice on persistence, which some of these manifests rightly get as well."""
    findings = parse_cluster(document).findings
    advice = ("does not survive the pod", "stays on the node", "below the replication-factor")
    return [f for f in findings if not any(words in f.message for words in advice)]


@pytest.mark.parametrize(("faulty", "path", "words", "mended"), WARNINGS.values(), ids=WARNINGS)
def test_warning(faulty, path, words, mended):
    (finding,) = about(faulty)
    assert (finding.path, finding.warning) == (path, True)
    assert words in finding.message
    assert about(mended) == []


@pytest.mark.parametrize(("faulty", "path"), ERRORS.values(), ids=ERRORS)
def test_error(faulty, path):
    assert [error.path for error in parse_cluster(faulty).errors] == [path]


def test_a_racks_own_settings_are_blamed_on_the_rack():
    own = {"id": 2, "aerospikeConfig": config(on_file("16G"))}
    (finding,) = about(db(on_file(), on=[data()], spec={"rackConfig": racks({"id": 1}, own)}))
    assert finding.path.startswith("spec.rackConfig.racks[1].aerospikeConfig.namespaces[0]")


@pytest.mark.parametrize(
    ("document", "noted"),
    [
        (db(), True),
        (db(service={"feature-key-file": "/etc/aerospike/features.conf"}), True),
        (db(on=[volume("/etc/aerospike", secret={"secretName": "k"})]), False),
        (db(spec={"size": 1}), False),
        (keyed(), False),
        (manifest(), False),
    ],
)
def test_the_images_own_key_is_for_one_node(document, noted):
    assert ["one node" in note.message for note in parse_cluster(document).notes] == [True] * noted
