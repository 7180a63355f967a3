"""What becomes of a pass that fails."""

import pytest

from controller.database.client.info import InfoError
from controller.reconcile.retries import Retry, retry_after
from informers.errors import ApiError, Unreachable

RESYNC = 60
GOING = "unable to create new content in namespace db because it is being terminated"
REPLACED = ApiError(422, "Invalid", "metadata.uid: Invalid value: field is immutable")

# The error, how many passes in a row have failed, and the decision.
CASES = {
    "a conflict is a lost race": (ApiError(409), 1, Retry(0.25, is_reported=False)),
    "so is an object that has gone": (ApiError(404), 2, Retry(0.5, is_reported=False)),
    "or that was replaced": (REPLACED, 4, Retry(2, is_reported=False)),
    "five in a row are no race": (ApiError(409), 5, Retry(4)),
    "a namespace that is being deleted is no news": (
        ApiError(403, "Forbidden", GOING),
        9,
        Retry(RESYNC, is_reported=False),
    ),
    "a node that fails a command gets a moment": (InfoError("refused"), 1, Retry(0.5)),
    "and half a minute at most": (InfoError("refused"), 100_000, Retry(30)),
    "a refusal is left to the queue": (ApiError(403, "Forbidden", "no"), 1, Retry(None)),
    "so is an outage": (Unreachable("down"), 1, Retry(None)),
    "and a bug": (KeyError("bug"), 1, Retry(None)),
}


@pytest.mark.parametrize(("error", "failures", "retry"), CASES.values(), ids=CASES.keys())
def test_a_failure_is_retried(error, failures, retry):
    assert retry_after(error, failures, RESYNC) == retry
