"""The servers that an edit which is no longer wanted keeps apart from the rest.

Say that an edit sets a label which a NetworkPolicy blocks. The first pod that it restarts never
rejoins, so the cluster never settles. Once the edit is reverted, that pod must be restarted all the
same. A failing network looks alike, so only pods on a newer spec than the rest count as cut off.
"""

from collections.abc import Sequence
from operator import attrgetter

from controller.observed.pods import Pod
from controller.plan.state.arrivals import is_returning
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation, agreement_among
from controller.plan.steps import SafeCheck


def check_without(situation: Situation, stopped: Sequence[Member]) -> SafeCheck | None:
    """Return the check that shows the rest to have settled without pods that an edit cut off."""
    cut_off = {member.name for member in cut_off_by_edit(situation)}
    if cut_off.isdisjoint(member.name for member in stopped):
        return None
    return agreement_among([member for member in situation.voters if member.name not in cut_off])


def is_cut_off(situation: Situation, member: Member) -> bool:
    return any(other is member for other in cut_off_by_edit(situation))


def cut_off_by_edit(situation: Situation) -> Sequence[Member]:
    """Find the servers that stay apart from older ones, on a spec that is not wanted.

    The cluster can never settle with them, so they must not wait for that. The older ones must
    have settled among themselves, if they can. None is named while a pod is on its way back, so
    they go one at a time.
    """
    voters = situation.voters
    if situation.formed or all(member.current for member in voters):
        return ()
    if any(is_returning(situation, member) for member in situation.members):
        return ()
    # Servers that are in no cluster all report the same key, so only their specs tell the sides.
    by_key = any(member.joined for member in voters)
    side = {
        m.name: (m.facts.cluster_key,) if by_key else _spec_of(m.pod)
        for m in voters
        if m.facts and m.pod
    }
    for key in sorted(set(side.values())):
        rest = [member for member in voters if side.get(member.name) == key]
        apart = [member for member in voters if side.get(member.name) != key]
        if apart and not any(m.current for m in apart) and _was_parted(situation, rest, apart):
            return apart
    return ()


def _was_parted(situation: Situation, rest: Sequence[Member], apart: Sequence[Member]) -> bool:
    """Whether it is a newer spec that keeps these apart, and the rest are as settled as can be."""
    older, newer = ([m.pod for m in side if m.pod] for side in (rest, apart))
    if any(map(situation.just_started, apart)) or {*map(_spec_of, older)} & {*map(_spec_of, newer)}:
        return False
    wanted = {target.pod_hash for target in situation.targets.values()}
    unwanted = _pod_hashes(newer).isdisjoint(wanted)
    reverted = unwanted and _pod_hashes(older) <= wanted
    strangers = unwanted and _never_met(apart, rest)
    # A few outdated pods that a failing network has split off must not count as the rest.
    leads = len(rest) >= len(apart) or reverted or strangers or all(m.current for m in rest)
    # Of pods that were made within one second, the manifest tells which are the old ones.
    later = (
        reverted and strangers and min(p.created for p in newer) == min(p.created for p in older)
    )
    return (later or _is_newer(newer, older, break_ties=strangers)) and bool(
        agreement_among(rest)
        or (leads and _needs_the_others(rest))
        or (strangers and _left_below_quorum(situation, rest, apart))
    )


def _pod_hashes(pods: Sequence[Pod]) -> set[str]:
    return {pod.metadata.annotations.pod_hash for pod in pods}


def _spec_of(pod: Pod) -> tuple[str, str]:
    """Name its spec and config, but for its CPU and memory, whose resize voids the pod's hash."""
    notes = pod.metadata.annotations
    return notes.shape_hash or notes.pod_hash, notes.config_hash


def _never_met(newer: Sequence[Member], older: Sequence[Member]) -> bool:
    """Whether the newer servers all answer, and list none of the older among their alumni.

    If they have met on these specs, the network has parted them, and not an edit. A pod that was
    made after them does not count, as it may have been brought over from their side.
    """
    alumni = {node for member in newer if member.facts for node in member.facts.departed}
    since = max(min(m.pod.created for m in side if m.pod) for side in (newer, older))
    earlier = (m.facts.node_id for m in older if m.facts and m.pod and m.pod.created <= since)
    return all(member.facts for member in newer) and alumni.isdisjoint(earlier)


def _needs_the_others(rest: Sequence[Member]) -> bool:
    """Whether these form a cluster that cannot settle by itself.

    Strong consistency may keep it from that, or a fill delay that no user is there to lift.
    """
    found = [facts for member in rest for facts in member.namespaces]
    delayed = all(m.facts and m.facts.lacks_users and m.facts.migrate_fill_delay for m in rest)
    stalled = delayed and not any(facts.lead_migrations for facts in found)
    together = all(m.facts and m.facts.cluster_size == len(rest) for m in rest)
    return together and (stalled or any(facts.withholds_partitions for facts in found))


def _left_below_quorum(
    situation: Situation, rest: Sequence[Member], apart: Sequence[Member]
) -> bool:
    """Whether `min-cluster-size` keeps these outside, for want of pods made after them.

    A pod that a roll has just replaced is outside for a moment too, but it is the newest.
    """
    outside = all(map(situation.stays_out, rest)) and all(
        m.joined or situation.stays_out(m) for m in apart
    )
    too_few = len(rest) < rest[0].min_cluster_size <= len(situation.voters)
    first = min(member.pod.created for member in rest if member.pod)
    return outside and too_few and all(m.pod and m.pod.created > first for m in apart)


def _is_newer(pods: Sequence[Pod], others: Sequence[Pod], *, break_ties: bool) -> bool:
    """Whether these were all made, or all restarted in place, after one of the others.

    Times are in whole seconds. With `break_ties`, pods within one count as made in the order of
    their names, or of their servers' starts.
    """
    ties = ("metadata.name", "server_started") if break_ties else ("created",)
    times = [attrgetter("created", tie) for tie in ties]
    configs = {pod.metadata.annotations.config_hash for pod in others}
    notes = (pod.metadata.annotations for pod in pods)
    # A crash is no edit: they must have been given another config.
    in_place = all((n.warm_restart or n.mended_at) and n.config_hash not in configs for n in notes)
    if in_place and min(p.server_started for p in pods) > min(p.server_started for p in others):
        return True
    return any(min(map(when, pods)) > min(map(when, others)) for when in times)
