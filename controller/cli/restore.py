"""`restore CLUSTER --backup NAME`: makes an AerospikeRestore, and follows it."""

import argparse
import secrets
from datetime import UTC, datetime

from controller.api.report import suggest
from controller.cli import runs
from controller.cli.errors import CommandError
from controller.cli.target import Target, add_target_arguments, run_on_target
from controller.model.backup import BACKUP, RESTORE
from controller.model.dialect import ACKO


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)
    add = parser.add_argument
    add("--backup", required=True, metavar="NAME", help=f"an {BACKUP} of acko.io")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--time", help="the newest backup by then, such as 2026-03-01T04:00:00Z")
    which.add_argument("--id", help="this backup (default: the newest)")
    add("--merge", choices=("Overwrite", "KeepExisting"), help="needed if the cluster has records")
    add("--claim", help=f"where the backups are, if the {BACKUP} is gone")
    add("--image", help=f"an image that has absctl (default: the {BACKUP}'s)")
    runs.add_waiting_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    async def restore(target: Target) -> int:
        client, namespace = target.client, target.namespace
        found = await runs.objects_of(client, ACKO.group, BACKUP, namespace)
        names = [each["metadata"]["name"] for each in found]
        if args.backup not in names and not args.claim:
            fix = suggest(args.backup, names, f"give --claim, or apply an {RESTORE} with `storage`")
            raise CommandError(f"namespace {namespace} has no {BACKUP} {args.backup!r}; {fix}")
        name = f"{target.name}-{datetime.now(UTC):%y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        spec = {
            "cluster": target.name,
            "backup": args.backup,
            "storage": args.claim and {"claim": args.claim},
            "time": args.time,
            "backupID": args.id,
            "merge": args.merge,
            "image": args.image,
        }
        created = await runs.create(client, RESTORE, {"name": name, "namespace": namespace}, spec)
        return await runs.follow(client, created, args, lambda status: "finishedAt" in status)

    return run_on_target(args, restore)
