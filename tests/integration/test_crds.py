"""The CRDs, and our reading of YAML and managedFields, against the real API server and kubectl."""

import json
import os
from pathlib import Path

import pytest

from controller.api.parse import applied_status, parse_applied, parse_cluster
from controller.api.reader import read_documents
from controller.api.schema.crd import build_crds
from controller.model.dialect import ACKO, ASDB, DIALECTS
from tests.sandbox.api import ApiError
from tests.unit.api.builders import (
    BOUNDS,
    ENTERPRISE,
    admin,
    asdb,
    claim,
    lowered,
    manifest,
    racks,
    rich,
    template,
    volumes,
)

pytestmark = pytest.mark.usefixtures("crds")
each_group = pytest.mark.parametrize("dialect", [ACKO, ASDB], ids=lambda dialect: dialect.group)


def kind_of(dialect):
    return f"{dialect.api_version}/AerospikeCluster"


def unattended(document):
    """Keeps the operator that other tests share away from it."""
    document["metadata"]["labels"] = {"own-operator": "true"}
    return document


def test_client_side_apply_takes_the_crds(sandbox):
    crds = build_crds(list(DIALECTS))
    for crd in crds:  # under other names, so that they are created and not updated
        crd["spec"]["group"] = f"copy.{crd['spec']['group']}"
        crd["metadata"]["name"] = f"{crd['spec']['names']['plural']}.{crd['spec']['group']}"
    text = "\n".join(map(json.dumps, crds))
    result = sandbox.kubectl("apply", "--dry-run=server", "-f", "-", input=text)
    assert (result.stdout.count("created"), result.stderr) == (len(crds), "")


@each_group
def test_a_spec_is_stored_as_written(sandbox, namespace, dialect):
    document = rich(dialect)
    assert sandbox.api.create(document, namespace, dry_run=True)["spec"] == document["spec"]


def test_a_misspelt_field_survives_to_be_reported(sandbox, namespace):
    document = manifest(storge=volumes(claim()), podSpec={"affinty": {}})
    errors = parse_cluster(sandbox.api.create(document, namespace, dry_run=True)).errors
    assert {error.path for error in errors} == {"spec.storge", "spec.podSpec.affinty"}


REFUSED = {
    "no image": (asdb(image=None), "name a server image"),
    "size zero": (manifest(size=0), "at least 1 pod"),
    "nine Community nodes": (asdb(size=9), "limit of 8"),
    "access control on Community": (
        manifest(aerospikeAccessControl={"users": [admin()]}),
        "Enterprise",
    ),
    "roster on Community": (asdb(rosterNodeBlockList=["1A0"]), "Enterprise"),
    "no certificate source": (asdb(image=ENTERPRISE, operatorClientCert={}), "exactly one"),
    "repeated rack id": (manifest(rackConfig=racks({"id": 1}, {"id": 1})), "same id"),
    "batch of zero": (manifest(rackConfig={"scaleDownBatchSize": 0}), "at least 1"),
    "batch with no percent sign": (
        manifest(rackConfig={"scaleDownBatchSize": "2"}),
        "should match",
    ),
    "overrides with no template": (manifest(overrides={"size": 1}), "templateRef"),
    "reserved volume name": (manifest(storage=volumes(claim("acko-a"))), "operator's"),
    "two sources in a rack": (
        manifest(
            rackConfig=racks(
                {
                    "id": 1,
                    "storage": volumes(
                        {"name": "a", "source": {"emptyDir": {}, "secret": {"secretName": "s"}}}
                    ),
                }
            )
        ),
        "exactly one",
    ),
    "no local class": (asdb(storage={"deleteLocalStorageOnRestart": True}), "localStorageClasses"),
    "long name": (manifest(name="a" * 51), "at most 50"),
    "bad duration": (manifest(unschedulableTimeout="soon"), "should match"),
    "template with no pods": (template(size=0), "greater than or equal to 1"),
}


@pytest.mark.parametrize(("document", "words"), REFUSED.values(), ids=REFUSED.keys())
def test_refused_with_no_webhook(sandbox, namespace, document, words):
    with pytest.raises(ApiError) as refusal:
        sandbox.api.create(document, namespace, dry_run=True)
    assert (refusal.value.code, words in refusal.value.message) == (422, True)
    if document["kind"] == "AerospikeCluster":
        assert parse_cluster(document).errors


def test_the_largest_manifest_stays_within_the_cost_of_the_rules(sandbox, namespace):
    storage = volumes(*(claim(f"v{n}", f"/v{n}") for n in range(8)))
    entries = ({"id": n, "storage": storage} for n in range(128))
    document = manifest(size=256, image=ENTERPRISE, rackConfig=racks(*entries))
    assert lowered(sandbox.api.create(document, namespace, dry_run=True)).size == 256


@pytest.mark.parametrize("document", [manifest(), asdb(), manifest(templateRef={"name": "t"})])
def test_scale_obeys_the_rules(sandbox, namespace, document):
    sandbox.api.create(unattended(document), namespace)
    resource = f"aerospikeclusters.{document['apiVersion'].split('/')[0]}/db"

    def scale(replicas):
        return sandbox.kubectl(
            "scale", "-n", namespace, resource, f"--replicas={replicas}", check=False
        )

    assert "at least 1 pod" in scale(0).stderr
    assert "limit of 8" in scale(9).stderr
    assert scale(8).returncode == 0


def test_an_operation_cannot_change_its_kind(sandbox, namespace):
    def apply(identifier, kind):
        operations = [{"id": identifier, "kind": kind}]
        sandbox.api.apply(unattended(manifest(operations=operations)), namespace)

    apply("a", "PodRestart")
    with pytest.raises(ApiError, match="new id"):
        apply("a", "WarmRestart")
    apply("b", "WarmRestart")


@each_group
def test_status_keeps_the_applied_spec(sandbox, namespace, dialect):
    created = sandbox.api.create(unattended(rich(dialect)), namespace)
    status = {"status": applied_status(created, 3) | {"progress": {"any": {"thing": 1}}}}
    stored = sandbox.api.patch(kind_of(dialect), "db", status, namespace, subresource="status")
    assert parse_applied(stored).racks == lowered(created).racks
    assert stored["status"]["progress"] == {"any": {"thing": 1}}


@pytest.mark.parametrize("first", [(), ("--server-side",)], ids=["client side", "server side"])
@pytest.mark.parametrize(
    "second", [(), ("--server-side",)], ids=["to client side", "to server side"]
)
def test_handing_the_size_over(sandbox, namespace, first, second):
    def apply(document, *flags):
        text = json.dumps(unattended(document))
        result = sandbox.kubectl(
            "apply",
            "-n",
            namespace,
            "-f",
            "-",
            "-o",
            "json",
            "--show-managed-fields",
            *flags,
            input=text,
        )
        return json.loads(result.stdout)

    apply(manifest(size=4), *first)
    sandbox.api.patch(
        kind_of(ACKO), "db", {"status": {"acceptedSize": 4}}, namespace, subresource="status"
    )
    both = apply(manifest(size=4, annotations=BOUNDS), *second, "--dry-run=server")
    assert [error.path for error in parse_cluster(both).errors] == ["spec.size"]

    handed_over = manifest(size=None, annotations=BOUNDS)
    if first and not second:
        # A client-side apply removes only what it applied itself, so the size is still the user's.
        assert "set by kubectl," in parse_cluster(apply(handed_over)).errors[0].message
        return
    assert (
        lowered(apply(handed_over, *second, "--dry-run=server")).size == 4
    )  # as admission sees it
    assert lowered(apply(handed_over, *second)).size == 4

    scale = {
        "apiVersion": "autoscaling/v1",
        "kind": "Scale",
        "metadata": {"name": "db", "namespace": namespace},
        "spec": {"replicas": 5},
    }
    sandbox.api.request(
        "PUT", f"/apis/{ACKO.api_version}/namespaces/{namespace}/aerospikeclusters/db/scale", scale
    )
    assert lowered(apply(handed_over, *second)).size == 5


def test_we_read_yaml_as_kubectl_does(sandbox, namespace):
    text = """
apiVersion: acko.io/v1alpha1
kind: AerospikeCluster
metadata: {name: db}
spec:
  image: a
  aerospikeConfig:
    words: [y, N, Off, yEs, "on", !!str 1, =, 1Gi, 12:30, 2026-01-02, 2026-01-02T03:04:05Z, 8.1.1]
    numbers: [0644, 0o17, 089, 0x1F, 0b11, 1_000, 1e3, 2.0, .5, +1, -0x10, 1.]
    keys: {1: a, on: b}
    base: &base {p: 1, q: 1}
    below: {<<: *base, q: 2}
    above: {q: 2, <<: *base}
    several: {<<: [{q: 3}, *base]}
    repeated: {a: 1, a: 2}
"""
    result = sandbox.kubectl(
        "create",
        "-n",
        namespace,
        "--dry-run=client",
        "--validate=false",
        "-o",
        "json",
        "-f",
        "-",
        input=text,
    )
    assert read_documents(text.encode(), "f")[0]["spec"] == json.loads(result.stdout)["spec"]


@pytest.mark.skipif(
    "EXTRA_MANIFESTS" not in os.environ, reason="EXTRA_MANIFESTS names no directory"
)
def test_extra_manifests_are_stored_unless_we_refuse_them_too(sandbox, namespace):
    files = sorted(Path(os.environ["EXTRA_MANIFESTS"]).rglob("*.yaml"))
    assert files
    for file in files:
        for document in read_documents(file.read_bytes(), str(file)):
            document["metadata"].pop("namespace", None)
            flags = "--dry-run=server", "--validate=strict", "-o", "json", "-f", "-"
            result = sandbox.kubectl(
                "create", "-n", namespace, *flags, input=json.dumps(document), check=False
            )
            if result.returncode:
                assert "needs the Enterprise server" in result.stderr, file
                assert parse_cluster(document).errors, file
            else:
                assert json.loads(result.stdout)["spec"] == document["spec"], file
