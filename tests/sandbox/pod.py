"""One pod on its node, from mounting its volumes to its graceful deletion."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from controller.resources import contract
from tests.sandbox import peer_init, scripts
from tests.sandbox.api import Json
from tests.sandbox.mirror import core_path, key_of
from tests.sandbox.mounts import Mounts
from tests.sandbox.pod_status import Container, Exit, pod_status, stamped
from tests.sandbox.server_process import KILLED, ServerProcess

if TYPE_CHECKING:
    from tests.sandbox.kubelets import Kubelets

# A container that ran for this long restarts with no backoff.
_HEALTHY_SECONDS = 5


class RunningPod:
    def __init__(self, pod: Json, kubelets: "Kubelets") -> None:
        self.pod = pod
        self.key = key_of(pod)
        self.node: str = pod["spec"]["nodeName"]
        self.address = ""
        self.host = ""
        self.written_config = ""  # by the init container of another operator's pod
        self.mounts = Mounts(pod, kubelets.link, kubelets.storage)
        self._kubelets = kubelets
        self._pace = kubelets.pace
        self._faults = kubelets.faults[self.key]
        self.process = ServerProcess(self, kubelets)
        self._changed = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._workers: list[asyncio.Task[None]] = []
        self._stale_mounts = False
        self._finished = False
        self._verdict_taken = False
        inits = pod["spec"].get("initContainers", [])
        waiting = "PodInitializing" if inits else "ContainerCreating"
        self._containers = [
            *(Container(spec, is_init=True, waiting=waiting) for spec in inits),
            *(
                Container(spec, is_init=False, waiting=waiting)
                for spec in pod["spec"]["containers"]
            ),
        ]

    def power_on(self, host: str) -> None:
        if not self._tasks:
            self.host = host
            self._tasks = self._spawn(self._report(), self._refresh_mounts(), self._terminate())
            self._workers = self._spawn(self._start())

    def power_off(self) -> None:
        self.process.lose_memory()
        for task in self._tasks + self._workers:
            task.cancel()
        self._tasks, self._workers = [], []
        for container in self._containers:
            if container.running:
                container.end(Exit(255))

    def update(self, pod: Json) -> None:
        # A kubelet acts on a changed spec, label or annotation, but not on a changed status.
        if _watched_parts(pod) != _watched_parts(self.pod):
            self._stale_mounts = True
        self.pod = pod
        self.wake()

    def expire_mounts(self) -> None:
        self._stale_mounts = True
        self.wake()

    def wake(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def changed(self, timeout: float | None = None) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._changed.wait()

    @property
    def _deleting(self) -> bool:
        return "deletionTimestamp" in self.pod["metadata"]

    def _spawn(self, *work: Coroutine[Any, Any, None]) -> list[asyncio.Task[None]]:
        return [self._kubelets.background.spawn(each) for each in work]

    def _spec(self, container: Container) -> Json:
        specs: list[Json] = self.pod["spec"][
            "initContainers" if container.is_init else "containers"
        ]
        return next(spec for spec in specs if spec["name"] == container.name)

    async def _until(self, check: Callable[[], object]) -> None:
        while not check():
            await self.changed()

    async def _report(self) -> None:
        last: Json = {}
        sent: Json = {}
        while True:
            status = pod_status(
                self.pod,
                self._containers,
                address=self.address,
                host=self.host,
                finished=self._finished,
            )
            if status == last:
                await self._changed.wait()
                continue
            last, sent = status, stamped(status, sent)
            path = core_path("pods", self.key)
            identity = {"uid": self.pod["metadata"]["uid"]}
            link = self._kubelets.link
            await link.request("PATCH", f"{path}/status", {"metadata": identity, "status": sent})
            if status["phase"] in ("Succeeded", "Failed"):
                options = {"gracePeriodSeconds": 0, "preconditions": identity}
                await link.request("DELETE", path, options)

    async def _refresh_mounts(self) -> None:
        while True:
            await self._until(lambda: self._stale_mounts)
            self._stale_mounts = False
            await self.mounts.refresh()
            self.wake()

    async def _start(self) -> None:
        while not await self.mounts.attach():
            await asyncio.sleep(self._pace.crash_backoff)
        on_host = self.pod["spec"].get("hostNetwork")
        self.address = self.host if on_host else self._kubelets.addresses.take()
        for container in self._containers:
            if container.runs_once:
                await self._keep_running(container)
            else:
                self._workers += self._spawn(self._keep_running(container))

    async def _terminate(self) -> None:
        await self._until(lambda: self._deleting)
        if self.process.server:
            await asyncio.sleep(self._pace.termination)
        await self._until(lambda: not self._faults.hold_termination)
        if self.process.frozen:
            await asyncio.sleep(self._pace.forced_termination)
        self.process.end(KILLED if self.process.frozen else Exit(0))
        for task in self._workers:
            task.cancel()
        await asyncio.gather(*self._workers, return_exceptions=True)
        for container in self._containers:
            if container.running:
                container.end(Exit(0))
        self._finished = True
        self.wake()

    async def _keep_running(self, container: Container) -> None:
        backoff = 0.0
        while True:
            await self._pull(container)
            await asyncio.sleep(self._pace.start_container)
            if self._deleting:
                return
            container.start()
            started = time.monotonic()
            outcome = await self._execute(container)
            container.end(outcome)
            self.wake()
            if container.runs_once and container.succeeded:
                return
            if time.monotonic() - started > _HEALTHY_SECONDS or outcome.code == 0:
                backoff = 0
            await asyncio.sleep(self._pace.restart)
            if backoff:
                container.wait("CrashLoopBackOff", f"back-off restarting {container.name}")
                self.wake()
                await asyncio.sleep(backoff)
            backoff = min(2 * backoff or self._pace.crash_backoff, self._pace.longest_crash_backoff)

    async def _pull(self, container: Container) -> None:
        container.image = image = self._spec(container)["image"]
        if "missing" not in image:
            return
        container.wait("ErrImagePull", f'failed to pull image "{image}": not found')
        self.wake()
        await asyncio.sleep(self._pace.restart)
        container.wait("ImagePullBackOff", f'Back-off pulling image "{image}"')
        self.wake()
        await self._until(lambda: self._spec(container)["image"] != image)
        await self._pull(container)

    async def _execute(self, container: Container) -> Exit:
        is_server = container.name == contract.SERVER_CONTAINER
        if "crashing" in container.image or (is_server and self._faults.crashing):
            self.wake()
            await asyncio.sleep(self._pace.start_container)
            return Exit(1)
        container.ready = not (is_server or container.runs_once)
        self.wake()
        if is_server:
            return await self.process.run(container, self._spec(container))
        if container.name == contract.INIT_CONTAINER:
            return await self._run_init()
        if not container.runs_once:
            await self._until(lambda: self._spec(container)["image"] != container.image)
        return Exit(0)

    async def _run_init(self) -> Exit:
        await self._until(lambda: not self._faults.hold_init)
        if peer_init.maker_of(self.pod):
            return await peer_init.run(self, self._kubelets)
        outcome = Exit(0) if self._verdict_taken else await self._take_verdict()
        if outcome.code or not scripts.is_unprepared(self.pod):
            return outcome
        await self._until(lambda: scripts.volume_orders(self.pod))
        cleaning = scripts.carry_out(self.pod, self.mounts, self._kubelets.storage)
        return cleaning if cleaning.code else outcome

    async def _take_verdict(self) -> Exit:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._pace.verdict):
                await self._until(lambda: scripts.verdict(self.pod) != contract.ASK)
        self._verdict_taken = True
        if not (orders := scripts.refill_orders(self.pod, time.time())):
            return Exit(0)
        outcome = scripts.carry_out(self.pod, self.mounts, self._kubelets.storage, orders)
        return outcome if outcome.code else Exit(0, contract.EMPTIED)


def _watched_parts(pod: Json) -> tuple[object, ...]:
    return pod["spec"], pod["metadata"].get("labels"), pod["metadata"].get("annotations")
