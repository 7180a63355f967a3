import copy

import pytest

from controller.api.parse import (
    applied_status,
    parse_applied,
    parse_cluster,
    parse_template,
    with_size,
)
from controller.database.config.tree import namespaces_of
from controller.model.cluster import Address, Amount, SecretFile
from controller.model.dialect import ACKO, ASDB
from tests.unit.api.builders import (
    BOUNDS,
    COMMUNITY,
    ENTERPRISE,
    admin,
    asdb,
    claim,
    config,
    lowered,
    manifest,
    namespace,
    racks,
    rich,
    secured,
    template,
    volumes,
)

REFERENCE = {"name": "shared"}


def test_racks_share_the_size_in_order_and_carry_their_revision():
    cluster = lowered(manifest(size=5, rackConfig=racks({"id": 9, "revision": "v2"}, {"id": 1})))
    assert [(rack.name, rack.size) for rack in cluster.racks] == [("db-9-v2", 3), ("db-1", 2)]
    assert [rack.size for rack in with_size(cluster, 1).racks] == [1, 0]
    assert [rack.name for rack in lowered(asdb()).racks] == ["db-0"]


def test_identity_comes_from_metadata():
    document = manifest(annotations={"acko.io/allow-data-loss": "true"})
    document["metadata"] |= {"namespace": "prod", "uid": "u", "generation": 4}
    cluster = lowered(document)
    assert (cluster.namespace, cluster.uid, cluster.generation) == ("prod", "u", 4)
    assert cluster.allow_data_loss
    assert not lowered(manifest()).allow_data_loss


@pytest.mark.parametrize("dialect", [ACKO, ASDB])
def test_parsing_leaves_the_document_alone(dialect):
    document = rich(dialect)
    before = copy.deepcopy(document)
    lowered(document)
    assert document == before


def test_pods_start_in_order_only_in_acko():
    assert lowered(manifest()).ordered_start
    assert not lowered(manifest(podSpec={"podManagementPolicy": "Parallel"})).ordered_start
    assert not lowered(asdb()).ordered_start


HOST_ACCESS = {"accessType": "hostInternal"}
HOSTS = {
    "acko shares hosts": (manifest(), (False, False, "")),
    "acko with podService": (manifest(podService={}), (False, False, "ClusterIP")),
    "acko apart": (manifest(podSpec={"multiPodPerHost": False}), (True, False, "")),
    "acko on the host network": (
        manifest(podSpec={"hostNetwork": True}, aerospikeNetworkPolicy=HOST_ACCESS),
        (True, False, ""),
    ),
    "acko host address, shared": (
        manifest(aerospikeNetworkPolicy=HOST_ACCESS),
        (False, False, "NodePort"),
    ),
    "acko host address, apart": (
        manifest(podSpec={"multiPodPerHost": False}, aerospikeNetworkPolicy=HOST_ACCESS),
        (True, True, ""),
    ),
    "asdb keeps apart": (asdb(), (True, True, "")),
    "asdb shared": (asdb(podSpec={"multiPodPerHost": True}), (False, False, "NodePort")),
    "asdb shared, pod addresses": (
        asdb(
            podSpec={"multiPodPerHost": True},
            aerospikeNetworkPolicy={"access": "pod", "alternateAccess": "pod"},
        ),
        (False, False, ""),
    ),
}


@pytest.mark.parametrize(("document", "expected"), HOSTS.values(), ids=HOSTS.keys())
def test_how_pods_use_their_hosts(document, expected):
    cluster = lowered(document)
    pod = cluster.racks[0].pod
    assert (pod.one_per_host, pod.host_ports, cluster.network.pod_service_type) == expected


def test_secondary_networks_in_each_spelling():
    names = {"customAccessNetworkNames": ["net"]}
    ours = lowered(manifest(aerospikeNetworkPolicy={"accessType": "configuredIP", **names}))
    theirs = lowered(asdb(aerospikeNetworkPolicy={"access": "customInterface", **names}))
    assert ours.network.access == Address(type="configuredIP", networks=("net",))
    assert theirs.network.access == Address(type="customInterface", networks=("net",))


def test_the_rack_batch_size_wins_except_for_operations():
    cluster = lowered(
        manifest(rollingUpdateBatchSize=2, rackConfig={"rollingUpdateBatchSize": "50%"})
    )
    assert (cluster.restart_batch.of(5), cluster.operation_batch) == (3, Amount(value=2))
    assert lowered(manifest(rollingUpdateBatchSize=2)).restart_batch == Amount(value=2)


def test_asdb_rounds_batches_down_and_reads_zero_as_the_default():
    cluster = lowered(asdb(rackConfig={"rollingUpdateBatchSize": "50%", "scaleDownBatchSize": 0}))
    assert (cluster.restart_batch.of(5), cluster.operation_batch.of(5)) == (2, 2)
    assert (cluster.shrink_batch, cluster.shrink_batch_of_remaining) == (Amount(value=1), False)


def test_small_fields():
    cluster = lowered(
        manifest(
            image=ENTERPRISE,
            disablePDB=True,
            unschedulableTimeout="1m30s",
            rosterNodeBlockList=["01a0"],
            bandwidthConfig={"egress": "10M"},
            rackConfig={"namespaces": ["test"]},
        )
    )
    assert (cluster.max_unavailable, cluster.unschedulable_timeout) == (None, 90)
    assert (cluster.roster_block_list, cluster.rack_aware_namespaces) == (("1A0",), ("test",))
    assert cluster.racks[0].pod.metadata.annotations == {"kubernetes.io/egress-bandwidth": "10M"}
    assert lowered(manifest(rackConfig={"namespaces": ["test"]})).rack_aware_namespaces == ()


def test_the_short_volume_form_equals_the_long_one():
    short = {"name": "data", "size": "10Gi", "storageClass": "ssd", "path": "/opt/aerospike"}
    long = claim(storageClass="ssd")
    assert lowered(manifest(storage=volumes(short))) == lowered(manifest(storage=volumes(long)))


def test_a_volume_wins_over_the_policy_of_its_mode():
    storage = volumes(
        claim("a", "/a"),
        claim("b", "/b", volume={"initMethod": "none", "cascadeDelete": False}),
        claim("c", "/c", volumeMode="Block"),
        filesystemVolumePolicy={"initMethod": "deleteFiles", "cascadeDelete": True},
    )
    found = lowered(asdb(storage=storage)).racks[0].storage.volumes
    assert [(v.init_method, v.wipe_method, v.cascade_delete) for v in found] == [
        ("deleteFiles", "deleteFiles", True),
        ("none", "deleteFiles", False),
        ("none", "dd", False),
    ]


def test_mount_options_in_each_spelling():
    flat = claim(volume={"aerospike": {"path": "/a", "subPath": "x"}})
    nested = claim(volume={"aerospike": {"path": "/a", "mountOptions": {"subPath": "x"}}})
    for document in (manifest(storage=volumes(flat)), asdb(storage=volumes(nested))):
        assert lowered(document).racks[0].storage.volumes[0].server.sub_path == "x"


def test_a_rack_replaces_only_what_it_sets():
    own = {"id": 2, "podSpec": {"nodeSelector": {"b": "2"}}, "storage": volumes(claim("own"))}
    pod = {"nodeSelector": {"a": "1"}, "tolerations": [{"operator": "Exists"}]}
    first, second = lowered(
        manifest(podSpec=pod, storage=volumes(claim()), rackConfig=racks({"id": 1}, own))
    ).racks
    assert (first.pod.node_selector, second.pod.node_selector) == ({"a": "1"}, {"b": "2"})
    assert second.pod.tolerations == ({"operator": "Exists"},)
    assert [[v.name for v in rack.storage.volumes] for rack in (first, second)] == [
        ["data"],
        ["own"],
    ]


@pytest.mark.parametrize(("dialect", "expected"), [(ACKO, ["b"]), (ASDB, ["a", "b"])])
def test_a_rack_replaces_namespaces_in_acko_and_merges_them_in_asdb(dialect, expected):
    rack = {"id": 1, "aerospikeConfig": config(namespace("b"))}
    document = manifest(dialect, aerospikeConfig=config(namespace("a")), rackConfig=racks(rack))
    assert [each.name for each in namespaces_of(lowered(document).racks[0].config)] == expected


def test_the_operator_logs_in_as_admin_or_else_the_first_administrator():
    reader = admin("reader", roles=["read"])
    assert lowered(secured(reader, admin("ops"), admin("two"))).access_control.admin.name == "ops"
    assert lowered(secured(admin("ops"), admin())).access_control.admin.name == "admin"


def test_client_certificate_files():
    source = {
        "secretName": "tls",
        "caCertsSource": {"secretName": "cas"},
        "clientCertFilename": "c",
        "clientKeyFilename": "k",
    }
    cert = lowered(secured(operatorClientCert={"secretCertSource": source})).client_cert
    assert cert.authorities == SecretFile(namespace="default", name="cas")
    assert cert.key == SecretFile(namespace="default", name="tls", key="k")


def test_the_spec_wins_over_overrides_which_win_over_the_template():
    service = {"proto-fd-max": 2000, "ticker-interval": 20, "batch-index-threads": 2}
    shared = {"size": 2, "image": COMMUNITY, "aerospikeConfig": {"service": service}}
    document = manifest(
        size=None,
        image=None,
        templateRef=REFERENCE,
        overrides={
            "size": 4,
            "aerospikeConfig": {"service": {"ticker-interval": 30, "batch-index-threads": 3}},
        },
        aerospikeConfig=config(service={"batch-index-threads": 4}),
    )
    cluster = lowered(document, template=shared)
    assert (cluster.size, cluster.image) == (4, COMMUNITY)
    assert [cluster.racks[0].config["service"][key] for key in service] == [2000, 30, 4]


def test_namespace_defaults_reach_a_racks_own_namespaces():
    bare = {"name": "own", "storage-engine": {"type": "memory", "data-size": 2**30}}
    document = manifest(
        templateRef=REFERENCE, rackConfig=racks({"id": 1, "aerospikeConfig": config(bare)})
    )
    cluster = lowered(
        document, template={"aerospikeConfig": {"namespaceDefaults": {"replication-factor": 3}}}
    )
    assert namespaces_of(cluster.racks[0].config)[0].replication_factor == 3


def test_a_templates_storage_is_for_clusters_with_no_volumes():
    shared = {"storage": {"storageClassName": "ssd", "resources": {"requests": {"storage": "5Gi"}}}}
    (volume,) = lowered(manifest(templateRef=REFERENCE), template=shared).racks[0].storage.volumes
    assert (volume.name, volume.server.path) == ("data", "/opt/aerospike/data")
    assert (volume.claim.size_bytes, volume.claim.storage_class) == (5 * 2**30, "ssd")
    own = lowered(manifest(templateRef=REFERENCE, storage=volumes(claim("own"))), template=shared)
    assert [volume.name for volume in own.racks[0].storage.volumes] == ["own"]


@pytest.mark.parametrize(
    ("level", "hard", "soft"),
    [(None, False, False), ("preferred", False, True), ("required", True, False)],
)
def test_a_templates_anti_affinity(level, hard, soft):
    shared = {"scheduling": {"podAntiAffinityLevel": level}}
    pod = lowered(manifest(templateRef=REFERENCE), template=shared).racks[0].pod
    assert (pod.one_per_host, "podAntiAffinity" in (pod.affinity or {})) == (hard, soft)


def test_a_templates_faults_are_found_alone_and_in_use():
    assert [f.path for f in parse_template(template(imge="x", size=0))] == [
        "spec.imge",
        "spec.size",
    ]
    assert parse_template(template(size=9, image=COMMUNITY))[0].path == "spec.size"
    assert parse_template(template(size=3, image=COMMUNITY)) == ()
    parsed = parse_cluster(manifest(templateRef=REFERENCE), template={"imge": "x"})
    assert [error.path for error in parsed.errors] == ["template.spec.imge"]


@pytest.mark.parametrize("dialect", [ACKO, ASDB])
def test_the_applied_cluster_is_read_back_from_status_whatever_the_spec_says_now(dialect):
    document = rich(dialect)
    document["spec"]["operatorClientCert"] = {"certPathInOperator": {"caCertsPath": "/ca"}}
    assert parse_applied(document) is None
    assert parse_applied(document | {"status": {"size": 3, "phase": "InProgress"}}) is None
    edited = manifest(dialect, size="junk", annotations=BOUNDS) | {
        "status": applied_status(document, 4)
    }
    assert parse_applied(edited) == lowered(document, size=4)


def test_the_asdb_mirror_clears_fields_that_were_removed():
    status = applied_status(asdb(), 3)
    assert (status["size"], status["storage"], status["operatorClientCertSpec"]) == (3, None, None)


def test_the_applied_cluster_keeps_its_template_after_a_resync():
    document = manifest(image=None, templateRef=REFERENCE)
    document["status"] = {"templateSnapshot": {"spec": {"image": COMMUNITY}}}
    document["status"] = applied_status(document, 3) | {
        "templateSnapshot": {"spec": {"image": "aerospike:ce-8.0.0.1"}}
    }
    assert parse_applied(document).image == COMMUNITY
