"""`status.pods`: what Kubernetes shows of each pod, and what its server adds."""

from collections.abc import Mapping
from typing import Any

from controller.api.spelling import spelling_of
from controller.database.config.tree import certificate_name_of, ports_of, section_of
from controller.model.clock import timestamp
from controller.observed.pods import Pod
from controller.plan.pods.gates import gate_is_open
from controller.plan.pods.rack_overrides import wanted_rack_id
from controller.plan.rollout.needs import live_attempt_of
from controller.plan.state.claim_notes import recorded_contents
from controller.plan.state.inherited import with_kept_fields
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.resources.contract import NEW, STALE
from controller.resources.fingerprint import config_hash

_ABSENT: tuple[object, ...] = (None, "", [])
_FROM_SERVER = (
    "nodeID",
    "clusterName",
    "migratingPartitions",
    "accessEndpoints",
    "alternateAccessEndpoints",
    "tlsAccessEndpoints",
    "tlsAlternateAccessEndpoints",
)


def pod_statuses(situation: Situation, before: Mapping[str, Any]) -> dict[str, Any]:
    names = spelling_of(situation.cluster.dialect).pod_fields
    statuses = {}
    for member in situation.members:
        if member.pod is None:
            continue
        fields = _from_kubernetes(situation, member, member.pod) | _from_server(member)
        if member.running and member.reply is None:
            # Not asked yet, as after our own restart: what it said before still stands.
            earlier = before.get(member.name, {})
            if earlier.get("podIP") == member.pod.address:
                fields |= {key: _read(earlier, names.get(key, key)) for key in _FROM_SERVER}
        statuses[member.name] = _spelt(fields, names)
        if inheritance := member.pod.metadata.annotations.inheritance:
            statuses[member.name] = with_kept_fields(statuses[member.name], inheritance)
    return statuses


def _from_kubernetes(situation: Situation, member: Member, pod: Pod) -> dict[str, Any]:
    cluster, annotations = situation.cluster, pod.metadata.annotations
    settings = member.settings or {}
    ports = ports_of(settings)
    port, admin = (
        ports.get("service", ports.get("tls-service")),
        ports.get("admin", ports.get("tls-admin")),
    )
    service = situation.picture.services.get(
        cluster.dialect.pod_service_name.format(pod=member.name)
    )
    outside = service.node_ports if service else {}
    ready = pod.condition("Ready")
    unready_since = ready.since if ready and ready.status != "True" else pod.created
    restart = situation.ledger.restarts.get(member.name)
    attempt = live_attempt_of(pod)
    spelling = spelling_of(cluster.dialect)
    states = spelling.live_config_states
    return {
        "image": pod.image,
        "initImage": pod.image,
        "nodeName": pod.spec.node_name,
        "podIP": pod.address,
        "hostIP": pod.status.host_ip,
        "hostExternalIP": member.node and member.node.external_ip,
        "podPort": port,
        "servicePort": outside.get("service", outside.get("tls-service", port)),
        "podAdminPort": admin,
        "serviceAdminPort": outside.get("admin", outside.get("tls-admin", admin)),
        "tlsName": certificate_name_of(settings, pod.hostname),
        "rack": wanted_rack_id(situation, member),
        "rackIDOverridden": member.name in situation.ledger.rack_overrides or None,
        "isRunningAndReady": pod.ready,
        "readinessGateSatisfied": gate_is_open(pod) if pod.gated else None,
        "unstableSince": None if pod.is_true("Ready") else timestamp(unready_since),
        "configHash": annotations.config_hash,
        "podSpecHash": annotations.pod_hash,
        "networkPolicyHash": config_hash(section_of(settings, "network", "service")),
        "initializedVolumes": [
            spelling.initialised_volume.format(volume=volume, claim=claim.metadata.uid)
            for volume, claim in member.claims.items()
            if claim.state != NEW
        ],
        "dirtyVolumes": [
            volume
            for volume, claim in member.claims.items()
            if claim.state == STALE or any(c.dirty for c in recorded_contents(claim).values())
        ],
        "dynamicConfigStatus": attempt and states.get(attempt.state),
        "dynamicConfigChanges": attempt
        and [
            # The API server drops nulls, so one would never compare as stored.
            _spelt({"path": path, "oldValue": old, "newValue": new, "result": attempt.state}, {})
            for path, old, new in attempt.changes
        ],
        "inherited": pod.inherited or None,
        "lastRestartReason": restart and restart.reason,
        "lastRestartTime": restart and timestamp(restart.at),
    }


def _from_server(member: Member) -> dict[str, Any]:
    facts = member.facts
    if facts is None:
        return {}
    values = (
        facts.node_id,
        facts.cluster_name,
        facts.migrations,
        list(facts.endpoints),
        list(facts.alternate_endpoints),
        list(facts.tls_endpoints),
        list(facts.tls_alternate_endpoints),
    )
    return dict(zip(_FROM_SERVER, values, strict=True))


def _spelt(fields: Mapping[str, Any], names: Mapping[str, str | None]) -> dict[str, Any]:
    status: dict[str, Any] = {}
    for key, value in fields.items():
        if value in _ABSENT:
            continue
        if key not in names:
            status[key] = value
        elif name := names[key]:
            section, _, leaf = name.rpartition(".")
            (status.setdefault(section, {}) if section else status)[leaf] = value
    return status


def _read(status: Mapping[str, Any], name: str | None) -> Any:
    section, _, leaf = (name or "").rpartition(".")
    return (status.get(section, {}) if section else status).get(leaf)
