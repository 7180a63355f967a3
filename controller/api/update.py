"""The edits that cannot be carried out on a running cluster, or only at a risk."""

from controller.api.report import Report
from controller.api.resolve.racks import CONFIG_PATH, rack_path
from controller.database.config.downgrade import erasures
from controller.database.config.live import forbidden_changes
from controller.database.config.tree import is_secured, namespaces_of
from controller.database.users.accounts import CERTIFICATE_USERS_SINCE
from controller.model.cluster import ClaimSpec, Cluster, Rack
from controller.model.findings import Finding
from controller.model.image import is_downgrade, version_text
from controller.resources.contract import node_id

_NEW_REVISION = (
    "to move the data to new volumes, give the rack a new `revision` in spec.rackConfig.racks "
    "in the same edit"
)


def check_new(new: Cluster) -> tuple[Finding, ...]:
    """Find what only an edit may ask for, in a cluster that has never been rolled out."""
    report = Report()
    _check_users_have_security(new, report)
    return report.findings


def check_update(old: Cluster, new: Cluster) -> tuple[Finding, ...]:
    report = Report()
    _check_image(old, new, report)
    if (
        old.operation
        and new.operation
        and old.operation.id == new.operation.id
        and old.operation != new.operation
    ):
        report.error(
            "spec.operations[0]",
            f"operation {old.operation.id!r} was edited, and each id runs once; give it a new id",
        )
    _check_access_control(old, new, report)
    if new.hibernated and not old.hibernated:
        found = (n for rack in new.racks for n in namespaces_of(rack.config) if n.revives)
        if reviving := ", ".join(sorted({n.name for n in found})):
            message = f"records that were deleted from namespace {reviving} may come back on waking"
            report.warn("spec.hibernated", message)

    by_id = {rack.id: rack for rack in old.racks}
    for index, rack in enumerate(new.racks):
        before = by_id.get(rack.id)
        same_pods = before is not None and before.revision == rack.revision
        if before and same_pods:
            _check_claims(before, rack, report)
        elif before and node_id(rack.id, rack.revision, 0) == node_id(rack.id, before.revision, 0):
            report.error(
                f"{rack_path(index)}.revision",
                f"{rack.revision!r} and {before.revision!r} happen to give the same node ids; "
                "choose another revision",
            )
        older = (before or old.racks[0]).config
        if older != rack.config:
            for finding in forbidden_changes(older, rack.config, path=CONFIG_PATH):
                # New pods get new volumes, so only what the nodes share binds them.
                if same_pods or ".storage-engine" not in finding.path:
                    report.add(finding)
    return report.findings


def _check_image(old: Cluster, new: Cluster, report: Report) -> None:
    if old.edition != new.edition:
        report.error(
            "spec.image",
            f"a running cluster cannot change from {old.edition.name} to {new.edition.name}; keep "
            "the edition, or create a new cluster and restore a backup into it",
        )
        return
    revisions = {(rack.id, rack.revision) for rack in old.racks}
    kept = (rack for rack in new.racks if (rack.id, rack.revision) in revisions)
    found = (one for rack in kept for one in erasures(old.version, new.version, rack.config))
    # Only the operator knows whether the newer server ever ran, so this is no error.
    if erasure := next(found, None):
        report.warn(
            "spec.image",
            f"downgrades the server to {version_text(new.version)}, which is held while a newer "
            f"one runs on the volumes of namespace {erasure.namespace}, as {erasure.cause}; "
            f"{erasure.remedy}",
        )
    elif new.version and not old.version and is_downgrade((8, 0), new.version):
        report.warn(
            "spec.image",
            "may be a downgrade, as the old tag names no version; if the servers are newer, it is "
            "held where their storage would have to be erased",
        )
    elif is_downgrade(old.version, new.version):
        report.warn(
            "spec.image",
            f"downgrades the server from {version_text(old.version)} to "
            f"{version_text(new.version)}, which may not read the newer one's storage; take a "
            "backup, and read Aerospike's notes on this downgrade first",
        )


def _check_claims(old: Rack, new: Rack, report: Report) -> None:
    before = {volume.name: volume.claim for volume in old.storage.volumes if volume.claim}
    after = {volume.name: volume.claim for volume in new.storage.volumes if volume.claim}
    path = new.storage_path + ".volumes"
    for name in before:
        if name not in after:
            report.error(
                path,
                f"the persistent volume {name!r} cannot be removed from running pods; "
                f"{_NEW_REVISION}",
            )
    for index, volume in enumerate(new.storage.volumes):
        if not volume.claim:
            continue
        where = f"{path}[{index}]"
        if volume.name not in before:
            report.error(
                where,
                f"the persistent volume {volume.name!r} cannot be added to running pods; "
                f"{_NEW_REVISION}",
            )
        elif changes := _claim_changes(before[volume.name], volume.claim):
            report.error(
                where,
                f"the claims of volume {volume.name!r} can only grow, not change their "
                f"{' or '.join(changes)}; {_NEW_REVISION}",
            )


def _claim_changes(old: ClaimSpec, new: ClaimSpec) -> list[str]:
    changed = {
        f"size from {old.size} to {new.size}": new.size_bytes < old.size_bytes,
        "storageClass": old.storage_class != new.storage_class,
        "volumeMode": old.block != new.block,
        "accessModes": set(old.access_modes) != set(new.access_modes),
        "selector": old.selector != new.selector,
    }
    return [what for what, differs in changed.items() if differs]


def _check_users_have_security(new: Cluster, report: Report) -> None:
    """Whoever adds users means to ask for logins, and must not get an open cluster."""
    if new.access_control and not is_secured(new.racks[0].config):
        report.error(
            "spec.aerospikeAccessControl",
            f"needs the server's security section; add `security: {{}}` to {CONFIG_PATH}",
        )


def _check_access_control(old: Cluster, new: Cluster, report: Report) -> None:
    path = "spec.aerospikeAccessControl"
    was_on, is_on = (is_secured(cluster.racks[0].config) for cluster in (old, new))
    if not old.access_control:
        _check_users_have_security(new, report)
        return
    if (
        was_on
        and old.access_control.listed
        and not (new.access_control and new.access_control.listed)
    ):
        report.error(
            path,
            "cannot be removed while security is on: the servers keep their users, and the "
            "operator could no longer log in; put it back. To switch security off, remove "
            f"{CONFIG_PATH}.security first, and this in a later edit",
        )
        return
    if was_on and not is_on:
        # Tools that patch turn a `security:` with no value into its removal.
        report.warn(
            f"{CONFIG_PATH}.security",
            "is removed, so the pods restart and the cluster will ask for no login; to keep "
            "security on, write `security: {}`",
        )
    if not (old.access_control.listed and new.access_control):
        return
    if is_downgrade(CERTIFICATE_USERS_SINCE, old.version):
        return  # such a server never forbade a password
    by_certificate = {user.name for user in old.access_control.users if not user.secret_name}
    for index, user in enumerate(new.access_control.users):
        if user.secret_name and user.name in by_certificate:
            report.error(
                f"{path}.users[{index}].authMode",
                f"the server cannot give the PKIOnly user {user.name!r} a password again; add a "
                "user with another name",
            )
