import pytest

from controller.admission.rules import judge_cluster, judge_scale, template_to_read
from controller.api.parse import applied_status
from controller.model.annotations import RESYNC_TEMPLATE
from tests.unit.api.builders import BOUNDS, COMMUNITY, ENTERPRISE, config, manifest, namespace


def errors(findings):
    return [str(finding) for finding in findings if not finding.warning]


def templated(snapshot_of=None, **fields):
    document = manifest(image=None, size=None, templateRef={"name": "t"}, **fields)
    snapshot = {"name": snapshot_of, "spec": {"image": COMMUNITY, "size": 3}}
    return document | ({"status": {"templateSnapshot": snapshot}} if snapshot_of else {})


READS = {
    "no template": (manifest(), ""),
    "first use": (templated(), "t"),
    "the snapshot stands": (templated("t"), ""),
    "the snapshot is of another": (templated("old"), "t"),
    "a resync": (templated("t", annotations={RESYNC_TEMPLATE: "true"}), "t"),
    "a name that is no string": (manifest(templateRef={"name": 5}), ""),
}


@pytest.mark.parametrize(("document", "expected"), READS.values(), ids=READS.keys())
def test_template_to_read(document, expected):
    assert template_to_read(document) == expected


def test_a_snapshot_outlives_its_template():
    assert not [f for f in judge_cluster(templated("t"), None) if "templateRef" in f.path]


def test_a_missing_template_excuses_nothing_else():
    findings = judge_cluster(templated(sise=3), None)
    assert [f.path for f in findings if not f.warning] == ["spec.sise"]
    assert "spec.templateRef.name" in [f.path for f in findings if f.warning]


def test_a_resync_is_checked_against_what_was_rolled_out():
    document = templated("t", annotations={RESYNC_TEMPLATE: "true"})
    document["status"] |= applied_status(document, 3)
    assert errors(judge_cluster(document, {"image": COMMUNITY, "size": 4})) == []
    [error] = errors(judge_cluster(document, {"image": ENTERPRISE, "size": 3}))
    assert "cannot change from Community to Enterprise" in error


def test_a_scale_is_not_blamed_for_faults_that_were_there():
    assert errors(judge_scale(manifest(sise=3), 4)) == []


def test_a_scale_keeps_to_the_bounds():
    document = manifest(size=None, annotations=BOUNDS)
    assert errors(judge_scale(document, 6)) == []
    assert "7 is outside the range 2 to 6" in errors(judge_scale(document, 7))[0]


def test_a_scale_is_refused_where_the_same_edit_would_be():
    strict = config(namespace(factor=3) | {"strong-consistency": True})
    before, after = (manifest(image=ENTERPRISE, aerospikeConfig=strict, size=n) for n in (3, 2))
    added = set(errors(judge_cluster(after, None))) - set(errors(judge_cluster(before, None)))
    assert added
    assert set(errors(judge_scale(before, 2))) == added
