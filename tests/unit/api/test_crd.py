import json
import runpy
from pathlib import Path

import msgspec
import pytest

from controller.api.backups.kinds import BACKUP_KINDS
from controller.api.manifest.cluster import ClusterSpec
from controller.api.manifest.template import TemplateSpec
from controller.api.parse import parse_cluster
from controller.api.schema.crd import build_crds
from controller.api.shape import shape_of
from controller.model.dialect import ACKO, ASDB, DIALECTS
from tests.unit.api.builders import manifest

ROOT = Path(__file__).parents[3]
CRDS = {crd["metadata"]["name"]: crd for crd in build_crds(list(DIALECTS))}
each_crd = pytest.mark.parametrize("crd", CRDS.values(), ids=CRDS.keys())


def schema_of(crd, part):
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"][part]


def fields(schema, shape, path=()):
    """Each field of a schema, with the declaration behind it."""
    if "items" in schema:
        yield from fields(schema["items"], shape.item, (*path, 0))
    for name, child in schema.get("properties", {}).items():
        yield (*path, name), child, shape.fields[name].declaration
        yield from fields(child, shape.fields[name], (*path, name))


def backup_kind(crd):
    return BACKUP_KINDS.get((crd["spec"]["group"], crd["spec"]["names"]["kind"]))


def spec_fields(crd):
    spec = ClusterSpec if crd["spec"]["scope"] == "Namespaced" else TemplateSpec
    if kind := backup_kind(crd):
        spec = kind.spec
    return list(fields(schema_of(crd, "spec"), shape_of(spec, crd["spec"]["group"])))


def nested(path, value):
    for key in reversed(path):
        value = [value] if key == 0 else {key: value}
    return value


@each_crd
def test_every_field_declares_its_handling(crd):
    found = spec_fields(crd)
    assert len(found) > (5 if backup_kind(crd) else 40)
    for path, schema, declaration in found:
        assert declaration, path
        assert declaration.handling in ("works", "enterprise", "warns", "artefact"), path
        assert schema["description"], path
        assert (declaration.handling == "artefact") == path[-1].startswith("effective"), path


def test_every_field_that_is_declared_to_work_is_read():
    resolving = [*(ROOT / "controller/api/resolve").glob("*.py"), ROOT / "controller/api/parse.py"]
    resolving.append(ROOT / "controller/api/runnable/checks.py")
    resolving += (ROOT / "controller/api/backups").glob("*.py")
    source = "".join(path.read_text() for path in resolving)
    # A template's description is for people, and its heartbeat is copied whole.
    unread = {"description", "mode"}

    def attributes(info):
        for member in getattr(info, "types", None) or [info]:
            if hasattr(member, "item_type"):
                yield from attributes(member.item_type)
            if isinstance(member, msgspec.inspect.StructType):
                for field in member.fields:
                    yield field.encode_name, field.name
                    yield from attributes(field.type)

    specs = ClusterSpec, *(kind.spec for kind in BACKUP_KINDS.values())
    names = dict(pair for spec in specs for pair in attributes(msgspec.inspect.type_info(spec)))
    for crd in CRDS.values():
        for path, _, declaration in spec_fields(crd):
            if declaration.handling in ("works", "enterprise") and path[-1] not in unread:
                assert f".{names[path[-1]]}" in source, path


@pytest.mark.parametrize("dialect", [ACKO, ASDB], ids=lambda dialect: dialect.group)
def test_declared_warnings_and_refusals_happen(dialect):
    samples = {"boolean": True, "string": "a", "array": ["a"], "object": {}}
    tried = set()
    for path, schema, declaration in spec_fields(CRDS[f"aerospikeclusters.{dialect.group}"]):
        outermost = not any(path[:n] in tried for n in range(len(path)))
        if declaration.handling in ("warns", "enterprise") and outermost:
            tried.add(path)
            sample = schema.get("enum", [samples.get(schema.get("type"), 1)])[0]
            document = manifest(dialect, **nested(path, sample))
            where = "spec." + ".".join(map(str, path)).replace(".0", "[0]")
            (finding,) = [f for f in parse_cluster(document).findings if f.path == where]
            assert finding.warning == (declaration.handling == "warns")
            assert finding.warning or "Enterprise" in finding.message
    assert len(tried) >= 5


@each_crd
def test_no_defaults_and_no_pruning_in_a_spec(crd):
    assert '"default":' not in json.dumps(crd)
    for path, schema, _ in spec_fields(crd):
        if "properties" in schema:
            assert schema["x-kubernetes-preserve-unknown-fields"], path


@each_crd
def test_no_status_can_be_refused(crd):
    text = json.dumps(schema_of(crd, "status"))
    assert '"required"' not in text
    assert '"enum"' not in text


@each_crd
def test_fits_the_annotation_of_client_side_apply_twice_over(crd):
    assert len(json.dumps(crd)) < 262_144 / 2


def test_the_reference_is_current():
    generated = runpy.run_path(str(ROOT / "docs/generate_api.py"))["render_reference"]()
    assert (ROOT / "docs/api.md").read_text() == generated, (
        "run: python docs/generate_api.py > docs/api.md"
    )


@pytest.mark.parametrize(
    ("group", "peers"),
    [
        ("acko.io", ["Ready", "Version", "Used", "Phase", "Age", "Available"]),
        (
            "asdb.aerospike.com",
            ["Size", "Ready", "Version", "Used", "Age", "Phase"],
        ),
    ],
)
def test_the_reason_follows_the_columns_that_scripts_know(group, peers):
    columns = build_crds([group])[0]["spec"]["versions"][0]["additionalPrinterColumns"]
    assert [column["name"] for column in columns if "priority" not in column] == [*peers, "Reason"]
    assert columns[-1]["jsonPath"] == ".status.reason"
