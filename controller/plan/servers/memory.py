"""How much of its container's memory a server needs."""

from controller.database.client.facts import Limit
from controller.model.edition import IDLE_SERVER
from controller.model.quantity import parse_quantity
from controller.plan.state.members import Member

MEMORY_LIMIT = "the memory limit"


def memory_used(member: Member, growth: float = 1) -> float:
    """Return the least that its server uses with so many times its share. It reports no total."""
    return growth * (member.facts.bytes_in_memory if member.facts else 0) + IDLE_SERVER


def memory_limit(member: Member) -> Limit | None:
    """Return the point at which its server is killed, if its container has one."""
    allowed = member.pod.memory_limit if member.pod else ""
    if not (allowed and member.facts):
        return None
    room = max(1, int(parse_quantity(allowed)) - IDLE_SERVER)
    return Limit(MEMORY_LIMIT, member.facts.bytes_in_memory, room)
