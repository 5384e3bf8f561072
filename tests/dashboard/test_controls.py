"""Typed text and chart specs. What needs a browser is in test_browser_controls.py."""

import pandas as pd
import pytest
from helpers import cohort

from auditor.dashboard import parsing
from auditor.dashboard.controls.thresholds import RULES
from auditor.evaluation import figures
from auditor.evaluation import section as evidence
from auditor.evaluation import threshold_effects as effects
from auditor.report.document import image
from auditor.view.blocks import Table
from auditor.view.charts.spec import vega_lite
from auditor.view.charts.style import short_names
from tests.evaluation.test_in_force import PLAN, opened


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("25,000, 50,000", [25_000, 50_000]),
        ("25,500 1,250,000.5", [25_500, 1_250_000.5]),
        ("25,000", [25_000]),
        ("100,200,300", [100, 200, 300]),
        ("40,65,", [40, 65]),
        ("10%, 20 %", [0.1, 0.2]),
        ("-5, 0", [-5, 0]),
    ],
)
def test_edges(text, edges):
    assert parsing.edges(text) == edges


@pytest.mark.parametrize("text", ["25,500", "25,000,50,000", "25 000, 50 000", "0,5, 1,5"])
def test_edges_that_could_mean_two_things_are_refused(text):
    with pytest.raises(ValueError, match=r"Write|semicolon"):
        parsing.edges(text)


def test_a_percentage_is_taken_in_the_scores_own_units():
    frame = cohort().assign(r=lambda f: f.r * 100, points=lambda f: f.s * 900)
    scores = [{"column": "s"}, {"column": "r", "percent": True}, {"column": "points"}]
    audit = opened(frame, scores=scores)
    risk, percent, points = map(audit.study.score_of, audit.plan.scores)
    assert (parsing.threshold("0.7%", risk), parsing.threshold("10 %", percent)) == (0.007, 10)
    with pytest.raises(ValueError, match="Leave out the %"):
        parsing.threshold("10%", points)


def test_shortened_labels_show_where_they_differ():
    names = [f"Saint Mary's Hospital, {wing} wing, general medicine" for wing in ("East", "West")]
    east, west, short = short_names([*names, "ICU"]).values()
    assert "East" in east and "West" in west and len(east) <= 26 and short == "ICU"
    audit = opened(cohort(levels=names))
    (figure,) = evidence.interval_charts(
        audit, audit.metrics().labelled.query("metric == 'auroc'"), ["g"]
    ).figures
    assert all(word in image(figure.chart, "svg").decode() for word in ("East wing", "West wing"))
    titles = [chart["title"]["text"] for chart in figures.score_histograms(audit, "s", "g")]
    assert "East" in titles[0] and "West" in titles[1]


def axes(chart):
    spec = vega_lite(chart)
    channels = [layer["encoding"].get(c, {}) for layer in spec["layer"] for c in "xy"]
    domains = (
        one.get("scale", {}).get("domain") for one in channels if one.get("type") == "quantitative"
    )
    return tuple(tuple(domain) for domain in domains if domain)


def test_small_multiples_share_their_axes():
    audit = opened(cohort(2000).assign(s=lambda f: f.s.mask(f.g == "a", f.s / 3)), resamples=50)
    auroc = audit.metrics().labelled.query("metric == 'auroc'")
    for charts in (
        figures.score_histograms(audit, "s", "g"),
        [one.chart for one in figures.reliability_plots(audit, None, "g")],
        [one.chart for one in figures.decision_plots(audit, "g", ["s", "r"])],
        [one.chart for one in evidence.interval_charts(audit, auroc, ["g", "h"]).figures],
    ):
        (shared,) = set(map(axes, charts))
        assert shared and len(charts) > 1


def test_grey_has_a_key():
    audit = opened(cohort().assign(g=lambda f: f.g.mask(f.index < 8, "tiny")))
    auroc = audit.metrics().labelled.query("metric == 'auroc'")
    charts = evidence.interval_charts(audit, auroc, ["g", "h"]).figures
    assert ["Grey" in str(one.chart["title"]["subtitle"]) for one in charts] == [True, False]


def test_net_benefit_is_tabled_at_round_risks():
    frame = cohort()
    (table,) = (one for one in evidence.decisions(opened(frame), ["s"]) if isinstance(one, Table))
    flagged = frame[frame.s >= 0.2]
    benefit = (flagged.y.sum() - (1 - flagged.y).sum() / 4) / len(frame)
    assert table.rows.set_index("Risk").loc["20%", "Act on s"] == f"{benefit:.3f}"


def test_the_rates_chart_draws_only_a_threshold_that_is_in_force():
    audit = opened(cohort(), PLAN.with_threshold(feature="g", levels={"a": 0.1}))

    def line(feature, level):
        points, _ = figures.operating_curves(audit, audit.plan.score, feature)
        layers = figures.rates_by_threshold(audit, points, feature, level)["layer"]
        return [layer["data"]["at"].item() for layer in layers[1:]]

    assert (line("g", "a"), line("g", "b")) == ([0.1], [0.3])
    assert line("h", "x") == line(None, "Overall") == []


def test_errors_are_not_counted_where_only_the_approved_have_outcomes():
    frame = cohort().assign(y=lambda f: f.y.mask(f.s >= 0.3))
    table, words = effects.of_threshold(opened(frame, drop_incomplete=True), "g")
    assert "Cases missed" not in table and "no flagged row has an outcome" in words.text


@pytest.mark.parametrize("use", ["opportunity", "penalty"])
def test_a_thresholds_effect_needs_no_outcome(use):
    frame = cohort()
    table, _ = effects.of_threshold(opened(frame, outcome=None, flag_means=use), "g")
    rates = pd.Series((frame.s >= 0.3) == (use == "opportunity")).groupby(frame.g).mean()
    assert all(f">{r:.1%}<" in table and f">{r / rates.max():.3f}<" in table for r in rates)


@pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")
def test_a_box_takes_no_number_that_was_not_meant(request):
    user = request.getfixturevalue("visitor")
    user.upload(cohort(), PLAN.but(metrics=["expected_cost"], resamples=20))
    user.visit("findings")
    assert "type 10% or 0.1. Still in force: 0.05" in user.set("text_input", "Tolerance", "10")
    user.set("text_input", "Tolerance", "10%")
    assert "Resamples: Type a number" in user.set("number_input", "Resamples", None)
    user.visit("metrics")
    user.set("text_input", "Cost of a missed case", "2,5")
    plan = user.session.plan
    assert (plan.tolerance, plan.resamples, plan.false_negative_cost) == (0.1, 20, 2.5)
    user.visit("thresholds")
    assert "Type a number. Still in force: 80" in user.set("text_input", "target sensitivity", "")
    for kind, text, target in (("cost", "2,5", 2.5), ("capacity", "7,5 %", 0.075)):
        user.set("text_input", RULES[kind].label, text)
        user.press(f"use {kind}")
        assert user.session.plan.score.threshold.origin.rule.target == target
