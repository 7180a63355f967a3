"""Decides when what has failed is tried again. A watch event retries a pass sooner in any case."""

from typing import NamedTuple

from controller.database.client.info import InfoError
from informers.errors import ApiError


class Backoff(NamedTuple):
    first: float
    longest: float

    def after(self, failures: int) -> float:
        """Return the pause after so many failures in a row. It doubles with each."""
        return min(self.first * 2.0 ** min(failures - 1, 32), self.longest)


RACE = Backoff(0.25, 4.0)
NODE_COMMAND = Backoff(0.5, 30.0)
OPTIONAL_WRITE = Backoff(1.0, 60.0)
ACCESS_PAUSE = 10  # after a failure to sync users and roles
# Even a pass that fails has the nodes asked, and their replies must not retry it at once.
# Readiness gates wait for those too, so this stays short.
NEWS = Backoff(0.25, 4.0)
# For any other failure, the queue backs off up to this, at a rate that all its keys share.
LONGEST_BACKOFF = 30.0


class Retry(NamedTuple):
    delay: float | None  # None leaves it to the queue's backoff, and logs the failure
    is_reported: bool = True  # in status, in an event and in the cluster's metrics


def retry_after(error: Exception, failures: int, resync: float) -> Retry:
    """Decide about a cluster whose last passes have failed, the latest of them with this error."""
    if _lost_a_race(error):
        # The delay is a fallback, as a watch event is on its way. A race does not repeat for long.
        delay = RACE.after(failures)
        return Retry(delay, is_reported=delay == RACE.longest)
    if _namespace_is_going(error):
        return Retry(resync, is_reported=False)
    return Retry(NODE_COMMAND.after(failures) if isinstance(error, InfoError) else None)


def is_refusal(error: Exception) -> bool:
    """Whether the API server has refused a write for good, so that retrying alone will not help."""
    return isinstance(error, ApiError) and error.status in (400, 403, 413, 422)


def _lost_a_race(error: Exception) -> bool:
    if not isinstance(error, ApiError):
        return False
    replaced = error.status == 422 and "metadata.uid" in error.message
    return error.status in (404, 409) or replaced


def _namespace_is_going(error: Exception) -> bool:
    """Its objects are deleted in any order, so ours can go missing before the cluster does."""
    forbidden = isinstance(error, ApiError) and error.status == 403
    return forbidden and "because it is being terminated" in str(error)
