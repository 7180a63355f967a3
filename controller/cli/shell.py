"""`shell NAME`: a terminal in a passing pod, whose Aerospike tools are logged in to the cluster."""

import argparse
import asyncio
import sys
from typing import Any

import msgspec

from controller.api.size import dig
from controller.cli.entry import add_entry_arguments, way_in
from controller.cli.errors import CommandError
from controller.cli.kubectl import Kubectl
from controller.cli.output import complain
from controller.cli.target import Target, add_target_arguments, run_on_target
from controller.resources.shell import TOOLS_IMAGE, shell_pod
from informers.resource import PODS

_START_DEADLINE = 180.0
_HOPELESS = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError")


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)
    add = parser.add_argument
    words = add("words", nargs="+", default=["bash"], metavar="-- COMMAND", help="default: bash")
    words.required = False
    add("--image", default=TOOLS_IMAGE, help="one that has the tools (default: %(default)s)")
    add_entry_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    async def enter(target: Target) -> int:
        body = shell_pod(*way_in(target, args), args.image)
        pod = msgspec.json.decode(await target.client.create(PODS, target.namespace, body))
        name, uid = pod["metadata"]["name"], pod["metadata"]["uid"]
        try:
            if terminal := sys.stdin.isatty():
                complain("note", f"starting the pod {name}; asadm, aql and asinfo need no flags")
            await _running(target, name)
            command = "exec", "-it" if terminal else "-i", name, "--", *args.words
            async with Kubectl(args, target.namespace).started(*command) as process:
                return await process.wait()
        finally:
            await target.client.delete(PODS, target.namespace, name, uid=uid)

    return run_on_target(args, enter)


async def _running(target: Target, name: str) -> None:
    deadline = asyncio.get_running_loop().time() + _START_DEADLINE
    while True:
        pod = msgspec.json.decode(await target.client.get(PODS, target.namespace, name))
        status = pod.get("status", {})
        if status.get("phase") == "Running":
            return
        cause = _cause(status)
        late = asyncio.get_running_loop().time() > deadline
        if late or status.get("phase") == "Failed" or cause.get("reason") in _HOPELESS:
            said = cause.get("message") or cause.get("reason") or "it is still pending"
            raise CommandError(f"the pod of the tools did not start: {said}. See --image")
        await asyncio.sleep(0.5)


def _cause(status: dict[str, Any]) -> dict[str, Any]:
    for container in status.get("containerStatuses", ()):
        return dig(container, "state", "waiting") or dig(container, "state", "terminated") or {}
    return next((c for c in status.get("conditions", ()) if c.get("status") == "False"), {})
