"""What cannot be rebuilt from observation. It is stored in `status.progress` before each act."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct

from controller.plan.ledger.stores import Custody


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
    pod: str  # one that had another replication factor than the rest, if that is known
    since: int
    resets: int = 0


class Clients(Record, frozen=True, kw_only=True):
    """The requests that the quiesced nodes have had."""

    since: int  # they were first counted
    requests: int
    counted_at: int  # when that count was first seen


class Restarted(Record, frozen=True, kw_only=True):
    reason: str
    at: int
    unready: tuple[str, ...] = ()  # the sidecars that were so before


class Consent(Record, frozen=True, kw_only=True):
    """What has become of the annotation that accepts a loss."""

    # An `early` one was set before status had named a loss.
    state: Literal["early", "unused", "used", "removed"] = "unused"
    generation: int | None = None  # the only one in which it counts
    stakes: tuple[str, ...] = ()  # what it has accepted
    cause: str = ""  # the latest of that, in words


class Revival(Record, frozen=True, kw_only=True):
    """A server has started from a disk that may have had deleted records."""

    pod: str = ""  # not known if it was `unwatched`
    at: int
    cause: Literal["one copy", "speed", "no claim", "no proof", "unwatched"]

    @property
    def why(self) -> str:
        return {
            "one copy": "there is no second copy to refill from",
            "speed": "spec.refillOnColdStart is false",
            "no claim": "only claims are emptied for a refill, and its files are not on one",
            "no proof": "nothing proved that the others had all its records (say, after a crash)",
            "unwatched": "no operator was watching",
        }[self.cause]

    def in_words(self, namespace: str) -> str:
        started = f"{self.pod} started" if self.pod else "a server may have started"
        return (
            f"{started} from its own disk, as {self.why}. Records that were "
            f"deleted from namespace {namespace} may be back: delete them again."
        )


class DeleteWatch(Record, frozen=True, kw_only=True):
    """What is known of deletes. A server counts them, but its counters end with its process."""

    none_in: tuple[str, ...] = ()  # the namespaces from which nothing has ever been deleted
    runs: tuple[str, ...] = ()  # the server processes that vouch for those, and have disks
    leaving: tuple[str, ...] = ()  # those of them that were asked as they were about to stop
    outside: tuple[str, ...] = ()  # and those that were in no cluster, and so took no deletes
    # After one has ended unasked, the pods whose servers have yet to answer: by UID, or by name.
    vacancies: tuple[str, ...] = ()
    # By namespace, a start that only `none_in` excuses, until every server has answered beside it.
    excused: dict[str, Revival] = {}


def loss_in_words(namespace: str) -> str:
    return (
        f"namespace {namespace} may have lost records: as many pods lost their data as it had "
        "copies, before the others could take over. Restore or write them again."
    )


class Format1(Record, frozen=True, kw_only=True):
    """What format 1 has in place of the custody."""

    holders: Mapping[str, str] = {}  # by pod, a digest of its claims' UIDs or of its server's run
    copies: int = 0
    spares: Mapping[str, str] = {}  # the UIDs of other pods that have served
    alone: tuple[str, ...] = ()


class Ledger(Record, frozen=True, kw_only=True):
    # The status fields that will record the newest valid spec as applied, until it is. They keep
    # gates and the budget working if the next edit is invalid.
    accepted_spec: Mapping[str, Any] | None = None
    custody: Mapping[str, Custody] = {}  # by namespace
    # When each namespace was last found to have lost a cohort, and so perhaps records.
    losses: Mapping[str, int] = {}
    deletes: DeleteWatch | None = None  # None until the first plan, and if nothing is on disks
    revivals: Mapping[str, Revival] = {}  # the latest, by namespace
    consent: Consent | None = None
    format_1: Format1 | None = None  # only between reading such a ledger and the first plan
    # Pods that were added, and have not been seen in the cluster yet.
    newcomers: tuple[str, ...] = ()
    # Pods that their StatefulSet has yet to create, and since when. Nothing else has that time.
    absent: Mapping[str, int] = {}
    # Until the cluster has formed with them, when slow server processes first answered, or else 0.
    loaded: Mapping[str, int] = {}
    split: int | None = None  # since when the servers, which all answer, have not been one cluster
    # The server processes that were members at the last look. They vouch for the time since.
    runs: tuple[str, ...] = ()
    # The replication factor in force, by namespace. Templates and nodes follow this, not the spec.
    factors: Mapping[str, int] = {}
    # By rack, the fingerprint that is on trial: see `rollout.trials`.
    tried: Mapping[str, str] = {}
    unproven: tuple[str, ...] = ()  # those racks in which no pod has joined on it yet
    quiesced: tuple[str, ...] = ()
    quiesced_to_return: bool = False  # nobody has judged whether the rest have room for their share
    clients: Clients | None = None
    jam: Jam | None = None
    operation: RunningOperation | None = None
    finished_operations: tuple[str, ...] = ()
    lower_size: LowerSize | None = None
    rack_overrides: Mapping[str, int] = {}
    restarts: Mapping[str, Restarted] = {}
    # A fingerprint of the users, roles and Secret versions that the servers have.
    access: str = ""
