"""The order in time of periods that go by name, where their names settle it."""

import calendar
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.core.data.dates import read_dates
from auditor.text import spelling

MONTHS = {
    spelling(name): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names[1:], 1)
} | {"sept": 9}
IN_A_YEAR = {"month": 12, "m": 12, "quarter": 4, "q": 4, "week": 52, "wk": 52, "w": 52}
COME_FIRST = ("before", "pre", "baseline", "reference", "old", "previous", "train", "training")


def time_order(names: Sequence[str]) -> Array | None:
    """The places of `names` from the earliest to the latest, or None if that would be a guess."""
    with suppress(ValueError):
        return np.argsort(read_dates(pd.Series(names, dtype="str")).days, kind="stable")
    parts = [_words_and_numbers(name) for name in names]
    is_first = np.array([not set(words).isdisjoint(COME_FIRST) for words, _ in parts])
    is_first &= is_first.sum() == 1
    rest = np.flatnonzero(~is_first)
    order = _by_numbers([parts[place] for place in rest]) if len(rest) > 1 else slice(None)
    return None if order is None else np.append(np.flatnonzero(is_first), rest[order])


def stated_order(names: Sequence[str], stated: Sequence[str]) -> Array | None:
    """None if a period is not among those `stated`, which may name others too."""
    places = {spelling(name): place for place, name in enumerate(stated)}
    positions = [places.get(spelling(name), -1) for name in names]
    return None if -1 in positions else np.argsort(positions, kind="stable")


def file_order(names: Sequence[str]) -> Array | None:
    """Stacked files keep their order, unless it is alphabetical, as a shell's wildcard gives."""
    stems = [re.sub(r"(\.[^\W\d_][^\W_]*)+$", "", name) for name in names]
    as_shells_sort = (list(names), [re.sub(r"[\W_]", "", name).casefold() for name in names])
    is_alphabetical = any(keys == sorted(keys) for keys in as_shells_sort)
    return time_order(stems) if is_alphabetical else np.arange(len(names))


def count_up(numbers: Array, unit: str = "") -> bool:
    """Whether a higher number is surely later. Not so for 12 and 1, or 122024 and 12025."""
    if (numbers % 1).any():  # as in 12.2024, and version 1.10
        return _are_years(numbers)
    starts = np.array([int(str(number)[:4]) for number in numbers.astype(np.int64)])
    if (numbers > 10_000).all() and _are_years(numbers % 10_000) and not _are_years(starts):
        return False
    # With no unit, they may be months or weeks if they reach both ends of a year.
    reaches_ends = numbers.min() == 1 and numbers.max() in (12, 52, 53)
    in_a_year = IN_A_YEAR.get(unit, int(numbers.max()) if reaches_ends else 0)
    return not _may_span_new_year(numbers, in_a_year)


def are_months(numbers: Sequence[str]) -> bool:
    """Whether they are like 2024.9, and not all quarters, nor months with a leading zero."""
    months = [re.fullmatch(r"(?:19|20)\d\d\.([1-9]|1[12])", name) for name in numbers]
    return all(months) and any(int(month[1]) > 4 for month in months if month)


def as_months(numbers: Sequence[str]) -> tuple[str, ...] | None:
    """Years and months that were read as numbers, so that 2024.10 became 2024.1.

    That is October beside September or November, and January beside February. Beside both or
    neither it is not known, which gives None.
    """
    names = list(numbers)
    for place, name in enumerate(numbers):
        if name.endswith(".1"):
            beside = {other[5:] for other in numbers if other[:5] == name[:5]}
            if (is_october := bool(beside & {"9", "11"})) == ("2" in beside):
                return None
            if is_october:
                names[place] += "0"
    return tuple(names)


def _words_and_numbers(name: str) -> tuple[tuple[str, ...], list[int]]:
    """A number's place among the words is marked by #. A month's name is a number too."""
    words, numbers = [], []
    for token in re.findall(r"\d{1,18}|[^\W\d_]+", spelling(name)):
        if is_number := token.isdecimal() or token in MONTHS:
            numbers.append(MONTHS.get(token) or int(token))
        if token in MONTHS:
            words.append("month")
        words.append("#" if is_number else token)
    return tuple(words), numbers


def _by_numbers(parts: Sequence[tuple[tuple[str, ...], list[int]]]) -> Array | None:
    """The order of names that differ only in one number, or in a year and what divides it."""
    words = parts[0][0]
    has_repeats = len({tuple(numbers) for _, numbers in parts}) < len(parts)
    if has_repeats or any(other_words != words for other_words, _ in parts):
        return None
    columns = np.array([numbers for _, numbers in parts]).T
    units = [unit for unit, word in zip(("", *words), words, strict=False) if word == "#"]
    varying = [place for place, column in enumerate(columns) if np.ptp(column)]
    years = [
        place for place, column in enumerate(columns) if units[place] == "fy" or _are_years(column)
    ]
    rest = [place for place in varying if place not in years[:1]]
    if len(rest) > 1 and not (years and years[0] < rest[0]):  # as in 03-04-2025
        return None
    if years and "month" in units and _is_fiscal(columns[years[0]], columns, words):
        return None
    if not years and not count_up(columns[rest[0]], units[rest[0]]):
        return None
    return np.lexsort(columns[[*years[:1], *rest][::-1]])


def _are_years(numbers: Array) -> bool:
    return bool(((numbers >= 1900) & (numbers < 2100)).all())


def _is_fiscal(years: Array, columns: Array, words: Sequence[str]) -> bool:
    """As FY24 and 2023/24 are, which may start in any month."""
    return "fy" in words or bool((columns % 100 == (years + 1) % 100).all(axis=1).any())


def _may_span_new_year(numbers: Array, in_a_year: int) -> bool:
    """As November, December and January do: they lie closer together that way."""
    ordered = np.sort(numbers)
    return bool(
        in_a_year
        and ordered[-1] <= in_a_year + 1
        and np.diff(ordered).max() > in_a_year - np.ptp(ordered)
    )
