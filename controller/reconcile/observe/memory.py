"""What the operator remembers of one cluster between passes. Losing it costs time, never safety."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field

from msgspec import Struct

from controller.observed.objects import ConfigMap
from controller.observed.pods import Pod
from controller.plan.state.targets import TargetMemo
from controller.reconcile.observe.acceptance import Acceptance
from controller.reconcile.observe.credentials import NodeCredentials
from controller.reconcile.observe.probe import Probe
from controller.reconcile.retries import OPTIONAL_WRITE
from informers.resource import Resource


class Failure(Struct, frozen=True):
    message: str
    count: int
    reason: str = ""  # set if the API server refused for good, so that retrying alone will not help


class Setback(Struct, frozen=True):
    """The last failure to write an optional object."""

    message: str
    digest: str  # of what was wanted, so that an edit is tried at once
    count: int
    retry_at: float

    @property
    def pause(self) -> float:
        return OPTIONAL_WRITE.after(self.count)


@dataclass(slots=True)
class Memory:
    uid: str
    probe: Probe
    seen_version: str = ""
    has_recorded: bool = False  # this process has stored the ledger, and missed nothing since
    runs_seen: frozenset[str] = frozenset()  # the pods' instances at the last look
    runs_recorded: frozenset[str] = frozenset()  # those at the last look whose ledger was stored
    runs_reported: set[str] = field(default_factory=set)  # those that were ready or deleted since
    deleted_config_maps: dict[str, ConfigMap] = field(default_factory=dict)  # as last seen
    idle: bool = True  # nothing is awaited, so its passes may give way to others

    acceptance: Acceptance | None = None
    acceptance_source: Hashable = None
    targets: TargetMemo = field(default_factory=TargetMemo)
    weight: int = 0  # for `offload.compute`

    credentials: NodeCredentials = field(default_factory=NodeCredentials)
    credentials_read_at: float = 0
    synced_access: str = ""
    access_error: str = ""
    checked_images: frozenset[str] = frozenset()  # the pods', when certificate users were checked
    access_retry_at: float = 0

    # By object: a digest of what we wanted, and of what the API server made of it.
    converged: dict[tuple[str, str], tuple[int, int]] = field(default_factory=dict)
    converged_inputs: object = None
    racks: dict[str, object] = field(default_factory=dict)  # what each converged rack came from
    setbacks: dict[str, Setback] = field(default_factory=dict)  # by kind and name
    commands_sent_at: dict[Hashable, float] = field(default_factory=dict)
    unanswered: dict[tuple[Resource, str], None] = field(default_factory=dict)  # writes, in order
    announced: frozenset[tuple[str, str]] | None = None

    failure: Failure | None = None
    failed_passes: int = 0  # in a row, those that lost a race included
    news_at: float = 0  # when the nodes' news may bring a pass again, in the event loop's time
    status_written_at: float = 0

    def look_at(self, pods: Collection[Pod], *, has_ledger: bool) -> None:
        """Count it as a time with no operator if a server has come and gone since the last look.

        With the ledger lost, one that has only come counts too, as nothing else shows it to be new.
        """
        running = (pod.instance for pod in pods if pod.running)
        self.has_recorded &= self.runs_reported <= self.runs_recorded.union(running)
        self.runs_seen = frozenset(pod.instance for pod in pods if pod.has_started)
        self.has_recorded &= has_ledger or self.runs_seen <= self.runs_recorded
        self.runs_reported.clear()
