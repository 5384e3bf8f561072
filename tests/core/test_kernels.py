"""The compiled passes over rows, against NumPy's own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from auditor.core.data.kernels import arrange, combined, paired, sums_by_cell
from auditor.core.inference.kernels import auroc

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
    assert positions.tolist() == [row for row in codes.argsort(stable=True) if codes[row] < groups]
    assert starts.tolist() == [(codes < group).sum() for group in range(groups + 1)]


@given(PAIRS, st.sampled_from([3, 2**30]))
def test_pairs_are_numbered_in_order_however_many_there_could_be(pairs, seconds):
    codes, *members = paired(pairs[0], 5, pairs[1], seconds)
    expected, places = np.unique(pairs, axis=1, return_inverse=True)
    assert codes.tolist() == places.ravel().tolist()
    assert np.array_equal(members, expected)


@given(PAIRS)
def test_combinations_are_numbered_in_order_and_list_their_members(pairs):
    codes, members = combined([*pairs, pairs[0] % 2])
    assert np.array_equal(members[codes, :2].T, pairs)
    assert np.array_equal(members, np.unique(members, axis=0))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_auroc_agrees_with_scikit_learn_under_ties_and_blanks(is_weighted):
    random = np.random.default_rng(0)
    scores, is_case = random.integers(0, 6, 80).astype(float), random.random(80) < 0.4
    weights = random.random(80) if is_weighted else None
    scores[:5] = np.nan
    expected = roc_auc_score(
        is_case[5:], scores[5:], sample_weight=weights[5:] if is_weighted else None
    )
    assert auroc(scores, is_case, weights) == pytest.approx(expected)


@pytest.mark.parametrize("rows", [0, 3])
def test_auroc_needs_both_classes(rows):
    assert np.isnan(auroc(np.arange(rows, dtype=float), np.ones(rows, bool)))
