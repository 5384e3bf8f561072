"""Page one's rows, the scorecard's answers and the headline, against recounts."""

import pandas as pd
import pytest
from helpers import from_counts

from auditor.api.workspace import Workspace
from auditor.findings import section
from auditor.findings.kinds import ERRORS, NEW_MODEL, SELECTION
from auditor.text import percent, rough
from tests.findings.test_judgement import CLEAR, audit_of, even, findings, groups, misses
from tests.findings.test_scorecard import new_model

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


def problems(*arguments, **settings):
    return section.SECTIONS[0].problems(audit_of(*arguments, **settings))


def answer(result, question, feature="g"):
    return result.scorecard.set_index(["feature", "question"]).answer[feature, question]


def test_a_group_and_its_far_worse_part_each_have_a_row():
    rates = {"ax": 0.6, "ay": 0.35, "bx": 0.12, "by": 0.2, "cx": 0.12, "cy": 0.28}
    frame = misses(**rates)
    whole, part = problems(frame, words={"people": "patients", "events": "falls"})
    assert (whole.number, part.number) == ("1", "")
    assert part.group == "Patients whose g is a and whose h is x"
    cases = frame[frame.y == 1].assign(missed=lambda rows: rows.s < 0.3)
    for problem, inside in ((whole, cases.g == "a"), (part, cases.g + cases.h == "ax")):
        own, other = cases.missed[inside], cases.missed[~inside]
        assert f"missed {own.sum():,} of {len(own):,} falls" in problem.harm
        assert f"about {rough(own.sum() - other.mean() * len(own))} more" in problem.harm
        assert [bar.value for bar in problem.bars] == pytest.approx([own.mean(), other.mean()])
        assert problem.measure == "Falls missed" and "95% confidence" in problem.certainty
        assert problem.action and len(problem.harm.split()) <= 45


def test_the_headline_leads_with_the_misses_and_then_gives_their_cause():
    frame = groups(a=even(3000, -1), b=even(6000))
    result, cases = findings(frame), frame.query("g == 'a' and y == 1")
    assert result.table.kind[0] == "under_scored"
    assert result.headline.startswith(f"The model missed {(cases.s < 0.3).sum()} of {len(cases)} ")
    assert "a fault in the scores" in result.headline


def test_the_headline_names_three_further_groups_and_counts_the_rest():
    counts = {name: (600 + 10 * n, 400 - 10 * n, 9, 90) for n, name in enumerate("abcdef")}
    headline = findings(from_counts(**counts, z=(9000, 1000, 90, 900))).headline
    assert headline.endswith("is c, for people whose g is d, and for 2 more groups.")


DECIDED = from_counts(a=(560, 440, 0, 0), b=(210, 790, 0, 0), c=(230, 770, 0, 0)).drop(columns="y")


def test_a_penalty_is_told_by_its_flag():
    settings = {"words": {"people": "applicants", "flagged": "declined"}}
    result = findings(DECIDED, "penalty", **settings)
    assert result.headline == (
        "Of 1,000 applicants whose g is a, 560 were declined (56%, against 21% for applicants "
        "whose g is b, the lowest rate of any sizeable group): about 350 more than at a rate of "
        "21%. Put the other way, 44% were not declined, against 79%: an impact ratio of 0.56, "
        "below the usual minimum of four fifths."
    )
    assert answer(result, SELECTION) == "a: 56% declined, against 21%"
    assert "Declined more often" in section.card(result, result.table)


def test_a_reference_is_not_said_to_have_the_best_rate_unless_it_has():
    headline = findings(DECIDED, "penalty", features=[{"column": "g", "reference": "c"}]).headline
    assert "23% for people whose g is c)" in headline and "lowest" not in headline


def test_under_weights_a_share_is_not_given_as_a_count():
    frame = DECIDED.assign(w=1 + DECIDED.index % 3)
    rows = frame[frame.g == "a"]
    share = rows.w[rows.s > 0.3].sum() / rows.w.sum()
    (problem,) = problems(frame, "penalty", weight="w")
    assert problem.harm.startswith(f"{percent(share)} of these people were flagged")


def test_with_no_concern_a_cell_gives_the_far_end_of_the_widest_interval():
    for frame, opening in [
        (CLEAR, "No large gap;"),
        (pd.concat([CLEAR, from_counts(c=(14, 6, 4, 16))]), "c:"),
    ]:
        audit = Workspace.of(audit_of(frame))
        upper = 100 * audit.judged.query("kind == 'missed_more'").upper.max()
        points = f"{upper:.{int(upper < 10)}f} points"
        assert answer(audit.findings(), ERRORS) == f"{opening} possibly up to {points} more missed"
        assert not problems(frame)
    few = findings(pd.concat([CLEAR, from_counts(c=(0, 3, 0, 0))]))
    assert answer(few, ERRORS) == "Some groups could not be judged"


def test_a_model_that_does_not_work_is_a_problem():
    (problem,) = problems(from_counts(a=(500, 500, 500, 500), b=(500, 500, 500, 500)))
    assert problem.group == "All people" and "no better than chance" in problem.harm
    assert "do not use this model" in problem.action


def test_a_new_model_is_held_against_the_current_one():
    result = findings(new_model(a=(2000, 200), b=(20_000, 0)), judge_new_score=True)
    assert result.headline.startswith(
        "The new model, r, is worse for people whose g is a: its miss rate is 20%, against 10% for "
        "s: about 200 more misses."
    )
    assert answer(result, NEW_MODEL) == "a: miss rate 20%, against 10%"


def test_answers_and_the_analysts_words_are_text_and_answers_are_printed_only_on_request():
    result = findings(DECIDED, "penalty", words={"people": "<i>{0}", "flagged": "<i>{0}"})
    table = section.scorecard_table(result.scorecard, with_answers=True)
    assert "56% &lt;i&gt;{0}" in table and "Concern" in table
    assert "<i>" not in table + section.card(result, result.table)
    assert "56%" not in section.scorecard_table(result.scorecard)


def test_an_unsettled_cell_names_no_clear_group():
    result = findings(
        from_counts(a=(7000, 3000, 2000, 8000), b=(7000, 3000, 2000, 8000), c=(0, 9, 2, 20))
    )
    assert answer(result, ERRORS) == "Some groups could not be judged"
