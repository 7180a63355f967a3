"""Config that changes under running servers."""

from tests.unit.manifest import NEW_IMAGE, Manifest

NAMESPACE = "namespace;namespace=test"


def settings(cluster, context, key):
    """The values that the servers run with."""
    return {cluster.ask(pod, f"get-config:context={context}")[key] for pod in cluster.pods()}


async def test_a_node_that_refuses_a_live_change_is_restarted_once(loaded):
    cluster = await loaded(dynamic=True)
    cluster.server("db-0-1").refuse_settings = {"proto-fd-max"}
    await cluster.roll_out(fd_max=9000)
    assert cluster.deletions() == ["db-0-1"]
    assert settings(cluster, "service", "proto-fd-max") == {"9000"}


async def test_without_the_switch_the_same_change_rolls(loaded):
    cluster = await loaded(size=2, spec={"enableDynamicConfigUpdate": None})
    await cluster.roll_out(fd_max=9000)
    assert cluster.deletions() == ["db-0-1", "db-0-0"]


async def test_the_replication_factor_always_changes_live(loaded):
    cluster = await loaded()
    await cluster.roll_out(factor=3)
    assert set(cluster.data.live_copies("test")) == {3}
    assert cluster.deletions() == []

    # Together with a restart, which must not bring up a node that disagrees.
    await cluster.roll_out(factor=2, image=NEW_IMAGE)
    assert set(cluster.data.live_copies("test")) == {2}
    assert len(cluster.deletions()) == 3


async def test_nodes_that_disagree_on_the_factor_are_put_right(loaded):
    cluster = await loaded()
    change = f"set-config:context={NAMESPACE};replication-factor=3"
    assert cluster.server("db-0-0").info(change) == "ok"
    await cluster.roll_out(size=4)
    assert settings(cluster, NAMESPACE, "replication-factor") == {"2"}


async def test_dropping_a_namespace_is_held_only_if_it_has_records(loaded):
    cluster = await loaded(size=2)
    await cluster.roll_out(cache=True)
    assert all("cache" in server.stores for server in cluster.data.servers)

    _, cache = Manifest(cache=True).manifest()["spec"]["aerospikeConfig"]["namespaces"]
    cluster.edit(spec={"aerospikeConfig": {"namespaces": [cache]}})
    assert "drops namespace test" in await cluster.wait_reason("DataLossHeld")
    await cluster.roll_out(cache=False, spec={})
    assert not any("cache" in server.stores for server in cluster.data.servers)
