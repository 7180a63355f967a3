"""Users and roles: when they are synced, and what the operator may do until then."""

from controller.database.config.tree import is_secured, wants_client_certificate
from controller.model.image import version_of
from controller.plan.state.members import Member, config_map_of, split_pod_name
from controller.plan.state.picture import Picture
from controller.plan.state.situation import Situation
from controller.plan.steps import Decision, SyncAccess


def sync_access(situation: Situation) -> Decision | None:
    due = situation.picture.access not in ("", situation.ledger.access)
    # A sync refuses old servers, so it would never get to repair their certificate users.
    if (
        due
        and not situation.picture.certificate_users_unchecked
        and _is_as_whole_as_it_gets(situation)
        and not unfit_for_users(situation)
    ):
        pod = next(member.name for member in situation.running if member.joined)
        return Decision(outcome=SyncAccess(pod=pod))
    return replace_known_passwords(situation)


def _is_as_whole_as_it_gets(situation: Situation) -> bool:
    """Whether the servers form one cluster, but for any that cannot get in and can miss a sync.

    One that has users must not miss a new password, or we could no longer log in to it. If it has
    that already, it still is waited for, unless the others take no order for want of users.
    """
    helpless = all(m.facts.lacks_users for m in situation.voters if m.facts and m.joined)
    outside = [
        m
        for m in situation.voters
        if situation.stays_out(m) and m.facts
        if m.facts.lacks_users or (helpless and not m.facts.has_old_login)
    ]
    inside = (member for member in situation.voters if member not in outside)
    keys = {member.facts.cluster_key if member.facts and member.joined else "" for member in inside}
    return situation.formed or (bool(outside) and len(keys) == 1 and "" not in keys)


def replace_known_passwords(situation: Situation) -> Decision | None:
    """Replace passwords that anyone knows, without waiting for all that a sync needs.

    Once users have been synced, a node that takes the default password is new and has yet to hear
    of them. A password that was set there could overrule theirs.
    """
    picture = situation.picture
    if not picture.may_set_passwords:
        return None
    first_start = not situation.ledger.access and not pods_on_public_password(picture)
    nodes = [
        (version_of(member.pod.image), member.name)
        for member in situation.running
        if member.pod and member.facts and member.joined and member.secured
        if picture.certificate_users_unchecked or (first_start and member.facts.is_public)
    ]
    if not nodes:
        return None
    return Decision(outcome=SyncAccess(pod=min(nodes)[1], known_passwords_only=True))


def pods_on_public_password(picture: Picture) -> list[str]:
    """List the pods, made by an earlier release, for whose sake the public password stays.

    Where the manifest lists no users, their exporter logs in with it, and so may their clients.
    """
    control = picture.cluster.access_control
    if control is None or control.listed:
        return []
    pods = []
    for name, pod in picture.pods.items():
        annotations = pod.metadata.annotations
        config_map = config_map_of(picture, split_pod_name(name)[0])
        settings = config_map and config_map.settings.get(annotations.config_hash)
        if not annotations.generated_logins and (not settings or is_secured(settings)):
            pods.append(name)
    return sorted(pods)


def track_access(situation: Situation) -> str:
    """The ledger's `access`. Users live in the work directory, which may not outlive an outage."""
    joined = [member.facts for member in situation.running if member.facts and member.joined]
    forgotten = not situation.running or (joined and all(facts.lacks_users for facts in joined))
    switched_off = situation.cluster.access_control is None and not any_secured(situation)
    return "" if forgotten or switched_off else situation.ledger.access


def any_secured(situation: Situation) -> bool:
    return any(member.secured for member in situation.running)


def unfit_for_users(situation: Situation) -> list[Member]:
    """List the servers that lack the security section, or the TLS port that the users will need.

    A user whose password is forbidden could not log in to a pod that has yet to get that port.
    """
    control, running = situation.cluster.access_control, situation.running
    by_certificate = control is not None and not all(user.secret_name for user in control.users)
    coming = by_certificate and wants_client_certificate(situation.cluster.racks[0].config)
    return [
        m
        for m in running
        if not m.secured or (coming and not wants_client_certificate(m.next_settings))
    ]
