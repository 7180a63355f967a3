"""Plays one script against the real operator, in virtual time."""

import asyncio
import contextlib
import random
import traceback

from msgspec import structs

from tests.sandbox.asd.placement import PARTITIONS
from tests.soak import copies, ending
from tests.soak.clock import VirtualLoop
from tests.soak.events import begin
from tests.soak.process import SLOW_REACTION
from tests.soak.site import Site
from tests.soak.trace import Trace

WRITE_INTERVAL = 1.0
AFTERMATH = 1.0  # for so long after the last edit, even an unhurried operator keeps its pace


def play(script):
    """The trace has a `violation` if a promise was broken."""
    return site_after(script).trace


def site_after(script):
    """Play the script, and return the site as it is left."""
    # The operator jitters its retries with the shared generator.
    state = random.getstate()
    random.seed(script.seed)
    try:
        with asyncio.Runner(loop_factory=VirtualLoop) as runner:
            return runner.run(_supervise(script))
    finally:
        random.setstate(state)


def cut_down(script, kind):
    """Leave out every step that the script does not need in order to fail in this way."""
    for index in reversed(range(len(script.steps))):
        before, (pause, _), after = (
            script.steps[:index],
            script.steps[index],
            script.steps[index + 1 :],
        )
        if after:
            after[0] = round(pause + after[0][0], 2), after[0][1]
        shorter = structs.replace(script, steps=before + after)
        if (violation := play(shorter).violation) and violation.kind == kind:
            script = shorter
    return script


def report(script, trace):
    return "\n".join(
        [*trace.lines, "", repr(script), f"seed {script.seed}: {trace.violation or 'passed'}"]
    )


@contextlib.asynccontextmanager
async def open_site(script):
    """Make a site that is yet to start, and end all its tasks afterwards."""
    trace, tasks = Trace(), {}

    def finished(task):
        del tasks[task]
        if not task.cancelled() and (error := task.exception()):
            trace.fail("exception", "".join(traceback.format_exception(error)))

    def spawn(work):
        task = asyncio.create_task(work)
        tasks[task] = None
        task.add_done_callback(finished)
        return task

    site = Site(script, trace, spawn)
    with site.operator.wired():
        try:
            yield site
        finally:
            while tasks:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)


async def _supervise(script):
    async with open_site(script) as site:
        story, failure = site.spawn(_tell(site, script)), site.spawn(site.trace.failed.wait())
        await asyncio.wait([story, failure], return_when="FIRST_COMPLETED")
    return site


async def _tell(site, script):
    site.start()
    if script.created_first:
        await ending.converge(site)
    site.operator.reaction_seconds = script.reaction_seconds
    client, under_way = site.spawn(_write_records(site)), []
    await asyncio.sleep(0)
    for pause, event in script.steps:
        await asyncio.sleep(pause)
        under_way.append(site.spawn(begin(site, event)))
    await asyncio.gather(*under_way)
    await asyncio.sleep(script.last_pause)
    client.cancel()
    site.trace.note("user", "mends the manifest")
    site.want(ending.mended(ending.reunited(site), script.start))
    if script.unhurried:
        site.spawn(_slow_down(site))
    await ending.converge(site)
    site.operator.link.writes_to_live = None
    await ending.stay_quiet(site)
    if untold := site.oracle.revivals.untold():
        site.trace.fail("revived", untold)
    if script.final_roll:
        await ending.roll_without_copying(site)


async def _slow_down(site):
    await asyncio.sleep(AFTERMATH)
    site.operator.reaction_seconds = max(site.operator.reaction_seconds, SLOW_REACTION)


async def _write_records(site):
    """Write one to each partition at a time, but none to a server that is about to stop."""
    for turn in range(copies.MOST_RECORDS):
        pods = site.kubelets.pods.values()
        if not any(pod.server and copies.is_doomed(site, pod) for pod in pods):
            for name in site.intent.filled_namespaces:
                site.data.write(name, PARTITIONS)
        if turn * WRITE_INTERVAL >= site.script.deletes_after:
            site.oracle.delete_records("test", PARTITIONS // 4)
        await asyncio.sleep(WRITE_INTERVAL)
