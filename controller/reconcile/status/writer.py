"""Stores a status, if it says anything new."""

from collections.abc import Mapping
from typing import Any

from controller.model.clock import timestamp
from controller.model.dialect import Dialect
from controller.reconcile.act.drift import merge_patch
from controller.reconcile.observe.caches import Caches
from controller.reconcile.observe.manifest import Manifest, clusters_resource, decode_manifest
from controller.reconcile.observe.memory import Memory
from controller.reconcile.status.build import OPERATOR_VERSION, Status
from controller.reconcile.status.text import printable_status
from informers.client import Client

# Partition counts change at every poll. On their own they are worth a write this often.
COUNTER_INTERVAL = 1.0


async def write_status(
    client: Client,
    caches: Caches,
    memory: Memory,
    dialect: Dialect,
    manifest: Manifest,
    before: Status,
    after: Status,
    now: float,
) -> bool:
    patch = merge_patch(before, printable_status(after))
    if not patch or (_only_counts(patch) and now - memory.status_written_at < COUNTER_INTERVAL):
        return False
    # These would make every pass a write, so they only ride along.
    patch |= {"lastReconcileTime": timestamp(now), "operatorVersion": OPERATOR_VERSION}
    if "migrationStatus" in after:
        patch.setdefault("migrationStatus", {})["lastChecked"] = timestamp(now)
    meta = manifest.metadata
    # The version makes sure that the ledger continues the one that the plan was made from.
    body = {"metadata": {"resourceVersion": meta.resource_version}, "status": patch}
    resource = clusters_resource(dialect)
    response = await client.patch(resource, meta.namespace, meta.name, body, subresource="status")
    stored = decode_manifest(response)
    caches.clusters[dialect.group].observe(stored)
    memory.status_written_at = now
    if stored.fault == manifest.fault:  # else this write has mended the status, which is news
        memory.seen_version = stored.metadata.resource_version
    return True


def _only_counts(patch: Mapping[str, Any]) -> bool:
    pods = patch.get("pods", {}).values()
    return (
        patch.keys() <= {"pods", "migrationStatus"}
        and patch.get("migrationStatus", {}).keys() <= {"remainingPartitions", "peakPartitions"}
        and all(pod is not None and pod.keys() <= {"migratingPartitions"} for pod in pods)
    )
