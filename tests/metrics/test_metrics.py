"""Every built-in against independent oracles, and the properties that all of them share."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import CONFIGS, audit, cohort, measure
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit, ndtr
from scipy.stats import ks_2samp
from sklearn import metrics as sk

from auditor import Auditor, metrics
from auditor.metric_inputs import INDICATORS, AuditorMetricInput
from auditor.metrics.catalogue import UnknownMetric, built_ins, by_name, explanation

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


def fit(y, design, offset=None):
    return sm.GLM(y, design, sm.families.Binomial(), offset=offset).fit(tol=1e-13).params[-1]


ORACLES = {
    "sensitivity": lambda y, s, p: sk.recall_score(y, p),
    "specificity": lambda y, s, p: sk.recall_score(y, p, pos_label=0),
    "precision": lambda y, s, p: sk.precision_score(y, p),
    "npv": lambda y, s, p: sk.precision_score(y, p, pos_label=0),
    "fpr": lambda y, s, p: 1 - sk.recall_score(y, p, pos_label=0),
    "fnr": lambda y, s, p: 1 - sk.recall_score(y, p),
    "f1": lambda y, s, p: sk.f1_score(y, p),
    "f0_5": lambda y, s, p: sk.fbeta_score(y, p, beta=0.5),
    "mcc": lambda y, s, p: sk.matthews_corrcoef(y, p),
    "balanced_accuracy": lambda y, s, p: sk.balanced_accuracy_score(y, p),
    "selection_rate": lambda y, s, p: p.mean(),
    "expected_cost": lambda y, s, p: sk.zero_one_loss(y, p),
    "auroc": lambda y, s, p: sk.roc_auc_score(y, s),
    "gini": lambda y, s, p: 2 * sk.roc_auc_score(y, s) - 1,
    "ks": lambda y, s, p: ks_2samp(s[y == 1], s[y == 0], method="asymp").statistic,
    "auprc": lambda y, s, p: sk.average_precision_score(y, s),
    "brier_score": lambda y, s, p: sk.brier_score_loss(y, s),
    "log_loss": lambda y, s, p: sk.log_loss(y, s),
    "calibration_slope": lambda y, s, p: fit(y, sm.add_constant(logit(s))),
    "calibration_intercept": lambda y, s, p: fit(y, np.ones((len(y), 1)), logit(s)),
    "observed_over_expected": lambda y, s, p: y.sum() / s.sum(),
    "prevalence": lambda y, s, p: y.mean(),
    "n": lambda y, s, p: len(y),
    "n_pos": lambda y, s, p: y.sum(),
    "n_neg": lambda y, s, p: len(y) - y.sum(),
    "n_tn": lambda y, s, p: sk.confusion_matrix(y, p)[0, 0],
    "n_fp": lambda y, s, p: sk.confusion_matrix(y, p)[0, 1],
    "n_fn": lambda y, s, p: sk.confusion_matrix(y, p)[1, 0],
    "n_tp": lambda y, s, p: sk.confusion_matrix(y, p)[1, 1],
}
ALIASES = {"recall": "sensitivity", "tpr": "sensitivity", "tnr": "specificity"}
ALIASES |= {"f1_0": "f1", "average_precision": "auprc"}
ORACLES |= {alias: ORACLES[name] for alias, name in ALIASES.items()}

small_frames = st.lists(
    st.tuples(
        st.integers(0, 1),
        st.sampled_from([0, 0.1, 0.3, 0.5, 0.9, 1]) | st.floats(1e-6, 1 - 1e-6),
        st.sampled_from("ab"),
        st.integers(0, 6),
    ),
    min_size=1,
    max_size=25,
).map(lambda rows: pd.DataFrame(rows, columns=["y", "s", "g", "id"]))


def inputs(frame):
    data = pd.DataFrame({"_truth": frame.y, "_pred": frame.s, "_binary_pred": (frame.s >= 0.3) * 1})
    for indicator in INDICATORS.values():
        data = indicator.data_transform(data)
    return data


def test_every_built_in_has_an_oracle_and_an_explanation():
    assert {metric.name for metric in built_ins()} <= ORACLES.keys()
    assert all(explanation(metric) != "A custom metric." for metric in built_ins())


@pytest.mark.parametrize("decimals", [1, 15])
@pytest.mark.parametrize("name", ORACLES)
def test_estimates_match_the_oracle(name, decimals):
    frame = cohort().assign(s=lambda f: f.s.round(decimals).clip(0.01, 0.99))
    measured = measure(frame, name, n_bootstraps=None)
    for level, rows in [("Overall", frame), *frame.groupby("g")]:
        y, s = rows.y.to_numpy(), rows.s.to_numpy()
        expected = ORACLES[name](y, s, (s >= 0.3) * 1)
        assert measured.estimate[level, name] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("name", ORACLES)
def test_data_call_matches_the_oracle(name):
    frame = cohort().assign(s=lambda f: f.s.round(1).clip(0.01, 0.99))
    y, s = frame.y.to_numpy(), frame.s.to_numpy()
    [metric] = by_name([name])
    expected = ORACLES[name](y, s, (s >= 0.3) * 1)
    assert metric.data_call(inputs(frame)) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("metric", by_name(["auroc", "gini", "ks", "auprc"]), ids=repr)
@pytest.mark.parametrize(
    ("truth", "scores", "expected"),
    [
        ([0, 0, 1], [-math.inf, 3, math.inf], 1),
        ([0, 0], [0.1, 0.2], math.nan),
        ([0, 1, 1], [0.1, 0.2, math.nan], math.nan),
        ([0, 1, 2], [0.1, 0.2, 0.3], math.nan),
        ([], [], math.nan),
    ],
    ids=["infinite scores", "no cases", "a blank score", "three classes", "no rows"],
)
def test_a_ranking_metric_of_odd_rows(metric, truth, scores, expected):
    value = metric.data_call(pd.DataFrame({"_truth": truth, "_pred": scores}))
    assert value == pytest.approx(expected, nan_ok=True)


@pytest.mark.slow
@given(small_frames)
def test_the_engine_agrees_with_data_call(frame):
    measured = measure(frame, *built_ins(), n_bootstraps=None)
    for level, rows in frame.groupby("g"):
        for metric in built_ins():
            expected = metric.data_call(inputs(rows)[metric.inputs])
            assert measured.estimate[level, metric.name] == pytest.approx(
                expected, nan_ok=True, abs=1e-7
            )


@pytest.mark.slow
@given(small_frames, st.sampled_from(CONFIGS))
def test_intervals_are_sound_and_absences_are_explained(frame, config):
    measured = measure(frame, *built_ins(), n_bootstraps=60, inference=config).reset_index()
    for metric in built_ins():
        rows = measured[measured.metric == metric.name]
        with_interval = rows.dropna(subset="lower")
        absent = rows[rows.estimate.isna() | (rows.lower.isna() & metric.ci_eligible)]
        assert (absent.note != "").all() and (absent.interval_method == "none").all()
        assert with_interval.lower.ge(metric.bounds[0] - 1e-5).all()
        assert with_interval.upper.le(metric.bounds[1] + 1e-5).all()
        if config.method == "auto":
            assert with_interval.estimate.between(with_interval.lower, with_interval.upper).all()
            assert (with_interval.lower < with_interval.upper).all()


@pytest.mark.slow
@given(small_frames, st.randoms())
def test_row_order_and_index_do_not_matter(frame, random):
    shuffled = frame.sample(frac=1, random_state=random.randrange(99))
    shuffled.index = [random.randrange(3) for _ in range(len(frame))]
    first, second = (measure(f, *built_ins(), n_bootstraps=None) for f in (frame, shuffled))
    pd.testing.assert_series_equal(first.estimate, second.estimate, atol=1e-6)


@pytest.mark.parametrize("shift", [0.3, 1.5])
def test_the_ks_interval_holds_in_small_levels_though_the_estimate_runs_high(shift):
    rng, groups = np.random.default_rng(0), np.arange(200 * 60) // 60
    y, true = rng.random(len(groups)) < 0.25, 2 * ndtr(shift / 2) - 1
    data = {"y": y, "s": rng.normal(shift * y), "g": groups}
    measured = measure(data, "ks", n_bootstraps=200).iloc[1:]
    assert measured.estimate.mean() > true + 0.05
    assert ((measured.lower <= true) & (true <= measured.upper)).mean() > 0.92


def test_ks_honours_counts_and_weights():
    frame = cohort().assign(s=lambda f: f.s.round(2), k=lambda f: f.id % 4)
    fpr, tpr, _ = sk.roc_curve(frame.y, frame.s, sample_weight=frame.k)
    for role in ("count", "weight"):
        auditor = Auditor(frame, **{role: "k"})
        auditor.add_outcome("y")
        auditor.add_score("s")
        auditor.set_metrics([metrics.KS()])
        row = auditor.evaluate_metrics("s").to_numeric_dataframe().iloc[0]
        assert row.lower < row.estimate == pytest.approx((tpr - fpr).max())


def test_a_level_without_positives_has_no_sensitivity():
    data = {"y": [1, 0, 0, 0], "s": [1, 0, 0, 0], "g": list("AABB")}
    row = measure(data, "sensitivity").loc["B", "sensitivity"]
    assert math.isnan(row.estimate) and row.note == "no positives"
    gap = audit(data, "sensitivity").compare_groups("s", "g", "B").to_numeric_dataframe().iloc[0]
    assert math.isnan(gap.estimate) and gap.note == "the reference: no positives"


def test_only_positives():
    measured = measure({"y": [1, 1], "s": [0.9, 0.7]}, "n_tp", "brier_score", "auroc", "auprc").loc[
        "Overall"
    ]
    assert measured.estimate.tolist() == pytest.approx([2, 0.05, math.nan, 1], nan_ok=True)
    assert math.isnan(measured.lower["auprc"]) and "no negatives" in measured.note["auprc"]


@pytest.mark.parametrize(
    "scores", [[1e-9, 2e-9, 3e-9, 4e-9], [0.5, 0.5, *[np.nextafter(0.5, 1)] * 2]]
)
def test_scores_are_never_rounded(scores):
    assert measure({"y": [0, 0, 1, 1], "s": scores}, "auroc").estimate.iloc[0] == 1


def test_a_reversed_score_warns_and_is_not_flipped():
    with pytest.warns(UserWarning, match="looks reversed"):
        assert (
            measure({"y": [1, 1, 0, 0], "s": [0.1, 0.2, 0.8, 0.9]}, "auroc").estimate.iloc[0] == 0
        )


def test_f1_when_nothing_is_flagged():
    measured = measure({"y": [1, 0, 0], "s": [0, 0, 0], "g": list("aab")}, "f1", "precision", "mcc")
    assert measured.estimate["a", "f1"] == 0 and math.isnan(measured.estimate["b", "f1"])
    assert measured.note["a", "precision"] == measured.note["a", "mcc"] == "nobody is flagged"


@pytest.mark.parametrize(
    ("y", "s", "note"),
    [
        ([0, 1, 0, 1], [0, 0.4, 0.6, 1], "2 scores of exactly 0 or 1"),
        ([0, 0, 1, 1], [0.1, 0.2, 0.6, 0.7], "the scores separate the classes perfectly"),
        ([0, 1], [0.4, 0.4], "every score is the same"),
    ],
)
def test_a_slope_that_cannot_be_fitted_says_why(y, s, note):
    assert measure({"y": y, "s": s}, "calibration_slope").note.iloc[0] == note


@pytest.mark.parametrize(("shift", "stretch"), [(-30, 1), (12, 0.01), (0, 8), (3, -2)])
def test_fits_converge_far_from_calibration(shift, stretch):
    frame = cohort().assign(s=lambda f: 1 / (1 + np.exp(-shift - stretch * logit(f.s))))
    measured = measure(frame, "calibration_slope", "calibration_intercept").estimate["Overall"]
    assert measured.iloc[0] == pytest.approx(
        ORACLES["calibration_slope"](frame.y.to_numpy(), frame.s.to_numpy(), None), rel=1e-6
    )
    assert (1 / (1 + np.exp(-logit(frame.s) - measured.iloc[1]))).sum() == pytest.approx(
        frame.y.sum()
    )


def test_probability_metrics_refuse_other_scores():
    with pytest.raises(ValueError, match=r"'s' runs from 1 to 50.*probabilities"):
        measure({"y": [0, 1], "s": [1, 50]}, "brier_score")


def test_parameters():
    assert [(m.name, m.label) for m in by_name(["f0_5", "f2"])] == [
        ("f0_5", "F0.5 Score"),
        ("f2_0", "F2.0 Score"),
    ]
    cost = metrics.ExpectedCost(false_positive_cost=2, false_negative_cost=5)
    assert cost.data_call(pd.DataFrame({"fp": [1, 0, 0, 0], "fn": [0, 1, 0, 0]})) == 7 / 4
    for bad in (0, -1, math.inf, math.nan, "x"):
        with pytest.raises(ValueError, match="beta"):
            metrics.FBetaScore(bad)


def test_an_unknown_name_is_refused_without_citing_an_option():
    with pytest.raises(UnknownMetric, match=r"no metric 'aurco'.*auroc") as caught:
        by_name(["aurco"])
    assert "--" not in str(caught.value)


def test_metric_inputs():
    data = pd.DataFrame({"_truth": [1, 0, 0, 1], "_binary_pred": [1, 0, 1, 0]})
    for indicator, expected in zip(INDICATORS.values(), np.eye(4).tolist(), strict=True):
        assert isinstance(indicator, AuditorMetricInput)
        assert indicator.data_transform(data)[indicator.name].tolist() == expected
        assert data.apply(indicator.row_call, axis=1).tolist() == expected
    assert list(data) == ["_truth", "_binary_pred"]
