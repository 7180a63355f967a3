"""An autoscaler's lower size counts once it has stood for a while, so flapping moves no data."""

from msgspec import structs

from controller.api.parse import with_size
from controller.plan.ledger.entries import LowerSize
from controller.plan.state.picture import Picture
from controller.plan.steps import Wait


def delay_shrink(picture: Picture) -> tuple[Picture, Wait | None]:
    """The picture with the size to work towards now, and the wait if that is not the manifest's."""
    cluster, ledger = picture.cluster, picture.ledger
    # An HPA that was not handed the size fights over it with whoever applies the manifest.
    may_flap = cluster.autoscaling is not None or picture.hpa_aimed
    if not may_flap or cluster.size >= picture.accepted_size:
        if ledger.lower_size is not None:
            picture = structs.replace(picture, ledger=structs.replace(ledger, lower_size=None))
        return picture, None
    record = ledger.lower_size
    if record is None or record.size >= picture.accepted_size:
        record = LowerSize(size=cluster.size, since=int(picture.now) + 1)
    else:
        # Swinging between two lower sizes must not put off the shrink to the higher for ever.
        record = structs.replace(record, size=max(record.size, cluster.size))
    if record != ledger.lower_size:
        picture = structs.replace(picture, ledger=structs.replace(ledger, lower_size=record))
    delay = picture.policy.scale_down_delay
    left = record.since + delay - picture.now
    if not delay or (left <= 0 and record.size == cluster.size):
        return picture, None
    size = picture.accepted_size if left > 0 else record.size
    asker = "The autoscaler" if cluster.autoscaling else "The manifest, or the HPA aimed at it,"
    wait = Wait(
        reason="ScaleDownDelayed",
        message=f"{asker} asks for {cluster.size} pods. The cluster keeps {size}, since each "
        f"shrink waits until its size has been enough for {delay:g} s (--scale-down-delay).",
        poll=left if left > 0 else delay,
    )
    return structs.replace(picture, cluster=with_size(cluster, size)), wait
