"""Stops evictions from a cluster for which no plan can be made."""

from controller.observed.objects import Budget
from controller.reconcile.observe.caches import Caches
from informers.client import Client
from informers.resource import BUDGETS
from metrics.clusters import ClusterName

_EVERY_POD = "100%"


async def shut_budget(client: Client, caches: Caches, cluster: ClusterName, uid: str) -> None:
    """Require every pod of the cluster with this UID. The next plan writes its own number back."""
    for budget in caches.owned[BUDGETS].by_index("owner", cluster):
        if not isinstance(budget, Budget) or budget.min_available == _EVERY_POD:
            continue
        meta = budget.metadata
        if meta.controller and meta.controller.uid == uid:
            patch = {"metadata": {"uid": meta.uid}, "spec": {"minAvailable": _EVERY_POD}}
            caches.keep(BUDGETS, await client.patch(BUDGETS, meta.namespace, meta.name, patch))
