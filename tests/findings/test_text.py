"""Each wording, from rows that are made by hand, so that every branch is held to its numbers."""

import pandas as pd
import pytest

from auditor.findings import text as findings
from auditor.findings.advice import advice
from auditor.findings.columns import COLUMNS, Detail
from auditor.findings.kinds import KINDS
from auditor.findings.numbers import ratio_text

WORDING = findings.Wording("help", True, True, "", "hospital")


def row(kind="missed_more", **values):
    numbers = {"level_estimate": 0.4, "reference_estimate": 0.2, "people": 204}
    gap = {"estimate": 0.2, "lower": 0.17, "upper": 0.24}
    names = {"group": "g = a", "reference": "the rest", "kind": kind, "metric": KINDS[kind].metric}
    names |= {"feature": "g", "level": "a", "pool": (), "parents": ()}
    return COLUMNS | numbers | gap | names | values


def sentence_of(kind="missed_more", wording=WORDING, **values):
    return findings.sentence(row(kind, **values), wording)


RATIO = {"estimate": 2, "lower": 1.7, "upper": 2.4}
AUROC = {"level_estimate": 0.63, "reference_estimate": 0.77}
LOWER = {"estimate": -0.14, "lower": -0.18, "upper": -0.11}


def test_each_kind_gives_its_gap_in_its_own_unit():
    assert sentence_of("under_scored", **RATIO) == (
        "Scores run too low for people whose g is a: there were about 200 more cases than expected "
        "(40%, against 20% for other people with the same scores). The ratio of the two is 2.00 "
        "(95% confidence interval 1.70 to 2.40)."
    )
    assert sentence_of("ranked_worse", **AUROC, **LOWER).endswith(
        "is 0.63, against 0.77 for other people. The gap is 0.14 (95% confidence interval 0.11 to "
        "0.18)."
    )
    assert "about 200 more than at a rate of 20%. The gap is 20 points (" in sentence_of()
    assert "0.30 points (90% confidence interval 0.12 to 0.48)" in sentence_of(
        wording=WORDING._replace(confidence_level=0.9), estimate=0.003, lower=0.0012, upper=0.0048
    )


CELL = {"feature": "g × h", "level": "a × x", "parents": ("g", "h"), "is_within_context": True}


@pytest.mark.parametrize(
    ("values", "others"),
    [
        ({}, "other people"),
        (CELL, "other people whose h is x"),
        (CELL | {"level": "a × b × x"}, "other people in the same context"),
        ({"reference": "b", "pool": ("b",)}, "people whose g is b"),
        ({"reference": "b, c", "pool": ("b", "c")}, "people in the reference groups (b, c)"),
    ],
)
def test_against_whom(values, others):
    wording = WORDING._replace(context=frozenset("h"))
    assert f"against 20% for {others}:" in sentence_of(wording=wording, **values)


@pytest.mark.parametrize(
    ("values", "wording", "has_counts"),
    [
        ({}, WORDING, True),
        ({}, WORDING._replace(population=9000), False),
        ({"slice": None}, WORDING, False),
        ({"detail": Detail.ROUNDED}, WORDING, False),
    ],
)
def test_counts_are_given_only_where_the_rate_is_their_ratio(values, wording, has_counts):
    harm = findings.harm(row(n_pos=1000, **values), wording)
    assert ("400 of 1,000" in harm) == has_counts != ("40% of cases" in harm)


def test_only_what_needs_an_outcome_is_said_to_cover_some_rows():
    partial = WORDING._replace(coverage="only the approved")
    assert sentence_of(wording=partial).endswith("This covers only the approved.")
    assert "covers" not in sentence_of() + sentence_of("selected_less", partial)


def test_the_cause_follows_the_direction_of_the_gap():
    counts = {"n_pos": 30, "n_neg": 90, "base_rate": 0.25}
    assert sentence_of(why="base_rate", **counts).endswith(
        "lower recorded rate of cases in this group (25%)."
    )
    assert "higher recorded rate" in sentence_of("false_alarms", why="base_rate", **counts)
    assert sentence_of(why="shifted").endswith("they run too low for this group.")


def test_right_risks_are_not_blamed_for_the_faults_of_others():
    excuse = "are, on average, nearer to its outcomes than those of other people, which run"
    assert sentence_of(why="shifted", is_relative=True).endswith(f"{excuse} higher.")
    assert sentence_of("over_scored", is_relative=True).endswith(f"{excuse} lower.")


@pytest.mark.parametrize(
    ("kind", "why", "use", "is_context", "opening", "offers_threshold"),
    [
        ("missed_more", "ranking", "help", False, "Check this group", False),
        ("ranked_worse", "", "help", False, "Check this group", False),
        ("missed_more", "shifted", "help", False, "Recalibrate", True),
        ("under_scored", "", "opportunity", False, "Refit", False),
        ("over_scored", "", "penalty", True, "Recalibrate", False),
        ("false_alarms", "shifted", "penalty", True, "Recalibrate", True),
        ("missed_more", "base_rate", "help", False, "Decide, as policy", False),
        ("selected_less", "", "penalty", False, "Check that", False),
    ],
)
def test_advice_fits_the_cause(kind, why, use, is_context, opening, offers_threshold):
    rows = pd.DataFrame([row(kind, why=why, status="concern", is_context=is_context)])
    advised = advice(rows, use)
    assert advised.startswith(opening)
    assert ("a threshold for this group" in advised) == offers_threshold
    assert advice(rows.assign(status="noted"), use) == ""


def test_a_gap_of_unknown_cause_still_gets_an_action():
    assert advice(pd.DataFrame([row(status="concern")]), "help").startswith("Review")


def test_a_finding_names_the_gaps_that_it_accounts_for():
    assert findings.also_accounts_for(["men"]).endswith("also accounts for the gap for men.")
    assert findings.also_accounts_for([]) == ""


@pytest.mark.parametrize(
    ("ratio", "text"), [(0.4419, "0.44"), (0.8, "0.80"), (0.7996, "0.7996"), (0.803, "0.803")]
)
def test_a_ratio_is_never_rounded_onto_four_fifths(ratio, text):
    assert ratio_text(ratio) == text
