"""Control characters in other people's text reach no terminal, log, event or status as they are."""

import io
import json
import logging
from unittest import mock

import pytest
import structlog

from controller.admission.review import verdict
from controller.cli import status
from controller.cli.log_format import configure_logging
from controller.cli.main import main
from controller.cli.overview import overview_of
from controller.cli.terminal import open_console, print_trimmed
from controller.model.dialect import ACKO
from controller.model.findings import Finding
from controller.reconcile.observe.manifest import decode_manifest
from controller.reconcile.status.announce import announce_changes
from controller.reconcile.status.writer import write_status
from informers.events import EventRecorder
from tests.unit.api.builders import manifest
from tests.unit.informers.fake_api import Link, ObjectServer

CONTROLS = "\x1b\x07\r\x7f\x9b\u202e\u2066"
ODD = f"é{CONTROLS}\nz"
SHOWN = r"é\x1b\x07\r\x7f\x9b\u202e\u2066\nz"
OPERATION = {"id": ODD, "kind": "PodRestart"}


def assert_spelt_out(text, times=1):
    assert not set(text) & set(CONTROLS)
    assert text.count(SHOWN) >= times


def write(path, document):
    path.write_text(json.dumps(document))
    return str(path)


def test_a_files_name_and_a_templates_name(tmp_path, capsys):
    template = {"apiVersion": ACKO.api_version, "kind": "AerospikeClusterTemplate", "spec": {}}
    main(["validate", write(tmp_path / "t.json", template | {"metadata": {"name": ODD}})])
    main(["validate", str(tmp_path / ODD)])
    with pytest.raises(SystemExit):
        main(["crds", ODD])
    assert_spelt_out("".join(capsys.readouterr()), 3)


def test_the_status_command(capsys):
    document = manifest(operations=[OPERATION])
    document["metadata"] |= {"namespace": "ns", "generation": 1}
    document["status"] = {"phase": ODD, "phaseReason": ODD, "pods": {"db-0-0": {"nodeID": ODD}}}
    print_trimmed(open_console(), status.draw(overview_of(document, ACKO)))
    assert_spelt_out(capsys.readouterr().out, 4)


@pytest.mark.parametrize("as_json", [False, True])
def test_logs(as_json):
    stream, before = io.StringIO(), structlog.get_config()
    with mock.patch("sys.stderr", stream), mock.patch.object(logging.root, "handlers", []):
        try:
            configure_logging(as_json=as_json, level="info")
            structlog.get_logger().warning(ODD, error=ODD, exc_info=ValueError(CONTROLS))
            logging.getLogger("aiohttp.server").error(ODD)
        finally:
            structlog.configure(**before)
    lines = stream.getvalue().splitlines()
    if as_json:
        lines = [value for line in lines for value in json.loads(line).values()]
    assert_spelt_out("\n".join(lines), 2)


async def test_events():
    server = ObjectServer()
    recorder = EventRecorder(Link(server), "test")
    recorder.emit({"name": "db"}, "Operation", ODD)
    await recorder.flush()
    assert [event["message"] for event in server.writes] == [SHOWN]


def test_the_webhooks_answer():
    findings = [Finding("spec.a", ODD), Finding("spec.b", CONTROLS, warning=True)]
    response = json.loads(verdict(mock.Mock(uid="u"), findings))["response"]
    assert_spelt_out(response["status"]["message"] + response["warnings"][0])


async def test_status_is_written_and_announced_once_and_its_ledger_stays_exact():
    raw = json.dumps(manifest()).encode()
    client, event = mock.AsyncMock(**{"patch.return_value": raw}), mock.Mock()
    wanted = {
        "phaseReason": ODD,
        "conditions": [{"type": "Degraded", "message": ODD}],
        "pods": {"db-0-0": {"clusterName": ODD}},
        "operationStatus": OPERATION | {"phase": "Completed"},
        "progress": {"finishedOperations": [ODD]},
    }

    async def write_over(before):
        context = client, mock.MagicMock(), mock.Mock(), ACKO, decode_manifest(raw)
        return await write_status(*context, before, wanted, 0)

    assert await write_over({})
    stored = {key: client.patch.call_args.args[3]["status"][key] for key in wanted}
    assert stored["phaseReason"] == stored["conditions"][0]["message"] == SHOWN
    assert stored["pods"]["db-0-0"]["clusterName"] == stored["operationStatus"]["id"] == SHOWN
    assert stored["progress"] == wanted["progress"]
    assert not await write_over(stored)
    announce_changes(event, mock.Mock(), stored | {"reason": ""}, wanted, 0)
    assert event.call_args_list == []
