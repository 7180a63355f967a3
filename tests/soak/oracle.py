"""Holds the operator to its promises. It shares no code or conclusion with the planner.

Faults may lose records. So each act is judged when it is made, by what it alone takes away from
the records that would otherwise have stayed.
"""

import contextlib

from controller.resources import contract
from informers.resource import BUDGETS, CLAIMS, PODS, STATEFUL_SETS
from tests.sandbox import scripts
from tests.soak import copies
from tests.soak.api import annotations_of, uid_of
from tests.soak.blind_spots import BlindSpots
from tests.soak.clock import EPOCH, now
from tests.soak.consent import Consent
from tests.soak.controllers import place_of
from tests.soak.intent import NAME
from tests.soak.revivals import SEEN_LINGERING, Revivals
from tests.soak.room import judging_room
from tests.soak.volumes import LOCAL, class_of
from tests.soak.windows import judging_time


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
        self.left_behind = 0  # those that stay, by the user's consent, on volumes that no pod has
        self.blind_spots = BlindSpots(site)
        self.consent = Consent(site)
        self.revivals = Revivals(site)

    @contextlib.contextmanager
    def judging(self, verb, resource, name, body):
        """Around a write of the operator's."""
        marks = resource is CLAIMS and contract.VOLUME_STATE in annotations_of(
            {"metadata": {}} | body
        )
        phase = body.get("status", {}).get("phase")
        opens = resource is BUDGETS and verb == "apply" and self._is_lowered(name, body)
        if not (resource is STATEFUL_SETS or verb == "delete" or marks):
            yield
            if resource is PODS and scripts.refill_orders({"metadata": {}} | body, EPOCH + now()):
                self._judge_refill(name)
            if opens:
                self.blind_spots.budget_opens()
            if resource == self._site.clusters and phase == "Completed":
                self._complete()
            return
        claim = self._site.api.find(CLAIMS, name) if resource is CLAIMS else None
        sleeps = self._hibernates(body)
        shrinks = resource is STATEFUL_SETS and not sleeps
        room = judging_room(self._site) if shrinks else contextlib.nullcontext()
        may_stop = copies.EVERYTHING if sleeps else 0
        with (
            self._taking_nothing(f"{verb} {resource.kind} {name}", self.consent.accept, may_stop),
            judging_time(self._site),
            self.revivals.stopping(whole=not self._shaken),
            room,
        ):
            yield
        if claim and verb == "delete":
            self._judge_claim(claim, name)
        elif claim and annotations_of(body)[contract.VOLUME_STATE] == contract.STALE:
            self._stale.add(self._site.volumes.of(claim))

    @contextlib.contextmanager
    def judging_eviction(self, name):
        """Only the records of a fault that Kubernetes cannot know of yet may suffer from it."""
        if self._outlives_its_cluster(name):
            with self.fault():  # the user has deleted the cluster, and its budget with it
                yield
            return
        unseen = self.blind_spots.excused()

        def accept(lost):
            if lost & unseen:
                self._site.trace.counts["eviction excused"] += 1
            return lost & unseen

        act = f"the eviction of {name}, which the budget granted,"
        visible = self._site.script.lingering_seconds >= SEEN_LINGERING
        with (
            self._taking_nothing(act, accept, unseen),
            self.revivals.stopping(whole=visible and not self._shaken),
        ):
            yield

    def judging_collection(self, resource, name):
        """What goes with a deleted cluster is the user's loss, if the manifest asks for it."""
        self._site.trace.note("owner", f"{resource.kind} {name} goes with its cluster")
        if resource is CLAIMS and not self._site.intent.cascade:
            self._site.trace.fail("claim", f"{name} goes with its cluster, without cascadeDelete")
        return self.fault()

    @contextlib.contextmanager
    def judging_cleaning(self, running):
        with self._taking_nothing(f"cleaning the volumes of {running.name}", self.consent.accept):
            yield

    @contextlib.contextmanager
    def fault(self):
        before, unread = self._existing(), self._unread()
        yield
        self.written_off |= self._gone(before, unread)
        self._shaken = True
        self.faults += 1

    @contextlib.contextmanager
    def giving_up(self):
        """Around the user's own deletion of claims, which takes effect later."""
        before, unread = copies.prospects(self._site, self._spent), self._unread()
        yield
        after = copies.prospects(self._site, self._spent)
        self.written_off |= before.anywhere & (~after.anywhere | (~unread & self._unread()))

    def delete_records(self, namespace, count):
        """Delete as a client would. Nobody has to keep those records any more."""
        deleted = self._site.data.delete(namespace, count)
        self.written_off |= copies.deleted(self._site)
        return deleted

    def lose_status(self):
        """Note that the operator has lost its notes. That may need consent, but excuses no loss."""
        self.faults += 1
        self.consent.renew()
        self.revivals.forget()

    @contextlib.contextmanager
    def watching(self, what):
        """Around a late consequence of some act. With no fault to blame, it loses nothing."""
        before, unread = self._existing(), self._unread()
        yield
        if lost := self._gone(before, unread) & ~self.written_off:
            if not self._shaken and lost != self.consent.accept(lost):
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
        wanted = sum(each["spec"]["replicas"] for each in site.api.all(STATEFUL_SETS))
        if len(staying) == len(site.api.all(PODS)) >= wanted and not self._is_half_made_anew():
            self._shaken = False

    def _is_half_made_anew(self):
        """Whether a pod of a deleted cluster has yet to start empty on the claim that it left."""
        site, cluster = self._site, self._site.api.find(self._site.clusters, NAME)
        claims = (site.api.find(CLAIMS, f"data-{pod}") for pod in site.intent.pod_names)
        owners = {site.volumes.last_cluster.get(uid_of(claim)) for claim in claims if claim}
        return site.intent.cold_start_empty and bool(owners - {None, cluster and uid_of(cluster)})

    def _complete(self):
        """Spend the consent, which also lets a cluster do without an earlier one's volumes."""
        _, placed, anywhere = copies.prospects(self._site, self._spent)
        unused = anywhere & ~placed & ~self.written_off & ~self.left_behind
        self.left_behind |= self.consent.accept(unused)
        self.consent.cluster_completes()

    def _hibernates(self, body):
        """Whether a write puts a StatefulSet to sleep, as some manifest has asked."""
        asked = any(each.hibernated for each in (*self._site.earlier_intents, self._site.intent))
        sleeps = asked and bool(annotations_of({"metadata": {}} | body).get(contract.HIBERNATED))
        self._site.trace.counts["hibernation"] += sleeps
        return sleeps

    def _is_lowered(self, name, budget):
        old = self._site.api.find(BUDGETS, name)
        if old is None:
            return False
        before = old["spec"]["minAvailable"]
        return before == "100%" or budget["spec"]["minAvailable"] < before

    def _existing(self):
        return copies.existing(self._site, self._spent)

    def _gone(self, before, unread):
        """Return those of the earlier records that are nowhere now, or newly behind a header."""
        return before & (~self._existing() | (~unread & self._unread()))

    def _outlives_its_cluster(self, pod):
        api = self._site.api
        cluster, owner = (
            api.find(self._site.clusters, NAME),
            api.find(STATEFUL_SETS, place_of(pod)[0]),
        )
        owners = owner["metadata"]["ownerReferences"] if owner else ()
        return cluster is None or any(each["uid"] != uid_of(cluster) for each in owners)

    def _unread(self):
        """Return the records that are left only behind a header which a refill has cleaned."""
        cleaned = self._site.trace.counts["refill"] and self._site.intent.storage == "block"
        return copies.unread(self._site, self._spent) if cleaned else 0

    @contextlib.contextmanager
    def _taking_nothing(self, act, accept, unseen=0):
        """Fail if the act loses records that `accept` does not return, or stops all their copies.

        The `unseen` records may be stopped: a fault has taken a copy that nobody misses yet.
        """
        site = self._site
        site.data.mesh.advance()
        before = copies.prospects(site, self._spent)
        replicated = self._replicated()
        yield
        after = copies.prospects(site, self._spent)
        running, placed, anywhere = (
            old & ~new & ~self.written_off for old, new in zip(before, after, strict=True)
        )
        self.written_off |= accept(placed | anywhere | (running & copies.never_read_back(site)))
        if lost := (placed | anywhere) & ~self.written_off:
            site.trace.fail("lost", f"{act} takes the last copy of {lost.bit_count()} records")
        elif down := running & replicated & ~unseen & ~self.written_off:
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
        return bits & ~self._only_in_cut_off()

    def _only_in_cut_off(self):
        """Return the records that only newer pods have, which an unwanted segment keeps apart.

        No client reaches them until a restart has brought those pods back.
        """
        site, reached, apart = self._site, 0, 0
        pods = [pod for pod in site.kubelets.pods.values() if pod.server]
        pods.sort(key=lambda pod: int(uid_of(pod.pod)[1:]))
        for pod in pods if pods and pods[0].server.host.segment == site.intent.segment else ():
            if pod.server.host.segment == site.intent.segment:
                reached |= copies.in_server(pod.server)
            else:
                apart |= copies.in_server(pod.server)
        return apart & ~reached

    def _judge_refill(self, name):
        """Fail unless every live record that the order would wipe is in a server that stays."""
        site = self._site
        site.trace.counts["refill"] += 1
        if (emptied := site.kubelets.pods.get(name)) is None:
            return
        doomed = 0
        for order in scripts.refill_orders(site.api.get(PODS, name), EPOCH + now()):
            _, volume, *file = order.split(":", 2)
            disks = emptied.media[volume].disks
            hit = (d for path, d in disks.items() if path.endswith("".join(file)))
            doomed |= copies.on_disks(set(hit) - emptied.media[volume].hidden)
        kept = copies.prospects(site, self._spent).running | copies.awaiting_quorum(site)
        if lost := doomed & ~self.written_off & ~kept:
            site.trace.fail("lost", f"emptying {name} takes the last copy of {lost.bit_count()}")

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
