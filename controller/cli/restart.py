"""`restart NAME [POD...]`: asks through `spec.operations`, so every safety check applies."""

import argparse
import asyncio
import contextlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

from controller.api.report import suggest
from controller.cli.errors import CommandError
from controller.cli.output import complain, print_json, say
from controller.cli.overview import OperationOverview, Overview, overview_of
from controller.cli.run_flags import positive_duration
from controller.cli.target import Document, Target, add_target_arguments, run_on_target


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)
    add = parser.add_argument
    # With nargs="*", Python 3.11 refuses `restart db -n shop db-0-1`.
    add("pods", nargs="+", default=[], metavar="POD", help="default: all").required = False
    add("--warm", action="store_true", help="keep the pod and its shared memory (Enterprise)")
    add("--replace", action="store_true", help="give up a restart that has not finished")
    add("--wait", action="store_true", help="return when the restart has finished")
    add(
        "--timeout",
        type=positive_duration,
        metavar="DURATION",
        help="stop waiting after this long, such as 30m; implies --wait",
    )


def execute(args: argparse.Namespace) -> int:
    pods = list(dict.fromkeys(pod.removeprefix("pod/") for pod in args.pods))
    operation_id = f"{datetime.now(UTC):%y%m%d-%H%M%S}-{secrets.token_hex(3)}"  # at most 20 long
    operation = {
        "id": operation_id,
        "kind": "WarmRestart" if args.warm else "PodRestart",
        **({"podList": pods} if pods else {}),
    }
    as_text = args.output == "text"

    async def restart(target: Target) -> int:
        def change(document: Document) -> Document:
            check_request(overview_of(document, target.dialect), pods, replace=args.replace)
            return {"operations": [operation]}

        await target.edit(change)
        overview = overview_of(target.document, target.dialect)
        if as_text:
            whom = ", ".join(pods) or "all pods"
            say(f"restart {operation_id} of {target} requested: {whom}")
        state = overview.operation
        if args.wait or args.timeout:
            state = await _wait(target, operation_id, args.timeout, narrate=as_text)
        elif overview.paused or overview.held:
            complain("warning", _standstill(overview))
        elif overview.next_maintenance_window:
            complain("note", f"it runs only in a maintenance window; see `maintain {target.name}`")
        if not as_text:
            print_json({"namespace": target.namespace, "name": target.name, "operation": state})
        if state and state.failed_pods:
            raise CommandError(f"{', '.join(state.failed_pods)} did not come back")
        return 0

    return run_on_target(args, restart)


def check_request(overview: Overview, pods: Sequence[str], *, replace: bool) -> None:
    """The operator would skip an unknown pod, and drop a running operation for a new one."""
    known = [pod.name for rack in overview.racks for pod in rack.pods]
    cluster = f"{overview.namespace}/{overview.name}"
    if not known:
        raise CommandError(f"{cluster} has no pods to restart; see `status {overview.name}`")
    for pod in pods:
        if pod not in known:
            raise CommandError(f"{cluster} has no pod {pod!r}; {suggest(pod, known)}")
    running = overview.operation
    if running and running.phase in ("Pending", "InProgress") and not replace:
        raise CommandError(
            f"the restart {running.id} of {cluster} has not finished; "
            "wait for it, or give it up with --replace"
        )


def finished_operation(overview: Overview, operation_id: str) -> OperationOverview | None:
    """None while there is reason to wait. Raises if only the user can move it on."""
    operation = overview.operation
    if operation is None or operation.id != operation_id:
        raise CommandError(
            f"the restart {operation_id} was removed from spec.operations before it finished"
        )
    if operation.phase == "Completed":
        return operation
    if overview.paused or (overview.held and overview.current):
        raise CommandError(_standstill(overview))
    return None


def _standstill(overview: Overview) -> str:
    if overview.paused:
        resume = f"kubectl aerospike resume {overview.name} -n {overview.namespace}"
        return f"the cluster is paused; the restart goes on after `{resume}`"
    cause = overview.message.removeprefix("Held: ")
    return f"the restart stays requested, but the cluster is held: {cause}"


async def _wait(
    target: Target, operation_id: str, timeout: float | None, *, narrate: bool
) -> OperationOverview:
    message = "The operator has not taken it up."
    try:
        async with asyncio.timeout(timeout), contextlib.aclosing(target.versions()) as versions:
            while True:
                overview = overview_of(await anext(versions), target.dialect)
                if operation := finished_operation(overview, operation_id):
                    break
                if overview.current and overview.message != message:
                    message = overview.message
                    if narrate:
                        say(message)
    except TimeoutError:
        raise CommandError(
            f"the restart has not finished after {timeout:g} s, and stays requested. {message}"
        ) from None
    if narrate:
        say(f"restart {operation_id} finished")
    return operation
