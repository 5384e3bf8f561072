"""What a threshold can be, which rows it flags (`score >= threshold`), and how it is written."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context
from typing import Any

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.columns import is_null_mark
from auditor.core.data.grouping import MISSING, Grouping
from auditor.core.data.score import Scale, Score
from auditor.core.thresholds.curve import Curve
from auditor.text import as_text, listed, spelling


def checked_number(value: Any, what: str = "A threshold") -> float:
    """A finite float from a number or its text. `what` starts the error message."""
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{what} must be a finite number, not {value!r}.")


@dataclass(frozen=True)
class ConditionalThreshold:
    """A threshold for each value of a column.

    Parameters
    ----------
    feature : str
        The column.
    levels : dict
        A threshold by the column's own values, so the key ``"1"`` does not match the value ``1``.
    default : float, optional
        For other values, and for blanks.

    Examples
    --------
    >>> lower_at_d = ConditionalThreshold("site", {"D": 0.15}, default=0.2)
    >>> auditor.evaluate_metrics("risk_current", lower_at_d).metadata["threshold"]["levels"]
    {'D': 0.15}
    """

    feature: str
    levels: Mapping[Any, float]
    default: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.levels, Mapping):
            raise ValueError(f"The levels of '{self.feature}' must be a dict of thresholds.")
        levels = {
            key: checked_number(value, f"The threshold for {key!r} in '{self.feature}'")
            for key, value in self.levels.items()
        }
        object.__setattr__(self, "levels", levels)
        if self.default is not None:
            default = checked_number(self.default, f"The default threshold for '{self.feature}'")
            object.__setattr__(self, "default", default)

    def for_values(self, values: pd.Series) -> Array:
        """Each row's threshold, by the column's own values."""
        codes, uniques = values.factorize()
        # As a NumPy array, float32 values keep their short spelling.
        present = list(np.asarray(uniques) if uniques.dtype.kind == "f" else uniques)
        keys = {_appearance(key): key for key in self.levels}
        texts = {spelling(key): key for key in self.levels if isinstance(key, str)}

        def key_for(value: Any) -> Any:
            if value in self.levels:
                return value
            if isinstance(value, str) and spelling(value) in texts:
                return texts[spelling(value)]
            if is_null_mark(value):
                return MISSING
            key = keys.get(_appearance(value), value)
            if isinstance(key, str) != isinstance(value, str):
                raise self._mismatch(key, value)
            return value if isinstance(key, str) else key

        thresholds = [self.levels.get(key_for(value)) for value in present]
        named = [key for key in texts.values() if key != MISSING]
        if named and present and not any(isinstance(value, str) for value in present):
            raise self._mismatch(named[0], present[0])
        names = [*map(as_text, present), "(blank)"]
        return self._by_row([*thresholds, self.levels.get(MISSING)], names, codes % len(names))

    def _mismatch(self, key: object, value: object) -> ValueError:
        value = value.item() if isinstance(value, np.generic) else value
        return ValueError(
            f"The threshold key {key!r} ({type(key).__name__}) does not match the level {value!r} "
            f"({type(value).__name__}) of '{self.feature}'. Use the same type, or LevelThreshold "
            "to match levels and bins by their text."
        )

    def _by_row(self, by_level: list[float | None], names: list[str], codes: Array) -> Array:
        """Each row's threshold from its level's, or the default. Refuse a level with neither."""
        thresholds = np.array(
            [self.default if value is None else value for value in by_level], float
        )
        lacking = np.isnan(thresholds) & (np.bincount(codes, minlength=len(by_level)) > 0)
        if lacking.any():
            raise ValueError(
                f"'{self.feature}' has no threshold for {listed(np.array(names)[lacking])}. "
                "Give each level a threshold, or set a default for missing and unlisted levels."
            )
        return np.asarray(thresholds[codes])


class LevelThreshold(ConditionalThreshold):
    """A threshold for each level as results show it: bins, intersections and `(Missing)` too.

    Parameters
    ----------
    feature : str
        A feature, or any other column.
    levels : dict
        A threshold by each level's text.
    default : float, optional
        For the levels that are not listed.

    Examples
    --------
    >>> by_age = LevelThreshold("age", {"≥ 80": 0.1}, default=0.2)
    >>> ages = auditor.evaluate_metrics("risk_current", by_age).features["age"]
    >>> ages.levels["≥ 80"].metrics["sensitivity"].score > 0.6
    True
    """

    def for_levels(self, grouping: Grouping) -> Array:
        by_spelling = {spelling(key): value for key, value in self.levels.items()}
        thresholds = [
            self.levels.get(name, by_spelling.get(spelling(name))) for name in grouping.levels
        ]
        return self._by_row(thresholds, list(grouping.levels), grouping.codes)


Threshold = float | ConditionalThreshold


def _appearance(value: object) -> float | str:
    """Equal for values that look the same, such as `"1.0"` and `1`, or a date and its text."""
    try:
        return float(as_text(value))
    except ValueError:
        return spelling(value).removesuffix(" 00:00:00")


def as_data(threshold: Threshold | None) -> float | dict[str, Any] | None:
    """A threshold in a form that JSON can hold."""
    if not isinstance(threshold, ConditionalThreshold):
        return threshold
    levels = {as_text(key): value for key, value in threshold.levels.items()}
    return {"feature": threshold.feature, "levels": levels, "default": threshold.default}


FEWEST_DIGITS = 4
MAX_STOPS = 200


def format_thresholds(thresholds: Iterable[float], scale: Scale, *cohorts: Cohort) -> list[str]:
    """Thresholds as text, with the fewest digits that flag the same rows of every cohort.

    For a score of ordered labels, the text is the label.
    """
    return list(_formatted(cohorts[0], cohorts[1:], np.array(list(thresholds), float), scale))


@cached
def _formatted(
    first: Cohort, others: tuple[Cohort, ...], thresholds: Array, scale: Scale
) -> list[str]:
    cohorts = first, *others
    score, rising = cohorts[0].score(scale), [_distinct_scores(cohort, scale) for cohort in cohorts]

    def places(threshold: float) -> list[int]:
        return [int(values.searchsorted(score.cut(threshold))) for values in rising]

    def write(threshold: float) -> str:
        if not math.isfinite(threshold):
            return "—"
        if threshold in range(1, len(scale.order) + 1):
            return scale.order[int(threshold) - 1]
        if scale.order and not 1 <= threshold <= len(scale.order):
            return f"beyond {scale.order[0 if threshold < 1 else -1]}"
        rounded = (
            float(Context(digits, way).create_decimal(threshold))
            for digits in range(FEWEST_DIGITS, 18)
            for way in (ROUND_HALF_EVEN, ROUND_FLOOR, ROUND_CEILING)
        )
        exact = places(threshold)
        return as_text(
            next(number for number in rounded if math.isfinite(number) and places(number) == exact)
        )

    return [write(float(threshold)) for threshold in thresholds]


@cached
def slider_stops(cohort: Cohort, scale: Scale) -> list[float]:
    """Where a slider stops: at each value of the score or, of many, at even shares of the rows."""
    score, values = cohort.score(scale), _distinct_scores(cohort, scale)
    if len(values) > MAX_STOPS:
        tail = np.arange(1, 5) / (5 * MAX_STOPS)  # a rare event's threshold lies far out
        shares = np.concatenate([np.linspace(0, 1, MAX_STOPS + 1), tail, 1 - tail])
        values = score.values[score.order[(shares * (len(score.order) - 1)).astype(int)]]
    if score.has_infinities:  # the last stop flags the infinite scores alone
        falling = _distinct_scores(cohort, scale)[::-1]
        values = np.append(values, Curve.of(falling, np.ones(len(falling), bool)).thresholds[1])
        values = values[np.isfinite(values)]
    return sorted(
        set(map(float, format_thresholds(score.sign * values.astype(float), scale, cohort)))
    )


@cached
def _distinct_scores(cohort: Cohort, scale: Scale) -> Array:
    score = cohort.score(scale)
    rising = score.values.take(score.order[::-1])
    return np.asarray(rising[np.append(True, rising[1:] != rising[:-1])])


NEAR = 0.01  # of those on the smaller side of a threshold: how many its rounding may move


def threshold_text(value: float, score: Score) -> str:
    """With the digits that it needs. If a few rows would then change sides, it says "about"."""
    if score.own_threshold is not None:  # a decision needs none
        return ""
    if value in range(1, len(score.scale.order) + 1):
        return score.scale.order[int(value) - 1]

    def flagged(threshold: float) -> int:
        return int(np.count_nonzero(score.values >= score.cut(threshold)))

    exact = flagged(value)
    for digits in range(2, 17):
        rounded = float(f"{value:.{digits}g}")
        moved = abs(flagged(rounded) - exact)
        if moved <= NEAR * min(exact, len(score.values) - exact):
            return f"{'about ' if moved else ''}{as_text(rounded)}"
    return as_text(value)
