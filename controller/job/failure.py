"""How a run fails."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any, TypeVar

from controller.model.orders import Counts

T = TypeVar("T")


class RunFailed(Exception):
    """`reason` is a code that docs/backup.md lists. The message says what the user can do."""

    def __init__(self, reason: str, message: str, counts: Counts | None = None) -> None:
        super().__init__(message)
        self.reason, self.counts = reason, counts


async def all_of(work: Iterable[Coroutine[Any, Any, T]], at_once: int) -> list[T]:
    """Return the results in order. The first failure ends the rest, and is raised as it is."""
    slots = asyncio.Semaphore(at_once)

    async def in_turn(one: Coroutine[Any, Any, T]) -> T:
        try:
            async with slots:
                return await one
        finally:
            one.close()

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(in_turn(one)) for one in work]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]
