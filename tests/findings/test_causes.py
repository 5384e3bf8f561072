"""Cohorts whose faults are planted: whom the judgement names, against whom, and for what reason."""

import numpy as np
import pandas as pd
import pytest
from helpers import from_counts, study_of
from sklearn.metrics import roc_curve

from auditor import Auditor, ConditionalThreshold
from auditor.findings.judge import Judgement
from auditor.findings.verdicts import ScreeningSettings
from tests.findings.test_judgement import even

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


def by_letters(frame):
    """A cell's first letter is its level of `g`, and any second one its level of `h`."""
    return frame.assign(g=frame.g.str[0], h=frame.g.str[1]).dropna(axis=1)


def missed(**cells):
    """Each cell has so many misses among so many cases."""
    return by_letters(from_counts(**{c: (n - m, m, 10, 90) for c, (m, n) in cells.items()}))


def selected(**cells):
    counts = {cell: (m, n - m, 0, 0) for cell, (m, n) in cells.items()}
    return by_letters(from_counts(**counts)).drop(columns="y")


def risks(n=3000, shift=0, mean=-1, spread=1.2, scrambled=0):
    """Right risks, which are then shifted, and of which a share is shuffled."""
    frame, rng = even(n, shift, mean, spread), np.random.default_rng(0)
    return frame.assign(s=frame.s.mask(rng.random(n) < scrambled, rng.permutation(frame.s)))


def scored(**cells):
    return by_letters(pd.concat(frame.assign(g=cell) for cell, frame in cells.items()))


def judge(frame, use="help", context="", reference=None, threshold=0.3):
    """Every judged row, by level and kind. One that is listed under another reads "folded"."""
    auditor = Auditor(frame, flag_means=use)
    if "y" in frame:
        auditor.add_outcome("y")
    auditor.add_score("s", threshold=0.3)
    for name in frame.columns.intersection(["g", "h"]):
        level = reference if name == "g" else None
        auditor.add_feature(name, context=name in context, reference=level)
    rows = Judgement(ScreeningSettings()).answer(study_of(auditor, threshold))
    rows["status"] = rows.status.mask((rows.explained_by != "") & ~rows.is_beneath, "folded")
    return rows.set_index(["level", "kind"]).sort_index()


@pytest.mark.parametrize("seed", range(6))
def test_only_a_real_gap_has_a_cause_and_right_risks_are_told_from_wrong_ones(seed):
    rng = np.random.default_rng(seed)
    sizes, shifts = rng.choice([200, 1000, 3000], 6), rng.choice([0, 0, -1, 1, 0.5], 6)
    cells = map(risks, sizes, shifts, rng.choice([-1, -1, -2, 0], 6))
    frame = scored(**dict(zip(["ax", "ay", "bx", "by", "cx", "cy"], cells, strict=True)))
    rows = judge(frame, None)
    folded = rows[rows.explained_by != ""]
    assert (folded.side != "").all() and set(folded.explained_by) <= set(rows.group)
    of_scores = rows.query("feature == 'g' and reference == 'the rest' and side == 'worse'")
    for (level, kind), row in of_scores.query("scores == ''").iterrows():
        sides = frame[frame.g == level], frame[frame.g != level]
        group, rest = (np.log(side.y.sum() / side.s.sum()) for side in sides)
        rest_off = {"under_scored": -rest, "over_scored": rest}
        if kind in rest_off:
            assert row.is_relative == (abs(group) <= min(np.log(1.25), rest_off[kind]))


def test_right_risks_beside_wrong_ones_are_only_relatively_off():
    rows = judge(scored(a=risks(), b=risks(shift=1))).is_relative
    assert rows["a", "under_scored"] and not rows["a", "over_scored"] and not rows["b"].any()


def test_who_is_shown_and_for_whom_more_people_are_asked():
    cells = dict.fromkeys(["ax", "ay", "bx"], (20, 100)) | {"by": (1, 4), "cx": (2000, 10_000)}
    rows = judge(missed(**cells))
    assert ("b × y", "missed_more") not in rows.index and ("a × x", "missed_more") in rows.index
    kinds = rows.index.get_level_values("kind")
    is_open = (rows.status == "unsettled") & kinds.isin(["missed_more", "ranked_worse"])
    assert is_open.any() and (rows.more_needed.notna() == is_open).all()
    alike = judge(missed(a=(2000, 10_000), b=(2000, 10_000)))
    assert alike.more_needed.xs("missed_more", level=1).isna().all()


@pytest.mark.parametrize(("shift", "kind"), [(-0.6, "under_scored"), (0.6, "over_scored")])
def test_people_at_the_same_score_are_the_cases_by_which_the_risks_are_off(shift, kind):
    group = risks(shift=shift)
    people = judge(scored(a=group, b=risks())).people["a", kind]
    assert people == pytest.approx(abs(group.y.sum() - group.s.sum()), rel=0.15)


def test_a_gap_that_is_measured_where_scores_meet_is_not_spread_over_the_whole_level():
    row = judge(scored(a=risks(9000, -1, mean=-3), b=risks(mean=0))).loc["a", "under_scored"]
    assert row.status == "concern" and row.overlap < 0.5
    cases = row.level_estimate * row.overlap * row.n
    assert row.people == pytest.approx(cases * (1 - 1 / row.estimate)) and cases < row.n_pos


def test_thresholds_are_blamed_only_in_the_feature_that_has_them():
    cells = {"ax": risks(shift=-1), "ay": risks(), "bx": risks(shift=-1), "by": risks()}
    by_level = ConditionalThreshold("g", {"a": 0.45, "b": 0.3})
    why = judge(scored(**cells), threshold=by_level).why
    assert (why["a", "missed_more"], why["x", "missed_more"]) == ("thresholds", "shifted")


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        ({"a": risks(shift=-1, mean=-1.5), "b": risks()}, "shifted"),  # and rarer too
        ({"a": risks(shift=-1), "b": risks(mean=-1.5), "c": risks(mean=0)}, "shifted"),
        ({"a": risks(30_000, -1, scrambled=0.08), "b": risks(30_000)}, "shifted"),
        ({"a": risks(shift=-0.2, mean=-2), "b": risks()}, "base_rate"),
        ({"a": risks(scrambled=0.7), "b": risks()}, "ranking"),
        ({"a": risks(spread=0.6), "b": risks(mean=-1.2, spread=1.8)}, "ranking"),
    ],
)
def test_the_main_cause_of_more_misses_is_the_one_named(cells, why):
    row = judge(scored(**cells)).loc["a", "missed_more"]
    assert (row.status, row.why) == ("concern", why)


def test_a_shift_that_the_outcomes_do_not_prove_is_not_named():
    frame = scored(a=risks(1500, -0.2), b=risks(1500, -0.2), c=risks(1500))
    row = judge(frame, None).loc["c", "false_alarms"]
    assert (row.status, row.why) == ("concern", "")


@pytest.mark.parametrize("context", ["", "g"])
@pytest.mark.parametrize("group", [risks(spread=0.7), risks(spread=1, scrambled=0.3)])
def test_a_lower_auroc_is_a_concern_whatever_its_cause(group, context):
    assert (
        judge(scored(a=group, b=risks(8000)), context=context).status["a", "ranked_worse"]
        == "concern"
    )


def test_chance_makes_no_level_the_standard_and_clears_none():
    rows = judge(missed(a=(52, 300), b=(75, 300), c=(75, 300), d=(75, 300))).xs(
        "missed_more", level=1
    )
    assert set(rows.reference) == {"the rest"} and set(rows.status) == {"unsettled"}


def test_without_the_bad_level_the_others_are_clear_only_if_they_are_surely_alike():
    for cases, status in ((300, "unsettled"), (10_000, "clear")):
        cells = dict.fromkeys("bcd", (cases // 5, cases)) | {"a": (cases // 20 * 7, cases)}
        assert judge(missed(**cells)).status["b", "missed_more"] == status


@pytest.mark.parametrize("small", [(0, 8), (2, 30)])
def test_a_small_level_is_not_among_the_best_served(small):
    cells = dict.fromkeys("abc", (600, 2000)) | {"d": (420, 2000), "e": small}
    assert judge(missed(**cells)).reference["a", "missed_more"] == "d"


@pytest.mark.parametrize("size", [15, 3000])
def test_the_reference_is_the_benchmark_though_another_level_is_selected_more(size):
    frame = selected(a=(1800, 3000), b=(size // 3, size), c=(450, 3000))
    assert judge(frame, "opportunity", reference="b").reference["c", "selected_less"] == "b"


def test_picking_the_highest_rate_as_benchmark_is_paid_for():
    frame = selected(a=(120, 300), b=(750, 1500), c=(28, 50))
    assert judge(frame, "opportunity").status["a", "selected_less"] == "unsettled"


@pytest.mark.parametrize("group", [(480, 1000), (15, 40)], ids=["small gap", "unproven gap"])
def test_a_surer_benchmark_steps_in_only_where_it_proves_a_gap(group):
    rows = judge(selected(a=group, b=(500, 1000), c=(26, 50)), "opportunity")
    assert rows.reference["a", "selected_less"] == "c"


def test_a_level_stands_while_its_gap_does_without_one_context():
    cells = {"ax": (7000, 10_000), "ay": (700, 1000), "bx": (790, 1000), "by": (910, 1000)}
    rows = judge(selected(**cells), "opportunity", context="h")
    assert rows.group[rows.status == "concern"].tolist() == ["g = a"]


@pytest.mark.parametrize(("cell", "shift", "use"), [("by", 1.2, "penalty"), ("ax", -1.2, "help")])
def test_one_cell_that_is_off_accounts_for_the_gaps_of_its_levels(cell, shift, use):
    cells = dict.fromkeys(["ax", "ay", "bx", "by"], risks(5000)) | {cell: risks(5000, shift)}
    rows, name = judge(scored(**cells), use), f"g = {cell[0]} and h = {cell[1]}"
    assert set(rows.group[rows.status == "concern"]) == {name}
    assert set(rows.loc[[*cell]].query("side == 'worse'").explained_by) == {name}


def test_among_several_causes_each_echo_names_a_finding():
    cells = {"ax": risks(1000, 0.5, 0), "ay": risks(1000, mean=0), "az": risks(1000, mean=0)}
    rows = judge(scored(**cells, bx=risks(1000), by=risks(1000, 1)), None)
    folded = rows[rows.status == "folded"]
    assert set(folded.explained_by) <= set(rows.group[rows.status == "concern"])


def test_a_level_is_better_in_its_own_right_where_none_is_worse():
    rows = judge(
        missed(a=(100, 1000), b=(2000, 10_000), c=(2000, 10_000), d=(2000, 10_000)), "penalty"
    )
    assert rows.loc[("a", "missed_more"), ["side", "explained_by"]].tolist() == ["better", ""]


@pytest.mark.parametrize("use", ["opportunity", "penalty"])
def test_thresholds_that_were_tuned_by_level_do_not_hide_a_gap_in_selection(use):
    frame = scored(a=risks(mean=-2.5), b=risks(mean=0))
    tuned = {}
    for level, rows in frame.groupby("g"):
        false_alarms, hits, cuts = roc_curve(rows.y, rows.s)
        tuned[level] = float(cuts[np.argmax(hits - false_alarms)])
    rows = judge(frame, use, threshold=ConditionalThreshold("g", tuned))
    assert (rows.xs("selected_less", level=1).status == "concern").any()


def test_a_level_is_never_its_own_echo():
    row = judge(scored(a=risks(3000, scrambled=0.5), b=risks(3000, -0.2)), None).loc["a"]
    assert row.status["missed_more"] == "concern" and "g = a" not in set(row.explained_by)


def test_a_context_that_shows_little_does_not_single_out_the_other():
    frame = missed(ax=(3, 15), ay=(300, 3000), bx=(2550, 15_000), by=(600, 3000))
    assert judge(frame, context="h").status["b", "missed_more"] == "concern"


@pytest.mark.parametrize(
    ("misses", "reference"),
    [
        ((2300, 2300, 2300, 2300, 2000), "the rest"),  # e is surely best, but by little
        ((3000, 3000, 3000, 2400, 2300), "e"),
    ],
)
def test_the_best_served_level_is_the_standard_only_for_a_large_gap(misses, reference):
    cells = {level: (count, 10_000) for level, count in zip("abcde", misses, strict=True)}
    assert judge(missed(**cells)).reference["a", "missed_more"] == reference


def test_in_points_a_majority_is_not_blamed_for_the_gap_of_the_others():
    frame = scored(a=risks(9000, 1), b=risks(2000), c=risks(2000))
    rows = judge(frame.assign(s=900 * frame.s), None, threshold=270)
    assert set(rows.xs("under_scored", level=1).status[["b", "c"]]) == {"concern"}


@pytest.mark.parametrize(("shift", "status"), [(-1, "concern"), (-0.25, "folded")])
def test_opposite_a_level_that_is_off_only_right_risks_are_an_echo(shift, status):
    rows = judge(scored(a=risks(shift=0.5), b=risks(shift=shift)), None)
    assert (rows.status["a", "over_scored"], rows.status["b", "under_scored"]) == (
        "concern",
        status,
    )


def test_no_reason_is_given_for_cells_among_which_there_is_no_gap():
    frame = scored(**dict.fromkeys(["ax", "ay", "bx", "by"], risks(300)))
    rows = judge(frame, threshold=ConditionalThreshold("g", {"a": 0.3, "b": 0.301}))
    assert set(rows.why[~rows.is_declared]) == {""}


def concerns(*arguments):
    rows = judge(*arguments)
    return set(rows.group[rows.status == "concern"])


def test_a_gap_in_one_cell_is_named_though_neither_of_its_levels_has_a_finding():
    cells = dict.fromkeys(["ay", "by", "bz"], (150, 300)) | {"ax": (135, 300), "bx": (105, 300)}
    assert concerns(selected(**cells), "opportunity") == {"g = b and h = x"}


def test_a_level_is_not_split_by_a_feature_that_does_not_lean():
    cells = dict.fromkeys(["ay", "az", "by"], (500, 1000)) | {"ax": (250, 1000), "bx": (350, 1000)}
    assert "h = x" in concerns(selected(**cells), "opportunity")


def test_a_level_whose_gap_lies_in_another_features_level_is_no_concern():
    cells = dict.fromkeys(["ax", "ay", "az"], (600, 3000)) | {
        "bx": (1350, 3000),
        "by": (1050, 3000),
    }
    groups = concerns(missed(**cells))
    assert "g = b" in groups and "h = x" not in groups


def test_a_hint_from_a_small_cell_does_not_overrule_a_level_with_a_finding():
    cells = dict.fromkeys(["ax", "ay", "by"], (150, 300)) | {"az": (180, 300), "bx": (15, 50)}
    groups = concerns(selected(**cells), "opportunity")
    assert "h = x" in groups and "g = b and h = x" not in groups


@pytest.mark.parametrize(
    ("shift", "use", "kind"),
    [(-1, None, "under_scored"), (-1, "help", "under_scored"), (1, None, "over_scored")],
)
def test_two_levels_that_are_off_are_named_and_not_the_cells_that_are_right(shift, use, kind):
    cells = {g + h: risks(1000, shift * ((g == "a") + (h == "z"))) for g in "abc" for h in "xyz"}
    listed = judge(scored(**cells), use).query("status in ['concern', 'noted']").index
    assert {("a", kind), ("z", kind)} <= set(listed)
    assert {level for level, _ in listed} == {"a", "z", "a × z", "Overall"}


def test_labels_that_are_marked_down_are_shifted():
    frame = scored(a=risks(6000, -1.5), b=risks(6000), c=risks(6000))
    rows = judge(frame.assign(s=0.2 + 0.2 * np.digitize(frame.s, [0.3, 0.6])))
    assert rows.loc[("a", "missed_more"), "why"] == "shifted"
