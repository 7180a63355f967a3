"""Persistent volume claims, and the orders that make an init container clean them."""

from collections.abc import Mapping, Sequence
from posixpath import normpath

from controller.model.cluster import ClaimSpec, CleanMethod, Cluster, Rack, Storage, Volume
from controller.resources.canonical import canonical, canonical_quantity
from controller.resources.contract import NEW, VOLUME_STATE
from controller.resources.labels import Object, object_labels, owner_reference, rack_labels

ARGO_SYNC_OPTIONS = "argocd.argoproj.io/sync-options"


def claim_name(volume: str, pod_name: str) -> str:
    """The name under which the StatefulSet controller looks for a pod's claim."""
    return f"{volume}-{pod_name}"


def claim_template(cluster: Cluster, rack: Rack, volume: Volume) -> Object:
    """Always marked new: a template cannot follow a later change of `initMethod`."""
    return _claim(cluster, rack, volume, name=volume.name, new=True)


def build_claim(cluster: Cluster, rack: Rack, volume: Volume, pod_name: str) -> Object:
    name = claim_name(volume.name, pod_name)
    claim = _claim(cluster, rack, volume, name=name, new=volume.init_method != "none")
    claim["metadata"]["namespace"] = cluster.namespace
    if volume.cascade_delete and cluster.uid:
        claim["metadata"]["ownerReferences"] = [owner_reference(cluster, controller=False)]
    return claim


def kept_from_argo(annotations: Mapping[str, str]) -> str:
    """Return the claim's Argo CD sync options, with those that keep it from being deleted.

    Argo CD may take a claim with no owner for a leftover of the Application that its instance
    label names. An option that the user has stated stands.
    """
    options = [word for word in annotations.get(ARGO_SYNC_OPTIONS, "").split(",") if word.strip()]
    stated = {option.partition("=")[0].strip() for option in options}
    return ",".join(options + [f"{key}=false" for key in ("Prune", "Delete") if key not in stated])


def cleaning_orders(
    volume: Volume, method: CleanMethod, files: Sequence[str] = ()
) -> tuple[str, ...]:
    """The words for VOLUME_ORDERS that empty a volume, or only those of `files` that are on it.

    Named files go whatever the method, `none` included. A method meant for the other volume mode
    becomes the nearest one that works.
    """
    held = [path for file in files if (path := _path_within(volume, file)) is not None]
    if not held and (files or method == "none"):
        return ()
    if is_block(volume):
        # Not `headerCleanup`: the records behind an erased header return at the second start.
        usable = "dd" if method in ("none", "deleteFiles") else method
        return (f"{usable}:{volume.name}",)
    if not held or "" in held:
        return (f"deleteFiles:{volume.name}",)
    return tuple(f"deleteFiles:{volume.name}:{path}" for path in held)


def volume_holding(storage: Storage, path: str) -> Volume | None:
    """The volume on which the server finds `path`: the innermost, where mounts are nested."""
    holders = {
        len(rest): volume
        for volume in storage.volumes
        if (rest := _path_within(volume, path)) is not None
    }
    return holders[min(holders)] if holders else None


def is_block(volume: Volume) -> bool:
    return volume.claim is not None and volume.claim.block


def _path_within(volume: Volume, path: str) -> str | None:
    """`path` relative to where the server has the volume; empty for the volume itself."""
    if volume.server is None:
        return None
    root, path = normpath(volume.server.path), normpath(path)
    if path == root:
        return ""
    prefix = root.rstrip("/") + "/"
    return path.removeprefix(prefix) if path.startswith(prefix) and not is_block(volume) else None


def _claim(cluster: Cluster, rack: Rack, volume: Volume, *, name: str, new: bool) -> Object:
    if volume.claim is None:
        raise ValueError(f"the volume {volume.name} is not a persistent volume")
    extra = volume.claim.metadata
    labels = {
        **extra.labels,
        **object_labels(cluster.dialect, cluster.name),
        **rack_labels(cluster.dialect, rack),
    }
    annotations = {key: value for key, value in extra.annotations.items() if key != VOLUME_STATE}
    annotations[ARGO_SYNC_OPTIONS] = kept_from_argo(annotations)
    if new:
        annotations[VOLUME_STATE] = NEW
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": canonical({"name": name, "labels": labels, "annotations": annotations}),
        "spec": _claim_spec(volume.claim),
    }


def _claim_spec(claim: ClaimSpec) -> Object:
    spec: Object = {
        "accessModes": list(claim.access_modes),
        "volumeMode": "Block" if claim.block else "Filesystem",
        "resources": {"requests": {"storage": canonical_quantity(claim.size)}},
    }
    if claim.storage_class is not None:  # an empty name asks for no class, not for the default
        spec["storageClassName"] = claim.storage_class
    if claim.selector:
        spec["selector"] = canonical(claim.selector)
    return spec
