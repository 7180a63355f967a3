"""Initialising and wiping volumes: once, and before the server sees them.

`resources.contract` describes the pod's side.
"""

from collections.abc import Iterator

from msgspec import structs

from controller.database.config.tree import Config
from controller.model.cluster import CleanMethod, Storage, Volume
from controller.observed.objects import Claim
from controller.plan.state.claim_notes import (
    CONTENTS,
    DEVICE,
    PLACES,
    Contents,
    configured_contents,
    encode_contents,
    recorded_contents,
)
from controller.plan.state.members import Member
from controller.plan.steps import Chore, OrderCleaning, PatchClaim, PatchPod, ref_of
from controller.resources import contract
from controller.resources.claims import cleaning_orders


def cleaning_due(
    member: Member, settings: Config, storage: Storage | None = None
) -> tuple[str, ...]:
    """The orders that must be carried out before a server with these settings starts."""
    if member.target is None:
        return ()
    storage = storage or member.target.rack.storage
    wanted = configured_contents(settings, storage) if member.claims else {}
    return tuple(
        order
        for volume in storage.volumes
        if volume.claim is not None
        for order in _orders(volume, member.claims.get(volume.name), wanted.get(volume.name, {}))
    )


def cleaning_chores(member: Member) -> Iterator[Chore | OrderCleaning]:
    """Take a pod through the cleaning of its volumes. An order has yet to pass the guard."""
    pod = member.pod
    if pod is None or member.departing or member.lacks_rack:
        return
    if not pod.awaits_orders:
        # Its server may be writing already, so whatever was still due must never happen.
        for claim in member.claims.values():
            if claim.state and not claim.terminating:
                yield PatchClaim(claim=ref_of(claim), annotations={contract.VOLUME_STATE: None})
    elif not pod.metadata.annotations.volume_orders:
        yield from _give_orders(member)
    elif pod.cleaned:
        yield from _acknowledge(member)


def _give_orders(member: Member) -> Iterator[Chore | OrderCleaning]:
    expected = len(member.set.claim_templates) if member.set else 0
    if len(member.claims) < expected or any(c.terminating for c in member.claims.values()):
        return
    if orders := cleaning_due(member, member.next_settings, _as_mounted(member)):
        versions = {c.metadata.name: c.metadata.resource_version for c in member.claims.values()}
        yield OrderCleaning(
            pod=member.ref, orders=orders, namespaces=_wiped(member), claim_versions=versions
        )
    else:
        yield PatchPod(pod=member.ref, annotations={contract.VOLUME_ORDERS: contract.DONE})


def _as_mounted(member: Member) -> Storage | None:
    """Return the manifest's volumes where this pod has them, as an edit may have moved them."""
    server = member.pod.server_spec if member.pod else None
    if server is None or member.target is None:
        return None
    paths = {mount.name: mount.mount_path for mount in server.volume_mounts}
    volumes = (
        structs.replace(volume, server=structs.replace(volume.server, path=paths[volume.name]))
        if volume.server and volume.name in paths
        else volume
        for volume in member.target.rack.storage.volumes
    )
    return structs.replace(member.target.rack.storage, volumes=tuple(volumes))


def _wiped(member: Member) -> tuple[str, ...]:
    """Name the namespaces whose live records make way for another namespace's."""
    assert member.target is not None
    wanted = configured_contents(member.next_settings, member.target.rack.storage)
    return tuple(
        content.namespace
        for volume, claim in member.claims.items()
        for key, content in recorded_contents(claim).items()
        if (taker := wanted.get(volume, {}).get(key)) and taker.namespace != content.namespace
        if not (claim.state or content.dirty)
    )


def _acknowledge(member: Member) -> Iterator[Chore]:
    """The server is let go only in a later pass, once the claims show that they are prepared."""
    target = member.target
    wanted = configured_contents(member.next_settings, target.rack.storage) if target else {}
    marks: list[Chore] = []
    for volume, claim in member.claims.items():
        contents = {**recorded_contents(claim), **wanted.get(volume, {})}
        if claim.state or contents != recorded_contents(claim):
            notes = {contract.VOLUME_STATE: None, CONTENTS: encode_contents(contents)}
            notes |= {PLACES: None} if claim.state else {}  # no server has been on it since
            marks.append(PatchClaim(claim=ref_of(claim), annotations=notes))
    yield from marks or [
        PatchPod(pod=member.ref, annotations={contract.VOLUME_ORDERS: contract.DONE})
    ]


def _orders(volume: Volume, claim: Claim | None, wanted: Contents) -> tuple[str, ...]:
    if claim is None or claim.terminating or claim.state == contract.NEW:
        return () if volume.init_method == "none" else cleaning_orders(volume, volume.init_method)
    recorded = recorded_contents(claim)
    if claim.state == contract.STALE:
        if volume.wipe_method == "deleteFiles":
            return cleaning_orders(volume, "deleteFiles")
        return _wipe(volume, sorted({*recorded, *wanted}))
    # The server aborts on another namespace's data. Its own old data merely returns, which the
    # manifest may prefer to a wipe.
    unusable = [
        key
        for key, content in recorded.items()
        if key in wanted
        if content.namespace != wanted[key].namespace
        or (content.dirty and volume.wipe_method != "none")
    ]
    return _wipe(volume, unusable)


def _wipe(volume: Volume, keys: list[str]) -> tuple[str, ...]:
    if not keys:
        return ()
    if DEVICE not in keys:
        return cleaning_orders(volume, "deleteFiles", keys)
    # With only the header zeroed, the first start is empty and the second finds the old records.
    discards = volume.wipe_method in ("blkdiscard", "blkdiscardWithHeaderCleanup")
    method: CleanMethod = volume.wipe_method if discards else "dd"
    return cleaning_orders(volume, method)
