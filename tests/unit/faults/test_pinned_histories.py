"""No history that once broke a promise breaks one again."""

import pytest

from tests.soak.history import report, site_after
from tests.unit.faults.outcome import observed
from tests.unit.faults.pinned.table import HISTORIES


@pytest.mark.parametrize(("script", "outcome"), HISTORIES.values(), ids=HISTORIES.keys())
def test_a_history_breaks_no_promise_and_has_its_outcome(script, outcome):
    site = site_after(script)
    assert site.trace.violation is None, report(script, site.trace)
    assert observed(site, outcome) == outcome, report(script, site.trace)
