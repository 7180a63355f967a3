import json
import socketserver
import threading
from pathlib import Path

import pytest

from controller.resources.contract import READY_PERMIT, READY_SCRIPT, SIZE_FILE, START_SCRIPT

REPLIES = Path(__file__).parents[2] / "fixtures/replies"


class Recording(socketserver.StreamRequestHandler):
    """Answers as a real server did in the state that `server.state` names."""

    def handle(self):
        while header := self.rfile.read(8):
            assert header[:2] == b"\x02\x01"
            command = self.rfile.read(int.from_bytes(header[2:])).decode().removesuffix("\n")
            if self.server.state == "frozen":
                continue
            replies = json.loads((REPLIES / f"{self.server.state}.json").read_text())
            reply = replies[command.removesuffix(";ignore-migrations=false")]
            body = f"{command}\t{reply}\n".encode()
            self.wfile.write(b"\x02\x01" + len(body).to_bytes(6) + body)


@pytest.fixture
def server():
    with socketserver.TCPServer(("127.0.0.1", 0), Recording) as listener:
        thread = threading.Thread(target=listener.serve_forever, args=(0.01,))
        thread.start()
        yield listener
        listener.shutdown()
        thread.join()


def start_server(pod, size=4):
    """The start script leaves its notes, and then fails for want of a config."""
    pod.mount({SIZE_FILE: str(size)})
    assert pod.run(START_SCRIPT) == 1


def is_ready(pod, server, state, awaited="joined"):
    server.state = state
    return pod.run(READY_SCRIPT, str(server.server_address[1]), awaited) == 0


@pytest.mark.parametrize(
    ("state", "by_itself", "with_permit"),
    [
        ("stable-4", True, True),
        ("single", False, True),
        ("split-2-of-4", False, True),
        ("migrating-4-new-node", False, True),
        ("rebalance-pending-remaining-zero", False, True),
        ("starting-not-yet-clustered", False, False),
        ("orphan-below-min-cluster-size", False, False),
        ("ninth-node", False, False),
        ("frozen", False, False),
    ],
)
def test_a_new_server_of_four(pod, server, state, by_itself, with_permit):
    start_server(pod)
    assert is_ready(pod, server, state) == by_itself
    pod.annotate({READY_PERMIT: "0-1"})
    assert is_ready(pod, server, state) == with_permit


def test_a_later_migration_leaves_the_pod_ready_but_leaving_the_cluster_does_not(pod, server):
    start_server(pod, size=3)
    assert is_ready(pod, server, "stable-3")
    assert is_ready(pod, server, "migrating-4-old-node")
    assert not is_ready(pod, server, "orphan-below-min-cluster-size")


@pytest.mark.parametrize("awaited", ["joined", "migrated", "listening"])
def test_each_start_needs_its_own_permit(pod, server, awaited):
    for permit in ("0-1", "1-9"):
        start_server(pod)
        assert not is_ready(pod, server, "migrating-4-new-node", awaited)
        pod.annotate({READY_PERMIT: permit})
        assert is_ready(pod, server, "migrating-4-new-node", awaited)


def test_the_permit_of_a_server_that_never_listened_is_spent_too(pod, server):
    start_server(pod)
    pod.annotate({READY_PERMIT: "0-1"})
    assert not is_ready(pod, server, "starting-not-yet-clustered")
    start_server(pod)
    assert not is_ready(pod, server, "migrating-4-new-node")


def test_a_server_that_cannot_be_asked_waits_for_the_operator(pod, server):
    start_server(pod)
    assert not is_ready(pod, server, "stable-4", "listening")
    assert "waiting for the operator" in pod.log


@pytest.mark.parametrize("awaited", ["joined", "listening"])
def test_with_no_budget_a_new_server_waits_for_nothing(pod, server, awaited):
    start_server(pod, size="")
    assert is_ready(pod, server, "migrating-4-new-node", awaited)


def test_a_server_that_an_earlier_script_started_stays_ready_in_a_migration(pod, server):
    pod.mount({SIZE_FILE: "4"})
    assert is_ready(pod, server, "migrating-4-old-node")


def test_a_server_that_is_loading_is_not_ready(pod):
    start_server(pod)
    with socketserver.TCPServer(("127.0.0.1", 0), Recording, bind_and_activate=False) as closed:
        closed.server_bind()
        port = str(closed.server_address[1])
        assert pod.run(READY_SCRIPT, port, "joined", MY_POD_IP="127.0.0.1") == 1
    assert "not listening" in pod.log
