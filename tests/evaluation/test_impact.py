"""Decisions, ordered labels, absent outcomes, and impact ratios."""

import numpy as np
import pandas as pd
import pytest
from helpers import audit, cohort, from_counts, rows_of

from auditor import Auditor, Plan
from auditor.evaluation import text as sentences
from auditor.metrics import AUROC, SelectionRate, Sensitivity, nData

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


def auditor_of(frame, use="opportunity", **feature):
    auditor = Auditor(pd.DataFrame(frame), flag_means=use)
    auditor.add_feature("g", **feature)
    return auditor


def impact(use="opportunity", feature=None, **selected):
    """Each level's selected and all."""
    frame = from_counts(**{name: (hits, n - hits, 0, 0) for name, (hits, n) in selected.items()})
    auditor = auditor_of(frame.drop(columns="y"), use, **(feature or {}))
    auditor.add_score("s", threshold=0.5)
    table = auditor.evaluate_impact("s").labelled
    return table[table.metric == "impact_ratio"]


@pytest.mark.parametrize(
    ("levels", "ratios", "words"),
    [
        ({"a": (26, 29), "b": (20, 60)}, [1, 20 / 60 * 29 / 26], "Below four fifths: 'b'."),
        (
            {"a": (35, 100), "b": (28, 100)},
            [1, 0.8],
            "No group that is large enough to judge is below",
        ),
        ({"a": (350, 1000), "b": (279, 1000)}, [1, 279 / 350], "Below four fifths: 'b'."),
        ({"a": (500, 1000), "b": (19, 19)}, [1, 2], "benchmark is 'a'. No group"),
        ({"a": (490, 980), "b": (20, 20)}, [0.5, 1], "Below four fifths: 'a'."),
        ({"a": (50, 100), "Declined": (90, 100)}, [1, 1.8], "benchmark is 'a'. No group"),
        ({"a": (50, 100), "b": (0, 7)}, [1, 0], "'a'. Too few to judge: 'b'."),
        ({"a": (50, 100), "b": (7, 7)}, [0.5, 1], "'b'. Too few to judge: 'a', 'b'."),
    ],
)
def test_the_benchmark_and_the_four_fifths_rule(levels, ratios, words):
    table = impact(**levels)
    assert table.estimate.tolist() == pytest.approx(ratios) and words in sentences.impact(table)


def test_a_ratio_that_the_findings_do_not_prove_may_be_chance():
    caption = sentences.impact(impact(a=(50, 100), b=(35, 100), c=(10, 100)), proven=["c"])
    assert "Below four fifths: 'c'." in caption and "perhaps by chance: 'b'." in caption


def test_a_penalty_favours_the_unflagged_and_a_reference_wins():
    assert impact("penalty", a=(60, 100), b=(20, 100)).estimate.tolist() == pytest.approx([0.5, 1])
    table = impact(feature={"reference": "b"}, a=(60, 100), b=(20, 100))
    assert table.estimate.tolist() == pytest.approx([3, 1]) and set(table.reference) == {"b"}


@pytest.mark.parametrize("use", [None, "help"])
def test_nobody_is_called_disadvantaged_unless_a_decision_is_favourable(use):
    with pytest.raises(ValueError, match="opportunity"):
        impact(use, a=(60, 100), b=(20, 100))


def test_scoring_above_the_median_and_the_standardised_difference():
    frame = cohort(2000).drop(columns="y").assign(s=lambda f: (10 * f.s + (f.g == "b")).round())
    auditor = auditor_of(frame)
    auditor.add_score("s")
    table = rows_of(auditor.evaluate_impact("s", above_median=True))
    rates = (frame.s > frame.s.median()).groupby(frame.g).mean()
    a, b = frame.s[frame.g == "a"], frame.s[frame.g == "b"]
    pooled = (((len(a) - 1) * a.var() + (len(b) - 1) * b.var()) / (len(a) + len(b) - 2)) ** 0.5
    expected = [rates.a, rates.a / rates.b, (a.mean() - b.mean()) / pooled]
    assert table.loc["a"].estimate.tolist() == pytest.approx(expected)
    smd = table.loc["a", "smd"]
    assert (smd.upper - smd.lower) / 3.92 == pytest.approx(
        (1 / len(a) + 1 / len(b)) ** 0.5, rel=0.15
    )
    assert "side of the median" in auditor.findings("s").headline


@pytest.mark.parametrize(
    ("values", "flagged", "rate"),
    [
        (["Yes", "no", "NO", "y"], None, 0.5),
        ([True, False, False, False], None, 0.25),
        (["Deny", "deny ", "Approve", "Refer"], ["DENY", "refer"], 0.75),
        ([0, 1, 1, 1], [0], 0.25),
        (["no"] * 4, ["yes"], 0),
        (["Deny", "Approve"] * 2, None, "Say which values are flagged"),
        (["Deny", "Approve"] * 2, ["Denied"], "no value 'Denied'"),
        (["Deny", "Approve", None, "Deny"], ["Deny"], "1 row with a blank"),
    ],
)
def test_a_decision(values, flagged, rate):
    auditor = auditor_of({"d": values, "g": "a"})
    auditor.add_decision("d", flagged)
    auditor.set_metrics([SelectionRate()])
    if isinstance(rate, str):
        with pytest.raises(ValueError, match=rate):
            auditor.evaluate_metrics("d")
    else:
        assert rows_of(auditor.evaluate_metrics("d")).estimate.tolist() == [rate, rate]


def test_a_score_with_two_values_is_a_decision():
    auditor = audit(from_counts(a=(8, 2, 3, 7)), "auroc", "balanced_accuracy")
    table = rows_of(auditor.evaluate_metrics("s")).loc["a"]
    assert (
        table.estimate.tolist() == pytest.approx([0.75] * 2) and "balanced" in table.note["auroc"]
    )
    for refused in (
        lambda: auditor.evaluate_calibration("s"),
        lambda: auditor.decision_curve("s", [0.2]),
    ):
        with pytest.raises(ValueError, match="yes/no decision"):
            refused()


def test_ordered_labels_act_as_their_places():
    frame, order = cohort(), ["Low", "Medium", "High"]
    places = np.digitize(frame.s, [0.2, 0.5])
    numbered = audit(frame.assign(s=places), "auroc", "sensitivity", threshold=1)
    labelled = audit(
        frame.assign(s=np.array(["low", "Medium", "HIGH"])[places]), "auroc", "sensitivity"
    )
    labelled.add_score("s", order=order, threshold="Medium")
    for label, place in ((None, 1), ("High", 2)):
        assert rows_of(labelled.evaluate_metrics("s", label)).equals(
            rows_of(numbered.evaluate_metrics("s", place))
        )
    with pytest.raises(ValueError, match="lacks 'Top'"):
        labelled.add_score("s", order=order, threshold="Top")
    labelled.add_score("s", order=order[1:], threshold="High")
    with pytest.raises(ValueError, match="lacks 'low'"):
        labelled.evaluate_metrics("s")
    plan = Plan(scores=[{"column": "s", "order": order, "threshold": {"value": "medium"}}])
    assert Plan.from_json(plan.to_json()).score.threshold.value == 2


def test_rows_with_no_outcome_count_only_where_none_is_needed():
    frame = cohort(900).assign(y=lambda f: f.y.mask(f.r > 0.7))
    whole, known = audit(frame), audit(frame.dropna())
    with pytest.raises(ValueError, match="allow_blank"):
        whole.evaluate_errors("s")
    whole.add_outcome("y", allow_blank=True)
    for auditor in (whole, known):
        auditor.set_metrics([Sensitivity(), AUROC(), SelectionRate(), nData()])
    table = rows_of(whole.evaluate_metrics("s")).estimate["Overall"]
    expected = rows_of(known.evaluate_metrics("s")).estimate["Overall"]
    assert table.tolist() == [*expected[:2], (frame.s >= 0.3).mean(), 900]
    for estimates in (
        lambda a: rows_of(a.evaluate_errors("s")).estimate,
        lambda a: rows_of(a.evaluate_calibration("s").summary).estimate,
        lambda a: a.evaluate_calibration("s", strategy="quantile").bins.observed,
        lambda a: a.decision_curve("s", [0.2], feature="g").net_benefit,
        lambda a: rows_of(a.compare_scores("s", "r")).estimate.xs("auroc", level="metric"),
        lambda a: rows_of(a.find_gaps("s")).estimate,
        lambda a: a.operating_points("s").fp,
    ):
        assert estimates(whole).tolist() == pytest.approx(estimates(known).tolist(), nan_ok=True)


def test_with_no_outcome_an_analysis_that_needs_one_says_so():
    auditor = auditor_of(cohort().drop(columns="y"))
    auditor.add_score("s", threshold=0.3)
    auditor.set_metrics([AUROC()])
    for analyse in (
        auditor.evaluate_metrics,
        auditor.evaluate_errors,
        auditor.evaluate_calibration,
        auditor.find_gaps,
    ):
        with pytest.raises(ValueError, match="needs an outcome"):
            analyse("s")


@pytest.mark.parametrize("use", ["opportunity", "penalty"])
@pytest.mark.parametrize("lower", [False, True])
def test_a_score_at_the_median_is_never_favourable(use, lower):
    frame = pd.DataFrame({"s": [1, 2, 2, 2, 3, 3] * 50 + [1, 1, 1, 2, 2, 3] * 50})
    auditor = auditor_of(frame.assign(g=["a"] * 300 + ["b"] * 300), use)
    auditor.add_score("s", lower_is_positive=lower)
    side = "above" if lower == (use == "penalty") else "below"
    rates = {"above": [2 / 6, 1 / 6], "below": [1 / 6, 3 / 6]}[side]
    result = auditor.evaluate_impact("s", above_median=True)
    table = rows_of(result).estimate.xs("favourable_rate", level="metric")
    assert table[["a", "b"]].tolist() == pytest.approx(rates)
    assert f"{side} the median, 2, counts as favourable" in sentences.by_median(result.metadata)
    words = f"favourable side of the median ({min(rates):.0%}, against {max(rates):.0%}"
    assert words in auditor.findings("s").headline


@pytest.mark.parametrize(("use", "sign"), [("penalty", 1), ("opportunity", -1)])
def test_a_median_that_is_the_best_score_hides_no_gap(use, sign):
    scores = [0] * 280 + [1, 2] * 10 + [0] * 100 + [1, 2] * 100
    auditor = auditor_of({"s": sign * np.array(scores), "g": ["a"] * 300 + ["b"] * 300}, use)
    auditor.add_score("s")
    words = "g is b, 100 had the best score (33%, against 93% for people whose g is a"
    assert words in auditor.findings("s").headline
    about = auditor.evaluate_impact("s", above_median=True).metadata
    assert "only a score at the median, 0," in sentences.by_median(about)
