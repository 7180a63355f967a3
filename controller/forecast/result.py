"""A forecast as plain values. `plan -o json` prints them as they are."""

from typing import Any, Literal

from msgspec import Struct

Action = Literal[
    "set-live",
    "add",
    "remove",
    "restart",
    "warm-restart",
    "refill",
    "resize",
    "hibernate",
    "wake",
    "set-roster",
    "sync-access",
    "create-claim",
    "expand-claim",
    "wipe-claim",
    "keep-claim",
    "delete-claim",
    "create",
    "update",
    "delete",
]
Verdict = Literal["completes", "paused", "held", "stalls", "refused"]


class Setting(Struct, frozen=True):
    path: str
    old: Any
    new: Any


class Change(Struct, frozen=True, omit_defaults=True):
    """Pods that are added, removed or restarted in one change go together."""

    action: Action
    targets: tuple[str, ...]  # pods, claims, namespaces, or other objects as `Kind/name`
    detail: str = ""
    settings: tuple[Setting, ...] = ()


class Forecast(Struct, frozen=True, kw_only=True):
    namespace: str
    name: str
    event: Literal["create", "edit", "delete"] = "edit"
    verdict: Verdict = "completes"
    reason: str = ""  # unless it completes: the code that status would show
    messages: tuple[str, ...] = ()  # why it does not complete
    changes: tuple[Change, ...] = ()  # in order, up to where it stops
    warnings: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
