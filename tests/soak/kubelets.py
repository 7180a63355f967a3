"""The Kubernetes nodes, the pods that run on them, and the cluster's DNS."""

import asyncio
from collections import Counter, defaultdict
from itertools import count

from informers.resource import NODES, PODS
from tests.soak.api import name_of
from tests.soak.pod import RunningPod

NODE_GRACE = 1.5  # until a node that has stopped reporting counts as unreachable


class Kubelets:
    def __init__(self, site):
        self._site, self._api = site, site.api
        self.pods = {}
        self.starts = Counter()  # by pod name
        self.crashing_until = {}  # by pod name
        self.segments = defaultdict(set)  # by pod, those in which its servers have run
        self.dark = set()  # the nodes that are powered off
        self._nodes, self._addresses = count(), count(1)

    def add_node(self):
        name = f"node-{next(self._nodes)}"
        metadata = {"name": name, "labels": {"kubernetes.io/hostname": name}}
        status = {"conditions": [{"type": "Ready", "status": "True"}]}
        self._api.create(NODES, {"metadata": metadata, "spec": {}, "status": status})

    def new_address(self):
        return "127.252.{}.{}".format(*divmod(next(self._addresses), 250))

    def resolve(self, host):
        running = self.pods.get(host.partition(".")[0])
        return running.address or None if running else None

    def server_at(self, address):
        return next((pod.server for pod in self.pods.values() if pod.address == address), None)

    def is_dark(self, address):
        return any(pod.address == address and not pod.powered for pod in self.pods.values())

    def on(self, node):
        return [pod for pod in self.pods.values() if pod.node == node]

    async def run(self):
        news = self._api.news_of(PODS)
        while await news.wait():
            news.clear()
            for pod in self._api.all(PODS):
                name = name_of(pod)
                if running := self.pods.get(name):
                    running.update(pod)
                elif node := pod["spec"].get("nodeName"):
                    self.starts[name] += 1
                    self.pods[name] = running = RunningPod(self._site, pod)
                    if node not in self.dark:
                        running.power_on()

    def remove(self, running):
        running.power_off()
        del self.pods[running.name]
        self._api.remove(PODS, running.name)

    def power_off(self, node):
        self.dark.add(node)
        for running in self.on(node):
            running.power_off()
        self._site.spawn(self._miss(node))

    def power_on(self, node):
        self.dark.remove(node)
        self._set_ready(node, "True")
        for running in self.on(node):
            running.power_on()

    def replace_node(self, node):
        """One that is powered off is gone for good, with its local volumes."""
        self.dark.remove(node)
        self._site.volumes.destroy_on(node)
        self._api.remove(NODES, node)
        for running in self.on(node):
            self.remove(running)
        self.add_node()

    async def _miss(self, node):
        """The container statuses of its pods stay as they were last reported."""
        await asyncio.sleep(NODE_GRACE)
        if node in self.dark:
            self._set_ready(node, "Unknown")
            unready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
            for running in self.on(node):
                self._api.patch(PODS, running.name, unready)

    def _set_ready(self, node, status):
        self._api.patch(
            NODES, node, {"status": {"conditions": [{"type": "Ready", "status": status}]}}
        )
