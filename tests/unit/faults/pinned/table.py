"""All histories that once broke a promise, each with the outcome that it was pinned for."""

from tests.unit.faults.pinned import (
    consistency,
    cut_off,
    deleted_records,
    evictions,
    factors,
    lost_objects,
    operator,
    pods,
    racks,
    security,
)

_SUBJECTS = (
    consistency,
    cut_off,
    deleted_records,
    evictions,
    factors,
    lost_objects,
    operator,
    pods,
    racks,
    security,
)
HISTORIES = {
    f"{subject.__name__.rpartition('.')[2]}: {name}": history
    for subject in _SUBJECTS
    for name, history in subject.HISTORIES.items()
}
