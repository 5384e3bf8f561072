"""Calibration, decision curves, errors and comparisons."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import CLUSTERED, CONFIGS, audit, cohort, from_counts, measure, rows_of
from scipy.special import logit
from sklearn.calibration import calibration_curve
from statsmodels.stats.proportion import proportion_confint

from auditor import ConditionalThreshold, InferenceConfig

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")

ANALYSES = {
    "errors": lambda a, **k: a.evaluate_errors("s", **k).to_numeric_dataframe().iloc[4:],
    "calibration": lambda a, **k: a.evaluate_calibration("s", **k).summary.to_numeric_dataframe(),
    "bins": lambda a, **k: a.evaluate_calibration("s", bins=3, strategy="quantile", **k).bins,
    "decisions": lambda a, **k: a.decision_curve("s", [0.2, 0.4], feature="g", **k),
    "groups": lambda a, **k: a.compare_groups("s", "g", "a", **k).to_numeric_dataframe(),
    "scores": lambda a, **k: a.compare_scores("s", "r", **k).to_numeric_dataframe(),
    "fairness": lambda a, **k: (
        a.evaluate_fairness("s", "g", "a", **k).to_numeric_dataframe().query("level != reference")
    ),
    "gaps": lambda a, **k: a.find_gaps("s", depth=1, **k).to_numeric_dataframe(),
}


@pytest.mark.parametrize("analyse", ANALYSES.values(), ids=ANALYSES)
def test_every_analysis_honours_every_option(analyse):
    frame = cohort(900).assign(id=range(900))
    policy = ConditionalThreshold("h", {"x": 0.2}, 0.4)

    def width(data, **options):
        table = analyse(audit(data, "sensitivity", "auroc", threshold=policy), **options)
        return (table.upper - table.lower).mean(skipna=False)

    usual = width(frame)
    assert all(0.5 < width(frame, inference=config) / usual < 1.3 for config in CONFIGS)
    assert width(frame, inference=InferenceConfig(confidence_level=0.5)) < usual / 2
    assert np.isnan(width(frame, n_bootstraps=None))
    copied = frame.loc[frame.index.repeat(9)]
    assert width(copied) < usual / 2 and width(copied, inference=CLUSTERED) == pytest.approx(
        usual, rel=0.2
    )


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize("rows", [1, 3, 12])
def test_tiny_and_empty_levels_break_nothing(rows, config):
    frame = cohort(rows).assign(g=lambda f: pd.Categorical(f.g, list("abcd")))
    for analyse in ANALYSES.values():
        table = analyse(audit(frame, "sensitivity", "auroc"), inference=config, n_bootstraps=30)
        assert (table.note[table.lower.isna()] != "").all()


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
        own = bins[bins.level == str(level)]
        observed, mean = calibration_curve(rows.y, rows.s, n_bins=5, strategy=strategy)
        assert own.observed.tolist() == pytest.approx(
            observed
        ) and own.mean_score.tolist() == pytest.approx(mean)
        assert own.lower.tolist() == pytest.approx(
            proportion_confint(own.n_pos, own.n, method="wilson")[0].tolist()
        )


def test_the_smooth_curve_follows_the_true_risk():
    curve = audit(cohort(40_000).assign(s=lambda f: f.s / 2), by=()).evaluate_calibration("s").curve
    assert curve.observed.tolist() == pytest.approx((2 * curve.mean_score).tolist(), abs=0.025)


def test_the_slopes_interval_is_near_the_likelihoods():
    frame = cohort(3000)
    expected = sm.Logit(frame.y, sm.add_constant(logit(frame.s))).fit(disp=0).conf_int().iloc[1]
    row = measure(frame, "calibration_slope").iloc[0]
    assert [row.lower, row.upper] == pytest.approx(expected.tolist(), abs=0.012)


def test_net_benefit():
    curve = audit({"y": [1, 0, 1, 0], "s": [0, 0.2, 0.6, 1]}).decision_curve("s", [0.5, 0.2, 0])
    assert curve.net_benefit.tolist() == [0, 0.125, 0.5]
    assert curve.act_all.tolist() == [0, 0.375, 0.5] and not curve.act_none.any()
    with pytest.raises(ValueError, match="less than 1"):
        audit(cohort()).decision_curve("s", [0.5, 1])


def errors(**groups):
    table = audit(from_counts(**groups)).evaluate_errors("s").to_numeric_dataframe()
    return table.set_index(["level", "confusion_group"])


def test_an_odds_ratio_comes_with_the_error_rate():
    row = errors(A=(5, 5, 18, 72), B=(40, 40, 10, 10)).loc["B", "fp"]
    assert (round(row.estimate, 2), row.error_rate, row["count"], row.share) == (0.51, 0.5, 10, 0.1)
    woolf = sm.stats.Table2x2([[10, 90], [18, 82]]).oddsratio_confint()
    assert (row.lower, row.upper) == pytest.approx(woolf, rel=0.12)


def test_zero_cells():
    table = errors(A=(5, 5, 0, 10), B=(40, 40, 10, 10))
    assert table.estimate["A", "fp"] == table.lower["A", "fp"] == 0 and table.upper["A", "fp"] > 1
    assert (
        np.isnan(table.estimate["B", "fp"]) and table.note["B", "fp"] == "no FP in the other rows"
    )


@pytest.mark.parametrize(
    ("contrast", "expected", "same"), [("difference", 0.2, 0), ("ratio", 1.25, 1)]
)
def test_five_of_five_is_not_surely_better(contrast, expected, same):
    auditor = audit(from_counts(small=(5, 0, 0, 0), large=(160, 40, 0, 0)), "sensitivity")
    row = rows_of(auditor.compare_groups("s", "g", "large", contrast=contrast)).iloc[0]
    assert row.estimate == pytest.approx(expected) and row.lower < same - 0.1


def test_a_ratio_to_zero_is_undefined():
    auditor = audit(from_counts(a=(0, 5, 0, 0), b=(3, 2, 0, 0)), "sensitivity")
    row = rows_of(auditor.compare_groups("s", "g", "a", contrast="ratio")).iloc[0]
    assert np.isnan(row.estimate) and row.note == "the reference is 0"


@pytest.mark.parametrize("config", CONFIGS)
def test_a_decision_curve_of_some_levels_is_part_of_the_whole(config):
    auditor, asked = audit(cohort()), {"feature": "g", "inference": config}
    whole = auditor.decision_curve("s", [0.2, 0.4], **asked)
    some = auditor.decision_curve("s", [0.2, 0.4], levels=["c", "a"], **asked)
    pd.testing.assert_frame_equal(some, whole[whole.level != "b"].reset_index(drop=True))


def test_one_disagreement_makes_no_better_model():
    frame = from_counts(a=(160, 40, 20, 180)).assign(r=lambda f: f.s.mask(f.index == 0, 0.1))
    found = rows_of(
        audit(frame, "sensitivity", "auroc", "auprc", "brier_score").compare_scores("s", "r")
    ).loc["Overall"]
    assert found.estimate["sensitivity"] == pytest.approx(0.005)
    assert (found.lower < 0).all() and (found.upper > 0).all() and found.upper["sensitivity"] < 0.04


@pytest.mark.parametrize("wild", [0.05, 1e-6, 0.0])
@pytest.mark.parametrize("scores", [("s", "r"), ("r", "s")])
def test_nor_does_one_wild_risk(wild, scores):
    frame = cohort(200)
    frame["r"] = frame.s.mask(frame.index == (frame.s * frame.y).idxmax(), wild)
    metrics = ["brier_score", "log_loss", "observed_over_expected"]
    metrics += ["calibration_slope", "calibration_intercept"] if wild else []
    found = rows_of(audit(frame, *metrics).compare_scores(*scores)).loc["Overall"]
    assert (found.estimate != 0).all() and (found.lower < 0).all() and (found.upper > 0).all()


def test_a_paired_auroc_interval_is_near_delongs():
    frame = cohort(3000)
    cases, others = frame[frame.y == 1], frame[frame.y == 0]
    wins = [cases[score].to_numpy()[:, None] > others[score].to_numpy() for score in "sr"]
    gap = wins[0] * 1.0 - wins[1]
    half = 1.96 * np.sqrt(gap.mean(1).var() / len(cases) + gap.mean(0).var() / len(others))
    row = rows_of(audit(frame, "auroc").compare_scores("s", "r")).iloc[0]
    assert row.estimate == pytest.approx(gap.mean())
    assert (row.lower, row.upper) == pytest.approx(
        (gap.mean() - half, gap.mean() + half), abs=0.0015
    )


def test_each_model_keeps_its_own_threshold():
    frame = cohort()
    result = audit(frame, "selection_rate").compare_scores(
        "s", "r", threshold=0.2, reference_threshold=0.6
    )
    assert rows_of(result).estimate.iloc[0] == pytest.approx(
        (frame.s >= 0.2).mean() - (frame.r >= 0.6).mean()
    )


def test_fairness_criteria():
    frame = from_counts(a=(40, 10, 10, 40), b=(30, 20, 0, 50), tiny=(1, 0, 0, 0))
    found = rows_of(audit(frame).evaluate_fairness("s", "g", "a")).loc["b"]
    assert found.estimate.to_dict() == pytest.approx(
        {
            "demographic_parity": -0.2,
            "equal_opportunity": -0.2,
            "equalised_odds": 0.2,
            "predictive_parity": 0.2,
            "impact_ratio": 0.6,
        }
    )
    assert found.reference["impact_ratio"] == "a"
