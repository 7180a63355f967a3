import itertools

import pytest

from controller.api.update import check_update
from controller.resources.contract import node_id_prefix
from tests.unit.api.builders import (
    ENTERPRISE,
    admin,
    claim,
    config,
    lowered,
    manifest,
    namespace,
    racks,
    secured,
    volumes,
)


def cluster(*claims, rack=None, filesize=2**31, **spec):
    defaults = {
        "storage": volumes(*(claims or [claim()])),
        "rackConfig": racks(rack or {"id": 1}),
        "aerospikeConfig": config(namespace(files=["/opt/aerospike/a.dat"], filesize=filesize)),
        "operations": [{"id": "a", "kind": "PodRestart"}],
    }
    return lowered(manifest(**(defaults | spec)))


SCRATCH = {"name": "tmp", "source": {"emptyDir": {}}, "path": "/tmp"}
ALLOWED = {
    "a larger claim": cluster(claim(size="11Gi")),
    "the same size spelt otherwise": cluster(claim(size="10240Mi")),
    "claim metadata and policies": cluster(
        claim(
            metadata={"labels": {"a": "b"}},
            volume={"cascadeDelete": True, "initMethod": "deleteFiles"},
        )
    ),
    "a volume that is no claim": cluster(claim(), SCRATCH),
    "moving a rack": cluster(rack={"id": 1, "zone": "b"}),
    "anything under a new revision": cluster(
        claim("new", size="2Gi"), rack={"id": 1, "revision": "v2"}, filesize=2**30
    ),
    "replacing a rack": cluster(claim(storageClass="ssd"), rack={"id": 2}, filesize=2**30),
    "growing and restarting": cluster(size=5, image="aerospike:ce-8.1.1.2"),
    "a tag that may be the same version": cluster(image="aerospike:ce-8.1"),
    "a tag with no version": cluster(image="aerospike:latest"),
    "a new operation": cluster(operations=[{"id": "b", "kind": "WarmRestart"}]),
}
V0 = "spec.storage.volumes[0]"
REFUSED = {
    "a smaller claim": (cluster(claim(size="10G")), V0, "revision"),
    "another class": (cluster(claim(storageClass="ssd")), V0, "storageClass"),
    "other access modes": (cluster(claim(accessModes=["ReadWriteOncePod"])), V0, "accessModes"),
    "an added claim": (cluster(claim(), claim("b", "/b")), "spec.storage.volumes[1]", "revision"),
    "a removed claim": (cluster(SCRATCH), "spec.storage.volumes", "'data' cannot be removed"),
    "a rack's own storage": (
        cluster(rack={"id": 1, "storage": volumes(claim(size="5Gi"))}),
        "spec.rackConfig.racks[0].storage.volumes[0]",
        "10Gi to 5Gi",
    ),
    "another edition": (cluster(image=ENTERPRISE), "spec.image", "Community to Enterprise"),
    "a smaller file": (
        cluster(filesize=2**30),
        "spec.aerospikeConfig.namespaces[0].storage-engine.filesize",
        "shrink",
    ),
    "a new rack must still join": (
        cluster(rack={"id": 2}, aerospikeConfig=config(service={"cluster-name": "x"})),
        "spec.aerospikeConfig.service.cluster-name",
        "cannot change",
    ),
    "an edited operation": (
        cluster(operations=[{"id": "a", "kind": "PodRestart", "podList": ["db-1-0"]}]),
        "spec.operations[0]",
        "new id",
    ),
}


@pytest.mark.parametrize("new", ALLOWED.values(), ids=ALLOWED.keys())
def test_allowed(new):
    assert check_update(cluster(), new) == ()


@pytest.mark.parametrize(("new", "path", "words"), REFUSED.values(), ids=REFUSED.keys())
def test_refused(new, path, words):
    (finding,) = check_update(cluster(), new)
    assert (finding.path, finding.warning) == (path, False)
    assert words in finding.message


@pytest.mark.parametrize("version", ["8.1.1.0", "8.0", "7.2.0.10"])
def test_a_downgrade_warns(version):
    (finding,) = check_update(cluster(), cluster(image=f"aerospike:ce-{version}"))
    assert (finding.path, finding.warning) == ("spec.image", True)
    assert f"downgrades the server from 8.1.1.1 to {version}," in finding.message


def test_revisions_whose_node_ids_collide_are_refused():
    seen = {}
    for revision in (f"v{n}" for n in itertools.count()):
        if (other := seen.setdefault(node_id_prefix(1, revision), revision)) != revision:
            break
    old, new = (cluster(rack={"id": 1, "revision": each}) for each in (other, revision))
    assert "same node ids" in check_update(old, new)[0].message


def test_the_operator_cannot_be_locked_out():
    old = lowered(secured(admin(), admin("app", secretName=None, authMode="PKIOnly")))
    assert (
        "cannot be removed"
        in check_update(old, lowered(secured(aerospikeAccessControl=None)))[0].message
    )
    assert "PKIOnly" in check_update(old, lowered(secured(admin(), admin("app"))))[0].message
