"""Times that recur, as cron spells them."""

from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from msgspec import Struct

SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Schedule(Struct, frozen=True, kw_only=True):
    cron: str  # five fields, or six with the seconds first
    zone: str = "UTC"

    def after(self, moment: float) -> float:
        """Return its first time that is later than `moment`."""
        start = datetime.fromtimestamp(moment, ZoneInfo(self.zone))
        # In the hour that the clocks repeat, the first that it finds may be in the past.
        return next(at for each in CronSim(self.cron, start) if (at := each.timestamp()) > moment)


def cron_fault(cron: str) -> str:
    """Say why an expression is invalid or never comes true, or return nothing."""
    try:
        Schedule(cron=cron).after(0)
    except (CronSimError, ValueError) as error:
        return str(error).lower()
    except StopIteration:
        return "no date matches it"
    return ""


@cache
def zones() -> frozenset[str]:
    return frozenset(available_timezones())
