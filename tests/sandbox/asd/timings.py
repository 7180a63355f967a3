"""How long the server takes over things."""

from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class Timings:
    """Seconds. The defaults are a fifth of real life: quick, but every window is still open."""

    boot: float = 0.1  # from exec until the port opens
    load: float = 0.4  # more, for a cold start from a disk that holds records
    join: float = 0.36  # from hearing a new node until the cluster re-forms around it
    detection: float = 0.3  # until a silent node is missed, at the default heartbeat settings
    exchange: float = 0.08  # re-forming, while the old size and key are still reported
    rebalance: float = 0.1  # then the new size, with no migration counted yet
    migration: float = 1.6  # to move every partition of a namespace that holds records
    lookup_retry: float = 0.2  # between lookups of a seed name that does not resolve
    lookup_refresh: float = 12.0  # before a seed name that did resolve is looked up again
    tend: float = 0.2  # until clients have heard of a new partition map
    forget: float = 3.0  # how long the address of a departed peer is still dialled

    @classmethod
    def real(cls) -> "Timings":
        return cls().scaled(5)

    def scaled(self, factor: float) -> "Timings":
        return Timings(*(seconds * factor for seconds in astuple(self)))
