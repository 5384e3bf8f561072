"""Periods as a sentence names them: "July to December 2025", or "batch 29 to 40"."""

import calendar
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.core.design import Period


class PeriodNames(NamedTuple):
    """The periods in order, and how to spell them."""

    names: list[str]
    unit: str  # what goes before a bare number, as in "batch 42"
    is_calendar: bool  # a file's own "2025-Q3" may be fiscal, and its "2011-12" a school year

    @classmethod
    def of(cls, period: Period, periods: pd.DataFrame) -> Self:
        names = periods["period"].str
        is_bare = names.match(r"-?[\d.]+( |$)").all() and not names.match(r"(19|20)\d\d").all()
        unit = f"{period.column} " if is_bare else ""
        return cls(periods["period"].tolist(), unit, bool(period.every))

    def start(self, name: str) -> str:
        """When a period begins: "July 2025" for 2025-Q3."""
        return self.unit + " ".join(self._ends(name)[0]).strip()

    def end(self, name: str) -> str:
        return self.unit + " ".join(self._ends(name)[1]).strip()

    def one(self, name: str) -> str:
        return self.unit + self._run(name, name)

    def runs(self, places: Sequence[int] | Array) -> str:
        """Of the periods at some `places`, such as "batch 29 to 40 and 44 to 55"."""
        runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1) if len(places) else []
        named = (self._run(self.names[run[0]], self.names[run[-1]]) for run in runs)
        return self.unit + " and ".join(named)

    def marked(self, is_chosen: pd.Series) -> str:
        return self.runs(np.flatnonzero(is_chosen))

    def _run(self, first: str, last: str) -> str:
        start, end = self._ends(first)[0], self._ends(last)[1]
        until = " ".join(end).strip()
        if start == end:
            return until
        return f"{start[0] if start[1] == end[1] else ' '.join(start)} to {until}"

    def _ends(self, name: str) -> tuple[tuple[str, str], tuple[str, str]]:
        """A period's first and last part of a year, each with its year. Others keep their name."""
        months = calendar.month_name
        if day := re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)", name):
            return ((f"{int(day[3])} {months[int(day[2])]}", day[1]),) * 2
        if not (self.is_calendar and (part := re.fullmatch(r"(\d{4})-([QW]?)(\d\d?)", name))):
            return ((name, ""),) * 2
        year, grain, number = part[1], part[2], int(part[3])
        if grain == "Q":
            return (months[3 * number - 2], year), (months[3 * number], year)
        return ((f"week {number}", f"of {year}") if grain == "W" else (months[number], year),) * 2
