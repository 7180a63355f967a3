"""Holds the operator to its promise that a removal does not push the rest into stop-writes."""

import contextlib

from tests.soak import copies

_CLEARLY = 1.05  # the operator averages over the nodes, and the records are not quite even


@contextlib.contextmanager
def judging_room(site):
    """Around a write to a StatefulSet."""
    pods = [pod for pod in site.kubelets.pods.values() if pod.server and pod.server.cluster]
    before = [pod for pod in pods if not copies.is_doomed(site, pod)]
    judged = site.data.ledgers["test"].ballast and site.data.settled
    yield
    rest = [pod.server for pod in before if not copies.is_doomed(site, pod)]
    # A quiesced node has handed its share over already.
    quiesced = any(pod.server.pending_quiesce for pod in before)
    allowed = any(each.allow_loss for each in (*site.earlier_intents, site.intent))
    if not judged or quiesced or allowed or not 0 < len(rest) < len(before):
        return
    stores, had = [server.stores["test"] for server in rest], rest[0].balance("test").copies
    one_copy = sum(pod.server.stores["test"].used_bytes for pod in before) / had
    share = one_copy * min(had, len(rest)) / len(rest)
    limit = min(s.total_bytes * s.engine.number("stop-writes-used-pct") / 100 for s in stores)
    if share > _CLEARLY * max(limit, one_copy * had / len(before)):
        site.trace.fail("full", f"a removal takes the rest to {share / limit:.0%} of their limit")
