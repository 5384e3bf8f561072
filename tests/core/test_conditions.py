"""Filters and slices match rows in the same way, but for a range's upper end."""

import numpy as np
import pandas as pd
import pytest

from auditor.core.data.conditions import Condition, Filter

FRAME = pd.DataFrame({"g": ["a", "B", None, "b"], "x": np.float32([0.3, 0.7, np.nan, 0.5])})


@pytest.mark.parametrize(("level", "rows"), [("b", [1, 3]), ("(Missing)", [2])])
def test_a_level_matches_in_any_spelling(level, rows):
    kept, notes = Filter(column="g", keep=[level]).match(FRAME)
    assert np.flatnonzero(kept).tolist() == rows and not notes
    assert np.array_equal(Condition(column="g", levels=[level]).rows(FRAME), kept)


def test_only_a_filter_includes_its_upper_end():
    kept, _ = Filter(column="x", at_least=0.3, at_most=0.7).match(FRAME)
    assert kept.tolist() == [True, True, False, True]
    inside = Condition(column="x", at_least=0.3, below=0.7).rows(FRAME)
    assert inside.tolist() == [True, False, False, True]


def test_a_filter_notes_an_absent_value_and_refuses_if_all_are():
    _, (note,) = Filter(column="g", keep=["a", "z"]).match(FRAME)
    assert "'z'" in note and note.shared == note
    with pytest.raises(ValueError, match="no value 'z'"):
        Filter(column="g", keep=["z"]).match(FRAME)


def test_a_filters_repr_stays_as_saved_plans_digested_it():
    assert repr(Filter(column="g", keep=["a"])) == "Filter(column='g', keep=('a',))"
