"""Where each record is, read from the simulated processes and disks and never from the operator.

A set of records is an integer with one bit for each record of each partition of each namespace.
"""

from typing import NamedTuple

from controller.resources import contract
from informers.resource import CLAIMS, PODS, STATEFUL_SETS
from tests.sandbox.asd.placement import PARTITIONS
from tests.soak.api import annotations_of, is_deleting, name_of, uid_of
from tests.soak.controllers import place_of

MOST_RECORDS = 64  # in one partition
_NAMESPACES = ("test", "cache")
EVERYTHING = (1 << len(_NAMESPACES) * PARTITIONS * MOST_RECORDS) - 1


class Prospects(NamedTuple):
    """The records that will still be there, once what has been set in motion has run its course."""

    running: int  # in a server that is in a cluster
    placed: int  # there, or where a pod will find them
    anywhere: int  # there, or on a volume that a pod has left behind


def records_in(namespace, partitions):
    bits = 0
    for partition, records in partitions:
        bits |= records << partition * MOST_RECORDS
    return bits << _NAMESPACES.index(namespace) * PARTITIONS * MOST_RECORDS


def of_namespace(namespace):
    return records_in(namespace, [(0, (1 << PARTITIONS * MOST_RECORDS) - 1)])


def written(site):
    bits = 0
    for name, ledger in site.data.ledgers.items():
        bits |= records_in(name, enumerate(ledger.written))
    return bits


def deleted(site):
    bits = 0
    for name, ledger in site.data.ledgers.items():
        bits |= records_in(name, enumerate(ledger.deleted))
    return bits


def in_stores(stores):
    bits = 0
    for store in stores:
        bits |= records_in(store.name, enumerate(store.records))
    return bits


def in_server(server):
    return in_stores(server.stores.values()) if server else 0


def never_read_back(site):
    """The records that servers with `cold-start-empty` have, whose successors ignore the disks."""
    stores = (store for server in site.data.servers for store in server.stores.values())
    return in_stores(store for store in stores if store.engine.flag("cold-start-empty"))


def in_pod(running):
    """For a namespace on disks, shared memory has only the index."""
    shared = (store for store in running.memory.stores.values() if not store.disks)
    return in_server(running.server) | in_stores(shared) | on_volume(running.scratch)


def on_volume(volume):
    return on_disks(disk for disk in volume.disks.values() if disk not in volume.hidden)


def on_disks(disks):
    bits = 0
    for disk in disks:
        if disk.namespace:
            bits |= records_in(disk.namespace, disk.records.items())
    return bits


def has_place(site, pod_name, *, awake=False):
    """Whether its StatefulSet wants it, now or, unless `awake`, after a hibernation."""
    set_name, ordinal = place_of(pod_name)
    if (stateful_set := site.api.find(STATEFUL_SETS, set_name)) is None:
        return False
    asleep = 0 if awake else int(annotations_of(stateful_set).get(contract.HIBERNATED, 0))
    return ordinal < max(stateful_set["spec"]["replicas"], asleep)


def is_doomed(site, running):
    pod = site.api.get(PODS, running.name)
    evicted = uid_of(pod) in site.controllers.evicting
    return is_deleting(pod) or evicted or not has_place(site, running.name, awake=True)


def prospects(site, spent):
    running = placed = anywhere = 0
    for pod in site.kubelets.pods.values():
        if not is_doomed(site, pod):
            running |= in_server(pod.server) if pod.server and pod.server.cluster else 0
            placed |= in_pod(pod)
    for claim, volume in volumes_of(site, spent):
        # One that is marked stale will be wiped before any server reads it.
        stale = annotations_of(claim).get(contract.VOLUME_STATE) == contract.STALE
        if not is_deleting(claim) and not stale:
            anywhere |= (records := on_volume(volume))
            placed |= records if has_place(site, name_of(claim).removeprefix("data-")) else 0
    return Prospects(running, placed, placed | anywhere)


def awaiting_quorum(site):
    """The records in the servers that stay, if their min-cluster-size has kept all outside.

    One that has only just started may bring them up to it, before Kubernetes shows it running.
    """
    servers = [p.server for p in site.kubelets.pods.values() if p.server and not is_doomed(site, p)]
    if site.intent.quorum < 2 or any(server.cluster for server in servers):
        return 0
    return in_stores(store for server in servers for store in server.stores.values())


def existing(site, spent):
    """The records that are there now, whatever is about to happen to them."""
    bits = 0
    for pod in site.kubelets.pods.values():
        bits |= in_pod(pod)
    for _, volume in volumes_of(site, spent):
        bits |= on_volume(volume)
    return bits


def unread(site, spent):
    """The records that are only on running servers' disks, as behind a header that was cleaned."""
    pods = site.kubelets.pods.values()
    in_use = {volume for pod in pods if pod.server for volume in pod.media.values()}
    found = 0
    for pod in pods:
        found |= in_pod(pod)
    for claim, volume in volumes_of(site, spent):
        found |= 0 if volume in in_use or is_deleting(claim) else on_volume(volume)
    return existing(site, spent) & ~found


def volumes_of(site, spent):
    found = ((claim, site.volumes.of(claim)) for claim in site.api.all(CLAIMS))
    return [(claim, volume) for claim, volume in found if volume and volume not in spent]
