"""Edits go on while the webhook does not answer, and a bad one reaches no pod."""

import time

import pytest

from tests.e2e.kubectl import KubectlError, is_true, only_on
from tests.e2e.power import do_to
from tests.e2e.waiting import wait_until_none

pytestmark = [pytest.mark.timeout(1200), pytest.mark.usefixtures("chart")]

REQUESTS = 'controller_runtime_webhook_requests_total{code="200"'


def answers_by_node(operator):
    kubectl, answers = operator.kubectl, {}
    for name, pod in operator.pods().items():
        path = f"/api/v1/namespaces/{kubectl.namespace}/pods/{name}:8080/proxy/metrics"
        [line] = (
            each for each in kubectl.run("get", "--raw", path).split("\n") if REQUESTS in each
        )
        answers[pod["spec"]["nodeName"]] = float(line.split()[-1])
    return answers


def test_edits_go_through_while_a_replicas_node_is_dead(
    example, kubectl, operator, settings, workers
):
    if not (settings.stop_node and settings.start_node):
        pytest.skip("set E2E_STOP_NODE and E2E_START_NODE to commands that stop and start a node")
    operator.wait_until_ready()
    spare = {name: node for name, node in workers.items() if name not in answers_by_node(operator)}
    cluster = example("plain")
    cluster.spec["podSpec"] = {"multiPodPerHost": True, "affinity": only_on(spare, 1)}
    cluster.roll_out()
    edits = []

    def edit():
        cluster.spec["unschedulableTimeout"] = f"{600 + len(edits)}s"
        began, failure = time.monotonic(), None
        try:
            kubectl.apply(cluster.manifest)
        except KubectlError as error:
            failure = str(error)
        edits.append((round(time.monotonic() - began, 1), failure))

    def edit_until_noticed():
        edit()
        return f"{victim} is Ready" if is_true(kubectl.get("node", victim), "Ready") else None

    # The API server keeps its connection, so the replica that answered last is the one to lose.
    before = answers_by_node(operator)
    edit()
    victim = next(node for node, count in answers_by_node(operator).items() if count > before[node])
    try:
        do_to(victim, settings.stop_node)
        wait_until_none(edit_until_noticed, 300)
        print(f"Seconds that each edit took: {[seconds for seconds, _ in edits]}")
        assert [failure for _, failure in edits if failure] == []
        cluster.wait_for_recovery()
    finally:
        do_to(victim, settings.start_node)
        wait_until_none(lambda: None if victim in kubectl.workers() else f"{victim} is down", 300)
        operator.wait_until_ready()


def test_a_bad_edit_that_is_stored_unchecked_reaches_no_pod(example, kubectl, stopped_operator):
    cluster = example("plain")
    cluster.roll_out()

    def what_runs():
        sets = [each["spec"] for each in kubectl.by_name("statefulsets").values()]
        configs = [each["data"] for each in kubectl.by_name("configmaps").values()]
        return cluster.processes(), sets, configs

    def why_not_refused():
        status = cluster.status()
        return None if status["phase"] == "Error" else f"the phase is {status['phase']}"

    before = what_runs()
    bad = {"size": 3, "storge": {}, "podSpec": {"metadata": {"annotations": {"rolled": "yes"}}}}
    manifest = cluster.manifest | {"spec": cluster.spec | bad}
    with pytest.raises(KubectlError, match="denied the request"):
        kubectl.apply(manifest)
    with stopped_operator():
        kubectl.apply(manifest)
    wait_until_none(why_not_refused, 120)
    assert "spec.storge" in cluster.status()["phaseReason"]
    assert what_runs() == before

    generation = kubectl.apply(cluster.manifest)["metadata"]["generation"]
    cluster.wait_for_recovery()
    assert cluster.status()["observedGeneration"] == generation
    assert what_runs() == before
