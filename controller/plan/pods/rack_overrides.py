"""Rack ids that the user gives single pods, by annotation."""

from collections.abc import Mapping

from controller.observed.pods import RACK_RESTORED
from controller.plan.state.members import Member, rack_id_of
from controller.plan.state.situation import Situation

MAX_RACK_ID = 1_000_000


def override_text(situation: Situation, member: Member) -> str | None:
    if member.pod is None or not situation.cluster.rack_override:
        return None
    keys = situation.cluster.dialect.rack_override_annotations
    texts = (member.pod.metadata.annotations.rack_override(key) for key in keys)
    return next((text for text in texts if text is not None), None)


def parse_rack_id(text: str) -> int | None:
    usable = text.isascii() and text.isdecimal() and len(text) < 10 and int(text) <= MAX_RACK_ID
    return int(text) if usable else None


def track_overrides(situation: Situation) -> Mapping[str, int]:
    """The ledger's `rack_overrides`. They outlive the pod, but not the annotation's removal."""
    if not situation.cluster.rack_override:
        return {}
    overrides = {}
    for member in situation.members:
        text = override_text(situation, member)
        before = situation.ledger.rack_overrides.get(member.name)
        asked = parse_rack_id(text) if text is not None else None
        # A pod that was given its override back, and lacks it now, lost it to the user.
        removed = text is None and member.pod and member.pod.metadata.annotations.rack_restored
        value = asked if asked is not None else None if removed else before
        if value is not None:
            overrides[member.name] = value
    return overrides


def wanted_rack_id(situation: Situation, member: Member) -> int:
    configured = member.target.rack.id if member.target else 0
    if member.target is None and member.set is not None:
        configured = rack_id_of(situation.cluster, member.set)
    return situation.ledger.rack_overrides.get(member.name, configured)


def restored_override(situation: Situation, member: Member) -> dict[str, str | None]:
    """The annotations that give a new pod the override of the one that it replaces."""
    override = situation.ledger.rack_overrides.get(member.name)
    if override is None or member.pod is None or member.pod.metadata.annotations.rack_restored:
        return {}
    patch: dict[str, str | None] = {RACK_RESTORED: "true"}
    if override_text(situation, member) is None:
        patch[situation.cluster.dialect.rack_override_annotations[0]] = str(override)
    return patch
