"""The reconciler refuses whatever the webhook would, since a write may be stored unchecked."""

import msgspec
import pytest

from controller.admission.rules import judge_cluster, judge_scale
from controller.api.parse import applied_status, parse_template
from controller.model.annotations import AUTOSCALER_MAX, RESYNC_TEMPLATE
from controller.plan.ledger.entries import Ledger
from controller.reconcile.observe.acceptance import accept_manifest
from controller.reconcile.observe.manifest import decode_manifest
from tests.unit.api.builders import (
    BOUNDS,
    COMMUNITY,
    ENTERPRISE,
    claim,
    config,
    manifest,
    namespace,
    secured,
    template,
    volumes,
)
from tests.unit.api.test_doors import by_client_side_apply

GOOD_TEMPLATE = {"image": COMMUNITY, "size": 3}
TEMPLATED = {"image": None, "size": None, "templateRef": {"name": "shared"}}


def errors(findings):
    return [str(finding) for finding in findings if not finding.warning]


def reconciled(document, template_spec=None):
    def cached(each):
        return decode_manifest(msgspec.json.encode(each))

    return accept_manifest(
        cached(document), template_spec and cached(template(**template_spec)), Ledger(), 0
    )


def rolled_out(document):
    """As stored once generation 1 has reached every pod."""
    status = {"phase": "Completed", "observedGeneration": 1, "acceptedSize": 3}
    if "templateRef" in document["spec"]:
        status["templateSnapshot"] = {"name": "shared", "spec": GOOD_TEMPLATE}
    status |= applied_status(document | {"status": status}, 3)
    return document | {"status": {key: value for key, value in status.items() if value is not None}}


def edited(before, after):
    metadata = after["metadata"] | {"generation": 2}
    return after | {"metadata": metadata, "status": rolled_out(before)["status"]}


def restart(pod):
    return manifest(operations=[{"id": "a", "kind": "PodRestart", "podList": [pod]}])


def on_disk(**fields):
    return manifest(storage=volumes(claim(**fields)))


EDITS = {
    "a misspelt field": (manifest(), manifest(sise=4)),
    "a config that the server refuses": (
        manifest(),
        manifest(aerospikeConfig=config(namespace(factor=0))),
    ),
    "a size beside an autoscaler's": (manifest(), manifest(annotations=BOUNDS)),
    "half of an autoscaler's range": (
        manifest(),
        manifest(size=None, annotations={AUTOSCALER_MAX: "4"}),
    ),
    "another edition": (manifest(), manifest(image=ENTERPRISE)),
    "a smaller claim": (on_disk(), on_disk(size="1Gi")),
    "another storage class": (on_disk(), on_disk(storageClass="other")),
    "a new claim": (manifest(), on_disk()),
    "an operation under its old id": (restart("db-0-0"), restart("db-0-1")),
    "no more access control": (secured(), manifest(image=ENTERPRISE)),
}


@pytest.mark.parametrize(("before", "after"), EDITS.values(), ids=EDITS.keys())
def test_an_edit_is_refused_in_the_same_words(before, after):
    document = edited(before, after)
    expected = errors(judge_cluster(document, None))
    intake = reconciled(document)
    assert expected
    assert all(error in intake.refusal.message for error in expected)
    assert intake.cluster.racks == reconciled(before).cluster.racks


def scaled(document, replicas):
    owners = [{"subresource": "scale", "fieldsV1": {"f:spec": {"f:size": {}}}}]
    metadata = document["metadata"] | {"managedFields": owners}
    spec = document["spec"] | {"size": replicas}
    return edited(document, document | {"metadata": metadata, "spec": spec})


STRONG = config(namespace(factor=3) | {"strong-consistency": True})
SCALED = {
    "a plain cluster": manifest(),
    "an autoscaled one": manifest(size=None, annotations=BOUNDS),
    "a templated one": manifest(**TEMPLATED),
    "a templated, autoscaled one": manifest(**TEMPLATED, annotations=BOUNDS),
    "one with strong consistency": manifest(image=ENTERPRISE, aerospikeConfig=STRONG),
}


@pytest.mark.parametrize("document", SCALED.values(), ids=SCALED.keys())
def test_the_same_sizes_are_refused(document):
    # The CRD itself refuses to scale a templated cluster to 0.
    sizes = range(1 if "templateRef" in document["spec"] else 0, 11)
    by_webhook = [n for n in sizes if errors(judge_scale(rolled_out(document), n))]
    by_reconciler = [n for n in sizes if reconciled(scaled(document, n), GOOD_TEMPLATE).refusal]
    assert by_webhook
    assert by_reconciler == by_webhook


TEMPLATES = {
    "a misspelt field": {"sise": 3},
    "too many nodes": {"size": 9},
    "a request above its limit": {"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}},
    "an exporter's request above its limit": {
        "monitoring": {
            "enabled": True,
            "resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}},
        }
    },
    "too large": {"scheduling": {"tolerations": [{"key": "k" * 60, "operator": "Exists"}] * 4000}},
}


@pytest.mark.parametrize("fault", TEMPLATES.values(), ids=TEMPLATES.keys())
def test_a_bad_template_reaches_no_cluster(fault):
    bad, user = GOOD_TEMPLATE | fault, manifest(**TEMPLATED)
    assert errors(parse_template(template(**bad)))

    first_use = reconciled(user, bad)
    assert first_use.refusal and first_use.cluster is None
    resync = edited(user, manifest(**TEMPLATED, annotations={RESYNC_TEMPLATE: "true"}))
    for document in (rolled_out(user), resync):
        intake = reconciled(document, bad)
        assert intake.snapshot["spec"] == GOOD_TEMPLATE
        assert intake.cluster.racks == reconciled(user, GOOD_TEMPLATE).cluster.racks


@pytest.mark.parametrize("path", [dict, by_client_side_apply], ids=["as written", "nulls dropped"])
def test_nor_does_one_whose_security_has_no_value(path):
    bad = path(template(**GOOD_TEMPLATE, aerospikeConfig={"security": None}))
    [expected] = [error for error in errors(parse_template(bad)) if "has no value" in error]

    def intake(document):
        cached = (decode_manifest(msgspec.json.encode(each)) for each in (document, bad))
        return accept_manifest(*cached, Ledger(), 0)

    assert expected in intake(manifest(**TEMPLATED)).refusal.message
    assert intake(rolled_out(manifest(**TEMPLATED))).refusal is None
