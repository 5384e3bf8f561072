import numpy as np
import pytest
from helpers import cohort, from_counts

from auditor import Plan, load_table
from auditor.api.workspace import Workspace
from auditor.disclosure.shared_audit import shareable
from auditor.findings.charts import ScoreBands, chart
from auditor.findings.gap import gap_of
from auditor.view.charts.style import GREY, ORANGE, title_of

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


def audit_of(frame, threshold=0.3, score=(), **changes):
    plan = Plan(
        flag_means="help",
        outcome={"column": "y"},
        scores=[{"column": "s", "threshold": {"value": threshold}, **dict(score)}],
        features=[{"column": "g"}],
        words={"people": "patients", "events": "falls"},
        resamples=20,
    )
    return Workspace(load_table(frame.to_csv(index=False).encode()), plan.but(**changes))


def chart_of(audit, kind):
    table = audit.findings().table
    return chart(audit, table[table.kind == kind])


def lines(drawn):
    """Each side's points, by the colour of its line."""
    return {
        layer["mark"]["color"]: layer["data"]
        for layer in drawn["layer"]
        if layer["mark"]["type"] == "line" and "side" in layer["data"]
    }


def under_scored(levels="abc"):
    frame = cohort(6000, levels=levels)
    return frame.assign(s=frame.s.mask(frame.g == levels[1], frame.s / 3))


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_calibration_curves_are_of_the_group_and_of_the_others(weight):
    frame = under_scored().assign(w=lambda f: 1 + f.y * bool(weight))
    drawn = chart_of(audit_of(frame, weight=weight), "under_scored")
    assert "patients whose g is b" in title_of(drawn) and "falls" in title_of(drawn)
    for colour, rows in ((ORANGE, frame[frame.g == "b"]), (GREY, frame[frame.g != "b"])):
        points = lines(drawn)[colour]  # bands of equal weight
        assert points.x.mean() == pytest.approx(np.average(rows.s, weights=rows.w), abs=0.002)
        assert points.y.mean() == pytest.approx(np.average(rows.y, weights=rows.w), abs=0.002)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_area_under_each_roc_curve_is_that_sides_auroc(sign):
    frame = cohort(6000)
    frame["s"] = sign * frame.s.mask(frame.g == "b", np.random.default_rng(1).random(6000))
    audit = audit_of(frame, sign * 0.3, {"lower_is_positive": sign < 0})
    curves = lines(chart_of(audit, "ranked_worse"))
    for colour, rows in ((ORANGE, frame[frame.g == "b"]), (GREY, frame[frame.g != "b"])):
        ranks, cases = (sign * rows.s).rank(), rows.y.sum()
        auroc = (ranks[rows.y == 1].mean() - (cases + 1) / 2) / (len(rows) - cases)
        assert np.trapezoid(curves[colour].y, curves[colour].x) == pytest.approx(auroc, abs=0.003)


def test_selection_has_the_four_fifths_line_and_only_its_group_is_orange():
    frame = from_counts(a=(80, 20, 30, 170), b=(30, 70, 10, 190))
    drawn = chart_of(audit_of(frame, flag_means="opportunity", outcome=None), "selected_less")
    dots = next(layer["data"] for layer in drawn["layer"] if "level" in layer["data"])
    assert dots.level[dots.colour == ORANGE].tolist() == ["b"]
    assert [0.8] in [
        layer["data"]["at"].tolist() for layer in drawn["layer"] if "at" in layer["data"]
    ]
    assert ORANGE not in [layer["mark"].get("color") for layer in drawn["layer"]]


def test_a_title_has_the_whole_name():
    name = " ".join(["a very long ward"] * 9)
    drawn = chart_of(audit_of(under_scored(["a", name, "c"])), "under_scored")
    assert name in title_of(drawn)


def test_a_shared_curve_has_no_band_with_a_small_count():
    shared = shareable(audit_of(under_scored()))
    row = shared.judged.query("level == 'b' and kind == 'under_scored'").iloc[0]
    bands = shared.ask(ScoreBands(gap_of(row), 40))
    counts = np.concatenate([bands.cases, bands.mass - bands.cases])
    assert bands.mass.sum() == 6000 and not ((counts > 0) & (counts < 11)).any()


def test_a_withheld_finding_has_no_chart():
    audit = audit_of(from_counts(a=(800, 200, 300, 1700), b=(3, 60, 3, 2), c=(80, 20, 30, 170)))
    assert chart_of(audit, "missed_more") and not chart_of(shareable(audit), "missed_more")
