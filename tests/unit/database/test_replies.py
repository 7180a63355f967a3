import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from controller.database.client import wire
from controller.database.client.facts import Limit, NamespaceFacts, NodeFacts, Silence
from controller.database.client.replies import read_facts
from tests.unit.database.builders import FIXTURES, recorded

STABLE = recorded("stable-3")
# Cluster size, whether it looks stable, and partitions left to migrate.
STATES = {
    "single": (1, True, 0),
    "stable-3": (3, True, 0),
    "stable-4": (4, True, 0),
    "just-killed-undetected": (4, True, 0),
    "split-2-of-4": (2, True, 0),
    "duplicate-node-id": (2, True, 0),
    "starting-not-yet-clustered": (0, False, 0),
    "orphan-below-min-cluster-size": (0, False, 0),
    "ninth-node": (0, False, 0),
    "rebalance-pending-remaining-zero": (3, False, 0),
    "replication-factor-mismatch": (3, False, 0),
    "migrating-4-old-node": (4, False, 589),
    "migrating-4-new-node": (4, False, 1756),
    "node-lost-migrating-3": (3, False, 1195),
}


def edited(command, old, new):
    assert old in STABLE[command]
    return {**STABLE, command: STABLE[command].replace(old, new)}


def test_every_recorded_state_is_listed():
    names = [file.stem for file in (FIXTURES / "replies").glob("*.json")]
    assert {name for name in names if "partition-generation" in recorded(name)} == STATES.keys()


@pytest.mark.parametrize(("name", "expected"), STATES.items(), ids=STATES)
def test_recorded_state(name, expected):
    facts = read_facts(recorded(name))
    assert (facts.cluster_size, bool(facts.stable_key), facts.migrations) == expected


def test_every_fact_of_a_stable_node():
    network = "get-config:context=network"
    assert read_facts({**STABLE, network: recorded("get-config")[network]}) == NodeFacts(
        node_id="A0",
        edition="Community",
        version=(8, 1, 1, 1),
        cluster_name="demo",
        cluster_size=3,
        cluster_key="66472F8765BA",
        stable_key="66472F8765BA",
        migrate_allowed=True,
        endpoints=("10.77.0.10:3000",),
        alternate_endpoints=("10.77.0.110:30000",),
        seeds=tuple(f"demo-{n}.demo.db.svc.cluster.local:3002" for n in (1, 2, 3)),
        namespaces=(
            NamespaceFacts(
                name="test",
                effective_replication_factor=2,
                objects=39385,
                data_used_bytes=6301600,
                data_total_bytes=536870912,
                # Its index and its data, and the eight ninths of the free memory that it may use.
                limits=(
                    Limit("stop-writes-sys-memory-pct", 8822240, 20395790248, with_others=10 / 90),
                    # Eight stripes, of which each has five free blocks and keeps one.
                    Limit("free write blocks", 6301600, 6301600 + 8 * 4 * 8 * 2**20),
                ),
            ),
        ),
        bytes_in_memory=8822240,
    )


def test_departed_and_duplicate_nodes():
    assert read_facts(recorded("split-2-of-4")).departed == ("A2", "A3")
    assert read_facts(recorded("duplicate-node-id")).duplicate_nodes == ("A1",)


@pytest.mark.parametrize("reply", ["ERROR:7:unstable cluster66472F8765BA", "BEEF", "", "0"])
def test_only_the_nodes_own_key_is_stable(reply):
    assert read_facts({**STABLE, "cluster-stable:": reply}).stable_key == ""


def test_rosters():
    replies = edited("namespace/test", "strong-consistency=false", "strong-consistency=true")
    assert read_facts(replies) == Silence("it gave no roster for namespace test")
    replies["roster:"] = "ns=test:roster=M1|A1@1,A0@2:pending_roster=null:observed_nodes=A1@1"
    (facts,) = read_facts(replies).namespaces
    assert (facts.roster, facts.pending_roster) == (("A1@1", "A0@2"), ())
    assert facts.observed_nodes == ("A1@1",)


GARBLED = {
    "a missing count is not a zero": edited("namespace/test", ";objects=39385", ""),
    "a negative count": edited("statistics", "remaining=0", "remaining=-1"),
    "a huge count": edited("statistics", "cluster_size=3", "cluster_size=" + "9" * 5000),
    "no namespaces": {**STABLE, "namespaces": ""},
    "an unknown namespace": {**STABLE, "namespace/test": "type=unknown"},
    "no login": dict.fromkeys(STABLE, "ERROR:80:not authenticated"),
}


@pytest.mark.parametrize("replies", GARBLED.values(), ids=GARBLED)
def test_garbage_is_silence(replies):
    assert isinstance(read_facts(replies), Silence)


@given(st.sampled_from(sorted(STABLE)), st.floats(0, 1), st.integers(0, 50), st.text())
def test_any_damage_gives_facts_or_a_short_cause(command, where, length, text):
    start = int(where * len(STABLE[command]))
    damaged = STABLE[command][:start] + text + STABLE[command][start + length :]
    facts = read_facts({**STABLE, command: damaged})
    if isinstance(facts, Silence):
        assert facts.cause.isprintable() and len(facts.cause) < 1000
    else:
        assert facts.stable_key in ("", "66472F8765BA")


@given(st.binary())
def test_any_bytes_are_silence(body):
    assert isinstance(read_facts(wire.info_replies(body)), Silence)
    with suppress(wire.WireError):
        assert 0 <= wire.admin_reply(body)[0] < 256


def test_recorded_frames():
    frame = recorded("wire-frames")["multi"]
    assert wire.info_request(["node", "nope", "status"]).hex() == frame["request_hex"]
    reply = bytes.fromhex(frame["reply_hex"])
    assert wire.body_size(reply[:8], wire.INFO) == len(reply) - 8
    assert wire.info_replies(reply[8:]) == {
        "node": "A0",
        "nope": "ERROR:4:unrecognized command",
        "status": "ok",
    }


@pytest.mark.parametrize(
    ("command", "counter"),
    [
        ("namespace/test", ";client_delete_success"),
        ("namespace/test", ";from_proxy_batch_sub_lang_delete_success"),
        ("namespace/test", ";deleted_last_bin"),
        ("namespace/test", ";evicted_objects"),
        ("namespace/test", ";ttl_reductions_applied"),
        ("namespace/test", ";truncate_lut"),
        ("sets", ":truncate_lut"),
    ],
)
def test_every_way_to_delete_shows(command, counter):
    [namespace] = read_facts(edited(command, f"{counter}=0", f"{counter}=7")).namespaces
    assert namespace.has_deleted


@pytest.mark.parametrize("period", [0, 120])
def test_a_server_that_counts_no_shortened_ttls_may_have_some_if_it_takes_ttls(period):
    older = edited("namespace/test", ";ttl_reductions_applied=0", "")["namespace/test"]
    reply = re.sub(";nsup-period=[0-9]+", f";nsup-period={period}", older)
    [namespace] = read_facts({**STABLE, "namespace/test": reply}).namespaces
    assert namespace.has_deleted == bool(period)
