"""What cannot be rebuilt from observation. It is stored in `status.progress` before each act."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct


class Record(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    pass


class RunningOperation(Record, frozen=True, kw_only=True):
    id: str
    # The server instance that each pod had when the operation began.
    targets: Mapping[str, str] = {}


class LowerSize(Record, frozen=True, kw_only=True):
    size: int  # the most that has been asked for since
    since: int


class Jam(Record, frozen=True, kw_only=True):
    pod: str  # one that had another replication factor than the rest
    since: int
    resets: int = 0


class Restarted(Record, frozen=True, kw_only=True):
    reason: str
    at: int
    unready: tuple[str, ...] = ()  # the sidecars that were so before


class Ledger(Record, frozen=True, kw_only=True):
    # The status fields that will record the newest valid spec as applied, until it is. They keep
    # gates and the budget working if the next edit is invalid.
    accepted_spec: Mapping[str, Any] | None = None
    # The pods that may hold a partition, each with a name for its storage, and how many copies
    # every partition had when they last settled.
    holders: Mapping[str, str] = {}
    copies: int = 0
    # Other pods that have served, and would keep old records through a crash. By name, the UID.
    spares: Mapping[str, str] = {}
    # Pods that were added, and have not been seen in the cluster yet.
    newcomers: tuple[str, ...] = ()
    # Pods that their StatefulSet has yet to create, and since when. Nothing else has that time.
    absent: Mapping[str, int] = {}
    # Pods that have taken writes with no second copy, since the cluster last settled.
    alone: tuple[str, ...] = ()
    # The server processes that were members at the last look. They vouch for the time since.
    runs: tuple[str, ...] = ()
    # The replication factor in force, by namespace. Templates and nodes follow this, not the spec.
    factors: Mapping[str, int] = {}
    # By rack, the fingerprint for which a working member has been stopped.
    tried: Mapping[str, str] = {}
    quiesced: tuple[str, ...] = ()
    jam: Jam | None = None
    operation: RunningOperation | None = None
    finished_operations: tuple[str, ...] = ()
    lower_size: LowerSize | None = None
    rack_overrides: Mapping[str, int] = {}
    restarts: Mapping[str, Restarted] = {}
    # A fingerprint of the users, roles and Secret versions that the servers have.
    access: str = ""
