"""Other releases of the server than E2E_IMAGE, and upgrades between them while a client writes."""

import pytest

from controller.model.image import version_of
from tests.e2e.records import Ledger
from tests.e2e.servers import field

pytestmark = pytest.mark.timeout(2700)


def loaded(example, image):
    cluster = example("persistent")
    cluster.spec["image"] = image
    cluster.spec["enableDynamicConfigUpdate"] = True
    cluster.roll_out()
    assert_runs(cluster, image)
    return cluster, Ledger(cluster).load()


def assert_runs(cluster, image):
    wanted = version_of(image)
    builds = {tuple(map(int, build.split("."))) for build in cluster.ask("build").values()}
    assert {build[: len(wanted)] for build in builds} == {wanted}


def test_an_older_server_is_upgraded_together_with_its_replication_factor(example, settings):
    if settings.older_image is None:
        pytest.skip("set E2E_OLDER_IMAGE to an image to upgrade from")
    cluster, ledger = loaded(example, settings.older_image)
    namespace, original = cluster.spec["aerospikeConfig"]["namespaces"][0], cluster.processes()

    namespace["stop-writes-sys-memory-pct"] = 95
    cluster.roll_out()
    assert cluster.reported("namespace/test", "stop-writes-sys-memory-pct") == {"95"}
    assert cluster.processes() == original

    with ledger.losing_nothing():
        cluster.spec["image"] = settings.image
        namespace["replication-factor"] = 3
        cluster.roll_out()
    assert_runs(cluster, settings.image)
    assert ledger.copies() == 3


def test_a_newer_server_takes_over_and_is_sent_nothing_that_it_deprecates(example, settings):
    if settings.newer_image is None:
        pytest.skip("set E2E_NEWER_IMAGE to an image to upgrade to")
    cluster, ledger = loaded(example, settings.image)

    with ledger.losing_nothing():
        cluster.spec["image"] = settings.newer_image
        cluster.roll_out()
    assert_runs(cluster, settings.newer_image)
    assert ledger.copies() == 2

    before = cluster.ask("statistics")
    cluster.spec["aerospikeConfig"]["service"]["proto-fd-max"] = 12000
    cluster.roll_out()
    for pod, statistics in cluster.ask("statistics").items():
        assert field(statistics, "deprecated_requests") == field(before[pod], "deprecated_requests")
