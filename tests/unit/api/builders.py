"""Small manifests for tests. Keyword arguments are spec fields; None leaves one out."""

from controller.api.parse import parse_cluster
from controller.model.dialect import ACKO, ASDB

COMMUNITY = "aerospike:ce-8.1.1.1"
ENTERPRISE = "aerospike/aerospike-server-enterprise:8.1.1.0"
BOUNDS = {"acko.io/autoscaler-min-size": "2", "acko.io/autoscaler-max-size": "6"}


def namespace(name="test", factor=2, **engine):
    engine = {"type": "device", **engine} if engine else {"type": "memory", "data-size": 2**30}
    return {"name": name, "replication-factor": factor, "storage-engine": engine}


def config(*namespaces, **sections):
    return {"namespaces": list(namespaces or [namespace()]), **sections}


def manifest(dialect=ACKO, /, *, name="db", annotations=None, **spec):
    spec = {
        "size": 3,
        "image": COMMUNITY,
        "aerospikeConfig": config(),
        "validationPolicy": {"skipWorkDirValidate": True},
        **spec,
    }
    return {
        "apiVersion": dialect.api_version,
        "kind": "AerospikeCluster",
        "metadata": {"name": name, **({"annotations": annotations} if annotations else {})},
        "spec": {key: value for key, value in spec.items() if value is not None},
    }


def asdb(**spec):
    return manifest(ASDB, **spec)


def claim(name="data", path="/opt/aerospike", size="10Gi", *, volume=None, **fields):
    source = {"persistentVolume": {"size": size, **fields}}
    return {"name": name, "source": source, "aerospike": {"path": path}, **(volume or {})}


def volumes(*entries, **storage):
    return {"volumes": list(entries), **storage}


def racks(*entries, **rack_config):
    return {"racks": list(entries), **rack_config}


def admin(name="admin", **fields):
    return {"name": name, "secretName": "pw", "roles": ["sys-admin", "user-admin"], **fields}


def secured(*users, roles=(), **spec):
    control = {"users": list(users or [admin()]), "roles": list(roles)}
    defaults = {"aerospikeConfig": config(security={}), "aerospikeAccessControl": control}
    return manifest(image=ENTERPRISE, **(defaults | spec))


def template(name="shared", **spec):
    metadata = {"name": name}
    return {
        "apiVersion": ACKO.api_version,
        "kind": "AerospikeClusterTemplate",
        "metadata": metadata,
        "spec": spec,
    }


def lowered(document, **options):
    parsed = parse_cluster(document, **options)
    assert parsed.cluster, [str(error) for error in parsed.errors]
    return parsed.cluster


def rich(dialect=ACKO):
    """A valid manifest that uses most sections."""
    own = {"matchLabels": dialect.selector("db")}
    term = {"labelSelector": own, "topologyKey": "topology.kubernetes.io/zone"}
    pod = {
        "affinity": {
            "podAntiAffinity": {
                "preferredDuringSchedulingIgnoredDuringExecution": [
                    {"weight": 5, "podAffinityTerm": term}
                ]
            }
        },
        "topologySpreadConstraints": [{"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **term}],
        "tolerations": [{"key": "db", "operator": "Exists"}],
        "aerospikeContainer": {"resources": {"requests": {"cpu": 0.5}, "limits": {"cpu": "1"}}},
        "sidecars": [
            {
                "name": "logs",
                "image": "busybox:1",
                "volumeMounts": [{"name": "data", "mountPath": "/d"}],
            }
        ],
        "metadata": {"labels": {"team": "a"}},
        "multiPodPerHost": True,
    }
    extras = (
        {
            "monitoring": {"enabled": True, "serviceMonitor": {"enabled": True}},
            "podService": {"serviceType": "LoadBalancer"},
        }
        if dialect is ACKO
        else {}
    )
    return manifest(
        dialect,
        image=ENTERPRISE,
        aerospikeConfig=config(namespace(devices=["/dev/ns"]), security={}),
        storage=volumes(claim(), claim("ns", "/dev/ns", volumeMode="Block")),
        podSpec=pod,
        rackConfig=racks(
            {"id": 1, "zone": "a", "revision": "v1"},
            {"id": 2, "aerospikeConfig": {"service": {"proto-fd-max": 2000}}},
            namespaces=["test"],
            rollingUpdateBatchSize="50%",
        ),
        operations=[{"id": "a", "kind": "PodRestart", "podList": ["db-2-0"]}],
        aerospikeAccessControl={
            "users": [admin()],
            "roles": [{"name": "r", "privileges": ["read.test"]}],
        },
        seedsFinderServices={"loadBalancer": {"loadBalancerSourceRanges": ["10.0.0.0/8"]}},
        unschedulableTimeout="90s",
        **extras,
    )
