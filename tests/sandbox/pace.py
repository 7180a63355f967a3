"""How long the simulated machinery takes, in seconds."""

from msgspec import Struct


class Pace(Struct, frozen=True, kw_only=True):
    start_container: float = 0.05
    # Between readiness probes: of a server that is not ready yet, and of one that is.
    first_probes: float = 0.05
    later_probes: float = 1.0
    # A terminating server still answers for this long.
    termination: float = 0.3
    # Stands in for the grace period of a server that ignores SIGTERM.
    forced_termination: float = 2.0
    verdict: float = 10.0  # how long a new pod waits to hear whether to start empty
    restart: float = 0.2
    crash_backoff: float = 0.5
    longest_crash_backoff: float = 2.0
    # Not shortened: an operator that counts on this passing must fail its tests.
    mount_lag: float = 60.0
