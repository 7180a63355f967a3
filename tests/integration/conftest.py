"""One sandbox and one operator per test process; one Kubernetes namespace per test."""

import pytest

from tests.sandbox.clusters import Clusters
from tests.sandbox.operator import Operator
from tests.sandbox.proxy import Proxy
from tests.sandbox.sandbox import Sandbox

OWN_OPERATOR = "own-operator"
LOG_LINES = 60
# They wait for a real timeout, compaction or restart of the API server.
SLOW_INFORMER_TESTS = {
    "test_own_writes_are_read_back_while_the_watch_is_silent",
    "test_a_silent_connection_is_replaced_without_a_relist",
    "test_a_restart_of_the_api_server_is_ridden_out",
    "test_a_410_brings_a_relist_with_tombstones",
}

# The operators that a test uses, each with the length of its log when the test began.
OPERATORS = pytest.StashKey[dict[Operator, int]]()


@pytest.fixture(scope="session")
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture(scope="session")
def crds(sandbox):
    sandbox.install_crds()


@pytest.fixture(scope="session")
def operator(sandbox, crds):
    operator = Operator(sandbox, "--selector", f"!{OWN_OPERATOR}").start()
    yield operator
    operator.kill()


@pytest.fixture
def namespace(sandbox):
    name = sandbox.create_namespace()
    yield name
    sandbox.delete_namespace(name)
    if failures := sandbox.background.take_failures():
        pytest.fail("the sandbox itself failed:\n" + "\n".join(failures[:3]), pytrace=False)


@pytest.fixture
def nodes(sandbox):
    yield sandbox.nodes
    sandbox.nodes.restore()


@pytest.fixture
def proxy(sandbox):
    proxy = Proxy(sandbox)
    yield proxy
    proxy.refuse()


@pytest.fixture
def start_operator(request, sandbox, crds, namespace):
    """Starts operators for this test alone. They watch its namespace unless told otherwise."""
    started = []

    def start(*flags, command=None, kubeconfig=None, env=None, wait=True):
        if not any(flag.partition("=")[0] == "--namespace" for flag in flags):
            flags = ("--namespace", namespace, *flags)
        operator = Operator(sandbox, *flags, command=command, kubeconfig=kubeconfig, env=env)
        started.append(operator)
        request.node.stash.setdefault(OPERATORS, {})[operator] = 0
        return operator.start(wait)

    yield start
    for operator in started:
        if operator.running:
            operator.kill()


@pytest.fixture
def clusters(request, sandbox, crds, namespace):
    """Clusters that the shared operator serves, unless the test starts its own."""
    if "start_operator" in request.fixturenames:
        yield Clusters(sandbox, namespace, {OWN_OPERATOR: "true"})
        return
    operator = request.getfixturevalue("operator")
    if not operator.running:
        operator.start()
    request.node.stash.setdefault(OPERATORS, {})[operator] = operator.log_file.stat().st_size
    yield Clusters(sandbox, namespace)
    assert operator.running, f"the shared operator exited:\n{operator.log()[-4000:]}"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that ask for more time start first, so that the run does not end on them."""
    for item in items:
        if item.name in SLOW_INFORMER_TESTS:
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: item.get_closest_marker("timeout") is None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for operator, start in item.stash.get(OPERATORS, {}).items():
            lines = operator.log_file.read_bytes()[start:].decode(errors="replace").splitlines()
            report.sections.append((operator.log_file.name, "\n".join(lines[-LOG_LINES:])))
    return report
