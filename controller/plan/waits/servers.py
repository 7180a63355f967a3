"""Why the running servers do not agree."""

import errno
import math
import os

from controller.database.client.facts import Silence
from controller.plan.safety.cut_off import cut_off_by_edit
from controller.plan.state.members import Member
from controller.plan.state.quorum import below_quorum
from controller.plan.state.situation import JOIN_GRACE_SECONDS, Situation, names
from controller.plan.steps import EAGER, PATIENT, Wait
from controller.plan.waits.pods import RESTORE, down_wait

_REFUSED = os.strerror(errno.ECONNREFUSED)


def patience(situation: Situation) -> float:
    """Say how long any wait may go without asking the servers, even that of a pause or a hold.

    One may be about to join unseen. And a pod keeps its disk, with its deleted records, unless we
    have seen the cluster settle before it left, and order its refill soon after.
    """
    outside = [member for member in situation.running if member.reply and not member.joined]
    joining = any(situation.just_started(m) and not _is_troubled(m) for m in outside)
    pods = situation.picture.pods.values()
    if joining or any(pod.awaits_verdict and pod.init_state.running for pod in pods):
        return EAGER
    return 1 if outside or (situation.running and situation.agreement is None) else math.inf


def disagreement_wait(situation: Situation) -> Wait:
    running = situation.voters
    too_few = below_quorum(situation) or all(situation.stays_out(member) for member in running)
    if too_few and (missed := _missed_wait(situation)):
        return missed
    if not running:
        return Wait(reason="PodStarting", message="Waiting for the first pod.", poll=PATIENT)
    if silent := [member for member in running if member.facts is None]:
        return _silence(situation, silent)
    for member in running:
        if member.facts and member.facts.duplicate_nodes:
            return Wait(
                reason="DuplicateNodeId",
                message=f"Two servers have the node id {member.facts.duplicate_nodes[0]}. "
                "Stop the one that this cluster does not own.",
            )
    if retired := [member for member in cut_off_by_edit(situation) if member.target is None]:
        message = f"{retired[0].name} is cut off from the others by an earlier edit; {RESTORE}."
        return Wait(reason="NodeJoining", message=message, poll=PATIENT)
    if retired := [m for m in running if m.target is None and situation.stays_out(m)]:
        message = f"{retired[0].name} stays outside the cluster; {RESTORE}."
        return Wait(reason="NodeJoining", message=message, poll=1)
    if outside := [member for member in running if not member.joined]:
        return Wait(reason="NodeJoining", message=f"Waiting for {names(outside)} to join.")
    views = {(m.facts.cluster_key, m.facts.cluster_size) for m in running if m.facts}
    if len(views) > 1 or views.pop()[1] != len(running):
        message = f"Waiting for the {len(running)} running nodes to form one cluster."
        # They are apart for a moment whenever a node joins or leaves.
        since, now = situation.ledger.split, situation.picture.now
        if since is not None and now - since > JOIN_GRACE_SECONDS:
            message += " Check that they reach each other's heartbeat and fabric ports."
        if not all(m.current for m in running) and not any(map(situation.just_started, running)):
            message += " If an edit has cut them off, revert it."
            if retired := [m for m in running if m.target is None]:
                message += f" For {retired[0].name}, {RESTORE}."
        return Wait(reason="NodeJoining", message=message)
    return Wait(
        reason="Migrating",
        message="Waiting for migrations to finish, so that every partition has all its copies.",
        phase="WaitingForMigration",
    )


def partitions_wait(situation: Situation) -> Wait | None:
    for member in situation.running:
        for facts in member.namespaces:
            if facts.lacks_roster:
                return _missed_wait(situation) or Wait(
                    reason="RosterPending",
                    message=f"Namespace {facts.name} gets its roster once all pods have joined, "
                    "and they are at least as many as its replication-factor.",
                )
            if facts.withholds_partitions:
                remedy = (
                    "Bring the missing data back, or accept its loss with the server's `revive`."
                    if facts.dead_partitions
                    else "Bring the missing nodes back, or take them off the roster."
                )
                if not facts.dead_partitions and (missed := _missed_wait(situation)):
                    remedy += f" {missed.message}"
                state = "dead" if facts.dead_partitions else "unavailable"
                return Wait(
                    reason="PartitionsUnavailable",
                    message=f"Namespace {facts.name} has {state} partitions, so no step is taken. "
                    + remedy,
                    poll=1,
                )
    return None


def _missed_wait(situation: Situation) -> Wait | None:
    """Work could go on without an excused pod, but the rest may be too few without it."""
    missed = situation.away or [member for member in situation.members if member.stuck]
    return down_wait(situation, missed) if missed else None


def _silence(situation: Situation, members: list[Member]) -> Wait:
    for member in members:
        # A server refuses connections until it has loaded its storage, however long that takes.
        # And a refusal may be older than the news that it is ready.
        ready = member.pod.condition("ContainersReady") if member.pod else None
        was_up = ready and ready.status == "True" and situation.picture.now - ready.since > 3
        is_new = member.name not in situation.has_served and situation.just_started(member)
        if not isinstance(member.reply, Silence):
            continue
        if was_up or (_is_troubled(member) and not is_new):
            return Wait(
                reason="NodeSilent",
                message=f"{member.name} does not answer ({member.reply.cause}). It may hold the "
                "only copy of a record, so no pod is stopped until it does. Check its log, its "
                "Kubernetes node, and that the operator may reach its port.",
                poll=1,
            )
    causes = {m.reply.cause for m in members if isinstance(m.reply, Silence)}
    if causes and not any(map(situation.just_started, members)):
        for member in members:
            if member.target is None and member.settings is None:
                return Wait(
                    reason="NodeLoading",
                    message=f"{member.name} does not answer, and its config is lost. If its log "
                    f"shows a wait and not a cold start, {RESTORE}.",
                    poll=1,
                )
        return Wait(
            reason="NodeLoading",
            message=f"Waiting for {names(members)} to load and answer ({min(causes)}). "
            "A cold start takes longer the more data there is; the pod's log shows its progress.",
            poll=1,
        )
    return Wait(reason="NodeJoining", message=f"Waiting for {names(members)} to join.")


def _is_troubled(member: Member) -> bool:
    """Whether it is silent in another way than a server that is loading, which refuses."""
    return isinstance(member.reply, Silence) and _REFUSED not in member.reply.cause
