"""Keeping the nodes' address books right: join those that are apart, forget those that left."""

from collections import Counter
from collections.abc import Iterator

from controller.plan.state.situation import Situation
from controller.plan.steps import ForgetDeparted, Tip


def tips(situation: Situation) -> Iterator[Tip]:
    """A server looks a seed's name up again only every 60 s, so nodes can stay apart that long."""
    answering = [m for m in situation.running if m.facts and m.pod and not m.departing]
    keys = Counter(
        member.facts.cluster_key for member in answering if member.facts and member.joined
    )
    if not keys:
        main = answering[:1]
    else:
        largest = max(sorted(keys), key=keys.__getitem__)
        main = [m for m in answering if m.facts and m.joined and m.facts.cluster_key == largest]
    inside = {member.name for member in main}
    hosts = [member.pod.address for member in main if member.pod]
    for member in answering:
        if member.name in inside or member.facts is None:
            continue
        known = {_host_of(seed) for seed in member.facts.seeds}
        # One reachable seed in either direction is enough.
        if not known.intersection(hosts):
            yield Tip(pod=member.name, host=hosts[0])


def departures(situation: Situation) -> Iterator[ForgetDeparted]:
    """Clients keep trying alumni, and a tipped address may pass to another cluster's pod."""
    pods = [member.pod for member in situation.members if member.pod]
    names = {member.name for member in situation.members}
    addresses = {pod.address for pod in pods}
    for member in situation.running:
        if member.facts is None:
            continue
        gone = tuple(
            seed
            for seed in member.facts.seeds
            if (host := _host_of(seed)) not in addresses and host.partition(".")[0] not in names
        )
        if gone or member.facts.departed:
            yield ForgetDeparted(pod=member.name, seeds=gone, cluster_key=member.facts.cluster_key)


def forget_alumni(situation: Situation) -> Iterator[ForgetDeparted]:
    """As pods are added, or one could pass for its namesake, who has already joined and left."""
    for member in situation.running:
        if member.facts and member.facts.departed:
            yield ForgetDeparted(pod=member.name, seeds=(), cluster_key=member.facts.cluster_key)


def _host_of(seed: str) -> str:
    return seed.rpartition(":")[0].strip("[]")
