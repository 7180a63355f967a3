"""Manifests from people who run Aerospike. Each file's first line states its right result."""

import copy
from pathlib import Path

import pytest
import yaml

from controller.api.parse import parse_cluster
from controller.api.update import check_update
from controller.cli.main import main
from controller.resources.render import render_cluster
from tests.unit.api.builders import lowered

INPUTS = Path(__file__).parents[2] / "fixtures/inputs"
CONFIG = "spec.aerospikeConfig"
MEMORY = "spec.podSpec.aerospikeContainer.resources.limits"
# The exit status of `validate`, and its one error or warning if any: the field, and words in it.
RESULTS = {
    "acko-podservice-servicetype": (0,),
    "acko-rack-maxunavailable": (0, "spec.rackConfig.racks[", "follows the data"),
    "acko-revision-with-dot": (0,),
    "bandwidth-hint": (1, "spec.bandwidthConfig.ingress", "write 1G"),
    "claim-metadata-edit": (0,),
    "enterprise-in-repository-path": (0,),
    "files-together-exceed-volume": (0, f"{CONFIG}.namespaces[0].storage-engine.files", "16Gi"),
    "flash-index-unprivileged": (0, f"{CONFIG}.namespaces[0].index-type", "vm.dirty_bytes"),
    "hostport-with-pod-network": (0,),
    "local-device-never-initialised": (0, "spec.storage.volumes[0].initMethod", "not erased"),
    "log-file-read-only-root": (0, f"{CONFIG}.logging", "no writable volume"),
    "memory-limit-in-millibytes": (0, f"{MEMORY}['memory']", "4 bytes; you may mean 4096Mi"),
    "memory-warning-wording": (0, f"{MEMORY}.memory", "killed as the data grows"),
    "security-cannot-be-turned-off": (0, "spec.aerospikeAccessControl", "asks for no login"),
    "security-null": (1, f"{CONFIG}.security", "`security: {}`"),
    "server-8-1-2": (0,),
    "version-after-os-number": (0,),
}


def document(name):
    return yaml.safe_load((INPUTS / f"{name}.yaml").read_text())


def rendered(name, kind):
    return [each for each in render_cluster(lowered(document(name))) if each["kind"] == kind]


def server_config(name):
    return rendered(name, "ConfigMap")[0]["data"]["aerospike.conf"]


@pytest.mark.parametrize("file", sorted(INPUTS.iterdir()), ids=lambda file: file.stem)
def test_validate(file, capsys):
    status, *finding = RESULTS[file.stem]
    assert main(["validate", str(file)]) == status
    lines = [line for line in capsys.readouterr().err.splitlines() if f"{file}: db: " in line]
    lines = [line for line in lines if not line.startswith("note:")]
    assert bool(lines) == bool(finding)
    for line in lines:
        assert line.startswith("error:" if status else "warning:")
        assert f": db: {finding[0]}" in line
        assert finding[1] in line


def test_the_evaluation_key_gets_a_note_and_no_warning(capsys):
    assert main(["validate", str(INPUTS / "server-8-1-2.yaml")]) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("note:")
    assert "for one node" in line


def test_each_pod_gets_a_load_balancer_and_advertises_it():
    name = "acko-podservice-servicetype"
    services = rendered(name, "Service")
    balanced = [s["metadata"]["name"] for s in services if s["spec"].get("type") == "LoadBalancer"]
    assert balanced == ["db-0-0-pod", "db-0-1-pod", "db-0-2-pod", "db-lb"]
    assert "alternate-access-address SUPPLIED_LOAD_BALANCER\n" in server_config(name)
    assert " access-address MY_POD_IP\n" in server_config(name)


def test_a_revision_with_a_dot_gives_valid_names():
    (stateful_set,) = rendered("acko-revision-with-dot", "StatefulSet")
    assert stateful_set["metadata"]["name"] == "db-1-v1-0"


def test_the_edition_and_the_version_are_the_servers():
    assert lowered(document("enterprise-in-repository-path")).edition.name == "Enterprise"
    assert "write-block-size 131072" in server_config("version-after-os-number")


def test_pod_addresses_need_no_host_port():
    (stateful_set,) = rendered("hostport-with-pod-network", "StatefulSet")
    ports = stateful_set["spec"]["template"]["spec"]["containers"][0]["ports"]
    assert [port.get("hostPort") for port in ports] == [None] * 3


def test_security_is_switched_off_with_a_warning():
    new = document("security-cannot-be-turned-off")
    old = copy.deepcopy(new)
    old["spec"]["aerospikeConfig"]["security"] = {}
    (finding,) = check_update(lowered(old), lowered(new))
    assert (finding.path, finding.warning) == (f"{CONFIG}.security", True)


def test_a_missing_cgroup_mem_tracking_warns():
    without = document("server-8-1-2")
    del without["spec"]["aerospikeConfig"]["service"]
    (finding,) = parse_cluster(without).findings
    assert (finding.path, finding.warning) == (f"{CONFIG}.service.cgroup-mem-tracking", True)
