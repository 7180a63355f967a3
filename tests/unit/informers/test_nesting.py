import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from informers import nesting
from informers.nesting import DEEPEST, depth_of, shallow

TEXTS = st.text('[]{}"\\a', max_size=5)
VALUES = st.recursive(
    TEXTS | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
)


def depth(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


def cut(value, levels):
    if isinstance(value, dict):
        return {k: cut(v, levels - 1) for k, v in value.items()} if levels else None
    if isinstance(value, list):
        return [cut(item, levels - 1) for item in value] if levels else None
    return value


@given(VALUES)
def test_brackets_in_strings_are_no_structure(value):
    assert depth_of(json.dumps(value).encode()) == depth(value)


@given(VALUES)
def test_only_what_lies_too_deep_is_cut(value):
    for _ in range(DEEPEST - 1):
        value = ["]", value, "["]
    assert json.loads(nesting._cut(json.dumps(value).encode())) == cut(value, DEEPEST)


@pytest.mark.parametrize("levels", [DEEPEST, 1200, 200_000])
async def test_what_follows_a_deep_value_is_kept(levels):
    text = b'{"a":' + b"[" * levels + b"]" * levels + b',"b":1}'
    found = json.loads(await shallow(text))
    assert (found["b"], depth(found)) == (1, DEEPEST)
