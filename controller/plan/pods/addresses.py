"""Telling each pod what only the API knows: its addresses and its rack id."""

from collections.abc import Iterator

from controller.database.config.tree import section_of
from controller.plan.pods.rack_overrides import (
    restored_override,
    wanted_rack_id,
)
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.steps import PATIENT, PatchPod, Wait
from controller.resources.addresses import LOAD_BALANCER_PLACEHOLDER
from controller.resources.contract import SUPPLIED
from controller.resources.supplied import Supplied, placeholders_of, supplied_values


def address_chores(situation: Situation) -> Iterator[PatchPod]:
    for member in situation.members:
        if member.pod is None or member.departing:
            continue
        annotations = member.pod.metadata.annotations
        patch = restored_override(situation, member)
        supplied = _supplied(situation, member)
        if supplied and supplied.annotation and supplied.annotation != annotations.supplied:
            patch[SUPPLIED] = supplied.annotation
        if patch:
            yield PatchPod(pod=member.ref, annotations=patch)


def address_wait(situation: Situation) -> Wait | None:
    for member in situation.running:
        supplied = None if member.facts else _supplied(situation, member)
        if supplied and supplied.missing:
            return Wait(
                reason="AddressMissing",
                message=f"{member.name} cannot start its server: {'; '.join(supplied.missing)}.",
                poll=PATIENT,
            )
    return None


def advertises_lost_port(member: Member) -> bool:
    """Its Service has another node port or load balancer now, which a new server would get."""
    facts = member.facts
    if facts is None or member.pod is None or member.settings is None:
        return False
    supplied = dict(w.partition("=")[::2] for w in member.pod.metadata.annotations.supplied.split())
    service = section_of(member.settings, "network", "service")
    advertised = {
        "access-port": facts.endpoints,
        "alternate-access-port": facts.alternate_endpoints,
        "tls-access-port": facts.tls_endpoints,
        "tls-alternate-access-port": facts.tls_alternate_endpoints,
    }
    # An IPv6 address has many spellings, and the server's may not be the Service's.
    balancer = supplied.get(LOAD_BALANCER_PLACEHOLDER, ":")
    if ":" not in balancer and LOAD_BALANCER_PLACEHOLDER in placeholders_of(member.settings):
        alternates = (*facts.alternate_endpoints, *facts.tls_alternate_endpoints)
        if alternates and not any(each.startswith(f"{balancer}:") for each in alternates):
            return True
    return any(
        not endpoint.endswith(f":{supplied[service[key]]}")
        for key, endpoints in advertised.items()
        if service.get(key) in supplied
        for endpoint in endpoints
    )


def _supplied(situation: Situation, member: Member) -> Supplied | None:
    pod, cluster, settings = member.pod, situation.cluster, member.next_settings
    if not (pod and pod.spec.node_name and settings and placeholders_of(settings)):
        return None
    service = situation.picture.services.get(
        cluster.dialect.pod_service_name.format(pod=member.name)
    )
    return supplied_values(
        settings,
        cluster,
        host_ip=pod.status.host_ip,
        node_external_ip=member.node.external_ip if member.node else "",
        node_labels=member.node.metadata.labels if member.node else {},
        node_ports=service.node_ports if service else {},
        load_balancer=service.load_balancer if service else "",
        network_status=pod.metadata.annotations.network_status,
        rack_id=wanted_rack_id(situation, member),
    )
