"""Where the API server is and who we are, kept fresh as tokens and certificates expire."""

import asyncio
import contextlib
import functools
import math
import os
import ssl
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec
import structlog

from informers.errors import CredentialsError
from informers.proxy import proxy_for

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
TOKEN_REREAD = 60.0  # the kubelet rotates a token minutes before it expires
EXPIRY_MARGIN = 60.0
RELOAD_INTERVAL = 5.0  # a lasting 401 must not run an exec plugin for every call
PLUGIN_DEADLINE = 120.0  # long enough to sign in through a browser

log = structlog.get_logger(__name__)


class Credentials(msgspec.Struct, frozen=True):
    server: str
    context: str = ""
    namespace: str = "default"
    authorization: str = ""
    expires: float | None = None
    authority: str = ""
    certificate: str = ""
    key: str = ""
    verify: bool = True
    server_name: str | None = None
    proxy: str | None = None
    impersonation: tuple[tuple[str, str], ...] = ()  # headers

    def __repr__(self) -> str:
        return f"Credentials(server={self.server!r})"

    @property
    def tls(self) -> ssl.SSLContext:
        return _tls_context(self.authority, self.certificate, self.key, self.verify)


Loader = Callable[[], Awaitable[Credentials]]


class CredentialSource:
    """Hands out the newest credentials, and reloads them before expiry and after a 401."""

    def __init__(self, first: Credentials, reload: Loader) -> None:
        self._credentials = first
        self._load = reload
        self._reloading: asyncio.Task[None] | None = None
        self._reloaded_at = -math.inf

    @classmethod
    async def find(cls, kubeconfig: str | None, context: str | None) -> "CredentialSource":
        """Use the given kubeconfig, KUBECONFIG, ~/.kube/config or the pod's service account."""
        named = kubeconfig or os.environ.get("KUBECONFIG")
        wanted = named or "~/.kube/config"
        candidates = (os.path.expanduser(path) for path in wanted.split(os.pathsep))
        paths = os.pathsep.join(p for p in candidates if os.path.isfile(p) and os.path.getsize(p))
        if paths:
            first = await _from_kubeconfig(paths, context or "")
            # Pinned, so that a later `kubectl config use-context` does not move this process.
            return cls(first, functools.partial(_from_kubeconfig, paths, first.context))
        if named or context:
            raise CredentialsError(f"the kubeconfig {wanted} is missing or empty")
        if "KUBERNETES_SERVICE_HOST" not in os.environ:
            raise CredentialsError(
                "no Kubernetes credentials: set KUBECONFIG, create ~/.kube/config or run in a pod"
            )
        return cls(await _from_service_account(), _from_service_account)

    def current(self) -> Credentials:
        expires = self._credentials.expires
        if expires is not None and time.time() >= expires - EXPIRY_MARGIN:
            self._start_reload()
        return self._credentials

    async def replace(self, refused: Credentials) -> bool:
        """React to a 401. Tell whether there is something else to try."""
        if self._credentials is refused:
            self._start_reload()
            if self._reloading:
                # Shared by every caller, so one caller's deadline must not cancel it.
                await asyncio.shield(self._reloading)
        fresh = self._credentials
        return (fresh.authorization, fresh.tls) != (refused.authorization, refused.tls)

    async def close(self) -> None:
        if self._reloading:
            self._reloading.cancel()
            await asyncio.wait([self._reloading])

    def _start_reload(self) -> None:
        now = asyncio.get_running_loop().time()
        if not self._reloading and now - self._reloaded_at >= RELOAD_INTERVAL:
            self._reloading = asyncio.create_task(self._reload())

    async def _reload(self) -> None:
        try:
            fresh = await self._load()
            if fresh.server != self._credentials.server:
                raise CredentialsError(f"they are now for another server, {fresh.server}")
            self._credentials = fresh
        except CredentialsError as error:
            log.warning("cannot refresh the Kubernetes credentials", error=str(error))
        finally:
            self._reloaded_at = asyncio.get_running_loop().time()
            self._reloading = None


async def _from_service_account() -> Credentials:
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    port = os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    try:
        found = Credentials(
            server=f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
            namespace=(SERVICE_ACCOUNT / "namespace").read_text().strip(),
            authorization=f"Bearer {(SERVICE_ACCOUNT / 'token').read_text().strip()}",
            expires=time.time() + TOKEN_REREAD + EXPIRY_MARGIN,
            authority=(SERVICE_ACCOUNT / "ca.crt").read_text(),
        )
    except OSError as error:
        raise CredentialsError(
            f"cannot read {error.filename}: {error.strerror}; "
            "the pod needs automountServiceAccountToken: true"
        ) from None
    return _checked(found, "the service account")


async def _from_kubeconfig(paths: str, context: str) -> Credentials:
    origin = f"the kubeconfig {paths}"
    script = Path(__file__).with_name("kubeconfig.py")
    # -P keeps this directory, whose queue.py would hide the standard one, off the path.
    # It shares our stdin and stderr, on which a credential plugin may prompt.
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", script, paths, context, stdout=asyncio.subprocess.PIPE
    )
    try:
        async with asyncio.timeout(PLUGIN_DEADLINE):
            output, _ = await child.communicate()
    except TimeoutError:
        raise CredentialsError(
            f"cannot use {origin}: its credential plugin did not finish in {PLUGIN_DEADLINE:g} s"
        ) from None
    finally:
        if child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                child.kill()
            await child.wait()
    if child.returncode:
        cause = output or b"reading it failed"
        raise CredentialsError(f"cannot use {origin}: {cause.decode(errors='replace')}")
    try:
        found = _checked(msgspec.json.decode(output, type=Credentials), origin)
    except msgspec.DecodeError as error:
        raise CredentialsError(f"cannot use {origin}: {error}") from None
    return msgspec.structs.replace(found, proxy=found.proxy or proxy_for(found.server))


def _checked(credentials: Credentials, origin: str) -> Credentials:
    if not credentials.server.startswith(("https://", "http://")):
        raise CredentialsError(
            f"cannot use {origin}: the server {credentials.server!r} must start with https://"
        )
    if not credentials.authorization.isprintable():
        raise CredentialsError(f"cannot use {origin}: its token has a control character")
    if not all(value.isprintable() for _, value in credentials.impersonation):
        raise CredentialsError(f"cannot use {origin}: whom it impersonates has a control character")
    try:
        _ = credentials.tls
    except (OSError, ValueError, TypeError) as error:
        raise CredentialsError(
            f"cannot use {origin}: a certificate or key is not valid PEM ({error})"
        ) from None
    return credentials


# Connections are pooled by context: the same one must come back until a certificate changes.
@functools.lru_cache(maxsize=8)
def _tls_context(authority: str, certificate: str, key: str, verify: bool) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=authority or None)
    # Python 3.13 refuses cluster CAs that kubectl accepts, such as one without key usage.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if certificate:
        with tempfile.NamedTemporaryFile("w") as chain:
            chain.write(f"{certificate}\n{key}")
            chain.flush()
            context.load_cert_chain(chain.name, password="")
    return context
