"""What an image's name says about the server inside it."""

import re

from controller.model.edition import COMMUNITY, ENTERPRISE, Edition, Version

# `8.1.1.1`, `ce-8.1.1.1_2` or `v8.1`. A lone number is a version only in front: not `build-1234`.
_DOTTED = re.compile(r"(?:^|[-_])v?([0-9]{1,3}(?:\.[0-9]{1,4}){1,3})(?![0-9])")
_MAJOR = re.compile(r"(?:ce-|ee-|ent-)?([0-9]{1,2})")
_SERVER_TAG = re.compile(r"(?:ce|ee|ent)-|v?[0-9]+(?:\.[0-9]+){3}")
_OTHER_PRODUCT = re.compile(
    "tools|exporter|operator|kubernetes-init|backup|graph|proxy|(in|out)bound"
)


def edition_of(image: str) -> Edition:
    """Only the last part of the name counts: a registry may be called anything."""
    name, tag = _name_and_tag(image)
    if tag.startswith("ce-"):
        return COMMUNITY
    if tag.startswith(("ee-", "ent-")) or re.search("enterprise|federal", f"{name}:{tag}"):
        return ENTERPRISE
    return COMMUNITY


def is_federal(image: str) -> bool:
    return "federal" in ":".join(_name_and_tag(image))


def version_of(image: str) -> Version:
    """The version in the tag, as far as it is spelt out. Empty for `latest` or a bare digest."""
    _, tag = _name_and_tag(image)
    found = _DOTTED.search(tag) or _MAJOR.fullmatch(tag)
    return tuple(int(part) for part in found[1].split(".")) if found else ()


def may_be_server(image: str) -> bool:
    """A mirror may rename the image, so a tag in the server's style is enough."""
    name, tag = _name_and_tag(image)
    if "aerospike" not in image.lower():
        return bool(_SERVER_TAG.match(tag))
    return not _OTHER_PRODUCT.search(name)


def is_downgrade(old: Version, new: Version) -> bool:
    """Only as far as both are spelt out: `8.1` may be any 8.1."""
    return new[: len(old)] < old[: len(new)]


def version_text(version: Version) -> str:
    return ".".join(map(str, version))


def _name_and_tag(image: str) -> tuple[str, str]:
    name, _, tag = image.lower().partition("@")[0].rpartition("/")[2].partition(":")
    return name, tag
