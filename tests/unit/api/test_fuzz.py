"""No input makes the reader or the parser raise, and whatever they accept can be built."""

import json

import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from controller.api.manifest.cluster import ClusterSpec
from controller.api.manifest.template import TemplateSpec
from controller.api.parse import parse_applied, parse_cluster, parse_template
from controller.api.reader import ManifestError, read_documents
from controller.api.shape import shape_of
from controller.api.size import check_scale
from controller.api.update import check_update
from controller.model.dialect import ACKO, ASDB
from controller.resources.render import render_cluster
from tests.unit.api.builders import BOUNDS, lowered, rich, template

fuzz = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))

WORDS = st.sampled_from(
    ["", "a", "data", "test", "/a", "/opt/aerospike", "1Gi", "50%", "logs", "5s"]
)
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text(max_size=8)
    | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)
YAML_PIECES = [
    *"-:{}[],&*!|>'\"#?%\n\t a1",
    "\n  ",
    ": ",
    "- ",
    "---\n",
    "<<: ",
    "&a ",
    "*a",
    "!!int ",
    "\\u",
    "\\U",
    "d800",
    "kind: List\nitems:",
]


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def well_shaped(draw, shape):
    """A value of the right type, with a few of an object's fields."""
    if shape.choices:
        return draw(st.sampled_from(shape.choices))
    if shape.kind == "object":
        names = draw(st.sets(st.sampled_from(list(shape.fields)), max_size=3))
        return {
            name: well_shaped(draw, field)
            for name, field in shape.fields.items()
            if field.required or name in names
        }
    if shape.kind in ("list", "map"):
        items = [well_shaped(draw, shape.item) for _ in range(draw(st.integers(0, 2)))]
        return items if shape.kind == "list" else {draw(WORDS): item for item in items}
    numbers = st.integers(0, 4)
    kinds = {
        "boolean": st.booleans(),
        "integer": numbers,
        "string": WORDS,
        "any": JSON,
        "quantity": st.just("1Gi"),
    }
    return draw(kinds.get(shape.kind, numbers | WORDS))


def check(document, dialect, **options):
    parsed = parse_cluster(document, **options)
    assert (parsed.cluster is None) == bool(parsed.errors)
    check_scale(document, 3)
    parse_applied(document)
    if parsed.cluster:
        json.dumps(render_cluster(parsed.cluster))
        assert check_update(parsed.cluster, parsed.cluster) == ()
        check_update(lowered(rich(dialect)), parsed.cluster)


@fuzz
@given(
    st.binary() | st.lists(st.sampled_from(YAML_PIECES)).map(lambda parts: "".join(parts).encode())
)
def test_the_reader_gives_json_or_a_clear_error(data):
    try:
        documents = read_documents(data, "f")
    except ManifestError as error:
        assert str(error).startswith("f: ")
    else:
        assert json.loads(json.dumps(documents, allow_nan=False)) == documents


@fuzz
@given(st.dictionaries(st.text(), st.text() | st.integers(-(2**62), 2**62) | st.booleans()))
def test_the_reader_reads_back_what_was_written(fields):
    document = {"spec": fields}
    assert read_documents(json.dumps(document).encode(), "f") == [document]
    quoted = yaml.safe_dump(document, default_style='"')
    assert read_documents(quoted.encode(), "f") == [document]


@fuzz
@given(st.sampled_from([ACKO, ASDB]), st.data())
def test_junk_anywhere_in_a_cluster(dialect, data):
    document = json.loads(json.dumps(rich(dialect)))
    document["status"] = {"acceptedSize": 3, "appliedSpec": {"size": 3, "image": "a"}}
    if data.draw(st.booleans()):
        owner = {"manager": "m", "subresource": "scale", "fieldsV1": {"f:spec": {"f:size": {}}}}
        document["metadata"] |= {"annotations": dict(BOUNDS), "managedFields": [owner]}
    for _ in range(data.draw(st.integers(1, 3))):
        found = list(places(document))
        parent, key = found[data.draw(st.integers(0, len(found) - 1))]
        parent[key] = data.draw(JSON)
    check(document, dialect)


@fuzz
@given(st.sampled_from([ACKO, ASDB]), st.data())
def test_any_well_shaped_section(dialect, data):
    document = rich(dialect)
    document["spec"] |= well_shaped(data.draw, shape_of(ClusterSpec, dialect.group))
    check(document, dialect)


@fuzz
@given(st.data())
def test_any_template(data):
    spec = well_shaped(data.draw, shape_of(TemplateSpec, ACKO.group))
    if (found := list(places(spec))) and data.draw(st.booleans()):
        parent, key = found[data.draw(st.integers(0, len(found) - 1))]
        parent[key] = data.draw(JSON)
    parse_template(template(**spec))
    document = rich(ACKO)
    document["spec"] |= {"templateRef": {"name": "shared"}, "podSpec": {}, "monitoring": None}
    check(document, ACKO, template=spec)
