"""Choosing a threshold by a rule, and judging whether that choice will hold on new rows.

Each rule is decided on exact counts, at every operating point.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.constants import FOLDS, RANGE_CANDIDATES, RANGE_RESAMPLES
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping
from auditor.core.data.people import at, product
from auditor.core.data.score import Score
from auditor.core.inference.config import InferenceConfig
from auditor.core.inference.intervals import percentiles
from auditor.core.inference.resampler import Resampler, generator
from auditor.core.thresholds.curve import Curve, curve_of
from auditor.core.thresholds.policy import checked_number
from auditor.metrics import Precision, SelectionRate, Sensitivity, Specificity
from auditor.metrics.confusion import Counts
from auditor.progress import map_with_progress
from auditor.validation import validate_fields

RuleKind = Literal["youden", "sensitivity", "specificity", "precision", "cost", "capacity"]
EXACT_PRODUCTS = 2.0**53  # larger products need Python's unbounded integers


@dataclass(frozen=True)
class Rule:
    """How to choose a threshold.

    Parameters
    ----------
    kind : {"youden", "sensitivity", "specificity", "precision", "cost", "capacity"}
        By default Youden's: the greatest ``sensitivity + specificity``.
    target : float, optional
        The least sensitivity, specificity or precision; for "capacity", the largest share of rows
        to flag; and for "cost", what one miss costs in false alarms.

    Examples
    --------
    >>> tuned = auditor.tune_threshold("risk_current", Rule("capacity", 0.1))
    >>> tuned["selection_rate"].round(2).tolist()
    [0.1]
    """

    __pydantic_config__ = {"extra": "forbid"}

    kind: RuleKind = "youden"
    target: float | None = None

    def __post_init__(self) -> None:
        validate_fields(self, skip=("target",))  # whose range depends on the kind
        if self.kind != "youden":
            target = checked_number(self.target, f"The {self.kind} target")
            if not 0 <= target <= (math.inf if self.kind == "cost" else 1):
                allowed = "of 0 or more" if self.kind == "cost" else "between 0 and 1"
                raise ValueError(f"The {self.kind} target is {target:g}. Give a number {allowed}.")
            object.__setattr__(self, "target", target)

    def __str__(self) -> str:
        share = f"{(self.target or 0) * 100:g}%"
        return {
            "youden": "best balance (Youden's index)",
            "cost": f"lowest cost, a miss costing {self.target or 0:g} false alarms",
            "capacity": f"flag at most {share}",
        }.get(self.kind, f"{self.kind} at least {share}")

    def choose(self, curve: Curve) -> int:
        """The chosen point, or a ValueError that says what is achievable."""
        if not (curve.tp[-1] and curve.fp[-1]):
            lacking = "negatives" if curve.tp[-1] else "positives"
            raise ValueError(
                f"Choosing a threshold needs both classes, but there are no {lacking}."
            )
        merit = self.merit(curve)
        if np.isfinite(merit[point := int(merit.argmax())]):
            return point
        reached = self._measure(curve)[np.isfinite(curve.thresholds)]
        if self.kind in ("youden", "cost") or np.isnan(reached).all():
            raise ValueError("No threshold can tell these scores apart.")
        best = np.nanmin(reached) if self.kind == "capacity" else np.nanmax(reached)
        raise ValueError(f"No threshold meets '{self}'. The best achievable is {best:.1%}.")

    def caveat(self, curve: Curve, point: int) -> str:
        """Why the chosen point may be of no use."""
        doubts = []
        if self.kind == "youden" and point == len(curve) - 1:
            doubts.append("No threshold does better than chance, so this one flags everybody.")
        if curve.reversal:
            doubts.append(f"The score {curve.reversal}")
        return " ".join(doubts)

    def merit(self, curve: Curve) -> Array:
        """The first point of greatest merit is the choice. Minus infinity rules a point out."""
        tp, fp, target = curve.tp, curve.fp, self.target or 0.0
        is_possible = np.isfinite(curve.thresholds)  # no number lies beyond an infinite score
        if self.kind == "youden":
            is_possible[0] = False  # observed scores only
            merit = _youden(curve, is_possible)
        elif self.kind == "cost":
            saving = target * tp - fp
            best = saving[is_possible].max(axis=0, initial=-np.inf)
            merit = (saving >= best - 1e-12 * (target * tp[-1] + fp[-1])).astype(float)
        else:
            measure = self._measure(curve)
            short = measure - target if self.kind == "capacity" else target - measure
            meets = short <= curve.slack
            if self.kind == "sensitivity":
                is_possible[0] = False
                merit = np.where(meets, 0.0, -np.inf)  # the first to meet it flags the fewest
            else:
                merit = np.where(meets, tp if self.kind == "precision" else tp + fp, -np.inf)
        merit[~is_possible] = -np.inf
        return np.asarray(merit)

    def _measure(self, curve: Curve) -> Array:
        """At each point, the rate that the target is set on."""
        tp, fp = curve.tp, curve.fp
        if self.kind == "sensitivity":
            return divide(tp, tp[-1])
        if self.kind == "specificity":
            return divide(fp[-1] - fp, fp[-1])
        return divide(tp, tp + fp) if self.kind == "precision" else divide(tp + fp, tp[-1] + fp[-1])


def _youden(curve: Curve, is_possible: Array) -> Array:
    """Youden's J times the number of pairs, so that ties stay exact.

    Among billions, and between sums of weights, it is 1 for the best points and 0 for the rest.
    """
    tp, fp, pairs = curve.tp, curve.fp, curve.tp[-1].astype(float) * curve.fp[-1]
    is_vast = not curve.slack and pairs.max() >= EXACT_PRODUCTS
    if is_vast:
        tp, fp = tp.astype(object), fp.astype(object)
    gain = tp * fp[-1] - fp * tp[-1]
    if is_vast or curve.slack:
        best = gain[is_possible].max(axis=0, initial=-2 * int(pairs.max()) - 1)
        gain = best - gain <= curve.slack * pairs
    return np.asarray(gain, float)


JUDGED = (Sensitivity(), Specificity(), Precision(), SelectionRate())


def shuffled_units(cohort: Cohort, config: InferenceConfig, purpose: str) -> Array:
    """Each row's place, from 0 to 1, in a random order that keeps clusters together.

    Units with a positive are spread evenly, so any slice of places has its share of events.
    """
    units = np.arange(len(cohort)) if config.cluster is None else cohort.clusters(config.cluster)
    has_event = np.bincount(units, cohort.truth) > 0
    rng, places = generator(config.random_state, purpose), np.empty(len(has_event))
    for stratum in (has_event, ~has_event):
        places[stratum] = (rng.permutation(stratum.sum()) + rng.random()) / max(stratum.sum(), 1)
    return np.asarray(places[units])


def random_parts(
    cohort: Cohort, config: InferenceConfig, purpose: str, shares: Sequence[float]
) -> list[Array]:
    """A random split: for each share, a mask of its rows. Clusters stay whole.

    In a table of counts without clusters, it is how many of each row's people fall to the share.
    """
    counts = cohort.people.counts
    if counts is not None and config.cluster is None:
        return list(generator(config.random_state, purpose).multinomial(counts, shares).T)
    parts = np.searchsorted(
        np.cumsum(shares[:-1]), shuffled_units(cohort, config, purpose), "right"
    )
    return [parts == part for part in range(len(shares))]


def random_share(cohort: Cohort, config: InferenceConfig, purpose: str, share: float) -> Array:
    """One random part of the rows, in the form that `Cohort.split` takes."""
    return random_parts(cohort, config, purpose, [share, 1 - share])[0]


@dataclass(frozen=True)
class Tuner:
    """Applies a rule in each level, with cross-validation and a bootstrap range for its choice."""

    cohort: Cohort
    score: Score
    config: InferenceConfig

    def tune(
        self, rule: Rule, grouping: Grouping, default: float | None = None, min_events: int = 0
    ) -> pd.DataFrame:
        """A row a level: its threshold, how that does, and how far either can be trusted."""
        tune_level = partial(self._tune_level, rule, grouping, default, min_events)
        rates = [prefix + metric.name for prefix in ("", "cv_") for metric in JUDGED]
        columns = ["level", "n", "n_pos", "threshold", "threshold_lower", "threshold_upper", *rates]
        return pd.DataFrame(
            map_with_progress(tune_level, range(len(grouping))),
            columns=[*columns, "is_tuned", "note"],
        )

    def _tune_level(
        self, rule: Rule, grouping: Grouping, default: float | None, min_events: int, level: int
    ) -> dict[str, object]:
        curve = curve_of(self.cohort, self.score, grouping, level)
        negatives, positives = map(int, self.cohort.classes(grouping)[level])
        effective_sizes = self.cohort.effective_classes(grouping)[level]
        row: dict[str, object] = {
            "level": grouping.levels[level],
            "n": negatives + positives,
            "n_pos": positives,
            "is_tuned": False,
        }
        try:
            if effective_sizes.min() < min_events:
                scarce = "events" if effective_sizes[1] < min_events else "non-events"
                effective = "effective " if self.cohort.people.is_weighted else ""
                raise ValueError(f"Fewer than {min_events} {effective}{scarce}.")
            point = rule.choose(curve)
        except ValueError as problem:
            if default is None:
                return row | {"note": str(problem)}
            kept = curve.counts(curve.point_at(self.score.cut(default)))
            return (
                row | _rates(kept) | {"threshold": default, "note": f"{problem} Keeps the default."}
            )
        held_out, note = self._cross_validate(rule, grouping, level)
        lower, upper = self._bootstrap_range(rule, grouping, level, curve, point)
        return (
            row
            | _rates(curve.counts(point))
            | _rates(held_out, "cv_")
            | {
                "threshold": self.score.sign * float(curve.thresholds[point]),
                "is_tuned": True,
                "threshold_lower": lower,
                "threshold_upper": upper,
                "note": f"{rule.caveat(curve, point)} {note}".strip(),
            }
        )

    def _cross_validate(self, rule: Rule, grouping: Grouping, level: int) -> tuple[Counts, str]:
        """Tune without each fold, apply the result to it, and add up the folds' counts."""
        whole = curve_of(self.cohort, self.score, grouping, level)
        cells, failed = np.zeros(4), 0
        for training in _training_curves(self.cohort, self.score, self.config, grouping, level):
            try:
                point = rule.choose(training)
            except ValueError:
                failed += 1
                continue
            held_out = np.subtract(
                whole.counts(whole.point_at(training.thresholds[point]))[:4],
                training.counts(point)[:4],
            )
            cells += held_out
        note = f"The rule could not be met in {failed} of {FOLDS} folds." if failed else ""
        return Counts.of_cells(*cells), note

    def _bootstrap_range(
        self, rule: Rule, grouping: Grouping, level: int, curve: Curve, chosen: int
    ) -> tuple[float, float]:
        """A percentile interval for the threshold, among candidates densest near the chosen."""
        steps = np.geomspace(1, len(curve), RANGE_CANDIDATES // 2).astype(int)
        near = np.clip([chosen, *(chosen - steps), *(chosen + steps)], 0, len(curve) - 1)
        points = np.union1d(curve.thinned(RANGE_CANDIDATES), near)
        rows, truth = self.cohort.ranked(self.score, grouping).of_level(level)
        resampler = Resampler(self.cohort, self.config, RANGE_RESAMPLES)

        def running_weight(of_class: Array, counts: Array) -> Array:
            sums = resampler.sums(
                grouping, rows.compress(of_class), np.append(0, counts[points]), None
            )
            return np.cumsum(sums[:, 1:], axis=0)

        by_row = (
            curve if self.cohort.people.mass is None else Curve.of(self.score.values[rows], truth)
        )
        tp, fp = running_weight(truth, by_row.tp), running_weight(~truth, by_row.fp)
        merit = rule.merit(Curve(curve.thresholds[points], tp, fp))
        cuts = self.score.sign * curve.thresholds[points][merit.argmax(axis=0)].astype(float)
        choices = np.where(np.isfinite(merit.max(axis=0)), cuts, np.nan)
        lower, upper, _ = percentiles(choices[None], self.config.tail)
        return float(lower[0]), float(upper[0])


@cached
def folds_of(cohort: Cohort, config: InferenceConfig) -> list[Array]:
    return random_parts(cohort, config, "folds", [1 / FOLDS] * FOLDS)


@cached
def _training_curves(
    cohort: Cohort, score: Score, config: InferenceConfig, grouping: Grouping, level: int
) -> list[Curve]:
    """For each fold, the level's curve without it."""
    rows, truth = cohort.ranked(score, grouping).of_level(level)
    values, people = score.values.take(rows), cohort.people
    counts, weights = at(people.counts, rows), at(people.weights, rows)

    def without(fold: Array) -> Curve:
        left = product(counts, ~fold) if fold.dtype == bool else counts - fold
        return Curve.of(values, truth, product(weights, left))

    return [without(fold.take(rows)) for fold in folds_of(cohort, config)]


def _rates(counts: Counts, prefix: str = "") -> dict[str, object]:
    return {prefix + metric.name: float(metric.formula(counts)) for metric in JUDGED}


def threshold_flagging(score: Score, target: float, mass: Array | None) -> float:
    """The threshold that flags most nearly `target` people, where each row counts for `mass`."""
    values, place = np.unique(score.sign * score.bounded, return_inverse=True)
    flagged = np.bincount(place, mass)[::-1].cumsum()[::-1]
    return score.sign * float(values[np.abs(flagged - target).argmin()])
