"""Each wording, from rows that are made by hand, so that every branch is held to its numbers."""

import pandas as pd
import pytest

from auditor.findings import text as findings
from auditor.findings.columns import COLUMNS
from auditor.findings.kinds import KINDS

WORDING = findings.Wording("help", True, True, "", "hospital")


def row(kind="missed_more", **values):
    numbers = {"level_estimate": 0.4, "reference_estimate": 0.2, "people": 204}
    gap = {"estimate": 0.2, "lower": 0.17, "upper": 0.24}
    names = {"group": "g = a", "reference": "the rest", "kind": kind, "metric": KINDS[kind].metric}
    return COLUMNS | numbers | gap | names | values


def sentence_of(kind="missed_more", wording=WORDING, **values):
    return findings.sentence(row(kind, **values), wording)


RATIO = {"estimate": 2, "lower": 1.7, "upper": 2.4}
AUROC = {"level_estimate": 0.63, "reference_estimate": 0.77}
LOWER = {"estimate": -0.14, "lower": -0.18, "upper": -0.11}


def test_each_kind_gives_its_gap_in_its_own_unit():
    assert sentence_of("under_scored", **RATIO) == (
        "Where g = a, scores run too low: 40% are cases, against 20% for others with the same "
        "scores (ratio 2.00; 1.70 to 2.40)."
    )
    assert sentence_of("ranked_worse", **AUROC, **LOWER) == (
        "Where g = a, cases are ranked less well: AUROC is 0.63, against 0.77 elsewhere "
        "(0.14 lower; 0.11 to 0.18)."
    )
    assert sentence_of().endswith("(20 points more; 17 to 24): about 200 more missed cases.")
    assert "(0.30 points more; 0.12 to 0.48)" in sentence_of(
        estimate=0.003, lower=0.0012, upper=0.0048
    )
    assert sentence_of("selected_less").endswith("At the higher rate, about 200 more people would.")


@pytest.mark.parametrize(
    ("reference", "is_within_context", "others"),
    [
        ("the rest", False, "elsewhere"),
        ("the rest", True, "for others in the same context"),
        ("b", False, "for b"),
        ("b", True, "for b"),
    ],
)
def test_against_whom(reference, is_within_context, others):
    assert f"against 20% {others} (" in sentence_of(
        reference=reference, is_within_context=is_within_context
    )


def test_only_what_needs_an_outcome_is_said_to_cover_some_rows():
    partial = WORDING._replace(coverage="only the approved")
    assert sentence_of(wording=partial).endswith("This covers only the approved.")
    assert "covers" not in sentence_of() + sentence_of("selected_less", partial)


def test_the_cause_follows_the_direction_of_the_gap():
    counts = {"n_pos": 30, "n_neg": 90, "base_rate": 0.25}
    assert sentence_of(why="base_rate", **counts).endswith(
        "lower base rate: 25% of the group are cases."
    )
    assert "higher base rate" in sentence_of("false_alarms", why="base_rate", **counts)
    assert sentence_of(why="shifted").endswith("Scores run lower here than outcomes warrant.")


def test_right_risks_are_not_blamed_for_the_faults_of_others():
    excuse = "Its own risks are about right on average, but the others' run"
    assert sentence_of(why="shifted", is_relative=True).endswith(f"{excuse} higher.")
    assert sentence_of("over_scored", is_relative=True).endswith(f"{excuse} lower.")


@pytest.mark.parametrize(
    ("kind", "why", "use", "is_context", "opening", "offers_threshold"),
    [
        ("missed_more", "ranking", "help", False, "Only a model", False),
        ("ranked_worse", "", "help", False, "Only a model", False),
        ("missed_more", "shifted", "help", False, "Recalibrating", True),
        ("under_scored", "", "opportunity", False, "Recalibrating", False),
        ("over_scored", "", "penalty", True, "Recalibrating", False),
        ("false_alarms", "shifted", "penalty", True, "Recalibrating", True),
        ("missed_more", "base_rate", "help", False, "Whether one threshold", False),
        ("selected_less", "", "penalty", False, "Check that", False),
    ],
)
def test_advice_fits_the_cause(kind, why, use, is_context, opening, offers_threshold):
    rows = pd.DataFrame([row(kind, why=why, status="concern", is_context=is_context)])
    advice = findings.advice(rows, use)
    assert advice.startswith(opening)
    assert ("a threshold for this group" in advice) == offers_threshold
    assert findings.advice(rows.assign(status="noted"), use) == ""


def test_a_gap_of_unknown_cause_gets_no_advice():
    assert findings.advice(pd.DataFrame([row(status="concern")]), "help") == ""


def test_a_finding_names_the_gaps_that_it_accounts_for():
    assert findings.also_accounts_for(["h = x"]) == "This also accounts for the gap where h = x."
    assert findings.also_accounts_for([]) == ""


@pytest.mark.parametrize(
    ("ratio", "text"), [(0.4419, "0.44"), (0.8, "0.80"), (0.7996, "0.7996"), (0.803, "0.803")]
)
def test_a_ratio_is_never_rounded_onto_four_fifths(ratio, text):
    assert findings.ratio_text(ratio) == text
