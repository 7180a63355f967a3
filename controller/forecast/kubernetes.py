"""An ideal Kubernetes: every write takes effect at once, and every pod is scheduled and starts."""

from collections.abc import Mapping
from itertools import count
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from controller.model.cluster import Cluster
from controller.observed.objects import (
    Budget,
    Claim,
    ClaimResources,
    ClaimStatus,
    ConfigMap,
    Meta,
    Requests,
    StatefulSet,
    decode_config_map,
    decode_stateful_set,
)
from controller.observed.pods import (
    Condition,
    ContainerState,
    ContainerStatus,
    Halted,
    Owner,
    Pod,
    PodMeta,
    PodSpec,
    PodStatus,
    Resources,
    Running,
)
from controller.plan.rollout.racks import build_rack
from controller.plan.state.members import split_pod_name
from controller.plan.steps import RackObjects
from controller.resources import contract
from controller.resources.claims import claim_name

Patch = Mapping[str, str | None]
_Slim = TypeVar("_Slim", bound=Struct)


class Kubernetes:
    def __init__(self) -> None:
        self.sets: dict[str, StatefulSet] = {}
        self.config_maps: dict[str, ConfigMap] = {}
        self.pods: dict[str, Pod] = {}
        self.claims: dict[str, Claim] = {}
        self.budget: Budget | None = None
        self._applied: dict[str, tuple[Cluster, RackObjects]] = {}
        self.resizes = True  # in place, as from Kubernetes 1.33
        self._uids = map(str, count(1))

    def apply_rack(self, cluster: Cluster, objects: RackObjects) -> None:
        name = objects.rack.name
        live = self.sets.get(name)
        if live and live.replicas == objects.replicas and self._applied[name] == (cluster, objects):
            return
        self._applied[name] = (cluster, objects)
        data, built = build_rack(cluster, objects, live)
        self.config_maps[data["metadata"]["name"]] = decode_config_map(msgspec.json.encode(data))
        self.sets[name] = decode_stateful_set(msgspec.json.encode(built))

    def set_budget(self, min_available: int) -> None:
        spare = max(0, len(self.pods) - min_available)
        self.budget = Budget(
            metadata=Meta(), min_available=min_available, disruptions_allowed=spare
        )

    def scale(self, name: str, replicas: int) -> None:
        self.sets[name] = replace(self.sets[name], replicas=replicas)

    def hibernate(self, name: str, replicas: int, *, asleep: bool) -> None:
        live = self.sets[name]
        notes = _merged(
            live.metadata.annotations, {contract.HIBERNATED: str(replicas) if asleep else None}
        )
        metadata = replace(live.metadata, annotations=notes)
        self.sets[name] = replace(live, metadata=metadata, replicas=0 if asleep else replicas)

    def resize(self, name: str, resources: Resources) -> None:
        pod = self.pods[name]
        server, *others = pod.spec.containers
        spec = replace(pod.spec, containers=(replace(server, resources=resources), *others))
        self._run(replace(pod, spec=spec))

    def update_like(self, example: str, name: str) -> None:
        model, pod = self.pods[example], self.pods[name]
        notes = replace(model.metadata.annotations, refill=pod.metadata.annotations.refill)
        spec = replace(model.spec, node_name=pod.spec.node_name)
        self._run(replace(pod, metadata=replace(pod.metadata, annotations=notes), spec=spec))

    def create_claim(self, name: str, like: Claim) -> None:
        self.claims[name] = Claim(
            metadata=replace(like.metadata, name=name, uid=next(self._uids)),
            spec=like.spec,
            status=ClaimStatus(phase="Bound", capacity=like.spec.resources.requests),
        )

    def annotate_claim(self, name: str, annotations: Patch, labels: Patch | None = None) -> None:
        claim = self.claims[name]
        metadata = replace(
            claim.metadata,
            annotations=_merged(claim.metadata.annotations, annotations),
            labels=_merged(claim.metadata.labels, labels or {}),
        )
        self.claims[name] = replace(claim, metadata=metadata)

    def set_claim_owners(self, name: str, owners: tuple[Owner, ...]) -> None:
        claim = self.claims[name]
        self.claims[name] = replace(
            claim, metadata=replace(claim.metadata, owner_references=owners)
        )

    def expand_claim(self, name: str, size: str) -> None:
        claim, requests = self.claims[name], Requests(storage=size)
        self.claims[name] = replace(
            claim,
            spec=replace(claim.spec, resources=ClaimResources(requests=requests)),
            status=replace(claim.status, capacity=requests),
        )

    def patch_pod(self, name: str, annotations: Patch, labels: Patch | None = None) -> None:
        pod = self.pods[name]
        metadata = replace(
            pod.metadata,
            annotations=_patched(pod.metadata.annotations, annotations),
            labels=_patched(pod.metadata.labels, labels or {}),
        )
        self._run(replace(pod, metadata=metadata))

    def set_gate(self, name: str, *, is_open: bool, message: str) -> None:
        gate = Condition(type=contract.READINESS_GATE, status=str(is_open), message=message)
        pod = self.pods[name]
        self._run(replace(pod, status=replace(pod.status, conditions=(gate,))))

    def restart_server(self, name: str) -> None:
        self._run(self.pods[name], restarts=1)

    def follow_sets(self) -> None:
        """What the StatefulSet controller does."""
        wanted = {
            f"{name}-{ordinal}": live
            for name, live in self.sets.items()
            for ordinal in range(live.replicas)
        }
        self.pods = {name: pod for name, pod in self.pods.items() if name in wanted}
        for name, live in wanted.items():
            if name not in self.pods:
                self._create_pod(name, live)

    def set_of(self, pod: str) -> StatefulSet:
        return self.sets[split_pod_name(pod)[0]]

    def _create_pod(self, name: str, live: StatefulSet) -> None:
        for template in live.claim_templates:
            if (claim := claim_name(template.metadata.name, name)) not in self.claims:
                self.create_claim(claim, template)
        template = msgspec.json.decode(live.content)["template"]
        metadata = {**template["metadata"], "name": name, "uid": next(self._uids)}
        # No node can have such a name, so it is on nobody's block list.
        spec = {**template["spec"], "nodeName": f"the node of {name}"}
        self._run(
            Pod(metadata=msgspec.convert(metadata, PodMeta), spec=msgspec.convert(spec, PodSpec))
        )

    def _run(self, pod: Pod, *, restarts: int = 0) -> None:
        """What the kubelet and the pod's scripts do."""
        notes = pod.metadata.annotations
        decided = notes.refill != contract.ASK
        started = decided and not pod.awaits_orders
        cleaned = started or (decided and bool(notes.volume_orders))
        ending = Halted(message=contract.EMPTIED if notes.refill[:1].isdecimal() else "")
        ready = started and (not pod.gated or pod.is_true(contract.READINESS_GATE))
        gates = (c for c in pod.status.conditions if c.type == contract.READINESS_GATE)
        init = ContainerStatus(
            name=contract.INIT_CONTAINER,
            state=ContainerState(terminated=ending)
            if cleaned
            else ContainerState(running=Running()),
        )
        server = ContainerStatus(
            name=contract.SERVER_CONTAINER,
            ready=started,
            resources=pod.spec.containers[0].resources if self.resizes else None,
            restart_count=restarts + (pod.server.restart_count if pod.server else 0),
            state=ContainerState(running=Running() if started else None),
        )
        status = PodStatus(
            phase="Running" if cleaned else "Pending",
            conditions=(Condition(type="Ready", status=str(ready)), *gates),
            init_container_statuses=(init,),
            container_statuses=(server,),
        )
        self.pods[pod.metadata.name] = replace(pod, status=status)


def _merged(before: Mapping[str, str], patch: Patch) -> dict[str, str]:
    return {key: value for key, value in {**before, **patch}.items() if value is not None}


def _patched(before: _Slim, patch: Patch) -> _Slim:
    return msgspec.convert(_merged(msgspec.to_builtins(before), patch), type(before))
