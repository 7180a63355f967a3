"""The replication factor. Nodes that disagree on it jam the cluster, so it never rolls.

The ledger names the factor in force. Templates, pods' files and nodes all follow the ledger, and
it takes the manifest's value only while every node is there to be told.
"""

from collections.abc import Mapping

from msgspec import structs

from controller.database.config.live import LiveChange, compare, with_replication_factors
from controller.database.config.tree import Config, factors_of
from controller.plan.ledger.entries import Jam, Ledger
from controller.plan.rollout.templates import template_wait
from controller.plan.safety.guard import guard
from controller.plan.safety.membership import is_member
from controller.plan.safety.settlement import budget_wait, settled
from controller.plan.servers.access import unfit_for_users
from controller.plan.state.members import Member, template_settings
from controller.plan.state.quorum import below_quorum
from controller.plan.state.situation import JOIN_GRACE_SECONDS, Situation
from controller.plan.state.targets import differs_in_factors, wanted_factors
from controller.plan.steps import (
    Cleared,
    Decision,
    Recluster,
    ResetHeartbeat,
    Restart,
    SetFactors,
    Wait,
)
from controller.resources.contract import WARM_RESTART

RESETS_BEFORE_RESTART = 2
_MOST_TURNS = 8  # after so many, a server is taken to stay outside for another reason


def track_factors(situation: Situation) -> dict[str, int]:
    """The ledger's `factors`, for just the namespaces that are wanted, run or are to return."""
    running = {
        name: factor
        for member in sorted(situation.members, key=lambda member: member.joined)
        for name, factor in factors_of(member.settings or {}).items()
    }
    recorded = {**situation.ledger.factors, **_fixed_factors(situation)}
    # A pod whose config is lost may have any namespace that its server does not deny.
    for member in situation.members:
        if member.pod and member.settings is None:
            reported = {facts.name: facts.replication_factor for facts in member.namespaces}
            running = {**(reported or recorded), **running}
    absent = {member.set_name for member in situation.members if member.pod is None}
    for name, live in situation.picture.sets.items():
        if live.hibernated_replicas or name in absent:
            running = {
                **recorded,
                **factors_of(template_settings(situation.picture, name)),
                **running,
            }
    return {
        name: recorded.get(name, running.get(name, wanted))
        for name, wanted in {**running, **wanted_factors(situation.cluster)}.items()
    }


def _fixed_factors(situation: Situation) -> dict[str, int]:
    """Return the factors that all servers report, and that cannot follow the ledger.

    Strong consistency allows no change, and the files of a retired rack get none.
    """
    if not (situation.picture.replies_current and all(m.facts for m in situation.running)):
        return {}
    retired = (member.settings or {} for member in situation.members if member.target is None)
    fixed = [pair for settings in retired for pair in factors_of(settings).items()]
    reported = (facts for m in situation.running if m.joined for facts in m.namespaces)
    fixed += ((n.name, n.replication_factor) for n in reported if n.strong_consistency)
    return {
        name: factor
        for name, factor in fixed
        if {facts.replication_factor for facts in situation.served.get(name, ())} == {factor}
    }


def settings_in_force(situation: Situation, member: Member) -> Config | None:
    """What the pod must start from next, if that is its own settings with other factors."""
    factors = situation.ledger.factors
    if member.settings is None or not differs_in_factors(member.settings, factors):
        return None
    return with_replication_factors(member.settings, factors)


def adopt_factors(situation: Situation) -> Decision | None:
    in_force = situation.ledger.factors
    wanted = {**in_force, **wanted_factors(situation.cluster)}
    # A retired rack's ConfigMap no longer changes, so its pods would restart on the old factor.
    if wanted == in_force or any(member.target is None for member in situation.members):
        return None
    # A server that is secured ahead of the rest has no user who may tell it, until all are.
    if unfit_for_users(situation) and any(
        m.facts and m.facts.lacks_users for m in situation.running
    ):
        return None
    check = settled(situation)
    # A pod that is on its way would start on the old factor, and jam those that get the new.
    if isinstance(check, Wait) and not all(member.stuck for member in situation.members):
        return Decision(outcome=structs.replace(check, changing=True))
    # A pod that is being evicted could be left with an only copy, or leave in mid migration.
    if situation.running and (evicting := budget_wait(situation)):
        return Decision(outcome=structs.replace(evicting, changing=True))
    announce = Wait(
        reason="ChangingReplicationFactor",
        message="Changing the replication factor on all nodes.",
        poll=0,
        changing=True,
    )
    return Decision(outcome=announce, ledger=structs.replace(situation.ledger, factors=wanted))


def enforce_factors(situation: Situation) -> Decision | None:
    """Never waits for a settled cluster: a jammed one does not settle."""
    ledger, now = situation.ledger, int(situation.picture.now)
    changes = {
        member.name: found
        for member in situation.running
        if not member.departing and (found := _factor_changes(situation, member))
    }
    # A server that has yet to get the users takes no order. It can only start anew, or get them.
    for member in situation.named(list(changes)):
        if member.facts and member.facts.lacks_users:
            del changes[member.name]
            if _would_follow(situation, member) and (
                restart := _restart_outsider(situation, member)
            ):
                return Decision(outcome=restart)
    if changes:
        if situation.agreement is None and not (ledger.jam and ledger.jam.pod):
            ledger = structs.replace(ledger, jam=Jam(pod=min(changes), since=now))
        return Decision(outcome=SetFactors(changes=changes), ledger=ledger)
    if ledger.jam is not None:
        return _free(situation, ledger, ledger.jam)
    if situation.agreement is not None and _awaits_recluster(situation):
        return Decision(outcome=Recluster())
    return None


def track_jam(situation: Situation) -> Jam | None:
    """Return the ledger's `jam`.

    One that we did not see begin shows as servers that have long been apart, and allow no
    migration. That is also so for a moment at any change, so it counts only while it lasts.
    """
    jam, split, now = situation.ledger.jam, situation.ledger.split, int(situation.picture.now)
    answering = [member for member in situation.running if member.facts]
    moving = [m.facts.migrate_allowed for m in answering if m.facts and m.joined]
    if not (situation.picture.replies_current and answering):
        return jam
    if jam and jam.pod:
        whole = len(moving) == len(answering) or (moving and jam.resets >= _MOST_TURNS)
        return None if whole and all(moving) else jam
    if any(moving) or below_quorum(situation) or (jam and not moving and jam.resets >= _MOST_TURNS):
        return None
    stalled = moving and split is not None and now - split > JOIN_GRACE_SECONDS
    return jam or (Jam(pod="", since=now) if stalled else None)


def _factor_changes(situation: Situation, member: Member) -> tuple[LiveChange, ...]:
    cluster, in_force = situation.cluster, situation.ledger.factors
    reported: Mapping[str, int] = {n.name: n.replication_factor for n in member.namespaces}
    if all(in_force.get(name, factor) == factor for name, factor in reported.items()):
        return ()
    served = {"namespaces": [{"name": name} for name in reported]}
    return compare(
        with_replication_factors(served, reported),
        with_replication_factors(served, {**reported, **in_force}),
        edition=cluster.edition,
        version=member.version,
    ).replication_factors


def _awaits_recluster(situation: Situation) -> bool:
    principal = max(situation.voters, key=lambda member: member.rank).facts
    if principal and principal.lacks_users:
        return False  # it takes no order, and the restarts that bring the users recluster too
    every = [facts for member in situation.running for facts in member.namespaces]
    if any(facts.quiesced or facts.pending_quiesce for facts in every):
        return False
    return any(
        facts.effective_replication_factor
        != min(facts.replication_factor, len(situation.served[facts.name]))
        for facts in every
        if not facts.strong_consistency
    )


def _free(situation: Situation, ledger: Ledger, jam: Jam) -> Decision | None:
    """Equal values alone do not end a jam. The cluster has to form anew."""
    now = situation.picture.now
    answering = [member for member in situation.running if member.facts and not member.departing]
    if len(answering) < 2 or now - jam.since < situation.picture.policy.jam_grace * (
        1 + jam.resets
    ):
        return None
    ledger = structs.replace(ledger, jam=Jam(pod=jam.pod, since=int(now), resets=jam.resets + 1))
    # A reset stops no process, so it is safe for in-memory data. On the principal, which has the
    # highest id, it does nothing, and a server that lacks its users refuses it.
    *others, principal = sorted(answering, key=lambda member: member.rank)
    willing = [member for member in others if member.facts and not member.facts.lacks_users]
    odd = [m for m in answering if m.name == jam.pod and jam.resets == RESETS_BEFORE_RESTART]
    if not willing and jam.resets < _MOST_TURNS:
        odd = [m for m in (*others, principal) if _would_follow(situation, m)]
    for member in odd:
        if restart := _restart_outsider(situation, member):
            return Decision(outcome=restart, ledger=ledger)
    return Decision(outcome=ResetHeartbeat(pod=(willing or [principal])[0].name), ledger=ledger)


def _would_follow(situation: Situation, member: Member) -> bool:
    """Whether its next server would start with the factors in force."""
    return member.target is not None and not template_wait(situation, [member])


def _restart_outsider(situation: Situation, member: Member) -> Cleared | None:
    """Restart a server that is outside the cluster. One whose pod has records stays in that."""
    restart, pod = Restart(pods=(member.ref,), reason="ConfigChanged"), member.pod
    if is_member(situation, member):
        can_warm = situation.cluster.edition.warm_restart and not member.inherited
        file_is_right = member.settings and not settings_in_force(situation, member)
        if not (pod and can_warm and file_is_right) or is_member(situation, member, pod_stays=True):
            return None
        restart = structs.replace(restart, warm={WARM_RESTART: pod.instance})
    verdict = guard(situation, restart)
    return verdict if isinstance(verdict, Cleared) else None
