"""What the types cannot say: that only the guard clears an act, or reads the user's consent."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[3] / "controller"


@pytest.mark.parametrize(
    ("pattern", "folders", "files"),
    [
        (r"(?<!class )\bCleared\(", ["plan", "reconcile", "forecast"], {"guard.py"}),
        (r"\.allow_data_loss\b", ["plan", "reconcile"], {"consent.py"}),
    ],
)
def test_one_place(pattern, folders, files):
    paths = (path for folder in folders for path in (SOURCE / folder).rglob("*.py"))
    assert {path.name for path in paths if re.search(pattern, path.read_text())} == files
