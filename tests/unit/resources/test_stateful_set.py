import pytest

from controller.model.cluster import (
    AccessControl,
    Address,
    ClientCert,
    ContainerSettings,
    Metadata,
    Monitoring,
    Mount,
    Network,
    SecretFile,
    User,
    Volume,
)
from controller.model.dialect import ACKO, ASDB
from controller.resources import contract
from tests.unit.resources.clusters import (
    ON_ENTERPRISE,
    TLS_ONLY,
    claim,
    cluster,
    config,
    device,
    named,
    pod_spec,
    stateful_set,
)

RESTRICTED = {
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"]},
}


def server(**fields):
    return named(pod_spec(**fields)["containers"], contract.SERVER_CONTAINER)


def mounts(container):
    return [(mount["mountPath"], mount["name"]) for mount in container["volumeMounts"]]


def environment(container):
    return {variable["name"]: variable.get("value") for variable in container["env"]}


def test_the_controller_never_paces_or_replaces_pods_itself():
    spec = stateful_set(cluster())["spec"]
    assert (spec["podManagementPolicy"], spec["updateStrategy"]["type"]) == ("Parallel", "OnDelete")


@pytest.mark.parametrize("dialect", [ACKO, ASDB], ids=lambda dialect: dialect.group)
def test_each_set_selects_its_own_pods_and_no_others(dialect):
    racks = [{}, {"revision": "v2"}, {"id": 2}]
    specs = [stateful_set(cluster(dialect=dialect, rack=rack))["spec"] for rack in racks]
    for selecting in specs:
        assert contract.BUDGETED not in selecting["selector"]["matchLabels"]
        for selected in specs:
            labels = selected["template"]["metadata"]["labels"]
            matches = selecting["selector"]["matchLabels"].items() <= labels.items()
            assert matches == (selecting is selected)


def test_user_metadata_is_kept_but_cannot_replace_ours():
    metadata = Metadata(
        labels={"team": "a", contract.CLUSTER: "other"},
        annotations={"karpenter.sh/do-not-disrupt": "true"},
    )
    pod = stateful_set(cluster(pod={"metadata": metadata}))["spec"]["template"]["metadata"]
    assert {"team": "a", "app": "aerospike", contract.CLUSTER: "db"}.items() <= pod[
        "labels"
    ].items()
    assert set(pod["annotations"]) == {
        "karpenter.sh/do-not-disrupt",
        contract.FORMAT,
        contract.CONFIG_HASH,
        contract.POD_HASH,
    }


def test_annotations_name_unprepared_pods_blocked_nodes_and_networks():
    network = Network(access=Address(networks=("a", "b")), fabric=Address(networks=("a",)))
    built = stateful_set(cluster(blocked_nodes=("n",), network=network), unprepared=["y", "x"])
    annotations = built["spec"]["template"]["metadata"]["annotations"]
    assert annotations[contract.UNPREPARED] == "x y"
    assert annotations["k8s.v1.cni.cncf.io/networks"] == "a,b"
    assert contract.BLOCKED_NODES_HASH in annotations


def test_only_a_stored_cluster_owns_its_objects():
    assert "ownerReferences" not in stateful_set(cluster(uid=""))["metadata"]
    (owner,) = stateful_set(cluster())["metadata"]["ownerReferences"]
    assert (owner["uid"], owner["controller"]) == ("uid-1", True)


def test_live_claim_templates_are_kept_even_if_there_are_none():
    grown, live = cluster(volumes=[claim()]), [{"metadata": {"name": "as-created"}}]
    assert stateful_set(grown, claim_templates=live)["spec"]["volumeClaimTemplates"] == live
    assert "volumeClaimTemplates" not in stateful_set(grown, claim_templates=[])["spec"]


def test_the_service_account_and_its_alias_are_always_stated():
    for given, stated in (("", "default"), ("backup", "backup")):
        spec = pod_spec(pod={"service_account": given})
        assert (spec["serviceAccountName"], spec["serviceAccount"]) == (stated, stated)


def test_pods_get_a_token_only_with_a_service_account_of_their_own():
    assert pod_spec()["automountServiceAccountToken"] is False
    assert "automountServiceAccountToken" not in pod_spec(pod={"service_account": "backup"})


SCRATCH = {
    "no volume": ([], "/opt/aerospike", ["/opt/aerospike"]),
    "a volume below it": ([claim()], "/opt/aerospike", ["/opt/aerospike"]),
    "a volume on it": ([claim(path="/opt/aerospike/")], "/opt/aerospike", []),
    "a volume above it": ([claim(path="/opt")], "/opt/aerospike", []),
    "a work directory inside it": ([], "/opt/aerospike/work", ["/opt/aerospike"]),
    "a work directory elsewhere": ([], "/state", ["/opt/aerospike", "/state"]),
    "a work directory on a volume": ([claim(path="/state")], "/state/a", ["/opt/aerospike"]),
}


@pytest.mark.parametrize(("volumes", "work", "expected"), SCRATCH.values(), ids=SCRATCH.keys())
def test_the_server_always_has_somewhere_to_write(volumes, work, expected):
    container = server(volumes=volumes, settings=config(service={"work-directory": work}))
    ours = [path for path, name in mounts(container) if name.startswith("acko-")]
    assert [path for path in ours if not path.startswith("/etc/acko/")] == expected


def test_the_init_container_sees_every_claim_as_the_server_does():
    spec = pod_spec(volumes=[claim(sub_path="db"), device()])
    (init,) = spec["initContainers"]
    assert named(init["volumeMounts"], "data") == {
        "name": "data",
        "mountPath": "/etc/acko/volumes/data",
        "subPath": "db",
    }
    assert init["volumeDevices"] == [{"name": "disk", "devicePath": "/etc/acko/volumes/disk"}]
    assert spec["containers"][0]["volumeDevices"] == [{"name": "disk", "devicePath": "/dev/disk"}]


def test_the_init_container_takes_from_the_server_what_it_lacks():
    own = {"limits": {"cpu": "4"}}
    pod = {
        "server": ContainerSettings(
            resources={"limits": {"cpu": "1"}}, security_context=RESTRICTED
        ),
        "init": ContainerSettings(resources=own),
    }
    (init,) = pod_spec(pod=pod)["initContainers"]
    assert (init["resources"], init["securityContext"]) == (own, RESTRICTED)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["a", "b"], ["aerospike-init", "a", "b"]),
        (["a", "aerospike-init", "b"], ["a", "aerospike-init", "b"]),
    ],
)
def test_our_init_container_runs_first_unless_its_place_is_marked(given, expected):
    spec = pod_spec(pod={"init_containers": tuple({"name": name} for name in given)})
    assert [container["name"] for container in spec["initContainers"]] == expected
    assert "command" in named(spec["initContainers"], "aerospike-init")


def test_a_mount_declared_on_both_container_and_volume_appears_once():
    sidecar = {"name": "logs", "volumeMounts": [{"name": "out", "mountPath": "/out/"}]}
    attached = (Mount(path="/out", container="logs"), Mount(path="/again", container="logs"))
    volume = Volume(name="out", source={"emptyDir": {}}, sidecars=attached)
    spec = pod_spec(pod={"sidecars": (sidecar,)}, volumes=[volume])
    assert mounts(named(spec["containers"], "logs")) == [("/out/", "out"), ("/again", "out")]
    assert named(spec["volumes"], "out") == {"name": "out", "emptyDir": {}}
    assert len(sidecar["volumeMounts"]) == 1


PROBES = {
    "plain": ({}, ["3000", "joined"]),
    "gated": ({"pod": {"readiness_gate": True}}, ["3000", "joined"]),
    "secured": ({"settings": config(security={})}, ["3000", "listening"]),
    "TLS only": ({"settings": config(listener=TLS_ONLY)}, ["4333", "listening"]),
}


@pytest.mark.parametrize(("fields", "arguments"), PROBES.values(), ids=PROBES.keys())
def test_the_only_probe_is_for_readiness(fields, arguments):
    container = server(**fields)
    assert [key for key in container if key.endswith("Probe")] == ["readinessProbe"]
    command = container["readinessProbe"]["exec"]["command"]
    assert command == ["bash", "/etc/acko/config/aerospike-ready.sh", *arguments]


@pytest.mark.parametrize(("grace", "pause"), [(600, "5"), (4, "2"), (1, None), (0, None)])
def test_the_pause_before_a_stop_leaves_the_server_time(grace, pause):
    spec = pod_spec(pod={"termination_grace_seconds": grace})
    expected = pause and {"preStop": {"exec": {"command": ["sleep", pause]}}}
    assert spec["containers"][0].get("lifecycle") == expected
    assert spec["terminationGracePeriodSeconds"] == grace


def test_only_client_ports_go_on_the_host():
    network = Network(access=Address(type="hostInternal"))
    ports = server(pod={"host_ports": True}, network=network)["ports"]
    assert {port["name"]: port.get("hostPort") for port in ports} == {
        "service": 3000,
        "heartbeat": None,
        "fabric": None,
    }


def test_the_start_script_is_told_what_the_edition_can_do():
    capabilities = {"ACKO_WARM_RESTART", "ACKO_IPV6"}
    assert capabilities <= set(environment(server(**ON_ENTERPRISE)))
    assert capabilities.isdisjoint(environment(server()))


def exporter(**fields):
    spec = pod_spec(**{"monitoring": Monitoring(image="exporter:1")} | fields)
    return named(spec["containers"], contract.EXPORTER_CONTAINER), spec["volumes"]


def test_exporter_labels_are_toml_and_the_users_variables_win():
    monitoring = Monitoring(
        image="exporter:1",
        port=9200,
        metric_labels={"zone": "a", "team": 'the "A"'},
        env=({"name": "AS_HOST", "value": "localhost"},),
    )
    container, _ = exporter(monitoring=monitoring)
    assert named(container["env"], "AS_HOST")["value"] == "localhost"
    assert environment(container)["AGENT_BIND_PORT"] == "9200"
    assert environment(container)["METRIC_LABELS"] == r'team="the \"A\"",zone="a"'


def test_the_exporter_is_restricted_like_the_server_but_may_write_its_config():
    container, _ = exporter(pod={"server": ContainerSettings(security_context=RESTRICTED)})
    assert set(container["securityContext"]) == {"allowPrivilegeEscalation", "capabilities"}


def test_the_exporter_reads_its_login_from_mounted_secrets():
    admin = User(name="root", secret_name="root-password")
    own = User(name="acko-exporter", secret_name="generated", generated="exporter")
    container, volumes = exporter(
        settings=config(security={}, listener=TLS_ONLY),
        access_control=AccessControl(users=(admin, own), admin=admin),
        client_cert=ClientCert(
            authorities=SecretFile(namespace="shop", name="tls", key="ca.pem"),
            certificate=SecretFile(namespace="elsewhere", name="tls", key="cert.pem"),
            key="/in/the/operator",
        ),
    )
    assert environment(container) == {
        "AS_HOST": "127.0.0.1",
        "AS_PORT": "4333",
        "AGENT_BIND_PORT": "9145",
        "AS_NODE_TLS_NAME": "db",
        "AS_ROOT_CA": "/etc/acko/exporter/ca/ca.pem",
        "AS_AUTH_MODE": "internal",
        "AS_AUTH_USER": "acko-exporter",
        "AS_AUTH_PASSWORD": "file:/etc/acko/exporter/login/exporter",
    }
    secrets = {
        path: named(volumes, name)["secret"]["secretName"] for path, name in mounts(container)
    }
    assert secrets == {"/etc/acko/exporter/login": "generated", "/etc/acko/exporter/ca": "tls"}
