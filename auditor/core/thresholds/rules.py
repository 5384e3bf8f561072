"""Rules that pick an operating point. Each is decided on exact counts, at every point."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from auditor.arrays import Array, divide
from auditor.core.thresholds.curve import Curve
from auditor.core.thresholds.policy import checked_number
from auditor.parts import validate_fields

Kind = Literal["youden", "sensitivity", "specificity", "precision", "cost", "capacity"]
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

    kind: Kind = "youden"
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
            "youden": "best balance (Youden)",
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
        if np.isfinite(merit.max()):
            return int(merit.argmax())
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
            preference = {"sensitivity": -(tp + fp), "precision": tp}.get(self.kind, tp + fp)
            merit = np.where(meets, preference, -np.inf)
            if self.kind == "sensitivity":
                merit[0] = -np.inf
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
