"""Which passwords and keys a pod's containers are given."""

import pytest

from controller.api.parse import parse_cluster
from controller.resources import contract
from controller.resources.config_map import build_config_map
from controller.resources.fingerprint import config_hash, pod_hash
from controller.resources.settings import server_settings
from controller.resources.stateful_set import build_stateful_set
from tests.unit.api.builders import admin, config, lowered, secured, volumes
from tests.unit.resources import clusters

GENERATED = "db-generated-passwords"
BY_CERTIFICATE = admin("operator", secretName=None, authMode="PKIOnly")
OWN_PASSWORD = {(GENERATED, "exporter")}
AUTHORITY = {("operator-tls", "ca")}


def monitored(*users, env=(), **spec):
    return secured(*users, monitoring={"enabled": True, "env": list(env)}, **spec)


def over_tls(*users, name="operator", **service):
    network = {
        "tls": [{"name": "db", "cert-file": "/tls/crt", "key-file": "/tls/key"}],
        "service": {"tls-port": 4333, "tls-name": "db", **service},
    }
    files = {"caCertsFilename": "ca", "clientCertFilename": "crt", "clientKeyFilename": "key"}
    volume = {"name": "tls", "source": {"secret": {"secretName": "db"}}}
    return monitored(
        *users,
        aerospikeConfig=config(security={}, network=network),
        storage=volumes(volume | {"aerospike": {"path": "/tls"}}),
        operatorClientCert={
            "tlsClientName": name,
            "secretCertSource": {"secretName": "operator-tls", **files},
        },
    )


# Each with what its exporter can read, and the fingerprints that running pods carry.
CASES = {
    "listed users": (monitored(), OWN_PASSWORD, "d74bdd4c076dc734d55841461b1fca98"),
    "no users": (
        monitored(aerospikeAccessControl=None),
        OWN_PASSWORD,
        "5e062114603569bfd55841461b1fca98",
    ),
    "a login of the user's": (
        monitored(env=[{"name": "AS_AUTH_USER", "value": "me"}]),
        set(),
        "f827ac3f46c0548dd55841461b1fca98",
    ),
    "a certificate that names no user is lent": (
        over_tls(),
        OWN_PASSWORD | AUTHORITY | {("operator-tls", "crt"), ("operator-tls", "key")},
        "5efa65d39e38828986656c8c232c84b6",
    ),
    "one that names a user is not": (
        over_tls(name="admin"),
        OWN_PASSWORD | AUTHORITY,
        "5efa65d39e38828986656c8c232c84b6",
    ),
    "nor one that might": (
        over_tls(name=""),
        OWN_PASSWORD | AUTHORITY,
        "5efa65d39e38828986656c8c232c84b6",
    ),
    "nor that of a PKIOnly operator": (
        over_tls(BY_CERTIFICATE),
        OWN_PASSWORD | AUTHORITY,
        "8191ddd67b1e96ea86656c8c232c84b6",
    ),
    "a clear port needs none": (
        over_tls(BY_CERTIFICATE, port=3000),
        OWN_PASSWORD,
        "6f74770aac93eb6987309de40b1f4ec0",
    ),
}


def secrets_in(document, container):
    cluster = lowered(document)
    pod = build_stateful_set(cluster, cluster.racks[0], replicas=1)["spec"]["template"]["spec"]
    [found] = [each for each in pod["containers"] if each["name"] == container]
    mounts = found.get("volumeMounts", ())
    return {
        (volume["secret"]["secretName"], item["key"])
        for volume in pod["volumes"]
        if "secret" in volume and any(mount["name"] == volume["name"] for mount in mounts)
        for item in volume["secret"]["items"]
    }


@pytest.mark.parametrize("case", CASES)
def test_the_exporter_can_read_no_login_but_its_own(case):
    document, expected, _ = CASES[case]
    assert secrets_in(document, contract.EXPORTER_CONTAINER) == expected


@pytest.mark.parametrize("case", CASES)
def test_running_pods_keep_their_fingerprints(case):
    document, _, expected = CASES[case]
    cluster = lowered(document)
    [rack] = cluster.racks
    assert pod_hash(cluster, rack) + config_hash(server_settings(cluster, rack)) == expected


def test_an_exporter_that_cannot_get_in_is_warned_of():
    assert "AS_CERT_FILE, AS_KEY_FILE" in str(parse_cluster(over_tls(BY_CERTIFICATE)).warnings)
    federal = over_tls(BY_CERTIFICATE, port=3000)
    federal["spec"]["image"] = "aerospike/aerospike-server-federal:8.1.1.0"
    assert "exporter has no login" in str(parse_cluster(federal).warnings)


def test_the_server_can_read_only_the_default_accounts_password():
    assert secrets_in(monitored(), contract.SERVER_CONTAINER) == {(GENERATED, "admin")}


STARTS = {
    "7.1": ("Enterprise Edition build 7.1.0.0", {}, True, ["{root}/login/password"]),
    "7.0 lacks the setting": ("Enterprise Edition build 7.0.0.26", {}, True, []),
    "Federal has no passwords": ("Federal Edition build 8.1.1.0", {}, True, []),
    "a pod from an earlier template": ("Enterprise Edition build 8.1.1.0", {}, False, []),
    "the user's own file wins": (
        "Enterprise Edition build 8.1.1.0",
        {"default-password-file": "/mine"},
        True,
        ["/mine"],
    ),
}


@pytest.mark.parametrize(("version", "security", "mounted", "files"), STARTS.values(), ids=STARTS)
def test_the_start_script_sets_the_default_password(pod, version, security, mounted, files):
    pod.install("asd", f'[[ $1 == --version ]] && echo "Aerospike {version}" || cp "$2" started-on')
    settings = clusters.config(
        service={"work-directory": f"{pod.root}/work"},
        security=security,
        **{"mod-lua": {"user-path": f"{pod.root}/lua"}},
    )
    cluster = clusters.cluster(settings=settings)
    pod.mount(build_config_map(cluster, cluster.racks[0], seeds=["seed"])["data"])
    pod.annotate({contract.CONFIG_HASH: config_hash(server_settings(cluster, cluster.racks[0]))})
    if mounted:
        (pod.root / "login").mkdir()
        (pod.root / "login/password").write_text("generated")
    assert pod.run(contract.START_SCRIPT) == 0, pod.log
    section = (pod.root / "started-on").read_text().partition("\nsecurity {")[2].partition("}")[0]
    expected = [("default-password-file", file.format(root=pod.root)) for file in files]
    assert [tuple(line.split()) for line in section.strip().splitlines()] == expected
