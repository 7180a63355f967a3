"""What a forecast cannot know from two manifests, and takes for granted."""

from collections.abc import Iterator, Sequence

from controller.forecast.result import Change
from controller.model.cluster import Cluster


def assumptions(old: Cluster | None, new: Cluster, changes: Sequence[Change]) -> Iterator[str]:
    actions = {change.action for change in changes}
    if old:
        yield "The old manifest is fully rolled out, and the cluster is settled."
        yield (
            "Each of its namespaces holds records, and they fit on the nodes that remain. "
            "An empty one holds nothing up; one that would reach stop-writes holds the edit."
        )
    if actions & {"add", "restart", "warm-restart"}:
        yield "Every pod finds a node, starts and joins."
    if "refill" in actions:
        yield (
            "Records have been deleted. Where none ever was, a pod keeps its disk and copies "
            "only what it missed. So does every pod with spec.refillOnColdStart: false."
        )
    if "resize" in actions:
        yield "Kubernetes is 1.33 or later and each node has the room, or else the pod restarts."
    if "create-claim" in actions:
        yield "No claim of a new pod's name is left from earlier."
    if "set-live" in actions:
        yield "The servers take every live change. One that refuses is restarted instead."
    if "expand-claim" in actions:
        yield (
            "The storage class allows expansion, and grows a file system that is in use. "
            "If its driver cannot, the pods are restarted as well."
        )
    if old and (blocked := [name for name in new.blocked_nodes if name not in old.blocked_nodes]):
        yield (
            f"No pod runs on {', '.join(blocked)}. Any that does is restarted on another node, "
            "and its local claims are deleted."
        )
    if old and old.autoscaling:
        yield f"The autoscaler has the size at {old.size}."
