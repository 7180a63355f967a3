"""What a Job does, and above all when it refuses to call a run a success."""

import asyncio
import hashlib
import json
import shutil

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from controller.job import database
from controller.job.catalogue import Contents, Manifest, surplus
from controller.job.failure import RunFailed
from controller.job.storage import Storage
from controller.model.orders import Location
from tests.unit.backups.stand_ins import Rig

DATA = "backup/2000/data/test/0000.asb"


@pytest.fixture
async def rig(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_POLL", 0.02)
    monkeypatch.setattr(database, "WHOLE_WITHIN", 0.1)
    rig = Rig(tmp_path)
    await rig.listen()
    yield rig
    for server in rig.servers:
        server.close()


async def failure_of(run):
    with pytest.raises(RunFailed) as caught:
        await run
    return f"{caught.value.reason}: {caught.value}"


def ids(result):
    return [each.id for each in result.kept]


def new_key(path):
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    path.write_bytes(key.private_bytes(*form, serialization.NoEncryption()))
    return str(path)


async def test_a_backup_has_a_manifest_and_comes_back(rig):
    result = await rig.back_up()
    assert (result.backup.records, result.backup.bytes) == (3, len(rig.files[DATA]))
    assert set(rig.files) == {"backup/2000/manifest.json", DATA}
    assert (await rig.restore()).counts.inserted == 3
    assert rig.written == ["a", "b", "c"]


async def test_a_manifest_of_format_1_is_read(rig):
    (rig.folder / DATA).parent.mkdir(parents=True)
    (rig.folder / DATA).write_text("Version 3.1\na\n")
    digest = hashlib.sha256(b"Version 3.1\na\n").hexdigest()
    files = [{"name": "0000.asb", "bytes": 14, "sha256": digest}]
    manifest = {"format": 1, "id": "2000", "kind": "Full", "source": "shop/demo"}
    manifest |= {
        "started": 2,
        "finished": 3,
        "namespaces": {"test": {"records": 1, "files": files}},
    }
    (rig.folder / "backup/2000/manifest.json").write_text(json.dumps(manifest))
    assert (await rig.restore()).message.startswith("Restored 1 record from the backup of 1970")


async def test_a_run_that_is_repeated_takes_no_second_backup(rig):
    await rig.back_up(id="2000")
    assert ids(await rig.back_up(id="2000")) == ["2000"]
    assert len(rig.calls) == 1


async def test_a_failed_backup_leaves_nothing_and_prunes_nothing(rig):
    await rig.back_up()
    before, rig.script["error"] = rig.files, "scan timed out"
    assert await failure_of(rig.back_up(keep=1)) == "AbsctlFailed: absctl failed: scan timed out"
    assert rig.files == before


async def test_a_backup_does_not_start_on_part_of_a_cluster(rig):
    rig.expected_size = 3
    assert "it has 2 of 3 nodes" in await failure_of(rig.back_up())
    assert (rig.calls, rig.files) == ([], {})


@pytest.mark.parametrize(("record_bytes", "gogc"), [(200, "400"), (10**6, "")])
async def test_absctl_gets_a_larger_heap_only_for_small_records(
    rig, monkeypatch, record_bytes, gogc
):
    monkeypatch.delenv("GOGC", raising=False)
    rig.namespace |= {"objects": 1000, "data_used_bytes": 1000 * record_bytes}
    await rig.back_up()
    assert (rig.directory / "gogc").read_text() == gogc


CHANGES = {
    "a node leaves and returns": ([{"cluster_size": 1}, {"cluster_size": 2}], "CopiesLost"),
    "a node restarts": ([{"uptime": 0}], "CopiesLost"),
    "a node joins": ([{"cluster_size": 3}], ""),
}


@pytest.mark.parametrize(("changes", "reason"), CHANGES.values(), ids=CHANGES.keys())
async def test_a_backup_fails_if_copies_are_lost_meanwhile(rig, changes, reason):
    rig.script["seconds"] = 1
    run = asyncio.create_task(rig.back_up())
    while not rig.calls:
        await asyncio.sleep(0.01)
    for change in changes:
        rig.statistics |= change
        await asyncio.sleep(0.3)
    [outcome] = await asyncio.gather(run, return_exceptions=True)
    assert getattr(outcome, "reason", "") == reason
    assert bool(rig.files) == (not reason)


@pytest.mark.parametrize("options", [{"sets": ("user",)}, {"namespaces": ("tset",)}])
async def test_a_misspelt_name_is_no_empty_backup(rig, options):
    assert (await failure_of(rig.back_up(**options))).startswith("NothingToBackUp")


async def test_two_clusters_do_not_share_a_folder(rig):
    await rig.back_up()
    assert "has backups of shop/demo" in await failure_of(rig.back_up(source="other/demo", keep=1))


async def test_workers_share_the_partitions_and_the_limits(rig):
    await rig.back_up(parallel=3, records_per_second=900)
    ranges = {flag for call in rig.calls for flag in call if flag.startswith("--partition")}
    assert ranges == {f"--partition-list={r}" for r in ("0-1365", "1365-1365", "2730-1366")}
    assert all("--records-per-second=300" in call for call in rig.calls)
    assert sum("--no-udfs" not in call for call in rig.calls) == 1


async def test_keep_counts_full_backups_and_takes_their_incrementals_along(rig):
    for kind in ("Full", "Incremental", "Full", "Incremental"):
        await rig.back_up(kind)
    assert ids(await rig.back_up(keep=2)) == ["6000", "5000", "4000"]
    assert {path.split("/")[1] for path in rig.files} == {"4000", "5000", "6000"}


async def test_empty_backups_never_push_out_the_last_one_with_records(rig):
    await rig.back_up()
    rig.script["records"] = []
    await rig.back_up(keep=1)
    assert ids(await rig.back_up(keep=1)) == ["4000", "2000"]
    assert (await failure_of(rig.restore())).startswith("BackupEmpty")
    assert (await rig.restore(id="2000")).counts.inserted == 3


async def test_only_our_own_leftovers_are_cleared(rig):
    for name in ("1/unfinished", "1/data/test/0000.asb#1", "2/data/test/theirs.asb"):
        (rig.folder / "backup" / name).parent.mkdir(parents=True, exist_ok=True)
        (rig.folder / "backup" / name).write_text("shop/demo")
    result = await rig.back_up(keep=1)
    assert set(rig.files) == {"backup/2/data/test/theirs.asb", "backup/2000/manifest.json", DATA}
    assert "Backup 2 is damaged" in result.message


async def test_an_incremental_with_nothing_to_follow_is_a_full_backup(rig):
    assert (await rig.back_up("Incremental")).backup.kind == "Full"
    assert (await rig.back_up("Incremental")).backup.kind == "Incremental"
    assert (await rig.back_up("Incremental", sets=("users",))).backup.kind == "Full"
    assert [any("--modified-after" in flag for flag in call) for call in rig.calls] == [0, 1, 0]


@pytest.mark.parametrize(("merge", "order"), [("", "old new"), ("keep existing", "new old")])
async def test_a_chain_is_written_so_that_the_newest_version_wins(rig, merge, order):
    for kind, record in (("Full", "old"), ("Incremental", "new")):
        rig.script["records"] = [record]
        await rig.back_up(kind)
    await rig.restore(merge=merge)
    assert rig.written == order.split()


async def test_a_time_chooses_the_newest_backup_that_was_finished_by_then(rig):
    for finished in (100, 200):
        path = rig.folder / f"backup/{(await rig.back_up()).backup.id}/manifest.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"finished": finished}))
    assert (await rig.restore(until=199)).backup.id == "2000"
    assert "such as 3000" in await failure_of(rig.restore(until=99))


DAMAGE = {
    "a changed byte": (lambda f: (f / DATA).write_text("Version 3.1\na\nb\nx\n"), "checksum"),
    "a missing file": (lambda f: (f / DATA).unlink(), "is missing"),
    "a missing base": (lambda f: shutil.rmtree(f / "backup"), "is gone or damaged"),
    "a garbled manifest": (
        lambda f: (f / "incremental/3000/manifest.json").write_text("{"),
        "its manifest cannot be read",
    ),
    "a missing manifest": (
        lambda f: (f / "incremental/3000/manifest.json").unlink(),
        "it has no manifest.json",
    ),
}


@pytest.mark.parametrize(("damage", "cause"), DAMAGE.values(), ids=DAMAGE.keys())
async def test_a_damaged_backup_writes_no_record(rig, damage, cause):
    await rig.back_up()
    await rig.back_up("Incremental")
    damage(rig.folder)
    failure = await failure_of(rig.restore())
    assert failure.startswith("BackupDamaged") and cause in failure
    assert rig.written == []


TARGETS = {
    "has records": ({"master_objects": 5}, {}, "TargetNotEmpty: Namespace test has 10 records"),
    "takes no TTL": ({"nsup-period": 0}, {}, "TargetUnfit: Namespace test has no nsup-period"),
    "is too small": ({"data_total_bytes": 2**20}, {}, "TargetUnfit: Namespace test would need 20"),
    "lacks the namespace": ({}, {"rename": {"test": "x"}}, "TargetUnfit: The cluster has no"),
}


@pytest.mark.parametrize(("facts", "options", "failure"), TARGETS.values(), ids=TARGETS.keys())
async def test_an_unfit_target_gets_no_record(rig, facts, options, failure):
    rig.namespace |= {"objects": 3, "nsup-period": 120, "data_used_bytes": 10 * 2**20}
    rig.script["records"].append("+ g 1\n+ t 536371200\n+ b 0")
    await rig.back_up()
    rig.namespace |= facts
    assert (await failure_of(rig.restore(**options))).startswith(failure)
    assert rig.written == []


async def test_records_without_a_ttl_need_no_nsup(rig):
    """The server counts `non_expirable_objects` only when its nsup runs, which may be never."""
    rig.namespace |= {"objects": 3}
    await rig.back_up()
    await rig.restore()
    assert rig.written == ["a", "b", "c"]


REPORTS = {
    "ignored": ({"inserted-records": 2, "ignored-records": 1}, "RecordsDropped"),
    "unaccounted for": ({"inserted-records": 2}, "RecordsDropped"),
    "not read": ({"inserted-records": 2, "records-read": 2}, "BackupDamaged"),
}


@pytest.mark.parametrize(("report", "reason"), REPORTS.values(), ids=REPORTS.keys())
async def test_a_restore_that_drops_a_record_fails_though_absctl_does_not(rig, report, reason):
    await rig.back_up()
    rig.script["report"] = report
    assert (await failure_of(rig.restore())).startswith(reason)


async def test_an_encrypted_backup_needs_its_own_key(rig, tmp_path):
    key, other = new_key(tmp_path / "key"), new_key(tmp_path / "other")
    await rig.back_up(encryption="AES256", key_file=key)
    assert "Name its key" in await failure_of(rig.restore())
    assert "with another key" in await failure_of(rig.restore(key_file=other))
    await rig.restore(key_file=key)
    assert "--encrypt=AES256" in rig.calls[-1]


async def test_a_backup_of_backup_service_is_restored_and_never_pruned(rig):
    theirs = rig.folder / "backup/1000/data/test"
    theirs.mkdir(parents=True)
    (theirs / "0_test_1.asb").write_text("Version 3.1\nz\n")
    (theirs / "metadata.yaml").write_text("created: 2024-12-06T17:26:55.827Z\nrecord-count: 1\n")
    assert ids(await rig.back_up(keep=1)) == ["2000", "1000"]
    await rig.restore(id="1000")
    assert rig.written == ["z"]
    (theirs.parent / "cut-short").mkdir()
    (theirs.parent / "cut-short/0.asb").write_text("")
    assert (await failure_of(rig.restore(id="1000"))).startswith("BackupDamaged")


def test_a_secret_with_other_keys_is_not_taken_for_the_pods_identity(tmp_path):
    (tmp_path / "accessKey").write_text("hunter2")
    with pytest.raises(RunFailed, match=r"has the keys accessKey\. Give it AWS_ACCESS_KEY_ID and"):
        Storage(Location(kind="s3", bucket="b", secret=str(tmp_path)))


async def test_pruning_spares_each_namespaces_last_records_and_those_in_incrementals():
    def backup(number, kind, **records):
        contents = {name: Contents(records=count) for name, count in records.items()}
        return Manifest(
            id=str(number), kind=kind, source="x", started=0, finished=0, namespaces=contents
        )

    backups = [
        backup(1, "Full", a=5, b=0),
        backup(2, "Full", a=5, b=0),
        backup(3, "Incremental", a=0, b=7),
        backup(4, "Full", a=5, b=0),
        backup(5, "Full", a=5, b=0),
    ]
    assert [each.id for each in surplus(backups, 1, None)] == ["4", "1"]


async def test_another_clusters_unfinished_backup_is_not_cleared(rig):
    (rig.folder / "backup/1").mkdir(parents=True)
    (rig.folder / "backup/1/unfinished").write_text("other/demo")
    assert (await failure_of(rig.back_up())).startswith("StorageTaken")
    assert set(rig.files) == {"backup/1/unfinished"}


async def test_a_renamed_namespace_gets_no_index_as_absctl_would_put_it_in_the_old_one(rig):
    rig.script["report"] = {"s-index-read": 2}
    await rig.back_up()
    path = rig.folder / "backup/2000/manifest.json"
    path.write_text(path.read_text().replace('"test"', '"old"'))
    (rig.folder / "backup/2000/data/test").rename(rig.folder / "backup/2000/data/old")
    rig.script["report"] = {}
    assert "Create the 2 indexes of old" in (await rig.restore(rename={"old": "test"})).message
    assert "--no-indexes" in rig.calls[-1]


async def test_a_restore_that_misses_an_index_fails(rig):
    rig.script["report"] = {"s-index-read": 1}
    await rig.back_up()
    rig.script["report"] = {}
    assert "0 of its 1 indexes" in await failure_of(rig.restore())


@pytest.mark.parametrize("options", [{"merge": "newer"}, {"sets": ("usres",)}])
async def test_a_restore_that_would_be_wrong_is_refused(rig, options):
    await rig.back_up()
    await rig.back_up("Incremental")
    assert await failure_of(rig.restore(**options))
    assert rig.written == []
