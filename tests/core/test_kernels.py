"""The compiled passes over rows, against NumPy's own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor.core.data.kernels import arrange, paired, sums_by_cell

PAIRS = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2)), min_size=1, max_size=40).map(
    lambda pairs: np.array(pairs, np.int32).T.copy()
)


@given(PAIRS)
def test_sums_leave_out_the_code_after_the_last_level(pairs):
    values, expected = np.arange(pairs.shape[1]) / 4, np.zeros((5, 3))
    np.add.at(expected, tuple(pairs), values)
    assert (sums_by_cell(pairs[0], 4, pairs[1], 3, values) == expected[:4]).all()


def test_a_cell_out_of_range_is_an_error():
    with pytest.raises(IndexError):
        sums_by_cell(np.zeros(2, np.int32), 1, np.array([0, 5], np.int32), 2, np.ones(2))


@given(PAIRS, st.integers(0, 5))
def test_arranging_is_a_stable_sort(pairs, groups):
    codes = pairs[0]
    positions, starts = arrange(codes, groups)
    assert positions.tolist() == [one for one in codes.argsort(stable=True) if codes[one] < groups]
    assert starts.tolist() == [(codes < group).sum() for group in range(groups + 1)]


@given(PAIRS, st.sampled_from([3, 2**30]))
def test_pairs_are_numbered_in_order_however_many_there_could_be(pairs, seconds):
    codes, *found = paired(pairs[0], 5, pairs[1], seconds)
    expected, places = np.unique(pairs, axis=1, return_inverse=True)
    assert codes.tolist() == places.ravel().tolist()
    assert np.array_equal(found, expected)
