"""What one pass has at hand while it acts on a cluster."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec
import structlog

from controller.api.spelling import spelling_of
from controller.model.cluster import Cluster
from controller.model.dialect import KIND, Dialect
from controller.plan.state.situation import Situation
from controller.plan.steps import Ref
from controller.reconcile.observe.caches import Caches
from controller.reconcile.observe.manifest import Manifest
from controller.reconcile.observe.memory import Memory
from informers.client import ApiError, Client
from informers.events import EventRecorder
from informers.resource import Resource
from metrics.clusters import ClusterSeries

log = structlog.get_logger(__name__)


class _Kind(msgspec.Struct):
    kind: str = ""


@dataclass(frozen=True, slots=True)
class Reporter:
    """Sends events about one cluster, in its API group's spelling."""

    recorder: EventRecorder
    dialect: Dialect
    manifest: Manifest

    def __call__(self, reason: str, message: str, *, warning: bool = False) -> None:
        meta = self.manifest.metadata
        regarding = {
            "apiVersion": self.dialect.api_version,
            "kind": KIND,
            "namespace": meta.namespace,
            "name": meta.name,
            "uid": meta.uid,
        }
        reason = spelling_of(self.dialect).events.get(reason, reason)
        self.recorder.emit(regarding, reason, message, warning=warning)
        (log.warning if warning else log.info)(message, reason=reason)


@dataclass(frozen=True, slots=True)
class PassContext:
    client: Client
    caches: Caches
    memory: Memory
    manifest: Manifest
    situation: Situation
    series: ClusterSeries
    event: Reporter

    @property
    def cluster(self) -> Cluster:
        return self.situation.cluster

    @contextmanager
    def writing(self, resource: Resource, name: str) -> Iterator[None]:
        """Note a write that gets no answer, for `reread_unanswered`."""
        try:
            yield
        except BaseException as error:  # a pass may also be cancelled at its deadline
            if not isinstance(error, ApiError) or error.status >= 500:
                self.memory.unanswered[resource, name] = None
            raise

    async def patch(
        self,
        resource: Resource,
        ref: Ref,
        metadata: Mapping[str, Any],
        *,
        subresource: str = "",
        **rest: Mapping[str, Any],
    ) -> None:
        """Patch an object by its UID, which fails on a namesake that has replaced it.

        The patch is strategic, as a merge patch would erase the kubelet's conditions.
        """
        body = {"metadata": {"uid": ref.uid, **metadata}, **rest}
        with self.writing(resource, ref.name):
            response = await self.client.patch(
                resource,
                self.cluster.namespace,
                ref.name,
                body,
                kind="strategic",
                subresource=subresource,
            )
        self.caches.keep(resource, response)

    async def delete(
        self, resource: Resource, name: str, uid: str, resource_version: str = ""
    ) -> None:
        namespace = self.cluster.namespace
        with self.writing(resource, name):
            response = await self.client.delete(
                resource, namespace, name, uid=uid, resource_version=resource_version
            )
        gone = msgspec.json.decode(response, type=_Kind).kind != resource.kind
        if gone or not self.caches.keep(resource, response).metadata.deletion_timestamp:
            self.caches.owned[resource].forget((namespace, name), uid)


async def reread_unanswered(client: Client, caches: Caches, memory: Memory, namespace: str) -> None:
    """Bring into the caches whatever became of the writes that got no answer.

    The rules count on seeing our own writes, and a watch that lags would hide these.
    """
    for resource, name in list(memory.unanswered):
        try:
            caches.keep(resource, await client.get(resource, namespace, name))
        except ApiError as error:
            if error.status not in (403, 404):
                raise
        del memory.unanswered[resource, name]
