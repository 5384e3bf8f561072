"""Operating points and their areas, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from auditor.core.data.score import Scale, Score
from auditor.core.thresholds.curve import Curve

ROWS = st.lists(st.tuples(st.integers(0, 9), st.booleans(), st.integers(0, 3)), max_size=30)


@pytest.mark.parametrize("mass_of", [lambda n: n > 0, lambda n: n, lambda n: n / 7])
@given(ROWS)
def test_a_curve_is_scikit_learns_of_the_rows_that_have_mass(mass_of, rows):
    values, truth, times = np.array(sorted([*rows, (3, 1, 1), (6, 0, 2)], reverse=True)).T.copy()
    curve, kept = Curve.of(values / 1, truth == 1, mass_of(times)), times > 0
    rows, weights = (truth[kept], values[kept]), {"sample_weight": mass_of(times)[kept] / 1}
    fpr, tpr, cuts = roc_curve(*rows, **weights, drop_intermediate=False)
    assert curve.cuts[1:].tolist() == cuts[1:].tolist() and curve.cuts[0] > cuts[1]
    assert curve.tp / curve.tp[-1] == pytest.approx(tpr)
    assert curve.fp / curve.fp[-1] == pytest.approx(fpr)
    assert curve.areas["auroc"] == pytest.approx(roc_auc_score(*rows, **weights))
    precision = average_precision_score(*rows, **weights)
    assert curve.areas["average_precision"] == pytest.approx(precision)


@pytest.mark.parametrize("rows", [0, 3])
def test_a_curve_of_nobody_has_one_point_and_no_areas(rows):
    curve = Curve.of(np.zeros(rows), np.ones(rows, bool), np.zeros(rows, bool))
    assert (curve.cuts.tolist(), curve.tp.tolist(), curve.fp.tolist()) == ([np.inf], [0], [0])
    assert np.isnan(list(curve.areas.values())).all()


@given(st.lists(st.integers(-5, 5), min_size=1), st.booleans())
def test_scores_are_binned_as_numpy_bins_them(values, is_turned):
    values, edges = np.array(values, float), np.array([-2.0, 0.0, 0.5, 3.0])
    score = Score(Scale(column="s", lower_is_positive=is_turned), values)
    assert score.binned(values, edges).tolist() == np.digitize(values, edges).tolist()
