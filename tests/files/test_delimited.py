"""Delimited text: dialects, layout, column types and refusals."""

import doctest
import gzip
import hashlib
import io
import os
import sys

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from auditor.files import MAX_COLUMNS, ReadOptions, load_table, read_table, to_numbers
from auditor.files.delimited import ENCODINGS

CLEAN = "y,s,g\n1,0.85,Zürich\n0,0.1,NA\n1,0.5,Bern\n"
EXPECTED = pd.DataFrame({"y": [1, 0, 1], "s": [0.85, 0.1, 0.5], "g": ["Zürich", "NA", "Bern"]})
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def load(text, **options):
    return load_table(text.encode(), ReadOptions(**options))


def column(*cells, **options):
    rows = "".join(f"x\t{cell}\n" for cell in cells)
    return load(f"key\tv\n{rows}", **options).frame["v"]


def values(series):
    return [None if pd.isna(cell) else cell for cell in series]


def test_a_clean_file_needs_no_notes():
    table = load_table(CLEAN.encode(), name="folder/clean.csv")
    assert_frame_equal(table.frame, EXPECTED)
    assert (table.name, table.notes, table.sheets) == ("clean.csv", (), ())
    assert table.digest == hashlib.sha256(CLEAN.encode()).hexdigest()
    assert table.options == ReadOptions(separator=",", header_row=1, decimal=".")
    assert table.description == (
        "Read as UTF-8 text, separated by commas, header in row 1: 3 rows, 3 columns."
    )


def test_paths_bytes_and_uploads_read_alike(tmp_path):
    path = tmp_path / "misnamed.xlsx"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    upload = io.BytesIO(path.read_bytes())
    for source in (path, str(path), path.read_bytes(), upload, upload):
        assert_frame_equal(read_table(source), EXPECTED)
    assert load_table(path).name == "misnamed.xlsx"


def test_a_pipe_is_read_to_its_end():
    outlet, inlet = os.pipe()
    os.write(inlet, CLEAN.encode())
    os.close(inlet)
    assert_frame_equal(read_table(f"/dev/fd/{outlet}"), EXPECTED)
    os.close(outlet)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings(encoding):
    assert_frame_equal(read_table(CLEAN.encode(encoding)), EXPECTED)


@pytest.mark.parametrize(
    ("level", "encoding"),
    [("≥65", "utf-8"), ("Zürich", "cp1252"), ("Łódź", "utf-16-le"), ("Łódź", "utf-16-be")],
)
@pytest.mark.parametrize("rows_before", [0, 300_000])
def test_a_single_accent_decides_the_encoding(level, encoding, rows_before):
    text = "y,g\n" + "0,a\n" * rows_before + f"1,{level}\n"
    assert read_table(text.encode(encoding))["g"].iloc[-1] == level


@pytest.mark.parametrize(
    ("level", "encoding"),
    [("女", "gbk"), ("ソ", "shift_jis"), ("Łódź", "cp1250"), ("é", "UTF8"), ("é", "utf-32")],
)
def test_a_named_encoding(level, encoding):
    data = f"y|g\n1|{level}\n".encode(encoding)
    assert read_table(data, encoding=encoding).to_dict("list") == {"y": [1], "g": [level]}
    table = load_table(data, ReadOptions(encoding=encoding))
    assert (table.options.encoding, table.notes) == (encoding, ())
    assert table.format == f"{ENCODINGS.get(encoding, encoding)} text"


def test_a_named_encoding_drops_the_byte_order_mark():
    assert_frame_equal(read_table(CLEAN.encode("utf-8-sig"), encoding="utf-8"), EXPECTED)


@pytest.mark.parametrize("name", ["klingon", "", "hex", "rot13", "undefined", "a\0"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(ValueError, match="There is no encoding"):
        read_table(CLEAN.encode(), encoding=name)


def test_a_wrong_encoding_is_refused_or_pointed_out():
    with pytest.raises(ValueError, match="another encoding"):
        read_table(CLEAN.encode("cp1252"), encoding="utf-8")
    for data in ("y,g\n1,女\n0,男\n".encode("gbk"), CLEAN.encode() + CLEAN.encode("cp1252")):
        assert "set the encoding" in load_table(data).notes[0]


@pytest.mark.parametrize("rows_before", [0, 300_000])
@pytest.mark.parametrize("rows_between", [600, 300_000])
def test_a_mix_of_encodings_shows_its_garbled_words(rows_before, rows_between):
    start = "y,g\n" + "0,a\n" * rows_before + "1,Zürich\n" + "0,a\n" * rows_between
    note = load_table(start.encode() + "1,Genève\n".encode("cp1252")).notes[0]
    assert "ZÃ¼rich" in note and "set the encoding" in note


def test_the_docstrings_examples():
    results = doctest.testmod(sys.modules[read_table.__module__])
    assert results.attempted and not results.failed


def test_the_mark_of_a_joined_file_leaves_the_header_whole():
    text = "y,g\n" + "0,a\n" * 3 + "\ufeffy,g\n1,b\n"
    frame = load(text).frame
    assert frame.tail(2).to_dict("list") == {"y": [0, 1], "g": ["a", "b"]}


@pytest.mark.parametrize(
    ("text", "rows", "note"),
    [
        ("Export, May, 2024\n" + EUROPEAN, [3, 4, 5], "Export, May, 2024"),
        (EUROPEAN, [2, 3, 4], "decimal commas"),
        ("sep=;\n" + EUROPEAN, [2, 3, 4], "sep="),
        ("Report,,\n,,\n" + CLEAN, [4, 5, 6], "rows 1, 2 above"),
        ("Rows,3\nMade,2024-01-02\n" + CLEAN, [4, 5, 6], "Rows 3"),
        ("# by A, B, C, D\n" + CLEAN, [3, 4, 5], "# by A"),
        (CLEAN.replace("NA\n", "NA\n\n  \n,,\n"), [2, 3, 7], "blank rows 4, 5, 6"),
        (CLEAN.replace("\n", "\r\r\n"), [3, 5, 7], "blank rows"),
        (CLEAN.replace("\n", ",\n"), [2, 3, 4], "1 column"),
        (CLEAN.replace("\n", ",\n").replace("g,", "g"), [2, 3, 4], "1 column"),
        (CLEAN.replace("NA", "NA,,"), [2, 3, 4], "extra separators"),
        (CLEAN.replace(",", " ,\u00a0"), [2, 3, 4], "Trimmed"),
        (CLEAN.replace(",Bern", ', "Bern"').replace(",0.5", ", 0.5"), [2, 3, 4], "Trimmed"),
        (CLEAN.replace("0.85", "85%").replace("0.1", "10 %"), [2, 3, 4], "percentages"),
        (CLEAN.replace("g\n", "g\n-,---,----\n") + "\n(3 rows affected)\n", [3, 4, 5], "3 rows"),
        (CLEAN + "\nSource: the registry\n", [2, 3, 4], "Source: the registry"),
        (f"```csv\n{CLEAN}```\n", [3, 4, 5], "row 6"),
        (CLEAN.replace("Bern", "Bern\u200b"), [2, 3, 4], "Trimmed"),
        (CLEAN + "Total,1.45,\n", [2, 3, 4], "Total"),
        (CLEAN.replace("NA\n", "NA\ny,s,g\n"), [2, 3, 5], "repeated header in row 4"),
    ],
)
def test_untidy_files_give_the_clean_table_and_say_so(text, rows, note):
    table = load(text)
    assert_frame_equal(table.frame, EXPECTED)
    assert table.row_numbers.tolist() == rows
    assert note in " ".join(table.notes)
    assert_frame_equal(load_table(text.encode(), table.options).frame, EXPECTED)


@pytest.mark.parametrize(
    "text",
    [
        ",y,s\n0,1,0.9\n1,0,0.2\n",
        '"y" "s"\n"0" 1 0.9\n"1" 0 0.2\n',
        "y\ts\n0\t1\t0.9\n1\t0\t0.2\n",
    ],
)
def test_row_names_do_not_shift_the_columns(text):
    assert load(text).frame.to_dict("list") == {"Row name": [0, 1], "y": [1, 0], "s": [0.9, 0.2]}


def test_repeated_and_blank_headers_get_names_of_their_own():
    table = load("a,a,,a (2),b\n1,2,3,4,\n")
    assert list(table.frame) == ["a", "a (3)", "Column 3", "a (2)", "b"]
    assert "'a (3)', 'Column 3'" in table.notes[0]


def test_a_file_without_a_header_keeps_its_first_row():
    table = load("1,0.9,A\n0,0.2,B\n")
    assert table.frame["Column 2"].tolist() == [0.9, 0.2]
    assert table.options.header_row is None
    assert list(load("1,0.9,A\n0,0.2,B\n", header_row=1).frame) == ["1", "0.9", "A"]


@pytest.mark.parametrize("header", ["g,2020,2021", "0,1,2", "#,y,s", "# id,y,s"])
def test_unusual_names_are_still_a_header(header):
    assert list(load(f"{header}\n7,1,0.9\n8,0,0.2\n").frame) == header.split(",")


def test_short_rows_keep_their_place():
    table = load("y,s,g\n1,0.9,A\n0,0.2\n1\n0,0.4,B\n1,0.5,B\n")
    assert values(table.frame["s"]) == [0.9, 0.2, None, 0.4, 0.5]
    assert "rows 3, 4" in table.notes[0]


def test_odd_rows_keep_their_place_and_quotes_in_a_long_file():
    table = load("y,g,s\n" + "1,a,0.5\n" * 600_000 + '0,"b,\nc"\n1,d,0.1,,\n0,e,0.2\n')
    assert table.frame["g"].tail(4).tolist() == ["a", "b,\nc", "d", "e"]
    assert "end of row 600003" in table.notes[1] and "in row 600002;" in table.notes[2]


def test_a_last_row_that_could_be_data_is_kept():
    assert len(load("g,y,s\nNew York,1,0.9\nSan Jose,,\n").frame) == 2
    assert len(load("g,y,s\nTotal,1,0.9\nPartial,0,0.1\nTotal,1,0.5\n").frame) == 3


def test_quoted_cells_keep_separators_quotes_and_line_breaks():
    table = load('y,g\n1,"a;b\nc;d\ne;f"\n0,"say ""x"", then"\n1,5\'11"\n')
    assert table.frame["g"].tolist() == ["a;b\nc;d\ne;f", 'say "x", then', "5'11\""]
    assert table.row_numbers.tolist() == [2, 3, 4]


def test_options_override_what_would_be_worked_out():
    frame = read_table(b"a:b\nx:y\ny:s\n1:1,250\n", separator=":", header_row=3, decimal=",")
    assert frame.to_dict("list") == {"y": [1], "s": [1.25]}
    assert ReadOptions(separator="tab").separator == "\t"
    with pytest.raises(ValueError, match="one character"):
        ReadOptions(separator="||")


@pytest.mark.parametrize("rows_before", [0, 150])
@pytest.mark.parametrize(
    "cells",
    [
        ["01", "001", "1"],
        ["-01", "2"],
        ["01.5", "2.5"],
        ["250.1", "250.10"],
        ["12345678901234567", "1"],
        ["123456789012345678901234", "1"],
        ["1E5", "2"],
        ["0x10", "2"],
        ["NA", "None", "1"],
        ["nan", "inf", "0.5"],
    ],
)
def test_codes_and_words_stay_text(cells, rows_before):
    cells = ["7"] * rows_before + cells
    read = column(*cells, "")
    assert read.dtype == "str"
    assert values(read) == [*cells, None]


@pytest.mark.parametrize(
    ("cells", "dtype", "expected"),
    [
        (["1", "-2", "0"], "int64", [1, -2, 0]),
        (["1", "2", ""], "Int64", [1, 2, None]),
        (["1", ".5", "1e-04", ""], "float64", [1, 0.5, 1e-4, None]),
        (["0.04097352393619469"], "float64", [0.04097352393619469]),
        (["85%", "0.5%", "0.7%"], "float64", [0.85, 0.005, 0.007]),
        (["1,234,567", "12"], "int64", [1234567, 12]),
        (["1.234,5", "−0,5"], "float64", [1234.5, -0.5]),
        (["1.234", "2.5"], "float64", [1.234, 2.5]),
    ],
)
def test_numbers_become_numeric(cells, dtype, expected):
    read = column(*cells)
    assert read.dtype == dtype
    assert values(read) == expected


def test_one_word_among_many_numbers_does_not_split_a_level():
    read = column(*["7"] * 300_000, "X", "7")
    assert read.value_counts().to_dict() == {"7": 300_001, "X": 1}


def test_an_ambiguous_comma_is_not_guessed():
    with pytest.raises(ValueError, match="decimal mark"):
        to_numbers(column("1,234", "2,500"))
    assert column("1,234", decimal=",").tolist() == [1.234]
    assert column("1,234", decimal=".").tolist() == [1234]


def test_other_columns_settle_an_ambiguous_mark():
    frame = load("s;a;b;c\n0,5;1,234;1.234;1.234\n0,7;NA;NA;5\n").frame
    assert [to_numbers(frame[name])[0] for name in "abc"] == [1.234, 1234, 1234]


def test_codes_with_points_survive_in_a_file_with_decimal_commas():
    frame = load("s;code\n0,5;250.1\n0,7;250.10\n").frame
    assert frame["code"].tolist() == ["250.1", "250.10"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"y,s,g", "no rows"),
        (b"y,s,g\n", "no rows"),
        (b"Title\ny,s,g\r\n\r\n", "no rows"),
        (b"sep=;\n", "empty"),
        (b"y,s,g\n,,\n", "no rows"),
        (b'y,g\n1,"a\n0,b\n1,c\n', "Line 2 opens a quote"),
        (b'y,g\n1,a\n1,"a\n0,"b"\n1,c\n', "Line 3 opens a quote"),
        pytest.param(b'y,g\n1,"a\n' + b"0,b\n" * 50_000, "Line 2 opens a quote", id="long quote"),
        (b"y,s,g\n1,0.9,a\n0,0.2,b,c\n1,0.3,a\n", "more cells .* row 3"),
        (b"y,s,\n1,0.9,\n0,0,2,\n1,0.3,\n", "more cells .* row 3"),
        (b"id,y,s\n1,1,0,9\n2,0,0,25\n", "more cells .* rows 2, 3"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "gzip file is damaged"),
        (CLEAN.encode("utf-16")[:-1], "starts as UTF-16 text, but is cut short"),
        (f"{CLEAN}0,0.3,ü".encode()[:-1], "starts as UTF-8 text, but is cut short"),
        (b"\x89PNG\r\n\x1a\n" + bytes(100), "not a table"),
        (b'[{"y": 1, "s": 0.5},\n{"y": 0, "s": 0.2', "cut short in line 2"),
        (b"<!DOCTYPE html>\n<p>Sign in</p>", "web page"),
    ],
)
def test_bad_content_is_refused_with_its_cause(data, message):
    with pytest.raises(ValueError, match=message):
        load_table(data)


def test_bad_sources_are_refused_with_their_cause(tmp_path):
    for source, message in [
        (tmp_path / "absent.csv", "Cannot open"),
        (tmp_path, "is a folder"),
        ("https://example.invalid/a.csv", "not fetched"),
        (io.StringIO(CLEAN), "binary mode"),
    ]:
        with pytest.raises(ValueError, match=message):
            load_table(source)
    with pytest.raises(ValueError, match="Row 9 is blank or past the end"):
        load(CLEAN, header_row=9)


def test_the_size_limit_applies_before_and_after_unpacking(monkeypatch):
    monkeypatch.setattr("auditor.files.source.MAX_BYTES", 1000)
    data = (CLEAN * 100).encode()
    with pytest.raises(ValueError, match="larger than the limit"):
        load_table(data)
    with pytest.raises(ValueError, match="once unpacked"):
        load_table(gzip.compress(data))


def wide(width):
    return ",".join(f"c{n}" for n in range(width)) + "\n" + ",".join("1" * width)


@pytest.mark.slow
def test_a_wide_file_is_read():
    assert load(wide(2000)).frame.shape == (1, 2000)


def test_the_column_limit():
    with pytest.raises(ValueError, match="columns, more than the limit"):
        load(wide(MAX_COLUMNS + 1))
