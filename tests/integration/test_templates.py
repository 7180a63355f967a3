"""A cluster follows the copy that it took of its template, until it is told to take another."""

import pytest

from controller.model.annotations import RESYNC_TEMPLATE
from controller.model.dialect import ACKO, TEMPLATE_KIND
from tests.integration.enterprise import (
    assert_nothing_lost,
    assert_stopped_one_by_one_when_settled,
    messages,
    start_with_records,
)
from tests.sandbox.manifests import IMAGE, cluster_manifest

RESYNC = {"metadata": {"annotations": {RESYNC_TEMPLATE: "true"}}}


class Template:
    """Templates are cluster-scoped, so each is named after its test's namespace."""

    def __init__(self, api, name):
        self._api, self.name = api, name

    def set(self, **spec):
        document = {"apiVersion": ACKO.api_version, "kind": TEMPLATE_KIND}
        base = {"image": IMAGE, "size": 1, "scheduling": {"podManagementPolicy": "Parallel"}}
        self._api.apply(document | {"metadata": {"name": self.name}, "spec": base | spec})

    def delete(self):
        if self._api.find(TEMPLATE_KIND, self.name):
            self._api.delete(TEMPLATE_KIND, self.name)

    def used_by(self):
        return self._api.get(TEMPLATE_KIND, self.name).get("status", {}).get("usedBy", [])

    def user(self, **spec):
        manifest = cluster_manifest(templateRef={"name": self.name}, **spec)
        del manifest["spec"]["size"], manifest["spec"]["image"]
        return manifest


@pytest.fixture
def template(sandbox, crds, namespace):
    template = Template(sandbox.api, namespace)
    yield template
    template.delete()


def with_service(**settings):
    return {"aerospikeConfig": {"service": settings}}


def all_run_with(cluster, line):
    return all(line in cluster.pod(pod).config for pod in cluster.pod_names())


@pytest.mark.slow
def test_an_edited_template_changes_nothing_until_a_resync(namespace, clusters, template):
    template.set(**with_service(**{"proto-fd-max": 20000, "migrate-threads": 2}))
    overrides = {"size": 2, **with_service(**{"migrate-threads": 3})}
    cluster = start_with_records(clusters, template.user(overrides=overrides))
    pods = cluster.pod_uids()
    assert len(pods) == 2
    assert all_run_with(cluster, "proto-fd-max 20000")
    assert all_run_with(cluster, "migrate-threads 3")
    assert cluster.get()["spec"] == template.user(overrides=overrides)["spec"]
    cluster.wait_until(lambda: template.used_by() == [f"{namespace}/db"])

    template.set(**with_service(**{"proto-fd-max": 30000}))
    cluster.wait_for(lambda found: not found["status"]["templateSnapshot"]["synced"])
    cluster.wait_until(lambda: messages(cluster, "TemplateDrifted"))
    cluster.holds(lambda: cluster.pod_uids() == pods)

    cluster.edit(RESYNC)
    stored = cluster.wait_for(lambda found: not found["metadata"].get("annotations"))
    # The generation has not moved, so only the phase keeps a script from going on too early.
    assert stored["status"]["phase"] != "Completed" or all_run_with(cluster, "proto-fd-max 30000")
    assert cluster.wait_completed()["status"]["templateSnapshot"]["synced"]
    assert all_run_with(cluster, "proto-fd-max 30000")
    assert_stopped_one_by_one_when_settled(cluster)
    assert_nothing_lost(cluster)

    cluster.delete()
    cluster.wait_until(lambda: template.used_by() == [])


def test_a_missing_or_bad_template_harms_no_pod(clusters, template):
    cluster = clusters.create(template.user(replication_factor=1))
    assert template.name in cluster.wait_reason("TemplateResolutionError")["status"]["phaseReason"]
    template.set()
    cluster.wait_completed()
    pods, sets = cluster.pod_uids(), cluster.stateful_sets()

    template.set(**with_service(**{"proto-fd-mux": 1}))
    cluster.wait_for(lambda found: not found["status"]["templateSnapshot"]["synced"])
    cluster.edit(RESYNC)
    cluster.wait_for(lambda found: "proto-fd-mux" in found["status"]["phaseReason"])

    template.delete()
    cluster.wait_completed()
    assert cluster.pod_uids() == pods
    assert [s["spec"] for s in cluster.stateful_sets()] == [s["spec"] for s in sets]
    cluster.scale(2)
    cluster.wait_completed()
    assert len(cluster.pods()) == 2
