"""The chart's webhook behind a real API server. A standby answers, and the leader reconciles."""

import base64
import copy
import json
import ssl
from datetime import UTC, datetime

import pytest

from controller.admission.certificate import LIFETIME, RENEW_BEFORE, certificates_in, issue
from controller.cli.main import main
from controller.model import annotations
from controller.model.annotations import AUTOSCALER_MAX, AUTOSCALER_MIN
from controller.model.dialect import ASDB
from tests.integration.conftest import OWN_OPERATOR
from tests.integration.release import CONFIGURATION, NAME, STRICT, Release, is_leader
from tests.sandbox.api import ApiError
from tests.sandbox.clusters import Clusters
from tests.sandbox.manifests import IMAGE, cluster_manifest
from tests.sandbox.waiting import wait_until

BOUNDS = {AUTOSCALER_MIN: "2", AUTOSCALER_MAX: "4"}
APPLY_STYLES = {"client-side": (), "server-side": ("--server-side", "--force-conflicts")}


@pytest.fixture(scope="module")
def served(sandbox, crds):
    name = sandbox.create_namespace()
    yield name
    sandbox.delete_namespace(name)


@pytest.fixture(scope="module")
def release(sandbox, served):
    with Release(sandbox, STRICT | {"watch": {"namespaces": [served]}}) as release:
        leader = release.start_replica()
        wait_until(lambda: is_leader(leader))
        release.route_to(release.start_replica(), served)
        yield release


@pytest.fixture
def apply(sandbox, release, served):
    def apply(document, *flags):
        command = ("apply", "-n", served, "-f", "-", *flags)
        return sandbox.kubectl(*command, input=json.dumps(document), check=False)

    return apply


@pytest.fixture
def fleet(sandbox, release, served):
    return Clusters(sandbox, served)


def manifest(name="db", notes=None, **spec):
    document = cluster_manifest(name, **spec)
    document["metadata"] |= {"annotations": notes or {}, "labels": {OWN_OPERATOR: "true"}}
    document["spec"] = {key: value for key, value in document["spec"].items() if value is not None}
    return document


def refusal(call, *args, **kwargs):
    with pytest.raises(ApiError) as caught:
        call(*args, **kwargs)
    assert "denied the request" in caught.value.message
    return caught.value.message


def bounded(low, high):
    return manifest(size=None, notes={AUTOSCALER_MIN: low, AUTOSCALER_MAX: high})


REFUSED = {
    "a size beside the annotations": (manifest(notes=BOUNDS), "remove it to let the autoscaler"),
    "one annotation alone": (manifest(size=None, notes={AUTOSCALER_MIN: "2"}), "is missing"),
    "a bound that is no number": (bounded("two", "4"), "is not a number of pods"),
    "crossed bounds": (bounded("4", "2"), "is above the maximum of 2"),
    "a bound past the edition's limit": (bounded("2", "9"), "limit of 8 nodes"),
    "an overridden size, before its template exists": (
        manifest(size=None, notes=BOUNDS, templateRef={"name": "later"}, overrides={"size": 3}),
        "spec.overrides.size: is set",
    ),
    "a size, before its template exists": (
        manifest(notes=BOUNDS, templateRef={"name": "later"}),
        "spec.size: is set by",
    ),
}


@pytest.mark.parametrize(("document", "cause"), REFUSED.values(), ids=REFUSED.keys())
def test_refused_on_create(sandbox, release, served, document, cause):
    assert cause in refusal(sandbox.api.create, document, served)


def test_kubectl_prints_the_errors_and_warnings_of_validate(apply, tmp_path, capsys):
    document = manifest(notes={"acko.io/allow-data-los": "true"}, storge={}, replication_factor=0)
    (tmp_path / "db.json").write_text(json.dumps(document))
    assert main(["validate", str(tmp_path / "db.json")]) == 1
    findings = [
        (line.partition(":")[0], line.partition(": db: ")[2])
        for line in capsys.readouterr().err.splitlines()
        if ": db: " in line
    ]
    assert [level for level, _ in findings].count("error") == 2
    assert "warning" in dict(findings)

    result = apply(document)
    assert result.returncode == 1
    for level, text in findings:
        assert {"error": "* ", "warning": "Warning: "}[level] + text in result.stderr


def test_a_missing_template_only_warns_and_one_just_made_is_used(sandbox, apply, served):
    document = manifest(size=None, image=None, templateRef={"name": served})
    result = apply(document, "--dry-run=server")
    assert result.returncode == 0, result.stderr
    assert "Warning: spec.templateRef.name: there is no AerospikeClusterTemplate" in result.stderr

    template = {
        "apiVersion": document["apiVersion"],
        "kind": "AerospikeClusterTemplate",
        "metadata": {"name": served},
    }
    too_large = template | {"spec": {"image": IMAGE, "size": 9}}
    assert "limit of 8 nodes" in refusal(sandbox.api.create, too_large)
    sandbox.api.create(template | {"spec": {"image": IMAGE}})
    try:
        assert "spec.size: is required" in refusal(sandbox.api.create, document, served)
    finally:
        sandbox.api.delete("AerospikeClusterTemplate", served)


def test_a_null_that_only_kubectls_annotation_shows_is_refused(sandbox, apply, served):
    template = {
        "apiVersion": "acko.io/v1alpha1",
        "kind": "AerospikeClusterTemplate",
        "metadata": {"name": f"{served}-blank"},
        "spec": {"image": IMAGE, "aerospikeConfig": {"service": {"proto-fd-max": 15000}}},
    }
    for document in (manifest("blank"), template):
        assert apply(document).returncode == 0
        document["spec"]["aerospikeConfig"]["security"] = None
        result = apply(document)
        sandbox.kubectl("delete", "-n", served, "-f", "-", input=json.dumps(document))
        assert "security: has no value" in result.stderr


def test_names_that_would_collide_are_refused(sandbox, fleet, served):
    first = fleet.create(
        manifest("twin", size=2, rackConfig={"racks": [{"id": 1, "revision": "2"}]})
    )
    first.wait_completed()
    overlapping = manifest("twin-1", rackConfig={"racks": [{"id": 2}]})
    assert "also has a StatefulSet 'twin-1-2'" in refusal(sandbox.api.create, overlapping, served)
    twin = manifest("twin", persistent=True) | {"apiVersion": ASDB.api_version}
    assert "in both acko.io and asdb.aerospike.com" in refusal(sandbox.api.create, twin, served)
    first.delete()


@pytest.mark.parametrize("style", APPLY_STYLES)
def test_the_size_is_handed_over_and_taken_back(apply, fleet, style):
    flags, cluster = APPLY_STYLES[style], fleet.handle(style)

    def applied(**fields):
        result = apply(manifest(style, **fields), *flags)
        return result.stderr if result.returncode else "admitted"

    assert applied(size=3) == "admitted"
    cluster.wait_completed()
    pods = cluster.pod_uids()
    assert "spec.size: is set by kubectl" in applied(size=3, notes=BOUNDS)
    assert "3 is outside the range 4 to 4" in applied(
        size=None, notes=BOUNDS | {AUTOSCALER_MIN: "4"}
    )

    assert applied(size=None, notes=BOUNDS) == "admitted"
    cluster.wait_for(lambda found: found["spec"]["size"] == 3)  # seeded through /scale
    cluster.wait_completed()
    assert cluster.pod_uids() == pods

    # The spec would stay as it is: only the owner of the size changes.
    assert "spec.size: is set by kubectl" in applied(size=3, notes=BOUNDS)
    assert "spec.size: is set by tests" in refusal(cluster.edit, {"spec": {"size": 4}})
    for outside in (1, 5):
        assert f"{outside} is outside the range 2 to 4" in refusal(cluster.scale, outside)
    assert applied(size=None, notes=BOUNDS | {AUTOSCALER_MAX: "5"}, paused=True) == "admitted"
    cluster.scale(5)

    assert applied(size=3) == "admitted"
    assert cluster.wait_completed()["spec"]["size"] == 3
    assert cluster.pod_uids() == pods
    cluster.delete()


def test_an_edit_is_checked_against_what_was_rolled_out(fleet):
    cluster = fleet.create(manifest("edited", size=1, replication_factor=1, persistent=True))
    storage = cluster.wait_completed()["spec"]["storage"]

    def resize(size):
        edited = copy.deepcopy(storage)
        edited["volumes"][0]["source"]["persistentVolume"]["size"] = size
        cluster.edit({"spec": {"paused": True, "storage": edited}})

    assert "size from 2Gi to 1500Mi" in refusal(resize, "1500Mi")
    resize("200Gi")
    resize("2Gi")  # the slip never reached the claims, so it can be taken back
    cluster.delete()


def test_rotation_leaves_no_gap(sandbox, release, served):
    def serving(replica):
        pem = ssl.get_server_certificate(("127.0.0.1", release.port_of(replica)))
        [certificate] = certificates_in(pem.encode())
        return certificate

    def verifiable():
        """Checked for each replica on a new connection, as well as through the API server."""
        certificates = {serving(replica) for replica in release.replicas}
        for webhook in release.webhooks():
            bundle = certificates_in(base64.b64decode(webhook["clientConfig"]["caBundle"]))
            assert certificates <= set(bundle)
        assert "denied the request" in release.probe(served)
        return certificates

    [old] = verifiable()
    due = issue(
        [f"{NAME}-webhook.{release.namespace}.svc"], datetime.now(UTC) - LIFETIME + RENEW_BEFORE
    )
    sandbox.api.patch("Secret", release.secret, {"data": due.as_secret()}, release.namespace)
    wait_until(lambda: old not in verifiable())
    [new] = verifiable()
    assert new.not_valid_after_utc > due.expires

    # A sync that replaces the object drops the bundle. The API server then reconnects, too.
    wiped = [{"name": w["name"], "clientConfig": {"caBundle": None}} for w in release.webhooks()]
    sandbox.api.patch(CONFIGURATION, release.configuration, {"webhooks": wiped}, style="strategic")
    wait_until(lambda: all(w["clientConfig"]["caBundle"] for w in release.webhooks()))
    release.route_to(release.replicas[0], served)
    release.route_to(release.replicas[1], served)
    assert verifiable() == {new}
    assert [is_leader(replica) for replica in release.replicas] == [True, False]


def test_with_fail_an_operator_that_is_down_blocks_only_what_it_checks(sandbox, crds, namespace):
    fleet = Clusters(sandbox, namespace)
    autoscaled = manifest("auto", size=None, notes=BOUNDS)
    autoscaled["metadata"]["finalizers"] = ["example.com/hold"]
    held, plain = fleet.create(autoscaled), fleet.create(manifest())
    held.scale(3)
    with Release(sandbox, STRICT | {"watch": {"namespaces": [namespace]}}) as release:
        wait_until(lambda: "failed calling webhook" in release.probe(namespace))
        for cluster in (held, plain):
            cluster.edit({"metadata": {"labels": {"a": "b"}, "annotations": {"c": "d"}}})
            sandbox.api.patch(
                cluster.kind, cluster.name, {"status": {"size": 1}}, namespace, "status"
            )
        checked = [{"metadata": {"annotations": {key: "3"}}} for key in annotations.ALL]
        for patch in ({"spec": {"paused": True}}, *checked):
            with pytest.raises(ApiError, match="failed calling webhook"):
                plain.edit(patch)
        assert release.probe("default") == "admitted"

        plain.delete()
        held.delete()
        held.edit({"metadata": {"finalizers": None, "annotations": {AUTOSCALER_MAX: None}}})
        assert (plain.find(), held.find()) == (None, None)
