import json

import pytest
import yaml

from controller.api import reader
from controller.api.reader import ManifestError, read_documents

A, B = {"kind": "A", "note": "é"}, {"kind": "B"}
TEXT = "---\n# only a comment\n---\nkind: A\nnote: é\n---\nkind: B\n...\n"


@pytest.fixture(autouse=True, params=["libyaml", "pure Python"])
def loader(request, monkeypatch):
    if request.param == "pure Python":
        monkeypatch.setattr(reader, "_LOADER", yaml.SafeLoader)


FORMS = {
    "several documents": TEXT.encode(),
    "CRLF": TEXT.replace("\n", "\r\n").encode(),
    "UTF-8 mark": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "UTF-16 big-endian": b"\xfe\xff" + TEXT.encode("utf-16-be"),
    "joined files with marks": "\ufeffkind: A\nnote: é\n\ufeff---\nkind: B".encode(),
    "JSON stream with tabs": (json.dumps(A, indent="\t") + json.dumps(B)).encode(),
    "JSON list": json.dumps({"kind": "List", "items": [A, B]}).encode(),
    "YAML list": yaml.safe_dump({"kind": "List", "items": [A, B]}).encode(),
    "flow YAML": "{kind: A, note: é}\n---\n{kind: B}".encode(),
}


@pytest.mark.parametrize("data", FORMS.values(), ids=FORMS.keys())
def test_forms(data):
    assert read_documents(data, "f") == [A, B]


def test_a_list_from_the_api_server_gives_its_items_their_kind():
    data = b'{"apiVersion": "g/v1", "kind": "ThingList", "items": [{}]}'
    assert read_documents(data, "f") == [{"apiVersion": "g/v1", "kind": "Thing"}]


SCALARS = {
    "y": True,
    "Off": False,
    "~": None,
    "'no'": "no",
    "!!str 1": "1",
    "0644": 420,
    "0o17": 15,
    "0x1F": 31,
    "1_000": 1000,
    "1e3": 1000,
    "2.0": 2,
    "0.5": 0.5,
    "089": 89,
    "12:30": "12:30",
    "2026-01-02": "2026-01-02",
    "2026-01-02T03:04:05Z": "2026-01-02T03:04:05Z",
    "8.1.1": "8.1.1",
    "=": "=",
    "1Gi": "1Gi",
}


@pytest.mark.parametrize(("text", "expected"), SCALARS.items())
def test_scalars_mean_what_they_do_to_kubectl(text, expected):
    value = read_documents(f"a: {text}".encode(), "f")[0]["a"]
    assert (value, type(value)) == (expected, type(expected))


def test_keys_become_strings():
    assert read_documents(b"1: a\non: b", "f") == [{"1": "a", "true": "b"}]


@pytest.mark.parametrize("data", [b"a: 1\na: 2", b'{"a": 1, "a": 2}'])
def test_the_last_of_a_repeated_key_wins_with_a_warning(data):
    warnings = []
    assert read_documents(data, "f", warn=warnings.append) == [{"a": 2}]
    assert ["'a' is repeated" in warning for warning in warnings] == [True]


def test_merges_and_aliases_are_copies():
    warnings = []
    text = b"a: &a {p: [1], q: 1}\nb: {<<: *a, q: 2}\nc: *a"
    (document,) = read_documents(text, "f", warn=warnings.append)
    assert (document["b"], warnings) == ({"p": [1], "q": 2}, [])
    assert document["c"] == document["a"]
    assert document["c"]["p"] is not document["a"]["p"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 30))
REFUSED = {
    "alias bomb": (BOMB.encode(), "aliases expand"),
    "aliases of a long string": (
        f"a: &a {'x' * 10**5}\nb: [{'*a,' * 1000}]".encode(),
        "aliases expand",
    ),
    "alias of itself": (b"a: &a [*a]", "no complete anchor"),
    "deep YAML": (b"a: " + b"[" * 100_000, "levels deep"),
    "deep JSON": (b'{"a":' * 101 + b"1" + b"}" * 101, "levels deep"),
    "very deep JSON": (b'{"a":' * 100_000, "levels deep"),
    "too large": (b"#" * (reader.MAX_BYTES + 1), "larger than 32 MiB"),
    "tab": (b"a:\n\tb: 1", "line 2.*spaces, not tabs"),
    "tab after old Mac line ends": (b"a:\r\tb: 1", "line 2.*spaces, not tabs"),
    "code fence": (b"```yaml\na: 1\n```", "line 1.*code fence"),
    "non-breaking space": ("a:\xa01\nb: 2".encode(), "non-breaking spaces on line 1"),
    "indentation": (b"a:\n  b: 1\n c: 2", "line 3.*indentation"),
    "Latin-1": (b"a: 1\nb: \xe9", "line 2 is not valid UTF-8"),
    "UTF-16 with no mark": ("a: 1".encode("utf-16-le"), "byte order mark"),
    "control character": (b"a: \x01", "not valid YAML"),
    "prose": (b"hello", "not a Kubernetes object"),
    "unrendered template": (b"a: {{ .Values.a }}", "render it first"),
    "infinity": (b"a: .inf", "in quotes"),
    "JSON NaN": (b'{"a": NaN}', "in quotes"),
    "half a surrogate pair": (b'{"a": "\\ud800"}', "surrogate"),
}


@pytest.mark.parametrize("form", ['{"a": [%s]}', "a: [%s]"], ids=["JSON", "YAML"])
def test_a_file_has_only_so_many_values(monkeypatch, form):
    monkeypatch.setattr(reader, "MAX_VALUES", 10)
    values = ['"[\\",1"', "{}", "1", "null", "[]", "2", "3"]
    assert len(read_documents((form % ",".join(values)).encode(), "f")[0]["a"]) == 7
    with pytest.raises(ManifestError, match="keys and values; split it"):
        read_documents((form % ",".join([*values, "4"])).encode(), "f")


@pytest.mark.parametrize(("data", "words"), REFUSED.values(), ids=REFUSED.keys())
def test_refused(data, words):
    with pytest.raises(ManifestError, match=f"^f: .*{words}"):
        read_documents(data, "f")
