"""The operator's way to the API server: late, lossy, and fatal on cue.

Watches lag, but calls take no time unless a node is silent. So the oracle can hold each
write against the very state that the operator's last look could have seen.
"""

import asyncio
from collections import defaultdict, deque

import msgspec

from informers.client import ApiError, Unreachable
from informers.resource import CLAIMS, PODS
from tests.soak.api import merged, name_of
from tests.soak.clock import now

MOST_POD_LISTS = 30  # in two seconds
MOST_REFUSALS = 200
_encode = msgspec.json.encode


def _selected(obj, selector):
    labels = obj["metadata"].get("labels", {})
    terms = (term.partition("=") for term in selector.split(",") if term)
    return all(labels.get(k) == v if equals else k in labels for k, equals, v in terms)


def _gist(body):
    """Enough of a write to follow a trace by."""
    if "apiVersion" in body:
        spec = body.get("spec", {})
        template = spec.get("template", {}).get("metadata", {}).get("annotations", {})
        return {k: spec[k] for k in ("replicas", "minAvailable") if k in spec} | template
    status = body.get("status", {})
    if "lastReconcileTime" in status:
        return {key: status[key] for key in ("phaseReason", "progress") if key in status}
    return body


class Link:
    """Stands in for `informers.client.Client`."""

    def __init__(self, site):
        self._site, self._api = site, site.api
        self._random = site.random("link")
        self.stale_until = defaultdict(float)  # by resource
        self.failing_until = 0.0
        self.forbidden = None  # a verb and a kind
        self.refusal_status = 403
        self.refusals = 0
        self.writes_to_live = None
        self.crash = asyncio.Event()
        self.writes = 0
        self.activity = 0  # moves when the operator writes, or hears anything new
        self.delivered = asyncio.Event()  # set by each batch of a watch
        self._pod_lists = deque(maxlen=MOST_POD_LISTS + 1)

    async def get(self, resource, namespace, name):
        return _encode(self._api.get(resource, name))

    async def list(self, resource, namespace, *, label_selector="", **_):
        if resource is PODS:
            self._pod_lists.append(now())
            if len(self._pod_lists) > MOST_POD_LISTS and now() - self._pod_lists[0] < 2:
                self._site.trace.fail("restless", "the operator lists the pods in a loop")
        items = [obj for obj in self._api.all(resource) if _selected(obj, label_selector)]
        return _encode({"metadata": {"resourceVersion": str(self._api.version)}, "items": items})

    async def watch(self, resource, namespace, *, version, **_):
        events, news = self._api.events[resource], self._api.news_of(resource)
        sent = sum(at <= int(version) for at, _, _ in events)
        try:
            yield []
            while True:
                while sent == len(events):
                    news.clear()
                    await news.wait()
                known = len(events)
                await asyncio.sleep(self._random.uniform(0.001, 0.03))
                if self.stale_until[resource] > now():
                    await asyncio.sleep(self.stale_until[resource] - now())
                batch, sent = events[sent:known], known
                self.activity += 1
                self.delivered.set()
                yield [_encode({"type": kind, "object": obj}) for _, kind, obj in batch]
        finally:
            self._api.unsubscribe(news)

    async def create(self, resource, namespace, body):
        body = msgspec.to_builtins(body)
        return await self._write("create", resource, name_of(body), body, self._api.create, body)

    async def apply(self, resource, namespace, name, body):
        body = msgspec.to_builtins(body)
        return await self._write("apply", resource, name, body, self._api.apply, body)

    async def patch(self, resource, namespace, name, body, *, kind="merge", subresource=""):
        body = msgspec.json.decode(_encode(body))

        def change(resource):
            if resource is CLAIMS and "spec" in body:
                self._site.volumes.admit_expansion(name)
            if subresource == "resize":
                return self._resize(name, body)
            return self._api.patch(resource, name, body, strategic=kind == "strategic")

        return await self._write("patch", resource, name, body, change)

    async def delete(self, resource, namespace, name, *, uid="", resource_version=""):
        arguments = name, uid, resource_version
        return await self._write("delete", resource, name, {}, self._api.delete, *arguments)

    def _resize(self, name, body):
        if self._site.script.resizes == "refused":
            raise ApiError(403)
        server, *others = self._api.get(PODS, name)["spec"]["containers"]
        containers = [merged(server, body["spec"]["containers"][0], strategic=False), *others]
        return self._api.patch(PODS, name, body | {"spec": {"containers": containers}})

    def fate_of_write(self):
        """A write that is `unanswered` takes effect, and looks like one that failed."""
        if self.crash.is_set():
            return "refused"
        if self.failing_until <= now():
            return "done"
        return self._random.choice(["done", "done", "refused", "unanswered"])

    def wrote(self, fate):
        """Whether the operator hears of it."""
        self.writes += 1
        self.activity += 1
        if self.writes_to_live is not None:
            self.writes_to_live -= 1
            if self.writes_to_live == 0:
                self.writes_to_live = None
                self.crash.set()
        if fate == "unanswered":
            self._site.trace.note("fault", "the answer to that write is lost")
        return fate == "done" and not self.crash.is_set()

    async def _write(self, verb, resource, name, body, change, *arguments):
        site, what = self._site, f"{verb} {resource.kind} {name}"
        if (fate := self.fate_of_write()) == "refused":
            raise ApiError(500)
        if (verb, resource.kind) == self.forbidden:
            self.refusals += 1
            if self.refusals > MOST_REFUSALS:
                site.trace.fail("restless", f"the operator retries in a loop: {what}")
            site.trace.note("fault", f"a policy refuses: {what}")
            raise ApiError(self.refusal_status)
        try:
            with site.oracle.judging(verb, resource, name, body):
                result = change(resource, *arguments)
                if (gist := _gist(body)) or verb != "patch":
                    site.trace.note("operator", what, gist or "")
        except ApiError as error:
            site.trace.note("operator", f"{what}: {error}")
            raise
        site.trace.counts[f"{verb} {resource.kind}"] += 1
        if not self.wrote(fate):
            raise Unreachable("no answer came")
        return _encode(result)
