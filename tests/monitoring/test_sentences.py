"""What is said of a change: its dates, its counts, and its row on the first page."""

import numpy as np
import pandas as pd
import pytest

from auditor import Plan, load_table
from auditor.api.workspace import Workspace
from auditor.core.design import Period
from auditor.monitoring import section
from auditor.monitoring.period_names import PeriodNames
from auditor.monitoring.problems import problems_of
from auditor.text import percent, rough
from benchmarks.drift import missing_more, months

STEADY = months(np.random.default_rng(1), periods=8, rows=2500)
IS_LATER, IN_B = STEADY["month"] >= 5, STEADY["group"] == "B"
FALLEN = missing_more(STEADY, 0.3 * (IN_B & IS_LATER))
WORDS = {"people": "patients", "events": "{falls}", "flagged": "visited"}


def audit_of(frame, **settings):
    plan = Plan(
        outcome={"column": "y"},
        scores=[{"column": "score", "threshold": {"value": 0.2}}],
        features=[{"column": "group"}],
        period={"column": "month"},
        words=WORDS,
    )
    return Workspace(load_table(frame.to_csv(index=False).encode()), plan.but(**settings))


def flags(frame, query):
    rows = frame.query(query)
    return (rows["score"] >= 0.2).repeat(rows.get("times", 1))


@pytest.mark.parametrize(
    ("names", "every", "start", "run"),
    [
        ("2025-Q3 2025-Q4", "quarter", "July 2025", "July to December 2025"),
        ("2024-12 2025-01", "month", "December 2024", "December 2024 to January 2025"),
        ("2025-W05 2025-W06", "week", "week 5 of 2025", "week 5 to week 6 of 2025"),
        ("2025-03-01 2025-03-09", None, "1 March 2025", "1 March to 9 March 2025"),
        ("2024 2025", "year", "2024", "2024 to 2025"),
        ("2025-Q3 2025-Q4", None, "2025-Q3", "2025-Q3 to 2025-Q4"),
        ("2010-11 2011-12", None, "2010-11", "2010-11 to 2011-12"),
        ("3 4", None, "batch 3", "batch 3 to 4"),
    ],
)
def test_only_dates_are_spelt_out(names, every, start, run):
    periods = pd.DataFrame({"period": names.split()})
    spelt = PeriodNames.of(Period(column="batch", every=every), periods)
    assert (spelt.start(names.split()[0]), spelt.runs([0, 1])) == (start, run)


@pytest.mark.parametrize("count", [None, "times"])
def test_the_misses_of_a_row_on_page_one_can_be_recounted(count):
    frame = FALLEN.assign(times=1 + FALLEN.index % 2) if count else FALLEN
    audit = audit_of(frame, count=count)
    before, after = (
        ~flags(frame, f"group == 'B' and y == 1 and month {when}") for when in ("== 1", ">= 5")
    )
    more = rough(round(after.sum() - before.mean() * len(after)))
    counts = f"missed {after.sum():,} of {len(after):,} {{falls}}: about {more} more than"
    (problem,) = problems_of(audit.changes)
    assert problem.group == "Patients whose group is B" and len(problem.harm.split()) <= 45
    assert counts in problem.harm and counts in audit.changes.table["sentence"][0]
    assert [bar.text for bar in problem.bars] == [percent(after.mean()), percent(before.mean())]
    assert not section.brief(audit)


def test_weights_give_no_counts():
    frame = FALLEN.assign(w=1 + FALLEN.index % 2)
    (problem,) = problems_of(audit_of(frame, weight="w").changes)
    assert "misses" in problem.harm and "model missed" not in problem.harm


def test_false_alarms_can_be_recounted():
    frame = STEADY.assign(score=STEADY["score"].mask(IN_B & IS_LATER & (STEADY.index % 3 == 0), 1))
    changes = audit_of(frame).changes.table.query("level == 'B' and metric == 'specificity'")
    after = flags(frame, "group == 'B' and y == 0 and month >= 5")
    (sentence,) = changes["sentence"]
    assert f"is B is {percent(after.mean())}, up from" in sentence
    assert f"{after.sum():,} of {len(after):,} patients without {{falls}} were visited" in sentence


def test_a_group_that_is_left_behind_is_set_beside_the_others():
    frame = missing_more(STEADY, 0.25 * (IN_B | ~IS_LATER))
    own, others = (
        ~flags(frame, f"group {op} 'B' and y == 1 and month >= 5") for op in ("==", "!=")
    )
    (problem,) = problems_of(audit_of(frame).changes)
    assert f"{100 * (own.mean() - others.mean()):.0f} points higher than" in problem.harm
    assert f"missed {own.sum():,} of {len(own):,}" in problem.harm
    assert [bar.text for bar in problem.bars] == [percent(own.mean()), percent(others.mean())]


@pytest.mark.parametrize(("use", "shift"), [("opportunity", 0.5), ("penalty", 2)])
def test_the_favoured_behind_an_impact_ratio_can_be_recounted(use, shift):
    frame = STEADY.assign(score=STEADY["score"] * np.where(IN_B & IS_LATER, shift, 1))
    first, own, others = (
        [flags(frame, f"group {op} 'B' and month {when}") == (use != "penalty") for op in ops]
        for when, ops in (("== 1", ("==", "!=")), (">= 5", ["=="]), (">= 5", ["!="]))
    )
    expected = first[0].mean() / first[1].mean() * others[0].mean() * len(own[0])
    (problem,) = problems_of(audit_of(frame, outcome=None, flag_means=use).changes)
    flagged, way = (~own[0], "more") if use == "penalty" else (own[0], "fewer")
    lost = rough(round(expected - own[0].sum()))
    words = f"{flagged.sum():,} of these {len(flagged):,} patients were visited: about {lost} {way}"
    assert words in problem.harm
