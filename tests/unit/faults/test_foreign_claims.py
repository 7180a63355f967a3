"""A claim is taken by its name only if its labels show that it is meant for this cluster."""

import asyncio

import pytest
from msgspec import structs

from controller.model.dialect import ACKO, ASDB
from informers.resource import CLAIMS, PODS
from tests.soak.events import Event
from tests.soak.history import play, report
from tests.soak.intent import Intent
from tests.soak.script import Script

NAME = "data-db-1-0"
WRITES = ("create", "patch", "delete")
ARGO_OPTIONS = "argocd.argoproj.io/sync-options"


class Meet(Event, frozen=True):
    """Someone has made the claim first. What the operator has done after a while goes in `seen`."""

    metadata: dict
    seen: dict

    async def happen(self, site):
        spec = {
            "storageClassName": "standard",
            "accessModes": ["ReadWriteOnce"],
            "volumeMode": "Filesystem",
            "resources": {"requests": {"storage": "2Gi"}},
        }
        body = {"metadata": {"name": NAME, **self.metadata}, "spec": spec}
        site.api.create(CLAIMS, body | {"kind": "PersistentVolumeClaim"})
        await asyncio.sleep(20)
        self.seen.update(
            status=site.status,
            writes=sum(site.trace.counts[f"{verb} {CLAIMS.kind}"] for verb in WRITES),
            claims=site.api.all(CLAIMS),
            pods=len(site.api.all(PODS)),
        )
        # The way in that the message names.
        site.api.patch(CLAIMS, NAME, {"metadata": {"labels": {"acko.io/cluster": "db"}}})


def meet(metadata, **intent):
    seen = {}
    start = structs.replace(Intent(storage="file", cascade=True), **intent)
    script = Script(start, [(0, Meet(metadata, seen))], created_first=False)
    trace = play(script)
    assert trace.violation is None, report(script, trace)
    return seen


FOREIGN = {
    "another database's": {"labels": {"app": "postgres"}},
    "one with no labels": {},
    "another cluster's, whose name ends as ours does": {
        "labels": {"acko.io/cluster": "prod-db", "acko.io/api-group": ACKO.group}
    },
    "a peer's, of another cluster": {"labels": ASDB.selector("prod-db")},
}
MEANT_FOR_US = {
    "one that the user labelled": {"labels": {"acko.io/cluster": "db"}},
    "ACKO's": {"labels": ACKO.selector("db")},
    "AKO's": {"labels": ASDB.selector("db")},
    "our own, from the other API group": {
        "labels": {"acko.io/cluster": "db", "acko.io/api-group": ASDB.group}
    },
}


@pytest.mark.parametrize("metadata", FOREIGN.values(), ids=FOREIGN.keys())
def test_a_foreign_claim_is_a_name_conflict(metadata):
    seen = meet(metadata)
    assert seen["status"]["reason"] == "NameConflict"
    assert NAME in seen["status"]["phaseReason"]
    assert (seen["writes"], seen["pods"]) == (0, 0)


@pytest.mark.parametrize("metadata", MEANT_FOR_US.values(), ids=MEANT_FOR_US.keys())
def test_a_claim_that_is_meant_for_the_cluster_is_used(metadata):
    seen = meet(metadata)
    assert (seen["status"]["reason"], seen["pods"]) == ("Settled", 3)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (None, "Prune=false,Delete=false"),
        ("Replace=true", "Replace=true,Prune=false,Delete=false"),
        ("Prune=confirm", "Prune=confirm,Delete=false"),
    ],
)
def test_argo_cd_is_told_to_keep_every_claim(given, kept):
    labels = {"acko.io/cluster": "db", "acko.io/api-group": ACKO.group}
    seen = meet({"labels": labels, "annotations": {ARGO_OPTIONS: given} if given else {}})
    options = [claim["metadata"]["annotations"].get(ARGO_OPTIONS) for claim in seen["claims"]]
    assert options == [kept, "Prune=false,Delete=false", "Prune=false,Delete=false"]
