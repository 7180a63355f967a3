"""The docs against the code, and against themselves."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def literals(call, keyword, position):
    named = [each.value for each in call.keywords if each.arg == keyword]
    for argument in named or call.args[position : position + 1]:
        if isinstance(argument, ast.Constant):
            yield argument.value


def words_given_to(makers):
    """`makers` has each function's keyword and position for the argument in question."""
    return {
        word
        for path in (ROOT / "controller").rglob("*.py")
        if {"plan", "reconcile"} & set(path.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in makers
        for word in literals(node, *makers[node.func.id])
    }


def test_troubleshooting_explains_every_reason_and_condition():
    words = words_given_to(
        {
            "Wait": ("reason", 0),
            "Objection": ("reason", 2),
            "_doing": ("reason", 1),
            "ConditionValue": ("type", 0),
        }
    )
    assert {"Migrating", "StopWritesHeld", "Restarting", "Ready"} <= words
    page = (ROOT / "docs" / "troubleshooting.md").read_text()
    assert {word for word in words if f"`{word}`" not in page} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            slugs = {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}
            assert anchor in slugs, f"{target}#{anchor}"


def test_the_backup_page_explains_every_reason_of_a_run():
    sources = [*(ROOT / "controller" / "job").glob("*.py"), *ROOT.glob("controller/*/backups/*.py")]
    text = " ".join(path.read_text() for path in sources)
    reasons = set(re.findall(r'(?:RunFailed\(|Obstacle\(|failure=)\s*"(\w+)"', text))
    page = (ROOT / "docs" / "backup.md").read_text()
    phases = {"Completed", "Scheduled", "Suspended"}
    assert len(reasons) > 20
    assert {word for word in reasons - phases if f"`{word}`" not in page} == set()
