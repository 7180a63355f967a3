"""`backup NAME`: runs an AerospikeBackup now, or makes one that runs once."""

import argparse
import secrets
from datetime import UTC, datetime

import msgspec

from controller.api.backups.kinds import BACKUP_KINDS
from controller.api.report import closest
from controller.api.size import dig
from controller.cli import runs
from controller.cli.errors import CommandError
from controller.cli.target import Document, add_connection_arguments, find_cluster, run_connected
from controller.model.annotations import RUN_NOW
from controller.model.backup import BACKUP
from controller.model.dialect import ACKO, DIALECTS
from controller.reconcile.observe.backups import resource_of
from informers.client import Client


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help=f"an {BACKUP} of acko.io, or a cluster that has just one")
    add_connection_arguments(parser)
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--incremental", action="store_true", help="only what has changed")
    kind.add_argument("--claim", help=f"make a new {BACKUP} of the cluster NAME, on this claim")
    add("--image", help="with --claim: an image that has absctl")
    runs.add_waiting_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    if args.image and not args.claim:
        raise CommandError(f"--image needs --claim; an existing {BACKUP} has its own")
    stamp = f"{datetime.now(UTC):%y%m%d-%H%M%S}"

    async def once(client: Client, namespace: str) -> int:
        await find_cluster(client, list(DIALECTS.values()), namespace, args.name)
        spec = {"cluster": args.name, "storage": {"claim": args.claim}, "image": args.image}
        metadata = {"name": f"{args.name}-{stamp}", "namespace": namespace}
        created = await runs.create(client, BACKUP, metadata, spec)
        return await runs.follow(client, created, args, lambda status: "lastRun" in status)

    async def again(client: Client, namespace: str) -> int:
        found = await runs.objects_of(client, ACKO.group, BACKUP, namespace)
        name = _chosen(found, args.name, namespace)
        request = f"{'incremental' if args.incremental else 'full'}-{stamp}-{secrets.token_hex(2)}"
        patch = {"metadata": {"annotations": {RUN_NOW: request}}}
        resource = resource_of(BACKUP_KINDS[ACKO.group, BACKUP])
        stored = msgspec.json.decode(await client.patch(resource, namespace, name, patch))
        before = dig(stored, "status", "lastRequest")
        ours: list[str] = []  # the id of the first run that is seen to serve the request

        def is_over(status: Document) -> bool:
            if status.get("lastRequest") != before and not ours:
                ours.append(dig(status, "run", "id") or dig(status, "lastRun", "id"))
            return dig(status, "lastRun", "id") in ours

        return await runs.follow(client, stored, args, is_over)

    return run_connected(args, once if args.claim else again)


def _chosen(found: list[Document], name: str, namespace: str) -> str:
    clusters = {str(each["metadata"]["name"]): dig(each, "spec", "cluster") for each in found}
    of_cluster = [backup for backup, cluster in clusters.items() if cluster == name]
    if name in clusters or len(of_cluster) == 1:
        return name if name in clusters else of_cluster[0]
    if of_cluster:
        raise CommandError(f"{name} has several backups; name one of: {', '.join(of_cluster)}")
    likely = closest(name, clusters)
    fix = f"did you mean {likely!r}?" if likely else "apply one, or give a cluster and --claim"
    raise CommandError(f"namespace {namespace} has no {BACKUP} {name!r} in acko.io; {fix}")
