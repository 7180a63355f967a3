import time

import pytest

from controller.model.cluster import Address, Network
from controller.resources import contract
from controller.resources.config_map import build_config_map
from controller.resources.contract import START_SCRIPT
from controller.resources.fingerprint import config_hash
from controller.resources.settings import server_settings
from tests.unit.resources.clusters import ON_ENTERPRISE, cluster, config
from tests.unit.resources.fake_pod import wait_until

EXTERNAL = Network(access=Address(type="hostExternal"))
NODE_PORTS = Network(access=Address(type="hostInternal"), pod_service_type="NodePort")


@pytest.fixture(autouse=True)
def fake_server(pod):
    pod.install("asd", 'echo "$@" >arguments; ulimit -Sn >limit; cp "$2" started-on')


def local_cluster(pod, *, service=None, **fields):
    settings = config(
        service={"work-directory": f"{pod.root}/work", **(service or {})},
        **{"mod-lua": {"user-path": f"{pod.root}/lua/MY_POD_NAME"}},
    )
    return cluster(settings=settings, **fields)


def settings_of(of):
    return server_settings(of, of.racks[0])


def mount(pod, of, **versions):
    pod.mount(build_config_map(of, of.racks[0], seeds=["seed"], **versions)["data"])


def deploy(pod, **fields):
    wanted = local_cluster(pod, **fields)
    mount(pod, wanted)
    pod.annotate({contract.CONFIG_HASH: config_hash(settings_of(wanted))})
    return wanted


def started_on(pod):
    assert pod.exit_code() == 0, pod.log
    return [line.strip() for line in (pod.root / "started-on").read_text().splitlines()]


def test_starts_the_server_on_a_finished_config(pod):
    deploy(pod, network=Network(alternate_access=Address(type="hostInternal")))
    pod.start(START_SCRIPT)
    lines = started_on(pod)
    assert "node-id 1a12" in lines
    assert "access-address 127.0.0.7" in lines
    assert "alternate-access-address 192.0.2.1" in lines
    assert not [line for line in lines if "MY_" in line]
    arguments = (pod.root / "arguments").read_text()
    assert arguments == f"--config-file {pod.root}/run/aerospike.conf --foreground\n"


def test_config_text_is_never_read_as_shell_or_as_a_pattern(pod):
    name = r"$(touch$IFS'marker')&`pwd`\1*%s"
    deploy(pod, service={"cluster-name": f"{name}MY_POD_NAME"})
    pod.start(START_SCRIPT)
    assert f"cluster-name {name}db-1-12" in started_on(pod)
    assert not (pod.root / "marker").exists()


def test_makes_the_directories_that_an_empty_volume_lacks(pod):
    deploy(pod)
    assert pod.run(START_SCRIPT) == 0
    assert (pod.root / "work/smd").is_dir()
    assert (pod.root / "lua/db-1-12").is_dir()


def test_names_a_directory_that_it_cannot_make(pod):
    deploy(pod)
    (pod.root / "work").write_text("in the way")
    assert pod.run(START_SCRIPT) == 1
    assert f"cannot create {pod.root}/work" in pod.log


def test_raises_the_soft_open_file_limit(pod):
    deploy(pod)
    assert pod.run(START_SCRIPT, prelude="ulimit -Sn 64; ulimit -Hn 512") == 0
    assert int((pod.root / "limit").read_text()) == 512


def test_a_restarted_container_keeps_its_own_config_after_an_edit(pod):
    old = deploy(pod, service={"proto-fd-max": 2000})
    mount(pod, local_cluster(pod, service={"proto-fd-max": 3000}), older=[settings_of(old)])
    pod.start(START_SCRIPT)
    assert "proto-fd-max 2000" in started_on(pod)


def test_a_container_whose_config_is_lost_starts_once_it_is_pointed_at_the_stand_in(pod):
    deploy(pod, service={"proto-fd-max": 2000})
    mount(pod, local_cluster(pod, service={"proto-fd-max": 3000}), stand_in=True)
    pod.start(START_SCRIPT)
    pod.assert_waits("waiting for the config")
    pod.annotate({contract.CONFIG_HASH: contract.LOST_CONFIG})
    assert "proto-fd-max 3000" in started_on(pod)


def test_waits_for_a_config_map_that_lags(pod):
    deploy(pod)
    new = local_cluster(pod, service={"proto-fd-max": 3000})
    pod.annotate({contract.CONFIG_HASH: config_hash(settings_of(new))})
    pod.start(START_SCRIPT)
    pod.assert_waits(f"waiting for the config {config_hash(settings_of(new))}")
    assert pod.log.count("waiting") == 1
    mount(pod, new)
    assert "proto-fd-max 3000" in started_on(pod)


def test_an_unprepared_pod_starts_only_once_the_cleaning_is_recorded(pod):
    deploy(pod)
    pod.annotate({contract.UNPREPARED: "db-1-0 db-1-12", contract.VOLUME_ORDERS: "dd:disk"})
    pod.start(START_SCRIPT)
    pod.assert_waits("volumes are prepared")
    pod.annotate({contract.VOLUME_ORDERS: contract.DONE})
    assert started_on(pod)


def test_other_unprepared_pods_hold_nothing_up(pod):
    deploy(pod)
    pod.annotate({contract.UNPREPARED: "db-1-1 db-1-120"})
    pod.start(START_SCRIPT)
    assert started_on(pod)


def test_waits_for_supplied_values_and_repeats_a_line_for_each(pod):
    deploy(pod, network=EXTERNAL)
    pod.start(START_SCRIPT)
    pod.assert_waits("to supply SUPPLIED_EXTERNAL_IP")
    pod.annotate({contract.SUPPLIED: "SUPPLIED_OTHER=1 SUPPLIED_EXTERNAL_IP=198.51.100.1,db.test"})
    addresses = [line for line in started_on(pod) if line.startswith("access-address")]
    assert addresses == ["access-address 198.51.100.1", "access-address db.test"]


def test_a_rack_id_can_be_supplied(pod):
    deploy(pod, **ON_ENTERPRISE, rack_aware_namespaces=("test",), rack_override=True)
    pod.annotate({contract.SUPPLIED: "SUPPLIED_RACK_ID=7"})
    pod.start(START_SCRIPT)
    assert "rack-id 7" in started_on(pod)


@pytest.mark.parametrize("value", ["$(touch${IFS}marker)", "1\nport 9", "a&b", "*", "a}", ",", ""])
def test_a_malformed_supplied_value_counts_as_missing(pod, value):
    deploy(pod, network=EXTERNAL)
    pod.annotate({contract.SUPPLIED: f"SUPPLIED_EXTERNAL_IP={value}"})
    pod.start(START_SCRIPT)
    pod.assert_waits("to supply SUPPLIED_EXTERNAL_IP")
    assert not (pod.root / "marker").exists()


def test_the_text_of_another_annotation_is_not_read_as_ours(pod):
    deploy(pod)
    pod.annotate({"a-note": 'see\nacko.io/config-hash="0000"', "a.acko.io/config-hash": "1111"})
    pod.start(START_SCRIPT)
    assert started_on(pod)


def test_an_external_address_falls_back_to_the_host_without_an_operator(pod):
    deploy(pod, network=EXTERNAL)
    pod.start(START_SCRIPT, ACKO_FALLBACK_SECONDS="1")
    assert "access-address 192.0.2.1" in started_on(pod)


def test_a_node_port_has_no_fallback_and_the_wait_ends_on_term(pod):
    deploy(pod, network=NODE_PORTS)
    pod.start(START_SCRIPT, ACKO_FALLBACK_SECONDS="0", ACKO_POLL_SECONDS="5")
    pod.assert_waits("to supply SUPPLIED_NODE_PORT")
    pod.process.terminate()
    assert pod.process.wait(timeout=3) == 143


DUAL_STACK = {"MY_POD_IP": "fd00::7", "MY_POD_IPS": "fd00::7,10.0.0.7"}


def test_a_dual_stack_pod_advertises_ipv4(pod):
    deploy(pod)
    pod.start(START_SCRIPT, **DUAL_STACK)
    assert "access-address 10.0.0.7" in started_on(pod)


def test_a_dual_stack_pod_advertises_ipv6_if_its_config_asks(pod):
    deploy(pod, service={"advertise-ipv6": True})
    pod.start(START_SCRIPT, **DUAL_STACK, ACKO_IPV6="true")
    assert "access-address fd00::7" in started_on(pod)


def test_ipv6_alone_is_switched_on_where_the_edition_has_it(pod):
    deploy(pod, service={"advertise-ipv6": False})
    pod.start(START_SCRIPT, MY_POD_IP="fd00::7", ACKO_IPV6="true")
    lines = started_on(pod)
    assert "access-address fd00::7" in lines
    assert [line for line in lines if "advertise-ipv6" in line] == ["advertise-ipv6 true"]


def test_ipv6_alone_is_a_clear_error_on_community(pod):
    deploy(pod)
    assert pod.run(START_SCRIPT, MY_POD_IP="fd00::7") == 1
    assert "speaks only IPv4" in pod.log


def serve(pod, **variables):
    deploy(pod)
    pod.annotate({contract.WARM_RESTART: "first"})
    pod.install("asd", "trap 'exit 42' TERM; echo serving; while sleep 0.05; do :; done")
    pod.start(START_SCRIPT, **variables)
    wait_until(lambda: "serving" in pod.log)


def test_a_changed_warm_restart_annotation_stops_the_server_cleanly(pod):
    serve(pod, ACKO_WARM_RESTART="true")
    time.sleep(1.3)
    assert pod.process.poll() is None
    pod.annotate({contract.WARM_RESTART: "second"})
    assert pod.exit_code() == 42


def test_an_edition_without_warm_restart_ignores_the_annotation(pod):
    serve(pod)
    pod.annotate({contract.WARM_RESTART: "second"})
    time.sleep(1.5)
    assert pod.process.poll() is None
