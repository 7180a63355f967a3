"""Edits that the other operators accept, carried out on a running cluster."""

import pytest

from controller.model.dialect import ASDB
from informers.resource import CLAIMS, SECRETS, SERVICES
from tests.soak.api import annotations_of
from tests.soak.intent import ADMIN_SECRET

ENTERPRISE = {"group": ASDB.group, "enterprise": True, "storage": "file"}
NO_SECURITY = {"aerospikeConfig": {"security": None}}
POD_ONLY = {"aerospikeNetworkPolicy": {"access": "pod", "alternateAccess": "pod"}}


def secured(cluster):
    return [server.config.find("security") is not None for server in cluster.data.servers]


@pytest.mark.parametrize(
    "fields", [ENTERPRISE, ENTERPRISE | {"strong": True}, {"enterprise": True, "monitored": True}]
)
async def test_security_is_switched_off_and_on_again(loaded, fields):
    cluster = await loaded(**fields, secured=True)
    await cluster.roll_out(spec=NO_SECURITY)
    assert secured(cluster) == [False] * 3
    assert cluster.most_down_at_once() == 1
    assert cluster.said("will ask for no login")
    assert cluster.condition("ACLSynced") == {}
    # The servers may forget their users meanwhile, so they no longer count as synced.
    assert not cluster.status["progress"].get("access")

    await cluster.roll_out(spec={})
    assert secured(cluster) == [True] * 3
    assert cluster.condition("ACLSynced")["status"] == "True"


async def test_users_and_their_secrets_may_go_once_security_is_off(loaded):
    cluster = await loaded(**ENTERPRISE, secured=True)
    cluster.edit(secured=False)
    assert "later edit" in await cluster.wait_reason("InvalidSpec")

    await cluster.roll_out(secured=True, spec=NO_SECURITY)
    cluster.api.delete(SECRETS, ADMIN_SECRET)
    await cluster.stays_untouched()
    assert cluster.status["phase"] == "Completed"
    cluster.edit(secured=False, spec={})
    await cluster.stays_untouched()
    await cluster.wait_completed()


async def test_a_new_cluster_with_users_and_no_security_gets_no_pod(create):
    cluster = await create(**ENTERPRISE, secured=True, spec=NO_SECURITY)
    assert "security: {}" in await cluster.wait_reason("InvalidSpec")
    assert cluster.pods() == {}


async def test_a_pod_is_replaced_to_get_the_host_port_that_it_is_to_advertise(loaded):
    def host_ports():
        pods = cluster.pods().values()
        return [pod["spec"]["containers"][0]["ports"][0].get("hostPort") for pod in pods]

    cluster = await loaded(**ENTERPRISE, spec=POD_ONLY)
    assert host_ports() == [None] * 3
    await cluster.roll_out(spec={})
    assert host_ports() == [3000] * 3


async def test_a_server_waits_for_its_load_balancer_and_follows_it(create):
    def assign(ingress):
        status = {"status": {"loadBalancer": {"ingress": [ingress]}}}
        cluster.api.patch(SERVICES, "db-0-0-pod", status)

    def advertised():
        server = cluster.site.kubelets.pods["db-0-0"].server
        return server and server.info("service-clear-alt")

    balanced = {"podService": {"serviceType": "LoadBalancer"}}
    cluster = await create(size=1, factor=1, storage="file", spec=balanced)
    assert "no load balancer yet" in await cluster.wait_reason("AddressMissing")
    assign({"ip": "203.0.113.7"})
    await cluster.wait_completed()
    assert advertised() == "203.0.113.7:3000"

    assign({"ip": "203.0.113.8"})
    await cluster.wait_until(lambda: "db-0-0" in cluster.deletions())
    await cluster.wait_completed()
    assert advertised() == "203.0.113.8:3000"


async def test_existing_claims_get_new_labels_and_annotations(loaded):
    cluster = await loaded(storage="file")
    storage = cluster.site.intent.manifest()["spec"]["storage"]
    before = {claim["metadata"]["name"]: annotations_of(claim) for claim in cluster.api.all(CLAIMS)}
    storage["volumes"][0]["source"]["persistentVolume"]["metadata"] = {
        "labels": {"team": "ads", "acko.io/rack": "7"},
        "annotations": {"example.com/cost-centre": "ads", "acko.io/volume-state": "new"},
    }
    cluster.edit(spec={"storage": storage})
    await cluster.stays_untouched()
    assert len(before) == 3
    for claim in cluster.api.all(CLAIMS):
        metadata = claim["metadata"]
        assert (metadata["labels"]["team"], metadata["labels"]["acko.io/rack"]) == ("ads", "0")
        added = {"example.com/cost-centre": "ads"}
        assert metadata["annotations"] == before[metadata["name"]] | added
