"""The time after a fault in which the disruption budget cannot know of it.

An eviction that is granted then is nobody's mistake, as far as the fault's own records go.
"""

from dataclasses import dataclass, replace

from informers.resource import PODS
from tests.soak import copies
from tests.soak.api import is_deleting, is_ready, uid_of
from tests.soak.clock import now

NOTICED = 2.0  # by then the servers tell of a fault, and the operator has no older reply


@dataclass(frozen=True)
class _BlindSpot:
    pods: frozenset[str]  # the UIDs of those that the fault hit
    held: int  # the records that they had
    written_before: int
    since: float
    until: float
    kubelet_tells: bool


class BlindSpots:
    def __init__(self, site):
        self._site = site
        self._spots = []

    def open(self, pods, seconds, *, kubelet_tells=False):
        """Note a fault that is about to hit these pods, and can stay unknown for so long."""
        held = 0
        for running in pods:
            held |= copies.in_pod(running)
        uids = frozenset(uid_of(running.pod) for running in pods)
        self._spots.append(
            _BlindSpot(
                uids, held, copies.written(self._site), now(), now() + seconds, kubelet_tells
            )
        )

    def prolong(self, pods, seconds):
        """Note that the kubelet of these pods dies, and with it what it has yet to report."""
        uids, until = {uid_of(running.pod) for running in pods}, now() + seconds
        self._spots = [
            replace(spot, until=until)
            if spot.kubelet_tells and spot.pods & uids and now() < spot.until < until
            else spot
            for spot in self._spots
        ]

    def budget_opens(self):
        """The operator that opens the budget vouches for every fault that it could know of."""
        self._spots = [spot for spot in self._spots if now() < spot.since + NOTICED]

    def excused(self):
        """Return the records that lack a copy through a fault which Kubernetes has not seen."""
        site, bits = self._site, 0
        ready = {uid_of(p) for p in site.api.all(PODS) if is_ready(p) and not is_deleting(p)}
        believed_healthy = site.controllers.counted_healthy | (ready - site.controllers.evicting)
        for spot in self._spots:
            if now() < spot.until and spot.pods & believed_healthy:
                bits |= spot.held | (copies.written(site) & ~spot.written_before)
        return bits
