"""What an image's name says about the server inside it."""

import re

from controller.model.edition import COMMUNITY, ENTERPRISE, FEDERAL, Edition, Version
from controller.model.reference import split_reference

# A number of two parts or more, with the word before it. Four parts may be joined by '-' or '_'.
_NUMBER = re.compile(
    r"(?:(?<![a-z])([a-z]+)([-_.]?))?(?<![0-9])(?<![0-9]\.)"
    r"([0-9]+(?:\.[0-9]+)+|[0-9](?:[-_][0-9]{1,2}){3}(?![0-9]|\.[0-9]))"
)
# A lone number is a version only in front: not `build-8`.
_MAJOR = re.compile(r"(?:ce-|ee-|ent-|v)?([0-9]{1,2})(?:-[a-z].*)?")
_OTHER_NUMBERED = re.compile(
    "ubuntu|debian|alpine|el|rhel|ubi|centos|rocky|alma(linux)?|amzn|al|tools|build|chart"
)
_OLDEST_MAJOR = 3
_FIRST_YEAR = 14  # a short number from here on is a date, or an Ubuntu release

# The short words stand alone or before a version, since a commit's hash may start with them.
_SHORT = r"(?<![a-z0-9])(?:{})(?![a-z0-9])|(?<![a-z0-9])(?:{})[0-9]\."
_COMMUNITY = re.compile("community|" + _SHORT.format("ce", "ce"))
_ENTERPRISE = re.compile(
    r"enterprise|federal|[0-9]\.[0-9]+ee(?![a-z0-9])|" + _SHORT.format("ee|ent", "ee")
)
_SERVER_TAG = re.compile(r"(?:ce|ee|ent)-|v?[0-9]+(?:\.[0-9]+){3}")
_OTHER_PRODUCT = re.compile(
    "tools|exporter|operator|kubernetes-init|backup|graph|proxy|(in|out)bound"
)


def edition_of(image: str) -> Edition:
    """Read the edition from the tag, or else from the name. One that says nothing is Community."""
    words = _edition_words(image)
    if not words or _COMMUNITY.search(words):
        return COMMUNITY
    return FEDERAL if any("federal" in part for part in _own_parts(image)) else ENTERPRISE


def edition_is_in_doubt(image: str) -> bool:
    """Whether only the registry or a team's folder says Enterprise, which proves nothing."""
    return not _edition_words(image) and bool(re.search("enterprise|federal", image.lower()))


def version_of(image: str) -> Version:
    """Read the server's version, as far as it is spelt out. It is empty for `latest` or a digest.

    A tag may also number the operating system, the tools or the build, and the server's number is
    the longest of those that could be one.
    """
    tag, *names = _own_parts(image)
    if major := not _NUMBER.match(tag) and _MAJOR.fullmatch(tag):
        lone = (int(major[1]),) if _OLDEST_MAJOR <= int(major[1]) < _FIRST_YEAR else ()
        return _longest_number(tag) or lone
    named = _longest_number("/".join(names))
    return _longest_number(tag) or (named if len(named) > 2 else ())


def may_be_server(image: str) -> bool:
    """A mirror may rename the image, so a tag in the server's style is enough."""
    tag, name, *_ = _own_parts(image)
    if "aerospike" not in image.lower():
        return bool(_SERVER_TAG.match(tag))
    return not _OTHER_PRODUCT.search(name)


def is_downgrade(old: Version, new: Version) -> bool:
    """Only as far as both are spelt out: `8.1` may be any 8.1."""
    return new[: len(old)] < old[: len(new)]


def version_text(version: Version) -> str:
    return ".".join(map(str, version))


def _own_parts(image: str) -> list[str]:
    """List the parts that describe the product, starting with the tag.

    They are those that name Aerospike, and all below the last such. A registry or a team's folder
    may be called anything.
    """
    parts = split_reference(image.lower())
    naming = [index for index, part in enumerate(parts.path) if "aerospike" in part]
    own = [parts.path[index] for index in naming[:-1]]
    own += parts.path[naming[-1] if naming else -1 :]
    return [parts.tag or "", *reversed(own)]


def _edition_words(image: str) -> str:
    """Return the first of the image's own parts that names an edition."""
    named = (
        part for part in _own_parts(image) if _COMMUNITY.search(part) or _ENTERPRISE.search(part)
    )
    return next(named, "")


def _longest_number(text: str) -> Version:
    ranked = []
    for word, gap, digits in _NUMBER.findall(text):
        version = tuple(int(part[:9]) for part in re.split("[-_.]", digits)[:4])
        whole = len(version) == 4
        foreign = bool(_OTHER_NUMBERED.fullmatch(word)) and not whole
        if foreign and (not gap or len(version) < 3):
            continue
        if _OLDEST_MAJOR <= version[0] < (100 if whole else _FIRST_YEAR):
            ranked.append((not foreign, len(version), version))
    return max(ranked, key=lambda entry: entry[:2])[2] if ranked else ()
