"""A small valid cluster, for tests to vary."""

from controller.model.dialect import ACKO, KIND
from tests.sandbox.api import Json

IMAGE = "aerospike:ce-8.1.1.1"


def cluster_manifest(
    name: str = "db",
    size: int = 3,
    replication_factor: int = 2,
    persistent: bool = False,
    storage_class: str = "standard",
    **spec: object,
) -> Json:
    """One namespace, `test`: in memory, or in a file on a volume named `data`."""
    engine: Json = {"type": "memory", "data-size": 1 << 30}
    storage = {}
    if persistent:
        engine = {"type": "device", "files": ["/opt/aerospike/data/test.dat"], "filesize": 1 << 30}
        volume = {
            "name": "data",
            "source": {"persistentVolume": {"storageClass": storage_class, "size": "2Gi"}},
            "aerospike": {"path": "/opt/aerospike/data"},
        }
        storage = {"storage": {"volumes": [volume]}}
    namespace = {"name": "test", "replication-factor": replication_factor, "storage-engine": engine}
    return {
        "apiVersion": ACKO.api_version,
        "kind": KIND,
        "metadata": {"name": name},
        "spec": {
            "size": size,
            "image": IMAGE,
            "aerospikeConfig": {"namespaces": [namespace]},
            **storage,
            **spec,
        },
    }
