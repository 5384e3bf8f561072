"""What each column's name, and a sample of its values, say about it alone."""

import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.core.data.cells import UnreadableCells, as_numbers
from auditor.core.data.outcome import meaning
from auditor.files import MISSING_WORDS
from auditor.suggest import keywords
from auditor.text import as_text, spelling

SAMPLE_CELLS = 1_000_000
MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 1_000, 20_000
MAX_LEVELS = 30
MAX_NAMED_LEVELS = 200  # for a column whose name says that it defines groups
MAX_UNBINNED_VALUES = 10
MAX_STRAY_SHARE = 0.05  # of cells such as #DIV/0!, which the data check will ask about
YES_NO = ({0, 1}, {"-1", 1})
ALSO_CLASSES = {"none", "nil", "-"}  # as in none, mild and severe, or - and +


def profiled(frame: pd.DataFrame, counts: Array | None = None) -> dict[str, "ColumnProfile"]:
    """The columns by name, all sampled at the same rows; or with `counts`, the same people."""
    size = np.clip(SAMPLE_CELLS // max(frame.shape[1], 1), MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS)
    # Drawn from the whole file, because the top of a sorted one shows a single class.
    total = len(frame) if counts is None else int(counts.sum())
    rows = np.sort(np.random.default_rng(0).choice(total, min(size, total), replace=False))
    if counts is not None:
        rows = np.searchsorted(np.cumsum(counts), rows, side="right")
    sampled = None if np.array_equal(rows, np.arange(len(frame))) else rows
    return {
        name: ColumnProfile(frame, name, sampled) for name in frame.columns if isinstance(name, str)
    }


class ColumnProfile:
    """One column, as seen in the sampled `rows`. Only `cells` holds every row."""

    def __init__(self, frame: pd.DataFrame, name: str, rows: Array | None = None) -> None:
        self.name, self._frame, self._rows = name, frame, rows
        self.words = keywords.words_of(name)

    def named(self, *patterns: re.Pattern[str]) -> bool:
        """Whether the words of its name match any of `patterns`."""
        return any(pattern.search(self.words) for pattern in patterns)

    @cached_property
    def cells(self) -> pd.Series:
        return self._frame[self.name]

    @property
    def position(self) -> int:
        return list(self._frame.columns).index(self.name)

    def unsampled(self) -> "ColumnProfile":
        """The same, with every row as its sample."""
        is_whole = self._rows is None or len(self._rows) == len(self._frame)
        return self if is_whole else ColumnProfile(self._frame, self.name)

    @cached_property
    def _sample(self) -> pd.Series:
        return self.cells if self._rows is None else self.cells.take(self._rows)

    @cached_property
    def _factors(self) -> tuple[Array, pd.Series]:
        cells = self._sample
        if cells.dtype == object or isinstance(cells.dtype, pd.ArrowDtype):  # lists have no hash
            cells = cells.astype(object).map(_as_list).astype("str")
        codes, values = cells.factorize()
        return codes, pd.Series(values)

    @property
    def value_codes(self) -> Array:
        """A code for each sampled row's exact value. Unlike `codes`, for any number of values."""
        return self._factors[0]

    @cached_property
    def size(self) -> int:
        """The number of sampled cells that are not empty."""
        return int((self._factors[0] >= 0).sum())

    @property
    def distinct(self) -> int:
        """The number of different values in the sample."""
        return len(self._factors[1])

    @cached_property
    def classes(self) -> dict[int | str, str]:
        """Each level's `meaning` (1 for "Yes") and first spelling. Empty for many levels."""
        if self.distinct > MAX_NAMED_LEVELS:
            return {}
        levels: dict[int | str, str] = {}
        for value in self._factors[1].tolist():
            levels.setdefault(meaning(value), as_text(value))
        errors = {level for level in levels if str(level).startswith("#")}  # as in #N/A
        real = levels.keys() - errors - set(MISSING_WORDS)
        if real not in YES_NO:
            real |= ALSO_CLASSES
        return {level: text for level, text in levels.items() if level in real}

    @cached_property
    def codes(self) -> Array:
        """Each sampled row's place in `classes`, or -1."""
        codes, values = self._factors
        places = {level: place for place, level in enumerate(self.classes)}
        if not places:
            return np.full(len(codes), -1)
        return np.array([*(places.get(meaning(value), -1) for value in values), -1])[codes]

    def indicator(self, values: Iterable[str]) -> Array:
        """1 for each sampled row with one of `values`, 0 for another value, and -1 for a blank."""
        wanted = set(map(meaning, values))
        return np.array([*(level in wanted for level in self.classes), -1])[self.codes]

    @cached_property
    def numbers(self) -> Array:
        """Each sampled row's number. All are NaN unless the column is one of numbers."""
        if self._sample.dtype.kind in "biuf":
            return as_numbers(self._sample)
        codes, values = self._factors
        numbers = np.full(len(values), np.nan)
        if self.distinct <= MAX_LEVELS and not re.search(r"\d", str(values.tolist())):
            return np.full(len(codes), np.nan)  # trying every way to write a number is slow
        with suppress(ValueError):
            try:
                numbers = as_numbers(values) if values.dtype.kind not in "mM" else numbers
            except UnreadableCells as error:
                if np.append(error.rows, False)[codes].mean() <= MAX_STRAY_SHARE:
                    numbers = as_numbers(values.mask(error.rows))
        return np.asarray(np.append(numbers, np.nan)[codes])

    @cached_property
    def finite(self) -> Array:
        """The distinct finite numbers, in order."""
        return np.unique(self.numbers[np.isfinite(self.numbers)])

    @cached_property
    def is_fractional(self) -> bool:
        return bool((self.finite % 1).any())

    @property
    def is_probability(self) -> bool:
        return self.is_fractional and bool(self.finite[0] >= 0 and self.finite[-1] <= 1)

    @property
    def is_percentage(self) -> bool:
        """Whether its range allows it to be one."""
        return len(self.finite) > 2 and bool(self.finite[0] >= 0 and 1 < self.finite[-1] <= 100)

    @property
    def may_be_share(self) -> bool:
        return self.is_probability or self.is_percentage

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2 and not self.is_fractional

    @property
    def is_yes_no(self) -> bool:
        return set(self.classes) in YES_NO

    @property
    def is_yes_or_blank(self) -> bool:
        return set(self.classes) == {1} and self.size < len(self._sample)

    @cached_property
    def is_demographic(self) -> bool:
        return self.named(keywords.DEMOGRAPHIC) or self.spellings in keywords.SEXES

    @cached_property
    def spellings(self) -> set[str]:
        return set(map(spelling, self.classes.values()))

    @cached_property
    def is_identifier(self) -> bool:
        is_person = bool(keywords.PERSON.fullmatch(self.words))
        return (is_person or self.named(keywords.IDENTIFIER)) and self.may_be_key

    @property
    def may_be_key(self) -> bool:
        return self.holds_scalars and not self.is_fractional

    @cached_property
    def holds_scalars(self) -> bool:
        """Whether its cells are single values, and not lists."""
        if self._sample.dtype != object and not isinstance(self._sample.dtype, pd.ArrowDtype):
            return True
        return all(isinstance(cell, Hashable) for cell in self._sample)

    @property
    def names_folds(self) -> bool:
        if self.named(keywords.FOLDS):
            return bool(self.classes) and not self.is_fractional
        return bool(self.classes) and all(map(keywords.FOLD.fullmatch, self.spellings))

    @cached_property
    def is_bookkeeping(self) -> bool:
        """Whether it says how the data was handled, as a split, a fold or a seed does."""
        is_split = bool(self.classes) and self.spellings <= keywords.SPLITS
        is_named = self.named(keywords.BOOKKEEPING) and not self.named(
            keywords.TRUTH, keywords.PREDICTION
        )
        return is_split or self.names_folds or is_named

    @property
    def is_continuous(self) -> bool:
        """Whether it holds quantities with many different values, and not codes."""
        has_many = self.distinct > MAX_UNBINNED_VALUES and len(self.finite) > MAX_UNBINNED_VALUES
        return has_many and not self._is_code

    @property
    def _is_code(self) -> bool:
        """Whether the numbers label places, as site 17 does."""
        is_place = self.named(keywords.SETTING) and not self.is_fractional
        return self.is_identifier or (is_place and self.distinct <= MAX_LEVELS)


def _as_list(cell: object) -> object:
    return cell.tolist() if isinstance(cell, np.ndarray) else cell
