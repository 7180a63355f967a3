"""A test's handle on a cluster in virtual time, where waiting costs next to nothing."""

import asyncio
from typing import NamedTuple

import pytest
from msgspec import structs

from informers.resource import BUDGETS, CLAIMS, PODS, STATEFUL_SETS
from tests.sandbox.asd.placement import PARTITIONS
from tests.sandbox.asd.recordings import fields_of
from tests.soak.api import is_deleting, is_ready, name_of, uid_of
from tests.soak.clock import now
from tests.soak.intent import NAME
from tests.soak.process import POLLED

RECORDS = 8 * PARTITIONS
PATIENCE = 120
LOOK_INTERVAL = 0.02


class Deletion(NamedTuple):
    pod: str
    settled: bool  # whether the servers truly were
    down: int  # how many pods were then being deleted or did not serve, this one included


class VirtualCluster:
    def __init__(self, site):
        self.site, self.api, self.data = site, site.api, site.data
        self.deleted = []
        self.events = []  # each a reason and a message
        site.operator.emit = lambda _, reason, message, **__: self.events.append((reason, message))
        site.operator.reaction_seconds = 0.1
        site.spawn(self._note_deletions(self.api.news_of(PODS)))
        site.start()

    # What a user does, and what befalls the pods.

    def edit(self, **fields):
        self.site.want(structs.replace(self.site.intent, **fields))

    async def roll_out(self, **fields):
        """Edit the manifest, wait for the end, and require that nothing was lost."""
        self.edit(**fields)
        status = await self.wait_completed()
        self.assert_intact()
        return status

    def kill(self, pod):
        with self.site.oracle.fault():
            self.site.kubelets.pods[pod].stop_server(cleanly=False)

    def crash(self, pod):
        """Kill its server, and every later one until `mend`."""
        self.site.kubelets.crashing_until[pod] = float("inf")
        self.kill(pod)

    def mend(self, pod):
        del self.site.kubelets.crashing_until[pod]

    def delete_pod(self, pod):
        with self.site.oracle.fault():
            self.api.delete(PODS, pod)

    def annotate(self, pod, annotations):
        self.api.patch(PODS, pod, {"metadata": {"annotations": annotations}})

    def remove_node_of(self, pod):
        node = self.hosts()[pod]
        with self.site.oracle.fault():
            self.site.kubelets.power_off(node)
            self.site.kubelets.replace_node(node)

    # What there is to see.

    @property
    def status(self):
        """Empty until it is about the newest edit."""
        return self.site.status

    def condition(self, kind):
        return next((c for c in self.status.get("conditions", ()) if c["type"] == kind), {})

    def said(self, words):
        return any(words in message for _, message in self.events)

    def pods(self):
        return dict(sorted(self.api.objects[PODS].items()))

    def pod_uids(self):
        return {name: uid_of(pod) for name, pod in self.pods().items()}

    def hosts(self):
        return {name: pod["spec"].get("nodeName") for name, pod in self.pods().items()}

    def images(self):
        """The server version that each pod has."""
        images = (pod["spec"]["containers"][0]["image"] for pod in self.pods().values())
        return [image.partition("-")[2] for image in images]

    def claim_uids(self):
        return {name_of(claim): uid_of(claim) for claim in self.api.all(CLAIMS)}

    def set_names(self):
        return sorted(self.api.objects[STATEFUL_SETS])

    def budget(self):
        return self.api.find(BUDGETS, f"{NAME}-pdb")

    def server(self, pod):
        return self.site.kubelets.pods[pod].server

    def ask(self, pod, command):
        return fields_of(self.server(pod).info(command))

    def deletions(self):
        return [deletion.pod for deletion in self.deleted]

    def most_down_at_once(self):
        return max(deletion.down for deletion in self.deleted)

    def assert_intact(self):
        assert self.data.lost_partitions() == set()
        assert self.data.records("test") == RECORDS
        assert self.data.settled

    def assert_no_violation(self):
        if violation := self.site.trace.violation:
            pytest.fail(str(violation), pytrace=False)

    # Waiting.

    async def wait_until(self, check):
        __tracebackhide__ = True
        deadline = now() + PATIENCE
        while not (found := check()):
            self.assert_no_violation()
            assert now() < deadline, f"status says: {self.status.get('phaseReason')}"
            await asyncio.sleep(LOOK_INTERVAL)
        return found

    async def wait_completed(self):
        await self.wait_until(lambda: self.status.get("phase") == "Completed")
        return self.status

    async def wait_reason(self, reason):
        """Return what status says about it."""
        await self.wait_until(lambda: self.status.get("reason") == reason)
        return self.status["phaseReason"]

    async def wait_replaced(self, uids):
        """Wait until each of these pods has a ready successor, and the cluster is complete."""

        def replaced():
            ready = {name: uid_of(pod) for name, pod in self.pods().items() if is_ready(pod)}
            return all(ready.get(name, uid) != uid for name, uid in uids.items())

        await self.wait_until(lambda: replaced() and self.data.settled)
        await self.wait_completed()

    async def stays_untouched(self):
        """Require that no pod or claim is replaced, until after the operator's next look."""
        before = self.pod_uids(), self.claim_uids(), self.deletions()
        await asyncio.sleep(POLLED)
        assert (self.pod_uids(), self.claim_uids(), self.deletions()) == before

    async def _note_deletions(self, news):
        events, seen, noted = self.api.events[PODS], 0, set()
        while await news.wait():
            news.clear()
            for _, kind, pod in events[seen:]:
                if (is_deleting(pod) or kind == "DELETED") and uid_of(pod) not in noted:
                    noted.add(uid_of(pod))
                    down = len(self._down() | {name_of(pod)})
                    self.deleted.append(Deletion(name_of(pod), self.data.settled, down))
            seen = len(events)

    def _down(self):
        places = {
            f"{name_of(each)}-{ordinal}"
            for each in self.api.all(STATEFUL_SETS)
            for ordinal in range(each["spec"]["replicas"])
        }
        serving = {
            name
            for name, running in self.site.kubelets.pods.items()
            if running.server and running.server.cluster
            if not is_deleting(self.api.get(PODS, name))
        }
        return (places | self.pods().keys()) - serving
