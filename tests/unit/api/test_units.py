from fractions import Fraction

import pytest

from controller.model.duration import parse_duration
from controller.model.quantity import parse_quantity

QUANTITIES = {
    "1.5Gi": 3 * 2**29,
    "500m": Fraction(1, 2),
    "1e3": 1000,
    "1E": 10**18,
    "2k": 2000,
    7: 7,
    0.25: Fraction(1, 4),
}


@pytest.mark.parametrize(("text", "value"), QUANTITIES.items())
def test_quantity(text, value):
    assert parse_quantity(text) == value


@pytest.mark.parametrize("text", ["", "Gi", "1GB", "1K", "1 Gi", "1e999999", "1Gi\n"])
def test_bad_quantity(text):
    with pytest.raises(ValueError, match="such as 10Gi"):
        parse_quantity(text)


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("1.5m", 90), ("250ms", 0.25), ("0", 0)]
)
def test_duration(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "90", "-1s", "1d", "1s\n"])
def test_bad_duration(text):
    with pytest.raises(ValueError, match="such as 90s"):
        parse_duration(text)
