"""`backups [NAME]`: each routine's state, and the backups that it keeps."""

import argparse
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.filesize import decimal

from controller.api.report import suggest
from controller.api.size import dig
from controller.cli.errors import CommandError
from controller.cli.output import print_json, say
from controller.cli.runs import objects_of
from controller.cli.target import Document, add_connection_arguments, run_connected
from controller.cli.terminal import coloured, open_console, plain_table, print_trimmed
from controller.model.backup import BACKUP
from controller.model.dialect import DIALECTS
from informers.client import ApiError, Client

_COLOURS = {"Completed": "green", "Failed": "red", "Error": "red"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help=f"an {BACKUP} or a cluster")
    add_connection_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    async def show(client: Client, namespace: str) -> int:
        found = await _backups(client, namespace)
        names = {str(each["metadata"]["name"]): dig(each, "spec", "cluster") for each in found}
        chosen = [b for b in found if args.name in (None, n := b["metadata"]["name"], names[n])]
        if args.name and not chosen:
            fix = suggest(args.name, names, "it has none at all")
            raise CommandError(f"namespace {namespace} has no {BACKUP} for {args.name!r}; {fix}")
        routines = [routine for backup in chosen for routine in _routines(backup)]
        if args.output == "json":
            print_json(routines)
        elif routines:
            print_trimmed(open_console(), draw(routines))
        else:
            say(f"namespace {namespace} has no {BACKUP}")
        return 0

    return run_connected(args, show)


def draw(routines: list[Document]) -> RenderableType:
    states = plain_table("NAME", "PHASE", "LAST SUCCESS", "NEXT RUN", "KEPT", "MESSAGE")
    kept = plain_table("NAME", "ID", "KIND", "TIME", "RECORDS", "SIZE")
    for routine in routines:
        name, phase = routine["name"], routine.get("phase", "-")
        states.add_row(
            name,
            coloured(phase, _COLOURS.get(phase, "yellow")),
            dig(routine, "lastSuccess", "time") or "-",
            routine.get("nextRun", "-"),
            str(routine.get("backupCount", 0)),
            routine.get("phaseReason", "No operator has looked at it yet."),
        )
        for each in routine.get("backups", ()):
            counts = f"{each.get('records', 0):,}", decimal(each.get("bytes", 0))
            kept.add_row(name, *(each.get(key, "-") for key in ("id", "kind", "time")), *counts)
    return Group(states, "", kept) if kept.row_count else states


async def _backups(client: Client, namespace: str) -> list[Document]:
    """List those of each group that may be read. A role often covers only one."""
    found, refusals = [], []
    for group in DIALECTS:
        try:
            found += await objects_of(client, group, BACKUP, namespace)
        except ApiError as error:
            refusals.append(error)
            if error.status != 403 or len(refusals) == len(DIALECTS):
                raise
    return found


def _routines(backup: Document) -> Iterator[Document]:
    name, status = backup["metadata"]["name"], backup.get("status", {})
    for routine, each in (status.get("routines") or {name: status}).items():
        yield {"name": routine, "object": name, **each}
