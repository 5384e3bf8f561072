"""Reading a column as dates, however people and programs write them."""

import calendar
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.core.data.columns import blank_ids
from auditor.text import as_text, quoted

DAY = "datetime64[D]"
NO_DAY, EARLIEST = np.array(["NaT", "1000"], DAY)
GRAINS = ("day", "week", "month", "quarter", "year")
EXCEL_DAYS = (29_221, 80_000)  # 1980 to 2119. Below lie today's dates as Stata and SAS count them
UNIX_SECONDS = (3e8, 5e9)  # 1979 to 2128
FIRST_FEW = 20
TIME = r"(?:T\d\d.*|[ ,:]+(?:at )?\d{1,2}(?::\d\d| ?[AaPp][Mm]\b).*)$"
YEAR = r"(?:19|20)\d\d"
# A date is brought down to its parts, with a space between them.
PLAIN = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*", ""),
    (r"(\d)(?:st|nd|rd|th)\b(?: of\b)?", r"\1"),
    (r"([a-z]+|\d+)[^a-z\d]*", r"\1 "),
    (r"^[^a-z\d]+| $", ""),
    *((rf"\b{name.lower()}\b", name[:3]) for name in (*calendar.month_name[1:], "Sept")),
    (rf"^({YEAR})(\d\d)(\d\d)(?:\d{{4}}|\d{{6}})?$", r"\1 \2 \3"),
    (rf"^({YEAR})(?: m )?(0[1-9]|1[0-2])$|^({YEAR}) m (\d)$", r"\1\3 \2\4"),
    # strptime has no code for a quarter, and reads a week only with one of its days.
    *((rf"\bq {quarter}\b", f"q{3 * quarter - 2}") for quarter in range(1, 5)),
    (r"^(\d{4} w \d\d?)$", r"\1 1"),
)
# By grain, the formats that no cell can be read by in two ways.
FORMATS = {
    "day": ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y"),
    "week": ("%G w %V %u",),
    "month": ("%Y %m", "%Y %b", "%m %Y", "%b %Y", "%b %y"),
    "quarter": ("%Y q%m", "q%m %Y", "q%m %y"),
    "year": ("%Y",),
}
# By what comes first, those of which a column may have only one.
ORDERS = {"day": ("%d %m %Y", "%d %m %y"), "month": ("%m %d %Y", "%m %d %y"), "year": ("%y %m %d",)}
IN_FIGURES = r"\d\d? \d\d? (?:\d{4}|\d\d)"
MONTH_DAYS = 28  # a part with so many values is the day, and no year of two digits


class UnclearDates(ValueError):
    """The analyst must say whether the day, the month or the year comes first."""

    def __init__(self, question: str, remedy: str = "Write its dates as 2024-12-31.") -> None:
        super().__init__(f"{question} {remedy}")
        self.question = question


class Dates(NamedTuple):
    days: Array  # as written, whatever the time and the zone; NaT for a blank
    grain: str = "day"  # "month" for Jan 2024, which is read as its first day


def read_dates(values: pd.Series, first: str | None = None) -> Dates:
    """`first` is the part that dates in figures start with: "day", "month" or "year"."""
    if values.dtype.kind == "M":
        return Dates(np.asarray(values.dt.tz_localize(None), DAY))
    codes, cells = values.mask(blank_ids(values)).factorize()
    if (
        cells.dtype.kind in "iuf"
        and (from_epoch := _from_epoch(np.asarray(cells, float))) is not None
    ):
        return Dates(_spread(from_epoch, codes))
    if cells.dtype.kind == "f" and (fractions := cells[np.asarray(cells, float) % 1 > 0]).size:
        raise _no_date(values.name, fractions[0])  # 2024.1 may have been 2024.10
    # Times go first, so that the slow reading below is of each day once.
    text = pd.Series(map(as_text, cells) if cells.dtype.kind == "f" else cells).astype("str")
    text = text.str.strip().str.replace(TIME, "", regex=True)
    day_codes, written = text.mask(blank_ids(text)).factorize()
    days, grain = _read(pd.Series(written, name=values.name, dtype="str"), first)
    return Dates(_spread(_spread(days, day_codes), codes), grain)


def _spread(days: Array, codes: Array) -> Array:
    """Each row's day from those of the distinct cells. A code of -1 gives NaT."""
    return np.asarray(np.append(days, NO_DAY)[codes])


def _from_epoch(numbers: Array) -> Array | None:
    """Excel's day numbers, or Unix time in seconds or milliseconds."""
    for (low, high), per_day, origin in (
        (EXCEL_DAYS, 1, "1899-12-30"),
        (UNIX_SECONDS, 86_400, "1970-01-01"),
        (np.multiply(UNIX_SECONDS, 1000), 86_400_000, "1970-01-01"),
    ):
        if ((numbers >= low) & (numbers < high)).all():
            return np.asarray(np.datetime64(origin) + (numbers // per_day).astype(int))
    return None


def _read(written: pd.Series, first: str | None) -> Dates:
    if len(written) > FIRST_FEW:  # so as not to try every format on each of a million IDs
        _by_plain_formats(written[:FIRST_FEW], first)
    text, days, grain = _by_plain_formats(written, first)
    # Jan 24 gives a year only where such numbers run on as years do.
    is_short = text.str.fullmatch(r"[a-z]{3} \d\d").to_numpy(bool)
    years = np.unique(days[is_short].astype("datetime64[Y]").astype(int))
    if len(years) >= MONTH_DAYS or (np.diff(years) > 1).any():
        raise ValueError(
            f"In '{written.name}', {quoted(written[is_short].iloc[0])} may end in a day or a year. "
            "Write its dates with the year in full."
        )
    if (is_open := np.isnat(days)).any():
        days[is_open], grain = _by_one_order(written[is_open], text[is_open], first), "day"
    return Dates(days, grain)


def _by_plain_formats(written: pd.Series, first: str | None) -> tuple[pd.Series, Array, str]:
    """The parts of each cell; its day, or NaT if that depends on their order; the finest grain."""
    text = written.str.lower()
    for pattern, plain in PLAIN:
        text = text.str.replace(pattern, plain, regex=True)
    if first == "year":
        text = text.str.replace(r"^(\d\d) ([a-z]{3}) (\d\d?)$", r"\3 \2 \1", regex=True)
    by_grain = {grain: _parsed(text, formats) for grain, formats in FORMATS.items()}
    days = np.fmin.reduce(list(by_grain.values()))
    if (unread := written[np.isnat(days) & ~text.str.fullmatch(IN_FIGURES)]).size:
        raise _no_date(written.name, unread.iloc[0])
    return (
        text,
        days,
        next((grain for grain in GRAINS if not np.isnat(by_grain[grain]).all()), "day"),
    )


def _by_one_order(written: pd.Series, text: pd.Series, first: str | None) -> Array:
    """The one order that reads every cell. Left to itself, pandas chooses anew for each."""
    by_order = {part: _parsed(text, formats) for part, formats in ORDERS.items()}
    unread = {part: written[np.isnat(days)] for part, days in by_order.items()}
    if (never := written[np.isnat(np.fmin.reduce(list(by_order.values())))]).size:
        raise _no_date(written.name, never.iloc[0])
    place = f"In '{written.name}',"
    if first is not None:
        if unread[first].size:
            example = quoted(unread[first].iloc[0])
            raise ValueError(f"{place} {example} cannot have the {first} first.")
        return by_order[first]
    possible = [part for part in ORDERS if unread[part].empty]
    if not possible:
        day, month = (quoted(unread[part].iloc[0]) for part in ("day", "month"))
        raise ValueError(
            f"{place} {day} cannot have the day first, nor {month} the month. Write all its dates "
            "one way, best as 2024-12-31."
        )
    is_unlikely = {
        "month": written.str.contains(".", regex=False).all(),  # nobody writes 12.31.2024
        "year": text.str.partition(" ")[0].nunique() >= MONTH_DAYS,
    }
    parts = [part for part in possible if not is_unlikely.get(part)] or possible
    differs = np.array([by_order[part] != by_order[parts[0]] for part in parts]).sum(axis=0) > 0
    if differs.any():
        example = quoted(written[differs].iloc[0])
        raise UnclearDates(f"{place} {example} may have the {' or the '.join(parts)} first.")
    return by_order[parts[0]]


def _parsed(text: pd.Series, formats: Sequence[str]) -> Array:
    """Each cell's day under any of the formats, or NaT. Pandas would take "today" for a date."""
    text = text.where(text.str.contains(r"\d"))
    tries = (np.asarray(pd.to_datetime(text, format=f, errors="coerce"), DAY) for f in formats)
    return np.asarray(np.fmin.reduce([np.where(days > EARLIEST, days, NO_DAY) for days in tries]))


def _no_date(name: object, cell: object) -> ValueError:
    return ValueError(f"'{name}' holds {quoted(cell)}, which is not a date.")
