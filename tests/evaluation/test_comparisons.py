"""Contrasts between levels and between models, and the fairness criteria."""

import numpy as np
import pytest
from helpers import audit, cohort, from_counts, rows_of

from auditor import InferenceConfig

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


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


def test_one_disagreement_makes_no_better_model():
    frame = from_counts(a=(160, 40, 20, 180)).assign(r=lambda f: f.s.mask(f.index == 0, 0.1))
    table = rows_of(
        audit(frame, "sensitivity", "auroc", "auprc", "brier_score").compare_scores("s", "r")
    ).loc["Overall"]
    assert table.estimate["sensitivity"] == pytest.approx(0.005)
    assert (table.lower < 0).all() and (table.upper > 0).all() and table.upper["sensitivity"] < 0.04


@pytest.mark.parametrize("wild", [0.05, 1e-6, 0.0])
@pytest.mark.parametrize("scores", [("s", "r"), ("r", "s")])
def test_nor_does_one_wild_risk(wild, scores):
    frame = cohort(200)
    frame["r"] = frame.s.mask(frame.index == (frame.s * frame.y).idxmax(), wild)
    metrics = ["brier_score", "log_loss", "observed_over_expected"]
    metrics += ["calibration_slope", "calibration_intercept"] if wild else []
    table = rows_of(audit(frame, *metrics).compare_scores(*scores)).loc["Overall"]
    assert (table.estimate != 0).all() and (table.lower < 0).all() and (table.upper > 0).all()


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
    table = rows_of(audit(frame).evaluate_fairness("s", "g", "a")).loc["b"]
    assert table.estimate.to_dict() == pytest.approx(
        {
            "demographic_parity": -0.2,
            "equal_opportunity": -0.2,
            "equalised_odds": 0.2,
            "predictive_parity": 0.2,
            "impact_ratio": 0.6,
        }
    )
    assert table.reference["impact_ratio"] == "a"


@pytest.mark.parametrize(
    "b", [(60, 40, 30, 70), (78, 22, 55, 45), (80, 20, 20, 80), (95, 5, 2, 98)]
)
def test_equalised_odds_spans_what_both_error_rates_allow_together(b):
    auditor = audit(from_counts(a=(80, 20, 20, 80), b=b), "sensitivity", "fpr")
    joint = InferenceConfig(confidence_level=0.95**0.5)
    gaps = rows_of(auditor.compare_groups("s", "g", "a", inference=joint))
    sizes = [np.abs(np.linspace(gap.lower, gap.upper, 4001)) for gap in gaps.itertuples()]
    expected = gaps.estimate.abs().max(), max(map(min, sizes)), max(map(max, sizes))
    table = rows_of(auditor.evaluate_fairness("s", "g", "a")).loc["b", "equalised_odds"]
    assert (table.estimate, table.lower, table.upper) == pytest.approx(expected, abs=1e-4)
