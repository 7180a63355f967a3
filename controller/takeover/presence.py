"""Whether the old operator is still there, by its webhooks and its Lease."""

from collections.abc import Iterable
from datetime import datetime

from controller.model.cluster import Json
from controller.takeover.peers import Peer

# Added to a Lease's duration, for clocks that differ.
_SKEW_SECONDS = 5
_USUAL_LEASE_SECONDS = 15


def webhooks_of(peer: Peer, configurations: Iterable[Json]) -> list[Json]:
    """Select the webhook configurations through which the peer checks its own API group."""
    return [
        configuration
        for configuration in configurations
        if any(_is_peers(peer, webhook) for webhook in configuration.get("webhooks") or ())
    ]


def is_renewed(lease: Json, now: float) -> bool:
    """Whether someone holds this Lease, and has renewed it too recently for it to have lapsed."""
    spec = lease.get("spec") or {}
    if not spec.get("holderIdentity") or not spec.get("renewTime"):
        return False
    duration = spec.get("leaseDurationSeconds") or _USUAL_LEASE_SECONDS
    renewed = datetime.fromisoformat(spec["renewTime"]).timestamp()
    return bool(now < renewed + duration + _SKEW_SECONDS)


def _is_peers(peer: Peer, webhook: Json) -> bool:
    groups = (group for rule in webhook.get("rules") or () for group in rule.get("apiGroups", ()))
    return webhook["name"].endswith(peer.webhook_suffix) and peer.dialect.group in groups
