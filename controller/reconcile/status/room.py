"""`status.room`: how near each namespace is to the first limit that it will meet."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from controller.database.client.facts import Limit, NamespaceFacts
from controller.database.client.limits import WRITE_BLOCKS
from controller.plan.servers.memory import MEMORY_LIMIT, memory_limit
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation

LOW_FROM = 80  # percent of the limit
# A figure is stored again only once it has moved this far, so that an idle cluster causes no write.
_PERCENT_STEP, _RECORDS_STEP = 3, 0.1
_EVICTION_LAG = 1.05  # eviction keeps a namespace about at its threshold, not below it
_LARGER = "raise its data-size or filesize, or add a file or device"
_REMEDIES = {
    "stop-writes-used-pct": _LARGER,
    WRITE_BLOCKS: f"{_LARGER} (each keeps some blocks for defragmentation)",
    "stop-writes-sys-memory-pct": "give the pods more memory, or nodes that have more free",
    MEMORY_LIMIT: "raise podSpec.aerospikeContainer.resources.limits.memory",
}

Entry = dict[str, Any]


class Fullest(NamedTuple):
    share: float
    limit: str
    pod: str
    state: str


def fullest_by_namespace(situation: Situation) -> dict[str, Fullest]:
    found: dict[str, Fullest] = {}
    for member in situation.running:
        for facts in member.namespaces:
            here, most = on_node(member, facts), found.get(facts.name)
            if most is None or (here.state == "Full", here.share) > (
                most.state == "Full",
                most.share,
            ):
                found[facts.name] = here
    return found


def on_node(member: Member, facts: NamespaceFacts) -> Fullest:
    limits = [*facts.all_limits, *filter(None, [memory_limit(member)])]
    first = max((limit for limit in limits if not limit.evicts), key=_share, default=None)
    if first is None:
        return Fullest(0, "", member.name, "Full" if facts.stop_writes else "OK")
    if facts.stop_writes or (first.setting != MEMORY_LIMIT and _share(first) >= 1):
        return Fullest(1, first.setting, member.name, "Full")
    # A cache stays at a threshold that evicts what this limit measures, and so never meets it.
    before_it = (e for e in limits if e.evicts and e.used == first.used and e.bytes < first.bytes)
    evicting = max(before_it, key=_share, default=None)
    if evicting and _share(evicting) <= _EVICTION_LAG:
        state = "Evicting" if _share(evicting) * _EVICTION_LAG >= 1 else "OK"
        return Fullest(min(1, _share(evicting)), evicting.setting, member.name, state)
    state = "Low" if 100 * _share(first) >= LOW_FROM else "OK"
    return Fullest(min(1, _share(first)), first.setting, member.name, state)


def stop_writes_share(member: Member, facts: NamespaceFacts) -> float:
    """Return how much is used of the nearest limit that does not evict."""
    limits = [*facts.all_limits, *filter(None, [memory_limit(member)])]
    share = max((_share(limit) for limit in limits if not limit.evicts), default=0)
    return 1 if facts.stop_writes else min(1, share)


def room_status(situation: Situation, before: Mapping[str, Entry]) -> dict[str, Entry]:
    """Return it by namespace. What was stored stands for one that no node has spoken of."""
    room = {name: entry for name, entry in before.items() if name in situation.ledger.factors}
    for name, now in fullest_by_namespace(situation).items():
        entry, percent = dict(before.get(name, {})), int(100 * now.share)
        moved = abs(percent - entry.get("usedPercent", -100)) >= _PERCENT_STEP
        if (
            moved
            or (now.state == "Full") != (entry.get("state") == "Full")
            or _has_left(situation, entry)
        ):
            entry |= {
                "usedPercent": percent,
                "limit": now.limit,
                "pod": now.pod,
                "state": now.state,
            }
        if situation.agreement is not None:
            records = sum(f.objects for f in situation.served[name]) // max(
                1, situation.copies(name)
            )
            if abs(records - entry.get("records", -1)) > _RECORDS_STEP * records:
                entry["records"] = int(float(f"{records:.2g}"))
        room[name] = entry
    return room


def shortages(room: Mapping[str, Entry], state: str) -> Iterator[str]:
    """Say of each namespace in this state which limit it meets, and what to change."""
    for name, entry in sorted(room.items()):
        if entry.get("state") == state:
            limit, pod = entry.get("limit") or "a limit", entry.get("pod")
            where = f"has used over {LOW_FROM}% of what {limit} allows on {pod}"
            if limit == WRITE_BLOCKS:
                where = f"is running out of {limit} on {pod}"
            if state == "Full":
                where = f"refuses writes: {pod} has reached the limit of {limit}"
            remedy = _REMEDIES.get(limit, f"raise {limit}")
            yield f"Namespace {name} {where}. Add pods, delete records, or {remedy}."


def _share(limit: Limit) -> float:
    """Other programs' part counts only once it matters, as it swings while the cluster is idle."""
    crowded = 100 * limit.with_others >= LOW_FROM
    return max(limit.used / limit.bytes, limit.with_others if crowded else 0)


def _has_left(situation: Situation, entry: Entry) -> bool:
    return entry.get("pod") not in situation.picture.pods
