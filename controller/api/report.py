"""Collects the faults of one manifest, so that the user sees them all at once."""

import difflib
from collections.abc import Iterable

from controller.model.findings import Finding

# Past this many the rest are only counted: a message must fit in a status or an admission reply.
MAX_FINDINGS = 100


class Report:
    def __init__(self) -> None:
        self._findings: dict[Finding, None] = {}
        self._malformed: list[str] = []
        self._unlisted = 0
        self.failed = False
        self.notes: list[Finding] = []

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Errors first, each once."""
        found = sorted(self._findings, key=lambda finding: finding.warning)
        if self._unlisted:
            message = f"{self._unlisted} more findings are not listed; fix those above first"
            found.append(Finding("spec", message, warning=not self.failed))
        return tuple(found)

    @property
    def full(self) -> bool:
        return len(self._findings) >= MAX_FINDINGS

    def error(self, path: str, message: str) -> None:
        self.add(Finding(path, message))

    def warn(self, path: str, message: str) -> None:
        self.add(Finding(path, message, warning=True))

    def note(self, path: str, message: str) -> None:
        """Tell of what depends on the inside of an image, where the manifest may well be right.

        The author sees it once. Unlike a warning, it does not stay with the running cluster.
        """
        if all(note.message != message for note in self.notes):
            self.notes.append(Finding(path, message, warning=True))

    def malformed(self, path: str, message: str) -> None:
        """A value that was unusable and is left out. Its absence causes no second finding."""
        self.error(path, message)
        self.set_aside(path)

    def set_aside(self, path: str) -> None:
        if not self.full:
            self._malformed.append(path)

    def intact(self, path: str) -> bool:
        """Whether all at, above and below `path` was usable, so other checks can rely on it."""
        return not any(_within(path, bad) or _within(bad, path) for bad in self._malformed)

    def add(self, finding: Finding) -> None:
        if finding in self._findings or any(_within(finding.path, bad) for bad in self._malformed):
            return
        first_error = not finding.warning and not self.failed
        self.failed |= first_error
        if self.full and not first_error:
            self._unlisted += 1
        else:
            self._findings[finding] = None


def _within(path: str, parent: str) -> bool:
    return path.startswith(parent) and path[len(parent) : len(parent) + 1] in ("", ".", "[")


def closest(word: str, choices: Iterable[str], cutoff: float = 0.7) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word[:100].lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """The end of a message about an unknown word: the likely one, or else all of them."""
    known = list(choices)
    if match := closest(word, known):
        return f"did you mean {match!r}?"
    return f"use one of: {', '.join(known)}" if known else otherwise
