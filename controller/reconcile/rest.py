"""A settled cluster whose nodes say nothing new needs no pass. That is most of an idle fleet."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import structs

from controller.database.facts import NodeFacts, Silence

# A pass still runs by the fifth look, for whatever depends on the clock alone.
LOOKS_WITHOUT_A_PASS = 4

Replies = Mapping[str, NodeFacts | Silence]


@dataclass(slots=True)
class Rest:
    """It holds from a pass that found nothing to do until the next pass, or until news."""

    replies: Replies
    looks_left: int = LOOKS_WITHOUT_A_PASS

    def goes_on_after(self, replies: Replies) -> bool:
        before, self.replies = self.replies, replies
        self.looks_left -= 1
        return self.looks_left >= 0 and (before == replies or _gist(before) == _gist(replies))


def _gist(replies: Replies) -> Replies:
    return {pod: _without_traffic(reply) for pod, reply in replies.items()}


def _without_traffic(reply: NodeFacts | Silence) -> NodeFacts | Silence:
    """How much a namespace holds matters only to a change. Whether it is empty always does."""
    if isinstance(reply, Silence):
        return reply
    namespaces = tuple(
        structs.replace(facts, objects=min(facts.objects, 1), data_used_bytes=0)
        for facts in reply.namespaces
    )
    return structs.replace(reply, namespaces=namespaces)
