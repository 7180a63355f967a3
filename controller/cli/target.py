"""The cluster that a `kubectl aerospike` command is about, in whichever API group it lives."""

import argparse
import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from controller.api.report import closest
from controller.cli.errors import CommandError
from controller.cli.overview import in_number_order
from controller.model.dialect import DIALECTS, KIND, Dialect
from controller.reconcile.observe.manifest import clusters_resource
from controller.resources.labels import selector_text
from informers.client import ApiError, Client, KubernetesError
from informers.resource import PODS

Document = dict[str, Any]

FIELD_MANAGER = "kubectl-aerospike"
CALL_DEADLINE = 10.0
EDIT_ATTEMPTS = 10
WATCH_SECONDS = 300


@dataclass(slots=True)
class Target:
    client: Client
    dialect: Dialect
    document: Document  # as last seen

    @property
    def namespace(self) -> str:
        return str(self.document["metadata"]["namespace"])

    @property
    def name(self) -> str:
        return str(self.document["metadata"]["name"])

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    async def pod_names(self) -> list[str]:
        """Name the cluster's pods as they are now. Its status is only as fresh as the operator."""
        selector = selector_text(self.dialect.selector(self.name))
        raw = await self.client.list(PODS, self.namespace, label_selector=selector)
        names = (pod["metadata"]["name"] for pod in msgspec.json.decode(raw)["items"])
        return sorted(names, key=in_number_order)

    async def edit(self, change: Callable[[Document], Document]) -> bool:
        """Merge into the spec what `change` returns, if anything, for the version that it saw."""
        resource = clusters_resource(self.dialect)
        for _ in range(EDIT_ATTEMPTS):
            if not (spec := change(self.document)):
                return False
            version = self.document["metadata"]["resourceVersion"]
            patch = {"metadata": {"resourceVersion": version}, "spec": spec}
            try:
                self._take(await self.client.patch(resource, self.namespace, self.name, patch))
            except ApiError as error:
                if error.status != 409:
                    raise
                # Each status write is a conflict too.
                self._take(await self.client.get(resource, self.namespace, self.name))
            else:
                return True
        raise CommandError(f"{self} keeps changing; try again")

    async def versions(self) -> AsyncGenerator[Document, None]:
        """The cluster now and after each change, some versions twice. Its deletion is an error."""
        resource, only = clusters_resource(self.dialect), f"metadata.name={self.name}"
        while True:
            # A list's version is current. An idle cluster's own may be too old to watch from.
            raw = await self.client.list(resource, self.namespace, field_selector=only)
            listed = msgspec.json.decode(raw)
            if not listed["items"]:
                raise CommandError(f"{self} was deleted")
            self.document = listed["items"][0]
            yield self.document
            watch = self.client.watch(
                resource,
                self.namespace,
                version=listed["metadata"]["resourceVersion"],
                seconds=WATCH_SECONDS,
                silence=WATCH_SECONDS + CALL_DEADLINE,
                field_selector=only,
            )
            async with contextlib.aclosing(watch):
                async for lines in watch:
                    for event in map(msgspec.json.decode, lines):
                        if self._take_event(event["type"], event["object"]):
                            yield self.document
            await asyncio.sleep(1)

    def _take_event(self, kind: str, subject: Document) -> bool:
        if kind == "DELETED":
            raise CommandError(f"{self} was deleted")
        if kind == "ERROR" and subject.get("code") != 410:
            raise ApiError.from_body(msgspec.json.encode(subject))
        if kind == "MODIFIED":
            self.document = subject
        return kind == "MODIFIED"

    def _take(self, raw: bytes) -> None:
        self.document = msgspec.json.decode(raw)


def add_target_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help=f"the {KIND}")
    add_connection_arguments(parser)
    parser.add_argument(
        "--api-group", choices=tuple(DIALECTS), help="needed only if both groups have this name"
    )


def add_connection_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-n", "--namespace", metavar="NS", help="default: the context's")
    add("--context", help="the kubeconfig context to use")
    add("--kubeconfig", metavar="FILE", help="default: KUBECONFIG, or ~/.kube/config")
    add("-o", "--output", choices=("text", "json"), default="text")


def run_on_target(args: argparse.Namespace, command: Callable[[Target], Awaitable[int]]) -> int:
    async def on_target(client: Client, namespace: str) -> int:
        dialects = [d for group, d in DIALECTS.items() if args.api_group in (None, group)]
        return await command(await find_cluster(client, dialects, namespace, args.name))

    return run_connected(args, on_target)


def run_connected(
    args: argparse.Namespace, command: Callable[[Client, str], Awaitable[int]]
) -> int:
    """Run a command with a client and the namespace that the flags choose."""

    async def run() -> int:
        client = await Client.connect(
            args.kubeconfig, args.context, field_manager=FIELD_MANAGER, deadline=CALL_DEADLINE
        )
        try:
            return await command(client, args.namespace or client.default_namespace)
        finally:
            await client.close()

    try:
        return asyncio.run(run())
    except KubernetesError as error:
        raise CommandError(str(error)) from None


async def find_cluster(
    client: Client, dialects: list[Dialect], namespace: str, name: str
) -> Target:
    found, forbidden = [], []
    for dialect in dialects:
        try:
            raw = await client.get(clusters_resource(dialect), namespace, name)
        except ApiError as error:
            # A role often covers one group only.
            if error.status == 403:
                forbidden.append(error)
            elif error.status != 404:
                raise
        else:
            found.append(Target(client, dialect, msgspec.json.decode(raw)))
    if len(found) > 1:
        groups = " and ".join(target.dialect.group for target in found)
        raise CommandError(f"{namespace}/{name} exists in {groups}; choose with --api-group")
    if found:
        return found[0]
    if len(forbidden) == len(dialects):
        raise forbidden[0]
    meant = closest(name, await _names(client, dialects, namespace))
    hint = f"did you mean {meant!r}?" if meant else "check the name and -n"
    if forbidden:
        hint += f" (one API group could not be searched: {forbidden[0]})"
    raise CommandError(f"namespace {namespace} has no {KIND} {name!r}; {hint}")


async def _names(client: Client, dialects: list[Dialect], namespace: str) -> list[str]:
    names: list[str] = []
    for dialect in dialects:
        with contextlib.suppress(ApiError):
            raw = await client.list(clusters_resource(dialect), namespace, limit=100)
            names += (item["metadata"]["name"] for item in msgspec.json.decode(raw)["items"])
    return names
