"""What `backup`, `backups` and `restore` share: their objects, and following a run."""

import argparse
import asyncio
from collections.abc import Callable

import msgspec
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from controller.api.backups.kinds import BACKUP_KINDS
from controller.api.size import dig
from controller.cli.errors import CommandError
from controller.cli.output import print_json, say
from controller.cli.run_flags import positive_duration
from controller.cli.target import Document
from controller.cli.terminal import open_console
from controller.model.dialect import ACKO
from controller.reconcile.observe.backups import resource_of
from informers.client import ApiError, Client
from metrics.text import printable

POLL = 0.5


def add_waiting_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--no-wait", action="store_true", help="return at once")
    add("--timeout", type=positive_duration, metavar="DURATION", help="stop waiting after so long")


async def objects_of(client: Client, group: str, kind: str, namespace: str) -> list[Document]:
    """List the objects of a kind. There are none where its CRD is not installed."""
    try:
        listing = await client.list(resource_of(BACKUP_KINDS[group, kind]), namespace)
    except ApiError as error:
        if error.status != 404:
            raise
        return []
    return list(msgspec.json.decode(listing)["items"])


async def create(client: Client, kind: str, metadata: Document, spec: Document) -> Document:
    """Create an object of acko.io, unless `validate` would refuse it."""
    form = BACKUP_KINDS[ACKO.group, kind]
    spec = {key: value for key, value in spec.items() if value}
    document = {"apiVersion": form.api_version, "kind": kind, "metadata": metadata, "spec": spec}
    if errors := form.parse(document, lambda _: {}).errors:
        raise CommandError("; ".join(errors))
    stored = await client.create(resource_of(form), metadata["namespace"], document)
    return dict(msgspec.json.decode(stored))


async def follow(
    client: Client,
    document: Document,
    args: argparse.Namespace,
    is_over: Callable[[Document], bool],
) -> int:
    """Show a run's progress until `is_over` holds of the status, and fail if the run does."""
    kind, meta = document["kind"], document["metadata"]
    subject = f"{kind} {meta['namespace']}/{meta['name']}"
    as_text, status = args.output == "text", document.get("status", {})
    if as_text:
        say(f"{subject} is requested")
    if not args.no_wait:
        try:
            async with asyncio.timeout(args.timeout):
                status = await _until_over(client, document, is_over, shown=as_text)
        except TimeoutError:
            raise CommandError(
                f"{subject} has not ended after {args.timeout:g} s, and goes on"
            ) from None
    if not as_text:
        print_json({"namespace": meta["namespace"], "name": meta["name"], "status": status})
    if args.no_wait:
        return 0
    failed_job, last_job = dig(status, "lastFailure", "job"), dig(status, "lastRun", "job")
    outcome = status.get("lastOutcome") or status["phaseReason"]
    if _is_stuck(status) and not is_over(status):
        raise CommandError(f"{subject} cannot run as it is: {status['phaseReason']}")
    if status["phase"] == "Failed" or (failed_job and failed_job == last_job):
        raise CommandError(f"{subject} has failed: {outcome}")
    if as_text:
        say(outcome)
    return 0


def _is_stuck(status: Document) -> bool:
    is_missing = status.get("reason") in ("ObjectMissing", "ClusterNotFound")
    return status.get("phase") == "Error" or (is_missing and status.get("phase") == "Pending")


async def _until_over(
    client: Client, document: Document, is_over: Callable[[Document], bool], *, shown: bool
) -> Document:
    resource, meta = resource_of(BACKUP_KINDS[ACKO.group, document["kind"]]), document["metadata"]
    console, told = open_console(), ""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    drawn = shown and console.is_terminal
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, disable=not drawn
    ) as bar:
        task = bar.add_task("Waiting for the operator", total=100)
        while True:
            document = msgspec.json.decode(
                await client.get(resource, meta["namespace"], meta["name"])
            )
            status: Document = document.get("status", {})
            current = status.get("observedGeneration") == document["metadata"]["generation"]
            if current and (is_over(status) or _is_stuck(status)):
                return status
            percent = dig(status, "progress", "percent") or 0
            step = dig(status, "progress", "step")
            if status.get("phase") in ("Pending", "Running"):
                bar.update(
                    task, description=printable(step or status["phaseReason"]), completed=percent
                )
                line = f"{step}: {percent // 10 * 10}%" if step else status["phaseReason"]
                if shown and not drawn and line != told:
                    say(told := line)
            await asyncio.sleep(POLL)
