"""The steps of a rollback. The old operator returns with the last cluster of its API group."""

from collections.abc import Sequence

from controller.api.size import dig
from controller.cli.errors import CommandError
from controller.cli.output import print_json, say
from controller.cli.takeover.operators import (
    DEPLOYMENTS,
    OURS,
    delete_webhooks,
    find_old_operator,
    install_crd,
    restore_webhooks,
    saved_webhooks,
    scale,
)
from controller.cli.takeover.session import Session, acceptance_of, key_of
from controller.model.annotations import TAKE_OVER
from controller.model.dialect import DIALECTS
from controller.reconcile.observe.manifest import clusters_resource
from controller.reconcile.takeover.survey import (
    WEBHOOK_CONFIGURATIONS,
    document,
    documents,
    make_move,
    survey,
)
from controller.resources.labels import cluster_selector, selector_text
from controller.takeover.estate import Estate, name_of
from controller.takeover.handing_back import (
    next_stage,
    pods_to_restart,
    racks_without_a_set,
    rollback_obstacles,
)
from informers.client import ApiError
from informers.resource import CONFIG_MAPS

_PEER_RUNS = (
    "{} runs, and might delete the pods while their StatefulSet is replaced. Scale it to zero."
)


async def give_back(session: Session) -> int:
    target, peer = session.target, session.peer.name
    estate = await survey(session.client, await session.estate())
    if estate.state == "ours" and estate.record is None:
        raise CommandError(f"{target} was not taken over, so there is nothing to give back")
    obstacles = await _obstacles(session, estate)
    _show(session, obstacles, pods_to_restart(estate))
    if obstacles or session.only_check:
        return 1 if obstacles else 0

    if estate.state != "theirs":
        session.ask(f"Pause {target}, and give it {peer}'s StatefulSets and status back.")
        await session.pause([] if estate.paused else [str(target)])
        # The question may have waited for hours.
        if late := await _obstacles(session, await survey(session.client, await session.estate())):
            raise CommandError(" ".join(late))
        await _hand_back(session)
    elif estate.asked:
        session.ask(f"Remove the annotation {TAKE_OVER} from {target}.")
        await session.patch_cluster(str(target), {"metadata": {"annotations": {TAKE_OVER: None}}})
    fleet = await session.fleet()
    if ours := [key_of(each.manifest) for each in fleet if each.state != "theirs" or each.asked]:
        say(
            "",
            f"{target} is given back, and stays paused with no operator. {peer} cannot start while "
            f"these clusters are this operator's: {', '.join(ours)}. Roll back or delete each.",
        )
        return 0
    await _require_every_set(session)
    if not session.kit.crds and not (await find_old_operator(session.client, session.peer)).runs:
        say(
            "",
            f"{target} is given back. {session.kit_path} does not have {peer}'s own objects: name "
            "the file that the takeover saved with --save. Or else stop this operator, replace "
            f"the CRDs in place by {peer}'s, install {peer}, and resume the clusters.",
        )
    else:
        await _stop_ours(session)
        await _start_old_operator(session)
        await _resume(session, fleet)
    return 0


async def _obstacles(session: Session, estate: Estate) -> list[str]:
    if estate.record is None or estate.state == "theirs":
        return []
    acceptance = acceptance_of(estate)
    if acceptance.refusal or acceptance.cluster is None:
        obstacles = [acceptance.refusal.message] if acceptance.refusal else []
    else:
        obstacles = list(rollback_obstacles(estate, estate.record, acceptance.cluster))
    if (await find_old_operator(session.client, session.peer)).runs:
        obstacles.append(_PEER_RUNS.format(session.peer.name))
    return obstacles


async def _require_every_set(session: Session) -> None:
    for estate in await session.fleet():
        if missing := racks_without_a_set(await survey(session.client, estate)):
            raise CommandError(
                f"{session.peer.name} must not start, as {key_of(estate.manifest)} lacks the "
                f"StatefulSet {', '.join(missing)}, whose pods and claims it might delete. Create "
                f"that from the copy under `clusters` in {session.kit_path}, and run this again"
            )


def _show(session: Session, obstacles: Sequence[str], restarts: Sequence[str]) -> None:
    target, peer = session.target, session.peer.name
    if session.as_json:
        where = {"namespace": target.namespace, "name": target.name, "operator": peer}
        print_json({**where, "obstacles": obstacles, "restarts": restarts})
        return
    if restarts:
        say(f"{peer} will restart the pods that this operator has made: {', '.join(restarts)}.")
    else:
        say(f"{peer} will restart no pod of {target}, as they are all still its own.")
    if obstacles:
        say("", "Obstacles:", *(f"  - {line}" for line in obstacles))


async def _hand_back(session: Session) -> None:
    """Take stage after stage. Each rests on a new look, which also undoes a last write of ours."""
    client, target = session.client, session.target
    ours = selector_text(cluster_selector(target.dialect, target.name))

    async def awaited() -> str:
        estate = await survey(client, await session.estate())
        if estate.record is None:
            return ""
        found = await documents(client, CONFIG_MAPS, target.namespace, label_selector=ours)
        stage = next_stage(estate, estate.record, {name_of(each): each for each in found})
        orphans = any(move.verb == "orphan" for move in stage.moves)
        if orphans and (await find_old_operator(client, session.peer)).runs:
            raise CommandError(_PEER_RUNS.format(session.peer.name))
        try:
            for move in stage.moves:
                await make_move(client, estate, move)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
        return stage.words

    await session.wait(awaited)


async def _stop_ours(session: Session) -> None:
    client, group = session.client, session.peer.dialect.group
    for dialect in (dialect for name, dialect in DIALECTS.items() if name != group):
        try:
            others = await documents(client, clusters_resource(dialect), limit=1)
        except ApiError as error:
            if error.status != 404:
                raise
        else:
            if others:
                session.ask(
                    f"This operator may serve clusters of {dialect.group}, so it is not stopped. "
                    f"It leaves those that are given back alone. Take {group} out of its "
                    "`apiGroups` before you create another."
                )
                return
    deployments = await documents(client, DEPLOYMENTS, label_selector=OURS)
    running = {key_of(found): n for found in deployments if (n := found["spec"]["replicas"])}
    listings = [await documents(client, r, label_selector=OURS) for r in WEBHOOK_CONFIGURATIONS]
    webhooks = [found for listing in listings for found in listing]
    if not deployments:
        say(
            "",
            "If this operator runs elsewhere, stop it. It leaves these clusters alone meanwhile.",
        )
    if running or webhooks:
        session.ask("Stop this operator: scale its Deployment to zero, and delete its webhooks.")
        session.kit.our_replicas |= running
        session.kit.our_webhooks |= saved_webhooks(webhooks)
        session.kit.save(session.kit_path)
        for key in running:
            await scale(client, key, 0)
        await delete_webhooks(client, webhooks)


async def _start_old_operator(session: Session) -> None:
    client, kit, peer = session.client, session.kit, session.peer.name
    session.ask(f"Bring {peer} back: its CRDs, in place, its webhooks and its replicas.")
    await _require_every_set(session)
    for crd in kit.crds.values():
        await install_crd(client, crd, keeping_metadata=False)
    await restore_webhooks(client, kit.webhooks)
    for key, replicas in kit.replicas.items():
        if await document(client, DEPLOYMENTS, *key.split("/")) is None:
            raise CommandError(f"{peer}'s Deployment {key} is gone; install it, and run this again")
        await scale(client, key, replicas)

    async def awaited() -> str:
        old = await find_old_operator(client, session.peer)
        ready = any(dig(found, "status", "readyReplicas") for found in old.deployments)
        if ready or (old.renews_lease and not old.deployments):
            return ""
        return f"Waiting for {peer} to start." + " Start it yourself." * (not kit.replicas)

    await session.wait(awaited)


async def _resume(session: Session, fleet: Sequence[Estate]) -> None:
    keys = [key for each in fleet if (key := key_of(each.manifest)) in session.kit.paused]
    if keys:
        session.ask(f"Resume {', '.join(keys)}.")

    async def awaited() -> str:
        """A webhook answers only a moment after its pod is ready."""
        try:
            for key in (key for key in keys if key in session.kit.paused):
                await session.resume(key)
        except ApiError as error:
            if error.status != 500:
                raise
            return f"Waiting for {session.peer.name}'s webhook to answer."
        return ""

    await session.wait(awaited)
    say("", f"{session.target} is {session.peer.name}'s again.")
