"""Finding a column, its blanks, and its distinct values."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditor.arrays import Array
from auditor.files import MISSING_WORDS
from auditor.files.numbers import NULL_MARKS
from auditor.text import CROSS, counted, listed, spelling

# As an outcome or an ID, a dash or "nil" more likely means no than unknown.
BLANK_WORDS = MISSING_WORDS - {"-", "nil"}
SAMPLE_ROWS = 20_000  # enough to meet the usual values of a column
Naming = Callable[[Array], str]  # the rows of a mask, as their file numbers them


class Combination(str):
    """Several columns under one name, `stratum × unit`, which goes wherever a column's does."""

    columns: tuple[str, ...]

    def __new__(cls, *columns: str) -> Self:
        name = super().__new__(cls, CROSS.join(map(str, columns)))
        name.columns = columns
        return name

    def __getnewargs__(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.columns


def columns_in(name: str | None) -> tuple[str, ...]:
    return () if name is None else name.columns if isinstance(name, Combination) else (name,)


def column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """The one column called `name`, or a ValueError that suggests another."""
    if isinstance(name, Combination) and name not in frame.columns:
        return _combined([column(frame, part) for part in name.columns]).rename(name)
    if not isinstance(name, Hashable):
        raise ValueError(f"{name!r} is not a column's name. Give one name at a time.")
    if name not in frame.columns:
        raise no_such_columns(frame, [name])
    values = frame[name]
    if not isinstance(values, pd.Series):
        raise ValueError(f"More than one column is called '{name}'. Rename all but one.")
    return values


def _combined(parts: Sequence[pd.Series]) -> pd.Series:
    """Each row's values as a tuple, or a blank if one of them is."""
    rows = pd.Series(zip(*(part.tolist() for part in parts), strict=True), parts[0].index, object)
    return rows.mask(np.any([blank_ids(part) for part in parts], axis=0))


def no_such_columns(frame: pd.DataFrame, names: Sequence[Hashable]) -> ValueError:
    known = {spelling(other): other for other in frame.columns}
    near = [known[match] for name in names for match in get_close_matches(spelling(name), known, 1)]
    remedy = f" Did you mean {listed(near)}?" if near else ""
    return ValueError(
        f"There is no column {listed(names, most=50)}. "
        f"The columns are {listed(frame.columns, most=15)}.{remedy}"
    )


def refuse_blanks(
    values: pd.Series, blank: Array, problem: str, remedy: str, named: Naming | None = None
) -> None:
    """Raise a ValueError that names the rows of the mask `blank`, if there are any."""
    if blank.any():
        where = named(blank) if named else f"index {listed(values.index[blank], quote=False)}"
        raise ValueError(
            f"Column '{values.name}' has {counted(blank.sum(), 'row')} with {problem} "
            f"({where}). {remedy}"
        )


def is_null_mark(value: object) -> bool:
    """Whether it is a database's way to write a blank, such as NULL."""
    return isinstance(value, str) and value.strip().lower() in NULL_MARKS


def blank_ids(values: pd.Series) -> Array:
    """Rows with no ID, which must not pass for one large cluster."""
    blank = values.isna()
    if not pd.api.types.is_numeric_dtype(values):
        blank |= values.isin(
            [case(word) for word in BLANK_WORDS for case in (str, str.upper, str.title)]
        )
    return blank.to_numpy()


def factorize(values: pd.Series) -> tuple[Array, "pd.Index[Any]"]:
    """Each row's place among the distinct values, or -1 for a blank; and those values."""
    if values.dtype == np.int64 and (values.min(), values.max()) == (0, 1):
        return values.to_numpy(), pd.Index([0, 1])
    if isinstance(values.array, pd.arrays.ArrowStringArray):
        # Looking text up among known values is quicker than collecting them on the way.
        text, known = pa.array(values), pd.Index(values.head(SAMPLE_ROWS).dropna().unique())
        codes = pc.index_in(text, pa.array(known))
        if codes.null_count == text.null_count:
            return np.asarray(codes.fill_null(-1)), known
    codes, distinct = values.factorize()
    return codes, pd.Index(distinct)


def recoded(
    values: pd.Series, mapping_of: Callable[[pd.Series], Mapping[Any, Any]]
) -> tuple[Array, Mapping[Any, Any]]:
    """Map the values to numbers, with NaN for the unmapped; and return the mapping too.

    `mapping_of` is called once, on the distinct values.
    """
    codes, distinct = factorize(values)
    mapping = mapping_of(pd.Series(distinct, name=values.name))
    numbers = [*(mapping.get(value, np.nan) for value in distinct), np.nan]
    return np.array(numbers, np.float32).take(codes), mapping
