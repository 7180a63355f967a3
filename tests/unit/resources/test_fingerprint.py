import json

import pytest

from controller.model.cluster import (
    AccessControl,
    Address,
    AlertRules,
    Amount,
    ContainerSettings,
    Metadata,
    Monitoring,
    Mount,
    Network,
    ServiceMonitor,
    Storage,
    User,
    Volume,
)
from controller.resources.fingerprint import blocked_nodes_hash, config_hash, pod_hash
from controller.resources.settings import server_settings
from tests.unit.resources.clusters import ON_ENTERPRISE, claim, cluster, config, device

ADMIN = User(name="root", secret_name="root-password")
BASE = {"volumes": [claim(), device()], "monitoring": Monitoring(image="exporter:1")}


def hashes(of):
    return config_hash(server_settings(of, of.racks[0])), pod_hash(of, of.racks[0])


ELABORATE = cluster(
    **ON_ENTERPRISE,
    settings=config(security={}, listener={"port": 3000, "tls-port": 4333, "tls-name": "db"}),
    pod={
        "server": ContainerSettings(resources={"limits": {"memory": "2Gi"}}),
        "sidecars": ({"name": "logs", "image": "logs:1"},),
        "one_per_host": True,
        "host_network": True,
        "readiness_gate": True,
        "metadata": Metadata(labels={"team": "a"}),
    },
    rack={"zone": "z", "region": "r", "node_name": "n", "rack_label": "l"},
    volumes=[
        claim(sub_path="db", sidecars=(Mount(path="/data", container="logs", read_only=True),)),
        device(),
        Volume(
            name="tmp",
            source={"emptyDir": {}},
            init_containers=(Mount(path="/tmp", container="aerospike-init"),),
        ),
    ],
    rack_aware_namespaces=("test",),
    rack_override=True,
    blocked_nodes=("b", "a"),
    network=Network(
        access=Address(type="hostInternal"),
        alternate_access=Address(type="hostExternal"),
        tls_access=Address(type="configuredIP"),
        fabric=Address(type="customInterface", networks=("fast",)),
        pod_service_type="NodePort",
    ),
    monitoring=Monitoring(image="exporter:1", metric_labels={"team": "a"}),
    access_control=AccessControl(users=(ADMIN,), admin=ADMIN),
)


def test_fingerprints_never_change_between_releases():
    """Running pods carry these values. If this fails, the change restarts every user's database
    when they upgrade the operator: fix the change, not the test."""
    assert hashes(cluster()) == ("ce7f69cd6443fb6b", "6962d8761c946c3c")
    assert hashes(ELABORATE) == ("6947c6828bfb4fc5", "c633276f717a5237")
    assert blocked_nodes_hash(ELABORATE) == "0473ef2dc0d324ab"


SAME_POD = {
    "size": {"size": 5, "rack": {"size": 5}},
    "identity": {"uid": "other", "generation": 9},
    "blocked nodes": {"blocked_nodes": ("a",)},
    "pacing": {"restart_batch": Amount(value=2), "ordered_start": False, "paused": True},
    "server config": {"settings": config(service={"proto-fd-max": 2000})},
    "access type": {"network": Network(access=Address(type="hostInternal"), policy="cilium")},
    "order of volumes": {"volumes": [device(), claim()]},
    "claim size and metadata": {
        "volumes": [
            claim(
                spec={"size": "2Gi", "size_bytes": 2**31, "metadata": Metadata(labels={"a": ""})}
            ),
            device(),
        ]
    },
    "volume policies": {
        "rack": {
            "storage": Storage(
                volumes=(claim(cascade_delete=True), device(init_method="dd", wipe_method="dd")),
                cleanup_threads=4,
                local_classes=("local",),
            )
        }
    },
    "autoscaler annotations": {
        "pod": {
            "metadata": Metadata(
                annotations={
                    "karpenter.sh/do-not-disrupt": "true",
                    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
                }
            )
        }
    },
    "objects for Prometheus": {
        "monitoring": Monitoring(
            image="exporter:1", service_monitor=ServiceMonitor(), alert_rules=AlertRules()
        )
    },
    "defaults spelt out": {
        "pod": {"preference_policy": json.loads('"Respect"'), "server": ContainerSettings()},
        "monitoring": Monitoring(image="exporter:1", port=int("9145")),
    },
}

NEW_POD = {
    "image": {"image": "aerospike:ce-8.1.2.0"},
    "resources": {"pod": {"server": ContainerSettings(resources={"limits": {"cpu": "1"}})}},
    "annotation": {"pod": {"metadata": Metadata(annotations={"a": "b"})}},
    "host ports": {"pod": {"host_ports": True}},
    "zone": {"rack": {"zone": "z"}},
    "mount path": {"volumes": [claim(path="/data"), device()]},
    "one volume fewer": {"volumes": [claim()]},
    "port": {"settings": config(admin={"port": 3003})},
    "security, which changes the probe": {"settings": config(security={})},
    "work directory": {"settings": config(service={"work-directory": "/work"})},
    "exporter": {"monitoring": Monitoring(image="exporter:2")},
    "no exporter": {"monitoring": None},
    "secondary network": {"network": Network(access=Address(networks=("fast",)))},
}


@pytest.mark.parametrize("edit", SAME_POD.values(), ids=SAME_POD.keys())
def test_edits_that_need_no_new_pod(edit):
    assert hashes(cluster(**BASE | edit))[1] == hashes(cluster(**BASE))[1]


@pytest.mark.parametrize("edit", NEW_POD.values(), ids=NEW_POD.keys())
def test_edits_that_need_a_new_pod(edit):
    assert hashes(cluster(**BASE | edit))[1] != hashes(cluster(**BASE))[1]


def test_config_hash_follows_values_and_not_the_order_of_keys():
    assert config_hash({"a": 1, "b": {"c": 2, "d": 3}}) == config_hash(
        {"b": {"d": 3, "c": 2}, "a": 1}
    )
    assert config_hash({"a": 1}) != config_hash({"a": 2})


def test_blocked_nodes_are_a_set():
    assert blocked_nodes_hash(cluster()) == ""
    assert blocked_nodes_hash(cluster(blocked_nodes=("a", "b", "a"))) == blocked_nodes_hash(
        ELABORATE
    )
