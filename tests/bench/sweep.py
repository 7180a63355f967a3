"""Asking slow nodes, as the nodes see it."""

import statistics
import time
from unittest import mock

from tests.bench.edits import edit_harmlessly
from tests.bench.figure import Figure, ms
from tests.bench.fleet import PARALLEL
from tests.sandbox.asd.examples import ENTERPRISE_IMAGE
from tests.sandbox.asd.session import Session
from tests.sandbox.clusters import ClusterHandle, Clusters
from tests.sandbox.manifests import IMAGE, cluster_manifest

DELAY = 0.1
SWEEPS = 9
# Eight nodes could not exceed the limit, and only Enterprise may have more.
CROWD = 20


def info_sweep(clusters: Clusters, _: object) -> Figure:
    one, eight, crowd = (_sweeps(clusters, size) for size in (1, 8, CROWD))
    alone, together = (
        statistics.median(max(replies) - min(replies) + DELAY for replies in sweeps)
        for sweeps in (one, eight)
    )
    in_flight = max(
        sum(moment <= other < moment + DELAY for other in replies)
        for replies in (*eight, *crowd)
        for moment in replies
    )
    return Figure(
        name=f"Info sweep of 8 nodes that each take {ms(DELAY)}",
        measured=f"{ms(together)} ({together / alone:.2f}x); "
        f"at most {in_flight} in flight, with up to {CROWD} nodes",
        baseline=f"one such node: {ms(alone)}",
        target="at most 1.3x, never more than 8 in flight",
        met=together <= 1.3 * alone and in_flight <= 8,
    )


def _sweeps(clusters: Clusters, size: int) -> list[list[float]]:
    image = ENTERPRISE_IMAGE if size > 8 else IMAGE
    manifest = cluster_manifest(f"slow{size}", size, min(size, 2), image=image, podSpec=PARALLEL)
    cluster = clusters.create(manifest)
    cluster.wait_completed(timeout=120)
    for server in cluster.data.servers:
        server.reply_delay = DELAY
    return [_reply_times(cluster) for _ in range(SWEEPS)]


def _reply_times(cluster: ClusterHandle) -> list[float]:
    """When the nodes answered the questions that one edit raises. Each came DELAY earlier."""
    times: list[float] = []
    answer, scope = Session.answer_info, f"{cluster.namespace}/{cluster.name}"

    def timed_answer(session: Session, body: bytes) -> bytes:
        if session.server.host.scope == scope:
            times.append(time.monotonic())
        return answer(session, body)

    time.sleep(5 * DELAY)  # for earlier questions to be answered
    with mock.patch.object(Session, "answer_info", timed_answer):
        edit_harmlessly(cluster)
        cluster.wait_completed()
        cluster.wait_until(lambda: times)
    return times
