"""What the user wants of a cluster, as a few flat fields, and the manifest that says so."""

from msgspec import Struct

from controller.api.annotations import ALLOW_DATA_LOSS
from controller.api.dialect import ACKO, DIALECTS, KIND
from tests.soak.volumes import LOCAL

NAME = "db"
GIB = 2**30
DEFAULT_FD_MAX = 15000
UNSTARTABLE_FD_MAX = 2_000_000  # above the container's limit on open files


class Intent(Struct, frozen=True, kw_only=True, repr_omit_defaults=True):
    group: str = ACKO.group
    enterprise: bool = False
    strong: bool = False
    rack_aware: bool = False
    fill_delay: int = 0

    size: int = 3
    factor: int = 2
    racks: tuple[tuple[int, str], ...] = ((1, ""),)  # ids and revisions
    quorum: int = 1  # min-cluster-size
    cache: bool = False  # a second namespace, in memory

    image: str = "8.1.1.1"  # with `missing` in it, it cannot be pulled; with `crashing`, not run
    cpu: int = 1
    unschedulable: bool = False
    blocked: tuple[str, ...] = ()
    sprigs: int = 256  # a static setting
    fd_max: int = DEFAULT_FD_MAX  # a live one
    dynamic: bool = False

    storage: str = "memory"  # or `scratch` (a file in an emptyDir), `file`, or `block`
    storage_class: str = "standard"
    volume_gib: int = 2
    cascade: bool = False
    cleans: bool = False  # whether it has an init method and a wipe method
    rotates_local: bool = False
    recovers_local: bool = False

    restart_batch: int = 1
    shrink_batch: int = 1
    ignorable: int = 0
    max_unavailable: int = 1
    gates: bool = False
    parallel: bool = True
    operation: tuple[str, ...] = ()  # its id and its kind
    monitored: bool = False
    paused: bool = False
    allow_loss: bool = False

    @property
    def namespaces(self):
        return ["test", "cache"] if self.cache else ["test"]

    @property
    def has_claims(self):
        return self.storage in ("file", "block")

    @property
    def set_names(self):
        return ["-".join(filter(None, (NAME, str(n), revision))) for n, revision in self.racks]

    @property
    def pod_names(self):
        share, extra = divmod(self.size, len(self.racks))
        return {
            f"{name}-{ordinal}"
            for index, name in enumerate(self.set_names)
            for ordinal in range(share + (index < extra))
        }

    @property
    def image_name(self):
        return f"aerospike:{'ee' if self.enterprise else 'ce'}-{self.image}"

    def manifest(self):
        racks = [{"id": n} | ({"revision": v} if v else {}) for n, v in self.racks]
        pod = {
            "aerospikeContainer": {"resources": {"requests": {"cpu": str(self.cpu)}}},
            "readinessGateEnabled": self.gates,
            "podManagementPolicy": "Parallel" if self.parallel else "OrderedReady",
            "nodeSelector": {"pool": "none"} if self.unschedulable else {},
        }
        spec = {
            "size": self.size,
            "image": self.image_name,
            "aerospikeConfig": self._config(),
            "enableDynamicConfigUpdate": self.dynamic,
            "storage": self._storage(),
            "podSpec": pod,
            "rackConfig": {
                "racks": racks,
                "namespaces": ["test"] if self.rack_aware else [],
                "rollingUpdateBatchSize": self.restart_batch,
                "scaleDownBatchSize": self.shrink_batch,
                "maxIgnorablePods": self.ignorable,
            },
            "maxUnavailable": self.max_unavailable,
            "k8sNodeBlockList": list(self.blocked),
            "paused": self.paused,
        }
        if self.monitored:
            spec["monitoring"] = {"enabled": True, "serviceMonitor": {"enabled": True}}
        if self.operation:
            spec["operations"] = [dict(zip(("id", "kind"), self.operation, strict=True))]
        annotations = {ALLOW_DATA_LOSS: "true"} if self.allow_loss else {}
        return {
            "apiVersion": DIALECTS[self.group].api_version,
            "kind": KIND,
            "metadata": {"name": NAME, "annotations": annotations},
            "spec": spec,
        }

    def _config(self):
        engines = {
            "memory": {"type": "memory", "data-size": GIB},
            "block": {"type": "device", "devices": ["/dev/data"]},
            "file": {
                "type": "device",
                "files": ["/data/test.dat"],
                "filesize": (self.volume_gib - 1) * GIB,
            },
        }
        engines["scratch"] = engines["file"]
        test = {
            "name": "test",
            "replication-factor": self.factor,
            "partition-tree-sprigs": self.sprigs,
            "storage-engine": engines[self.storage],
        }
        if self.strong:
            test["strong-consistency"] = True
        cache = {"name": "cache", "replication-factor": 2, "storage-engine": engines["memory"]}
        service = {"proto-fd-max": self.fd_max}
        if self.quorum > 1:
            service["min-cluster-size"] = self.quorum
        if self.fill_delay:
            service["migrate-fill-delay"] = self.fill_delay
        return {"service": service, "namespaces": [test, cache] if self.cache else [test]}

    def _storage(self):
        if self.storage == "memory":
            return {}
        if self.storage == "scratch":
            source = {"emptyDir": {}}
            return {"volumes": [{"name": "data", "source": source, "aerospike": {"path": "/data"}}]}
        block = self.storage == "block"
        claim = {
            "storageClass": self.storage_class,
            "size": f"{self.volume_gib}Gi",
            "volumeMode": "Block" if block else "Filesystem",
        }
        volume = {
            "name": "data",
            "source": {"persistentVolume": claim},
            "aerospike": {"path": "/dev/data" if block else "/data"},
            "cascadeDelete": self.cascade,
        }
        if self.cleans:
            method = "dd" if block else "deleteFiles"
            volume |= {"initMethod": method, "wipeMethod": method}
        return {
            "volumes": [volume],
            "localStorageClasses": [LOCAL],
            "deleteLocalStorageOnRestart": self.rotates_local,
            "deleteLocalStorageOnPodRecovery": self.recovers_local,
        }
