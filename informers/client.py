"""The Kubernetes API, as dicts in and raw JSON out. The caller decodes only what it reads."""

import builtins
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from typing import Any, Literal
from urllib.parse import quote

import msgspec

from informers.credentials import CredentialSource
from informers.errors import ApiError, CredentialsError, KubernetesError, Unreachable
from informers.resource import Resource
from informers.transport import Request, Transport

__all__ = ["ApiError", "Client", "CredentialsError", "KubernetesError", "Unreachable"]

NAME = "aerospike-operator"
CALL_DEADLINE = 30.0
CONNECTIONS = 32

Body = Mapping[str, Any]

_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
}


class Client:
    """Every call ends within a deadline: with a body, an `ApiError` or `Unreachable`."""

    def __init__(
        self,
        source: CredentialSource,
        *,
        field_manager: str = NAME,
        deadline: float = CALL_DEADLINE,
    ) -> None:
        credentials = source.current()
        self.server = credentials.server
        self.default_namespace = credentials.namespace
        self.before_write: Callable[[], None] | None = None
        """Runs before each attempt at a write, and stops it by raising."""
        self._source = source
        self._field_manager = field_manager
        self._calls = Transport(source, NAME, connections=CONNECTIONS, deadline=deadline)
        self._watches = Transport(source, NAME, connections=CONNECTIONS, deadline=deadline)
        self._side_channels: builtins.list[Client] = []

    @classmethod
    async def connect(
        cls,
        kubeconfig: str | None = None,
        context: str | None = None,
        *,
        field_manager: str = NAME,
        deadline: float = CALL_DEADLINE,
    ) -> "Client":
        """Load credentials, or raise `CredentialsError`. The server is not contacted yet."""
        source = await CredentialSource.find(kubeconfig, context)
        return cls(source, field_manager=field_manager, deadline=deadline)

    def side_channel(self, *, deadline: float = CALL_DEADLINE) -> "Client":
        """A client with connections of its own and no `before_write`, closed with this one.

        It is for writes that a standby makes too, and that must not queue behind other work.
        """
        client = Client(self._source, field_manager=self._field_manager, deadline=deadline)
        self._side_channels.append(client)
        return client

    async def close(self) -> None:
        for client in self._side_channels:
            await client.close()
        await self._calls.close()
        await self._watches.close()
        await self._source.close()

    async def get(
        self, resource: Resource, namespace: str, name: str, *, subresource: str = ""
    ) -> bytes:
        path = _object_path(resource, namespace, name, subresource)
        return await self._calls.call(Request("GET", path, {}, resource.qualified_name))

    async def list(
        self,
        resource: Resource,
        namespace: str,
        *,
        label_selector: str = "",
        field_selector: str = "",
        limit: int = 0,
        continue_from: str = "",
    ) -> bytes:
        """Read the current state, never an older one. The namespace "" means all."""
        query = _given(
            labelSelector=label_selector,
            fieldSelector=field_selector,
            limit=str(limit or ""),
            **{"continue": continue_from},
        )
        path = _collection_path(resource, namespace)
        return await self._calls.call(Request("GET", path, query, resource.qualified_name))

    def watch(
        self,
        resource: Resource,
        namespace: str,
        *,
        version: str,
        seconds: int,
        silence: float,
        label_selector: str = "",
        field_selector: str = "",
    ) -> AsyncGenerator[builtins.list[bytes], None]:
        """Yield batches of event lines after `version`; the first, empty, means accepted.

        It ends when the server does, after `seconds`, or when nothing came for `silence`.
        """
        query = _given(
            watch="true",
            allowWatchBookmarks="true",
            resourceVersion=version,
            timeoutSeconds=str(seconds),
            labelSelector=label_selector,
            fieldSelector=field_selector,
        )
        path = _collection_path(resource, namespace)
        request = Request("GET", path, query, resource.qualified_name)
        return self._watches.stream(request, silence)

    async def create(
        self,
        resource: Resource,
        namespace: str,
        body: Body,
        *,
        name: str = "",
        subresource: str = "",
    ) -> bytes:
        """Create an object or, given `name` and `subresource`, something like an eviction."""
        if subresource:
            path = _object_path(resource, namespace, name, subresource)
        else:
            path = _collection_path(resource, namespace)
        return await self._write("POST", resource, path, body, self._options())

    async def replace(
        self, resource: Resource, namespace: str, name: str, body: Body, *, subresource: str = ""
    ) -> bytes:
        path = _object_path(resource, namespace, name, subresource)
        return await self._write("PUT", resource, path, body, self._options())

    async def apply(
        self,
        resource: Resource,
        namespace: str,
        name: str,
        body: Body,
        *,
        subresource: str = "",
        field_manager: str | None = None,
    ) -> bytes:
        """Server-side apply, taking over any field that another manager holds."""
        path = _object_path(resource, namespace, name, subresource)
        query = self._options(field_manager) | {"force": "true"}
        return await self._write(
            "PATCH", resource, path, body, query, "application/apply-patch+yaml"
        )

    async def patch(
        self,
        resource: Resource,
        namespace: str,
        name: str,
        body: Body | Sequence[Body],
        *,
        kind: Literal["merge", "strategic", "json"] = "merge",
        subresource: str = "",
        field_manager: str | None = None,
    ) -> bytes:
        """A merge patch replaces whole lists: on a pod's conditions, use "strategic"."""
        path = _object_path(resource, namespace, name, subresource)
        query = self._options(field_manager)
        return await self._write("PATCH", resource, path, body, query, _PATCH_TYPES[kind])

    async def delete(
        self,
        resource: Resource,
        namespace: str,
        name: str,
        *,
        uid: str = "",
        resource_version: str = "",
        orphan: bool = False,
    ) -> bytes:
        """Return the object or a Status, as the resource chooses. A failed precondition is 409."""
        options = {
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "propagationPolicy": "Orphan" if orphan else "Background",
            "preconditions": _given(uid=uid, resourceVersion=resource_version),
        }
        path = _object_path(resource, namespace, name)
        return await self._write("DELETE", resource, path, options, {})

    def _options(self, manager: str | None = None) -> dict[str, str]:
        return {"fieldManager": manager or self._field_manager}

    async def _write(
        self,
        method: str,
        resource: Resource,
        path: str,
        body: object,
        query: Mapping[str, str],
        content_type: str = "application/json",
    ) -> bytes:
        guard = self.before_write
        data = msgspec.json.encode(body)
        return await self._calls.call(
            Request(method, path, query, resource.qualified_name, data, content_type, guard)
        )


def _given(**values: str) -> dict[str, str]:
    return {name: value for name, value in values.items() if value}


def _collection_path(resource: Resource, namespace: str) -> str:
    root = f"/{'apis' if resource.group else 'api'}/{resource.api_version}"
    if resource.namespaced and namespace:
        return f"{root}/namespaces/{_segment(namespace)}/{resource.plural}"
    return f"{root}/{resource.plural}"


def _object_path(resource: Resource, namespace: str, name: str, subresource: str = "") -> str:
    path = f"{_collection_path(resource, namespace)}/{_segment(name)}"
    return f"{path}/{subresource}" if subresource else path


def _segment(name: str) -> str:
    # These would address something else: deleting the name "" deletes the whole collection.
    if name in ("", ".", "..") or "/" in name or "%" in name:
        raise ApiError(400, "BadRequest", f"{name!r} is not a valid Kubernetes name")
    return quote(name, safe="", errors="replace")
