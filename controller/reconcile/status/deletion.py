"""`status.onDeletion`, which an admission policy gives `kubectl delete` as a warning."""

from collections.abc import Mapping
from typing import Any

from controller.model.counting import counted
from controller.plan.state.situation import Situation
from controller.resources.claims import volume_holding

_NAMED = 4


def deletion_warning(situation: Situation, room: Mapping[str, Mapping[str, Any]]) -> str:
    """Say which records would go with the cluster, or nothing if none would."""
    fates: dict[str, str] = {}
    for target in situation.targets.values():
        for namespace in target.namespaces:
            paths = (*namespace.files, *namespace.devices)
            volumes = [volume_holding(target.rack.storage, path) for path in paths]
            if any(volume and volume.claim and volume.cascade_delete for volume in volumes):
                fates[namespace.name] = "whose claims have cascadeDelete"
            elif not volumes or not all(
                v and (v.claim or "hostPath" in (v.source or {})) for v in volumes
            ):
                fates[namespace.name] = "which is on no claim"
    losses = [
        f"about {counted(records, 'record')} of its namespace {name}, {fate}"
        for name, fate in fates.items()
        if (records := room.get(name, {}).get("records"))
    ]
    rest = [f"those of {len(losses) - _NAMED} more"] * (len(losses) > _NAMED)
    lost = "; and ".join(losses[:_NAMED] + rest)
    return f"Deleting {situation.cluster.name} destroys {lost}." if losses else ""
