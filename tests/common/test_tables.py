import numpy as np
import pytest

from minigrad.common.tables import in_order, with_missing

pd = pytest.importorskip("pandas")


def test_every_kind_of_missing_value_becomes_nan():
    frame = pd.DataFrame(
        {
            "objects": [1, pd.NA],
            "nullable": pd.array([True, None], "boolean"),
            "categories": pd.Categorical([3, None]),
            "plain": [4, 5],
        }
    )
    np.testing.assert_array_equal(with_missing(frame), [[1, 1, 3, 4], [np.nan] * 3 + [5]])
    np.testing.assert_array_equal(with_missing(frame["objects"]), [1, np.nan])


def test_text_and_dates_are_refused_by_name():
    frame = pd.DataFrame({"n": [1], "code": ["007"], "day": pd.to_datetime(["2020-01-01"])})
    with pytest.raises(TypeError, match=r"\['code', 'day'\]"):
        with_missing(frame)


def test_columns_are_matched_by_name():
    frame = pd.DataFrame([[1, 2]], columns=["b", 7])
    assert in_order(frame, ["7", "b"], "It").to_numpy().tolist() == [[2, 1]]
    assert in_order(frame, ["0", "1"], "It") is frame
    with pytest.raises(ValueError, match=r"lacks \['c'\], and has \['7'\]"):
        in_order(frame, ["b", "c"], "It")
    with pytest.raises(ValueError, match="repeats a name"):
        in_order(frame[["b", 7, "b"]], ["b", "7"], "It")
