"""Carries out a plan's chores: the writes and commands that disturb no server."""

from collections.abc import Iterable, Mapping

import structlog

from controller.database.client import commands
from controller.database.client.info import InfoError
from controller.database.config.tree import ports_of, tls_name_of
from controller.model.clock import timestamp
from controller.plan import steps
from controller.plan.state.claim_notes import ADOPTED
from controller.plan.steps import Chore, Cleared
from controller.plan.volumes.expansion import REQUESTED, RESIZE, RESIZE_REFUSED
from controller.reconcile.act.context import PassContext
from controller.reconcile.observe.caches import decode_claim
from controller.reconcile.observe.memory import Memory
from controller.reconcile.observe.ownership import is_meant_for, name_conflict
from controller.resources import contract
from controller.resources.claims import build_claim
from controller.resources.labels import owner_reference
from informers import resource as kinds
from informers.client import ApiError

log = structlog.get_logger(__name__)

NodeChore = steps.Tip | steps.ForgetDeparted | steps.SetFillDelay | steps.UndoQuiesce
# Seconds before the same command is sent again, should it have had no effect.
_REPEAT_AFTER: dict[type, float] = {
    steps.Tip: 5,
    steps.ForgetDeparted: 60,
    steps.SetFillDelay: 1,
    steps.UndoQuiesce: 1,
}
_REMEMBERED = max(_REPEAT_AFTER.values())


def due_chores(
    memory: Memory, chores: Iterable[Chore | Cleared], now: float
) -> list[Chore | Cleared]:
    memory.commands_sent_at = sent = {
        chore: at for chore, at in memory.commands_sent_at.items() if now - at < _REMEMBERED
    }
    recent = {chore for chore, at in sent.items() if now - at < _REPEAT_AFTER[type(chore)]}
    return [chore for chore in chores if not (isinstance(chore, NodeChore) and chore in recent)]


def is_repeat(memory: Memory, chore: Chore | Cleared) -> bool:
    """Whether it is a command that is due again, perhaps for want of the step that it holds up."""
    return isinstance(chore, NodeChore) and chore in memory.commands_sent_at


async def do_chore(context: PassContext, planned: Chore | Cleared) -> None:
    await write_notes(context, planned)
    match chore := steps.act_of(planned):
        case steps.SeeOff():
            pass  # its notes are all that it writes
        case steps.Refill():
            await _order_refill(context, chore)
        case steps.LeaveBudget(pod=pod):
            await context.patch(kinds.PODS, pod, {"labels": {contract.BUDGETED: None}})
        case steps.PatchPod(pod=pod, labels=labels, annotations=annotations):
            await context.patch(kinds.PODS, pod, {"labels": labels, "annotations": annotations})
        case steps.SetGate():
            await _set_gate(context, chore)
        case steps.OrderCleaning():
            await _order_cleaning(context, chore)
        case steps.CreateClaim():
            await _create_claim(context, chore)
        case steps.PatchClaim():
            await _patch_claim(context, chore)
        case steps.ExpandClaim():
            await _expand_claim(context, chore)
        case steps.DeleteUnboundClaim(claim=claim, resource_version=version):
            await context.delete(kinds.CLAIMS, claim.name, claim.uid, version)
        case steps.DeleteSet(set=ref, resource_version=version):
            await context.delete(kinds.STATEFUL_SETS, ref.name, ref.uid, version)
            context.event(
                "StatefulSetDeleted", f"Deleted the StatefulSet {ref.name}, which ran no server."
            )
        case steps.DeleteConfigMap(config_map=ref):
            await context.delete(kinds.CONFIG_MAPS, ref.name, ref.uid)
        case steps.UpdateScripts(config_map=ref, data=data):
            await context.patch(kinds.CONFIG_MAPS, ref, {}, data=data)
        case _:
            assert isinstance(chore, NodeChore)
            await _command(context, chore)


async def write_notes(context: PassContext, planned: Chore | steps.Step | Cleared) -> None:
    """Put on claims what the guard wants noted before an act."""
    for note in planned.notes if isinstance(planned, Cleared) else ():
        await _patch_claim(context, note)


async def _order_refill(context: PassContext, chore: steps.Refill) -> None:
    """Date the order by the start of the pass, as the last look is no older than that."""
    verdict = " ".join((str(int(context.situation.picture.now)), *chore.orders))
    await context.patch(kinds.PODS, chore.pod, {"annotations": {contract.REFILL: verdict}})
    context.event(
        "PodRefilling",
        f"{chore.pod.name} is told to start empty in namespace {', '.join(chore.namespaces)} and "
        "refill from the others, so that no deleted record returns.",
    )


async def _set_gate(context: PassContext, chore: steps.SetGate) -> None:
    condition = {
        "type": contract.READINESS_GATE,
        "status": str(chore.open),
        "reason": "NodeCaughtUp" if chore.open else "ServerRestarted",
        "message": chore.message,
        "lastTransitionTime": timestamp(context.situation.picture.now),
    }
    status = {"conditions": [condition]}
    await context.patch(kinds.PODS, chore.pod, {}, subresource="status", status=status)
    if chore.open:
        context.event(
            "ReadinessGateSatisfied", f"{chore.pod.name} has joined and finished migrating."
        )


async def _order_cleaning(context: PassContext, chore: steps.OrderCleaning) -> None:
    for name, version in chore.claim_versions.items():
        live = context.caches.keep(
            kinds.CLAIMS, await context.client.get(kinds.CLAIMS, context.cluster.namespace, name)
        )
        if live.metadata.resource_version != version:
            return  # the next pass decides on what it says now
    orders = " ".join(chore.orders)
    await context.patch(kinds.PODS, chore.pod, {"annotations": {contract.VOLUME_ORDERS: orders}})
    context.event(
        "CleaningVolumes", f"{chore.pod.name} cleans its volumes before it starts: {orders}."
    )


async def _create_claim(context: PassContext, chore: steps.CreateClaim) -> None:
    namespace = context.cluster.namespace
    claim = build_claim(context.cluster, chore.rack, chore.volume, chore.pod)
    try:
        with context.writing(kinds.CLAIMS, claim["metadata"]["name"]):
            response = await context.client.create(kinds.CLAIMS, namespace, claim)
    except ApiError as error:
        if error.status != 409:
            raise
        response = await _adopt_claim(
            context, claim["metadata"]["name"], claim["metadata"]["labels"]
        )
    context.caches.keep(kinds.CLAIMS, response)


async def _adopt_claim(context: PassContext, name: str, labels: Mapping[str, str]) -> bytes:
    """Give a claim that is meant for us our labels. It gets no state, so it is never cleaned."""
    cluster = context.cluster
    found = decode_claim(await context.client.get(kinds.CLAIMS, cluster.namespace, name)).metadata
    if not is_meant_for(found, cluster):
        remedy = "Give the cluster or its volume another name"
        if contract.CLUSTER not in found.labels:
            remedy += (
                f", or hand the claim over with `kubectl label pvc {name} --namespace "
                f"{cluster.namespace} {contract.CLUSTER}={cluster.name}`. The cluster then "
                "writes to it, and with cascadeDelete deletes it in the end"
            )
        raise name_conflict("claim", name, remedy)
    notes = {"labels": labels, "annotations": {ADOPTED: "true"}}
    patch = {"metadata": {"resourceVersion": found.resource_version, **notes}}
    return await context.client.patch(kinds.CLAIMS, cluster.namespace, name, patch)


async def _patch_claim(context: PassContext, chore: steps.PatchClaim) -> None:
    metadata: dict[str, object] = {"annotations": chore.annotations}
    if chore.labels:
        metadata["labels"] = chore.labels
    if chore.owned is not None:
        disown = {"$patch": "delete", "uid": context.cluster.uid}
        own = owner_reference(context.cluster, controller=False)
        metadata["ownerReferences"] = [own if chore.owned else disown]
    await context.patch(kinds.CLAIMS, chore.claim, metadata)


async def _expand_claim(context: PassContext, chore: steps.ExpandClaim) -> None:
    notes = {RESIZE: REQUESTED, RESIZE_REFUSED: None}
    request = {"resources": {"requests": {"storage": chore.size}}}
    try:
        await context.patch(kinds.CLAIMS, chore.claim, {"annotations": notes}, spec=request)
    except ApiError as error:
        if error.status not in (403, 422):
            raise
        refusal = f"{chore.size} {int(context.situation.picture.now)} {error.message[:500]}"
        await context.patch(kinds.CLAIMS, chore.claim, {"annotations": {RESIZE_REFUSED: refusal}})
    else:
        context.event(
            "VolumeExpanding", f"Asked for the claim {chore.claim.name} to grow to {chore.size}."
        )


async def _command(context: PassContext, chore: NodeChore) -> None:
    """A failure is no error of the pass: the nodes' next replies show whether it is still due."""
    probe = context.memory.probe
    context.memory.commands_sent_at[chore] = context.situation.picture.now
    try:
        match chore:
            case steps.Tip(pod=pod, host=host):
                member = next(m for m in context.situation.members if m.name == pod)
                settings = member.settings or context.cluster.racks[0].config
                ports = ports_of(settings)
                port = ports.get("heartbeat") or ports["tls-heartbeat"]
                tls_name = "" if "heartbeat" in ports else tls_name_of(settings, "heartbeat")
                await commands.tip(probe.endpoint(pod), host, port, tls_name)
            case steps.ForgetDeparted(pod=pod, seeds=seeds):
                await commands.forget_departed(probe.endpoint(pod), seeds)
            case steps.SetFillDelay(pod=pod, seconds=seconds):
                await commands.set_fill_delay(probe.endpoint(pod), seconds)
            case steps.UndoQuiesce(pods=pods):
                for pod in pods:
                    await commands.undo_quiesce(probe.endpoint(pod))
                await commands.recluster(map(probe.endpoint, probe.answering()))
                context.event("NodeQuiesceUndone", f"Undid the quiesce of {', '.join(pods)}.")
    except InfoError as error:
        log.info("a node did not take a command", command=type(chore).__name__, error=str(error))
    probe.expire()
