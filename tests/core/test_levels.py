"""Features, outcomes and scores as they enter an audit."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import audit, cohort, measure
from hypothesis import given
from hypothesis import strategies as st

from auditor import Auditor, InferenceConfig
from auditor.core.data.grouping import by_bins, by_value


def sizes(values, missing="include", **options):
    auditor = audit({"y": 0, "s": 0.5, "g": values}, "n", by=())
    auditor.add_feature("g", **options)
    result = auditor.evaluate_metrics("s", inference=InferenceConfig(missing=missing))
    return [(name, level.metrics["n"].score) for name, level in result.features["g"].levels.items()]


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (["NA", "None", "EU", None], ["EU", "NA", "None", "(Missing)"]),
        (["01", "001", "1"], ["001", "01", "1"]),
        ([2.0, 1.0, np.nan], ["1", "2", "(Missing)"]),
        (pd.array([10, 2, None], "Int64"), ["2", "10", "(Missing)"]),
        (["b10", "B2", "-1", "-5", " "], ["-5", "-1", "B2", "b10", "(Missing)"]),
        (np.float32([0.7, 0.1]), ["0.1", "0.7"]),
        ([True, False], ["False", "True"]),
        (["70+", "[10-20)", "<10"], ["<10", "[10-20)", "70+"]),
        (pd.to_datetime(["2024-02-01", "2024-01-01"]), ["2024-01-01", "2024-02-01"]),
        (["(Missing)", None], ["(Missing) (2)", "(Missing)"]),
    ],
)
def test_level_names_and_order(values, levels):
    assert sizes(values) == [(level, 1) for level in levels]


def test_a_categorical_keeps_its_order_and_empty_levels():
    values = pd.Categorical(["low", "high", None], ["low", "mid", "high"])
    assert sizes(values) == [("low", 1), ("mid", 0), ("high", 1), ("(Missing)", 1)]


def test_spellings_merge_unless_told_not_to():
    values = ["Female", "female", "Female ", "Female"]
    assert sizes(values) == [("Female", 4)]
    assert sizes(values, merge_spellings=False) == [("Female", 3), ("female", 1)]
    result = audit({"y": 0, "s": 0.5, "g": values}, "n").evaluate_metrics("s")
    assert "spellings were merged" in result.metadata["notes"][0]


@pytest.mark.parametrize("variant", ["Zu\u0308rich", "\uff3a\u00fcrich", "Zürich.", "ZÜRICH"])
def test_the_same_word_typed_another_way_is_one_level(variant):
    assert sizes(["Zürich", variant, "Zürich"]) == [("Zürich", 3)]


def test_words_that_differ_stay_apart():
    assert len(sizes(["Zürich", "Zurich", "250", "250.", ".", "A", "A..."])) == 7
    assert sizes(["Zu\u0308rich"]) == [("Zürich", 1)]


def test_blank_features_can_be_excluded_or_refused():
    assert sizes(["a", None], "exclude") == [("a", 1)]
    with pytest.raises(ValueError, match="'g' has 1 row with a missing value"):
        sizes(["a", None], "error")


@pytest.mark.parametrize(
    ("values", "bins", "expected"),
    [
        (
            [1, 40, 64, 65, None],
            [40, 65],
            [("< 40", 1), ("40 to < 65", 2), ("≥ 65", 1), ("(Missing)", 1)],
        ),
        ([0, 50, 100], [0, 50, 100], [("0 to < 50", 1), ("50 to 100", 2)]),
        (range(1, 9), 2, [("< 5", 4), ("≥ 5", 4)]),
        ([0] * 9 + [3], 4, [("< 3", 9), ("≥ 3", 1)]),
        ([7, 7], 3, [("All values", 2)]),
    ],
)
def test_bins(values, bins, expected):
    assert sizes(values, bins=bins) == expected


@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=40), st.integers(1, 6))
def test_bins_account_for_every_row(values, bins):
    assert sum(n for _, n in sizes(values, bins=bins)) == len(values)


def test_rare_levels_pool():
    assert sizes([*"aaabc", None], pool_below=2) == [("a", 3), ("(Other)", 2), ("(Missing)", 1)]


@pytest.mark.parametrize(
    ("grouping", "shared"),
    [
        (by_value(pd.Series(["a", "A"], name="g")), "In 'g', spellings were merged: 'A' / 'a'."),
        (by_value(pd.Series([*"abcdefABCDEF"], name="g")), None),  # "and 1 more" is a count
        (
            by_value(pd.Series([*"aaabc"], name="g")).pooling_below(2),
            "In 'g', rare levels are pooled as (Other).",
        ),
        (by_bins(pd.Series(["30", "> 89"], name="g"), (50,)), None),
    ],
)
def test_a_shared_note_counts_nothing(grouping, shared):
    assert [note.shared for note in grouping.notes] == [shared]


def test_intersections_never_confuse_levels():
    pairs = [("a-b", "c"), ("a", "b-c"), ("a_b", "c"), ("a × b", "c"), ("a", "b × c")]
    auditor = audit(pd.DataFrame(pairs, columns=["g", "h"]).assign(y=0, s=0.5), "n", by=())
    auditor.add_intersection("both", ["g", "h"])
    assert len(auditor.evaluate_metrics("s").features["both"].levels) == 5


def test_a_feature_called_overall():
    result = audit(cohort().assign(overall="x"), "n", by=["overall"]).evaluate_metrics("s")
    assert list(result.features) == ["overall", "overall (column)"]


def test_too_many_levels_are_refused():
    with pytest.raises(ValueError, match=r"20,001 different values.*bins"):
        sizes(range(20_001))


@pytest.mark.parametrize("y", [[1, 0], [True, False], ["YES", "no"], ["True", "FALSE"], [1.0, 0.0]])
def test_obvious_outcomes_need_no_mapping(y):
    assert measure({"y": y, "s": [0.9, 0.1]}, "auroc").estimate.iloc[0] == 1


def test_sort_order_never_decides_the_positive_class():
    auditor = audit({"y": ["case", "control"], "s": [0.9, 0.1]}, "n_tp")
    with pytest.raises(ValueError, match="Say which is positive"):
        auditor.evaluate_metrics("s")
    auditor.add_outcome("y", {"case": 1})
    with pytest.raises(ValueError, match="'control', which the mapping lacks"):
        auditor.evaluate_metrics("s")
    auditor.add_outcome("y", {"case": 1, "control": 0})
    assert auditor.evaluate_metrics("s").to_numeric_dataframe().estimate[0] == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"y": [1, None, 0], "s": 0.5}, r"'y' has 1 row with a blank outcome \(index 1\)"),
        (
            {"y": 1, "s": [np.inf, 0.1, None]},
            r"'s' has 1 row with a blank score \(index 2\)",
        ),
        ({"y": 1, "s": ["high", "0.1"]}, "'s'.*high"),
        ({"y": [1, 2], "s": 0.5}, "not 0 and 1"),
        ({"Y": [1], "s": 0.5}, "no column 'y'.*Did you mean 'Y'"),
        ({"y": [], "s": []}, "no rows"),
    ],
)
def test_bad_data_is_named(data, message):
    with pytest.raises(ValueError, match=message):
        measure(data, "auroc")


def test_set_up_works_in_any_order_and_says_what_is_missing():
    auditor = Auditor()
    auditor.add_score("s")
    with pytest.raises(ValueError, match="add_data"):
        auditor.optimize_score_threshold("s")
    auditor.add_data(cohort())
    with pytest.raises(ValueError, match="set_metrics"):
        auditor.evaluate_metrics("s")
    with pytest.raises(ValueError, match="add_outcome"):
        auditor.optimize_score_threshold("s")


def test_the_callers_frame_and_the_audit_are_independent():
    frame = cohort()
    auditor = audit(frame, "auroc", "mcc")
    before = auditor.evaluate_metrics("s").to_numeric_dataframe()
    assert frame.equals(cohort())
    frame.loc[:, "s"] = 0.0
    for twin in (auditor, copy.deepcopy(auditor), pickle.loads(pickle.dumps(auditor))):
        assert twin.evaluate_metrics("s").to_numeric_dataframe().equals(before)


def test_declared_scales_give_the_same_audit():
    names = "auroc", "sensitivity", "brier_score"
    auditor = audit(cohort().assign(s=lambda f: 100 - 100 * f.s), *names)
    auditor.add_score("s", threshold=70, percent=True, lower_is_positive=True)
    rows = auditor.evaluate_metrics("s").to_numeric_dataframe()
    assert rows.lower.tolist() == pytest.approx(measure(cohort(), *names).lower.tolist())
