"""The backup kinds of both groups, from a manifest to its Job."""

import copy
import json

import pytest
import yaml

from controller.api.backups.kinds import BACKUP_KINDS
from controller.api.parse import parse_cluster
from controller.cli.main import main
from controller.model.clock import seconds_of, timestamp
from controller.plan.backups.clusters import Named, Obstacle, way_to
from tests.unit.resources.manifest_files import EXAMPLES

BACKUP = {"cluster": "demo", "storage": {"claim": "backups"}}
ACCESS = {
    "seed-nodes": [{"host-name": "demo.default.svc.cluster.local", "port": 3000}],
    "credentials": {"user": "reader", "password": "hunter$(2)"},
}
SERVICE = {
    "config": {
        "backup-policies": {"small": {"compact": True, "retention": {"full": 2}}},
        "storage": {
            "far": {"s3-storage": {"bucket": "b", "path": "/db/", "s3-profile": "ops"}},
            "near": {"local-storage": {"path": "/tmp/x"}},
        },
    },
    "secrets": [
        {"secretName": "aws", "volumeMount": {"name": "aws", "mountPath": "/home/u/.aws"}},
    ],
}
REFERENCE = {"backupService": {"name": "it", "namespace": "default"}}
ROUTINE = {"source-cluster": "db", "storage": "far", "interval-cron": "0 30 2 ? * 2-6"}


def document(kind, spec, group="acko.io"):
    api_version = BACKUP_KINDS[group, kind].api_version
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "it"}, "spec": spec}


def of_ako(kind, spec):
    return document(kind, copy.deepcopy(spec), "asdb.aerospike.com")


def routines(**changes):
    config = {"aerospike-cluster": {"db": ACCESS}, "backup-routines": {"r": ROUTINE | changes}}
    return of_ako("AerospikeBackup", REFERENCE | {"config": config})


def parse(manifest, *others):
    kind = BACKUP_KINDS[manifest["apiVersion"].partition("/")[0], manifest["kind"]]
    related = {other["kind"]: {"it": other} for other in others}
    return kind.parse(manifest, lambda kind: related.get(kind, {}))


def cluster(**spec):
    config = {"namespaces": [{"name": "test", "storage-engine": {"type": "memory"}}]}
    spec = {"size": 2, "image": "aerospike:ce-8.1.1.1", "aerospikeConfig": config, **spec}
    config["namespaces"][0]["storage-engine"]["data-size"] = "1G"
    metadata = {"name": "demo", "namespace": "default", "generation": 1}
    manifest = {"apiVersion": "acko.io/v1alpha1", "kind": "AerospikeCluster"}
    return manifest | {"metadata": metadata, "spec": spec}


def secured(*users):
    listed = [{"name": name, "secretName": name, "roles": roles} for name, roles in users]
    manifest = cluster(image="aerospike:ee-8.1.1.1", aerospikeAccessControl={"users": listed})
    manifest["spec"]["aerospikeConfig"]["security"] = {}
    return manifest


def rendered(tmp_path, capsys, *documents):
    (path := tmp_path / "all.yaml").write_text(yaml.safe_dump_all(documents))
    code, output = main(["render", str(path)]), capsys.readouterr()
    jobs = [each for each in yaml.safe_load_all(output.out) if each["kind"] == "Job"]
    return [job["spec"]["template"] for job in jobs] if code == 0 else output.err


def order_of(pod):
    [variable] = (v for v in pod["spec"]["containers"][0]["env"] if v["name"] == "ACKO_ORDER")
    return json.loads(variable["value"].replace("$$", "$"))


FAULTS = {
    "two storages": ({"storage": {"claim": "a", "gcs": {"bucket": "b"}}}, "has claim and gcs"),
    "no storage": ({"storage": {}}, "needs exactly one of claim"),
    "a URL for a bucket": ({"storage": {"s3": {"bucket": "s3://b/x"}}}, "with no scheme"),
    "a password in a URL": (
        {"storage": {"s3": {"bucket": "b", "endpoint": "http://u:p@h"}}},
        "with no credential",
    ),
    "a path that climbs": ({"storage": {"claim": "a", "path": "x/../.."}}, "must not have `..`"),
    "seconds first": ({"schedule": "0 0 3 * * *"}, "leave out the seconds"),
    "a 25th hour": ({"schedule": "0 25 * * *"}, "bad hour"),
    "the 30th of February": ({"schedule": "0 0 30 2 *"}, "is not a schedule"),
    "a zone in the schedule": ({"schedule": "TZ=UTC 0 3 * * *"}, "put that in timeZone"),
    "a misspelt zone": ({"schedule": "@daily", "timeZone": "europe/paris"}, "'Europe/Paris'?"),
    "only incrementals": ({"incrementalSchedule": "@hourly"}, "needs full backups too"),
    "keeping none": ({"keep": 0}, "leave it out to keep all"),
    "two sets in one": ({"sets": ["a,b"]}, "with no comma"),
    "a misspelt field": ({"shedule": "@daily"}, "did you mean 'schedule'?"),
}


@pytest.mark.parametrize(("changes", "said"), FAULTS.values(), ids=FAULTS.keys())
def test_a_fault_is_named_once(changes, said):
    [error] = parse(document("AerospikeBackup", BACKUP | changes)).errors
    assert said in error


@pytest.mark.parametrize("junk", [None, 7, "x", [], [None], {}, {"a": None}, {"a": {"b": 1}}])
def test_no_value_anywhere_crashes_a_parser(junk):
    def spoilt(value):
        yield junk
        items = enumerate(value) if isinstance(value, list) else ()
        for key, item in value.items() if isinstance(value, dict) else items:
            for each in spoilt(item):
                changed = copy.copy(value)
                changed[key] = each
                yield changed

    restore = {"destination": ACCESS, "source-name": "far", "backup-data-path": "r/backup/1/data/t"}
    ours = document("AerospikeBackup", BACKUP | {"schedule": "@daily"})
    theirs = [
        of_ako("AerospikeBackupService", SERVICE),
        routines(),
        of_ako("AerospikeRestore", REFERENCE | {"type": "Full", "config": restore}),
    ]
    outcomes = []
    for family in (theirs, [ours, document("AerospikeRestore", {"cluster": "a", "backup": "it"})]):
        for victim in family:
            for spec in spoilt(victim["spec"]):
                changed = [each | {"spec": spec} if each is victim else each for each in family]
                outcomes += (bool(parse(each, *changed).errors) for each in changed)
    assert set(outcomes) == {True, False}


def test_a_restore_borrows_what_it_does_not_state():
    lender = document(
        "AerospikeBackup", BACKUP | {"image": "a:1", "encryption": {"secretName": "k"}}
    )
    restore = document("AerospikeRestore", {"cluster": "other", "backup": "it", "image": "b:2"})
    means = parse(restore, lender).restore.means
    assert (means.claim, means.pod.image, means.mounts[0].secret) == ("backups", "b:2", "k")
    assert "There is no AerospikeBackup it" in parse(restore).missing
    restore["spec"]["storage"] = {"claim": "rescued", "path": "/old/"}
    assert parse(restore).restore.means.location.folder == "old/it"


def test_a_name_that_kubernetes_would_refuse_is_refused_offline():
    manifest = document("AerospikeBackup", {"cluster": "db", "storage": {"claim": "c"}})
    manifest["metadata"]["name"] = "Nightly backup"
    [error] = parse(manifest).errors
    assert error.startswith("metadata.name: ")


def test_a_time_must_say_its_zone():
    spec = {"cluster": "a", "backup": "b", "time": "2026-03-01 04:00"}
    assert "names no time zone" in parse(document("AerospikeRestore", spec)).errors[0]


def test_a_quartz_schedule_counts_sunday_as_1():
    [routine] = parse(routines(), of_ako("AerospikeBackupService", SERVICE)).routines
    friday_noon = seconds_of("2026-01-09T12:00:00Z")
    assert timestamp(routine.schedules["Full"].after(friday_noon)) == "2026-01-12T02:30:00Z"
    assert str(routine.means.database) == "default/demo"


def test_a_key_that_cannot_be_honoured_is_refused_by_name():
    [error] = parse(routines(**{"rack-list": [1], "node-list": []})).errors
    assert error.startswith("spec.config.backup-routines['r'].rack-list: a backup is of all")


def test_a_service_of_another_namespace_is_refused():
    manifest = routines()
    manifest["spec"]["backupService"]["namespace"] = "theirs"
    assert "must be this object's own" in parse(manifest).errors[0]


def test_local_storage_on_no_volume_is_never_written_to():
    [routine] = parse(routines(storage="near"), of_ako("AerospikeBackupService", SERVICE)).routines
    assert "would go with their pod" in routine.problem


def test_akos_manifests_become_a_job(tmp_path, capsys):
    backup = routines(**{"backup-policy": "small"})
    [pod] = rendered(tmp_path, capsys, backup, of_ako("AerospikeBackupService", SERVICE))
    order, [container] = order_of(pod), pod["spec"]["containers"]
    assert order["options"] == {"flags": ["--compact=true"], "keep": 2}
    assert order["location"]["folder"] == "db/r"
    assert order["location"]["profile"] == ["/home/u/.aws/credentials", "ops"]
    assert container["env"].pop() == {"name": "ACKO_PASSWORD", "value": "hunter$$(2)"}
    assert "hunter" not in json.dumps(pod)


def test_a_job_logs_in_as_the_least_user_that_suffices(tmp_path, capsys):
    users = [("admin", ["sys-admin", "user-admin", "read-write"]), ("reader", ["read"])]
    restore = document("AerospikeRestore", {"cluster": "demo", "backup": "it"})
    backup = document("AerospikeBackup", BACKUP)
    pods = rendered(tmp_path, capsys, secured(*users), backup, restore)
    assert [order_of(pod)["connection"]["user"] for pod in pods] == ["reader", "admin"]
    assert pods[0]["spec"]["volumes"][-1]["secret"] == {"secretName": "reader"}
    only_admin = secured(("admin", ["sys-admin", "user-admin"]))
    assert "It takes a user with read" in rendered(tmp_path, capsys, only_admin, backup)


def test_a_jobs_pod_is_not_taken_for_a_server(tmp_path, capsys):
    [pod] = rendered(tmp_path, capsys, cluster(), document("AerospikeBackup", BACKUP))
    assert set(pod["metadata"]["labels"]) == {"acko.io/run-series", "acko.io/client-of"}


def test_the_example_is_valid(capsys):
    assert main(["validate", str(EXAMPLES / "backup.yaml")]) == 0
    said, complaints = capsys.readouterr()
    assert (said.splitlines()[-1], complaints) == ("AerospikeBackup default/nightly is valid", "")


def way(manifest, namespace="default", **status):
    holds = {"MigrationComplete": True, "Progressing": False} | status.pop("holds", {})
    status = {"observedGeneration": 1, "aerospikeClusterSize": 2, "acceptedSize": 2, **status}
    status["conditions"] = [{"type": kind, "status": str(value)} for kind, value in holds.items()]
    backup = document("AerospikeBackup", BACKUP | {"cluster": "default/demo"})
    [routine] = parse(backup).routines
    named = Named(manifest | {"status": status}, parse_cluster(manifest).cluster)
    found = way_to(named, routine.means, routine.options, namespace)
    obstacle = found if isinstance(found, Obstacle) else found.obstacle
    return obstacle.reason if obstacle else ""


STATES = {
    "settled": ({}, ""),
    "held": ({"reason": "DataLossHeld"}, ""),
    "with a failing sidecar": ({"reason": "SidecarNotReady", "holds": {"Progressing": True}}, ""),
    "migrating": ({"holds": {"MigrationComplete": False}}, "ClusterNotWhole"),
    "settled without a pod": ({"aerospikeClusterSize": 1}, "ClusterNotWhole"),
    "just edited": ({"observedGeneration": 0}, "ClusterNotWhole"),
    "a restart is due": ({"holds": {"Progressing": True}}, "ClusterNotWhole"),
}


@pytest.mark.parametrize(("status", "reason"), STATES.values(), ids=STATES.keys())
def test_a_run_starts_only_on_a_whole_cluster(status, reason):
    assert way(cluster(), **status) == reason


def test_another_namespace_needs_the_owners_word_and_gets_none_of_its_secrets():
    plain, locked = cluster(), secured(("admin", ["sys-admin", "user-admin", "read"]))
    assert way(plain, "staging") == "ClusterNotFound"
    for manifest in (plain, locked):
        manifest["metadata"]["annotations"] = {"acko.io/allow-backups-from": "dev, staging"}
    assert (way(plain, "staging"), way(plain, "stag")) == ("", "ClusterNotFound")
    assert (way(locked), way(locked, "staging")) == ("", "NoAccess")
