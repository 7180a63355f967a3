"""The chart and the plain manifests on a real API server, and the operator under their RBAC."""

import time
from datetime import UTC, datetime

import pytest

from controller.admission.certificate import issue
from controller.model.annotations import AUTOSCALER_MAX, AUTOSCALER_MIN, RESYNC_TEMPLATE
from deploy.generate import DEPLOY
from tests.integration.conftest import OWN_OPERATOR
from tests.integration.enterprise import put_secret, secured_manifest
from tests.integration.release import CONFIGURATION, NAME, Release
from tests.sandbox.api import ApiError
from tests.sandbox.clusters import Clusters
from tests.sandbox.manifests import IMAGE, cluster_manifest
from tests.sandbox.waiting import wait_until

pytestmark = pytest.mark.slow

OURS = {"matchExpressions": [{"key": OWN_OPERATOR, "operator": "Exists"}]}
TEMPLATE = "AerospikeClusterTemplate"


@pytest.fixture
def fleet(sandbox, crds, namespace):
    return Clusters(sandbox, namespace, {OWN_OPERATOR: "true"})


def denied_since(sandbox, start):
    # A namespace that an earlier test is deleting refuses everyone's late events.
    active = {
        n["metadata"]["name"] for n in sandbox.api.list("Namespace", fields="status.phase=Active")
    }
    requests = (r for r in sandbox.requests() if r.time >= start and r.namespace in ("", *active))
    return {(r.verb, r.resource, r.subresource) for r in requests if r.code == 403}


def may(release, verb, resource, namespace="", **more):
    attributes = {"verb": verb, "resource": resource, "namespace": namespace, **more}
    user = f"system:serviceaccount:{release.namespace}:{NAME}"
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "metadata": {},
        "spec": {"user": user, "resourceAttributes": attributes},
    }
    return release.api.create(review)["status"]["allowed"]


def crd_uids(sandbox):
    found = sandbox.api.list("CustomResourceDefinition")
    assert not any("deletionTimestamp" in crd["metadata"] for crd in found)
    return {crd["metadata"]["uid"] for crd in found}


def test_listed_namespaces_suffice_for_a_clusters_whole_life(sandbox, fleet, namespace):
    start = time.time()
    with Release(sandbox, {"watch": {"namespaces": [namespace]}}) as release:
        release.route_to(release.start_replica(), namespace)
        put_secret(sandbox, namespace, "admin-login", {"password": "correct horse"})
        secured = fleet.create(secured_manifest() | {"metadata": {"name": "secured"}})
        document = cluster_manifest(
            size=2,
            persistent=True,
            podSpec={"readinessGateEnabled": True},
            networkPolicyConfig={"enabled": True},
            rackConfig={"racks": [{"id": 1}, {"id": 2}]},
        )
        document["spec"]["storage"]["volumes"][0]["cascadeDelete"] = True
        cluster = fleet.create(document)
        cluster.wait_completed()
        smaller = {"rackConfig": {"racks": [{"id": 1}]}, "networkPolicyConfig": None}
        restart = {"podSpec": {"metadata": {"annotations": {"example.com/roll": "1"}}}}
        cluster.edit({"spec": {**smaller, **restart, "disablePDB": True}})
        cluster.wait_completed(timeout=120)
        secured.wait_completed()

        def deleted():
            return {r.resource for r in cluster.writes() if r.verb == "delete" and r.code < 300}

        kinds = "pods persistentvolumeclaims statefulsets configmaps networkpolicies"
        cluster.wait_until(lambda: deleted() >= {*kinds.split(), "poddisruptionbudgets"})
        assert sandbox.api.find("ConfigMap", "secured-operator-login", namespace)
        assert denied_since(sandbox, start) == set()

        assert may(release, "delete", "pods", namespace)
        assert not may(release, "list", "pods", "default")
        assert not may(release, "list", "secrets", namespace)
        assert not may(release, "get", "secrets", release.namespace, name="another")
        lease = {"group": "coordination.k8s.io", "name": "another"}
        assert not may(release, "update", "leases", release.namespace, **lease)


def test_a_cluster_wide_release_is_upgraded_and_uninstalled(sandbox, fleet, namespace):
    start, definitions = time.time(), crd_uids(sandbox)
    values = {"crds": {"install": True}, "watch": {"selector": OURS}}
    with Release(sandbox, values, "--take-ownership") as release:
        replica = release.start_replica()
        template = {"apiVersion": "acko.io/v1alpha1", "kind": TEMPLATE, "spec": {"image": IMAGE}}
        release.route_to(replica, namespace)
        sandbox.api.create(template | {"metadata": {"name": namespace}})
        document = cluster_manifest(templateRef={"name": namespace})
        del document["spec"]["size"], document["spec"]["image"]
        notes = {AUTOSCALER_MIN: "2", AUTOSCALER_MAX: "3", RESYNC_TEMPLATE: "true"}
        document["metadata"]["annotations"] = notes
        cluster = fleet.create(document)
        cluster.wait_completed()
        cluster.wait_for(lambda found: RESYNC_TEMPLATE not in found["metadata"]["annotations"])
        wait_until(lambda: sandbox.api.get(TEMPLATE, namespace)["status"]["usedBy"])
        assert denied_since(sandbox, start) == set()
        # Another release's business.
        sandbox.api.create(cluster_manifest("other", sise=3), namespace, dry_run=True)

        pods, bundles = cluster.pod_uids(), [w["clientConfig"] for w in release.webhooks()]
        replica.kill()
        release.deploy("upgrade", "--set=image.tag=next")
        assert release.pod_template()["spec"]["containers"][0]["image"] == f"{NAME}:next"
        assert [webhook["clientConfig"] for webhook in release.webhooks()] == bundles

    assert sandbox.api.find(CONFIGURATION, release.configuration) is None
    assert crd_uids(sandbox) == definitions
    assert cluster.pod_uids() == pods
    sandbox.api.delete(TEMPLATE, namespace)


def test_it_runs_with_no_cluster_role_and_one_api_group(sandbox, fleet, namespace):
    values = {
        "apiGroups": ["acko.io"],
        "watch": {"namespaces": [namespace]},
        "webhook": {"enabled": False},
        "rbac": {"readClusterScoped": False, "aggregateToUserRoles": False},
    }
    start = time.time()
    with Release(sandbox, values) as release:
        release.start_replica()
        fleet.create(cluster_manifest(size=2)).wait_completed()
        done_without = {
            ("list", "nodes", ""),
            ("list", "persistentvolumes", ""),
            ("list", "aerospikeclustertemplates", ""),
            ("get", "validatingadmissionpolicies", ""),
            ("patch", "validatingadmissionpolicies", ""),
        }
        assert denied_since(sandbox, start) == done_without
        assert may(release, "list", "aerospikeclusters", namespace, group="acko.io")
        assert not may(release, "list", "aerospikeclusters", namespace, group="asdb.aerospike.com")


def test_a_supplied_certificate_is_awaited_and_served(sandbox, crds, namespace):
    values = {"watch": {"namespaces": [namespace]}, "webhook": {"certificateSecret": "mine"}}
    with Release(sandbox, values) as release:
        replica = release.start_replica(wait=False)
        wait_until(lambda: "mine is unusable: it does not exist" in replica.log(), timeout=60)
        assert replica.get("/readyz")[0] == 503

        own = issue([f"{NAME}-webhook.{release.namespace}.svc"], datetime.now(UTC))
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "mine"}}
        sandbox.api.create(secret | {"data": own.as_secret()}, release.namespace)
        wait_until(lambda: replica.get("/readyz")[0] == 200)
        release.route_to(replica, namespace)
        assert sandbox.api.find("Secret", release.secret, release.namespace) is None


def test_the_plain_manifests_give_restricted_pods_on_different_hosts(sandbox, crds):
    api, definitions = sandbox.api, crd_uids(sandbox)
    try:
        sandbox.kubectl("apply", "-k", DEPLOY)
        template = api.get("Deployment", NAME, NAME)["spec"]["template"]
        two = [node["metadata"]["name"] for node in api.list("Node")[:2]]
        pod = {"apiVersion": "v1", "kind": "Pod", **template}
        pod["metadata"]["generateName"] = "replica-"
        pod["spec"] |= {"nodeSelector": None, "affinity": only_the_first_if_possible(two)}
        with pytest.raises(ApiError, match="violates PodSecurity"):
            api.create(pod | {"spec": pod["spec"] | {"securityContext": {}}}, NAME, dry_run=True)
        for _ in two:
            api.create(pod, NAME)
        hosts = wait_until(lambda: [each["spec"]["nodeName"] for each in api.list("Pod", NAME)])
        assert sorted(hosts) == sorted(two)
    finally:
        api.delete("Pod", "", NAME, grace=0)
        sandbox.kubectl("delete", "-f", DEPLOY / "manifests" / "operator.yaml", check=False)
    assert api.find(CONFIGURATION, NAME) is None
    assert crd_uids(sandbox) == definitions


def only_the_first_if_possible(hosts):
    def among(names):
        key = "kubernetes.io/hostname"
        return {"matchExpressions": [{"key": key, "operator": "In", "values": names}]}

    return {
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [among(hosts)]},
            "preferredDuringSchedulingIgnoredDuringExecution": [
                {"weight": 100, "preference": among(hosts[:1])}
            ],
        }
    }
