"""Kubernetes' own controllers: StatefulSets, scheduling, the budget, evictions and owners."""

import asyncio
from collections import Counter

from informers.resource import (
    BUDGETS,
    CLAIMS,
    CONFIG_MAPS,
    NODES,
    PODS,
    SECRETS,
    SERVICES,
    STATEFUL_SETS,
)
from tests.soak.api import claims_of, is_deleting, is_ready, name_of, uid_of
from tests.soak.clock import now, timestamp
from tests.soak.volumes import LOCAL, class_of


def place_of(pod_name):
    set_name, _, ordinal = pod_name.rpartition("-")
    return set_name, int(ordinal)


def _selects(budget, pod):
    return budget["spec"]["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()


def _blocked_nodes(pod):
    rules = pod["spec"].get("affinity", {}).get("nodeAffinity", {})
    terms = rules.get("requiredDuringSchedulingIgnoredDuringExecution", {})
    return [
        node
        for term in terms.get("nodeSelectorTerms", ())
        for rule in term["matchExpressions"]
        if rule["operator"] == "NotIn"
        for node in rule["values"]
    ]


class Controllers:
    def __init__(self, site):
        self._site, self._api = site, site.api
        self._random = site.random("controllers")
        self.full_until = 0.0
        self.evicting = set()  # the UIDs of pods whose eviction is granted
        self.counted_healthy = set()  # and of those that the budget's status rests on

    async def run_stateful_sets(self):
        news = self._api.news_of(STATEFUL_SETS, PODS, CLAIMS)
        while await news.wait():
            news.clear()
            # It works from a cache, so it may act on a spec that has since changed.
            sets = self._api.all(STATEFUL_SETS)
            await self._lag()
            for stateful_set in sets:
                self._sync_set(stateful_set)
            owners = {uid_of(each) for each in self._api.all(STATEFUL_SETS)}
            for pod in self._api.all(PODS):
                if pod["metadata"]["ownerReferences"][0]["uid"] not in owners:
                    self._api.delete(PODS, name_of(pod))

    async def run_scheduler(self):
        news = self._api.news_of(PODS, CLAIMS, NODES)
        while await news.wait():
            await self._lag()
            news.clear()
            for pod in self._api.all(PODS):
                if not pod["spec"].get("nodeName"):
                    self._schedule(pod)

    async def run_budgets(self):
        news = self._api.news_of(PODS, BUDGETS)
        while await news.wait():
            await self._lag()
            news.clear()
            for budget in self._api.all(BUDGETS):
                self._count(budget)

    async def run_garbage_collector(self):
        """For what a deleted cluster owned. The pods follow their StatefulSets."""
        api, site = self._api, self._site
        random = site.random("garbage")
        kinds = STATEFUL_SETS, CONFIG_MAPS, SERVICES, BUDGETS, CLAIMS, SECRETS
        news = api.news_of(site.clusters, *kinds)
        while await news.wait():
            await asyncio.sleep(random.uniform(0.01, 0.3))
            news.clear()
            living = {uid_of(cluster) for cluster in api.all(site.clusters)}
            for resource in kinds:
                for obj in api.all(resource):
                    owners = {owner["uid"] for owner in obj["metadata"].get("ownerReferences", ())}
                    if owners and owners.isdisjoint(living) and not is_deleting(obj):
                        with site.oracle.judging_collection(resource, name_of(obj)):
                            api.delete(resource, name_of(obj))

    async def evict(self, name):
        """The grant and the delete are two writes, and anything may come between them.

        A Pending pod needs no grant, and is deleted under the resource version that was judged.
        """
        pod = self._api.find(PODS, name)
        if pod is None or is_deleting(pod) or not self._grants(pod):
            return
        self._site.trace.counts["eviction"] += 1
        self._site.trace.note("drain", f"evicts {name}")
        with self._site.oracle.judging_eviction(name):
            self.evicting.add(uid_of(pod))
        delay = self._random.uniform(0.5, 1) * self._site.script.lingering_seconds
        if pod["status"]["phase"] != "Pending":
            await asyncio.sleep(delay)
        if (found := self._api.find(PODS, name)) and uid_of(found) == uid_of(pod):
            self._api.delete(PODS, name)

    async def _lag(self):
        await asyncio.sleep(self._random.uniform(0.005, 0.06))

    def _sync_set(self, stateful_set):
        api, name, replicas = self._api, name_of(stateful_set), stateful_set["spec"]["replicas"]
        live = api.find(STATEFUL_SETS, name)
        if live is None or uid_of(live) != uid_of(stateful_set):
            return
        for ordinal in range(replicas):
            self._fill(stateful_set, f"{name}-{ordinal}")
        for pod in api.all(PODS):
            set_name, ordinal = place_of(name_of(pod))
            if set_name == name and ordinal >= replicas:
                api.delete(PODS, name_of(pod))
        generation = stateful_set["metadata"]["generation"]
        if live["status"].get("observedGeneration") != generation:
            api.patch(STATEFUL_SETS, name, {"status": {"observedGeneration": generation}})

    def _fill(self, stateful_set, name):
        api, spec = self._api, stateful_set["spec"]
        pod = api.find(PODS, name)
        if pod and pod["status"]["phase"] != "Pending":
            return
        volumes = []
        for template in spec.get("volumeClaimTemplates", ()):
            claim_name = f"{name_of(template)}-{name}"
            claim = api.find(CLAIMS, claim_name) or api.create(
                CLAIMS, template | {"metadata": template["metadata"] | {"name": claim_name}}
            )
            if is_deleting(claim):
                return
            [owner] = stateful_set["metadata"]["ownerReferences"]
            self._site.volumes.last_cluster[uid_of(claim)] = owner["uid"]
            source = {"claimName": claim_name}
            volumes.append({"name": name_of(template), "persistentVolumeClaim": source})
        if pod is None:
            template = spec["template"]
            owner = {"kind": "StatefulSet", "uid": uid_of(stateful_set), "controller": True}
            body = {
                "kind": "Pod",
                "metadata": template["metadata"] | {"name": name, "ownerReferences": [owner]},
                "spec": template["spec"] | {"volumes": template["spec"]["volumes"] + volumes},
                "status": {"phase": "Pending"},
            }
            api.create(PODS, body)

    def _schedule(self, pod):
        api, volumes = self._api, self._site.volumes
        claims = [api.find(CLAIMS, name) for name in claims_of(pod).values()]
        usable = now() >= self.full_until and all(
            claim and not is_deleting(claim) for claim in claims
        )
        pinned = {volume.node for claim in claims if (volume := volumes.of(claim)) and volume.node}
        load = Counter(other["spec"].get("nodeName") for other in api.all(PODS))
        fitting = [
            name_of(node)
            for node in api.all(NODES)
            if usable
            and pinned <= {name_of(node)}
            and not node["spec"].get("unschedulable")
            and node["status"]["conditions"][0]["status"] == "True"
            and name_of(node) not in _blocked_nodes(pod)
            and pod["spec"].get("nodeSelector", {}).items() <= node["metadata"]["labels"].items()
        ]
        scheduled = {"type": "PodScheduled", "lastTransitionTime": timestamp()}
        if fitting:
            node = min(fitting, key=load.__getitem__)
            for claim in claims:
                if volumes.of(claim) is None:
                    volumes.bind(claim, node if class_of(claim) == LOCAL else "")
            status = {"conditions": [scheduled | {"status": "True"}]}
            api.patch(PODS, name_of(pod), {"spec": {"nodeName": node}, "status": status})
        elif not pod["status"].get("conditions"):
            refusal = {"status": "False", "reason": "Unschedulable", "message": "No node fits."}
            api.patch(PODS, name_of(pod), {"status": {"conditions": [scheduled | refusal]}})

    def _count(self, budget):
        pods = [p for p in self._api.all(PODS) if _selects(budget, p) and not is_deleting(p)]
        disrupted = dict.fromkeys(budget["status"].get("disruptedPods", ()))
        disrupted |= {name_of(pod): "granted" for pod in pods if uid_of(pod) in self.evicting}
        self.counted_healthy = {uid_of(pod) for pod in pods if is_ready(pod)} - self.evicting
        healthy = len(self.counted_healthy)
        wanted = budget["spec"]["minAvailable"]
        if wanted == "100%":  # of the pods that the StatefulSets ask for
            wanted = sum(each["spec"]["replicas"] for each in self._api.all(STATEFUL_SETS))
        status = {
            "observedGeneration": budget["metadata"]["generation"],
            "currentHealthy": healthy,
            "desiredHealthy": wanted,
            "disruptionsAllowed": max(0, healthy - wanted),
            "disruptedPods": disrupted,
        }
        self._api.patch(BUDGETS, name_of(budget), {"status": status})

    def _grants(self, pod):
        budget = next((each for each in self._api.all(BUDGETS) if _selects(each, pod)), None)
        if budget is None or pod["status"]["phase"] == "Pending":
            return True
        status = budget["status"]
        if (
            not is_ready(pod)
            and status.get("currentHealthy", 0) >= status.get("desiredHealthy", 1) > 0
        ):
            return True
        current = status.get("observedGeneration") == budget["metadata"]["generation"]
        if not current or not status["disruptionsAllowed"]:
            return False
        spent = {
            "disruptionsAllowed": status["disruptionsAllowed"] - 1,
            "disruptedPods": {name_of(pod): "granted"},
        }
        self._api.patch(BUDGETS, name_of(budget), {"status": spent})
        return True
