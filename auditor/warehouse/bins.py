"""The score bins of a tally, the error that they cause, and where to make them finer.

Bins are of equal width on a scale of positions, which for a risk is its log odds. Each row of a
tally knows its lowest and highest score. So whatever the scores in between, some people surely
rank above it and some only may, and those two counts bracket AUROC and average precision.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from auditor.arrays import Array, divide

NON_RISK_OFFSET = 40.0  # above the log odds of any float under 1
COARSE_BINS = 24.0  # per unit of position; enough to bound the error of calibration

SCORE_COLUMNS = ["lowest", "mean", "highest"]
# These bear only on the number of queries and the size of the result, never on the bound.
SPLIT_SHARE = 1 / 64  # a bin is split if its bracket is this share of its group's widest
FEWEST_NEW_BINS = 256  # a few people's order takes many bins to settle, and those cost little
GAP_SHARE = 1 / 16  # bins farther apart than this share of their span get separate windows


class Window(NamedTuple):
    """Finer bins between two positions. Where windows overlap, the finest holds."""

    low: float
    high: float
    per_unit: float


EVERYWHERE = Window(-800.0, 800.0, COARSE_BINS)  # Spark cannot round an infinity
# A bin for each whole number up to 1,000.
WHOLE_NUMBERS = Window(NON_RISK_OFFSET, NON_RISK_OFFSET + 7, 64 * COARSE_BINS)


def first_window(max_error: float) -> Window:
    """Over the risks from 0.03% to 99.97%, and fine enough if their log odds vary by about 1."""
    return Window(-8.0, 8.0, _nested_density(0.3 / max_error))


def position_of(score: nw.Expr) -> nw.Expr:
    """The log odds of a risk. Other scores lie beyond those, by the logarithm of their size."""
    odds = (score / (1 - score)).abs()
    is_risk = (score > 0) & (score < 1)
    return nw.when(is_risk).then(odds.log()).otherwise(score.abs().log() + NON_RISK_OFFSET)


def bin_of(position: nw.Expr, windows: Sequence[Window]) -> nw.Expr:
    """A bin number that rises at every window's edges. One key is quicker to group by."""
    steps = [
        ((position.clip(low, high) - low) * per_unit).floor() for low, high, per_unit in windows
    ]
    return sum(steps[1:], steps[0])


def side_of(score: nw.Expr, thresholds: Sequence[float]) -> nw.Expr:
    """A code that separates the signs, and the scores below, at and above each threshold."""
    past = (test for cut in thresholds for test in (score >= cut, score > cut))
    return sum((test.cast(nw.Int16) for test in past), (score > 0).cast(nw.Int16))


def _nested_density(per_unit: float) -> float:
    """At least so many bins per unit, with edges that include every coarser window's."""
    return float(COARSE_BINS * 2.0 ** math.ceil(math.log2(per_unit / COARSE_BINS)))


class ErrorBound(NamedTuple):
    """For one metric and one division into groups. Each field has an entry per tally row."""

    group: Array
    width: Array  # the row's part of its group's bracket
    error: Array  # the most that its group's estimate can be off


class _Ranking:
    """Counts the people of a row's own group who score at least as high."""

    def __init__(self, group: Array, ranks: Array) -> None:
        span = ranks.max() + 1
        low, mean, high = (group * span - rank for rank in ranks.T)
        self._lookups = []
        for theirs, ours in ((low, high), (mean, mean), (high, low)):
            order = np.argsort(theirs, kind="stable")
            ends = (
                np.searchsorted(theirs[order], end, "right") for end in ((group - 1) * span, ours)
            )
            self._lookups.append((order, *ends))

    def above(self, people: Array) -> list[Array]:
        """Three counts: who surely does, who does by the bins' means, and who may."""
        totals = (np.append(0, np.cumsum(people[order])) for order, _, _ in self._lookups)
        return [
            total[stop] - total[start]
            for total, (_, start, stop) in zip(totals, self._lookups, strict=True)
        ]


def error_bounds(rows: pd.DataFrame, by: Sequence[str], classes: Array) -> Iterator[ErrorBound]:
    """Bounds on the errors of AUROC and average precision.

    They cover all rows, each level and each pair of levels; each class as the positive one; and
    either end of the scale as the high one. `classes` has the people by class and row.
    """
    ranks = np.unique(rows[SCORE_COLUMNS].to_numpy(), return_inverse=True)[1]
    is_spread = ranks[:, 0] < ranks[:, 2]
    for columns in chain.from_iterable(combinations(by, depth) for depth in range(3)):
        group = np.zeros(len(rows), int)
        if columns:
            group = rows.groupby(list(columns), dropna=False).ngroup().to_numpy()
        up, down = _Ranking(group, ranks), _Ranking(group, ranks.max() - ranks[:, ::-1])
        counts_above = [[ranking.above(people) for people in classes] for ranking in (up, down)]
        everyone = np.sum(counts_above, axis=1)
        for positive_class, positives in enumerate(classes):
            cases = np.array([direction[positive_class] for direction in counts_above])
            non_cases = everyone - cases
            n_pos = np.bincount(group, positives)[group]
            n_neg = np.bincount(group, classes.sum(axis=0))[group] - n_pos
            # A tie counts half, so AUROC is the mean of the counts from above and from below.
            measures = [divide(non_cases[1] - non_cases[0][::-1], 2 * n_neg)]
            for tp, fp in zip(cases, non_cases, strict=True):
                tp[0] += is_spread  # a case is always at or above its own score
                measures.append(divide(tp, tp + fp[::-1]))
            for values in measures:
                least, estimate, most = np.nan_to_num(values * divide(positives, n_pos))
                under, over = (
                    np.bincount(group, most - estimate),
                    np.bincount(group, estimate - least),
                )
                yield ErrorBound(group, most - least, np.maximum(under, over)[group])


def finer_windows(
    bounds: Iterable[ErrorBound], rows: pd.DataFrame, max_error: float
) -> tuple[float, list[Window]]:
    """The greatest of the `bounds`, and the windows that should bring it under `max_error`."""
    ends = rows.groupby("bin").agg(lowest=("lowest", "min"), highest=("highest", "max"))
    expressions = {end: position_of(nw.col(end)) for end in ("lowest", "highest")}
    positions = nw.from_native(ends).select(**expressions).to_numpy()
    positions = np.sort(positions)[ends.index.get_indexer(pd.Index(rows["bin"]))]
    error = 0.0
    wanted = defaultdict(list)  # spans to split, by their new bins per unit
    for bound in bounds:
        error = max(error, float(bound.error.max()))
        for group in np.unique(bound.group[bound.error > max_error]):
            widths = bound.width * (bound.group == group) * (positions[:, 0] < positions[:, 1])
            if (split := widths > SPLIT_SHARE * widths.max()).any():
                parts = max(widths[split].sum() / max_error, FEWEST_NEW_BINS / split.sum(), 2)
                wanted[_nested_density(parts / np.median(np.diff(positions[split])))].append(
                    positions[split]
                )
    windows = (_covering_windows(spans, per_unit) for per_unit, spans in wanted.items())
    return error, list(chain.from_iterable(windows))


def _covering_windows(spans: Sequence[Array], per_unit: float) -> Iterator[Window]:
    """A few windows that cover all the spans."""
    ordered = np.unique(np.concatenate(spans), axis=0)
    gaps = ordered[1:, 0] - ordered[:-1, 1]
    for part in np.split(ordered, np.flatnonzero(gaps > GAP_SHARE * np.ptp(ordered)) + 1):
        low, high = math.floor(part.min() * per_unit), math.ceil(part.max() * per_unit)
        yield Window(low / per_unit, high / per_unit, per_unit)
