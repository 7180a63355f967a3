"""`info NAME COMMAND`: sends one info command to every server."""

import argparse

from controller.api.report import suggest
from controller.cli.entry import add_entry_arguments, ask_pods
from controller.cli.errors import CommandError
from controller.cli.output import complain, print_json, say
from controller.cli.target import Target, add_target_arguments, run_on_target


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)
    add = parser.add_argument
    add("request", metavar="COMMAND", help="such as build, statistics or namespace/test")
    add("--pod", action="append", help="ask only this one; may be repeated")
    add("-l", "--lines", action="store_true", help="start a new line at each semicolon")
    add_entry_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    if not (request := args.request.strip()) or not request.isprintable():
        raise CommandError("COMMAND must be one line, such as statistics")

    async def send(target: Target) -> int:
        if not (pods := await target.pod_names()):
            raise CommandError(f"{target} has no pods; see `status {target.name}`")
        for pod in set(args.pod or ()) - set(pods):
            raise CommandError(f"{target} has no pod {pod!r}; {suggest(pod, pods)}")
        chosen = list(dict.fromkeys(args.pod or pods))
        answers = await ask_pods(target, args, chosen, [request])
        replies = {pod: a[request] for pod, a in answers.items() if isinstance(a, dict)}
        errors = {pod: answer for pod, answer in answers.items() if isinstance(answer, str)}
        if args.output == "json":
            print_json({"replies": replies, "errors": errors})
        else:
            for pod, reply in replies.items():
                parts = reply.rstrip(";").split(";") if args.lines else [reply]
                say(*(f"{pod}  {part}" for part in parts))
            for pod, error in errors.items():
                complain("error", f"{pod}: {error}")
        refused = any(
            r.lower().startswith("error") or r == "type=unknown" for r in replies.values()
        )
        return 1 if errors or refused else 0

    return run_on_target(args, send)
