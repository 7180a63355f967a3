import pytest
from msgspec.structs import replace

from controller.forecast.world import World
from controller.plan import steps
from tests.unit.api.builders import ENTERPRISE, claim, config, namespace, volumes
from tests.unit.plan.driving import cluster, drive, running


def with_room(size):
    engine = {"type": "memory", "data-size": size}
    return cluster(aerospikeConfig=config(namespace() | {"storage-engine": engine}))


@pytest.mark.parametrize("migrating", [False, True])
def test_less_room_than_the_records_need_reaches_no_template(migrating):
    def half_full(facts):
        used = [replace(n, data_used_bytes=2**31, data_total_bytes=2**32) for n in facts.namespaces]
        key = "" if migrating else facts.stable_key
        return replace(facts, namespaces=tuple(used), stable_key=key)

    run = drive(running(with_room(2**32)), with_room(2**30), passes=2, spoil=half_full)
    assert (run.reason, run.last.racks) == ("StopWritesHeld", None)


def test_the_edition_of_running_servers_cannot_change():
    def enterprise(facts):
        return replace(facts, edition="Enterprise")

    run = drive(running(cluster(image=ENTERPRISE)), cluster(), passes=2, spoil=enterprise)
    assert (run.reason, run.last.racks) == ("InvalidSpec", None)


def test_the_factor_of_a_consistent_namespace_cannot_change_once_it_has_pods():
    def consistent(factor):
        strong = namespace(factor=factor, files=["/opt/aerospike/a.dat"], filesize=2**30)
        settings = config(strong | {"strong-consistency": True})
        return cluster(image=ENTERPRISE, aerospikeConfig=settings, storage=volumes(claim()))

    world = World()
    drive(world, consistent(2), passes=3, pending=["db-0-0"])
    run = drive(world, consistent(3), passes=3, pending=["db-0-0"])
    assert (run.reason, world.ledger.factors) == ("InvalidSpec", {"test": 2})


def test_a_restart_held_after_an_expansion_holds_up_no_other_edit():
    def on_device(size, **fields):
        return cluster(
            aerospikeConfig=config(namespace(devices=["/dev/a"]), namespace("cache", 1)),
            storage=volumes(claim("a", "/dev/a", size, volumeMode="Block")),
            **fields,
        )

    world = running(on_device("10Gi"))
    assert drive(world, on_device("20Gi")).reason == "DataLossHeld"
    run = drive(world, on_device("20Gi", rollingUpdateBatchSize=2))
    assert run.last.racks is not None
    assert run.did(steps.Restart) == []


def test_a_roster_waits_for_users_that_may_set_it():
    strong = namespace(files=["/opt/aerospike/a.dat"], filesize=2**30)
    settings = config(strong | {"strong-consistency": True}) | {"security": {}}
    secured = cluster(image=ENTERPRISE, aerospikeConfig=settings, storage=volumes(claim()))

    run = drive(World(), secured, access="")  # as when no password can be read
    assert (run.reason, run.did(steps.SetRoster)) == ("RosterPending", [])
    assert run.last.outcome.held
    assert "ACLSynced" in run.last.outcome.message
