"""A benchmark of a backup beside the same absctl command by hand. `pytest -s` shows it."""

import re
import statistics
import time

import pytest

from tests.e2e.backups import Runs, fill

pytestmark = pytest.mark.timeout(1800)

RECORDS, ROUNDS = 100_000, 21
UNWATCHED_SECONDS = 4  # polling with kubectl would take the cores from the run
BY_HAND = "time absctl backup --host=plain:3000 --namespace=test --output-file=/backups/{}.asb 2>&1"


def test_a_backup_beside_absctl_by_hand(example, settings, storage_class, tmp_path):
    cluster = example("plain")
    cluster.spec["podSpec"] = {"podManagementPolicy": "Parallel"}
    cluster.spec["aerospikeConfig"]["namespaces"][0]["nsup-period"] = 120
    cluster.roll_out()
    fill(cluster, RECORDS, tmp_path)
    runs = Runs(cluster.kubectl, settings.absctl_image)
    claim, ours, by_hand = runs.claim(storage_class), [], []
    for number in range(ROUNDS):
        runs.apply("Backup", f"b{number}", cluster="plain", storage=claim)
        time.sleep(UNWATCHED_SECONDS)
        status = runs.ended("Backup", f"b{number}")
        assert status["lastSuccess"]["records"] == RECORDS
        log = runs.kubectl.run("logs", f"job/{status['lastRun']['job']}", "-c", "run")
        ours.append(float(re.search(r"It took ([\d.]+) s", log)[1]))
        said = runs.in_new_pod(f"by-hand-{number}", BY_HAND.format(number), UNWATCHED_SECONDS)
        minutes, seconds = re.search(r"real\s+(\d+)m ?([\d.]+)s", said).groups()
        by_hand.append(60 * int(minutes) + float(seconds))
    ratio = statistics.median(ours) / statistics.median(by_hand)
    print(f"\nours {ours} s, by hand {by_hand} s: {ratio:.2f}x by the medians; the target is 1.2x")
    restored = runs.shell(
        "absctl restore --host=plain:3000 --namespace=test --no-generation "
        "--directory=$(echo /backups/b0/backup/*/data/test) 2>&1"
    )
    assert re.search(rf"(?i)inserted records:?\W+{RECORDS}", restored), restored
