"""Changing a running server's CPU and memory, with no restart.

The pod's hash is voided before Kubernetes is asked, and set again once the kubelet reports the new
amounts. So a pod that is left halfway, or whose edit is reverted, never passes for current.
"""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from controller.database.config.tree import section_of
from controller.model.quantity import bytes_text, parse_quantity
from controller.observed.pods import RESIZING, Pod, Resources
from controller.plan.holds.objection import Objection
from controller.plan.servers.memory import memory_used
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.state.targets import Target
from controller.plan.steps import Decision, PatchPod, Resize, Wait
from controller.resources.canonical import canonical
from controller.resources.contract import POD_HASH, SHAPE_HASH
from controller.resources.fingerprint import RESIZABLE

REFUSED = "refused"  # in place of the time, if the API server would not take it
_HEADROOM = 1.25  # a server uses more than it reports, and refuses writes before it is killed

_Amounts = dict[tuple[str, str], Fraction]


def can_resize(situation: Situation, member: Member, pod: Pod, target: Target) -> bool:
    """Whether new amounts are all that a pod lacks, and it may still get them in place."""
    same_shape = target.shape_hash and pod.metadata.annotations.shape_hash == target.shape_hash
    if not (
        same_shape and member.running and pod.server and pod.server.resources and pod.server_spec
    ):
        return False
    if section_of(member.next_settings, "service").get("auto-pin", "none") != "none":
        return False  # it has pinned its threads to the CPUs that it started with
    present, wanted = _amounts(pod.server_spec.resources), _amounts(_wanted(target))
    # The kubelet's treatment of a pod follows from these, and is fixed when it starts.
    if present.keys() != wanted.keys() or _is_guaranteed(present) != _is_guaranteed(wanted):
        return False
    if (asked := _asked(pod, target)) is None or _has_taken(pod, target):
        return True
    pending = pod.condition("PodResizePending")
    infeasible = pending and pending.status == "True" and pending.reason == "Infeasible"
    if not asked.isdecimal() or (
        infeasible and present == wanted and pending and pending.since >= int(asked)
    ):
        return False
    return situation.picture.now - int(asked) < situation.picture.policy.resize_grace


def resize(member: Member) -> Decision:
    """Return the next thing to do for a member of which `can_resize` holds."""
    pod, target = member.pod, member.target
    assert pod is not None and pod.server_spec is not None and target is not None
    wait = Wait(reason="Resizing", message=f"Resizing {member.name} in place.", poll=1)
    if _has_taken(pod, target):
        done = PatchPod(pod=member.ref, annotations={POD_HASH: target.pod_hash, RESIZING: None})
        return Decision(outcome=wait, chores=(done,))
    wanted = _wanted(target)
    if (asked := _asked(pod, target)) and _amounts(pod.server_spec.resources) == _amounts(wanted):
        return Decision(outcome=wait)
    resources = {"requests": wanted.requests, "limits": wanted.limits}
    step = Resize(pod=member.ref, pod_hash=target.pod_hash, resources=resources, again=bool(asked))
    return Decision(outcome=step)


def shape_chores(situation: Situation) -> Iterator[PatchPod]:
    """Note their shape on the current pods of an earlier release, so that they can be resized."""
    for member in situation.running:
        assert member.pod is not None
        notes, target = member.pod.metadata.annotations, member.target
        if (
            target
            and target.shape_hash
            and not (notes.shape_hash or notes.inherited)
            and notes.pod_hash == target.pod_hash
        ):
            yield PatchPod(pod=member.ref, annotations={SHAPE_HASH: target.shape_hash})


def memory_hold(situation: Situation) -> Wait | None:
    """Hold an edit that lowers a memory limit to near what a server uses, or is going to."""
    growth = max(1, len(situation.running) / situation.cluster.size)
    for member in situation.running:
        pod, target = member.pod, member.target
        if pod is None or target is None or pod.metadata.annotations.pod_hash == target.pod_hash:
            continue
        limit = _wanted(target).limits.get("memory")
        if not limit or member.surplus:
            continue
        if pod.memory_limit and parse_quantity(limit) >= parse_quantity(pod.memory_limit):
            continue
        if member.facts is None:
            message = f"Waiting for {member.name} to say whether it fits the new memory limit."
            return Wait(reason="NodeSilent", message=message, poll=1)
        if 0 < parse_quantity(limit) < (needed := int(memory_used(member, growth) * _HEADROOM)):
            cause = f"the memory limit {limit} is too low for the server of {member.name}"
            remedy = f"Raise it to at least {bytes_text(_rounded_up(needed))}, or add pods first"
            return Objection(cause, remedy, "MemoryLimitHeld").hold()
    return None


def _rounded_up(size: int) -> int:
    """Round up to a power of two, so that the message stands while the data grows."""
    return 1 << (size - 1).bit_length()


def _wanted(target: Target) -> Resources:
    """Return the amounts as the API server would store them, with a limit for a missing request."""
    stated = canonical(target.rack.pod.server.resources or {})

    def of(field: str) -> Mapping[str, str]:
        return {name: amount for name, amount in stated.get(field, {}).items() if name in RESIZABLE}

    return Resources(requests={**of("limits"), **of("requests")}, limits=of("limits"))


def _amounts(resources: Resources) -> _Amounts:
    fields = {"requests": {**resources.limits, **resources.requests}, "limits": resources.limits}
    return {
        (field, name): parse_quantity(amounts[name])
        for field, amounts in fields.items()
        for name in RESIZABLE
        if name in amounts
    }


def _is_guaranteed(amounts: _Amounts) -> bool:
    return all(amounts.get(("limits", n), -1) == amounts.get(("requests", n)) for n in RESIZABLE)


def _asked(pod: Pod, target: Target) -> str | None:
    """Return when this very resize was asked for, or that it was refused."""
    aim, _, when = pod.metadata.annotations.resizing.partition(" ")
    return when if aim == target.pod_hash else None


def _has_taken(pod: Pod, target: Target) -> bool:
    assert pod.server and pod.server.resources and pod.server_spec
    wanted = _amounts(_wanted(target))
    return _amounts(pod.server_spec.resources) == wanted == _amounts(pod.server.resources)
