"""`job`: carries out the order of a backup or a restore, inside its Job."""

import argparse
import asyncio
import os
import signal
import time
from pathlib import Path

import msgspec
from msgspec import structs

from controller.cli.errors import CommandError
from controller.cli.output import say
from controller.job.back_up import back_up
from controller.job.failure import RunFailed
from controller.job.meter import Meter
from controller.job.restore import restore
from controller.model.orders import (
    ABSCTL,
    ORDER_VARIABLE,
    PROGRESS_PORT,
    BackupOrder,
    RestoreOrder,
    Result,
)
from metrics.text import printable

LONGEST_MESSAGE = 700  # in bytes; JSON may double it


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--absctl", default=ABSCTL, metavar="PATH")
    parser.add_argument("--result", default="/dev/termination-log", type=Path, metavar="FILE")
    parser.add_argument("--progress-port", default=PROGRESS_PORT, type=int, help="0 for none")


def execute(args: argparse.Namespace) -> int:
    try:
        order = msgspec.json.decode(os.environ[ORDER_VARIABLE], type=BackupOrder | RestoreOrder)
    except (KeyError, ValueError) as error:
        raise CommandError(f"{ORDER_VARIABLE} holds no order of this release: {error}") from None
    recorded: list[Result] = []

    def record(result: Result) -> None:
        message = printable(result.message).encode()[:LONGEST_MESSAGE].decode(errors="ignore")
        args.result.write_bytes(msgspec.json.encode(structs.replace(result, message=message)))
        recorded.append(result)

    async def run() -> Result:
        meter, task = Meter(), asyncio.current_task()
        assert task is not None
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        if args.progress_port:
            await asyncio.start_server(meter.answer, port=args.progress_port)
        try:
            if isinstance(order, BackupOrder):
                return await back_up(order, args.absctl, meter, record)
            return await restore(order, args.absctl, meter)
        except RunFailed as error:
            return Result(failure=error.reason, message=str(error), counts=error.counts)
        except FileNotFoundError as error:
            cause = str(error).partition("\n")[0]
            return Result(failure="StorageFailed", message=f"The storage is not there: {cause}")
        except asyncio.CancelledError:
            step, percent = structs.astuple(meter.progress)
            message = f"Its pod was stopped at the step '{step}', {percent}% through."
            return recorded[-1] if recorded else Result(failure="Interrupted", message=message)

    started = time.monotonic()
    record(result := asyncio.run(run()))
    say(f"It took {time.monotonic() - started:.2f} s.", result.message)
    return 1 if result.failure else 0
