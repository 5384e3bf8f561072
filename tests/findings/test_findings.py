"""What is a finding, against whom, in which order, and whether its sentence is true."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import cohort, from_counts
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

from auditor import Auditor, ConditionalThreshold
from auditor.findings.kinds import ERRORS, MEANING, RANKING, SELECTION, WORKS
from auditor.findings.scorecard import leading_ranks

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")
USES = [None, "help", "opportunity", "penalty"]


def findings(frame, use=None, threshold=0.3, by=None, **options):
    auditor = Auditor(frame, flag_means=use)
    if "y" in frame:
        auditor.add_outcome("y", allow_blank=True)
    auditor.add_score("s", threshold=threshold)
    for name, settings_ in (by or {"g": {}}).items():
        auditor.add_feature(name, **settings_)
    return auditor.findings("s", **options)


def listed(result, status="concern"):
    rows = result.table[result.table.status == status]
    return set(zip(rows.level, rows.kind, strict=True))


def card(result, feature="g"):
    return result.scorecard.set_index(["feature", "question"]).status[feature].to_dict()


def shifted(frame, where, by):
    return frame.assign(s=expit(logit(frame.s) + by * where))


TRADE = from_counts(a=(500, 500, 100, 900), b=(800, 200, 400, 600))


@pytest.mark.parametrize(
    ("use", "concerns", "noted"),
    [
        (None, {("a", "missed_more"), ("b", "false_alarms")}, set()),
        ("help", {("a", "missed_more")}, {("b", "false_alarms")}),
        ("opportunity", {("a", "missed_more"), ("a", "selected_less")}, {("b", "false_alarms")}),
        ("penalty", {("b", "false_alarms"), ("b", "selected_less")}, {("a", "missed_more")}),
    ],
)
def test_the_use_decides_who_is_harmed(use, concerns, noted):
    result = findings(TRADE, use)
    assert (listed(result), listed(result, "noted"), result.status) == (concerns, noted, "concern")
    assert re.findall(r"whose g is (\w)", result.headline)[0] == result.table.level[0]
    assert result.table.status.is_monotonic_increasing
    selection = "concern" if use in ("opportunity", "penalty") else "not_applicable"
    of_scores = {MEANING: "not_applicable", RANKING: "clear"}
    assert card(result) == {SELECTION: selection, ERRORS: "concern", **of_scores}


def test_a_noted_gap_is_no_reason_to_fail():
    result = findings(from_counts(a=(8000, 2000, 1600, 8400), b=(8000, 2000, 1000, 9000)), "help")
    assert result.status == "clear" and listed(result, "noted") == {("a", "false_alarms")}
    assert re.search("is noted: .*whose g is a", result.headline)
    assert "No concern" in result.headline
    assert card(result)[ERRORS] == "noted"


@pytest.mark.parametrize(
    ("missed", "others", "options", "status"),
    [
        (25_100, 20_000, {}, "concern"),
        (25_000, 20_000, {}, "unsettled"),  # at the bound is not past it
        (24_000, 20_000, {}, "clear"),
        (24_000, 20_000, {"tolerance": 0.03}, "concern"),
        (24_000, 20_000, {"ratio_tolerance": 1.1}, "concern"),
        (1520, 1000, {}, "concern"),
        (1500, 1000, {}, "unsettled"),
        (1200, 1000, {}, "clear"),
        (4000, 1000, {"ratio_tolerance": 5}, "clear"),
        (0, 0, {}, "clear"),
        (99_000, 98_000, {}, "concern"),  # half as many are caught
    ],
)
def test_a_gap_counts_past_either_bound(missed, others, options, status):
    frame = from_counts(
        a=(100_000 - missed, missed, 0, 9999), b=(100_000 - others, others, 0, 9999)
    )
    assert findings(frame, "help", **options).status == status


@pytest.mark.parametrize(
    ("selected", "best", "n", "status"),
    [
        (3950, 5000, 10_000, "concern"),
        (4000, 5000, 10_000, "unsettled"),
        (4300, 5000, 10_000, "clear"),
        (14, 20, 40, "unsettled"),
        (0, 9, 9, "unsettled"),
    ],
)
def test_four_fifths_needs_no_outcome(selected, best, n, status):
    frame = from_counts(a=(selected, n - selected, 0, 0), b=(best, n - best, 0, 0)).drop(
        columns="y"
    )
    result = findings(frame, "opportunity")
    assert result.status == status and card(result, "overall") == {WORKS: "not_applicable"}
    assert ("could have an impact ratio as low as 0.41" in result.headline) == (selected == 14)
    assert findings(frame.assign(s=1 - frame.s), "penalty").status == status


def test_with_no_outcome_the_use_is_asked_for_and_help_settles_nothing():
    frame = TRADE.drop(columns="y")
    with pytest.raises(ValueError, match="flag_means"):
        findings(frame)
    result = findings(frame, "help")
    assert result.status == "unsettled" and "no outcomes are known" in result.headline


def test_a_lucky_small_benchmark_hides_no_gap():
    frame = from_counts(a=(500, 500, 0, 0), b=(370, 630, 0, 0), few=(23, 22, 0, 0)).drop(
        columns="y"
    )
    (row,) = findings(frame, "opportunity").table.itertuples()
    assert (row.level, row.reference, row.estimate) == ("b", "a", pytest.approx(0.74))


THREE = from_counts(a=(700, 300, 0, 50), b=(800, 200, 0, 50), c=(900, 100, 0, 50))


@pytest.mark.parametrize(
    ("reference", "held_against"), [("a", ["the rest"]), ("b", ["b", "c"]), ("c", ["c", "c"])]
)
def test_others_are_held_against_the_reference_and_it_against_them(reference, held_against):
    result = findings(THREE, "help", by={"g": {"reference": reference}})
    rows = result.table.query("kind == 'missed_more'").sort_values("level")
    assert (rows.level.tolist(), rows.reference.tolist()) == ([*"ab"[: len(rows)]], held_against)


def test_an_absent_reference_is_named():
    with pytest.raises(ValueError, match="no level 'z'"):
        findings(THREE, by={"g": {"reference": "z"}})


def test_when_most_share_a_harm_the_best_served_are_the_standard():
    levels = dict.fromkeys("abcd", (1460, 540, 0, 50)) | {"e": (1700, 300, 0, 50)}
    table = findings(from_counts(**levels), "help").table
    assert table.level.tolist() == list("abcd") and set(table.reference) == {"e"}
    assert table.people.tolist() == [240] * 4


def test_order_follows_people_and_a_grave_gap_stays_on_page_one():
    sizes = dict(zip("abcde", (1000, 3000, 2000, 900, 800), strict=True))
    levels = {name: (n * 7 // 10, n * 3 // 10, 0, 50) for name, n in sizes.items()}
    frame = from_counts(**levels, best=(8000, 2000, 0, 50), grave=(4, 36, 0, 50))
    table = findings(frame, "help", by={"g": {"reference": "best"}}).table
    table = table.query("kind == 'missed_more'")
    assert table.level.tolist() == [*"bcade", "grave"] and table.people.tolist()[::5] == [300, 28]
    assert leading_ranks(table, 2) == [1, 2, 6]


def test_seven_rows_are_never_a_finding():
    frame = from_counts(a=(900, 100, 100, 900), few=(0, 4, 3, 0))
    result = findings(frame, "opportunity")
    assert result.table.empty and result.status == "unsettled"
    assert result.groups.set_index("level").too_few.to_dict() == {"a": False, "few": True}


@pytest.mark.parametrize("use", [None, "help"])
def test_the_well_calibrated_side_is_not_called_faulty(use):
    frame = cohort(20_000, levels="aaab")
    result = findings(shifted(frame, frame.g == "b", -0.9), use)
    assert set(result.table.level) == {"b"}
    assert "they run too low for this group" in " ".join(result.table.sentence)
    assert result.groups.set_index("level").explained_by["a"] in ("g = b", "")


def test_under_a_penalty_it_is_still_harmed_and_told_why():
    frame = cohort(20_000, levels="aaab")
    table = findings(shifted(frame, frame.g == "b", -0.9), "penalty").table
    row = table.set_index(["level", "kind"]).loc["a", "false_alarms"]
    assert (
        row.status == "concern"
        and "nearer to its outcomes than those of other people, which run lower" in row.sentence
    )


def test_why_a_group_is_missed_more():
    frame, rng = cohort(30_000), np.random.default_rng(5)
    is_a = frame.g == "a"
    rarer = shifted(frame, is_a, -1)
    causes = {
        "shifted": rarer,
        "base_rate": rarer.assign(y=rng.random(len(frame)) < rarer.s),
        "ranking": frame.assign(s=frame.s.mask(is_a, rng.permutation(frame.s))),
    }
    for why, rows in causes.items():
        for context in (False, True):
            table = findings(rows, "help", by={"g": {"context": context}}).table
            row = table.set_index(["level", "kind"]).loc["a", "missed_more"]
            assert (row.why, row.status == "noted") == (why, context and why == "base_rate")
            assert ("a threshold for this group" in row.advice) == (why == "shifted")


@pytest.mark.parametrize("use", [None, "opportunity", "penalty"])
def test_a_threshold_by_protected_group_is_never_advised_and_is_warned_of(use):
    frame = cohort(9000)
    result = findings(shifted(frame, frame.g == "a", 1 if use == "penalty" else -1), use)
    assert "Refit" in result.table.advice[0] and "threshold" not in result.table.advice[0]
    by_level = ConditionalThreshold("g", {"a": 0.1, "b": 0.3, "c": 0.3})
    set_by_hand = findings(frame, use, by_level)
    assert "generally unlawful" in set_by_hand.cautions[0] and set_by_hand.status == "concern"
    assert set(set_by_hand.table.why) - {""} == {"thresholds"}
    assert not findings(frame, use, by_level, by={"g": {"context": True}}).cautions


def selections(rates, n=1000):
    cells = [(*cell, place < rate * n) for cell, rate in rates.items() for place in range(n)]
    return pd.DataFrame(cells, columns=["g", "h", "s"]).astype({"s": float})


def test_a_level_stands_and_a_part_of_it_that_is_far_worse_is_named_beneath_it():
    rates = {"af": 0.5, "am": 0.5, "bf": 0.35, "bm": 0.15, "cf": 0.5, "cm": 0.5}
    by = {"g": {}, "h": {}}
    result = findings(selections(rates), "opportunity", by=by)
    assert result.table[["rank", "level"]].to_numpy().tolist() == [[1, "b"], [1, "b × m"]]
    assert (
        result.table.estimate.tolist() == pytest.approx([0.5, 0.3])
        and "also" not in result.headline
    )
    alike = findings(selections(rates | {"bf": 0.18}), "opportunity", by=by)
    assert alike.table.level.tolist() == ["b"] and card(alike, "h")[SELECTION] != "concern"


def test_two_causes_that_meet_are_no_third_entry():
    rates = {
        g + h: 0.8 * first * second
        for g, first in zip("ab", (1, 0.6), strict=True)
        for h, second in zip("xyz", (1, 0.95, 0.5), strict=True)
    }
    result = findings(selections(rates), "opportunity", by={"g": {}, "h": {}})
    assert sorted(result.table.drop_duplicates("rank").level) == ["b", "z"]
    assert "also a concern for people whose h is z" in result.headline


def test_context_is_compared_within_and_never_judged_on_selection():
    rates = {"ax": 0.6, "bx": 0.6, "ay": 0.2, "by": 0.2, "az": 0.05, "bz": 0.13}
    result = findings(selections(rates), "opportunity", by={"g": {}, "h": {"context": True}})
    assert result.table[["level", "reference"]].to_numpy().tolist() == [["a × z", "b × z"]]
    assert (card(result)[SELECTION], card(result, "h")[SELECTION]) == ("concern", "not_applicable")


@pytest.mark.parametrize(
    ("change", "threshold", "words"),
    [
        (lambda s: s * 0 + 0.4, 0.3, "the same score"),
        (lambda s: 1 - s, 0.7, "reversed"),
        (lambda s: s.to_numpy()[::-1], 0.3, "no better than chance"),
        (lambda s: s, 2, "No people were flagged"),
        (lambda s: s, 0, "All people were flagged"),
    ],
)
def test_a_model_that_does_not_work_comes_first(change, threshold, words):
    frame = cohort(3000)
    result = findings(frame.assign(s=change(frame.s)), threshold=threshold)
    assert words in result.headline and card(result, "overall")[WORKS] == "concern"
    assert card(findings(frame), "overall") == {WORKS: "clear"}
    assert card(findings(frame[:12]), "overall") == {WORKS: "unsettled"}


def test_unknown_outcomes_that_differ_between_groups_are_reported():
    frame = cohort(3000)
    for share, cautions in ((0.2, 0), (0.5, 1)):
        blank = np.random.default_rng(0).random(3000) < np.where(frame.g == "a", share, 0.2)
        result = findings(frame.assign(y=frame.y.mask(blank)))
        assert (
            len(result.cautions) == cautions
            and f"only the {(~blank).sum():,} rows" in result.headline
        )
    assert f"{blank[frame.g == 'a'].mean():.0%} of people whose g is a" in result.cautions[0]


def test_outcomes_of_the_approved_alone_give_no_error_rates():
    frame = cohort(6000)
    result = findings(frame.assign(y=frame.y.mask(frame.s >= 0.3)), "penalty")
    assert card(result)[ERRORS] == "not_applicable" and "cannot be counted" in result.cautions[0]
    assert f"only the {(frame.s < 0.3).sum():,} approved rows" in result.headline


@pytest.mark.parametrize("decimals", [1, 2, 3, 4])
def test_ties_are_not_called_duplicates(decimals):
    frame = cohort(6000, levels="a" * 30 + "b").round(decimals)
    assert (
        not findings(frame).cautions and not findings(frame.drop(columns="y"), "penalty").cautions
    )


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))]
)
def test_whatever_is_folded_is_folded_under_a_finding(seed):
    frame, rng = (
        cohort(12_000, seed, "abcd").assign(k=lambda f: f.id % 3),
        np.random.default_rng(seed),
    )
    groups = [frame.g == "a", frame.h == "x", (frame.g == "b") & (frame.k == 0), frame.k == 1]
    shift = sum(group * rng.choice([0, 0, -1, 1]) for group in groups)
    by = {"g": {}, "h": {}, "k": {"context": seed % 3 == 0}}
    result = findings(shifted(frame, shift, 1), USES[seed % 4], by=by)
    causes = result.groups.explained_by[result.groups.status == "folded"]
    assert set(causes) <= set(result.table.group) and (result.status == "concern") == (
        shift.nunique() > 1
    )
    assert set(result.groups.group[result.groups.status.isin(["concern", "noted"])]) == set(
        result.table.group
    ) - {"all rows"}


CELLS = st.tuples(*[st.integers(0, 400)] * 4)


@pytest.mark.slow
@settings(max_examples=60)
@given(
    st.dictionaries(st.sampled_from("abcd"), CELLS.filter(sum), min_size=2), st.sampled_from(USES)
)
def test_every_sentence_is_true_and_the_parts_agree(groups, use):
    frame = from_counts(**groups)
    result, frame["flag"] = findings(frame, use), frame.s > 0.5
    rates = {
        "missed_more": lambda rows: 1 - rows.flag[rows.y == 1],
        "false_alarms": lambda rows: rows.flag[rows.y == 0],
        "selected_less": lambda rows: rows.flag != (use == "penalty"),
    }
    for row in result.table[result.table.kind.isin(rates)].itertuples():
        others = frame.g.isin(groups if row.reference == "the rest" else row.reference.split(", "))
        group, other = (
            rates[row.kind](frame[at])
            for at in (frame.g == row.level, others & (frame.g != row.level))
        )
        gap = group.mean() - other.mean()
        assert (row.level_estimate, row.reference_estimate) == pytest.approx(
            (group.mean(), other.mean())
        )
        assert row.people == pytest.approx(abs(gap) * len(group), abs=0.51) and len(group) >= 10
        printed = [float(share) / 100 for share in re.findall(r"([\d.]+)%", row.sentence)[:2]]
        whole, part = (int(n.replace(",", "")) for n in re.findall(r"\d[\d,]*", row.sentence)[:2])
        whole, part = (whole, part) if row.kind == "selected_less" else (part, whole)
        is_complement = bool(re.search("caught|avoided", row.sentence))
        if row.kind == "selected_less":
            is_complement = ("not flagged (" in row.sentence) != (use == "penalty")
        assert (whole, whole - part if is_complement else part) == (len(group), group.sum())
        if is_complement:
            printed = [1 - share for share in printed]
        assert printed == pytest.approx([group.mean(), other.mean()], abs=0.0051)
        ends = [float(end) for end in re.search(r"(-?[\d.]+) to ([\d.]+)\)", row.sentence).groups()]
        high, low = sorted([group.mean(), other.mean()], reverse=True)
        is_past_ratio = high > 1.5 * low or 1 - low > 1.5 * (1 - high)
        if row.kind == "selected_less":
            assert row.lower <= row.estimate == pytest.approx(group.mean() / other.mean())
            assert row.estimate < 0.8 or is_past_ratio
            assert ends == pytest.approx([row.lower, row.upper], abs=0.0051)
        else:
            assert 0 < gap == pytest.approx(row.estimate) and (gap > 0.05 or is_past_ratio)
            assert ends == pytest.approx([100 * row.lower, 100 * row.upper], abs=0.51)
    has_concern = (result.table.status == "concern").any()
    assert (
        (result.status == "concern") == has_concern == (result.scorecard.status == "concern").any()
    )
    assert (
        has_concern != result.headline.startswith(("No concern", "No groups"))
        and result.table["rank"].is_monotonic_increasing
    )
    assert result.groups.group.is_unique and set(result.groups.level) == set(groups)


def test_the_group_whose_scores_are_noisy_leads_and_not_the_majority_beside_it():
    frame = cohort(60_000, levels="abbbc")
    noise = np.random.default_rng(7).normal(0, 1.5, len(frame))
    result = findings(shifted(frame, frame.g == "a", noise), "help")
    assert set(result.table.level) == {"a"} and "fault in the scores" in result.headline
    two = findings(shifted(frame, frame.g == "a", noise).replace({"g": {"c": "b"}}), "help")
    assert two.table.level[0] == "a"


@pytest.mark.parametrize("followed", [0, 30])
def test_errors_are_unsettled_where_hardly_any_of_the_unflagged_has_an_outcome(followed):
    frame = cohort(100_000, levels="ab")
    is_lost = (frame.s < 0.3) & ((frame.s < 0.3).cumsum() > followed)
    result = findings(frame.assign(y=frame.y.mask(is_lost)), "help")
    assert (result.status, card(result)[ERRORS]) == ("unsettled", "unsettled")
    assert re.search(
        "one side of the threshold|all people who were not flagged", result.cautions[0]
    )


def test_outcomes_that_one_group_lacks_on_one_side_make_no_gap():
    frame = cohort(9000)
    result = findings(frame.assign(y=frame.y.mask((frame.s < 0.3) & (frame.g == "a"))))
    assert (
        result.table.empty
        and "whose g is a. Misses, false alarms and discrimination are not" in result.cautions[-1]
    )


@pytest.mark.parametrize("others", [[f"g{i}" for i in range(64)], ["Unknown"]])
def test_a_benchmark_that_is_selected_less_than_the_rest_is_a_concern(others):
    counts = dict.fromkeys(others, (90, 60, 0, 0)) | {"big": (90, 210, 0, 0)}
    frame = from_counts(**counts).drop(columns="y")
    (row,) = findings(frame, "opportunity").table.itertuples()
    assert (row.level, row.reference, row.estimate) == ("big", "the rest", pytest.approx(0.5))


def test_where_a_lower_score_is_positive_scores_that_were_raised_run_too_high():
    frame = cohort(9000)
    auditor = Auditor(frame.assign(s=700 - 50 * logit(frame.s) + 50 * (frame.g == "a")), "help")
    auditor.add_outcome("y")
    auditor.add_score("s", threshold=742, lower_is_positive=True)
    auditor.add_feature("g")
    sentences = " ".join(auditor.findings("s").table.query("level == 'a'").sentence)
    assert (
        "Scores run too high" in sentences
        and "they run too high" in sentences
        and " low" not in sentences
    )
