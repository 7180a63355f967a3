"""Stored clusters and templates that are nested too deep or have values of the wrong type."""

import json

import pytest

from controller.plan.ledger.entries import Ledger
from controller.reconcile.observe.acceptance import accept_manifest
from controller.reconcile.observe.manifest import decode_manifest
from informers.nesting import shallow
from tests.unit.api.builders import manifest

DEEP = '{"a":' * 1200 + "1" + "}" * 1200


async def stored(document):
    return decode_manifest(await shallow(json.dumps(document).replace('"DEEP"', DEEP).encode()))


def managed(**entry):
    return {"metadata": {"name": "db", "managedFields": [{"fieldsV1": "DEEP", **entry}]}}


ODD = {
    "spec.odd: is nested more than 100": manifest(odd="DEEP") | managed(),
    "status.progress: is nested": manifest() | {"status": {"progress": "DEEP"}},
    "metadata.managedFields: is nested": manifest() | managed(subresource="status"),
    "extra.a: is nested": manifest() | {"extra": "DEEP"},
    "$.templateRef": manifest(templateRef=5),
    "spec: has a value of the wrong type": manifest() | {"spec": []},
    "$.conditions": manifest() | {"status": {"conditions": 5}},
    "$.templateSnapshot": manifest() | {"status": {"templateSnapshot": "x"}},
    "status: has a value of the wrong type": manifest() | {"status": []},
}


@pytest.mark.parametrize(("cause", "document"), ODD.items(), ids=ODD.keys())
async def test_an_odd_cluster_is_refused_with_its_cause(cause, document):
    odd = await stored(document)
    assert cause in accept_manifest(odd, None, Ledger(), 0).refusal.message
    assert odd.intent != (await stored(manifest())).intent


async def test_the_sound_part_of_an_odd_status_is_kept():
    odd = await stored(manifest() | {"status": {"conditions": 5, "acceptedSize": 3}})
    assert odd.status == {"acceptedSize": 3}


async def test_an_odd_template_stops_only_clusters_that_have_no_copy_of_it():
    head = {"apiVersion": "acko.io/v1alpha1", "kind": "AerospikeClusterTemplate"}
    template = await stored(head | {"metadata": {"name": "t"}, "spec": {"odd": "DEEP"}})
    new = manifest(templateRef={"name": "t"})
    old = new | {"status": {"templateSnapshot": {"name": "t", "spec": {}}}}
    refusal = accept_manifest(await stored(new), template, Ledger(), 0).refusal
    assert "in the template t, spec.odd: is nested" in refusal.message
    assert accept_manifest(await stored(old), template, Ledger(), 0).refusal is None
