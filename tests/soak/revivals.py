"""Holds the operator to its promise that deleted records stay deleted, or that it says otherwise.

A refill is owed to a pod that left a settled cluster on the operator's word, or slowly enough for
it to see, if nothing has failed since and the servers that it left still have every record. None is
owed once the user has lowered the factor to 1.
"""

import contextlib
from typing import NamedTuple

from informers.resource import PODS
from tests.soak import copies
from tests.soak.intent import NAME

SEEN_LINGERING = 1.5  # an evicted pod that terminates for about this long cannot be missed
_OPERATOR_FAULTS = ("StaleCache", "FailWrites", "Refuse", "StopOperator", "Crash")


class _Owed(NamedTuple):
    records: int  # of the namespaces that had a spare copy, and had seen a delete
    servers: frozenset  # those that stayed
    faults: int


class Revivals:
    def __init__(self, site):
        self._site = site
        self._owed = {}  # by pod
        self._read_back = 0  # deleted records that a server has read from its disk
        self._untold = 0  # those of them that status has to own up to

    @contextlib.contextmanager
    def stopping(self, *, whole):
        """Around a write that may stop servers. With `whole`, no fault has left a trace."""
        site = self._site
        serving = [pod for pod in site.kubelets.pods.values() if pod.server]
        before = [pod for pod in serving if not copies.is_doomed(site, pod)]
        settled = whole and len(before) == len(site.api.all(PODS)) and site.data.settled
        settled = settled and self._has_ledger()
        yield
        staying = frozenset(pod.server for pod in before if not copies.is_doomed(site, pod))
        for pod in (pod for pod in before if pod.server not in staying):
            self._owed.pop(pod.name, None)
            if settled:
                spare = self._spare(pod.server, len(before) - len(staying))
                self._owed[pod.name] = _Owed(spare, staying, site.oracle.faults)

    @contextlib.contextmanager
    def judging(self, running):
        """Around the start of a server."""
        site = self._site
        owed = self._owed.pop(running.name, None)
        yield
        cold = [store for store in running.server.stores.values() if store.disks and not store.warm]
        back = copies.in_stores(cold) & copies.deleted(site) & ~self._read_back
        for pod in site.kubelets.pods.values() if back else ():
            back &= ~copies.in_server(pod.server) if pod is not running else back
        if not back:
            return
        site.trace.counts["revival"] += 1
        site.trace.note("oracle", f"{running.name} reads {back.bit_count()} deleted records")
        self._read_back |= back
        self._untold |= back
        doubled = copies.in_stores(s for s in cold if s.config.number("replication-factor") > 1)
        if owed and back & owed.records & doubled and self._could_have_refilled(owed):
            site.trace.fail("revived", f"{running.name} brings deleted records back needlessly")

    def fails_to_start(self, running):
        """Note a run that read nothing. To Kubernetes it looks like one that took writes.

        The refill is due before that run, unless the pod had `cold-start-empty` in its place.
        """
        if any(each.cold_start_empty for each in (*self._site.earlier_intents, self._site.intent)):
            self._owed.pop(running.name, None)

    def forget(self):
        """Note that the status is gone, and with it whatever it had said."""
        self._untold = 0

    def untold(self):
        """Say what is wrong with the status of a cluster that is complete, if anything."""
        site = self._site
        served = 0
        for pod in site.kubelets.pods.values():
            served |= copies.in_server(pod.server)
        told = {c["type"]: c["status"] for c in site.status["conditions"]}
        if served & self._untold and told.get("DeletedRecordsMayBeBack") != "True":
            return "deleted records are back, and status hides it"
        return ""

    def _spare(self, server, leaving):
        site, bits = self._site, 0
        for name in server.stores:
            if server.balance(name).copies > leaving and any(site.data.ledgers[name].deleted):
                bits |= copies.of_namespace(name)
        return bits

    def _could_have_refilled(self, owed):
        site = self._site
        staying = {p.server for p in site.kubelets.pods.values() if not copies.is_doomed(site, p)}
        intents = *site.earlier_intents, site.intent
        return (
            owed.faults == site.oracle.faults
            and owed.servers <= staying
            and not self._was_hindered()
            and all(each.refills and each.segment == site.intent.segment for each in intents)
        )

    def _has_ledger(self):
        """Whether the operator has its notes, without which it can prove nothing."""
        cluster = self._site.api.find(self._site.clusters, NAME)
        progress = cluster and cluster["status"].get("progress")
        return bool(progress) and "?" not in progress.values()

    def _was_hindered(self):
        return any(self._site.trace.counts[kind] for kind in _OPERATOR_FAULTS)
