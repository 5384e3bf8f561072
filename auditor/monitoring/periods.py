"""The periods of an audit: their order, the baseline, and where outcomes are still to come."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.constants import LATE_PART, LATE_SHARES, MAX_TRACKED_CELLS, SHORT_PERIOD
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.columns import column
from auditor.core.data.dates import GRAINS, UnclearDates, read_dates
from auditor.core.data.grouping import POOLED, Grouping, by_value
from auditor.core.data_quality import flag_of_known_outcomes
from auditor.core.design import Period
from auditor.core.inference.intervals import wilson_at
from auditor.core.study import Study
from auditor.files.combine import FILE_COLUMN
from auditor.findings.verdicts import THE_REST
from auditor.monitoring.period_order import (
    are_months,
    as_months,
    count_up,
    file_order,
    stated_order,
    time_order,
)
from auditor.text import CROSS, Note, counted, listed

MAX_PERIODS = 400  # a year of days, or seven of weeks
MAX_LISTED = 5  # periods that a note names; it counts the rest

LABELS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q", "year": "%Y"}


class Periods(NamedTuple):
    """The periods in order of time. Rows with no date are left out."""

    grouping: Grouping
    is_short: Array  # a first or last period with far fewer days or rows than the others
    is_ordered: bool  # or else their order is not known


@dataclass(frozen=True, eq=False)
class Timeline:
    """The periods, and which of them are the baseline."""

    periods: Grouping
    is_short: Array
    in_baseline: Array
    is_ordered: bool

    @property
    def later(self) -> Array:
        """The periods that are held against the baseline: those after it begins."""
        is_later = np.logical_or.accumulate(self.in_baseline) & ~self.in_baseline
        return np.flatnonzero(is_later & self.is_ordered)

    @property
    def steps(self) -> Array:
        """A mask of periods for the baseline, and then for each later one."""
        return np.vstack([self.in_baseline, np.eye(len(self.periods), dtype=bool)[self.later]])

    def rows(self, periods: Array) -> Array:
        """A mask of rows, from a mask of periods."""
        return np.asarray(np.append(periods, False)[self.periods.codes])


class Cells(NamedTuple):
    """Every level of a feature in every period, level by level."""

    feature: Grouping
    grouping: Grouping
    may_show: Array  # False where a shared report must protect a small group
    is_late: Array  # by level and period: outcomes are still to come


class UnclearPeriods(UnclearDates):
    """The periods' dates can be read in several ways. The remedy names the period's settings."""


def periods_of(study: Study) -> Periods:
    assert study.design.period is not None
    try:
        return _periods(study.cohort, study.design.period)
    except UnclearDates as doubt:
        remedy = "Say which: day_first=True or False, or year_first=True."
        raise UnclearPeriods(doubt.question, remedy) from None


def first_part(period: Period) -> str | None:
    """Whether numeric dates start with the day, month or year, if that was stated."""
    stated = {True: "day", False: "month", None: None}[period.day_first]
    return "year" if period.year_first else stated


def timeline_of(study: Study, baseline: Sequence[object] = ()) -> Timeline:
    """By default the baseline is the first period, and the next too if the first is short."""
    periods, is_short, is_ordered = periods_of(study)
    chosen = [_find_period(periods, name) for name in baseline]
    usual = [0, 1] if is_short[0] and len(periods) > 2 else [0]
    in_baseline = np.isin(np.arange(len(periods)), chosen or usual)
    return Timeline(periods, is_short, in_baseline, is_ordered)


def _find_period(periods: Grouping, name: object) -> int:
    try:
        return periods.find(name)
    except ValueError:
        choices = listed(periods.levels, most=15)
        raise ValueError(
            f"'{periods.name}' has no period '{name}'. Choose from {choices}."
        ) from None


def followed_groupings(study: Study) -> list[Grouping]:
    """All rows together, and each feature that is not made of the periods themselves."""
    overall, *features = study.groupings
    name = study.design.period and study.design.period.column
    return [
        overall,
        *(feature for feature in features if str(name) not in (feature.name, *feature.parents)),
    ]


def cells_of(study: Study, timeline: Timeline) -> Iterator[Cells]:
    """The level-by-period cells of all rows together, and then of each feature."""
    side, cohort = flag_of_known_outcomes(study), study.cohort
    # Declined applicants never get an outcome, so more of them does not make outcomes late.
    due = np.ones(1, bool) if side is None else study.flagged == side
    everywhere: Array = np.zeros(1, bool)
    for grouping in followed_groupings(study):
        feature, cells, may_show = _cells(cohort, grouping, timeline.periods)
        is_late = np.zeros((len(feature), len(timeline.periods)), bool)
        if 0 < cohort.n_known < len(cohort):
            counts = cells.count(due * (1 + cohort.known), 3).reshape(*is_late.shape, 3)
            is_late = _are_late(cohort, counts[..., 2], counts[..., 1:].sum(axis=2), timeline)
        everywhere = is_late if grouping is cohort.overall else everywhere
        yield Cells(feature, cells, may_show, is_late | everywhere)


def reference_of(study: Study, cells: Cells) -> tuple[Array, str]:
    """A mask of the levels to which a feature's gaps are measured, and their name."""
    feature = cells.feature
    references = study.reference_levels(feature)
    if references is None:
        return np.ones(len(feature), bool), THE_REST if len(feature) > 1 else ""
    return references, ", ".join(np.array(feature.levels, object)[references])


def _are_late(cohort: Cohort, known: Array, due: Array, timeline: Timeline) -> Array:
    """By level and period, whether surely fewer outcomes are known than is usual.

    Usual is the share in the baseline or in the median period, whichever is higher. The bounds are
    Wilson's at three standard errors.
    """
    classes = cohort.classes(cohort.overall)[0]
    slack = np.clip(LATE_PART * classes.min() / classes.sum(), *LATE_SHARES)
    at_first = wilson_at(known @ timeline.in_baseline, due @ timeline.in_baseline, 3)[0]
    usual = np.fmax(at_first, pd.DataFrame(divide(known, due).T).median().to_numpy())
    seen, most = divide([divide(known, due), wilson_at(known, due, 3)[1]], usual[:, None])
    # All rows need less proof than one of many levels, since a miss there is a false alarm.
    is_few = (seen < 1 - slack) & (most < 1 - (slack if len(known) > 1 else slack / 2))
    return np.asarray(is_few | ((known == 0) & (due > 0)))


@cached
def _cells(
    cohort: Cohort, feature: Grouping, periods: Grouping
) -> tuple[Grouping, Grouping, Array]:
    """The feature with its smallest levels pooled if need be, its cells, and which may be shown."""
    if len(feature) > (most := MAX_TRACKED_CELLS // len(periods)):
        places = np.argsort(np.argsort(-feature.sizes, kind="stable"))
        feature = feature.pooling((places >= most - 1) & ~feature.is_blank)
    names = [level + CROSS + period for level in feature.levels for period in periods.levels]
    codes = feature.cell_codes(periods.codes, len(periods))
    codes = np.where(periods.codes < len(periods), np.minimum(codes, len(names)), len(names))
    cells, may_show = cohort.divided(feature.name, names, codes), np.ones(len(names), bool)
    if cohort.unpooled is not cohort and feature is not cohort.overall:
        crossed = cohort.crossed("", [feature, periods])
        is_pool = np.all([part == POOLED for part in crossed.parents.values()], axis=0)
        may_show = cells.count(np.append(is_pool, False)[crossed.codes], 2)[:, 1] == 0
    return feature, cells, may_show


@cached
def _periods(cohort: Cohort, period: Period) -> Periods:
    values, days, is_ordered = column(cohort.frame, period.column), None, True
    if period.every or values.dtype.kind == "M":
        days, grain = read_dates(values, first_part(period))
        if GRAINS.index(period.every or grain) < GRAINS.index(grain):
            raise ValueError(
                f"'{period.column}' gives only the {grain}, so it cannot be split by "
                f"{period.every}. Choose a longer period, or the column's own values."
            )
        grouping = _by_calendar(cohort, period, days)
    else:
        grouping, is_ordered = _by_values(cohort, period)
    if not len(grouping):
        raise ValueError(f"'{period.column}' is blank in every row, so there are no periods.")
    grouping = cohort.protected(grouping, ordered=True)
    notes = list(grouping.notes)
    if undated := cohort.people.total - grouping.sizes.sum():
        # Counted after any pooling, so it is never a small number that a shared document prints.
        people = cohort.people.named(undated)
        notes.append(Note(f"'{period.column}' is blank for {people}, left out here."))
    grouping = replace(grouping, notes=tuple(notes))
    return Periods(grouping, _are_short(grouping, days) & is_ordered, is_ordered)


def _by_calendar(cohort: Cohort, period: Period, days: Array) -> Grouping:
    """Only periods with rows, so that a stray date does not make a thousand."""
    unit = period.every or "day"
    codes, dates = pd.factorize(days.astype("datetime64[s]"))
    span_of_date, spans = pd.DatetimeIndex(dates).to_period(unit[0].upper()).factorize(sort=True)
    _check_number(period, len(spans))
    names = [span.start_time.strftime(LABELS[unit]) for span in spans]
    if unit == "quarter":
        names = [f"{name}{span.quarter}" for name, span in zip(names, spans, strict=True)]
    grouping = cohort.divided(period.column, names, np.append(span_of_date, len(names))[codes])
    gaps = np.flatnonzero(np.diff([span.ordinal for span in spans]) > 1)
    if period.every and len(gaps):
        between = (f"{names[gap]} and {names[gap + 1]}" for gap in gaps)
        note = Note(f"No rows fall between {listed(between, quote=False)}.")
        return replace(grouping, notes=(note,))
    return grouping


def _by_values(cohort: Cohort, period: Period) -> tuple[Grouping, bool]:
    """A period for each value of the column, and whether they are in order of time."""
    values = column(cohort.frame, period.column)
    is_declared = isinstance(values.dtype, pd.CategoricalDtype) and bool(values.cat.ordered)
    if isinstance(values.dtype, pd.CategoricalDtype) and not is_declared:
        values = values.astype(object).infer_objects()
    is_text = not (is_declared or pd.api.types.is_numeric_dtype(values))
    if is_text and not period.order and (days := _days_if_any(values, period)) is not None:
        return _by_calendar(cohort, period, days), True
    _check_number(period, values.nunique())
    levels = by_value(values, True, cohort.people)
    levels = levels.keeping(~levels.is_blank & (levels.sizes > 0))
    if period.order:
        order = stated_order(levels.levels, period.order)
    elif is_declared and str(period.column).partition(" (")[0] == FILE_COLUMN:
        order = file_order(levels.levels)
    elif values.dtype.kind == "f" and are_months(levels.levels):
        levels = replace(levels, levels=(months := as_months(levels.levels)) or levels.levels)
        order = time_order(months) if months else None
    elif is_text:
        order = time_order(levels.levels)
    else:
        return levels, is_declared or len(levels) < 2 or count_up(_numbers(values))
    if order is None:
        return levels, len(levels) < 2
    names = [levels.levels[place] for place in order]
    codes = np.append(np.argsort(order), len(order))[levels.codes]
    text = f"The order of '{period.column}' is taken to be {listed(names, most=MAX_LISTED)}."
    note = Note(text) if len(names) > MAX_LISTED else Note.without_counts(text)
    return replace(cohort.divided(period.column, names, codes), notes=(note,)), True


def _numbers(values: pd.Series) -> Array:
    numbers = np.asarray(values.dropna().unique(), float)
    return np.asarray(numbers[np.isfinite(numbers)])


def _days_if_any(values: pd.Series, period: Period) -> Array | None:
    """Each row's day, if the text gives days. Months and quarters keep their own names."""
    try:
        days, grain = read_dates(values, first_part(period))
    except UnclearDates:
        raise
    except ValueError:
        return None
    return days if grain == "day" else None


def _check_number(period: Period, number: int) -> None:
    if number > MAX_PERIODS:
        remedy = "Choose longer periods" if period.every else "If it holds dates, go by month"
        raise ValueError(
            f"'{period.column}' gives {counted(number, 'period')}, and the limit is "
            f"{MAX_PERIODS}. {remedy}, or filter the rows."
        )


def _are_short(periods: Grouping, days: Array | None) -> Array:
    """Whether the first or last period has far fewer rows or days than the median one.

    Days run from a period's first row to its last, since some files date whole months.
    """
    lengths: list[tuple[Any, float]] = [(periods.sizes, SHORT_PERIOD / 2)]
    if days is not None:
        numbers = np.where(np.isnat(days), -np.inf, [days.astype(float), -days.astype(float)])
        lengths.append((sum(map(periods.maxima, numbers)) + 1, SHORT_PERIOD))
    is_short = np.zeros(len(periods), bool)
    for end in (0, -1) if len(periods) > 1 else ():
        is_short[end] = any(
            length[end] < share * np.median(np.delete(length, end)) for length, share in lengths
        )
    return is_short
