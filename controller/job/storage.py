"""The folder of one routine's backups, on a volume or in a bucket."""

import configparser
import contextlib
from collections.abc import AsyncIterator, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import AzureStore, GCSStore, LocalStore, S3Store

from controller.job.failure import RunFailed
from controller.job.volume import write_durably
from controller.model.orders import Location

# S3 takes 10,000 parts, so a file may have 156 GiB.
_PART_BYTES = 16 * 2**20
_PARTS_AT_ONCE = 3
_READ_BYTES = 2**20
_RETRIES = {"max_retries": 8, "retry_timeout": timedelta(minutes=2)}
_CLOUDS: dict[str, Any] = {"s3": S3Store, "gcs": GCSStore, "azure": AzureStore}
# The sets of keys that a Secret may have, with obstore's name for each. The first that fits counts.
_SECRET_KEYS = {
    "s3": [
        {
            "AWS_ACCESS_KEY_ID": "access_key_id",
            "AWS_SECRET_ACCESS_KEY": "secret_access_key",
            "AWS_SESSION_TOKEN": "session_token",
        },
        {"AWS_ACCESS_KEY_ID": "access_key_id", "AWS_SECRET_ACCESS_KEY": "secret_access_key"},
    ],
    "gcs": [{"key.json": "service_account_key"}],
    "azure": [
        {"AZURE_STORAGE_SAS_TOKEN": "sas_key"},
        {
            "AZURE_TENANT_ID": "tenant_id",
            "AZURE_CLIENT_ID": "client_id",
            "AZURE_CLIENT_SECRET": "client_secret",
        },
        {"AZURE_STORAGE_ACCOUNT_KEY": "account_key"},
    ],
}


class Storage:
    """A missing file raises FileNotFoundError, and any other trouble `RunFailed`."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._credentials = _credentials(location)
        local = location.kind == "directory"
        self._root = Path(location.bucket) if local else None
        with self._explained("open"):
            if local:
                self._store = LocalStore(location.bucket, automatic_cleanup=True)
            else:
                self._store = _CLOUDS[location.kind](
                    location.bucket,
                    config={**location.options, **self._credentials},
                    client_options={
                        "allow_http": location.options.get("endpoint", "").startswith("http:"),
                        "timeout": timedelta(days=1),  # of a whole download, at absctl's pace
                        "read_timeout": timedelta(minutes=5),
                    },
                    retry_config=_RETRIES,
                )

    def __str__(self) -> str:
        kind, bucket = self._location.kind, self._location.bucket
        return f"{self._location.folder} {'on the claim' if self._root else f'in {kind} {bucket}'}"

    async def folders(self, path: str) -> list[str]:
        with self._explained("list"):
            listing = await self._store.list_with_delimiter_async(self._path(path))
        return [prefix.rpartition("/")[2] for prefix in listing["common_prefixes"]]

    async def files(self, path: str) -> dict[str, int]:
        """Return the size of each file below a folder, by its path from there."""
        below = self._path(path)
        with self._explained("list"):
            listing = await self._store.list(below).collect_async()
        return {found["path"].removeprefix(f"{below}/"): found["size"] for found in listing}

    async def read(self, path: str) -> AsyncIterator[bytes]:
        with self._explained("read"):
            reply = await self._store.get_async(self._path(path))
            async for chunk in reply.stream(min_chunk_size=_READ_BYTES):
                yield bytes(chunk)

    async def read_all(self, path: str) -> bytes:
        return b"".join([chunk async for chunk in self.read(path)])

    async def write(self, path: str, content: bytes | AsyncIterator[bytes]) -> None:
        """Store a file whole or not at all, so that it outlives a loss of power."""
        with self._explained("write to"):
            if self._root:
                await write_durably(self._root, self._path(path), content)
                return
            await self._store.put_async(
                self._path(path), content, chunk_size=_PART_BYTES, max_concurrency=_PARTS_AT_ONCE
            )

    async def delete(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError), self._explained("delete from"):
            await self._store.delete_async(self._path(path))

    async def drop_partial_files(self, path: str) -> None:
        """Delete what a killed writer left on a volume. obstore lists no such file."""
        for file in (self._root / self._path(path)).rglob("*#*") if self._root else ():
            with self._explained("delete from"):
                file.unlink()

    def _path(self, path: str) -> str:
        return f"{self._location.folder}/{path}"

    @contextlib.contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except (BaseError, OSError, ValueError) as error:
            cause = str(error).partition("\n\nDebug source")[0]
            for secret in self._credentials.values():
                cause = cause.replace(secret, "***")
            raise RunFailed("StorageFailed", f"Cannot {verb} {self}: {cause}") from None


def _credentials(location: Location) -> dict[str, str]:
    """Read the credentials. With none, obstore takes the pod's own identity."""
    if location.profile:
        return _profile(*location.profile)
    if not location.secret:
        return {}
    files = {path.name: path for path in Path(location.secret).iterdir() if path.is_file()}
    for keys in _SECRET_KEYS[location.kind]:
        if keys.keys() <= files.keys():
            found = {option: files[key].read_text().strip() for key, option in keys.items()}
            if all(found.values()):
                return found
    raise RunFailed(
        "StorageFailed",
        f"The storage's Secret has the keys {', '.join(sorted(files)) or '(none)'}. Give it "
        f"{' and '.join(_SECRET_KEYS[location.kind][-1])}, with values that are not empty.",
    )


def _profile(file: str, name: str) -> dict[str, str]:
    profiles = configparser.ConfigParser(interpolation=None)
    with contextlib.suppress(configparser.Error, UnicodeDecodeError):  # they quote the file
        profiles.read(file)
    keys = ("access_key_id", "secret_access_key", "session_token")
    found = {key: v for key in keys if (v := profiles.get(name, f"aws_{key}", fallback=""))}
    if len(found) < 2:
        raise RunFailed("StorageFailed", f"{file} has no profile {name} with an access key.")
    return found
