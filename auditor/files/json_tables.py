"""The cells of a JSON or JSON Lines file, as the same table would read in CSV."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from auditor.files.grid import Grid
from auditor.files.source import as_value_error, check_bytes, check_shape
from auditor.files.table import ReadOptions

JSON = re.compile(rb'\s*(\{\s*"|\[\s*(\{|\[\s*"|\[[^\[\]]*\]\s*,\s*\[))')
BYTES_PER_VALUE = 16  # The least that Python needs for one, however briefly it is written.
NO_TABLE = (
    "The JSON holds no single table. Export a list of records, one record on each line, or a list "
    "of values for each column."
)
_SPACE = re.compile(r"\s*")
# Numbers stay as they are written, so that they are typed as those of a CSV file are.
_decoder = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda word: None if word == "NaN" else word
)


@as_value_error(
    "The JSON is nested too deeply, or has broken characters.", RecursionError, UnicodeError
)
def read_json(data: bytes, options: ReadOptions) -> Grid:
    check_bytes(data.count(b",") * BYTES_PER_VALUE)
    documents = list(_documents(data.decode()))
    columns: dict[str, list[str | None]] = {}
    for name, cells in _columns(documents if len(documents) > 1 else documents[0]):
        _add_column(columns, name, cells)
    if len(set(map(len, columns.values()))) != 1:
        raise ValueError(NO_TABLE)
    frame = pd.DataFrame(dict(enumerate(columns.values())), dtype="str")
    kind = "JSON Lines" if len(documents) > 1 else "JSON"
    used = ReadOptions(encoding=options.encoding)
    return Grid(list(columns), frame.set_axis(frame.index + 1), kind, used)


def _documents(text: str) -> Iterator[Any]:
    at = 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            document, at = _decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise ValueError(
                f"The JSON is damaged or cut short in line {error.lineno}: {error.msg}. Export it "
                "again."
            ) from None
        yield document


def _columns(table: Any) -> list[tuple[str, list[Any]]]:
    """Each column's name and cells, from any layout of pandas, Polars, R or a web service."""
    match table:
        case [dict(), *_] if all(isinstance(row, dict) for row in table):
            names = dict.fromkeys(name for row in table for name in row)
            check_shape(len(table), len(names))
            return [(name, [row.get(name) for row in table]) for name in names]
        case [list(), *_] if all(isinstance(row, list) for row in table):
            if len(set(map(len, table))) == 1:
                return [
                    (f"Column {at}", list(cells))
                    for at, cells in enumerate(zip(*table, strict=True), 1)
                ]
        case {"columns": [str(), *_] as names, "data": [list(), *_] as rows}:
            if len(columns := _columns(rows)) == len(names):
                return [(str(name), cells) for name, (_, cells) in zip(names, columns, strict=True)]
        case dict():
            parts = list(table.values())
            lists = [part for part in parts if isinstance(part, list) and part]
            records = [part for part in lists if isinstance(part[0], dict)]
            if len(records) == 1 and (len(lists) == 1 or len(set(map(len, lists))) > 1):
                return _columns(records[0])  # the other keys hold metadata or a schema
            if len(lists) == len(parts):
                return list(table.items())
            if all(isinstance(part, dict) for part in parts):
                return _columns_of_nested_dicts(table)
            if not lists:
                return _columns([table])
    raise ValueError(NO_TABLE)


def _columns_of_nested_dicts(table: dict[str, dict[str, Any]]) -> list[tuple[str, list[Any]]]:
    """The rows are the level of keys that is numbered, or else the level with more keys."""
    inner = dict.fromkeys(key for part in table.values() for key in part)
    outer_fit, inner_fit = ((all(map(str.isdigit, keys)), len(keys)) for keys in (table, inner))
    if outer_fit > inner_fit:
        return [("", list(table)), *_columns(list(table.values()))]
    check_shape(len(inner), len(table))
    columns = [(name, [part.get(key) for key in inner]) for name, part in table.items()]
    return [("", list(inner)), *columns]


def _add_column(columns: dict[str, list[str | None]], name: str, cells: list[Any]) -> None:
    """A column of records becomes a column for each of their fields, such as `person.sex`."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {dict}:
        for field, inner in _columns([cell or {} for cell in cells]):
            _add_column(columns, f"{name}.{field}", inner)
        return
    if name in columns:
        raise ValueError(f"The JSON has two fields called '{name}'. Rename one.")
    columns[name] = cells if kinds <= {str} else list(map(_text, cells))
    check_shape(len(cells), len(columns))


def _text(cell: Any) -> str | None:
    if isinstance(cell, list):
        return f"[{', '.join(_text(item) or 'null' for item in cell)}]"
    return cell if cell is None or isinstance(cell, str) else json.dumps(cell)
