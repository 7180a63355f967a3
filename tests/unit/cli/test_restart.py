import pytest

from controller.cli.errors import CommandError
from controller.cli.main import build_parser, main
from controller.cli.overview import overview_of
from controller.cli.restart import check_request, finished_operation
from controller.model.dialect import ACKO

HELD = {"conditions": [{"type": "Held", "status": "True"}], "phaseReason": "It loses records."}


def cluster(operation="", paused=False, **status):
    operations = [{"id": operation, "kind": "PodRestart"}] if operation else []
    document = {
        "metadata": {"namespace": "shop", "name": "db", "generation": 2},
        "spec": {"paused": paused, "operations": operations},
        "status": {"observedGeneration": 2, "pods": {"db-0-0": {}, "db-0-1": {}}, **status},
    }
    return overview_of(document, ACKO)


def reported(operation, phase):
    return {"operationStatus": {"id": operation, "phase": phase}}


UNFINISHED = {
    "running": cluster("a", **reported("a", "InProgress")),
    "not taken up": cluster("a"),
    "behind a finished one": cluster("b", **reported("a", "Completed")),
}


@pytest.mark.parametrize("overview", UNFINISHED.values(), ids=UNFINISHED.keys())
def test_an_unfinished_restart_is_replaced_only_on_request(overview):
    with pytest.raises(CommandError, match="--replace"):
        check_request(overview, [], replace=False)
    check_request(overview, [], replace=True)
    assert finished_operation(overview, overview.operation.id) is None


def test_an_id_that_ran_long_ago_holds_nothing_up():
    overview = cluster("a", progress={"finishedOperations": ["a"]}, **reported("b", "Completed"))
    check_request(overview, [], replace=False)
    assert finished_operation(overview, "a").phase == "Completed"


def test_a_misspelt_pod_is_refused():
    with pytest.raises(CommandError, match="no pod 'db-01'; did you mean 'db-0-1'"):
        check_request(cluster(), ["db-0-0", "db-01"], replace=False)


DEAD_ENDS = {
    "reverted": (cluster(), "was removed from spec.operations"),
    "replaced": (cluster("b"), "was removed from spec.operations"),
    "paused": (cluster("a", paused=True), "after `kubectl aerospike resume db -n "),
    "held": (cluster("a", **HELD), "is held: It loses records."),
}


@pytest.mark.parametrize(("overview", "cause"), DEAD_ENDS.values(), ids=DEAD_ENDS.keys())
def test_waiting_ends_when_only_the_user_can_help(overview, cause):
    with pytest.raises(CommandError, match=cause):
        finished_operation(overview, "a")


def test_a_hold_on_an_earlier_spec_does_not_end_the_wait():
    assert finished_operation(cluster("a", observedGeneration=1, **HELD), "a") is None


@pytest.mark.parametrize(
    ("line", "pods"), [("db -n shop", []), ("db -n shop a b", ["a", "b"]), ("db a -n shop", ["a"])]
)
def test_pods_may_stand_on_either_side_of_a_flag(line, pods):
    arguments = ["restart", *line.split()]
    assert build_parser(arguments).parse_args(arguments).pods == pods


def test_a_missing_kubeconfig_is_one_line(tmp_path, capsys):
    assert main(["restart", "db", "--kubeconfig", str(tmp_path / "none")]) == 1
    assert capsys.readouterr().err == f"error: the kubeconfig {tmp_path}/none is missing or empty\n"
