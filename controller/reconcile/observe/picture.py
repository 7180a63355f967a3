"""Gathers the picture of one cluster from the caches and the probe. It does no I/O."""

from collections.abc import Mapping
from typing import Any

from msgspec import structs

from controller.database.client.info import DEFAULT_LOGIN, Endpoint
from controller.database.client.tls import client_context
from controller.database.config.tree import (
    Config,
    certificate_name_of,
    factors_of,
    is_secured,
    ports_of,
    shipments_of,
)
from controller.database.users.accounts import CERTIFICATE_USERS_SINCE
from controller.model.annotations import ALLOW_DATA_LOSS
from controller.model.clock import seconds_of
from controller.model.cluster import Cluster
from controller.model.dialect import KIND, PLURAL
from controller.model.image import version_of
from controller.observed.objects import Built, Claim
from controller.observed.pods import Pod
from controller.plan.ledger.encoding import UnreadableLedger, decode_ledger
from controller.plan.ledger.entries import Ledger
from controller.plan.servers.access import pods_on_public_password
from controller.plan.state.inherited import as_taken_over
from controller.plan.state.members import config_map_of, node_id_of, split_pod_name
from controller.plan.state.picture import Picture, Policy, RunningBackup
from controller.plan.steps import Wait
from controller.reconcile.observe.caches import Caches, Snapshot
from controller.reconcile.observe.config_maps import with_deleted
from controller.reconcile.observe.credentials import NodeCredentials
from controller.reconcile.observe.memory import Memory
from controller.reconcile.observe.probe import Server
from controller.resources.budget import budget_name
from informers import resource as kinds
from metrics.clusters import ClusterName


def read_ledger(name: ClusterName, status: Mapping[str, Any]) -> Ledger | Wait:
    """Return the stored ledger, or the hold on a cluster whose ledger cannot be read."""
    try:
        return decode_ledger(status.get("progress", {}))
    except UnreadableLedger as error:
        return Wait(
            reason="LedgerUnreadable",
            message=f"status.progress cannot be read, as {error}. It says which pods may have a "
            "last copy, so nothing is changed and no pod may be evicted. Run the operator that "
            f"wrote it, or remove it: `kubectl patch {PLURAL}.{name.group} {name.name} "
            f"--namespace {name.namespace} --subresource=status "
            """--type=merge -p '{"status":{"progress":null}}'`. Every volume then """
            "counts as needed until the nodes have settled with it, and past warnings are lost.",
            phase="Error",
            poll=60,
            held=True,
        )


def observe(
    caches: Caches,
    owned: Snapshot,
    memory: Memory,
    cluster: Cluster,
    *,
    refusal: Wait | None,
    ledger: Ledger,
    status: Mapping[str, Any],
    policy: Policy,
    now: float,
    backup: RunningBackup | None = None,
) -> Picture:
    name = ClusterName(cluster.dialect.group, cluster.namespace, cluster.name)
    if memory.synced_access == ledger.access:
        memory.synced_access = ""  # it is stored by now
    if memory.synced_access:
        ledger = structs.replace(ledger, access=memory.synced_access)
    memory.look_at(owned.objects[kinds.PODS].values(), has_ledger=bool(ledger.factors))
    claims = owned.objects[kinds.CLAIMS]
    cluster = as_taken_over(
        cluster, owned.objects[kinds.STATEFUL_SETS], owned.objects[kinds.CONFIG_MAPS]
    )
    picture = Picture(
        cluster=cluster,
        refusal=refusal or (None if cluster.on_public_password else memory.credentials.hold),
        ledger=ledger,
        accepted_size=status.get("acceptedSize", 0),
        loss_named=status.get("observedGeneration") == cluster.generation and _names_a_loss(status),
        resumed=not memory.has_recorded,
        recorded_at=_recorded_at(status),
        sets=owned.objects[kinds.STATEFUL_SETS],
        pods=owned.objects[kinds.PODS],
        claims=claims,
        volumes=caches.volumes_of(claims.values()),
        config_maps=with_deleted(owned, memory, cluster),
        services=owned.objects[kinds.SERVICES],
        budget=owned.objects[kinds.BUDGETS].get(budget_name(cluster)),
        nodes=caches.nodes,
        hpa_aimed=bool(caches.autoscalers_aimed_at(name)),
        now=now,
        backup=backup,
        target_memo=memory.targets,
        policy=policy,
    )
    control = cluster.access_control if is_secured(cluster.racks[0].config) else None
    if control is None:
        memory.access_error = ""  # no later sync would clear it
    elif now >= memory.access_retry_at:
        by_certificate = not all(user.secret_name for user in control.users)
        picture = structs.replace(
            picture,
            access=wanted_access(picture, memory.credentials),
            may_set_passwords=bool(memory.credentials.generated),
            certificate_users_unchecked=by_certificate
            and not doubtful_images(picture) <= memory.checked_images,
        )
    return with_replies(picture, memory)


def _recorded_at(status: Mapping[str, Any]) -> float:
    try:
        return seconds_of(status.get("lastReconcileTime", ""))
    except ValueError:
        return 0


def _names_a_loss(status: Mapping[str, Any]) -> bool:
    messages = (condition.get("message", "") for condition in status.get("conditions", ()))
    return any(ALLOW_DATA_LOSS in said for said in (status.get("phaseReason", ""), *messages))


def wanted_access(picture: Picture, credentials: NodeCredentials) -> str:
    """The fingerprint of what a sync would set. It changes once the public password may go."""
    provisional = credentials.fingerprint and pods_on_public_password(picture)
    return f"{credentials.fingerprint}-public" if provisional else credentials.fingerprint


def doubtful_images(picture: Picture) -> frozenset[str]:
    """The running images whose tags do not promise a server that can forbid passwords."""
    images = {pod.image for pod in picture.pods.values() if pod.running}
    return frozenset(image for image in images if version_of(image) < CERTIFICATE_USERS_SINCE)


def runs_secured(caches: Caches, name: ClusterName) -> bool:
    """Whether some pod may still ask for a login, as while security is being switched off."""
    config_maps = caches.of(kinds.CONFIG_MAPS, name).values()
    configs = {key: one for found in config_maps for key, one in found.settings.items()}
    pods = caches.of(kinds.PODS, name).values()
    return any(map(is_secured, configs.values())) or any(
        _was_made_secured(pod)
        for pod in pods
        if pod.metadata.annotations.config_hash not in configs
    )


def _was_made_secured(pod: Pod) -> bool:
    """Whether it mounts the generated passwords, which tells of security if its config is lost."""
    return bool(pod.metadata.annotations.generated_logins)


def with_replies(picture: Picture, memory: Memory) -> Picture:
    """Aim the probe at the picture's pods, and add what it has heard from them."""
    expected = list(factors_of(picture.cluster.racks[0].config))
    shipments = sorted({one for rack in picture.cluster.racks for one in shipments_of(rack.config)})
    memory.probe.aim(_servers(picture, memory.credentials), expected, shipments)
    probe = memory.probe
    return structs.replace(picture, replies=probe.replies, replies_current=probe.current)


def predecessor_wait(picture: Picture) -> Wait | None:
    """Objects of an earlier cluster of this name belong to the garbage collector, not to us."""
    uid = picture.cluster.uid
    built = (*picture.sets.values(), *picture.config_maps.values(), *picture.services.values())
    owned: list[Built | Claim] = [*built, *picture.claims.values(), *filter(None, [picture.budget])]
    leftovers = [
        obj.metadata.name
        for obj in owned
        if any(owner.kind == KIND and owner.uid != uid for owner in obj.metadata.owner_references)
    ]
    if not picture.sets:
        leftovers += (name for name, pod in picture.pods.items() if pod.metadata.owner_references)
    if not leftovers:
        return None
    return Wait(
        reason="PredecessorPresent",
        message="Waiting for Kubernetes to delete what an earlier cluster or StatefulSet of this "
        f"name left, such as {min(leftovers)}.",
    )


def _servers(picture: Picture, credentials: NodeCredentials) -> dict[str, Server]:
    cluster, servers = picture.cluster, {}
    if pods_on_public_password(picture):
        # For now that password is no sign of a server that has lost its users.
        logins = tuple(dict.fromkeys((DEFAULT_LOGIN, *credentials.logins)))
        credentials = structs.replace(credentials, logins=logins, defaults=())
    for name, pod in picture.pods.items():
        if not pod.running or not pod.address:
            continue
        set_name, ordinal = split_pod_name(name)
        live, config_map = picture.sets.get(set_name), config_map_of(picture, set_name)
        settings = config_map and config_map.settings.get(pod.metadata.annotations.config_hash)
        expected = node_id_of(cluster, live, ordinal) if live else ""
        if inheritance := pod.metadata.annotations.inheritance:
            expected = inheritance.node_id
        stand_in: Config = {"security": {}} if _was_made_secured(pod) else {}
        endpoint = _endpoint(pod, settings or {**stand_in, **cluster.racks[0].config}, credentials)
        servers[name] = Server(pod.instance, expected, endpoint)
    return servers


def _endpoint(pod: Pod, settings: Config, credentials: NodeCredentials) -> Endpoint:
    """By the pod's own settings, which lag the manifest's during a restart."""
    address, ports, material = pod.address, ports_of(settings), credentials.tls
    logins = credentials.logins if is_secured(settings) else ()
    if "tls-service" in ports and (material or "service" not in ports):
        context = (
            client_context(*structs.astuple(material))
            if material
            else client_context(b"", None, None)
        )
        port, name = ports["tls-service"], certificate_name_of(settings, pod.hostname)
        return Endpoint(address, port, context, name, logins, credentials.defaults)
    return Endpoint(address, ports["service"], logins=logins, defaults=credentials.defaults)
