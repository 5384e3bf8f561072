"""Dates are read as they are written, and periods come in the order of time."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor import Auditor, load_table
from auditor.core.data.dates import UnclearDates, read_dates
from auditor.files.combine import stack
from auditor.monitoring.period_order import count_up, file_order

FORMATS = [
    "%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d-%m-%Y",
    "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%d%b%Y:%H:%M:%S", "%A, %d %B %Y", "%Y-%m-%dT23:30-10:00",
    "%a %d/%m/%Y", "%d. %m. %Y", "%d.%m.%Y.", "%Y%m%d%H%M%S", "%Y. %m. %d.",
    "%dth of %B %Y at 3 PM",
]  # fmt: skip


def history(when, every=None, baseline=None, **options):
    frame = pd.DataFrame({"when": when}).reset_index(drop=True)
    auditor = Auditor(frame.assign(s=np.linspace(0, 1, len(frame))))
    auditor.add_score("s", threshold=0.5)
    auditor.add_period("when", every, **options)
    return auditor.track("s", baseline=baseline, n_bootstraps=None)


def periods(*arguments, **options):
    return history(*arguments, **options).periods["period"].tolist()


@given(
    st.lists(st.dates(datetime.date(1995, 1, 1), datetime.date(2040, 1, 1)), max_size=5),
    st.sampled_from(FORMATS),
)
def test_written_dates_are_read_back(days, form):
    days = [*days, datetime.date(2024, 3, 25)]  # which settles the order
    written = pd.Series([*(day.strftime(form) for day in days), None, "NULL"], name="when")
    assert read_dates(written).days.tolist() == [*days, None, None]


@pytest.mark.parametrize(
    "cells",
    [
        [45322.99, 45323],  # Excel's
        [20240131, 20240201],
        [20240131.0, 20240201.0],
        [1706745599, 1706745600],
        [1706745599_000, 1706745600_000],
        ["31 Jan 2024", "2024-02-01"],
        [datetime.datetime(2024, 1, 31, 5), "1 February 2024"],
        pd.to_datetime(["2024-01-31 23:30", "2024-02-01 00:30"]).tz_localize("Pacific/Auckland"),
        ["2024-01-31T23:30:00-08:00", "2024-02-01T00:30:00+09:00"],
        pd.Categorical(["31/01/2024", "01/02/2024"]),
    ],
)
def test_a_row_is_in_the_month_that_its_own_cell_names(cells):
    assert periods(cells[::-1], "month") == ["2024-01", "2024-02"]


@pytest.mark.parametrize(
    "in_order",
    [
        ["Nov 2023", "Dec 2023", "Jan 2024", "February 2024"],
        ["Dec-23", "Jan-24", "Apr-24"],
        ["2023-Q4", "2024-Q1", "2024 Q2"],
        ["Q4 2023", "Q1 2024"],
        ["12/2023", "01/2024", "2/2024"],
        ["2023-W52", "2024-W01"],
        ["January", "feb", "April"],
        ["wave 2", "wave 10"],
        ["before", "after"],
        ["2", "10"],
        ["Dec-98", "Jan-99", "Jan-00"],
        ["Q3 FY24", "Q4 FY24", "Q1 FY25"],
        ["FY24 Q4", "FY25 Q1"],
        ["H2 2024", "H1 2025"],
        ["Week 52 2024", "Week 1 2025", "Week 10 2025"],
        ["2024.9", "2024.10", "2025.1"],
        ["2023/24", "2024/25"],
        ["wave 0", "wave 1"],
        ["baseline", "after 3 months", "after 12 months"],
    ],
)
@pytest.mark.parametrize("dtype", ["str", "category"])
def test_text_sorts_in_time(in_order, dtype):
    assert periods(pd.Series(in_order[::-1], dtype=dtype)) == in_order


@pytest.mark.parametrize(
    "names",
    [
        ["Spring 2024", "Fall 2024"],
        ["Nov", "Dec", "Jan"],
        ["Q4", "Q1"],
        ["Apr FY24", "Jan FY24"],
        ["2023/24 Apr", "2023/24 Jan"],
        ["week 51", "week 52", "week 1"],
        ["12/24", "01/25"],
        ["old", "baseline"],
        [2024.1, 2024.2, 2024.9],
        ["Jan 15", "Jan 22", "Feb 05"],
        ["KW 51", "KW 52", "KW 1"],
        ["s_122024", "s_012025"],
        [11, 12, 1],
        [12.2024, 1.2025],
        [12312024, 1312025],
    ],
)
def test_no_verdict_is_given_on_an_order_that_is_not_known(names):
    frame = pd.DataFrame({"when": np.repeat(names, 400), "y": [0, 1] * 200 * len(names)})
    frame["s"] = np.where(frame["when"] == names[-1], 1 - frame["y"], frame["y"])

    def tracked(rows, **options):
        auditor = Auditor(rows)
        auditor.add_outcome("y")
        auditor.add_score("s", threshold=0.5)
        auditor.add_period("when", **options)
        return auditor.track("s", n_bootstraps=None)

    found = tracked(frame)
    assert found.status == "unjudged" and found.changes.empty and "order" in found.headline
    assert tracked(frame, order=names).status == "worse"
    assert tracked(frame, order=names[:-1]).status == "unjudged"
    declared = pd.Categorical(frame["when"], names, ordered=True)
    assert tracked(frame.assign(when=declared)).status == "worse"


@pytest.mark.parametrize(
    ("written", "in_order"),
    [
        ("2024.10 2024.9", None),
        ("2025.1 2024.12 2025.2 2024.9 2024.10", "2024.9 2024.10 2024.12 2025.1 2025.2"),
        ("2024.11 2024.10 2024.1 2024.9", "2024.1 2024.9 2024.10 2024.11"),
        ("2024.11 2024.09", None),
        ("2025.1 2024.4", None),
    ],
)
def test_years_and_months_that_look_like_numbers(written, in_order):
    cells = load_table("\n".join(["when,s", *(f"{date},1" for date in written.split())]).encode())
    assert periods(cells.frame["when"]) == (in_order.split() if in_order else written.split()[::-1])


@pytest.mark.parametrize(
    ("given", "in_order"),
    [
        ("z m a", "z m a"),
        ("dec jan feb", "dec jan feb"),
        ("apr feb jan", "jan feb apr"),
        ("s_Feb_2025 s_Jan_2025 s_Nov_2024", "s_Nov_2024 s_Jan_2025 s_Feb_2025"),
        ("batch1 batch10 batch2", "batch1 batch2 batch10"),
        ("run_2024-01-31 run_2024-02-01", "run_2024-01-31 run_2024-02-01"),
        ("scores_after scores_before", "scores_before scores_after"),
        ("dec feb jan", None),
        ("autumn spring summer", None),
    ],
)
def test_stacked_files_keep_their_order_unless_a_wildcard_may_have_made_it(given, in_order):
    names = [f"{name}.csv" for name in given.split()]
    tables = [load_table(f"s\n{n}\n".encode(), name=name) for n, name in enumerate(names)]
    auditor = Auditor(stack(tables).frame)
    auditor.add_score("s", threshold=0.5)
    auditor.add_period("file")
    found = auditor.track("s", n_bootstraps=None).periods
    assert found["is_judged"].any() == bool(in_order)
    assert found["period"].tolist() == [f"{name}.csv" for name in (in_order or given).split()]


def test_a_wildcard_over_folders_gives_no_order(tmp_path):
    paths = [tmp_path / "feb" / "z.csv", tmp_path / "jan" / "a.csv"]
    for number, path in enumerate(paths):
        path.parent.mkdir()
        path.write_text(f"s\n{number}\n")
    names = load_table(paths).frame["file"].tolist()
    assert names == ["feb/z.csv", "jan/a.csv"] and file_order(names) is None


@pytest.mark.parametrize("numbers", [range(1, 14), [0, 6, 12], [202011, 202012, 202101], [1, 2, 4]])
def test_numbers_that_only_count_up_are_in_order(numbers):
    assert count_up(np.array(numbers))


def test_a_day_after_its_month_is_not_taken_for_a_year():
    for days in (pd.date_range("2024-01-15", periods=4, freq="7D"), pd.date_range("2024", "2025")):
        with pytest.raises(ValueError, match="may end in a day or a year"):
            read_dates(pd.Series(days.strftime("%b %d"), name="when").drop(59, errors="ignore"))


def test_weeks_are_those_of_the_iso_calendar():
    days = pd.date_range("2020-12-20", "2021-01-12")
    weeks = ["{}-W{:02}".format(*day.isocalendar()) for day in days]
    found = history(days, "week").periods
    assert dict(zip(found["period"], found["n"], strict=True)) == {w: weeks.count(w) for w in weeks}


def test_dates_that_could_be_either_way_round_are_asked_about():
    cells = ["01/02/2024", "01/03/2024"]
    for every in ("month", None):
        with pytest.raises(UnclearDates, match="day_first"):
            periods(cells, every)
    assert periods(cells, "month", day_first=True) == ["2024-02", "2024-03"]
    assert periods(cells, "month", day_first=False) == ["2024-01"]


@pytest.mark.parametrize("form", ["{}. 4. 2024", "{:02}.04.2024.", "Wed {:02}/04/2024", "{}/4/24"])
def test_one_column_has_one_order(form):
    assert periods([form.format(3), form.format(13)], "month", day_first=True) == ["2024-04"]


def test_a_year_of_two_digits_may_come_first():
    cells = pd.Series(["25/11/30", "24/01/05"], name="when")
    with pytest.raises(UnclearDates, match="the day or the year first"):
        read_dates(cells)
    assert read_dates(cells, "year").days.astype(str).tolist() == ["2025-11-30", "2024-01-05"]
    assert periods(cells, "year", year_first=True) == ["2024", "2025"]
    assert str(read_dates(pd.Series(["24-Dec-15"]), "year").days[0]) == "2024-12-15"
    days = pd.date_range("2024-01-01", "2024-02-15")
    assert (read_dates(pd.Series(days.strftime("%d/%m/%y"))).days == days).all()


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        (["13/01/2024", "01/14/2024"], {}, "one way"),
        (["13/01/2024"], {"day_first": False}, "cannot have the month first"),
        (["2024-01-01", "today"], {}, "'today', which is not a date"),
        (["2024-01-01", "2024-02-30"], {}, "'2024-02-30', which is not a date"),
        (["3 March"], {}, "not a date"),
        ([1, 2], {}, "not a date"),
        ([23390, 23421], {}, "not a date"),  # Stata's days, which would be 1964 as Excel's
        ([2024.9, 2024.1], {}, "not a date"),
        (["2024-Q1", "2024-Q2"], {}, "only the quarter"),
        ([2023, 2024], {}, "only the year"),
        ([None, None], {}, "blank in every row"),
        (["2024-01-01", "2024-02-01"], {"baseline": ["2023-12"]}, "no period '2023-12'"),
    ],
)
def test_what_cannot_be_read_as_months_is_refused(cells, options, words):
    with pytest.raises(ValueError, match=words):
        periods(cells, "month", **options)


@pytest.mark.parametrize(
    "cells",
    [np.arange(5000), pd.date_range("2000", periods=5000), [f"id{n}" for n in range(5000)]],
)
def test_thousands_of_periods_are_refused(cells):
    with pytest.raises(ValueError, match="5,000 periods, and the limit is 400"):
        periods(cells)


def test_short_ends_are_marked_and_a_short_start_is_no_baseline_alone():
    found = history(pd.date_range("2024-01-25", "2024-05-12"), "month")
    assert found.periods["is_short"].tolist() == [True, False, False, False, True]
    assert found.metadata["baseline"] == ["2024-01", "2024-02"]
    whole_months = history(pd.date_range("2024-01-01", periods=5, freq="MS"), "month")
    assert not whole_months.periods["is_short"].any()


def test_blank_dates_and_empty_months_are_told():
    found = history(["2024-01-05", None, "2024-04-05", ""], "month")
    assert found.periods["n"].tolist() == [1, 1] and "leaves out the 50%" in found.headline
    assert found.cautions[:2] == [
        "No rows fall between 2024-01 and 2024-04.",
        "'when' is blank for 2 rows, left out here.",
    ]
