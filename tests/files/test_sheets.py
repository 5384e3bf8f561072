"""What a sheet shows differently from what it stores: formulas, hidden rows, merges and dates."""

import io
import zipfile

import pytest
import xlsxwriter

from auditor.files import load_table, to_numbers
from auditor.files.excel import UNCALCULATED


def workbook(write):
    """A cover sheet, and then the columns y and s from B2, for `write` to finish."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.add_worksheet("Cover").write_column("A1", ["About", "=1+1"])
        sheet = book.add_worksheet("R&D")
        sheet.write_column("B2", ["y", 1, 0, 1])
        sheet.write("C2", "s")
        write(sheet, book)
    return file.getvalue()


def edited(data, *changes):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(file, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            for old, new in changes:
                content = content.replace(old, new)
            target.writestr(name, content)
    return file.getvalue()


def formulas(*results):
    def write(sheet, book):
        for row, result in enumerate(results, start=2):
            sheet.write_formula(row, 2, f"=B{row + 1}/2", None, result)

    return workbook(write)


def open_document(*rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    cover = f'<table:table table:name="Cover">{row(cell("About"))}</table:table>'
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>{cover}"
            f'<table:table table:name="Data">{"".join(rows)}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


def row(*cells, marks=""):
    return f"<table:table-row {marks}>{''.join(cells)}</table:table-row>"


def cell(text, marks=""):
    opening = f'<table:table-cell office:value-type="string" {marks}>'
    return f"{opening}<text:p>{text}</text:p></table:table-cell>"


SAVED_BY_EXCEL = (b' fullCalcOnLoad="1"', b"")


@pytest.mark.parametrize(
    "data",
    [
        formulas(0, 0, 0),
        edited(formulas(0, 0, 0), (b"</f><v>0</v>", b"</f><v />"), (b'"worksh', b'"/xl/worksh')),
        edited(formulas(0, 0, 0), (b"</f><v>0</v>", b"</f>"), SAVED_BY_EXCEL),
        workbook(lambda sheet, book: sheet.write_array_formula("C3:C5", "{=B3:B5/2}")),
    ],
    ids=["as XlsxWriter", "as openpyxl", "no value", "array"],
)
def test_a_formula_that_was_never_calculated_is_not_a_number(data):
    table = load_table(data)
    assert table.frame.to_dict("list") == {"y": [1, 0, 1], "s": [UNCALCULATED] * 3}
    assert "recalculate the workbook" in " ".join(table.notes)
    with pytest.raises(ValueError, match="not calculated"):
        to_numbers(table.frame["s"])


@pytest.mark.parametrize(
    ("data", "expected"),
    [(formulas(0.5, 0, 0.5), [0.5, 0, 0.5]), (edited(formulas(0, 0, 0), SAVED_BY_EXCEL), [0] * 3)],
    ids=["results given", "saved by Excel"],
)
def test_a_calculated_zero_is_kept(data, expected):
    table = load_table(data)
    assert table.frame["s"].tolist() == expected
    assert "formula" not in " ".join(table.notes)


def test_a_last_row_of_nothing_but_formulas_is_not_lost():
    data = edited(formulas(0.5, 0.1, 0.5, 0), (b"</f><v>0</v>", b"</f><v />"))
    assert load_table(data).frame["s"].tolist() == ["0.5", "0.1", "0.5", UNCALCULATED]


def test_hidden_rows_are_read_and_named():
    def write(sheet, book):
        for hidden in (3, 4, 50):
            sheet.set_row(hidden, options={"hidden": True})

    table = load_table(workbook(write))
    assert table.frame["y"].tolist() == [1, 0, 1]
    assert "Included rows 4, 5, which the sheet hides or filters out." in table.notes


def test_a_sheet_with_flawed_xml_is_read_with_a_warning():
    table = load_table(edited(formulas(0.5, 0, 0.5), (b"<f>B3", b"<f>\x0bB3")))
    assert table.frame["s"].tolist() == [0.5, 0, 0.5]
    assert "could not be checked" in " ".join(table.notes)


@pytest.mark.parametrize(
    ("days", "shown"), [(-1e20, "d/m/yy"), (-1e20, "[h]:mm"), (1e12, "[h]:mm")]
)
def test_an_impossible_date_is_refused_with_its_row(days, shown):
    def write(sheet, book):
        sheet.write("C4", days, book.add_format({"num_format": shown}))

    with pytest.raises(ValueError, match="Row 4 of sheet 'R&D' has a date"):
        load_table(workbook(write))


def test_open_document_merges_hidden_rows_and_formulas():
    margin, covered = (
        '<table:table-cell table:number-columns-repeated="2"/>',
        "<table:covered-table-cell/>",
    )
    table = load_table(
        open_document(
            row(margin, marks='table:number-rows-repeated="2"'),
            row(margin, cell("g"), cell("y"), cell("s")),
            row(margin, cell("a", 'table:number-rows-spanned="3"'), cell(1), cell(0.9)),
            row(margin, covered, cell(0), cell(0.1), marks='table:number-rows-repeated="2"'),
            row(
                *(margin, cell("b"), cell(1), '<table:table-cell table:formula="of:=1/2"/>'),
                marks='table:visibility="filter"',
            ),
        )
    )
    assert table.frame.to_dict("list") == {
        "g": ["a", "a", "a", "b"],
        "y": [1, 0, 0, 1],
        "s": ["0.9", "0.1", "0.1", UNCALCULATED],
    }
    assert "Included row 7, which the sheet hides or filters out." in table.notes
