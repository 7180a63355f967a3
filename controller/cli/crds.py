"""`crds`: prints the CustomResourceDefinitions."""

import argparse

from controller.api.report import suggest
from controller.api.schema.crd import build_crds
from controller.cli.manifests import print_yaml
from controller.model.dialect import DIALECTS


def api_groups(text: str) -> tuple[str, ...]:
    """The value of `--api-groups`."""
    groups = tuple(dict.fromkeys(group.strip() for group in text.split(",")))
    for group in groups:
        if group not in DIALECTS:
            raise argparse.ArgumentTypeError(f"unknown group {group!r}; {suggest(group, DIALECTS)}")
    return groups


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--api-groups",
        type=api_groups,
        default=tuple(DIALECTS),
        metavar="GROUP,...",
        help=f"the API groups to print (default: {','.join(DIALECTS)})",
    )


def execute(args: argparse.Namespace) -> int:
    print_yaml(build_crds(args.api_groups))
    return 0
