"""Carries out a plan's chores: the writes and commands that disturb no server."""

from collections.abc import Iterable, Mapping

import structlog

from controller.database import commands
from controller.database.config import ports_of, tls_name_of
from controller.database.info import InfoError
from controller.plan import steps
from controller.plan.state.claim_notes import ADOPTED
from controller.plan.steps import Chore, Cleared
from controller.plan.volumes.expansion import REQUESTED, RESIZE, RESIZE_REFUSED
from controller.reconcile.caches import decode_claim
from controller.reconcile.clock import timestamp
from controller.reconcile.memory import Memory
from controller.reconcile.ownership import is_meant_for, name_conflict
from controller.reconcile.work import Work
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


def due_chores(
    memory: Memory, chores: Iterable[Chore | Cleared], now: float
) -> list[Chore | Cleared]:
    memory.commands_sent_at = sent = {
        chore: at
        for chore, at in memory.commands_sent_at.items()
        if now - at < _REPEAT_AFTER[type(chore)]
    }
    return [chore for chore in chores if not (isinstance(chore, NodeChore) and chore in sent)]


async def do_chore(work: Work, planned: Chore | Cleared) -> None:
    match chore := steps.act_of(planned):
        case steps.LeaveBudget(pod=pod):
            await work.patch(kinds.PODS, pod, {"labels": {contract.BUDGETED: None}})
        case steps.PatchPod(pod=pod, labels=labels, annotations=annotations):
            await work.patch(kinds.PODS, pod, {"labels": labels, "annotations": annotations})
        case steps.SetGate():
            await _set_gate(work, chore)
        case steps.OrderCleaning():
            await _order_cleaning(work, chore)
        case steps.CreateClaim():
            await _create_claim(work, chore)
        case steps.PatchClaim():
            await _patch_claim(work, chore)
        case steps.ExpandClaim():
            await _expand_claim(work, chore)
        case steps.DeleteUnboundClaim(claim=claim, resource_version=version):
            await work.delete(kinds.CLAIMS, claim.name, claim.uid, version)
        case steps.DeleteSet(set=ref, resource_version=version):
            await work.delete(kinds.STATEFUL_SETS, ref.name, ref.uid, version)
            work.event(
                "StatefulSetDeleted", f"Deleted the StatefulSet {ref.name}, which ran no server."
            )
        case steps.DeleteConfigMap(config_map=ref):
            await work.delete(kinds.CONFIG_MAPS, ref.name, ref.uid)
        case steps.UpdateScripts(config_map=ref, data=data):
            await work.patch(kinds.CONFIG_MAPS, ref, {}, data=data)
        case _:
            assert isinstance(chore, NodeChore)
            await _command(work, chore)


async def _set_gate(work: Work, chore: steps.SetGate) -> None:
    condition = {
        "type": contract.READINESS_GATE,
        "status": str(chore.open),
        "reason": "NodeCaughtUp" if chore.open else "ServerRestarted",
        "message": chore.message,
        "lastTransitionTime": timestamp(work.situation.picture.now),
    }
    # A merge patch would erase the kubelet's conditions.
    body = {"metadata": {"uid": chore.pod.uid}, "status": {"conditions": [condition]}}
    response = await work.client.patch(
        kinds.PODS,
        work.cluster.namespace,
        chore.pod.name,
        body,
        kind="strategic",
        subresource="status",
    )
    work.caches.keep(kinds.PODS, response)
    if chore.open:
        work.event("ReadinessGateSatisfied", f"{chore.pod.name} has joined and finished migrating.")


async def _order_cleaning(work: Work, chore: steps.OrderCleaning) -> None:
    for name, version in chore.claim_versions.items():
        live = work.caches.keep(
            kinds.CLAIMS, await work.client.get(kinds.CLAIMS, work.cluster.namespace, name)
        )
        if live.metadata.resource_version != version:
            return  # the next pass decides on what it says now
    orders = " ".join(chore.orders)
    await work.patch(kinds.PODS, chore.pod, {"annotations": {contract.VOLUME_ORDERS: orders}})
    work.event(
        "CleaningVolumes", f"{chore.pod.name} cleans its volumes before it starts: {orders}."
    )


async def _create_claim(work: Work, chore: steps.CreateClaim) -> None:
    namespace = work.cluster.namespace
    claim = build_claim(work.cluster, chore.rack, chore.volume, chore.pod)
    try:
        response = await work.client.create(kinds.CLAIMS, namespace, claim)
    except ApiError as error:
        if error.status != 409:
            raise
        response = await _adopt_claim(work, claim["metadata"]["name"], claim["metadata"]["labels"])
    work.caches.keep(kinds.CLAIMS, response)


async def _adopt_claim(work: Work, name: str, labels: Mapping[str, str]) -> bytes:
    """Give a claim that is meant for us our labels. It gets no state, so it is never cleaned."""
    cluster = work.cluster
    found = decode_claim(await work.client.get(kinds.CLAIMS, cluster.namespace, name)).metadata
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
    return await work.client.patch(kinds.CLAIMS, cluster.namespace, name, patch)


async def _patch_claim(work: Work, chore: steps.PatchClaim) -> None:
    metadata: dict[str, object] = {"annotations": chore.annotations}
    if chore.owned is not None:
        disown = {"$patch": "delete", "uid": work.cluster.uid}
        own = owner_reference(work.cluster, controller=False)
        metadata["ownerReferences"] = [own if chore.owned else disown]
    await work.patch(kinds.CLAIMS, chore.claim, metadata)


async def _expand_claim(work: Work, chore: steps.ExpandClaim) -> None:
    notes = {RESIZE: REQUESTED, RESIZE_REFUSED: None}
    request = {"resources": {"requests": {"storage": chore.size}}}
    try:
        await work.patch(kinds.CLAIMS, chore.claim, {"annotations": notes}, spec=request)
    except ApiError as error:
        if error.status not in (403, 422):
            raise
        refusal = f"{chore.size} {int(work.situation.picture.now)} {error.message[:500]}"
        await work.patch(kinds.CLAIMS, chore.claim, {"annotations": {RESIZE_REFUSED: refusal}})
    else:
        work.event(
            "VolumeExpanding", f"Asked for the claim {chore.claim.name} to grow to {chore.size}."
        )


async def _command(work: Work, chore: NodeChore) -> None:
    """A failure is no error of the pass: the nodes' next replies show whether it is still due."""
    probe = work.memory.probe
    work.memory.commands_sent_at[chore] = work.situation.picture.now
    try:
        match chore:
            case steps.Tip(pod=pod, host=host):
                member = next(m for m in work.situation.members if m.name == pod)
                settings = member.settings or work.cluster.racks[0].config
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
                work.event("NodeQuiesceUndone", f"Undid the quiesce of {', '.join(pods)}.")
    except InfoError as error:
        log.info("a node did not take a command", command=type(chore).__name__, error=str(error))
    probe.expire()
