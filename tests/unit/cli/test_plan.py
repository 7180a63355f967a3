"""EXTRA_MANIFESTS may name a directory with pairs of `*-before.yaml` and `*-after.yaml`."""

import json
import os
from pathlib import Path

import pytest
import yaml

from controller.api.parse import applied_status
from controller.cli.main import main
from tests.unit.api.builders import (
    BOUNDS,
    COMMUNITY,
    ENTERPRISE,
    asdb,
    claim,
    config,
    manifest,
    template,
    volumes,
)
from tests.unit.resources.manifest_files import EXAMPLES, manifest_files

EXTRA = os.environ.get("EXTRA_MANIFESTS")
BEFORE = sorted(Path(EXTRA).rglob("*-before.yaml")) if EXTRA else []
NEWER = "aerospike:ce-8.1.1.2"
TEMPLATED = manifest(size=None, image=None, templateRef={"name": "shared"})
AUTOSCALED = manifest(size=None, annotations=BOUNDS)


@pytest.fixture
def write(tmp_path):
    def to_file(name, documents):
        (tmp_path / name).write_text(yaml.safe_dump_all(documents))
        return str(tmp_path / name)

    return to_file


@pytest.fixture
def plan(write, capsys):
    def run(old, new, *flags):
        status = main(["plan", write("old.yaml", old), write("new.yaml", new), *flags])
        return status, *capsys.readouterr()

    return run


def test_text_lists_the_changes_in_order_and_what_is_assumed(plan):
    old = manifest(size=2, aerospikeConfig=config(service={"proto-fd-max": 2000}))
    new = manifest(
        size=3,
        aerospikeConfig=config(service={"proto-fd-max": 3000}),
        enableDynamicConfigUpdate=True,
    )
    status, out, err = plan([old], [new])
    assert (status, err) == (0, "")
    assert out.splitlines()[:5] == [
        "cluster default/db: the edit completes",
        "   1. add db-0-2",
        "   2. set live db-0-0, db-0-1",
        "        service.proto-fd-max: 2000 -> 3000",
        "  Assumed:",
    ]
    assert "holds records" in out


def test_clusters_are_matched_by_namespace_and_name(plan):
    elsewhere = asdb(size=2)
    elsewhere["metadata"]["namespace"] = "other"
    old = [manifest(name="gone"), elsewhere, manifest()]
    status, out, _ = plan(old, [manifest(size=4), elsewhere, manifest(name="new")], "-o", "json")
    found = {f"{each['namespace']}/{each['name']}": each for each in json.loads(out)["clusters"]}
    assert status == 0
    assert {name: each["event"] for name, each in found.items()} == {
        "default/db": "edit",
        "other/db": "edit",
        "default/new": "create",
        "default/gone": "delete",
    }
    assert found["default/db"]["changes"] == [{"action": "add", "targets": ["db-0-3"]}]
    assert found["other/db"]["changes"] == []


def export(document, rolled_out):
    return document | {"status": applied_status(rolled_out, rolled_out["spec"]["size"])}


def with_claim(size):
    return manifest(storage=volumes(claim(size=size)))


def test_an_export_whose_edit_is_being_refused_does_not_approve_it(plan):
    smaller = with_claim("5Gi")
    status, out, _ = plan([export(smaller, rolled_out=with_claim("10Gi"))], [smaller])
    assert (status, out.splitlines()[0]) == (1, "cluster default/db: the edit is refused")
    assert "Warning: The spec in OLD is not rolled out" in out


@pytest.mark.parametrize("build", [manifest, asdb])
@pytest.mark.parametrize("edit", [{"size": 4, "paused": True}, {"size": 4, "imgae": "x"}])
def test_an_export_is_planned_from_what_was_rolled_out(plan, build, edit):
    status, out, _ = plan([export(build(**edit), rolled_out=build(size=3))], [build(size=4)])
    assert (status, out.splitlines()[1]) == (0, "   1. add db-0-3")
    assert "not rolled out" in out


@pytest.mark.parametrize("build", [manifest, asdb])
def test_a_settled_export_reads_like_its_manifest(plan, build):
    settled = export(build(size=3), rolled_out=build(size=3))
    settled["metadata"] |= {"generation": 7, "uid": "u"}
    assert plan([settled], [build(size=4)]) == plan([build(size=3)], [build(size=4)])


def test_a_namesake_in_another_namespace_points_to_the_flag(plan):
    old, new = manifest(), manifest()
    old["metadata"]["namespace"] = "shop"
    new["metadata"].pop("namespace", None)
    assert "add `-n shop`" in plan([old], [new])[1]
    assert "deletion" not in plan([old], [new], "-n", "shop")[1]


OUTCOMES = {
    "held": (manifest(size=1, image=NEWER), 3, "is held\n  DataLossHeld: "),
    "refused": (manifest(size=1, image=ENTERPRISE), 1, "is refused\n  InvalidSpec: spec.image"),
    "paused": (manifest(paused=True), 0, "until the cluster is resumed"),
    "no edit": (manifest(size=1), 0, "disturbs no pod"),
}


@pytest.mark.parametrize(("new", "expected", "words"), OUTCOMES.values(), ids=OUTCOMES.keys())
def test_the_exit_status_tells_the_outcome(plan, new, expected, words):
    status, out, _ = plan([manifest(size=1)], [new])
    assert status == expected
    assert words in out


def test_only_the_new_manifest_gets_warnings(plan):
    assert plan([manifest(size=1)], [manifest()])[2] == ""
    assert "new.yaml: db: spec.size" in plan([manifest()], [manifest(size=1)])[2]


def test_templates_may_be_shared_or_edited(plan, write):
    shared = template(size=2, image=COMMUNITY)
    larger = manifest(size=3, image=None, templateRef={"name": "shared"})
    _, out, _ = plan([TEMPLATED], [larger], "--templates", write("shared.yaml", [shared]))
    assert ("add db-0-2" in out, "resync-template" in out) == (True, False)
    _, out, _ = plan([TEMPLATED, shared], [TEMPLATED, template(size=2, image=NEWER)])
    assert ("restart db-0-1" in out, "resync-template" in out) == (True, True)


def test_an_autoscaled_cluster_has_the_size_that_is_given(plan):
    status, out, _ = plan([AUTOSCALED], [manifest(size=4)], "--size", "5")
    assert status == 0
    assert "1. remove db-0-4\n  Assumed" in out
    assert "has the size at 5" in out


FAULTS = {
    "invalid edit": ([manifest()], [manifest(size=9)], [], "new.yaml: db: spec.size"),
    "invalid start": ([manifest(size=9)], [manifest()], [], "old.yaml: db: spec.size"),
    "only a template": ([manifest()], [template()], [], "no AerospikeCluster in"),
    "two versions": ([manifest(), manifest(size=2)], [manifest()], [], "two versions"),
    "size with no autoscaler": ([manifest()], [manifest()], ["--size", "3"], "autoscaled"),
    "size out of range": ([AUTOSCALED], [AUTOSCALED], ["--size", "0"], "range 2 to 6"),
}


@pytest.mark.parametrize(("old", "new", "flags", "words"), FAULTS.values(), ids=FAULTS.keys())
def test_faults(plan, old, new, flags, words):
    status, out, err = plan(old, new, *flags)
    assert (status, out) == (1, "")
    assert words in err


def test_standard_input_cannot_be_both(capsys):
    assert main(["plan", "-", "-"]) == 1
    assert "only once" in capsys.readouterr().err


@pytest.mark.parametrize("path", manifest_files(EXAMPLES), ids=lambda path: path.stem)
def test_every_example_settles_and_then_stays_as_it_is(path, capsys):
    assert main(["plan", str(path), str(path), "-o", "json"]) == 0
    for cluster in json.loads(capsys.readouterr().out)["clusters"]:
        assert (cluster["verdict"], cluster["changes"]) == ("completes", [])


@pytest.mark.parametrize("before", BEFORE, ids=lambda path: path.stem)
def test_extra_pairs_complete(before, capsys):
    after = before.with_name(before.name.replace("-before.", "-after."))
    assert main(["plan", str(before), str(after), "-o", "json"]) == 0
    for cluster in json.loads(capsys.readouterr().out)["clusters"]:
        assert cluster["changes"]


def test_an_export_with_an_unreadable_ledger_says_that_nothing_will_happen(plan):
    stuck = export(manifest(size=3), rolled_out=manifest(size=3))
    stuck["status"]["reason"] = "LedgerUnreadable"
    assert "held as LedgerUnreadable" in plan([stuck], [manifest(size=2)])[1]


@pytest.mark.parametrize(("kept", "advice"), [(True, "is spent"), (False, "Remove it")])
def test_an_annotation_that_was_left_behind_is_not_said_to_let_an_edit_go_ahead(plan, kept, advice):
    allow = {"acko.io/allow-data-loss": "true"}
    new = manifest(size=1, image=NEWER, annotations=allow if kept else {})
    status, out, _ = plan([manifest(size=1, annotations=allow)], [new])
    assert (status, advice in out, "lets this go ahead" in out) == (3, True, False)
