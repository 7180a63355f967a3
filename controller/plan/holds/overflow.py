"""A limit that the nodes would pass, in the words of a hold."""

from msgspec import Struct

from controller.database.client.facts import Limit
from controller.plan.holds.objection import Objection
from controller.plan.servers.memory import MEMORY_LIMIT


class Overflow(Struct, frozen=True):
    namespace: str
    nodes: int
    limit: Limit

    def objection(self, when: str) -> Objection:
        """Object to what would bring this about. It is the edit's own cost, whatever the order."""
        stakes = frozenset([f"room in {self.namespace}"])
        remedy = "Revert the edit, add room first"
        return Objection(f"{when}, {self}", remedy, "StopWritesHeld", stakes, of_edit=True)

    def __str__(self) -> str:
        result = "delete records" if self.limit.evicts else "refuse writes"
        if self.limit.setting == MEMORY_LIMIT:
            result = "get the servers killed"
        return (
            f"namespace {self.namespace} would pass {self.limit.setting} on {self.nodes} "
            f"node{'s' * (self.nodes != 1)}, and {result}"
        )
