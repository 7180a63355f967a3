"""Running kubectl itself, for the streams to a pod: logs, port forwarding and a terminal."""

import argparse
import asyncio
import contextlib
import re
from collections.abc import AsyncIterator
from subprocess import DEVNULL, PIPE
from typing import Any

from controller.cli.errors import CommandError

_LONGEST_LINE = 2**24
_FORWARD_DEADLINE = 20.0


class Kubectl:
    def __init__(self, args: argparse.Namespace, namespace: str) -> None:
        flags = {"kubeconfig": args.kubeconfig, "context": args.context, "namespace": namespace}
        self._flags = [f"--{flag}={value}" for flag, value in flags.items() if value]

    @contextlib.asynccontextmanager
    async def started(
        self, *arguments: str, **streams: Any
    ) -> AsyncIterator[asyncio.subprocess.Process]:
        """Run kubectl until it ends or the block does."""
        try:
            process = await asyncio.create_subprocess_exec(
                "kubectl", *self._flags, *arguments, limit=_LONGEST_LINE, **streams
            )
        except FileNotFoundError:
            raise CommandError("this command needs kubectl on the PATH") from None
        try:
            yield process
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    process.terminate()
            await process.communicate()

    async def output(self, *arguments: str) -> str:
        async with self.started(*arguments, stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as process:
            out, err = await process.communicate()
        if process.returncode:
            raise CommandError(err.decode(errors="replace").strip().removeprefix("error: "))
        return out.decode(errors="replace")

    @contextlib.asynccontextmanager
    async def forwarded(self, pod: str, port: int) -> AsyncIterator[int]:
        """Yield a port on 127.0.0.1 that leads to a pod's."""
        command = "port-forward", "--address=127.0.0.1", f"pod/{pod}", f":{port}"
        async with self.started(*command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as process:
            assert process.stdout and process.stderr
            try:
                line = await asyncio.wait_for(process.stdout.readline(), _FORWARD_DEADLINE)
            except TimeoutError:
                raise CommandError(f"its node did not answer in {_FORWARD_DEADLINE:g} s") from None
            if not (found := re.search(rb"127\.0\.0\.1:(\d+)", line)):
                refusal = (await process.stderr.read()).decode(errors="replace").strip()
                raise CommandError(refusal.removeprefix("error: "))
            yield int(found[1])
