"""Whatever the rows and the set-up, a history can be made, drawn and believed."""

import numpy as np
import pandas as pd
import pytest

from auditor import Plan, load_table
from auditor.api.workspace import Workspace
from auditor.disclosure.shared_audit import TooFewToShare, shareable
from auditor.monitoring import section
from auditor.monitoring.problems import problems_of
from auditor.monitoring.text import ERRORS
from auditor.view.blocks import Figures
from auditor.view.charts.spec import vega_lite

SCORES = [
    {"column": "risk", "threshold": {"value": 0.4}},
    {"column": "risk"},
    {"column": "risk", "threshold": {"value": 0.4, "feature": "g", "levels": {"a": 0.2}}},
    {"column": "points", "lower_is_positive": True},
    {"column": "band", "order": ["low", "mid", "high"]},
    {"column": "flag", "decision": True},
    {"column": "constant", "threshold": {"value": 0.4}},
]


def any_audit(rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    rows, periods = pick(6, 80, 3000, 3000), pick(1, 2, 3, 9, 40)
    when, g = rng.integers(periods, size=rows), rng.choice(list("aabbc "), rows)
    is_hit = (when >= rng.integers(periods)) & (when <= pick(periods, periods // 2))
    g = np.where(is_hit & (rng.random(rows) < pick(0, 0, 0.5, 1)), pick("c", "new"), g)
    y = rng.random(rows) < pick(0.01, 0.3, 0.3)
    risk = (0.4 * y + 0.6 * rng.random(rows)).round(3)
    risk = np.where(is_hit & pick(True, g == "a"), pick(risk, 0, 1, risk / 2, 1 - risk), risk)
    frame = pd.DataFrame(
        {
            "when": np.where(rng.random(rows) < pick(0, 0.02), np.nan, when),
            "g": g,
            "h": rng.integers(pick(1, 2, 150), size=rows),
            "y": np.where(pick(False, False, is_hit, risk >= 0.4, g == "b"), np.nan, y),
            "risk": risk,
            "points": np.where(risk == 1, -np.inf, -100 * risk),
            "band": np.select([risk < 0.3, risk < 0.6], ["low", "mid"], "high"),
            "flag": (risk >= 0.4) * 1,
            "constant": 0.5,
            "id": rng.integers(pick(1, 4, rows), size=rows),
            "n": rng.integers(4, size=rows) + (np.arange(rows) < 3),
            "w": rng.random(rows) * (when != pick(-1, -1, 1)) + (np.arange(rows) < 3),
        }
    )
    features = [{"column": "g", "reference": pick(None, g[g != " "][0])}, {"column": "h"}]
    features = features[: pick(0, 1, 2, 2)]
    plan = Plan(
        flag_means=pick(None, "help", "opportunity", "penalty"),
        outcome=pick(None, *[{"column": "y", "allow_blank": True}] * 4),
        scores=[pick(*SCORES, *SCORES[:1] * 3)],
        features=features,
        intersections=[("g", "h")] * (len(features) == 2) * pick(0, 1),
        period={"column": "when"},
        count=pick(None, None, "n"),
        weight=pick(None, None, "w"),
        resamples=pick(None, 20),
        inference=pick(
            {},
            {"missing": "exclude"},
            {"resampling": "stratified", "method": "bootstrap"},
            {"resampling": "cluster", "cluster": "id"},
        ),
    )
    return Workspace(load_table(frame.to_csv(index=False).encode()), plan)


@pytest.mark.parametrize(
    "seed", [4, 5, *(pytest.param(n, marks=pytest.mark.slow) for n in (0, 1, 2, 3, 6, 7))]
)
def test_any_history_holds_together(seed):
    audit = any_audit(np.random.default_rng(seed))
    history = audit.track()
    changes, order = history.changes, history.periods["period"].tolist()
    assert (history.status == "worse") == changes["is_worse"].any()
    assert not changes.duplicated(["period", "feature", "level", "kind", "metric"]).any()
    for row in changes.itertuples():
        assert 0 < order.index(row.period) <= order.index(row.until)
        assert row.lower <= row.estimate <= row.upper
        assert row.estimate == pytest.approx(row.after - row.before)
        assert ("rise of" in row.sentence) == ((row.estimate > 0) != (row.metric in ERRORS))
    try:
        blocks = [*section.blocks(audit), *section.blocks(shareable(audit))]
    except TooFewToShare:
        blocks = list(section.blocks(audit))
    words = " ".join([repr(history), *(block for block in blocks if isinstance(block, str))])
    problems = problems_of(audit.changes)
    assert bool(problems) == (history.status == "worse")
    assert all(0 <= bar.value <= 1 for problem in problems for bar in problem.bars)
    words += " ".join(problem.harm + problem.certainty for problem in problems)
    assert "nan" not in words and "inf" not in words
    drawn = (figure for block in blocks if isinstance(block, Figures) for figure in block.figures)
    assert all(vega_lite(figure.chart)["layer"] for figure in drawn)
