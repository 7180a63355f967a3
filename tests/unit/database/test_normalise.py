import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from controller.database.config import tree as readers
from controller.database.config.live import compare, forbidden_changes
from controller.database.config.merge import merge_config
from controller.database.config.parameters import RELEASES, homes_of_keys
from controller.database.config.render import render_config
from controller.database.config.values import did_you_mean
from controller.model.edition import COMMUNITY, ENTERPRISE
from tests.unit.database.builders import (
    GIB,
    MEMORY,
    ON_DEVICE,
    ON_FILE,
    canonical,
    check,
    errors_of,
    raw,
    warnings_of,
)

NS = "namespaces[0]"
ENGINE = f"{NS}.storage-engine"
BARE = {"type": "memory"}
NEWER = (8, 2, 0, 0)


def test_defaults_are_filled_in():
    assert check(raw()) == (
        {
            "service": {"cluster-name": "demo", "proto-fd-max": 15000},
            "logging": [{"name": "console", "any": "info"}],
            "network": {
                "service": {"port": 3000},
                "fabric": {"port": 3001},
                "heartbeat": {"port": 3002, "mode": "mesh"},
            },
            "namespaces": [{"name": "test", "replication-factor": 2, "storage-engine": MEMORY}],
        },
        (),
    )


def test_both_dialects_give_one_tree():
    loose = raw(
        engine={"file": "/data/a.dat", "filesize": "1G"},
        logging=[{"name": "/log/a.log", "context": ["any INFO", "hb debug"]}, {"name": "stderr"}],
        network={"service": {"address": "any"}},
    )
    strict = raw(
        engine=ON_FILE,
        logging=[{"name": "/log/a.log", "any": "info", "hb": "debug"}],
        network={"service": {"addresses": ["any"]}},
    )
    assert check(loose) == check(strict) == (canonical(strict), ())


@pytest.mark.parametrize(
    "size", [4 * GIB, 4.294967296e9, "4294967296", "4.294967296e9", "4G", "4g", "4Gi", "4096MiB"]
)
def test_sizes_become_bytes(size):
    config = canonical(raw(engine={**BARE, "data-size": size}))
    assert repr(readers.namespaces_of(config)[0].data_size) == "4294967296"


def test_m_is_minutes_in_a_time():
    config = canonical(raw(namespace={"default-ttl": "30d", "nsup-period": "2m"}))
    assert config["namespaces"][0]["default-ttl"] == 2592000
    assert config["namespaces"][0]["nsup-period"] == 120


# The user's config, the config that it means, and the one key warned about.
TRANSLATIONS = {
    "memory-size sizes a memory engine": (
        raw(engine=BARE, namespace={"memory-size": GIB}),
        raw(),
        f"{NS}.memory-size",
    ),
    "memory-size is raised to the minimum": (
        raw(engine=BARE, namespace={"memory-size": "100M"}),
        raw(engine={**BARE, "data-size": "512M"}),
        f"{NS}.memory-size",
    ),
    "memory-size yields to data-size": (
        raw(namespace={"memory-size": 8 * GIB}),
        raw(),
        f"{NS}.memory-size",
    ),
    "memory-size bounds the indexes of a device engine": (
        raw(engine=ON_FILE, namespace={"memory-size": GIB}),
        raw(engine=ON_FILE, namespace={"indexes-memory-budget": GIB}),
        f"{NS}.memory-size",
    ),
    "data-size moves into the engine": (
        raw(engine=BARE, namespace={"data-size": GIB}),
        raw(),
        f"{NS}.data-size",
    ),
    "a default data-size does not apply to files": (
        raw(engine=ON_FILE, namespace={"data-size": GIB}),
        raw(engine=ON_FILE),
        f"{NS}.data-size",
    ),
    "no size gets the default": (raw(engine="memory"), raw(), f"{ENGINE}.data-size"),
    "the disk's high water mark": (
        raw(engine=ON_FILE, namespace={"high-water-disk-pct": 50}),
        raw(engine={**ON_FILE, "evict-used-pct": 50}),
        f"{NS}.high-water-disk-pct",
    ),
    "without a disk it must not start evicting": (
        raw(namespace={"high-water-disk-pct": 50}),
        raw(),
        f"{NS}.high-water-disk-pct",
    ),
    "memory's high water mark": (
        raw(namespace={"high-water-memory-pct": 60}),
        raw(engine={**MEMORY, "evict-used-pct": 60}),
        f"{NS}.high-water-memory-pct",
    ),
    "stop-writes-pct": (
        raw(namespace={"stop-writes-pct": 80}),
        raw(engine={**MEMORY, "stop-writes-used-pct": 80}),
        f"{NS}.stop-writes-pct",
    ),
    "data-in-memory keeps its files": (
        raw(engine={**ON_FILE, "data-in-memory": True}),
        raw(engine={**ON_FILE, "type": "memory"}),
        f"{ENGINE}.data-in-memory",
    ),
    "large write blocks keep large records": (
        raw(engine={**ON_FILE, "write-block-size": "4M"}),
        raw(engine={**ON_FILE, "flush-size": "4M"}, namespace={"max-record-size": "4M"}),
        f"{ENGINE}.write-block-size",
    ),
    "post-write-queue counts blocks": (
        raw(engine={**ON_FILE, "post-write-queue": 64}),
        raw(engine={**ON_FILE, "post-write-cache": "64M"}),
        f"{ENGINE}.post-write-queue",
    ),
    "data files listed as devices": (
        raw(engine={"devices": ["/data/a.dat"], "filesize": GIB}),
        raw(engine=ON_FILE),
        f"{ENGINE}.devices",
    ),
    "the info port": (
        raw(network={"info": {"port": 3003}}),
        raw(network={"admin": {"port": 3003}}),
        "network.info",
    ),
    "a user's node id": (raw(service={"node-id": "a1"}), raw(), "service.node-id"),
    "a user's seeds": (
        raw(network={"heartbeat": {"mesh-seed-address-port": "db 3002"}}),
        raw(),
        "network.heartbeat.mesh-seed-address-port",
    ),
}


@pytest.mark.parametrize(("old", "new", "path"), TRANSLATIONS.values(), ids=TRANSLATIONS)
def test_translation(old, new, path):
    untouched = copy.deepcopy(old)
    config, findings = check(old)
    assert (config, ()) == check(new)
    assert not errors_of(findings)
    assert list(warnings_of(findings)) == [path]
    assert old == untouched


def test_a_release_that_has_the_old_key_keeps_it():
    config, findings = check(raw(engine={**ON_FILE, "write-block-size": "128K"}), version=(7, 0))
    assert config["namespaces"][0]["storage-engine"]["write-block-size"] == 2**17
    assert not findings


def test_exported_placeholders_go_without_a_word():
    service = {"port": 3000, "access-addresses": ["<access-address>"], "access-port": 3000}
    exported = raw(service={"node-id": "ENV_NODE_ID"}, network={"service": service})
    assert check(exported) == check(raw())


def test_rack_id_is_the_operators_on_enterprise():
    config, findings = check(raw(namespace={"rack-id": 3}), ENTERPRISE)
    assert config == canonical(raw(), ENTERPRISE)
    assert list(warnings_of(findings)) == [f"{NS}.rack-id"]


def tls(**settings):
    return raw(network={"tls": [{"name": "db", **settings}]})


FAULTS = {
    "a misspelling": (raw(service={"proto-fd-mx": 1}), "service.proto-fd-mx", "'proto-fd-max'?"),
    "a misplaced key": (raw(namespace={"filesize": 1}), f"{NS}.filesize", "storage-engine"),
    "another engine's key": (
        raw(engine={**MEMORY, "read-page-cache": True}),
        f"{ENGINE}.read-page-cache",
        "type memory",
    ),
    "an obsolete key": (raw(namespace={"single-bin": True}), f"{NS}.single-bin", "obsolete"),
    "a bad translated value": (
        raw(engine=BARE, namespace={"memory-size": "lots"}),
        f"{NS}.memory-size",
        "must be a size",
    ),
    "a bad value is not also missing": (
        raw(engine={**ON_FILE, "filesize": True}),
        f"{ENGINE}.filesize",
        "must be a size",
    ),
    "minutes where milliseconds go": (
        raw(service={"transaction-max-ms": "1m"}),
        "service.transaction-max-ms",
        "whole number",
    ),
    "no power of two": (
        raw(namespace={"partition-tree-sprigs": 300}),
        f"{NS}.partition-tree-sprigs",
        "power of 2",
    ),
    "a section that is no map": (raw(service="x"), "service", "must be a map"),
    "namespaces that are no list": ({"namespaces": {"a": {}}}, "namespaces", "must be a list"),
    "an engine's type": (raw(engine={"type": "devise"}), f"{ENGINE}.type", "'device'?"),
    "no storage": (raw(engine={"type": "device"}), f"{ENGINE}.files", "needs files or devices"),
    "files and devices": (raw(engine=ON_FILE | ON_DEVICE), f"{ENGINE}.devices", "combined"),
    "half the shadows": (
        raw(engine={"devices": ["/dev/a /dev/b", "/dev/c"]}),
        f"{ENGINE}.devices",
        "all or none",
    ),
    "a shared device": (
        {"namespaces": [{"name": name, "storage-engine": ON_DEVICE} for name in "ab"]},
        "namespaces",
        "used twice",
    ),
    "a relative path": (raw(engine={**ON_FILE, "files": ["a.dat"]}), f"{ENGINE}.files", "absolute"),
    "flash over memory": (
        raw(namespace={"index-type": {"type": "flash", "mounts": "/i", "mounts-budget": "4G"}}),
        f"{NS}.index-type.type",
        "type device",
    ),
    "tuning without its compression": (
        raw(engine={**ON_FILE, "compression-level": 3}),
        f"{ENGINE}.compression",
        "zstd",
    ),
    "one port twice": (raw(network={"fabric": {"port": 3000}}), "network.fabric.port", "also"),
    "multicast": (
        raw(network={"heartbeat": {"mode": "multicast"}}),
        "network.heartbeat.mode",
        "mesh",
    ),
    "loopback only": (
        raw(network={"service": {"address": "127.0.0.1"}}),
        "network.service.address",
        "loopback",
    ),
    "a TLS port with no identity": (
        raw(network={"service": {"tls-port": 4333}}),
        "network.service.tls-name",
        "network.tls",
    ),
    "shipping a namespace that is not there": (
        raw(xdr={"dcs": [{"name": "dc", "namespaces": [{"name": "other"}]}]}),
        "xdr.dcs[0].namespaces[0].name",
        "not one of",
    ),
}


@pytest.mark.parametrize(("config", "path", "words"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_reported_once_where_it_was_written(config, path, words):
    errors = errors_of(check(config, ENTERPRISE)[1])
    assert list(errors) == [path]
    assert words in errors[path]


def test_every_fault_is_reported_at_once():
    config = raw(namespace={"default-ttl": 5, "replication-factor": 9}, service={"x": 1}, xdr={})
    assert errors_of(check(config)[1]).keys() == {
        f"{NS}.nsup-period",
        f"{NS}.replication-factor",
        "service.x",
        "xdr",
    }


def test_versions():
    config = raw(service={"new-setting": True})
    assert list(errors_of(check(config)[1])) == ["service.new-setting"]
    for version in (NEWER, (8, 1), ()):
        tree, findings = check(config, version=version)
        assert tree["service"]["new-setting"] is True
        assert not errors_of(findings)
        assert "service.new-setting" in warnings_of(findings)
    assert "newer" in warnings_of(check(raw(), version=NEWER)[1])["c"]
    assert "7.0 or later" in errors_of(check(raw(), version=(6, 4, 0, 1))[1])["c"]
    assert errors_of(check(raw(namespace={"apply-ttl-reductions": True}), version=(7, 2))[1])


@pytest.mark.parametrize(
    "text",
    [
        *(f"a{character}b" for character in "\n\r\t\v\f #{};\0\u2028\ud800"),
        "SUPPLIED_RACK_ID",
        "xMY_NODE_ID",
        "a" * 1020,
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_no_text_can_break_out_of_its_line(text):
    places = [
        raw(service={"cluster-name": text}),
        raw(service={"new-setting": text}),
        raw(service={text: 1}),
        raw(namespace={"sets": [{"name": text}]}),
        raw(engine={**ON_FILE, "files": [f"/data/{text}"]}),
        raw(logging=[{"name": f"/{text}"}]),
        raw(security={"ldap": {"server": "x", "query-base-dn": "x", "user-dn-pattern": text}}),
    ]
    for config in places:
        assert errors_of(check(config, ENTERPRISE, NEWER)[1]), config


def test_pod_placeholders_are_allowed():
    config = canonical(raw(network={"service": {"access-address": "MY_NODE_IP"}}))
    assert config["network"]["service"]["access-addresses"] == ["MY_NODE_IP"]


@pytest.mark.parametrize(
    "config",
    [
        tls(**{"key-file-password": "hunter2"}),
        tls(**{"key-file-password": "/hunter2"}),
        tls(**{"key-file": "-----BEGIN PRIVATE KEY-----\nhunter2"}),
        raw(security={"default-password-file": "hunter2"}),
        raw(security={"ldap": {"query-base-dn": "x", "server": "ldap://me:hunter2@host"}}),
        raw(service={"new-password": "hunter2"}),
    ],
)
def test_an_inline_secret_is_refused_and_not_repeated(config):
    tree, findings = check(config, ENTERPRISE, NEWER)
    assert any("ConfigMap" in message for message in errors_of(findings).values())
    assert "hunter2" not in repr((tree, findings))


def test_files_and_directories_that_the_server_needs():
    config = tls(**{"cert-file": "/s/c", "key-file": "env:KEY", "key-file-password": "file:/s/p"})
    config |= raw(
        engine=ON_FILE, logging=[{"name": "/log/a.log"}], service={"work-directory": "/w/"}
    )
    config = canonical(config, ENTERPRISE)
    assert dict(readers.secret_sources(config)) == {
        "network.tls[0].cert-file": "/s/c",
        "network.tls[0].key-file": "env:KEY",
        "network.tls[0].key-file-password": "file:/s/p",
    }
    lua = "/opt/aerospike/usr/udf/lua"
    assert readers.directories_of(config) == ("/w", "/w/smd", lua, "/log", "/data")


SECTIONS = "service network logging namespaces security xdr heartbeat tls dcs sets ldap info log"
OTHER_KEYS = "storage-engine index-type file address context memory-size data-in-memory any set"
KEYS = st.sampled_from([*SECTIONS.split(), *OTHER_KEYS.split(), "name", "type", "write-block-size"])
WORDS = st.sampled_from(["memory", "device", "flash", "pmem", "console", "/a", "1G", "any info"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | WORDS
ANY_KEY = KEYS | st.sampled_from(sorted(homes_of_keys())) | st.text(max_size=5)
JSON = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ANY_KEY, inner, max_size=4),
    max_leaves=10,
)
BLOCK = st.dictionaries(ANY_KEY, JSON, max_size=3)
CONFIGS = BLOCK | st.builds(
    lambda engine, more, namespace, service, sink, listener: raw(
        engine=engine | more,
        namespace=namespace,
        service=service,
        logging=[{"name": "console", **sink}],
        network={"service": listener, "heartbeat": listener},
    ),
    st.sampled_from([MEMORY, ON_FILE, ON_DEVICE]),
    *[BLOCK] * 5,
)


@settings(max_examples=200, deadline=None)
@given(CONFIGS, st.sampled_from([COMMUNITY, ENTERPRISE]), st.sampled_from([*RELEASES, ()]))
def test_any_json_gives_a_tree_that_everything_can_read(config, edition, version):
    merged = merge_config(raw(engine=ON_FILE), config, lists_by_name=True)
    valid = canonical(raw(), edition, version)
    for tree in (check(config, edition, version)[0], check(merged, edition, version)[0]):
        assert json.loads(json.dumps(tree, allow_nan=False)) == tree
        assert all(isinstance(port, int) for port in readers.ports_of(tree).values())
        assert all(path.startswith("/") for path in readers.directories_of(tree))
        assert all(isinstance(source, str) for _, source in readers.secret_sources(tree))
        compare(valid, tree, edition=edition, version=version)
        forbidden_changes(valid, tree, path="c")
        lines = render_config(tree, seeds=["a"]).splitlines()
        assert sum(line.endswith("{") for line in lines) == sum("}" in line for line in lines)


def test_the_start_of_a_word_suggests_that_word():
    assert did_you_mean("mem", ("device", "memory", "pmem")) == "; did you mean 'memory'?"
