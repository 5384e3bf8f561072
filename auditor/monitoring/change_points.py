"""Finding the runs of periods in which a measure stood apart from the periods before them.

Everything is done on sums that add up over periods, so no run costs a pass over the rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from auditor.arrays import Array, divide
from auditor.constants import FOLLOW_UP_ALPHA, GRADUAL_GAIN, MIN_PEOPLE, PART_OF_RUN
from auditor.core.inference.evidence import Evidence

MAX_EPISODES = 6  # of one series
BLOCK = 200_000  # series × runs in hand at once

# Which changes matter, from the values before and after, each by side, series and run.
Matters = Callable[[Array, Array], Array]


def sums_of(evidence: Evidence) -> Array:
    """For each level: its weight, and times that its hits, its expectation and its noise."""
    weight = np.where(np.isnan(evidence.value) | ~(evidence.trials > 0), 0, evidence.weight)
    parts = 1.0, evidence.value, evidence.expected, divide(weight, evidence.trials)
    return np.nan_to_num([weight * part for part in parts])[..., 0]


def value_of(sums: Array) -> Array:
    """Of sums whose first axis is the side."""
    return divide(sums[:, 1], sums[:, 2])


class Limits(NamedTuple):
    """The p-values that runs must pass."""

    lasting: float
    passing: float

    @classmethod
    def of(cls, alpha: float, series: int, later: int) -> Self:
        """Bonferroni's, with half of `alpha` for the few runs that reach the latest period."""
        share, passing = alpha / max(series, 1), later * (later - 1) / 2
        return cls(share / 2 / later, share / 2 / passing) if passing else cls(share, share)


class Episode(NamedTuple):
    """Masks go by step."""

    series: int
    inside: Array
    before: Array
    statistic: float  # with the sign of the change
    limit: float  # the p-value that it must pass
    against_baseline: bool  # or, if the baseline is too thin to show it, against all `before`
    is_lasting: bool
    is_over: bool = False  # later periods are known to be back
    began: int = 0
    is_gradual: bool = False
    recent: int = 0  # the step from which a lasting change has gone further, or has eased

    @property
    def sign(self) -> int:
        return 1 if self.statistic > 0 else -1

    @property
    def course(self) -> str:
        if self.is_lasting:
            return "gradual" if self.is_gradual else "lasting"
        return "over" if self.is_over else "unclear"

    def lies_in(self, other: "Episode") -> bool:
        return bool(2 * (self.inside & other.inside).sum() >= self.inside.sum())


@dataclass(frozen=True, eq=False)
class Series:
    """`sums` go by side, sum, series and step. Step 0 is the baseline.

    With two sides, what is followed is the gap between them.
    """

    sums: Array
    is_ratio: bool = False

    @cached_property
    def is_judged(self) -> Array:
        """Which series have enough on both sides of some step."""
        return np.asarray(np.isfinite(self.errors).any(axis=1))

    @cached_property
    def errors(self) -> Array:
        """By series, the standard error of a change that lasts from each step after the first."""
        before = np.cumsum(self.sums, axis=-1)
        return self._move(before[..., :-1], before[..., -1:] - before[..., :-1])[1]

    def against(self, pool: Array, *, is_ratio: bool = False) -> Self:
        """The gap between each series and those of `pool`; for those, to all the rest."""
        own = self.sums[0]
        rest, pooled = own.sum(axis=1, keepdims=True) - own, own[:, pool].sum(axis=1, keepdims=True)
        others = np.where(pool[:, None], rest, pooled)
        return replace(self, sums=np.stack([self.sums[0], others]), is_ratio=is_ratio)

    def balanced(self) -> Self:
        """Both sides of a gap count each step alike, by Mantel and Haenszel's weights.

        Or else a side that comes mostly from good periods would seem to gain on the other.
        """
        weights = self.sums[:, 0]
        return self._scaled(np.nan_to_num(divide(weights[::-1], weights.sum(axis=0))))

    def with_hits(self, more: Array) -> Self:
        """With this many more hits for each unit of weight, which make it no surer."""
        sums = self._scaled(1 + more[None]).sums
        sums[:, 1] = self.sums[:, 1] + more * self.sums[:, 0]
        return replace(self, sums=sums)

    def in_steps(self, steps: Array) -> Self:
        """From sums by period, and a mask of periods for each step."""
        return replace(self, sums=self.sums @ steps.T)

    def _scaled(self, factors: Array) -> Self:
        return replace(self, sums=self.sums * np.stack([factors] * 3 + [factors**2], axis=1))

    def statistic(self, series: int, first: Array, second: Array) -> float:
        """How many standard errors the steps `second` stand above the steps `first`."""
        own = self.sums[:, :, series]
        return float(self._statistic(own @ first, own @ second))

    def values(self, series: int, steps: Array) -> Array:
        """By side."""
        return value_of(self.sums[:, :, series] @ steps)

    def episodes(self, limits: Limits, matters: Matters) -> Iterator[Episode]:
        """The strongest run is set aside, and the search goes on among the other periods."""
        starts, ends = self._runs
        least = -ndtri(np.where(ends == self._steps, *limits) / 2)
        size = max(BLOCK // max(len(starts), 1), 1)
        for first in range(0, len(self.is_judged), size):
            statistics = self._statistic(
                *_around(self.sums[:, :, first : first + size], *self._runs)
            )
            for series in first + np.flatnonzero((np.abs(statistics) > least).any(axis=1)):
                found: list[Episode] = []
                free = np.ones(self._steps, bool)
                for _ in range(MAX_EPISODES):
                    if not (one := self._strongest(int(series), free, limits, matters)):
                        break
                    free, found = free & ~one.inside, _joined(found, one)
                yield from (self._with_recent(self._dated(one)) for one in found)

    @property
    def _steps(self) -> int:
        return int(self.sums.shape[-1])

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        starts, ends = np.triu_indices(self._steps, 1)
        return starts + 1, ends + 1

    def _strongest(
        self, series: int, free: Array, limits: Limits, matters: Matters
    ) -> Episode | None:
        steps, sums = np.arange(self._steps), self.sums * free
        known = np.asarray(sums[:, 0, series].all(axis=0))  # a run starts and ends on a figure
        starts, ends = (one[known[self._runs[0]] & known[self._runs[1] - 1]] for one in self._runs)
        lasts = ends == ends.max(initial=0)
        limit = np.where(lasts, *limits)
        before, inside = _around(sums[:, :, series], starts, ends)
        statistic, baseline = self._statistic(before, inside), sums[:, :, series, :1]
        shows = self._statistic(baseline, inside) * np.sign(statistic) > 2
        is_usual = ~(np.abs(self._statistic(baseline, before - baseline)) > 2)
        real = np.flatnonzero((np.abs(statistic) > -ndtri(limit / 2)) & (shows | is_usual))
        if not real.size:
            return None
        top = real[np.abs(statistic[real]).argmax()]
        earlier, later = _around(sums, starts[real], ends[real])
        reference = np.where(shows[real], sums[..., :1], earlier)
        real = real[matters(value_of(reference), value_of(later))[series]]
        if top not in real:  # a change too small to matter has stretches that look larger by luck
            shared = np.clip([starts[real], ends[real]], starts[top], ends[top])
            rest = inside[..., top, None] - _around(sums[:, :, series], *shared)[1]
            lead = self._statistic(rest, inside[..., real]) * np.sign(statistic[real])
            real = real[lead > PART_OF_RUN]
        if not real.size:
            return None
        run = real[np.abs(statistic[real]).argmax()]
        sign, earlier, after = np.sign(statistic[run]), steps < starts[run], steps >= ends[run]
        back = -sign * self.statistic(series, free & ~earlier & ~after, free & after)
        still = sign * self.statistic(series, free & earlier, free & after)
        is_over = back > max(still, -ndtri(FOLLOW_UP_ALPHA / 2))
        longer = real[lasts[real] & (starts[real] < ends[run]) & (statistic[real] * sign > 0)]
        if longer.size and not is_over:
            run = longer[np.abs(statistic[longer]).argmax()]
        earlier, inside = free & (steps < starts[run]), (steps >= starts[run]) & (steps < ends[run])
        return Episode(
            series,
            free & inside,
            earlier,
            statistic[run],
            limit[run],
            shows[run],
            lasts[run],
            is_over,
        )

    def _dated(self, episode: Episode) -> Episode:
        """A slow drift began well before it could be seen."""
        episode = episode._replace(began=int(episode.inside.argmax()))
        if not episode.is_lasting:
            return episode
        own, steps = self.sums[:, :, episode.series], np.arange(self._steps)
        used = episode.before | episode.inside
        size, error = self._move(100 * (own @ used)[..., None], own, 0)
        weight = np.nan_to_num(divide(used, error**2))

        def fits(shapes: Array) -> Array:
            centred = shapes - divide(shapes @ weight, weight.sum())[:, None]
            along = centred @ (weight * np.nan_to_num(size))
            return np.nan_to_num(divide(along**2, centred**2 @ weight))

        since = np.maximum(steps - steps[: episode.began, None], 0)
        ramps, jumps = fits(since) * used[1 : episode.began + 1], fits(steps > steps[:, None])
        if ramps.max() < jumps.max() + GRADUAL_GAIN:
            return episode
        return episode._replace(began=int(ramps.argmax()) + 1, is_gradual=True)

    def _with_recent(self, episode: Episode) -> Episode:
        """An average over a long run would hide a second fall in its last period."""
        steps = np.flatnonzero(episode.inside & self.sums[:, 0, episode.series].all(axis=0))
        if not episode.is_lasting or len(steps) < 2:
            return episode
        own = self.sums[:, :, episode.series] * episode.inside
        leads = np.abs(np.nan_to_num(self._statistic(*_around(own, steps[1:], steps[-1:] + 1))))
        if episode.is_gradual:
            return episode._replace(recent=steps[-max(len(steps) // 4, 1)])
        return episode._replace(recent=steps[1 + leads.argmax()] * (leads.max() > PART_OF_RUN))

    def _statistic(self, first: Array, second: Array) -> Array:
        return divide(*self._move(first, second))

    def _move(self, first: Array, second: Array, least: float = MIN_PEOPLE) -> tuple[Array, Array]:
        """The change, and its standard error if there were none."""
        pooled, variance = value_of(first + second), np.zeros(())
        for weight, _, expected, noise in (first.swapaxes(0, 1), second.swapaxes(0, 1)):
            trials, mean = divide(weight**2, noise), divide(expected, weight)
            own = divide(pooled * np.maximum(1 - pooled * mean, 0), trials * mean)
            variance = variance + np.where(trials > least - 1e-6, own, np.nan)
        size = value_of(second) - value_of(first)
        if self.is_ratio:
            size, variance = divide(size, pooled), divide(variance, pooled**2)
        return size[0] - size[1:].sum(axis=0), np.sqrt(np.sum(variance, axis=0))


def _around(sums: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """The sums before each run, and inside it."""
    running = np.cumsum(sums, axis=-1)
    before = running[..., starts - 1]
    return before, running[..., ends - 1] - before


def _joined(found: list[Episode], new: Episode) -> list[Episode]:
    """Runs that touch, and go the same way, are one change."""
    near = np.convolve(new.inside, [1, 1, 1])[1:-1] > 0
    for place, old in enumerate(found):
        if old.sign == new.sign and old.is_lasting == new.is_lasting and (near & old.inside).any():
            one = old._replace(inside=old.inside | new.inside, before=old.before & new.before)
            return [*found[:place], one, *found[place + 1 :]]
    return [*found, new]
