"""The series of each backup routine and restore."""

from collections.abc import Hashable, Iterator, Mapping

from prometheus_client import REGISTRY, Metric
from prometheus_client.registry import Collector

GAUGES = {
    "acko_backup_last_success_timestamp_seconds": "When the newest backup was finished; 0 if none.",
    "acko_backup_last_failure_timestamp_seconds": "When a run last failed; 0 if none has.",
    "acko_backup_overdue_timestamp_seconds": "When a second run is due since the last success.",
    "acko_backup_failing": "1 if the last run failed, or none can start as things stand.",
    "acko_backup_running": "1 while a run is under way.",
    "acko_backup_last_duration_seconds": "How long the newest backup took.",
    "acko_backup_last_size_bytes": "The size of the newest backup.",
    "acko_backup_last_records": "The records in the newest backup.",
    "acko_backup_kept": "How many backups there were after the last success.",
    "acko_restore_running": "1 while the restore is under way.",
    "acko_restore_failed": "1 if the restore has failed.",
}

# The labels of some series, and their values by name.
Samples = tuple[dict[str, str], Mapping[str, float]]


class BackupCollector(Collector):
    def __init__(self) -> None:
        self.by_object: dict[Hashable, list[Samples]] = {}

    def collect(self) -> Iterator[Metric]:
        every = [samples for each in self.by_object.copy().values() for samples in each]
        for name, text in GAUGES.items() if every else ():
            family = Metric(name, text, "gauge")
            # One name in both API groups would repeat a label set.
            found = {tuple(labels.items()): v[name] for labels, v in every if name in v}
            for labels, value in found.items():
                family.add_sample(name, dict(labels), value)
            yield family


BACKUPS = BackupCollector()
REGISTRY.register(BACKUPS)
