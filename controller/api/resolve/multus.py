"""Checks a Multus annotation that the user wrote, which replaces the one that we would write."""

import msgspec

from controller.api.resolve.context import Context
from controller.model import cluster as model
from controller.resources.addresses import NETWORKS_ANNOTATION, secondary_networks


class _Selection(msgspec.Struct):
    name: str
    namespace: str = ""


def check_attached_networks(
    network: model.Network, pod: model.PodSettings, context: Context
) -> None:
    annotation = pod.metadata.annotations.get(NETWORKS_ANNOTATION)
    if annotation is None:
        return

    def qualified(name: str) -> str:
        return name if "/" in name else f"{context.namespace}/{name}"

    attached = {qualified(name) for name in _names_in(annotation)}
    for names in secondary_networks(network).values():
        for name in names:
            if qualified(name) not in attached:
                context.report.warn(
                    f"spec.podSpec.metadata.annotations[{NETWORKS_ANNOTATION!r}]",
                    f"does not attach the network {name!r} of spec.aerospikeNetworkPolicy, so the "
                    "server would wait for its address; add it, or remove this annotation",
                )


def _names_in(annotation: str) -> list[str]:
    """Multus takes a JSON list, or `[namespace/]name[@interface]` separated by commas."""
    try:
        selections = msgspec.json.decode(annotation, type=list[_Selection])
    except (ValueError, RecursionError):
        return [entry.partition("@")[0].strip() for entry in annotation.split(",")]
    return [f"{each.namespace}/{each.name}".removeprefix("/") for each in selections]
