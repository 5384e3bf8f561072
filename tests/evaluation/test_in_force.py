"""What is said of thresholds and rows is true of the settings in force, in every interface."""

import datetime
import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import cohort

from auditor import Plan, load_table
from auditor.api.workspace import Workspace
from auditor.cli import main
from auditor.core.data.conditions import Range, extent
from auditor.core.data.outcome import Outcome
from auditor.core.data.score import Scale
from auditor.core.plan_edits import with_outcome
from auditor.core.thresholds.policy import slider_stops
from auditor.core.thresholds.tuning import Rule
from auditor.evaluation.data_check import data_check, rows_sentence

PLAN = Plan(
    outcome={"column": "y"},
    scores=[{"column": name, "threshold": {"value": 0.3}} for name in "sr"],
    features=[{"column": "g"}, {"column": "h"}],
    resamples=None,
)
RULE = Rule("sensitivity", 0.8)
DAYS = pd.Series(pd.date_range("2024-01-01 18:00", periods=600))


def opened(frame, plan=PLAN, **changes):
    return Workspace(load_table(frame.to_csv(index=False).encode()), plan.but(**changes))


def tuned(audit):
    value = audit.tune(RULE)["threshold"].iloc[0]
    return audit.with_plan(audit.plan.with_threshold(value=value, origin=audit.origin(RULE)))


def warnings_of(audit):
    return " ".join(check.text for check in data_check(audit) if check.severity == "warning")


@pytest.fixture
def run(tmp_path):
    cohort().assign(day=DAYS, z=cohort(seed=1).y).to_csv(tmp_path / "data.csv", index=False)

    def run(*options, plan=PLAN):
        plan.save(tmp_path / "plan.json")
        files = [str(tmp_path / "data.csv"), "--plan", str(tmp_path / "plan.json")]
        return CliRunner().invoke(main, ["run", *files, "--format", "json", *options])

    return run


@pytest.mark.parametrize(
    "change",
    [
        lambda plan: plan.with_score("s", lower_is_positive=True),
        lambda plan: plan.but(outcome={"column": "y", "positive": ["0"]}),
        lambda plan: plan.but(outcome={"column": "z"}),
    ],
)
def test_a_rule_is_named_only_while_it_holds(change):
    audit = tuned(opened(cohort().assign(z=cohort(seed=1).y)))
    assert "at least 80%" in audit.threshold_story
    story = audit.with_plan(change(audit.plan)).threshold_story
    assert "at least 80%" not in story and "no longer holds" in story and "same rows" in story


@pytest.mark.parametrize(
    "change", [{"outcome": {"column": "z"}}, {"inference": {"random_state": 1}}]
)
def test_a_split_that_is_drawn_again_is_not_called_independent(change):
    audit = tuned(opened(cohort().assign(z=cohort(seed=1).y), tune_on=0.5))
    assert "None of those rows is audited" in audit.threshold_story
    assert "overlap is not known" in audit.with_plan(audit.plan.but(**change)).threshold_story


def test_a_fingerprint_saved_before_ranges_still_matches():
    audit = opened(cohort(), filters=[{"column": "g", "keep": ["a"]}])
    saved = f"({audit.table.digest!r}, (Filter(column='g', keep=('a',)),), None)"
    assert audit.rows.fingerprint == hashlib.sha256(saved.encode()).hexdigest()[:16]


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("unit", [1, -1e-9, 1e9])
def test_a_written_threshold_flags_the_same_rows(lower, unit):
    frame = cohort(20_000).assign(s=lambda f: f.s * unit)
    audit = opened(frame, PLAN.with_score("s", lower_is_positive=lower), tune_on=0.5)
    exact = [*frame.s[:200], np.nextafter(frame.s.max(), np.inf)]
    texts, sign = audit.rows.written(exact, audit.plan.score), -1 if lower else 1
    for value, text in zip(exact, texts, strict=True):
        assert (sign * frame.s >= sign * float(text)).equals(sign * frame.s >= sign * value)
    assert np.median([len(text) for text in texts]) < 13


def test_the_slider_stops_at_the_scores_own_values():
    frame = cohort(5000).assign(s=lambda f: f.s**8, r=lambda f: np.ceil(f.r * 10))
    rows = opened(frame).rows.audited
    assert slider_stops(rows, Scale(column="r")) == list(range(1, 11))
    flagged = [(frame.s >= stop).mean() for stop in slider_stops(rows, Scale(column="s"))]
    assert flagged[0] == 1 and flagged[-1] == 1 / 5000 and -np.diff(flagged).min() < 0.0055


def test_a_level_with_all_or_none_flagged_is_named_unless_it_is_small():
    frame = cohort().assign(g=lambda f: f.g.mask(f.index < 5, "tiny"))
    plan = PLAN.with_threshold(feature="g", levels={"a": 30, "b": 0, "tiny": 30})
    warnings = warnings_of(opened(frame, plan.with_score("r", threshold={"value": 30})))
    assert "Nobody is flagged by 's' where 'g' is 'a'." in warnings
    assert "Everybody is flagged by 's' where 'g' is 'b'." in warnings
    assert "Nobody is flagged at this threshold: 'r'" in warnings
    assert "is flagged" not in warnings_of(opened(frame))


def test_the_outcome_gives_up_its_other_roles(run):
    plan = PLAN.but(features=[{"column": "g"}, {"column": "z"}], intersections=[["g", "z"]])
    changed = with_outcome(plan.with_threshold(feature="z"), Outcome(column="z"))
    assert list(changed.every_feature) == ["g"] and changed.score.threshold.feature is None
    rows = json.loads(run("--outcome", "z", plan=plan).stdout)["rows"]
    assert {row["feature"] for row in rows} == {"overall", "g"}
    assert "cannot also define groups" in run("--by", "y").stderr
    assert "both the outcome and a feature" in run(plan=plan.but(outcome={"column": "z"})).stderr


@pytest.mark.parametrize(
    "days",
    [
        DAYS,
        DAYS.dt.tz_localize("Etc/GMT+10"),
        DAYS.dt.date,
        *(DAYS.dt.strftime(f) for f in ("%Y-%m-%dT%H:%M-10:00", "%d.%m.%Y", "%m/%d/%Y %H:%M")),
    ],
)
def test_a_range_of_dates_takes_whole_days(days):
    days = days.mask(days.index == 40)
    february = Range(column="day", at_least="2024-02-01", at_most="2024-02-29")
    assert np.flatnonzero(february.covers(days)).tolist() == [*range(31, 40), *range(41, 60)]
    assert extent(days)[0] == datetime.date(2024, 1, 1)


def test_a_range_of_numbers_includes_its_ends_and_no_blank():
    values = pd.Series([0.1, 0.3, 0.7, 0.8, None], dtype="float32")
    assert Range(column="x", at_least=0.3, at_most=0.7).covers(values).tolist() == [0, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("rule", "cells", "words"),
    [
        ({"at_least": "2024-01-01"}, ["03/04/2024"], "day or the month first"),
        ({"at_least": "2024-01-01"}, ["2024-01-01", "soon"], "'soon', which is not a date"),
        ({"at_least": 1}, ["high"], "cannot be read as a number"),
        ({"at_least": 2, "at_most": 1}, [1], "after its end"),
        ({"at_least": 2, "at_most": "2024-01-01"}, [1], "mixes a number and a date"),
        ({"at_least": 2, "keep": ["a"]}, [1], "either values"),
        ({}, [1], "either values"),
    ],
)
def test_an_unclear_range_is_refused(rule, cells, words):
    with pytest.raises(ValueError, match=words):
        PLAN.but(filters=[{"column": "x", **rule}]).filters[0].covers(pd.Series(cells))


def test_ranges_in_the_plan_the_command_and_the_report(run):
    plan = PLAN.but(filters=[{"column": "day", "at_least": "2024-02-01", "at_most": "2024-02-02"}])
    assert Plan.from_json(plan.to_json()) == plan
    done = run("--at-most", "day", "2024-12-31", "--at-least", "id", "100", plan=plan)
    expected = (cohort().id[31:366] >= 100).sum()
    assert json.loads(done.stdout)["metadata"]["n_rows"] == expected
    assert "'day' is not from 2024-02-01 to 2024-12-31" in done.stderr
    assert "a date such as" in run("--at-least", "day", "2024-02-30").stderr
    audit = opened(cohort(), filters=[{"column": "id", "at_most": 99}])
    assert "left out because 'id' is not at most 99." in rows_sentence(audit)


def test_groups_are_compared_on_their_own_metrics():
    def compared(**changes):
        result = opened(cohort(), metrics=["auroc"], **changes).compare_groups("g")
        return set(result.to_numeric_dataframe()["metric"])

    assert compared() == {"auroc"} and compared(compared_metrics=["fpr"]) == {"fpr"}
