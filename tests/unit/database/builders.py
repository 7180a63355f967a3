"""Configs and recorded replies for the tests of the database package."""

import json
from pathlib import Path

from controller.database.config.normalise import normalise
from controller.model.edition import COMMUNITY

FIXTURES = Path(__file__).parents[2] / "fixtures"
VERSION = (8, 1, 1, 1)
GIB = 2**30
MEMORY = {"type": "memory", "data-size": GIB}
ON_FILE = {"type": "device", "files": ["/data/a.dat"], "filesize": GIB}
ON_DEVICE = {"type": "device", "devices": ["/dev/xvdf"]}


def raw(*, engine=MEMORY, namespace=None, **sections):
    """A user's config with the one namespace `test`."""
    entry = {"name": "test", "storage-engine": engine, **(namespace or {})}
    return {"namespaces": [entry], **sections}


def check(config, edition=COMMUNITY, version=VERSION):
    return normalise(config, path="c", cluster_name="demo", edition=edition, version=version)


def errors_of(findings):
    return {one.path.removeprefix("c."): one.message for one in findings if not one.warning}


def warnings_of(findings):
    return {one.path.removeprefix("c."): one.message for one in findings if one.warning}


def canonical(config, edition=COMMUNITY, version=VERSION):
    tree, findings = check(config, edition, version)
    assert not errors_of(findings)
    return tree


def recorded(name):
    return json.loads((FIXTURES / "replies" / f"{name}.json").read_text())


def manifest_of(conf):
    """What a user would write in a manifest to get this aerospike.conf, mistakes and all."""
    root = {}
    stack = [("", root)]
    for line in conf.splitlines():
        words = line.partition("#")[0].split()
        parent, block = stack[-1]
        if words == ["}"]:
            stack.pop()
        elif words and words[-1] == "{":
            key, label, child = words[0], words[1:-1], {}
            stack.append((key, child))
            if parent == "logging":
                child["name"] = (label or [key])[0]
                root.setdefault("logging", []).append(child)
            elif key in ("namespace", "set", "tls", "dc"):
                child["name"] = label[0]
                block.setdefault(key if key == "tls" else f"{key}s", []).append(child)
            elif key != "logging":
                block[key] = child
                child.update({"type": label[0]} if label else {})
        elif words:
            key, value = words[0], " ".join(words[1:])
            repeats = key in ("file", "access-address", "mesh-seed-address-port", "context")
            block[key] = [*block.get(key, []), value] if repeats else value
    return root
