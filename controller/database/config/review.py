"""The state of one look at a user's config: which server it is for, and what was found."""

from typing import Any

from controller.database.config.parameters import may_be_newer, release_for
from controller.model.edition import Edition, Version
from controller.model.findings import Finding
from controller.model.image import version_text

Block = dict[str, Any]
# By path and identity, each part of a config that raised no finding: the part, and its result.
Checked = dict[tuple[str, int, int], tuple[object, Any]]


class Review:
    """Findings name the key that the user wrote, and a key gets one error at most.

    A bad value is left out of the tree, so without the latter it would also be reported missing.
    """

    def __init__(self, edition: Edition, version: Version, cluster_name: str) -> None:
        self.edition = edition
        self.version = version
        self.release = release_for(version)
        self.allows_unknown_keys = may_be_newer(version)
        self.cluster_name = cluster_name
        self.findings: list[Finding] = []
        self.checked: Checked = {}
        self._written_as: dict[str, str] = {}
        self._failed: set[str] = set()

    @property
    def release_name(self) -> str:
        return version_text(self.release)

    @property
    def remarks(self) -> int:
        """Count all that was noted so far."""
        return len(self.findings) + len(self._written_as)

    @property
    def has_errors(self) -> bool:
        return bool(self._failed)

    def error(self, path: str, message: str) -> None:
        if path not in self._failed:
            self._failed.add(path)
            self.findings.append(Finding(self._written_as.get(path, path), message))

    def warn(self, path: str, message: str) -> None:
        self.findings.append(Finding(self._written_as.get(path, path), message, warning=True))

    def failed(self, path: str) -> bool:
        return path in self._failed

    def moved(self, old_path: str, new_path: str) -> None:
        self._written_as[new_path] = old_path
