"""The certificate's life, in virtual time, against two objects with resourceVersions."""

import asyncio
import base64
import copy
import ssl
from datetime import UTC, datetime

import msgspec
import pytest

from controller.admission.certificate import (
    LIFETIME,
    RENEW_BEFORE,
    Certificate,
    UnusableCertificate,
    certificates_in,
    issue,
)
from controller.admission.rotation import CONFIGURATIONS, OVERLAP, SETTLE, CertificateRotation
from informers.errors import ApiError
from informers.resource import SECRETS

HOST = "hook.ops.svc"
NOW = datetime.now(UTC)


class Objects:
    def __init__(self):
        target = {"service": {"name": "hook", "namespace": "ops"}}
        webhooks = [{"name": "a", "clientConfig": target}]
        self.stored, self.version, self.writes = {}, 0, 0
        self.put(CONFIGURATIONS, webhooks=webhooks)

    def put(self, resource, **fields):
        self.version += 1
        self.stored[resource] = {"metadata": {"name": "x", "resourceVersion": str(self.version)}}
        self.stored[resource] |= fields

    @property
    def bundle(self):
        return self.stored[CONFIGURATIONS]["webhooks"][0]["clientConfig"].get("caBundle", b"")

    async def get(self, resource, _namespace, _name):
        found = copy.deepcopy(self.stored.get(resource))
        await asyncio.sleep(0)  # lets a rival in between a read and its write
        if found is None:
            raise ApiError(404)
        return msgspec.json.encode(found)

    async def apply(self, resource, namespace, name, _body):
        if resource not in self.stored:
            self.put(resource)
        return await self.get(resource, namespace, name)

    async def patch(self, resource, _namespace, _name, body, kind=""):
        live = self.stored[resource]
        version = body.get("metadata", {}).get("resourceVersion")
        if version not in (None, live["metadata"]["resourceVersion"]):
            raise ApiError(409)
        self.writes += 1
        if resource is SECRETS:
            self.put(resource, data=body["data"])
        else:
            live["webhooks"][0]["clientConfig"] |= body["webhooks"][0]["clientConfig"]
            self.put(resource, webhooks=live["webhooks"])


def keeper_of(objects, supplied=False):
    return CertificateRotation(objects, "hook", "ops", "tls", supplied=supplied)


def handshake(keeper, bundle):
    """The certificate that a client which trusts only the bundle is served. Raises if it can't."""
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    trust = ssl.create_default_context(cadata=bundle.decode())
    client = trust.wrap_bio(down, up, server_hostname=HOST)
    server = keeper.tls.wrap_bio(up, down, server_side=True)
    for side in (client, server):
        with pytest.raises(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()
    return client.getpeercert()["serialNumber"]


async def attend(*keepers):
    for _ in range(3):  # a loser of a race tries again
        await asyncio.gather(*(keeper.attend() for keeper in keepers))


async def test_replicas_that_start_together_share_one_certificate():
    objects = Objects()
    keepers = [keeper_of(objects) for _ in range(3)]
    await attend(*keepers)
    assert all(keeper.ready for keeper in keepers)
    assert len({handshake(keeper, objects.bundle) for keeper in keepers}) == 1
    assert objects.writes == 2


def store(certificate):
    return lambda objects: objects.put(SECRETS, data=certificate.as_secret())


ROTATIONS = {
    "near its end": store(issue([HOST], NOW - LIFETIME + RENEW_BEFORE)),
    "for another name": store(issue(["other.ops.svc"], NOW)),
    "damaged": store(Certificate(b"x", b"y", b"z")),
    "deleted": lambda objects: objects.stored.pop(SECRETS),
}


@pytest.mark.looptime
@pytest.mark.parametrize("disturb", ROTATIONS.values(), ids=ROTATIONS.keys())
async def test_trust_comes_before_use_and_outlasts_it(disturb):
    objects = Objects()
    quick, slow = keeper_of(objects), keeper_of(objects)
    await attend(quick, slow)
    before = objects.bundle
    old = handshake(quick, before)
    await asyncio.sleep(2 * OVERLAP)

    disturb(objects)
    assert await quick.attend() == pytest.approx(SETTLE)
    assert handshake(quick, before) == old  # an API server may not have seen the new bundle yet
    await asyncio.sleep(SETTLE + 0.1)
    await attend(quick)
    new = handshake(quick, objects.bundle)
    assert handshake(slow, objects.bundle) == old != new

    await attend(slow)
    await asyncio.sleep(OVERLAP + 0.1)
    await attend(slow, quick)
    assert len(certificates_in(objects.bundle)) == 1
    assert handshake(quick, objects.bundle) == handshake(slow, objects.bundle) == new


@pytest.mark.looptime
async def test_a_supplied_certificate_is_followed_and_never_replaced():
    objects = Objects()
    keeper = keeper_of(objects, supplied=True)
    await attend(keeper)
    assert not keeper.ready
    assert SECRETS not in objects.stored

    store(issue([HOST], NOW - LIFETIME * 0.9))(objects)
    await attend(keeper)
    first = handshake(keeper, objects.bundle)
    store(issue([HOST], NOW - 2 * LIFETIME))(objects)
    await attend(keeper)
    await asyncio.sleep(SETTLE + 0.1)
    await attend(keeper)
    assert keeper.ready
    assert handshake(keeper, objects.bundle) == first

    store(renewed := issue([HOST], NOW))(objects)
    await attend(keeper)
    await asyncio.sleep(SETTLE + 0.1)
    await attend(keeper)
    assert int(handshake(keeper, objects.bundle), 16) == renewed.leaf.serial_number


async def test_without_a_ca_the_bundle_is_someone_elses():
    objects, own = Objects(), issue([HOST], NOW)
    store(Certificate(own.chain, own.key, b""))(objects)
    keeper = keeper_of(objects, supplied=True)
    await attend(keeper)
    assert objects.writes == 0
    assert handshake(keeper, own.chain)


async def test_a_removed_configuration_holds_up_no_rollout():
    objects = Objects()
    del objects.stored[CONFIGURATIONS]
    keeper = keeper_of(objects)
    await attend(keeper)
    assert keeper.ready


GOOD = issue([HOST], NOW).as_secret()
JUNK = base64.b64encode(b"junk").decode()
UNUSABLE = {
    "has no tls.crt and no tls.key": {},
    "tls.crt is not a PEM": GOOD | {"tls.crt": JUNK},
    "ca.crt is not a PEM": GOOD | {"ca.crt": JUNK},
    "tls.key is not an unencrypted PEM": GOOD | {"tls.key": JUNK},
    "does not belong": GOOD | {"tls.key": issue([HOST], NOW).as_secret()["tls.key"]},
}


@pytest.mark.parametrize(("cause", "data"), UNUSABLE.items(), ids=UNUSABLE.keys())
def test_an_unusable_secret_is_explained(cause, data):
    with pytest.raises(UnusableCertificate, match=cause):
        Certificate.from_secret(data)
