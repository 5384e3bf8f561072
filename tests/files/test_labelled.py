"""Stata, SPSS and SAS files: dates by the format that they declare, and labels by their codes."""

import datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from auditor import load_table

DAY = datetime.date(2024, 7, 1)
SINCE_1960, SINCE_1582 = ((DAY - datetime.date(*at)).days for at in ((1960, 1, 1), (1582, 10, 14)))


@pytest.fixture
def write(tmp_path):
    def written(kind, cells, name="a", **options):
        path = tmp_path / f"{name}.{kind}"
        getattr(pyreadstat, f"write_{kind}")(pd.DataFrame({"x": cells}), str(path), **options)
        return path

    return written


@pytest.mark.parametrize(
    ("kind", "display", "number"),
    [
        *(("dta", display, SINCE_1960) for display in ("%td", "%tdDD/NN/CCYY", "%-td", "%d")),
        ("dta", "%tcCCYY-NN-DD_HH:MM", SINCE_1960 * 86_400_000),
        ("dta", "%tw", 64 * 52 + 26),
        ("dta", "%tm", 64 * 12 + 6),
        ("dta", "%tq", 64 * 4 + 2),
        ("dta", "%th", 64 * 2 + 1),
        *(
            ("xport", display, SINCE_1960)
            for display in ("DATE9.", "MONYY7.", "YYQ6.", "DDMMYYS10.")
        ),
        *(
            ("xport", display, SINCE_1960 * 86_400)
            for display in ("DTDATE9.", "DATETIME20.", "E8601DT19.")
        ),
        *(
            ("sav", display, SINCE_1582 * 86_400)
            for display in ("MOYR8", "QYR8", "EDATE10", "DATETIME20")
        ),
    ],
)
def test_dates_are_read_by_their_declared_format(write, kind, display, number):
    cells = load_table(write(kind, [number, np.nan, number], variable_format={"x": display})).frame
    assert cells["x"].dropna().tolist() == [pd.Timestamp(DAY)] * 2


def test_other_formats_are_no_dates(write):
    for kind, display in (("dta", "%ty"), ("dta", "%9.0g"), ("xport", "DOLLAR8."), ("sav", "F8.2")):
        table = load_table(write(kind, [2024.0], variable_format={"x": display}))
        assert table.frame["x"].tolist() == [2024]
    table = load_table(write("sav", [3660.0], variable_format={"x": "TIME8"}))
    assert table.frame["x"].tolist() == [datetime.time(1, 1)]


def test_files_with_one_set_of_labels_stack_into_the_same_groups(write):
    labels = {"x": {1: "White", 2: "Black"}}
    paths = [
        write("dta", cells, name, variable_value_labels=labels)
        for name, cells in (("a", [1.0, 1, 2, 3]), ("b", [1.0, 2, 3, 4, 5, 5]))
    ]
    counts = load_table(paths).frame["x"].value_counts().to_dict()
    assert counts == {"White": 3, "Black": 2, "3": 2, "4": 1, "5": 2}


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ([1, 2, 3, 4], {1: "Lowest", 4: "Highest"}),
        ([1, 2, 3, 8, 9], {1: "Lowest", 3: "Highest", 8: "Unsure", 9: "Refused"}),
        ([30, 41, 98, 99], {98: "Unsure", 99: "Refused"}),
        ([-9, -8, 5], {-9: "Refused", -8: "Unsure"}),
        (list(range(40)), {0: "None", 1: "Under two"}),
    ],
)
def test_a_measure_with_some_labels_keeps_its_numbers(write, cells, labels):
    table = load_table(write("sav", cells, variable_value_labels={"x": labels}))
    assert table.frame["x"].tolist() == cells


def test_codes_that_share_a_label_stay_apart(write):
    labels = {"x": {1: "Springfield", 2: "Springfield", 3: "Dover"}}
    table = load_table(write("dta", [1.0, 2, 3], variable_value_labels=labels))
    assert table.frame["x"].tolist() == ["Springfield (1)", "Springfield (2)", "Dover"]
