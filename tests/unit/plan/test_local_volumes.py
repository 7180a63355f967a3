"""Node autoscalers are told to leave a pod whose volume is on its node, whatever the class."""

import msgspec
import pytest
from msgspec.structs import replace

from controller.observed.objects import PersistentVolume
from tests.unit.plan.driving import drive, on_files, running


def near(key):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": ["x"]}]}
    return {"csi": {"driver": "d"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}


VOLUMES = {
    "a static local volume": ({"local": {"path": "/mnt/a"}}, "false"),
    "a host path": ({"hostPath": {"path": "/mnt/a"}}, "false"),
    "one tied to a host name": (near("kubernetes.io/hostname"), "false"),
    "OpenEBS": (near("openebs.io/nodename"), "false"),
    "TopoLVM": (near("topology.topolvm.io/node"), "false"),
    "one that cannot be read": (None, "false"),
    "a zonal disk": (near("topology.kubernetes.io/zone"), "true"),
    "a network share": ({"nfs": {"server": "s", "path": "/"}}, "true"),
}


@pytest.mark.parametrize(("spec", "safe_to_evict"), VOLUMES.values(), ids=VOLUMES.keys())
def test_the_hint_follows_the_volume(spec, safe_to_evict):
    world = running(on_files())
    claims = world.kubernetes.claims
    for name, claim in claims.items():
        claims[name] = replace(claim, spec=replace(claim.spec, volume_name="pv"))
    body = {"metadata": {"name": "pv"}, "spec": spec}
    volumes = {"pv": msgspec.convert(body, PersistentVolume)} if spec else {}
    drive(world, on_files(), passes=3, volumes=volumes)
    hints = {pod.metadata.annotations.safe_to_evict for pod in world.kubernetes.pods.values()}
    assert hints == {safe_to_evict}
