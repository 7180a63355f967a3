"""The size has one owner. No webhook runs here, so every refusal is the reconciler's own."""

import json
import time

import pytest

from controller.model.annotations import AUTOSCALER_MAX, AUTOSCALER_MIN
from controller.model.dialect import ACKO, KIND, TEMPLATE_KIND
from tests.sandbox.autoscaling import (
    RECORDS,
    autoscaled,
    bounds,
    fill,
    hpa,
    parallel_manifest,
    wait_allowed,
    wait_condition,
    wait_event,
)
from tests.sandbox.manifests import IMAGE


@pytest.fixture
def template(sandbox, crds, namespace):
    """The name of a template whose size is 2."""
    head = {"apiVersion": ACKO.api_version, "kind": TEMPLATE_KIND, "metadata": {"name": namespace}}
    sandbox.api.create(head | {"spec": {"image": IMAGE, "size": 2}})
    yield namespace
    sandbox.api.delete(TEMPLATE_KIND, namespace)


def named(name, manifest):
    return manifest | {"metadata": manifest["metadata"] | {"name": name}}


def with_spec(manifest, **spec):
    return manifest | {"spec": manifest["spec"] | spec}


def wait_refused(cluster, *words):
    __tracebackhide__ = True

    def refused(found):
        status = found["status"]
        return status["phase"] == "Error" and all(word in status["phaseReason"] for word in words)

    cluster.wait_for(refused)


def wait_size(cluster, size):
    __tracebackhide__ = True
    cluster.wait_for(lambda found: found["spec"]["size"] == size)
    cluster.wait_completed()
    assert len(cluster.pods()) == size


def test_a_new_cluster_with_two_owners_or_unusable_bounds_is_refused_and_builds_nothing(
    clusters, template
):
    def sized(annotations):
        return autoscaled(parallel_manifest(), annotations)

    overridden = {"templateRef": {"name": template}, "overrides": {"size": 3}}
    cases = {
        "both": (with_spec(sized(bounds(2, 4)), size=3), "spec.size", "remove it"),
        "both-equal": (with_spec(sized(bounds(3, 3)), size=3), "spec.size", "remove it"),
        "overridden": (with_spec(sized(bounds(2, 4)), **overridden), "spec.overrides.size"),
        "only-minimum": (sized({AUTOSCALER_MIN: "2"}), AUTOSCALER_MAX, "is missing"),
        "only-maximum": (sized({AUTOSCALER_MAX: "4"}), AUTOSCALER_MIN, "is missing"),
        "words": (sized(bounds("two", 4)), "'two' is not a number"),
        "zero": (sized(bounds(0, 4)), "'0' is not a number of pods"),
        "crossed": (sized(bounds(4, 2)), "above the maximum of 2"),
        "too-many": (sized(bounds(2, 9)), "limit of 8 nodes"),
    }
    created = {name: clusters.create(named(name, case[0])) for name, case in cases.items()}
    for name, cluster in created.items():
        wait_refused(cluster, *cases[name][1:])
        assert cluster.stateful_sets() == []
    assert not any(write.subresource == "scale" for write in cluster.writes())

    created["both"].edit({"spec": {"size": None}})
    wait_size(created["both"], 2)


@pytest.mark.slow
def test_a_refused_edit_or_scale_leaves_the_pods_and_their_budget_alone(sandbox, clusters):
    cluster = clusters.create(parallel_manifest(2))
    cluster.wait_completed()
    uids = cluster.pod_uids()

    cluster.edit({"metadata": {"annotations": bounds(2, 4)}})
    wait_refused(cluster, "spec.size", "is set by tests", "remove it")
    cluster.edit({"metadata": {"annotations": bounds(3, 4)}, "spec": {"size": None}})
    wait_refused(cluster, "2 is outside the range 3 to 4")
    cluster.edit({"metadata": {"annotations": bounds(2, 4)}})
    wait_size(cluster, 2)

    for size in (5, 1):
        cluster.scale(size)
        wait_refused(cluster, f"{size} is outside the range 2 to 4")
    cluster.edit({"spec": {"size": 3}})
    wait_refused(cluster, "is set by tests")
    wait_allowed(sandbox, cluster, 1)
    cluster.holds(lambda: cluster.pod_uids() == uids)

    cluster.scale(4)
    wait_size(cluster, 4)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["--server-side=false", "--server-side=true"])
def test_apply_hands_the_size_over_and_takes_it_back_without_touching_a_pod(
    sandbox, clusters, namespace, how
):
    def apply(manifest, *flags):
        sandbox.kubectl("apply", how, *flags, "-n", namespace, "-f-", input=json.dumps(manifest))

    cluster, handed_over = clusters.handle("db"), autoscaled(parallel_manifest(), bounds(1, 4))
    apply(parallel_manifest(2))
    cluster.wait_completed()
    uids = cluster.pod_uids()

    apply(handed_over)
    wait_event(cluster, "SizeSeeded")
    wait_size(cluster, 2)
    assert sandbox.api.get(KIND, "db", namespace, "scale")["spec"]["replicas"] == 2
    assert cluster.pod_uids() == uids

    cluster.scale(3)
    apply(handed_over)  # as a GitOps tool does every few minutes
    wait_size(cluster, 3)
    assert sum(write.subresource == "scale" for write in cluster.writes()) == 1
    uids |= {"db-0-2": cluster.pod_uids()["db-0-2"]}

    # The same number as the autoscaler's is a second owner all the same.
    apply(with_spec(handed_over, size=3))
    wait_refused(cluster, "is set by kubectl")

    apply(parallel_manifest(3))
    wait_size(cluster, 3)
    assert AUTOSCALER_MIN not in cluster.get()["metadata"].get("annotations", {})
    assert cluster.pod_uids() == uids


@pytest.mark.slow
def test_a_template_gives_only_the_starting_size(clusters, template):
    manifest = autoscaled(parallel_manifest(templateRef={"name": template}), bounds(1, 4))
    cluster = clusters.create(manifest)
    wait_size(cluster, 2)
    cluster.scale(3)
    wait_size(cluster, 3)


def test_the_real_hpa_reads_the_scale_and_raises_the_cluster_to_its_minimum(
    sandbox, clusters, namespace
):
    neighbour = clusters.create(named("neighbour", parallel_manifest(1)))
    cluster = clusters.create(autoscaled(parallel_manifest(), bounds(1, 4)))
    # The very first status must do: an HPA that finds no selector reports InvalidSelector.
    assert cluster.wait_for(lambda found: found["status"])["status"]["selector"]
    wait_size(cluster, 1)
    neighbour.wait_completed()

    sandbox.api.create(hpa("by-load", 3, 4), namespace)
    wait_size(cluster, 3)
    scale = sandbox.api.get(KIND, "db", namespace, "scale")["status"]
    selected = sandbox.api.list("Pod", namespace, labels=scale["selector"])
    assert [pod["metadata"]["name"] for pod in selected] == cluster.pod_names()
    assert scale["replicas"] == 3
    assert cluster.condition("AutoscalerConflict")["status"] == "False"

    def hpa_reasons():
        status = sandbox.api.get("HorizontalPodAutoscaler", "by-load", namespace)["status"]
        return {condition["reason"] for condition in status["conditions"]}

    # It gets past the selector, as far as the metrics API that the sandbox lacks.
    cluster.wait_until(lambda: "FailedGetResourceMetric" in hpa_reasons())


@pytest.mark.slow
def test_a_lower_size_counts_only_once_it_has_stood_even_across_a_restart(
    sandbox, clusters, start_operator
):
    operator = start_operator("--scale-down-delay", "1h")
    cluster = clusters.create(autoscaled(parallel_manifest(), bounds(3, 4)))
    wait_size(cluster, 3)
    fill(cluster).edit({"metadata": {"annotations": bounds(2, 4)}})
    uids = cluster.pod_uids()

    def lower():
        cluster.scale(2)
        return cluster.wait_reason("ScaleDownDelayed")["status"]["progress"]["lowerSize"]["since"]

    first = lower()
    wait_allowed(sandbox, cluster, 1)  # a pending shrink holds up no drain
    cluster.wait_until(lambda: time.time() > first)
    cluster.scale(3)
    cluster.wait_completed()
    since = lower()
    assert since > first
    assert cluster.pod_uids() == uids

    operator.kill()
    start_operator("--scale-down-delay", "4s")
    # Until the shrink begins the clock keeps its start, and then the record goes.
    starts = set()

    def shrink_has_begun():
        record = cluster.status()["progress"].get("lowerSize")
        starts.add(record["since"] if record else since)
        return record is None

    cluster.wait_until(shrink_has_begun)
    assert starts == {since}
    wait_size(cluster, 2)
    [deletion] = [happening for happening in cluster.history() if happening.what == "deleting"]
    assert deletion.time >= since + 4
    assert cluster.data.records("test") == RECORDS


def test_an_hpa_aimed_at_a_stateful_set_is_named_until_it_is_gone(sandbox, clusters, namespace):
    cluster = clusters.create(parallel_manifest(1))
    cluster.wait_completed()
    sandbox.api.create(hpa("misaimed", 1, 2, "StatefulSet", "db-0"), namespace)
    message = wait_condition(cluster, "AutoscalerConflict", True, "TargetsStatefulSet")["message"]
    assert "misaimed" in message
    assert "db-0" in message
    assert wait_event(cluster, "AutoscalerConflict")["type"] == "Warning"

    sandbox.api.delete("HorizontalPodAutoscaler", "misaimed", namespace)
    wait_condition(cluster, "AutoscalerConflict", False)


@pytest.mark.slow
def test_an_hpa_and_an_applier_that_fight_over_the_size_are_named_and_move_no_data(
    sandbox, clusters, namespace
):
    def sync():
        sandbox.api.apply(parallel_manifest(2), namespace, manager="gitops")

    sync()
    cluster = fill(clusters.handle("db"))
    sandbox.api.create(hpa("by-load", 3, 4), namespace)
    wait_size(cluster, 3)
    uids = cluster.pod_uids()

    for _ in range(3):
        sync()
        wait_size(cluster, 3)  # the HPA has answered
    assert cluster.pod_uids() == uids
    message = wait_condition(cluster, "AutoscalerConflict", True, "SizeNotHandedOver")["message"]
    assert "by-load" in message
    assert "gitops" in message

    # With the HPA gone the size is the user's again, and a shrink waits for nothing.
    sandbox.api.delete("HorizontalPodAutoscaler", "by-load", namespace)
    wait_condition(cluster, "AutoscalerConflict", False)
    sync()
    wait_size(cluster, 2)
    assert cluster.data.records("test") == RECORDS
