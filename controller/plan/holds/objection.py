"""An objection to an act or an edit, and the hold that status shows for it."""

from collections.abc import Sequence

from msgspec import Struct, structs

from controller.plan.steps import PATIENT, Wait

_CAUSES_NAMED = 8


class Objection(Struct, frozen=True):
    """Why an act or an edit must not go ahead, in the words that status shows."""

    cause: str
    remedy: str
    reason: str = "DataLossHeld"
    # What the user would accept, such as `namespace/pod`. With none, it cannot be accepted.
    stakes: frozenset[str] = frozenset()
    of_edit: bool = False  # the manifest must cost this, with no failure and in any order

    def hold(self, way_out: str = "") -> Wait:
        """Return the wait that status shows. `way_out` is another beside the remedy."""
        message = f"Held: {self.cause}. {', or '.join(filter(None, (self.remedy, way_out)))}."
        return Wait(reason=self.reason, message=message, poll=PATIENT, held=True)


def as_one(objections: Sequence[Objection]) -> Objection | None:
    """Join objections, so that one annotation answers all, and status names each namespace."""
    causes: dict[frozenset[str], str] = {}  # one for each namespace
    for objection in objections:
        subjects = frozenset(stake.partition("/")[0] for stake in objection.stakes)
        causes.setdefault(subjects, objection.cause)
    if not causes:
        return None
    rest = [f"{len(causes) - _CAUSES_NAMED} more losses"] * (len(causes) > _CAUSES_NAMED)
    return structs.replace(
        objections[0],
        cause="; and ".join([*causes.values()][:_CAUSES_NAMED] + rest),
        stakes=frozenset(stake for objection in objections for stake in objection.stakes),
        of_edit=all(objection.of_edit for objection in objections),
    )
