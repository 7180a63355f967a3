"""The last look before a server is stopped or records are given up. Caches are not trusted."""

import asyncio
from collections.abc import Mapping

import structlog
from msgspec import structs

from controller.database.client.sweep import stable_key
from controller.observed.objects import Budget, decode_budget
from controller.observed.pods import Pod
from controller.plan.planner import plan
from controller.plan.state.picture import Picture
from controller.plan.steps import Chore, Cleared, Plan, Restart, SafeCheck
from controller.reconcile.act.context import PassContext
from controller.reconcile.observe.caches import decode_pod
from controller.reconcile.observe.manifest import clusters_resource, decode_manifest
from controller.reconcile.observe.offload import compute
from controller.reconcile.observe.ownership import items_of
from controller.reconcile.observe.picture import with_replies
from controller.resources.labels import cluster_selector, selector_text
from informers.client import ApiError
from informers.resource import BUDGETS, PODS

log = structlog.get_logger(__name__)


async def confirmed(context: PassContext, picture: Picture, cleared: Cleared) -> bool:
    """Whether a live read leads to the very same step, and the safe check then passes."""
    if (live := await _live_picture(context, picture)) is None:
        return False
    probe = context.memory.probe
    if isinstance(cleared.act, Restart):
        # One that was no member a moment ago may have joined, and no safe check would show it.
        checked = cleared.check.pods if cleared.check else ()
        await probe.ask_now({p.name for p in cleared.act.pods} & {*probe.answering()} - {*checked})
    if (await _plan(context, with_replies(live, context.memory))).outcome != cleared:
        log.debug("a live read does not bear the step out")
        return False
    return await passes(context, cleared.check)


async def confirmed_chores(
    context: PassContext, picture: Picture, chores: list[Chore | Cleared]
) -> list[Chore | Cleared]:
    """Leave out the chores that rest on other copies, if a live read does not bear them out."""
    doubtful = [chore for chore in chores if isinstance(chore, Cleared) and chore.needs_live_read]
    if not doubtful:
        return chores
    live = await _live_picture(context, picture)
    still_due = (await _plan(context, live)).chores if live else ()
    refuted = [c for c in doubtful if c not in still_due or not await passes(context, c.check)]
    return [chore for chore in chores if chore not in refuted]


async def _plan(context: PassContext, picture: Picture) -> Plan:
    return await compute(context.memory.weight, plan, picture)


async def passes(context: PassContext, check: SafeCheck | None) -> bool:
    if check is None:
        return True
    probe = context.memory.probe
    endpoints = {pod: probe.endpoint(pod) for pod in check.pods}
    key = await stable_key(
        endpoints, size=len(endpoints), migrating=check.migrating, limit=probe.limit
    )
    if key != check.key:
        log.info("the safe check failed", cause=getattr(key, "cause", "the cluster has changed"))
    return key == check.key


async def _live_picture(context: PassContext, picture: Picture) -> Picture | None:
    """None if the manifest has changed, or the caches are wrong about which servers run."""
    cluster, client, probe = context.cluster, context.client, context.memory.probe
    # First, since a node that has just died takes seconds, in which a read would go stale.
    await probe.ask_now(probe.answering())
    stored, budget = await asyncio.gather(
        client.get(clusters_resource(cluster.dialect), cluster.namespace, cluster.name),
        _live_budget(context, picture),
    )
    manifest = decode_manifest(stored)
    if manifest.intent != context.manifest.intent or manifest.metadata.deletion_timestamp:
        return None

    # After the budget: a granted eviction shows there first, and in its pod only later.
    selector = selector_text(cluster_selector(cluster.dialect, cluster.name))
    listing = await client.list(PODS, cluster.namespace, label_selector=selector)
    pods = {pod.metadata.name: pod for pod in map(decode_pod, items_of(listing))}
    # Aiming the probe at other servers than the next pass will would set off a round each time.
    if _runs(pods) != _runs(picture.pods):
        return None
    return with_replies(structs.replace(picture, pods=pods, budget=budget), context.memory)


def _runs(pods: Mapping[str, Pod]) -> set[str]:
    return {pod.instance for pod in pods.values() if pod.running and pod.address}


async def _live_budget(context: PassContext, picture: Picture) -> Budget | None:
    if picture.budget is None:
        return None
    try:
        meta = picture.budget.metadata
        return decode_budget(await context.client.get(BUDGETS, meta.namespace, meta.name))
    except ApiError as error:
        if error.status == 404:
            return None
        raise
