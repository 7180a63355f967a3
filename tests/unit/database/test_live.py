import pytest

from controller.database.config.live import (
    Difference,
    compare,
    forbidden_changes,
    with_replication_factors,
)
from controller.database.config.render import spell
from controller.model.edition import ENTERPRISE
from tests.unit.database.builders import GIB, MEMORY, ON_FILE, VERSION, canonical, raw

NAMESPACE = "set-config:context=namespace;namespace=test;"
HEARTBEAT = "set-config:context=network;heartbeat."


def difference(old, new, version=VERSION):
    old, new = canonical(old, ENTERPRISE, version), canonical(new, ENTERPRISE, version)
    return compare(old, new, edition=ENTERPRISE, version=version)


def commands(changes):
    return [f"{change.setter}={spell(change.new)}" for change in changes]


def shipping(**settings):
    return raw(xdr={"dcs": [{"name": "far", "namespaces": [{"name": "test", **settings}]}]})


def console(**levels):
    return raw(logging=[{"name": "console", **levels}])


EXPIRING = raw(namespace={"default-ttl": 60, "nsup-period": 10})
QUICK = raw(network={"heartbeat": {"interval": 50, "timeout": 20, "connect-timeout-ms": 100}})
LIVE = {
    "nsup starts before records expire": (
        raw(),
        EXPIRING,
        [f"{NAMESPACE}nsup-period=10", f"{NAMESPACE}default-ttl=60"],
    ),
    "and stops after, with removed keys back at their defaults": (
        EXPIRING,
        raw(),
        [f"{NAMESPACE}default-ttl=0", f"{NAMESPACE}nsup-period=0"],
    ),
    "the connect timeout falls before the heartbeat quickens": (
        raw(),
        QUICK,
        [f"{HEARTBEAT}connect-timeout-ms=100", f"{HEARTBEAT}timeout=20", f"{HEARTBEAT}interval=50"],
    ),
    "and rises after it slows": (
        QUICK,
        raw(),
        [
            f"{HEARTBEAT}interval=150",
            f"{HEARTBEAT}timeout=10",
            f"{HEARTBEAT}connect-timeout-ms=500",
        ],
    ),
    "an engine's key has no prefix": (
        raw(),
        raw(engine={**MEMORY, "evict-used-pct": 60}),
        [f"{NAMESPACE}evict-used-pct=60"],
    ),
    "geo keys take a dash": (
        raw(),
        raw(namespace={"geo2dsphere-within": {"max-cells": 13}}),
        [f"{NAMESPACE}geo2dsphere-within-max-cells=13"],
    ),
    "a new set": (
        raw(),
        raw(namespace={"sets": [{"name": "s", "enable-index": True}]}),
        [f"{NAMESPACE}set=s;enable-index=true"],
    ),
    "a log level's exceptions are set again after any": (
        console(any="info", hb="debug"),
        console(any="warning", hb="debug"),
        ["log-set:id=0;any=warning", "log-set:id=0;hb=debug"],
    ),
    "a removed exception follows any": (
        console(any="info", hb="debug"),
        console(any="info"),
        ["log-set:id=0;hb=info"],
    ),
    "auditing": (
        raw(security={}),
        raw(security={"log": {"report-violation": True}}),
        ["set-config:context=security;log.report-violation=true"],
    ),
    "shipping": (
        shipping(),
        shipping(forward=True),
        ["set-config:context=xdr;dc=far;namespace=test;forward=true"],
    ),
}


@pytest.mark.parametrize(("old", "new", "expected"), LIVE.values(), ids=LIVE)
def test_live_changes(old, new, expected):
    found = difference(old, new)
    assert commands(found.live) == expected
    assert found == Difference(live=found.live)


def test_older_servers_name_a_namespace_by_id():
    found = difference(raw(), raw(namespace={"nsup-period": 5}), version=(7, 1))
    assert commands(found.live) == ["set-config:context=namespace;id=test;nsup-period=5"]


TWO = {"namespaces": [*raw()["namespaces"], {"name": "two"}]}
STATIC = {
    "a size": (
        raw(),
        raw(engine={**MEMORY, "data-size": 2 * GIB}),
        "namespaces[test].storage-engine.data-size",
        True,
    ),
    "an engine": (raw(), raw(engine=ON_FILE), "namespaces[test].storage-engine", True),
    "a new namespace": (raw(), TWO, "namespaces[two]", False),
    "a dropped namespace": (TWO, raw(), "namespaces[two]", True),
    "security": (raw(), raw(security={}), "security", False),
    "a log sink": (raw(), raw(logging=[{"name": "/a.log"}]), "logging", False),
    "a default that depends on the machine": (
        raw(service={"service-threads": 8}),
        raw(),
        "service.service-threads",
        False,
    ),
    "a list": (
        shipping(),
        shipping(**{"ship-sets": ["a"]}),
        "xdr.dcs[far].namespaces[test].ship-sets",
        False,
    ),
}


@pytest.mark.parametrize(("old", "new", "path", "cold"), STATIC.values(), ids=STATIC)
def test_static_changes(old, new, path, cold):
    assert difference(old, new) == Difference(static=(path,), cold=cold)


def test_spelling_out_a_default_changes_nothing():
    spelt = raw(namespace={"nsup-period": 0, "nsup-threads": 1}, **{"mod-lua": {}})
    assert difference(raw(), spelt) == Difference()


def test_the_replication_factor_is_kept_apart():
    three = raw(namespace={"replication-factor": 3})
    found = difference(raw(), three)
    assert commands(found.replication_factors) == [f"{NAMESPACE}replication-factor=3"]
    assert not found.live and not found.static
    assert with_replication_factors(canonical(three), {"test": 2, "gone": 1}) == canonical(raw())


def fabric(**settings):
    return raw(network={"fabric": settings, "tls": [{"name": "a"}, {"name": "b"}]})


SECURE = {"tls-port": 3011, "tls-name": "a"}
CONSISTENT = {"strong-consistency": True}
FORBIDDEN = {
    "the cluster's name": (raw(), raw(service={"cluster-name": "x"}), ["service.cluster-name"]),
    "a port in use": (raw(), fabric(port=3005), ["network.fabric.port"]),
    "TLS in one step": (raw(), fabric(**SECURE), ["network.fabric"]),
    "TLS beside the clear port is fine": (raw(), fabric(port=3001, **SECURE), []),
    "then the clear port may go": (fabric(port=3001, **SECURE), fabric(**SECURE), []),
    "a TLS name in use": (
        fabric(**SECURE),
        fabric(**SECURE | {"tls-name": "b"}),
        ["network.fabric.tls-name"],
    ),
    "consistency": (raw(), raw(namespace=CONSISTENT), ["namespaces[0].strong-consistency"]),
    "a consistent namespace's factor": (
        raw(namespace=CONSISTENT),
        raw(namespace={**CONSISTENT, "replication-factor": 3}),
        ["namespaces[0].replication-factor"],
    ),
    "a renamed namespace on the same file": (
        raw(engine=ON_FILE),
        raw(engine=ON_FILE, namespace={"name": "other"}),
        ["namespaces[0].storage-engine"],
    ),
    "a smaller file": (
        raw(engine=ON_FILE),
        raw(engine={**ON_FILE, "filesize": GIB // 2}),
        ["namespaces[0].storage-engine.filesize"],
    ),
    "a larger one is fine": (raw(engine=ON_FILE), raw(engine={**ON_FILE, "filesize": "2G"}), []),
}


@pytest.mark.parametrize(("old", "new", "paths"), FORBIDDEN.values(), ids=FORBIDDEN)
def test_forbidden_changes(old, new, paths):
    found = forbidden_changes(canonical(old, ENTERPRISE), canonical(new, ENTERPRISE), path="c")
    assert [finding.path for finding in found] == [f"c.{path}" for path in paths]
