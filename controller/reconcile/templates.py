"""Keeps each AerospikeClusterTemplate's `status.usedBy` true."""

from controller.model.dialect import ACKO
from controller.reconcile.observe.caches import Caches
from controller.reconcile.observe.manifest import TEMPLATES, clusters_resource, decode_manifest
from informers.client import ApiError, Client


async def update_used_by(client: Client, caches: Caches, name: str) -> None:
    template = caches.templates.get(("", name)) if caches.templates else None
    if template is None or caches.templates is None:
        return
    stored = template.status.get("usedBy", [])
    users = {f"{user.namespace}/{user.name}" for user in caches.users_of(name)}
    # Another operator Deployment may serve clusters that this one does not watch.
    for entry in set(stored) - users:
        if await _still_uses(client, entry, name):
            users.add(entry)
    if sorted(users) != stored:
        version = {"resourceVersion": template.metadata.resource_version}
        body = {"metadata": version, "status": {"usedBy": sorted(users) or None}}
        response = await client.patch(TEMPLATES, "", name, body, subresource="status")
        caches.templates.observe(decode_manifest(response))


async def _still_uses(client: Client, entry: str, template: str) -> bool:
    namespace, _, name = entry.partition("/")
    try:
        found = await client.get(clusters_resource(ACKO), namespace, name)
    except ApiError as error:
        if error.status not in (400, 403, 404):
            raise
        return error.status == 403
    return decode_manifest(found).template_name == template
