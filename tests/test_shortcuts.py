"""Each quick way through a large column gives what the plain way gives."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.data.coding import SAMPLE_ROWS, coded
from auditor.files import read_table, to_numbers
from auditor.files.amounts import AMOUNT, amounts
from auditor.files.forms import CELLS, first_forms, forms_of
from auditor.files.octets import BLOCK, TEXT, count, replaced

seeded = settings(derandomize=True, deadline=None, database=None)
cells = st.none() | st.text("00159.,-+eEx% é", min_size=1, max_size=6)
chunks = st.lists(st.lists(cells, max_size=6), max_size=3)


def sliced(parts):
    """Chunks that start and end inside their buffers, between digits."""
    return pa.chunked_array([pa.array(["10", *part, "01"], TEXT)[1:-1] for part in parts], TEXT)


@pytest.mark.parametrize("sought", [b"\n", b"\r\n"])
@pytest.mark.parametrize("before", [0, BLOCK - 2, BLOCK - 1, BLOCK])
def test_bytes_are_counted_across_blocks(sought, before):
    data = b"\r" * before + b"\r\n\n\r\n"
    assert count(memoryview(data), sought) == data.count(sought)


@seeded
@given(chunks)
def test_forms_blur_every_digit_after_a_digit(parts):
    expected = {re.sub(r"(?<=\d)\d", "0", cell) for part in parts for cell in part if cell}
    assert forms_of(sliced(parts)) == expected


@seeded
@given(chunks, st.sampled_from([(",", "."), ("é", "-"), ("%", "e-2")]))
def test_replacing_keeps_cells_and_blanks_apart(parts, change):
    expected = [cell and cell.replace(*change) for part in parts for cell in part]
    assert replaced(sliced(parts), *change).to_pylist() == expected


@settings(seeded, max_examples=500)
@given(cells.filter(bool), st.sampled_from(["777777", "7777.25"]))
def test_a_late_cell_is_an_amount_only_if_written_as_one(cell, usual):
    text = sliced([[usual] * 100, [None, cell]])
    numbers = amounts(text, first_forms(text))
    if re.match(AMOUNT, cell):
        assert numbers.to_pylist()[-2:] == [None, float(cell)]
    else:
        assert numbers is None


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
    text = "g;s\n" + f"a;{usual}\n" * 2 * CELLS + f"a;{last}\n"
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
    codes, distinct = coded(values)
    assert sorted(distinct) == sorted(set(values.dropna()))
    assert ((codes < 0) == values.isna()).all()
    assert distinct[codes[codes >= 0]].tolist() == values.dropna().tolist()
