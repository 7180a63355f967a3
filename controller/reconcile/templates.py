"""Keeps each AerospikeClusterTemplate's `status.usedBy` true."""

from controller.model.dialect import ACKO
from controller.reconcile.observe.caches import Caches
from controller.reconcile.observe.manifest import (
    TEMPLATES,
    Manifest,
    clusters_resource,
    decode_manifest,
)
from informers.client import ApiError, Client
from informers.informer import Informer
from informers.queue import LOW_PRIORITY, WorkQueue


class TemplateReconciler:
    """Its keys are the names of templates, which belong to no namespace."""

    def __init__(self, client: Client, caches: Caches, templates: Informer[Manifest]) -> None:
        self._client, self._caches, self._templates = client, caches, templates

    def feed(self, queue: WorkQueue[str]) -> None:
        """From now on, enqueue each template that changes, or that gains or loses a cluster."""

        def on_template(old: Manifest | None, new: Manifest | None, initial: bool) -> None:
            if new:
                queue.add(new.metadata.name, LOW_PRIORITY if initial else 0)

        def on_cluster(old: Manifest | None, new: Manifest | None, initial: bool) -> None:
            before, after = (manifest.template_name if manifest else "" for manifest in (old, new))
            for name in filter(None, (before, after)) if before != after else ():
                queue.add(name, LOW_PRIORITY if initial else 0)

        self._templates.subscribe(on_template)
        for clusters in self._caches.clusters.values():
            clusters.subscribe(on_cluster)

    async def reconcile(self, name: str) -> None:
        template = self._templates.get(("", name))
        if template is None:
            return
        stored = template.status.get("usedBy", [])
        users = {f"{user.namespace}/{user.name}" for user in self._caches.users_of(name)}
        # Another operator Deployment may serve clusters that this one does not watch.
        for entry in set(stored) - users:
            if await self._still_uses(entry, name):
                users.add(entry)
        if sorted(users) != stored:
            version = {"resourceVersion": template.metadata.resource_version}
            body = {"metadata": version, "status": {"usedBy": sorted(users) or None}}
            response = await self._client.patch(TEMPLATES, "", name, body, subresource="status")
            self._templates.observe(decode_manifest(response))

    async def _still_uses(self, entry: str, template: str) -> bool:
        namespace, _, name = entry.partition("/")
        try:
            found = await self._client.get(clusters_resource(ACKO), namespace, name)
        except ApiError as error:
            if error.status not in (400, 403, 404):
                raise
            return error.status == 403
        return decode_manifest(found).template_name == template
