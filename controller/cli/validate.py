"""`validate FILE...`: the admission checks, with no cluster."""

import argparse

from controller.cli.manifests import FILES_HELP, load_manifests
from controller.cli.output import say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help=FILES_HELP)
    parser.add_argument("-n", "--namespace", default="default", help="for clusters that name none")


def execute(args: argparse.Namespace) -> int:
    manifests = load_manifests(args.files, namespace=args.namespace, notes=True)
    for name in manifests.templates:
        say(f"template {name} is valid")
    for cluster in manifests.clusters:
        say(f"cluster {cluster.namespace}/{cluster.name} is valid")
    for document, _ in manifests.runs:
        metadata = document["metadata"]
        say(f"{document['kind']} {metadata['namespace']}/{metadata['name']} is valid")
    return 0
