"""Many settled clusters of 3 pods, all built by the operator under test."""

import gc
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import msgspec

from controller.model.dialect import KIND
from tests.bench.subject import Subject
from tests.bench.watch import Access, is_ready
from tests.sandbox.clusters import ClusterHandle, is_completed
from tests.sandbox.manifests import cluster_manifest
from tests.sandbox.sandbox import Sandbox
from tests.sandbox.waiting import wait_until

PODS_EACH = 3
PER_NAMESPACE = 10
BUILT_AT_ONCE = 225
STAGE_DEADLINE = 300
PARALLEL = {"podManagementPolicy": "Parallel"}


class Member(NamedTuple):
    namespace: str
    name: str

    def pod(self, ordinal: int) -> str:
        return f"{self.name}-0-{ordinal}"


class Fleet:
    def __init__(self, sandbox: Sandbox, subject: Subject) -> None:
        self.sandbox = sandbox
        self.subject = subject
        self.access = Access(sandbox.url, sandbox.ca_file, sandbox.token)
        self.members: list[Member] = []

    def __len__(self) -> int:
        return len(self.members)

    def handle(self, member: Member) -> ClusterHandle:
        return ClusterHandle(self.sandbox, *member)

    def grow_to(self, size: int) -> None:
        while len(self) < size:
            self._build(range(len(self), min(size, len(self) + BUILT_AT_ONCE)))
        self.wait_settled()

    def _build(self, numbers: range) -> None:
        """In stages: reporting each pod's every step would take longer than all the rest."""
        sandbox, subject = self.sandbox, self.subject
        added = [Member(f"fleet-{n // PER_NAMESPACE:03}", f"db{n:04}") for n in numbers]
        for namespace in {m.namespace for m in added} - {m.namespace for m in self.members}:
            sandbox.create_namespace(namespace)
        self.members += added

        sandbox.stop_controllers()
        for member in added:
            manifest = cluster_manifest(member.name, PODS_EACH, podSpec=PARALLEL)
            sandbox.api.create(manifest, member.namespace)
        for member in added:
            self._wait(self.handle(member).stateful_sets)

        subject.stop()
        sandbox.start_controllers()
        for member in added:
            for ordinal in range(PODS_EACH):
                find = partial(sandbox.api.find, "Pod", member.pod(ordinal), member.namespace)
                self._wait(lambda find=find: is_ready(find() or {}))

        subject.start()
        for member in added:
            self.handle(member).wait_completed(STAGE_DEADLINE)

    def wait_settled(self) -> None:
        """Until every cluster is Completed and the operator has stopped writing."""

        def unsettled() -> list[str]:
            self.subject.check()
            found = self.sandbox.api.list(KIND)
            return [item["metadata"]["name"] for item in found if not is_completed(item)]

        def is_quiet() -> bool:
            began = time.time()
            time.sleep(2)
            return not self.subject.writes_since(began) and not unsettled()

        wait_until(is_quiet, STAGE_DEADLINE, lambda: f"it is not done with {unsettled()[:5]}")
        gc.freeze()

    def pod_bytes(self) -> int:
        pods = self.sandbox.api.list("Pod", self.members[0].namespace)
        return round(statistics.mean(len(msgspec.json.encode(pod)) for pod in pods))

    def _wait(self, check: Callable[[], object]) -> None:
        def is_done() -> object:
            # The simulated nodes live in this process, and must not pause for its collector.
            gc.freeze()
            if not (done := check()):
                time.sleep(0.25)
            return done

        wait_until(is_done, STAGE_DEADLINE, lambda: "the fleet is not being built")
