"""Keeps the certificate in its Secret, trusted by the API server, and in use by this replica.

Every replica runs the same loop, leader or not, and resourceVersions settle their races. A
rotation leaves no gap because of its order:

1. The new certificate goes into the Secret.
2. It joins the old one in the webhooks' caBundle.
3. Each replica serves it SETTLE later, when every API server has seen that bundle.
4. The old one leaves the bundle OVERLAP later, when no replica serves it any more.
"""

import asyncio
import contextlib
import ssl
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import msgspec
import structlog

from controller.admission.certificate import (
    RENEW_BEFORE,
    Certificate,
    UnusableCertificate,
    includes,
    issue,
    joined,
)
from controller.observed.objects import BareMeta
from controller.observed.pods import Slim
from informers.client import ApiError, Client, KubernetesError
from informers.informer import Informer
from informers.resource import SECRETS, Resource

CONFIGURATIONS = Resource(
    "admissionregistration.k8s.io",
    "v1",
    "validatingwebhookconfigurations",
    "ValidatingWebhookConfiguration",
    namespaced=False,
)
SETTLE = 5.0
OVERLAP = 600.0
RECHECK = 300.0
RETRY = 2.0

log = structlog.get_logger(__name__)


class _Service(Slim, frozen=True, kw_only=True):
    name: str
    namespace: str


class _ClientConfig(Slim, frozen=True, kw_only=True):
    service: _Service | None = None
    url: str = ""
    ca_bundle: bytes = b""

    @property
    def host(self) -> str:
        if self.service:
            return f"{self.service.name}.{self.service.namespace}.svc"
        return urlsplit(self.url).hostname or ""


class _Webhook(Slim, frozen=True, kw_only=True):
    name: str
    client_config: _ClientConfig


class _Configuration(Slim, frozen=True, kw_only=True):
    metadata: BareMeta
    webhooks: tuple[_Webhook, ...] = ()

    def trusts(self, certificate: Certificate) -> bool:
        bundles = (webhook.client_config.ca_bundle for webhook in self.webhooks)
        return all(includes(bundle, certificate.authorities) for bundle in bundles)


class _Secret(Slim, frozen=True, kw_only=True):
    metadata: BareMeta
    data: dict[str, str] = msgspec.field(default_factory=dict)


_decode_configuration = msgspec.json.Decoder(_Configuration).decode
_decode_secret = msgspec.json.Decoder(_Secret).decode


class CertificateRotation:
    def __init__(
        self, client: Client, configuration: str, namespace: str, secret: str, *, supplied: bool
    ) -> None:
        """A `supplied` Secret is someone else's to fill and renew, and is only read."""
        self._client, self._configuration = client, configuration
        self._namespace, self._secret, self._supplied = namespace, secret, supplied
        self._served: Certificate | None = None
        self._context: ssl.SSLContext | None = None
        self._newest: Certificate | None = None
        self._trusted_since = 0.0
        self._problem = ""
        self.ready = False
        """Whether the API server, if it calls at all, can verify this replica."""
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        """For the listener. Each handshake gets the certificate in use at that moment."""
        self.tls.sni_callback = self._choose_context

    async def run(self) -> None:
        changed = asyncio.Event()
        watched = (
            (CONFIGURATIONS, self._configuration, _decode_configuration),
            (SECRETS, self._secret, _decode_secret),
        )
        async with asyncio.TaskGroup() as tasks:
            for resource, name, decode in watched:
                informer: Informer[Any] = Informer(
                    self._client,
                    resource,
                    decode,
                    namespaces=[self._namespace],
                    field_selector=f"metadata.name={name}",
                )
                informer.subscribe(lambda *_: changed.set())
                tasks.create_task(informer.run())
            while True:
                changed.clear()
                delay = await self.attend()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(delay):
                        await changed.wait()

    async def attend(self) -> float:
        """Do what is due, and return the time until more is. Trouble changes nothing served."""
        try:
            return await self._converge()
        except UnusableCertificate as error:
            self._complain(f"the Secret {self._namespace}/{self._secret} is unusable: {error}")
            return RECHECK
        except OSError as error:
            self._complain(f"loading it needs a writable temporary directory: {error}")
            return RETRY
        except KubernetesError as error:
            if isinstance(error, ApiError) and error.status == 409:  # another replica was faster
                return RETRY / 10
            self._complain(str(error))
            return RETRY

    async def _converge(self) -> float:
        # Read before the Secret, so that a bundle built from an outdated Secret is a conflict.
        found = await self._read(CONFIGURATIONS, self._configuration)
        configuration = _decode_configuration(found) if found else None
        if configuration is None or not configuration.webhooks:
            self._complain(f"there is no ValidatingWebhookConfiguration {self._configuration}")
            self.ready = True  # removing it in an emergency must not hold up a rollout
            return RECHECK
        self.ready = self._served is not None
        hosts = {webhook.client_config.host for webhook in configuration.webhooks}
        newest = await (self._supplied_one() if self._supplied else self._own(hosts))

        clock = asyncio.get_running_loop().time
        known = newest == self._newest and configuration.trusts(newest)
        if newest.authorities:
            alone = known and newest == self._served and clock() - self._trusted_since >= OVERLAP
            await self._publish(configuration, newest.authorities, keep_others=not alone)
        if not known:
            self._newest, self._trusted_since = newest, clock()

        if (served := self._served) != newest:
            wait = self._trusted_since + SETTLE - clock()
            if wait > 0 and served and not served.expired and configuration.trusts(served):
                return wait
            self._context, self._served, self.ready = newest.server_context(), newest, True
            log.info("serving a webhook certificate", expires=newest.expires.isoformat())
        self._problem = ""
        return RECHECK

    async def _supplied_one(self) -> Certificate:
        found = await self._read(SECRETS, self._secret)
        if found is None:
            raise UnusableCertificate("it does not exist")
        certificate = Certificate.from_secret(_decode_secret(found).data)
        if certificate.expired:
            raise UnusableCertificate(f"its tls.crt expired on {certificate.expires:%Y-%m-%d}")
        return certificate

    async def _own(self, hosts: set[str]) -> Certificate:
        # Created by applying it empty: unlike a POST, RBAC can confine that to one name.
        empty = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": self._secret}}
        secret = _decode_secret(
            await self._read(SECRETS, self._secret)
            or await self._client.apply(SECRETS, self._namespace, self._secret, empty)
        )
        now = datetime.now(UTC)
        with contextlib.suppress(UnusableCertificate):
            stored = Certificate.from_secret(secret.data)
            if stored.authorities and stored.covers(hosts) and stored.expires - now > RENEW_BEFORE:
                return stored
        fresh = issue(hosts, now)
        version = {"resourceVersion": secret.metadata.resource_version}
        patch = {"metadata": version, "data": fresh.as_secret()}
        await self._client.patch(SECRETS, self._namespace, self._secret, patch)
        log.info("issued a webhook certificate", hosts=sorted(hosts))
        return fresh

    async def _publish(
        self, configuration: _Configuration, authorities: bytes, *, keep_others: bool
    ) -> None:
        changes = []
        for webhook in configuration.webhooks:
            live = webhook.client_config.ca_bundle
            wanted = joined(live if keep_others else b"", authorities)
            if not (includes(live, wanted) and includes(wanted, live)):
                changes.append({"name": webhook.name, "clientConfig": {"caBundle": wanted}})
        if changes:
            version = {"resourceVersion": configuration.metadata.resource_version}
            patch = {"metadata": version, "webhooks": changes}
            await self._client.patch(
                CONFIGURATIONS, "", self._configuration, patch, kind="strategic"
            )

    async def _read(self, resource: Resource, name: str) -> bytes | None:
        try:
            return await self._client.get(resource, self._namespace, name)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _complain(self, problem: str) -> None:
        if problem != self._problem:
            log.warning("cannot keep the webhook's certificate", error=problem)
        self._problem = problem

    def _choose_context(self, connection: Any, _name: str | None, _context: Any) -> None:
        if self._context is not None:
            connection.context = self._context
