"""Reliability bins and curves, and the intervals of the slope and the intercept."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import audit, cohort, measure, rows_of
from scipy.special import logit
from sklearn.calibration import calibration_curve
from statsmodels.api import GLM, families
from statsmodels.stats.proportion import proportion_confint

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bin_holds_its_lower_edge(dtype):
    bins = (
        audit({"y": 0, "s": np.array([0, 0.3, 0.6, 0.7, 1], dtype)}).evaluate_calibration("s").bins
    )
    assert bins.bin_lower.tolist() == [0, 0.3, 0.6, 0.7, 0.9] and (bins.n == 1).all()


def test_tied_scores_share_a_quantile_bin():
    bins = audit({"y": [1, 0, 0, 0], "s": 0.8}).evaluate_calibration("s", strategy="quantile").bins
    assert bins.observed.tolist() == [0.25]


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_bins_match_scikit_learn(strategy):
    frame = cohort(1200).assign(g=np.arange(1200) % 3)
    bins = audit(frame).evaluate_calibration("s", bins=5, strategy=strategy).bins
    for level, rows in frame.groupby("g"):
        level_bins = bins[bins.level == str(level)]
        observed, mean = calibration_curve(rows.y, rows.s, n_bins=5, strategy=strategy)
        assert level_bins.observed.tolist() == pytest.approx(observed)
        assert level_bins.mean_score.tolist() == pytest.approx(mean)
        assert level_bins.lower.tolist() == pytest.approx(
            proportion_confint(level_bins.n_pos, level_bins.n, method="wilson")[0].tolist()
        )


def test_the_smooth_curve_follows_the_true_risk():
    curve = audit(cohort(40_000).assign(s=lambda f: f.s / 2), by=()).evaluate_calibration("s").curve
    assert curve.observed.tolist() == pytest.approx((2 * curve.mean_score).tolist(), abs=0.025)


def test_the_slopes_interval_is_near_the_likelihoods():
    frame = cohort(3000)
    expected = sm.Logit(frame.y, sm.add_constant(logit(frame.s))).fit(disp=0).conf_int().iloc[1]
    row = measure(frame, "calibration_slope").iloc[0]
    assert [row.lower, row.upper] == pytest.approx(expected.tolist(), abs=0.012)


def test_an_intercepts_interval_is_skewed_as_the_profile_likelihoods_is():
    risk = np.full(200, 0.03) * np.linspace(0.5, 1.5, 200)
    y = np.isin(np.arange(200), [40, 120, 190]) * 1
    row = rows_of(
        audit({"y": y, "s": risk}, "calibration_intercept").evaluate_metrics(
            "s", n_bootstraps=20_000
        )
    ).iloc[0]
    model = GLM(y, np.ones(200), families.Binomial(), offset=logit(risk))
    grid = np.linspace(-4, 2, 601)
    likelihood = np.array([model.loglike(np.array([value])) for value in grid])
    inside = grid[likelihood > likelihood.max() - 1.92]
    assert row.lower == pytest.approx(inside[0], abs=0.2)
    assert row.estimate - row.lower > 1.15 * (row.upper - row.estimate)
