"""What the user wants of a cluster, as a few flat fields, and the manifest that says so."""

import base64

from msgspec import Struct

from controller.model.annotations import ALLOW_DATA_LOSS, MAINTENANCE_UNTIL
from controller.model.dialect import ACKO, ASDB, DIALECTS, KIND
from tests.soak.volumes import LOCAL

NAME = "db"
ADMIN_SECRET = "admin-login"
GIB = 2**30
WINDOW_SECONDS = 60
SEGMENT = "example.com/segment"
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
    cache: bool = False  # a second namespace
    cache_factor: int = 2
    cache_in_file: bool = False  # beside the first one's, if that has one; or else in memory
    cache_empty: bool = False  # no client writes to it
    segment: str = ""  # a label by which a NetworkPolicy keeps pods apart
    secured: bool = False
    password: str = "first"  # the admin's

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
    directory: str = "/data"  # of the data files
    mount: str = "/data"  # that directory, or one above it
    sub_path: str = ""
    cold_start_empty: bool = False
    refills: bool = True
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
    hibernated: bool = False
    window: str = ""  # the minute of the hour at which one opens; a history begins at minute 0
    maintain_now: bool = False

    @property
    def namespaces(self):
        return ["test", "cache"] if self.cache else ["test"]

    @property
    def filled_namespaces(self):
        return ["test"] if self.cache_empty else self.namespaces

    @property
    def copies(self):
        """How many there are of each namespace, once the cluster is complete."""
        factors = {"test": self.factor, "cache": self.cache_factor}
        return {name: min(self.size, factors[name]) for name in self.namespaces}

    @property
    def has_files(self):
        return self.storage in ("file", "scratch")

    @property
    def volatile_namespaces(self):
        """Those of which a pod that moves to another node starts with no record."""
        return self.namespaces if self.rotates_local else self.unsaved_namespaces

    @property
    def unsaved_namespaces(self):
        """Those of which a pod that is made anew on its own volumes starts with no record."""
        if not self.has_claims:
            return self.namespaces
        volatile = {
            "test": self.cold_start_empty,
            "cache": not (self.cache_in_file and self.has_files),
        }
        return [name for name in self.namespaces if volatile[name]]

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
        if self.segment:
            pod["metadata"] = {"labels": {SEGMENT: self.segment}}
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
        if not self.refills:
            spec["refillOnColdStart"] = False
        if self.hibernated:
            spec["hibernated"] = True
        if self.window:
            window = {"schedule": f"{self.window} * * * *", "duration": f"{WINDOW_SECONDS}s"}
            spec["maintenanceWindows"] = [window]
        if self.monitored:
            spec["monitoring"] = {"enabled": True, "serviceMonitor": {"enabled": True}}
        if self.operation:
            spec["operations"] = [dict(zip(("id", "kind"), self.operation, strict=True))]
        if self.secured:
            roles = ["sys-admin", "user-admin"]
            admin = {"name": "admin", "secretName": ADMIN_SECRET, "roles": roles}
            spec["aerospikeAccessControl"] = {"users": [admin]}
        annotations = {ALLOW_DATA_LOSS: "true"} if self.allow_loss else {}
        if self.maintain_now:
            annotations[MAINTENANCE_UNTIL] = "2100-01-01T00:00:00Z"
        return {
            "apiVersion": DIALECTS[self.group].api_version,
            "kind": KIND,
            "metadata": {"name": NAME, "annotations": annotations},
            "spec": spec,
        }

    def secret(self):
        password = base64.b64encode(self.password.encode()).decode()
        return {"metadata": {"name": ADMIN_SECRET}, "data": {"password": password}}

    def _config(self):
        engines = {
            "memory": {"type": "memory", "data-size": GIB},
            "block": {"type": "device", "devices": ["/dev/data"]},
            "file": {
                "type": "device",
                "files": [f"{self.directory}/test.dat"],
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
        if self.cold_start_empty and self.storage != "memory":
            test["storage-engine"] = engines[self.storage] | {"cold-start-empty": True}
        if self.strong:
            test["strong-consistency"] = True
        cache = {
            "name": "cache",
            "replication-factor": self.cache_factor,
            "storage-engine": engines["memory"],
        }
        if self.cache_in_file and self.has_files:
            files = {"files": [f"{self.directory}/cache.dat"], "filesize": GIB // 4}
            cache["storage-engine"] = engines["file"] | files
        service = {"proto-fd-max": self.fd_max}
        if self.quorum > 1:
            service["min-cluster-size"] = self.quorum
        if self.fill_delay:
            service["migrate-fill-delay"] = self.fill_delay
        config = {"service": service, "namespaces": [test, cache] if self.cache else [test]}
        if self.secured:
            config["security"] = {}
        return config

    def _attachment(self):
        if self.storage == "block":
            return {"path": "/dev/data"}
        options = {"subPath": self.sub_path} if self.sub_path else {}
        if options and self.group == ASDB.group:
            options = {"mountOptions": options}
        return {"path": self.mount} | options

    def _storage(self):
        if self.storage == "memory":
            return {}
        if self.storage == "scratch":
            volume = {"name": "data", "source": {"emptyDir": {}}, "aerospike": self._attachment()}
            return {"volumes": [volume]}
        block = self.storage == "block"
        claim = {
            "storageClass": self.storage_class,
            "size": f"{self.volume_gib}Gi",
            "volumeMode": "Block" if block else "Filesystem",
        }
        volume = {
            "name": "data",
            "source": {"persistentVolume": claim},
            "aerospike": self._attachment(),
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
