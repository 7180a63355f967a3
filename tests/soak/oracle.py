"""Holds the operator to its promises. It shares no code or conclusion with the planner.

Faults may lose records. So each act is judged when it is made, by what it alone takes away from
the records that would otherwise have stayed.
"""

import contextlib
import math

from controller.resources import contract
from informers.resource import CLAIMS, PODS, STATEFUL_SETS
from tests.soak import copies
from tests.soak.api import annotations_of
from tests.soak.clock import now
from tests.soak.volumes import LOCAL, class_of


class Oracle:
    def __init__(self, site):
        self._site = site
        # Idle volumes whose records the settled cluster has had too. They count as no copy: it is
        # right to give them up, even if faults later destroy every other.
        self._spent = set()
        self._stale = set()  # volumes of pods that were removed for good
        self._shaken = False  # by a fault, since the cluster was last whole
        self.faults = 0
        self.written_off = 0  # the records that faults have lost, or that the user has given up
        self._unaware_until = -math.inf

    def excuse_evictions(self, seconds):
        """For so long the budget cannot know of a fault, so an eviction counts as one more."""
        self._unaware_until = max(self._unaware_until, now() + seconds)

    @contextlib.contextmanager
    def judging(self, verb, resource, name, body):
        """Around a write of the operator's."""
        marks = resource is CLAIMS and contract.VOLUME_STATE in annotations_of(
            {"metadata": {}} | body
        )
        if not (resource is STATEFUL_SETS or verb == "delete" or marks):
            yield
            return
        claim = self._site.api.find(CLAIMS, name) if resource is CLAIMS else None
        with self._taking_nothing(f"{verb} {resource.kind} {name}"):
            yield
        if claim and verb == "delete":
            self._judge_claim(claim, name)
        elif claim and annotations_of(body)[contract.VOLUME_STATE] == contract.STALE:
            self._stale.add(self._site.volumes.of(claim))

    @contextlib.contextmanager
    def judging_eviction(self, name):
        if now() < self._unaware_until:
            with self.fault():
                yield
        else:
            with self._taking_nothing(f"the eviction of {name}, which the budget granted,"):
                yield

    def judging_collection(self, resource, name):
        """What goes with a deleted cluster is the user's loss, if the manifest asks for it."""
        self._site.trace.note("owner", f"{resource.kind} {name} goes with its cluster")
        if resource is CLAIMS and not self._site.intent.cascade:
            self._site.trace.fail("claim", f"{name} goes with its cluster, without cascadeDelete")
        return self.fault()

    @contextlib.contextmanager
    def judging_cleaning(self, running):
        with self._taking_nothing(f"cleaning the volumes of {running.name}"):
            yield

    @contextlib.contextmanager
    def fault(self):
        before = self._existing()
        yield
        self.written_off |= before & ~self._existing()
        self._shaken = True
        self.faults += 1

    @contextlib.contextmanager
    def watching(self, what):
        """Around a late consequence of some act. With no fault to blame, it loses nothing."""
        before = self._existing()
        yield
        if lost := before & ~self._existing() & ~self.written_off:
            if not self._shaken and not self._site.intent.allow_loss:
                self._site.trace.fail("lost", f"{lost.bit_count()} records go when {what}")
            self.written_off |= lost

    def before_start(self, running):
        for volume in running.media.values():
            if volume in self._stale and self._site.intent.cleans and copies.on_volume(volume):
                self._site.trace.fail("stale", f"{running.name} rejoins on a volume not wiped")
            self._stale.discard(volume)
            self._spent.discard(volume)

    def look(self):
        """Called whenever the operator asks a node, so it never knows more than the oracle."""
        site = self._site
        serving = [pod for pod in site.kubelets.pods.values() if pod.server]
        in_use = {volume for pod in serving for volume in pod.media.values()}
        idle = [v for _, v in copies.volumes_of(site, self._spent) if v not in in_use]
        if not (idle or self._shaken) or not site.data.settled:
            return
        served = self.written_off
        for pod in serving:
            served |= copies.in_server(pod.server)
        self._spent.update(volume for volume in idle if not copies.on_volume(volume) & ~served)
        staying = [pod for pod in serving if not copies.is_doomed(site, pod)]
        if len(staying) == len(site.api.all(PODS)):
            self._shaken = False

    def _existing(self):
        return copies.existing(self._site, self._spent)

    @contextlib.contextmanager
    def _taking_nothing(self, act):
        site = self._site
        site.data.mesh.advance()
        before = copies.prospects(site, self._spent)
        replicated = self._replicated()
        yield
        after = copies.prospects(site, self._spent)
        running, placed, anywhere = (
            old & ~new & ~self.written_off for old, new in zip(before, after, strict=True)
        )
        if site.intent.allow_loss:
            self.written_off |= placed | anywhere
        elif lost := placed | anywhere:
            site.trace.fail("lost", f"{act} takes the last copy of {lost.bit_count()} records")
        elif down := running & replicated:
            site.trace.fail("unavailable", f"{act} stops every copy of {down.bit_count()} records")

    def _replicated(self):
        """The records of which one copy must stay up: those that the nodes can keep two of."""
        site, bits = self._site, 0
        pods = site.kubelets.pods.values()
        servers = [pod.server for pod in pods if pod.server and pod.server.cluster]
        for name in {name for server in servers for name in server.stores}:
            stores = [server.stores[name] for server in servers if name in server.stores]
            if min(len(stores), *(s.config.number("replication-factor") for s in stores)) > 1:
                bits |= copies.of_namespace(name)
        return bits

    def _judge_claim(self, claim, name):
        site, pod = self._site, name.removeprefix("data-")
        volume, intent = site.volumes.of(claim), site.intent
        if volume is None:
            return
        left = not copies.has_place(site, pod) and site.api.find(PODS, pod) is None
        blocked = any(volume.node in each.blocked for each in (*site.earlier_intents, intent))
        moves = class_of(claim) == LOCAL and (
            intent.rotates_local
            or blocked
            or (intent.recovers_local and not copies.on_volume(volume))
        )
        if not (intent.cascade and left) and not moves:
            site.trace.fail("claim", f"{name} is deleted, and the manifest does not ask for that")
