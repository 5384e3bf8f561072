"""A quick form of benchmarks/tracking_scenarios.py, and what holds for any history."""

import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import recall_score

from auditor import Auditor, InferenceConfig, Plan, load_table
from auditor.api.workspace import Workspace
from auditor.disclosure.shared_audit import shareable
from auditor.monitoring import section
from benchmarks.tracking_scenarios import SCENARIOS, moved, right_model, track

STEADY = right_model(np.random.default_rng(0), 4000, [0] * 8)
IS_LATER = STEADY["month"] > 4


def sensitivity(rows):
    return recall_score(rows["y"], rows["score"] >= 0.2)


@pytest.mark.slow
@pytest.mark.parametrize("title", SCENARIOS)
def test_the_conclusion_is_right(title):
    is_right, (design, *_) = SCENARIOS[title]
    assert sum(is_right(np.random.default_rng([99, seed]), *design) for seed in range(4)) >= 3


def test_the_same_scores_are_a_change_of_people_only_if_the_outcomes_follow():
    frame = right_model(np.random.default_rng(0), 8000, [0, 0, -0.4, -0.4])
    history = track(frame)
    fall = history.changes.query("metric == 'sensitivity'").iloc[0]
    assert (history.status, fall["kind"]) == ("clear", "population")
    assert fall["after"] == pytest.approx(sensitivity(frame.query("month > 2")))
    steady = right_model(np.random.default_rng(0), 8000, [0] * 4)
    assert frame["month"].equals(steady["month"])
    fall = track(frame.assign(y=steady["y"])).changes.query("metric == 'sensitivity'").iloc[0]
    assert (fall["kind"], fall["is_worse"]) == ("performance", True)


def test_a_change_of_people_does_not_cover_for_a_fall_on_top_of_it():
    frame = right_model(np.random.default_rng(0), 8000, [0, 0, -0.4, -0.4])
    changes = track(moved(frame, -0.5 * (frame["month"] > 2))).changes
    assert changes.query("metric == 'sensitivity'")["is_worse"].tolist() == [True]


def test_calibration_at_each_end_can_be_recounted_and_drawn():
    frame = moved(
        STEADY, IS_LATER * (np.log(0.25) - np.log(STEADY.eval("score / (1 - score)"))) / 2
    )
    low = track(frame).changes.query("metric == 'observed_over_expected_low'").iloc[0]
    cut = float(re.search(r"under ([\d.]+)%", low["sentence"])[1]) / 100
    rows = frame[IS_LATER & (frame["score"] < cut)]
    assert low["after"] == pytest.approx(rows["y"].sum() / rows["score"].sum())
    blocks = section.blocks(workspace(frame))
    assert low["sentence"].split(". ")[0] in " ".join(map(str, blocks))


@pytest.mark.parametrize("pile", [0, 0.5, 1])
@pytest.mark.parametrize("lower_is_positive", [False, True])
def test_a_score_that_most_people_share_is_a_bin_of_its_own(pile, lower_is_positive):
    others = np.linspace(0.6, 0.9, 100)
    first, second = np.append([pile] * 1900, others), np.append([pile] * 1200, np.tile(others, 8))
    frame = pd.DataFrame({"s": np.append(first, second), "month": np.repeat([1, 2], 2000)})
    auditor = Auditor(frame)
    auditor.add_score("s", lower_is_positive=lower_is_positive)
    auditor.add_period("month")
    history = auditor.track("s", n_bootstraps=None)
    index = 0.35 * np.log(0.95 / 0.6) + 0.35 * np.log(0.4 / 0.05)
    assert history.periods["score_psi"].tolist() == pytest.approx([0, index])
    row = history.changes.query("metric == 'score_shape'").iloc[0]
    side, cut = re.search(r"at or (\w+) (\S+)", row["sentence"]).groups()
    counted = second >= float(cut) if side == "above" else second <= float(cut)
    assert row["after"] == pytest.approx(counted.mean())


def test_a_sentence_names_the_periods_that_its_figure_leaves_out():
    frame = right_model(np.random.default_rng(0), 3000, [0] * 12)
    share = np.select([frame["month"].between(7, 8), frame["month"] > 3], [0.9, 0.02], 0.2)
    frame["sex"] = np.where(np.random.default_rng(1).random(len(frame)) < share, "F", "M")
    row = track(frame).changes.query("course == 'lasting'").iloc[0]
    assert row["sentence"].startswith("Since month 4, leaving out month 7 to 8, ")
    rows = frame[(frame["month"] >= 4) & ~frame["month"].between(7, 8)]
    assert row["after"] == pytest.approx((rows["sex"] == row["level"]).mean())


def test_a_period_with_one_class_stays_in_a_run():
    frame = moved(STEADY, -1.5 * IS_LATER * STEADY["y"])
    frame = frame[(frame["month"] != 6) | (frame["y"] == 1)]
    row = track(frame).changes.query("metric == 'auroc'").iloc[0]
    cases, others = (frame["score"][IS_LATER[frame.index] & (frame["y"] == y)] for y in (1, 0))
    assert row["after"] == pytest.approx(
        np.searchsorted(np.sort(others), cases).mean() / len(others)
    )


def test_the_reference_level_can_fall_behind():
    frame = moved(STEADY, -1.0 * (IS_LATER & (STEADY["sex"] == "F"))).drop(columns="y")
    for reference in ("F", "M"):
        auditor = Auditor(frame, flag_means="opportunity")
        auditor.add_score("score", threshold=0.2)
        auditor.add_feature("sex", reference=reference)
        auditor.add_period("month")
        worse = auditor.track("score", n_bootstraps=None).changes.query("is_worse")
        assert worse[["level", "metric"]].to_numpy().tolist() == [["F", "impact_ratio"]]


def test_a_group_left_behind_on_a_rare_error_is_a_wider_gap():
    rng = np.random.default_rng(0)
    false_alarms = np.where(IS_LATER & (STEADY["sex"] == "M"), 0.01, 0.045)
    is_flagged = rng.random(len(STEADY)) < np.where(STEADY["y"], 0.6, false_alarms)
    worse = track(STEADY.assign(score=is_flagged * 1), 0.5).changes.query("is_worse")
    assert worse[["level", "kind", "metric"]].to_numpy().tolist() == [["F", "gap", "specificity"]]


@pytest.mark.parametrize("seed", range(3))
def test_clusters_and_the_order_of_rows_change_no_figure(seed):
    rng = np.random.default_rng(seed)
    frame = STEADY.assign(site=rng.binomial(19, np.where(IS_LATER, 0.55, 0.45)))
    fall = 0.05 * frame["site"] + 1.2 * (IS_LATER & (frame["group"] == "B"))
    frame = moved(frame, -fall * frame["y"])
    plain = track(frame).changes
    assert_frame_equal(track(frame.sort_values(["y", "score"])).changes, plain)
    auditor = Auditor(frame)
    auditor.add_outcome("y")
    auditor.add_score("score", threshold=0.2)
    auditor.add_feature("group")
    auditor.add_period("month")
    inference = InferenceConfig(resampling="cluster", cluster="site")
    changes = auditor.track("score", n_bootstraps=None, inference=inference).changes
    row = changes.query("level == 'B' and metric == 'sensitivity'").iloc[0]
    in_b = frame[frame["group"] == "B"]
    assert row["before"] == pytest.approx(sensitivity(in_b.query("month == 1")))
    assert row["after"] == pytest.approx(sensitivity(in_b.query("month > 4")))


def workspace(frame, features=("group",), **settings):
    plan = Plan(
        outcome={"column": "y"},
        scores=[{"column": "score", "threshold": {"value": 0.2}}],
        features=[{"column": name} for name in features],
        period={"column": "month"},
        **settings,
    )
    return Workspace(load_table(frame.to_csv(index=False).encode()), plan)


def test_periods_stay_in_order_where_a_report_pools_them_as_a_feature():
    place = STEADY.groupby("month").cumcount()
    frame = STEADY[place < STEADY["month"].map({1: 15, 4: 300}).fillna(900)]
    periods = shareable(workspace(frame, ["month"], baseline=["2"])).changes.periods
    assert periods["period"].tolist() == ["1 + … + 4", "5", "6", "7", "8"]
    assert periods["n"].tolist() == [(frame["month"] <= 4).sum(), *[900] * 4]
    assert periods["is_baseline"].tolist() == [True, *[False] * 4]
