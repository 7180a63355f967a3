"""Fixtures for tests against a real cluster. `settings.py` lists the environment they read."""

import os
import secrets
import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest

from tests.e2e.chart import installed_chart
from tests.e2e.cluster import Cluster, read_example
from tests.e2e.diagnostics import describe_namespace
from tests.e2e.kubectl import Kubectl, KubectlError
from tests.e2e.operator_deployment import OperatorDeployment
from tests.e2e.operator_process import running_operator
from tests.e2e.settings import Settings, SettingsError
from tests.e2e.waiting import wait_until_none

DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
# A test that asks for one of these disturbs the nodes or the operator, or needs them to itself.
EXCLUSIVE = {"chart", "stopped_operator", "workers"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if EXCLUSIVE.intersection(item.fixturenames):
            item.add_marker(pytest.mark.alone)


@pytest.fixture(scope="session")
def settings():
    try:
        return Settings.read(os.environ)
    except SettingsError as error:
        pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)


@pytest.fixture(scope="session")
def admin(settings):
    """kubectl, for what belongs to no test's namespace."""
    if shutil.which("kubectl") is None:
        pytest.exit("kubectl is not on PATH: install it.", pytest.ExitCode.USAGE_ERROR)
    kubectl = Kubectl(settings.kubeconfig)
    # With no usable file, kubectl would try whatever listens on localhost:8080.
    try:
        kubectl.run("config", "current-context")
        kubectl.run("get", "nodes", seconds=30)
    except KubectlError as error:
        pytest.exit(f"KUBECONFIG leads to no cluster. {error}", pytest.ExitCode.USAGE_ERROR)
    return kubectl


@pytest.fixture(scope="session")
def chart(settings, admin):
    """The chart, installed with its defaults. A test that asks for it skips without it."""
    if not settings.operator_image:
        pytest.skip("needs the chart: set E2E_OPERATOR_IMAGE")
    with installed_chart(admin, settings.operator_image) as installed:
        yield installed


@pytest.fixture(scope="session")
def operator(request, settings, admin, tmp_path_factory):
    """The running operator: a Deployment, or a local process."""
    if settings.operator_image:
        request.getfixturevalue("chart")
    if settings.operator_image or settings.operator_installed:
        yield OperatorDeployment(admin)
        return
    log = tmp_path_factory.mktemp("operator") / "operator.log"
    with running_operator(admin, log, settings.job_image) as process:
        yield process


@pytest.fixture
def stopped_operator(operator):
    """Inside `with stopped_operator():` no operator runs. It is started again afterwards."""

    @contextmanager
    def stopped():
        operator.stop()
        try:
            yield
        finally:
            operator.start()

    return stopped


@pytest.fixture
def kubectl(admin, operator):
    """kubectl, in a namespace of this test's own."""
    if reason := operator.why_down():
        pytest.fail(reason)
    namespace = f"e2e-{secrets.token_hex(4)}"
    admin.run("create", "namespace", namespace)
    kubectl = replace(admin, namespace=namespace)
    yield kubectl
    admin.run("delete", "namespace", namespace, "--wait=false", "--ignore-not-found")
    # The next test needs the pods' host ports and memory. The namespace lingers long after them.
    kubectl.run("delete", "pods", "--all", "--now", "--wait=false")
    wait_until_none(lambda: ", ".join(kubectl.by_name("pods")) or None, 300)


@pytest.fixture(scope="session")
def storage_class(settings, admin):
    classes = admin.by_name("storageclasses")
    if settings.storage_class:
        if settings.storage_class not in classes:
            pytest.fail(f"E2E_STORAGE_CLASS must be one of {sorted(classes)}", pytrace=False)
        return classes[settings.storage_class]
    for candidate in classes.values():
        if candidate["metadata"].get("annotations", {}).get(DEFAULT_CLASS) == "true":
            return candidate
    pytest.skip("the cluster has no default storage class: set E2E_STORAGE_CLASS")


@pytest.fixture
def workers(admin):
    """At least three schedulable nodes, by name."""
    nodes = admin.workers()
    if len(nodes) < 3:
        pytest.skip(f"needs 3 schedulable nodes, and the cluster has {len(nodes)}")
    return nodes


@pytest.fixture
def example(request, settings, kubectl):
    """Read a manifest of `manifests/`, with this run's image and storage class. Applies nothing."""

    def prepare(name):
        manifest = read_example(name)
        spec = manifest["spec"]
        if "image" in spec:
            spec["image"] = settings.image
        for owner in (spec, *spec.get("rackConfig", {}).get("racks", [])):
            storage = owner.get("storage", {})
            for volume in storage.get("volumes", []):
                class_name = request.getfixturevalue("storage_class")["metadata"]["name"]
                volume["source"]["persistentVolume"]["storageClass"] = class_name
                if "localStorageClasses" in storage:
                    storage["localStorageClasses"] = [class_name]
        return Cluster(kubectl, manifest)

    return prepare


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    fixtures = getattr(item, "funcargs", None) or {}
    if report.failed and call.when == "call" and "kubectl" in fixtures:
        report.sections.extend(describe_namespace(fixtures["kubectl"]))
    if report.failed and "operator" in fixtures:
        report.sections.extend(fixtures["operator"].logs())
    return report
