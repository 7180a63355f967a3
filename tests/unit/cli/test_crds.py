import pytest

from controller.api.reader import read_documents
from controller.api.schema.crd import build_crds
from controller.cli.main import main

ACKO = [f"aerospike{k}.acko.io" for k in ("clusters", "clustertemplates", "backups", "restores")]
ASDB = [
    f"aerospike{kind}.asdb.aerospike.com"
    for kind in ("clusters", "backups", "restores", "backupservices")
]


def printed(capsys, *flags):
    assert main(["crds", *flags]) == 0
    return read_documents(capsys.readouterr().out.encode(), "out")


def test_prints_both_groups_by_default(capsys):
    assert printed(capsys) == build_crds(["acko.io", "asdb.aerospike.com"])


@pytest.mark.parametrize(("group", "names"), [("acko.io", ACKO), ("asdb.aerospike.com", ASDB)])
def test_one_group(capsys, group, names):
    assert [crd["metadata"]["name"] for crd in printed(capsys, "--api-groups", group)] == names


def test_an_unknown_group(capsys):
    with pytest.raises(SystemExit):
        main(["crds", "--api-groups", "acko.io,asdb.aerospike.io"])
    assert "did you mean 'asdb.aerospike.com'?" in capsys.readouterr().err
