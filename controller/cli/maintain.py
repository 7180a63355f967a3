"""`maintain NAME`: opens a maintenance window now, by an annotation that expires by itself."""

import argparse
import time

from controller.cli.errors import CommandError
from controller.cli.output import complain, print_json, say
from controller.cli.run_flags import positive_duration
from controller.cli.target import Target, add_target_arguments, run_on_target
from controller.model.annotations import MAINTENANCE_UNTIL
from controller.model.clock import timestamp
from controller.reconcile.observe.manifest import clusters_resource

_LONGEST = 7 * 24 * 3600


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--for",
        dest="seconds",
        type=positive_duration,
        default="1h",
        metavar="DURATION",
        help="how long it stays open (default: %(default)s)",
    )
    add("--end", action="store_true", help="close the one that this command has opened")


def execute(args: argparse.Namespace) -> int:
    if args.seconds > _LONGEST:
        raise CommandError("--for takes at most 168h; remove spec.maintenanceWindows instead")
    until = None if args.end else timestamp(time.time() + args.seconds)

    async def annotate(target: Target) -> int:
        patch = {"metadata": {"annotations": {MAINTENANCE_UNTIL: until}}}
        resource = clusters_resource(target.dialect)
        await target.client.patch(resource, target.namespace, target.name, patch)
        if not target.document.get("spec", {}).get("maintenanceWindows"):
            complain(
                "warning", f"{target} has no spec.maintenanceWindows, so nothing waits for one"
            )
        if args.output == "json":
            print_json({"namespace": target.namespace, "name": target.name, "until": until})
        elif until:
            say(f"restarts and removals of {target} may start until {until}")
        else:
            say(f"cluster {target} keeps to its maintenance windows again")
        return 0

    return run_on_target(args, annotate)
