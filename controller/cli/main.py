"""The entry point of `aerospike-operator` and `kubectl aerospike`."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from controller.cli.errors import CommandError
from controller.cli.output import complain
from metrics.text import printable

COMMANDS = {
    "run": "run the operator",
    "crds": "print the CustomResourceDefinitions",
    "validate": "check manifests, offline",
    "render": "print the objects that manifests would create, offline",
    "plan": "show what an edit would do to a running cluster, offline",
    "status": "show a cluster's racks, pods and progress",
    "restart": "restart a cluster's pods safely",
    "pause": "stop the operator from changing a cluster",
    "resume": "let the operator change a paused cluster again",
    "check": "connect as an application would, and report unreachable addresses",
    "maintain": "open a maintenance window now",
    "logs": "show the logs of all of a cluster's pods, merged",
    "info": "send one info command to every server",
    "shell": "open a terminal with Aerospike's tools, logged in",
    "bundle": "save an archive for a support case, with no secret in it",
    "backup": "take a backup now",
    "backups": "list the backups",
    "restore": "restore a backup into a cluster",
    "takeover": "take a running cluster over from AKO or ACKO, or give it back",
    "job": "carry out a backup or a restore; its Job runs this",
}
_LEADING_FLAGS = ("-n", "--namespace", "--context", "--kubeconfig")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def build_parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    as_plugin = os.path.basename(sys.argv[0]).startswith("kubectl")
    parser = _Parser(
        prog="kubectl aerospike" if as_plugin else "aerospike-operator",
        description="Run Aerospike on Kubernetes.",
    )
    parser.add_argument("--version", action="version", version=version("aerospike-operator"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported, so the offline ones load no network library.
        if arguments and arguments[0] == name:
            module = importlib.import_module(f"controller.cli.{name}")
            module.configure(command)
            command.set_defaults(execute=module.execute)
    return parser


def _command_first(arguments: Sequence[str]) -> list[str]:
    """As with kubectl, `-n shop status db` means `status -n shop db`."""
    at = 0
    while at < len(arguments) and arguments[at].partition("=")[0] in _LEADING_FLAGS:
        at += 1 if "=" in arguments[at] else 2
    return [*arguments[at : at + 1], *arguments[:at], *arguments[at + 1 :]]


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = _command_first(sys.argv[1:] if arguments is None else arguments)
    parser = build_parser(arguments)
    args = parser.parse_args(arguments)
    try:
        return int(args.execute(args))
    except CommandError as error:
        complain("error", str(error))
        return 1
    except BrokenPipeError:
        # Python flushes stdout once more at exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
