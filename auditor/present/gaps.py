"""A finding's gap as a figure, on its own scale."""

import math

from auditor.analyses.sides import RANKINGS, RATIOS
from auditor.present.findings import ratio_text

GAPS = {
    "impact_ratio": "Impact ratio",
    "fnr": "Gap in cases missed",
    "fpr": "Gap in non-cases flagged",
    "outcomes_at_same_score": "Ratio of cases at the same score",
    "auroc": "Gap in AUROC",
    "youden": "Gap in sensitivity less false positive rate",
}


def figure(metric: str, value: float, beside: float) -> str:
    """`beside` is the largest figure that it is read with, which sets the digits."""
    if metric in RATIOS:
        return ratio_text(value)
    if metric in RANKINGS:
        return f"{value:z.3f}"
    return f"{100 * value:z.{2 if abs(beside) < 0.01 else 1}f}"


def unit(metric: str) -> str:
    return " points" * (metric in ("fnr", "fpr"))


def with_interval(metric: str, value: float, low: float, high: float) -> str:
    if math.isnan(value):
        return "—"
    widest = max(abs(value), abs(low), abs(high))
    ends = [figure(metric, end, widest) for end in (low, high) if math.isfinite(end)]
    span = f" ({'at least ' * (len(ends) == 1)}{' to '.join(ends)})" * bool(ends)
    return f"{figure(metric, value, widest)}{unit(metric)}{span}"
