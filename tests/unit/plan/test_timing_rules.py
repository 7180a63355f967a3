"""When the restarts and removals that we choose may begin."""

from tests.unit.plan.faults import backup_running, crashing
from tests.unit.plan.tables import Case, table

NEW_IMAGE = {"image": "8.1.1.2"}


@table(
    {
        "a restart waits": (Case().then(backup_running(), **NEW_IMAGE), ["BackupRunning"]),
        "a removal waits": (Case().then(backup_running(), size=2), ["BackupRunning"]),
        "growth does not": (Case().then(backup_running(), size=4), ["add db-0-3", "Done"]),
        "nor does a repair": (
            Case().then(backup_running(), crashing("db-0-0"), **NEW_IMAGE),
            ["restart db-0-0", "BackupRunning"],
        ),
    }
)
def test_during_a_backup(case, expected):
    assert case.story() == expected
