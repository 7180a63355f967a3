"""Child processes and directories that never outlive their owner."""

import functools
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

# Its input ends when we do, however we die. It then removes whatever is still on its list.
_REAPER = """
import contextlib, os, shutil, signal, sys

left = set()
for line in sys.stdin:
    (left.add if line[0] == "+" else left.discard)(line[1:-1])
for pid in filter(str.isdigit, left):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(int(pid), signal.SIGKILL)
for directory in filter(os.path.isabs, left):
    shutil.rmtree(directory, ignore_errors=True)
"""


@functools.cache
def _reaper() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-IS", "-c", _REAPER],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )


def _tell_reaper(line: str) -> None:
    pipe = _reaper().stdin
    assert pipe is not None
    pipe.write(f"{line}\n".encode())


def scratch_directory() -> Path:
    """A private directory that is removed when this process ends."""
    path = Path(tempfile.mkdtemp(prefix="aerospike-sandbox-")).resolve()
    _tell_reaper(f"+{path}")
    return path


class Child:
    """A process in a session of its own, so that Ctrl-C reaches only its owner."""

    def __init__(
        self,
        argv: Sequence[str | Path],
        *,
        log: Path,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> None:
        self.log = log
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                cwd=cwd,
                start_new_session=True,
            )
        self.pid = self._process.pid
        _tell_reaper(f"+{self.pid}")

    @property
    def exit_code(self) -> int | None:
        return None if self._process.poll() is None else self.wait()

    def wait(self, timeout: float | None = None) -> int:
        code = self._process.wait(timeout)
        _tell_reaper(f"-{self.pid}")
        return code

    def stop(self, timeout: float = 10) -> int:
        self._process.terminate()
        try:
            return self.wait(timeout)
        except subprocess.TimeoutExpired:
            return self.kill()

    def kill(self) -> int:
        if self._process.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)  # with whatever it has forked
        return self.wait()

    def tail(self, lines: int = 30) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-lines:])
