"""What a user saw of a history, for comparing with what it was pinned for."""

import re

from msgspec import Struct, structs

from informers.resource import CLAIMS
from tests.soak import copies


class Outcome(Struct, frozen=True, kw_only=True, repr_omit_defaults=True):
    """Names are sorted, separated by spaces, and repeated as often as it happened.

    By default no record is lost, not even to a fault, and the cluster converges with no help from
    the user. A field that is None is not compared.
    """

    shows: str = ""  # some of the reasons that status gave
    way_out: str = ""  # the reasons whose way out the user had to take
    loses: bool = False
    pods_deleted: str | None = None  # by the operator itself, so not by a shrink
    evicted: str | None = None
    claims_deleted: str | None = None
    claims_left: str | None = None  # those that outlive their pods


def observed(site, expected):
    """Return the outcome at this site, in the respects that `expected` speaks of."""
    reasons = {cluster["status"].get("reason") for _, _, cluster in site.api.events[site.clusters]}
    claims = site.api.objects[CLAIMS]

    def noted(pattern):
        return [found[1] for line in site.trace.lines if (found := re.search(pattern, line))]

    names = {
        "way_out": set(noted(r"user +takes the way out of (\w+)")),
        "pods_deleted": noted(r"operator +delete Pod ([\w-]+) *$"),
        "evicted": noted(r"drain +evicts ([\w-]+)"),
        "claims_deleted": noted(r"operator +delete PersistentVolumeClaim ([\w-]+) *$"),
        "claims_left": [c for c in claims if c.removeprefix("data-") not in site.intent.pod_names],
    }
    compared = {name for name, value in structs.asdict(expected).items() if value is not None}
    return Outcome(
        shows=" ".join(reason for reason in expected.shows.split() if reason in reasons),
        loses=bool(site.oracle.written_off & ~copies.deleted(site)),
        **{field: " ".join(sorted(found)) for field, found in names.items() if field in compared},
    )
