"""Carries out a plan's one step."""

import functools

import msgspec

from controller.database.client import commands
from controller.database.client.facts import NodeFacts
from controller.database.client.info import Endpoint
from controller.database.users.access import AccessError, replace_known_passwords, sync_access
from controller.model.cluster import AccessControl
from controller.observed.pods import LIVE_CONFIG, MENDED_AT, RESIZING
from controller.plan import steps
from controller.plan.rollout.needs import LiveAttempt, LiveState, live_attempt_of
from controller.plan.rollout.resize import REFUSED
from controller.plan.servers.access import pods_on_public_password
from controller.plan.state.picture import Picture
from controller.plan.volumes.claims import released_annotations
from controller.reconcile.act.chores import write_notes
from controller.reconcile.act.confirm import confirmed
from controller.reconcile.act.context import PassContext
from controller.reconcile.observe.kept_logins import remember_logins
from controller.reconcile.observe.picture import doubtful_images
from controller.reconcile.retries import ACCESS_PAUSE
from controller.resources.contract import CONFIG_HASH, HIBERNATED, POD_HASH, SERVER_CONTAINER, WOKEN
from controller.resources.logins import ADMIN_KEY, SEAL_KEY
from informers import resource as kinds
from informers.client import ApiError


async def take_step(
    context: PassContext, picture: Picture, planned: steps.Step | steps.Cleared
) -> bool:
    """Take a step, and return False if the last look stopped it."""
    if isinstance(planned, steps.Cleared) and not await confirmed(context, picture, planned):
        return False
    await write_notes(context, planned)
    probe, step = context.memory.probe, steps.act_of(planned)
    try:
        match step:
            case steps.Grow(pods=pods):  # the StatefulSets have been applied by now
                context.event("RackScaleUp", f"Adding {', '.join(pods)}.")
            case steps.Shrink():
                await _shrink(context, step)
            case steps.Restart():
                await _restart(context, step)
            case steps.Resize():
                await _resize(context, step)
            case steps.Hibernate(sets=sets):
                for ref, had in sets.items():
                    note = {"annotations": {HIBERNATED: str(had)}}
                    await context.patch(kinds.STATEFUL_SETS, ref, note, spec={"replicas": 0})
            case steps.Wake(sets=sets):
                for ref, had in sets.items():
                    since = str(int(picture.now)) if had else None
                    notes = {"annotations": {HIBERNATED: None, WOKEN: since}}
                    back = {"spec": {"replicas": had}} if had else {}
                    await context.patch(kinds.STATEFUL_SETS, ref, notes, subresource="", **back)
            case steps.ReleaseClaims():
                await _release(context, step)
            case steps.Reconfigure():
                await _reconfigure(context, step)
            case steps.SetFactors(changes=changes):
                for pod, of_pod in changes.items():
                    await commands.set_live(probe.endpoint(pod), of_pod)
                    context.series.count("acko_dynamic_config_updates_total")
                context.event(
                    "DynamicConfigApplied", f"Set the replication factor on {', '.join(changes)}."
                )
            case steps.Recluster():
                await _recluster(context)
            case steps.ResetHeartbeat(pod=pod):
                await commands.reset_heartbeats(probe.endpoint(pod))
                message = (
                    f"Had {pod} join anew, to free nodes that disagreed on a replication factor."
                )
                context.event("ClusterUnjammed", message, warning=True)
            case steps.Quiesce(pods=pods):
                for pod in pods:
                    await commands.quiesce(probe.endpoint(pod))
                await _recluster(context)
                context.event("NodeQuiesced", f"Quiesced {', '.join(pods)}.")
            case steps.SetRoster():
                await _set_roster(context, step)
            case steps.SyncAccess():
                await _manage_access(context, step)
    finally:
        probe.expire()
    return True


async def _recluster(context: PassContext) -> None:
    probe = context.memory.probe
    await commands.recluster(map(probe.endpoint, probe.answering()))


async def _shrink(context: PassContext, step: steps.Shrink) -> None:
    precondition = {"resourceVersion": step.resource_version}
    await context.patch(
        kinds.STATEFUL_SETS, step.set, precondition, spec={"replicas": step.replicas}
    )
    context.event("RackScaleDown", f"Removing {', '.join(step.pods)}. {step.note}".strip())


async def _restart(context: PassContext, step: steps.Restart) -> None:
    # Claims go first, or the new pod would take them again. Kubernetes keeps them while in use.
    for claim in step.claims:
        await context.delete(kinds.CLAIMS, claim.name, claim.uid)
        context.event("PVCCleanedUp", f"Deleted the local claim {claim.name}.")
    for pod in step.pods:
        if step.warm is None:
            await context.delete(kinds.PODS, pod.name, pod.uid)
            context.series.count("acko_cold_restarts_total")
        else:
            notes = {**step.warm, LIVE_CONFIG: None, MENDED_AT: None}
            await context.patch(kinds.PODS, pod, {"annotations": notes})
            context.series.count("acko_warm_restarts_total")
        reason = "PodColdRestarted" if step.warm is None else "PodWarmRestarted"
        context.event(reason, f"Restarting {pod.name} ({step.reason}).")


async def _resize(context: PassContext, step: steps.Resize) -> None:
    async def note(state: object) -> None:
        notes = {POD_HASH: "resizing", RESIZING: f"{step.pod_hash} {state}"}
        await context.patch(kinds.PODS, step.pod, {"annotations": notes})

    if not step.again:
        await note(int(context.situation.picture.now))
    spec = {"containers": [{"name": SERVER_CONTAINER, "resources": step.resources}]}
    try:
        await context.patch(kinds.PODS, step.pod, {}, subresource="resize", spec=spec)
    except ApiError as error:
        if error.status not in (400, 403, 404, 422):
            raise
        await note(REFUSED)
        message = f"{step.pod.name} will be restarted instead, as Kubernetes said: {error.message}"
        context.event("ResizeRefused", message, warning=True)
    else:
        context.event("PodResizing", f"Resizing {step.pod.name} in place.")


async def _release(context: PassContext, step: steps.ReleaseClaims) -> None:
    for claim in step.keep:
        notes = released_annotations(context.situation.picture.claims[claim.name])
        await context.patch(kinds.CLAIMS, claim, {"annotations": notes})
    for claim in step.delete:
        await context.delete(kinds.CLAIMS, claim.name, claim.uid)
        context.event("PVCCleanedUp", f"Deleted the claim {claim.name}, whose data is elsewhere.")


async def _reconfigure(context: PassContext, step: steps.Reconfigure) -> None:
    async def record(state: LiveState, **more: str) -> None:
        changes = tuple((change.path, change.old, change.new) for change in step.changes)
        attempt = msgspec.json.encode(LiveAttempt(step.config_hash, state, changes)).decode()
        await context.patch(kinds.PODS, step.pod, {"annotations": {LIVE_CONFIG: attempt, **more}})

    if not step.changes:
        notes = {CONFIG_HASH: step.config_hash}
        if step.while_down:
            notes[MENDED_AT] = str(int(context.situation.picture.now))
        await context.patch(kinds.PODS, step.pod, {"annotations": notes})
        return
    await record("Pending")
    try:
        await commands.set_live(context.memory.probe.endpoint(step.pod.name), step.changes)
    except commands.LiveChangeError as error:
        # An attempt that was cut short may have left changes which this one has not undone.
        earlier = live_attempt_of(context.situation.picture.pods[step.pod.name])
        untouched = error.undone and not (earlier and earlier.state == "Pending")
        await record("Failed" if untouched else "Degraded")
        message = f"{step.pod.name} will be restarted instead, as {error}."
        context.event("DynamicConfigStatusFailed", message, warning=True)
    else:
        # The new hash also points the pod at the new file, for its next start.
        await record("Applied", **{CONFIG_HASH: step.config_hash})
        context.series.count("acko_dynamic_config_updates_total")
        paths = ", ".join(change.path for change in step.changes)
        context.event("DynamicConfigApplied", f"Set {paths} on {step.pod.name}.")


async def _set_roster(context: PassContext, step: steps.SetRoster) -> None:
    for namespace, nodes in step.rosters.items():
        for member in context.situation.named(step.told):
            if any(facts.name == namespace for facts in member.namespaces):
                await commands.set_roster(
                    context.memory.probe.endpoint(member.name), namespace, nodes
                )
        context.event("RosterUpdated", f"The roster of namespace {namespace} is {','.join(nodes)}.")
    if step.rejoins:
        await commands.reset_heartbeats(context.memory.probe.endpoint(step.rejoins))
    else:
        await _recluster(context)


async def _manage_access(context: PassContext, step: steps.SyncAccess) -> None:
    """A failure is reported and retried, but holds up no other step."""
    memory, control = context.memory, context.cluster.access_control
    assert control is not None
    manage = _replace_known_passwords if step.known_passwords_only else _sync_access
    try:
        await manage(context, control, memory.probe.endpoint(step.pod))
    except AccessError as error:
        memory.access_error = str(error)
        memory.access_retry_at = context.situation.picture.now + ACCESS_PAUSE
        context.series.count("acko_acl_sync_total", "error")
    else:
        memory.access_error = ""


async def _replace_known_passwords(
    context: PassContext, control: AccessControl, node: Endpoint
) -> None:
    picture, credentials = context.situation.picture, context.memory.credentials
    default = None if context.situation.ledger.access else credentials.generated[ADMIN_KEY]
    users = await replace_known_passwords(
        node, control, default_password=default, tls_files=credentials.tls
    )
    context.memory.checked_images = doubtful_images(picture)
    if users:
        message = f"Replaced the publicly known password of user {', '.join(users)}."
        context.event("KnownPasswordReplaced", message, warning=True)


async def _sync_access(context: PassContext, control: AccessControl, node: Endpoint) -> None:
    picture, memory = context.situation.picture, context.memory
    credentials = memory.credentials
    if not all(user.secret_name for user in control.users):
        _check_images_are_running(picture)
    seal = credentials.generated[SEAL_KEY]
    await sync_access(
        node,
        control,
        credentials.passwords,
        tls_files=credentials.tls,
        on_logins=functools.partial(remember_logins, context.client, context.cluster, seal),
        peers=map(memory.probe.endpoint, memory.probe.answering()),
        keep_public_password=bool(pods_on_public_password(picture)),
    )
    memory.synced_access = picture.access
    context.series.count("acko_acl_sync_total", "success")
    context.event("ACLSyncCompleted", "Users and roles match the manifest.")


def _check_images_are_running(picture: Picture) -> None:
    """A pod that is down cannot be asked for its version, so one of its image must stand for it."""
    answering = {
        pod.image
        for name, pod in picture.pods.items()
        if isinstance(picture.replies.get(name), NodeFacts)
    }
    if unasked := [name for name, pod in picture.pods.items() if pod.image not in answering]:
        raise AccessError(
            f"PKIOnly users depend on the server's version, and {min(unasked)} cannot be asked"
        )
