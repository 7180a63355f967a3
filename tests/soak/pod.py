"""One pod as its kubelet runs it. The API server hears of each change a little late."""

import asyncio
import base64
import contextlib

from controller.resources import contract
from informers.resource import CLAIMS, CONFIG_MAPS, PODS, SECRETS
from tests.sandbox import scripts
from tests.sandbox.asd.host import Fatal, Host
from tests.sandbox.asd.storage import SharedMemory
from tests.sandbox.mounts import Filesystem
from tests.sandbox.ready_script import ReadyScript
from tests.soak.api import NAMESPACE, annotations_of, claims_of, is_deleting, name_of, uid_of
from tests.soak.clock import EPOCH, now, timestamp
from tests.soak.intent import SEGMENT
from tests.soak.volumes import Files

_HOST_ADDRESS = "127.253.0.1"
VERDICT_SECONDS = 6


def _waiting(reason):
    return {"waiting": {"reason": reason}}


class RunningPod:
    """To the sandbox's scripts it is its own `Mounts`: `files`, `media` and `claims`."""

    def __init__(self, site, pod):
        self._site, self._api = site, site.api
        self.pod, self.name, self.node = pod, name_of(pod), pod["spec"]["nodeName"]
        self._random = site.random(f"pod {self.name} {site.kubelets.starts[self.name]}")
        self._container = pod["spec"]["containers"][0]
        self.resources = self._container["resources"]  # those in force
        self.scratch = Files()  # the emptyDir that may hold data
        self.files, self.media, self.claims = {}, {"data": self.scratch}, {}
        self._mounted = None
        self.address = ""
        self.server = None
        self.memory = SharedMemory()
        self._init = self._state = _waiting("PodInitializing")
        self._runs = 0
        self._ending = self._last_state = {}  # of the last server, and of the one before this run
        self._verdict_taken = False
        self._passing = False
        self._ready_script = ReadyScript()
        self._changed, self._unreported = asyncio.Event(), asyncio.Event()
        self._respecified = asyncio.Event()
        self._tasks = []

    def update(self, pod):
        if pod is not self.pod:
            if pod["spec"]["containers"] is not self.pod["spec"]["containers"]:
                self._respecified.set()
            self.pod = pod
            self._changed.set()
            self._unreported.set()

    def power_on(self):
        if not self._tasks:
            self._init = self._state = _waiting("PodInitializing")
            self._passing = False
            work = self._start(), self._report(), self._terminate(), self._resize()
            self._tasks = [self._site.spawn(each) for each in work]

    def power_off(self):
        self.stop_server(cleanly=False)
        self.memory.destroy()
        for task in self._tasks:
            task.cancel()
        self._tasks = []

    @property
    def powered(self):
        return bool(self._tasks)

    def stop_server(self, *, cleanly):
        if server := self.server:
            self.server = None
            server.stop() if cleanly else server.kill()
            ending = {"exitCode": 0 if cleanly else 137, "finishedAt": timestamp()}
            self._ending = {"terminated": ending}
            self._site.trace.note("kubelet", f"{self.name} has stopped")
            self._changed.set()

    def record_cleaning(self, claim, order):
        self._site.trace.counts["cleaning"] += 1
        self._site.trace.note("kubelet", f"{self.name} carries out {order}")

    async def _pause(self, least, most):
        await asyncio.sleep(self._random.uniform(least, most))

    async def _next_change(self, timeout=None):
        self._changed.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._changed.wait()

    def _enter(self, state):
        self._state, self._passing = state, False
        self._unreported.set()

    def _mount_config(self):
        """The mounted copy outlives its ConfigMap."""
        for volume in self.pod["spec"]["volumes"]:
            source = volume.get("configMap")
            found = source and self._api.find(CONFIG_MAPS, source["name"])
            if found and found is not self._mounted:
                self._mounted = found
                self.files[volume["name"]] = {k: v.encode() for k, v in found["data"].items()}
        return self._mounted is not None

    def _mount_secrets(self):
        """Return whether all of them exist."""
        for volume in self.pod["spec"]["volumes"]:
            if source := volume.get("secret"):
                if (found := self._api.find(SECRETS, source["secretName"])) is None:
                    return False
                paths = {item["key"]: item["path"] for item in source.get("items", ())}
                self.files[volume["name"]] = {
                    paths.get(key, key): base64.b64decode(text)
                    for key, text in found["data"].items()
                }
        return True

    async def _start(self):
        await self._pause(0.02, 0.3)
        while not (self._mount_config() and self._mount_secrets()):
            await asyncio.sleep(0.5)
        self.claims = claims_of(self.pod)
        for volume, name in self.claims.items():
            self.media[volume] = self._site.volumes.mount(self._api.get(CLAIMS, name))
        self.address = self._site.kubelets.new_address()
        if "missing" in self._container["image"]:
            self._init = _waiting("ImagePullBackOff")
            self._unreported.set()
            return
        ending = await self._take_verdict()
        if scripts.is_unprepared(self.pod):
            while not scripts.volume_orders(self.pod):
                await self._next_change()
            await self._pause(0.01, 0.2)
            with self._site.oracle.judging_cleaning(self):
                outcome = scripts.carry_out(self.pod, self, self)
            if outcome.code:
                self._site.trace.fail("bad order", outcome.message)
        self._init, backoff = (
            {"terminated": {"exitCode": 0, "message": ending, "finishedAt": timestamp()}},
            0.2,
        )
        while not is_deleting(self.pod):
            self._runs, self._last_state = self._runs + 1, self._ending
            self._enter({"running": {"startedAt": timestamp()}})
            if await self._run_server():
                self._enter({"terminated": {"exitCode": 137}})
                await self._pause(0.05, 0.5)
            else:
                await self._pause(0.02, 0.2)
                self._enter(_waiting("CrashLoopBackOff"))
                await asyncio.sleep(backoff := min(3 * backoff, 5))

    async def _take_verdict(self):
        """Return the init container's termination message."""
        if self._verdict_taken or not scripts.verdict(self.pod):
            return ""
        self._init = {"running": {"startedAt": timestamp()}}
        self._unreported.set()
        deadline = now() + VERDICT_SECONDS
        while scripts.verdict(self.pod) == contract.ASK and now() < deadline:
            await self._next_change(deadline - now() + 0.001)
        await self._pause(0.01, 0.1)
        self._verdict_taken = True
        if not (orders := scripts.refill_orders(self.pod, EPOCH + now())):
            return ""
        with self._site.oracle.watching(f"{self.name} empties its disks"):
            outcome = scripts.carry_out(self.pod, self, self, orders)
        if outcome.code:
            self._site.trace.fail("bad order", outcome.message)
        return contract.EMPTIED

    async def _run_server(self):
        """False if it could not start."""
        crashing_until = self._site.kubelets.crashing_until.get(self.name, 0)
        if "crashing" in self._container["image"] or now() < crashing_until:
            self._site.oracle.revivals.fails_to_start(self)
            return False
        config, site = await self._config(), self._site
        filesystem = Filesystem(self, self._container)
        host = Host(
            address=self.address,
            image=self._container["image"],
            scope=NAMESPACE,
            segment=self.pod["metadata"]["labels"].get(SEGMENT, ""),
            resolve=site.kubelets.resolve,
            disks=filesystem.disk,
            read_file=filesystem.read,
            shared_memory=self.memory,
        )
        token = annotations_of(self.pod).get(contract.WARM_RESTART)
        site.oracle.before_start(self)
        try:
            with site.oracle.watching(f"{self.name} starts"), site.oracle.revivals.judging(self):
                self.server = site.world.start(config, host)
                for volume in self.media.values():
                    volume.serve(self.server)
        except Fatal as fatal:
            site.trace.note("kubelet", f"{self.name} cannot start: {fatal}")
            return False
        site.trace.note("kubelet", f"{self.name} runs {self.server.node_id} on {self.node}")
        site.kubelets.segments[self.name].add(host.segment)
        self._ready_script.server_starts()
        while server := self.server:
            if annotations_of(self.pod).get(contract.WARM_RESTART) not in (None, token):
                with site.oracle.watching(f"{self.name} restarts warm"):
                    self.stop_server(cleanly=True)
                break
            self._mount_config()
            passing = self._ready_script.passes(server, self.pod, self._container, self)
            if passing != self._passing:
                self._passing = passing
                self._unreported.set()
            await self._next_change(1.0 if passing else 0.25)
        return True

    async def _config(self):
        while True:
            self._mount_config()
            with contextlib.suppress(scripts.Awaiting):
                return scripts.startable_config(
                    self.pod, self._container, self, address=self.address, host=_HOST_ADDRESS
                )
            await self._next_change(0.5)

    async def _resize(self):
        while await self._respecified.wait():
            if not (pace := {"quick": 0.3, "slow": 4}.get(self._site.script.resizes)):
                return
            await self._pause(0.01, pace)
            self._respecified.clear()
            self.resources = self.pod["spec"]["containers"][0]["resources"]
            self._site.trace.counts["resize"] += 1
            self._unreported.set()

    async def _terminate(self):
        while not is_deleting(self.pod):
            await self._next_change()
        # It goes on serving, and passing every check, for as long as its preStop hook sleeps.
        lingering = self._site.script.lingering_seconds
        await self._pause(0.5 * lingering, 1.5 * lingering)
        with self._site.oracle.watching(f"{self.name} ends"):
            self.stop_server(cleanly=True)
            self.memory.destroy()
            self.scratch.destroy()
        self._tasks[0].cancel()
        await self._pause(0.01, 0.1)
        self._site.kubelets.remove(self)

    async def _report(self):
        self._unreported.set()
        while await self._unreported.wait():
            await self._pause(0.01, 0.15)
            self._unreported.clear()
            pod = self._api.find(PODS, self.name)
            if pod and uid_of(pod) == uid_of(self.pod) and self.address:
                self._api.patch(PODS, self.name, {"status": self._status(pod)})

    def _status(self, pod):
        true = {c["type"] for c in pod["status"]["conditions"] if c["status"] == "True"}
        gates = {gate["conditionType"] for gate in pod["spec"].get("readinessGates", ())}
        server = {
            "name": contract.SERVER_CONTAINER,
            "ready": self._passing,
            "restartCount": max(0, self._runs - 1),
            "state": self._state,
            "lastState": self._last_state,
        }
        conditions = [{"type": "Ready", "status": str(self._passing and gates <= true)}]
        if (resizes := self._site.script.resizes) != "absent":
            server["resources"] = self.resources
        pending = pod["spec"]["containers"][0]["resources"] != self.resources
        if resizes == "infeasible" and pending != ("PodResizePending" in true):
            state = {
                "status": str(pending),
                "reason": "Infeasible",
                "lastTransitionTime": timestamp(),
            }
            conditions.append({"type": "PodResizePending", **state})
        return {
            "phase": "Running" if self._runs else "Pending",
            "podIP": self.address,
            "hostIP": _HOST_ADDRESS,
            "conditions": conditions,
            "initContainerStatuses": [{"name": contract.INIT_CONTAINER, "state": self._init}],
            "containerStatuses": [server],
        }
