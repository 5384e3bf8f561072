"""A table of counts gives what the table with each row repeated gives."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import CONFIGS, cohort
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor import Auditor, Plan, Rule, load_table
from auditor.api.workspace import Workspace
from auditor.evaluation.data_check import data_check, rows_sentence
from auditor.metrics.catalogue import by_name

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")
OF_CELLS = ["n", "n_tp", "sensitivity", "fpr", "precision", "selection_rate", "f1", "mcc"]
OF_SCORES = ["auroc", "average_precision", "brier_score", "log_loss", "observed_over_expected"]
OF_SCORES += ["calibration_slope", "calibration_intercept"]
RULES = [Rule("youden"), Rule("sensitivity", 0.8), Rule("capacity", 0.25), Rule("cost", 3)]
ENDS = ["lower", "upper"]


def slow(cases):
    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]


def table(seed, rows=120, most=9):
    """With ties, zero counts, blanks, and a level, a score and an age that nobody has."""
    rng, frame = np.random.default_rng(seed), cohort(rows, seed)
    frame = frame.assign(
        y=frame.y.mask(rng.random(rows) < 0.05 * (seed % 2)),
        s=frame.s.round(2).clip(0.01, 0.99),
        g=frame.g.mask(rng.random(rows) < 0.03, "rare").mask(rng.random(rows) < 0.02, "rarer"),
        age=rng.integers(20, 90, rows),
        k=rng.integers(0, most, rows),
    )
    frame.loc[0, ["y", "s", "g", "age", "k"]] = [np.nan, 7, "nobody", 200, 0]
    return frame


def expanded(frame):
    return frame.loc[frame.index.repeat(frame.k)].reset_index(drop=True).drop(columns="k")


def audit(frame, metrics=(*OF_CELLS, *OF_SCORES), **people):
    auditor = Auditor(frame, "opportunity", **people)
    auditor.add_outcome("y", allow_blank=True)
    for score in "sr":
        auditor.add_score(score, threshold=0.3)
    auditor.add_feature("g", pool_below=40)
    auditor.add_feature("age", bins=3)
    auditor.set_metrics(
        [by_name([metric])[0] if isinstance(metric, str) else metric for metric in metrics]
    )
    return auditor


def analyses(auditor, **options):
    """Each result as a table."""
    results = {
        "metrics": auditor.evaluate_metrics("s", **options),
        "errors": auditor.evaluate_errors("s", **options),
        "impact": auditor.evaluate_impact("s", **options),
        "median": auditor.evaluate_impact("s", above_median=True, **options),
        "groups": auditor.compare_groups("s", "g", "a", **options),
        "fairness": auditor.evaluate_fairness("s", "g", "a", **options),
        "models": auditor.compare_scores("r", "s", **options),
    }
    tables = {name: result.to_numeric_dataframe() for name, result in results.items()}
    for strategy in ("uniform", "quantile"):
        calibration = auditor.evaluate_calibration("s", bins=4, strategy=strategy, **options)
        tables[strategy], tables["curve"] = calibration.bins, calibration.curve
    return tables | {
        "benefit": auditor.decision_curve("s", [0.1, 0.3], feature="g", **options),
        "points": auditor.operating_points("s", feature="g"),
        "histogram": auditor.score_distribution("s", feature="age"),
        "cut": pd.DataFrame([results["median"].metadata["median"]]),
    }


def assert_same(actual, expected, but=(), **tolerance):
    for name, wanted in expected.items():
        ours, theirs = (t.drop(columns=list(but), errors="ignore") for t in (actual[name], wanted))
        pd.testing.assert_frame_equal(ours, theirs, obj=name, **{"rtol": 1e-7} | tolerance)


@pytest.fixture(autouse=True)
def repeats_are_people(monkeypatch):
    """Findings would take the repeated rows of the expanded table for a faulty join."""
    monkeypatch.setattr("auditor.core.data_quality._copies", lambda *_: 1.0)


@pytest.mark.parametrize("seed, weight", [(11, None), (12, "w")])
def test_every_estimate_is_that_of_the_expanded_table(seed, weight):
    frame = table(seed).assign(w=np.random.default_rng(seed).lognormal(size=120))
    counted = audit(frame, count="k", weight=weight)
    repeated = audit(expanded(frame), weight=weight)
    assert_same(analyses(counted, n_bootstraps=None), analyses(repeated, n_bootstraps=None))
    for rule in RULES:
        ours, theirs = (
            auditor.tune_threshold("s", rule, feature="g") for auditor in (counted, repeated)
        )
        by_chance = ours.filter(regex="cv_|lower|upper|note")
        assert_same({"": ours}, {"": theirs}, but=by_chance)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.booleans(), st.integers(1, 9), st.integers(0, 5)), max_size=12))
def test_any_small_table_has_the_metrics_of_its_people(rows):
    frame = pd.DataFrame([(True, 5, 1), *rows], columns=["y", "s", "k"]).eval("s = s / 10")
    results = []
    for auditor in (Auditor(frame, count="k"), Auditor(expanded(frame))):
        auditor.add_outcome("y")
        auditor.add_score("s", threshold=0.5)
        auditor.set_metrics(by_name([*OF_CELLS, *OF_SCORES]))
        results.append(
            {"": auditor.evaluate_metrics("s", n_bootstraps=None).to_numeric_dataframe()}
        )
    assert_same(*results, atol=1e-6)


@pytest.mark.parametrize(
    "config",
    [*CONFIGS[:3], *slow(CONFIGS[3:])],
    ids=lambda config: f"{config.method}-{config.resampling}",
)
def test_intervals_are_those_of_the_expanded_table(config):
    frame = table(1, rows=150, most=30)
    ours, theirs = (
        auditor.evaluate_metrics("s", inference=config, n_bootstraps=1500)
        .to_numeric_dataframe()
        .query("n_pos > 100")
        for auditor in (audit(frame, count="k"), audit(expanded(frame)))
    )
    # Only where each person is drawn by themselves do the random numbers differ.
    is_exact = ours.metric.isin(OF_CELLS) | (config.cluster is not None)
    assert_same({"": ours[is_exact]}, {"": theirs[is_exact]}, rtol=1e-4)
    apart = (ours[ENDS] - theirs[ENDS]).div(theirs.upper - theirs.lower, axis=0)
    assert apart.abs().max(axis=None) < 0.12


@pytest.mark.parametrize(
    "seed, config, clusters", [(1, CONFIGS[0], 1), (2, CONFIGS[2], 8), (3, CONFIGS[2], 300)]
)
def test_findings_are_those_of_the_expanded_table(seed, config, clusters):
    frame = table(2 * seed, rows=300, most=40).assign(id=lambda rows: rows.id % clusters)
    ours, theirs = (
        auditor.findings("s", inference=config)
        for auditor in (audit(frame, count="k"), audit(expanded(frame)))
    )
    # Only in the expanded table is a count one of rows.
    headline = theirs.headline.replace(" Counts are of rows, and one 'id' can have several.", "")
    assert (ours.status, ours.headline) == (theirs.status, headline)
    parts = "table", "scorecard", "groups"
    assert_same(*({part: getattr(findings, part) for part in parts} for findings in (ours, theirs)))


def test_billions_cost_no_more_than_their_rows():
    frame = table(2)
    few, vast = audit(frame, count="k"), audit(frame.assign(k=frame.k * 10**10), count="k")
    for config in (CONFIGS[0], CONFIGS[4]):
        small, large = (
            auditor.evaluate_metrics("s", inference=config, n_bootstraps=400)
            .to_numeric_dataframe()
            .query("level == 'Overall' and not metric.str.startswith('n')")
            for auditor in (few, vast)
        )
        assert large.n.eq(frame.k.sum() * 10**10).all()
        np.testing.assert_allclose(large.estimate, small.estimate, rtol=1e-7)
        widths = (large.upper - large.lower) * 10**5 / (small.upper - small.lower)
        assert widths.between(0.7, 1.3).all()
    for rule in RULES:
        small, large = (auditor.tune_threshold("s", rule).iloc[0] for auditor in (few, vast))
        assert small.threshold == large.threshold
        assert large.cv_sensitivity == pytest.approx(large.sensitivity, abs=1e-3)
    assert vast.findings("s").status == "concern"


def test_youden_ties_are_exact_among_billions():
    big = 3 * 10**11 + 7
    frame = pd.DataFrame({"y": [1, 0, 1, 0], "s": [4, 3, 2, 1], "k": [big, big, big, big]})
    for extra, chosen in ((0, 4), (1, 2)):
        auditor = Auditor(frame.assign(k=np.add(frame.k, [0, 0, extra, 0])), count="k")
        auditor.add_outcome("y")
        auditor.add_score("s")
        assert auditor.optimize_score_threshold("s") == chosen


class Flagged:
    name, label, inputs, ci_eligible = "flagged", "Flagged", ["_binary_pred"], True

    def data_call(self, data):
        return data["_binary_pred"].mean()


def test_a_custom_metric_sees_a_row_for_each_person_or_is_refused():
    frame = table(2)
    rows = audit(frame, [Flagged(), "selection_rate"], count="k").evaluate_metrics(
        "s", n_bootstraps=150
    )
    ours, built_in = (rows.features["overall"].levels["Overall"].metrics[m] for m in rows._metrics)
    assert ours.score == pytest.approx(built_in.score)
    assert ours.interval == pytest.approx(built_in.interval, abs=0.015)
    with pytest.raises(ValueError, match=r"would need [\d,]+ rows. List '_weight'"):
        audit(frame.assign(k=10**9).iloc[1:], [Flagged()], count="k").evaluate_metrics("s")


def plan_of(**changes):
    return Plan().but(
        outcome={"column": "y"},
        scores=[{"column": "s", "threshold": {"value": 0.3}}],
        features=[{"column": "g"}],
        count="k",
        **changes,
    )


def workspace(frame, plan):
    return Workspace(load_table(frame.to_csv(index=False).encode()), plan)


def test_the_data_check_counts_people_and_sees_no_copies(monkeypatch):
    monkeypatch.undo()
    frame = table(2, rows=400, most=50)
    audit = workspace(pd.concat([frame, frame], ignore_index=True), plan_of())
    people, cases, zeros = 2 * frame.k.sum(), 2 * frame.k[frame.y == 1].sum(), 2 * sum(frame.k == 0)
    sentence = rows_sentence(audit)
    assert (
        f"{zeros} left out because 'k' is 0" in sentence and f"covers {people:,} people" in sentence
    )
    assert f"in {cases:,} people ({cases / people:.0%})" in sentence
    assert not any("duplicated" in check.text for check in data_check(audit))


def test_a_hold_out_splits_the_people_of_each_row():
    frame = table(2, most=10**6)
    rows = workspace(frame, plan_of(tune_on=0.3)).rows
    tuning, audited = (
        pd.Series(part.people.counts, part.frame.index) for part in (rows.tuning, rows.audited)
    )
    counts = frame.k[frame.k > 0]
    assert tuning.add(audited, fill_value=0).tolist() == counts.tolist()
    # As much noise as a random share of the people has: with none, tuning would not be held out.
    assert 0.8 < ((tuning - 0.3 * counts) / np.sqrt(0.21 * counts)).std() < 1.2


def test_subsets_and_copies_keep_the_counts():
    frame = table(2)
    part = pickle.loads(pickle.dumps(audit(frame, ["n"], count="k").subset(frame.h == "x")))
    assert part.evaluate_metrics("s").to_numeric_dataframe().n[0] == frame.k[frame.h == "x"].sum()


@pytest.mark.parametrize(
    "role, value, words",
    [
        (role, value, words)
        for role in ("count", "weight")
        for value, words in ((np.nan, "a blank"), (-1, "a negative"), (np.inf, "an infinite"))
    ]
    + [("count", 2.5, "a fractional")],
)
def test_a_faulty_value_is_refused_with_its_row(role, value, words):
    frame = cohort(50).assign(k=[1.0] * 7 + [value] + [2.0] * 42)
    with pytest.raises(ValueError, match=rf"1 row with {words} {role} \(index 7\)"):
        audit(frame.assign(age=1), **{role: "k"}).evaluate_metrics("s")
    with pytest.raises(ValueError, match=rf"{words} {role} \(row 9\)"):
        workspace(frame, plan_of().but(**{"count": None} | {role: "k"})).metrics()


@pytest.mark.parametrize(
    "cells, words", [(0, "is 0"), ("x", "must be a number"), (1e300, "add up")]
)
def test_a_faulty_column_is_refused(cells, words):
    with pytest.raises(ValueError, match=words):
        audit(cohort(50).assign(k=cells, age=1), count="k").evaluate_metrics("s")
