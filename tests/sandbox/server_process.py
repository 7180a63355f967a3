"""What runs in a pod's server container: the start script, then a simulated server."""

import re
from typing import TYPE_CHECKING

from controller.resources import contract
from tests.sandbox import scripts
from tests.sandbox.api import Json
from tests.sandbox.asd.host import Fatal, Host
from tests.sandbox.asd.server import Server
from tests.sandbox.asd.storage import SharedMemory
from tests.sandbox.asd.wire import listen
from tests.sandbox.mirror import annotations_of
from tests.sandbox.mounts import Filesystem
from tests.sandbox.pod_status import Container, Exit
from tests.sandbox.probe import ReadinessProbe
from tests.sandbox.ready_script import ReadyScript

if TYPE_CHECKING:
    from tests.sandbox.kubelets import Kubelets
    from tests.sandbox.pod import RunningPod

KILLED = Exit(137)

_WORK_DIRECTORY = re.compile(r"^\s*work-directory\s+(\S+)", re.MULTILINE)


class ServerProcess:
    def __init__(self, running: "RunningPod", kubelets: "Kubelets") -> None:
        self.server: Server | None = None
        self.config = ""
        self.awaited = ""
        self._running = running
        self._kubelets = kubelets
        self._memory = SharedMemory()
        self._exit = KILLED
        self._ready_script = ReadyScript()

    @property
    def frozen(self) -> bool:
        return self.server is not None and self.server.frozen

    async def run(self, container: Container, spec: Json) -> Exit:
        running = self._running
        self.config = config = running.written_config or await self._finished_config(spec)
        filesystem = Filesystem(running.mounts, spec)
        try:
            self.server = self._kubelets.world.start(config, self._host(container, filesystem))
            self._kubelets.record(running.pod, "started")
            await self._supervise(self.server, container, spec)
        except Fatal as fatal:
            return Exit(fatal.exit_code, fatal.message)
        finally:
            filesystem.discard()
        return self._exit

    def end(self, outcome: Exit) -> None:
        """Stop the server: cleanly, if the exit code is 0."""
        if self.server is None:
            return
        self._kubelets.record(self._running.pod, "stopped")
        server, self.server, self._exit = self.server, None, outcome
        if outcome.code:
            server.kill()
        else:
            server.stop()
        self._running.wake()

    def lose_memory(self) -> None:
        self.end(KILLED)
        self._memory.destroy()

    async def _finished_config(self, spec: Json) -> str:
        running = self._running
        while True:
            self.awaited = ""
            try:
                return scripts.startable_config(
                    running.pod, spec, running.mounts, address=running.address, host=running.host
                )
            except scripts.Awaiting as awaited:
                self.awaited = str(awaited)
            await running.changed()

    def _host(self, container: Container, filesystem: Filesystem) -> Host:
        running = self._running
        work = _WORK_DIRECTORY.search(self.config)
        return Host(
            address=running.address,
            image=container.image,
            scope=self._kubelets.scope_of(running.pod),
            resolve=lambda name: self._kubelets.resolve(name, running.key[0]),
            disks=filesystem.disk,
            read_file=filesystem.read,
            shared_memory=self._memory,
            metadata=filesystem.disk(f"{work[1] if work else '/opt/aerospike'}/smd"),
        )

    async def _supervise(self, server: Server, container: Container, spec: Json) -> None:
        """Probe the server until it ends."""
        running = self._running
        faults = self._kubelets.faults[running.key]
        self._ready_script.server_starts()
        probe = ReadinessProbe(lambda: self._is_ready(server, spec), spec, self._kubelets.pace)
        restarts_warm = bool(scripts.environment(spec).get("ACKO_WARM_RESTART"))
        started_with = self._restart_token()
        if loading_held := faults.hold_loading:
            server.hold_loading()
        listener = await listen(server)
        serving = False
        try:
            while server.running:
                if restarts_warm and self._restart_token() not in (None, started_with):
                    self.end(Exit(0))
                    break
                if loading_held and not faults.hold_loading:
                    loading_held = False
                    server.finish_loading()
                ready = probe.passes() and not faults.unready
                if not serving and server.listening:
                    serving = True
                    self._kubelets.record(running.pod, "serving")
                if ready != container.ready:
                    container.ready = ready
                    running.wake()
                await running.changed(probe.period)
            self.end(KILLED)  # in case it was stopped through the simulator
        finally:
            await listener.close()

    def _is_ready(self, server: Server, spec: Json) -> bool:
        if "exec" not in spec["readinessProbe"] or self._running.written_config:
            return server.listening
        return self._ready_script.passes(server, self._running.pod, spec, self._running.mounts)

    def _restart_token(self) -> str | None:
        return annotations_of(self._running.pod).get(contract.WARM_RESTART)
