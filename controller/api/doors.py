"""Manifests that would leave a cluster more open than their author meant.

These faults refuse a manifest, but not the record of one that was rolled out. A cluster that runs
with one is then left as it is, and keeps its status, its gates and its budget.
"""

import json
from collections.abc import Iterator, Mapping

from controller.api.report import Report
from controller.api.size import LAST_APPLIED, dig
from controller.database.config.tree import is_secured
from controller.database.users.accounts import CERTIFICATE_USERS_SINCE, EXPORTER_USER
from controller.model.cluster import Cluster, Json
from controller.model.image import is_downgrade, version_text

_ACCESS = "spec.aerospikeAccessControl"
# The sections that the server switches on by their mere presence.
_SWITCHES = (("security",), ("security", "ldap"))


def check_doors(document: Json, cluster: Cluster, report: Report) -> None:
    _check_users(document, cluster, report)
    secured = is_secured(cluster.racks[0].config)
    for spec, source in _as_written(document):
        for path, written, index in _configs(spec):
            in_force = cluster.racks[min(index, len(cluster.racks) - 1)].config
            _check_switches(written, in_force, path, source, report)
        if _is_blank(spec, "aerospikeAccessControl") and not secured:
            report.warn(
                _ACCESS,
                f"has no value{source}, so the cluster asks for no login; list users and add "
                "`security: {}` to spec.aerospikeConfig, or remove the line",
            )


def check_template_doors(document: Json, report: Report) -> None:
    for spec, source in _as_written(document):
        if _is_blank(dig(spec, "aerospikeConfig"), "security"):
            report.error(
                "spec.aerospikeConfig.security",
                f"has no value{source}, and a template cannot switch security on; remove it, and "
                "write `security: {}` in each cluster's spec.aerospikeConfig",
            )


def _check_users(document: Json, cluster: Cluster, report: Report) -> None:
    _check_logins_without_passwords(cluster, report)
    users = dig(document, "spec", "aerospikeAccessControl", "users")
    too_old = cluster.edition.passwords and is_downgrade(CERTIFICATE_USERS_SINCE, cluster.version)
    for index, user in enumerate(users if isinstance(users, list) else ()):
        if dig(user, "name") == EXPORTER_USER:
            report.error(
                f"{_ACCESS}.users[{index}].name",
                f"{EXPORTER_USER!r} is the user that the operator makes for the exporter; choose "
                "another name",
            )
        if dig(user, "authMode") == "PKIOnly" and too_old:
            report.error(
                f"{_ACCESS}.users[{index}].authMode",
                f"PKIOnly needs server {version_text(CERTIFICATE_USERS_SINCE)} or later, and "
                f"spec.image is {version_text(cluster.version)}; upgrade the server, or remove "
                "this and give the user a secretName: it can still log in by certificate",
            )


def _check_logins_without_passwords(cluster: Cluster, report: Report) -> None:
    control, edition = cluster.access_control, f"{cluster.edition.name} Edition"
    if control is None or cluster.edition.passwords:
        return
    admin = (
        "the PKIOnly user admin with sys-admin and user-admin, and give spec.operatorClientCert "
    )
    admin += "a certificate with that common name"
    if not control.listed:
        report.error(_ACCESS, f"is required, as {edition} has no passwords; list {admin}")
        return
    for index, user in enumerate(control.users):
        if user.secret_name:
            report.error(
                f"{_ACCESS}.users[{index}].authMode",
                f"must be PKIOnly, as {edition} has no passwords; set it, and remove secretName",
            )
    if control.admin.name != "admin":
        report.error(
            f"{_ACCESS}.users",
            f"a new server of {edition} admits only a certificate named admin; list {admin}",
        )


def _check_switches(
    written: object, in_force: Json, path: str, source: str, report: Report
) -> None:
    for *parents, key in _SWITCHES:
        if _is_blank(dig(written, *parents), key) and dig(in_force, *parents, key) is None:
            report.malformed(
                ".".join((path, *parents, key)),
                f"has no value{source}, which would leave {key} off; write `{key}: {{}}` or its "
                "settings to switch it on, or remove the line",
            )


def _as_written(document: Json) -> Iterator[tuple[object, str]]:
    """Yield the spec, and the one that kubectl last applied, each with words for a message.

    A client-side apply drops every null before the object is stored, and only its annotation still
    shows them.
    """
    yield dig(document, "spec"), ""
    text = dig(document, "metadata", "annotations", LAST_APPLIED)
    try:
        applied = json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return
    yield dig(applied, "spec"), f" in the manifest that kubectl applied (see {LAST_APPLIED})"


def _configs(spec: object) -> Iterator[tuple[str, object, int]]:
    """Yield each place that holds a server config, with the index of a rack that runs it."""
    yield "spec.aerospikeConfig", dig(spec, "aerospikeConfig"), 0
    yield "spec.overrides.aerospikeConfig", dig(spec, "overrides", "aerospikeConfig"), 0
    racks = dig(spec, "rackConfig", "racks")
    for index, rack in enumerate(racks if isinstance(racks, list) else ()):
        yield f"spec.rackConfig.racks[{index}].aerospikeConfig", dig(rack, "aerospikeConfig"), index


def _is_blank(section: object, key: str) -> bool:
    return isinstance(section, Mapping) and key in section and section[key] in (None, "")
