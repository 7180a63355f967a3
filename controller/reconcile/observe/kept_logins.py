"""What the operator stores in order to log in: generated passwords, and its last working login.

It may create a Secret but never change one. So the passwords are written once, and the login,
which changes with every rotation, is kept in a ConfigMap, encrypted with a key from that Secret.
"""

import base64
import hashlib
import secrets
from collections.abc import Mapping, Sequence

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from msgspec import Struct

from controller.database.client.info import Login
from controller.model.cluster import Cluster
from controller.observed.objects import Meta
from controller.reconcile.observe.ownership import is_ours, name_conflict
from controller.resources.labels import owner_reference
from controller.resources.logins import (
    ADMIN_KEY,
    EXPORTER_KEY,
    LOGINS_OF,
    SEAL_KEY,
    generated_secret_name,
)
from informers.client import ApiError, Client
from informers.resource import CONFIG_MAPS, SECRETS, Resource

_KEYS = (ADMIN_KEY, EXPORTER_KEY, SEAL_KEY)
_LOGIN_KEYS = ("encrypted", "previous")
_REMEDY = "Delete or rename it, or give the cluster another name"


class Unusable(Exception):
    """The generated passwords cannot be had, and trying again will not help by itself."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Secret(Struct):
    metadata: Meta
    data: dict[str, bytes] = {}


class _ConfigMap(Struct):
    metadata: Meta
    data: dict[str, str] = {}


async def generated_passwords(
    client: Client, cluster: Cluster, *, create: bool, known: Mapping[str, str]
) -> dict[str, str]:
    """Read the generated passwords by key, or create their Secret if it is missing and wanted.

    One that was deleted comes back with the `known` values, which the servers still have. It has
    no owner: a work directory that outlives the cluster keeps its users, who are needed to get in.
    """
    name = generated_secret_name(cluster.name)
    try:
        found = await _read(client, SECRETS, cluster, name)
        if found is None and create:
            values = {key: known.get(key) or secrets.token_hex(20) for key in _KEYS}
            body = {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": name, "labels": {LOGINS_OF: cluster.name}},
                "data": {key: base64.b64encode(v.encode()).decode() for key, v in values.items()},
            }
            found = await client.create(SECRETS, cluster.namespace, body)
    except ApiError as error:
        if error.status not in (400, 403, 422):
            raise
        message = (
            f"the operator cannot read or create the Secret {cluster.namespace}/{name}: {error}"
        )
        if 'resource "secrets"' in error.message:  # as RBAC words its refusals
            message += "; the chart's rbac.secrets allows it"
        raise Unusable("AccessFailed", message) from None
    if found is None:
        return dict(known)
    secret = msgspec.json.decode(found, type=Secret)
    if not _holds_logins_of(secret.metadata, cluster):
        raise Unusable("NameConflict", name_conflict("Secret", name, _REMEDY).message)
    values = {key: secret.data.get(key, b"").decode(errors="replace") for key in _KEYS}
    # The server and the exporter drop a file's last newline too.
    values = {key: value.rstrip("\r\n") for key, value in values.items()}
    if empty := [key for key, value in values.items() if not value]:
        raise Unusable("AccessFailed", f"the Secret {name} has no key {empty[0]}; put it back")
    return values


async def remember_logins(
    client: Client, cluster: Cluster, seal: str, logins: Sequence[Login]
) -> None:
    """Store the login that works, or both that may: a rotation needs the old password."""
    name = _login_name(cluster)
    found = await _read(client, CONFIG_MAPS, cluster, name)
    if found and not _holds_logins_of(
        msgspec.json.decode(found, type=_ConfigMap).metadata, cluster
    ):
        raise name_conflict("ConfigMap", name, _REMEDY)
    metadata = {
        "name": name,
        "labels": {LOGINS_OF: cluster.name},
        "ownerReferences": [owner_reference(cluster)],
    }
    data = {
        key: _cipher(seal).encrypt(msgspec.json.encode(login)).decode()
        for key, login in zip(_LOGIN_KEYS, logins, strict=False)
    }
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
    await client.apply(CONFIG_MAPS, cluster.namespace, name, body)


async def last_logins(client: Client, cluster: Cluster, seal: str) -> list[Login]:
    """Return the stored logins. Earlier releases kept one in a Secret of the same name."""
    name = _login_name(cluster)
    if seal and (found := await _read(client, CONFIG_MAPS, cluster, name)):
        data = msgspec.json.decode(found, type=_ConfigMap).data
        texts = (_cipher(seal).decrypt(data[key].encode()) for key in _LOGIN_KEYS if key in data)
        try:
            if logins := [msgspec.json.decode(text, type=Login) for text in texts]:
                return logins
        except InvalidToken:
            pass  # someone else's, or its key is lost
    try:
        found = await _read(client, SECRETS, cluster, name)
    except ApiError as error:
        if error.status != 403:
            raise
        return []
    secret = msgspec.json.decode(found, type=Secret) if found else None
    if secret is None or not is_ours(secret.metadata, cluster) or "user" not in secret.data:
        return []
    values = {key: value.decode(errors="replace") for key, value in secret.data.items()}
    return [Login(values["user"], values.get("password"))]


def _login_name(cluster: Cluster) -> str:
    return f"{cluster.name}-operator-login"


def _cipher(seal: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(seal.encode()).digest()))


def _holds_logins_of(metadata: Meta, cluster: Cluster) -> bool:
    labelled = metadata.labels.get(LOGINS_OF) == cluster.name
    return labelled and (metadata.controller is None or is_ours(metadata, cluster))


async def _read(client: Client, resource: Resource, cluster: Cluster, name: str) -> bytes | None:
    try:
        return await client.get(resource, cluster.namespace, name)
    except ApiError as error:
        if error.status != 404:
            raise
        return None
