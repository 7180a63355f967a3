"""How a hold says why a restart would lose an only copy."""

from collections.abc import Sequence

from controller.database.config.tree import namespaces_of
from controller.plan.state.locate import next_store, on_disks
from controller.plan.state.members import Member
from controller.plan.state.situation import names

SECOND_COPY = "the namespace a second copy (size and replication-factor of 2)"


def only_copy_in_words(members: Sequence[Member], name: str) -> str:
    whose = "its" if len(members) == 1 else "their"
    said = f"restarting {names(members)} loses the only copy of {whose} records in namespace {name}"
    why = _why_lost(members[0], name)
    return f"{said}, as {why}" if why else said


def _why_lost(member: Member, name: str) -> str:
    """Name what keeps its next server from finding a namespace's records, if that is known."""
    wanted = member.target.namespaces if member.target else ()
    own, later = (
        next((n for n in found if n.name == name), None)
        for found in (namespaces_of(member.settings or {}), wanted)
    )
    if own is None or later is None:
        return ""
    if not (own.files or own.devices):
        return "they are in memory"
    if (kept := on_disks(member, own)) is None:
        return "they are on no claim"
    if later.cold_start_empty:
        return "cold-start-empty has the next server ignore the disks"
    if (store := next_store(member, name)) and kept.goes_on_in(store):
        return "the local claims that hold them would be replaced"
    if (own.files, own.devices) != (later.files, later.devices):
        return "the edit changes the files or devices in its storage-engine"
    return "the edit changes the path or subPath at which their volume is mounted"
