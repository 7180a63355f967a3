"""A plan's outcome in words: the phase, a reason code and a sentence."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, structs

from controller.plan import steps
from controller.plan.safety.membership import is_member
from controller.plan.state.situation import Situation
from controller.plan.steps import Plan, Wait

SETTLED = Wait(reason="Settled", message="Rolled out and settled.", phase="Completed")
OBSERVING = Wait(reason="Observing", message="Asking the nodes how they are.")


class Progress(Struct, frozen=True):
    wait: Wait
    pods: tuple[str, ...] = ()  # those being worked on


def describe(situation: Situation, plan: Plan, phase_so_far: str) -> Progress:
    outcome = steps.act_of(plan.outcome)
    match outcome:
        case steps.Done():
            return Progress(SETTLED)
        case steps.Undecided():
            return Progress(OBSERVING)
        case Wait():
            busy = tuple(m.name for m in situation.members if m.departing or not m.joined)
            phase = _phase_of(situation, plan, outcome, phase_so_far)
            return Progress(structs.replace(outcome, phase=phase), busy)
        case steps.Grow(pods=pods):
            return _doing("ScalingUp", "ScalingUp", f"Adding {', '.join(pods)}.", pods)
        case steps.Shrink(pods=pods):
            return _doing("ScalingDown", "ScalingDown", f"Removing {', '.join(pods)}.", pods)
        case steps.Restart():
            pods = tuple(pod.name for pod in outcome.pods)
            stopped, warm = situation.named(pods), bool(outcome.warm)
            in_turn = all(is_member(situation, member, pod_stays=warm) for member in stopped)
            repair = "" if in_turn else " It is no member, so it need not wait its turn."
            message = f"Restarting {', '.join(pods)} ({outcome.reason}).{repair}"
            return _doing("RollingRestart", "Restarting", message, pods)
        case steps.Quiesce(pods=pods):
            phase = "RollingRestart" if pods[0] in plan.to_restart else "ScalingDown"
            return _doing(phase, "Quiescing", f"Quiescing {', '.join(pods)}.", pods)
        case steps.ReleaseClaims():
            return _doing("ScalingDown", "ReleasingClaims", "Releasing the claims of removed pods.")
        case steps.Reconfigure(pod=pod, changes=changes):
            when = "live" if changes else "for its next start"
            message = f"Changing the config of {pod.name} {when}."
            return _doing("InProgress", "Reconfiguring", message, (pod.name,))
        case steps.Resize(pod=pod):
            return _doing("InProgress", "Resizing", f"Resizing {pod.name} in place.", (pod.name,))
        case steps.Hibernate():
            return _doing("ScalingDown", "Hibernating", "Stopping every pod.")
        case steps.Wake():
            return _doing("ScalingUp", "Waking", "Bringing the pods back from hibernation.")
        case steps.SetRoster():
            return _doing("InProgress", "SettingRoster", "Setting the roster.")
        case steps.SyncAccess():
            return _doing("ACLSync", "SyncingAccess", "Syncing users and roles.")
        case _:
            message = "Giving all nodes the same replication factor."
            return _doing("InProgress", "ChangingReplicationFactor", message)


def carried_over(situation: Situation, before: Mapping[str, Any]) -> bool:
    """Whether the stored phase may stand while the nodes are being asked."""
    if "phase" not in before or before.get("observedGeneration") != situation.cluster.generation:
        return False
    whole = len(situation.members) == before.get("acceptedSize") and all(
        member.pod and member.pod.ready for member in situation.members
    )
    return whole or before["phase"] != "Completed"


def _doing(phase: str, reason: str, message: str, pods: tuple[str, ...] = ()) -> Progress:
    return Progress(Wait(reason=reason, message=message, phase=phase), pods)


def _phase_of(situation: Situation, plan: Plan, wait: Wait, so_far: str) -> str:
    """A wait in the middle of a change belongs to that change."""
    if wait.phase != "InProgress":
        return wait.phase
    if wait.held:
        return "Held"
    staying = [member for member in situation.members if not member.surplus]
    if len(staying) < plan.size:
        return "ScalingUp"
    if len(staying) < len(situation.members):
        return "ScalingDown"
    if plan.to_restart:
        return "RollingRestart"
    # The last step has been taken, and its pods are still on their way.
    return so_far if so_far in ("ScalingUp", "ScalingDown", "RollingRestart") else wait.phase
