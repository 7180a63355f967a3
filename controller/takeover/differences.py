"""How the pods that this operator makes will differ from those that a peer has made."""

from collections.abc import Iterator, Mapping

import msgspec

from controller.model.cluster import Cluster, Json, Rack
from controller.model.quantity import parse_quantity
from controller.plan.state.inherited import with_prefixes
from controller.resources.shared import build_shared
from controller.resources.stateful_set import build_stateful_set
from controller.takeover.estate import Estate, name_of

# The fields that are compared, each with the value that Kubernetes gives an absent one.
_OF_POD: Mapping[str, object] = {
    "serviceAccountName": "default",
    "automountServiceAccountToken": True,
    "securityContext": None,
    "terminationGracePeriodSeconds": 30,
    "hostNetwork": False,
    "dnsPolicy": "ClusterFirst",
    "dnsConfig": None,
    "affinity": None,
    "nodeSelector": None,
    "tolerations": None,
    "topologySpreadConstraints": None,
    "priorityClassName": None,
    "imagePullSecrets": None,
    "readinessGates": None,
}
_OF_CONTAINER = (
    "image",
    "command",
    "args",
    "resources",
    "securityContext",
    "livenessProbe",
    "readinessProbe",
    "startupProbe",
    "lifecycle",
)
# Of these lists only the named part of each item is compared.
_LISTED = {
    "env": ("name", "variables"),
    "volumeMounts": ("mountPath", "mounts"),
    "volumeDevices": ("devicePath", "devices"),
    "ports": ("hostPort", "host ports"),
}
_LONGEST_VALUE = 60


def list_differences(estate: Estate, cluster: Cluster) -> list[str]:
    """List each difference once, with its racks if it is not in all of them."""
    cluster, racks_of = with_prefixes(cluster, {}), dict[str, list[str]]()
    racks = [rack for rack in cluster.racks if rack.name in estate.peers_sets]
    for rack in racks:
        for line in _of_rack(estate, cluster, rack):
            racks_of.setdefault(line, []).append(str(rack.id))
    lines = (
        line if len(ids) == len(racks) else f"{line} (rack {', '.join(ids)})"
        for line, ids in racks_of.items()
    )
    return [*estate.peer.notes, *_new_objects(estate, cluster), *sorted(lines, key=_is_plumbing)]


def _is_plumbing(line: str) -> bool:
    return any(f" the {noun} " in line for noun in ("variables", "mounts"))


def _new_objects(estate: Estate, cluster: Cluster) -> Iterator[str]:
    for wanted in build_shared(cluster, pods=sorted(estate.pods), operator_namespace=""):
        if name_of(wanted) not in estate.shared.get(wanted["kind"], {}):
            yield f"a new {wanted['kind']} {name_of(wanted)} is created at once"


def _of_rack(estate: Estate, cluster: Cluster, rack: Rack) -> Iterator[str]:
    live = estate.peers_sets[rack.name]["spec"]
    theirs = live["template"]["spec"]
    built = build_stateful_set(cluster, rack, replicas=rack.size)
    ours = msgspec.to_builtins(built["spec"]["template"]["spec"])
    for key, default in _OF_POD.items():
        yield from _changed(key, theirs.get(key, default), ours.get(key, default))
    old, new = _containers(theirs), _containers(ours)
    yield from (f"{name}: no such container" for name in old if name not in new)
    yield from (f"{name}: a new container" for name in new if name not in old)
    for name in (name for name in new if name in old):
        yield from (f"{name}: {line}" for line in _of_container(old[name], new[name]))
    sizes = {
        template["metadata"]["name"]: template["spec"]["resources"]["requests"]["storage"]
        for template in live.get("volumeClaimTemplates", ())
    }
    for volume in rack.storage.volumes:
        size = sizes.get(volume.name)
        if volume.claim and size and parse_quantity(size) < volume.claim.size_bytes:
            yield f"the claims of {volume.name} grow from {size} to {volume.claim.size} at once"


def _containers(pod: Json) -> dict[str, Json]:
    return {each["name"]: each for each in (*pod.get("initContainers", ()), *pod["containers"])}


def _of_container(old: Json, new: Json) -> Iterator[str]:
    for key in _OF_CONTAINER:
        yield from _changed(key, old.get(key), new.get(key))
    for key, (part, noun) in _LISTED.items():
        had, has = ({str(i[part]) for i in c.get(key, ()) if part in i} for c in (old, new))
        if had - has:
            yield f"without the {noun} {', '.join(sorted(had - has))}"
        if has - had:
            yield f"with the {noun} {', '.join(sorted(has - had))}"


def _changed(key: str, old: object, new: object) -> Iterator[str]:
    old, new = (None if value in ({}, [], "") else value for value in (old, new))
    if old == new:
        return
    before, after = (msgspec.json.encode(value).decode() for value in (old, new))
    if new is None:
        yield f"no {key}"
    elif max(len(before), len(after)) > _LONGEST_VALUE:
        yield f"{'a' if old is None else 'another'} {key}"
    else:
        yield f"{key} {after}" + ("" if old is None else f", in place of {before}")
