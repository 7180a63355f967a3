"""Stopping every pod, and bringing them all back as they were.

A cluster hibernates only once it is rolled out, and no edit reaches it while it sleeps. So it wakes
as after a full outage, on the templates that it had, and later edits are judged as any others are.
Each StatefulSet notes its replicas in the write that takes them away.
"""

from controller.plan.safety.guard import guard
from controller.plan.state.members import config_map_of
from controller.plan.state.situation import Situation, names
from controller.plan.steps import Hibernate, Outcome, Wait, Wake, ref_of
from controller.plan.volumes.revivals import reviving_namespaces

_LONGEST_WAKING = 120  # seconds


def asleep(situation: Situation) -> Outcome | None:
    """Return what comes before all else, from the first pod's stop until the last is asked back."""
    sets, wanted = situation.picture.sets.values(), situation.cluster.hibernated
    sleeping = {ref_of(live): live.hibernated_replicas for live in sets if live.hibernated_replicas}
    if not sleeping and (not wanted or sets or situation.members):
        return _waking(situation)
    stopping = list(situation.members)
    if not wanted:
        # A pod that is not yet seen to stop would pass for one that has woken.
        old = (member for ref in sleeping for member in situation.of_set(ref.name))
        if not (stopping := [m for m in old if m.departing and m.pod and not m.pod.terminating]):
            return Wake(sets=sleeping)
    elif any(live.replicas for live in sets):
        return hibernate(situation, resumed=True)
    if stopping:
        message = f"Waiting for {names(stopping)} to stop."
        return Wait(reason="Hibernating", message=message, phase="ScalingDown", changing=True)
    message = "No pod runs, and the volumes are kept. Set spec.hibernated to false to wake it."
    if reviving := ", ".join(may_revive(situation)):
        message += f" Records that were deleted from namespace {reviving} may then come back."
    return Wait(reason="Hibernated", message=message, phase="Hibernated", poll=60)


def _waking(situation: Situation) -> Outcome | None:
    """Wait for the pods to start, or an edit would take them all for broken ones to repair."""
    picture = situation.picture
    if not (woken := {ref_of(s): s.woken_at for s in picture.sets.values() if s.woken_at}):
        return None
    starting = [member for member in situation.members if member.departing or not member.joined]
    overdue = picture.now - max(woken.values()) > _LONGEST_WAKING
    # One whose config is lost gets a new one only once the manifest applies again.
    hopeless = any(m.stuck or (m.pod and not config_map_of(picture, m.set_name)) for m in starting)
    if overdue or not starting or hopeless:
        return Wake(sets=dict.fromkeys(woken, 0))
    message = f"Waiting for {names(starting)} to start."
    return Wait(reason="Waking", message=message, phase="ScalingUp", poll=1, changing=True)


def hibernate(situation: Situation, *, resumed: bool = False) -> Outcome:
    awake = [live for live in situation.picture.sets.values() if live.replicas]
    pods = (member.name for live in awake for member in situation.of_set(live.metadata.name))
    sets = {ref_of(live): live.replicas for live in awake}
    return guard(situation, Hibernate(sets=sets, pods=tuple(pods), resumed=resumed))


def may_revive(situation: Situation) -> list[str]:
    """Name the namespaces whose disks may hold deleted records. With all down, none can refill."""
    spared = situation.ledger.deletes.none_in if situation.ledger.deletes else ()
    return sorted(reviving_namespaces(situation) - set(spared))
