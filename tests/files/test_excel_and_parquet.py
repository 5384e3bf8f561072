"""Excel and Parquet."""

import datetime
import io
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from pandas.testing import assert_frame_equal

from auditor.files import load_table, read_table
from auditor.suggest.propose import suggested_plan

ROWS = [["y", "s"], [1, 0.9], [0, 0.2]]


def workbook(sheets, corner=(0, 0), hidden=()):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "d/m/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for offset, row in enumerate(rows):
                sheet.write_row(corner[0] + offset, corner[1], row)
            if name in hidden:
                sheet.hide()
            else:
                sheet.activate()
    return file.getvalue()


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def test_a_merged_cell_holds_its_value_in_every_row_that_it_spans():
    frame = pd.DataFrame({"g": list("aaabbc"), "h": list("xyzxyx"), "s": np.arange(6) / 10})
    file = io.BytesIO()
    with pd.ExcelWriter(file, "xlsxwriter") as writer:
        frame.set_index(["g", "h"]).to_excel(writer, startrow=2)
        writer.sheets["Sheet1"].merge_range("A1:C1", "A title")
        writer.sheets["Sheet1"].merge_range("H4:H20", "")  # beyond the table
    table = load_table(file.getvalue())
    assert_frame_equal(table.frame, frame)
    assert "2 merged cells" in " ".join(table.notes)


def test_a_sheet_reads_like_the_same_table_in_csv():
    rows = [
        ["y", "s", "g", "code", "flag", "day"],
        [1, 0.04097352393619469, 1, "01", True, datetime.date(2024, 2, 1)],
        [0, 1e-7, None, 1, False, datetime.datetime(2024, 2, 1, 9, 30)],
    ]
    text = (
        "y,s,g,code,flag,day\n1,0.04097352393619469,1,01,TRUE,2024-02-01\n"
        "0,1e-07,,1,FALSE,2024-02-01 09:30:00\n"
    )
    assert_frame_equal(
        read_table(workbook({"a": rows})), read_table(text.encode()), check_exact=True
    )


def test_row_numbers_are_the_sheets_own():
    rows = [["Report"], [], *ROWS[:2], [], ROWS[2]]
    table = load_table(workbook({"a": rows}, corner=(2, 1)))
    assert table.frame.to_dict("list") == {"y": [1, 0], "s": [0.9, 0.2]}
    assert (table.options.header_row, table.row_numbers.tolist()) == (5, [6, 8])


def test_the_default_sheet_is_the_first_visible_one_with_a_table():
    cover = [["About"], ["Author", "Ann"], ["Made", "2024-01-02"], ["Owner", "Bo"]]
    sheets = {"Empty": [], "Cover": cover, "Old": ROWS, "Data": ROWS, "More": [*ROWS, [1, 0.5]]}
    data = workbook(sheets, hidden=["Old"])
    table = load_table(data)
    assert (table.options.sheet, table.sheets) == ("Data", tuple(sheets))
    assert "Excel, sheet 'Data'" in table.description
    assert len(read_table(data, sheet="More")) == 3
    with pytest.raises(ValueError, match=r"no sheet 'data'.*'Data'"):
        read_table(data, sheet="data")
    with pytest.raises(ValueError, match="'Empty' is empty"):
        read_table(data, sheet="Empty")


def test_a_formula_error_is_kept_as_text():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["s", 0.5])
        sheet.write_formula(2, 0, "=1/0", None, "#DIV/0!")
    assert read_table(file)["s"].tolist() == ["0.5", "#DIV/0!"]


def test_a_stray_cell_in_the_far_corner_is_refused():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["s", 0.5])
        sheet.write(1_048_575, 16_383, "stray")
    with pytest.raises(ValueError, match="stray value"):
        load_table(file)


def test_parquet_keeps_its_types():
    frame = pd.DataFrame(
        {
            "s": np.float32([0.7, np.nan]),
            "n": pd.array([2**60 + 1, None], "Int64"),
            "small": np.int8([1, 0]),
            "flag": pd.array([True, None], "boolean"),
            "code": ["1", "2"],
            "grade": pd.Categorical(["low", "high"], ["low", "mid", "high"]),
            "day": pd.to_datetime(["2024-01-01", None]),
        }
    )
    table = load_table(frame.to_parquet())
    assert_frame_equal(table.frame, frame)
    assert (table.row_numbers.tolist(), table.notes) == ([1, 2], ())


def test_parquet_from_other_writers():
    codes = pa.array([0, 1, 0], pa.int8())
    columns = {
        "packed": pa.DictionaryArray.from_arrays(codes, ["b ", ""]),
        "ordered": pa.DictionaryArray.from_arrays(codes, ["b", "a"], ordered=True),
        "view": pa.array(["a", None, "b"], pa.string_view()),
        "exact": [Decimal("0.10"), None, Decimal("0.70")],
        "list": [[1], [], [2]],
        "bytes": [b"\xff", b"", b"a"],
        "nothing": [None, None, None],
    }
    table = load_table(parquet(columns, row_group_size=2))
    expected = {
        "packed": ["b", None, "b"],
        "ordered": pd.Categorical(["b", "a", "b"], ["b", "a"], ordered=True),
        "view": ["a", None, "b"],
        "exact": [0.1, None, 0.7],
        "nothing": [None, None, None],
    }
    assert_frame_equal(table.frame, pd.DataFrame(expected))
    assert "'list', 'bytes'" in table.notes[0]


@pytest.mark.parametrize("encoding", ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"])
def test_parquet_with_version_2_encodings(encoding):
    columns = {"list": [[1], [2], []], "y": [1, 0, 1], "s": [0.9, 0.2, 0.5], "g": ["a ", None, "b"]}
    encodings = {"y": "DELTA_BINARY_PACKED", "s": "BYTE_STREAM_SPLIT", "g": encoding}
    options = {"use_dictionary": False, "data_page_version": "2.0", "row_group_size": 2}
    frame = read_table(parquet(columns, column_encoding=encodings, **options))
    assert_frame_equal(frame, pd.DataFrame(columns | {"g": ["a", None, "b"]}).drop(columns="list"))


def test_a_column_that_arrow_cannot_decode_leaves_the_others():
    columns = {"y": [1, 0], "g": pa.array(["a", "b"]).dictionary_encode()}
    data = parquet(columns, use_dictionary=False, column_encoding={"g": "DELTA_BYTE_ARRAY"})
    table = load_table(data)
    assert table.frame["y"].tolist() == [1, 0]
    assert "g" in table.frame or "'g'" in table.notes[0]


def test_far_off_int96_dates_keep_their_year():
    days = [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1)]
    data = parquet({"day": days}, use_deprecated_int96_timestamps=True)
    assert read_table(data)["day"].tolist() == days


ODD_COLUMNS = [
    *(pa.array([1, 86_399], kind) for kind in (pa.time32("s"), pa.time64("ns"))),
    *(
        pa.array([far, 0], kind)
        for far in (2**63 - 1, 1 - 2**63, 253_402_300_799_000_000)
        for kind in (
            *(pa.timestamp("us", zone) for zone in (None, "UTC", "Asia/Tokyo", "Mars/Base")),
            *(pa.timestamp("ms"), pa.timestamp("ns"), pa.duration("s"), pa.duration("ns")),
        )
    ),
    pa.array([2**31 - 1, -(2**31)], pa.date32()),
    *(pa.array([b"\xff" * 16, b"a" * 16], k) for k in (pa.binary(16), pa.binary_view(), pa.uuid())),
    pa.array([b"\xff", b"a"]).dictionary_encode(),
    pa.DictionaryArray.from_arrays([0, 1], [b"\xff", b"a"], ordered=True),
    pa.array([b"\xff", b"a"]).view(pa.string()),
    pa.array([b"a" * 40, b"b" * 40], pa.binary(40)),
    pa.ExtensionArray.from_storage(pa.opaque(pa.binary(), "a", "b"), pa.array([b"\xff", b"a"])),
    pa.array(np.float16([0.5, 1.5])),
    pa.array([2**64 - 1, None], pa.uint64()),
    pa.array([10**70, 1], pa.decimal256(76, 2)),
    pa.array([None, None], pa.decimal128(5, 2)),
    pa.array(["{}", "[1]"], pa.json_()),
    pa.array([1, 0], pa.int8()).view(pa.bool8()),
    pa.array([{"a": 1}, None]),
    pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
    pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(2)),
    pa.array(pd.period_range("2024-01", periods=2, freq="M").array),
    pa.array(pd.interval_range(0, 2).array),
]


@pytest.mark.parametrize("odd", ODD_COLUMNS, ids=lambda odd: str(odd.type))
def test_an_odd_parquet_column_is_usable_or_skipped(odd):
    columns = {"y": [1, 0] * 10, "odd": pa.chunked_array([odd] * 10), "risk": np.arange(20) / 20}
    table = load_table(parquet(columns))
    assert ("odd" in table.frame) != ("Skipped" in " ".join(table.notes))
    assert len(table.frame.astype("str")) == 20  # As the preview shows it.
    plan = suggested_plan(table.frame)
    assert (plan.outcome.column, plan.score.column) == ("y", "risk")


def test_ordinary_zoned_times_and_durations_are_kept():
    days = pd.to_datetime(["2024-01-01 09:30:00.000000001", None]).tz_localize("Asia/Tokyo")
    frame = pd.DataFrame({"day": days, "stay": days - days[0], "never": days[[1, 1]]})
    assert_frame_equal(read_table(frame.to_parquet()), frame)


def test_a_uuid_is_text():
    ids = pa.array([bytes(16), None], pa.uuid())
    assert read_table(parquet({"id": ids}))["id"].dropna().tolist() == [str(uuid.UUID(int=0))]


def test_times_and_fixed_length_text_are_read():
    times = pa.array([3600 * 10**9 + 1], pa.time64("ns"))
    frame = read_table(parquet({"time": times, "g": pa.array([b"F "], pa.binary(2))}))
    assert frame.to_dict("list") == {"time": [datetime.time(1)], "g": ["F"]}


def test_a_pandas_index_becomes_a_column():
    frame = pd.DataFrame({"y": [1, 0]}, index=["a", "b"])
    assert read_table(frame.to_parquet()).to_dict("list") == {"y": [1, 0], "Row name": ["a", "b"]}


def test_text_that_starts_like_parquet_is_still_text():
    assert list(read_table(b"PAR1,PAR2\n1,2\n")) == ["PAR1", "PAR2"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (workbook({"a": ROWS})[:-200], "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "password-protected"),
        (workbook({"a": []}), "empty"),
        (workbook({"a": ROWS[:1]}), "no rows"),
        (parquet({"y": [1, 0]})[:-20], "damaged"),
        (parquet({"y": pa.array([], pa.int64())}), "no rows"),
    ],
    ids=range(6),
)
def test_bad_files_are_refused_with_their_cause(data, message):
    with pytest.raises(ValueError, match=message):
        load_table(data)


@pytest.mark.parametrize(
    "make",
    [
        lambda: workbook({"a": [["y", "s"]] + [[1, 0]] * 3000}),
        lambda: parquet({"y": np.zeros(100_000)}),
        lambda: parquet({"g": ["x" * 1000] * 1000}),
        lambda: parquet({"g": pa.array([b"x" * 1000] * 1000, pa.binary(1000))}),
        lambda: parquet(
            {"g": ["x" * 1000] * 1000}, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"
        ),
    ],
    ids=["sheet", "many rows", "one long value", "fixed length", "delta encoding"],
)
def test_the_size_limit_applies_to_what_is_unpacked(make, monkeypatch):
    data = make()
    monkeypatch.setattr("auditor.files.source.MAX_BYTES", 100_000)
    assert len(data) < 100_000
    with pytest.raises(ValueError, match="unpacked"):
        load_table(data)
