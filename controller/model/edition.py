"""What each edition of the server can do."""

from msgspec import Struct, structs

Version = tuple[int, ...]


class Edition(Struct, frozen=True, kw_only=True):
    name: str
    max_nodes: int
    max_namespaces: int
    enterprise_settings: bool
    rack_aware: bool
    quiesce: bool
    security: bool
    warm_restart: bool
    passwords: bool = True  # if it has security at all


COMMUNITY = Edition(
    name="Community",
    max_nodes=8,
    max_namespaces=2,
    enterprise_settings=False,
    rack_aware=False,
    quiesce=False,
    security=False,
    warm_restart=False,
)

ENTERPRISE = Edition(
    name="Enterprise",
    max_nodes=256,
    max_namespaces=32,
    enterprise_settings=True,
    rack_aware=True,
    quiesce=True,
    security=True,
    warm_restart=True,
)

FEDERAL = structs.replace(ENTERPRISE, name="Federal", passwords=False)

IDLE_SERVER = 2**28  # in bytes: a little less than one was seen to take with no records
