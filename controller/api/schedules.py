"""Reads times, cron expressions and time zones as people write them."""

import re
from datetime import datetime

from controller.api.report import Report, closest
from controller.model.schedule import SHORTHANDS, Schedule, cron_fault, zones


def read_zone(name: str, path: str, report: Report) -> str:
    if name and name not in zones():
        meant = closest(name, zones())
        fix = f"did you mean {meant!r}?" if meant else "write one such as Europe/Paris"
        report.error(path, f"{name!r:.70} is no time zone; {fix}")
        return "UTC"
    return name or "UTC"


def read_cron(text: str, zone: str, path: str, report: Report) -> Schedule | None:
    """Read five fields, as a CronJob has them."""
    fields = SHORTHANDS.get(text.strip().lower(), text).replace("?", "*").split()
    if fields and fields[0].startswith(("TZ=", "CRON_TZ=")):
        report.error(path, "takes no time zone; put that in timeZone")
    elif len(fields) != 5:
        hint = "; leave out the seconds" * (len(fields) == 6)
        report.error(
            path,
            f"{text!r:.70} is not five fields (minute, hour, day, month, weekday), such as "
            f'"0 3 * * *"{hint}',
        )
    else:
        return _checked(fields, zone, text, path, report)
    return None


def read_quartz(text: str, path: str, report: Report) -> Schedule | None:
    """Read Quartz's form, which has the seconds first, and counts Sunday as 1."""
    if text.strip().lower() in SHORTHANDS:
        return read_cron(text, "UTC", path, report)
    fields = text.replace("?", "*").split()
    if len(fields) < 6 or fields[6:] not in ([], ["*"]):
        example = '"0 0 3 * * ?"'
        report.error(
            path, f"{text!r:.70} is not six fields with the seconds first, such as {example}"
        )
        return None
    # Not the numbers after / and #, which are no weekdays.
    weekdays = re.sub(r"(?<![/#0-9])[0-9]+", lambda day: str(int(day[0]) - 1), fields[5])
    return _checked([*fields[:5], weekdays], "UTC", text, path, report)


def _checked(fields: list[str], zone: str, text: str, path: str, report: Report) -> Schedule | None:
    cron = " ".join(fields)
    if fault := cron_fault(cron):
        report.error(path, f"{text!r:.70} is not a schedule: {fault}")
        return None
    return Schedule(cron=cron, zone=zone)


def read_time(text: str, path: str, report: Report) -> float | None:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None or not 1970 < moment.year < 9999:
        problem = "names no time zone" if moment and not moment.tzinfo else "is not a time"
        report.error(path, f"{text!r:.60} {problem}; write one such as 2026-03-01T04:00:00Z")
        return None
    return moment.timestamp()
