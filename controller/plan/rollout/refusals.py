"""Edits that cannot be carried out on what runs, whatever loss the user accepts."""

from collections.abc import Iterator

from controller.database.config.live import forbidden_changes
from controller.database.config.tree import namespaces_of
from controller.observed.objects import StatefulSet
from controller.plan.state.situation import Situation
from controller.plan.state.targets import Target
from controller.plan.steps import PATIENT, Wait
from controller.plan.volumes.claims import fits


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
    for member in situation.running:
        target, settings, cluster = member.target, member.settings, situation.cluster
        edition = member.facts.edition if member.facts and member.joined else ""
        reimaged = member.pod is not None and member.pod.image != cluster.image
        if reimaged and edition not in ("", cluster.edition.name):
            yield refusal(
                f"spec.image: the servers are {edition}, and the edition cannot change. "
                "Create a new cluster."
            )
        if target and settings and settings is not target.settings and member.joined:
            for finding in forbidden_changes(
                settings, target.settings, path="spec.aerospikeConfig"
            ):
                yield refusal(str(finding))
