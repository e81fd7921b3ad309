import numpy as np
import pytest

import minigrad as mg
from minigrad.utils import PyDataset, normalize, pad_sequences


@pytest.mark.parametrize(
    ("row", "options"),
    [
        ([1.5], {}),
        ([np.nan], {}),
        ([2**31], {}),
        (["a"], {}),
        ([1], {"value": 0.5}),
        ([-1], {"dtype": "uint64"}),
        ([2], {"dtype": bool}),
        ([2**24 + 1], {"dtype": "float32"}),
        ([1e300], {"dtype": "float32"}),
        (["word"], {"dtype": str, "value": ""}),
    ],
    ids=str,
)
def test_padding_never_changes_a_value(row, options):
    with pytest.raises(ValueError, match=r"dtype .* cannot hold"):
        pad_sequences([row, []], **options)


def test_padding_keeps_what_the_type_can_hold():
    assert pad_sequences([[0.5, 2.0]], maxlen=1).tolist() == [[2]]
    assert pad_sequences([["a", 1], []], dtype=object, value=None).tolist() == [
        ["a", 1],
        [None] * 2,
    ]
    assert pad_sequences([["word"], []], dtype="U9", value="-").tolist() == [["word"], ["-"]]
    padded = pad_sequences([[0.1], []], dtype="float32", value=np.nan)
    np.testing.assert_array_equal(padded, np.float32([[0.1], [np.nan]]))
    with pytest.raises(ValueError, match="masked"):
        pad_sequences([np.ma.masked_equal([1, 9], 9)])


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_rows_of_any_size_are_normalized(scale):
    x = np.float32([[3, -4], [0, 0]]) * np.float32(scale)
    assert normalize(x).dtype == "float32"
    np.testing.assert_allclose(normalize(x), [[0.6, -0.8], [0, 0]], 1e-6)
    np.testing.assert_allclose(normalize(x.T, 0, 1), [[3 / 7, 0], [-4 / 7, 0]], 1e-6)
    with pytest.raises(ValueError, match="NaN"):
        normalize([scale, np.nan])


def test_a_dataset_takes_the_arguments_of_keras():
    assert PyDataset(workers=4, use_multiprocessing=True, max_queue_size=5).workers == 4
    for options in ({"workers": -1}, {"use_multiprocessing": "yes"}, {"max_queue_size": 0}):
        with pytest.raises(ValueError, match=next(iter(options))):
            PyDataset(**options)


def test_labels_and_sequences_are_shaped():
    assert mg.utils.to_categorical([[1], [0]], 3).tolist() == [[0, 1, 0], [1, 0, 0]]
    with pytest.raises(ValueError, match="got -1"):
        mg.utils.to_categorical([0, -1])
    rows = [[1, 2, 3], [], [4]]
    assert mg.utils.pad_sequences(rows, 2).tolist() == [[2, 3], [0, 0], [0, 4]]
    padded = mg.utils.pad_sequences(rows, 2, padding="post", truncating="post", value=9)
    assert padded.tolist() == [[1, 2], [9, 9], [4, 9]]


def test_helpers_are_also_where_tutorials_import_them_from():
    from minigrad.preprocessing.sequence import pad_sequences

    assert pad_sequences([[1], [2, 3]]).tolist() == [[0, 1], [2, 3]]
    mg.backend.clear_session()
    assert mg.layers.Dense(1).name == "dense"


def test_a_loop_over_a_py_dataset_ends_at_its_length():
    class Three(PyDataset):
        def __len__(self):
            return 3

        def __getitem__(self, index):
            return index

    assert [x for x, _ in zip(Three(), range(9), strict=False)] == [0, 1, 2]
