"""Whether predicted risks match observed rates."""

from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.constants import MIN_PEOPLE
from auditor.core.data.grouping import Grouping
from auditor.core.data.people import at, product, quantile_places
from auditor.core.inference.estimates import Estimates, estimate
from auditor.core.question import Need, Question
from auditor.core.study import Study, block
from auditor.metrics import (
    BrierScore,
    CalibrationIntercept,
    CalibrationSlope,
    LogLoss,
    ObservedOverExpected,
    Prevalence,
)
from auditor.progress import stepwise

SUMMARY = (
    BrierScore(),
    LogLoss(),
    CalibrationIntercept(),
    CalibrationSlope(),
    ObservedOverExpected(),
)
MAX_BINS = 1000
CURVE_POINTS = 50


@dataclass(frozen=True)
class ReliabilityBins(Question):
    """The observed rate and the mean risk in each bin that has rows. A bin holds its lower edge."""

    needs = (Need.OUTCOME, Need.GRADES, Need.RISKS)

    bins: int
    strategy: str

    def __post_init__(self) -> None:
        if not (isinstance(self.bins, Integral) and 1 <= self.bins <= MAX_BINS):
            raise ValueError(f"bins is {self.bins!r}. Give a whole number from 1 to {MAX_BINS:,}.")
        if self.strategy not in ("uniform", "quantile"):
            raise ValueError(f"strategy is {self.strategy!r}. Choose from 'uniform', 'quantile'.")

    def answer(self, study: Study) -> pd.DataFrame:
        study = study.unstratified  # fixing each bin's classes would leave nothing to vary

        def tabulate(grouping: Grouping) -> pd.DataFrame:
            table, rows, sums = _binned(study, grouping, self.bins, self.strategy)
            codes = np.full(len(study.cohort), len(table))
            codes[rows] = np.repeat(np.arange(len(table)), sums.rows)
            names = list(map("{}/{}".format, table["level"], table["bin"]))
            rates = study.tabulate(
                lambda sample: [block(sample, "", estimate(sample, Prevalence()))],
                [study.cohort.divided(grouping.name, names, codes)],
            )
            return table.join(rates[list(Estimates._fields)]).rename(
                columns={"estimate": "observed"}
            )

        return pd.concat(stepwise(tabulate, study.groupings), ignore_index=True)


@dataclass(frozen=True)
class ReliabilityCurves(Question):
    """A local linear fit of outcome on risk in each level with enough of both classes."""

    needs = (Need.OUTCOME, Need.GRADES, Need.RISKS)

    def answer(self, study: Study) -> pd.DataFrame:
        curves = []
        for grouping in study.groupings:
            scarcer = study.cohort.effective_classes(grouping).min(axis=1)
            drawn = grouping.keeping(scarcer >= MIN_PEOPLE)
            table, _, sums = _binned(study, drawn, CURVE_POINTS, "quantile")
            risk, smoothed = table["mean_score"].to_numpy(), np.empty(len(table))
            of_level = dict(zip(grouping.levels, scarcer, strict=True))
            for level, bins in table.groupby("level").indices.items():
                events = of_level[str(level)]
                smoothed[bins] = _smooth(risk[bins], sums.mass[bins], sums.cases[bins], events)
            curves.append(table[["feature", "level", "mean_score"]].assign(observed=smoothed))
        return pd.concat(curves, ignore_index=True)


class Sums(NamedTuple):
    """By bin: the rows of the table, their mass, and that of the cases."""

    rows: Array
    mass: Array
    cases: Array


def _binned(
    study: Study, grouping: Grouping, bins: int, strategy: str
) -> tuple[pd.DataFrame, Array, Sums]:
    """A row for each bin that has rows, those rows bin by bin, and their sums."""
    cohort, score = study.cohort, study.score
    ranked = cohort.ranked(score, grouping)
    rows, starts = ranked.rows[::-1], ranked.starts[-1] - ranked.starts  # rising, last level first
    risk, even = score.risk[rows], np.arange(bins + 1) / bins
    counts, mass = at(cohort.people.counts, rows), at(cohort.people.mass, rows)
    edges, firsts = np.tile(even, (len(grouping), 1)), np.zeros((len(grouping), bins + 1), int)
    for level in np.flatnonzero(np.diff(ranked.starts)):
        span = slice(starts[level + 1], starts[level])
        own = risk[span]
        if strategy == "quantile":
            edges[level] = own[np.append(quantile_places(at(mass, span), len(own), bins), -1)]
        inner = np.searchsorted(own, score.risk_cut(edges[level, :-1]))
        firsts[level] = starts[level + 1] + np.append(inner, len(own))
        shown = cohort.shown_cuts(rows, firsts[level])
        firsts[level], edges[level] = firsts[level, shown], edges[level, shown]
    levels, filled = np.nonzero(np.diff(firsts))
    first, end = firsts[levels, filled], firsts[levels, filled + 1]
    rising = np.argsort(first)

    def totals(values: Array | None) -> Array:
        if values is None:
            return np.asarray(end - first)
        return np.asarray(np.add.reduceat(values, first[rising])[np.argsort(rising)])

    truth = ranked.truth[::-1].astype(int)
    sums = Sums(totals(None), totals(mass), totals(product(mass, truth)))
    table = pd.DataFrame(
        {
            "feature": grouping.name,
            "level": pd.array(np.array(grouping.levels, object)[levels], "str"),
            "bin": filled,
            "bin_lower": edges[levels, filled],
            "bin_upper": edges[levels, filled + 1],
            "n": totals(counts),
            "n_pos": totals(product(counts, truth)),
            "mean_score": totals(product(mass, risk)) / sums.mass,
        }
    )
    by_level = [rows[starts[level + 1] : starts[level]] for level in range(len(grouping))]
    return table, np.concatenate([rows[:0], *by_level]), sums


def _smooth(risk: Array, n: Array, events: Array, scarcer: float) -> Array:
    """Neighbours are near in rank, and the window narrows as the `scarcer` class grows."""
    place = (np.cumsum(n) - n / 2) / n.sum()
    window = 0.45 * scarcer**-0.25
    weights = n * np.exp(-0.5 * ((place[:, None] - place) / window) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    rate, centre = events / n, weights @ risk
    spread = risk - centre[:, None]
    slope = np.nan_to_num(divide((weights * spread) @ rate, (weights * spread**2).sum(axis=1)))
    return np.asarray(np.clip(weights @ rate + slope * (risk - centre), 0, 1))
