"""How the commands get into a cluster: as which user, and with which of its Secrets."""

import argparse
import asyncio
import base64
from collections.abc import Sequence

import msgspec

from controller.api.parse import parse_applied, parse_cluster
from controller.api.size import dig
from controller.cli.errors import CommandError
from controller.cli.kubectl import Kubectl
from controller.cli.target import Target
from controller.database.client.info import Endpoint, InfoError, Login, ask
from controller.database.client.tls import TlsError, client_context
from controller.database.config.tree import certificate_name_of
from controller.model.backup import Database
from controller.model.cluster import Cluster
from controller.resources.client_access import Access, NoAccess, access_as
from informers.resource import SECRETS

_AT_ONCE = 8
_DEADLINE = 10.0


def add_entry_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--user", help="one that the manifest lists (default: the one that the operator uses)"
    )
    parser.add_argument(
        "--tls-secret", metavar="SECRET", help="has ca.crt, tls.crt and tls.key for a client"
    )


def way_in(target: Target, args: argparse.Namespace) -> tuple[Cluster, Access]:
    """Return the cluster as it runs, or as it is asked for if it is new, and the way into it."""
    template = dig(target.document, "status", "templateSnapshot", "spec")
    cluster = (
        parse_applied(target.document) or parse_cluster(target.document, template=template).cluster
    )
    if cluster is None:
        raise CommandError(f"{target} has never run; see `status {target.name}`")
    database = Database(
        namespace=target.namespace,
        name=target.name,
        user=args.user or "",
        tls_secret=args.tls_secret or "",
    )
    try:
        return cluster, access_as(cluster, database)
    except NoAccess as error:
        raise CommandError(str(error).replace("`tlsSecretName`", "--tls-secret")) from None


async def ask_pods(
    target: Target, args: argparse.Namespace, pods: Sequence[str], commands: Sequence[str]
) -> dict[str, dict[str, str] | str]:
    """Return each pod's replies, or why there are none. It goes through the API server."""
    cluster, access = way_in(target, args)
    way, files = access.connection, await _mounted(target, access)

    def read(path: str) -> bytes:
        found = [data for name, data in files.items() if f"{name}/".startswith(f"{path}/")]
        return b"\n".join(found) if path else b""

    try:
        pem = way.tls and (way.tls.authorities, way.tls.certificate, way.tls.key)
        tls = client_context(*map(read, pem)) if pem else None
    except TlsError as error:
        raise CommandError(str(error)) from None
    password = None if way.by_certificate else read(way.password_file).decode(errors="replace")
    logins = (Login(way.user, password),) if way.user else ()
    kubectl, turn = Kubectl(args, target.namespace), asyncio.Semaphore(_AT_ONCE)

    async def one(pod: str) -> dict[str, str] | str:
        name = certificate_name_of(cluster.racks[0].config, pod) if tls else ""
        try:
            async with turn, kubectl.forwarded(pod, way.seeds[0].port) as port:
                endpoint = Endpoint("127.0.0.1", port, tls, name, logins)
                try:
                    return await ask(endpoint, commands, timeout=_DEADLINE)
                except InfoError as error:
                    return str(error).replace(str(endpoint), "its server")
        except CommandError as error:
            return str(error)

    return dict(zip(pods, await asyncio.gather(*map(one, pods)), strict=True))


async def _mounted(target: Target, access: Access) -> dict[str, bytes]:
    """Return the files that a pod with this access would have, by path."""
    files = {}
    for mount in access.mounts:
        secret = msgspec.json.decode(
            await target.client.get(SECRETS, target.namespace, mount.secret)
        )
        for key, value in secret.get("data", {}).items():
            files[f"{mount.path}/{key}"] = base64.b64decode(value)
    return files
