"""Writes of monitors, policies and extra Services. One that fails is reported, and blocks nothing.

It does not fail the pass either, since the backoff after a failed pass would slow a rollout down.
"""

from controller.reconcile.act.context import PassContext
from controller.reconcile.act.converge import Convergence, Write, carry_out_write
from controller.reconcile.observe.memory import Memory, Setback
from controller.reconcile.retries import OPTIONAL_WRITE
from informers.errors import ApiError, Unreachable


def due_writes(memory: Memory, convergence: Convergence, now: float) -> list[Write]:
    """Return the optional writes to try now, and forget the setbacks of what is no longer asked."""
    if convergence.optional is None:
        return []
    memory.setbacks = setbacks = {
        write.subject: setback
        for write in convergence.optional
        if (setback := memory.setbacks.get(write.subject)) and setback.digest == write.digest
    }
    return [
        write
        for write in convergence.optional
        if write.subject not in setbacks or now >= setbacks[write.subject].retry_at
    ]


async def try_write(context: PassContext, write: Write) -> None:
    """Carry out an optional write, and note its failure for status instead of raising it."""
    before = context.memory.setbacks.pop(write.subject, None)
    try:
        await carry_out_write(context, write)
    except (ApiError, Unreachable) as error:
        count = before.count + 1 if before else 1
        verb = "applied" if write.wanted else "deleted"
        message = f"The {write.subject} cannot be {verb}, which is being retried: {error}."
        retry_at = context.situation.picture.now + OPTIONAL_WRITE.after(count)
        context.memory.setbacks[write.subject] = Setback(message, write.digest, count, retry_at)
        context.series.count("acko_reconcile_errors_total", write.activity)
        if before is None or before.message != message:
            context.event("ReconcileError", message, warning=True)


def shortcomings(memory: Memory, convergence: Convergence) -> list[str] | None:
    """Say what is wrong with the optional objects. None while one has yet to be tried."""
    writes = convergence.optional
    if writes is None or any(write.subject not in memory.setbacks for write in writes):
        return None
    failures = [memory.setbacks[write.subject].message for write in writes]
    return unserved_notes(convergence) + failures


def unserved_notes(convergence: Convergence) -> list[str]:
    return [
        f"No {kind} is created: its CRD is missing, or the operator may not list it."
        for kind in convergence.unserved
    ]
