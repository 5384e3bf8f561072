"""Threshold policies, the rules that choose a threshold, and their cross-validation."""

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from helpers import CLUSTERED, audit, cohort, flagged, measure, rows_of, study_of
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor import Auditor, ConditionalThreshold, LevelThreshold, Rule
from auditor.core.thresholds.tuning import FOLDS, shuffled_units

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


def brute_force(y, s, kind, target):
    """The chosen threshold, by trying each in exact arithmetic; None if none will do."""
    best, target = None, Fraction(str(target))
    for cut in [np.nextafter(max(s), np.inf), *sorted(set(s), reverse=True)]:
        tp, fp = (int(((s >= cut) & (y == side)).sum()) for side in (1, 0))
        sensitivity, specificity = Fraction(tp, int(y.sum())), 1 - Fraction(fp, int((1 - y).sum()))
        allowed, merit = {
            "youden": (tp + fp > 0, sensitivity + specificity),
            "sensitivity": (tp + fp > 0 and sensitivity >= target, cut),
            "specificity": (specificity >= target, -cut),
            "precision": (tp + fp > 0 and tp >= target * (tp + fp), tp),
            "cost": (True, target * tp - fp),
            "capacity": (tp + fp <= target * len(y), -cut),
        }[kind]
        if allowed and (best is None or merit > best[0]):
            best = merit, cut
    return best and best[1]


@pytest.mark.parametrize(
    "kind", ["youden", "sensitivity", "specificity", "precision", "cost", "capacity"]
)
@settings(max_examples=30)
@given(
    rows=st.lists(st.tuples(st.integers(0, 1), st.integers(1, 6)), max_size=30),
    target=st.sampled_from([0, 0.1, 0.3, 0.5, 0.7, 0.75, 1]),
)
def test_rules_match_brute_force(kind, rows, target):
    y, s = np.array([(0, 3), (1, 3), *rows]).T
    tuned = audit({"y": y, "s": s}).tune_threshold("s", Rule(kind, target)).iloc[0]
    expected = brute_force(y, s.astype(float), kind, target)
    assert tuned.threshold == expected if expected else "best achievable" in tuned.note


def test_known_optima():
    with pytest.warns(UserWarning, match="not stored"):
        assert (
            audit({"y": [1, 1, 0, 1, 0, 0], "s": [6, 5, 4, 3, 2, 1]}).optimize_score_threshold("s")
            == 5
        )
    ascending = audit({"y": [0] * 100 + [1], "s": range(1, 102)})
    assert ascending.optimize_score_threshold_for_target("s", 0.93, "specificity") == 94
    small = audit({"y": [1, 1, 1, 1, 0, 0], "s": [0.9, 0.8, 0.7, 0.6, 0.3, 0.2]})
    assert small.optimize_score_threshold_for_target("s", 0.75) == 0.7


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_returned_threshold_reproduces_its_counts(dtype):
    scores = np.array([0.5, np.nextafter(dtype(0.5), dtype(1))], dtype)
    threshold = json.loads(
        json.dumps(audit({"y": [0, 1], "s": scores}).optimize_score_threshold("s"))
    )
    assert measure({"y": [0, 1], "s": scores}, "mcc", threshold=threshold).estimate.iloc[0] == 1
    upside_down = audit({"y": [1, 0], "s": scores})
    nobody = upside_down.optimize_score_threshold_for_target("s", 1, "specificity")
    assert not flagged(upside_down, nobody).any()


def test_thresholds_meet_scores_at_the_scores_precision():
    assert flagged(audit({"y": [1], "s": np.float32([0.7])}), 0.7).all()
    assert flagged(audit({"y": 1, "s": [4, 5]}), 4.5).tolist() == [False, True]


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, "not numeric", {"a": 1}])
def test_a_bad_threshold_is_rejected_where_it_is_given(bad):
    auditor = audit(cohort(), "auroc")
    for give in (
        lambda: auditor.add_score("s", threshold=bad),
        lambda: auditor.evaluate_metrics("s", bad),
        lambda: ConditionalThreshold("g", {"a": bad}),
        lambda: ConditionalThreshold("g", {}, bad),
    ):
        with pytest.raises(ValueError, match="finite number"):
            give()


def test_precedence():
    data = {"y": 1, "s": 0.4, "g": ["a", "b", None]}
    auditor = audit(data, threshold=ConditionalThreshold("g", {"a": 0.3, "absent": 0}, 0.5), by=())
    assert flagged(auditor).tolist() == [True, False, False]
    assert flagged(auditor, "0.1").all() and flagged(auditor, 0).all()


def test_a_threshold_is_only_needed_and_resolved_if_a_metric_uses_it():
    broken = ConditionalThreshold("nowhere", {})
    assert measure(cohort(), "auroc", "n", threshold=broken).estimate.notna().all()
    with pytest.raises(ValueError, match="no threshold"):
        measure(cohort(), "selection_rate", threshold=None)


@pytest.mark.parametrize(
    ("values", "policy", "message"),
    [
        (["a", "b"], ConditionalThreshold("g", {"a": 0.5}), "no threshold for 'b'"),
        (["a", None], ConditionalThreshold("g", {"a": 0.5}), r"no threshold for '\(blank\)'"),
        ([1, 2], ConditionalThreshold("g", {"1": 0.1, "2": 0.2}, 0.5), r"'1' \(str\).* 1 \(int\)"),
        (["1", "2"], ConditionalThreshold("g", {1: 0.1}, 0.5), r"1 \(int\).*'1' \(str\)"),
        ([1.0, 2.5], ConditionalThreshold("g", {"1.0": 0.1}, 0.5), r"'1.0' \(str\).* 1.0 \(float"),
        (["1.0", "x"], ConditionalThreshold("g", {1.0: 0.1}, 0.5), r"1.0 \(float\).*'1.0'"),
        ([30, 50], ConditionalThreshold("g", {"< 40": 0.1}, 0.5), "LevelThreshold"),
        (
            np.array(["2020-01-01"], "datetime64[s]"),
            ConditionalThreshold("g", {"2020-01-01 00:00:00": 0.1}, 0.5),
            "Timestamp",
        ),
    ],
)
def test_incomplete_or_mistyped_policies(values, policy, message):
    with pytest.raises(ValueError, match=message):
        flagged(audit({"y": 1, "s": 0.5, "g": values}), policy)


@pytest.mark.parametrize(
    ("values", "key"),
    [(np.float32([0.1, 0.2]), 0.1), ([None, "a"], "(Missing)"), (["1", "01"], "1"), ([1.0, 2], 1)],
)
def test_a_key_matches_its_level_and_no_other(values, key):
    policy = ConditionalThreshold("g", {key: 0.4}, 0.9)
    assert flagged(audit({"y": 1, "s": 0.5, "g": values}), policy).tolist() == [True, False]


def test_level_thresholds_match_what_is_displayed():
    auditor = audit({"y": 1, "s": 0.5, "g": [30, 70, None]}, by=())
    auditor.add_feature("g", bins=[65])
    policy = LevelThreshold("g", {"≥ 65": 0.4, "(Missing)": 0.2}, 0.9)
    assert flagged(auditor, policy).tolist() == [False, True, True]


def test_a_rule_in_each_level_equalises_it_and_spares_small_levels():
    frame = cohort(2000).assign(g=lambda f: f.g.mask(f.index < 20, "tiny"))
    auditor = audit(frame, "sensitivity")
    tuned = auditor.tune_threshold(
        "s", Rule("sensitivity", 0.8), feature="g", default=0.3
    ).set_index("level")
    assert tuned.threshold["tiny"] == 0.3 and "Keeps the default" in tuned.note["tiny"]
    rows = rows_of(auditor.evaluate_metrics("s", LevelThreshold("g", dict(tuned.threshold))))
    for level, row in tuned.iterrows():
        assert rows.estimate[level, "sensitivity"] == row.sensitivity
    large = tuned.drop("tiny")
    assert large.sensitivity.between(0.8, 0.81).all()
    assert large.threshold.between(large.threshold_lower, large.threshold_upper).all()


def test_cross_validation_matches_doing_it_by_hand_and_keeps_clusters_whole():
    frame = cohort(300).round(2)
    auditor = audit(frame)
    folds = (shuffled_units(study_of(auditor).cohort, CLUSTERED, "folds") * FOLDS).astype(int)
    assert (pd.Series(folds).groupby(frame.id).nunique() == 1).all()
    cuts = [
        brute_force(frame.y[folds != k], frame.s[folds != k], "youden", 0) for k in range(FOLDS)
    ]
    flagged = frame.s >= np.array(cuts)[folds]
    tuned = auditor.tune_threshold("s", Rule("youden"), inference=CLUSTERED).iloc[0]
    assert tuned.cv_sensitivity == flagged[frame.y == 1].mean()
    assert tuned.cv_selection_rate == flagged.mean()


def test_cross_validation_exposes_optimism_on_noise():
    frame = cohort(3000).assign(s=np.random.default_rng(1).random(3000), g=np.arange(3000) % 30)
    tuned = audit(frame).tune_threshold("s", Rule("youden"), feature="g", min_events=5)
    assert (tuned.sensitivity + tuned.specificity).mean() > 1.1
    assert (tuned.cv_sensitivity + tuned.cv_specificity).mean() == pytest.approx(1, abs=0.05)


def test_curves_are_thinned_to_points_that_are_on_them():
    auditor = audit(cohort(5000))
    full, few = (auditor.operating_points("s", most=most) for most in (None, 100))
    assert (
        len(full) == 5001 and len(few) <= 100 and few.sensitivity.iloc[[0, -1]].tolist() == [0, 1]
    )
    for point in few.itertuples():
        assert flagged(auditor, point.threshold).sum() == point.tp + point.fp


def test_the_default_of_a_score_of_labels_may_be_a_label():
    auditor = Auditor(pd.DataFrame({"y": [0, 1, 0, 1], "s": ["low", "high", "mid", "mid"]}))
    auditor.add_outcome("y")
    auditor.add_score("s", order=["low", "mid", "high"])
    tuned = auditor.tune_threshold("s", Rule(), default="high", min_events=5).iloc[0]
    assert (tuned["threshold"], tuned["sensitivity"], tuned["is_tuned"]) == (3, 0.5, False)
    with pytest.raises(ValueError, match="lacks 'top'"):
        auditor.tune_threshold("s", Rule(), default="top")
