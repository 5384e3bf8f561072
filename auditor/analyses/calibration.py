"""Whether predicted risks match observed rates."""

from dataclasses import replace
from numbers import Integral

import numpy as np
import pandas as pd

from auditor.analyses.study import Study
from auditor.arrays import Array, divide
from auditor.data.grouping import Grouping
from auditor.inference.draws import Sample
from auditor.inference.estimates import estimate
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
MIN_CURVE_EVENTS = 10


def reliability_bins(study: Study, bins: int, strategy: str) -> pd.DataFrame:
    """The observed rate and the mean risk in each bin that has rows. A bin holds its lower edge."""
    if not (isinstance(bins, Integral) and 1 <= bins <= MAX_BINS):
        raise ValueError(f"bins is {bins!r}. Give a whole number from 1 to {MAX_BINS:,}.")
    if strategy not in ("uniform", "quantile"):
        raise ValueError(f"strategy is {strategy!r}. Choose from 'uniform', 'quantile'.")
    resampler = study.resampler
    if resampler.stratified:  # fixing each bin's classes would leave nothing to vary
        resampler = replace(resampler, config=replace(resampler.config, resampling="iid"))

    def tabulate(grouping: Grouping) -> pd.DataFrame:
        table, rows = _binned(study, grouping, bins, strategy)
        codes = np.full(len(resampler.cohort), len(table))
        codes[rows] = np.repeat(np.arange(len(table)), table["n"])
        names = tuple(f"{level}/{i}" for level, i in zip(table["level"], table["bin"], strict=True))
        sample = Sample(resampler, study.model, Grouping(grouping.name, names, codes))
        observed, *interval = estimate(sample, Prevalence())._asdict().items()
        return table.assign(observed=observed[1], **dict(interval))

    return pd.concat(stepwise(tabulate, study.groupings), ignore_index=True)


def smooth_curves(study: Study) -> pd.DataFrame:
    """A local linear fit of outcome on risk in each level with enough of both classes."""
    curves = []
    for grouping in study.groupings:
        table, _ = _binned(study, grouping, CURVE_POINTS, "quantile")
        risk, n, events = (table[name].to_numpy() for name in ("mean_score", "n", "n_pos"))
        smoothed = np.full(len(table), np.nan)
        for bins in table.groupby("level").indices.values():
            if min(events[bins].sum(), (n - events)[bins].sum()) >= MIN_CURVE_EVENTS:
                smoothed[bins] = _smooth(risk[bins], n[bins], events[bins])
        curves.append(table[["feature", "level", "mean_score"]].assign(observed=smoothed).dropna())
    return pd.concat(curves, ignore_index=True)


def _binned(
    study: Study, grouping: Grouping, bins: int, strategy: str
) -> tuple[pd.DataFrame, Array]:
    """A row for each bin that has rows, and those rows bin by bin."""
    cohort, score = study.resampler.cohort, study.model.score
    ranked = cohort.ranked(score, grouping)
    rows, starts = ranked.rows[::-1], ranked.starts[-1] - ranked.starts  # rising, last level first
    risk, even = score.risk[rows], np.arange(bins + 1) / bins
    edges, firsts = np.tile(even, (len(grouping), 1)), np.zeros((len(grouping), bins + 1), int)
    for level in np.flatnonzero(grouping.sizes):
        own = risk[starts[level + 1] : starts[level]]
        if strategy == "quantile":
            edges[level] = own[np.minimum(np.arange(bins + 1) * len(own) // bins, len(own) - 1)]
        inner = np.searchsorted(own, score.risk_cut(edges[level, :-1]))
        firsts[level] = starts[level + 1] + np.append(inner, len(own))
    levels, filled = np.nonzero(np.diff(firsts))
    first, end = firsts[levels, filled], firsts[levels, filled + 1]
    rising = np.argsort(first)

    def totals(values: Array) -> Array:
        return np.asarray(np.add.reduceat(values, first[rising])[np.argsort(rising)])

    table = pd.DataFrame(
        {
            "feature": grouping.name,
            "level": pd.array(np.array(grouping.levels, object)[levels], "str"),
            "bin": filled,
            "bin_lower": edges[levels, filled],
            "bin_upper": edges[levels, filled + 1],
            "n": end - first,
            "n_pos": totals(ranked.truth[::-1].astype(int)),
            "mean_score": totals(risk) / (end - first),
        }
    )
    by_level = [rows[starts[level + 1] : starts[level]] for level in range(len(grouping))]
    return table, np.concatenate([rows[:0], *by_level])


def _smooth(risk: Array, n: Array, events: Array) -> Array:
    """Neighbours are near in rank, and the window narrows as events grow."""
    place = (np.cumsum(n) - n / 2) / n.sum()
    window = 0.45 * min(events.sum(), (n - events).sum()) ** -0.25
    weights = n * np.exp(-0.5 * ((place[:, None] - place) / window) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    rate, centre = events / n, weights @ risk
    spread = risk - centre[:, None]
    slope = np.nan_to_num(divide((weights * spread) @ rate, (weights * spread**2).sum(axis=1)))
    return np.asarray(np.clip(weights @ rate + slope * (risk - centre), 0, 1))
