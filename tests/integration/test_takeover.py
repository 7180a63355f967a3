"""Takeovers of clusters made from the peers' recorded objects, on a real control plane."""

import contextlib
import copy
import itertools
import json
import re
import sys
from datetime import UTC, datetime

import pytest

from controller.api.schema.crd import build_crds
from controller.cli.main import main
from controller.model.annotations import TAKE_OVER
from controller.model.dialect import ACKO, ASDB
from controller.resources import contract
from controller.takeover.estate import annotations_of, is_ready, name_of, uid_of
from controller.takeover.peers import PEERS
from tests.integration.conftest import OWN_OPERATOR
from tests.integration.loaded import RECORDS, assert_intact, event_reasons, roll_out
from tests.integration.release import Release
from tests.sandbox.api import PATCH_TYPES, ApiError
from tests.sandbox.mortal_operator import LAST_WORDS
from tests.sandbox.peer_clusters import peers_cluster
from tests.sandbox.waiting import wait_until

pytestmark = pytest.mark.slow

AKO_PEER, ACKO_PEER = PEERS[ASDB.group], PEERS[ACKO.group]
both_peers = pytest.mark.parametrize("peer", PEERS.values(), ids=lambda peer: peer.name)
ASK = {"metadata": {"annotations": {TAKE_OVER: "true"}}}
PAUSE, RESUME = {"spec": {"paused": True}}, {"spec": {"paused": None}}
KINDS = (
    "StatefulSet",
    "Pod",
    "PersistentVolumeClaim",
    "Service",
    "ConfigMap",
    "PodDisruptionBudget",
)


@pytest.fixture
def made_by(sandbox, crds, namespace):
    """Makes a peer's cluster with records, and in the end frees it of the peer's finalizer."""
    made = []

    def make(peer, where=namespace):
        cluster = peers_cluster(sandbox, where, peer, {OWN_OPERATOR: "true"})
        made.append(cluster)
        assert cluster.data.write("test", RECORDS) == RECORDS
        cluster.forget_history()
        return cluster

    yield make
    for cluster in made:
        with contextlib.suppress(ApiError):
            cluster.edit({"metadata": {"finalizers": None}})
            sandbox.delete_namespace(cluster.namespace)


@pytest.fixture
def command(sandbox, namespace, tmp_path, capsys):
    def run(*flags):
        where = ("-n", namespace, "--kubeconfig", str(sandbox.kubeconfig))
        options = (f"--save={tmp_path / 'saved.json'}", "--timeout=40s")
        code = main(["takeover", "db", *where, *options, *flags])
        return code, "".join(capsys.readouterr())

    return run


def listed(sandbox, cluster, kind):
    return {name_of(found): found for found in sandbox.api.list(kind, cluster.namespace)}


def written(cluster):
    """The kinds that the operator or its command line have written to, but for events."""
    return {write.resource for write in cluster.writes()} - {"events"}


def identity(sandbox, cluster):
    """All that neither a takeover nor a rollback may change."""
    pods, services = (listed(sandbox, cluster, kind).values() for kind in ("Pod", "Service"))
    return {
        "pods": {uid_of(p): (p["status"]["containerStatuses"], is_ready(p)) for p in pods},
        "claims": set(map(uid_of, listed(sandbox, cluster, "PersistentVolumeClaim").values())),
        "services": {
            uid_of(s): (
                s["spec"]["clusterIP"],
                [port.get("nodePort") for port in s["spec"]["ports"]],
            )
            for s in services
        },
        "cleanings": sandbox.storage.cleanings(cluster.namespace),
    }


def take_over(cluster, timeout=60):
    cluster.edit(ASK | PAUSE)
    cluster.wait_for(lambda found: not found["metadata"].get("finalizers"), timeout)
    cluster.edit(RESUME)
    cluster.wait_for(lambda found: found["status"]["reason"] == "Settled", timeout)


def wait_told(cluster, words):
    return cluster.wait_for(lambda found: words in found["status"]["phaseReason"], 20)["status"]


def wait_back(cluster, pod, restarts):
    """Wait until a pod's server has started so often, and the operator has found all settled."""

    def is_back():
        ready = (each for each in cluster.pods() if name_of(each) == pod and is_ready(each))
        return any(p["status"]["containerStatuses"][0]["restartCount"] == restarts for p in ready)

    cluster.wait_until(is_back)
    cluster.wait_until(lambda: cluster.data.settled and cluster.status()["reason"] == "Settled")


def reboot(nodes, cluster, pod):
    node = next(p["spec"]["nodeName"] for p in cluster.pods() if name_of(p) == pod)
    nodes.kill(node)
    cluster.wait_for(lambda found: found["status"]["reason"] != "Settled")
    nodes.revive(node)


def old_webhook(peer, namespace):
    rule = {"apiGroups": [peer.dialect.group], "apiVersions": ["*"], "operations": ["CREATE"]}
    webhook = {
        "name": "vaerospikecluster.kb.io",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"name": "old-operator", "namespace": namespace}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [rule | {"resources": ["aerospikeclusters"]}],
    }
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": namespace},
        "webhooks": [webhook],
    }


def old_lease(peer):
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
    return {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": peer.lease},
        "spec": {"holderIdentity": "old", "leaseDurationSeconds": 600, "renewTime": now},
    }


def test_nothing_happens_unasked_or_beside_the_old_operator(sandbox, namespace, made_by):
    """The operator has only the chart's permissions."""
    api, cluster = sandbox.api, made_by(AKO_PEER)
    before = identity(sandbox, cluster)
    with Release(sandbox, {"watch": {"namespaces": [namespace]}}) as release:
        release.start_replica()
        cluster.wait_until(lambda: "ManagedByAnotherOperator" in event_reasons(cluster))
        assert written(cluster) == set()

        webhook = api.create(old_webhook(AKO_PEER, namespace))
        api.create(old_lease(AKO_PEER), namespace)
        try:
            cluster.edit(ASK)
            status = wait_told(cluster, "still renews its Lease")
            assert f"{namespace} still exists" in status["phaseReason"]
        finally:
            api.delete(webhook["kind"], namespace)
            api.delete("Lease", AKO_PEER.lease, namespace)
        assert wait_told(cluster, "It is not paused")["reason"] == "TakeoverRefused"

        cluster.data.hold_migrations()
        cluster.pod("db-1-1").kill()
        cluster.wait_until(lambda: identity(sandbox, cluster)["pods"] != before["pods"])
        cluster.edit(PAUSE)
        assert wait_told(cluster, "migrations")["reason"] == "TakeoverUnsettled"
        assert written(cluster) == {"aerospikeclusters"}

        cluster.data.release_migrations()
        take_over(cluster)
    assert cluster.deletions() == []
    assert_intact(cluster)


def test_a_crd_that_would_drop_the_ledger_must_be_replaced(
    sandbox, made_by, start_operator, command
):
    cluster, ours = made_by(AKO_PEER), build_crds([ASDB.group])[0]
    theirs = copy.deepcopy(ours)
    fields = theirs["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"]
    del fields["properties"]["progress"], fields["properties"]["reason"]
    try:
        sandbox.api.apply(theirs)
        start_operator()
        cluster.edit(ASK | PAUSE)
        cluster.wait_until(
            lambda: any("CRD is still AKO's" in e["message"] for e in cluster.events())
        )
        assert written(cluster) == {"aerospikeclusters"}
        code, said = command("--yes")
        assert (code, "is taken over" in said) == (0, True), said
        # As a later `helm upgrade` would, which does not force its way.
        path = sandbox.api.path(ours["kind"], name=name_of(ours))
        sandbox.api.request(
            "PATCH", f"{path}?fieldManager=helm&dryRun=All", theirs, PATCH_TYPES["apply"]
        )
    finally:
        sandbox.api.apply(ours)


def end_state(sandbox, cluster):
    """All that a takeover writes, without what differs between two namespaces."""
    state = {"finalizers": cluster.get()["metadata"].get("finalizers")}
    for kind in KINDS:
        for name, found in listed(sandbox, cluster, kind).items():
            meta, spec = found["metadata"], found.get("spec", {})
            owners = [(owner["kind"], owner["name"]) for owner in meta.get("ownerReferences", ())]
            labels = {k: v for k, v in meta.get("labels", {}).items() if "hash" not in k}
            shape = [spec.get(key) for key in ("replicas", "selector", "minAvailable", "template")]
            notes = sorted(annotations_of(found)), annotations_of(found).get(contract.VOLUME_STATE)
            state[kind, name] = owners, labels, notes, shape, sorted(found.get("data", ()))
    status = cluster.status()
    state |= {("status", key): True for key in status}
    state |= {("condition", c["type"]): c["status"] for c in status["conditions"]}
    del state["condition", "PlacementSatisfied"]  # the scheduler chose that, before the takeover
    record = listed(sandbox, cluster, "ConfigMap")["db-takeover"]["data"]["takeover.json"]
    return state | {"record": json.loads(record)["state"]}


@both_peers
@pytest.mark.timeout(400)
def test_dying_after_every_write_changes_no_end_state(sandbox, made_by, start_operator, peer):
    pair = made_by(peer), made_by(peer, sandbox.create_namespace())
    before = [identity(sandbox, cluster) for cluster in pair]
    start_operator("--namespace", pair[1].namespace)
    mortal = start_operator(
        command=(sys.executable, "-m", "tests.sandbox.mortal_operator", "run"), wait=False
    )
    for cluster in pair:
        take_over(cluster, timeout=150)
        assert_intact(cluster)

    # Chores, such as the hints for autoscalers, may follow `Settled`.
    with contextlib.suppress(AssertionError):
        wait_until(lambda: end_state(sandbox, pair[0]) == end_state(sandbox, pair[1]), 8)
    assert end_state(sandbox, pair[0]) == end_state(sandbox, pair[1])
    assert [identity(sandbox, cluster) for cluster in pair] == before

    writes = [w for w in pair[0].writes() if w.resource != "events" and w.code < 300]
    kinds = [(write.resource, write.subresource) for write in writes]
    last = kinds.index(("aerospikeclusters", ""))  # it removes the finalizer
    made = [f"{write.resource}/{write.name}" for write in writes[: last + 1]]
    died_after = re.findall(
        rf"{LAST_WORDS} \w+ \S+/{pair[0].namespace}/([^/]+/[^/\s]+)", mortal.log()
    )
    # It survives only a write that merely repeats the one that killed it.
    made, died_after = ([key for key, _ in itertools.groupby(each)] for each in (made, died_after))
    assert died_after[: len(made)] == made
    of_sets = [write.verb for write in writes[:last] if write.resource == "statefulsets"]
    assert of_sets == ["delete", "patch"] * 2
    assert len(made) > 15


@both_peers
@pytest.mark.timeout(300)
def test_inherited_pods_last_until_they_are_replaced(sandbox, nodes, made_by, start_operator, peer):
    cluster, api = made_by(peer), sandbox.api
    old_ids = {name: cluster.pod(name).server.node_id for name in listed(sandbox, cluster, "Pod")}
    start_operator()
    take_over(cluster)
    before, last = identity(sandbox, cluster), cluster.pod_names()[-1]
    assert cluster.condition("DeletedRecordsMayBeBack") is None

    cluster.pod(last).kill()
    wait_back(cluster, last, restarts=1)
    reboot(nodes, cluster, last)
    wait_back(cluster, last, restarts=2)
    after = identity(sandbox, cluster)
    assert (after["pods"].keys(), after["cleanings"]) == (
        before["pods"].keys(),
        before["cleanings"],
    )
    assert_intact(cluster)

    # A drain gets one pod, and no second until that has its partitions again.
    cluster.data.hold_migrations()
    cluster.wait_until(lambda: api.evict("db-1-1", cluster.namespace))
    cluster.holds(lambda: not api.evict("db-1-0", cluster.namespace), 3)
    cluster.data.release_migrations()
    wait_back(cluster, "db-1-1", restarts=0)

    # A setting that our own pod takes live replaces the other two.
    cluster.forget_history()
    config = {"service": {"proto-fd-max": 16000}}
    roll_out(cluster, enableDynamicConfigUpdate=True, aerospikeConfig=config)
    assert sorted(cluster.deletions()) == ["db-1-0", last]
    assert not any(contract.INHERITED in annotations_of(pod) for pod in cluster.pods())
    if peer is AKO_PEER:
        assert {name: cluster.pod(name).server.node_id for name in old_ids} == old_ids
        marks = {f"{name_of(c).partition('-')[0]}@{uid_of(c)}" for c in cluster.claims()}
        entries = cluster.status()["pods"].values()
        assert {mark for entry in entries for mark in entry["initializedVolumes"]} == marks
    roll_out(cluster, size=2)


def test_a_pod_whose_init_container_lacks_its_rack_is_replaced(
    sandbox, nodes, made_by, start_operator
):
    cluster = made_by(AKO_PEER)
    start_operator()
    take_over(cluster)
    before = identity(sandbox, cluster)
    # As when the manifest is applied again, with no webhook of AKO's to fill it in.
    cluster.edit({"spec": {"rackConfig": {"racks": [{"id": 1}, {"id": 2, "revision": "v1"}]}}})
    cluster.wait_completed()
    assert identity(sandbox, cluster) == before

    reboot(nodes, cluster, "db-1-0")
    cluster.wait_until(lambda: "db-1-0" in cluster.deletions())
    wait_back(cluster, "db-1-0", restarts=0)
    assert identity(sandbox, cluster)["claims"] == before["claims"]
    assert_intact(cluster)


def test_the_command_asks_takes_over_and_gives_back(
    sandbox, made_by, start_operator, command, monkeypatch, tmp_path
):
    cluster = made_by(AKO_PEER)
    before = identity(sandbox, cluster)
    old_sets = {n: s["spec"] for n, s in listed(sandbox, cluster, "StatefulSet").items()}
    code, said = command("--check", "-o", "json")
    assert (code, json.loads(said)["obstacles"]) == (0, [])
    assert (tmp_path / "saved.json").stat().st_mode & 0o077 == 0
    monkeypatch.setattr("builtins.input", lambda _: "n")
    code, said = command()
    assert (code, "stopped before that step" in said) == (1, True)
    assert written(cluster) == set()

    start_operator()
    monkeypatch.setattr("builtins.input", lambda _: "y")
    assert command()[0] == 0
    assert identity(sandbox, cluster) == before
    assert "already taken over" in command("--check")[1]
    assert all(pod["inherited"] for pod in cluster.status()["pods"].values())
    roll_out(cluster, size=4)
    roll_out(cluster, aerospikeConfig={"service": {"proto-fd-max": 16000}})
    code, said = command("--rollback")
    assert (code, "have changed since the takeover" in said) == (1, True)
    roll_out(cluster, aerospikeConfig={"service": {"proto-fd-max": 15000}})

    before = identity(sandbox, cluster)
    code, said = command("--rollback")
    assert (code, "has made: db-1-0, db-1-1, db-2-v1-0, db-2-v1-1." in said) == (0, True)
    assert identity(sandbox, cluster) == before
    sets = {n: s["spec"] for n, s in listed(sandbox, cluster, "StatefulSet").items()}
    assert sets == {name: spec | {"replicas": 2} for name, spec in old_sets.items()}
    assert cluster.pods() == cluster.claims() == []  # by our label

    # AKO's own pod must find the mark of a volume that AKO has never seen.
    sandbox.api.delete("Pod", "db-2-v1-1", cluster.namespace)
    cluster.wait_until(lambda: "init" in cluster.status()["pods"]["db-2-v1-1"]["initImage"])
    cluster.wait_until(lambda: len(cluster.data.servers) == 4 and cluster.data.settled)
    assert sandbox.storage.cleanings(cluster.namespace) == before["cleanings"]
    assert_intact(cluster)


def test_the_old_operator_is_not_brought_back_to_a_rack_with_no_statefulset(
    sandbox, made_by, command
):
    cluster = made_by(AKO_PEER)
    sandbox.kubectl("delete", "statefulset/db-1", "--cascade=orphan", "-n", cluster.namespace)
    code, said = command("--rollback", "--yes")
    assert (code, "lacks the StatefulSet db-1" in said) == (1, True)


def test_a_refusal_does_not_hide_that_the_old_operator_had_work_left(
    sandbox, made_by, start_operator
):
    cluster = made_by(AKO_PEER)
    unfinished = {"status": {"phase": "InProgress"}}
    sandbox.api.patch(cluster.kind, cluster.name, unfinished, cluster.namespace, "status")
    start_operator()
    cluster.edit({"metadata": {"annotations": {TAKE_OVER: "true"}}})
    cluster.wait_for(lambda found: "not paused" in found["status"]["phaseReason"])
    cluster.edit({"spec": {"paused": True}})
    cluster.wait_for(lambda found: "AKO had not finished" in found["status"]["phaseReason"])
