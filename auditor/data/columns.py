"""Finding a column, and its blanks."""

from collections.abc import Callable, Hashable, Sequence
from difflib import get_close_matches
from typing import Self

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.files import MISSING_WORDS
from auditor.files.numbers import NULL_MARKS
from auditor.text import CROSS, counted, listed, spelling

# As an outcome or an ID, a dash or "nil" more likely means no than unknown.
BLANK_WORDS = MISSING_WORDS - {"-", "nil"}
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
    if isinstance(name, Combination) and name not in frame.columns:
        return _combined([column(frame, one) for one in name.columns]).rename(name)
    if not isinstance(name, Hashable):
        raise ValueError(f"{name!r} is not a column's name. Give one name at a time.")
    if name not in frame.columns:
        raise no_such_columns(frame, [name])
    found = frame[name]
    if not isinstance(found, pd.Series):
        raise ValueError(f"More than one column is called '{name}'. Rename all but one.")
    return found


def _combined(parts: Sequence[pd.Series]) -> pd.Series:
    """Each row's values as a tuple, or a blank if one of them is."""
    rows = pd.Series(zip(*(part.tolist() for part in parts), strict=True), parts[0].index, object)
    return rows.mask(np.any([blank_ids(part) for part in parts], axis=0))


def no_such_columns(frame: pd.DataFrame, names: Sequence[Hashable]) -> ValueError:
    known = {spelling(other): other for other in frame.columns}
    near = [known[one] for name in names for one in get_close_matches(spelling(name), known, 1)]
    remedy = f" Did you mean {listed(near)}?" if near else ""
    return ValueError(
        f"There is no column {listed(names, most=50)}. "
        f"The columns are {listed(frame.columns, most=15)}.{remedy}"
    )


def refuse_blanks(
    values: pd.Series, blank: Array, problem: str, remedy: str, named: Naming | None = None
) -> None:
    if blank.any():
        where = named(blank) if named else f"index {listed(values.index[blank], quote=False)}"
        raise ValueError(
            f"Column '{values.name}' has {counted(blank.sum(), 'row')} with {problem} "
            f"({where}). {remedy}"
        )


def is_null_mark(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() in NULL_MARKS


def blank_ids(values: pd.Series) -> Array:
    """Rows with no ID, which must not pass for one large cluster."""
    blank = values.isna()
    if not pd.api.types.is_numeric_dtype(values):
        blank |= values.isin(
            [case(word) for word in BLANK_WORDS for case in (str, str.upper, str.title)]
        )
    return blank.to_numpy()
