"""A user's `aerospikeConfig`, in either dialect, checked and turned into the canonical tree.

The walk follows the parameter table, so it is never deeper than the table, whatever it is given.
Each block is respelt, then its keys are checked one by one, then the rules across them.
"""

import re
from collections.abc import Mapping
from typing import Any

from controller.database.config.obsolete import ADVICE
from controller.database.config.parameters import (
    RELEASES,
    Parameter,
    Section,
    added_after,
    homes_of_keys,
    is_ignored,
    is_too_old,
    may_be_newer,
    schema_of,
)
from controller.database.config.review import Block, Checked, Review
from controller.database.config.rules import apply_rules
from controller.database.config.spelling import present, respell
from controller.database.config.tree import CONSOLE, SYSLOG, Config
from controller.database.config.values import (
    LOG_LEVELS,
    BadValueError,
    absolute_path,
    choice,
    convert,
    convert_unknown,
    did_you_mean,
    show,
    unit_doubt,
    word,
)
from controller.model.edition import Edition, Version
from controller.model.findings import Finding
from controller.model.image import version_text

_NAMESPACE_NAME = re.compile(r"[A-Za-z0-9_$-]{1,31}")
_NEEDS_ENTERPRISE = "needs Enterprise Edition, and the image is Community; remove it or change that"
# Looking for a near match is slow, and nobody reads that many.
_MOST_HINTS = 50


def normalise(
    raw: Mapping[str, Any],
    *,
    path: str,
    cluster_name: str,
    edition: Edition,
    version: Version,
    checked: Checked | None = None,
) -> tuple[Config, tuple[Finding, ...]]:
    """Never raises. What is at fault is left out, so the tree is safe to read in any case.

    The configs of one cluster may share `checked`, so that what they have in common is walked once.
    """
    review = Review(edition, version, cluster_name)
    if checked is not None:
        review.checked = checked
    spelt = version_text(version)
    if is_too_old(version):
        review.findings.append(
            Finding(path, f"server {spelt} is not supported; set spec.image to 7.0 or later")
        )
    elif len(version) >= 3 and may_be_newer(version):
        message = (
            f"server {spelt} is newer than this operator: checked as for {review.release_name}"
        )
        review.warn(path, message)
    schema = schema_of(review.release)
    config = _block(raw, schema, path, review)
    if config is None:
        config = _block({}, schema, path, Review(edition, version, cluster_name)) or {}
    config.setdefault("namespaces", [])
    config["logging"] = _with_console(config.get("logging", []))
    if len(config["logging"]) > 8:
        review.error(f"{path}.logging", "the server takes 8 sinks, of which the console is one")
    return config, tuple(review.findings)


def _with_console(sinks: list[Block]) -> list[Block]:
    """In a fixed order, since a sink's position is its id for `log-set`."""
    if not any(sink["name"] == CONSOLE for sink in sinks):
        sinks = [*sinks, {"name": CONSOLE, "any": "info"}]
    return sorted(sinks, key=lambda sink: (sink["name"] != CONSOLE, sink["name"]))


def _block(raw: object, section: Section, path: str, review: Review) -> Block | None:
    if not isinstance(raw, Mapping):
        review.error(path, f"must be a map of settings, not {show(raw)}")
        return None
    written = present(raw)
    if section.variants:
        variant = _variant(written, section, path, review)
        if variant is None:
            return None
        section = variant
    respell(written, section, path, review)
    block: Block = {}
    for key, value in written.items():
        here = f"{path}.{key if key.isprintable() and len(key) < 64 else show(key)}"
        try:
            checked = _setting(key, value, section, here, review)
        except BadValueError as error:
            review.error(here, str(error))
        else:
            if checked is not None and checked != []:
                block[key] = checked
    apply_rules(block, section, path, review)
    return block


def _variant(written: Block, section: Section, path: str, review: Review) -> Section | None:
    try:
        written["type"] = choice(written.get("type"), tuple(section.variants))
    except BadValueError as error:
        review.error(f"{path}.type", str(error))
        return None
    variant = section.variants[written["type"]]
    if variant.enterprise and not review.edition.enterprise_settings:
        review.error(f"{path}.type", f"{written['type']} {_NEEDS_ENTERPRISE}")
        return None
    return variant


def _setting(key: str, value: object, section: Section, path: str, review: Review) -> Any:
    known = section.children.get(key)
    if known is None:
        return _unknown(key, value, section, path, review)
    if known.enterprise and not review.edition.enterprise_settings:
        raise BadValueError(_NEEDS_ENTERPRISE)
    if isinstance(known, Parameter):
        if key == "name":
            return _name(value, section)
        return _parameter(known, value, path, review)
    part = path, id(known), id(value)
    if part in review.checked:
        return review.checked[part][1]
    remarks = review.remarks
    result = (_blocks if known.repeated else _block)(value, known, path, review)
    if review.remarks == remarks and not review.has_errors:  # one error may hide another
        review.checked[part] = value, result  # the value is kept, so that no other gets its id
    return result


def _parameter(parameter: Parameter, value: object, path: str, review: Review) -> Any:
    key, spelt = parameter.key, version_text(review.version)
    if first := added_after(key, review.version):
        raise BadValueError(f"needs server {version_text(first)} or later, and this is {spelt}")
    converted = convert(parameter, value, review.edition)
    if is_ignored(key, review.version):
        # It stays in the tree, since a running cluster's fingerprint covers it.
        review.warn(path, f"is ignored by server {spelt}; use storage-engine.evict-used-pct")
    elif parameter.kind == "integer" and (doubt := unit_doubt(key, value, converted)):
        review.warn(path, doubt)
    return converted


def _blocks(raw: object, section: Section, path: str, review: Review) -> list[Block]:
    if not isinstance(raw, list):
        raise BadValueError(f"must be a list of maps, each with a name, not {show(raw)}")
    blocks: dict[str, Block] = {}
    for index, entry in enumerate(raw):
        block = _block(entry, section, f"{path}[{index}]", review)
        if block is None:
            continue
        if "name" not in block:
            review.error(f"{path}[{index}].name", "is required")
        elif blocks.setdefault(block["name"], block) is not block:
            review.error(f"{path}[{index}].name", f"{block['name']} is a duplicate; list it once")
    return list(blocks.values())


def _name(value: object, section: Section) -> str:
    """Names of namespaces, sets and datacenters also go into info commands."""
    if section.name == "logging":
        if value in (CONSOLE, SYSLOG):
            return str(value)
        if not isinstance(value, str) or not value.startswith("/"):
            raise BadValueError(f"must be console, syslog or an absolute path, not {show(value)}")
        return absolute_path(value)
    if section.name == "network.tls":
        return word(value)
    name = word(value, longest=63 if section.name == "namespaces.sets" else 31)
    if section.name.endswith("namespaces") and not _NAMESPACE_NAME.fullmatch(name):
        raise BadValueError(f"must be made of letters, digits, '_', '-' and '$', not {show(name)}")
    if re.search("[:=/]|MY_POD_|MY_NODE_", name):
        raise BadValueError("must not contain ':', '=', '/' or a placeholder")
    return name


def _unknown(key: str, value: object, section: Section, path: str, review: Review) -> Any:
    if key in ADVICE:
        raise BadValueError(f"is obsolete, and stops the server at start; {ADVICE[key]}")
    if reason := _why_not_here(key, section, review):
        raise BadValueError(reason)
    known = (*section.children, *section.plurals)
    hint = did_you_mean(key, known) if len(review.findings) < _MOST_HINTS else ""
    unknown = f"is not a setting of server {review.release_name}"
    if not review.allows_unknown_keys or not section.name or isinstance(value, Mapping):
        raise BadValueError(unknown + (hint or "; remove it"))
    is_context = section.name == "logging"
    converted = convert_unknown(key, choice(value, LOG_LEVELS) if is_context else value)
    review.warn(path, f"{unknown}, and is passed on unchecked{hint}")
    return converted


def _why_not_here(key: str, section: Section, review: Review) -> str:
    """For a key that some release has somewhere. A newer server is unlikely to have it here."""
    if key == "tls" and not section.name:
        edition = "" if review.edition.enterprise_settings else ", and needs Enterprise Edition"
        return f"belongs under network{edition}"
    homes = homes_of_keys().get(key, ())
    if not homes or section.name == "logging":
        return ""
    here = [home for home in homes if re.sub(r"\[\]|\(\w+\)", "", home) == section.name]
    if not here:
        places = dict.fromkeys(re.sub(r"\(\w+\)", "", home) for home in homes)
        return f"is not a setting of this block; it belongs under {' or '.join(places)}"
    kind = section.children.get("type")
    if isinstance(kind, Parameter) and not any(f"({kind.default})" in home for home in here):
        return f"does not apply to type {kind.default}; remove it"
    newest = ".".join(map(str, RELEASES[-1]))
    return f"is a setting of other releases up to {newest}, but not of server {review.release_name}"
