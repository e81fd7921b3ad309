import pytest

from minigrad.drawing.analysis.text import number


@pytest.mark.parametrize(
    ("x", "digits", "text"),
    [(0.1234, 2, "0.12"), (0.1234, 3, "0.123"), (9.996, 3, "10.0"), (1.26e-7, 3, "1.3×10⁻⁷")],
)
def test_a_number_keeps_its_digits_with_either_sign(x, digits, text):
    assert (number(x, digits), number(-x, digits)) == (text, f"−{text}")
