"""Stand-ins for the client, for tests in virtual time."""

import asyncio
import copy
import json

import msgspec

from informers.errors import ApiError


class Metadata(msgspec.Struct, frozen=True, rename="camel"):
    name: str
    uid: str
    resource_version: str
    namespace: str = ""


class Thing(msgspec.Struct, frozen=True):
    metadata: Metadata
    data: dict[str, str] = {}


decode_thing = msgspec.json.Decoder(Thing).decode


def thing(name, version, *, uid=None, namespace="ns", **data):
    return Thing(Metadata(name, uid or f"uid-{name}", str(version), namespace), data)


def now():
    return asyncio.get_running_loop().time()


async def settle():
    """In virtual time, this returns once every other task is waiting."""
    await asyncio.sleep(0.001)


class ScriptedCollection:
    """Lists whatever `items` holds, and streams whatever the test sends."""

    def __init__(self, *items, version=10):
        self.items = list(items)
        self.version = version
        self.list_errors = []
        self.list_delay = 0
        self.lists = []  # times of first pages
        self.watches = []  # the versions asked for
        self._stream = asyncio.Queue()

    def send(self, kind, obj):
        self._stream.put_nowait(msgspec.json.encode({"type": kind, "object": obj}))

    def bookmark(self, version):
        self.send("BOOKMARK", {"metadata": {"resourceVersion": str(version)}})

    def send_raw(self, line_error_or_end):
        self._stream.put_nowait(line_error_or_end)

    async def list(self, resource, namespace, *, limit, continue_from, **selectors):
        if not continue_from:
            self.lists.append(now())
        if self.list_errors and (error := self.list_errors.pop(0)):
            raise error
        items = [
            item
            for item in msgspec.to_builtins(self.items)
            if namespace in ("", item["metadata"]["namespace"])
        ]
        start = int(continue_from or 0)
        metadata = {"resourceVersion": str(self.version)}
        if start + limit < len(items):
            metadata["continue"] = str(start + limit)
        await asyncio.sleep(self.list_delay)
        return msgspec.json.encode({"metadata": metadata, "items": items[start : start + limit]})

    async def watch(self, resource, namespace, *, version, **options):
        self.watches.append(version)
        yield []
        while (step := await self._stream.get()) is not None:
            if isinstance(step, Exception):
                raise step
            yield [step]


class ObjectServer:
    """Stores objects by name, with the API server's optimistic concurrency."""

    def __init__(self):
        self.objects = {}
        self.writes = []
        self._version = 0

    def save(self, body):
        self._version += 1
        body = copy.deepcopy(body)
        body["metadata"]["resourceVersion"] = str(self._version)
        self.objects[body["metadata"]["name"]] = body
        self.writes.append(body)
        return body

    def get(self, name):
        if name not in self.objects:
            raise ApiError(404)
        return self.objects[name]

    def create(self, body):
        if body["metadata"]["name"] in self.objects:
            raise ApiError(409, "AlreadyExists")
        return self.save(body)

    def replace(self, name, body):
        if self.get(name)["metadata"]["resourceVersion"] != body["metadata"]["resourceVersion"]:
            raise ApiError(409)
        return self.save(body)

    def patch(self, name, body):
        return self.save(self.get(name) | body)


class Link:
    """One process's way to an `ObjectServer`, which a test can slow down or break."""

    def __init__(self, server):
        self.server = server
        self.error = None
        self.answer_error = None  # the request takes effect, and then this is raised
        self.request_delay = 0.01
        self.answer_delay = 0.01

    def side_channel(self, *, deadline):
        return self

    async def get(self, resource, namespace, name):
        return await self._call(self.server.get, name)

    async def create(self, resource, namespace, body):
        return await self._call(self.server.create, body)

    async def replace(self, resource, namespace, name, body):
        return await self._call(self.server.replace, name, body)

    async def patch(self, resource, namespace, name, body):
        return await self._call(self.server.patch, name, body)

    async def _call(self, action, *arguments):
        await asyncio.sleep(self.request_delay)
        if self.error:
            raise self.error
        answer = json.dumps(action(*arguments)).encode()
        await asyncio.sleep(self.answer_delay)
        if self.answer_error:
            raise self.answer_error
        return answer
