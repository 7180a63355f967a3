"""What can happen to a cluster. Each is a value, so a history can be printed, cut down and pinned.

`pod` is an index into the pods that exist then, in the order of their names, and wraps around.
"""

import asyncio
import contextlib

from msgspec import Struct, structs

from controller.model.dialect import DIALECTS
from controller.resources import contract
from informers.resource import CLAIMS, CONFIG_MAPS, NODES, PODS, STATEFUL_SETS
from tests.sandbox import scripts
from tests.soak.api import name_of, uid_of
from tests.soak.clock import now
from tests.soak.intent import NAME
from tests.soak.kubelets import NODE_GRACE
from tests.soak.process import POLLED

_REPORTED = 0.5  # by then, a death that the kubelet reports has reached the budget
_REFILL_EXPECTED = 4


class Event(Struct, frozen=True, repr_omit_defaults=True):
    async def happen(self, site):
        raise NotImplementedError


def _chosen(site, index):
    pods = site.kubelets.pods
    return pods[sorted(pods)[index % len(pods)]] if pods else None


class Edit(Event, frozen=True):
    changes: dict

    async def happen(self, site):
        site.want(structs.replace(site.intent, **self.changes))


class Revert(Event, frozen=True):
    async def happen(self, site):
        if site.earlier_intents:
            allowed = site.intent.allow_loss
            site.want(structs.replace(site.earlier_intents[-1], allow_loss=allowed))


class KillServer(Event, frozen=True):
    pod: int

    async def happen(self, site):
        if running := _chosen(site, self.pod):
            site.oracle.blind_spots.open([running], _REPORTED, kubelet_tells=True)
            with site.oracle.fault():
                running.stop_server(cleanly=False)


class CrashLoop(Event, frozen=True):
    """The server dies, and so does every one that starts under this pod's name for a while."""

    pod: int
    seconds: float

    async def happen(self, site):
        if running := _chosen(site, self.pod):
            site.kubelets.crashing_until[running.name] = now() + self.seconds
            await KillServer(self.pod).happen(site)
            await asyncio.sleep(self.seconds)


class NoCapacity(Event, frozen=True):
    """No new pod finds a node."""

    seconds: float

    async def happen(self, site):
        site.controllers.full_until = max(site.controllers.full_until, now() + self.seconds)
        await asyncio.sleep(self.seconds + 0.001)
        site.kubelets.add_node()


class FillDisks(Event, frozen=True):
    """The records are so large that the nodes are this full, until the user makes room."""

    used_pct: float
    seconds: float

    async def happen(self, site):
        with contextlib.suppress(ValueError):  # no node holds a partition yet
            site.data.fill("test", self.used_pct)
        await asyncio.sleep(self.seconds)
        site.data.ledgers["test"].ballast = 0
        site.data.mesh.revision += 1


class AroundRefill(Event, frozen=True):
    """Something happens as a pod next asks whether to start empty, or is told to, or else soon."""

    event: Event
    ordered: bool = False

    async def happen(self, site):
        def is_due(pod):
            verdict = scripts.verdict(pod)
            stage = verdict[:1].isdecimal() if self.ordered else verdict == contract.ASK
            return stage and pod["status"]["phase"] == "Pending"

        news = site.api.news_of(PODS)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_REFILL_EXPECTED):
                while not any(map(is_due, site.api.all(PODS))):
                    news.clear()
                    await news.wait()
        site.api.unsubscribe(news)
        await begin(site, self.event)


def begin(site, event):
    site.trace.note("script", repr(event))
    site.trace.counts[type(event).__name__] += 1
    return event.happen(site)


class DeletePod(Event, frozen=True):
    """Without asking the budget."""

    pod: int

    async def happen(self, site):
        if running := _chosen(site, self.pod):
            site.oracle.blind_spots.open([running], _REPORTED)
            with site.oracle.fault():
                site.api.delete(PODS, running.name)


class LoseDisk(Event, frozen=True):
    """A pod's disk fails, and the user deletes the claim and the pod to get a new one."""

    pod: int

    async def happen(self, site):
        if running := _chosen(site, self.pod):
            site.oracle.blind_spots.open([running], _REPORTED, kubelet_tells=True)
            with site.oracle.fault():
                running.stop_server(cleanly=False)
                for volume, claim in running.claims.items():
                    running.media[volume].destroy()
                    site.api.delete(CLAIMS, claim)
                site.api.delete(PODS, running.name)


class DeleteConfigMaps(Event, frozen=True):
    """Deletes those of the racks in the manifest, or else all."""

    retired_too: bool = False
    unseen: bool = False  # the operator has no memory of them, as if it had been down

    async def happen(self, site):
        site.operator.remembers_config_maps = not self.unseen
        dialect, existing = DIALECTS[site.intent.group], site.api.objects[STATEFUL_SETS]
        for name in list(existing) if self.retired_too else site.intent.set_names:
            if site.api.find(CONFIG_MAPS, found := dialect.config_map_name.format(set=name)):
                site.api.delete(CONFIG_MAPS, found)


class DeleteCluster(Event, frozen=True):
    """Its manifest is applied again after a while, or with the next edit."""

    seconds: float

    async def happen(self, site):
        if cluster := site.api.find(site.clusters, NAME):
            for claim in site.api.all(CLAIMS):
                site.volumes.last_cluster.setdefault(uid_of(claim), uid_of(cluster))
            site.oracle.revivals.forget()
            with site.oracle.fault():
                site.api.delete(site.clusters, NAME)
        await asyncio.sleep(self.seconds)
        site.apply_manifest()


class LoseStatus(Event, frozen=True):
    """Someone removes `status.progress` or `all` of the status, or leaves the former `garbled`."""

    part: str = "progress"

    async def happen(self, site):
        if (cluster := site.api.find(site.clusters, NAME)) is None:
            return
        status = cluster["status"]
        patches = {
            "progress": {"progress": None},
            "garbled": {"progress": dict.fromkeys(status.get("progress", ()), "?")},
            "all": dict.fromkeys(status),
        }
        site.oracle.lose_status()
        site.api.patch(site.clusters, NAME, {"status": patches[self.part]})
        await asyncio.sleep(POLLED)  # a phase that was left behind may be out of date until then


class KillNode(Event, frozen=True):
    pod: int
    seconds: float
    returns: bool = True

    async def happen(self, site):
        running, kubelets = _chosen(site, self.pod), site.kubelets
        if running is None or running.node in kubelets.dark:
            return
        unknown_for = min(self.seconds, NODE_GRACE) + _REPORTED
        site.oracle.blind_spots.prolong(kubelets.on(running.node), unknown_for)
        site.oracle.blind_spots.open(kubelets.on(running.node), unknown_for)
        with site.oracle.fault():
            kubelets.power_off(running.node)
        await asyncio.sleep(self.seconds)
        site.trace.note("fault", f"{running.node} is {'back' if self.returns else 'deleted'}")
        with site.oracle.fault():
            (kubelets.power_on if self.returns else kubelets.replace_node)(running.node)


class Freeze(Event, frozen=True):
    pod: int
    seconds: float

    async def happen(self, site):
        running = _chosen(site, self.pod)
        if running is None or (server := running.server) is None:
            return
        site.oracle.blind_spots.open([running], self.seconds + POLLED)
        with site.oracle.fault():
            server.freeze()
        await asyncio.sleep(self.seconds)
        site.trace.note("fault", f"{running.name} thaws")
        with site.oracle.fault():
            server.thaw()


class Split(Event, frozen=True):
    pods: tuple[int, ...]
    seconds: float

    async def happen(self, site):
        apart = [running for index in self.pods if (running := _chosen(site, index))]
        site.oracle.blind_spots.open(apart, self.seconds + POLLED)
        with site.oracle.fault():
            site.world.split([running.address for running in apart])
        await asyncio.sleep(self.seconds)
        site.trace.note("fault", "the split heals")
        with site.oracle.fault():
            site.world.heal()


class Drain(Event, frozen=True):
    """Cordon a pod's node, and evict from it as soon as the budget allows."""

    pod: int
    seconds: float

    async def happen(self, site):
        if (running := _chosen(site, self.pod)) is None:
            return
        self._cordon(site, running.node, True)
        await _evict(site, self.seconds, lambda: [p.name for p in site.kubelets.on(running.node)])
        self._cordon(site, running.node, None)

    def _cordon(self, site, node, value):
        if site.api.find(NODES, node):
            site.api.patch(NODES, node, {"spec": {"unschedulable": value}})


class EvictAll(Event, frozen=True):
    """Take every eviction that the budget grants, of any pod."""

    seconds: float

    async def happen(self, site):
        await _evict(site, self.seconds, lambda: [name_of(pod) for pod in site.api.all(PODS)])


async def _evict(site, seconds, candidates):
    random, evicted = site.random(f"evictions {seconds}"), site.controllers.evicting
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while True:
                names = candidates()
                for name in random.sample(names, len(names)):
                    # Evicting a pod that has not started yet would only keep it from starting.
                    pod = site.api.find(PODS, name)
                    if (
                        pod["status"]["phase"] != "Pending"
                        and pod["metadata"]["uid"] not in evicted
                    ):
                        site.spawn(site.controllers.evict(name))
                await asyncio.sleep(random.uniform(0.02, 0.2))


class StaleCache(Event, frozen=True):
    kind: str
    seconds: float

    async def happen(self, site):
        for resource in list(site.api.events):
            if self.kind in (resource.kind, "all"):
                site.operator.link.stale_until[resource] = now() + self.seconds
        await asyncio.sleep(self.seconds)


CACHED_KINDS = (
    *(resource.kind for resource in (PODS, PODS, CLAIMS, STATEFUL_SETS, NODES)),
    *("ConfigMap", "PodDisruptionBudget", "AerospikeCluster", "all"),
)


class FailWrites(Event, frozen=True):
    """Half of them fail, and half of those after they have taken effect."""

    seconds: float

    async def happen(self, site):
        site.operator.link.failing_until = now() + self.seconds
        await asyncio.sleep(self.seconds)


class Refuse(Event, frozen=True):
    """A policy or a quota forbids one kind of write. Retries must thin out."""

    verb: str
    kind: str
    seconds: float

    async def happen(self, site):
        link = site.operator.link
        link.forbidden, link.refusals = (self.verb, self.kind), 0
        await asyncio.sleep(self.seconds)
        link.forbidden = None
        if not 1 < link.refusals < self.seconds:
            site.trace.fail("restless", f"{link.refusals} tries in {self.seconds} s")


class Crash(Event, frozen=True):
    """The operator dies straight after one of its next writes, to Kubernetes or to a node."""

    writes: int
    downtime: float = 0.1

    async def happen(self, site):
        site.operator.link.writes_to_live = self.writes
        site.operator.downtime = self.downtime


class StopOperator(Event, frozen=True):
    """No operator runs for so long."""

    seconds: float

    async def happen(self, site):
        site.operator.downtime = self.seconds
        site.operator.link.crash.set()
        await asyncio.sleep(self.seconds)
