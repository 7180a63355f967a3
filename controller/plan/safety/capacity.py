"""Whether the nodes that remain have room for the records."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from controller.database.client.facts import Limit, data_limit
from controller.plan.holds.overflow import Overflow
from controller.plan.servers.memory import memory_limit
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.state.targets import Target

# Nodes never hold quite equal shares, and one that evicts stays just below its limit.
_MARGIN = 1.02
_AT_LIMIT = 0.95


def overflow_without(
    situation: Situation, leaving: Sequence[Member], *, for_good: bool = True
) -> Overflow | None:
    """Find a limit that the other running nodes would pass with the share of those that leave.

    While a pod is only on its way back, just the limits past which the server deletes records
    count, and not even those for a namespace that is at them already, as a cache is.
    """
    gone = {member.name for member in leaving}
    for name in sorted(situation.served):
        rest = [
            facts
            for member in situation.sharing
            if member.name not in gone
            for facts in member.namespaces
            if facts.name == name
        ]
        limits = [
            limit
            for facts in rest
            for limit in facts.all_limits
            if for_good or (limit.evicts and limit.used < _AT_LIMIT * limit.bytes)
        ]
        factor = max((facts.replication_factor for facts in rest), default=1)
        if overflow := _overflow(situation, name, limits, len(rest), factor, same_room=True):
            return overflow
    return _out_of_memory(situation, gone) if for_good else None


def _holding(situation: Situation) -> Sequence[Member]:
    """Return the nodes that have each copy once. A quiesced one counts until the nodes settle."""
    return situation.sharing if situation.agreement else situation.running


def _out_of_memory(situation: Situation, gone: Collection[str]) -> Overflow | None:
    """Find a container's limit that the rest would pass. All namespaces count towards it."""
    rest = [member for member in situation.sharing if member.name not in gone]
    limit = min(filter(None, map(memory_limit, rest)), key=lambda each: each.bytes, default=None)
    # With no more nodes than copies, each has all the records already.
    spread = [name for name in sorted(situation.served) if situation.copies(name) <= len(rest)]
    total = sum(member.facts.bytes_in_memory for member in _holding(situation) if member.facts)
    if limit and spread and total / len(rest) >= limit.bytes:
        return Overflow(spread[0], len(rest), limit)
    return None


def overflow_after_edit(situation: Situation, factors: Mapping[str, int]) -> Overflow | None:
    """Judge by the manifest. Where it does not tell a node's room, each step is judged instead."""
    holding = {member.name for member in _holding(situation)}
    idle = Counter(m.set_name for m in situation.running if not (m.name in holding or m.surplus))
    for name in sorted(situation.served):
        nodes, limits = 0, list[Limit]()
        for target in situation.targets.values():
            size = target.rack.size - idle[target.rack.name]
            if size and any(n.name == name for n in target.namespaces):
                nodes += size
                limits += _limits_of_rack(situation, target, name)
        if overflow := _overflow(situation, name, limits, nodes, factors.get(name, 1)):
            return overflow
    return None


def _limits_of_rack(situation: Situation, target: Target, name: str) -> Iterable[Limit]:
    """Return what its nodes report, unless they are about to get other settings."""
    reported = [
        limit
        for member in situation.of_set(target.rack.name)
        if member.settings is target.settings
        for facts in member.namespaces
        if facts.name == name
        for limit in facts.all_limits
    ]
    wanted = next(namespace for namespace in target.namespaces if namespace.name == name)
    return reported or data_limit(0, wanted.data_size, wanted.stop_writes_used_pct)


def _overflow(
    situation: Situation,
    name: str,
    limits: Sequence[Limit],
    nodes: int,
    factor: int,
    *,
    same_room: bool = False,
) -> Overflow | None:
    """Spread what each limit measures over so many nodes. A limit that evicts is named first.

    With `same_room`, today's usage is measured by these limits too, and not by the smallest node's.
    """
    now = [facts for m in _holding(situation) for facts in m.namespaces if facts.name == name]
    if not (limits and now and (copies := situation.copies(name))):
        return None
    # The later of two limits with the same setting replaces the earlier, so the lowest stays.
    lowest = {limit.setting: limit for limit in sorted(limits, key=lambda limit: -limit.bytes)}
    for limit in sorted(lowest.values(), key=lambda limit: not limit.evicts):
        alike = [
            each for facts in now for each in facts.all_limits if each.setting == limit.setting
        ]
        used = sum(each.used for each in alike)
        share = used / min(copies, len(now)) * min(factor, nodes) / nodes
        # A cluster that is too full already must stay free to take edits that make it no worse.
        least = min((each.bytes for each in alike), default=limit.bytes)
        before = used / len(now) / (limit.bytes if same_room else least)
        if share >= limit.bytes and share / limit.bytes > _MARGIN * before:
            return Overflow(name, nodes, limit)
    return None
