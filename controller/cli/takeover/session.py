"""One run of `takeover`: its cluster, its options, and how it asks, waits and pauses."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from controller.api.size import dig
from controller.cli.errors import CommandError
from controller.cli.output import say
from controller.cli.takeover.kit import Kit
from controller.cli.target import Target
from controller.model.cluster import Json
from controller.plan.ledger.entries import Ledger
from controller.reconcile.observe.acceptance import Acceptance, accept_manifest
from controller.reconcile.observe.manifest import clusters_resource, decode_manifest
from controller.reconcile.takeover.survey import documents, glance
from controller.takeover.estate import Estate
from controller.takeover.peers import Peer
from informers.client import Client

POLL_SECONDS = 0.5


@dataclass(frozen=True, slots=True, kw_only=True)
class Session:
    target: Target
    peer: Peer
    kit: Kit
    kit_path: Path
    only_check: bool
    as_json: bool
    unasked: bool
    timeout: float

    @property
    def client(self) -> Client:
        return self.target.client

    def ask(self, step: str) -> None:
        """Announce a step, and go on only if the user agrees."""
        say("", step)
        if self.unasked:
            return
        try:
            answer = input("Go ahead? [y/N] ")
        except EOFError:
            raise CommandError("there is nobody to ask; give --yes to take every step") from None
        if answer.strip().lower() not in ("y", "yes"):
            raise CommandError("stopped before that step; the same command goes on from here")

    async def wait(self, awaited: Callable[[], Awaitable[str]]) -> None:
        """Poll until nothing is awaited, and print each thing that is."""
        deadline, last = time.monotonic() + self.timeout, ""
        while words := await awaited():
            if words != last:
                say(f"  {words}")
            if time.monotonic() > deadline:
                raise CommandError(
                    f"gave up after {self.timeout:g} s; the same command goes on from here. {words}"
                )
            last = words
            await asyncio.sleep(POLL_SECONDS)

    async def estate(self) -> Estate:
        return await glance(self.client, self.peer, self.target.namespace, self.target.name)

    async def fleet(self) -> list[Estate]:
        """Look at every cluster of the API group, as they all have one operator."""
        found = await documents(self.client, clusters_resource(self.peer.dialect))
        places = (manifest["metadata"] for manifest in found)
        return [await glance(self.client, self.peer, at["namespace"], at["name"]) for at in places]

    async def patch_cluster(self, key: str, patch: Json) -> None:
        namespace, _, name = key.partition("/")
        await self.client.patch(clusters_resource(self.peer.dialect), namespace, name, patch)

    async def pause(self, keys: Iterable[str]) -> None:
        """Pause clusters. They are noted first, so that a later run resumes these and no others."""
        for key in keys:
            self.kit.paused = sorted({*self.kit.paused, key})
            self.kit.save(self.kit_path)
            await self.patch_cluster(key, {"spec": {"paused": True}})

    async def resume(self, key: str) -> None:
        await self.patch_cluster(key, {"spec": {"paused": None}})
        self.kit.paused.remove(key)
        self.kit.save(self.kit_path)


def key_of(found: Json) -> str:
    return f"{found['metadata']['namespace']}/{found['metadata']['name']}"


def acceptance_of(estate: Estate) -> Acceptance:
    """Read the manifest as the operator will, with the copy of its template that status has."""
    manifest = decode_manifest(msgspec.json.encode(estate.manifest))
    return accept_manifest(manifest, None, Ledger(), time.time())


def status_in_words(estate: Estate) -> str:
    return str(dig(estate.status, "phaseReason") or f"The phase is {estate.status.get('phase')}.")
