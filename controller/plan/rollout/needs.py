"""What each pod needs to match the manifest: nothing, a live change, a resize or a restart."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from controller.database.config.live import LiveChange, compare
from controller.database.config.tree import section_of
from controller.observed.pods import Pod
from controller.plan.pods.addresses import advertises_lost_port
from controller.plan.pods.rack_overrides import wanted_rack_id
from controller.plan.rollout.operation import operation_due
from controller.plan.rollout.resize import can_resize
from controller.plan.state.inherited import cannot_start_again
from controller.plan.state.local_volumes import is_blocked, local_claims, stranded_volumes
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.state.targets import Target
from controller.plan.volumes.cleaning import cleaning_due
from controller.plan.volumes.expansion import resize_needs_restart
from controller.resources.addresses import advertises_only_its_pod
from controller.resources.contract import SUPPLIED_RACK_ID

# Failed left the node as it was; Degraded could not.
LiveState = Literal["Pending", "Applied", "Failed", "Degraded"]


class LiveAttempt(Struct, frozen=True, rename="camel"):
    """A pod's LIVE_CONFIG annotation. It is written before the first set-config is sent."""

    config_hash: str
    state: LiveState
    changes: tuple[tuple[str, Any, Any], ...] = ()  # path, old value, new value


class NeedsRestart(Struct, frozen=True, kw_only=True):
    reason: str  # as `lastRestartReason` spells it
    warm: bool = False
    replaced: tuple[str, ...] = ()  # volumes whose local claims are given up
    edited: bool = True  # False if the cause lies outside the manifest


class NeedsLiveChange(Struct, frozen=True):
    changes: tuple[LiveChange, ...]


class NeedsResize(Struct, frozen=True):
    pass


Need = NeedsRestart | NeedsLiveChange | NeedsResize


def list_needs(situation: Situation) -> dict[str, Need]:
    """By pod. Pods that are leaving, or have no rack any more, need nothing."""
    needs = {}
    for member in situation.members:
        if member.pod and member.target and not member.departing:
            need = _need_of(situation, member, member.pod)
            if need is not None:
                needs[member.name] = need
    return needs


def live_attempt_of(pod: Pod) -> LiveAttempt | None:
    text = pod.metadata.annotations.live_config
    try:
        return msgspec.json.decode(text, type=LiveAttempt) if text else None
    except (msgspec.DecodeError, RecursionError):
        return None


def _need_of(situation: Situation, member: Member, pod: Pod) -> Need | None:
    assert member.target is not None
    outdated = pod.metadata.annotations.pod_hash != member.target.pod_hash
    in_place = outdated and can_resize(situation, member, pod, member.target)
    if in_place and not isinstance(_but_for_size(situation, member, pod, False), NeedsRestart):
        return NeedsResize()
    return _but_for_size(situation, member, pod, outdated)


def _but_for_size(
    situation: Situation, member: Member, pod: Pod, outdated: bool
) -> NeedsRestart | NeedsLiveChange | None:
    """Return what a pod needs if it is not resized. An `outdated` one has another spec."""
    assert member.target is not None
    target, annotations = member.target, pod.metadata.annotations
    stranded = stranded_volumes(situation, member)
    rotated = tuple(local_claims(member)) if target.rack.storage.delete_local_on_restart else ()

    def cold(reason: str, *, edited: bool = True) -> NeedsRestart:
        return NeedsRestart(reason=reason, replaced=rotated or stranded, edited=edited)

    if outdated:
        return cold("PodSpecChanged" if pod.image == situation.cluster.image else "ImageChanged")
    if is_blocked(situation, pod.spec.node_name, member.node) or (
        not pod.spec.node_name and annotations.blocked_nodes_hash != target.blocked_nodes_hash
    ):
        return cold("NodeBlocked")
    if cannot_start_again(situation, member):
        return NeedsRestart(reason="InheritedPodStuck", replaced=stranded, edited=False)
    operation = operation_due(situation, member)
    if operation == "PodRestart":
        return cold("ManualRestart")
    if resize_needs_restart(situation, member):
        # Giving up the claim that was just expanded would undo the edit.
        return NeedsRestart(reason="VolumeExpanded", edited=False)
    config = _config_need(situation, member, pod)
    if config == "cold":
        return cold("ConfigChanged")
    if stranded and pod.running:
        return cold("NodeDrained", edited=False)
    can_warm = situation.cluster.edition.warm_restart and member.joined and not pod.inherited
    if config == "warm" or (config is None and _started_too_soon(situation, member, pod)):
        warm = NeedsRestart(reason="ConfigChanged", warm=True)
        can_warm = can_warm and not relies_on_cgroup(target)
        return warm if can_warm else cold("ConfigChanged", edited=config is not None)
    if config is None and operation:
        return NeedsRestart(reason="WarmRestart", warm=True) if can_warm else cold("ManualRestart")
    return config


def _started_too_soon(situation: Situation, member: Member, pod: Pod) -> bool:
    """Its pod has what the manifest wants, but the server may have started without."""
    return pod.may_miss_mend or _in_wrong_rack(situation, member) or advertises_lost_port(member)


def _in_wrong_rack(situation: Situation, member: Member) -> bool:
    """Its override changed after its server started. It waits until the new id is supplied."""
    cluster = situation.cluster
    if not cluster.rack_override or member.pod is None:
        return False
    wanted = wanted_rack_id(situation, member)
    supplied = f"{SUPPLIED_RACK_ID}={wanted}" in member.pod.metadata.annotations.supplied.split()
    return supplied and any(
        facts.rack_id != wanted
        for facts in member.namespaces
        if facts.name in cluster.rack_aware_namespaces
    )


def relies_on_cgroup(target: Target) -> bool:
    """Whether only the container's own count of its memory stops the indexes from outgrowing it.

    A warm restart starts a new container, and Linux leaves the shared memory charged to the old.
    """
    limited = "memory" in ((target.rack.pod.server.resources or {}).get("limits") or {})
    tracking = section_of(target.settings, "service").get("cgroup-mem-tracking")
    namespaces = target.settings.get("namespaces", ())
    return bool(limited and tracking) and not all(
        n.get("indexes-memory-budget") for n in namespaces
    )


def _config_need(
    situation: Situation, member: Member, pod: Pod
) -> NeedsLiveChange | Literal["warm", "cold"] | None:
    assert member.target is not None
    cluster, target, attempt = situation.cluster, member.target, live_attempt_of(pod)
    aimed_here = attempt is not None and attempt.config_hash == target.config_hash
    if attempt and (attempt.state == "Degraded" or (attempt.state == "Pending" and not aimed_here)):
        return "cold"  # the node runs a mixture that no file describes
    if pod.metadata.annotations.config_hash == target.config_hash:
        return None
    if member.settings is None or pod.inherited:
        return "cold"
    difference = compare(
        member.settings, target.settings, edition=cluster.edition, version=member.version
    )
    if difference.cold or cleaning_due(member, target.settings):
        return "cold"
    on_pod_only = map(advertises_only_its_pod, (member.settings, target.settings))
    if target.rack.pod.host_ports and len(set(on_pod_only)) > 1:
        return "cold"  # only a new pod gains or gives up its host ports
    if not difference.live and not difference.static:
        # Replication factors have a path of their own. Otherwise only the hash is out of date.
        return None if difference.replication_factors else NeedsLiveChange(())
    refused = attempt is not None and aimed_here and attempt.state == "Failed"
    if difference.static or refused or not cluster.dynamic_config:
        return "warm"
    return NeedsLiveChange(difference.live)


def live_change_of(situation: Situation, member: Member) -> NeedsLiveChange | None:
    """Return what can be done for a pod's config while its restart waits for a window."""
    need = member.pod and _config_need(situation, member, member.pod)
    return need if isinstance(need, NeedsLiveChange) and need.changes else None
