"""Federal Edition, which has no passwords."""

import pytest

from controller.api.parse import parse_cluster
from controller.api.update import check_update
from tests.unit.api.builders import lowered
from tests.unit.manifest import Manifest

FILES = {"ca-file": "env:CA", "cert-file": "env:CERT", "key-file": "env:KEY"}
NETWORK = {"tls": [{"name": "db", **FILES}], "service": {"tls-port": 4333, "tls-name": "db"}}
SOURCE = {"secretName": "tls", "clientCertFilename": "crt", "clientKeyFilename": "key"}
ADMIN = {"name": "admin", "authMode": "PKIOnly", "roles": ["sys-admin", "user-admin"]}
USERS = "spec.aerospikeAccessControl.users"


def secured(*users, image="federal:8.1.1.0"):
    spec = {
        "image": f"aerospike/aerospike-server-{image}",
        "aerospikeConfig": {"network": NETWORK, "security": {}},
        "operatorClientCert": {"secretCertSource": SOURCE},
    }
    if users:
        spec["aerospikeAccessControl"] = {"users": list(users)}
    return Manifest(spec=spec).manifest()


CASES = {
    "an admin with a certificate": (secured(ADMIN), []),
    "before 8.1": (secured(ADMIN, image="federal:8.0.0.2"), []),
    "a user with a password": (
        secured(ADMIN, {"name": "app", "secretName": "app", "roles": ["read"]}),
        [f"{USERS}[1].authMode"],
    ),
    "no users": (secured(), ["spec.aerospikeAccessControl"]),
    "an operator who is not admin": (secured(ADMIN | {"name": "ops"}), [USERS]),
}


@pytest.mark.parametrize(("document", "paths"), CASES.values(), ids=CASES.keys())
def test_the_operator_must_be_able_to_log_in(document, paths):
    assert [error.path for error in parse_cluster(document).errors] == paths


def test_the_edition_cannot_change():
    federal = lowered(secured(ADMIN))
    enterprise = lowered(secured(ADMIN, image="enterprise:8.1.1.0"))
    for old, new in ((federal, enterprise), (enterprise, federal)):
        assert [one.path for one in check_update(old, new) if not one.warning] == ["spec.image"]
