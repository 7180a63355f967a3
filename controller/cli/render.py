"""`render FILE...`: the objects that the operator would create, with no cluster."""

import argparse
from collections.abc import Iterator

from controller.api.manifest.backup_status import Run
from controller.cli.errors import CommandError
from controller.cli.manifests import FILES_HELP, Manifests, load_manifests, print_yaml
from controller.cli.output import complain
from controller.model.backup import Restore, Routine
from controller.model.cluster import Json
from controller.model.orders import Connection, Seed
from controller.plan.backups.clusters import Way, access_for
from controller.plan.backups.orders import job_for
from controller.resources.client_access import NoAccess
from controller.resources.job import job_name, released_image, series_of
from controller.resources.render import render_cluster


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help=FILES_HELP)
    parser.add_argument("-n", "--namespace", default="default", help="for objects that name none")


def execute(args: argparse.Namespace) -> int:
    manifests = load_manifests(args.files, namespace=args.namespace)
    objects = [each for cluster in manifests.clusters for each in render_cluster(cluster)]
    print_yaml([*objects, *_jobs(manifests)])
    return 0


def _jobs(manifests: Manifests) -> Iterator[Json]:
    """Yield the Job of each routine and restore, for a run with the id 0."""
    for document, parsed in manifests.runs:
        name, namespace = (document["metadata"][key] for key in ("name", "namespace"))
        every: list[Routine | Restore] = [*parsed.routines, *filter(None, [parsed.restore])]
        for wanted in every:
            if wanted.problem:
                complain("warning", f"{name}: has a run with no Job. {wanted.problem}")
                continue
            series = series_of("", wanted.name if isinstance(wanted, Routine) else "")
            run = Run(id="0", job=job_name(name, series, "0"))
            way = _way(manifests, wanted, name, namespace)
            yield job_for(document, wanted, run, series, way, released_image())


def _way(manifests: Manifests, wanted: Routine | Restore, name: str, namespace: str) -> Way:
    database = wanted.means.database
    if database.connection:
        return Way(wanted.means, database.connection)
    for cluster in manifests.clusters:
        if (cluster.namespace, cluster.name) == (database.namespace, database.name):
            try:
                return access_for(cluster, wanted.means, wanted.options, namespace)
            except NoAccess as error:
                raise CommandError(f"{name}: {error}") from None
    complain("warning", f"{name}: {database} is not in these files, so its Job has no TLS or login")
    seed = Seed(host=f"{database.name}.{database.namespace}.svc", port=3000)
    return Way(wanted.means, Connection(seeds=(seed,)))
