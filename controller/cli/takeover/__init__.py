"""`takeover NAME`: leads from another operator to this one, or with `--rollback` back again."""

import argparse
from pathlib import Path

from controller.cli.errors import CommandError
from controller.cli.run_flags import positive_duration
from controller.cli.takeover.back import give_back
from controller.cli.takeover.forward import take_over
from controller.cli.takeover.kit import Kit
from controller.cli.takeover.session import Session
from controller.cli.target import Target, add_target_arguments, run_on_target
from controller.takeover.peers import PEERS
from controller.takeover.record import UnreadableRecord, record_name


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)
    add = parser.add_argument
    add("--check", action="store_true", help="only say what would happen, and change nothing")
    add("--rollback", action="store_true", help="give the cluster back to its old operator")
    add("-y", "--yes", action="store_true", help="take every step without asking")
    add(
        "--save",
        type=Path,
        metavar="FILE",
        help="where the old operator's own objects are saved (default: takeover-<API group>.json)",
    )
    add(
        "--timeout",
        type=positive_duration,
        default=600.0,
        metavar="DURATION",
        help="how long to wait for each step (default: 10m)",
    )


def execute(args: argparse.Namespace) -> int:
    if args.output == "json" and not args.check:
        raise CommandError("-o json needs --check, as the steps are a dialogue")

    async def lead(target: Target) -> int:
        group = target.dialect.group
        path = args.save or Path(f"takeover-{group}.json")
        session = Session(
            target=target,
            peer=PEERS[group],
            kit=Kit.load(path, target.client.server, group),
            kit_path=path,
            only_check=args.check,
            as_json=args.output == "json",
            unasked=args.yes,
            timeout=args.timeout,
        )
        try:
            return await (give_back if args.rollback else take_over)(session)
        except UnreadableRecord as error:
            raise CommandError(
                f"a ConfigMap named like {record_name(target.name)} cannot be the record of a "
                f"takeover, as {error}; restore it, or delete it if no takeover has begun"
            ) from None

    return run_on_target(args, lead)
