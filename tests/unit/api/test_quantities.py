"""A quantity with a wrong unit is refused or doubted, and the hint is right for its field."""

import pytest

from controller.api.parse import parse_cluster, parse_template
from tests.unit.api.builders import claim, config, manifest, namespace, template, volumes


def limit(name):
    return lambda value: manifest(
        podSpec={
            "sidecars": [{"name": "a", "image": "a:1", "resources": {"limits": {name: value}}}]
        }
    )


def rate(value):
    return manifest(bandwidthConfig={"egress": value})


def annotated_rate(value):
    return manifest(
        podSpec={"metadata": {"annotations": {"kubernetes.io/ingress-bandwidth": value}}}
    )


def scrape_interval(value):
    return manifest(monitoring={"enabled": True, "serviceMonitor": {"interval": value}})


def size(value):
    return manifest(storage=volumes(claim(size=value)))


def scratch(value):
    source = {"emptyDir": {"sizeLimit": value}}
    return manifest(storage=volumes({"name": "a", "path": "/a", "source": source}))


def exporter_memory(value):
    return manifest(monitoring={"enabled": True, "resources": {"requests": {"memory": value}}})


def in_namespace(key):
    return lambda value: manifest(
        aerospikeConfig=config(namespace() | {"nsup-period": 120, key: value})
    )


def heartbeat(key):
    return lambda value: manifest(aerospikeConfig=config(network={"heartbeat": {key: value}}))


memory, cpu = limit("memory"), limit("cpu")
REFUSED = [
    (memory, "4GB", "write 4Gi"),
    (memory, "4 GiB", "write 4Gi"),
    (memory, "512mb", "write 512Mi"),
    (memory, "1,5Gi", "write 1.5Gi"),
    (memory, "1,024Mi", "such as 10Gi or 512Mi"),
    (memory, "lots", "such as 10Gi or 512Mi"),
    (size, "10g", "write 10Gi"),
    (size, "1TB", "write 1Ti"),
    (cpu, "2 cores", "write 2"),
    (cpu, "500 millicores", "write 500m"),
    (cpu, "2GHz", "such as 2 or 500m"),
    (cpu, True, "such as 2 or 500m"),
    (rate, "1Gbps", "write 1G"),
    (rate, "100 Mbit/s", "write 100M"),
    (rate, "100mbit", "write 100M"),
    (rate, "100MB/s", "write 800M"),
    (rate, "fast", "such as 1G or 500M"),
    (rate, "500m", "write 500M"),
    (scrape_interval, 30, "such as 30s"),
    (limit("memroy"), "1Gi", "did you mean 'memory'?"),
    (limit("storage"), "1Gi", "ephemeral-storage"),
    (heartbeat("interval"), "150ms", "of milliseconds, with no unit"),
    (in_namespace("stop-writes-sys-memory-pct"), "80%", "from 0 to 100, with no '%'"),
]
DOUBTED = [
    (memory, "4096m", "is 4 bytes; you may mean 4096Mi"),
    (memory, 512, "is only 512 bytes; add a unit such as Mi or Gi"),
    (memory, "4Ki", "is only 4096 bytes"),
    (limit("ephemeral-storage"), "500m", "you may mean 500Mi"),
    (limit("hugepages-2Mi"), "100m", "you may mean 100Mi"),
    (exporter_memory, "64m", "you may mean 64Mi"),
    (size, "500m", "you may mean 500Mi"),
    (size, 10, "is only 10 bytes"),
    (scratch, "500m", "you may mean 500Mi"),
    (cpu, 500, "is 500 cores; you may mean 500m"),
    (cpu, "500M", "you may mean 500m"),
    (cpu, "500Mi", "you may mean 500m"),
    (cpu, "2Gi", "such as 2 or 500m"),
    (cpu, "0.5m", "you may mean 0.5"),
    (annotated_rate, "1Gbps", "write 1G"),
    (rate, 1000, "is only 1000 bits per second"),
    (in_namespace("indexes-memory-budget"), 4, "is only 4 bytes"),
    (in_namespace("default-ttl"), "6M", "is 6 minutes"),
    (heartbeat("timeout"), 2000, "counts missed heartbeats"),
]
PLAIN = [
    (memory, "4G"),
    (memory, 0),
    (memory, "1288490188800m"),  # as the API server writes 1.2Gi
    (cpu, 64),
    (cpu, "1500m"),
    (cpu, 0.1),
    (limit("example.com/device"), 1),
    (rate, "100M"),
    (in_namespace("indexes-memory-budget"), 0),
    (in_namespace("default-ttl"), "6m"),
    (heartbeat("timeout"), 20),
]


@pytest.mark.parametrize(("field", "value", "words"), REFUSED)
def test_refused(field, value, words):
    (finding,) = parse_cluster(field(value)).findings
    assert not finding.warning
    assert words in finding.message
    if words.startswith("write "):
        assert finding.message.endswith(words)
        assert parse_cluster(field(words.removeprefix("write "))).findings == ()


@pytest.mark.parametrize(("field", "value", "words"), DOUBTED)
def test_doubted(field, value, words):
    (finding,) = parse_cluster(field(value)).findings
    assert finding.warning
    assert words in finding.message


@pytest.mark.parametrize(("field", "value"), PLAIN)
def test_plain(field, value):
    assert parse_cluster(field(value)).findings == ()


def test_a_templates_quantities_are_doubted_too():
    document = template(storage={"resources": {"requests": {"storage": "500m"}}})
    (finding,) = parse_template(document)
    assert "you may mean 500Mi" in finding.message


def test_no_hint_asks_for_more_pods_than_the_edition_allows():
    document = manifest(size=8, rackConfig={"racks": [{"id": n} for n in range(10)]})
    (finding,) = parse_cluster(document).findings
    assert finding.message.endswith("remove racks, as Community allows 8 pods")
