"""`pause NAME`: sets `spec.paused`."""

import argparse

from controller.cli.output import print_json, say
from controller.cli.target import Document, Target, add_target_arguments, run_on_target


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    return switch(args, paused=True)


def switch(args: argparse.Namespace, *, paused: bool) -> int:
    def change(document: Document) -> Document:
        if bool(document.get("spec", {}).get("paused")) == paused:
            return {}
        # Removed rather than set to false, which leaves the spec as the user wrote it.
        return {"paused": paused or None}

    async def edit(target: Target) -> int:
        changed = await target.edit(change)
        if args.output == "json":
            where = {"namespace": target.namespace, "name": target.name}
            print_json({**where, "paused": paused, "changed": changed})
        elif changed:
            say(f"cluster {target} {'paused' if paused else 'resumed'}")
        else:
            say(f"cluster {target} is {'already' if paused else 'not'} paused")
        return 0

    return run_on_target(args, edit)
