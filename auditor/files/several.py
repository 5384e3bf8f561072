"""Several tables as one: stacked under the same columns, or joined on a key."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditor.arrays import Array
from auditor.files.numbers import NULL_MARKS, not_numbers
from auditor.files.source import check_shape
from auditor.files.table import ReadOptions, Table
from auditor.text import Note, as_text, counted, distinct, listed, quoted, spelling

FILE = "file"
BLANK_KEYS = NULL_MARKS | {"", "na", "n/a", "nan"}


class ConflictingKeys(ValueError):
    """A second file has rows that share a key and differ. `keys` and `rows` hold them all."""

    def __init__(self, message: str, keys: Sequence[str] = (), rows: Any = None) -> None:
        super().__init__(message)
        self.keys, self.rows = keys, rows


class KeysMatchAsNumbers(ValueError):
    """No key of a second file is written as the first has it, but some are the same number."""


def stack(tables: Sequence[Table]) -> Table:
    """One below the other, with a column that names each row's source, in the order given."""
    first, names = tables[0], distinct(table.name for table in tables)
    frames = [_aligned(table, first) for table in tables]
    sizes = [len(frame) for frame in frames]
    check_shape(sum(sizes), first.frame.shape[1])
    columns = {name: _end_to_end([frame[name] for frame in frames]) for name in first.frame.columns}
    own = distinct([*columns, FILE])[-1]
    columns[own] = pd.Categorical(names, names, ordered=True).repeat(sizes)

    parts = (f"{name} ({counted(size, 'row')})" for name, size in zip(names, sizes, strict=True))
    notes = [
        Note(
            f"Stacked {listed(parts, most=12, quote=False)}. Column '{own}' names each row's file."
        )
    ]
    for column in first.frame.columns:
        notes += _labels_beside_codes([frame[column] for frame in frames], names)
    sheets = [table.options.sheet for table in tables]
    if len(set(filter(None, sheets))) > 1:
        read = (f"'{sheet}' of {name}" for sheet, name in zip(sheets, names, strict=True) if sheet)
        notes.append(Note.without_counts(f"The sheets are {listed(read, most=12, quote=False)}."))
    seen: dict[tuple[str, str | None], str] = {}
    for name, table in zip(names, tables, strict=True):
        if (earlier := seen.setdefault((table.digest, table.options.sheet), name)) != name:
            notes.append(
                Note.without_counts(f"{name} is a copy of {earlier}, so its rows count twice.")
            )
        notes += [_about_file(name, note) for note in table.notes]
    return replace(
        first,
        frame=pd.DataFrame(columns, copy=False),
        name=listed(names, most=3, quote=False),
        digest=_digest(tables),
        options=first.options.with_sheets(sheets if len(set(sheets)) > 1 else sheets[:1]),
        row_numbers=np.concatenate([table.row_numbers for table in tables]),
        notes=tuple(notes),
        format=" and ".join(dict.fromkeys(table.format for table in tables)),
        parts=tuple(zip(names, sizes, strict=True)),
    )


def join(table: Table, other: Table, options: ReadOptions) -> Table:
    """Every row of `table`, with the cells of the row of `other` that has its key, or blanks."""
    on, other_on = _key_columns(table, other, options)
    keys, other_keys = (
        _keys(one.frame, names, as_numbers=bool(options.numeric_keys))
        for one, names in ((table, on), (other, other_on))
    )
    if (places := _places(keys, other_keys)).max() < 0:
        ours, theirs = (
            listed(one.dropna().unique(), most=3) or "blanks" for one in (keys, other_keys)
        )
        message = (
            f"No row matches on {listed(on)}: {table.name} has {ours}, and {other.name} has "
            f"{theirs}. Keys must be written alike"
        )
        if gained_as_numbers(table, other, options):
            raise KeysMatchAsNumbers(f"{message}, or be matched as numbers.")
        raise ValueError(f"{message}.")
    added = [name for name in other.frame.columns if name not in other_on]
    wanted = other_keys[_places(other_keys, keys) >= 0]
    copies = _copies(other, on, wanted, added)
    check_shape(len(keys), table.frame.shape[1] + len(added))
    marked = (f"{name} ({other.name})" if name in table.frame else name for name in added)
    names = distinct([*table.frame.columns, *marked])[table.frame.shape[1] :]
    columns = {new: _taken(other.frame[old], places) for old, new in zip(added, names, strict=True)}

    summary = _matches(other, on, keys, other_keys.drop(copies), places)
    if options.numeric_keys:
        summary += " Keys were matched as numbers."
    if len(copies):
        summary += (
            f" {counted(len(copies), 'row')} that it repeats exactly "
            f"({other.rows_named(copies)}) counted once."
        )
    notes = [Note(summary)]
    if renamed := [new for old, new in zip(added, names, strict=True) if old != new]:
        notes.append(
            Note.without_counts(
                f"Columns that both files have are kept apart as {listed(renamed)}."
            )
        )
    return replace(
        table,
        frame=pd.concat([table.frame, pd.DataFrame(columns, table.frame.index)], axis=1),
        digest=_digest([table, other], on, other_on, *filter(None, [options.numeric_keys])),
        notes=(*table.notes, *notes, *(_about_file(other.name, note) for note in other.notes)),
        joined=summary,
    )


def gained_as_numbers(table: Table, other: Table, options: ReadOptions) -> int:
    """How many more rows of `table` match if keys are numbers, and not text."""
    on, other_on = _key_columns(table, other, options)
    strict, loose = (
        _places(
            _keys(table.frame, on, as_numbers=way), _keys(other.frame, other_on, as_numbers=way)
        )
        for way in (False, True)
    )
    return int((loose >= 0).sum() - (strict >= 0).sum())


def shared_columns(table: Table, other: Table) -> list[str]:
    theirs = set(map(spelling, other.frame))
    return [str(name) for name in table.frame if spelling(name) in theirs]


def likely_key(table: Table, other: Table) -> tuple[str, ...] | None:
    """The shared column that best tells the rows of `other` apart."""
    shared = shared_columns(table, other)
    variety = [other.frame[name].nunique() for name in _named(other, shared)]
    return (shared[int(np.argmax(variety))],) if shared else None


def _about_file(name: str, note: Note) -> Note:
    """The same kind of note, headed by the name of the file that it is about."""
    return type(note)(f"{name}: {note}", note.shared and f"{name}: {note.shared}")


def _key_columns(table: Table, other: Table, options: ReadOptions) -> tuple[list[str], list[str]]:
    if not (on := options.on):
        shared = shared_columns(table, other)
        hint = f" Both have {listed(shared, most=10)}." if shared else ""
        raise ValueError(f"Say which column to join {other.name} on.{hint}")
    if len(other_on := options.join_key or on) != len(on):
        raise ValueError("The key must have as many columns in one file as in the other.")
    return _named(table, on), _named(other, other_on)


def _copies(other: Table, on: list[str], keys: pd.Series, columns: list[str]) -> Array:
    """The rows that only repeat an earlier one. Rows that share a key but differ are refused."""
    keys = keys[keys.duplicated(keep=False)]
    cells = other.frame.loc[keys.index, columns].astype("str")
    is_copy = cells.assign(**{distinct([*columns, "key"])[-1]: keys}).duplicated()
    kept = keys[~is_copy]
    if not (conflicts := kept[kept.duplicated(keep=False)].sort_values(kind="stable")).size:
        return np.asarray(keys.index[is_copy])
    rows, first = other.frame.loc[conflicts.index], conflicts.iloc[0]
    rows.insert(0, "row in file", other.row_numbers[rows.index], allow_duplicates=True)
    raise ConflictingKeys(
        f"Joining on {listed(on)} would multiply rows: {other.name} has rows that differ under "
        f"{counted(conflicts.nunique(), 'key')}, such as {quoted(first)} in "
        f"{other.rows_named(conflicts.index[conflicts == first].to_numpy())}. Keep one row for "
        "each key, or add a column to the key.",
        list(conflicts.unique()),
        rows,
    )


def _matches(other: Table, on: list[str], keys: pd.Series, theirs: pd.Series, places: Array) -> str:
    lost = keys[places < 0]
    words = f"Joined {other.name} on {listed(on)}: {len(keys) - len(lost):,} of "
    words += f"{counted(len(keys), 'row')} matched."
    if len(lost):
        words += f" The other {len(lost):,} stay, with its columns blank."
    bare = (one.str.lstrip("0").str.lower() for one in (lost, theirs))
    if near := (_places(*bare) >= 0).sum():
        words += f" {near:,} would match but for leading zeros or letter case."
    if unused := len(theirs) - len(np.unique(places[places >= 0])):
        words += f" It has {counted(unused, 'row')} that nothing matched."
    return words


def _places(keys: pd.Series, among: pd.Series) -> Array:
    """Where each key first stands among the others; -1 if nowhere, or if it is blank."""
    return np.asarray(pc.index_in(pa.array(keys), pa.array(among), skip_nulls=True).fill_null(-1))


def _named(table: Table, names: Sequence[str]) -> list[str]:
    """The table's own names for some columns, in any letter case."""
    own = {spelling(name): name for name in table.frame} | {name: name for name in table.frame}
    if absent := [name for name in names if name not in own and spelling(name) not in own]:
        raise ValueError(
            f"{table.name} has no column {listed(absent)}. Its columns are "
            f"{listed(table.frame.columns, most=15)}."
        )
    return [str(own.get(name) or own[spelling(name)]) for name in names]


def _aligned(table: Table, first: Table) -> pd.DataFrame:
    ours, theirs = ({spelling(name): name for name in one.frame} for one in (first, table))
    lacking = [ours[key] for key in ours if key not in theirs]
    surplus = [theirs[key] for key in theirs if key not in ours]
    if lacking or surplus or table.frame.shape[1] != first.frame.shape[1]:
        faults = [f"{verb} {listed(n)}" for verb, n in (("lacks", lacking), ("adds", surplus)) if n]
        raise ValueError(
            f"Stacked files need the same columns. Beside {first.name}, {table.name} "
            f"{' and '.join(faults) or 'repeats some'}. To add columns to rows, join the files."
        )
    names = list(first.frame.columns)
    return table.frame[_named(table, names)].set_axis(names, axis=1)


def _labels_beside_codes(parts: list[pd.Series], files: Sequence[str]) -> Iterator[Note]:
    """As when only one file of a survey was exported with its value labels."""
    filled = {file: part for file, part in zip(files, parts, strict=True) if part.count()}
    coded = [file for file, part in filled.items() if part.dtype.kind in "iuf"]
    texts = {file: part for file, part in filled.items() if coded and part.dtype.kind == "O"}
    if worded := [
        file for file, part in texts.items() if not_numbers(_text(part).dropna()).mean() > 0.5
    ]:
        yield Note.without_counts(
            f"'{parts[0].name}' holds labels in {listed(worded, quote=False)} and numbers in "
            f"{listed(coded, quote=False)}. A label and its code count as different values, so "
            "export the files alike."
        )


def _end_to_end(parts: list[pd.Series]) -> Any:
    """Each file was typed alone: one may have 7 as a number where another has 007 as text."""
    filled = [part for part in parts if part.count()] or parts[:1]
    kinds, letters = {part.dtype for part in filled}, {part.dtype.kind for part in filled}
    if all(isinstance(kind, pd.CategoricalDtype) for kind in kinds):
        levels = list(dict.fromkeys(level for part in filled for level in part.cat.categories))
        filled = [part.astype(pd.CategoricalDtype(levels)) for part in filled]
    elif len(kinds) > 1 and letters not in ({"i"}, {"u"}, {"b"}):
        # By way of text, a float32 of 0.7 stays 0.7.
        filled = [part.astype("str") if part.dtype == np.float32 else part for part in filled]
        is_numeric = "f" in letters and letters <= set("iuf")
        filled = [part.astype(float) if is_numeric else _text(part) for part in filled]
    is_filled = np.repeat([part.count() > 0 for part in parts], [len(part) for part in parts])
    return _taken(pd.concat(filled), np.where(is_filled, is_filled.cumsum() - 1, -1))


def _text(cells: pd.Series) -> pd.Series:
    if cells.dtype == "str" or cells.dtype.kind in "iu":
        return cells.astype("str")
    codes, values = cells.factorize()
    texts = pd.array([as_text(value) for value in np.asarray(values, object)], dtype="str")
    return pd.Series(texts.take(codes, allow_fill=True))


def _keys(frame: pd.DataFrame, names: list[str], *, as_numbers: bool) -> pd.Series:
    """As text, so that 007 is not 7, and a number matches the same digits in a column of text."""
    parts = [_text(frame[name]).str.strip() for name in names]
    parts = [part.mask(part.str.lower().isin(BLANK_KEYS)) for part in parts]
    if as_numbers:  # still as text, since a float would round a long ID
        parts = [part.str.replace(r"^0*(\d+)(\.0*)?$", r"\1", regex=True) for part in parts]
    keys = parts[0]
    for part in parts[1:]:
        keys = keys.str.replace("/", "//") + " / " + part.str.replace("/", "//")
    return keys


def _taken(cells: pd.Series, places: Array) -> Any:
    """With a blank for -1. Whole numbers stay whole beside blanks."""
    if cells.dtype.kind in "iub" and (places < 0).any():
        cells = cells.convert_dtypes()
    return cells.array.take(places, allow_fill=True)


def _digest(tables: Sequence[Table], *keys: object) -> str:
    return hashlib.sha256(repr([*(table.digest for table in tables), *keys]).encode()).hexdigest()
