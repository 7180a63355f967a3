import pytest

from controller.database.config.merge import merge_config
from tests.unit.database.builders import GIB, MEMORY, ON_DEVICE, ON_FILE, raw


def only(**settings):
    return {"namespaces": [{"name": "test", **settings}]}


def engine(settings):
    return only(**{"storage-engine": settings})


CASES = {
    "maps merge": (
        {"service": {"a": 1, "b": 1}},
        {"service": {"b": 2}},
        {"service": {"a": 1, "b": 2}},
    ),
    "entries merge by name": (raw(), only(x=1), raw(namespace={"x": 1})),
    "new entries follow": (
        only(),
        {"namespaces": [{"name": "two"}]},
        {"namespaces": [{"name": "test"}, {"name": "two"}]},
    ),
    "the override wins in another spelling": (
        raw(engine=ON_FILE),
        engine({"file": "/b.dat"}),
        raw(engine={"type": "device", "file": "/b.dat", "filesize": GIB}),
    ),
    "so does an address": ({"addresses": ["a"]}, {"address": "b"}, {"address": "b"}),
    "devices replace files": (
        raw(engine=ON_FILE),
        engine({"devices": ["/dev/xvdf"]}),
        raw(engine=ON_DEVICE),
    ),
    "another type shares nothing": (raw(engine=ON_FILE), engine(MEMORY), raw()),
    "a size wins however it is given": (
        raw(),
        only(**{"memory-size": 5}),
        raw(engine={"type": "memory"}, namespace={"memory-size": 5}),
    ),
}


@pytest.mark.parametrize(("base", "override", "expected"), CASES.values(), ids=CASES)
def test_merge(base, override, expected):
    before = repr((base, override))
    assert merge_config(base, override, lists_by_name=True) == expected
    assert repr((base, override)) == before


def test_lists_are_otherwise_replaced():
    assert merge_config(raw(), only(x=1), lists_by_name=False) == only(x=1)
