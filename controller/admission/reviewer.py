"""Looks up what a request does not carry, and applies the rules to it.

A cache may be a moment behind the write before this one, and `kubectl apply` sends a template
and its cluster back to back. So manifests are read live, unless the cache is known to be current.
"""

import asyncio
import functools

from controller.admission.review import Request
from controller.admission.rules import excuse_pause, judge_cluster, judge_scale, template_to_read
from controller.api.backups.kinds import BACKUP_KINDS
from controller.api.parse import parse_template
from controller.api.size import dig
from controller.model.cluster import Json
from controller.model.dialect import DIALECTS, PLURAL, TEMPLATE_PLURAL
from controller.model.findings import Finding
from controller.reconcile.observe.caches import Caches
from controller.reconcile.observe.manifest import (
    TEMPLATES,
    Manifest,
    clusters_resource,
    decode_manifest,
)
from controller.reconcile.observe.set_names import taken_set_names
from informers.client import ApiError, Client
from informers.resource import Resource
from metrics.clusters import ClusterName

Findings = tuple[Finding, ...]


class Reviewer:
    """Parsing runs in a thread: a huge manifest must not keep the lease from being renewed."""

    def __init__(self, client: Client, caches: Caches) -> None:
        self._client, self._caches = client, caches

    async def findings(self, request: Request) -> Findings:
        document, target = request.object, request.resource
        # Refusing to remove a finalizer would block a deletion.
        if document is None or dig(document, "metadata", "deletionTimestamp"):
            return ()
        name = ClusterName(target.group, request.namespace, request.name)
        if target.group in DIALECTS:
            if (target.resource, request.sub_resource) == (PLURAL, "scale"):
                return await self._scale(name, document)
            if (target.resource, request.sub_resource) == (PLURAL, ""):
                clash = await self._namesake(name) if request.operation == "CREATE" else ()
                found = await self._cluster(document)
                return clash + excuse_pause(found, request.old_object, document)
            if (target.resource, request.sub_resource) == (TEMPLATE_PLURAL, ""):
                return await asyncio.to_thread(parse_template, document)
            for kind in BACKUP_KINDS.values() if not request.sub_resource else ():
                if (kind.group, kind.plural) == (target.group, target.resource):
                    # What it names may be applied a moment later, so status tells of that.
                    return (await asyncio.to_thread(kind.parse, document, lambda _: {})).findings
        what = f"{target.resource}.{target.group}/{request.sub_resource}".strip("./")
        message = "is not checked by this webhook; correct the ValidatingWebhookConfiguration"
        return (Finding(f"{what:.200}", message, warning=True),)

    async def _cluster(self, document: Json) -> Findings:
        name = template_to_read(document)
        template = await self._read(TEMPLATES, "", name) if name else None
        spec = template.document()["spec"] if template else None
        clashes = functools.partial(taken_set_names, self._caches)
        return await asyncio.to_thread(judge_cluster, document, spec, clashes)

    async def _scale(self, name: ClusterName, scale: Json) -> Findings:
        replicas = dig(scale, "spec", "replicas") or 0  # a Scale leaves out a zero
        if type(replicas) is not int:
            return (Finding("spec.replicas", f"{replicas!r:.60} is not a number of pods"),)
        manifest = self._caches.manifest(name)
        version = dig(scale, "metadata", "resourceVersion")
        if manifest is None or manifest.metadata.resource_version != version:
            manifest = await self._read_cluster(name)
        if manifest is None:
            return ()  # gone, or in a namespace that another operator serves
        return await asyncio.to_thread(judge_scale, manifest.document(), replicas)

    async def _namesake(self, name: ClusterName) -> Findings:
        for group in self._caches.clusters.keys() - {name.group}:
            if await self._read_cluster(name._replace(group=group)):
                message = (
                    f"namespace {name.namespace!r} has a cluster of this name in both {group} and "
                    f"{name.group}, and their objects would collide; rename one"
                )
                return (Finding("metadata.name", message),)
        return ()

    async def _read_cluster(self, name: ClusterName) -> Manifest | None:
        return await self._read(clusters_resource(DIALECTS[name.group]), name.namespace, name.name)

    async def _read(self, resource: Resource, namespace: str, name: str) -> Manifest | None:
        """None if it cannot exist, does not exist, or is not ours to read."""
        try:
            return decode_manifest(await self._client.get(resource, namespace, name))
        except ApiError as error:
            if error.status not in (400, 403, 404):
                raise
            return None
