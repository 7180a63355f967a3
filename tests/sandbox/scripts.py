"""What the pod's init and start scripts do, by `controller.resources.contract`."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from controller.resources import contract
from tests.sandbox.api import Json
from tests.sandbox.asd.host import Host
from tests.sandbox.mirror import annotations_of
from tests.sandbox.mounts import Filesystem, Mounts
from tests.sandbox.pod_status import Exit
from tests.sandbox.storage import Storage

_SUPPLIED_WORD = re.compile(r"SUPPLIED_[A-Z_]+$", re.MULTILINE)
_INIT = contract.INIT_CONTAINER
_BLOCK_METHODS = ("dd", "blkdiscard", "headerCleanup", "blkdiscardWithHeaderCleanup")


class Awaiting(Exception):
    """What the start script lacks."""


def is_unprepared(pod: Json) -> bool:
    return pod["metadata"]["name"] in annotations_of(pod).get(contract.UNPREPARED, "").split()


def volume_orders(pod: Json) -> str:
    return annotations_of(pod).get(contract.VOLUME_ORDERS, "")


def verdict(pod: Json) -> str:
    return annotations_of(pod).get(contract.REFILL, "")


def refill_orders(pod: Json, now: float) -> list[str]:
    """Return the orders of a verdict, unless it is too old."""
    given_at, *orders = verdict(pod).split() or [""]
    return orders if orders and abs(int(now) - int(given_at)) <= contract.ORDER_SECONDS else []


def carry_out(pod: Json, mounts: Mounts, storage: Storage, words: Sequence[str] = ()) -> Exit:
    """Carry out these orders, or else the volume orders. A bad one stops them all beforehand."""
    if not words and volume_orders(pod) == contract.DONE:
        return Exit(0)
    orders, init = [], next(c for c in pod["spec"]["initContainers"] if c["name"] == _INIT)
    sub_paths = {mount["name"]: mount.get("subPath", "") for mount in init["volumeMounts"]}
    for word in words or volume_orders(pod).split():
        method, volume, file = [*word.split(":", 2), "", ""][:3]
        medium = mounts.media[volume] if volume in mounts.claims else None
        if not medium or method not in (_BLOCK_METHODS if medium.is_block else ("deleteFiles",)):
            return Exit(1, f"the order {word} fits no volume of this pod")
        file = file.replace("MY_POD_NAME", pod["metadata"]["name"])
        orders.append((word, volume, file and posixpath.join(sub_paths[volume], file)))
    for word, volume, file in orders:
        for path, disk in mounts.media[volume].disks.items():
            if word.startswith("headerCleanup:"):
                disk.zero_header()
            elif PurePosixPath(path).is_relative_to(file):
                disk.wipe()
        storage.record_cleaning(mounts.claims[volume], word)
    return Exit(0)


def environment(container: Json) -> dict[str, str]:
    return {entry["name"]: entry.get("value", "") for entry in container.get("env", [])}


def startable_config(pod: Json, container: Json, mounts: Mounts, *, address: str, host: str) -> str:
    """The text that the server starts on. Raises Awaiting while the start script would wait."""
    if is_unprepared(pod) and volume_orders(pod) != contract.DONE:
        raise Awaiting("its volume orders to be done")
    annotations = annotations_of(pod)
    text = _mounted_config(annotations.get(contract.CONFIG_HASH, ""), container, mounts)
    name = pod["metadata"]["name"]
    own = {
        "MY_POD_IP": address,
        "MY_POD_NAME": name,
        "MY_NODE_IP": host,
        "MY_NODE_ID": environment(container).get("NODE_ID_PREFIX", "") + name.rpartition("-")[2],
    }
    for word, value in own.items():
        text = text.replace(word, value)
    words = annotations.get(contract.SUPPLIED, "").split()
    text = _supply(text, dict(word.partition("=")[::2] for word in words))
    if missing := _SUPPLIED_WORD.search(text):
        raise Awaiting(missing[0])
    return _with_default_password(text, container, mounts)


def _with_default_password(text: str, container: Json, mounts: Mounts) -> str:
    path, server = "/etc/acko/login/password", Host(address="", image=container["image"])
    unable = server.build.startswith("7.0.") or server.edition == "Federal"
    if unable or "default-password-file " in text or not Filesystem(mounts, container).read(path):
        return text
    return text.replace("\nsecurity {", f"\nsecurity {{\n    default-password-file {path}")


def _mounted_config(config_hash: str, container: Json, mounts: Mounts) -> str:
    for mount in container.get("volumeMounts", []):
        files = mounts.files.get(mount["name"], {})
        newest = files.get(contract.CONFIG_FILE, b"").decode()
        if newest.partition("\n")[0] == contract.CONFIG_HEADER + config_hash:
            return newest
        if older := files.get(contract.older_config_file(config_hash)):
            return older.decode()
    raise Awaiting(f"the config {config_hash} to be mounted")


def _supply(text: str, values: Mapping[str, str]) -> str:
    lines = []
    for line in text.splitlines(keepends=True):
        variants = [line]
        for word in set(_SUPPLIED_WORD.findall(line)) & values.keys():
            choices = values[word].split(",")
            variants = [old.replace(word, choice) for old in variants for choice in choices]
        lines += variants
    return "".join(lines)
