"""Calibration: whether predicted risks match observed rates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.constants import CALIBRATION_SLACK, MIN_PEOPLE, OUTCOME_RATIO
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
from auditor.progress import map_with_progress

SUMMARY = (
    BrierScore(),
    LogLoss(),
    CalibrationIntercept(),
    CalibrationSlope(),
    ObservedOverExpected(),
)
JUDGED_BY = (CalibrationSlope(), ObservedOverExpected())  # all that `judge_calibration` reads
MAX_BINS = 1000
CURVE_POINTS = 50


@dataclass(frozen=True)
class ReliabilityBins(Question):
    """The observed rate and the mean risk in each bin that has rows. A bin holds its lower edge."""

    needs = (Need.OUTCOME, Need.GRADES, Need.RISKS)

    bins: int
    strategy: str
    features: Sequence[str | None] | None = None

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

        groupings = study.groupings_of(self.features)
        return pd.concat(map_with_progress(tabulate, groupings), ignore_index=True)


@dataclass(frozen=True)
class ReliabilityCurves(Question):
    """A local linear fit of outcome on risk in each level with enough of both classes."""

    needs = (Need.OUTCOME, Need.GRADES, Need.RISKS)

    features: Sequence[str | None] | None = None

    def answer(self, study: Study) -> pd.DataFrame:
        curves = []
        for grouping in study.groupings_of(self.features):
            minority = study.cohort.effective_classes(grouping).min(axis=1)
            drawn = grouping.keeping(minority >= MIN_PEOPLE)
            table, _, sums = _binned(study, drawn, CURVE_POINTS, "quantile")
            risk, smoothed = table["mean_score"].to_numpy(), np.empty(len(table))
            minority_of = dict(zip(grouping.levels, minority, strict=True))
            for level, bins in table.groupby("level").indices.items():
                smoothed[bins] = _local_linear_fit(
                    risk[bins], sums.mass[bins], sums.cases[bins], minority_of[str(level)]
                )
            curves.append(table[["feature", "level", "mean_score"]].assign(observed=smoothed))
        return pd.concat(curves, ignore_index=True)


class _BinSums(NamedTuple):
    """For each bin: its number of rows, their total weight, and that of its cases."""

    rows: Array
    mass: Array
    cases: Array


def _binned(
    study: Study, grouping: Grouping, bins: int, strategy: str
) -> tuple[pd.DataFrame, Array, _BinSums]:
    """A table of the bins that are not empty, their row numbers bin by bin, and their sums."""
    cohort, score = study.cohort, study.score
    ranked = cohort.ranked(score, grouping)
    rows, starts = ranked.rows[::-1], ranked.starts[-1] - ranked.starts  # rising, last level first
    risk, uniform = score.risk.take(rows), np.arange(bins + 1) / bins
    counts, mass = at(cohort.people.counts, rows), at(cohort.people.mass, rows)
    edges = np.tile(uniform, (len(grouping), 1))
    firsts = np.zeros((len(grouping), bins + 1), int)  # where each bin starts in `rows`
    for level in np.flatnonzero(np.diff(ranked.starts)):
        span = slice(starts[level + 1], starts[level])
        level_risks = risk[span]
        if strategy == "quantile":
            places = quantile_places(at(mass, span), len(level_risks), bins)
            edges[level] = level_risks[np.append(places, -1)]
        inner = np.searchsorted(level_risks, score.risk_cut(edges[level, :-1]))
        firsts[level] = starts[level + 1] + np.append(inner, len(level_risks))
        # Under disclosure control, a bin that is too small merges with its neighbour.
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
    sums = _BinSums(totals(None), totals(mass), totals(product(mass, truth)))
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


def _local_linear_fit(risk: Array, n: Array, events: Array, minority: float) -> Array:
    """Each bin's smoothed rate, with a Gaussian kernel on the ranks of the risks.

    The bandwidth narrows as `minority`, the size of the rarer class, grows.
    """
    rank = (np.cumsum(n) - n / 2) / n.sum()
    bandwidth = 0.45 * minority**-0.25
    weights = n * np.exp(-0.5 * ((rank[:, None] - rank) / bandwidth) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    rate, centre = events / n, weights @ risk
    spread = risk - centre[:, None]
    slope = np.nan_to_num(divide((weights * spread) @ rate, (weights * spread**2).sum(axis=1)))
    return np.asarray(np.clip(weights @ rate + slope * (risk - centre), 0, 1))


class CalibrationVerdict(NamedTuple):
    """Whether risks are too low or too high on average, and spread too widely or too narrowly."""

    ratio: float  # observed over expected
    average: Literal["undefined", "right", "unsure", "low", "high"]
    spread: Literal["", "wide", "narrow"]
    ends: tuple[str, str]  # "low", "high" or "", for the lowest and for the highest bin of risks


def judge_calibration(summary: pd.DataFrame, bins: pd.DataFrame) -> CalibrationVerdict:
    """Judge one level. A fault must be both beyond chance and beyond `CALIBRATION_SLACK`.

    The slope says how risks are spread, but only the bins say in which direction each end errs.
    """
    rows = summary.set_index("metric")[["estimate", "lower", "upper"]]
    ratio, lower, upper = rows.loc["observed_over_expected"].to_numpy()
    slope, slope_lower, slope_upper = rows.loc["calibration_slope"].to_numpy()
    average: Literal["undefined", "right", "unsure", "low", "high"] = "unsure"
    if math.isnan(ratio):
        average = "undefined"
    elif lower > 1 and ratio > CALIBRATION_SLACK:
        average = "low"
    elif upper < 1 and ratio < 1 / CALIBRATION_SLACK:
        average = "high"
    elif lower >= 1 / OUTCOME_RATIO and upper <= OUTCOME_RATIO:
        average = "right"
    spread: Literal["", "wide", "narrow"] = ""
    if slope_upper < 1 and slope < CALIBRATION_SLACK**-2:
        spread = "wide"
    elif slope_lower > 1 and slope > CALIBRATION_SLACK**2:
        spread = "narrow"
    errors = np.select(
        [bins["lower"] > bins["mean_score"], bins["upper"] < bins["mean_score"]],
        ["low", "high"],
        "",
    )
    ends = (str(errors[0]), str(errors[-1])) if len(errors) > 1 else ("", "")
    return CalibrationVerdict(ratio, average, spread, ends)
