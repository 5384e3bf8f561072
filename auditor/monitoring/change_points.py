"""Change-point detection: the runs of periods in which a measure differs from earlier ones.

This is a scan over every run, with a two-proportion z test and Bonferroni's correction. It works on
sums that add up over periods, so no run costs a pass over the rows. A step is the whole baseline
(step 0), or one later period.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from auditor.arrays import Array, divide
from auditor.constants import FOLLOW_UP_ALPHA, GRADUAL_GAIN, MIN_PEOPLE, PART_OF_RUN
from auditor.core.inference.intervals import Evidence

MAX_EPISODES = 6  # of one series
BLOCK_SIZE = 200_000  # series × runs in hand at once

# Which changes are large enough to matter, from the values before and after, each indexed by
# side, series and run.
Matters = Callable[[Array, Array], Array]


def sums_of(evidence: Evidence) -> Array:
    """Four sums for each level: its weight w, w × value, w × expected and w² / trials."""
    weight = np.where(np.isnan(evidence.value) | ~(evidence.trials > 0), 0, evidence.weight)
    parts = 1.0, evidence.value, evidence.expected, divide(weight, evidence.trials)
    return np.nan_to_num([weight * part for part in parts])[..., 0]


def value_of(sums: Array) -> Array:
    """Observed over expected, for sums indexed by side and then by sum. For a rate, the rate."""
    return divide(sums[:, 1], sums[:, 2])


class Alphas(NamedTuple):
    """The significance levels of one test, after correction for all that are made."""

    lasting: float  # for a run that reaches the latest period
    temporary: float

    @classmethod
    def of(cls, alpha: float, series: int, later: int) -> Self:
        """Bonferroni's, with half of `alpha` for the few runs that reach the latest period."""
        share, temporary = alpha / max(series, 1), later * (later - 1) / 2
        return cls(share / 2 / later, share / 2 / temporary) if temporary else cls(share, share)


class Episode(NamedTuple):
    """A run of steps in which one series differs from the steps before it."""

    series: int
    inside: Array  # a mask of steps
    before: Array  # the earlier steps that are in no other episode
    statistic: float  # z, with the sign of the change
    alpha: float  # the significance level that it must pass
    against_baseline: bool  # or, if the baseline is too thin to show it, against all `before`
    is_lasting: bool
    is_over: bool = False  # later periods are known to be back
    began: int = 0  # a step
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
        """Whether at least half of its steps are in the other."""
        return bool(2 * (self.inside & other.inside).sum() >= self.inside.sum())


@dataclass(frozen=True, eq=False)
class SeriesSums:
    """Several time series, as `sums` indexed by side, sum (see `sums_of`), series and step.

    With two sides, what is monitored is the gap between them: a ratio if `is_ratio`.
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
        return self._change(before[..., :-1], before[..., -1:] - before[..., :-1])[1]

    def against(self, pool: Array, *, is_ratio: bool = False) -> Self:
        """The gap between each series and those of `pool`; for those, to all the rest."""
        levels = self.sums[0]
        rest, pooled = (
            levels.sum(axis=1, keepdims=True) - levels,
            levels[:, pool].sum(axis=1, keepdims=True),
        )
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
        sums = self.sums[:, :, series]
        return float(self._z(sums @ first, sums @ second))

    def values(self, series: int, steps: Array) -> Array:
        """The measure over some steps, for each side."""
        return value_of(self.sums[:, :, series] @ steps)

    def episodes(self, alphas: Alphas, matters: Matters) -> Iterator[Episode]:
        """The strongest run is set aside, and the search goes on among the other periods."""
        starts, ends = self._runs
        critical_z = -ndtri(np.where(ends == self._steps, *alphas) / 2)
        size = max(BLOCK_SIZE // max(len(starts), 1), 1)
        for first in range(0, len(self.is_judged), size):
            statistics = self._z(
                *_before_and_inside(self.sums[:, :, first : first + size], *self._runs)
            )
            for series in first + np.flatnonzero((np.abs(statistics) > critical_z).any(axis=1)):
                episodes: list[Episode] = []
                free = np.ones(self._steps, bool)
                for _ in range(MAX_EPISODES):
                    if not (episode := self._strongest(int(series), free, alphas, matters)):
                        break
                    free, episodes = free & ~episode.inside, _joined(episodes, episode)
                yield from (self._with_recent(self._dated(episode)) for episode in episodes)

    @property
    def _steps(self) -> int:
        return int(self.sums.shape[-1])

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        """The first step of every run, and the step after its last."""
        starts, ends = np.triu_indices(self._steps, 1)
        return starts + 1, ends + 1

    def _strongest(
        self, series: int, free: Array, alphas: Alphas, matters: Matters
    ) -> Episode | None:
        """Among the `free` steps, the run with the largest |z| that is significant and matters."""
        steps, sums = np.arange(self._steps), self.sums * free
        known = np.asarray(sums[:, 0, series].all(axis=0))  # a run starts and ends on a figure
        starts, ends = self._runs
        has_figures = known[starts] & known[ends - 1]
        starts, ends = starts[has_figures], ends[has_figures]
        lasts = ends == ends.max(initial=0)
        alpha = np.where(lasts, *alphas)
        before, inside = _before_and_inside(sums[:, :, series], starts, ends)
        # The baseline must show the change too, or else be like the other earlier steps.
        statistic, baseline = self._z(before, inside), sums[:, :, series, :1]
        baseline_agrees = self._z(baseline, inside) * np.sign(statistic) > 2
        is_usual = ~(np.abs(self._z(baseline, before - baseline)) > 2)
        significant = np.flatnonzero(
            (np.abs(statistic) > -ndtri(alpha / 2)) & (baseline_agrees | is_usual)
        )
        if not significant.size:
            return None
        top = significant[np.abs(statistic[significant]).argmax()]
        earlier, later = _before_and_inside(sums, starts[significant], ends[significant])
        reference = np.where(baseline_agrees[significant], sums[..., :1], earlier)
        significant = significant[matters(value_of(reference), value_of(later))[series]]
        if (
            top not in significant
        ):  # a change too small to matter has stretches that look larger by luck
            shared = np.clip([starts[significant], ends[significant]], starts[top], ends[top])
            rest = inside[..., top, None] - _before_and_inside(sums[:, :, series], *shared)[1]
            excess_z = self._z(rest, inside[..., significant]) * np.sign(statistic[significant])
            significant = significant[excess_z > PART_OF_RUN]
        if not significant.size:
            return None
        # Unless the later steps are surely back, prefer a run that lasts.
        run = significant[np.abs(statistic[significant]).argmax()]
        sign, earlier, after = np.sign(statistic[run]), steps < starts[run], steps >= ends[run]
        back = -sign * self.statistic(series, free & ~earlier & ~after, free & after)
        still = sign * self.statistic(series, free & earlier, free & after)
        is_over = back > max(still, -ndtri(FOLLOW_UP_ALPHA / 2))
        longer = significant[
            lasts[significant]
            & (starts[significant] < ends[run])
            & (statistic[significant] * sign > 0)
        ]
        if longer.size and not is_over:
            run = longer[np.abs(statistic[longer]).argmax()]
        earlier, inside = free & (steps < starts[run]), (steps >= starts[run]) & (steps < ends[run])
        return Episode(
            series,
            free & inside,
            earlier,
            statistic[run],
            alpha[run],
            baseline_agrees[run],
            lasts[run],
            is_over,
        )

    def _dated(self, episode: Episode) -> Episode:
        """With its onset. A ramp that fits better than any jump began before it could be seen."""
        episode = episode._replace(began=int(episode.inside.argmax()))
        if not episode.is_lasting:
            return episode
        sums, steps = self.sums[:, :, episode.series], np.arange(self._steps)
        used = episode.before | episode.inside
        size, error = self._change(100 * (sums @ used)[..., None], sums, 0)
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
        """With its latest part, since a long run's average would hide a second fall at its end."""
        steps = np.flatnonzero(episode.inside & self.sums[:, 0, episode.series].all(axis=0))
        if not episode.is_lasting or len(steps) < 2:
            return episode
        sums = self.sums[:, :, episode.series] * episode.inside
        z = np.abs(np.nan_to_num(self._z(*_before_and_inside(sums, steps[1:], steps[-1:] + 1))))
        if episode.is_gradual:
            return episode._replace(recent=steps[-max(len(steps) // 4, 1)])
        if z.max() > PART_OF_RUN:
            return episode._replace(recent=steps[1 + z.argmax()])
        return episode

    def _z(self, first: Array, second: Array) -> Array:
        return divide(*self._change(first, second))

    def _change(
        self, first: Array, second: Array, min_trials: float = MIN_PEOPLE
    ) -> tuple[Array, Array]:
        """The change from `first` to `second`, and its standard error under the null hypothesis."""
        pooled, variance = value_of(first + second), np.zeros(())
        for weight, _, expected, noise in (first.swapaxes(0, 1), second.swapaxes(0, 1)):
            trials, mean = divide(weight**2, noise), divide(expected, weight)
            binomial = divide(pooled * np.maximum(1 - pooled * mean, 0), trials * mean)
            variance = variance + np.where(trials > min_trials - 1e-6, binomial, np.nan)
        size = value_of(second) - value_of(first)
        if self.is_ratio:
            size, variance = divide(size, pooled), divide(variance, pooled**2)
        return size[0] - size[1:].sum(axis=0), np.sqrt(np.sum(variance, axis=0))


def _before_and_inside(sums: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """The sums before each run, and inside it."""
    running = np.cumsum(sums, axis=-1)
    before = running[..., starts - 1]
    return before, running[..., ends - 1] - before


def _joined(episodes: list[Episode], new: Episode) -> list[Episode]:
    """Runs that touch, and go the same way, are one change."""
    near = np.convolve(new.inside, [1, 1, 1])[1:-1] > 0
    for place, old in enumerate(episodes):
        if old.sign == new.sign and old.is_lasting == new.is_lasting and (near & old.inside).any():
            joined = old._replace(inside=old.inside | new.inside, before=old.before & new.before)
            return [*episodes[:place], joined, *episodes[place + 1 :]]
    return [*episodes, new]
