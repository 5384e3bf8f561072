"""The charts and tables that the pages draw, without a page."""

import pandas as pd
import pytest
from helpers import cohort

from auditor.disclosure.shared_audit import shareable
from auditor.evaluation import figures
from auditor.evaluation import section as evaluation
from auditor.evaluation import threshold_effects as effects
from auditor.report.images import image
from auditor.text import percent
from auditor.view.blocks import Table
from auditor.view.charts.spec import vega_lite
from auditor.view.charts.style import short_names, title_of
from tests.evaluation.test_in_force import PLAN, opened


def test_shortened_labels_show_where_they_differ():
    names = [f"Saint Mary's Hospital, {wing} wing, general medicine" for wing in ("East", "West")]
    east, west, short = short_names([*names, "ICU"]).values()
    assert "East" in east and "West" in west and len(east) <= 26 and short == "ICU"
    audit = opened(cohort(levels=names))
    (figure,) = evaluation.interval_charts(
        audit, audit.metrics().labelled.query("metric == 'auroc'"), ["g"]
    ).figures
    assert all(word in image(figure.chart, "svg").decode() for word in ("East wing", "West wing"))
    titles = [title_of(chart) for chart in figures.score_histograms(audit, "s", "g")]
    assert "East" in titles[0] and "West" in titles[1]


def axes(chart):
    spec = vega_lite(chart)
    channels = [layer["encoding"].get(c, {}) for layer in spec["layer"] for c in "xy"]
    domains = (
        channel.get("scale", {}).get("domain")
        for channel in channels
        if channel.get("type") == "quantitative"
    )
    return tuple(tuple(domain) for domain in domains if domain)


def test_small_multiples_share_their_axes():
    audit = opened(cohort(2000).assign(s=lambda f: f.s.mask(f.g == "a", f.s / 3)), resamples=50)
    auroc = audit.metrics().labelled.query("metric == 'auroc'")
    for charts in (
        figures.score_histograms(audit, "s", "g"),
        [plot.chart for plot in figures.reliability_plots(audit, None, "g")],
        [plot.chart for plot in figures.decision_plots(audit, "g", ["s", "r"])],
        [plot.chart for plot in evaluation.interval_charts(audit, auroc, ["g", "h"]).figures],
    ):
        (shared,) = set(map(axes, charts))
        assert shared and len(charts) > 1


def test_grey_has_a_key():
    audit = opened(cohort().assign(g=lambda f: f.g.mask(f.index < 8, "tiny")))
    auroc = audit.metrics().labelled.query("metric == 'auroc'")
    charts = evaluation.interval_charts(audit, auroc, ["g", "h"]).figures
    assert ["Grey" in str(plot.chart["title"]["subtitle"]) for plot in charts] == [True, False]


def test_net_benefit_is_tabled_at_round_risks():
    frame = cohort()
    (table,) = (
        block for block in evaluation.decisions(opened(frame), ["s"]) if isinstance(block, Table)
    )
    flagged = frame[frame.s >= 0.2]
    benefit = (flagged.y.sum() - (1 - flagged.y).sum() / 4) / len(frame)
    assert table.rows.set_index("Threshold probability").loc["20%", "Act on s"] == f"{benefit:.3f}"


def test_the_rates_chart_draws_only_a_threshold_that_is_in_force():
    audit = opened(cohort(), PLAN.with_threshold(feature="g", levels={"a": 0.1}))

    def line(feature, level):
        points, _ = figures.operating_curves(audit, audit.plan.score, feature)
        layers = figures.rates_by_threshold(audit, points, feature, level)["layer"]
        return [layer["data"]["at"].item() for layer in layers if "at" in layer["data"]]

    assert (line("g", "a"), line("g", "b")) == ([0.1], [0.3])
    assert line("h", "x") == line(None, "Overall") == []


def test_errors_are_not_counted_where_only_the_approved_have_outcomes():
    frame = cohort().assign(y=lambda f: f.y.mask(f.s >= 0.3))
    table, words = effects.at_threshold(opened(frame, drop_incomplete=True), "g")
    assert "Cases missed" not in table and "were flagged have no outcome" in words.text


@pytest.mark.parametrize("use", ["opportunity", "penalty"])
def test_a_thresholds_effect_needs_no_outcome(use):
    frame = cohort()
    table, _ = effects.at_threshold(opened(frame, outcome=None, flag_means=use), "g")
    rates = pd.Series((frame.s >= 0.3) == (use == "opportunity")).groupby(frame.g).mean()
    assert all(f">{percent(r)}<" in table and f">{r / rates.max():.2f}<" in table for r in rates)


@pytest.mark.parametrize("shown", [lambda audit: audit, shareable], ids=["own", "shared"])
@pytest.mark.parametrize("feature", [None, "g"])
def test_one_features_calibration_is_its_part_of_the_whole(shown, feature):
    frame = cohort(900).assign(g=lambda rows: rows.g.mask(rows.index < 4, "rare"))
    part, whole = (shown(opened(frame, resamples=50)) for _ in range(2))
    part, whole = part.calibration_of(feature), whole.calibration()
    summary = whole.summary.labelled.query("metric in @part.summary.labelled.metric")
    pairs = (part.bins, whole.bins), (part.curve, whole.curve), (part.summary.labelled, summary)
    for ours, every in pairs:
        expected = every[every["feature"] == (feature or "overall")].reset_index(drop=True)
        assert len(ours)
        pd.testing.assert_frame_equal(ours, expected)


def test_trivial_gaps_in_calibration_do_not_fill_their_chart():
    audit = opened(cohort(20_000), resamples=50)
    (drawn,) = evaluation.group_calibration(audit, "h", "x")
    assert axes(drawn.figures[-1].chart)[0] == pytest.approx((0.8, 1.25))
