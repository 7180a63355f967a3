import json

from controller.resources import contract
from controller.resources.config_map import SCRIPTS, build_config_map, seed_hosts
from controller.resources.fingerprint import config_hash
from controller.resources.settings import server_settings
from tests.unit.resources.clusters import cluster, config, named, stateful_set

DB = cluster()
RACK = DB.racks[0]


def test_the_template_names_the_config_map_and_the_config_in_it():
    built = build_config_map(DB, RACK, seeds=["seed.test"])
    template = stateful_set(DB)["spec"]["template"]
    wanted = template["metadata"]["annotations"][contract.CONFIG_HASH]
    volume = named(template["spec"]["volumes"], "acko-config")
    assert volume["configMap"]["name"] == built["metadata"]["name"] == "db-1-config"
    assert built["data"]["aerospike.conf"].startswith(f"# config-hash {wanted}\n")
    assert "mesh-seed-address-port seed.test 3002" in built["data"]["aerospike.conf"]


def test_older_configs_stay_with_their_settings_and_todays_seeds():
    wanted, old = server_settings(DB, RACK), config(service={"proto-fd-max": 2000})
    data = build_config_map(DB, RACK, seeds=["seed.test"], older=[old, wanted])["data"]
    assert set(data) - set(SCRIPTS) == {
        "aerospike.conf",
        "cluster-size",
        f"aerospike-{config_hash(old)}.conf",
        f"settings-{config_hash(old)}.json",
        f"settings-{config_hash(wanted)}.json",
    }
    assert "seed.test" in data[f"aerospike-{config_hash(old)}.conf"]
    assert config_hash(json.loads(data[f"settings-{config_hash(old)}.json"])) == config_hash(old)


def test_at_most_eight_seeds_come_from_every_set_in_turn():
    pods = {"a": [f"a-{n}" for n in range(9)], "empty": [], "b": ["b-0", "b-1"]}
    expected = ["a-0", "b-0", "a-1", "b-1", "a-2", "a-3", "a-4", "a-5"]
    assert seed_hosts(DB, pods) == tuple(f"{pod}.db.shop.svc" for pod in expected)
