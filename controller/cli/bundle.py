"""`bundle NAME`: one archive for a support case, with no secret in it."""

import argparse
import asyncio
import base64
import contextlib
import io
import os
import re
import tarfile
import time
from collections.abc import Awaitable, Iterator
from importlib.metadata import version
from typing import Any

import msgspec
import yaml

from controller.api.size import dig
from controller.cli.entry import add_entry_arguments, ask_pods
from controller.cli.errors import CommandError
from controller.cli.kubectl import Kubectl
from controller.cli.output import complain, print_json, say
from controller.cli.redaction import Redactor
from controller.cli.target import Document, Target, add_target_arguments, run_on_target
from controller.resources.contract import EXPORTER_CONTAINER, INIT_CONTAINER, SERVER_CONTAINER
from controller.resources.labels import selector_text
from informers.client import KubernetesError

_KINDS = "statefulsets pods services configmaps persistentvolumeclaims poddisruptionbudgets"
_QUESTIONS = ("build", "edition", "statistics", "get-config", "latencies:", "peers-clear-std")
_OPERATOR = "app.kubernetes.io/name=aerospike-operator"
_LINES = "--tail=20000"
_AT_ONCE = 8


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)
    add = parser.add_argument
    add("--file", help="default: NAME-TIME.tar.gz, here")
    add(
        "--operator-namespace",
        default="aerospike-operator",
        metavar="NS",
        help="default: %(default)s",
    )
    add_entry_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    async def gather(target: Target) -> int:
        stem = f"{target.name}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}"
        path, bundle = args.file or f"{stem}.tar.gz", _Bundle(target, args)
        if os.path.lexists(path):
            raise CommandError(f"{path} exists; name another with --file")
        await bundle.collect()
        _write(path, {f"{stem}/{name}": text for name, text in bundle.redacted()})
        if args.output == "json":
            print_json({"file": path, "missing": bundle.missing})
        else:
            for gap in bundle.missing:
                complain("warning", f"left out {gap}")
            say(f"wrote {path}")
        return 0

    return run_on_target(args, gather)


class _Bundle:
    def __init__(self, target: Target, args: argparse.Namespace) -> None:
        self._target, self._args = target, args
        self._kubectl = Kubectl(args, target.namespace)
        self._turn = asyncio.Semaphore(_AT_ONCE)
        self._objects: dict[str, Any] = {"cluster": target.document}
        self._texts = {"version.txt": f"kubectl aerospike {version('aerospike-operator')}\n"}
        self._secrets: list[bytes] = []
        self.missing: list[str] = []

    async def collect(self) -> None:
        target = self._target
        selector = f"--selector={selector_text(target.dialect.selector(target.name))}"
        await self._each({kind: self._list(kind, selector) for kind in _KINDS.split()})
        pods = self._objects.get("pods", [])
        nodes = sorted({node for pod in pods if (node := dig(pod, "spec", "nodeName"))})
        parts = {"events": self._events(), "the servers' replies": self._replies(pods)}
        parts |= {"the operator's log": self._operator(), "versions": self._versions()}
        parts |= {"nodes": self._nodes(nodes)} if nodes else {}
        parts |= {f"a log of {file}": self._log(file, *how) for file, how in _logs_of(pods)}
        await self._each(parts)
        # They are read only to find them in the logs. One that we may not read is not looked for.
        for name in set(_secret_names(self._objects)):
            with contextlib.suppress(CommandError):
                secret = await self._get("secret", "--", name)
                self._secrets += map(base64.b64decode, secret.get("data", {}).values())

    def redacted(self) -> Iterator[tuple[str, str]]:
        redactor = Redactor(self._secrets)
        redactor.object(self._objects)  # so that what one gives away is hidden in all
        for name, content in redactor.object(self._objects).items():
            yield f"{name}.yaml", yaml.safe_dump(content)
        gaps = {"missing.txt": "\n".join(self.missing) + "\n"} if self.missing else {}
        for name, text in (self._texts | gaps).items():
            yield name, redactor.text(text)

    async def _each(self, parts: dict[str, Any]) -> None:
        async def attempt(what: str, part: Awaitable[None]) -> None:
            try:
                async with self._turn:
                    await part
            except (CommandError, KubernetesError) as error:
                self.missing.append(f"{what}: {error}")

        await asyncio.gather(*(attempt(what, part) for what, part in parts.items()))

    async def _get(self, kind: str, *more: str) -> Any:
        return msgspec.json.decode(await self._kubectl.output("get", kind, "--output=json", *more))

    async def _list(self, kind: str, selector: str) -> None:
        self._objects[kind] = (await self._get(kind, selector))["items"]

    async def _events(self) -> None:
        ours = [self._target.document]
        ours += (each for kind in _KINDS.split() for each in self._objects.get(kind, ()))
        names = {each["metadata"]["name"] for each in ours}
        events = (await self._get("events"))["items"]
        self._objects["events"] = [e for e in events if dig(e, "involvedObject", "name") in names]

    async def _nodes(self, names: list[str]) -> None:
        found = await self._get("nodes", *names)
        self._objects["nodes"] = found.get("items", [found])
        for node in self._objects["nodes"]:
            node.get("status", {}).pop("images", None)  # they tell of other people's workloads

    async def _versions(self) -> None:
        self._texts["version.txt"] += await self._kubectl.output("version")

    async def _log(self, file: str, *how: str) -> None:
        self._texts[f"logs/{file}.log"] = await self._kubectl.output("logs", _LINES, *how)

    async def _operator(self) -> None:
        """Keep only the lines about this cluster."""
        kubectl = Kubectl(self._args, self._args.operator_namespace)
        text = await kubectl.output("logs", _LINES, f"--selector={_OPERATOR}")
        if not text:
            raise CommandError(f"no operator has logged in {self._args.operator_namespace}")
        about = re.compile(rf"(?<![\w-]){re.escape(str(self._target))}(?![\w-])")
        self._texts["logs/operator.log"] = "".join(filter(about.search, text.splitlines(True)))

    async def _replies(self, pods: list[Document]) -> None:
        namespaces = dig(self._target.document, "status", "room") or ()
        questions = [*_QUESTIONS, *(f"namespace/{name}" for name in namespaces)]
        names = [pod["metadata"]["name"] for pod in pods]
        for pod, answer in (await ask_pods(self._target, self._args, names, questions)).items():
            if isinstance(answer, str):
                self.missing.append(f"the replies of {pod}: {answer}")
            else:
                sections = (
                    f"# {q}\n{reply.replace(';', chr(10))}\n" for q, reply in answer.items()
                )
                self._texts[f"info/{pod}.txt"] = "\n".join(sections)


def _logs_of(pods: list[Document]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Name the logs of our own containers. What a user's sidecar prints is beyond redaction."""
    for pod in pods:
        status, name = pod.get("status", {}), pod["metadata"]["name"]
        for each in (
            *status.get("initContainerStatuses", ()),
            *status.get("containerStatuses", ()),
        ):
            if each["name"] in (INIT_CONTAINER, SERVER_CONTAINER, EXPORTER_CONTAINER):
                file, how = f"{name}/{each['name']}", (name, f"--container={each['name']}")
                if "waiting" not in each.get("state", {}):
                    yield file, how
                if each.get("lastState"):
                    yield f"{file}.previous", (*how, "--previous")


def _secret_names(value: Any, field: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            names_one = key == "name" and field in ("secretKeyRef", "secretRef", "secret")
            yield from _secret_names(item, "secretName" if names_one else key)
    elif isinstance(value, list):
        for item in value:
            yield from _secret_names(item, field)
    elif field == "secretName" and value:
        yield str(value)


def _write(path: str, files: dict[str, str]) -> None:
    try:
        with tarfile.open(path, "x:gz") as archive:
            for name, text in sorted(files.items()):
                entry, content = tarfile.TarInfo(name), text.encode(errors="replace")
                entry.size, entry.mtime = len(content), int(time.time())
                archive.addfile(entry, io.BytesIO(content))
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None
