"""The steps of a takeover. Each is skipped if it has been taken, so the command can be repeated."""

from collections.abc import Sequence

from controller.api.size import dig
from controller.cli.errors import CommandError
from controller.cli.output import say
from controller.cli.takeover.check import check, show
from controller.cli.takeover.operators import (
    DEPLOYMENTS,
    OURS,
    OldOperator,
    delete_webhooks,
    find_old_operator,
    install_crd,
    our_crds,
    restore_webhooks,
    scale,
)
from controller.cli.takeover.session import Session, key_of, status_in_words
from controller.model.annotations import TAKE_OVER
from controller.reconcile.takeover.survey import documents
from controller.takeover.estate import Estate, name_of

INSTALL = (
    "helm install aerospike-operator deploy/chart -n aerospike-operator --create-namespace "
    "--take-ownership --set image.repository=..."
)


async def take_over(session: Session) -> int:
    target, estate = session.target, await session.estate()
    if estate.state == "returning":
        raise CommandError(f"a rollback of {target} has begun; finish it with --rollback")
    if estate.state == "ours" and estate.record is None:
        raise CommandError(f"{target} has no StatefulSet of {session.peer.name}'s to take over")
    if estate.state == "ours" and session.only_check and not session.as_json:
        say(f"{target} is already taken over. `status {target.name}` shows its inherited pods.")
        return 0
    old, fleet = await find_old_operator(session.client, session.peer), await session.fleet()
    findings = await check(session, old, fleet)
    show(session, findings)
    if findings.obstacles or session.only_check:
        return 1 if findings.obstacles else 0
    await _pause(session, old, fleet)
    await _stop_old_operator(session, old)
    await _replace_crds(session, old)
    await _start_ours(session)
    await _annotate(session)
    await _resume(session)
    if rest := [key_of(e.manifest) for e in await session.fleet() if e.state == "theirs"]:
        say(f"These have no operator until they are taken over too: {', '.join(rest)}")
    return 0


async def _pause(session: Session, old: OldOperator, fleet: Sequence[Estate]) -> None:
    theirs = (e for e in fleet if e.state == "theirs" and not e.paused)
    keys = [key for e in theirs if (key := key_of(e.manifest)) == str(session.target) or old.runs]
    if keys:
        session.ask(f"Pause {', '.join(keys)}. The servers go on serving.")
        await session.pause(keys)


async def _stop_old_operator(session: Session, old: OldOperator) -> None:
    client, peer = session.client, session.peer
    if not (old.runs or old.webhooks):
        return
    steps = [f"scale the Deployment {key_of(found)} to zero" for found in old.deployments]
    steps += (f"delete the {found['kind']} {name_of(found)}" for found in old.webhooks)
    session.ask(f"Stop {peer.name}: {'; '.join(steps) or 'wait until you have done so'}.")
    for found in old.deployments:
        await scale(client, key_of(found), 0)

    async def awaited() -> str:
        if not (await find_old_operator(client, peer)).runs:
            return ""
        if not old.deployments:
            return (
                f"{peer.name} holds its Lease, and its Deployment was not found. Stop it yourself."
            )
        return f"Waiting for {peer.name}'s pods to end, and for its Lease to lapse."

    await session.wait(awaited)
    await delete_webhooks(client, old.webhooks)


async def _replace_crds(session: Session, old: OldOperator) -> None:
    if old.crds:
        names = ", ".join(map(name_of, old.crds))
        session.ask(f"Replace these CRDs by ours, in place, which keeps every object: {names}.")
        for crd in reversed(our_crds(session.peer)):  # the clusters' tells that all are done
            await install_crd(session.client, crd, keeping_metadata=True)


async def _start_ours(session: Session) -> None:
    found = await documents(session.client, DEPLOYMENTS, label_selector=OURS)
    if not found:
        say("", "Unless this operator runs elsewhere, install it now. In another terminal,")
        say("at the top of its checkout, and with the name under which you pushed its image:")
        say(f"  {INSTALL}")
    elif not any(deployment["spec"]["replicas"] for deployment in found):
        keys = list(map(key_of, found))
        session.ask(f"Start this operator: scale the Deployment {', '.join(keys)} up.")
        await restore_webhooks(session.client, session.kit.our_webhooks)
        for key in keys:
            await scale(session.client, key, session.kit.our_replicas.get(key, 1))


async def _annotate(session: Session) -> None:
    target, estate = session.target, await session.estate()
    if not estate.asked and estate.state != "ours":
        session.ask(f"Annotate {target} with {TAKE_OVER}=true. The operator then takes it over.")
        await session.patch_cluster(str(target), {"metadata": {"annotations": {TAKE_OVER: "true"}}})

    async def awaited() -> str:
        now = await session.estate()
        if now.state == "ours" and session.peer.finalizer not in now.finalizers:
            return ""
        if not str(now.status.get("reason")).startswith(("Takeover", "TakingOver")):
            return (
                "Waiting for this operator to be installed and running, and to see the annotation."
            )
        done = len(now.sets) - len(now.peers_sets)
        count = f" {done} of {len(now.record.sets)} racks are ours." if now.record else ""
        return status_in_words(now) + count

    await session.wait(awaited)
    say(f"  {target} is taken over.")


async def _resume(session: Session) -> None:
    key = str(session.target)
    if key in session.kit.paused:
        session.ask(f"Resume {key}.")
        await session.resume(key)
    elif (await session.estate()).paused:
        say("", f"{key} was paused before, and stays so until `kubectl aerospike resume`.")
        return

    async def awaited() -> str:
        now = await session.estate()
        if now.status.get("observedGeneration") != dig(now.manifest, "metadata", "generation"):
            return "Waiting for the operator to see that."
        return "" if now.status.get("phase") == "Completed" else status_in_words(now)

    await session.wait(awaited)
    say(
        "",
        f"{key} is Completed. Its pods stay until an edit or `kubectl aerospike restart` replaces "
        f"them. Uninstall {session.peer.name} only after that.",
    )
