"""Which records the annotation that allows a data loss gives up, and for how long.

It answers one loss, and is spent when the cluster is next Completed. It never covers an eviction.
"""

from informers.resource import PODS
from tests.soak import copies


class Consent:
    def __init__(self, site):
        self._site = site
        self._open = site.intent.allow_loss
        self._used = False
        self.losses = 0  # how many it has answered

    def renew(self):
        """Note that the annotation has appeared, or that the operator cannot tell that from now."""
        if self._site.intent.allow_loss:
            self._open, self._used = True, False

    def cluster_completes(self):
        if self._used or not self._site.intent.allow_loss:
            self._open = self._used = False

    def accept(self, lost):
        """Return those of the lost records that the user has given up."""
        accepted = lost & self.at_stake() if self._open else 0
        if accepted and not self._used:
            self._used = True
            self.losses += 1
        return accepted

    def at_stake(self):
        """Return the records that an edit may have to cost. The others can always be saved."""
        site = self._site
        cut_off = any(each.segment != site.intent.segment for each in site.earlier_intents)
        # The user has let the operator do without a pod that finds no node, as after an eviction.
        counts = site.trace.counts
        pending = not all(pod["spec"].get("nodeName") for pod in site.api.all(PODS))
        short = site.intent.ignorable and pending and (counts["NoCapacity"] or counts["eviction"])
        # A new cluster's servers may have taken writes before any operator saw them.
        unseen = not site.script.created_first and site.trace.counts["operator crash"]
        if site.oracle.faults or cut_off or short or unseen:
            return copies.EVERYTHING
        bits, seen, intents = 0, set(), (*site.earlier_intents, site.intent)
        hibernates = any(intent.hibernated for intent in intents)
        for intent in intents:
            single = {name for name, count in intent.copies.items() if count < 2}
            single |= set(intent.unsaved_namespaces if hibernates else ())
            for name in single | (seen - intent.copies.keys()):
                bits |= copies.of_namespace(name)
            seen |= intent.copies.keys()
        return bits
