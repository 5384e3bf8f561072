"""Whole sentences and whole lists, on exact counts."""

import numpy as np
import pandas as pd
import pytest
from helpers import cohort, from_counts
from scipy.special import expit, ndtri

from auditor import Audit, Plan, load_table
from auditor.evaluation import text as sentences
from auditor.text import rough

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


def audit_of(frame, use="help", threshold=0.3, context="", **settings):
    plan = Plan(
        flag_means=use,
        outcome={"column": "y", "allow_blank": True} if "y" in frame else None,
        scores=[{"column": c, "threshold": {"value": threshold}} for c in "sr" if c in frame],
        features=[{"column": c, "context": c in context} for c in "gh" if c in frame],
        resamples=300,
    )
    return Audit(load_table(frame.to_csv(index=False).encode()), plan.but(**settings))


def findings(*arguments, **settings):
    return audit_of(*arguments, **settings).findings()


def concerns(*arguments, **settings):
    return findings(*arguments, **settings).table.query("status == 'concern'")


def misses(cases=1000, **rates):
    """Cells named by a letter for `g` and one for `h`, each with its share of missed cases."""
    counts = {
        cell: (cases - round(rate * cases), round(rate * cases), *_matching(rate, cases))
        for cell, rate in rates.items()
    }
    frame = from_counts(**counts)
    return frame.assign(g=frame.g.str[0], h=frame.g.str[1])


def _matching(missed, people):
    """False alarms and cleared non-cases, so many that no cell is ranked worse than another."""
    alarms = round((0.65 - missed) * people)
    return alarms, people - alarms


def even(n, shift=0.0, mean=-1.0, spread=1.2):
    """Calibrated risks with no noise, and then shifted."""
    logits = mean + spread * ndtri((np.arange(n) + 0.5) / n)
    y = np.diff(np.floor(np.cumsum(expit(logits)) + 0.5), prepend=0)
    return pd.DataFrame({"y": y.astype(int), "s": expit(logits + shift)})


def groups(**frames):
    return pd.concat(frame.assign(g=name) for name, frame in frames.items())


SENTENCES = [
    (
        from_counts(a=(600, 400, 20, 980), b=(1600, 400, 20, 1980)),
        None,
        [
            "The model missed 400 of 1,000 cases among people whose g is a (40%, against 20% for "
            "other people): about 200 more than at a rate of 20%. The gap is 20 points (95% "
            "confidence interval 17 to 24).",
            "The model ranks people whose g is a less well: Youden's index (sensitivity less the "
            "false alarm rate) is 0.58, against 0.79 for other people. The gap is 0.21 (95% "
            "confidence interval 0.16 to 0.26).",
        ],
    ),
    (
        from_counts(a=(80, 20, 400, 9600), b=(80, 20, 100, 9900)),
        "help",
        [
            "Among people whose g is a, the model raised a false alarm for 400 of 10,000 non-cases "
            "(4.0%, against 1.0% for other people): about 300 more than at a rate of 1.0%. "
            "The gap is "
            "3.0 points (95% confidence interval 2.6 to 3.4)."
        ],
    ),
    (
        from_counts(a=(76, 924, 0, 0), b=(172, 828, 0, 0)).drop(columns="y"),
        "opportunity",
        [
            "Of 1,000 people whose g is a, 76 were flagged (7.6%, against 17% for people whose g "
            "is b, the highest rate of any sizeable group): about 96 fewer than at a rate of 17%. "
            "The impact ratio, one rate over the other, is 0.44 (95% confidence interval 0.34 to "
            "0.57), below the usual minimum of four fifths."
        ],
    ),
    (
        from_counts(a=(500, 500, 500, 500), b=(500, 500, 500, 500)),
        "help",
        [
            "The model is no better than chance at telling cases from non-cases. The rate of cases "
            "is 50% among those who were flagged, against 50% among the rest: a gap of 0.0 points "
            "(95% confidence interval -3.1 to 3.1)."
        ],
    ),
    (
        from_counts(a=(5150, 4850, 4850, 5150), b=(5150, 4850, 4850, 5150)),
        "help",
        [
            "The model is hardly better than chance at telling cases from non-cases. The rate of "
            "cases is 52% among those who were flagged, against 48% among the rest: a gap of 3.0 "
            "points (95% confidence interval 2.0 to 4.0)."
        ],
    ),
]


@pytest.mark.parametrize(("frame", "use", "expected"), SENTENCES)
def test_sentences_of_decisions(frame, use, expected):
    assert findings(frame, use).table.sentence.tolist() == expected


@pytest.mark.parametrize(
    ("shift", "use", "kind", "words"),
    [
        (-1, "help", "under_scored", "Scores run too low for people whose g is a: "),
        (-1, "help", "missed_more", "they run too low for this group."),
        (1, "penalty", "over_scored", "Scores run too high for people whose g is a: "),
        (1, "penalty", "false_alarms", "they run too high for this group, overstating its risk."),
    ],
)
def test_shifted_scores(shift, use, kind, words):
    result = findings(groups(a=even(3000, shift), b=even(6000)), use)
    row = result.table.set_index("kind").loc[kind]
    assert (row.level, row.status) == ("a", "concern") and words in row.sentence
    if kind.endswith("scored"):
        odds = [share / (1 - share) for share in (row.level_estimate, row.reference_estimate)]
        assert np.log(odds[0] / odds[1]) == pytest.approx(-shift, abs=0.25)
        assert row.estimate == pytest.approx(row.level_estimate / row.reference_estimate)
        group = even(3000, shift)
        assert row.people == pytest.approx(abs(group.y.sum() - group.s.sum()), rel=0.3)
        interval = f"95% confidence interval {row.lower:.2f} to {row.upper:.2f}"
        assert f"is {row.estimate:.2f} ({interval})." in row.sentence
        assert f"about {rough(row.people)} {'more' if shift < 0 else 'fewer'} cases" in row.sentence


def test_base_rates_are_told_from_faults_and_narrow_scores_are_no_excuse():
    result = findings(groups(a=even(6000, mean=-2), b=even(6000)), None)
    by_kind = dict(zip(result.table.kind, result.table.sentence, strict=True))
    assert "recorded rate of cases" in result.headline and "fault" not in result.headline
    assert set(by_kind) == {"missed_more", "false_alarms"} and "policy" in result.table.advice[0]
    assert by_kind["missed_more"].endswith(
        "This reflects a lower recorded rate of cases in this group (17%)."
    )
    assert by_kind["false_alarms"].endswith(
        "This reflects a higher recorded rate of cases in this group (31%)."
    )
    table = findings(groups(a=even(6000, mean=-0.82, spread=0.5), b=even(6000))).table
    row = table.set_index("kind").loc["ranked_worse"]
    assert row.status == "concern" and row.sentence == (
        "The model ranks people whose g is a less well: AUROC (discrimination) is 0.63, against "
        "0.77 for other people. The gap is 0.14 "
        f"(95% confidence interval {-row.upper:.2f} to {-row.lower:.2f})."
    )


def test_errors_of_context_are_only_noted_unless_its_scores_or_its_threshold_differ():
    graded = groups(a=even(8000, mean=-2.2), b=even(4000, mean=-1.3), c=even(2000, mean=0))
    assert findings(graded).status == "concern"
    result = findings(graded, context="g")
    assert result.status == "unsettled" and set(result.table.status) == {"noted"}
    assert "noted" in set(result.scorecard.status) and "the model missed" in result.headline
    for fault in (even(8000, -1, -2.2), even(8000, 0, -2.2, 0.4)):
        rows = concerns(pd.concat([fault.assign(g="a"), graded.query("g != 'a'")]), context="g")
        assert "missed_more" in set(rows.kind[rows.level == "a"])
    by_level = {"column": "s", "threshold": {"value": 0.3, "feature": "g", "levels": {"a": 0.25}}}
    rows = concerns(graded, context="g", scores=[by_level])
    assert rows[["level", "why"]].to_numpy().tolist() == [["a", "base_rate"]]


@pytest.mark.parametrize(
    ("rates", "listed", "folded"),
    [
        ({"ax": 0.4, "ay": 0.4}, ["g = a"], 2),
        ({"ax": 0.45}, ["g = a and h = x"], 2),
        ({"ax": 0.6, "ay": 0.35}, ["g = a", "g = a and h = x"], 2),
        ({"ax": 0.35, "ay": 0.33}, ["g = a"], 2),
        ({"ax": 0.42, "ay": 0.32, "bx": 0.3, "cx": 0.3}, ["h = x", "g = a"], 2),
        ({"ax": 0.235, "ay": 0.235}, [], 0),
    ],
)
def test_one_cause_gives_one_finding(rates, listed, folded):
    result = findings(misses(**dict.fromkeys(["ax", "ay", "bx", "by", "cx", "cy"], 0.2) | rates))
    assert result.table.group[result.table.status == "concern"].tolist() == listed
    assert (result.groups.status == "folded").sum() >= min(folded, 1)
    concerned = result.scorecard.feature[result.scorecard.status == "concern"]
    assert set(concerned) == {
        name for name in "gh" if any(f"{name} = " in group for group in listed)
    }


def test_a_gap_in_one_context_is_named_with_it():
    same = {"ax": 0.1, "bx": 0.1, "ay": 0.3, "by": 0.3, "az": 0.2, "bz": 0.2}
    only = concerns(misses(**same | {"az": 0.45}), context="h").query("feature != 'h'")
    assert (
        only.group.tolist() == ["g = a and h = z"]
        and "other people whose h is z" in only.sentence.iloc[0]
    )
    rows = concerns(misses(**same | {"ax": 0.25, "ay": 0.45, "az": 0.35}), context="h")
    assert rows.query("feature != 'h'").group.tolist() == ["g = a"]


def test_one_bad_level_does_not_make_a_lucky_one_the_standard():
    rates = {"a": 0.6, "b": 0.27, "c": 0.22, "d": 0.22, "e": 0.28}
    table = concerns(misses(600, **rates).drop(columns="h"))
    assert table[["level", "reference"]].to_numpy().tolist() == [["a", "the rest"]]


def test_a_shift_in_one_of_several_levels_is_one_finding_even_in_points():
    frame = groups(a=even(3000, 1), b=even(3000), c=even(3000), d=even(3000))
    points = frame.assign(s=frame.s * 900)
    assert set(findings(points, None, 270).table.level) == {"a"}
    assert set(findings(points, "help", 270).table.query("status == 'concern'").level) == set("bcd")


CLEAR = from_counts(a=(4000, 1000, 1000, 4000), b=(4000, 1000, 1000, 4000))


@pytest.mark.parametrize(
    ("frame", "use", "headline"),
    [
        (CLEAR, None, "No concern: for both groups, the data rule out a large gap."),
        (
            CLEAR.drop(columns="y"),
            "penalty",
            "No concern in which people were flagged: for both groups, the data rule out a large "
            "gap.",
        ),
        (
            pd.concat([CLEAR, from_counts(c=(0, 3, 0, 0))]),
            "help",
            "No concern is proven, but the data cannot rule one out for 1 of 3 groups, which are "
            "too small to judge.",
        ),
        (
            pd.concat([CLEAR, from_counts(c=(14, 6, 4, 16))]),
            "help",
            "No concern is proven, but the data cannot rule one out for 1 of 3 groups. People "
            "whose g is c could have a miss rate up to 32 points higher.",
        ),
        (
            CLEAR.assign(g="a"),
            "help",
            "No groups could be judged, since no feature has two groups to compare.",
        ),
        (
            from_counts(
                a=(600, 400, 9, 90), b=(650, 350, 9, 90), c=(700, 300, 9, 90), d=(900, 100, 9, 90)
            ),
            "help",
            "The model missed 400 of 1,000 cases among people whose g is a (40%, against 10% for "
            "people whose g is d): about 300 more than at a rate of 10%. "
            "There are also concerns for "
            "people whose g is b, and for people whose g is c.",
        ),
    ],
)
def test_headlines(frame, use, headline):
    assert findings(frame, use).headline == headline


def test_with_no_threshold_the_headline_says_what_was_not_judged():
    result = findings(groups(a=even(9000), b=even(9000)), threshold=None)
    assert result.status == "clear" and result.headline.endswith("since no threshold is set.")


@pytest.mark.parametrize(
    ("spoilt", "share", "listed", "status"),
    [
        ("", 0, [], "clear"),
        ("a", 0.3, ["g = a"], "concern"),
        ("abcdefgh", 0.3, ["all rows"], "concern"),
        ("abcdefgh", 0.005, [], "clear"),
    ],
)
def test_where_a_new_model_is_worse(spoilt, share, listed, status):
    frame = cohort(16_000, levels="abcdefgh").drop(columns="h")
    is_lost = frame.g.isin(list(spoilt)) & (frame.id % 1000 < 1000 * share)
    result = findings(frame.assign(r=frame.s.mask(is_lost, 0.29)), judge_new_score=True)
    rows = result.table[result.table.kind == "new_model_worse"]
    assert rows.group.tolist() == listed
    assert (
        result.scorecard.set_index("feature").query("question.str.contains('new')").status["g"]
        == status
    )
    for row in rows.itertuples():
        cases = frame[(frame.y == 1) & (frame.g.isin(list(spoilt)))]
        assert row.people == (is_lost[cases.index] & (cases.s >= 0.3)).sum()


def test_find_gaps_shows_what_was_screened_and_why_not():
    frame = pd.concat([misses(ax=0.4, ay=0.4, bx=0.2, by=0.2), misses(4, cx=0.5)])
    table = (
        audit_of(frame)
        .gaps()
        .to_numeric_dataframe()
        .query("metric == 'sensitivity'")
        .set_index("level")
    )
    assert "c × x" not in table.index and table.note["c"] == "too few to judge"
    assert table.verdict[["a", "b", "c", "a × x"]].tolist() == [
        "worse",
        "better",
        "inconclusive",
        "worse",
    ]
    assert table.explained_by["a × x"] == "g = a" and table.events_needed["c"] >= 6


def test_one_bad_level_leaves_the_others_clear():
    counts = dict.fromkeys("bcd", (16_000, 4000, 2000, 18_000))
    result = findings(from_counts(a=(13_000, 7000, 2000, 18_000), **counts))
    assert result.groups.status.tolist() == ["concern", "clear", "clear", "clear"]


def test_a_majority_that_is_well_served_is_just_the_rest():
    frame = pd.concat([misses(3000, a=0.2), misses(500, b=0.3, c=0.3)]).drop(columns="h")
    assert concerns(frame).reference.tolist() == ["the rest"] * 2


def test_an_intersection_gets_its_reason_too():
    cells = {"ax": even(4000, -1.2), "ay": even(4000), "bx": even(4000), "by": even(4000)}
    frame = groups(**cells)
    table = findings(frame.assign(g=frame.g.str[0], h=frame.g.str[1])).table
    assert table.set_index("kind").loc["missed_more", ["level", "why"]].tolist() == [
        "a × x",
        "shifted",
    ]


@pytest.mark.parametrize(
    ("factor", "words"),
    [
        (1 / 3, "too low by about two thirds"),
        (0.75, "too low by about a quarter"),
        (0.58, "too low by about 42%"),
        (4 / 3, "too high by about a third"),
        (1.1, "too high by about a tenth"),
        (2.5, "too high: about 2.5 times the real rate"),
    ],
)
def test_by_how_much_risks_are_off(factor, words):
    frame = even(40_000, mean=-2.5, spread=0.4).assign(s=lambda f: f.s * factor)
    result = audit_of(frame).calibration()
    assert words in sentences.calibration(result.summary.labelled, result.bins)
