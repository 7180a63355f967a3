"""What a manifest can have the operator read."""

import json
from unittest import mock

import pytest

from controller.database.client.info import Login
from controller.database.client.tls import as_file
from controller.reconcile.observe.credentials import NodeCredentials, load_credentials
from controller.resources.labels import object_labels, owned_metadata
from informers.client import ApiError
from tests.integration.enterprise import encoded
from tests.sandbox.asd.certificates import Authority
from tests.unit.api.builders import lowered, secured

GENERATED = "db-generated-passwords"


class Api:
    """The Secrets of one namespace, for a client that may get and create."""

    def __init__(self):
        self.secrets = {}
        self.put({"name": "pw"}, password="wanted")

    def put(self, metadata, **values):
        self.secrets[metadata["name"]] = {"metadata": metadata, "data": encoded(values)}

    async def get(self, resource, namespace, name):
        if resource.kind != "Secret" or name not in self.secrets:
            raise ApiError(404, "NotFound", name)
        return json.dumps(self.secrets[name]).encode()

    async def create(self, resource, namespace, body):
        self.secrets[body["metadata"]["name"]] = body
        return json.dumps(body).encode()


def cluster_of(uid="ours", **spec):
    return lowered(secured(**spec) | {"metadata": {"name": "db", "uid": uid}})


def load(api, cluster, before=None):
    return load_credentials(api, cluster, before or NodeCredentials())


OWNERS = {
    "as an earlier release stored it": (owned_metadata(cluster_of(), "db-operator-login"), True),
    "another cluster's": (owned_metadata(cluster_of("another"), "db-operator-login"), False),
    "anyone's": ({"name": "db-operator-login"}, False),
}


@pytest.mark.parametrize(("metadata", "used"), OWNERS.values(), ids=OWNERS)
async def test_a_stored_login_is_used_only_if_it_is_this_clusters(metadata, used):
    api = Api()
    api.put(metadata, user="admin", password="earlier")
    assert (Login("admin", "earlier") in (await load(api, cluster_of())).logins) == used


async def test_generated_passwords_that_are_deleted_come_back_the_same():
    api = Api()
    before = await load(api, cluster_of())
    stored = api.secrets.pop(GENERATED)
    await load(api, cluster_of(), before)
    assert api.secrets[GENERATED] == stored


async def test_a_path_does_not_reach_the_key_of_another_cluster(tmp_path):
    def naming(certificate_path, key_path):
        paths = {"clientCertPath": str(certificate_path), "clientKeyPath": str(key_path)}
        return cluster_of(operatorClientCert={"certPathInOperator": paths})

    certificate, key = Authority().issue("neighbour")
    with as_file(certificate) as certificate_in_use, as_file(key) as key_in_use:
        assert (await load(Api(), naming(certificate_in_use, key_in_use))).tls is None

    # The kubelet mounts each file as a link.
    (tmp_path / "data").write_bytes(certificate + key)
    (tmp_path / "link").symlink_to("data")
    assert (await load(Api(), naming(tmp_path / "link", tmp_path / "link"))).tls.key


async def test_generated_passwords_need_their_own_label():
    api = Api()
    labels = object_labels(cluster_of().dialect, "db")
    api.put({"name": GENERATED, "labels": labels}, admin="a", exporter="e", seal="s")
    assert (await load(api, cluster_of())).hold.reason == "NameConflict"


REFUSALS = {
    "by RBAC": (403, 'User "operator" cannot create resource "secrets"', True),
    "by a quota": (403, "exceeded quota: few-secrets", False),
    "by a webhook": (400, 'admission webhook "rules" denied the request', False),
}


@pytest.mark.parametrize(("status", "words", "rbac"), REFUSALS.values(), ids=REFUSALS)
async def test_a_refusal_is_quoted_and_blamed_on_rbac_only_if_it_is(status, words, rbac):
    api = Api()
    api.create = mock.AsyncMock(side_effect=ApiError(status, "", words))
    message = (await load(api, cluster_of())).hold.message
    assert (words in message, "rbac.secrets" in message) == (True, rbac)
