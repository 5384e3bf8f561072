"""The analyst's words, one format for each kind of number, and one meaning for a colour."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import cohort, from_counts

from auditor import Plan, load_table
from auditor.api.workspace import Workspace
from auditor.evaluation import figures
from auditor.evaluation import section as evaluation
from auditor.evaluation.data_check import rows_sentence
from auditor.metrics.catalogue import by_name
from auditor.report.images import image
from auditor.view import html, numbers, tables
from auditor.view.charts import intervals
from auditor.view.charts.style import ORANGE, PALETTE, title_of

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")
LENDING = {"people": "applicants", "events": "defaults", "flagged": "declined"}


def opened(frame, **settings):
    usual = {
        "outcome": {"column": "y", "allow_blank": True},
        "scores": [{"column": "s", "threshold": {"value": 0.3}}],
        "features": [{"column": "g"}],
        "words": LENDING,
        "resamples": 100,
    }
    return Workspace(load_table(frame.to_csv(index=False).encode()), Plan(**usual | settings))


@pytest.mark.parametrize(
    ("kind", "ends", "text"),
    [
        ({"is_rate": True}, (0.391, 0.351, 0.432), "39% (35 to 43)"),
        ({"is_rate": True}, (0.042, 0.031, 0.12), "4.2% (3.1 to 12)"),
        ({"is_rate": True}, (0.998, 0.97, 1), "99.8% (97 to 100)"),
        ({"is_rate": True, "no_difference": 0}, (0.12, -0.02, 0.26), "+12 points (−2 to 26)"),
        ({"is_rate": True, "no_difference": 0}, (-1e-5, -0.02, 0.02), "0.0 points (−2.0 to 2.0)"),
        ({"is_rate": True, "no_difference": 1}, (1.234, 1.1, 1.4), "1.23 (1.10 to 1.40)"),
        ({}, (0.612, 0.584, 0.641), "0.61 (0.58 to 0.64)"),
        ({}, (0.002, 0.001, 0.004), "0.002 (0.001 to 0.004)"),
        ({"metric": "impact_ratio"}, (0.797, 0.7, 0.9), "0.797 (0.70 to 0.90)"),
        ({"is_count": True}, (1200, np.nan, np.nan), "1,200"),
    ],
)
def test_each_kind_of_number_has_one_format(kind, ends, text):
    row = {"metric": "m", "note": ""} | dict(zip(("estimate", "lower", "upper"), ends, strict=True))
    assert numbers.cells(pd.DataFrame([row | kind])).item() == text


def test_a_table_and_its_chart_give_the_same_rates_in_the_analysts_words():
    frame = cohort(3000)
    missed = (frame.s < 0.3)[frame.y == 1].groupby(frame.g).mean()
    result = opened(frame).metrics(by_name(["fnr"]))
    table = html.metric_table(result.labelled)
    assert all(f">{rate:.0%} <" in table for rate in missed)
    assert all(head in table for head in (">Defaults<", ">Defaults missed (FNR)<", "95% CI"))
    assert title_of(intervals.forest_plot(result.labelled, "g")) == (
        f"Defaults missed (FNR) by g: from {missed.min():.0%} ({missed.idxmin()}) to "
        f"{missed.max():.0%} ({missed.idxmax()})"
    )
    assert result.to_dataframe().loc[("g", "a"), "fnr"].startswith(f"{missed['a']:.3f} (")


def test_the_axis_of_a_difference_in_rates_is_in_points():
    audit = opened(from_counts(a=(80, 20, 9, 90), b=(30, 70, 9, 90)))
    rows = audit.compare_groups("g", by_name(["fnr"])).labelled
    svg = image(intervals.forest_plot(rows, "g"), "svg").decode()
    assert "in points" in svg and re.search(r">−?40</text>", svg)


def test_a_small_group_takes_no_rank_and_a_mark_sets_the_shade():
    frame = from_counts(a=(90, 10, 9, 90), b=(50, 50, 9, 90), few=(0, 4, 1, 4))
    rows = html.with_evidence(opened(frame).metrics(by_name(["sensitivity"])).labelled, None)
    assert rows.tier.tolist() == ["", "top", "bottom", ""]
    table = html.metric_table(rows[rows.level == "a"].assign(side="worse"))
    assert "▼" in table and tables.TINTS["bottom"] in table and tables.TINTS["top"] not in table


def test_no_series_is_orange():
    audit = opened(cohort())
    charts = [figures.reliability_plots(audit, None)[0].chart]
    charts += figures.score_histograms(audit, "s", None)
    assert ORANGE not in PALETTE and not any(ORANGE in str(chart) for chart in charts)


def test_those_without_an_outcome_are_called_declined_only_if_they_are_the_declined():
    frame = cohort()
    declined = frame.s >= 0.3
    sentence = rows_sentence(opened(frame.assign(y=frame.y.mask(declined))))
    assert f"It is blank for the {declined.sum()} applicants that were declined." in sentence
    for blank in (declined & (frame.g == "a"), declined | (frame.g == "a")):
        sentence = rows_sentence(opened(frame.assign(y=frame.y.mask(blank))))
        assert f"It is blank for {blank.sum()} applicants," in sentence


def test_rows_that_may_be_one_persons_are_not_counted_as_people():
    frame = cohort()
    audit = opened(frame, inference={"resampling": "cluster", "cluster": "id"})
    assert f"in {frame.y.sum()} rows" in rows_sentence(audit)


def test_the_analysts_words_stay_text():
    odd = "<b>{0}\"'\\1"
    audit = opened(cohort(), words=dict.fromkeys(LENDING, odd))
    metrics = by_name(["fnr"])
    rows = audit.metrics(metrics).labelled
    charts = [evaluation.interval_charts(audit, rows, ["g"]).figures[0].chart]
    charts += figures.score_histograms(audit, "s", None)
    drawn = [image(chart, "svg").decode() for chart in charts]
    for text in (html.metric_table(rows), html.explained(metrics, audit.plan.words), *drawn):
        assert "&lt;b&gt;{0}" in text and "<b>{0}" not in text
