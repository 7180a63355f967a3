"""Edits that cannot be carried out on what runs, whatever loss the user accepts."""

from collections.abc import Iterable, Iterator

from controller.database.client.replies import read_version
from controller.database.config.downgrade import Erasure, erasures, reformats
from controller.database.config.live import forbidden_changes
from controller.database.config.tree import namespaces_of
from controller.model.edition import COMMUNITY
from controller.model.image import edition_of, version_text
from controller.observed.objects import StatefulSet
from controller.plan.holds.objection import Objection
from controller.plan.state.claim_notes import VERSION
from controller.plan.state.local_volumes import local_claims
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.state.targets import Target
from controller.plan.steps import PATIENT, Wait
from controller.plan.volumes.claims import fits
from controller.resources.claims import volume_holding


def refusal(message: str) -> Wait:
    return Wait(reason="InvalidSpec", message=message, phase="Error", poll=PATIENT, held=True)


def claim_templates_fit(stateful_set: StatefulSet, target: Target) -> bool:
    live = {template.metadata.name: template for template in stateful_set.claim_templates}
    wanted = {volume.name: volume.claim for volume in target.rack.storage.volumes if volume.claim}
    return live.keys() == wanted.keys() and all(fits(live[n], wanted[n]) for n in wanted)


def never_started(situation: Situation, set_name: str) -> bool:
    """Its pods are all unscheduled, as when a storage class is misspelt, so it can be made anew."""
    return not any(m.pod and m.pod.spec.node_name for m in situation.of_set(set_name)) and not any(
        member.name in situation.has_served for member in situation.of_set(set_name)
    )


def refusals(situation: Situation) -> Iterator[Wait]:
    """The same rules as at admission, against what runs, which may be halfway through an edit."""
    for name, wanted in situation.targets.items():
        live = situation.picture.sets.get(name)
        if live and not claim_templates_fit(live, wanted) and not never_started(situation, name):
            yield refusal(
                f"The claims of rack {wanted.rack.id} can only grow. To add, remove or change "
                "one, give the rack a new `revision`, which moves its pods to new volumes."
            )
    for namespace in (n for rack in situation.cluster.racks for n in namespaces_of(rack.config)):
        factor = situation.ledger.factors.get(namespace.name, namespace.replication_factor)
        in_use = bool(situation.picture.sets)
        if namespace.strong_consistency and in_use and factor != namespace.replication_factor:
            yield refusal(
                f"spec.aerospikeConfig: the replication-factor of namespace {namespace.name} is "
                f"{factor}, and cannot change with strong consistency."
            )
    for member in situation.members:
        yield from _unreadable_storage(situation, member)
    for member in situation.running:
        target, settings = member.target, member.settings
        if member.pod and member.pod.image != situation.cluster.image:
            yield from _edition_changes(situation, member, member.pod.image)
        if target and settings and settings is not target.settings and member.joined:
            for finding in forbidden_changes(
                settings, target.settings, path="spec.aerospikeConfig"
            ):
                yield refusal(str(finding))


def _edition_changes(situation: Situation, member: Member, image: str) -> Iterator[Wait]:
    wanted = situation.cluster.edition
    edition = member.facts.edition if member.facts and member.joined else ""
    # A mirror's name may not tell Federal from Enterprise, and then says so before and after.
    misnamed = edition_of(image) == wanted and COMMUNITY.name not in (edition, wanted.name)
    if edition not in ("", wanted.name) and not misnamed:
        yield refusal(
            f"spec.image: the servers are {edition}, and the edition cannot change. "
            "Create a new cluster."
        )


def _unreadable_storage(situation: Situation, member: Member) -> Iterator[Wait]:
    """Hold a server that could not start on what this pod's has written, reverts included."""
    target, pod, settings = member.target, member.pod, member.next_settings
    if target is None or member.surplus:
        return
    if pod is None or pod.image != situation.cluster.image:
        notes = (claim.metadata.annotations.get(VERSION, "") for claim in member.claims.values())
        had = member.version if member.running else max(map(read_version, notes), default=())
        wanted = situation.cluster.version
        for erasure in _of_kept(member, erasures(had, wanted, target.settings)):
            cause = (
                f"{member.name} has run {version_text(had)}, and going down to "
                f"{version_text(wanted)} needs the storage of namespace {erasure.namespace} "
                f"erased, as {erasure.cause}"
            )
            remedy = f"Go back to the newer image, or {erasure.remedy}"
            yield Objection(cause, remedy, "DowngradeHeld").hold()
    if member.joined and settings is not target.settings:
        for erasure in _of_kept(member, reformats(settings, target.settings)):
            yield refusal(
                f"spec.aerospikeConfig: the edit needs the storage of namespace "
                f"{erasure.namespace} erased, as {erasure.cause}. Revert it, or {erasure.remedy}."
            )


def _of_kept(member: Member, found: Iterable[Erasure]) -> Iterator[Erasure]:
    """Leave out those whose files and devices the pod's successor would not get."""
    assert member.target is not None
    storage = member.target.rack.storage
    for erasure in found:
        written = {p for n in namespaces_of(member.next_settings) for p in (*n.files, *n.devices)}
        replaced = local_claims(member) if storage.delete_local_on_restart else {}
        volumes = (volume_holding(storage, path) for path in written.intersection(erasure.paths))
        kept = (volume for volume in volumes if volume and volume.name not in replaced)
        if any(volume.claim or "hostPath" in (volume.source or {}) for volume in kept):
            yield erasure
