"""Holds the operator to its promise that a whole cluster loses no member outside its windows."""

import contextlib

from informers.resource import PODS
from tests.soak import copies
from tests.soak.clock import now
from tests.soak.intent import WINDOW_SECONDS


@contextlib.contextmanager
def judging_time(site):
    """Around a write that may stop servers. One that was quiesced in time may still go."""
    pods = site.kubelets.pods.values()
    before = [pod for pod in pods if pod.server and not copies.is_doomed(site, pod)]
    judged = _is_closed(site) and len(before) == len(site.api.all(PODS)) and site.data.settled
    yield
    for pod in before if judged else ():
        if copies.is_doomed(site, pod) and not pod.server.pending_quiesce:
            site.trace.fail("untimely", f"{pod.name} is stopped outside the maintenance window")


def _is_closed(site):
    """Whether no manifest has had an open window, and no repair or drain can be under way."""
    intents = *site.earlier_intents, site.intent
    if site.oracle.faults or site.trace.counts["Drain"]:
        return False
    return all(
        each.window
        and not 0 <= now() - 60 * int(each.window) <= WINDOW_SECONDS + 1
        and not (each.maintain_now or each.hibernated or each.blocked)
        for each in intents
    )
