"""Finding a column, and reading one as an outcome."""

from collections.abc import Hashable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.data.coding import coded
from auditor.text import as_text, counted, listed, spelling

_OBVIOUS = {
    **dict.fromkeys(("1", "1.0", "1,0", "1.00", "true", "t", "yes", "y"), 1),
    **dict.fromkeys(("0", "0.0", "0,0", "0.00", "false", "f", "no", "n"), 0),
}
_BLANK = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".", "\\n"}


class UnclearOutcome(ValueError):
    """The analyst must say which of the outcome's values are positive."""


def column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    if not isinstance(name, Hashable):
        raise ValueError(f"{name!r} is not a column's name. Give one name at a time.")
    if name not in frame.columns:
        raise no_such_columns(frame, [name])
    found = frame[name]
    if not isinstance(found, pd.Series):
        raise ValueError(f"More than one column is called '{name}'. Rename all but one.")
    return found


def no_such_columns(frame: pd.DataFrame, names: Sequence[Hashable]) -> ValueError:
    known = {spelling(other): other for other in frame.columns}
    near = [known[one] for name in names for one in get_close_matches(spelling(name), known, 1)]
    remedy = f" Did you mean {listed(near)}?" if near else ""
    return ValueError(
        f"There is no column {listed(names, most=50)}. "
        f"The columns are {listed(frame.columns, most=15)}.{remedy}"
    )


def refuse_blanks(values: pd.Series, blank: Array, problem: str, remedy: str) -> None:
    if blank.any():
        raise ValueError(
            f"Column '{values.name}' has {counted(blank.sum(), 'row')} with {problem} "
            f"(index {listed(values.index[blank], quote=False)}). {remedy}"
        )


def outcome_values(values: pd.Series) -> dict[Any, str]:
    """Each distinct value that is not a blank, with its spelling."""
    found = {value: spelling(value) for value in values.dropna().unique()}
    named = set(found.values()) - _BLANK
    # Beside one other word, as in "Major" and "None", "None" is a class and not a blank.
    if len(named) == 1 and not named & _OBVIOUS.keys():
        named.add("none")
    return {value: text for value, text in found.items() if text in named}


def obvious_mapping(values: pd.Series) -> dict[Any, int] | None:
    """0/1, true/false and yes/no need no question. Nothing else is guessed."""
    found = outcome_values(values)
    if all(text in _OBVIOUS for text in found.values()):
        return {value: _OBVIOUS[text] for value, text in found.items()}
    return None


def named_mapping(
    values: pd.Series, positive: Sequence[str], negative: Sequence[str]
) -> dict[Any, int]:
    """A mapping from the values as the analyst wrote them, in any letter case."""
    if not positive:
        if (mapping := obvious_mapping(values)) is None:
            raise UnclearOutcome(
                f"Outcome '{values.name}' holds {listed(outcome_values(values))}. Say which value "
                "is positive."
            )
        return mapping

    def meaning(value: object) -> int | str:
        return _OBVIOUS.get(spelling(value), spelling(value))

    ones, zeros = set(map(meaning, positive)), set(map(meaning, negative))
    named = (value for value in values.dropna().unique() if meaning(value) in ones | zeros)
    found = {value: meaning(value) for value in (*outcome_values(values), *named)}
    others = set(found.values()) - ones - zeros
    if ones & zeros:
        raise UnclearOutcome(
            f"A value of '{values.name}' is both positive and negative. Choose one."
        )
    if others and not ones & set(found.values()):
        raise UnclearOutcome(
            f"Outcome '{values.name}' has no value {listed(positive)}. It holds {listed(found)}: "
            "say which is positive."
        )
    if len(others) > (0 if negative else 1):
        raise UnclearOutcome(
            f"Outcome '{values.name}' also holds {listed(v for v in found if found[v] in others)}. "
            "Say for each whether it is positive or negative, or filter those rows out."
        )
    return {value: int(text in ones) for value, text in found.items()}


def blank_ids(values: pd.Series) -> Array:
    """Rows with no ID, which must not pass for one large cluster."""
    blank = values.isna()
    if not pd.api.types.is_numeric_dtype(values):
        blank |= values.isin(
            [case(word) for word in _BLANK for case in (str, str.upper, str.title)]
        )
    return blank.to_numpy()


def read_outcome(values: pd.Series, mapping: Mapping[Any, Any] | None) -> Array:
    """1 for a positive row, 0 for a negative one, and NaN for a blank."""
    codes, uniques = coded(values)
    found = outcome_values(pd.Series(uniques))
    if mapping is None and (mapping := obvious_mapping(pd.Series(uniques))) is None:
        raise ValueError(
            f"Outcome '{values.name}' holds {listed(found)}, not 0 and 1. Say which is positive "
            f"with a mapping such as {{'{as_text(next(iter(found)))}': 1, ...}}."
        )
    if unmapped := [value for value in found if value not in mapping]:
        raise ValueError(
            f"Outcome '{values.name}' holds {listed(map(repr, unmapped), quote=False)}, which the "
            "mapping lacks. Map every value to 0 or 1."
        )
    return np.array([*(mapping.get(v, np.nan) for v in uniques), np.nan], np.float32).take(codes)
