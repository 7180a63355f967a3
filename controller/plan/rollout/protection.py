"""Each pod's place in the disruption budget, and its hints for node autoscalers."""

from collections.abc import Iterator

from controller.observed.pods import DO_NOT_DISRUPT, EVICTION_HINTS, SAFE_TO_EVICT, Pod
from controller.plan.safety.evictions import free_to_go
from controller.plan.safety.guard import guard
from controller.plan.state.local_volumes import has_records_on_host, is_tied_to_node
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.steps import Allowance, Cleared, LeaveBudget, PatchPod
from controller.resources.contract import BUDGETED


def protection_chores(situation: Situation, allowed: Allowance) -> Iterator[PatchPod | Cleared]:
    """Keep each pod's place in the budget, and its hints for node autoscalers, up to date."""
    for member in situation.members:
        pod = member.pod
        if pod is None or member.departing:
            continue
        joining = member.running and situation.just_started(member)
        free = free_to_go(situation, member)
        # As soon as it runs again: it may be the only copy before we hear that it has joined.
        back = member.joined or pod.ready or joining or member.stuck
        budgeted = pod.metadata.labels.budgeted is not None
        labels = {BUDGETED: "true"} if back and not (free or budgeted) else {}
        annotations = _hints(situation, member, pod, allowed) if pod.spec.node_name else {}
        if labels or annotations:
            yield PatchPod(pod=member.ref, labels=labels, annotations=annotations)
        # A shut budget would keep a pod that is no member on its node for ever. Only the nodes can
        # tell of one that joined, and crashed, while we were not looking.
        if free and budgeted and pod.initialised and situation.picture.replies_current:
            verdict = guard(situation, LeaveBudget(pod=member.ref))
            if isinstance(verdict, Cleared):
                yield verdict


def _hints(
    situation: Situation, member: Member, pod: Pod, allowed: Allowance
) -> dict[str, str | None]:
    """Without `safe-to-evict: "true"`, Cluster Autoscaler never moves a pod with an emptyDir."""
    rack = member.target.rack if member.target else None
    pinned = has_records_on_host(member) or is_tied_to_node(situation, member)
    protect = pinned or (allowed.pods == 0 and not free_to_go(situation, member))
    ours = {DO_NOT_DISRUPT: "true" if protect else "", SAFE_TO_EVICT: str(not protect).lower()}
    from_spec = rack.pod.metadata.annotations if rack else {}
    annotations = pod.metadata.annotations
    found = {DO_NOT_DISRUPT: annotations.do_not_disrupt, SAFE_TO_EVICT: annotations.safe_to_evict}
    last = dict(zip(ours, (annotations.eviction_hints or ",").split(",", 1), strict=False))

    patch: dict[str, str | None] = {}
    given = []
    for key, default in ours.items():
        by_hand = key not in from_spec and found[key] not in ("", last.get(key))
        value = from_spec.get(key, default)
        given.append("" if by_hand else value)
        if not by_hand and found[key] != value:
            patch[key] = value or None
    if ",".join(given) != annotations.eviction_hints:
        patch[EVICTION_HINTS] = ",".join(given)
    return patch
