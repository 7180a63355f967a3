"""What the planner does about the server's versions, editions and ways of logging in."""

import pytest
from msgspec.structs import replace

from controller.plan import steps
from controller.plan.servers.fill_delay import fill_delays
from controller.plan.state.situation import Situation
from tests.unit.api.builders import lowered
from tests.unit.manifest import Manifest, racks
from tests.unit.plan.driving import drive, running
from tests.unit.plan.faults import NEW_PODS_CRASH, Fault, saying
from tests.unit.plan.tables import NOW, Case, table

STRONG = {"enterprise": True, "strong": True, "storage": "file", "size": 2}
ON_FILES = {"storage": "file", "size": 2}
ROLL = ["restart db-0-1", "restart db-0-0", "Done"]
QUIESCED_ROLL = ["quiesce db-0-1", "restart db-0-1", "quiesce db-0-0", "restart db-0-0", "Done"]
HELD = ["DowngradeHeld"]


def blocks(size):
    engine = {"type": "device", "files": ["/data/test.dat"], "filesize": 2**30}
    return {"storage-engine": engine | {"write-block-size": size}}


# Stops a roll after its first pod.
NEW_SERVERS_MIGRATE = Fault(
    on_picture=lambda seen: (
        saying(stable_key="").on_picture(seen)
        if len({pod.image for pod in seen.pods.values()}) > 1
        else seen
    )
)

DOWNGRADES = {
    "to 7.0, whose write blocks are smaller": (Case(**ON_FILES).then(image="7.0.0.26"), HELD),
    "the same with blocks of 8M": (
        Case(**ON_FILES).then(image="7.0.0.26", namespace=blocks("8M")),
        ROLL,
    ),
    "the same in memory": (Case(size=2).then(image="7.0.0.26"), ROLL),
    "smaller blocks on 7.0": (
        Case(**ON_FILES, image="7.0.0.26", namespace=blocks("8M")).then(namespace=blocks("1M")),
        ["InvalidSpec"],
    ),
    "to 7.1": (Case(**ON_FILES).then(image="7.1.0.23"), ROLL),
    "from 8 with strong consistency": (Case(**STRONG).then(image="7.2.0.1"), HELD),
    "within 8": (Case(**STRONG).then(image="8.0.0.2"), QUIESCED_ROLL),
    "the revert of half an upgrade": (
        Case(**ON_FILES, image="7.0.0.26")
        .then(NEW_SERVERS_MIGRATE, image="8.1.1.1")
        .then(image="7.0.0.26"),
        HELD,
    ),
    "the revert of one that never ran": (
        Case(**ON_FILES, image="7.0.0.26")
        .then(NEW_PODS_CRASH, image="8.1.1.1")
        .then(image="7.0.0.26"),
        ["restart db-0-1", "Done"],
    ),
    "from a tag with no version": (
        Case(**ON_FILES, image="stable").then(saying(version=(8, 1, 1, 1)), image="7.0.0.26"),
        HELD,
    ),
}


@table(DOWNGRADES)
def test_downgrades(case, expected):
    assert case.story() == expected


@pytest.mark.parametrize(("fields", "image"), [(ON_FILES, "7.0.0.26"), (STRONG, "7.2.0.1")])
def test_a_held_downgrade_names_a_way_out_that_works(fields, image):
    held = Case(**fields).then(image=image)
    assert "`revision`" in held.last_plan().outcome.message
    assert held.last_plan().racks is None
    assert held.then(racks=((0, "v2"),)).story()[-1] == "Done"


def tracking(limits, **namespace):
    spec = {
        "aerospikeConfig": {"service": {"cgroup-mem-tracking": True}},
        "podSpec": {"aerospikeContainer": {"resources": {"limits": limits}}},
    }
    case = Case(**ON_FILES, enterprise=True, image="8.1.2.0", spec=spec, namespace=namespace)
    return case.then(fd_max=9000)


WARM_ROLL = [line.replace("restart", "warm") for line in QUIESCED_ROLL]
MEMORY_TRACKING = {
    "a new container would not count the index": (tracking({"memory": "8Gi"}), QUIESCED_ROLL),
    "the index has a budget": (
        tracking({"memory": "8Gi"}, **{"indexes-memory-budget": 2**31}),
        WARM_ROLL,
    ),
    "with no limit the server watches the host": (tracking({}), WARM_ROLL),
}


@table(MEMORY_TRACKING)
def test_no_warm_restart_blinds_the_server_to_its_memory(case, expected):
    assert case.story() == expected


def test_passwords_are_forbidden_only_once_every_pod_takes_certificates():
    first = Manifest(enterprise=True, secured=True, size=2, racks=racks(1, 2))
    files = {"ca-file": "env:CA", "cert-file": "env:CERT", "key-file": "env:KEY"}
    network = {
        "tls": [{"name": "db", **files}],
        "service": {"port": 3000, "tls-port": 4333, "tls-name": "db"},
    }
    source = {"secretName": "tls", "clientCertFilename": "crt", "clientKeyFilename": "key"}
    admin = {"name": "admin", "authMode": "PKIOnly", "roles": ["sys-admin", "user-admin"]}
    edit = {
        "aerospikeConfig": {"network": network},
        "aerospikeAccessControl": {"users": [admin]},
        "operatorClientCert": {"secretCertSource": source},
    }
    world = running(lowered(first.manifest()))
    run = drive(world, lowered(replace(first, spec=edit).manifest()))
    kinds = [type(act) for act in run.did(steps.Restart | steps.SyncAccess)]
    assert (kinds, run.reason) == ([steps.Restart, steps.Restart, steps.SyncAccess], "Done")


@pytest.mark.parametrize(("answered_at", "lifted"), [(NOW - 5, False), (NOW - 60, True)])
def test_a_fill_delay_holds_until_a_slow_server_has_had_its_time_to_join(answered_at, lifted):
    wanted = lowered(Manifest(enterprise=True, storage="file", fill_delay=600).manifest())
    picture = replace(running(wanted).picture(wanted), now=NOW)
    delayed = {"stable_key": "", "migrate_fill_delay": 600}
    picture = saying(**delayed, cluster_size=2, migrations=1).on_picture(picture)
    picture = saying("db-0-2", cluster_key="own", cluster_size=1).on_picture(picture)
    [slow] = Situation(picture).named(["db-0-2"])
    picture = replace(picture, ledger=replace(picture.ledger, loaded={slow.run: answered_at}))
    assert any(chore.seconds == 0 for chore in fill_delays(Situation(picture))) == lifted
