"""The periods of an audit: their order, the baseline, and where outcomes are still to come."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.constants import LATE_PART, LATE_SHARES, MAX_TRACKED_CELLS, SHORT_PERIOD
from auditor.core.artefacts import known_side
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.columns import column
from auditor.core.data.dates import GRAINS, UnclearDates, read_dates
from auditor.core.data.grouping import MISSING, POOLED, Grouping
from auditor.core.data.levels import by_value
from auditor.core.design import Period
from auditor.core.inference.intervals import wilson_at
from auditor.core.study import Study
from auditor.disclosure.pooled_cohort import Pooled
from auditor.files.several import FILE
from auditor.monitoring.period_order import (
    are_months,
    as_months,
    count_up,
    file_order,
    stated_order,
    time_order,
)
from auditor.text import CROSS, counted, listed

MAX_PERIODS = 400  # a year of days, or seven of weeks

LABELS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q", "year": "%Y"}


class Periods(NamedTuple):
    """In the order of time. Rows with no date are left out."""

    grouping: Grouping
    is_short: Array
    is_ordered: bool  # or else their order is not known


@dataclass(frozen=True, eq=False)
class Timeline:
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
        return np.asarray(np.append(periods, False)[self.periods.codes])


class Cells(NamedTuple):
    """Every level of a feature in every period, level by level."""

    feature: Grouping
    grouping: Grouping
    may_show: Array  # False where a shared report must protect a small group
    is_late: Array  # by level and period


class UnclearPeriods(UnclearDates):
    """Unlike a filter, the period has settings for the order of a date's parts."""


def periods_of(study: Study) -> Periods:
    assert study.design.period is not None
    try:
        return _periods(study.cohort, study.design.period)
    except UnclearDates as doubt:
        remedy = "Say which: day_first=True or False, or year_first=True."
        raise UnclearPeriods(doubt.question, remedy) from None


def first_part(period: Period) -> str | None:
    """What its dates in figures start with, if that was stated."""
    stated = {True: "day", False: "month", None: None}[period.day_first]
    return "year" if period.year_first else stated


def timeline_of(study: Study, baseline: Sequence[object] = ()) -> Timeline:
    """By default the baseline is the first period, and the next too if the first is short."""
    periods, is_short, is_ordered = periods_of(study)
    try:
        chosen = periods.find_all(baseline)
    except ValueError as error:
        raise ValueError(str(error).replace("no level", "no period", 1)) from None
    usual = range(1 + bool(is_short[0] and len(periods) > 2))
    in_baseline = np.isin(np.arange(len(periods)), chosen or usual)
    return Timeline(periods, is_short, in_baseline, is_ordered)


def followed_groupings(study: Study) -> list[Grouping]:
    """All rows together, and each feature that is not made of the periods themselves."""
    overall, *features = study.groupings
    name = study.design.period and study.design.period.column
    return [overall, *(one for one in features if str(name) not in (one.name, *one.parents))]


def cells_of(study: Study, timeline: Timeline) -> Iterator[Cells]:
    """For all rows together, and then for each feature."""
    side, cohort = known_side(study), study.cohort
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


def _are_late(cohort: Cohort, known: Array, due: Array, timeline: Timeline) -> Array:
    """Surely fewer are known than in the baseline, or than in a typical period."""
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
        grouping, is_ordered = _by_own_values(cohort, period)
    if not len(grouping):
        raise ValueError(f"'{period.column}' is blank in every row, so there are no periods.")
    grouping = _unbroken(grouping, cohort.protected(grouping, True))
    notes = list(grouping.notes)
    if undated := cohort.people.total - grouping.sizes.sum():
        notes.append(
            f"'{period.column}' is blank for {cohort.people.named(undated)}, left out here."
        )
    grouping = replace(grouping, notes=tuple(notes))
    return Periods(grouping, _are_short(grouping, days) & is_ordered, is_ordered)


def _unbroken(whole: Grouping, shown: Grouping) -> Grouping:
    """A pool takes in the periods between its own, as where a feature pools January with April."""
    if not isinstance(shown, Pooled):
        return shown
    places, pools = np.arange(len(whole)), [shown.find(level) for level in whole.levels]
    last = dict(zip(pools, places, strict=True))
    ends = np.flatnonzero(np.maximum.accumulate([last[pool] for pool in pools]) == places)
    if len(ends) == len(shown):
        return shown
    run_of, names = np.full(len(shown) + 1, len(ends)), []
    for run, members in enumerate(np.split(places, ends[:-1] + 1)):
        run_of[own := np.unique(np.take(pools, members))] = run
        name = f"{whole.levels[members[0]]} + … + {whole.levels[members[-1]]}"
        name += f" + {MISSING}" * bool(shown.sizes[own].sum() > whole.sizes[members].sum())
        names.append(name if len(own) > 1 else shown.levels[own[0]])
    homes = {level: names[run_of[pool]] for level, pool in zip(whole.levels, pools, strict=True)}
    return replace(shown, levels=tuple(names), codes=run_of[shown.codes], homes=homes)


def _by_calendar(cohort: Cohort, period: Period, days: Array) -> Grouping:
    """Only periods with rows, so that a stray date does not make a thousand."""
    every = period.every or "day"
    codes, found = pd.factorize(days.astype("datetime64[s]"))
    again, spans = pd.DatetimeIndex(found).to_period(every[0].upper()).factorize(sort=True)
    _check_number(period, len(spans))
    names = [
        span.start_time.strftime(LABELS[every]) + str(span.quarter) * (every == "quarter")
        for span in spans
    ]
    grouping = cohort.divided(period.column, names, np.append(again, len(names))[codes])
    if period.every and len(gaps := np.flatnonzero(np.diff([one.ordinal for one in spans]) > 1)):
        between = (f"{names[gap]} and {names[gap + 1]}" for gap in gaps)
        return replace(grouping, notes=(f"No rows fall between {listed(between, quote=False)}.",))
    return grouping


def _by_own_values(cohort: Cohort, period: Period) -> tuple[Grouping, bool]:
    """With whether they are in the order of time."""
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
    elif is_declared and str(period.column).partition(" (")[0] == FILE:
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
    notes = (f"The order of '{period.column}' is taken to be {listed(names)}.",)
    return replace(cohort.divided(period.column, names, codes), notes=notes), True


def _numbers(values: pd.Series) -> Array:
    numbers = np.asarray(values.dropna().unique(), float)
    return np.asarray(numbers[np.isfinite(numbers)])


def _days_if_any(values: pd.Series, period: Period) -> Array | None:
    """Months and quarters keep the names that they were written with."""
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
    """Days run from a period's first row to its last, since some files date whole months."""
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
