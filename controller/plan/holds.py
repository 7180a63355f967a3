"""Edits that must lose records. They reach no template or ConfigMap."""

from collections.abc import Iterator, Mapping
from itertools import chain

from controller.api.annotations import ALLOW_DATA_LOSS
from controller.database.config import namespaces_of
from controller.plan.capacity import overflow_after_edit
from controller.plan.contents import UNLISTED, USED_BY, configured_contents, recorded_contents
from controller.plan.durability import lost_by_restart
from controller.plan.expansion import expansion_wait
from controller.plan.members import Member, member_at, volumes_of
from controller.plan.needs import Need, NeedsRestart, may_miss_mend
from controller.plan.pods import MENDED_AT
from controller.plan.refusals import refusals
from controller.plan.situation import Situation
from controller.plan.steps import PATIENT, Wait
from controller.plan.targets import Target, wanted_factors
from controller.resources.claims import claim_name

_CLAIMS_NAMED = 8


def data_loss_hold(cause: str, remedy: str, reason: str = "DataLossHeld") -> Wait:
    return Wait(
        reason=reason,
        message=f"Held: {cause}. {remedy}, or go ahead with the annotation "
        f'{ALLOW_DATA_LOSS}: "true".',
        poll=PATIENT,
        held=True,
    )


def no_room_hold(cause: str, remedy: str) -> Wait:
    """For a step that would leave the cluster unable to serve. No annotation overrides it."""
    return Wait(reason="NoRoomHeld", message=f"Held: {cause}. {remedy}.", poll=PATIENT, held=True)


def hold_on_edit(situation: Situation, needs: Mapping[str, Need]) -> Wait | None:
    holds = refusals(situation)
    if not situation.cluster.allow_data_loss:
        losses = _losses(situation, needs), _left_out(situation), _losses_on_disk(situation)
        holds = chain(holds, *losses)
    return next(holds, None) or _files_outgrow_claims(situation)


def _losses(situation: Situation, needs: Mapping[str, Need]) -> Iterator[Wait]:
    retiring = any(member.target is None for member in situation.members)
    # A new factor comes into force only after retired racks have gone.
    factors = {
        **wanted_factors(situation.cluster),
        **(situation.ledger.factors if retiring else {}),
    }
    for member in situation.running:
        need = needs.get(member.name)
        for name in _namespaces_with_records(member):
            nodes = sum(
                target.rack.size
                for target in situation.targets.values()
                if any(namespace.name == name for namespace in target.namespaces)
            )
            if nodes == 0:
                yield data_loss_hold(
                    f"the edit drops namespace {name}, and {_having(member, name)}",
                    "Restore the namespace, truncate it first",
                )
            elif member.surplus and factors[name] < 2:
                yield data_loss_hold(
                    f"removing {member.name} loses records, as namespace {name} has "
                    f"replication-factor 1 and {_having(member, name)}",
                    "Revert the edit, raise replication-factor first",
                )
            elif (
                isinstance(need, NeedsRestart)
                and need.edited
                and not need.warm
                and not member.surplus
                and min(factors[name], nodes) < 2
                and lost_by_restart(member, name, need.replaced)
            ):
                yield only_copy_hold(member, name)
    # Usage is skewed during a migration, but a new config must not slip through for that.
    judged = situation.agreement is not None or _config_is_new(situation)
    if judged and (overflow := overflow_after_edit(situation, factors)):
        yield data_loss_hold(
            f"after this edit, {overflow}", "Revert it, add room first", "StopWritesHeld"
        )


def _left_out(situation: Situation) -> Iterator[Wait]:
    """A cluster made anew in another shape would serve without some of its records, or all."""
    if situation.picture.sets:
        return
    mounted = {
        claim_name(volume, pod)
        for target in situation.targets.values()
        for volume in volumes_of(None, target)
        for pod in target.rack.pod_names
    }
    left = sorted(
        name
        for name, claim in situation.picture.claims.items()
        if name not in mounted and not claim.state and not claim.terminating
        if claim.metadata.annotations.get(USED_BY) != situation.cluster.uid
        if UNLISTED in claim.metadata.annotations
        or any(not content.dirty for content in recorded_contents(claim).values())
    )
    if left:
        rest = f" and {len(left) - _CLAIMS_NAMED} more" if len(left) > _CLAIMS_NAMED else ""
        yield data_loss_hold(
            "an earlier cluster of this name left its data on claims that no pod would mount: "
            f"{', '.join(left[:_CLAIMS_NAMED])}{rest}",
            "Restore its size, racks, revision and volume names, delete those claims",
        )


def _losses_on_disk(situation: Situation) -> Iterator[Wait]:
    """By the notes on the claims, which are all that is known of pods that do not run."""
    if not situation.picture.claims:
        return
    wanted = {n.name for target in situation.targets.values() for n in target.namespaces}
    for member in situation.members:
        if member.name in situation.ledger.holders and not member.running:
            for claim in member.claims.values():
                held = {c.namespace for c in recorded_contents(claim).values() if not c.dirty}
                if (dropped := held - wanted - situation.served.keys()) and _config_is_new(
                    situation
                ):
                    yield data_loss_hold(
                        f"the edit drops namespace {min(dropped)}, and the claim "
                        f"{claim.metadata.name} may have records in it",
                        "Restore the namespace",
                    )
    current = {m.name for m in situation.running if m.target and m.settings is m.target.settings}
    for target in situation.targets.values():
        for name in target.rack.pod_names:
            if name not in current:
                yield from _overwritten(member_at(situation.picture, name, target), target)


def _overwritten(place: Member, target: Target) -> Iterator[Wait]:
    """A file or device is wiped before another namespace gets it, even in a new cluster."""
    for volume, wanted in configured_contents(target.settings, target.rack.storage).items():
        claim = place.claims.get(volume)
        if claim is None or claim.state or claim.terminating:
            continue
        for key, content in recorded_contents(claim).items():
            if key in wanted and content.namespace != wanted[key].namespace and not content.dirty:
                yield data_loss_hold(
                    f"the claim {claim.metadata.name} has records of namespace "
                    f"{content.namespace}, and would be wiped for {wanted[key].namespace}",
                    "Correct the namespace's name, use another file or claim",
                )


def _config_is_new(situation: Situation) -> bool:
    """It has not reached some rack's template yet."""
    return any(
        live is None or live.template.config_hash != target.config_hash
        for name, target in situation.targets.items()
        if (live := situation.picture.sets.get(name)) or target.rack.size
    )


def only_copy_hold(member: Member, namespace: str, *, edited: bool = True) -> Wait:
    remedy = "the namespace a second copy (size and replication-factor of 2)"
    cause = (
        f"restarting {member.name} loses the only copy of its records in namespace {namespace}, "
        "which does not outlive the pod"
    )
    if not edited and member.pod and may_miss_mend(member.pod):
        return data_loss_hold(
            f"{cause}. Its server started just as its config was corrected, and may have the old",
            f"If its log shows the new one, remove the pod's annotation {MENDED_AT}. Otherwise "
            f"give {remedy}",
        )
    return data_loss_hold(cause, f"Revert the edit, give {remedy}" if edited else f"Give {remedy}")


def _namespaces_with_records(member: Member) -> list[str]:
    """A silent node counts as having some."""
    if member.facts is None:
        return [namespace.name for namespace in namespaces_of(member.next_settings)]
    return [facts.name for facts in member.namespaces if facts.objects]


def _having(member: Member, namespace: str) -> str:
    if member.facts is None:
        return f"{member.name}, which does not answer, may have records in it"
    return f"{member.name} has records in it"


def _files_outgrow_claims(situation: Situation) -> Wait | None:
    """A server that starts with a larger `filesize` than its volume holds fails when it fills."""
    for member in situation.members:
        target, settings = member.target, member.settings
        if target and settings and settings is not target.settings:
            sizes = {n.name: n.file_size * len(n.files) for n in namespaces_of(settings)}
            if any(n.file_size * len(n.files) > sizes.get(n.name, 0) for n in target.namespaces):
                return expansion_wait(situation, storage_only=True)
    return None
