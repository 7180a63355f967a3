"""Model values for the builders' tests, made without the parser."""

from controller.model.cluster import ClaimSpec, Cluster, Mount, PodSettings, Rack, Storage, Volume
from controller.model.dialect import ACKO
from controller.model.edition import COMMUNITY, ENTERPRISE
from controller.resources.stateful_set import build_stateful_set

ON_ENTERPRISE = {"image": "aerospike:ee-8.1.1.1", "edition": ENTERPRISE}
TLS_ONLY = {"tls-port": 4333, "tls-name": "db"}

# As a user may write a quantity, and as the API server stores it.
QUANTITIES = {
    "0": "0",
    "0.5": "500m",
    "1000m": "1",
    "1500m": "1500m",
    "2000": "2k",
    "1.5G": "1500M",
    "1073741824": "1073741824",
    "1024Mi": "1Gi",
    "1.5Gi": "1536Mi",
    "1000Mi": "1000Mi",
    "0.5Ki": "512",
    "1.5Ki": "1536",
    "0.1Gi": "107374182400m",
    "1e4": "10e3",
    "1e1": "10",
    "2E": "2E",
}


def config(*, listener=None, admin=None, service=None, **sections):
    network = {
        "service": listener or {"port": 3000},
        "heartbeat": {"mode": "mesh", "port": 3002},
        "fabric": {"port": 3001},
    }
    return {
        "service": {"cluster-name": "db", **(service or {})},
        "logging": [{"name": "console", "any": "info"}],
        "network": network | ({"admin": admin} if admin else {}),
        "namespaces": [namespace("test")],
        **sections,
    }


def namespace(name, **settings):
    return {"name": name, "storage-engine": {"type": "memory", "data-size": 2**30}, **settings}


def claim(name="data", path="/opt/aerospike/data", *, spec=None, sub_path="", **fields):
    return Volume(
        name=name,
        claim=ClaimSpec(**{"size": "1Gi", "size_bytes": 2**30, **(spec or {})}),
        server=Mount(path=path, sub_path=sub_path),
        **fields,
    )


def device(name="disk", path="/dev/disk", **fields):
    return claim(name, path, spec={"block": True}, **fields)


def cluster(*, pod=None, volumes=(), rack=None, settings=None, **fields):
    """A cluster of one rack. `pod` and `rack` are fields of that rack's PodSettings and Rack."""
    rack_fields = {
        "id": 1,
        "name": "db-1",
        "size": 3,
        "config": settings or config(),
        "storage": Storage(volumes=tuple(volumes)),
        "pod": PodSettings(**(pod or {})),
    }
    cluster_fields = {
        "dialect": ACKO,
        "namespace": "shop",
        "name": "db",
        "uid": "uid-1",
        "size": 3,
        "image": "aerospike:ce-8.1.1.1",
        "edition": COMMUNITY,
        "version": (8, 1, 1, 1),
        "racks": (Rack(**rack_fields | (rack or {})),),
    }
    return Cluster(**cluster_fields | fields)


def stateful_set(of, **options):
    return build_stateful_set(of, of.racks[0], replicas=3, **options)


def pod_spec(**fields):
    return stateful_set(cluster(**fields))["spec"]["template"]["spec"]


def named(items, name):
    (item,) = (item for item in items if item["name"] == name)
    return item
