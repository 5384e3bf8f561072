"""When a gap is large enough to matter, and when there are enough people to say."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.constants import FOUR_FIFTHS, MIN_PEOPLE
from auditor.core.data.cohort import EFFECTIVE
from auditor.core.inference import intervals
from auditor.core.inference.intervals import Contrast, Interval
from auditor.core.question import MetricInfo

ROUNDING = 1e-9  # a gap exactly at its bound is not past it


def too_few(counts: Mapping[Any, Any] | pd.DataFrame, rests_on: Sequence[str]) -> Array:
    """The one rule for "too few to judge", from a level's n, n_pos and n_neg."""
    return np.asarray(
        np.min([effective_count(counts, name) for name in rests_on], axis=0) < MIN_PEOPLE
    )


def effective_count(counts: Mapping[Any, Any] | pd.DataFrame, name: str) -> Array:
    """A count or, under weights, its effective size."""
    return np.asarray(counts.get(name + EFFECTIVE, counts[name]))


def with_info(table: pd.DataFrame, metrics: Mapping[str, MetricInfo]) -> pd.DataFrame:
    """Tidy rows with what is known of each one's metric, and whether it rests on too few."""
    info = pd.DataFrame(metrics.values(), index=list(metrics))
    is_few = np.zeros(len(table), bool)
    for counts in {metric.rests_on for metric in metrics.values()}:
        names = [name for name, metric in metrics.items() if metric.rests_on == counts]
        is_few |= table["metric"].isin(names).to_numpy() & too_few(table, counts)
    return table.join(info, on="metric").assign(too_few=is_few)


def is_below_four_fifths(ratio: Array | pd.Series) -> Array:
    return np.asarray(ratio < FOUR_FIFTHS - ROUNDING)


class ScaledGap(Interval):
    """A gap and its interval in multiples of the nearer bound: beyond ±1 it is large."""

    @property
    def is_large(self) -> Array:
        return np.asarray(np.abs(self.value) > 1 + ROUNDING)

    @property
    def is_within(self) -> Array:
        return np.asarray((self.low >= -1 - ROUNDING) & (self.high <= 1 + ROUNDING))


class Bounds(NamedTuple):
    """Equivalence margins: a gap is large past any of the first three, unless within `floor`."""

    points: float = math.inf
    ratio: float = math.inf
    complement_ratio: float = math.inf  # of one minus each rate
    floor: float = 0.0

    def reach(self, contrast: Contrast) -> ScaledGap:
        """The gap on the scale, of points or of either ratio, on which it is largest."""
        level, other, gap = contrast.group, contrast.other, np.array(contrast.gap)
        scales = [gap / max(self.points, ROUNDING)]
        if math.isfinite(self.ratio):
            scales.append(_log_ratio(level, other, self.ratio))
        if math.isfinite(self.complement_ratio):
            scales.append(_log_ratio(other.complement, level.complement, self.complement_ratio))
        values, lows, highs = np.swapaxes(scales, 0, 1)
        scaled = np.sign(gap[0]) * np.fmax.reduce(np.abs(values)), lows.min(0), highs.max(0)
        most = np.abs(gap) / self.floor if self.floor else np.inf
        return ScaledGap(*np.clip(scaled, -most, most))

    def is_large(self, contrast: Contrast) -> Array:
        return self.reach(contrast).is_large

    def is_within(self, contrast: Contrast) -> Array:
        return self.reach(contrast).is_within

    def growth_to_settle(self, contrast: Contrast, tail: float, tests: int) -> Array:
        """By what factor both sides must grow for a gap of this size to prove real, or small."""
        level, other = contrast.group, contrast.other
        rate = (level.value + other.value) / 2
        # Of the two ratios, the one that allows the smaller gap decides.
        flips = math.isfinite(self.complement_ratio) & (
            (1 - rate) * (1 - 1 / self.complement_ratio) < rate * (1 - 1 / self.ratio)
        )
        level, other = (
            Interval(*np.where(flips, side.complement, side)) for side in (level, other)
        )
        ratio = np.where(flips, self.complement_ratio, self.ratio)
        return intervals.growth_to_settle(level, other, self.points, ratio, tail, tests)


def _log_ratio(level: Interval, other: Interval, bound: float) -> Array:
    """With its interval, in multiples of the bound. Two rates of 0 are alike."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(np.array(level.divided_by(other))) / max(math.log(bound), ROUNDING)
    return np.where((level.value == 0) & (other.value == 0), 0, logs)
