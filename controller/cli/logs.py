"""`logs NAME`: the logs of all of a cluster's pods, merged by time."""

import argparse
import asyncio
import heapq
from collections.abc import Sequence
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from controller.cli.errors import CommandError
from controller.cli.kubectl import Kubectl
from controller.cli.output import complain, print_json, say
from controller.cli.run_flags import positive, positive_duration
from controller.cli.target import Target, add_target_arguments, run_on_target
from controller.resources.contract import SERVER_CONTAINER

_AT_ONCE = 8
_LOOK_EVERY = 2.0  # seconds between looks for new pods and restarted containers


class Line(NamedTuple):
    time: str  # RFC 3339 with nine decimals, so it sorts as text
    pod: str
    text: str


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)
    add = parser.add_argument
    add("-c", "--container", default=SERVER_CONTAINER, help="default: %(default)s")
    add("--since", type=positive_duration, metavar="DURATION", help="such as 10m")
    add("--tail", type=positive, metavar="LINES", help="only so many of each pod")
    when = parser.add_mutually_exclusive_group()
    when.add_argument("-f", "--follow", action="store_true", help="go on, through restarts too")
    when.add_argument("-p", "--previous", action="store_true", help="of the run before this one")


def execute(args: argparse.Namespace) -> int:
    flags = ["--previous"] * args.previous
    flags += [f"--since={args.since:.3f}s"] if args.since else []
    flags += [f"--tail={args.tail}"] if args.tail else []

    async def show(target: Target) -> int:
        logs = _Logs(Kubectl(args, target.namespace), args.container, args.output == "json")
        pods = await target.pod_names()
        if not (pods or args.follow):
            raise CommandError(f"{target} has no pods; see `status {target.name}`")
        read = await logs.merge(pods, flags)
        if args.follow:
            await logs.follow(target, [flag for flag in flags if flag.startswith("--since")])
        return 0 if read else 1

    return run_on_target(args, show)


class _Logs:
    def __init__(self, kubectl: Kubectl, container: str, as_json: bool) -> None:
        self._kubectl, self._as_json = kubectl, as_json
        self._command = "logs", "--timestamps", f"--container={container}"
        self._shown_until: dict[str, str] = {}

    async def merge(self, pods: Sequence[str], flags: Sequence[str]) -> bool:
        """Print what the pods have logged so far, and return whether any could be read."""
        turn = asyncio.Semaphore(_AT_ONCE)

        async def read(pod: str) -> list[Line] | None:
            try:
                async with turn:
                    text = await self._kubectl.output(*self._command, *flags, pod)
            except CommandError as error:
                complain("warning", f"{pod}: {error}")
                return None
            return [_line(pod, raw) for raw in text.split("\n") if raw]

        found = [lines for lines in await asyncio.gather(*map(read, pods)) if lines is not None]
        for line in heapq.merge(*found):
            self._show(line)
        return bool(found)

    async def follow(self, target: Target, first_flags: Sequence[str]) -> None:
        streams: dict[str, asyncio.Task[None]] = {}
        try:
            while True:
                for pod in await target.pod_names():
                    if pod not in streams or streams[pod].done():
                        streams[pod] = asyncio.create_task(self._stream(pod, first_flags))
                await asyncio.sleep(_LOOK_EVERY)
        finally:
            for stream in streams.values():
                stream.cancel()
            await asyncio.gather(*streams.values(), return_exceptions=True)

    async def _stream(self, pod: str, first_flags: Sequence[str]) -> None:
        """Print a pod's new lines until its container ends. Kubernetes repeats the last second."""
        shown = self._shown_until.get(pod, "")
        flags = [f"--since-time={shown}"] if shown else first_flags
        command = *self._command, "--follow", *flags, pod
        async with self._kubectl.started(*command, stdout=PIPE, stderr=DEVNULL) as process:
            assert process.stdout
            async for raw in process.stdout:
                line = _line(pod, raw.decode(errors="replace").removesuffix("\n"))
                if line.time > shown:
                    self._show(line)

    def _show(self, line: Line) -> None:
        if line.time[:1].isdecimal():  # the kubelet's own complaints have no time
            self._shown_until[line.pod] = line.time
        if self._as_json:
            print_json(line._asdict(), one_line=True)
        else:
            say(f"{line.pod}  {line.text}")


def _line(pod: str, raw: str) -> Line:
    time, _, text = raw.partition(" ")
    return Line(time, pod, text) if time[:1].isdecimal() else Line("", pod, raw)
