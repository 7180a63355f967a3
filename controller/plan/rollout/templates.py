"""Whether a pod that is replaced now would come back as the manifest wants it."""

from collections.abc import Collection, Sequence

from controller.plan.state.members import Member, config_map_of
from controller.plan.state.situation import Situation
from controller.plan.steps import Wait
from controller.plan.volumes.cleaning import cleaning_due


def template_wait(
    situation: Situation, members: Sequence[Member], unprepared: Collection[str] = ()
) -> Wait | None:
    """The StatefulSet controller makes pods from its own cache, so it must have seen our write."""
    for member in members:
        live, target = member.set, member.target
        if target is None:
            continue
        config_map = config_map_of(situation.picture, member.set_name)
        must_clean = member.name in unprepared or cleaning_due(member, target.settings)
        if (
            live is None
            or config_map is None
            or target.config_hash not in config_map.settings
            or live.observed_generation < live.metadata.generation
            or live.template.fingerprint != target.fingerprint
            or live.template.blocked_nodes_hash != target.blocked_nodes_hash
            or (must_clean and member.name not in live.template.unprepared.split())
        ):
            return Wait(
                reason="UpdatingTemplate",
                message=f"Waiting for Kubernetes to take up the new template of {member.set_name}.",
                changing=True,
            )
    return None


def needs_initialising(member: Member, replaced: Collection[str]) -> bool:
    """Whether new claims for these volumes would have an `initMethod` to run."""
    volumes = member.target.rack.storage.volumes if member.target else ()
    return any(volume.name in replaced and volume.init_method != "none" for volume in volumes)
