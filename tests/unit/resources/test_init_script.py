import shutil
import time

import pytest

from controller.resources import contract
from controller.resources.claims import cleaning_orders
from controller.resources.config_map import SCRIPTS
from controller.resources.contract import INIT_SCRIPT
from tests.unit.resources.clusters import claim

MIB = 2**20
DISK_SIZE = 9 * MIB + 4096


@pytest.fixture
def data(pod):
    directory = pod.root / "volumes/data"
    for name in ("a.dat", ".hidden", "sub/b.dat", "lost+found/orphan"):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text("records")
    return directory


@pytest.fixture
def disk(pod):
    """A file stands in for a device, and fakes for the two tools that need a real one."""
    pod.install("blockdev", 'stat -c %s "$2"')
    pod.install("blkdiscard", 'basename "$1" >>discarded')
    path = pod.root / "volumes/disk"
    path.write_bytes(b"\xff" * DISK_SIZE)
    return path


def order(pod, orders):
    pod.annotate({contract.UNPREPARED: "db-1-0 db-1-12", contract.VOLUME_ORDERS: orders})


def files_in(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


def test_a_pod_that_is_not_named_cleans_nothing_whatever_its_orders(pod, data):
    pod.annotate({contract.UNPREPARED: "db-1-1", contract.VOLUME_ORDERS: "deleteFiles:data"})
    assert pod.run(INIT_SCRIPT) == 0
    assert len(files_in(data)) == 4


def test_finished_orders_are_not_repeated(pod, data):
    order(pod, contract.DONE)
    assert pod.run(INIT_SCRIPT) == 0
    assert len(files_in(data)) == 4


def test_waits_for_orders_then_deletes_all_but_lost_and_found(pod, data):
    pod.annotate({contract.UNPREPARED: "db-1-12"})
    pod.start(INIT_SCRIPT)
    pod.assert_waits("waiting for the operator")
    order(pod, "deleteFiles:data")
    assert pod.exit_code() == 0
    assert files_in(data) == {"lost+found/orphan"}


def test_the_wait_ends_on_term(pod):
    pod.annotate({contract.UNPREPARED: "db-1-12"})
    pod.start(INIT_SCRIPT, ACKO_POLL_SECONDS="5")
    pod.assert_waits("waiting")
    pod.process.terminate()
    assert pod.process.wait(timeout=3) == 143


def test_deletes_single_files_and_reads_no_pattern_into_their_names(pod, data):
    (data / "db-1-12.dat").touch()
    files = [f"/opt/aerospike/data/{name}" for name in ("sub/b.dat", "*", "MY_POD_NAME.dat")]
    order(pod, " ".join(cleaning_orders(claim(), "deleteFiles", files)))
    assert pod.run(INIT_SCRIPT) == 0
    assert files_in(data) == {"a.dat", ".hidden", "lost+found/orphan"}


@pytest.mark.parametrize(
    ("method", "zeroed", "discarded"),
    [
        ("dd", DISK_SIZE, False),
        ("headerCleanup", 8 * MIB, False),
        ("blkdiscard", 0, True),
        ("blkdiscardWithHeaderCleanup", 8 * MIB, True),
    ],
)
def test_block_methods(pod, disk, method, zeroed, discarded):
    order(pod, f"{method}:disk")
    assert pod.run(INIT_SCRIPT) == 0, pod.log
    content = disk.read_bytes()
    assert (len(content), len(content) - len(content.lstrip(b"\0"))) == (DISK_SIZE, zeroed)
    assert (pod.root / "discarded").exists() == discarded


@pytest.mark.parametrize(
    "bad",
    [
        "shred:data",
        "deleteFiles:absent",
        "deleteFiles:..",
        "deleteFiles:data:../disk",
        "deleteFiles:data:",
        "deleteFiles:disk",
        "dd:data",
        "dd:absent",
    ],
)
def test_one_bad_order_stops_them_all(pod, data, disk, bad):
    order(pod, f"deleteFiles:data {bad}")
    assert pod.run(INIT_SCRIPT) == 1
    assert bad in pod.log
    assert len(files_in(data)) == 4


@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_failed_cleaning_fails_the_container(pod, data, disk, threads):
    pod.install("blkdiscard", "exit 1")
    order(pod, "blkdiscardWithHeaderCleanup:disk deleteFiles:data")
    assert pod.run(INIT_SCRIPT, ACKO_CLEANUP_THREADS=threads) == 1
    assert "could not be cleaned" in pod.log


@pytest.mark.parametrize("threads", [1, 2])
def test_cleans_as_many_volumes_at_once_as_it_has_threads(pod, threads):
    pod.install("blkdiscard", "echo + >>trace; sleep 0.5; echo - >>trace")
    for name in "abc":
        (pod.root / "volumes" / name).touch()
    order(pod, "blkdiscard:a blkdiscard:b blkdiscard:c")
    assert pod.run(INIT_SCRIPT, ACKO_CLEANUP_THREADS=str(threads)) == 0
    trace = (pod.root / "trace").read_text().split()
    running = [trace[:end].count("+") - trace[:end].count("-") for end in range(len(trace))]
    assert (trace.count("-"), max(running)) == (3, threads)


def take_verdict(pod, verdict, **variables):
    pod.annotate({contract.REFILL: verdict})
    pod.start(INIT_SCRIPT, ACKO_TERMINATION_LOG=str(pod.root / "message"), **variables)


def refill(age=0):
    return f"{int(time.time()) - age} deleteFiles:data:a.dat headerCleanup:disk"


def test_a_fresh_verdict_empties_what_it_names_and_says_so(pod, data, disk):
    take_verdict(pod, contract.ASK)
    pod.assert_waits("whether to start empty")
    pod.annotate({contract.REFILL: refill()})
    assert pod.exit_code() == 0
    assert files_in(data) == {".hidden", "sub/b.dat", "lost+found/orphan"}
    assert disk.read_bytes() == bytes(8 * MIB) + b"\xff" * (DISK_SIZE - 8 * MIB)
    assert (pod.root / "message").read_text() == contract.EMPTIED


@pytest.mark.parametrize(
    "verdict",
    [
        lambda: contract.KEEP,
        lambda: contract.ASK,
        lambda: refill(age=contract.ORDER_SECONDS + 1),
        lambda: refill(age=-3600),
        lambda: "x[$(false)] deleteFiles:data",
        lambda: "deleteFiles:data",
    ],
    ids=["keep", "none comes", "too old", "the clock is behind", "no number", "no time"],
)
def test_in_any_doubt_the_data_stays(pod, data, disk, verdict):
    take_verdict(pod, verdict(), ACKO_VERDICT_SECONDS="1")
    assert pod.exit_code() == 0
    assert len(files_in(data)) == 4
    assert 0 not in disk.read_bytes()
    assert not (pod.root / "message").exists()


def test_a_verdict_is_taken_once_though_a_reboot_runs_the_script_again(pod, data, disk):
    take_verdict(pod, refill())
    assert pod.exit_code() == 0
    (data / "a.dat").write_text("refilled")
    take_verdict(pod, refill())
    assert pod.exit_code() == 0
    assert (data / "a.dat").exists()


def test_the_script_keeps_the_times_of_the_contract():
    script = SCRIPTS[INIT_SCRIPT]
    assert f"ACKO_VERDICT_SECONDS:-{contract.VERDICT_SECONDS}}}" in script
    assert f"order_seconds={contract.ORDER_SECONDS}\n" in script


@pytest.mark.parametrize("method", ["dd", "blkdiscard", "blkdiscardWithHeaderCleanup"])
def test_an_image_without_util_linux_writes_zeros(pod, method):
    for program in ("bash", "cat", "dd", "wc"):
        (pod.root / "bin" / program).symlink_to(shutil.which(program))
    disk = pod.root / "volumes/disk"
    disk.write_bytes(b"\xff" * DISK_SIZE)
    order(pod, f"{method}:disk")
    assert pod.run(INIT_SCRIPT, PATH=str(pod.root / "bin")) == 0, pod.log
    assert disk.read_bytes() == bytes(DISK_SIZE)
