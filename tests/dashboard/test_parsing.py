"""Numbers and bin edges as people type them."""

import pytest
from helpers import cohort

from auditor.dashboard import parsing
from tests.evaluation.test_in_force import opened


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
