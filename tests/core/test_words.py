"""The analyst's own words change sentences, and nothing else."""

import pytest
from helpers import cohort

from auditor import Auditor, Plan
from auditor.core.words import Words
from auditor.text import percent

WORDS = {"people": "patients", "events": "readmissions", "flagged": "offered extra care"}


@pytest.mark.parametrize(
    ("feature", "level", "expected"),
    [
        ("site × age", "D × ≥ 80", "patients whose site is D and whose age is 80 or over"),
        ("age", "50 to < 65", "patients whose age is 50 to under 65"),
        ("age", "< 50", "patients whose age is under 50"),
        ("insurance", "(Missing)", "patients whose insurance is not recorded"),
        ("size", "2 × 4", "patients whose size is 2 × 4"),
        ("overall", "Overall", "all patients"),
    ],
)
def test_a_group_has_its_whole_name(feature, level, expected):
    assert Words(**WORDS).group(feature, level) == expected


def test_a_blank_is_the_default_and_a_long_phrase_is_refused():
    assert Words(people=" ", events="two\n lines") == Words(events="two lines")
    with pytest.raises(ValueError, match=r"words\.people"):
        Plan().but(words={"people": "x" * 41})
    with pytest.raises(ValueError, match=r"words\.patients"):
        Auditor(words={"patients": "people"})


def test_one_is_never_followed_by_a_plural():
    assert [Words().count(1), Words(**WORDS).count(1), Words(**WORDS).count(1200)] == [
        "1 person", "1 of the patients", "1,200 patients",
    ]  # fmt: skip


def test_words_are_saved_with_the_plan():
    assert dict(Plan.from_json(Auditor(cohort(), words=WORDS).plan.to_json()).words) == WORDS


@pytest.mark.parametrize(
    ("share", "text"),
    [
        (0.626, "63%"),
        (0.9914, "99%"),
        (0.95, "95%"),
        (0.995, "99.5%"),
        (0.9996, "99.96%"),
        (1, "100%"),
        (0, "0%"),
        (0.042, "4.2%"),
        (0.0031, "0.31%"),
    ],
)
def test_a_share_never_rounds_to_all_or_none(share, text):
    assert percent(share) == text
