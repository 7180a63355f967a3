"""What the readiness script concludes, by `controller.resources.contract`."""

import re

from controller.resources import contract
from tests.sandbox.api import Json
from tests.sandbox.asd.server import Server
from tests.sandbox.mirror import annotations_of
from tests.sandbox.mounts import Mounts


class ReadyScript:
    """One for each pod, since its notes outlive a container's restart."""

    def __init__(self) -> None:
        self._last_permit = self._spent_permit = None
        self._catching_up = True

    def server_starts(self) -> None:
        self._spent_permit, self._catching_up = self._last_permit, True

    def passes(self, server: Server, pod: Json, container: Json, mounts: Mounts) -> bool:
        self._last_permit = annotations_of(pod).get(contract.READY_PERMIT)
        files = mounts.files.values()
        size = next(each[contract.SIZE_FILE] for each in files if contract.SIZE_FILE in each)
        self._catching_up &= bool(size) and self._last_permit == self._spent_permit
        if container["readinessProbe"]["exec"]["command"][-1] == "listening":
            return server.listening and not self._catching_up
        try:
            if not server.info("partition-generation").isdigit():
                return False
            if self._catching_up:
                key = server.info(f"cluster-stable:size={int(size)};ignore-migrations=false")
                self._catching_up = not re.fullmatch("[0-9A-F]+", key)
        except (ConnectionRefusedError, TimeoutError):
            return False
        return not self._catching_up
