"""Manifests that would leave a cluster more open than they seem to."""

import json

import pytest

from controller.api.parse import applied_status, parse_applied, parse_cluster, parse_template
from controller.api.size import LAST_APPLIED
from controller.api.update import check_update
from tests.unit.api.builders import (
    ENTERPRISE,
    admin,
    config,
    lowered,
    manifest,
    racks,
    secured,
    template,
)

CONFIG = "spec.aerospikeConfig"
DEVICE = {"name": "device", "authMode": "PKIOnly"}


def enterprise(**spec):
    return manifest(image=ENTERPRISE, **spec)


def on(version, document):
    image = f"aerospike/aerospike-server-enterprise:{version}"
    return document | {"spec": document["spec"] | {"image": image}}


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def by_client_side_apply(document):
    stored = without_nulls(document)
    stored["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(document)}
    return stored


def errors(document, **options):
    return [finding.path for finding in parse_cluster(document, **options).errors]


def blank_rack(**spec):
    return enterprise(rackConfig=racks({"id": 1, "aerospikeConfig": {"security": None}}), **spec)


BLANKS = {
    "null": (enterprise(aerospikeConfig=config(security=None)), [f"{CONFIG}.security"]),
    "empty string": (enterprise(aerospikeConfig=config(security="")), [f"{CONFIG}.security"]),
    "on Community": (manifest(aerospikeConfig=config(security=None)), [f"{CONFIG}.security"]),
    "LDAP": (secured(aerospikeConfig=config(security={"ldap": None})), [f"{CONFIG}.security.ldap"]),
    "in a rack": (blank_rack(), ["spec.rackConfig.racks[0].aerospikeConfig.security"]),
    "in a rack that inherits it": (blank_rack(aerospikeConfig=config(security={})), []),
    "a section that switches nothing on": (
        secured(aerospikeConfig=config(security={"log": None}, xdr=None)),
        [],
    ),
}


@pytest.mark.parametrize("path", [dict, by_client_side_apply], ids=["as written", "nulls dropped"])
@pytest.mark.parametrize(("document", "expected"), BLANKS.values(), ids=BLANKS)
def test_a_switch_with_no_value_is_refused(document, expected, path):
    assert errors(path(document)) == expected


def test_a_null_that_kubectl_dropped_from_overrides_or_a_template_is_refused():
    blank = {"aerospikeConfig": {"security": None}}
    document = by_client_side_apply(enterprise(templateRef={"name": "shared"}, overrides=blank))
    assert errors(document, template={}) == ["spec.overrides.aerospikeConfig.security"]
    [finding] = parse_template(by_client_side_apply(template(**blank)))
    assert (finding.path, finding.warning) == (f"{CONFIG}.security", False)


def test_an_old_annotation_does_not_outweigh_security_that_was_added_since():
    document = by_client_side_apply(BLANKS["null"][0])
    document["spec"]["aerospikeConfig"]["security"] = {}
    assert errors(document) == []


def test_users_with_no_value_on_an_open_cluster_warn():
    document = enterprise()
    document["spec"]["aerospikeAccessControl"] = None
    assert "asks for no login" in str(parse_cluster(document).warnings)


def test_switching_security_off_warns():
    old = lowered(enterprise(aerospikeConfig=config(security={})))
    [finding] = check_update(old, lowered(enterprise()))
    assert (finding.path, finding.warning) == (f"{CONFIG}.security", True)


@pytest.mark.parametrize(
    ("version", "refused"),
    [("7.0.0.1", True), ("8.0.0.2", True), ("7", True), ("8", False), ("8.1.0.0", False)],
)
def test_certificate_users_need_8_1(version, refused):
    expected = ["spec.aerospikeAccessControl.users[1].authMode"] * refused
    assert errors(on(version, secured(admin(), DEVICE))) == expected


def test_the_exporters_name_is_reserved():
    document = secured(admin(), admin("acko-exporter"))
    assert errors(document) == ["spec.aerospikeAccessControl.users[1].name"]


def as_rolled_out(document):
    return parse_applied(document | {"status": applied_status(document, 3)})


def test_a_cluster_that_runs_with_a_null_is_still_known_and_still_open():
    assert "security" not in as_rolled_out(BLANKS["null"][0]).racks[0].config


def test_a_certificate_user_of_an_old_server_may_be_given_a_password():
    running = as_rolled_out(on("8.0.0.2", secured(admin(), DEVICE)))
    assert check_update(running, lowered(on("8.0.0.2", secured(admin(), admin("device"))))) == ()
