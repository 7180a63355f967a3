"""`status NAME [--watch]`: racks, pods, migrations, and what the operator is waiting for."""

import argparse
import contextlib
import time
from collections.abc import AsyncIterator
from datetime import timedelta

from rich.console import Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from controller.cli.output import print_json
from controller.cli.overview import Json, Migration, OperationOverview, Overview, overview_of
from controller.cli.target import Target, add_target_arguments, run_on_target
from controller.cli.terminal import coloured, open_console, plain_table, print_trimmed
from controller.model.clock import seconds_of

BAR_WIDTH = 30


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)
    parser.add_argument("-w", "--watch", action="store_true", help="follow changes until Ctrl-C")


def execute(args: argparse.Namespace) -> int:
    async def show(target: Target) -> int:
        if args.watch:
            await _watch(target, as_json=args.output == "json")
        elif args.output == "json":
            print_json(overview_of(target.document, target.dialect))
        else:
            print_trimmed(open_console(), draw(overview_of(target.document, target.dialect)))
        return 0

    return run_on_target(args, show)


def draw(overview: Overview) -> RenderableType:
    facts = plain_table("", "")
    facts.add_row("Cluster", f"{overview.namespace}/{overview.name} ({overview.api_group})")
    if not overview.phase:
        facts.add_row("Phase", "None yet. Is an operator running, and does it serve this cluster?")
        return facts
    style = "red" if overview.held else "green" if overview.phase == "Completed" else "yellow"
    busy = overview.phase != "Completed"
    # The message often starts with the reason's own words, so the two are kept apart.
    reason = f" ({overview.reason})" if busy and overview.reason not in ("", overview.phase) else ""
    facts.add_row("Phase", coloured(overview.phase + reason, style))
    if not overview.current:
        facts.add_row(
            "Outdated", coloured("The operator has not seen the last edit yet.", "yellow")
        )
    if busy:
        facts.add_row("Held" if overview.held else "Now", overview.message.removeprefix("Held: "))
    facts.add_row(
        "Pods",
        f"{overview.ready_pods} of {overview.desired_pods} ready; "
        f"the servers report a cluster of {overview.cluster_size}",
    )
    if overview.version:
        facts.add_row("Version", overview.version)
    if overview.rollout and "startedAt" in overview.rollout and not overview.held:
        facts.add_row("Rollout", _rollout(overview.rollout, time.time()))
    facts.add_row("Migrations", _migration(overview.migration))
    for name, room in overview.room.items():
        facts.add_row("Room", _room(name, room))
    if _is_to_come(overview.maintenance_until):
        facts.add_row("Window", f"opened by hand until {overview.maintenance_until}")
    elif overview.next_maintenance_window:
        facts.add_row("Window", f"the next opens at {overview.next_maintenance_window}")
    if overview.operation:
        facts.add_row("Operation", _operation(overview.operation))
    for problem in overview.problems:
        is_headline = problem.condition == overview.reason == "WaitingForCapacity"
        is_shown = problem.message in overview.message and busy
        if problem.message != overview.message and not (is_headline or is_shown):
            facts.add_row(coloured("Problem", "red"), f"{problem.reason}: {problem.message}")
    return Group(facts, "", _pods(overview)) if overview.racks else facts


async def _watch(target: Target, *, as_json: bool) -> None:
    console = open_console()
    if as_json:
        async for overview in _changes(target):
            print_json(overview, one_line=True)
    elif console.is_terminal:
        with Live(console=console, auto_refresh=False) as live:
            async for overview in _changes(target):
                live.update(draw(overview), refresh=True)
    else:
        async for overview in _changes(target):
            print_trimmed(console, Group(draw(overview), ""))


async def _changes(target: Target) -> AsyncIterator[Overview]:
    last = None
    async with contextlib.aclosing(target.versions()) as versions:
        async for document in versions:
            if (overview := overview_of(document, target.dialect, last)) != last:
                yield overview
            last = overview


def _migration(migration: Migration | None) -> str:
    if migration is None:
        return "none"
    if not migration.peak:
        return f"{migration.remaining:,} partitions remain"
    percent = 100 * (migration.peak - migration.remaining) // migration.peak
    bar = ("#" * (percent * BAR_WIDTH // 100)).ljust(BAR_WIDTH, "-")
    return f"[{bar}] {percent}%, {migration.remaining:,} of {migration.peak:,} partitions remain"


def _rollout(rollout: Json, now: float) -> str:
    parts = [f"{_span(now - seconds_of(rollout['startedAt']))} so far"]
    if remaining := rollout.get("podsRemaining"):
        parts.append(f"{remaining} pod(s) to go")
    if end := rollout.get("estimatedEnd"):
        left = seconds_of(end) - now
        parts.append(f"about {_span(left)} left" if left > 0 else "taking longer than estimated")
    return ", ".join(parts)


def _span(seconds: float) -> str:
    return str(timedelta(seconds=max(0, round(seconds))))


def _is_to_come(moment: str) -> bool:
    with contextlib.suppress(ValueError):  # it is absent, or the operator has refused it
        return seconds_of(moment) > time.time()
    return False


def _room(name: str, room: Json) -> Text:
    state = room.get("state", "OK")
    text = f"{name}: {room.get('usedPercent', 0)}% used"
    if room.get("limit"):
        text += f" of the limit of {room['limit']}, on {room.get('pod')}"
    colour = {"OK": "", "Full": "red"}.get(state, "yellow")
    return coloured(text if state == "OK" else f"{text} ({state})", colour)


def _operation(operation: OperationOverview) -> str:
    parts = [f"{operation.kind} {operation.id} is {operation.phase}"]
    if operation.completed_pods and operation.phase != "Completed":
        parts.append(f"done: {', '.join(operation.completed_pods)}")
    if operation.failed_pods:
        parts.append(f"failed: {', '.join(operation.failed_pods)}")
    return "; ".join(parts)


def _pods(overview: Overview) -> Table:
    table = plain_table("RACK", "POD", "READY", "NODE", "IP", "NODE ID", "MIGRATING", "NOTE")
    several_images = len({pod.image for rack in overview.racks for pod in rack.pods}) > 1
    for rack in overview.racks:
        for pod in rack.pods:
            table.add_row(
                str(rack.id),
                pod.name,
                coloured("yes", "green") if pod.ready else coloured("no", "red"),
                pod.node or "-",
                pod.address or "-",
                pod.node_id or "-",
                str(pod.migrating_partitions) if pod.node_id else "-",
                ", ".join(filter(None, (pod.activity, several_images * pod.image))),
            )
    return table
