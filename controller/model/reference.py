"""Image references, by the grammar that the kubelet applies before it pulls."""

import re

from msgspec import Struct

_COMPONENT = re.compile(r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*")
_HOST_LABEL = r"[A-Za-z0-9]+(?:-+[A-Za-z0-9]+)*"
_REGISTRY = re.compile(rf"(?:{_HOST_LABEL}(?:\.{_HOST_LABEL})*|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?")
_TAG = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}")
_LONGEST_PATH = 255


class Reference(Struct, frozen=True):
    """`registry/path:tag@digest`. None stands for a part whose separator is absent too."""

    registry: str | None
    path: tuple[str, ...]
    tag: str | None
    digest: str | None


def split_reference(image: str) -> Reference:
    """Split any text into the parts of a reference, whether or not they are valid."""
    rest, at, digest = image.partition("@")
    *parents, last = rest.split("/")
    name, colon, tag = last.partition(":")
    has_registry = parents and re.search("[.:A-Z]|^localhost$", parents[0])
    registry = parents.pop(0) if has_registry else None
    return Reference(registry, (*parents, name), tag if colon else None, digest if at else None)


def reference_fault(image: str) -> str:
    """Say why the kubelet would refuse the reference as InvalidImageName; empty if it would not."""
    if scheme := re.match("[a-z]{1,20}://", image):
        return f"it is no URL, so remove {scheme[0]}"
    parts = split_reference(image)
    if parts.registry is not None and not _REGISTRY.fullmatch(parts.registry):
        return "its registry must be a host, with a port number if any"
    if not all(_COMPONENT.fullmatch(part.lower()) for part in parts.path):
        return "each part of its name must be letters and digits, joined by '.', '_' or '-'"
    if (path := "/".join(parts.path)) != path.lower() or len(path) > _LONGEST_PATH:
        return f"its name must be in lower case, and at most {_LONGEST_PATH} characters long"
    if parts.tag is not None and not _TAG.fullmatch(parts.tag):
        if "sha256:" in parts.tag:
            return "a digest follows '@', not ':'"
        if "+" in parts.tag:
            return "a tag cannot hold '+'; build systems write '_' for '+'"
        return "its tag must be 1 to 128 letters, digits, '_', '.' and '-', not led by the last two"
    if parts.digest is not None and not _DIGEST.fullmatch(parts.digest):
        return "'@' must be followed by a whole digest, such as sha256: and 64 hex digits"
    return ""
