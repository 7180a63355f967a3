"""Runs absctl on one stream. It never touches the storage, and gets no credential as a flag."""

import asyncio
import base64
import contextlib
import fcntl
import hashlib
import json
import math
import os
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from controller.job.database import password_of, read_mounted
from controller.job.failure import RunFailed
from controller.model.orders import Connection, Settings
from metrics.text import printable

_PASSWORD = "ABSCTL_PASSWORD"
_CHUNK = 2**20
# With a larger one, the scan stands still while we take each buffer's worth.
BUFFER_THAT_FITS_THE_PIPE = "--std-buffer=1"
# With small records absctl's heap is small too, so Go collects it very often. About 25 MB more
# save a tenth of the time. With large ones, the same setting could cost gigabytes.
_SMALL_RECORD = 4096
_SELDOM_COLLECTED = {"GOGC": "400"}


class Absctl:
    """One process. Once it has `finished`, `report` has its counts."""

    def __init__(
        self, process: asyncio.subprocess.Process, told: Callable[[float], None], stdout: BinaryIO
    ) -> None:
        self._process, self._told, self._stdout = process, told, stdout
        self._error = ""
        self.report: dict[str, Any] = {}
        self._listening = asyncio.create_task(self._listen())

    async def output(self) -> AsyncIterator[bytes]:
        """Read in a thread of its own, as asyncio's streams copy each byte three times."""
        loop, thread = asyncio.get_running_loop(), ThreadPoolExecutor(1)
        try:
            while chunk := await loop.run_in_executor(thread, self._stdout.read, _CHUNK):
                yield chunk
        finally:
            thread.shutdown(wait=False)

    async def feed(self, chunks: AsyncIterator[bytes]) -> None:
        stdin = self._process.stdin
        assert stdin is not None
        with contextlib.suppress(ConnectionError):  # it has ended, and `finished` says why
            async for chunk in chunks:
                stdin.write(chunk)
                await stdin.drain()
        stdin.close()

    async def finished(self) -> None:
        await self._listening
        if (code := await self._process.wait()) or not self.report:
            cause = self._error or "it gave no report"
            if code < 0:
                cause = f"it was killed by signal {-code}, as when it runs out of memory"
            raise RunFailed("AbsctlFailed", f"absctl failed: {cause}")

    async def _listen(self) -> None:
        assert self._process.stderr is not None
        async for raw in self._process.stderr:
            line = raw.decode(errors="replace").strip()
            print(printable(line), file=sys.stderr)
            try:
                entry = dict(json.loads(line))
            except (ValueError, TypeError):
                self._error = line.partition(" error=")[2] or line or self._error
                continue
            if entry.get("msg") == "progress":
                self._told(entry.get("pct", 0) / 100)
            elif entry.get("msg") in ("backup report", "restore report"):
                self.report = entry
            elif entry.get("level") == "ERROR":
                self._error = str(entry.get("error") or entry.get("msg"))


@contextlib.asynccontextmanager
async def running(
    command: Sequence[str],
    connection: Connection,
    told: Callable[[float], None] = lambda _: None,
    record_bytes: float = math.inf,
) -> AsyncIterator[Absctl]:
    """Start absctl, and kill it if the block leaves it running. `told` hears the share done.

    `record_bytes` is the mean size of a record, if that is known.
    """
    tuning = _SELDOM_COLLECTED if record_bytes <= _SMALL_RECORD else {}
    password = base64.b64encode(password_of(connection).encode()).decode()
    pipe = asyncio.subprocess.PIPE
    our_end, its_end = os.pipe()
    with contextlib.suppress(PermissionError):  # the user's pipes have a quota
        fcntl.fcntl(our_end, fcntl.F_SETPIPE_SZ, _CHUNK)  # so it goes on while we store a chunk
    with open(our_end, "rb") as stdout:
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                "--log-json",
                *_connection_flags(connection),
                stdin=pipe,
                stdout=its_end,
                stderr=pipe,
                limit=_CHUNK,
                env={**tuning, **os.environ, "TZ": "UTC", _PASSWORD: password},
            )
        except OSError as error:
            cause = f"Cannot run the image's absctl ({error.strerror}). It must be a static binary."
            raise RunFailed("AbsctlFailed", cause) from None
        finally:
            os.close(its_end)
        try:
            yield Absctl(process, told, stdout)
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()


def shared_flags(settings: Settings, workers: int, *, with_metadata: bool) -> Iterator[str]:
    """Yield the flags for one of `workers` processes, which share the limits."""
    left_out = {*settings.without, *(() if with_metadata else ("indexes", "udfs"))}
    yield from (f"--no-{what}" for what in sorted(left_out))
    for flag, names in (("set-list", settings.sets), ("bin-list", settings.bins)):
        if names:
            yield f"--{flag}={','.join(names)}"
    for flag, limit in (
        ("records-per-second", settings.records_per_second),
        ("bandwidth", settings.bandwidth),
    ):
        if limit:
            yield f"--{flag}={limit // workers}"
    yield from settings.flags


def workers_for(settings: Settings) -> int:
    """Return how many processes run at once. absctl takes whole numbers only as limits."""
    return min(filter(None, (settings.parallel, settings.records_per_second, settings.bandwidth)))


def key_digest(key_file: str) -> str:
    """Name an encryption key by its public half. With another key, absctl would read noise."""
    try:
        key = serialization.load_pem_private_key(read_mounted(key_file), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, rsa.RSAPrivateKey):
        message = "The encryption key must be an RSA private key in PEM with no passphrase, as "
        raise RunFailed("SecretUnusable", f"{message}`openssl genrsa 4096` makes.")
    public = key.public_key().public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    return hashlib.sha256(public).hexdigest()


def _connection_flags(connection: Connection) -> Iterator[str]:
    seeds = (
        ":".join(
            filter(None, (f"[{s.host}]" if ":" in s.host else s.host, s.tls_name, str(s.port)))
        )
        for s in connection.seeds
    )
    yield f"--host={','.join(seeds)}"
    if connection.alternate:
        yield "--services-alternate"
    if tls := connection.tls:
        authorities = "capath" if Path(tls.authorities).is_dir() else "cafile"
        files = {authorities: tls.authorities, "certfile": tls.certificate, "keyfile": tls.key}
        yield "--tls-enable"
        yield from (f"--tls-{flag}={path}" for flag, path in files.items() if path)
    if connection.by_certificate:
        yield "--auth=PKI"
    elif connection.user:
        yield from (f"--user={connection.user}", f"--password=env-b64:{_PASSWORD}")
