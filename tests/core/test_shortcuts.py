"""Each quick way through a large column gives what the plain way gives."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_series_equal

from auditor import Plan, load_table
from auditor.api.workspace import Workspace
from auditor.core.data.cohort import Cohort
from auditor.core.data.columns import SAMPLE_ROWS, factorize
from auditor.disclosure.pooled_cohort import PooledCohort
from auditor.files import read_table, to_numbers

seeded = settings(derandomize=True, deadline=None, database=None)
cells = st.text("00159.,-+eEx% é", min_size=1, max_size=6)


@seeded
@given(cells, st.sampled_from(["777777", "7777.25"]))
def test_a_late_cell_counts_as_an_early_one(cell, usual):
    early, late = [f"a;{cell}"] + [f"a;{usual}"] * 150, [f"a;{usual}"] * 150 + [f"a;{cell}"]
    first, last = (
        read_table("\n".join(["g;s", *rows]).encode(), header_row=1) for rows in (early, late)
    )
    assert_series_equal(first["s"], last["s"][::-1].reset_index(drop=True))


@pytest.mark.parametrize(
    ("usual", "last", "number"),
    [
        ("0,25", "1.234,5", 1234.5),
        ("0,25", "NA", np.nan),
        ("0.25", "85%", 0.85),
        ("1.250", "0,5", 0.5),
    ],
)
def test_the_last_row_of_a_long_column_counts(usual, last, number):
    text = "g;s\n" + f"a;{usual}\n" * 1000 + f"a;{last}\n"
    np.testing.assert_equal(to_numbers(read_table(text.encode())["s"])[-1], number)


@pytest.mark.parametrize("padded", [" b c", "b c ", "b c\u00a0"])
@pytest.mark.parametrize("place", [0, 1, 3])
def test_padding_is_found_among_cells_with_spaces(padded, place):
    levels = ["b c", "", "b c"]
    levels.insert(place, padded)
    frame = read_table(("y,g\n" + "".join(f"1,{level}\n" for level in levels)).encode())
    assert frame["g"].dropna().tolist() == ["b c"] * 3


@pytest.mark.parametrize(
    ("usual", "last", "dtype"),
    [
        ([1, 0], 1, "int64"),
        ([1, 0], 2, "int64"),
        ([1, 1], 1, "int64"),
        ([1, 0], None, "Int64"),
        (["b", "a"], "a", "str"),
        (["b", "a"], None, "str"),
        (["b", None], "late", "string"),
        ([None, None], "late", "str"),
        ([None, None], None, "str"),
    ],
)
def test_codes_lead_back_to_the_values(usual, last, dtype):
    values = pd.Series([*usual * SAMPLE_ROWS, last], dtype=dtype)
    codes, distinct = factorize(values)
    assert sorted(distinct) == sorted(set(values.dropna()))
    assert ((codes < 0) == values.isna()).all()
    assert distinct[codes[codes >= 0]].tolist() == values.dropna().tolist()


@pytest.mark.parametrize("seed", range(30))
def test_counting_only_the_rows_inside_gives_the_table_of_all_rows(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.geometric(0.5, 600) for name in ("a", "b", "c", "k")})
    frame["b"] = frame.b.where(rng.random(600) < 0.1, frame.a // 2)  # nearly nested
    frame["y"] = pd.Series(rng.integers(0, 2, 600)).mask(rng.random(600) < 0.1)
    design = Plan(
        outcome={"column": "y", "allow_blank": True}, features=[{"column": name} for name in "abc"]
    )
    whole = Cohort(frame, design.outcome, "k" if seed % 2 else None)
    pooled = PooledCohort(whole, 11, [design.grouping_spec(name) for name in "abc"])
    rows = (rng.random(600) < rng.random()) & (frame.c > 1).to_numpy()
    for parts in (*combinations(pooled._features, 1), *combinations(pooled._features, 2)):
        codes = [part.codes for part in parts]
        plain = pooled.cells(rows, pooled._shown_cells(parts, codes) if parts[1:] else codes[0])
        quick = pooled._split(np.flatnonzero(rows), parts)
        assert all(map(np.array_equal, quick, plain))


def test_the_metrics_page_resamples_a_custom_metric_once():
    calls = []

    class Accuracy:
        name, label, inputs = "accuracy", "Accuracy", ("tp", "tn")
        ci_eligible, direction = True, "higher"

        def data_call(self, data):
            calls.append(len(data))
            return (data.tp + data.tn).mean()

    sample = "sample_data/breast_cancer"
    plan = Plan.load(f"{sample}.plan.json").but(metrics=["accuracy"], resamples=50, depth=1)
    audit, fresh = (Workspace(load_table(f"{sample}.csv"), plan, [Accuracy()]) for _ in range(2))
    audit.metrics()
    calls.clear()
    sides = audit.sides(audit.measured)
    assert calls == []
    assert sides.equals(fresh.sides(fresh.measured))
