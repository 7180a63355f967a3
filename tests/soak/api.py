"""An API server in memory, for one namespace. Stored objects are never changed in place."""

import asyncio
from collections import defaultdict

from informers.client import ApiError
from informers.resource import CLAIMS, PODS
from tests.soak.clock import timestamp

NAMESPACE = "soak"

# The lists that a strategic patch merges, and by which key.
_MERGE_KEYS = {"conditions": "type", "ownerReferences": "uid"}


def name_of(obj):
    return obj["metadata"]["name"]


def uid_of(obj):
    return obj["metadata"]["uid"]


def annotations_of(obj):
    return obj["metadata"].get("annotations", {})


def is_deleting(obj):
    return "deletionTimestamp" in obj["metadata"]


def is_ready(pod):
    conditions = pod["status"].get("conditions", ())
    return any(c["type"] == "Ready" and c["status"] == "True" for c in conditions)


def claims_of(pod):
    """Their names, by volume."""
    return {
        volume["name"]: volume["persistentVolumeClaim"]["claimName"]
        for volume in pod["spec"]["volumes"]
        if "persistentVolumeClaim" in volume
    }


def merged(old, patch, *, strategic):
    result = dict(old)
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            inner = result[key] if isinstance(result.get(key), dict) else {}
            result[key] = merged(inner, value, strategic=strategic)
        elif strategic and (by := _MERGE_KEYS.get(key)):
            items = {item[by]: item for item in (*result.get(key, ()), *value)}
            result[key] = [item for item in items.values() if "$patch" not in item]
        else:
            result[key] = value
    return result


class Api:
    def __init__(self):
        self.version = 1
        self.objects = defaultdict(dict)  # by resource and name
        self.events = defaultdict(list)  # by resource: version, type and object
        self._listeners = defaultdict(list)

    def news_of(self, *resources):
        """An event that is set whenever an object of these kinds changes."""
        news = asyncio.Event()
        for resource in resources:
            self._listeners[resource].append(news)
        return news

    def unsubscribe(self, news):
        for listeners in self._listeners.values():
            if news in listeners:
                listeners.remove(news)

    def all(self, resource):
        return list(self.objects[resource].values())

    def find(self, resource, name):
        return self.objects[resource].get(name)

    def get(self, resource, name, uid="", version=""):
        found = self.find(resource, name)
        if found is None:
            raise ApiError(404, "NotFound", f"{resource.kind} {name} not found")
        metadata = found["metadata"]
        if uid not in ("", metadata["uid"]) or version not in ("", metadata["resourceVersion"]):
            raise ApiError(409, "Conflict", f"{resource.kind} {name} has been modified")
        return found

    def create(self, resource, body):
        name = name_of(body)
        if self.find(resource, name):
            raise ApiError(409, "AlreadyExists", f"{resource.kind} {name} already exists")
        metadata = {"uid": f"u{self.version}", "generation": 1, "creationTimestamp": timestamp()}
        if resource.namespaced:
            metadata["namespace"] = NAMESPACE
        obj = {"status": {}, **body, "metadata": body["metadata"] | metadata}
        return self._store(resource, "ADDED", obj)

    def patch(self, resource, name, patch, *, strategic=True):
        old = self._meant_by(resource, name, patch)
        return self._update(resource, old, merged(old, patch, strategic=strategic))

    def apply(self, resource, body):
        """With one manager for each object's content, applying is replacing."""
        if self.find(resource, name_of(body)) is None:
            return self.create(resource, body)
        old = self._meant_by(resource, name_of(body), body)
        new = {**old, **body, "metadata": old["metadata"] | body["metadata"]}
        return self._update(resource, old, new)

    def delete(self, resource, name, uid="", version=""):
        """A scheduled pod waits for its kubelet, and a claim for its pod."""
        old = self.get(resource, name, uid, version)
        if not (resource is CLAIMS or (resource is PODS and old["spec"].get("nodeName"))):
            return self.remove(resource, name)
        if is_deleting(old):
            return old
        return self.patch(resource, name, {"metadata": {"deletionTimestamp": timestamp()}})

    def remove(self, resource, name):
        self._store(resource, "DELETED", self.get(resource, name))
        del self.objects[resource][name]
        return {"kind": "Status"}

    def _meant_by(self, resource, name, body):
        metadata = body.get("metadata", {})
        return self.get(
            resource, name, metadata.get("uid", ""), metadata.get("resourceVersion", "")
        )

    def _update(self, resource, old, new):
        if new == old:
            return old
        if new.get("spec") != old.get("spec"):
            new["metadata"] = new["metadata"] | {"generation": old["metadata"]["generation"] + 1}
        return self._store(resource, "MODIFIED", new)

    def _store(self, resource, event, obj):
        self.version += 1
        obj = {**obj, "metadata": obj["metadata"] | {"resourceVersion": str(self.version)}}
        self.objects[resource][name_of(obj)] = obj
        self.events[resource].append((self.version, event, obj))
        for news in self._listeners[resource]:
            news.set()
        return obj
