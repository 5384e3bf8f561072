"""Random tables, written in random dialects, read back the same."""

import csv
import gzip
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.files import load_table

SEEDED = settings(derandomize=True, deadline=None, max_examples=200, database=None)
NAMES = ["y", "score", "a.b", "a[0]", "âge", "cost, net", "x;y", 'the "g"', "two words"]
WORDS = ["NA", "None", "01", "1", "Zürich", "a,b", "a;b", "a|b", 'say "x"', "two\nlines", "=1+1"]
INTEGERS = st.integers(-(10**12), 10**12)
FLOATS = st.floats(-1e9, 1e9).filter(lambda number: number % 1)


@st.composite
def tables(draw):
    rows = draw(st.integers(2, 8))
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True))

    def cells(strategy, count=rows):
        return draw(st.lists(strategy, min_size=count, max_size=count))

    table = {names[0]: cells(st.integers(0, 1)), names[1]: [0.5, *cells(FLOATS, rows - 1)]}
    for name in names[2:]:
        first, others = draw(st.sampled_from([("word", st.sampled_from(WORDS)), (7, INTEGERS)]))
        table[name] = [*cells(st.none() | others, rows - 1), first]
    return {name: table[name] for name in draw(st.permutations(names))}


@st.composite
def files(draw):
    """A table, its bytes in some dialect, and the rows on which its data stand."""
    table = draw(tables())
    separator = draw(st.sampled_from(",;\t|"))
    decimal = draw(st.sampled_from(".,"))
    padding = draw(st.sampled_from(["", " "]))
    before, after = ([""] * draw(st.integers(0, 1)) for _ in range(2))

    def written(cell):
        text = "" if cell is None else str(cell)
        return padding + (text.replace(".", decimal) if isinstance(cell, float) else text)

    titles = draw(st.sampled_from([[], [["Audit export"]], [["Report, May"], []], [[]]]))
    rows, numbers = [*titles, [*before, *table, *after]], []
    for cells in zip(*table.values(), strict=True):
        rows += [[]] * draw(st.sampled_from([0, 0, 0, 1]))
        rows.append([*before, *map(written, cells), *after])
        numbers.append(len(rows))

    text = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    ending = draw(st.sampled_from(["\n", "\r\n"]))
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(rows)
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    data = text.getvalue().removesuffix(draw(st.sampled_from(["", ending]))).encode(encoding)
    return table, gzip.compress(data, mtime=0) if draw(st.booleans()) else data, numbers


def cells_of(frame):
    return [(name, [None if pd.isna(c) else c for c in cells]) for name, cells in frame.items()]


@pytest.mark.slow
@SEEDED
@given(files())
def test_any_dialect_reads_back(file):
    table, data, numbers = file
    read = load_table(data)
    assert cells_of(read.frame) == list(table.items())
    assert read.row_numbers.tolist() == numbers
    assert cells_of(load_table(data, read.options).frame) == list(table.items())


@pytest.mark.slow
@SEEDED
@given(st.text('ab01.,;\t |"\n\r#%-é', max_size=40))
def test_any_text_gives_a_sound_table_or_advice(text):
    try:
        table = load_table(text.encode())
    except ValueError as error:
        assert type(error) is ValueError
        assert str(error).endswith(".")
    else:
        assert table.frame.columns.is_unique
        assert len(table.frame) == len(table.row_numbers) > 0
